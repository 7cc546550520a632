//! What a partition remembers of idempotent producers, so that a retried batch is stored once.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::limits::PRODUCER_BATCHES_KEPT;
use crate::wire::batch::{BatchHeader, NO_PRODUCER};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Producers(BTreeMap<i64, Producer>);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Producer {
    epoch: i16,
    /// By the broker's clock: a producer that replays old timestamps is not a silent one.
    last_seen_ms: i64,
    recent: VecDeque<StoredBatch>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct StoredBatch {
    first_sequence: i32,
    last_sequence: i32,
    base_offset: i64,
    max_timestamp: i64,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Admission {
    New,
    Repeat { base_offset: i64, max_timestamp: i64 },
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SequenceError {
    #[error("The producer's epoch {sent} is older than its current epoch {current}")]
    OldEpoch { sent: i16, current: i16 },
    #[error("Out of order sequence number {sent}, where {expected} was expected")]
    OutOfOrder { sent: i32, expected: i32 },
}

impl Producers {
    pub fn admit(&self, header: &BatchHeader) -> Result<Admission, SequenceError> {
        // As in Kafka, an unknown producer may start anywhere: its state may have expired.
        let Some(producer) = self.0.get(&header.producer_id) else { return Ok(Admission::New) };
        if header.producer_epoch < producer.epoch {
            return Err(SequenceError::OldEpoch { sent: header.producer_epoch, current: producer.epoch });
        }
        let mut expected = 0;
        if header.producer_epoch == producer.epoch {
            let sequences = (header.base_sequence, header.last_sequence());
            if let Some(stored) = producer
                .recent
                .iter()
                .find(|stored| (stored.first_sequence, stored.last_sequence) == sequences)
            {
                return Ok(Admission::Repeat {
                    base_offset: stored.base_offset,
                    max_timestamp: stored.max_timestamp,
                });
            }
            expected = producer.recent.back().map_or(0, |last| last.last_sequence.wrapping_add(1) & i32::MAX);
        }
        if header.base_sequence != expected {
            return Err(SequenceError::OutOfOrder { sent: header.base_sequence, expected });
        }
        Ok(Admission::New)
    }

    pub(super) fn record(&mut self, header: &BatchHeader, now_ms: i64) {
        if header.producer_id <= NO_PRODUCER {
            return;
        }
        let producer = self.0.entry(header.producer_id).or_default();
        if producer.epoch != header.producer_epoch {
            producer.epoch = header.producer_epoch;
            producer.recent.clear();
        }
        if producer.recent.len() == PRODUCER_BATCHES_KEPT {
            producer.recent.pop_front();
        }
        producer.last_seen_ms = now_ms;
        producer.recent.push_back(StoredBatch {
            first_sequence: header.base_sequence,
            last_sequence: header.last_sequence(),
            base_offset: header.base_offset,
            max_timestamp: header.max_timestamp,
        });
    }

    pub fn forget_silent_since(&mut self, cutoff_ms: i64) {
        self.0.retain(|_, producer| producer.last_seen_ms > cutoff_ms);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::batch::samples;

    fn header(epoch: i16, sequence: i32) -> BatchHeader {
        let mut header = samples::from_producer(samples::batch(5, &["a"]), 7, epoch, sequence).header;
        header.base_offset = 100 + i64::from(sequence);
        header
    }

    fn after(epoch: i16, sequences: impl IntoIterator<Item = i32>) -> Producers {
        let mut producers = Producers::default();
        sequences.into_iter().for_each(|sequence| producers.record(&header(epoch, sequence), 0));
        producers
    }

    #[test]
    fn the_last_five_batches_are_recognised() {
        let producers = after(0, 0..6);
        assert_eq!(
            producers.admit(&header(0, 1)),
            Ok(Admission::Repeat { base_offset: 101, max_timestamp: 5 })
        );
        assert_eq!(producers.admit(&header(0, 0)), Err(SequenceError::OutOfOrder { sent: 0, expected: 6 }));
        assert_eq!(producers.admit(&header(0, 6)), Ok(Admission::New));
        assert!(producers.admit(&header(0, 7)).is_err());
    }

    #[test]
    fn a_new_epoch_starts_at_zero_and_fences_the_old() {
        let producers = after(1, 0..3);
        assert_eq!(producers.admit(&header(0, 3)), Err(SequenceError::OldEpoch { sent: 0, current: 1 }));
        assert!(producers.admit(&header(2, 3)).is_err());
        assert_eq!(producers.admit(&header(2, 0)), Ok(Admission::New));
    }

    #[test]
    fn the_sequence_after_the_greatest_is_zero() {
        assert_eq!(after(0, [i32::MAX]).admit(&header(0, 0)), Ok(Admission::New));
    }
}
