//! A schema of any format as a flat list of fields.

mod avro;
mod json;
mod protobuf;
#[cfg(test)]
mod tests;

use serde::Serialize;

use super::{AvroModel, SchemaSource, SchemaType};
use crate::common::limits::{SCHEMA_FIELDS_MAX, SCHEMA_SYMBOLS_MAX};

/// The path of the only row of a schema that has no fields, such as an enum.
const WHOLE_MESSAGE: &str = "(the message)";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct SchemaField {
    /// Such as `address.city`. In Protobuf, the message's name and the field's name.
    pub path: String,
    #[serde(rename = "type")]
    pub type_name: String,
    /// A reader fails on a message that lacks the field.
    #[serde(rename = "required")]
    pub is_required: bool,
    pub default: Option<String>,
    /// The values of an enum.
    pub symbols: Vec<String>,
    /// A JSON Schema's limits, such as `maxLength 8`.
    pub constraints: Vec<String>,
    pub doc: String,
    /// Protobuf's field number.
    pub number: Option<i32>,
    /// How a registry points to the field: by its positions in Avro, and by its message and number in Protobuf.
    #[serde(skip)]
    pub(super) location: Vec<String>,
}

impl SchemaField {
    /// Protobuf knows a field by its number, and the other formats by its name.
    pub(super) fn identity(&self) -> String {
        if self.number.is_some() { self.location.join("/") } else { self.path.clone() }
    }

    /// What there is to say beyond the field's name and type.
    pub fn details(&self) -> String {
        let details = [
            self.number.map(|number| format!("number {number}")),
            self.is_required.then(|| "required".to_owned()),
            self.default.as_ref().map(|default| format!("default {default}")),
            (!self.symbols.is_empty()).then(|| self.symbols.join(" | ")),
        ];
        Vec::from_iter(details.into_iter().flatten().chain(self.constraints.clone())).join(", ")
    }
}

/// The fields listed so far. A small schema can repeat a large type very often, so the list has limits.
#[derive(Default)]
struct FieldList {
    fields: Vec<SchemaField>,
    symbol_count: usize,
}

impl FieldList {
    fn is_full(&self) -> bool {
        self.fields.len() >= SCHEMA_FIELDS_MAX || self.symbol_count >= SCHEMA_SYMBOLS_MAX
    }

    fn push(&mut self, field: SchemaField) {
        self.symbol_count += field.symbols.len();
        self.fields.push(field);
    }
}

fn child_path(parent: &str, name: &str) -> String {
    if parent.is_empty() { name.to_owned() } else { format!("{parent}.{name}") }
}

impl SchemaSource {
    /// Outer fields come before the fields inside them. The error completes "The schema is not valid:".
    pub fn fields(&self) -> Result<Vec<SchemaField>, String> {
        match self.schema_type {
            SchemaType::Avro => Ok(avro::fields(&AvroModel::parse(&self.text, &self.references)?)),
            SchemaType::Protobuf => protobuf::fields(&self.text),
            SchemaType::Json => json::fields(&self.text, &self.references),
        }
    }
}
