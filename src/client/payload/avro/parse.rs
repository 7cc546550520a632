//! Reading any schema that a registry holds. The library's parser is stricter than Java's, which accepts
//! defaults that do not fit their type, names such as `größe`, and comments.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use apache_avro::Schema;
use apache_avro::schema::{
    Alias, ArraySchema, EnumSchema, MapSchema, Name, RecordField, RecordSchema, UnionSchema,
};
use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::{AvroSchema, collect_names, decimal};
use crate::common::avro_names::escape_alias;

const PRIMITIVES: [&str; 8] = ["null", "boolean", "int", "long", "float", "double", "bytes", "string"];

/// Kafka Connect and Debezium mark times with `connect.name` instead of a logical type.
const CONNECT_TIMES: [(&str, &str); 9] = [
    ("io.debezium.time.Date", "date"),
    ("io.debezium.time.Time", "time-millis"),
    ("io.debezium.time.MicroTime", "time-micros"),
    ("io.debezium.time.Timestamp", "local-timestamp-millis"),
    ("io.debezium.time.MicroTimestamp", "local-timestamp-micros"),
    ("io.debezium.time.NanoTimestamp", "local-timestamp-nanos"),
    ("org.apache.kafka.connect.data.Date", "date"),
    ("org.apache.kafka.connect.data.Time", "time-millis"),
    ("org.apache.kafka.connect.data.Timestamp", "timestamp-millis"),
];

#[derive(Default)]
struct Parser<'a> {
    defined: HashSet<String>,
    used: Vec<String>,
    /// The same schema from a first pass, which tells whether a default fits its field.
    draft: Option<&'a AvroSchema>,
}

/// `references` are in the order in which they use each other.
pub fn parse(text: &str, references: &[(String, String)]) -> Result<AvroSchema, String> {
    let texts = references.iter().map(|(_, text)| text.as_str()).chain([text]);
    let documents = texts.map(read_json).collect::<Result<Vec<Value>, String>>()?;
    let draft = Parser::default().documents(&documents)?;
    Parser { draft: Some(&draft), ..Parser::default() }.documents(&documents)
}

fn read_json(text: &str) -> Result<Value, String> {
    static LENIENT: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"(?s)("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/|(NaN|-?Infinity)"#).ok());
    let replace = |found: &Captures<'_>| match (found.get(1), found.get(2)) {
        (Some(string), _) => string.as_str().to_owned(),
        (_, Some(number)) => format!("\"{}\"", number.as_str().replace("Infinity", "inf")),
        _ => " ".to_owned(),
    };
    serde_json::from_str(text).or_else(|error| {
        let cleaned = LENIENT.as_ref().map(|pattern| pattern.replace_all(text, replace));
        cleaned.and_then(|cleaned| serde_json::from_str(&cleaned).ok()).ok_or(error.to_string())
    })
}

fn name_of(full_name: &str) -> Result<Name, String> {
    Name::new(escape_alias(full_name)).map_err(|_| format!("\"{full_name}\" is not a valid name"))
}

fn qualified(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() {
        name.trim_start_matches('.').to_owned()
    } else {
        format!("{namespace}.{name}")
    }
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn doc_of(json: &Value) -> Option<String> {
    json["doc"].as_str().map(str::to_owned)
}

/// Adds the logical type to `plain`. As in Java, a logical type that does not fit is ignored.
fn with_logical_type(plain: Value, json: &Value) -> Result<Schema, String> {
    let connect = CONNECT_TIMES.iter().find(|(name, _)| json["connect.name"] == *name);
    let logical = json["logicalType"].as_str().or(connect.map(|(_, logical)| *logical)).and_then(|logical| {
        let mut typed = plain.clone();
        typed["logicalType"] = logical.into();
        for member in ["precision", "scale"].into_iter().filter(|member| json[*member].is_u64()) {
            typed[member] = json[member].clone();
        }
        Schema::parse_str(&typed.to_string()).ok()
    });
    logical.map_or_else(|| Schema::parse_str(&plain.to_string()).map_err(|error| error.to_string()), Ok)
}

impl Parser<'_> {
    fn documents(mut self, documents: &[Value]) -> Result<AvroSchema, String> {
        let mut schema = AvroSchema { root: Schema::Null, named: Default::default(), omits_length: false };
        for document in documents {
            schema.root = self.schema(document, "")?;
            collect_names(&schema.root, &mut schema.named);
        }
        match self.used.iter().find(|name| !self.defined.contains(*name)) {
            Some(name) => Err(format!("it does not define the type {name}")),
            None => Ok(schema),
        }
    }

    fn schema(&mut self, json: &Value, namespace: &str) -> Result<Schema, String> {
        if let Some(variants) = json.as_array() {
            let variants = variants.iter().map(|variant| self.schema(variant, namespace));
            let union = UnionSchema::new(variants.collect::<Result<_, _>>()?);
            return union.map(Schema::Union).map_err(|error| error.to_string());
        }
        let attributes = BTreeMap::new();
        match json.as_str().or(json["type"].as_str()) {
            Some(kind) if PRIMITIVES.contains(&kind) => with_logical_type(json!({"type": kind}), json),
            Some("array") if json.is_object() => Ok(Schema::Array(ArraySchema {
                items: self.schema(&json["items"], namespace)?.into(),
                attributes,
            })),
            Some("map") if json.is_object() => Ok(Schema::Map(MapSchema {
                types: self.schema(&json["values"], namespace)?.into(),
                attributes,
            })),
            Some("record" | "error" | "enum" | "fixed") if json.is_object() => self.named(json, namespace),
            Some(name) => {
                let in_namespace = qualified(name, namespace);
                let is_bare = !self.defined.contains(&in_namespace) && self.defined.contains(name);
                let full_name = if is_bare { name.to_owned() } else { in_namespace };
                let name = name_of(&full_name)?;
                self.used.push(full_name);
                Ok(Schema::Ref { name })
            }
            None if json["type"].is_null() => Err("a type is missing".to_owned()),
            None => self.schema(&json["type"], namespace),
        }
    }

    fn named(&mut self, json: &Value, namespace: &str) -> Result<Schema, String> {
        let own_name = json["name"].as_str().ok_or("a record, enum or fixed has no name")?;
        let full_name = qualified(own_name, json["namespace"].as_str().unwrap_or(namespace));
        let namespace = full_name.rsplit_once('.').map_or("", |(namespace, _)| namespace);
        let (name, doc, attributes) = (name_of(&full_name)?, doc_of(json), BTreeMap::new());
        let aliases =
            strings(&json["aliases"]).map(|alias| Alias::new(escape_alias(&qualified(alias, namespace))));
        let aliases = Some(Vec::from_iter(aliases.flatten())).filter(|aliases| !aliases.is_empty());
        self.defined.insert(full_name.clone());
        let list =
            |member: &str| json[member].as_array().ok_or_else(|| format!("{full_name} has no {member}"));
        if json["type"] == "fixed" {
            return with_logical_type(
                json!({"type": "fixed", "name": escape_alias(&full_name), "size": json["size"]}),
                json,
            );
        }
        if json["type"] == "enum" {
            let symbols = list("symbols")?.iter().map(|symbol| symbol.as_str().map(str::to_owned));
            let symbols =
                Option::from_iter(symbols).ok_or(format!("a symbol of {full_name} is not a string"))?;
            let default = json["default"].as_str().map(str::to_owned);
            return Ok(Schema::Enum(EnumSchema { name, aliases, doc, symbols, default, attributes }));
        }
        let fields = list("fields")?.iter().map(|field| self.field(field, namespace));
        let fields = fields.collect::<Result<Vec<_>, _>>()?;
        let lookup = BTreeMap::from_iter(fields.iter().map(|field| field.name.clone()).zip(0..));
        if lookup.len() < fields.len() {
            return Err(format!("two fields of {full_name} have the same name"));
        }
        Ok(Schema::Record(RecordSchema { name, aliases, doc, fields, lookup, attributes }))
    }

    fn field(&mut self, json: &Value, namespace: &str) -> Result<RecordField, String> {
        let name = json["name"].as_str().ok_or("a field has no name")?.to_owned();
        let schema = self.schema(&json["type"], namespace)?;
        let fits =
            |default: &Value| self.draft.is_none_or(|draft| draft.accepts(&schema, &default.to_string()));
        Ok(RecordField {
            default: json.get("default").map(|default| as_shown(default, &schema)).filter(fits),
            aliases: strings(&json["aliases"]).map(str::to_owned).collect(),
            doc: doc_of(json),
            custom_attributes: BTreeMap::new(),
            name,
            schema,
        })
    }
}

/// A schema gives a decimal's default as bytes, and the JSON of a message gives its digits.
fn as_shown(default: &Value, schema: &Schema) -> Value {
    let first = if let Schema::Union(union) = schema { union.variants().first() } else { Some(schema) };
    let digits = || {
        let Schema::Decimal(number) = first? else { return None };
        let bytes: Option<Vec<u8>> =
            default.as_str()?.chars().map(|letter| u8::try_from(letter).ok()).collect();
        decimal::to_digits(&bytes?, number.scale).ok()
    };
    digits().map_or_else(|| default.clone(), Value::String)
}
