//! One partition's part of a fetch response. Its batches are decompressed only when they are visited.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use super::batches::{Damage, Fetched, reason};
use super::cursor::Cursor;
use super::gaps::{Cause, Gaps};
use super::mask::RecordMask;
use super::record::{Masked, Record, RecordRef, TransactionState};
use crate::common::limits::UNPACKED_GROUP_BYTES;
use crate::common::wire::batch::BatchHeader;
use crate::common::wire::marker::Outcome;
use crate::common::wire::records::{Headers, Records};

pub struct Chunk {
    pub partition: i32,
    /// The offsets that the chunk covers. Compaction and transactions leave some offsets without a record.
    pub offsets: Range<i64>,
    pub batches: Vec<Fetched>,
    /// The damaged batch, if the chunk's offsets could not be read.
    pub damage: Option<Damage>,
    pub gaps: Gaps,
    shows_uncommitted: bool,
    during: Range<i64>,
    mask: Option<Arc<dyn RecordMask>>,
}

/// What [`Chunk::visit`] did not pass to its callback.
#[must_use]
pub struct LeftOut {
    pub gaps: Gaps,
    /// For each batch of an open transaction: an offset in it, and how many records were left out.
    pub undecided: Vec<(i64, u64)>,
}

impl LeftOut {
    pub fn into_gaps(mut self) -> Gaps {
        self.gaps.undecided += self.undecided.iter().map(|(_, count)| count).sum::<u64>();
        self.gaps
    }
}

/// A batch with its records decompressed, or the reason why they cannot be.
type Opened<'a> = (&'a Fetched, Result<Cow<'a, [u8]>, &'static str>);

impl Chunk {
    pub fn new(cursor: &Cursor, partition: i32, offsets: Range<i64>, batches: Vec<Fetched>) -> Self {
        let (shows_uncommitted, during) = (cursor.shows_uncommitted, cursor.during.clone());
        let (gaps, mask) = (Gaps::default(), cursor.mask.clone());
        Self { partition, offsets, batches, damage: None, gaps, shows_uncommitted, during, mask }
    }

    pub fn missing(cursor: &Cursor, partition: i32, offsets: Range<i64>, cause: Cause) -> Self {
        let mut chunk = Self::new(cursor, partition, offsets.clone(), Vec::new());
        chunk.gaps.add(cause, partition, offsets);
        chunk
    }

    pub fn size_bytes(&self) -> usize {
        self.batches.iter().map(|batch| batch.bytes.len()).sum()
    }

    /// `aborted` has the first offset and the producer of each aborted transaction, as a broker lists them.
    pub fn mark_aborted(&mut self, mut aborted: Vec<(i64, i64)>) {
        aborted.sort_unstable();
        let (mut aborted, mut aborting) = (aborted.into_iter().peekable(), HashSet::new());
        for batch in self.batches.iter_mut().filter(|batch| batch.header.is_transactional()) {
            while let Some((_, producer)) = aborted.next_if(|(first, _)| *first < batch.offsets.end) {
                aborting.insert(producer);
            }
            if batch.marker() == Some(Outcome::Abort) {
                aborting.remove(&batch.header.producer_id);
            } else if aborting.contains(&batch.header.producer_id) {
                batch.transaction_state = TransactionState::Aborted;
            }
        }
    }

    /// Hands over the records in order, in groups of a bounded size.
    pub fn visit<E>(&self, mut take: impl FnMut(&[RecordRef<'_>]) -> Result<(), E>) -> Result<LeftOut, E> {
        let mut take = |records: &[RecordRef<'_>]| {
            let Some(mask) = &self.mask else { return take(records) };
            let masked = Vec::from_iter(records.iter().map(|record| mask.mask(record)));
            take(&Vec::from_iter(masked.iter().map(Record::borrowed)))
        };
        let mut left_out = LeftOut { gaps: self.gaps.clone(), undecided: Vec::new() };
        if let Some(damage) = &self.damage {
            let header = BatchHeader::parse(&damage.bytes).unwrap_or_default();
            take(&[self.unreadable(self.offsets.end - 1, &header, &damage.bytes, damage.reason)])?;
        }
        let is_wanted = |batch: &&Fetched| {
            !batch.header.is_control()
                && (self.shows_uncommitted || batch.transaction_state != TransactionState::Aborted)
        };
        let (mut group, mut group_bytes) = (Vec::new(), 0);
        for batch in self.batches.iter().filter(is_wanted) {
            let plain = batch.header.codec().and_then(|codec| Ok(codec.decompress(batch.body())?));
            group_bytes += plain.as_ref().map_or(0, |plain| plain.len());
            group.push((batch, plain.map_err(|error| reason(&error))));
            if group_bytes >= UNPACKED_GROUP_BYTES {
                self.hand_over(&group, &mut left_out, &mut take)?;
                (group, group_bytes) = (Vec::new(), 0);
            }
        }
        self.hand_over(&group, &mut left_out, &mut take)?;
        Ok(left_out)
    }

    fn hand_over<E>(
        &self,
        group: &[Opened<'_>],
        left_out: &mut LeftOut,
        take: &mut impl FnMut(&[RecordRef<'_>]) -> Result<(), E>,
    ) -> Result<(), E> {
        /// Bounds the memory for the list, which matters when each record is only a few bytes.
        const RECORDS_AT_ONCE: usize = 16_384;
        let mut records = Vec::new();
        for (batch, plain) in group {
            let wanted = batch.offsets.start.max(self.offsets.start)..batch.offsets.end.min(self.offsets.end);
            let is_left_out =
                batch.transaction_state == TransactionState::Undecided && !self.shows_uncommitted;
            let (mut failure, mut undecided, mut next) = (plain.as_ref().err().copied(), 0, wanted.start);
            // A batch that cannot be unpacked has its failure already, and keeps it.
            for record in Records::new(&batch.header, plain.as_deref().unwrap_or_default()) {
                let record = match record {
                    Ok(record) if wanted.contains(&record.offset) => record,
                    Ok(_) => continue,
                    Err(error) => {
                        failure = failure.or(Some(reason(&error)));
                        break;
                    }
                };
                next = record.offset + 1;
                // A range with no end stops just short of the greatest timestamp.
                if !self.during.contains(&record.timestamp.min(i64::MAX - 1)) {
                    continue;
                }
                if is_left_out {
                    undecided += 1;
                    continue;
                }
                records.push(RecordRef {
                    partition: self.partition,
                    offset: record.offset,
                    timestamp: known_time(record.timestamp),
                    key: record.key,
                    value: record.value,
                    transaction_state: batch.transaction_state,
                    masked: Masked::No,
                    encoded_headers: record.headers,
                    listed_headers: &[],
                });
                if records.len() == RECORDS_AT_ONCE {
                    take(&records)?;
                    records.clear();
                }
            }
            left_out.undecided.extend((undecided > 0).then_some((wanted.start, undecided)));
            if let Some(reason) = failure.filter(|_| next < wanted.end) {
                left_out.gaps.add(Cause::Damaged, self.partition, next..wanted.end);
                records.push(self.unreadable(wanted.end - 1, &batch.header, &batch.bytes, reason));
            }
        }
        if records.is_empty() { Ok(()) } else { take(&records) }
    }

    fn unreadable<'a>(
        &self,
        offset: i64,
        header: &BatchHeader,
        bytes: &'a [u8],
        reason: &'static str,
    ) -> RecordRef<'a> {
        RecordRef {
            partition: self.partition,
            offset,
            timestamp: known_time(header.max_timestamp),
            key: None,
            value: Some(bytes),
            transaction_state: TransactionState::Unreadable(reason),
            masked: Masked::No,
            encoded_headers: Headers::default(),
            listed_headers: &[],
        }
    }
}

fn known_time(timestamp: i64) -> Option<i64> {
    (timestamp != -1).then_some(timestamp)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::batches::{Position, check};
    use super::*;
    use crate::common::wire::batch::Batch;
    use crate::common::wire::batch::samples::{batch, bytes, in_transaction};

    fn chunk(batches: Vec<Batch<'static>>, shows_uncommitted: bool) -> Chunk {
        let (mut all, mut next) = (Vec::new(), 0);
        for mut batch in batches {
            batch.header.base_offset = next;
            next = batch.header.last_offset() + 1;
            all.extend(bytes(&batch));
        }
        let batches = check(all.into(), Position { offset: 0, is_boundary: true }, next).sound;
        let (gaps, during) = (Gaps::default(), i64::MIN..i64::MAX);
        Chunk {
            partition: 0,
            offsets: 0..next,
            batches,
            damage: None,
            gaps,
            shows_uncommitted,
            during,
            mask: None,
        }
    }

    fn seen(chunk: &Chunk) -> (Vec<(i64, TransactionState)>, Gaps) {
        let mut seen = Vec::new();
        let Ok(left_out) = chunk.visit(|records| {
            seen.extend(records.iter().map(|record| (record.offset, record.transaction_state)));
            Ok::<(), std::convert::Infallible>(())
        });
        (seen, left_out.into_gaps())
    }

    #[test]
    fn an_abort_covers_its_own_producer_up_to_its_marker() {
        use TransactionState::*;
        let seen_with = |shows_uncommitted| {
            let batches = vec![
                in_transaction(batch(0, &["a"]), 7, 0, 0),
                in_transaction(batch(0, &["b"]), 8, 0, 0),
                Outcome::Abort.marker(7, 0, 0),
                in_transaction(batch(0, &["c"]), 7, 0, 1),
            ];
            let mut chunk = chunk(batches, shows_uncommitted);
            chunk.mark_aborted(vec![(0, 7)]);
            seen(&chunk).0
        };
        assert_eq!(seen_with(false), [(1, Committed), (3, Committed)]);
        assert_eq!(seen_with(true), [(0, Aborted), (1, Committed), (3, Committed)]);
    }

    #[test]
    fn a_batch_with_malformed_records_is_one_row_and_a_gap_and_the_rest_is_read() {
        let mut damaged = batch(0, &["b", "c"]);
        damaged.body.to_mut()[0] = 0x7e;
        damaged.seal();
        let (seen, gaps) = seen(&chunk(vec![batch(0, &["a"]), damaged, batch(0, &["d"])], false));
        let unreadable = TransactionState::Unreadable("a record in the batch is malformed");
        assert_eq!(
            seen,
            [(0, TransactionState::Committed), (2, unreadable), (3, TransactionState::Committed)]
        );
        assert!(gaps.describe().unwrap().contains("offsets 1 to 2 of partition 0"));
    }

    proptest! {
        #[test]
        fn no_damage_under_a_sound_checksum_makes_it_panic(at in 0usize..200, byte: u8) {
            let mut damaged = batch(0, &["a", "b"]);
            let at = at % damaged.body.len();
            damaged.body.to_mut()[at] = byte;
            damaged.seal();
            prop_assert!(seen(&chunk(vec![damaged, batch(0, &["c"])], false)).0.len() <= 4);
        }
    }
}
