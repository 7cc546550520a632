//! The bounds of the HTTP APIs and the schema registry.

use std::time::Duration;

use super::{KIB, MIB};

/// For each listener. With the sizes below, bounds what requests hold in memory.
pub const HTTP_CONNECTIONS_MAX: usize = 256;

/// For a request's line and headers. Real ones take a few hundred bytes.
pub const HTTP_HEAD_BYTES_MAX: usize = 64 * KIB;

/// Room for the largest schema, escaped. Parsed JSON takes many times its size.
pub const HTTP_BODY_BYTES_MAX: usize = 2 * MIB;

/// Room for a 10 MB record in base64.
pub const REST_PRODUCE_BYTES_MAX: usize = 16 * MIB;

/// For a TLS handshake, a request's head and its body, each. An idle or stalled connection is closed after
/// the same time.
pub const HTTP_TIMEOUT: Duration = Duration::from_secs(60);

/// How long the Administration API waits for a topic. IBM's samples use theirs right after the 202.
pub const HTTP_ADMIN_TIMEOUT_MS: i32 = 5000;

/// Each instance is a task that heartbeats, and clients often forget to delete theirs.
pub const REST_INSTANCES_PER_SPACE_MAX: usize = 1000;

/// As in Confluent's REST proxy.
pub const REST_INSTANCE_IDLE_MS: i64 = 300_000;

/// Group, instance and topic names that the gateway keeps. Kafka's topic names end at 249.
pub const REST_NAME_BYTES_MAX: usize = 255;

/// Topics in a subscription, or partitions in an assignment, all of which each heartbeat looks at.
pub const REST_SOURCES_MAX: usize = 10_000;

/// The keys and values that one read returns.
pub const REST_READ_BYTES_MAX: usize = 16 * MIB;

/// In one read or one write. Records may be empty, and each still takes room in the answer.
pub const REST_RECORDS_MAX: usize = 100_000;

/// How long a read waits for records, as in Confluent's REST proxy, and how long it may ask to.
pub const REST_READ_WAIT: Duration = Duration::from_secs(1);
pub const REST_READ_WAIT_MAX: Duration = Duration::from_secs(30);

/// Java's `batch.size`.
pub const REST_BATCH_BYTES: usize = 16 * KIB;

/// A rebalance waits this long for an instance to notice it.
pub const REST_HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);

/// After the sandbox restarts, its former instances hold their partitions this long.
pub const REST_SESSION_TIMEOUT_MS: i32 = 10_000;

/// How long a request waits for the group. Kafka's clients notice a rebalance within 3 s.
pub const REST_REBALANCE_WAIT: Duration = Duration::from_secs(5);

/// Message Hub restarted its REST API daily. IBM gave no length, so the restart here lasts long enough for
/// clients to notice it.
pub const REST_RESTART_INTERVAL_MS: i64 = 24 * 3_600_000;
pub const REST_RESTART_MS: i64 = 3000;

/// As in Confluent's registry.
pub const SCHEMA_BYTES_MAX: usize = MIB;

/// A space's schemas are all held in memory, and copied into each snapshot.
pub const REGISTRY_BYTES_MAX: usize = 64 * MIB;

/// Subjects are named after a topic, a record type or an import path.
pub const SUBJECT_BYTES_MAX: usize = KIB;

/// Schemas are parsed and compared by recursion, on a stack with ample room for these.
pub const SCHEMA_DEPTH_MAX: usize = 100;
pub const SCHEMA_IMPORTS_MAX: usize = 200;
pub const SCHEMA_STACK_BYTES: usize = 64 * MIB;

/// A refusal gives about this many reasons, and cuts each reason and each field's path to this length.
pub const SCHEMA_PROBLEMS_MAX: usize = 20;
pub const SCHEMA_PROBLEM_BYTES_MAX: usize = 400;

/// Two JSON Schemas are compared along their `$ref`s, and each alternative of one with each of the other.
pub const JSON_SCHEMA_DEPTH_MAX: usize = 2000;
pub const JSON_SCHEMA_STEPS_MAX: usize = 2_000_000;

/// An Avro type's namespace is copied into every name inside it.
pub const AVRO_NAME_BYTES_MAX: usize = 512;
