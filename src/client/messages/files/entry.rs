//! A message as a file gives it, and the rules that all kinds of file share.

use crate::client::kafka::Header;
use crate::client::messages::time::TimeSyntax;

pub const UNREADABLE: &str = "this line stands for a batch that could not be read; remove the line";

pub const UNCOMMITTED: &str = "the record's transaction was not committed; remove the line, or remove its transaction mark to send the record anyway";

pub const NOT_UTF_8: &str = "it is not valid UTF-8; choose the file's encoding, or save it as UTF-8";

/// Kafka's timestamp for a record that has none.
pub const NO_TIMESTAMP: i64 = -1;

/// The fields and columns that name the type of a decoded key and value.
pub const TYPE_FIELDS: [&str; 2] = ["key_type", "value_type"];

#[derive(Debug, PartialEq, Eq)]
pub enum Payload {
    Null,
    /// A cell, or JSON other than a string.
    Text(String),
    /// The content of a JSON string.
    String(String),
    /// Decoded text that does not show all that the message held.
    Incomplete {
        text: String,
        reason: String,
    },
    Bytes(Vec<u8>),
}

impl Payload {
    pub fn into_bytes(self) -> Option<Vec<u8>> {
        match self {
            Self::Null => None,
            Self::Text(text) | Self::String(text) | Self::Incomplete { text, .. } => Some(text.into()),
            Self::Bytes(bytes) => Some(bytes),
        }
    }
}

pub struct Entry {
    pub partition: Option<i32>,
    pub timestamp: Option<i64>,
    pub key: Payload,
    pub value: Payload,
    /// The value is null because the file leaves it out, and not because the file says null.
    pub is_value_blank: bool,
    /// The topic that it came from, if it is marked as masked. Blank if the file does not say.
    pub masked_from: Option<String>,
    pub headers: Vec<Header>,
    /// The types that the key and the value were decoded as.
    pub types: [Option<String>; 2],
}

/// Data frames write whole numbers as `3.0`.
fn whole(text: &str) -> &str {
    text.split_once('.')
        .filter(|(_, decimals)| decimals.bytes().all(|digit| digit == b'0'))
        .map_or(text, |(whole, _)| whole)
}

pub fn parse_partition(text: &str) -> Result<i32, String> {
    whole(text)
        .parse()
        .ok()
        .filter(|number| *number >= 0)
        .ok_or_else(|| format!("its partition, {text}, is not a whole number of 0 or more"))
}

/// In an export or a dump the number comes from Kafka, so it is milliseconds however odd it looks.
/// A time with no zone, or in a spreadsheet's own notation, is ambiguous.
pub fn parse_timestamp(text: &str, is_from_kafka: bool) -> Result<i64, String> {
    let text = whole(text);
    match text.parse() {
        Ok(ms) if is_from_kafka => Ok(ms),
        _ => TimeSyntax::Absolute.parse(text).map_err(|problem| format!("its timestamp {problem}")),
    }
}
