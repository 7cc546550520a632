//! The broker configs that the sandbox honours: the broker-level defaults of the topic configs, and a few others.

use std::sync::LazyLock;

use super::topic_keys::LONG_MAX;
use super::{Key, Kind, TOPIC_KEYS, Unit};

const fn at_start(name: &'static str, kind: Kind, default: &'static str, help: &'static str) -> Key {
    Key { dynamic: false, ..Key::new(name, kind, default, &[], help) }
}

/// Single-node set-ups for Apache Kafka all set these, so they are accepted and ignored.
const NO_INTERNAL_TOPICS: &str =
    "Has no effect in the sandbox, which keeps groups and transactions in a journal.";

const OWN_KEYS: &[Key] = &[
    at_start("offsets.topic.replication.factor", Kind::int_from(1), "1", NO_INTERNAL_TOPICS),
    at_start("transaction.state.log.replication.factor", Kind::int_from(1), "1", NO_INTERNAL_TOPICS),
    at_start("transaction.state.log.min.isr", Kind::int_from(1), "1", NO_INTERNAL_TOPICS),
    at_start(
        "group.initial.rebalance.delay.ms",
        Kind::int_from(0),
        "0",
        "Has no effect in the sandbox, where a new group never waits.",
    ),
    at_start(
        "auto.create.topics.enable",
        Kind::Boolean,
        "true",
        "Creates a topic when a client first asks for it.",
    ),
    at_start(
        "default.replication.factor",
        Kind::Int { min: 1, max: 3 },
        "1",
        "The default replication factor for new topics. The sandbox stores one copy.",
    ),
    at_start("delete.topic.enable", Kind::Boolean, "true", "Whether topics can be deleted."),
    at_start(
        "group.consumer.heartbeat.interval.ms",
        Kind::int_from(1),
        "5000",
        "How often members of a group on the consumer protocol are told to send a heartbeat.",
    ),
    at_start(
        "group.consumer.session.timeout.ms",
        Kind::int_from(1),
        "45000",
        "How long a member of a group on the consumer protocol can go without a heartbeat before it is removed.",
    ),
    at_start(
        "group.max.session.timeout.ms",
        Kind::int_from(1),
        "1800000",
        "The longest session.timeout.ms that a member of a classic group may ask for.",
    ),
    at_start(
        "group.min.session.timeout.ms",
        Kind::int_from(1),
        "6000",
        "The shortest session.timeout.ms that a member of a classic group may ask for.",
    ),
    at_start(
        "offset.metadata.max.bytes",
        Kind::Int { min: 0, max: i16::MAX as i32 },
        "4096",
        "The maximum size of the metadata that a consumer can commit with an offset.",
    ),
    at_start(
        "offsets.retention.minutes",
        Kind::int_from(1),
        "10080",
        "How long committed offsets are kept after their group becomes empty or stops reading their topic.",
    ),
    at_start(
        "transaction.max.timeout.ms",
        Kind::int_from(1),
        "900000",
        "The longest transaction.timeout.ms that a producer may ask for.",
    ),
    at_start(
        "transactional.id.expiration.ms",
        Kind::int_from(1),
        "604800000",
        "How long an unused transactional id is remembered.",
    ),
    at_start(
        "num.partitions",
        Kind::Int { min: 1, max: crate::common::limits::PARTITIONS_PER_REQUEST_MAX as i32 },
        "1",
        "The default number of partitions for new topics.",
    ),
    Key::new(
        "producer.id.expiration.ms",
        Kind::int_from(1),
        "86400000",
        &[],
        "How long a partition remembers an idempotent producer that has stopped writing.",
    ),
];

/// What one group can override.
pub static GROUP_KEYS: &[Key] = &[
    Key::new(
        "consumer.heartbeat.interval.ms",
        Kind::int_from(1),
        "5000",
        &["group.consumer.heartbeat.interval.ms"],
        "How often members on the consumer protocol are told to send a heartbeat.",
    ),
    Key::new(
        "consumer.session.timeout.ms",
        Kind::int_from(1),
        "45000",
        &["group.consumer.session.timeout.ms"],
        "How long a member on the consumer protocol can go without a heartbeat before it is removed from the group.",
    ),
];

/// Where a family has several members, Kafka puts the default on the last.
const FAMILY_DEFAULTS: &[(&str, &str)] = &[
    ("log.flush.scheduler.interval.ms", LONG_MAX),
    ("log.retention.hours", "168"),
    ("log.roll.hours", "168"),
    ("log.roll.jitter.hours", "0"),
];

fn family_member(topic_key: &Key, name: &'static str) -> Key {
    let unit = Unit::of(name);
    let default = match topic_key.family {
        [_] => topic_key.default,
        _ => FAMILY_DEFAULTS.iter().find(|(holder, _)| *holder == name).map(|(_, value)| *value),
    };
    let kind = match topic_key.kind {
        Kind::Long { min } if unit.scale() > 1 => Kind::int_from(min as i32),
        kind => kind,
    };
    Key { name, kind, default, unit, dynamic: topic_key.family[0] == name, ..*topic_key }
}

/// Sorted by name.
pub fn broker_keys() -> &'static [Key] {
    static KEYS: LazyLock<Vec<Key>> = LazyLock::new(|| {
        let mut keys: Vec<Key> = TOPIC_KEYS
            .iter()
            .flat_map(|key| key.family.iter().map(|name| family_member(key, name)))
            .chain(OWN_KEYS.iter().copied())
            .collect();
        keys.sort_by_key(|key| key.name);
        keys
    });
    &KEYS
}

pub fn broker_key(name: &str) -> Option<&'static Key> {
    let keys = broker_keys();
    keys.binary_search_by_key(&name, |key| key.name).ok().map(|at| &keys[at])
}
