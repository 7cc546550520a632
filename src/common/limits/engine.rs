//! Bounds on the broker's buffers and on its work on the disk.

use std::time::Duration;

use super::{KIB, MIB};

/// All that a connection holds in each direction, unless a larger request is arriving. It is also
/// what loopback carries in one packet.
pub const CONNECTION_BUFFER_BYTES: usize = 64 * KIB;

/// Larger requests share this much memory, and wait their turn for it.
pub const LARGE_FRAMES_BYTES: usize = 32 * MIB;

/// One request counts as at most this much, so that the largest ones fit too, four at a time.
pub const LARGE_FRAME_SHARE_BYTES: usize = LARGE_FRAMES_BYTES / 4;

/// A client that falls silent this long within a large request must not keep others from the memory.
pub const LARGE_FRAME_STALL: Duration = Duration::from_secs(10);

/// Buffers of each size that are kept for the next request: one for each thread that can want one.
pub const SPARE_BUFFERS_MAX: usize = 8;

/// Each thread keeps this much from unpacking one batch for the next, which covers clients' defaults.
pub const UNPACKED_KEPT_BYTES: usize = 2 * MIB;

/// Fewer bytes of a segment are quicker copied, since they then share a packet with their header.
pub const SEND_FILE_BYTES_MIN: usize = 32 * KIB;

/// Over all partitions, bounds what a start reads again after a kill: about a second's worth.
pub const UNCHECKED_BYTES_MAX: u64 = 1024 * MIB as u64;

/// Each time this much has arrived, a sync starts at once. A snapshot or a stop then finds less to wait for.
pub const EARLY_SYNC_BYTES: u64 = 256 * MIB as u64;

/// Threads that open partitions at a start. More gain little, and each keeps some memory.
pub const OPENS_AT_ONCE: usize = 4;

/// Reports of damage in the status, which the window reads twice a second. The log has them all.
pub const DAMAGE_NOTICES_MAX: usize = 20;

/// For each space, the refusals and the refused topics that are remembered: many times what one
/// application declares.
pub const REFUSALS_KEPT: usize = 1000;

/// Refusals of each space in the status. The log has them all.
pub const REFUSALS_SHOWN: usize = 3;

/// How long a refusal stays in the status. A client that retries causes no new warning in this time.
pub const REFUSAL_SHOWN_MS: i64 = 10 * 60 * 1000;

/// Holds any reason that the sandbox gives, unless it quotes a very long value.
pub const REFUSAL_CHARS_MAX: usize = 500;

/// Descriptors that a sandbox asks the OS for, enough for every connection. macOS allows no more.
#[cfg(unix)]
pub const DESCRIPTORS_WANTED: u64 = 10_240;

/// A segment up to this size is checked in well under a millisecond, so that may happen under its partition's lock.
pub const QUICK_CHECK_BYTES_MAX: u64 = MIB as u64;

/// How long the check of a sealed segment holds. A reader gets through one in far less, so it pays only once.
pub const CHECK_KEPT_MS: i64 = 600_000;

/// The states from before the last restores that are kept. Each snapshot can keep all records that the sandbox had.
pub const AUTOMATIC_SNAPSHOTS_MAX: usize = 5;

/// How long a rename waits on Windows for another program, such as a virus scanner, to close the file.
pub const BUSY_FILE_WAIT: Duration = Duration::from_secs(2);

/// A batch up to this size is quick to read, so a timeline's look-up of a time is exact even if it need not be.
pub const TIMELINE_EXACT_BATCH_BYTES_MAX: usize = 32 * KIB;
