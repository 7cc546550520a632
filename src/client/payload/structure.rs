//! How a payload is built, for code that rewrites parts of it and must keep its format.

use std::sync::Arc;

use prost_reflect::MessageDescriptor;

use super::decode::{Data, Decoded, Decoder};
use super::format::Format;
use super::framing::Framed;
use super::protobuf::split_indexes;
use super::schemas::{Schema, schema_id};
use crate::client::kafka::RecordRef;

/// The bytes in a variant are the end of the payload. What comes before them names the schema.
pub enum Structure<'a> {
    /// Has no byte-order mark.
    Json(&'a str),
    /// Avro, or JSON with a JSON Schema.
    WithSchema(Arc<Schema>, &'a [u8]),
    Protobuf(MessageDescriptor, &'a [u8]),
    Text(&'a str),
    /// A number or a UUID of a fixed width, with its text.
    Scalar(Format, String),
    /// Bytes that Hubdeck cannot take apart and put together again.
    Opaque,
}

impl Decoder {
    /// `None` for a null. The error says why a schema cannot be used, and never quotes the payload.
    pub fn structure<'a>(&self, record: &RecordRef<'a>) -> Option<Result<Structure<'a>, String>> {
        let (bytes, decoded) = (self.side().of(record)?, self.decode_record(record));
        if let Some(local) = self.local_schema() {
            let fits = decoded.failure().is_none();
            return Some(
                local.clone().and_then(|schema| with_file(schema, bytes).filter(|_| fits).ok_or_else(misfit)),
            );
        }
        let is_decoded = decoded.problem.is_none() && !matches!(decoded.data, Data::Bytes(_));
        let needs_schema = decoded.schema_id.is_some() || !is_decoded;
        Some(match needs_schema.then(|| self.framing_in_use(record)).flatten() {
            Some(framed) => self.registered_schema(framed.id).and_then(|schema| {
                with_id(schema, &framed).filter(|_| decoded.schema_id == Some(framed.id)).ok_or_else(misfit)
            }),
            None => Ok(Structure::without_schema(bytes, &decoded)),
        })
    }
}

fn misfit() -> String {
    "it is not in the binary encoding of its schema".to_owned()
}

fn with_id<'a>(schema: Arc<Schema>, framed: &Framed<'a>) -> Option<Structure<'a>> {
    match &*schema {
        Schema::Protobuf(file) => {
            file.split_framed(framed).ok().map(|(message, body)| Structure::Protobuf(message, body))
        }
        Schema::Json(_) => Some(Structure::WithSchema(schema, framed.body)),
        Schema::Avro(_) => framed.binary_body().map(|body| Structure::WithSchema(schema, body)),
    }
}

fn with_file(schema: Arc<Schema>, bytes: &[u8]) -> Option<Structure<'_>> {
    let after_id = schema_id(bytes).map(|(_, body)| body);
    if let Schema::Protobuf(file) = &*schema {
        let body = after_id.map_or(Some(bytes), |body| Some(split_indexes(body).ok()?.1))?;
        return Some(Structure::Protobuf(file.usual_message(), body));
    }
    let body = after_id.filter(|_| schema.decode(bytes).is_err()).unwrap_or(bytes);
    Some(Structure::WithSchema(schema, body))
}

impl<'a> Structure<'a> {
    pub fn of_header(bytes: &'a [u8]) -> Self {
        Self::without_schema(bytes, &Decoder::default().decode(Some(bytes)))
    }

    fn without_schema(bytes: &'a [u8], decoded: &Decoded<'_>) -> Self {
        let format = Format::PLAIN.into_iter().find(|(_, format)| format.label() == decoded.label);
        match (format.map(|(_, format)| format), &decoded.data, str::from_utf8(bytes)) {
            (Some(Format::Json), _, Ok(text)) => Self::Json(text.strip_prefix('\u{feff}').unwrap_or(text)),
            (Some(Format::Text), _, Ok(text)) => Self::Text(text),
            (Some(format), Data::Json(text) | Data::Text(text), _) if !format.can_only_decode() => {
                Self::Scalar(format, text.to_string())
            }
            _ => Self::Opaque,
        }
    }
}
