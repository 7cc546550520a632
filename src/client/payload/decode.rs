//! From bytes to data. Whatever cannot be read stays bytes, with the reason.

use std::borrow::Cow;
use std::sync::Arc;

use super::binary_json::{decode_cbor, decode_message_pack, looks_like_cbor, looks_like_message_pack};
use super::command::DecoderCommand;
use super::coordinator::CoordinatorTopic;
use super::encode::Encoder;
use super::format::Format;
use super::framing::{Framed, SchemaId, Side};
use super::json;
use super::preview::as_text;
use super::protobuf::{self, decode_raw, looks_like_message};
use super::readable::Readable;
use super::schema_cache::Schemas;
use super::schemas::{Schema, schema_id};
use crate::client::kafka::RecordRef;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Data<'a> {
    Null,
    /// Valid, and within the bound on nesting.
    Json(Cow<'a, str>),
    Text(Cow<'a, str>),
    Bytes(&'a [u8]),
}

#[derive(Debug)]
pub struct Decoded<'a> {
    pub data: Data<'a>,
    /// What it was read as.
    pub label: Cow<'static, str>,
    /// Why it could not be decoded in the detected or chosen format.
    pub problem: Option<String>,
    /// The times and decimals in the JSON, in order.
    pub readable: Vec<Readable>,
    /// The schema from the registry that it was decoded with.
    pub schema_id: Option<SchemaId>,
}

impl<'a> Decoded<'a> {
    pub(super) fn new(data: Data<'a>, label: impl Into<Cow<'static, str>>) -> Self {
        Self { data, label: label.into(), problem: None, readable: Vec::new(), schema_id: None }
    }

    pub fn unreadable(bytes: &'a [u8], problem: String) -> Self {
        Self { problem: Some(problem), ..Self::new(Data::Bytes(bytes), "Hex") }
    }

    /// Why it is only bytes, unless that was asked for.
    pub fn failure(self) -> Option<String> {
        self.problem.filter(|_| matches!(self.data, Data::Bytes(_)))
    }
}

#[derive(Clone, Default)]
pub struct Decoder {
    format: Format,
    /// From the format's file.
    local: Option<Result<Arc<Schema>, String>>,
    registry: Option<Arc<Schemas>>,
    side: Side,
    command: Option<Arc<DecoderCommand>>,
    coordinator: Option<CoordinatorTopic>,
    /// Whether the topic uses a schema on this side. It decides about payloads that may also be numbers.
    uses_schema: Option<Arc<dyn Fn(SchemaId) -> bool + Send + Sync>>,
}

impl Decoder {
    /// Reads the format's schema file, if it has one.
    pub fn new(format: &Format, registry: Option<Arc<Schemas>>) -> Self {
        Self {
            format: format.clone(),
            local: Schema::from_file(format).map(|read| read.map(Arc::new)),
            registry,
            ..Self::default()
        }
    }

    /// For the keys or the values of a topic.
    pub fn of_topic(
        topic: &str,
        side: Side,
        format: &Format,
        registry: Option<Arc<Schemas>>,
        uses_schema: impl Fn(SchemaId) -> bool + Send + Sync + 'static,
    ) -> Self {
        let line = if let Format::Command { line } = format { Some(line) } else { None };
        Self {
            side,
            command: line.map(|line| Arc::new(DecoderCommand::new(line, topic, side))),
            coordinator: CoordinatorTopic::named(topic).filter(|_| *format == Format::Auto),
            uses_schema: Some(Arc::new(uses_schema)),
            ..Self::new(format, registry)
        }
    }

    /// Why this decoder cannot decode anything, such as an unreadable schema file.
    pub fn setup_error(&self) -> Option<&str> {
        match &self.local {
            Some(Err(problem)) => Some(problem),
            _ => (self.format == Format::Registry && self.registry.is_none()).then_some(NO_REGISTRY),
        }
    }

    /// Whether these bytes are shown as they are, judging only by the format and the first byte.
    pub fn leaves_as_is(&self, bytes: &[u8]) -> bool {
        match self.format {
            Format::Text => true,
            // Short ones may be numbers that happen to begin so.
            Format::Auto | Format::Json => bytes.len() > 16 && matches!(bytes[0], b'{' | b'['),
            _ => false,
        }
    }

    /// Whether a format was chosen, or the record names a schema. Many keys are mere bytes.
    pub fn expects_a_format(&self, record: &RecordRef<'_>) -> bool {
        self.format != Format::Auto || self.framing(record).is_some()
    }

    /// Whether decoding this record may have to wait for the registry or a command.
    pub fn may_wait(&self, record: &RecordRef<'_>) -> bool {
        self.command.is_some() || self.framing(record).is_some()
    }

    /// The schema that the record names for this side, unless the format has no schema ids.
    pub fn framing<'a>(&self, record: &RecordRef<'a>) -> Option<Framed<'a>> {
        let has_ids = self.local.is_some()
            || matches!(self.format, Format::Auto | Format::Registry | Format::RawProtobuf);
        Framed::in_record(self.side, record).filter(|_| has_ids && self.coordinator.is_none())
    }

    /// As [`Self::framing`], but a dead letter's own id wins over a header that does not fit the payload.
    /// May wait for the registry.
    pub fn framing_in_use<'a>(&self, record: &RecordRef<'a>) -> Option<Framed<'a>> {
        let named = self.framing(record)?;
        let own = self.side.of(record).and_then(Framed::in_payload).filter(|own| {
            named.is_in_headers()
                && self.fits(&named, false) != Some(true)
                && self.fits(own, true) == Some(true)
        });
        Some(own.unwrap_or(named))
    }

    pub(super) fn local_schema(&self) -> Option<&Result<Arc<Schema>, String>> {
        self.local.as_ref()
    }

    pub(super) fn registered_schema(&self, id: SchemaId) -> Result<Arc<Schema>, String> {
        self.registry.as_ref().ok_or(NO_REGISTRY)?.get(id)
    }

    pub(super) fn side(&self) -> Side {
        self.side
    }

    pub(super) fn framing_in_headers<'a>(&self, record: &RecordRef<'a>) -> Option<Framed<'a>> {
        matches!(self.format, Format::Auto | Format::Registry)
            .then(|| Framed::in_headers(self.side, record))?
    }

    /// Whether the payload decodes with the schema that it names, or `None` if the schema is not available.
    /// A strict check also refuses fields that the schema lacks, and spares the registry.
    pub fn fits(&self, framed: &Framed<'_>, is_strict: bool) -> Option<bool> {
        let registry =
            self.registry.as_ref().filter(|registry| !is_strict || registry.may_have(framed.id))?;
        let decoded = registry.get(framed.id).ok()?.decode_framed(framed);
        Some(decoded.is_ok_and(|decoded| !is_strict || decoded.problem.is_none()))
    }

    pub(super) fn reads_json(&self) -> bool {
        matches!(self.format, Format::Auto | Format::Json)
    }

    /// The payload, if it decodes to itself provided that it is a valid JSON object. The caller checks that.
    pub fn unchecked_object<'a>(&self, record: &RecordRef<'a>) -> Option<&'a str> {
        let is_plain = self.reads_json() && self.coordinator.is_none() && self.framing(record).is_none();
        str::from_utf8(self.side.of(record).filter(|bytes| is_plain && bytes.starts_with(b"{"))?).ok()
    }

    /// Decodes this decoder's side of the record. May wait for the registry.
    pub fn decode_record<'a>(&self, record: &RecordRef<'a>) -> Decoded<'a> {
        let Some(bytes) = self.side.of(record) else { return self.decode(None) };
        if let Some(topic) = self.coordinator {
            let decoded = match self.side {
                Side::Key => topic.decode_key(bytes),
                Side::Value => topic.decode_value(record.key.unwrap_or_default(), bytes),
            };
            return decoded.unwrap_or_else(|problem| {
                Decoded::unreadable(bytes, format!("Cannot decode as Kafka's internal format: {problem}"))
            });
        }
        let Some(framed) = self.framing_in_headers(record) else { return self.decode(Some(bytes)) };
        self.through_registry(&framed).unwrap_or_else(|problem| {
            let problem = format!("Cannot decode with schema {}, which a header names: {problem}", framed.id);
            // A dead letter often has the headers of the record that failed, and a payload of its own.
            let is_framed = Framed::in_payload(bytes).is_some_and(|own| self.fits(&own, true) == Some(true));
            match (is_framed || as_text(bytes).is_some()).then(|| self.decode(Some(bytes))) {
                Some(own) if matches!(own.data, Data::Json(_)) => own,
                Some(own) => Decoded { problem: Some(problem), ..own },
                None => Decoded::unreadable(bytes, problem),
            }
        })
    }

    /// For a payload without its record. May wait for the registry.
    pub fn decode<'a>(&self, payload: Option<&'a [u8]>) -> Decoded<'a> {
        let Some(bytes) = payload else { return Decoded::new(Data::Null, "") };
        let text =
            || str::from_utf8(bytes).map_err(|error| format!("byte {} is not UTF-8", error.valid_up_to()));
        let label = self.format.label();
        let outcome = match (&self.format, &self.local) {
            (_, Some(Ok(schema))) => schema.decode_unframed(bytes),
            _ if bytes.is_empty() && self.command.is_none() => Ok(Decoded::new(Data::Text("".into()), "")),
            (_, Some(Err(problem))) => Err(problem.clone()),
            (Format::Auto, _) => return self.guess(bytes),
            (Format::Hex, _) => Ok(Decoded::new(Data::Bytes(bytes), label)),
            (Format::Text, _) => text().map(|text| Decoded::new(Data::Text(text.into()), label)),
            (Format::Json, _) => text()
                .and_then(|text| json::check(text).map(|()| Decoded::new(Data::Json(text.into()), label))),
            (Format::Registry, _) => Framed::in_payload(bytes)
                .ok_or_else(|| "it does not begin with a zero byte and a schema id".to_owned())
                .and_then(|framed| self.through_registry(&framed)),
            (Format::MessagePack, _) => {
                decode_message_pack(bytes).map(|json| Decoded::new(Data::Json(json.into()), label))
            }
            (Format::Cbor, _) => decode_cbor(bytes).map(|json| Decoded::new(Data::Json(json.into()), label)),
            (Format::Command { .. }, _) => return self.through_command(bytes),
            (Format::RawProtobuf, _) => raw_protobuf(bytes),
            (format, _) => fixed_width(format, bytes),
        };
        outcome.unwrap_or_else(|problem| {
            Decoded::unreadable(bytes, format!("Cannot decode as {label}: {problem}"))
        })
    }

    /// The encoder that turns the text of `decoded` back into bytes, unless the bytes are that text.
    pub fn encoder_for(&self, bytes: &[u8], decoded: &Decoded<'_>) -> Option<Encoder> {
        let plain = Format::PLAIN
            .into_iter()
            .map(|(_, format)| format)
            .find(|format| format.label() == decoded.label);
        match (plain, &self.local) {
            (Some(Format::Json | Format::Text), _) => None,
            (Some(format), _) if format.can_only_decode() => Encoder::new(&Format::Hex).ok(),
            (Some(format), _) => Encoder::new(&format).ok(),
            (None, Some(Ok(schema))) => Some(Encoder::with_local(&self.format, schema, bytes)),
            (None, _) if self.command.is_some() || self.coordinator.is_some() => {
                Encoder::new(&Format::Hex).ok()
            }
            (None, _) => Encoder::like(self.registry.as_ref()?, bytes, &Framed::in_payload(bytes)?),
        }
    }

    /// As [`Self::encoder_for`], for what [`Self::decode_record`] has decoded.
    pub fn encoder_for_record(&self, record: &RecordRef<'_>, decoded: &Decoded<'_>) -> Option<Encoder> {
        let bytes = self.side.of(record)?;
        match self.framing_in_headers(record).filter(|framed| self.fits(framed, false) == Some(true)) {
            Some(framed) => Encoder::like(self.registry.as_ref()?, bytes, &framed),
            None => self.encoder_for(bytes, decoded),
        }
    }

    /// The record type or Protobuf message type that [`Self::decode_record`] found in the registry.
    pub fn type_name(&self, record: &RecordRef<'_>, decoded: &Decoded<'_>) -> Option<String> {
        decoded.schema_id.and_then(|_| self.encoder_for_record(record, decoded)?.record_name())
    }

    fn through_registry<'a>(&self, framed: &Framed<'a>) -> Result<Decoded<'a>, String> {
        let schema = self.registered_schema(framed.id)?;
        let mut decoded = schema.decode_framed(framed);
        if let Schema::Protobuf(file) = &*schema
            && let Some(note) = file.other_reading(framed)
        {
            match &mut decoded {
                Ok(Decoded { problem: Some(problem), .. }) | Err(problem) => *problem += &format!(". {note}"),
                Ok(decoded) => decoded.problem = Some(note),
            }
        }
        decoded
    }

    fn through_command<'a>(&self, bytes: &'a [u8]) -> Decoded<'a> {
        let command =
            self.command.as_ref().ok_or_else(|| "a command decodes only the records of a topic".to_owned());
        match command.and_then(|command| command.decode(bytes)) {
            Ok(line) if json::check(&line).is_ok() => {
                Decoded::new(Data::Json(line.into()), self.format.label())
            }
            Ok(line) => Decoded::new(Data::Text(line.into()), self.format.label()),
            Err(problem) => Decoded::unreadable(bytes, format!("Cannot decode with the command: {problem}")),
        }
    }

    fn guess<'a>(&self, bytes: &'a [u8]) -> Decoded<'a> {
        if let Some(text) = as_text(bytes) {
            return guess_text(text);
        }
        let simple = guess_number_or_uuid(bytes);
        let Some(framed @ Framed { id, .. }) = Framed::in_payload(bytes) else {
            let protobuf = || looks_like_message(bytes).then(|| raw_protobuf(bytes).ok())?;
            return guess_binary_json(bytes).or(simple).or_else(protobuf).unwrap_or_else(|| {
                Decoded::unreadable(
                    bytes,
                    "Not text, and not a format that can be detected automatically".to_owned(),
                )
            });
        };
        // Each of a million integer keys would otherwise be a question to the registry.
        let is_worth_asking =
            simple.is_none() || self.registry.as_ref().is_some_and(|known| known.may_have(id));
        let is_of_topic = || self.uses_schema.as_ref().is_none_or(|uses_schema| uses_schema(id));
        match (is_worth_asking.then(|| self.through_registry(&framed)), simple) {
            (Some(Ok(_)), Some(number)) if bytes.len() == 8 && !is_of_topic() => number,
            (Some(Ok(decoded)), _) => decoded,
            (_, Some(decoded)) => {
                let outage = self.registry.as_ref().and_then(|registry| registry.outage());
                Decoded {
                    problem: outage.map(|outage| {
                        format!("These bytes could also be a message with schema {id}. {outage}")
                    }),
                    ..decoded
                }
            }
            (failed, None) => {
                let problem = failed.and_then(Result::err).unwrap_or_default();
                Decoded::unreadable(bytes, format!("Cannot decode with schema {id}: {problem}"))
            }
        }
    }
}

const NO_REGISTRY: &str = "this connection has no schema registry";

/// Only objects and arrays count as JSON: the key `42` and the value `null` are text.
fn guess_text(text: &str) -> Decoded<'_> {
    let as_text = Decoded::new(Data::Text(text.into()), "Text");
    let unmarked = text.strip_prefix('\u{feff}').unwrap_or(text);
    let start = unmarked.trim_ascii_start();
    if !start.starts_with(['{', '[']) {
        return as_text;
    }
    match json::check(unmarked) {
        Ok(()) => Decoded::new(Data::Json(unmarked.into()), "JSON"),
        Err(problem) if json::is_valid(unmarked) => {
            Decoded::unreadable(text.as_bytes(), format!("Cannot decode as JSON: {problem}"))
        }
        Err(problem)
            if start.strip_prefix('{').is_some_and(|rest| rest.trim_ascii_start().starts_with('"')) =>
        {
            Decoded { problem: Some(format!("Not valid JSON: {problem}")), ..as_text }
        }
        Err(_) => as_text,
    }
}

fn guess_binary_json(bytes: &[u8]) -> Option<Decoded<'static>> {
    let (json, format) = if looks_like_message_pack(bytes) {
        (decode_message_pack(bytes), Format::MessagePack)
    } else {
        (looks_like_cbor(bytes).then(|| decode_cbor(bytes))?, Format::Cbor)
    };
    Some(Decoded::new(Data::Json(json.ok()?.into()), format.label()))
}

/// Numbers in use are far smaller than their type allows, and UUIDs name their version.
fn guess_number_or_uuid(bytes: &[u8]) -> Option<Decoded<'static>> {
    let format = match bytes {
        [0, _, _, _] | [0xff, 0xff, _, _] => Format::Int32,
        [0, _, _, _, _, _, _, _] | [0xff, 0xff, 0xff, 0xff, _, _, _, _] => Format::Int64,
        [_, _, _, _, _, _, 0x10..=0x8f, _, 0x80..=0xbf, _, _, _, _, _, _, _] => Format::Uuid,
        _ => return None,
    };
    fixed_width(&format, bytes).ok()
}

fn raw_protobuf(bytes: &[u8]) -> Result<Decoded<'static>, String> {
    let body =
        schema_id(bytes).and_then(|(_, body)| Some(protobuf::split_indexes(body).ok()?.1)).unwrap_or(bytes);
    Ok(Decoded::new(Data::Json(decode_raw(body)?.into()), Format::RawProtobuf.label()))
}

fn fixed_width(format: &Format, bytes: &[u8]) -> Result<Decoded<'static>, String> {
    fn exactly<const N: usize>(bytes: &[u8]) -> Result<[u8; N], String> {
        bytes.try_into().map_err(|_| format!("it has {} bytes, not {N}", bytes.len()))
    }
    let number = |digits: String| {
        if digits.ends_with(|letter: char| letter.is_ascii_digit()) {
            Data::Json(digits.into())
        } else {
            Data::Text(digits.into())
        }
    };
    let data = match format {
        Format::Int16 => number(i16::from_be_bytes(exactly(bytes)?).to_string()),
        Format::Int32 => number(i32::from_be_bytes(exactly(bytes)?).to_string()),
        Format::Int64 => number(i64::from_be_bytes(exactly(bytes)?).to_string()),
        Format::Uint32 => number(u32::from_be_bytes(exactly(bytes)?).to_string()),
        Format::Uint64 => number(u64::from_be_bytes(exactly(bytes)?).to_string()),
        Format::Float => number(format!("{:?}", f32::from_be_bytes(exactly(bytes)?))),
        Format::Double => number(format!("{:?}", f64::from_be_bytes(exactly(bytes)?))),
        _ => Data::Text(uuid::Uuid::from_bytes(exactly(bytes)?).to_string().into()),
    };
    Ok(Decoded::new(data, format.label()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_format_is_guessed_from_the_bytes() {
        let uuid = uuid::uuid!("0b9cf4a2-5d1e-4c57-9f0e-3a6b1c2d4e5f");
        let cases: [(&[u8], Data<'_>, &str); 10] = [
            (b" {\"a\":1}", Data::Json(" {\"a\":1}".into()), "JSON"),
            (b"\xef\xbb\xbf[1]", Data::Json("[1]".into()), "JSON"),
            (b"42", Data::Text("42".into()), "Text"),
            (b"[INFO] up", Data::Text("[INFO] up".into()), "Text"),
            (b"\0\0\0*", Data::Json("42".into()), "Int32"),
            (&1_767_225_600_000i64.to_be_bytes(), Data::Json("1767225600000".into()), "Int64"),
            (&(-7i64).to_be_bytes(), Data::Json("-7".into()), "Int64"),
            (uuid.as_bytes(), Data::Text(uuid.to_string().into()), "UUID"),
            (
                b"\x08\x96\x01\x12\x02hi",
                Data::Json(r#"{"1":150,"2":"hi"}"#.into()),
                "Protobuf without a schema",
            ),
            (b"\xde\xad\xbe\xef", Data::Bytes(b"\xde\xad\xbe\xef"), "Hex"),
        ];
        for (bytes, data, label) in cases {
            let decoded = Decoder::default().decode(Some(bytes));
            assert_eq!((decoded.data, &*decoded.label), (data, label));
        }
    }

    #[test]
    fn what_cannot_be_read_stays_bytes_with_the_reason() {
        let deep = "[".repeat(100_000) + &"]".repeat(100_000);
        let cases: [(Format, &[u8], &str); 5] = [
            (Format::Auto, deep.as_bytes(), "nests more than 128 levels"),
            (Format::Auto, b"\0\0\0\0\x07\x02a", "schema 7: this connection has no schema registry"),
            (Format::Int64, b"abc", "it has 3 bytes, not 8"),
            (Format::Json, b"{oops", "line 1 column 2"),
            (Format::Avro { schema: "absent.avsc".into() }, b"a", "absent.avsc"),
        ];
        for (format, bytes, reason) in cases {
            let decoded = Decoder::new(&format, None).decode(Some(bytes));
            assert_eq!(decoded.data, Data::Bytes(bytes));
            assert!(decoded.problem.as_ref().unwrap().contains(reason), "{:?}", decoded.problem);
        }
    }

    proptest! {
        #[test]
        fn any_bytes_in_any_format_give_valid_json_or_none(bytes in prop::collection::vec(prop_oneof![0u8..24, any::<u8>()], 0..17)) {
            for (_, format) in Format::PLAIN {
                if let Data::Json(text) = Decoder::new(&format, None).decode(Some(&bytes)).data {
                    prop_assert_eq!(json::check(&text), Ok(()));
                }
            }
        }
    }
}
