//! The broker configs: the broker-level defaults of the topic configs, and those that the sandbox itself reads.

use std::sync::LazyLock;

use super::ignored_keys::IGNORED_KEYS;
use super::topic_keys::LONG_MAX;
use super::{GROUP_KEYS, Key, Kind, TOPIC_KEYS, Unit, ValueType};
use crate::common::limits::BROKERS_MAX;

pub(super) const fn at_start(
    name: &'static str,
    kind: Kind,
    default: &'static str,
    help: &'static str,
) -> Key {
    Key { dynamic: false, ..Key::new(name, kind, default, &[], help) }
}

const OWN_KEYS: &[Key] = &[
    at_start(
        "auto.create.topics.enable",
        Kind::Boolean,
        "true",
        "Creates a topic when a client first asks for it.",
    ),
    at_start(
        "default.replication.factor",
        Kind::Int { min: 1, max: BROKERS_MAX },
        "1",
        "The default replication factor for new topics. With several brokers it is their number, up to 3. The sandbox \
         stores one copy.",
    ),
    at_start("delete.topic.enable", Kind::Boolean, "true", "Whether topics can be deleted."),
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
    at_start(
        "allow.everyone.if.no.acl.found",
        Kind::Boolean,
        "true",
        "Whether everyone may use a resource to which no ACL applies. A space without any ACL allows everything.",
    ),
    at_start(
        "super.users",
        Kind::Text(ValueType::String),
        "",
        "The principals that may do everything whatever the ACLs say, separated by semicolons, such as \
         User:admin;User:ANONYMOUS.",
    ),
    at_start(
        "connections.max.reauth.ms",
        Kind::Long { min: 0 },
        "0",
        "How long a login lasts. A client must then log in again, or its connection is closed. 0 means for ever.",
    ),
    at_start(
        "auto.leader.rebalance.enable",
        Kind::Boolean,
        "true",
        "Whether each partition goes back to its preferred leader once that broker is in sync again.",
    ),
    at_start(
        "leader.imbalance.check.interval.seconds",
        Kind::Long { min: 1 },
        "300",
        "How often partitions go back to their preferred leaders.",
    ),
    at_start(
        "broker.session.timeout.ms",
        Kind::int_from(1),
        "9000",
        "How long a broker can hang before other brokers take over its partitions and groups.",
    ),
    at_start(
        "replica.selector.class",
        Kind::OneOf(&["", "org.apache.kafka.common.replica.RackAwareReplicaSelector"]),
        "",
        "With RackAwareReplicaSelector, a consumer that sets client.rack reads from a replica in that rack.",
    ),
    Key::new(
        "follower.replication.throttled.rate",
        Kind::Long { min: 0 },
        LONG_MAX,
        &[],
        "The bytes per second at which a reassignment copies throttled replicas to this broker.",
    ),
    Key::new(
        "leader.replication.throttled.rate",
        Kind::Long { min: 0 },
        LONG_MAX,
        &[],
        "The bytes per second at which a reassignment copies throttled replicas from this broker.",
    ),
    at_start(
        "offsets.topic.num.partitions",
        Kind::Int { min: 1, max: 1000 },
        "50",
        "The partitions of __consumer_offsets, which the sandbox creates when a client first asks for it.",
    ),
    at_start(
        "group.share.delivery.count.limit",
        Kind::Int { min: 2, max: 10 },
        "5",
        "How many times a share group delivers a record before it gives the record up.",
    ),
    at_start(
        "group.share.max.size",
        Kind::Int { min: 1, max: 1000 },
        "200",
        "How many members a share group can have.",
    ),
    at_start(
        "group.share.partition.max.record.locks",
        Kind::Int { min: 100, max: 10_000 },
        "2000",
        "How far a share group may read past the oldest record of a partition that is not yet acknowledged.",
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
            .chain(GROUP_KEYS.iter().filter_map(|key| {
                Some(Key { name: key.family.first()?, family: &[], dynamic: false, ..*key })
            }))
            .chain(OWN_KEYS.iter().chain(IGNORED_KEYS).copied())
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

/// The key that a name such as `listener.name.internal.ssl.keystore.location` sets for one listener. A SASL
/// mechanism may stand between the listener and the key.
pub fn listener_key(name: &str) -> Option<&'static Key> {
    let (_listener, rest) = name.strip_prefix("listener.name.")?.split_once('.')?;
    broker_key(rest).or_else(|| broker_key(rest.split_once('.')?.1)).filter(|key| key.family.is_empty())
}
