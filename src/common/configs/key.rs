//! What a config key is, and which values it takes.

use super::list_items;

#[derive(Debug, Clone, Copy)]
pub struct Key {
    pub name: &'static str,
    pub kind: Kind,
    pub default: Option<&'static str>,
    pub unit: Unit,
    /// The broker keys that can supply this value, strongest first.
    pub family: &'static [&'static str],
    /// Whether it can be changed while the broker runs.
    pub dynamic: bool,
    pub help: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Boolean,
    Int {
        min: i32,
        max: i32,
    },
    Long {
        min: i64,
    },
    Short,
    Ratio,
    Double,
    /// Any text, which describeConfigs reports with this type.
    Text(ValueType),
    /// `earliest`, `latest`, or `by_duration:` with a duration in ISO 8601.
    StartingPoint,
    OneOf(&'static [&'static str]),
    AnyOf(&'static [&'static str]),
    /// `*`, or `partition:broker` pairs.
    Replicas,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    None,
    Milliseconds,
    Minutes,
    Hours,
    Bytes,
}

impl Unit {
    /// Kafka's key names end in their unit, so this also serves keys that only a cluster knows.
    pub const fn of(name: &str) -> Self {
        const fn ends_with(name: &str, suffix: &str) -> bool {
            let (name, suffix) = (name.as_bytes(), suffix.as_bytes());
            let mut back = 1;
            while back <= suffix.len() {
                if back > name.len() || name[name.len() - back] != suffix[suffix.len() - back] {
                    return false;
                }
                back += 1;
            }
            true
        }
        if ends_with(name, ".ms") {
            Self::Milliseconds
        } else if ends_with(name, ".minutes") {
            Self::Minutes
        } else if ends_with(name, ".hours") {
            Self::Hours
        } else if ends_with(name, ".bytes") {
            Self::Bytes
        } else {
            Self::None
        }
    }

    /// This unit in milliseconds or bytes.
    pub fn scale(self) -> i64 {
        match self {
            Self::Minutes => crate::common::units::MINUTE_MS,
            Self::Hours => crate::common::units::HOUR_MS,
            Self::None | Self::Milliseconds | Self::Bytes => 1,
        }
    }
}

/// A value's type as describeConfigs reports it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ValueType {
    Unknown = 0,
    Boolean = 1,
    String = 2,
    Int = 3,
    Short = 4,
    Long = 5,
    Double = 6,
    List = 7,
    Class = 8,
    Password = 9,
}

impl ValueType {
    pub fn from_id(id: i8) -> Self {
        use ValueType::*;
        let known = [Boolean, String, Int, Short, Long, Double, List, Class, Password];
        known.into_iter().find(|known| *known as i8 == id).unwrap_or(Unknown)
    }
}

impl Kind {
    pub const fn int_from(min: i32) -> Self {
        Self::Int { min, max: i32::MAX }
    }

    pub fn value_type(self) -> ValueType {
        match self {
            Self::Boolean => ValueType::Boolean,
            Self::Int { .. } => ValueType::Int,
            Self::Long { .. } => ValueType::Long,
            Self::Short => ValueType::Short,
            Self::Ratio | Self::Double => ValueType::Double,
            Self::Text(value_type) => value_type,
            Self::OneOf(_) | Self::StartingPoint => ValueType::String,
            Self::AnyOf(_) | Self::Replicas => ValueType::List,
        }
    }

    /// The value as Kafka would print it, or what was expected instead.
    fn normalize(self, value: &str) -> Result<String, String> {
        let whole_number = |min: i64, max: i64| match value.parse::<i64>() {
            Ok(number) if (min..=max).contains(&number) => Ok(number.to_string()),
            _ if min == i64::MIN => Err("a whole number".to_owned()),
            _ if max == i64::MAX => Err(format!("a whole number of at least {min}")),
            _ => Err(format!("a whole number from {min} to {max}")),
        };
        let items = || list_items(value).collect::<Vec<&str>>();
        match self {
            Self::Boolean => match value.to_ascii_lowercase() {
                word if word == "true" || word == "false" => Ok(word),
                _ => Err("true or false".to_owned()),
            },
            Self::Int { min, max } => whole_number(min.into(), max.into()),
            Self::Long { min } => whole_number(min, i64::MAX),
            Self::Ratio => match value.parse::<f64>() {
                Ok(ratio) if (0.0..=1.0).contains(&ratio) => Ok(format!("{ratio:?}")),
                _ => Err("a number from 0 to 1".to_owned()),
            },
            Self::Short => whole_number(i16::MIN.into(), i16::MAX.into()),
            Self::Double if value.parse::<f64>().is_ok_and(f64::is_finite) => Ok(value.to_owned()),
            Self::Double => Err("a number".to_owned()),
            Self::Text(_) => Ok(value.to_owned()),
            Self::StartingPoint if StartingPoint::parse(value).is_some() => Ok(value.to_owned()),
            Self::StartingPoint => Err("earliest, latest, or a duration such as by_duration:PT1H".to_owned()),
            Self::OneOf(choices) if choices.contains(&value) => Ok(value.to_owned()),
            Self::OneOf(choices) => Err(format!("one of {}", choices.join(", "))),
            Self::AnyOf(choices) if items().iter().all(|item| choices.contains(item)) => {
                Ok(items().join(","))
            }
            Self::AnyOf(choices) => Err(format!("a list of {}", choices.join(", "))),
            Self::Replicas if value == "*" || list_items(value).all(is_replica) => Ok(items().join(",")),
            Self::Replicas => Err("* or a list of partition:broker pairs".to_owned()),
        }
    }
}

/// Where a share group begins to read a partition.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StartingPoint {
    Earliest,
    Latest,
    AgoMs(i64),
}

impl StartingPoint {
    pub fn parse(value: &str) -> Option<Self> {
        match value {
            "earliest" => Some(Self::Earliest),
            "latest" => Some(Self::Latest),
            _ => {
                let span =
                    jiff::fmt::temporal::SpanParser::new().parse_span(value.strip_prefix("by_duration:")?);
                let duration = span.ok()?.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?;
                duration.as_millis().try_into().ok().filter(|ms| *ms >= 0).map(Self::AgoMs)
            }
        }
    }
}

fn is_replica(item: &str) -> bool {
    item.split_once(':')
        .is_some_and(|(partition, broker)| partition.parse::<u32>().is_ok() && broker.parse::<u32>().is_ok())
}

impl Key {
    pub(super) const fn new(
        name: &'static str,
        kind: Kind,
        default: &'static str,
        family: &'static [&'static str],
        help: &'static str,
    ) -> Self {
        Self { name, kind, default: Some(default), unit: Unit::of(name), family, dynamic: true, help }
    }

    /// The value in its usual spelling, or a sentence that says what is wrong with it.
    pub fn normalize(&self, value: &str) -> Result<String, String> {
        self.kind.normalize(value.trim()).map_err(|expected| {
            format!("Invalid value {value} for configuration {}: expected {expected}", self.name)
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::common::configs::{TOPIC_KEYS, broker_keys, topic_key};

    #[test]
    fn every_default_is_a_valid_value_in_its_usual_spelling() {
        for key in TOPIC_KEYS.iter().chain(broker_keys()) {
            if let Some(default) = key.default {
                assert_eq!(key.normalize(default).as_deref(), Ok(default));
            }
        }
    }

    #[test]
    fn values_are_tidied_or_refused_with_what_was_expected() {
        let normalize = |name, value| topic_key(name).unwrap().normalize(value);
        assert_eq!(normalize("preallocate", " TRUE ").unwrap(), "true");
        assert_eq!(normalize("cleanup.policy", "compact, delete").unwrap(), "compact,delete");
        assert!(normalize("cleanup.policy", "shred").unwrap_err().contains("compact, delete"));
        assert!(normalize("retention.ms", "-2").unwrap_err().contains("at least -1"));
        assert!(normalize("segment.bytes", "4294967296").is_err());
        assert!(normalize("min.cleanable.dirty.ratio", "NaN").is_err());
    }
}
