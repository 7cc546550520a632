//! Every bound, with its reason.

#[cfg(feature = "console")]
mod browser;
#[cfg(feature = "console")]
mod console;
mod engine;
mod http;
#[cfg(feature = "console")]
mod masking;
#[cfg(feature = "console")]
mod records;
#[cfg(feature = "console")]
mod schemas;
#[cfg(feature = "console")]
mod stats;
#[cfg(feature = "console")]
mod trace;

use std::time::Duration;

pub use engine::*;
pub use http::*;
#[cfg(feature = "console")]
pub use {browser::*, console::*, masking::*, records::*, schemas::*, stats::*, trace::*};

pub const KIB: usize = 1024;
pub const MIB: usize = 1024 * KIB;

/// Kafka's own `socket.request.max.bytes`, so that whatever Kafka takes fits here too.
pub const FRAME_BYTES_MAX: usize = 100 * MIB;

/// Requests other than Produce decode into structs many times their size on the wire.
pub const CONTROL_FRAME_BYTES_MAX: usize = 8 * MIB;

/// A small batch can claim to expand without end. Real ones stay far below this.
pub const DECOMPRESSED_BYTES_MAX: usize = 256 * MIB;

/// Kafka's own `fetch.max.bytes`.
pub const FETCH_BYTES_MAX: usize = 55 * MIB;

/// For all fetch sessions together: about 600,000 partitions. Past it, consumers make full fetches.
pub const FETCH_SESSIONS_BYTES_MAX: usize = 64 * MIB;

/// macOS gives a desktop program 256 descriptors, and sockets need their share.
pub const OPEN_FILES_MAX: usize = 96;

/// As in Kafka, which refuses to create more than this in one request.
pub const PARTITIONS_PER_REQUEST_MAX: i64 = 10_000;

/// A refused batch names at most this many of its records, which is librdkafka's largest batch.
pub const RECORD_ERRORS_MAX: usize = 10_000;

/// Production settings ask for three copies, so a sandbox with a single broker accepts that too.
pub const USUAL_REPLICATION_FACTOR: i16 = 3;

/// Three brokers in each of three racks. Each broker takes up to four ports.
pub const BROKERS_MAX: i32 = 9;

/// Each change rewrites the file that holds all of a space's ACLs, users and quotas. The limit is for each kind.
pub const ACCESS_ENTRIES_MAX: usize = 10_000;

/// For each space. Kafka's own `group.share.max.share.sessions`.
pub const SHARE_SESSIONS_MAX: usize = 2000;

/// What one ShareFetch reads into memory from each partition, unless a single batch is larger.
pub const SHARE_READ_BYTES: usize = MIB;

/// Clients offer a handful. Electing one compares them all, while every group waits.
pub const PROTOCOLS_PER_MEMBER_MAX: usize = 100;

/// An idempotent producer keeps at most five requests in flight, so no older batch is retried.
pub const PRODUCER_BATCHES_KEPT: usize = 5;

/// How long an acknowledged record may stay in the OS's memory alone.
pub const SYNC_INTERVAL: Duration = Duration::from_secs(1);

/// With [`CHECKPOINT_BYTES`], bounds how much of a partition is read again after a kill.
pub const CHECKPOINT_INTERVAL_MS: i64 = 30_000;
pub const CHECKPOINT_BYTES: u64 = 64 * MIB as u64;

/// Records that arrive within one window share an arrival time.
pub const ARRIVAL_WINDOW_MS: i64 = 30_000;
pub const RETENTION_INTERVAL_MS: i64 = 10_000;
/// Kafka sweeps only this often, so programs count on reading back records with long-past timestamps.
pub const NEW_SEGMENT_KEPT_MS: i64 = 300_000;

const _: () = assert!(
    ARRIVAL_WINDOW_MS + RETENTION_INTERVAL_MS < 60_000,
    "an expired message must be gone within a minute"
);
const _: () = assert!(FRAME_BYTES_MAX < DECOMPRESSED_BYTES_MAX);

/// How often compacted partitions are looked at. Kafka's cleaner pauses for 15 s.
pub const COMPACTION_INTERVAL: Duration = Duration::from_secs(5);

/// Keys that compaction holds in memory, in about 13 MiB. More keys are sorted in a file.
pub const COMPACTION_KEYS_MAX: usize = 400_000;

/// A journal is rewritten once it has doubled and grown by this much, which bounds a start.
pub const JOURNAL_SLACK_BYTES: u64 = MIB as u64;

/// A group with no members and no offsets is listed this long. Kafka sweeps as often.
pub const EMPTY_GROUP_KEPT_MS: i64 = 600_000;

/// A client's regular expression, compiled. Topic names are short, so real ones stay far below.
pub const PATTERN_BYTES_MAX: usize = MIB;
pub const PATTERN_TEXT_BYTES_MAX: usize = 32 * KIB;

/// A control call crosses loopback only; a status or a stop is over in moments.
pub const CONTROL_TIMEOUT: Duration = Duration::from_secs(30);

/// How long a command waits for a running sandbox's first answer, which a snapshot can hold up for seconds.
pub const FIND_TIMEOUT: Duration = Duration::from_secs(10);

/// The least time that a sandbox gets for that answer, however short the wait that was asked for.
pub const FIND_TIMEOUT_MIN: Duration = Duration::from_millis(500);

/// A fault that lasts, such as a full disk, is logged this often instead of for each partition and request.
pub const REPEATED_LOG_INTERVAL: Duration = Duration::from_secs(10);

/// How long a topic's deletion waits for its files to be removed. The rest go in the background.
pub const FILE_REMOVAL_WAIT: Duration = Duration::from_secs(1);

/// After a cluster has said that a change to a topic timed out, how long the console watches for its outcome.
pub const TOPIC_CHANGE_WAIT: Duration = Duration::from_secs(60);

/// A broker waits for its disk for each partition that it empties, and must answer within a request's time.
pub const PARTITIONS_EMPTIED_AT_ONCE: usize = 100;

/// Descriptors that no connection may take: the open files, two for each sync, and the listeners and runtime.
pub const DESCRIPTORS_FOR_STORAGE: usize = OPEN_FILES_MAX + 2 * SYNCS_AT_ONCE + 32;

/// Descriptors that clients may not take either, so that the window and the commands still get in.
pub const DESCRIPTORS_FOR_CONSOLE: usize = 32;

/// A fast-forward compacts, and a restore on a disk without hard links copies, many gigabytes.
pub const LONG_CONTROL_TIMEOUT: Duration = Duration::from_secs(3600);

/// Four times the thousand clients that a busy laptop might have.
pub const CONNECTIONS_MAX: usize = 4096;

/// From connecting, through TLS, to an accepted key. A cold JVM on a busy machine takes seconds.
pub const LOGIN_TIMEOUT: Duration = Duration::from_secs(15);

/// The largest frame before a login. Real frames are under 200 bytes at that point.
pub const LOGIN_FRAME_BYTES_MAX: usize = 16 * KIB;

/// Each space, key and snapshot is part of the status that the window reads twice a second.
pub const SPACES_MAX: usize = 200;
pub const KEYS_MAX: usize = 2000;
pub const SNAPSHOTS_MAX: usize = 500;
pub const KEY_NAME_CHARS_MAX: usize = 80;

/// Many times a system's whole bundle, so that picking a wrong, huge file does no harm.
pub const PEM_FILE_BYTES_MAX: u64 = 8 * MIB as u64;

/// Every request is compared with every fault.
pub const FAULTS_MAX: usize = 100;

/// Twice the longest wait that clients have by default.
pub const FAULT_DELAY_MS_MAX: i64 = 600_000;

/// The requests that the sandbox remembers for the traffic view, and how much of each.
pub const TRAFFIC_EXCHANGES_MAX: usize = 5000;
pub const TRAFFIC_TOPICS_MAX: usize = 5;
pub const TRAFFIC_TEXT_BYTES_MAX: usize = 500;
/// The pairs of a client and a permission that the sandbox remembers, for the map and for learning ACLs.
pub const USES_MAX: usize = 10_000;
/// Unpacked. A case is held in memory while it is saved or opened.
pub const CASE_BYTES_MAX: usize = 256 * MIB;
pub const CASE_SCHEMA_BYTES_MAX: usize = 16 * MIB;
#[cfg(unix)]
pub const PARENT_CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// Recording stops this long after the traffic was last read.
pub const TRAFFIC_LEASE: Duration = Duration::from_secs(5);

/// Threads that wait for the disk together when many files are new.
pub const SYNCS_AT_ONCE: usize = 16;

/// How often the traffic is read. Up to 20,000 requests a second are then all seen.
pub const TRAFFIC_INTERVAL: Duration = Duration::from_millis(250);

/// A topics file is held in memory whole. Bulk data goes through `hubdeck produce`.
pub const TOPICS_FILE_BYTES_MAX: u64 = 64 * MIB as u64;

/// In one field of a topic that is copied. With more, the bytes are taken for something else.
pub const COPY_SCHEMAS_MAX: usize = 1000;

/// A snapshot copies a partition's newest segment up to this size, and seals and shares a larger one.
/// The folder and small files of a partition take about as much.
pub const SNAPSHOT_COPY_BYTES_MAX: u64 = 16 * KIB as u64;

/// The clock may go back this far before sessions and transactions get new timers.
pub const CLOCK_SLIP_MS: i64 = 5000;

/// How much of a file, from its first byte that is not ASCII, decides its encoding. Detection is slow.
pub const ENCODING_SAMPLE_BYTES: usize = 256 * 1024;

/// Room for every partition of the largest clusters.
#[cfg(feature = "console")]
pub const PLAN_FILE_BYTES_MAX: u64 = 64 * MIB as u64;

/// If Hubdeck is killed between setting a throttle and starting its moves, the throttle is removed after this time.
#[cfg(feature = "console")]
pub const MOVE_START_MS: i64 = 5 * 60_000;
