//! Every bound, with its reason.

use std::time::Duration;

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

/// Replies are copied from segment to socket in pieces, so a slow reader holds only this much.
pub const REPLY_BUFFER_BYTES: usize = 256 * KIB;

/// macOS gives a desktop program 256 descriptors, and sockets need their share.
pub const OPEN_FILES_MAX: usize = 96;

/// As in Kafka, which refuses to create more than this in one request.
pub const PARTITIONS_PER_REQUEST_MAX: i64 = 10_000;

/// A refused batch names at most this many of its records, which is librdkafka's largest batch.
pub const RECORD_ERRORS_MAX: usize = 10_000;

/// Production settings ask for three copies; one is stored.
pub const REPLICATION_FACTOR_MAX: i16 = 3;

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

const _: () = assert!(
    ARRIVAL_WINDOW_MS + RETENTION_INTERVAL_MS < 60_000,
    "an expired message must be gone within a minute"
);
const _: () = assert!(FRAME_BYTES_MAX < DECOMPRESSED_BYTES_MAX);

/// How often compacted partitions are looked at. Kafka's cleaner pauses for 15 s.
pub const COMPACTION_INTERVAL: Duration = Duration::from_secs(5);

/// Keys that one round of compaction remembers, in about 13 MiB. More keys take more rounds.
pub const COMPACTION_KEYS_MAX: usize = 400_000;

/// A journal is written anew once it has doubled and grown by this much, which bounds a start.
pub const JOURNAL_SLACK_BYTES: u64 = MIB as u64;

/// A group with no members and no offsets is listed this long. Kafka sweeps as often.
pub const EMPTY_GROUP_KEPT_MS: i64 = 600_000;

/// A client's regular expression, compiled. Topic names are short, so real ones stay far below.
pub const PATTERN_BYTES_MAX: usize = MIB;

/// A control call crosses loopback only; the slowest rewrites every topic's settings.
pub const CONTROL_TIMEOUT: Duration = Duration::from_secs(30);

#[cfg(feature = "console")]
pub use console::*;

#[cfg(feature = "console")]
mod console {
    use super::{Duration, KIB, MIB};

    /// For reaching a cluster and logging in, so that a failure shows its cause within 10 s.
    pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(7);

    /// For one answer from a cluster that has been reached.
    pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(8);

    /// Messages read by one look at a topic, and by each "load more".
    pub const PAGE_RECORDS: usize = 100;

    /// A page ends early at this size, so that a topic of huge values still opens.
    pub const PAGE_BYTES_MAX: usize = 64 * MIB;

    /// What the message list holds. Past either bound, rows leave at the far end.
    pub const ROWS_MAX: usize = 10_000;
    pub const ROWS_BYTES_MAX: usize = 128 * MIB;

    /// A table cell shows one line, so more of a payload is never looked at.
    pub const PREVIEW_BYTES: usize = 400;

    /// Deeper JSON is shown as plain text: its indentation would outgrow the payload.
    pub const JSON_DEPTH_MAX: usize = 128;

    /// Longer lines are broken in the inspector, which lays out only the lines in view.
    pub const INSPECTOR_LINE_BYTES_MAX: usize = 2 * KIB;

    /// JSON that indentation would make this many times larger is shown as plain text.
    pub const INDENTED_GROWTH_MAX: usize = 8;

    /// A payload up to this size is decoded and laid out whole within a frame.
    pub const SMALL_PAYLOAD_BYTES: usize = 16 * KIB;

    /// How long a broker may work on an admin request; short of the wait for its answer.
    pub const ADMIN_WORK_TIMEOUT: Duration = Duration::from_secs(6);

    /// Load balancers drop quiet connections without a word, some after a minute.
    pub const IDLE_LINK_MAX: Duration = Duration::from_secs(45);

    /// Keeps one answer about retention well inside the wait for it.
    pub const TOPICS_PER_DESCRIBE_MAX: usize = 500;

    /// Many times a system's whole bundle, so that picking a wrong, huge file does no harm.
    pub const CA_FILE_BYTES_MAX: u64 = 8 * MIB as u64;

    /// How often the cluster in view is listed again. The sandbox is listed when it changes.
    pub const LISTING_INTERVAL: Duration = Duration::from_secs(10);
    pub const SANDBOX_STATUS_INTERVAL: Duration = Duration::from_millis(500);

    /// More toasts than this would cover the screen.
    pub const NOTICES_MAX: usize = 4;

    /// A live tail hands its messages over at most this often, however fast they come.
    pub const TAIL_INTERVAL: Duration = Duration::from_millis(100);

    /// SCRAM's work factor comes from the server; Kafka allows up to 16,384.
    pub const SCRAM_ITERATIONS_MAX: usize = 100_000;
}
