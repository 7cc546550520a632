//! Showing a message that has a field without a JSON form: an `Any` of an unknown type, a timestamp out of
//! range, or a string that is not UTF-8. The library gives up on the whole message then.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use prost::encoding::{decode_varint, encode_varint};
use prost_reflect::{DynamicMessage, Kind, MapKey, MessageDescriptor, ReflectMessage, Value};

use super::{Unprintable, write_json};
use crate::client::payload::json::{Members, nests_too_deeply, push_string, too_deep};
use crate::common::limits::JSON_DEPTH_MAX;

const ANY: &str = "google.protobuf.Any";

/// The message inside an `Any`, if the schema has its type and the bytes fit that type.
pub fn unpack(any: &DynamicMessage) -> Option<DynamicMessage> {
    let descriptor = Some(any.descriptor()).filter(|descriptor| descriptor.full_name() == ANY)?;
    let (url, bytes) = (any.get_field_by_number(1)?, any.get_field_by_number(2)?);
    let inner = descriptor.parent_pool().get_message_by_name(url.as_str()?.rsplit('/').next()?)?;
    DynamicMessage::decode(inner, bytes.as_bytes()?.clone()).ok()
}

/// Adds to `problems` what could be shown only as it is stored.
pub fn to_json(
    message: &DynamicMessage,
    bytes_max: usize,
    problems: &mut Vec<String>,
) -> Result<String, String> {
    let mut writer = Writer { out: Vec::new(), bytes_max, problems, field: None };
    writer.message(message, 0)?;
    let json = String::from_utf8(writer.out).map_err(|error| error.to_string())?;
    if nests_too_deeply(&json) { Err(too_deep()) } else { Ok(json) }
}

struct Writer<'a> {
    out: Vec<u8>,
    bytes_max: usize,
    problems: &'a mut Vec<String>,
    /// The field that is being written.
    field: Option<String>,
}

impl Writer<'_> {
    fn message(&mut self, message: &DynamicMessage, depth: usize) -> Result<(), String> {
        if depth > JSON_DEPTH_MAX {
            return Err(too_deep());
        }
        let reason = match write_json(message, self.bytes_max.saturating_sub(self.out.len())) {
            Ok(json) => {
                self.out.extend(json.as_bytes());
                return Ok(());
            }
            Err(Unprintable::Whole(problem)) => return Err(problem),
            Err(Unprintable::Field(reason)) => reason,
        };
        let descriptor = message.descriptor();
        if descriptor.full_name() == ANY {
            return self.any(message, depth);
        }
        if descriptor.package_name() == "google.protobuf" {
            self.note(format!("A {} is shown as its stored fields: {reason}", descriptor.name()));
        }
        let fields =
            descriptor.fields().filter(|field| !field.supports_presence() || message.has_field(field));
        let fields = fields.map(|field| (field.name().to_owned(), field.kind(), message.get_field(&field)));
        let extensions = message.extensions().map(|(field, value)| {
            (field.json_name().to_owned(), field.kind(), std::borrow::Cow::Borrowed(value))
        });
        self.out.push(b'{');
        for (name, kind, value) in fields.chain(extensions) {
            self.member(&name);
            let outer = self.field.replace(name);
            self.value(&value, &kind, depth + 1)?;
            self.field = outer;
        }
        self.out.push(b'}');
        Ok(())
    }

    fn any(&mut self, any: &DynamicMessage, depth: usize) -> Result<(), String> {
        let url =
            any.get_field_by_number(1).and_then(|url| url.as_str().map(str::to_owned)).unwrap_or_default();
        self.out.push(b'{');
        self.member("@type");
        push_string(&mut self.out, &url);
        if let Some(inner) = unpack(any) {
            let start = self.out.len();
            self.message(&inner, depth + 1)?;
            let json = String::from_utf8_lossy(&self.out.split_off(start)).into_owned();
            let is_plain = inner.descriptor().package_name() != "google.protobuf";
            match Members::parse(&json).ok().filter(|_| is_plain) {
                Some(Members(members)) => members.iter().for_each(|(name, value)| {
                    self.member(name);
                    self.out.extend(value.get().as_bytes());
                }),
                None => {
                    self.member("value");
                    self.out.extend(json.as_bytes());
                }
            }
        } else {
            let name = url.rsplit('/').next().unwrap_or_default();
            let reason = match any.descriptor().parent_pool().get_message_by_name(name) {
                Some(_) => "it is not a valid",
                None => "the schema does not import its type",
            };
            let place =
                self.field.as_ref().map_or("The message".to_owned(), |field| format!("The field {field}"));
            self.note(format!("{place} is shown as base64, because {reason} {name}"));
            self.member("value");
            any.get_field_by_number(2).map_or(Ok(()), |bytes| self.value(&bytes, &Kind::Bytes, depth))?;
        }
        self.out.push(b'}');
        Ok(())
    }

    fn member(&mut self, name: &str) {
        let is_first = self.out.ends_with(b"{");
        self.out.extend((!is_first).then_some(b','));
        push_string(&mut self.out, name);
        self.out.push(b':');
    }

    fn note(&mut self, problem: String) {
        if self.problems.len() < 4 && !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    fn value(&mut self, value: &Value, kind: &Kind, depth: usize) -> Result<(), String> {
        let float = |digits: String| match digits.as_str() {
            "NaN" | "inf" | "-inf" => format!("\"{}\"", digits.replace("inf", "Infinity")),
            _ => digits,
        };
        let json = match value {
            Value::Message(message) => return self.message(message, depth),
            Value::List(items) => {
                self.out.push(b'[');
                for (at, item) in items.iter().enumerate() {
                    self.out.extend((at > 0).then_some(b','));
                    self.value(item, kind, depth + 1)?;
                }
                "]".to_owned()
            }
            Value::Map(entries) => {
                let kind =
                    kind.as_message().map_or(kind.clone(), |entry| entry.map_entry_value_field().kind());
                self.out.push(b'{');
                for (key, value) in entries {
                    self.member(&key_text(key));
                    self.value(value, &kind, depth + 1)?;
                }
                "}".to_owned()
            }
            Value::EnumNumber(number) => (kind.as_enum().and_then(|known| known.get_value(*number)))
                .map_or(number.to_string(), |known| format!("\"{}\"", known.name())),
            Value::String(text) => serde_json::Value::from(text.as_str()).to_string(),
            Value::Bytes(bytes) => format!("\"{}\"", STANDARD.encode(bytes)),
            Value::F32(number) => float(format!("{number:?}")),
            Value::F64(number) => float(format!("{number:?}")),
            scalar => scalar.clone().into_map_key().as_ref().map_or("null".to_owned(), key_text),
        };
        self.out.extend(json.as_bytes());
        Ok(())
    }
}

fn key_text(key: &MapKey) -> String {
    match key {
        MapKey::Bool(key) => key.to_string(),
        MapKey::I32(key) => key.to_string(),
        MapKey::I64(key) => key.to_string(),
        MapKey::U32(key) => key.to_string(),
        MapKey::U64(key) => key.to_string(),
        MapKey::String(key) => key.clone(),
    }
}

/// The same message with replacement characters in the strings that are not UTF-8, whose fields are added to
/// `repaired`. `None` if the bytes are not a message.
pub fn with_valid_strings(
    descriptor: &MessageDescriptor,
    mut bytes: &[u8],
    depth: usize,
    repaired: &mut Vec<String>,
) -> Option<Vec<u8>> {
    let mut out = Vec::with_capacity(bytes.len());
    while !bytes.is_empty() {
        let tag = decode_varint(&mut bytes).ok().filter(|_| depth < JSON_DEPTH_MAX)?;
        encode_varint(tag, &mut out);
        match tag & 7 {
            0 => encode_varint(decode_varint(&mut bytes).ok()?, &mut out),
            1 => out.extend(bytes.split_off(..8)?),
            5 => out.extend(bytes.split_off(..4)?),
            2 => {
                let length = usize::try_from(decode_varint(&mut bytes).ok()?).ok()?;
                let stored = bytes.split_off(..length)?;
                let field = descriptor.get_field(u32::try_from(tag >> 3).ok()?);
                let content = match field.as_ref().map(|field| (field.name(), field.kind())) {
                    Some((_, Kind::Message(inner))) => {
                        with_valid_strings(&inner, stored, depth + 1, repaired)?
                    }
                    Some((name, Kind::String)) if str::from_utf8(stored).is_err() => {
                        repaired.push(name.to_owned());
                        String::from_utf8_lossy(stored).into_owned().into()
                    }
                    _ => stored.to_vec(),
                };
                encode_varint(content.len() as u64, &mut out);
                out.extend(content);
            }
            _ => return None,
        }
    }
    Some(out)
}
