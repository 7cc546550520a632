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
mod log;
#[cfg(test)]
pub mod memory_disk;
mod producers;
mod recovery;
mod retention;
mod segment;
#[cfg(test)]
mod tests;

pub use compaction::{CompactionRules, SharedLog, compact};
pub use copy::copy_log;
pub use disk::{Disk, OsDisk};
pub use draft::Draft;
pub use files::{FileRange, Files};
pub use journal::Journal;
pub use log::{Isolation, Log, SegmentRules};
pub use producers::{Admission, SequenceError};
pub use retention::{Age, Retention, SizeLimit};
pub use segment::TimedOffset;
