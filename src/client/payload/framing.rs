//! The ways in which a record names the schema of its key or its value.

use std::fmt;

use uuid::Uuid;

use super::schemas::schema_id;
use crate::client::kafka::{Header, NewRecord, RecordRef};

/// A record's key or its value.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Side {
    Key,
    #[default]
    Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum SchemaId {
    Number(u32),
    Guid(Uuid),
    /// Apicurio numbers each version of an artifact, and also each distinct text.
    ApicurioGlobal(u32),
    ApicurioContent(u32),
}

/// A payload that names its schema.
#[derive(Clone, Copy)]
pub struct Framed<'a> {
    pub id: SchemaId,
    /// The payload without the id.
    pub(super) body: &'a [u8],
    pub(super) layout: Layout<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Layout<'a> {
    /// The id is in front of the body.
    Prefixed,
    /// `indexes` choose the message of a Protobuf file.
    ConfluentHeader { indexes: &'a [u8] },
    /// `is_json` is for Avro's JSON encoding.
    ApicurioHeaders { message_type: &'a str, is_json: bool },
}

impl Side {
    pub fn name(self) -> &'static str {
        match self {
            Self::Key => "key",
            Self::Value => "value",
        }
    }

    pub fn of<'a>(self, record: &RecordRef<'a>) -> Option<&'a [u8]> {
        match self {
            Self::Key => record.key,
            Self::Value => record.value,
        }
    }

    fn confluent_header(self) -> &'static [u8] {
        match self {
            Self::Key => b"__key_schema_id",
            Self::Value => b"__value_schema_id",
        }
    }

    /// The last word of a header name such as `apicurio.value.globalId`.
    fn apicurio_field(self, header: &[u8]) -> Option<&[u8]> {
        header.strip_prefix(b"apicurio.")?.strip_prefix(self.name().as_bytes())?.strip_prefix(b".")
    }

    /// Whether the header names the schema of a key or a value.
    pub fn is_schema_header(name: &[u8]) -> bool {
        [Self::Key, Self::Value]
            .iter()
            .any(|side| name == side.confluent_header() || side.apicurio_field(name).is_some())
    }

    /// Deserializers believe a header before the payload, so a payload that gets an id in front must lose
    /// the header.
    pub fn remove_schema_headers(self, headers: &mut Vec<Header>) {
        headers.retain(|Header { name, .. }| {
            name != self.confluent_header() && self.apicurio_field(name).is_none()
        });
    }
}

impl SchemaId {
    /// `None` for a GUID.
    pub fn number(self) -> Option<u32> {
        match self {
            Self::Number(id) | Self::ApicurioGlobal(id) | Self::ApicurioContent(id) => Some(id),
            Self::Guid(_) => None,
        }
    }
}

impl fmt::Display for SchemaId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(id) | Self::ApicurioGlobal(id) | Self::ApicurioContent(id) => id.fmt(out),
            Self::Guid(guid) => guid.fmt(out),
        }
    }
}

/// Apicurio's ids have 8 bytes, but count up from 1.
fn apicurio_id(bytes: &[u8]) -> Option<u32> {
    let id = i64::from_be_bytes(bytes.try_into().ok()?);
    u32::try_from(i32::try_from(id).ok()?).ok().filter(|id| *id > 0)
}

/// The id in Confluent's header, and what follows it.
fn header_id(bytes: &[u8]) -> Option<(SchemaId, &[u8])> {
    match bytes.strip_prefix(&[1]) {
        Some(rest) => {
            rest.split_first_chunk().map(|(guid, rest)| (SchemaId::Guid(Uuid::from_bytes(*guid)), rest))
        }
        None => schema_id(bytes).map(|(id, rest)| (SchemaId::Number(id), rest)),
    }
}

impl<'a> Framed<'a> {
    /// A zero byte, and then Confluent's 4 bytes or Apicurio's 8.
    pub fn in_payload(bytes: &'a [u8]) -> Option<Self> {
        let apicurio = || {
            let (id, body) = bytes.strip_prefix(&[0])?.split_at_checked(8)?;
            Some((SchemaId::ApicurioGlobal(apicurio_id(id)?), body))
        };
        let (id, body) = schema_id(bytes).map(|(id, body)| (SchemaId::Number(id), body)).or_else(apicurio)?;
        Some(Self { id, body, layout: Layout::Prefixed })
    }

    /// If a header is repeated, the last one counts.
    pub fn in_headers(side: Side, record: &RecordRef<'a>) -> Option<Self> {
        let body = side.of(record).filter(|_| record.has_headers())?;
        let (mut confluent, mut apicurio, mut message_type, mut is_json) = (None, None, "", false);
        for (name, value) in record.headers() {
            let value = value.unwrap_or_default();
            match side.apicurio_field(name) {
                Some(b"globalId") => apicurio = apicurio_id(value).map(SchemaId::ApicurioGlobal),
                Some(b"contentId") => apicurio = apicurio_id(value).map(SchemaId::ApicurioContent),
                Some(b"msgType") => message_type = str::from_utf8(value).unwrap_or_default(),
                Some(b"encoding") => is_json = value == b"JSON",
                None if name == side.confluent_header() => confluent = header_id(value),
                _ => {}
            }
        }
        let (id, layout) = match confluent {
            Some((id, indexes)) => (id, Layout::ConfluentHeader { indexes }),
            None => (apicurio?, Layout::ApicurioHeaders { message_type, is_json }),
        };
        Some(Self { id, body, layout })
    }

    pub fn in_record(side: Side, record: &RecordRef<'a>) -> Option<Self> {
        Self::in_headers(side, record).or_else(|| Self::in_payload(side.of(record)?))
    }

    /// The payload without the id. `None` if it is in Avro's JSON encoding.
    pub fn binary_body(&self) -> Option<&'a [u8]> {
        (!matches!(self.layout, Layout::ApicurioHeaders { is_json: true, .. })).then_some(self.body)
    }

    pub fn is_in_headers(&self) -> bool {
        !matches!(self.layout, Layout::Prefixed)
    }

    /// Writes `id` into a copy of the record, in the place where this id was found.
    pub fn replace_id(&self, side: Side, copy: &mut NewRecord, id: u32) {
        let (short, long) = (id.to_be_bytes(), u64::from(id).to_be_bytes());
        match self.layout {
            Layout::Prefixed => {
                let id = if matches!(self.id, SchemaId::Number(_)) { &short[..] } else { &long[..] };
                let payload = if side == Side::Key { &mut copy.key } else { &mut copy.value };
                *payload = Some([&[0], id, self.body].concat());
            }
            Layout::ConfluentHeader { indexes } => {
                for header in copy.headers.iter_mut().filter(|header| header.name == side.confluent_header())
                {
                    header.value = Some([&[0], &short[..], indexes].concat());
                }
            }
            Layout::ApicurioHeaders { .. } => {
                for header in &mut copy.headers {
                    if matches!(side.apicurio_field(&header.name), Some(b"globalId" | b"contentId")) {
                        header.value = Some(long.to_vec());
                    }
                }
            }
        }
    }
}
