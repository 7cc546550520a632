//! Bounds of the console and its connections to clusters.

use super::{Duration, MIB};

/// For reaching a cluster and logging in, so that a failure shows its cause within 10 s.
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(7);

/// After a password is accepted, further connections log in side by side for this long. Later ones
/// take turns again, since the password may have been changed.
pub const ACCEPTED_LOGIN_KEPT: Duration = Duration::from_secs(2);

/// How long the first broker that answers may take over the login before the others join in.
pub const LOGIN_HEAD_START: Duration = Duration::from_secs(2);

/// For one answer from a cluster that has been reached.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(8);

/// The range in which a connection may change the two time-outs above. librdkafka's socket
/// time-out is a quarter longer than a request's, and may be at most 5 minutes.
pub const CONNECTION_TIMEOUT_MIN: Duration = Duration::from_secs(1);
pub const CONNECTION_TIMEOUT_MAX: Duration = Duration::from_mins(4);

/// Beyond connecting, for an ssh that waits for a touch of a key or for a slow `ProxyCommand`.
pub const SSH_LOGIN_TIMEOUT: Duration = Duration::from_secs(30);

/// The pause after ssh has failed doubles each time, because jump hosts ban a client that keeps trying.
pub const SSH_PAUSE_FIRST: Duration = Duration::from_secs(1);
pub const SSH_PAUSE_MAX: Duration = Duration::from_secs(60);

/// ssh gives the reason for a failure in its last lines, after a banner of any length.
pub const SSH_LINES_KEPT: usize = 3;
pub const SSH_LINE_BYTES_MAX: u64 = 400;

/// Time enough to get a certificate renewed.
pub const CERTIFICATE_WARNING_TIME: Duration = Duration::from_hours(30 * 24);

/// How long a production connection can be unlocked for. The first is the default.
pub const UNLOCK_MINUTES: [u64; 3] = [5, 15, 60];

/// How often the window looks whether a command or another window has changed the saved connections.
pub const CONNECTIONS_POLL_INTERVAL: Duration = Duration::from_secs(1);

/// Load balancers drop quiet connections without a word, some after a minute.
pub const IDLE_LINK_MAX: Duration = Duration::from_secs(45);

/// Keeps one answer about retention well inside the wait for it.
pub const TOPICS_PER_DESCRIBE_MAX: usize = 500;

/// Many times a system's whole bundle, so that picking a wrong, huge file does no harm.
pub const CA_FILE_BYTES_MAX: u64 = 8 * MIB as u64;

/// How often the cluster in view is listed again. The sandbox is listed when it changes.
pub const LISTING_INTERVAL: Duration = Duration::from_secs(10);
pub const SANDBOX_STATUS_INTERVAL: Duration = Duration::from_millis(500);

/// More notices than this would crowd out the page.
pub const NOTICES_MAX: usize = 4;

/// SCRAM's work factor comes from the server; Kafka allows up to 16,384.
pub const SCRAM_ITERATIONS_MAX: usize = 100_000;

/// Many times any client's settings, certificates included.
pub const IMPORT_BYTES_MAX: u64 = MIB as u64;

/// Of a YAML file's settings once its nesting and aliases are spelled out.
pub const IMPORT_EXPANDED_BYTES_MAX: usize = 4 * MIB;
pub const IMPORT_DEPTH_MAX: usize = 64;

/// Each profile of a settings file is read together with the settings that all of them share.
pub const IMPORT_PROFILES_MAX: usize = 100;

/// Tokens run to a few KiB.
pub const TOKEN_BYTES_MAX: u64 = MIB as u64;

/// An entry of Windows' credential store holds 2,560 bytes of UTF-16. A longer secret takes several entries.
pub const WINDOWS_CREDENTIAL_LENGTH_MAX: usize = 1280;

/// For the user's shell to print its environment. Start-up files with many plug-ins take seconds.
pub const LOGIN_SHELL_TIMEOUT: Duration = Duration::from_secs(10);
/// No system passes a larger environment to a program.
pub const LOGIN_SHELL_BYTES_MAX: u64 = 2 * MIB as u64;

/// Long enough for a token command that has the user approve a sign-in.
pub const TOKEN_COMMAND_TIMEOUT: Duration = Duration::from_secs(60);

/// For a token that does not say how long it lasts. MSK's last three times as long.
pub const TOKEN_LIFETIME_DEFAULT_MS: i64 = 300_000;

/// How long a group coordinator may move or load. A new cluster also needs a second or two to make
/// its offsets topic.
pub const COORDINATOR_TIMEOUT: Duration = Duration::from_secs(8);

/// Keeps one answer about groups small, so that a long list fills in as it goes.
pub const GROUPS_PER_DESCRIBE_MAX: usize = 200;

/// Each open transaction ends in one marker, and few producers share a partition.
pub const MARKER_LAG_MAX: u64 = 16;

/// A group counts as stuck after it has missed this many of its usual commits.
pub const STUCK_AFTER_COMMITS: u32 = 3;

/// The default of `max.poll.interval.ms`. Kafka itself gives up on a consumer that takes longer.
pub const STUCK_AFTER_MAX: Duration = Duration::from_secs(300);

/// One skip reads and passes at most this many records of aborted transactions.
pub const SKIP_ABORTED_MAX: usize = 10_000;

/// A look at a group's next message takes a default producer's batch, or else the first one whole.
pub const LAG_PROBE_BYTES: i32 = 32 * 1024;

/// A broker gives only one oversized batch per answer; past this many the age stays unknown.
pub const LAG_PROBE_ROUNDS_MAX: usize = 8;

/// A list up to this long is loaded whole, so that it has totals and sorts at once.
pub const SMALL_LIST_ROWS: usize = 300;

/// A longer one loads its details in blocks of this many rows.
pub const ROWS_AROUND_VIEW: usize = 50;

/// Rows that scroll past in less time than this are not loaded.
pub const SCROLL_SETTLE: Duration = Duration::from_millis(60);

/// A plot's pace, and its length: a quarter of an hour.
pub const SAMPLE_INTERVAL: Duration = Duration::from_secs(2);
pub const PLOT_POINTS_MAX: usize = 450;

/// Repeated requests pause this many times as long as they took, to spare a busy cluster.
pub const WATCH_REST_FACTOR: u32 = 4;

/// A broker hears of a change from its controller a moment after the change is acknowledged.
pub const PROPAGATION: Duration = Duration::from_secs(1);

/// Topics whose configs are changed side by side, each on a connection of its own.
pub const CONFIG_WORKERS_MAX: usize = 8;

/// The file is written whole on each change. Older entries are dropped.
pub const HISTORY_ENTRIES_MAX: usize = 5000;

/// Pages that Back remembers.
pub const PAGES_BACK_MAX: usize = 50;

/// Nobody scrolls further in a palette; they type another letter.
pub const PALETTE_ROWS_MAX: usize = 60;

/// A forbidden request is not repeated sooner, unless the user refreshes.
pub const DENIAL_KEPT: Duration = Duration::from_secs(300);

/// The times of groups' next messages that are remembered, in about 2 MiB.
pub const TIMESTAMPS_KEPT_MAX: usize = 20_000;

/// Brokers that are tried beside the bootstrap list, in case all of that is down.
pub const SPARE_BROKERS_MAX: usize = 3;

/// Requests that waited for a token share the failure, rather than each ask again.
pub const TOKEN_FAILURE_KEPT: Duration = Duration::from_secs(2);

/// More lines than this cannot be told apart in a plot.
pub const PLOT_LINES_MAX: usize = 6;

/// How often `group wait` measures the lag: soon enough for a script, and light on a coordinator.
pub const GROUP_WAIT_INTERVAL: Duration = Duration::from_millis(250);

/// How often the cluster in view is checked, whichever page is open.
pub const HEALTH_INTERVAL: Duration = Duration::from_secs(30);

pub const CONNECT_INTERVAL: Duration = Duration::from_secs(5);
/// A connector may try to reach its database while it validates a config.
pub const CONNECT_VALIDATION_TIMEOUT: Duration = Duration::from_secs(60);
pub const CONNECT_REPLY_BYTES_MAX: u64 = 64 * super::MIB as u64;
pub const CONNECTOR_FILE_BYTES_MAX: u64 = super::MIB as u64;

/// A shell that waits longer for a completion seems to hang.
pub const COMPLETION_TIMEOUT: Duration = Duration::from_secs(3);

pub const SWEEP_CLEAN_TIMEOUT: Duration = Duration::from_secs(120);
/// What a run with a fault may take beyond its usual time, for the clients' back-offs and retries.
pub const SWEEP_GRACE: Duration = Duration::from_secs(30);
pub const SWEEP_RESTARTS_MAX: usize = 3;
