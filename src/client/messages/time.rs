//! Reading and showing times. Forms, command-line arguments and imported files share one parser.

use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};

use crate::common::units::{check_duration, parse_duration};

/// Refuses a number that is more likely meant as seconds, microseconds, nanoseconds or a date
/// without its hyphens. The message begins with the number, and names both meanings.
fn check_epoch_ms(number: i64) -> Result<i64, String> {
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

/// Which ways of writing a time are accepted. A time without a zone is in the zone of `now`.
#[derive(Clone, Copy)]
pub enum TimeSyntax<'a> {
    /// For what a user types. A small number is refused, since it is more likely a slip than a time in 1970.
    Typed { now: &'a Zoned },
    /// Like `Typed`, but scripts may give any number of milliseconds, such as 0.
    Scripted { now: &'a Zoned },
    /// For files: milliseconds, or a time with its zone.
    Absolute,
}

impl TimeSyntax<'_> {
    /// Returns milliseconds since the epoch.
    pub fn parse(self, text: &str) -> Result<i64, String> {
        let text = text.trim();
        let parsed = if let Ok(number) = text.parse() {
            Some(check_epoch_ms(number)?).filter(|ms| self.takes_number(*ms, text))
        } else if let Ok(moment) = text.parse::<Timestamp>() {
            Some(moment.as_millisecond())
        } else if let Self::Typed { now } | Self::Scripted { now } = self {
            parse_local(text, now)?
        } else {
            None
        };
        parsed.ok_or_else(|| match self {
            Self::Typed { now } | Self::Scripted { now } => {
                format!("Write a time like {}, 09:00 or 15m ago", now.strftime("%Y-%m-%d %H:%M"))
            }
            Self::Absolute => {
                format!(
                    "{text} is neither whole milliseconds nor a time with its zone, like 2026-01-31T09:00:00Z"
                )
            }
        })
    }

    fn takes_number(self, ms: i64, text: &str) -> bool {
        const TYPED_MS_MIN: i64 = 100_000_000_000;
        match self {
            Self::Typed { .. } => ms >= TYPED_MS_MIN,
            // A number with a leading zero, such as 0900, is not meant as milliseconds.
            Self::Scripted { .. } => ms == 0 || ms > 0 && !text.starts_with('0'),
            Self::Absolute => true,
        }
    }
}

/// Short for [`TimeSyntax::Typed`].
pub fn parse_time(text: &str, now: &Zoned) -> Result<i64, String> {
    TimeSyntax::Typed { now }.parse(text)
}

/// A time ago, or a time without a zone. `None` if the text is neither.
fn parse_local(text: &str, now: &Zoned) -> Result<Option<i64>, String> {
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
    if is_relative && let Ok(ago_ms) = parse_duration(duration) {
        return Ok(Some(now.timestamp().as_millisecond().saturating_sub(ago_ms).max(0)));
    }
    // An offset that stood before the zone's abbreviation still counts.
    if let Ok(moment) = text.parse::<Timestamp>() {
        return Ok(Some(moment.as_millisecond()));
    }
    let padded = if text.find(':') == Some(1) { format!("0{text}") } else { text.to_owned() };
    let today = || padded.parse::<Time>().ok().map(|time| now.date().to_datetime(time));
    text.parse::<DateTime>().ok().or_else(today).and_then(in_zone).transpose()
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
fn only_scripts_and_files_may_give_small_numbers() {
    let now: Zoned = "2026-01-01T12:00Z[UTC]".parse().unwrap();
    let syntaxes =
        [TimeSyntax::Typed { now: &now }, TimeSyntax::Scripted { now: &now }, TimeSyntax::Absolute];
    assert_eq!(syntaxes.map(|syntax| syntax.parse("500").ok()), [None, Some(500), Some(500)]);
    assert_eq!(syntaxes.map(|syntax| syntax.parse("1h").is_ok()), [true, true, false]);
    assert!(syntaxes[1].parse("0900").is_err());
}

#[test]
fn a_number_with_a_likelier_meaning_is_refused_with_both() {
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
