//! Bounds of the console and its connections to clusters.

use super::{Duration, MIB};

/// For reaching a cluster and logging in, so that a failure shows its cause within 10 s.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(7);

/// For one answer from a cluster that has been reached.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(8);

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

/// SCRAM's work factor comes from the server; Kafka allows up to 16,384.
pub const SCRAM_ITERATIONS_MAX: usize = 100_000;
