//! From typed text to bytes: the reverse of decoding.

use std::str::FromStr;
use std::sync::Arc;

use super::format::Format;
use super::schemas::{Schema, Schemas, schema_id};
use super::template::Template;
use super::{json, protobuf};

#[derive(Clone, Default)]
pub struct Encoder {
    format: Format,
    schema: Option<Arc<Schema>>,
    /// What goes in front of each payload: the schema id, and which message of a Protobuf file.
    prefix: Vec<u8>,
}

impl Encoder {
    /// For any format but the registry's. Reads the format's schema file, if it has one.
    pub fn new(format: &Format) -> Result<Self, String> {
        let schema = Schema::from_file(format).transpose()?.map(Arc::new);
        Ok(Self { format: format.clone(), schema, prefix: Vec::new() })
    }

    /// For a Protobuf schema, the encoder writes the schema's first message type.
    pub fn with_id(schemas: &Schemas, id: u32) -> Result<Self, String> {
        let schema = schemas.get(id)?;
        let mut prefix = [&[0], &id.to_be_bytes()[..]].concat();
        prefix.extend(matches!(*schema, Schema::Protobuf(_)).then_some(0));
        Ok(Self { format: Format::Registry, schema: Some(schema), prefix })
    }

    /// With a schema from a file, keeping whatever `payload` has in front of its data.
    pub(super) fn with_local(format: &Format, schema: &Arc<Schema>, payload: &[u8]) -> Self {
        let data = match (&**schema, schema_id(payload)) {
            (Schema::Protobuf(_), Some((_, body))) => {
                protobuf::split_indexes(body).map_or(body, |(_, data)| data)
            }
            (_, Some((_, body))) if schema.decode(payload).is_err() => body,
            _ => payload,
        };
        Self {
            format: format.clone(),
            schema: Some(schema.clone()),
            prefix: payload[..payload.len() - data.len()].to_vec(),
        }
    }

    /// An encoder with the same schema and Protobuf message type as `payload`.
    pub fn like(schemas: &Schemas, payload: &[u8]) -> Option<Self> {
        let (id, body) = schema_id(payload)?;
        let mut encoder = Self::with_id(schemas, id).ok()?;
        if let Some(Schema::Protobuf(_)) = encoder.schema.as_deref() {
            let (_, message) = protobuf::split_indexes(body).ok()?;
            encoder.prefix = payload[..payload.len() - message.len()].to_vec();
        }
        Some(encoder)
    }

    pub fn label(&self) -> String {
        let kind = match self.schema.as_deref() {
            Some(Schema::Avro(_)) => "Avro",
            Some(Schema::Protobuf(_)) => "Protobuf",
            Some(Schema::Json) => "JSON Schema",
            None if self.format == Format::Auto => Format::Text.label(),
            None => self.format.label(),
        };
        schema_id(&self.prefix).map_or(kind.to_owned(), |(id, _)| format!("{kind}, schema {id}"))
    }

    /// Whether its text is JSON that has to fit a schema.
    pub fn has_schema(&self) -> bool {
        self.schema.is_some()
    }

    /// A check that the user might expect, and that this encoder does not make.
    pub fn caveat(&self) -> Option<&'static str> {
        matches!(self.schema.as_deref(), Some(Schema::Json))
            .then_some("JSON is sent under a JSON Schema's id without being checked against it.")
    }

    /// JSON of the schema's shape, to be filled in.
    pub fn example(&self) -> Option<String> {
        let example = match self.schema.as_deref()? {
            Schema::Avro(schema) => schema.example(),
            Schema::Protobuf(schema) => schema.example(self.indexes())?,
            Schema::Json => return None,
        };
        json::indent(&example)
    }

    /// A template for generated payloads that this encoder takes.
    pub fn template(&self) -> String {
        let Some(example) = self.example() else {
            let simple = match self.format {
                Format::Uuid => "{{uuid}}",
                Format::Hex => "{{pick 00 7f ff}}",
                Format::Registry => r#"{"id":{{n}}}"#,
                _ => "{{int 1 100}}",
            };
            return simple.to_owned();
        };
        let vary = |(_, piece)| match piece {
            "0" | "0.0" => "{{int 1 100}}",
            "\"\"" => "\"{{word}}\"",
            "false" => "{{bool}}",
            other => other,
        };
        let varied: String = json::tokens(&example).map(vary).collect();
        let fits = |template: Template| {
            (0..20).all(|number| self.encode(&template.fill(number, jiff::Timestamp::UNIX_EPOCH)).is_ok())
        };
        if Template::parse(&varied).is_ok_and(fits) { varied } else { example }
    }

    fn indexes(&self) -> &[u8] {
        self.prefix.get(5..).filter(|_| self.format == Format::Registry).unwrap_or_default()
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u8>, String> {
        fn parsed<T: FromStr>(text: &str, format: &Format) -> Result<T, String> {
            text.trim().parse().map_err(|_| format!("it is not a valid {}", format.label()))
        }
        let format = &self.format;
        if let Some(schema) = self.schema.as_deref() {
            json::check(text)?;
            let mut bytes = self.prefix.clone();
            match schema {
                Schema::Avro(schema) => schema.encode(text.trim(), &mut bytes)?,
                Schema::Protobuf(schema) => schema.encode(self.indexes(), text, &mut bytes)?,
                Schema::Json => json::push_compact(&mut bytes, text.trim()),
            }
            return Ok(bytes);
        }
        Ok(match format {
            Format::Auto | Format::Text => text.into(),
            Format::Json => json::check(text).map(|()| text.into())?,
            Format::Hex => parse_hex(text)?,
            Format::Int16 => parsed::<i16>(text, format)?.to_be_bytes().into(),
            Format::Int32 => parsed::<i32>(text, format)?.to_be_bytes().into(),
            Format::Int64 => parsed::<i64>(text, format)?.to_be_bytes().into(),
            Format::Uint32 => parsed::<u32>(text, format)?.to_be_bytes().into(),
            Format::Uint64 => parsed::<u64>(text, format)?.to_be_bytes().into(),
            Format::Float => parsed::<f32>(text, format)?.to_be_bytes().into(),
            Format::Double => parsed::<f64>(text, format)?.to_be_bytes().into(),
            Format::Uuid => parsed::<uuid::Uuid>(text, format)?.into(),
            _ => return Err(format!("{} can only be decoded, not encoded", format.label())),
        })
    }
}

/// Takes a leading `0x`, and white space anywhere.
pub fn parse_hex(text: &str) -> Result<Vec<u8>, String> {
    let text = text.trim();
    let digits = text.strip_prefix("0x").unwrap_or(text).replace(char::is_whitespace, "");
    // The library's error names a byte, which would garble a character outside ASCII.
    hex::decode(&digits).map_err(|_| match digits.chars().find(|letter| !letter.is_ascii_hexdigit()) {
        Some(letter) => format!("{letter} is not a hex digit"),
        None => "each byte takes two hex digits".to_owned(),
    })
}

#[test]
fn what_is_typed_is_what_is_read_back() {
    use super::{Data, Decoder};

    let cases = [
        (Format::Int16, "-2"),
        (Format::Int64, "-9223372036854775808"),
        (Format::Uint64, "18446744073709551615"),
        (Format::Float, "0.1"),
        (Format::Double, "1e300"),
        (Format::Uuid, "0b9cf4a2-5d1e-4c57-9f0e-3a6b1c2d4e5f"),
    ];
    for (format, text) in cases {
        let bytes = Encoder::new(&format).unwrap().encode(text).unwrap();
        let read = Decoder::new(&format, None).decode(Some(&bytes)).data;
        assert!(matches!(&read, Data::Json(shown) | Data::Text(shown) if shown == text), "{read:?}");
    }
    assert_eq!(
        Encoder::new(&Format::Int32).unwrap().encode("2147483648"),
        Err("it is not a valid Int32".to_owned())
    );
    assert_eq!(parse_hex("0xFF 00\n0a"), Ok(vec![255, 0, 10]));
    assert!(parse_hex("abc").is_err());
}
