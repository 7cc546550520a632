//! Refusing a schema that would keep the validator busy for ever. The validator has no limit of its own, and
//! checks a subschema again each time that a `$ref` leads to it.

use std::collections::HashMap;

use serde_json::Value;

use super::Documents;
use crate::common::limits::SUBSCHEMAS_PER_VALUE_MAX;

/// A schema, and the document that its `#` references point into.
type Node<'a> = (&'a Value, &'a Value);

const REFERENCES: [&str; 3] = ["$ref", "$recursiveRef", "$dynamicRef"];
/// The keywords whose subschemas apply to the value itself.
const FOR_VALUE: [&str; 9] =
    ["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependencies", "dependentSchemas"];
/// The keywords whose subschemas apply to a member of the value.
const FOR_MEMBERS: [&str; 10] = [
    "properties",
    "patternProperties",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
];
/// The keywords that give each of their subschemas a name.
const BY_NAME: [&str; 4] = ["properties", "patternProperties", "dependencies", "dependentSchemas"];

#[derive(Default)]
struct Counter<'a> {
    /// Documents and schemas with an id, by the last part of their URL.
    by_file: HashMap<&'a str, Node<'a>>,
    by_anchor: HashMap<(*const Value, &'a str), Node<'a>>,
    counts: HashMap<*const Value, usize>,
    /// Schemas for members that are still to be counted.
    pending: Vec<Node<'a>>,
}

pub fn check(documents: &Documents) -> Result<(), String> {
    let (mut counter, root) = (Counter::default(), &documents.root);
    for (name, document) in &documents.references {
        counter.by_file.insert(file_of(name), (document, document));
        counter.index((document, document));
    }
    counter.index((root, root));
    counter.pending.push((root, root));
    while let Some(node) = counter.pending.pop() {
        if counter.count(documents, node) > SUBSCHEMAS_PER_VALUE_MAX {
            return Err(format!(
                "the JSON Schema is too complex to check: more than {SUBSCHEMAS_PER_VALUE_MAX} subschemas apply to one value. \
                 Use fewer levels of allOf, anyOf, oneOf and $ref"
            ));
        }
    }
    Ok(())
}

fn file_of(url: &str) -> &str {
    url.trim_end_matches('#').rsplit('/').next().unwrap_or(url)
}

fn id_of(schema: &Value) -> Option<&str> {
    schema["$id"].as_str().or(schema["id"].as_str())
}

fn subschemas<'a>(schema: &'a Value, keyword: &str) -> Vec<&'a Value> {
    match &schema[keyword] {
        Value::Array(items) => items.iter().collect(),
        Value::Object(members) if BY_NAME.contains(&keyword) => members.values().collect(),
        single @ Value::Object(_) => vec![single],
        _ => Vec::new(),
    }
}

/// A schema with its own URL is a document of its own.
fn enter<'a>((schema, document): Node<'a>) -> Node<'a> {
    let has_url = schema["$id"].as_str().is_some_and(|id| !id.starts_with('#'));
    (schema, if has_url { schema } else { document })
}

impl<'a> Counter<'a> {
    fn index(&mut self, node: Node<'a>) {
        let node @ (schema, document) = enter(node);
        let id = id_of(schema);
        self.by_file.extend(id.map(|id| (file_of(id), node)));
        let anchors = [
            id.and_then(|id| id.strip_prefix('#')),
            schema["$anchor"].as_str(),
            schema["$dynamicAnchor"].as_str(),
        ];
        self.by_anchor
            .extend(anchors.into_iter().flatten().map(|name| ((std::ptr::from_ref(document), name), node)));
        let members = schema.as_object().into_iter().flat_map(|members| members.values());
        members
            .chain(schema.as_array().into_iter().flatten())
            .for_each(|inner| self.index((inner, document)));
    }

    fn follow(&self, documents: &'a Documents, document: &'a Value, target: &'a str) -> Option<Node<'a>> {
        let (url, fragment) = target.split_once('#').unwrap_or((target, ""));
        let document = match url {
            "" => document,
            _ => documents.reference(url).or_else(|| Some(self.by_file.get(file_of(url))?.0))?,
        };
        let pointed = document.pointer(&percent_encoding::percent_decode_str(fragment).decode_utf8_lossy());
        let anchored = || self.by_anchor.get(&(std::ptr::from_ref(document), fragment)).copied();
        pointed.map(|schema| (schema, document)).or_else(anchored)
    }

    /// How many schemas are applied to a value, including this schema.
    fn count(&mut self, documents: &'a Documents, node: Node<'a>) -> usize {
        let (schema, document) = enter(node);
        if let Some(known) = self.counts.get(&std::ptr::from_ref(schema)) {
            return *known;
        }
        // The validator stops where references lead in a circle.
        self.counts.insert(schema, 1);
        let inside = |keyword: &&'static str| {
            subschemas(schema, keyword).into_iter().map(move |inner| (inner, document))
        };
        self.pending.extend(FOR_MEMBERS.iter().flat_map(inside));
        let referred = REFERENCES
            .iter()
            .filter_map(|keyword| self.follow(documents, document, schema[keyword].as_str()?));
        let applied = Vec::from_iter(referred.chain(FOR_VALUE.iter().flat_map(inside)));
        let count = applied
            .into_iter()
            .fold(1, |count: usize, node| count.saturating_add(self.count(documents, node)));
        self.counts.insert(schema, count);
        count
    }
}
