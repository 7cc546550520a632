//! What a JSON Schema asks of one value in a message.

use serde_json::Value;

use super::sample::push_match;
use super::{Documents, JsonSchema};
use crate::client::payload::path::Step;

/// Bounds the work for schemas that refer to each other.
const SCHEMAS_MAX: usize = 200;

/// The schemas that may apply to a value, those of every `anyOf` and `oneOf` included. It is a guide for
/// making a value, and only validation tells whether the value fits.
pub struct Keywords<'a>(Vec<Node<'a>>);

/// A schema, and the document that its `#` references point into.
type Node<'a> = (&'a Value, &'a Value);

impl JsonSchema {
    pub fn keywords_at(&self, path: &[Step]) -> Keywords<'_> {
        let Ok(documents) = &self.documents else { return Keywords(Vec::new()) };
        let mut nodes = expand(documents, vec![(&documents.root, &documents.root)]);
        for step in path {
            let inner = nodes.iter().filter_map(|(schema, document)| Some((child(schema, step)?, *document)));
            nodes = expand(documents, inner.collect());
        }
        Keywords(nodes)
    }
}

fn child<'a>(schema: &'a Value, step: &Step) -> Option<&'a Value> {
    match step {
        Step::Field(name) => schema["properties"].get(name).or(schema.get("additionalProperties")),
        Step::Item(at) => schema["prefixItems"].get(at).or(schema["items"].get(at)).or(schema.get("items")),
        Step::Each => schema.get("items"),
    }
}

fn expand<'a>(documents: &'a Documents, mut nodes: Vec<Node<'a>>) -> Vec<Node<'a>> {
    let mut next = 0;
    while let Some(&(schema, document)) = nodes.get(next).filter(|_| nodes.len() < SCHEMAS_MAX) {
        nodes.extend(schema["$ref"].as_str().and_then(|target| {
            let (url, pointer) = target.split_once('#').unwrap_or((target, ""));
            let document = if url.is_empty() { document } else { documents.reference(url)? };
            Some((document.pointer(pointer)?, document))
        }));
        let parts = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|keyword| schema[keyword].as_array());
        nodes.extend(parts.flatten().map(|part| (part, document)));
        next += 1;
    }
    nodes
}

impl<'a> Keywords<'a> {
    pub fn get(&self, keyword: &str) -> Option<&'a Value> {
        self.0.iter().find_map(|(schema, _)| schema.get(keyword))
    }

    /// The values that `enum` and `const` list, without null.
    pub fn choices(&self) -> Vec<&'a Value> {
        let listed = self.0.iter().flat_map(|(schema, _)| {
            schema["enum"].as_array().into_iter().flatten().chain(schema.get("const"))
        });
        let mut seen = std::collections::HashSet::new();
        listed.filter(|choice| !choice.is_null() && seen.insert(choice.to_string())).collect()
    }

    /// Texts that are likely to match the `pattern`. One of them is about `length` long.
    pub fn pattern_examples(&self, length: usize) -> Vec<String> {
        let parsed = self.get("pattern").and_then(|pattern| regex_syntax::parse(pattern.as_str()?).ok());
        let example = |repeats| {
            let mut text = String::new();
            push_match(parsed.as_ref()?, repeats, &mut text);
            Some(text)
        };
        [3, 1, 0, length].into_iter().filter_map(example).collect()
    }
}
