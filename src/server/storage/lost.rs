//! What the damaged part of a segment held, as far as it matters to transactions.
//!
//! Without its marker, a transaction would share the outcome of its producer's next one. So a marker that
//! may be lost is written again. It says "commit" only where that is known.

use std::io;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use super::aborted::Aborted;
use super::files::LazyFile;
use super::producers::Producers;
use super::segment::Segment;
use crate::common::limits::FRAME_BYTES_MAX;
use crate::common::wire::batch::{Batch, HEADER_BYTES, NO_TIMESTAMP, PREFIX_BYTES, reframe};
use crate::common::wire::marker::Outcome;

/// A marker grows when compaction gives it a time to go.
const MARKER_BYTES: RangeInclusive<usize> = 78..=87;

pub enum Lost {
    /// One batch, which was no marker.
    Records,
    /// One marker, as its checksum confirms.
    Marker(Batch<'static>),
    Unknown,
}

impl Lost {
    pub fn identify(file: &Arc<LazyFile>, place: Range<u64>) -> io::Result<Self> {
        let size_bytes = (place.end - place.start) as usize;
        if !(HEADER_BYTES..=FRAME_BYTES_MAX).contains(&size_bytes) {
            return Ok(Self::Unknown);
        }
        let mut bytes = vec![0; size_bytes];
        file.read_exact_at(&mut bytes, place.start)?;
        let had_this_length = bytes[8..PREFIX_BYTES] == ((size_bytes - PREFIX_BYTES) as u32).to_be_bytes();
        reframe(&mut bytes);
        if !MARKER_BYTES.contains(&size_bytes) {
            let is_one_batch = had_this_length || Batch::parse(&bytes).is_ok();
            return Ok(if is_one_batch { Self::Records } else { Self::Unknown });
        }
        // At this size, two sound batches differ in at least six bits. So undoing one bit is no guess.
        // The first bit is outside the checksum, which covers the case that nothing needs undoing.
        for bit in 0..size_bytes * 8 {
            let mut tried = bytes.clone();
            tried[bit / 8] ^= 1 << (bit % 8);
            match Batch::parse(&tried) {
                Ok(batch) if batch.header.is_control() => {
                    return Ok(Self::Marker(Batch {
                        header: batch.header,
                        body: batch.body.into_owned().into(),
                    }));
                }
                Ok(_) => return Ok(Self::Records),
                Err(_) => {}
            }
        }
        Ok(Self::Unknown)
    }
}

/// What is known of a log's transactions apart from their markers.
#[derive(Default)]
pub struct Outcomes {
    aborted: Vec<Aborted>,
    still_open: Producers,
    /// Every index was sound, so a transaction that is neither aborted nor open was committed.
    is_complete: bool,
}

/// Markers for a gap in a log.
#[derive(Default)]
pub struct Markers {
    /// In the order in which they are to be written.
    pub aborts: Vec<Batch<'static>>,
    /// Those that matter most come first, since a gap may have too few offsets for all.
    pub commits: Vec<Batch<'static>>,
    /// How many of the commits keep their records out of a later transaction that is aborted or open.
    pub needed_commits: usize,
    /// How many of the aborts are of transactions whose outcome is not known.
    pub unknown: usize,
}

impl Outcomes {
    /// `segments` run to the end of the log, where `producers` are as given.
    pub fn of(segments: &[Segment], producers: &Producers) -> io::Result<Self> {
        let mut outcomes = Self { aborted: Vec::new(), still_open: producers.only_open(), is_complete: true };
        for index in segments.iter().map(|segment| &segment.aborted) {
            if !index.check().is_sound()? {
                outcomes.is_complete = false;
                continue;
            }
            for slot in 0..index.len() {
                outcomes.aborted.extend(index.get(slot)?);
            }
        }
        Ok(outcomes)
    }

    /// For the transactions that `producers` had open where the gap begins.
    pub fn markers_for(&self, gap: &Range<i64>, producers: &Producers) -> Markers {
        let (mut markers, mut aborts, mut commits) = (Markers::default(), Vec::new(), Vec::new());
        for producer in producers.summaries().filter(|producer| producer.open_offset.is_some()) {
            let marker = |outcome: Outcome| outcome.marker(producer.id, producer.epoch, NO_TIMESTAMP);
            let aborted = self.aborted.iter().find(|aborted| {
                aborted.producer_id == producer.id
                    && aborted.first_offset < gap.start
                    && aborted.last_offset >= gap.start
            });
            match aborted {
                _ if self.still_open.open_offset(producer.id).is_some_and(|first| first < gap.start) => {}
                Some(aborted) if aborted.last_offset >= gap.end => {}
                Some(aborted) => aborts.push((aborted.last_offset, marker(Outcome::Abort))),
                None if self.is_complete => {
                    commits.push((self.next_uncommitted(producer.id, gap.start), marker(Outcome::Commit)));
                }
                None => {
                    aborts.push((gap.end, marker(Outcome::Abort)));
                    markers.unknown += 1;
                }
            }
        }
        // No marker may land later than it was, where the index has its producer's next transaction.
        aborts.sort_by_key(|(offset, _)| *offset);
        markers.aborts = aborts.into_iter().map(|(_, marker)| marker).collect();
        commits.sort_by_key(|(next, _)| next.unwrap_or(i64::MAX));
        markers.needed_commits = commits.iter().filter(|(next, _)| next.is_some()).count();
        markers.commits = commits.into_iter().map(|(_, marker)| marker).collect();
        markers
    }

    /// Where the producer's first aborted or open transaction from `offset` on begins.
    fn next_uncommitted(&self, producer_id: i64, offset: i64) -> Option<i64> {
        let aborted = self.aborted.iter().filter(|aborted| aborted.producer_id == producer_id);
        let firsts =
            aborted.map(|aborted| aborted.first_offset).chain(self.still_open.open_offset(producer_id));
        firsts.filter(|first| *first >= offset).min()
    }
}
