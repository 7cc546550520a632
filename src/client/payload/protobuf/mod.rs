//! Protobuf to JSON and back, with a schema or without.

mod files;
mod indexes;
mod partial;
mod raw;
mod sample;
#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::path::Path;

use prost::Message;
use prost_reflect::{
    DynamicMessage, FileDescriptor, MessageDescriptor, ReflectMessage, SerializeOptions, Value,
};

pub use partial::unpack;
pub use raw::{decode_raw, looks_like_message};

use super::decode::{Data, Decoded};
use super::framing::{Framed, Layout};
use super::json;
use crate::common::limits::decoded_bytes_max;

pub struct ProtoSchema {
    file: FileDescriptor,
    /// The one to use where the payload does not say.
    message: MessageDescriptor,
    /// The text declares the entry types of its maps as messages, so the indexes count them.
    declares_map_entries: bool,
}

/// The full names of the messages that a file defines.
pub fn message_names(path: &Path) -> Result<Vec<String>, String> {
    let file = files::open(path)?;
    let own = file
        .parent_pool()
        .all_messages()
        .filter(|message| message.parent_file() == file && !message.is_map_entry());
    Ok(own.map(|message| message.full_name().to_owned()).collect())
}

/// In Confluent's wire format, the path to the message within its file comes first.
pub fn split_indexes(mut body: &[u8]) -> Result<(Vec<usize>, &[u8]), String> {
    let mut next = || match prost::encoding::decode_varint(&mut body) {
        Ok(zigzag) if zigzag % 2 == 0 => Ok(zigzag as usize / 2),
        _ => Err("the Protobuf message index after the schema id is missing or invalid".to_owned()),
    };
    let indexes = match next()? {
        0 => vec![0],
        count => (0..count).map(|_| next()).collect::<Result<_, _>>()?,
    };
    Ok((indexes, body))
}

impl ProtoSchema {
    pub fn compile(text: &str, references: &[(String, String)]) -> Result<Self, String> {
        let schema = Self::with_message(files::compile(text, references)?, "")?;
        Ok(Self { declares_map_entries: text.contains("map_entry"), ..schema })
    }

    pub fn open(path: &Path, message: &str) -> Result<Self, String> {
        Self::with_message(files::open(path)?, message)
    }

    fn with_message(file: FileDescriptor, name: &str) -> Result<Self, String> {
        let pool = file.parent_pool();
        let message = match name {
            "" => file.messages().next().ok_or("the schema defines no message".to_owned()),
            _ => (pool
                .get_message_by_name(name)
                .or_else(|| pool.all_messages().find(|known| known.name() == name)))
            .ok_or_else(|| format!("{} defines no message {name}", file.name())),
        }?;
        Ok(Self { file, message, declares_map_entries: false })
    }

    pub(super) fn usual_message(&self) -> MessageDescriptor {
        self.message.clone()
    }

    /// `indexes` are as on the wire; none at all choose the usual message.
    fn message_at<'a>(&self, indexes: &'a [u8]) -> Result<(MessageDescriptor, &'a [u8]), String> {
        if indexes.is_empty() {
            return Ok((self.message.clone(), indexes));
        }
        let (path, rest) = split_indexes(indexes)?;
        let find = |counts_entries| self.follow(&path, counts_entries);
        // Confluent's Java serializer does not count the entry types of maps, but its Python serializer does.
        let found = find(self.declares_map_entries).or_else(|| find(!self.declares_map_entries));
        Ok((found.ok_or("it names a message type that the schema does not have")?, rest))
    }

    fn follow(&self, path: &[usize], counts_entries: bool) -> Option<MessageDescriptor> {
        let top = self.file.messages().nth(path[0]);
        let found = path[1..].iter().fold(top, |outer, at| {
            outer?.child_messages().filter(|inner| counts_entries || !inner.is_map_entry()).nth(*at)
        });
        found.filter(|message| !message.is_map_entry())
    }

    /// A note, if the payload's indexes name different message types in Java and in Python.
    pub fn other_reading(&self, framed: &Framed<'_>) -> Option<String> {
        let indexes = match framed.layout {
            Layout::ConfluentHeader { indexes } => indexes,
            Layout::Prefixed if self.split_type_name(framed.body).is_none() => framed.body,
            _ => return None,
        };
        let (path, _) = split_indexes(indexes).ok()?;
        let (shown, other) =
            (self.follow(&path, self.declares_map_entries)?, self.follow(&path, !self.declares_map_entries)?);
        let language = if self.declares_map_entries { "Java" } else { "Python" };
        (shown != other).then(|| {
            format!(
                "The message was read as {}, but it is {} if Confluent's {language} serializer wrote it",
                shown.full_name(),
                other.full_name()
            )
        })
    }

    /// `name` may also be a full name, or the name of the generated Java class.
    pub fn message_named(&self, name: &str) -> Option<MessageDescriptor> {
        let pool = self.file.parent_pool();
        let short = name.rsplit(['.', '$']).next()?;
        pool.get_message_by_name(name).or_else(|| {
            pool.all_messages().find(|known| known.name() == short && known.parent_file() == self.file)
        })
    }

    /// In place of indexes, Apicurio writes a small message whose only field is the name of the type.
    fn split_type_name<'a>(&self, body: &'a [u8]) -> Option<(MessageDescriptor, &'a [u8])> {
        let [outer, 0x0a, length, rest @ ..] = body else { return None };
        let (name, rest) =
            rest.split_at_checked((*length).into()).filter(|_| length.checked_add(2) == Some(*outer))?;
        Some((self.message_named(str::from_utf8(name).ok()?)?, rest))
    }

    /// The payload's message type, and the bytes of the message itself.
    pub fn split_framed<'a>(&self, framed: &Framed<'a>) -> Result<(MessageDescriptor, &'a [u8]), String> {
        let (body, first) = (framed.body, || self.message.clone());
        match (framed.layout, self.split_type_name(body)) {
            (Layout::ConfluentHeader { indexes }, _) => Ok((self.message_at(indexes)?.0, body)),
            (_, Some(named)) => Ok(named),
            (Layout::ApicurioHeaders { message_type, .. }, None) => {
                Ok((self.message_named(message_type).unwrap_or_else(first), body))
            }
            (Layout::Prefixed, None) => self.message_at(body),
        }
    }

    /// This schema with the payload's message type as its usual one, and the bytes of the message itself.
    pub fn as_framed<'a>(&self, framed: &Framed<'a>) -> Option<(Self, &'a [u8])> {
        let (message, bytes) = self.split_framed(framed).ok()?;
        Some((
            Self { file: self.file.clone(), message, declares_map_entries: self.declares_map_entries },
            bytes,
        ))
    }

    pub fn decode_framed(&self, framed: &Framed<'_>) -> Result<Decoded<'static>, String> {
        self.split_framed(framed).and_then(|(message, bytes)| decode(message, bytes))
    }

    pub fn decode_indexed(&self, body: &[u8]) -> Result<Decoded<'static>, String> {
        self.message_at(body).and_then(|(message, bytes)| decode(message, bytes))
    }

    pub fn decode(&self, bytes: &[u8]) -> Result<Decoded<'static>, String> {
        decode(self.message.clone(), bytes)
    }

    pub fn encode(&self, indexes: &[u8], json: &str, out: &mut Vec<u8>) -> Result<(), String> {
        let (message, mut source) = (self.message_at(indexes)?.0, serde_json::Deserializer::from_str(json));
        let name = message.name().to_owned();
        let read = DynamicMessage::deserialize(message, &mut source)
            .map_err(|error| format!("it is not a valid {name}: {error}"))?;
        read.encode(out).map_err(|error| error.to_string())
    }
}

fn decode(descriptor: MessageDescriptor, bytes: &[u8]) -> Result<Decoded<'static>, String> {
    let label = format!("Protobuf {}", descriptor.name());
    let mut problems = Vec::new();
    let message =
        DynamicMessage::decode(descriptor.clone(), bytes).or_else(|error| {
            let mut fields = Vec::new();
            let repaired = partial::with_valid_strings(&descriptor, bytes, 0, &mut fields);
            problems.extend(fields.first().map(|field| {
                format!("The string {field} is not UTF-8, so only the hex view shows it exactly")
            }));
            repaired
                .and_then(|bytes| DynamicMessage::decode(descriptor, &bytes[..]).ok())
                .ok_or(error.to_string())
        })?;
    let json = partial::to_json(&message, decoded_bytes_max(bytes.len()), &mut problems)?;
    let mut unknown = Vec::new();
    find_unknown_fields(&message, &mut unknown);
    problems
        .extend((!unknown.is_empty()).then(|| {
            format!("The schema lacks field {}, which only the hex view shows", unknown.join(", "))
        }));
    let problem = (!problems.is_empty()).then(|| problems.join(". "));
    Ok(Decoded { problem, ..Decoded::new(Data::Json(json.into()), label) })
}

fn find_unknown_fields(message: &DynamicMessage, found: &mut Vec<String>) {
    if let Some(inner) = partial::unpack(message) {
        find_unknown_fields(&inner, found);
    }
    for field in message.unknown_fields() {
        let name = format!("{} of {}", field.number(), message.descriptor().name());
        if found.len() < 8 && !found.contains(&name) {
            found.push(name);
        }
    }
    for (_, value) in message.fields() {
        let listed = value.as_list().into_iter().flatten();
        let members = listed.chain(value.as_map().into_iter().flat_map(|map| map.values())).chain([value]);
        members.filter_map(Value::as_message).for_each(|inner| find_unknown_fields(inner, found));
    }
}

/// Why the library cannot write a message as JSON.
enum Unprintable {
    /// It is too large or nests too deeply.
    Whole(String),
    Field(String),
}

fn write_json(message: &DynamicMessage, bytes_max: usize) -> Result<String, Unprintable> {
    let options = SerializeOptions::new()
        .stringify_64_bit_integers(false)
        .use_proto_field_name(true)
        .skip_default_fields(false);
    let mut out = Bounded { bytes: Vec::new(), bytes_max, depth: 0 };
    message.serialize_with_options(&mut serde_json::Serializer::new(&mut out), &options).map_err(
        |error| {
            if error.is_io() {
                Unprintable::Whole(error.to_string())
            } else {
                Unprintable::Field(error.to_string())
            }
        },
    )?;
    String::from_utf8(out.bytes).map_err(|error| Unprintable::Whole(error.to_string()))
}

/// Stops JSON that grows or nests without end while it is written: the library opens each `Any`
/// with a fresh allowance for depth.
struct Bounded {
    bytes: Vec<u8>,
    bytes_max: usize,
    depth: usize,
}

impl Write for Bounded {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        // A bracket is written by itself, and so is a string's content, which follows a quote.
        match piece {
            b"{" | b"[" if self.bytes.last() != Some(&b'"') => self.depth += 1,
            b"}" | b"]" => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        self.bytes.extend_from_slice(piece);
        if self.bytes.len() > self.bytes_max {
            Err(io::Error::other("the decoded message would be too large"))
        } else if self.depth > crate::common::limits::JSON_DEPTH_MAX {
            Err(io::Error::other(json::too_deep()))
        } else {
            Ok(piece.len())
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
