//! From typed text to bytes: the reverse of decoding.

use std::borrow::Cow;
use std::str::FromStr;
use std::sync::Arc;

use super::format::Format;
use super::framing::{Framed, Layout, SchemaId};
use super::schema_cache::Schemas;
use super::schemas::{Schema, SchemaText, schema_id};
use super::template::Template;
use super::{json, protobuf};

#[derive(Clone, Default)]
pub struct Encoder {
    format: Format,
    schema: Option<Arc<Schema>>,
    /// What goes in front of each payload: the schema id, and which message of a Protobuf file.
    prefix: Vec<u8>,
    /// Its subject is named after its record type, so the topic may hold other types that look the same.
    pub is_for_one_type: bool,
}

impl Encoder {
    /// For any format but the registry's. Reads the format's schema file, if it has one.
    pub fn new(format: &Format) -> Result<Self, String> {
        let schema = Schema::from_file(format).transpose()?.map(Arc::new);
        Ok(Self { format: format.clone(), schema, ..Self::default() })
    }

    /// For a Protobuf schema, the encoder writes the schema's first message type.
    pub fn with_schema(source: &SchemaText, id: u32) -> Result<Self, String> {
        Ok(Self::framed(Arc::new(Schema::compile(source)?), id))
    }

    fn framed(schema: Arc<Schema>, id: u32) -> Self {
        let mut prefix = [&[0], &id.to_be_bytes()[..]].concat();
        prefix.extend(matches!(*schema, Schema::Protobuf(_)).then_some(0));
        Self { format: Format::Registry, schema: Some(schema), prefix, is_for_one_type: false }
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
            is_for_one_type: false,
        }
    }

    /// An encoder that writes as `payload` was written: with the same schema and Protobuf message type, and
    /// with the id in front only if it was there. `None` if the payload is plain JSON.
    pub(super) fn like(schemas: &Schemas, payload: &[u8], framed: &Framed<'_>) -> Option<Self> {
        let (mut schema, mut data) = (schemas.get(framed.id).ok()?, framed.body);
        let mut is_usual = matches!((framed.id, framed.layout), (SchemaId::Number(_), Layout::Prefixed));
        if let Schema::Protobuf(file) = &*schema {
            let (chosen, message) = file.as_framed(framed)?;
            is_usual &= protobuf::split_indexes(data).is_ok_and(|(_, rest)| rest.len() == message.len());
            data = message;
            schema = if is_usual { schema } else { Arc::new(Schema::Protobuf(chosen)) };
        }
        let format = if is_usual { Format::Registry } else { Format::Auto };
        let prefix = payload[..payload.len() - data.len()].to_vec();
        let is_json = matches!(framed.layout, Layout::ApicurioHeaders { is_json: true, .. });
        (!is_json).then_some(Self { format, schema: Some(schema), prefix, is_for_one_type: false })
    }

    /// Whether it puts a schema id in front of each payload.
    pub fn writes_schema_id(&self) -> bool {
        Framed::in_payload(&self.prefix).is_some()
    }

    /// Whether text from a file is a payload with its schema id, which is valid UTF-8 only by chance.
    pub fn is_encoded_already(&self, text: &str) -> bool {
        match self.schema.as_deref() {
            // Plain bytes often begin with zeros.
            Some(Schema::Avro(schema)) if schema.omits_length() => text.as_bytes().starts_with(&self.prefix),
            Some(_) => {
                text.starts_with('\0')
                    && (Framed::in_payload(text.as_bytes()).is_some() || self.encode_string(text).is_err())
            }
            None => text.starts_with('\0'),
        }
    }

    /// For a JSON string in a file. It is the message itself if the schema allows a string, and otherwise it
    /// holds the message's JSON.
    pub fn encode_string(&self, text: &str) -> Result<Vec<u8>, String> {
        let as_string = || self.encode(&serde_json::Value::from(text).to_string());
        match self.schema.as_deref() {
            None => self.encode(text),
            // A JSON Schema without a type allows any string, but is meant for objects.
            Some(Schema::Json(_)) if text.trim_start().starts_with(['{', '[']) => {
                self.encode(text).or_else(|problem| {
                    if self.encode("{}").is_ok() { Err(problem) } else { as_string().map_err(|_| problem) }
                })
            }
            Some(_) if json::is_valid(text) || text.trim_start().starts_with(['{', '[']) => {
                as_string().or_else(|_| self.encode(text))
            }
            Some(_) => as_string(),
        }
    }

    pub fn format(&self) -> &Format {
        &self.format
    }

    pub fn label(&self) -> String {
        let kind = match self.schema.as_deref() {
            Some(Schema::Avro(_)) => "Avro",
            Some(Schema::Protobuf(_)) => "Protobuf",
            Some(Schema::Json(_)) => "JSON Schema",
            None if self.format == Format::Auto => Format::Text.label(),
            None => self.format.label(),
        };
        let message =
            self.record_name().filter(|_| matches!(self.schema.as_deref(), Some(Schema::Protobuf(_))));
        let kind = message.map_or(kind.to_owned(), |message| format!("{kind} {message}"));
        schema_id(&self.prefix).map_or(kind.clone(), |(id, _)| format!("{kind}, schema {id}"))
    }

    /// Whether its text is JSON that has to fit a schema.
    pub fn has_schema(&self) -> bool {
        self.schema.is_some()
    }

    /// The full name of the Avro record or Protobuf message that it writes, or the JSON Schema's title.
    pub fn record_name(&self) -> Option<String> {
        match self.schema.as_deref()? {
            Schema::Avro(schema) => schema.name(),
            Schema::Protobuf(schema) => schema.message_name(self.indexes()),
            Schema::Json(schema) => schema.title().map(str::to_owned),
        }
    }

    fn message_types(&self) -> Vec<(String, Vec<u8>)> {
        match self.schema.as_deref() {
            Some(Schema::Protobuf(schema)) if self.format == Format::Registry => schema.message_types(),
            _ => Vec::new(),
        }
    }

    /// The choices for [`Self::with_message`]. Only a Protobuf schema from a registry has any.
    pub fn message_names(&self) -> Vec<String> {
        self.message_types().into_iter().map(|(name, _)| name).collect()
    }

    /// `name` is a message's full name, or the end of it if no other message's name ends so.
    pub fn with_message(&self, name: &str) -> Result<Self, String> {
        let (types, ending) = (self.message_types(), format!(".{name}"));
        let exact = types.iter().find(|(known, _)| known == name);
        let similar = || types.iter().filter(|(known, _)| known.ends_with(&ending)).collect();
        let names = || self.message_names().join(", ");
        match exact.map_or_else(similar, |exact| vec![exact])[..] {
            [(_, indexes)] => {
                let frame = &self.prefix[..self.prefix.len() - self.indexes().len()];
                Ok(Self { prefix: [frame, indexes].concat(), ..self.clone() })
            }
            [] if types.is_empty() => {
                Err("only a Protobuf schema has message types to choose from".to_owned())
            }
            [] => Err(format!("the schema has no message {name}. It has {}", names())),
            _ => Err(format!("several messages are called {name}. Use a full name: {}", names())),
        }
    }

    /// The encoder for a message that was decoded as the type `name`. Many types accept the same JSON.
    pub fn for_type(&self, name: &str) -> Result<Cow<'_, Self>, String> {
        let Some(own) = self.record_name().filter(|own| own != name) else { return Ok(Cow::Borrowed(self)) };
        let is_protobuf = matches!(self.schema.as_deref(), Some(Schema::Protobuf(_)));
        if is_protobuf && self.format == Format::Registry {
            self.with_message(name).map(Cow::Owned)
        } else if is_protobuf || self.is_for_one_type {
            Err(format!(
                "the type is {name}, but the schema is for {own}. Send each type from a file of its own, or export the topic without decoding"
            ))
        } else {
            Ok(Cow::Borrowed(self))
        }
    }

    /// A believable message that has the schema's shape.
    pub fn example(&self) -> Option<String> {
        let template = Template::parse(&self.sample()?).ok()?;
        Some(json::with_plain_letters(&template.fill(1, jiff::Timestamp::now())).into_owned())
    }

    fn sample(&self) -> Option<String> {
        let sample = match self.schema.as_deref()? {
            Schema::Avro(schema) => schema.sample(),
            Schema::Protobuf(schema) => schema.sample(self.indexes()),
            Schema::Json(schema) => schema.sample(),
        };
        sample.map(|sample| sample.to_template())
    }

    /// A template for generated payloads that this encoder takes. `None` if any text will do.
    pub fn template(&self) -> Option<String> {
        let simple = match self.format {
            _ if self.has_schema() => return self.sample(),
            Format::Auto | Format::Text | Format::Json => return None,
            Format::Uuid => "{{uuid}}",
            Format::Hex => "{{pick 00 7f ff}}",
            _ => "{{int 1 100}}",
        };
        Some(simple.to_owned())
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
                Schema::Json(schema) => {
                    schema.validate(text)?;
                    json::push_compact(&mut bytes, text.trim());
                }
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
