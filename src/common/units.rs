//! Durations and sizes as people write and read them.

use jiff::fmt::friendly::SpanParser;

pub const SECOND_MS: i64 = 1000;
pub const MINUTE_MS: i64 = 60 * SECOND_MS;
pub const HOUR_MS: i64 = 60 * MINUTE_MS;
pub const DAY_MS: i64 = 24 * HOUR_MS;

/// Milliseconds from `90m`, `24h`, `7d` or a plain number of them.
pub fn parse_duration(text: &str) -> Result<i64, String> {
    check_duration(text)?;
    exact_ms(&text.trim().to_ascii_lowercase())
        .ok_or_else(|| format!("\"{}\" is not a duration; write it like 90m, 24h or 7d", text.trim()))
}

/// `None` also for a duration that is not a whole number of milliseconds, so that nothing is rounded.
fn exact_ms(text: &str) -> Option<i64> {
    // jiff takes a comma for a decimal point, which would turn 60,000 into 60.
    if text.contains(',') {
        return None;
    }
    // To jiff a day has no fixed length. Kafka's days have 24 hours.
    let (text, factor) = match split_unit(text) {
        (number, "") => (format!("{number}ms"), 1),
        (number, "d" | "day" | "days") => (format!("{number}h"), 24),
        _ => (text.to_owned(), 1),
    };
    let duration = SpanParser::new().parse_unsigned_duration(text).ok()?.checked_mul(factor)?;
    i64::try_from(duration.as_millis()).ok().filter(|_| duration.subsec_nanos().is_multiple_of(1_000_000))
}

/// Refuses a spelling that people use for two different durations.
pub fn check_duration(text: &str) -> Result<(), String> {
    match split_unit(text) {
        (number, "M") if number.parse::<f64>().is_ok() => Err(format!(
            "\"{}\" is ambiguous: M can mean minutes or months. Write {number}min for minutes, or give months in days, such as 180d",
            text.trim()
        )),
        _ => check_point(text),
    }
}

/// In much of the world, `60.000` is sixty thousand.
fn check_point(text: &str) -> Result<(), String> {
    let (number, unit) = split_unit(text);
    match number.strip_suffix(".000") {
        Some(whole) if matches!(whole.parse(), Ok(1..1000u32)) => Err(format!(
            "\"{}\" is ambiguous: the point can mark decimals or thousands. Write {whole}{unit} or {whole}000{unit}",
            text.trim()
        )),
        _ => Ok(()),
    }
}

fn split_unit(text: &str) -> (&str, &str) {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    (number.trim(), unit.trim())
}

/// `None` also for a size that is not a whole number of bytes, so that nothing is rounded.
fn exact_bytes(text: &str) -> Option<i64> {
    let text = text.to_ascii_lowercase();
    let (number, unit) = split_unit(&text);
    let (_, scale) = SIZE_UNITS.iter().find(|(names, _)| names.contains(&unit))?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u64 = format!("{whole}{fraction}").parse().ok()?;
    let divisor = 10i128.checked_pow(u32::try_from(fraction.len()).ok()?)?;
    let scaled = i128::from(digits) * i128::from(*scale);
    (scaled % divisor == 0).then(|| i64::try_from(scaled / divisor).ok())?
}

/// The largest unit that gives a whole number, so that nothing is rounded away.
pub fn format_duration(ms: i64) -> String {
    match ms {
        0 => "0 ms".to_owned(),
        _ if ms % DAY_MS == 0 && ms != DAY_MS => format!("{} days", ms / DAY_MS),
        _ if ms % HOUR_MS == 0 => format!("{} h", ms / HOUR_MS),
        _ if ms % MINUTE_MS == 0 => format!("{} min", ms / MINUTE_MS),
        _ if ms % SECOND_MS == 0 => format!("{} s", ms / SECOND_MS),
        _ => format!("{ms} ms"),
    }
}

const SIZE_UNITS: &[(&[&str], i64)] = &[
    (&["", "b", "bytes"], 1),
    (&["kib"], 1 << 10),
    (&["mib"], 1 << 20),
    (&["gib"], 1 << 30),
    (&["tib"], 1 << 40),
];

/// Bytes from `512MiB`, `1GiB` or a plain number of them.
pub fn parse_size(text: &str) -> Result<i64, String> {
    check_point(text)?;
    let (number, unit) = split_unit(text);
    let prefix = unit.strip_suffix(['b', 'B']).unwrap_or(unit).to_ascii_uppercase();
    let power = ["K", "M", "G", "T"].iter().position(|known| *known == prefix);
    if let Some((index, amount)) = power.zip(number.parse::<f64>().ok()) {
        let [decimal, binary] = [1000.0_f64, 1024.0]
            .map(|step| format_count((amount * step.powi(index as i32 + 1)).round() as u64));
        return Err(format!(
            "\"{}\" is ambiguous: it can mean {decimal} or {binary} bytes. Write {number}{prefix}iB for {binary} bytes, or give the number of bytes",
            text.trim()
        ));
    }
    exact_bytes(text)
        .ok_or_else(|| format!("\"{}\" is not a size; write it like 512MiB, 1GiB or 4096", text.trim()))
}

/// With a unit only if the text reads back as exactly the same size.
pub fn format_exact_size(bytes: i64) -> String {
    let rounded = format_size(bytes as u64);
    if bytes >= 1024 && parse_size(&rounded) == Ok(bytes) { rounded } else { bytes.to_string() }
}

/// Such as "a, b, c and 4 more".
pub fn some_of(items: impl IntoIterator<Item = impl ToString>) -> String {
    const NAMED_MAX: usize = 8;
    let mut items = items.into_iter();
    let named = Vec::from_iter(items.by_ref().take(NAMED_MAX).map(|item| item.to_string())).join(", ");
    match items.count() {
        0 => named,
        rest => format!("{named} and {} more", format_count(rest)),
    }
}

/// Rounded for reading.
pub fn format_size(bytes: u64) -> String {
    let mut amount = bytes as f64;
    let mut units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"].iter().peekable();
    while amount >= 1023.5 && units.len() > 1 {
        amount /= 1024.0;
        units.next();
    }
    let decimals = usize::from(amount < 9.95 && (amount * 10.0).round() % 10.0 != 0.0);
    format!("{amount:.decimals$} {}", units.peek().map_or("", |unit| unit))
}

/// Rounded down for reading: `45 s`, `12 min`, `3 h 5 min`, `4 days`.
pub fn format_age(ms: i64) -> String {
    match ms.max(0) {
        ms if ms < 2 * MINUTE_MS => format!("{} s", ms / SECOND_MS),
        ms if ms < HOUR_MS => format!("{} min", ms / MINUTE_MS),
        ms if ms < 2 * DAY_MS => format!("{} h {} min", ms / HOUR_MS, ms % HOUR_MS / MINUTE_MS),
        ms => count_of(ms / DAY_MS, "day"),
    }
}

/// With its digits grouped: `48,102`.
pub fn format_count(count: impl TryInto<u64>) -> String {
    let digits = count.try_into().unwrap_or(0).to_string();
    let mut grouped = String::new();
    for (at, digit) in digits.chars().enumerate() {
        if at > 0 && (digits.len() - at).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// `1 message`, `2 messages`.
pub fn count_of(count: impl TryInto<u64>, noun: &str) -> String {
    let count: u64 = count.try_into().unwrap_or(0);
    format!("{} {noun}{}", format_count(count), if count == 1 { "" } else { "s" })
}

/// For an error message that begins a sentence.
pub fn capitalized(text: &str) -> String {
    let mut text = text.to_owned();
    if let Some(first) = text.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    text
}

#[test]
fn sizes_read_and_print() {
    assert_eq!(parse_size("1.5 GiB"), Ok(3 << 29));
    assert!(parse_size("1GB").unwrap_err().contains("1GiB"));
    let printed = [0, 1023, 1024, 1536, 1_048_570, 810 << 20].map(format_size);
    assert_eq!(printed, ["0 B", "1023 B", "1 KiB", "1.5 KiB", "1 MiB", "810 MiB"]);
    assert_eq!([0, 999, 48_102, 1_234_567].map(format_count), ["0", "999", "48,102", "1,234,567"]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_survive_printing_and_reading_back() {
        for ms in [0, 1, 1500, 90 * MINUTE_MS, DAY_MS, 7 * DAY_MS, i64::MAX] {
            assert_eq!(parse_duration(&format_duration(ms)), Ok(ms));
        }
        assert_eq!([" 1.5H ", "1h30m", "90 minutes"].map(parse_duration), [const { Ok(90 * MINUTE_MS) }; 3]);
        assert_eq!(["1.5d", "36h", "129600000"].map(parse_duration), [const { Ok(36 * HOUR_MS) }; 3]);
    }

    #[test]
    fn an_ambiguous_amount_is_refused_with_both_meanings() {
        for (outcome, readings) in [
            (parse_duration("6M"), "minutes or months. Write 6min"),
            (parse_duration(" 1.5 M "), "minutes or months. Write 1.5min"),
            (parse_duration("60.000"), "Write 60 or 60000"),
            (parse_duration("1.000 s"), "Write 1s or 1000s"),
            (parse_size("500.000"), "Write 500 or 500000"),
            (parse_size("6M"), "6,000,000 or 6,291,456 bytes. Write 6MiB"),
            (parse_size("512 kb"), "Write 512KiB"),
        ] {
            let problem = outcome.unwrap_err();
            assert!(problem.contains("is ambiguous") && problem.contains(readings), "{problem}");
        }
        assert_eq!(["6m", "6 MIN", "360000MS", "360.0s"].map(parse_duration), [const { Ok(360_000) }; 4]);
    }

    #[test]
    fn an_inexact_or_malformed_duration_is_refused() {
        for text in [
            "",
            "h",
            "-1h",
            "0.5ms",
            "1,5h",
            "60,000",
            "1:00:00",
            "1h ago",
            "7 weeks",
            "9223372036854775807d",
            "１h",
            "1é",
        ] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
