//! Avro schemas: whether one is valid, and when two are the same.

mod resolution;

use std::collections::{HashMap, HashSet};

use apache_avro::Schema;
use serde_json::{Map, Value, json};

use super::problems::{Problems, Sides};
use super::schema::Imports;
use crate::common::avro_names::{escape_alias, escape_name, unescape};
use crate::common::limits::AVRO_NAME_BYTES_MAX;

const PRIMITIVES: [&str; 8] = ["null", "boolean", "int", "long", "float", "double", "bytes", "string"];
/// Stands for a field's default, whose value plays no part in compatibility.
const HAS_DEFAULT: &str = "hubdeck.hasDefault";

/// A schema with its references, as the last field of a record whose other fields are those.
pub struct Avro(Schema);

impl Avro {
    pub fn parse(text: &str, imports: &Imports<'_>) -> Result<Self, String> {
        let texts = imports.iter().map(|(_, import)| import.text.as_str()).chain([text]);
        let field = |(at, text)| {
            let mut schema = normal_form(text)?;
            keep_only_shape(&mut schema);
            Ok(json!({"name": format!("_{at}"), "type": schema}))
        };
        let fields = texts.enumerate().map(field).collect::<Result<Vec<Value>, String>>()?;
        let whole = json!({"type": "record", "name": "__WithReferences", "fields": fields});
        Schema::parse(whole).map(Self).map_err(|error| unescape(&error.to_string()))
    }

    /// Why data written with `writer` may be unreadable with this schema.
    pub fn problems(&self, writer: &Self, sides: Sides<'_>) -> Problems {
        resolution::Resolver::new(self.names(), writer.names(), sides).check(self.root(), writer.root())
    }

    fn root(&self) -> &Schema {
        match &self.0 {
            Schema::Record(whole) => whole.fields.last().map_or(&self.0, |field| &field.schema),
            other => other,
        }
    }

    fn names(&self) -> resolution::Names<'_> {
        let (mut names, mut pending) = (HashMap::new(), vec![&self.0]);
        while let Some(schema) = pending.pop() {
            match schema {
                Schema::Ref { .. } => continue,
                Schema::Record(record) => pending.extend(record.fields.iter().map(|field| &field.schema)),
                Schema::Union(union) => pending.extend(union.variants()),
                Schema::Array(array) => pending.push(&array.items),
                Schema::Map(map) => pending.push(&map.types),
                _ => {}
            }
            if let Some(name) = schema.name() {
                names.entry(name).or_insert(schema);
            }
        }
        names
    }
}

/// With full names and bare primitives, since each Avro library spells a schema its own way.
pub fn normal_form(text: &str) -> Result<Value, String> {
    let mut schema = serde_json::from_str(text).map_err(|error| {
        format!("it {}. Without a schemaType, a schema is read as Avro.", super::json_error_reason(&error))
    })?;
    normalize(&mut schema, "", &mut HashSet::new())?;
    Ok(schema)
}

fn full_name(name: &str, namespace: &str) -> String {
    if namespace.is_empty() || name.contains('.') { name.to_owned() } else { format!("{namespace}.{name}") }
}

fn normalize(schema: &mut Value, namespace: &str, defined: &mut HashSet<String>) -> Result<(), String> {
    match schema {
        Value::String(name) if !PRIMITIVES.contains(&name.as_str()) => *name = full_name(name, namespace),
        Value::Array(branches) => {
            branches.iter_mut().try_for_each(|branch| normalize(branch, namespace, defined))?
        }
        Value::Object(object) => match object.get("type").and_then(Value::as_str) {
            Some("record" | "error" | "enum" | "fixed") => normalize_named(object, namespace, defined)?,
            Some("array" | "map") => {
                inner_types(object).try_for_each(|inner| normalize(inner, namespace, defined))?
            }
            _ => {
                let is_bare = object.len() == 1;
                let Some(inner) = object.get_mut("type") else { return Ok(()) };
                normalize(inner, namespace, defined)?;
                if is_bare {
                    *schema = inner.take();
                }
            }
        },
        _ => {}
    }
    Ok(())
}

fn normalize_named(
    object: &mut Map<String, Value>,
    enclosing: &str,
    defined: &mut HashSet<String>,
) -> Result<(), String> {
    let own = object.remove("namespace");
    let Some(Value::String(name)) = object.get_mut("name") else { return Ok(()) };
    *name = full_name(name, own.as_ref().and_then(Value::as_str).unwrap_or(enclosing));
    if name.len() > AVRO_NAME_BYTES_MAX {
        return Err(format!("a type's full name has more than {AVRO_NAME_BYTES_MAX} bytes."));
    }
    if !defined.insert(name.clone()) {
        return Err(format!("it defines {name} twice. The second time, give only its name."));
    }
    let namespace = name.rsplit_once('.').map(|(namespace, _)| namespace.to_owned()).unwrap_or_default();
    if namespace.is_empty() {
        object.insert("namespace".to_owned(), "".into());
    }
    object.get_mut("aliases").map_or(Ok(()), |aliases| normalize(aliases, &namespace, defined))?;
    inner_types(object).try_for_each(|inner| normalize(inner, &namespace, defined))
}

fn inner_types(object: &mut Map<String, Value>) -> impl Iterator<Item = &mut Value> {
    object.iter_mut().flat_map(|(key, value)| match (key.as_str(), value) {
        ("items" | "values", inner) => vec![inner],
        ("fields", Value::Array(fields)) => {
            fields.iter_mut().filter_map(|field| field.get_mut("type")).collect()
        }
        _ => Vec::new(),
    })
}

/// Confluent's registry compares neither logical types nor the values of defaults, and takes the
/// ill-fitting defaults that are common in real schemas. The Avro crate would do otherwise.
fn keep_only_shape(schema: &mut Value) {
    match schema {
        Value::String(name) => *name = escape_name(name),
        Value::Array(branches) => branches.iter_mut().for_each(keep_only_shape),
        Value::Object(object) => {
            escape_names(object);
            object.retain(|key, _| key != "logicalType" && key != "doc");
            if object.get("type").is_some_and(|kind| kind == "error") {
                object.insert("type".to_owned(), "record".into());
            }
            let fields = object.get_mut("fields").and_then(Value::as_array_mut).into_iter().flatten();
            for field in fields.filter_map(Value::as_object_mut) {
                field.remove("doc");
                let has_default = field.remove("default").is_some();
                field.insert(HAS_DEFAULT.to_owned(), has_default.into());
                escape_names(field);
            }
            inner_types(object).for_each(keep_only_shape);
            if let Some(inner) = object.get_mut("type") {
                keep_only_shape(inner);
            }
        }
        _ => {}
    }
}

/// The names that a type or a field declares. The only default that is left by now is an enum's.
fn escape_names(object: &mut Map<String, Value>) {
    for (key, value) in object {
        let escape = match key.as_str() {
            "name" | "symbols" | "default" => escape_name,
            "aliases" => escape_alias,
            _ => continue,
        };
        let names = match value {
            Value::Array(names) => names.as_mut_slice(),
            name => std::slice::from_mut(name),
        };
        for name in names {
            if let Value::String(name) = name {
                *name = escape(name);
            }
        }
    }
}
