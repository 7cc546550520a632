//! Bounds of fetching and producing records.

use super::{Duration, KIB, MIB};

/// The pause between retries of a temporary error. The pause grows from the first value to the maximum.
pub const RETRY_PAUSE_FIRST: Duration = Duration::from_millis(20);
pub const RETRY_PAUSE_MAX: Duration = Duration::from_millis(500);

/// How long a reader waits at its start for a partition without a leader. It is short, since
/// every look at a topic with an offline partition takes this long.
pub const ELECTION_TIMEOUT: Duration = Duration::from_secs(3);

/// How long a reader waits for a leader that it has lost. Kafka replaces a dead one after 9 s.
pub const LEADER_TIMEOUT: Duration = Duration::from_secs(20);

/// How long a partition may keep answering without records, as slow tiered storage does.
pub const EMPTY_ANSWERS_TIMEOUT: Duration = Duration::from_secs(30);

/// Offsets at a log's end count as compacted away only after this many more empty answers, each waited for this long.
pub const HOLE_CONFIRMATIONS: usize = 4;
pub const HOLE_CONFIRMATION_WAIT: Duration = Duration::from_millis(250);

/// How long a broker may hold a fetch. It grows after empty answers, to just short of the wait for one.
pub const FETCH_WAIT_FIRST: Duration = Duration::from_millis(200);
pub const FETCH_WAIT_MAX: Duration = Duration::from_secs(5);

/// How long a broker holds a tail's fetch that finds nothing.
pub const TAIL_WAIT: Duration = Duration::from_millis(250);

/// Most transactions end within this time, and a tail keeps the order by waiting for them.
pub const HELD_BACK_WAIT: Duration = Duration::from_secs(1);

/// How often `browse --follow` looks for partitions that have been added.
pub const PARTITION_CHECK_INTERVAL: Duration = Duration::from_secs(3);

/// One broker's answer to a fetch, unless a scan finds that the brokers are far away.
pub const FETCH_REPLY_BYTES: usize = 4 * MIB;

/// What a scan asks of distant brokers at once, over all partitions.
pub const DISTANT_ROUND_BYTES_MAX: usize = 96 * MIB;

/// An answer has room for only so many, and a broker looks at every partition that it is asked for.
pub const FETCH_PARTITIONS_MAX: usize = 1000;

/// The least that a page asks of one partition, however many there are.
pub const PAGE_FETCH_BYTES_MIN: usize = 32 * KIB;

/// What a merge by time aims to read ahead over all partitions, and the most records that it holds.
pub const MERGE_BYTES: usize = 256 * MIB;
pub const MERGE_RECORDS_MAX: usize = 8_000_000;

/// Batches are decompressed until they fill this much, and then handed on.
pub const UNPACKED_GROUP_BYTES: usize = 4 * MIB;

/// The times that brokers stamp can go back by this much when the leader changes.
pub const BROKER_CLOCK_SKEW_MS: i64 = 60_000;

/// More threads than this only wait for the network.
pub const SCAN_THREADS_MAX: usize = 4;
/// A scan fetches on up to so many threads, each with at least so many offsets to read.
pub const SCAN_LANES_MAX: u64 = 6;
pub const SCAN_LANE_OFFSETS_MIN: u64 = 20_000;

/// Records gather up to this before they are sent, in batches that any usual topic takes.
pub const SEND_BUFFER_BYTES: usize = 4 * MIB;
/// The buffer starts this small, so that Stop takes effect soon after a mistaken Send.
pub const SEND_FIRST_BUFFER_BYTES: usize = 32 * KIB;
pub const SEND_BATCH_BYTES: usize = 512 * KIB;

/// How long sending is retried while the cluster confirms nothing.
pub const SEND_TIMEOUT: Duration = Duration::from_secs(30);

/// How far a resumed send looks for the records that were sent and never confirmed. A longer search is refused.
pub const RESUME_SEARCH_OFFSETS_MAX: i64 = 5_000_000;

/// Commands that `--resume` can go on with. Older ones are dropped.
pub const UNFINISHED_COMMANDS_MAX: usize = 20;

/// What is read of a topic to tell its partitioner, and to find its keys if no partitioner fits.
pub const PLACEMENT_SAMPLE_BYTES: u64 = 16 * MIB as u64;
pub const PLACEMENT_SEARCH_BYTES: u64 = 256 * MIB as u64;
pub const PLACEMENT_KEYS_MAX: usize = 1_000_000;
