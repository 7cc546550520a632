//! Reading a partition, with the slow parts of that off the network's threads: checking a large segment, and repair.

use super::{Call, off_runtime};
use crate::common::wire::ErrorCode;
use crate::server::broker::Refusal;
use crate::server::broker::topic::Topic;
use crate::server::storage::SegmentCheck;

/// Call it without the log's lock. If the segment is damaged, the read that follows will say so.
pub fn run_check(check: &SegmentCheck) {
    let _ = off_runtime(|| check.run());
}

/// If `read` meets damage, that is repaired and `read` runs again, so that the client sees no error.
pub fn with_repair<T>(
    call: &Call<'_>,
    (topic, index): (&Topic, i32),
    mut read: impl FnMut() -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    match read() {
        Err(refusal) if refusal.code == ErrorCode::KafkaStorageError => {
            if topic.partition(index)?.log()?.needs_repair() {
                off_runtime(|| call.session.broker.repair_partition(topic, index as usize))?;
            }
            // Another thread may have done the repair.
            read()
        }
        outcome => outcome,
    }
}
