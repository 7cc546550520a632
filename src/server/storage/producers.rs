//! What a partition remembers of producers: their last batches, so that a retried one is stored
//! once, and their open transactions, which committed reads stop at.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::aborted::Aborted;
use crate::common::limits::PRODUCER_BATCHES_KEPT;
use crate::common::wire::batch::{BatchHeader, NO_PRODUCER};
use crate::common::wire::marker::Outcome;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Producers {
    by_id: BTreeMap<i64, Producer>,
    /// The first offset of each producer's open transaction.
    open: BTreeMap<i64, i64>,
}

pub struct ProducerSummary {
    pub id: i64,
    pub epoch: i16,
    pub last_sequence: Option<i32>,
    pub last_seen_ms: i64,
    /// Where its newest batch starts.
    pub last_batch_offset: Option<i64>,
    /// Where its open transaction starts.
    pub open_offset: Option<i64>,
}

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
    #[error("Out of order sequence number {sent}, but {expected} was expected")]
    OutOfOrder { sent: i32, expected: i32 },
    #[error("The producer has an open transaction, so it cannot write outside the transaction")]
    OutsideTransaction,
}

impl Producers {
    pub fn admit(&self, header: &BatchHeader) -> Result<Admission, SequenceError> {
        // As in Kafka, an unknown producer may start anywhere: its state may have expired.
        let Some(producer) = self.by_id.get(&header.producer_id) else { return Ok(Admission::New) };
        if header.producer_epoch < producer.epoch {
            return Err(SequenceError::OldEpoch { sent: header.producer_epoch, current: producer.epoch });
        }
        if !header.is_transactional() && self.open.contains_key(&header.producer_id) {
            return Err(SequenceError::OutsideTransaction);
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
            // A producer known from a marker alone may have had its batches forgotten.
            let next = |last: &StoredBatch| last.last_sequence.wrapping_add(1) & i32::MAX;
            expected = producer.recent.back().map_or(header.base_sequence, next);
        }
        if header.base_sequence != expected {
            return Err(SequenceError::OutOfOrder { sent: header.base_sequence, expected });
        }
        Ok(Admission::New)
    }

    /// With transaction version 2 each transaction has an epoch of its own, whose first batch starts at 0.
    pub fn check_first_sequence(&self, header: &BatchHeader) -> Result<(), SequenceError> {
        let has_begun = |known: &Producer| known.epoch == header.producer_epoch && !known.recent.is_empty();
        if header.base_sequence == 0 || self.by_id.get(&header.producer_id).is_some_and(has_begun) {
            return Ok(());
        }
        Err(SequenceError::OutOfOrder { sent: header.base_sequence, expected: 0 })
    }

    /// Takes note of a stored batch, and returns the transaction that it aborts, if any.
    pub(super) fn record(
        &mut self,
        header: &BatchHeader,
        outcome: Option<Outcome>,
        now_ms: i64,
    ) -> Option<Aborted> {
        if header.producer_id <= NO_PRODUCER {
            return None;
        }
        let producer = self.by_id.entry(header.producer_id).or_default();
        if producer.epoch < header.producer_epoch {
            producer.epoch = header.producer_epoch;
            producer.recent.clear();
        }
        producer.last_seen_ms = now_ms;
        if header.is_control() {
            let first_offset = self.open.remove(&header.producer_id)?;
            return (outcome == Some(Outcome::Abort)).then(|| Aborted {
                producer_id: header.producer_id,
                first_offset,
                last_offset: header.base_offset,
                stable_offset: self.first_open_offset().unwrap_or(header.base_offset + 1),
            });
        }
        if header.is_transactional() {
            self.open.entry(header.producer_id).or_insert(header.base_offset);
        }
        if producer.recent.len() == PRODUCER_BATCHES_KEPT {
            producer.recent.pop_front();
        }
        producer.recent.push_back(StoredBatch {
            first_sequence: header.base_sequence,
            last_sequence: header.last_sequence(),
            base_offset: header.base_offset,
            max_timestamp: header.max_timestamp,
        });
        None
    }

    pub(super) fn first_open_offset(&self) -> Option<i64> {
        self.open.values().copied().min()
    }

    /// Where the producer's open transaction starts.
    pub fn open_offset(&self, producer_id: i64) -> Option<i64> {
        self.open.get(&producer_id).copied()
    }

    /// Without the producers that have no open transaction.
    pub(super) fn only_open(&self) -> Self {
        let by_id = self.open.keys().filter_map(|id| Some((*id, self.by_id.get(id)?.clone()))).collect();
        Self { by_id, open: self.open.clone() }
    }

    pub fn summaries(&self) -> impl Iterator<Item = ProducerSummary> {
        self.by_id.iter().map(|(&id, producer)| ProducerSummary {
            id,
            epoch: producer.epoch,
            last_sequence: producer.recent.back().map(|batch| batch.last_sequence),
            last_seen_ms: producer.last_seen_ms,
            last_batch_offset: producer.recent.back().map(|batch| batch.base_offset),
            open_offset: self.open.get(&id).copied(),
        })
    }

    pub fn forget_silent_since(&mut self, cutoff_ms: i64) {
        self.by_id.retain(|id, producer| producer.last_seen_ms > cutoff_ms || self.open.contains_key(id));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::wire::batch::samples;

    fn header(epoch: i16, sequence: i32) -> BatchHeader {
        let mut header = samples::from_producer(samples::batch(5, &["a"]), 7, epoch, sequence).header;
        header.base_offset = 100 + i64::from(sequence);
        header
    }

    fn after(epoch: i16, sequences: impl IntoIterator<Item = i32>) -> Producers {
        let mut producers = Producers::default();
        sequences
            .into_iter()
            .for_each(|sequence| assert_eq!(producers.record(&header(epoch, sequence), None, 0), None));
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
