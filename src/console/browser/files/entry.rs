//! A message as a file gives it, and the rules that all kinds of file share.

use crate::cluster::Header;
use crate::console::forms::position::check_epoch_ms;

pub const UNREADABLE: &str = "it stands for a batch that could not be read; take it out";

pub const UNCOMMITTED: &str =
    "its transaction was not committed; take out the line, or that mark to send it anyway";

pub const NOT_UTF_8: &str = "it is not valid UTF-8; choose the file's encoding, or save it as UTF-8";

/// Kafka's timestamp for a record that has none.
pub const NO_TIMESTAMP: i64 = -1;

#[derive(Debug, PartialEq, Eq)]
pub enum Payload {
    Null,
    Text(String),
    Bytes(Vec<u8>),
}

impl Payload {
    pub fn into_bytes(self) -> Option<Vec<u8>> {
        match self {
            Self::Null => None,
            Self::Text(text) => Some(text.into()),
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
    pub headers: Vec<Header>,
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
        .ok_or_else(|| format!("its partition, {text}, is no whole number from 0"))
}

/// In an export or a dump the number comes from Kafka, so it is milliseconds however odd it looks.
/// A time with no zone, or in a spreadsheet's own notation, could be any of several.
pub fn parse_timestamp(text: &str, is_from_kafka: bool) -> Result<i64, String> {
    match whole(text).parse() {
        Ok(ms) if is_from_kafka => Ok(ms),
        Ok(number) => check_epoch_ms(number).map_err(|problem| format!("its timestamp {problem}")),
        Err(_) => text.parse().map(jiff::Timestamp::as_millisecond).map_err(|_| {
            format!(
                "its timestamp, {text}, is neither whole milliseconds nor a time with its zone like 2026-01-31T09:00:00Z"
            )
        }),
    }
}
