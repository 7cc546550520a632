//! Where in a topic to start reading.

use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};

use crate::configs::units::{check_duration, parse_duration};

pub fn parse_offset(text: &str) -> Result<i64, String> {
    // Offsets are shown with their digits grouped, and get pasted that way.
    let offset = text.trim().replace(',', "").parse().ok().filter(|offset| *offset >= 0);
    offset.ok_or_else(|| "An offset is a whole number, from 0".to_owned())
}

/// Refuses a number that would more likely be meant as seconds, microseconds, nanoseconds or a date
/// without its hyphens. The message begins with the number, and names both readings.
pub fn check_epoch_ms(number: i64) -> Result<i64, String> {
    // Each range begins in 1973, and ends in the 23rd century.
    let other = match number.unsigned_abs() {
        100_000_000..10_000_000_000 => Some(("seconds", number * 1000)),
        100_000_000_000_000..10_000_000_000_000_000 => Some(("microseconds", number / 1000)),
        100_000_000_000_000_000..9_000_000_000_000_000_000 => Some(("nanoseconds", number / 1_000_000)),
        19_700_101..21_000_000 => compact_date(&format!("{number}000000")),
        19_700_101_000_000..21_000_000_000_000 => compact_date(&number.to_string()),
        _ => None,
    };
    let Some((unit, other_ms)) = other else { return Ok(number) };
    let shown = |ms: i64| Timestamp::from_millisecond(ms).map(|time| time.to_string());
    let other = shown(other_ms).unwrap_or_default();
    let literal = shown(number).unwrap_or_else(|_| "more than 8,000 years away".to_owned());
    Err(format!(
        "{number} is ambiguous: as {unit} it is {other}, and as milliseconds it is {literal}. Write the time that you mean, such as {other} or {other_ms}"
    ))
}

fn compact_date(digits: &str) -> Option<(&'static str, i64)> {
    let time = DateTime::strptime("%Y%m%d%H%M%S", digits).ok()?.to_zoned(TimeZone::UTC).ok()?;
    Some(("a date", time.timestamp().as_millisecond()))
}

/// Milliseconds since the epoch. A time without a zone is in the zone of `now`.
pub fn parse_time(text: &str, now: &Zoned) -> Result<i64, String> {
    /// A shorter number is more likely a slip than a moment in the 1970s.
    const EPOCH_MS_MIN: i64 = 100_000_000_000;
    const EPOCH_SECONDS_DIGITS: usize = 10;
    let in_zone = |local: DateTime| {
        let readings = now.time_zone().to_ambiguous_zoned(local);
        let (earlier, later) = (readings.clone().earlier().ok()?, readings.later().ok()?);
        // Times are shown with their zone's abbreviation behind them, and get pasted that way.
        let is_named = |time: &&Zoned| text.trim().ends_with(&time.strftime(" %Z").to_string());
        let meant = [&earlier, &later].into_iter().find(is_named).or((earlier == later).then_some(&earlier));
        Some(meant.map(|time| time.timestamp().as_millisecond()).ok_or_else(|| {
            let [earlier, later] = [&earlier, &later].map(|time| time.strftime("%Y-%m-%dT%H:%M:%S%:z"));
            format!(
                "{} is ambiguous, because the clocks change then. Write {earlier} or {later}",
                text.trim()
            )
        }))
    };
    let text = text.trim().strip_suffix(&now.strftime(" %Z").to_string()).unwrap_or(text.trim());
    let duration = text.trim_end_matches("ago");
    check_duration(duration)?;
    // Without a unit, or with the digits of a timestamp, it is not a time ago.
    let is_relative = duration.contains(char::is_alphabetic)
        && duration.bytes().take_while(u8::is_ascii_digit).count() < EPOCH_SECONDS_DIGITS;
    let parsed = if let Ok(number) = text.parse() {
        Some(check_epoch_ms(number)?).filter(|ms| *ms >= EPOCH_MS_MIN)
    } else if is_relative && let Ok(ago_ms) = parse_duration(duration) {
        Some(now.timestamp().as_millisecond().saturating_sub(ago_ms).max(0))
    } else if let Ok(moment) = text.parse::<Timestamp>() {
        Some(moment.as_millisecond())
    } else if let Ok(local) = text.parse::<DateTime>() {
        in_zone(local).transpose()?
    } else {
        let padded = if text.find(':') == Some(1) { format!("0{text}") } else { text.to_owned() };
        padded.parse::<Time>().ok().and_then(|time| in_zone(now.date().to_datetime(time))).transpose()?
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
    for text in ["", "15", "15 ago", "1767225600.0", "1767225600s", "1767225600000ms", "01/02/2026", "25:00"]
    {
        assert!(parse_time(text, &now).is_err(), "{text}");
    }
}

#[test]
fn a_number_with_a_likelier_reading_is_refused_with_both() {
    let now: Zoned = "2026-01-01T12:00Z[UTC]".parse().unwrap();
    for (text, likely, literal) in [
        ("1767225600", "as seconds it is 2026-01-01T00:00:00Z", "1970-01-21T10:53:45.6Z"),
        ("1767225600000000", "as microseconds it is 2026-01-01T00:00:00Z", "8,000 years away"),
        ("1767225600000000000", "as nanoseconds it is 2026-01-01T00:00:00Z", "8,000 years away"),
        ("20260131", "as a date it is 2026-01-31T00:00:00Z", "1970-01-01T05:37:40.131Z"),
        ("20260131090000", "as a date it is 2026-01-31T09:00:00Z", "2612-"),
    ] {
        let problem = parse_time(text, &now).unwrap_err();
        assert!(["ambiguous", likely, literal].iter().all(|part| problem.contains(part)), "{problem}");
    }
    for ms in [0, 1000, 86_400_000, -315_619_200_000, 1_767_225_600_000, i64::MAX, i64::MIN] {
        assert_eq!(check_epoch_ms(ms), Ok(ms));
    }
}

#[test]
fn months_or_minutes_and_an_hour_that_comes_twice_are_ambiguous() {
    let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
    let now = "2026-12-01T12:00Z".parse::<Timestamp>().unwrap().to_zoned(zone);
    assert!(parse_time("6M ago", &now).unwrap_err().contains("minutes or months"));
    let problem = parse_time("2026-10-25 02:30", &now).unwrap_err();
    assert!(problem.ends_with("Write 2026-10-25T02:30:00+02:00 or 2026-10-25T02:30:00+01:00"), "{problem}");
    assert_eq!(parse_time("2026-10-25 02:30 CET", &now), parse_time("2026-10-25T01:30Z", &now));
}
