//! A compiled schema, from a registry or a file.

use std::path::Path;

use super::avro::AvroSchema;
use super::decode::{Data, Decoded};
use super::format::Format;
use super::framing::{Framed, Layout};
use super::json;
use super::json_schema::JsonSchema;
use super::protobuf::ProtoSchema;
use crate::common::limits::SCHEMA_FILE_BYTES_MAX;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SchemaKind {
    Avro,
    Protobuf,
    Json,
}

pub struct SchemaText {
    pub kind: SchemaKind,
    pub text: String,
    /// The name and text of every schema that it refers to, directly or indirectly.
    pub references: Vec<(String, String)>,
}

pub enum Schema {
    Avro(AvroSchema),
    Protobuf(ProtoSchema),
    Json(JsonSchema),
}

/// The id in front of a payload in Confluent's wire format, and what follows it.
pub fn schema_id(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let (id, body) = bytes.strip_prefix(&[0])?.split_first_chunk()?;
    Some((u32::from_be_bytes(*id), body)).filter(|(id, _)| (1..=i32::MAX as u32).contains(id))
}

pub(super) fn read_schema_file(path: &Path) -> Result<String, String> {
    crate::common::files::read_text(path, SCHEMA_FILE_BYTES_MAX)
}

impl Schema {
    pub(super) fn compile(source: &SchemaText) -> Result<Self, String> {
        Ok(match source.kind {
            SchemaKind::Avro => {
                Self::Avro(AvroSchema::parse(&source.text, &source.references)?.for_registry())
            }
            SchemaKind::Protobuf => Self::Protobuf(ProtoSchema::compile(&source.text, &source.references)?),
            SchemaKind::Json => Self::Json(JsonSchema::new(&source.text, &source.references)),
        })
    }

    /// `None` for a format that has no file.
    pub fn from_file(format: &Format) -> Option<Result<Self, String>> {
        match format {
            Format::Avro { schema } => Some(read_schema_file(schema).and_then(|text| {
                let parsed = AvroSchema::parse(&text, &[]);
                parsed.map(Self::Avro).map_err(|problem| format!("{}: {problem}", schema.display()))
            })),
            Format::Protobuf { file, message } => Some(ProtoSchema::open(file, message).map(Self::Protobuf)),
            _ => None,
        }
    }

    /// `body` is what follows the schema id.
    pub fn decode<'a>(&self, body: &'a [u8]) -> Result<Decoded<'a>, String> {
        match self {
            Self::Avro(schema) => {
                let (json, readable) = schema.read(body)?;
                Ok(Decoded { readable, ..Decoded::new(Data::Json(json.into()), "Avro") })
            }
            Self::Protobuf(schema) => schema.decode_indexed(body),
            Self::Json(_) => {
                let text = str::from_utf8(body).map_err(|_| "it is not UTF-8")?;
                json::check(text).map(|()| Decoded::new(Data::Json(text.into()), "JSON Schema"))
            }
        }
    }

    /// For the schema that the payload names.
    pub fn decode_framed<'a>(&self, framed: &Framed<'a>) -> Result<Decoded<'a>, String> {
        let mut decoded = match (self, framed.layout) {
            (Self::Protobuf(schema), _) => schema.decode_framed(framed)?,
            (Self::Avro(_), Layout::ApicurioHeaders { is_json: true, .. }) => {
                let text = str::from_utf8(framed.body).map_err(|_| "it is not UTF-8")?;
                json::check(text).map(|()| Decoded::new(Data::Json(text.into()), "Avro as JSON"))?
            }
            _ => self.decode(framed.body)?,
        };
        if matches!(&decoded.data, Data::Json(json) if json.trim() == "null") {
            decoded.problem = Some("This is an encoded null, not a null payload".to_owned());
        }
        decoded.label = format!("{}, schema {}", decoded.label, framed.id).into();
        decoded.schema_id = Some(framed.id);
        Ok(decoded)
    }

    /// For a schema from a file. A schema id in front is skipped, if the payload has one.
    pub fn decode_unframed<'a>(&self, bytes: &'a [u8]) -> Result<Decoded<'a>, String> {
        match (self, schema_id(bytes)) {
            (Self::Protobuf(schema), None) => schema.decode(bytes),
            (Self::Protobuf(schema), Some((_, body))) => {
                schema.decode(super::protobuf::split_indexes(body)?.1)
            }
            (_, framed) => self
                .decode(bytes)
                .or_else(|problem| framed.and_then(|(_, body)| self.decode(body).ok()).ok_or(problem)),
        }
    }
}
