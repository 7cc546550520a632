//! Protobuf to JSON and back, with a schema or without.

mod files;
mod raw;
#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::path::Path;

use prost::Message;
use prost_reflect::{
    DynamicMessage, FileDescriptor, MessageDescriptor, ReflectMessage, SerializeOptions, Value,
};

pub use raw::{decode_raw, looks_like_message};

use super::decode::{Data, Decoded};
use super::json;
use crate::common::limits::decoded_bytes_max;

pub struct ProtoSchema {
    file: FileDescriptor,
    /// The one to use where the payload does not say.
    message: MessageDescriptor,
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
        Self::with_message(files::compile(text, references)?, "")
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
        Ok(Self { file, message })
    }

    /// `indexes` are as on the wire; none at all choose the usual message.
    fn message_at<'a>(&self, indexes: &'a [u8]) -> Result<(MessageDescriptor, &'a [u8]), String> {
        if indexes.is_empty() {
            return Ok((self.message.clone(), indexes));
        }
        let (path, rest) = split_indexes(indexes)?;
        let top = self.file.messages().nth(path[0]);
        let found = path[1..].iter().fold(top, |outer, at| outer?.child_messages().nth(*at));
        Ok((found.ok_or("it names a message type that the schema does not have")?, rest))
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

    pub fn example(&self, indexes: &[u8]) -> Option<String> {
        to_json(&DynamicMessage::new(self.message_at(indexes).ok()?.0), decoded_bytes_max(0)).ok()
    }
}

fn decode(descriptor: MessageDescriptor, bytes: &[u8]) -> Result<Decoded<'static>, String> {
    let label = format!("Protobuf {}", descriptor.name());
    let message = DynamicMessage::decode(descriptor, bytes).map_err(|error| error.to_string())?;
    let json = to_json(&message, decoded_bytes_max(bytes.len()))?;
    let mut unknown = Vec::new();
    find_unknown_fields(&message, &mut unknown);
    let problem = (!unknown.is_empty())
        .then(|| format!("The schema lacks field {}, which only the hex view shows", unknown.join(", ")));
    Ok(Decoded { problem, ..Decoded::new(Data::Json(json.into()), label) })
}

fn find_unknown_fields(message: &DynamicMessage, found: &mut Vec<String>) {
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

fn to_json(message: &DynamicMessage, bytes_max: usize) -> Result<String, String> {
    let options = SerializeOptions::new()
        .stringify_64_bit_integers(false)
        .use_proto_field_name(true)
        .skip_default_fields(false);
    let mut out = Bounded { bytes: Vec::new(), bytes_max, depth: 0 };
    message
        .serialize_with_options(&mut serde_json::Serializer::new(&mut out), &options)
        .map_err(|error| error.to_string())?;
    String::from_utf8(out.bytes).map_err(|error| error.to_string())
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
