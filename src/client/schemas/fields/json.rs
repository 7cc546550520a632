//! The properties of a JSON Schema. A `$ref` leads only into the schema itself and its references.

use serde_json::Value;

use super::{FieldList, SchemaField, WHOLE_MESSAGE, child_path};
use crate::common::limits::{SCHEMA_FIELD_DEPTH_MAX, SCHEMA_FIELDS_MAX};

const COMBINERS: [(&str, &str); 3] = [("oneOf", " or "), ("anyOf", " or "), ("allOf", " and ")];
const CONSTRAINTS: [&str; 13] = [
    "format",
    "const",
    "pattern",
    "minLength",
    "maxLength",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minItems",
    "maxItems",
    "additionalProperties",
];

struct Lister<'a> {
    references: &'a [(&'a str, Value)],
    /// The schemas around the current property. A schema that contains itself is listed only once.
    open_schemas: Vec<&'a Value>,
    steps_left: usize,
    list: FieldList,
}

pub fn fields(text: &str, references: &[(String, String)]) -> Result<Vec<SchemaField>, String> {
    let root: Value = serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
    let references =
        references.iter().map(|(name, text)| (&**name, serde_json::from_str(text).unwrap_or_default()));
    let references = Vec::from_iter(references);
    let mut lister = Lister {
        references: &references,
        open_schemas: Vec::new(),
        steps_left: SCHEMA_FIELDS_MAX * 4,
        list: FieldList::default(),
    };
    lister.add_fields_in(&root, &root, "");
    if lister.list.fields.is_empty() && root["type"] != "object" {
        return Ok(vec![lister.field(&root, &root, WHOLE_MESSAGE.to_owned())]);
    }
    Ok(lister.list.fields)
}

fn describe(schema: &Value) -> String {
    let list = |items: &[Value], joint: &str| Vec::from_iter(items.iter().map(describe)).join(joint);
    let combined =
        COMBINERS.iter().find_map(|(keyword, joint)| Some(list(schema[keyword].as_array()?, joint)));
    match (schema, &schema["type"], schema["$ref"].as_str()) {
        (Value::String(name), ..) => name.clone(),
        (_, _, Some(target)) => target.rsplit('/').next().unwrap_or(target).to_owned(),
        (_, Value::String(name), _) if name == "array" => format!("list of {}", describe(&schema["items"])),
        (_, Value::String(name), _) => name.clone(),
        (_, Value::Array(names), _) => list(names, " or "),
        _ if schema["enum"].is_array() => "enum".to_owned(),
        _ => combined.unwrap_or_else(|| "any".to_owned()),
    }
}

fn plain_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl<'a> Lister<'a> {
    /// Returns the document that a `$ref` leads to, and the schema in that document.
    fn follow(&self, document: &'a Value, schema: &Value) -> Option<(&'a Value, &'a Value)> {
        let target = schema["$ref"].as_str()?;
        let (name, pointer) = target.split_once('#').unwrap_or((target, ""));
        let document = match name {
            "" => document,
            _ => &self.references.iter().find(|(known, _)| *known == name)?.1,
        };
        Some((document, document.pointer(pointer)?))
    }

    fn field(&self, document: &'a Value, property: &Value, path: String) -> SchemaField {
        let referred = self.follow(document, property).map(|(_, target)| target);
        let keyword = |name: &str| property.get(name).or_else(|| referred?.get(name));
        let constraint = |name: &&str| Some(format!("{name} {}", plain_text(keyword(name)?)));
        // An object's properties have rows of their own.
        let type_name = match referred.map(describe).filter(|kind| kind != "object" && kind != "any") {
            Some(kind) => format!("{} ({kind})", describe(property)),
            None => describe(property),
        };
        SchemaField {
            path,
            type_name,
            default: keyword("default").map(ToString::to_string),
            symbols: keyword("enum")
                .and_then(Value::as_array)
                .into_iter()
                .flatten()
                .map(plain_text)
                .collect(),
            constraints: CONSTRAINTS.iter().filter_map(constraint).collect(),
            doc: keyword("description").map(plain_text).unwrap_or_default(),
            ..SchemaField::default()
        }
    }

    fn add_fields_in(&mut self, document: &'a Value, schema: &'a Value, parent: &str) {
        let is_open = self.open_schemas.iter().any(|open| std::ptr::eq(*open, schema));
        if !schema.is_object()
            || is_open
            || self.open_schemas.len() == SCHEMA_FIELD_DEPTH_MAX
            || self.steps_left == 0
        {
            return;
        }
        self.steps_left -= 1;
        self.open_schemas.push(schema);
        if let Some((document, target)) = self.follow(document, schema) {
            self.add_fields_in(document, target, parent);
        }
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            if self.list.is_full() {
                break;
            }
            let path = child_path(parent, name);
            let is_required =
                schema["required"].as_array().is_some_and(|names| names.iter().any(|known| known == name));
            self.list.push(SchemaField { is_required, ..self.field(document, property, path.clone()) });
            self.add_fields_in(document, property, &path);
        }
        let combined = COMBINERS.iter().filter_map(|(keyword, _)| schema[keyword].as_array()).flatten();
        for inner in combined.chain([&schema["items"]]) {
            self.add_fields_in(document, inner, parent);
        }
        self.open_schemas.pop();
    }
}
