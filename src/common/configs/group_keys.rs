//! The configs that one group can override.

use super::{Key, Kind};

const NO_STREAMS_GROUPS: &str =
    "Has no effect in the sandbox, where Kafka Streams uses the classic group protocol.";

/// Sorted by name. Where a key has a broker key, that one holds the default for all groups.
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
    Key::new(
        "share.auto.offset.reset",
        Kind::StartingPoint,
        "latest",
        &[],
        "Where a share group begins in a partition that it has not read yet: earliest, latest, or some time ago, \
         such as by_duration:PT1H.",
    ),
    Key::new(
        "share.heartbeat.interval.ms",
        Kind::int_from(1),
        "5000",
        &["group.share.heartbeat.interval.ms"],
        "How often members of a share group are told to send a heartbeat.",
    ),
    Key::new(
        "share.isolation.level",
        Kind::OneOf(&["read_committed", "read_uncommitted"]),
        "read_uncommitted",
        &[],
        "Whether a share group waits for transactions to end, and skips the records of aborted transactions.",
    ),
    Key::new(
        "share.record.lock.duration.ms",
        Kind::int_from(1000),
        "30000",
        &["group.share.record.lock.duration.ms"],
        "How long a member of a share group has to acknowledge a record, before the record is delivered again.",
    ),
    Key::new(
        "share.session.timeout.ms",
        Kind::int_from(1),
        "45000",
        &["group.share.session.timeout.ms"],
        "How long a member of a share group can go without a heartbeat before it is removed from the group.",
    ),
    Key::new("streams.heartbeat.interval.ms", Kind::int_from(1), "5000", &[], NO_STREAMS_GROUPS),
    Key::new("streams.initial.rebalance.delay.ms", Kind::int_from(0), "3000", &[], NO_STREAMS_GROUPS),
    Key::new("streams.num.standby.replicas", Kind::int_from(0), "0", &[], NO_STREAMS_GROUPS),
    Key::new("streams.session.timeout.ms", Kind::int_from(1), "45000", &[], NO_STREAMS_GROUPS),
];
