//! One schema of any format, and what makes two of them the same.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::{RegistryError, Submission, avro, protobuf};
use crate::common::limits::{KIB, SCHEMA_BYTES_MAX, SCHEMA_DEPTH_MAX};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Format {
    #[default]
    Avro,
    Json,
    Protobuf,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reference {
    /// What the referring schema calls it: an Avro name, an import path or a URL.
    pub name: String,
    pub subject: String,
    pub version: i32,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schema {
    /// A digest of the content, so the same for schemas that differ only in spelling.
    pub guid: Uuid,
    pub format: Format,
    /// As first registered. For Protobuf it is `.proto` text, even if a descriptor was sent.
    pub text: String,
    /// Protobuf's `FileDescriptorProto`, in base64.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub descriptor: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<Reference>,
    /// Kept for clients. The registry reads neither this nor the rules.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule_set: Option<Value>,
}

/// All that a schema refers to, by name, each after what it refers to itself.
pub(super) type Imports<'a> = [(&'a str, &'a Schema)];

impl Schema {
    pub(super) fn parse(
        asked: &Submission,
        references: Vec<Reference>,
        imports: &Imports<'_>,
    ) -> Result<Self, RegistryError> {
        let (format, mut text, mut descriptor) = (asked.format()?, asked.schema.clone(), None);
        let invalid = RegistryError::InvalidSchema;
        let extras = asked.metadata.iter().chain(&asked.rule_set).map(|extra| extra.to_string().len());
        let size = if text.trim().is_empty() { 0 } else { text.len() + extras.sum::<usize>() };
        if !(1..=SCHEMA_BYTES_MAX).contains(&size) {
            let limit = SCHEMA_BYTES_MAX / KIB;
            return Err(invalid(format!("it has {size} bytes, but must have from 1 byte to {limit} KiB.")));
        }
        if let Some((name, _)) = imports.iter().find(|(_, import)| import.format != format) {
            return Err(invalid(format!("the reference '{name}' has another schemaType.")));
        }
        // Some editors on Windows put a byte-order mark in front.
        if let Some(rest) = text.strip_prefix('\u{feff}') {
            text = rest.to_owned();
        }
        let meaning = match format {
            Format::Avro => avro::Avro::parse(&text, imports).and_then(|_| avro::normal_form(&text)),
            Format::Json => json_schema(&text),
            Format::Protobuf => protobuf::compile(&text, imports).map(|compiled| {
                if compiled.was_descriptor {
                    text.clone_from(&compiled.printed);
                }
                descriptor = Some(compiled.descriptor);
                compiled.printed.into()
            }),
        };
        let (metadata, rule_set) = (asked.metadata.clone(), asked.rule_set.clone());
        if metadata.iter().chain(&rule_set).any(|extra| depth(extra) > SCHEMA_DEPTH_MAX) {
            // The file nests it deeper still, and could not be read again.
            return Err(invalid(format!(
                "its metadata or ruleSet nests more than {SCHEMA_DEPTH_MAX} levels deep."
            )));
        }
        let guid = digest(json!([format, meaning.map_err(invalid)?, references, metadata, rule_set]));
        Ok(Self { guid, format, text, descriptor, references, metadata, rule_set })
    }

    /// Without layout or comments, and with references, JSON keys, and Protobuf imports and fields sorted.
    pub(super) fn normalized(mut self, imports: &Imports<'_>) -> Result<Self, RegistryError> {
        let meaning = self.normalize_text(imports).map_err(RegistryError::InvalidSchema)?;
        // The sort is stable and by name, because the first reference with a name decides what the name means.
        self.references.sort_by(|a, b| a.name.cmp(&b.name));
        self.references.dedup();
        self.guid = digest(json!([self.format, meaning, self.references, self.metadata, self.rule_set]));
        Ok(self)
    }

    /// Returns what the digest covers of the new text.
    fn normalize_text(&mut self, imports: &Imports<'_>) -> Result<Value, String> {
        if self.format == Format::Protobuf {
            let compiled = protobuf::normalize(self, imports)?;
            (self.text, self.descriptor) = (compiled.printed, Some(compiled.descriptor));
            return Ok(self.text.as_str().into());
        }
        let sorted = serde_json::from_str(&self.text).and_then(with_sorted_keys);
        self.text = sorted.map_err(|error| format!("it {}.", super::json_error_reason(&error)))?.to_string();
        if self.format == Format::Avro { avro::normal_form(&self.text) } else { json_schema(&self.text) }
    }
}

/// Works on the text, so that numbers keep all their digits.
fn with_sorted_keys(value: &RawValue) -> serde_json::Result<Box<RawValue>> {
    match value.get().as_bytes().first() {
        Some(b'{') => {
            let entries = serde_json::from_str::<BTreeMap<String, &RawValue>>(value.get())?.into_iter();
            let sorted = entries.map(|(key, inner)| Ok((key, with_sorted_keys(inner)?)));
            to_raw_value(&sorted.collect::<serde_json::Result<BTreeMap<_, _>>>()?)
        }
        Some(b'[') => {
            let items = serde_json::from_str::<Vec<&RawValue>>(value.get())?.into_iter();
            to_raw_value(&items.map(with_sorted_keys).collect::<serde_json::Result<Vec<_>>>()?)
        }
        _ => Ok(value.to_owned()),
    }
}

pub(super) fn json_schema(text: &str) -> Result<Value, String> {
    match serde_json::from_str(text) {
        Ok(schema @ (Value::Object(_) | Value::Bool(_))) => Ok(schema),
        Ok(_) => Err("a JSON Schema is an object, true or false.".to_owned()),
        Err(error) => Err(format!("it {}.", super::json_error_reason(&error))),
    }
}

fn depth(value: &Value) -> usize {
    let inner =
        value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(Map::values));
    inner.map(|inner| 1 + depth(inner)).max().unwrap_or(0)
}

fn digest(mut content: Value) -> Uuid {
    content.sort_all_objects();
    let hash = openssl::sha::sha256(content.to_string().as_bytes());
    uuid::Builder::from_custom_bytes(std::array::from_fn(|at| hash[at])).into_uuid()
}
