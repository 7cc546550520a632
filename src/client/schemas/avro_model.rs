//! An Avro schema as it is written, with the defaults, aliases and docs that decoding has no use for.

use std::collections::HashMap;

use serde_json::Value;

const PRIMITIVES: [&str; 8] = ["null", "boolean", "int", "long", "float", "double", "bytes", "string"];

pub struct AvroModel {
    pub root: AvroType,
    /// By full name. Every [`AvroType::Named`] is in here.
    pub definitions: HashMap<String, Definition>,
}

pub enum AvroType {
    Primitive { name: &'static str, logical_type: Option<String> },
    Named(String),
    Array(Box<AvroType>),
    Map(Box<AvroType>),
    Union(Vec<AvroType>),
}

pub struct Definition {
    pub aliases: Vec<String>,
    pub shape: Shape,
}

pub enum Shape {
    Record(Vec<AvroField>),
    Enum { symbols: Vec<String>, has_default: bool },
    Fixed(usize),
}

pub struct AvroField {
    pub name: String,
    pub aliases: Vec<String>,
    pub field_type: AvroType,
    pub default: Option<Value>,
    pub doc: String,
}

pub fn short_name(full_name: &str) -> &str {
    full_name.rsplit('.').next().unwrap_or(full_name)
}

fn strings(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(|item| item.as_str().map(str::to_owned)).collect()
}

fn full_name(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() { name.to_owned() } else { format!("{namespace}.{name}") }
}

impl AvroModel {
    /// Each of `references` is a name and a text, and comes after the schemas that it refers to.
    pub fn parse(text: &str, references: &[(String, String)]) -> Result<Self, String> {
        let mut model = Self { root: AvroType::Union(Vec::new()), definitions: HashMap::new() };
        for text in references.iter().map(|(_, text)| text.as_str()).chain([text]) {
            let json = serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
            model.root = model.read_type(&json, "")?;
        }
        Ok(model)
    }

    fn read_type(&mut self, json: &Value, namespace: &str) -> Result<AvroType, String> {
        let name = match (json, &json["type"]) {
            (Value::Array(branches), _) => {
                let branches = branches.iter().map(|branch| self.read_type(branch, namespace));
                return branches.collect::<Result<_, _>>().map(AvroType::Union);
            }
            (Value::String(name), _) | (_, Value::String(name)) => name.as_str(),
            (_, Value::Null) => return Err("a type is missing".to_owned()),
            (_, inner) => return self.read_type(inner, namespace),
        };
        if let Some(name) = PRIMITIVES.into_iter().find(|primitive| *primitive == name) {
            let logical_type = json["logicalType"].as_str().map(|logical| match json["precision"].as_u64() {
                Some(precision) => format!("{logical}({precision},{})", json["scale"].as_u64().unwrap_or(0)),
                None => logical.to_owned(),
            });
            return Ok(AvroType::Primitive { name, logical_type });
        }
        match name {
            "array" => Ok(AvroType::Array(self.read_type(&json["items"], namespace)?.into())),
            "map" => Ok(AvroType::Map(self.read_type(&json["values"], namespace)?.into())),
            "record" | "error" | "enum" | "fixed" if json.is_object() => self.define(name, json, namespace),
            _ => [full_name(name, namespace), name.to_owned()]
                .into_iter()
                .find(|name| self.definitions.contains_key(name))
                .map(AvroType::Named)
                .ok_or_else(|| {
                    format!("the type {name} is not defined. Define it, or add a reference to it")
                }),
        }
    }

    fn define(&mut self, kind: &str, json: &Value, namespace: &str) -> Result<AvroType, String> {
        let name = json["name"].as_str().ok_or_else(|| format!("a type of the kind {kind} has no name"))?;
        let name = full_name(name, json["namespace"].as_str().unwrap_or(namespace));
        let namespace = name.rsplit_once('.').map_or("", |(namespace, _)| namespace);
        // A record may refer to itself.
        self.definitions.insert(name.clone(), Definition { aliases: Vec::new(), shape: Shape::Fixed(0) });
        let shape = match kind {
            "enum" => {
                Shape::Enum { symbols: strings(&json["symbols"]), has_default: json["default"].is_string() }
            }
            "fixed" => Shape::Fixed(json["size"].as_u64().unwrap_or(0) as usize),
            _ => {
                let fields =
                    json["fields"].as_array().ok_or_else(|| format!("{name} has no list of fields"))?;
                let fields = fields.iter().map(|field| self.read_field(field, namespace));
                Shape::Record(fields.collect::<Result<_, _>>()?)
            }
        };
        self.definitions.insert(name.clone(), Definition { aliases: strings(&json["aliases"]), shape });
        Ok(AvroType::Named(name))
    }

    fn read_field(&mut self, json: &Value, namespace: &str) -> Result<AvroField, String> {
        Ok(AvroField {
            name: json["name"].as_str().ok_or("a field has no name")?.to_owned(),
            aliases: strings(&json["aliases"]),
            field_type: self.read_type(&json["type"], namespace)?,
            default: json.get("default").cloned(),
            doc: json["doc"].as_str().unwrap_or_default().to_owned(),
        })
    }

    /// A default that is of the wrong kind for its field, such as null for a string, is ignored.
    pub fn default_of<'a>(&self, field: &'a AvroField) -> Option<&'a Value> {
        field.default.as_ref().filter(|default| self.is_of_kind(default, &field.field_type))
    }

    fn is_of_kind(&self, value: &Value, avro_type: &AvroType) -> bool {
        match avro_type {
            AvroType::Primitive { name: "null", .. } => value.is_null(),
            AvroType::Primitive { name: "boolean", .. } => value.is_boolean(),
            AvroType::Primitive { name: "int" | "long", .. } => value.is_number(),
            // "NaN" is written as a string.
            AvroType::Primitive { name: "float" | "double", .. } => value.is_number() || value.is_string(),
            AvroType::Primitive { .. } => value.is_string(),
            AvroType::Named(name) if matches!(self.definitions[name].shape, Shape::Record(_)) => {
                value.is_object()
            }
            AvroType::Named(_) => value.is_string(),
            AvroType::Array(_) => value.is_array(),
            AvroType::Map(_) => value.is_object(),
            AvroType::Union(branches) => branches.iter().any(|branch| self.is_of_kind(value, branch)),
        }
    }

    /// Such as `list of Item` or `null or string`.
    pub fn describe(&self, avro_type: &AvroType) -> String {
        match avro_type {
            AvroType::Primitive { name, logical_type } => logical_type.as_deref().unwrap_or(name).to_owned(),
            AvroType::Named(name) => match self.definitions[name].shape {
                Shape::Record(_) => short_name(name).to_owned(),
                Shape::Enum { .. } => format!("enum {}", short_name(name)),
                Shape::Fixed(size) => format!("{} ({size} bytes)", short_name(name)),
            },
            AvroType::Array(items) => format!("list of {}", self.describe(items)),
            AvroType::Map(values) => format!("map of {}", self.describe(values)),
            AvroType::Union(branches) => {
                Vec::from_iter(branches.iter().map(|branch| self.describe(branch))).join(" or ")
            }
        }
    }
}
