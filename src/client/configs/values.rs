//! Config values as people read and type them.

use crate::common::configs::{CleanupPolicy, PlanLimits, RETENTION_MS, Unit};
use crate::common::units::{format_count, format_duration, format_exact_size, parse_duration, parse_size};

pub const FOREVER: &str = "forever";

/// The text to edit. It reads back as exactly the same value.
pub fn editable_value(name: &str, value: &str) -> String {
    match (Unit::of(name), value.parse::<i64>()) {
        (_, Ok(-1)) if is_retention_time(name) => FOREVER.to_owned(),
        (Unit::Milliseconds, Ok(ms @ 1..)) if ms < i64::MAX => format_duration(ms),
        (Unit::Bytes, Ok(bytes @ 1024..)) => format_exact_size(bytes),
        _ => value.to_owned(),
    }
}

/// The text to show. It never rounds.
pub fn readable_value(name: &str, value: &str) -> String {
    match (Unit::of(name), value.parse::<i64>()) {
        (_, Ok(i64::MAX)) => "no limit".to_owned(),
        (Unit::Bytes, Ok(-1)) if name.ends_with("retention.bytes") => "no limit".to_owned(),
        (Unit::Bytes, Ok(bytes @ 0..)) if editable_value(name, value) == value => {
            format!("{} B", format_count(bytes))
        }
        (unit @ (Unit::Hours | Unit::Minutes), Ok(count @ 1..=0xffff_ffff)) => {
            format_duration(count * unit.scale())
        }
        _ => editable_value(name, value),
    }
}

/// The value to send for what was typed, with units worked out.
pub fn parse_value(name: &str, text: &str) -> Result<String, String> {
    let trimmed = text.trim();
    match Unit::of(name) {
        _ if is_retention_time(name) && trimmed.eq_ignore_ascii_case(FOREVER) => Ok("-1".to_owned()),
        _ if trimmed.parse::<i64>().is_ok() => Ok(trimmed.to_owned()),
        Unit::Milliseconds => parse_duration(trimmed).map(|ms| ms.to_string()),
        Unit::Bytes => parse_size(trimmed).map(|bytes| bytes.to_string()),
        _ => Ok(trimmed.to_owned()),
    }
}

fn is_retention_time(name: &str) -> bool {
    name == RETENTION_MS || name == "log.retention.ms"
}

/// Milliseconds, or -1 for ever, within the plan's range if there is one.
pub fn parse_retention(text: &str, limits: Option<&PlanLimits>) -> Result<i64, String> {
    let ms = parse_value(RETENTION_MS, text)?.parse::<i64>().ok().filter(|ms| *ms >= -1);
    let ms = ms.ok_or_else(|| format!("Retention cannot be negative; write {FOREVER} to keep everything"))?;
    match limits {
        Some(limits) if !limits.allows_retention(ms) => Err(format!(
            "The Message Hub plan allows {}, not {}",
            limits.retention_range(),
            readable_value(RETENTION_MS, &ms.to_string())
        )),
        _ => Ok(ms),
    }
}

/// The policy as a user would name it. Message Hub stores "compact" as `compact,delete` with no time limit.
pub fn effective_policy(
    policy: CleanupPolicy,
    retention_ms: i64,
    limits: Option<&PlanLimits>,
) -> CleanupPolicy {
    match policy {
        CleanupPolicy::BOTH if retention_ms < 0 && limits.is_some() => CleanupPolicy::COMPACT,
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn values_are_shown_in_units_only_where_that_is_exact() {
        let cases = [
            ("retention.ms", "604800000", "7 days"),
            ("retention.ms", "-1", "forever"),
            ("log.retention.hours", "168", "7 days"),
            ("retention.bytes", "-1", "no limit"),
            ("segment.bytes", "1073741824", "1 GiB"),
            ("max.message.bytes", "1048588", "1,048,588 B"),
            ("cleanup.policy", "delete", "delete"),
        ];
        for (name, value, shown) in cases {
            assert_eq!(readable_value(name, value), shown);
        }
    }

    #[test]
    fn retention_knows_the_plans_range() {
        let limits = Some(&PlanLimits::MESSAGE_HUB);
        assert_eq!(parse_retention("30d", limits), Ok(2_592_000_000));
        for text in ["31d", "90m", "forever", "7"] {
            assert!(parse_retention(text, limits).unwrap_err().contains("1 h to 30 days"), "{text}");
        }
        assert_eq!(parse_retention("Forever", None), Ok(-1));
    }

    proptest! {
        #[test]
        fn an_untouched_field_gives_its_value_back(number: i64, shift in 0u32..64, scale in 0u32..40) {
            let value = (number >> shift).wrapping_shl(scale).to_string();
            for name in ["retention.ms", "segment.bytes", "log.roll.hours"] {
                prop_assert_eq!(parse_value(name, &editable_value(name, &value)), Ok(value.clone()));
            }
        }
    }
}
