//! Each config's type, default, unit, synonyms and help, and the plans that restrict them.

mod broker_keys;
mod group_keys;
mod ignored_keys;
mod key;
mod layers;
mod plan;
mod topic_keys;

use std::collections::BTreeMap;

pub use broker_keys::{broker_key, broker_keys, listener_key};
pub use group_keys::GROUP_KEYS;
pub use ignored_keys::{CLIENT_METRICS_KEYS, is_for_one_broker};
pub use key::{Key, Kind, StartingPoint, Unit, ValueType};
pub use layers::{Entry, Layers, Source, Synonym};
pub use plan::{Plan, PlanLimits, PlanRules, PlanViolation, TopicOverrides, is_streams_topic};
pub use topic_keys::{TOPIC_KEYS, topic_key};

pub const CLEANUP_POLICY: &str = "cleanup.policy";
pub const RETENTION_MS: &str = "retention.ms";
pub const RETENTION_BYTES: &str = "retention.bytes";
pub const SEGMENT_BYTES: &str = "segment.bytes";

/// The part of a request that a refusal is about.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Setting {
    Name,
    Partitions,
    Config(String),
}

impl Setting {
    pub fn config(name: &str) -> Self {
        Self::Config(name.to_owned())
    }
}

/// The protocol's numbers for what a config belongs to.
pub const TOPIC_RESOURCE: i8 = 2;
pub const BROKER_RESOURCE: i8 = 4;
pub const LOGGER_RESOURCE: i8 = 8;

pub type ConfigMap = BTreeMap<String, String>;

/// The items of a comma-separated config value.
pub fn list_items(value: &str) -> impl Iterator<Item = &str> {
    value.split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// `cleanup.policy` as the set that it is, whatever order it was written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CleanupPolicy {
    pub delete: bool,
    pub compact: bool,
}

impl CleanupPolicy {
    pub const DELETE: Self = Self { delete: true, compact: false };
    pub const COMPACT: Self = Self { delete: false, compact: true };
    pub const BOTH: Self = Self { delete: true, compact: true };

    pub fn parse(value: &str) -> Self {
        Self {
            delete: list_items(value).any(|item| item == "delete"),
            compact: list_items(value).any(|item| item == "compact"),
        }
    }

    pub fn as_str(self) -> &'static str {
        match (self.compact, self.delete) {
            (true, true) => "compact,delete",
            (true, false) => "compact",
            (false, true) => "delete",
            (false, false) => "",
        }
    }
}

/// Kafka's rules for a topic name, with a sentence that says which one it breaks.
pub fn check_topic_name_rules(name: &str) -> Result<(), String> {
    const LENGTH_MAX: usize = 249;

    match name {
        "" => Err("A topic needs a name".to_owned()),
        "." | ".." => Err(format!("A topic cannot be named '{name}'")),
        _ if !name.chars().all(is_name_letter) => {
            Err("A topic name may contain only ASCII letters, digits, '.', '_' and '-'".to_owned())
        }
        _ if name.len() > LENGTH_MAX => {
            Err(format!("A topic name has at most {LENGTH_MAX} characters, and this one has {}", name.len()))
        }
        _ => Ok(()),
    }
}

/// Also true of an IPv4 address.
pub fn is_host_name(text: &str) -> bool {
    (1..=253).contains(&text.len()) && text.chars().all(is_name_letter)
}

fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || ".-_".contains(letter)
}
