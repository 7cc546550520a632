//! Rewriting a damaged segment from its sound batches. The damaged file is kept beside it.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use super::cursor::{Cursor, SCAN_READ_AHEAD, is_damage};
use super::files::{Files, LazyFile};
use super::log::SegmentRules;
use super::lost::{Lost, Markers, Outcomes};
use super::order::OffsetOrder;
use super::producers::Producers;
use super::segment::Segment;
use crate::common::units::count_of;
use crate::common::wire::batch::{Batch, BatchHeader};
use crate::common::wire::compression::Codec;
use crate::common::wire::marker::Outcome;

pub(super) struct Salvage<'a> {
    pub files: &'a Files,
    pub file: &'a Arc<LazyFile>,
    pub rules: &'a SegmentRules,
    pub order: OffsetOrder,
    /// The segment once reached this offset. Later batches are kept only if none before them is lost.
    pub owed_offset: i64,
    pub outcomes: &'a Outcomes,
}

/// The new segment, and what is missing from it.
struct Output<'a> {
    draft: &'a mut Segment,
    rules: &'a SegmentRules,
    producers: Producers,
    leader_epoch: i32,
    lost: Option<Range<i64>>,
    unknown_outcomes: usize,
}

impl Output<'_> {
    fn next_offset(&self) -> i64 {
        self.draft.summary.next_offset
    }

    fn append(&mut self, batch: &Batch<'_>) -> io::Result<()> {
        self.draft.append(batch, self.rules.index_interval_bytes)?;
        self.leader_epoch = batch.header.leader_epoch;
        if let Some(aborted) = self.producers.record(&batch.header, Outcome::of(batch), 0) {
            self.draft.index_aborted(aborted);
        }
        Ok(())
    }

    fn append_next(&mut self, mut batch: Batch<'_>) -> io::Result<()> {
        (batch.header.base_offset, batch.header.leader_epoch) = (self.next_offset(), self.leader_epoch);
        self.append(&batch)
    }

    /// A batch without records, as compaction leaves, so that readers step over the gap and no offset is given twice.
    fn fill_up_to(&mut self, end: i64) -> io::Result<()> {
        if self.next_offset() >= end {
            return Ok(());
        }
        let mut header = BatchHeader::default();
        header.last_offset_delta = i32::try_from(end - self.next_offset() - 1).map_err(io::Error::other)?;
        self.append_next(Batch::pack(header, Codec::None, &[])?)
    }
}

impl Salvage<'_> {
    /// Fills `draft`, and says what was lost, if anything was. `producers` are as the segment's start has them.
    pub fn run(&self, draft: &mut Segment, producers: Producers) -> io::Result<Option<String>> {
        let (file_bytes, mut kept_before) = (self.file.size_bytes()?, i64::MAX);
        loop {
            let (rules, producers) = (self.rules, producers.clone());
            let mut output = Output {
                draft: &mut *draft,
                rules,
                producers,
                leader_epoch: -1,
                lost: None,
                unknown_outcomes: 0,
            };
            if let Some(kept_bytes) = self.fill(&mut output, file_bytes, kept_before)? {
                return self.finding(&output, kept_bytes < file_bytes);
            }
            if draft.summary.size_bytes == 0 {
                return Err(io::Error::other(format!(
                    "{} is damaged, and it is not known which transactions were committed there; restore the file from a backup, or delete the topic",
                    self.file.path.display()
                )));
            }
            // The last sound batch joins the gap, which gives the markers more offsets.
            kept_before = draft.summary.next_offset - 1;
            draft.clear()?;
        }
    }

    /// Returns how many bytes it kept, or `None` if a gap at the end has too few offsets for its markers.
    fn fill(&self, output: &mut Output<'_>, file_bytes: u64, kept_before: i64) -> io::Result<Option<u64>> {
        let mut cursor = Cursor::new(self.file.clone(), 0, file_bytes, SCAN_READ_AHEAD);
        let (mut damaged_from, mut kept_bytes) = (None, 0);
        loop {
            let (position, next_offset) = (cursor.position, output.next_offset());
            match self.order.next_sound(&mut cursor, next_offset) {
                Ok(Some(batch)) if batch.header.last_offset() >= kept_before => {
                    // What the gap held must not be judged by a part of it.
                    damaged_from = None;
                    break;
                }
                Ok(Some(batch)) if damaged_from.is_none() || batch.header.base_offset <= self.owed_offset => {
                    let header = batch.header;
                    let is_bridged = damaged_from.map_or(Ok(true), |from| {
                        self.bridge(output, from..position, header.base_offset, header.base_offset)
                    })?;
                    // Otherwise the batch joins the gap, whose markers need more offsets.
                    if is_bridged {
                        damaged_from = None;
                        output.append(&batch)?;
                        kept_bytes += header.size_bytes as u64;
                    }
                    cursor.skip(&header);
                }
                Err(error) if !is_damage(&error) => return Err(error),
                Err(_) if next_offset < self.owed_offset => {
                    damaged_from.get_or_insert(position);
                    cursor.skip_damage()?;
                }
                _ => break,
            }
        }
        let rest = damaged_from.unwrap_or(cursor.position)..cursor.position;
        Ok(self.bridge(output, rest, self.owed_offset, self.order.next_base)?.then_some(kept_bytes))
    }

    /// Stands in for the `damaged` bytes, up to the offset `end`. False if that needs offsets from `limit` on.
    fn bridge(&self, output: &mut Output<'_>, damaged: Range<u64>, end: i64, limit: i64) -> io::Result<bool> {
        let gap = output.next_offset()..end;
        if gap.is_empty() {
            return Ok(true);
        }
        let markers = match Lost::identify(self.file, damaged)? {
            Lost::Marker(marker) => {
                return output.append_next(marker).and_then(|()| output.fill_up_to(end)).map(|()| true);
            }
            Lost::Records => Markers::default(),
            Lost::Unknown => self.outcomes.markers_for(&gap, &output.producers),
        };
        if markers.aborts.len() as i64 > limit - gap.start {
            return Ok(false);
        }
        let count = markers.aborts.len().max((gap.end - gap.start) as usize);
        let left_out = (markers.aborts.len() + markers.needed_commits).saturating_sub(count);
        for marker in markers.aborts.into_iter().chain(markers.commits).take(count) {
            output.append_next(marker)?;
        }
        output.unknown_outcomes += markers.unknown + left_out;
        output.lost = Some(output.lost.as_ref().map_or(gap.start, |lost| lost.start)..end);
        output.fill_up_to(end).map(|()| true)
    }

    fn finding(&self, output: &Output<'_>, has_left_bytes: bool) -> io::Result<Option<String>> {
        let mut loss = match &output.lost {
            Some(lost) => {
                format!(
                    "records from offset {} to {} are lost, in whole or in part",
                    lost.start,
                    lost.end - 1
                )
            }
            None if has_left_bytes => "no record is lost".to_owned(),
            None => return Ok(None),
        };
        if output.unknown_outcomes > 0 {
            let transactions = count_of(output.unknown_outcomes, "open transaction");
            loss += &format!(
                "; the outcome of {transactions} may have been lost with them, so each of those \
                 transactions counts as aborted"
            );
        }
        let path = &self.file.path;
        Ok(Some(if has_left_bytes {
            format!("a damaged segment was set aside as {}; {loss}", self.files.set_aside(path)?.display())
        } else {
            format!("the end of {} is missing; {loss}", path.display())
        }))
    }
}
