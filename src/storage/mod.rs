//! Partition logs on disk: segments, indexes, recovery, retention and compaction.
//!
//! The `.log` files are the truth. Indexes and the checkpoint only save work, and are rebuilt
//! when they are missing.

mod aborted;
mod arrivals;
mod census;
mod checkpoint;
mod compaction;
mod copy;
mod cursor;
mod disk;
mod draft;
mod files;
mod index;
mod journal;
mod json_file;
mod log;
#[cfg(test)]
pub mod memory_disk;
mod parallel;
mod producers;
mod range;
mod recovery;
mod repair;
mod retention;
mod segment;
#[cfg(test)]
mod tests;

pub use arrivals::{FORMAT_1_ARRIVALS_FILE, migrate_arrivals};
pub use compaction::{CompactionRules, SharedLog, compact};
pub use copy::copy_log;
pub use disk::{Disk, OsDisk};
pub use draft::Draft;
pub use files::Files;
pub use journal::Journal;
pub use log::{Isolation, Log, SegmentRules};
pub use parallel::side_by_side;
pub use producers::{Admission, SequenceError};
pub use range::FileRange;
pub use repair::repair;
pub use retention::{Age, Retention, SizeLimit};
pub use segment::TimedOffset;
