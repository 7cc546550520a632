//! Refusing a message whose check would keep the validator busy for ever. The validator has no limit of its own,
//! and checks a subschema again each time that a `$ref` leads to it.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::Documents;
use crate::common::limits::schema_checks_max;

/// A schema, and the document that its `#` references point into.
type Node<'a> = (&'a Value, &'a Value);

const REFERENCES: [&str; 3] = ["$ref", "$recursiveRef", "$dynamicRef"];
/// The keywords whose subschemas apply to the value itself.
const FOR_VALUE: [&str; 9] =
    ["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependencies", "dependentSchemas"];
/// The keywords that give each of their subschemas a name.
const BY_NAME: [&str; 3] = ["patternProperties", "dependencies", "dependentSchemas"];

struct Counter<'a> {
    documents: &'a Documents,
    /// Documents and schemas with an id, by the last part of their URL.
    by_file: HashMap<&'a str, Node<'a>>,
    by_anchor: HashMap<(*const Value, &'a str), Node<'a>>,
    /// The schemas that are being applied, each with its value.
    open: HashSet<[*const Value; 2]>,
    checks_left: usize,
}

/// `bytes` is the length of the message's text.
pub fn check(documents: &Documents, message: &Value, bytes: usize) -> Result<(), String> {
    let (root, limit) = (&documents.root, schema_checks_max(bytes));
    let mut counter = Counter {
        documents,
        by_file: HashMap::new(),
        by_anchor: HashMap::new(),
        open: HashSet::new(),
        checks_left: limit,
    };
    for (name, document) in &documents.references {
        counter.by_file.insert(file_of(name), (document, document));
        counter.index((document, document));
    }
    counter.index((root, root));
    counter.apply((root, root), message).ok_or_else(|| {
        format!(
            "the JSON Schema is too complex: this message would need more than {limit} checks. \
             Use fewer levels of allOf, anyOf, oneOf and $ref"
        )
    })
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

/// The subschemas that may apply to the members or items of `value`, each with its member or item.
fn for_members<'a, 'v>(schema: &'a Value, value: &'v Value) -> Vec<(&'a Value, &'v Value)> {
    let (mut pairs, patterns) = (Vec::new(), subschemas(schema, "patternProperties"));
    for (name, member) in value.as_object().into_iter().flatten() {
        let own = (schema["properties"].get(name))
            .or(schema.get("additionalProperties"))
            .or(schema.get("unevaluatedProperties"));
        let all = own.into_iter().chain(patterns.iter().copied()).chain(schema.get("propertyNames"));
        pairs.extend(all.map(|inner| (inner, member)));
    }
    for (at, item) in value.as_array().into_iter().flatten().enumerate() {
        let own = (schema["prefixItems"].get(at))
            .or(schema["items"].get(at))
            .or(schema.get("items").filter(|items| items.is_object()))
            .or(schema.get("additionalItems"))
            .or(schema.get("unevaluatedItems"));
        pairs.extend(own.into_iter().chain(schema.get("contains")).map(|inner| (inner, item)));
    }
    pairs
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

    fn follow(&self, document: &'a Value, target: &'a str) -> Option<Node<'a>> {
        let (url, fragment) = target.split_once('#').unwrap_or((target, ""));
        let document = match url {
            "" => document,
            _ => self.documents.reference(url).or_else(|| Some(self.by_file.get(file_of(url))?.0))?,
        };
        let pointed = document.pointer(&percent_encoding::percent_decode_str(fragment).decode_utf8_lossy());
        let anchored = || self.by_anchor.get(&(std::ptr::from_ref(document), fragment)).copied();
        pointed.map(|schema| (schema, document)).or_else(anchored)
    }

    /// Goes through the checks that the validator may make. `None` once they are too many.
    fn apply(&mut self, node: Node<'a>, value: &Value) -> Option<()> {
        let (schema, document) = enter(node);
        self.checks_left = self.checks_left.checked_sub(1)?;
        let pair = [schema, value].map(std::ptr::from_ref);
        // The validator stops where references lead in a circle.
        if !self.open.insert(pair) {
            return Some(());
        }
        for (keyword, content) in schema.as_object().into_iter().flatten() {
            if FOR_VALUE.contains(&keyword.as_str()) {
                for inner in subschemas(schema, keyword) {
                    self.apply((inner, document), value)?;
                }
            } else if REFERENCES.contains(&keyword.as_str())
                && let Some(referred) = content.as_str().and_then(|target| self.follow(document, target))
            {
                self.apply(referred, value)?;
            }
        }
        for (inner, member) in for_members(schema, value) {
            self.apply((inner, document), member)?;
        }
        self.open.remove(&pair);
        Some(())
    }
}
