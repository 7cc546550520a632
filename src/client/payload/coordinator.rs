//! The records that Kafka's coordinators keep in `__consumer_offsets` and `__transaction_state`.
//!
//! A key begins with the type of its record, and a value with its version.

use std::io::Write;
use std::ops::RangeInclusive;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};

use super::decode::{Data, Decoded};
use super::json::push_string;
use super::readable::{Meaning, Readable};
use Type::{Bytes, Int, List, Record, State, Text, Time, TopicId};

const CUT_SHORT: &str = "the record is cut short";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CoordinatorTopic {
    Groups,
    Transactions,
}

enum Type {
    /// With its width in bytes.
    Int(usize),
    Time,
    Text,
    Bytes,
    TopicId,
    /// A byte that picks one of these names.
    State(&'static [&'static str]),
    List(&'static Type),
    Record(Fields),
}

/// Each field's name, type, and the versions that have it.
type Fields = &'static [(&'static str, Type, RangeInclusive<i16>)];

const ALL: RangeInclusive<i16> = 0..=i16::MAX;

const GROUP: Fields = &[("group", Text, ALL)];
const MEMBER: Fields = &[("group", Text, ALL), ("member", Text, ALL)];
const OFFSET_KEY: Fields = &[("group", Text, ALL), ("topic", Text, ALL), ("partition", Int(4), ALL)];
const REGEX_KEY: Fields = &[("group", Text, ALL), ("regex", Text, ALL)];
const OFFSET: Fields = &[
    ("offset", Int(8), ALL),
    ("leader_epoch", Int(4), 3..=i16::MAX),
    ("metadata", Text, ALL),
    ("commit_timestamp", Time, ALL),
    ("expire_timestamp", Time, 1..=1),
];
const CLASSIC_MEMBER: Fields = &[
    ("member", Text, ALL),
    ("instance_id", Text, 3..=i16::MAX),
    ("client_id", Text, ALL),
    ("client_host", Text, ALL),
    ("rebalance_timeout_ms", Int(4), 1..=i16::MAX),
    ("session_timeout_ms", Int(4), ALL),
    ("subscription", Bytes, ALL),
    ("assignment", Bytes, ALL),
];
const CLASSIC_GROUP: Fields = &[
    ("protocol_type", Text, ALL),
    ("generation", Int(4), ALL),
    ("protocol", Text, ALL),
    ("leader", Text, ALL),
    ("state_timestamp", Time, 2..=i16::MAX),
    ("members", List(&Record(CLASSIC_MEMBER)), ALL),
];
const EPOCH: Fields = &[("epoch", Int(4), ALL)];
const CONSUMER_MEMBER: Fields = &[
    ("instance_id", Text, ALL),
    ("rack", Text, ALL),
    ("client_id", Text, ALL),
    ("client_host", Text, ALL),
    ("topics", List(&Text), ALL),
    ("regex", Text, ALL),
    ("rebalance_timeout_ms", Int(4), ALL),
    ("assignor", Text, ALL),
];
const RACKS: Fields = &[("partition", Int(4), ALL), ("racks", List(&Text), ALL)];
const SUBSCRIBED_TOPIC: Fields = &[
    ("topic_id", TopicId, ALL),
    ("topic", Text, ALL),
    ("partition_count", Int(4), ALL),
    ("partitions", List(&Record(RACKS)), ALL),
];
const SUBSCRIBED_TOPICS: Fields = &[("topics", List(&Record(SUBSCRIBED_TOPIC)), ALL)];
const PARTITIONS: Fields = &[("topic_id", TopicId, ALL), ("partitions", List(&Int(4)), ALL)];
const TARGET_ASSIGNMENT: Fields = &[("assigned", List(&Record(PARTITIONS)), ALL)];
const CURRENT_ASSIGNMENT: Fields = &[
    ("epoch", Int(4), ALL),
    ("previous_epoch", Int(4), ALL),
    ("state", State(&["Stable", "UnrevokedPartitions", "UnreleasedPartitions"]), ALL),
    ("assigned", List(&Record(PARTITIONS)), ALL),
    ("to_revoke", List(&Record(PARTITIONS)), ALL),
];
const REGEX: Fields = &[("topics", List(&Text), ALL), ("version", Int(8), ALL), ("timestamp", Time, ALL)];
const TRANSACTION_KEY: Fields = &[("transactional_id", Text, ALL)];
const TRANSACTION_STATES: &[&str] = &[
    "Empty",
    "Ongoing",
    "PrepareCommit",
    "PrepareAbort",
    "CompleteCommit",
    "CompleteAbort",
    "Dead",
    "PrepareEpochFence",
];
const NAMED_PARTITIONS: Fields = &[("topic", Text, ALL), ("partitions", List(&Int(4)), ALL)];
const TRANSACTION: Fields = &[
    ("producer_id", Int(8), ALL),
    ("producer_epoch", Int(2), ALL),
    ("timeout_ms", Int(4), ALL),
    ("state", State(TRANSACTION_STATES), ALL),
    ("topics", List(&Record(NAMED_PARTITIONS)), ALL),
    ("update_timestamp", Time, ALL),
    ("start_timestamp", Time, ALL),
];

/// The value's fields, and its first version with compact lengths and tagged fields.
type ValueLayout = Option<(Fields, i16)>;

impl CoordinatorTopic {
    pub fn named(topic: &str) -> Option<Self> {
        match topic {
            "__consumer_offsets" => Some(Self::Groups),
            "__transaction_state" => Some(Self::Transactions),
            _ => None,
        }
    }

    /// The name of the key's record type, the key's fields, and how the value is laid out.
    fn record_type(self, key: &[u8]) -> Result<(&'static str, Fields, ValueLayout), String> {
        let number = i16::from_be_bytes(*key.first_chunk().ok_or("the key does not name a record type")?);
        Ok(match (self, number) {
            (Self::Transactions, 0) => ("transaction", TRANSACTION_KEY, Some((TRANSACTION, 1))),
            (Self::Groups, 0 | 1) => ("offset", OFFSET_KEY, Some((OFFSET, 4))),
            (Self::Groups, 2) => ("classic group", GROUP, Some((CLASSIC_GROUP, 4))),
            (Self::Groups, 3) => ("consumer group", GROUP, Some((EPOCH, 0))),
            (Self::Groups, 4) => ("subscribed topics", GROUP, Some((SUBSCRIBED_TOPICS, 0))),
            (Self::Groups, 5) => ("member", MEMBER, Some((CONSUMER_MEMBER, 0))),
            (Self::Groups, 6) => ("assignment epoch", GROUP, Some((EPOCH, 0))),
            (Self::Groups, 7) => ("target assignment", MEMBER, Some((TARGET_ASSIGNMENT, 0))),
            (Self::Groups, 8) => ("current assignment", MEMBER, Some((CURRENT_ASSIGNMENT, 0))),
            (Self::Groups, 16) => ("regex", REGEX_KEY, Some((REGEX, 0))),
            (Self::Groups, 9 | 11 | 12 | 15) => ("share group", GROUP, None),
            (Self::Groups, 10 | 13 | 14) => ("share group member", MEMBER, None),
            (Self::Groups, 17 | 18 | 20 | 23) => ("streams group", GROUP, None),
            (Self::Groups, 19 | 21 | 22) => ("streams group member", MEMBER, None),
            _ => return Err(format!("Hubdeck does not know the record type {number}")),
        })
    }

    pub fn decode_key(self, key: &[u8]) -> Result<Decoded<'static>, String> {
        let (name, fields, _) = self.record_type(key)?;
        let out = format!(r#"{{"type":"{name}""#).into();
        Reader { rest: &key[2..], out, readable: Vec::new(), version: 0, is_flexible: false }.finish(fields)
    }

    pub fn decode_value(self, key: &[u8], value: &[u8]) -> Result<Decoded<'static>, String> {
        let (name, _, layout) = self.record_type(key)?;
        let (fields, flexible_from) =
            layout.ok_or_else(|| format!("Hubdeck reads only the key of a {name}"))?;
        let (version, rest) = value.split_first_chunk().ok_or(CUT_SHORT)?;
        let version = i16::from_be_bytes(*version);
        Reader { rest, out: vec![b'{'], readable: Vec::new(), version, is_flexible: version >= flexible_from }
            .finish(fields)
    }
}

struct Reader<'a> {
    rest: &'a [u8],
    out: Vec<u8>,
    readable: Vec<Readable>,
    version: i16,
    is_flexible: bool,
}

impl<'a> Reader<'a> {
    fn finish(mut self, fields: Fields) -> Result<Decoded<'static>, String> {
        self.fields(fields)?;
        if !self.rest.is_empty() {
            return Err(format!("{} bytes are left over after the last field", self.rest.len()));
        }
        let json = String::from_utf8(self.out).map_err(|error| error.to_string())?;
        Ok(Decoded {
            readable: self.readable,
            ..Decoded::new(Data::Json(json.into()), "Kafka's internal format")
        })
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8], String> {
        Ok(self.rest.split_off(..length).ok_or(CUT_SHORT)?)
    }

    fn int(&mut self, width: usize) -> Result<i64, String> {
        let bytes = self.take(width)?;
        let sign = if bytes[0] >= 0x80 { -1 } else { 0 };
        Ok(bytes.iter().fold(sign, |number, byte| number << 8 | i64::from(*byte)))
    }

    fn varint(&mut self) -> Result<usize, String> {
        let number = prost::encoding::decode_varint(&mut self.rest).map_err(|_| CUT_SHORT)?;
        Ok(usize::try_from(number).map_err(|_| CUT_SHORT)?)
    }

    /// `None` is null.
    fn length(&mut self, width: usize) -> Result<Option<usize>, String> {
        Ok(if self.is_flexible { self.varint()?.checked_sub(1) } else { self.int(width)?.try_into().ok() })
    }

    fn put(&mut self, text: impl std::fmt::Display) {
        let _ = write!(self.out, "{text}");
    }

    /// Continues the object that is open, and closes it. Tagged fields are skipped.
    fn fields(&mut self, fields: Fields) -> Result<(), String> {
        let version = self.version;
        for (name, kind, _) in fields.iter().filter(|(.., versions)| versions.contains(&version)) {
            let comma = if self.out.ends_with(b"{") { "" } else { "," };
            self.put(format_args!("{comma}\"{name}\":"));
            self.value(kind)?;
        }
        let tagged = if self.is_flexible { self.varint()? } else { 0 };
        for _ in 0..tagged {
            self.varint()?;
            self.varint().and_then(|size| self.take(size))?;
        }
        self.out.push(b'}');
        Ok(())
    }

    fn value(&mut self, kind: &Type) -> Result<(), String> {
        match kind {
            Int(width) => self.int(*width).map(|number| self.put(number))?,
            Time => {
                let (start, ms) = (self.out.len(), self.int(8)?);
                self.put(ms);
                let readable =
                    Readable { range: start..self.out.len(), meaning: Meaning::Instant(1_000_000) };
                self.readable.extend((ms >= 0).then_some(readable));
            }
            TopicId => self.take(16).map(|id| push_string(&mut self.out, &URL_SAFE_NO_PAD.encode(id)))?,
            State(names) => {
                let number = self.take(1)?[0];
                match names.get(usize::from(number)) {
                    Some(name) => push_string(&mut self.out, name),
                    None => self.put(number),
                }
            }
            Record(fields) => {
                self.out.push(b'{');
                self.fields(fields)?;
            }
            Text | Bytes | List(_) => match (self.length(if matches!(kind, Text) { 2 } else { 4 })?, kind) {
                (None, _) => self.put("null"),
                (Some(count), List(item)) => {
                    self.out.push(b'[');
                    for at in 0..count {
                        self.out.extend((at > 0).then_some(b','));
                        self.value(item)?;
                    }
                    self.out.push(b']');
                }
                (Some(length), Text) => self
                    .take(length)
                    .map(|text| push_string(&mut self.out, &String::from_utf8_lossy(text)))?,
                (Some(length), _) => {
                    self.take(length).map(|bytes| push_string(&mut self.out, &STANDARD.encode(bytes)))?
                }
            },
        }
        Ok(())
    }
}
