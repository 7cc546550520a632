//! Checking fetched batches before their offsets are trusted.
//!
//! A batch's checksum leaves out its base offset, so that is checked against the batches around it
//! and against the end of the partition.

use std::ops::Range;

use bytes::Bytes;

use super::record::TransactionState;
use crate::common::wire::batch::{Batch, BatchError, BatchHeader, HEADER_BYTES};
use crate::common::wire::marker::Outcome;
use crate::common::wire::message_set;

/// The base offset and the length, which every message format begins with.
const PREFIX_BYTES: usize = 12;

pub const MISPLACED: &str = "the batch's offsets do not match its position in the partition";

/// A batch in the current format, with a valid checksum.
#[derive(Debug, Clone)]
pub struct Fetched {
    pub header: BatchHeader,
    pub offsets: Range<i64>,
    /// Includes the header.
    pub bytes: Bytes,
    pub transaction_state: TransactionState,
}

#[derive(Debug, Clone)]
pub struct Damage {
    pub offsets: Range<i64>,
    /// No sound batch follows that would show where the damage ends.
    pub is_end_guessed: bool,
    pub bytes: Bytes,
    pub reason: &'static str,
}

/// The batches up to the first damage.
#[derive(Debug, Default)]
pub struct Checked {
    pub sound: Vec<Fetched>,
    pub damage: Option<Damage>,
}

/// Where a fetch began.
#[derive(Debug, Clone, Copy)]
pub struct Position {
    pub offset: i64,
    /// A batch is known to end just before it, so no batch can begin earlier and reach it.
    pub is_boundary: bool,
}

impl Fetched {
    pub fn body(&self) -> &[u8] {
        &self.bytes[HEADER_BYTES..]
    }

    pub fn marker(&self) -> Option<Outcome> {
        Outcome::of(&Batch { header: self.header, body: self.body().into() })
    }

    pub fn is_transactional_data(&self) -> bool {
        self.header.is_transactional() && !self.header.is_control()
    }

    fn parse(entry: Bytes) -> Result<Self, Damage> {
        let parsed = if message_set::is_message_set(&entry) {
            converted(&entry)
        } else {
            Batch::parse(&entry).map(|batch| (batch.header, entry.clone()))
        };
        let (header, bytes) = parsed.map_err(|error| Damage::of(entry, reason(&error)))?;
        let offsets = header.base_offset..header.last_offset().saturating_add(1);
        Ok(Self { header, offsets, bytes, transaction_state: TransactionState::Committed })
    }
}

fn converted(set: &[u8]) -> Result<(BatchHeader, Bytes), BatchError> {
    let Batch { mut header, body } = message_set::to_batch(set)?;
    // In the old formats the offset in front is the last one.
    let last_offset = i64::from_be_bytes(*set.first_chunk().ok_or(BatchError::Truncated)?);
    header.base_offset = last_offset.saturating_sub(header.last_offset_delta.into());
    Ok((header, [&header.encode()[..], &body].concat().into()))
}

impl Damage {
    /// Its offsets start at 0, until [`Self::at`] places it.
    pub fn of(bytes: Bytes, reason: &'static str) -> Self {
        // Either number may be the damaged one. Guessing low skips no sound batch.
        let lowest =
            |header: BatchHeader| header.record_count.min(header.last_offset_delta.saturating_add(1));
        let length = BatchHeader::parse(&bytes).map_or(1, lowest).max(1);
        Self { offsets: 0..length.into(), is_end_guessed: true, bytes, reason }
    }

    pub fn at(self, start: i64) -> Self {
        Self { offsets: start..start.saturating_add(self.offsets.end), ..self }
    }
}

/// The size that the first entry claims, in any format.
pub fn claimed_size(bytes: &[u8]) -> Option<usize> {
    let length = i32::from_be_bytes(*bytes.get(8..)?.first_chunk()?);
    Some(PREFIX_BYTES + usize::try_from(length).unwrap_or(0))
}

/// A broker may cut the last batch short, which does not count as damage.
pub fn check(mut bytes: Bytes, mut next: Position, high_watermark: i64) -> Checked {
    let mut entries = Vec::new();
    while let Some(size) = claimed_size(&bytes).filter(|size| *size <= bytes.len()) {
        entries.push(Fetched::parse(bytes.split_to(size)));
    }
    let (mut entries, mut checked) = (entries.into_iter(), Checked::default());
    while let Some(entry) = entries.next() {
        match entry {
            Ok(batch) if fits(&batch.offsets, next, entries.as_slice(), high_watermark) => {
                if let Some(damage) = checked.damage.take().filter(|_| batch.offsets.start > next.offset) {
                    let offsets = next.offset..batch.offsets.start;
                    checked.damage = Some(Damage { offsets, is_end_guessed: false, ..damage });
                    break;
                }
                next = Position { offset: batch.offsets.end, is_boundary: true };
                checked.sound.push(batch);
            }
            unfit => {
                let damage = unfit.map_or_else(|damage| damage, |batch| Damage::of(batch.bytes, MISPLACED));
                checked.damage.get_or_insert(damage.at(next.offset));
            }
        }
    }
    checked
}

fn fits(
    offsets: &Range<i64>,
    next: Position,
    later: &[Result<Fetched, Damage>],
    high_watermark: i64,
) -> bool {
    let lowest_start = if next.is_boundary { next.offset } else { 0 };
    if offsets.start < lowest_start || offsets.end <= next.offset.max(offsets.start) {
        return false;
    }
    if offsets.start == next.offset {
        return true;
    }
    // A broker notes its high watermark before it reads, so newer batches may begin right there.
    if (0..offsets.end).contains(&high_watermark) && offsets.start != high_watermark {
        return false;
    }
    let later = |at: usize| Some(&later.get(at)?.as_ref().ok()?.offsets);
    let Some(overlapping) = later(0).filter(|following| following.start < offsets.end) else { return true };
    // One of the two batches has wrong offsets. A batch that ends where the next one begins is correct.
    let other_is_right = overlapping.end == later(1).map_or(high_watermark, |third| third.start);
    !other_is_right && offsets.start < next.offset
}

pub fn reason(error: &BatchError) -> &'static str {
    match error {
        BatchError::Checksum => "the batch fails its checksum",
        BatchError::Compression(_) => "the batch cannot be decompressed, or expands too far",
        BatchError::UnknownCodec => "the batch names an unknown compression codec",
        BatchError::Format(_) => "the batch has an unknown format",
        BatchError::Truncated | BatchError::Record => "a record in the batch is malformed",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::wire::batch::samples::{batch, bytes};

    const START: Position = Position { offset: 0, is_boundary: true };

    /// Batches of two records at these base offsets.
    fn log(bases: &[i64]) -> Vec<Vec<u8>> {
        let at = |base: &i64| {
            let mut batch = batch(0, &["a", "b"]);
            batch.header.base_offset = *base;
            bytes(&batch)
        };
        bases.iter().map(at).collect()
    }

    fn outline(batches: &[Vec<u8>], high_watermark: i64) -> (Vec<i64>, Option<Range<i64>>) {
        let checked = check(batches.concat().into(), START, high_watermark);
        let starts = checked.sound.iter().map(|batch| batch.offsets.start).collect();
        (starts, checked.damage.map(|damage| damage.offsets))
    }

    #[test]
    fn holes_from_compaction_and_batches_newer_than_the_high_watermark_are_sound() {
        assert_eq!(outline(&log(&[4, 6, 20]), 22), (vec![4, 6, 20], None));
        assert_eq!(outline(&log(&[0, 10, 12]), 10), (vec![0, 10, 12], None));
    }

    #[test]
    fn any_flipped_bit_in_a_batch_costs_exactly_that_batch() {
        const LENGTH_AND_EPOCH: Range<usize> = 8..16;
        let sound = log(&[0, 2, 4, 6, 8]);
        for (at, bit) in (0..sound[2].len()).flat_map(|at| (0..8).map(move |bit| (at, bit))) {
            let mut batches = sound.clone();
            batches[2][at] ^= 1 << bit;
            if !LENGTH_AND_EPOCH.contains(&at) {
                assert_eq!(outline(&batches, 10), (vec![0, 2], Some(4..6)), "byte {at}, bit {bit}");
            }
        }
    }
}
