//! Where in a topic to start reading.

use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};

use crate::configs::units::parse_duration;

pub fn parse_offset(text: &str) -> Result<i64, String> {
    // Offsets are shown with their digits grouped, and get pasted that way.
    let offset = text.trim().replace(',', "").parse().ok().filter(|offset| *offset >= 0);
    offset.ok_or_else(|| "An offset is a whole number, from 0".to_owned())
}

/// Milliseconds since the epoch. A time without a zone is in the zone of `now`.
pub fn parse_time(text: &str, now: &Zoned) -> Result<i64, String> {
    /// A shorter number is more likely a slip than a moment in the 1970s.
    const EPOCH_MS_DIGITS: usize = 12;
    // Times are shown with their zone's name behind them, and get pasted that way.
    let text = text.trim().strip_suffix(&now.strftime(" %Z").to_string()).unwrap_or(text.trim());
    let in_zone =
        |local: DateTime| Some(local.to_zoned(now.time_zone().clone()).ok()?.timestamp().as_millisecond());
    let parsed = if text.bytes().all(|byte| byte.is_ascii_digit()) {
        text.parse().ok().filter(|_| text.len() >= EPOCH_MS_DIGITS)
    } else if let Ok(ago_ms) = parse_duration(text.trim_end_matches("ago")) {
        Some(now.timestamp().as_millisecond().saturating_sub(ago_ms).max(0))
    } else if let Ok(moment) = text.parse::<Timestamp>() {
        Some(moment.as_millisecond())
    } else if let Ok(local) = text.parse::<DateTime>() {
        in_zone(local)
    } else {
        let padded = if text.find(':') == Some(1) { format!("0{text}") } else { text.to_owned() };
        padded.parse::<Time>().ok().and_then(|time| in_zone(now.date().to_datetime(time)))
    };
    parsed.ok_or_else(|| format!("Write a time like {}, 09:00 or 15m ago", now.strftime("%Y-%m-%d %H:%M")))
}

/// `pattern` is for `strftime`.
pub fn format_time(timestamp: Option<i64>, zone: &TimeZone, pattern: &str) -> String {
    match timestamp.map(|ms| (ms, Timestamp::from_millisecond(ms))) {
        Some((_, Ok(moment))) => moment.to_zoned(zone.clone()).strftime(pattern).to_string(),
        Some((ms, Err(_))) => format!("{ms} ms"),
        None => "no time".to_owned(),
    }
}

#[test]
fn times_are_read_in_the_local_zone_unless_they_name_one() {
    let now: Zoned = "2026-01-01T12:00+02:00[+02:00]".parse().unwrap();
    let nine_local = 1_767_250_800_000;
    for text in
        ["9:00", "09:00:00", "2026-01-01 09:00", "2026-01-01T07:00Z", "3h", "180 min ago", "1767250800000"]
    {
        assert_eq!(parse_time(text, &now), Ok(nine_local), "{text}");
    }
    for text in ["", "15", "01/02/2026", "25:00"] {
        assert!(parse_time(text, &now).is_err(), "{text}");
    }
}
