//! Deleting from the front of a log: by age, by size, or on request.

use std::io;

use super::log::Log;
use super::segment::Segment;
use crate::common::limits::NEW_SEGMENT_KEPT_MS;

pub const START_OFFSET_FILE: &str = "start-offset";

#[derive(Debug, Clone, Copy, Default)]
pub struct Retention {
    pub age: Option<Age>,
    pub size: Option<SizeLimit>,
}

#[derive(Debug, Clone, Copy)]
pub enum Age {
    /// Kafka's rule: a segment goes when its newest timestamp is this many milliseconds old. After a write
    /// it stays that long too, up to [`NEW_SEGMENT_KEPT_MS`].
    ByTimestamp(i64),
    /// A record goes this many milliseconds after it was stored, whatever its segment holds.
    ByArrival(i64),
}

#[derive(Debug, Clone, Copy)]
pub enum SizeLimit {
    /// Kafka's rule: a segment goes if at least this many bytes remain.
    KeepAtLeast(u64),
    /// Segments go until the log is within this many bytes. One that is a large part of that,
    /// as from a looser plan, goes by Kafka's rule: it may hold nearly every record.
    StayWithin(u64),
}

impl SizeLimit {
    /// A cap holds strictly for segments of which at least this many fit into it.
    pub const SEGMENTS_MIN: u64 = 16;
}

impl Log {
    /// Whether anything was deleted.
    pub fn apply_retention(&mut self, retention: &Retention, now_ms: i64) -> io::Result<bool> {
        let by_age = match retention.age {
            _ if self.segments.is_empty() => return Ok(false),
            Some(Age::ByTimestamp(ms)) => self.end_of_segments_older_than(ms, now_ms),
            Some(Age::ByArrival(ms)) => self.arrivals.first_younger(ms, now_ms, self.end_offset)?,
            None => None,
        };
        let by_size = retention.size.and_then(|limit| self.end_of_excess(limit));
        by_age.max(by_size).map_or(Ok(false), |offset| self.delete_before(offset))
    }

    fn end_of_segments_older_than(&self, age_ms: i64, now_ms: i64) -> Option<i64> {
        let cutoff_ms = now_ms.saturating_sub(age_ms);
        let write_cutoff_ms = cutoff_ms.max(now_ms.saturating_sub(NEW_SEGMENT_KEPT_MS));
        let summaries = self.segments.iter().map(|segment| &segment.summary);
        let expired = summaries.take_while(|summary| {
            summary.newest_ms().is_some_and(|ms| ms < cutoff_ms)
                && summary.written_ms.is_none_or(|(_, last)| last < write_cutoff_ms)
        });
        expired.last().map(|summary| summary.next_offset)
    }

    fn end_of_excess(&self, limit: SizeLimit) -> Option<i64> {
        let mut remaining = self.size_bytes();
        let must_go = |segment: &&Segment| {
            let before = remaining;
            remaining -= segment.summary.size_bytes;
            match limit {
                SizeLimit::KeepAtLeast(bytes) => remaining >= bytes,
                SizeLimit::StayWithin(bytes)
                    if segment.summary.size_bytes > bytes / SizeLimit::SEGMENTS_MIN =>
                {
                    remaining >= bytes
                }
                SizeLimit::StayWithin(bytes) => before > bytes,
            }
        };
        self.segments.iter().take_while(must_go).last().map(|segment| segment.summary.next_offset)
    }

    /// Makes `offset` the first readable one, durably. Whether that moved the start.
    pub fn delete_before(&mut self, offset: i64) -> io::Result<bool> {
        let offset = offset.min(self.end_offset);
        if offset <= self.start_offset {
            return Ok(false);
        }
        let path = self.dir.join(START_OFFSET_FILE);
        if let Err(error) = self.files.write_json(&path, &offset) {
            // A full disk is when deleting matters most. The last segment waits for the file,
            // since its name is then the only record of where the log ends.
            let sealed_end = self.segments.last().map_or(0, |segment| segment.summary.base_offset);
            let first_kept = self.segments.iter().find(|segment| segment.summary.next_offset > offset);
            self.start_offset =
                self.start_offset.max(first_kept.map_or(sealed_end, |segment| segment.summary.base_offset));
            self.remove_spent_segments()?;
            self.files.write_json(&path, &offset).map_err(|_| error)?;
        }
        self.start_offset = offset;
        self.remove_spent_segments()?;
        self.arrivals.forget_before(offset)?;
        Ok(true)
    }

    pub(super) fn remove_spent_segments(&mut self) -> io::Result<()> {
        let is_spent = |segment: &&Segment| {
            segment.summary.next_offset <= self.start_offset
                && segment.summary.base_offset < self.start_offset
        };
        let spent = self.segments.iter().take_while(is_spent).count();
        self.segments.drain(..spent).try_for_each(|segment| segment.remove())
    }

    /// For a log whose folder is about to go: replies under way keep their files.
    pub fn retire(&mut self) {
        for segment in self.segments.drain(..) {
            segment.log.retire();
        }
        self.start_offset = self.end_offset;
        self.progress.needs_checkpoint = false;
        self.progress.synced_offset = self.end_offset;
        self.progress.checkpoint_offset = self.end_offset;
    }
}
