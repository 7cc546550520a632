//! What a `$ref` points to. It reaches only the schema itself and its registered references.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::common::limits::SCHEMA_IMPORTS_MAX;
use crate::server::registry::schema::{Imports, Schema, json_schema};

pub struct Documents {
    root: Value,
    /// By the name that the reference gives them.
    imports: Vec<(String, Value)>,
}

impl Documents {
    pub fn parse(schema: &Schema, imports: &Imports<'_>) -> Result<Self, String> {
        let imports =
            imports.iter().map(|(name, import)| Ok(((*name).to_owned(), json_schema(&import.text)?)));
        Ok(Self { root: json_schema(&schema.text)?, imports: imports.collect::<Result<_, String>>()? })
    }

    pub fn root(&self) -> Place<'_> {
        Place::at_top_of(&self.root)
    }

    /// From draft 2019-09 on there are more keywords, and those beside a `$ref` count.
    pub fn is_modern(&self) -> bool {
        let dialect = self.root["$schema"].as_str().unwrap_or_default();
        dialect.contains("/2019-09/") || dialect.contains("/2020-12/")
    }
}

/// A schema, with what the `$ref`s in it are relative to.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub schema: &'a Value,
    /// The nearest schema around it that has an address of its own.
    resource: &'a Value,
    document: &'a Value,
}

impl<'a> Place<'a> {
    fn at_top_of(document: &'a Value) -> Self {
        Self { schema: document, resource: document, document }
    }

    pub fn inner(self, schema: &'a Value) -> Self {
        Self { schema, resource: if address(schema).is_some() { schema } else { self.resource }, ..self }
    }
}

fn id(schema: &Value) -> Option<&str> {
    schema["$id"].as_str().or(schema["id"].as_str())
}

fn address(schema: &Value) -> Option<&str> {
    id(schema).filter(|id| !id.is_empty() && !id.starts_with('#')).map(|id| id.trim_end_matches('#'))
}

fn anchor(schema: &Value) -> Option<&str> {
    schema["$anchor"].as_str().or(id(schema).and_then(|id| id.strip_prefix('#')))
}

fn file_name(address: &str) -> &str {
    address.rsplit('/').next().unwrap_or(address)
}

#[derive(Default)]
pub struct Targets<'a> {
    by_address: HashMap<&'a str, Place<'a>>,
    by_file_name: HashMap<&'a str, Vec<(&'a str, Place<'a>)>>,
    /// By document and name.
    anchors: HashMap<(*const Value, &'a str), Place<'a>>,
}

impl<'a> Targets<'a> {
    pub fn new(documents: &'a Documents) -> Self {
        let (mut targets, mut pending) = (Self::default(), Vec::new());
        for (name, import) in &documents.imports {
            targets.add(name, Place::at_top_of(import));
            pending.push(Place::at_top_of(import));
        }
        pending.push(documents.root());
        while let Some(place) = pending.pop() {
            if let Some(address) = address(place.schema) {
                targets.add(address, place);
            }
            if let Some(name) = anchor(place.schema) {
                targets.anchors.insert((place.document, name), place);
            }
            match place.schema {
                Value::Object(object) => pending.extend(object.values().map(|inner| place.inner(inner))),
                Value::Array(items) => pending.extend(items.iter().map(|inner| place.inner(inner))),
                _ => {}
            }
        }
        targets
    }

    fn add(&mut self, address: &'a str, place: Place<'a>) {
        self.by_address.entry(address).or_insert(place);
        self.by_file_name.entry(file_name(address)).or_default().push((address, place));
    }

    pub fn find(&self, reference: &'a str, from: Place<'a>) -> Option<Place<'a>> {
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let base = if address.is_empty() { from } else { self.at_address(address)? };
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return self.anchors.get(&(std::ptr::from_ref(base.document), fragment)).copied();
        }
        let pointer = percent_decode_str(fragment).decode_utf8_lossy();
        // Some generators give every property an address, and still point from the top of the document.
        let in_document = || Some(Place::at_top_of(base.document).inner(base.document.pointer(&pointer)?));
        base.resource.pointer(&pointer).map(|schema| base.inner(schema)).or_else(in_document)
    }

    /// A relative address means the target whose address ends most like it.
    fn at_address(&self, address: &str) -> Option<Place<'a>> {
        let likeness =
            |known: &str| known.rsplit('/').zip(address.rsplit('/')).take_while(|(a, b)| a == b).count();
        self.by_address.get(address).copied().or_else(|| {
            let namesakes = self.by_file_name.get(file_name(address))?.iter().take(SCHEMA_IMPORTS_MAX);
            namesakes.max_by_key(|(known, _)| likeness(known)).map(|(_, place)| *place)
        })
    }
}
