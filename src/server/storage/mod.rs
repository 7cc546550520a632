//! Partition logs on disk: segments, indexes, recovery, retention and compaction.
//!
//! The `.log` files are the truth. Indexes and the checkpoint save work and reveal damage, and are rebuilt
//! when they are missing.

mod aborted;
mod arrivals;
mod check;
mod checkpoint;
mod checksums;
mod compaction;
mod copy;
mod cursor;
#[cfg(test)]
mod damage_tests;
mod disk;
mod draft;
mod files;
mod index;
mod journal;
mod json_file;
mod log;
mod lost;
#[cfg(test)]
pub mod memory_disk;
mod order;
mod producers;
mod range;
mod record_counts;
mod recovery;
mod repair;
mod retention;
mod salvage;
mod segment;
#[cfg(test)]
mod test_log;
#[cfg(test)]
mod tests;
mod trash;
#[cfg(test)]
mod windows_rules;

pub use arrivals::{FORMAT_1_ARRIVALS_FILE, migrate_arrivals};
pub use check::SegmentCheck;
pub use compaction::{CompactionRules, SharedLog, compact};
pub use copy::copy_log;
pub use disk::{Disk, OsDisk};
pub use draft::Draft;
pub use files::Files;
pub use journal::Journal;
pub use log::{Isolation, Log, SegmentRules};
pub use producers::{Admission, SequenceError};
pub use range::FileRange;
pub use repair::repair;
pub use retention::{Age, Retention, SizeLimit};
pub use segment::TimedOffset;
pub use trash::DELETED_EXTENSION;
