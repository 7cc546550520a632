//! What messages can be told apart by: a field, a header, the partition or the time.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::facet_value::FacetValue;
use super::fields::{Fields, Found, read_header};
use super::{Query, View};
use crate::client::kafka::Start;
use crate::client::messages::property::{Literal, Property};
use crate::client::payload::{FieldPath, Step};
use crate::common::units::{DAY_MS, format_duration};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Facet {
    /// The key or the value, or a field in one of them.
    Field(FieldPath),
    /// The last header of this name, which is the one that Kafka's clients read.
    Header(Vec<u8>),
    /// Each header of this name.
    EachHeader(Vec<u8>),
    Partition,
    Offset,
    Timestamp,
    /// The start of the interval in which the timestamp lies, in milliseconds.
    Time(Interval),
}

/// Intervals begin on round times of the zone's clock, so that a day begins at midnight.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Interval {
    pub ms: i64,
    pub zone: TimeZone,
}

/// Selects the messages that a breakdown counts under one value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Condition {
    pub facet: Facet,
    pub value: FacetValue,
}

impl Facet {
    pub fn key() -> Self {
        Self::Field(FieldPath::root("key"))
    }

    /// For a column's heading.
    pub fn title(&self) -> String {
        match self {
            Self::Field(path) => path.title(),
            Self::Header(name) | Self::EachHeader(name) => String::from_utf8_lossy(name).into_owned(),
            Self::Time(_) => "time".to_owned(),
            _ => self.to_string()[1..].to_owned(),
        }
    }

    /// Whether a message can have several values.
    pub fn is_repeated(&self) -> bool {
        matches!(self, Self::Field(path) if path.0.contains(&Step::Each))
    }
}

impl From<&Property> for Facet {
    fn from(property: &Property) -> Self {
        match property {
            Property::Field(path) => Self::Field(path.clone()),
            Property::Header(name) => Self::Header(name.clone().into_bytes()),
            Property::Partition => Self::Partition,
        }
    }
}

impl fmt::Display for Facet {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(path) => path.fmt(out),
            Self::Header(name) | Self::EachHeader(name) => {
                write!(out, "header {}", String::from_utf8_lossy(name))
            }
            Self::Partition => out.write_str(".partition"),
            Self::Offset => out.write_str(".offset"),
            Self::Timestamp => out.write_str(".timestamp"),
            Self::Time(interval) => write!(out, "time, every {}", format_duration(interval.ms)),
        }
    }
}

impl FromStr for Facet {
    type Err = String;

    /// Reads a path on the line that `browse --decode` prints.
    fn from_str(text: &str) -> Result<Self, String> {
        let path: FieldPath = text.parse()?;
        let root = if let Some(Step::Field(name)) = path.0.first() { name.as_str() } else { "" };
        match (root, path.0.len()) {
            ("key" | "value", _) => Ok(Self::Field(path)),
            ("partition", 1) => Ok(Self::Partition),
            ("offset", 1) => Ok(Self::Offset),
            ("timestamp", 1) => Ok(Self::Timestamp),
            ("headers", _) => Err("a header is chosen by its name, as in --by-header NAME".to_owned()),
            _ => Err(format!(
                "a path begins with .value or .key, or is .partition, .offset or .timestamp. Did you mean .value{path}?"
            )),
        }
    }
}

impl Interval {
    pub fn start_of(&self, timestamp: i64) -> i64 {
        let Ok(instant) = Timestamp::from_millisecond(timestamp) else {
            return timestamp.saturating_sub(timestamp.rem_euclid(self.ms));
        };
        let offset = self.zone.to_offset(instant);
        let start = timestamp - (timestamp + i64::from(offset.seconds()) * 1000).rem_euclid(self.ms);
        // The clocks may have changed since midnight.
        let at_midnight = || {
            let midnight = offset.to_datetime(Timestamp::from_millisecond(start).ok()?);
            Some(self.zone.to_timestamp(midnight).ok()?.as_millisecond())
        };
        (self.ms % DAY_MS == 0).then(at_midnight).flatten().unwrap_or(start)
    }

    /// The start of the next interval.
    pub fn end_of(&self, start: i64) -> i64 {
        self.start_of(start.saturating_add(self.ms).saturating_add(self.ms / 2))
    }
}

impl Query {
    /// Selects only the hits that meet the condition. A partition or a time becomes part of the span where
    /// that means the same, because then less has to be read.
    pub fn narrowed(&self, condition: Condition) -> Self {
        let mut query = self.clone();
        let span = &mut query.span;
        let is_plain = self.view != View::LatestPerKey && matches!(span.start, Start::Newest | Start::Oldest);
        match (&condition.facet, condition.value.integer().filter(|_| is_plain)) {
            (Facet::Partition, Some(number)) => span.partitions = vec![number as i32],
            (Facet::Time(interval), Some(start)) => {
                let end = interval.end_of(start);
                (span.start, span.from) = (Start::Oldest, span.from.max(Some(start)));
                span.until = Some(span.until.map_or(end, |until| until.min(end)));
            }
            _ if self.conditions.contains(&condition) => {}
            _ => query.conditions.push(condition),
        }
        query
    }
}

impl Condition {
    pub fn new(property: &Property, literal: &Literal) -> Self {
        let mut value = Found::Null.value();
        match (property, literal) {
            (_, Literal::Json(json)) => value = Found::Json(json, None).value(),
            (Property::Header(_), Literal::Bytes(bytes)) => {
                read_header(Some(bytes), &mut |found| value = found.value())
            }
            (_, Literal::Bytes(bytes)) => value = Found::Bytes(bytes).value(),
        }
        // As in the jq filter, since the user may have pointed at any header of a repeated name.
        let facet = match property.into() {
            Facet::Header(name) => Facet::EachHeader(name),
            facet => facet,
        };
        Self { facet, value }
    }

    /// Fails with the reason if the message cannot be decoded.
    pub(super) fn holds(&self, fields: &Fields<'_, '_>) -> Result<bool, String> {
        let mut holds = false;
        fields.read(&self.facet, &mut |found| holds |= found.value() == self.value)?;
        Ok(holds)
    }
}

#[test]
fn a_day_runs_from_midnight_to_midnight_when_the_clocks_change() {
    let ms = |text: &str| text.parse::<Timestamp>().unwrap().as_millisecond();
    let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
    let (day, hour) = (Interval { ms: DAY_MS, zone: zone.clone() }, Interval { ms: DAY_MS / 24, zone });
    for time in ["2026-10-25T00:00+02:00", "2026-10-25T23:59+01:00"] {
        assert_eq!(day.start_of(ms(time)), ms("2026-10-25T00:00+02:00"));
    }
    assert_eq!(day.end_of(ms("2026-10-25T00:00+02:00")), ms("2026-10-26T00:00+01:00"));
    assert_eq!(hour.start_of(ms("2026-10-25T02:30+01:00")), ms("2026-10-25T02:00+01:00"));
    assert_eq!([i64::MIN, -1].map(|time| hour.start_of(time)), [i64::MIN, -3_600_000]);
}
