//! Stored values that people cannot read, such as a date in days. The window shows what they mean, while
//! searches, exports and `browse` keep the stored value.

use std::borrow::Cow;
use std::ops::Range;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::avro::scaled_decimal;

/// A value in decoded JSON, by its byte range.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Readable {
    pub(super) range: Range<usize>,
    pub(super) meaning: Meaning,
}

/// The numbers are the nanoseconds in one stored unit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Meaning {
    Date,
    TimeOfDay(u32),
    Instant(u32),
    /// A date and time without a zone.
    LocalTime(u32),
    /// Debezium's `VariableScaleDecimal`.
    ScaledDecimal,
}

impl Readable {
    /// `None` if the stored value is outside the range of its type.
    pub(super) fn text(&self, json: &str) -> Option<String> {
        const DAY: i128 = 86_400_000_000_000;
        let stored = json.get(self.range.clone())?;
        let nanoseconds = |unit: i128| Some(i128::from(stored.parse::<i64>().ok()?) * unit);
        let instant = |nanoseconds: i128| {
            Timestamp::UNIX_EPOCH.checked_add(SignedDuration::try_from_nanos_i128(nanoseconds)?).ok()
        };
        let civil = |nanoseconds: i128| Some(TimeZone::UTC.to_datetime(instant(nanoseconds)?));
        Some(match self.meaning {
            Meaning::Date => civil(nanoseconds(DAY)?)?.date().to_string(),
            Meaning::TimeOfDay(unit) => {
                civil(nanoseconds(unit.into()).filter(|time| (0..DAY).contains(time))?)?.time().to_string()
            }
            Meaning::Instant(unit) => instant(nanoseconds(unit.into())?)?.to_string(),
            Meaning::LocalTime(unit) => civil(nanoseconds(unit.into())?)?.to_string(),
            Meaning::ScaledDecimal => scaled_decimal(stored)?,
        })
    }
}

/// `part` is a slice of `json`. Returns it with readable values in place of the stored ones.
pub fn with_readable_values<'a>(json: &str, part: &'a str, values: &[Readable]) -> Cow<'a, str> {
    let start = part.as_ptr().addr().wrapping_sub(json.as_ptr().addr());
    let (mut out, mut done) = (String::new(), 0);
    for value in
        values.iter().filter(|value| value.range.start >= start && value.range.end - start <= part.len())
    {
        let (Some(text), Some(before)) = (value.text(json), part.get(done..value.range.start - start)) else {
            continue;
        };
        let quote = if value.meaning == Meaning::ScaledDecimal { "" } else { "\"" };
        out.extend([before, quote, &text, quote]);
        done = value.range.end - start;
    }
    if done == 0 { part.into() } else { (out + &part[done..]).into() }
}
