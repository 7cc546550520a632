//! One partition's log: appending and reading. Its folder appears with the first record.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::arrivals::Arrivals;
use super::checkpoint::Progress;
use super::compaction::Compacted;
use super::files::Files;
use super::producers::Producers;
use super::range::FileRange;
use super::segment::{Segment, Summary, TimedOffset};
use crate::common::wire::batch::{Batch, BatchHeader, NO_TIMESTAMP};
use crate::common::wire::marker::Outcome;

/// When a new segment is started, and how densely one is indexed.
#[derive(Debug, Clone, Copy)]
pub struct SegmentRules {
    pub size_bytes: u64,
    pub span_ms: i64,
    pub jitter_ms: i64,
    pub index_bytes: u64,
    pub index_interval_bytes: u64,
}

pub struct Log {
    pub(super) dir: PathBuf,
    pub(super) files: Arc<Files>,
    /// Oldest first. Only the last one is written to.
    pub(super) segments: Vec<Segment>,
    pub(super) start_offset: i64,
    pub(super) end_offset: i64,
    pub producers: Producers,
    pub(super) arrivals: Arrivals,
    pub(super) progress: Progress,
    pub(super) compacted: Compacted,
    /// Damage that was found, and what was done about it, for the log's owner to report.
    pub findings: Vec<String>,
    /// Opening it lost batches, so a transaction that was open may lack records or an earlier one its marker.
    pub has_lost_batches: bool,
    /// Why the files could not be opened. Such a log looks empty, but must not be treated as empty.
    pub failure: Option<String>,
    /// Where the high watermark stands still, while too few replicas are in sync.
    held_at: Option<i64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Isolation {
    Uncommitted,
    /// Reads stop at the first open transaction, and list the aborted ones.
    Committed,
}

#[derive(Default)]
pub struct Read {
    /// Whole batches.
    pub records: Option<FileRange>,
    /// Nothing lies beyond these records yet, so waiting for more makes sense.
    pub reaches_end: bool,
    /// The producer id and first offset of the aborted transactions among the records.
    pub aborted: Vec<(i64, i64)>,
}

impl Log {
    pub fn empty(files: &Arc<Files>, dir: PathBuf) -> Self {
        Self {
            arrivals: Arrivals::empty(files, &dir),
            dir,
            files: files.clone(),
            segments: Vec::new(),
            start_offset: 0,
            end_offset: 0,
            producers: Producers::default(),
            progress: Progress::default(),
            compacted: Compacted::default(),
            findings: Vec::new(),
            has_lost_batches: false,
            failure: None,
            held_at: None,
        }
    }

    pub fn start_offset(&self) -> i64 {
        self.start_offset
    }

    pub fn end_offset(&self) -> i64 {
        self.end_offset
    }

    /// Keeps readers from seeing what is appended from now on, or lets them see it.
    pub fn set_held(&mut self, is_held: bool) {
        self.held_at = is_held.then(|| self.held_at.unwrap_or(self.end_offset));
    }

    /// Where a reader's view of the log ends: the high watermark, or for committed reads the last stable offset.
    pub fn visible_end(&self, isolation: Isolation) -> i64 {
        let first_open = self.producers.first_open_offset().filter(|_| isolation == Isolation::Committed);
        let stops = first_open.into_iter().chain(self.held_at);
        stops.min().map_or(self.end_offset, |offset| offset.max(self.start_offset))
    }

    pub fn size_bytes(&self) -> u64 {
        self.segments.iter().map(|segment| segment.summary.size_bytes).sum()
    }

    /// For a range that [`Self::read`] has just returned.
    pub fn offset_after(&self, range: &FileRange) -> Option<i64> {
        let segment = self.segments.iter().rfind(|segment| Arc::ptr_eq(&segment.log, &range.file))?;
        segment.offset_at(range.position + range.size_bytes as u64).ok()
    }

    /// Makes a log that was never written to begin at this offset.
    pub fn begin_at(&mut self, offset: i64) -> io::Result<()> {
        (self.end_offset, self.progress.checkpoint_offset) = (offset, offset);
        self.start_segment()?;
        self.delete_before(offset).map(drop)
    }

    /// Gives the batch its offsets and hands it to the OS. After an error nothing of it is stored.
    pub fn append(&mut self, batch: &mut Batch<'_>, rules: &SegmentRules, now_ms: i64) -> io::Result<()> {
        batch.header.base_offset = self.end_offset;
        if self.needs_new_segment(&batch.header, rules, now_ms) {
            self.start_segment()?;
        }
        self.arrivals.note(self.end_offset, now_ms)?;
        let segment = self.segments.last_mut().expect("a segment was just ensured");
        segment.append(batch, rules.index_interval_bytes)?;
        segment.summary.note_written(now_ms);
        self.end_offset = segment.summary.next_offset;
        if let Some(aborted) = self.producers.record(&batch.header, Outcome::of(batch), now_ms) {
            segment.index_aborted(aborted);
        }
        if self.progress.checkpoint_offset == batch.header.base_offset {
            self.progress.checkpoint_ms = now_ms;
        }
        self.progress.bytes_since_checkpoint += batch.header.size_bytes as u64;
        Ok(())
    }

    fn needs_new_segment(&self, header: &BatchHeader, rules: &SegmentRules, now_ms: i64) -> bool {
        let Some(segment) = self.segments.last() else { return true };
        let summary = &segment.summary;
        let latest_ms = if summary.first_timestamp < 0 { now_ms } else { header.max_timestamp };
        let span_ms = latest_ms.saturating_sub(summary.oldest_ms().unwrap_or(latest_ms));
        summary.size_bytes > 0
            && (summary.size_bytes + header.size_bytes as u64 > rules.size_bytes
                || span_ms > rules.span_ms - self.jitter_ms(summary, rules)
                || segment.index_bytes() >= rules.index_bytes
                || header.last_offset() - summary.base_offset > i32::MAX.into())
    }

    /// Differs between segments and partitions, and stays the same for each.
    fn jitter_ms(&self, summary: &Summary, rules: &SegmentRules) -> i64 {
        match rules.jitter_ms.min(rules.span_ms) {
            ..=0 => 0,
            most => {
                let hash =
                    BuildHasherDefault::<DefaultHasher>::new().hash_one((&self.dir, summary.base_offset));
                (hash % most as u64) as i64
            }
        }
    }

    pub(super) fn start_segment(&mut self) -> io::Result<()> {
        match self.segments.last_mut() {
            Some(sealed) => {
                sealed.cut_torn_tail()?;
                sealed.index_max_timestamp();
                sealed.write_indexes()?;
            }
            None => self.files.disk.create_dir_all(&self.dir)?,
        }
        let mut segment = Segment::new(&self.files, &self.dir, Summary::empty(self.end_offset));
        // Kafka's tools expect both indexes beside a log, even empty.
        segment.write_indexes()?;
        segment.log.append(&mut [])?;
        self.segments.push(segment);
        self.carry_check_over();
        self.compacted.held_from = None;
        self.progress.has_new_files = true;
        // Only a checkpoint lets a start tell damage to a sealed segment from power loss.
        self.progress.needs_checkpoint |= self.segments.len() > 1;
        Ok(())
    }

    /// Up to `max_bytes` from the batch that holds `offset`. If that batch alone is larger,
    /// it is returned only when `at_least_one` is set.
    pub fn read(
        &self,
        offset: i64,
        max_bytes: usize,
        at_least_one: bool,
        isolation: Isolation,
    ) -> io::Result<Read> {
        let end_offset = self.visible_end(isolation);
        let first = self.segments.partition_point(|segment| segment.summary.next_offset <= offset);
        for segment in self.segments[first..].iter().take_while(|_| offset < end_offset) {
            self.check(segment)?;
            let Some((mut range, first_batch_bytes)) = segment.range_from(offset, end_offset)? else {
                continue;
            };
            if end_offset < segment.summary.next_offset {
                let hidden_bytes =
                    segment.range_from(end_offset, end_offset)?.map_or(0, |(hidden, _)| hidden.size_bytes);
                range.size_bytes = range.size_bytes.saturating_sub(hidden_bytes);
            }
            let allowed = if at_least_one { max_bytes.max(first_batch_bytes) } else { max_bytes };
            let reaches_end = range.size_bytes <= allowed && segment.summary.next_offset >= end_offset;
            if range.size_bytes.min(allowed) < first_batch_bytes {
                return Ok(Read { reaches_end, ..Default::default() });
            }
            if range.size_bytes > allowed {
                range.size_bytes = allowed;
                segment.trim(&mut range);
            }
            let mut aborted = Vec::new();
            if isolation == Isolation::Committed {
                let beyond = segment.offset_at(range.position + range.size_bytes as u64)?.min(end_offset);
                let overlapping = self.aborted_within(offset..beyond)?;
                aborted.extend(overlapping.iter().map(|found| (found.producer_id, found.first_offset)));
            }
            return Ok(Read { records: Some(range), reaches_end, aborted });
        }
        Ok(Read { reaches_end: true, ..Default::default() })
    }

    /// The first record whose time is at or after `timestamp`.
    pub fn find_time(&self, timestamp: i64) -> io::Result<Option<TimedOffset>> {
        self.find_time_within(timestamp, None)
    }

    /// With `tolerance_ms` the answer is an estimate, which is not worth checking a whole segment for.
    pub fn find_time_within(
        &self,
        timestamp: i64,
        tolerance_ms: Option<i64>,
    ) -> io::Result<Option<TimedOffset>> {
        let late_enough = self.segments.iter().filter(|segment| segment.summary.max_timestamp >= timestamp);
        let mut found = late_enough.map(|segment| {
            if tolerance_ms.is_none() || segment.log.is_suspect() {
                self.check(segment)?;
            }
            segment.find_time(timestamp, self.start_offset, tolerance_ms)
        });
        found.find_map(Result::transpose).transpose()
    }

    /// It may be that of a deleted record.
    pub fn greatest_time_stored(&self) -> i64 {
        self.segments.iter().map(|segment| segment.summary.max_timestamp).max().unwrap_or(NO_TIMESTAMP)
    }

    pub fn find_greatest_time(&self) -> io::Result<Option<TimedOffset>> {
        if let Some(found) = self.find_time(self.greatest_time_stored())? {
            return Ok(Some(found));
        }
        // The record that had it is deleted, though its segment is still here.
        let mut greatest = NO_TIMESTAMP;
        for segment in &self.segments {
            greatest = greatest.max(segment.greatest_time(self.start_offset)?);
        }
        self.find_time(greatest)
    }
}
