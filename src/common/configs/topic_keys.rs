//! The topic configs of Kafka 4.2, sorted by name.

use super::{Key, Kind};

pub(super) const LONG_MAX: &str = "9223372036854775807";

pub fn topic_key(name: &str) -> Option<&'static Key> {
    TOPIC_KEYS.iter().find(|key| key.name == name)
}

pub static TOPIC_KEYS: &[Key] = &[
    Key::new(
        "cleanup.policy",
        Kind::AnyOf(&["compact", "delete"]),
        "delete",
        &["log.cleanup.policy"],
        "What happens to old messages: delete drops them by age and size, compact keeps the \
         latest value of each key.",
    ),
    Key::new(
        "compression.gzip.level",
        Kind::Int { min: -1, max: 9 },
        "-1",
        &["compression.gzip.level"],
        "The level used when compression.type is gzip. Has no effect in the sandbox, which uses \
         each codec's default level.",
    ),
    Key::new(
        "compression.lz4.level",
        Kind::Int { min: 1, max: 17 },
        "9",
        &["compression.lz4.level"],
        "The level used when compression.type is lz4. Has no effect in the sandbox, which uses \
         each codec's default level.",
    ),
    Key::new(
        "compression.type",
        Kind::OneOf(&["producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"]),
        "producer",
        &["compression.type"],
        "The codec that batches are stored in. With producer, they are stored as they were \
         sent.",
    ),
    Key::new(
        "compression.zstd.level",
        Kind::Int { min: -131_072, max: 22 },
        "3",
        &["compression.zstd.level"],
        "The level used when compression.type is zstd. Has no effect in the sandbox, which uses \
         each codec's default level.",
    ),
    Key::new(
        "delete.retention.ms",
        Kind::Long { min: 0 },
        "86400000",
        &["log.cleaner.delete.retention.ms"],
        "How long a tombstone stays readable after compaction has reached it.",
    ),
    Key::new(
        "file.delete.delay.ms",
        Kind::Long { min: 0 },
        "60000",
        &["log.segment.delete.delay.ms"],
        "How long a dropped segment stays on disk. Has no effect in the sandbox, which removes \
         it at once.",
    ),
    Key::new(
        "flush.messages",
        Kind::Long { min: 1 },
        LONG_MAX,
        &["log.flush.interval.messages"],
        "The log is flushed to disk after this many messages, before the producer gets its response.",
    ),
    Key::new(
        "flush.ms",
        Kind::Long { min: 0 },
        LONG_MAX,
        &["log.flush.interval.ms", "log.flush.scheduler.interval.ms"],
        "The longest time that a message may wait to be flushed to disk. The sandbox flushes every second. \
         With a value under one second, it flushes before each response.",
    ),
    Key::new(
        "follower.replication.throttled.replicas",
        Kind::Replicas,
        "",
        &[],
        "Unless this is empty, a reassignment copies the topic no faster than the receiving broker's \
         follower.replication.throttled.rate.",
    ),
    Key::new(
        "index.interval.bytes",
        Kind::int_from(0),
        "4096",
        &["log.index.interval.bytes"],
        "How many bytes of messages there are between two entries of the offset index.",
    ),
    Key::new(
        "leader.replication.throttled.replicas",
        Kind::Replicas,
        "",
        &[],
        "Unless this is empty, a reassignment copies the topic no faster than the leader's \
         leader.replication.throttled.rate.",
    ),
    Key::new(
        "local.retention.bytes",
        Kind::Long { min: -2 },
        "-2",
        &["log.local.retention.bytes"],
        "How much stays on the broker's own disk under tiered storage. Has no effect in the \
         sandbox, which has no tiered storage.",
    ),
    Key::new(
        "local.retention.ms",
        Kind::Long { min: -2 },
        "-2",
        &["log.local.retention.ms"],
        "How long messages stay on the broker's own disk under tiered storage. Has no effect in \
         the sandbox, which has no tiered storage.",
    ),
    Key::new(
        "max.compaction.lag.ms",
        Kind::Long { min: 1 },
        LONG_MAX,
        &["log.cleaner.max.compaction.lag.ms"],
        "The longest time that a message waits before it is compacted, even in the newest segment.",
    ),
    Key::new(
        "max.message.bytes",
        Kind::int_from(0),
        "1048588",
        &["message.max.bytes"],
        "The largest record batch that is accepted, after compression.",
    ),
    Key::new(
        "message.timestamp.after.max.ms",
        Kind::Long { min: 0 },
        "3600000",
        &["log.message.timestamp.after.max.ms"],
        "How far ahead of the broker's clock a message's timestamp may be.",
    ),
    Key::new(
        "message.timestamp.before.max.ms",
        Kind::Long { min: 0 },
        LONG_MAX,
        &["log.message.timestamp.before.max.ms"],
        "How far behind the broker's clock a message's timestamp may be.",
    ),
    Key::new(
        "message.timestamp.type",
        Kind::OneOf(&["CreateTime", "LogAppendTime"]),
        "CreateTime",
        &["log.message.timestamp.type"],
        "Whether a message's timestamp is set by the producer (CreateTime) or by the broker (LogAppendTime).",
    ),
    Key::new(
        "min.cleanable.dirty.ratio",
        Kind::Ratio,
        "0.5",
        &["log.cleaner.min.cleanable.ratio"],
        "The fraction of the log that must be uncompacted before compaction runs again.",
    ),
    Key::new(
        "min.compaction.lag.ms",
        Kind::Long { min: 0 },
        "0",
        &["log.cleaner.min.compaction.lag.ms"],
        "The minimum time that a message is kept before compaction can remove it.",
    ),
    Key::new(
        "min.insync.replicas",
        Kind::int_from(1),
        "1",
        &["min.insync.replicas"],
        "How many in-sync replicas a write with acks=all needs to succeed. A partition with fewer replicas than \
         this needs all of them.",
    ),
    Key::new(
        "preallocate",
        Kind::Boolean,
        "false",
        &["log.preallocate"],
        "Whether a new segment takes its full size on disk at once. Has no effect in the \
         sandbox, whose files grow as they fill.",
    ),
    Key::new(
        "remote.log.copy.disable",
        Kind::Boolean,
        "false",
        &[],
        "Stops copying segments to tiered storage. Has no effect in the sandbox, which has no \
         tiered storage.",
    ),
    Key::new(
        "remote.log.delete.on.disable",
        Kind::Boolean,
        "false",
        &[],
        "Deletes the remote copies when tiered storage is turned off. Has no effect in the \
         sandbox, which has no tiered storage.",
    ),
    Key::new(
        "remote.storage.enable",
        Kind::Boolean,
        "false",
        &[],
        "Moves old segments to tiered storage. Has no effect in the sandbox, which has no \
         tiered storage.",
    ),
    Key::new(
        "retention.bytes",
        Kind::Long { min: i64::MIN },
        "-1",
        &["log.retention.bytes"],
        "How large a partition may grow before its oldest messages are deleted. -1 means no \
         limit.",
    ),
    Key::new(
        "retention.ms",
        Kind::Long { min: -1 },
        "604800000",
        &["log.retention.ms", "log.retention.minutes", "log.retention.hours"],
        "How long messages are kept before they are deleted. -1 keeps them for ever.",
    ),
    Key::new(
        "segment.bytes",
        Kind::int_from(1_048_576),
        "1073741824",
        &["log.segment.bytes"],
        "The size at which a new segment file is started. Space is freed a segment at a time.",
    ),
    Key::new(
        "segment.index.bytes",
        Kind::int_from(4),
        "10485760",
        &["log.index.size.max.bytes"],
        "A new segment file is started when the offset index reaches this size.",
    ),
    Key::new(
        "segment.jitter.ms",
        Kind::Long { min: 0 },
        "0",
        &["log.roll.jitter.ms", "log.roll.jitter.hours"],
        "The maximum random time that is subtracted from segment.ms, so that partitions do not all start a \
         segment together.",
    ),
    Key::new(
        "segment.ms",
        Kind::Long { min: 1 },
        "604800000",
        &["log.roll.ms", "log.roll.hours"],
        "The time after which a new segment file is started, even if the current segment is not full.",
    ),
    Key::new(
        "unclean.leader.election.enable",
        Kind::Boolean,
        "false",
        &["unclean.leader.election.enable"],
        "Lets a replica that has fallen behind become leader, at the price of lost messages. \
         The sandbox stores one copy, so it loses none.",
    ),
];
