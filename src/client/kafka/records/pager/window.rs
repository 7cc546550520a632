//! A stretch of one partition while it is read for a merge.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;

use super::queue::{LOOKAHEAD, PartitionQueue, Time};
use super::spool::{Spool, Stored};
use crate::client::kafka::records::chunk::Chunk;
use crate::client::kafka::records::record::RecordRef;

pub struct Window {
    pub offsets: Range<i64>,
    is_backwards: bool,
    /// How many records the window keeps. If more are fetched, it shrinks at its far end.
    capacity: usize,
    is_full: bool,
    /// In offset order, like the times below.
    records: VecDeque<(Time, Stored)>,
    /// The times of the records at the window's far end, matching or not.
    far_times: VecDeque<Time>,
    fetched_bytes: usize,
}

impl Window {
    /// A forward window takes whatever one fetch brings. A backward one has to guess where to begin.
    pub fn new(queue: &PartitionQueue, is_backwards: bool, capacity: usize) -> Self {
        let Range { start, end } = queue.unread;
        let start = if is_backwards { start.max(end.saturating_sub(queue.width)) } else { start };
        let (records, far_times) = Default::default();
        Self {
            offsets: start..end,
            is_backwards,
            capacity,
            is_full: false,
            records,
            far_times,
            fetched_bytes: 0,
        }
    }

    /// Aligns the window with the batches that were fetched, so that no batch has to be fetched twice.
    pub fn fit_to(&mut self, chunk: &mut Chunk, queue: &PartitionQueue) {
        if !self.is_backwards && !self.is_full {
            self.offsets.end = chunk.offsets.end;
        } else if let Some(first) = chunk.batches.first().filter(|_| self.fetched_bytes == 0)
            && chunk.offsets.start == self.offsets.start
        {
            self.offsets.start = first.offsets.start.clamp(queue.unread.start, self.offsets.start);
            chunk.offsets.start = self.offsets.start;
        }
        self.fetched_bytes += chunk.size_bytes();
    }

    /// `picked` has the indexes of the matching records.
    pub fn add(&mut self, records: &[RecordRef<'_>], mut picked: &[usize], spool: &Spool) -> io::Result<()> {
        let is_backwards = self.is_backwards;
        let time = |record: &RecordRef<'_>| {
            let timestamp = record.timestamp.unwrap_or(-1);
            if is_backwards { !timestamp } else { timestamp }
        };
        if is_backwards {
            self.far_times.extend(records.iter().take(LOOKAHEAD - self.far_times.len()).map(time));
            let surplus = (self.records.len() + picked.len()).saturating_sub(self.capacity);
            let dropped = self.records.drain(..surplus.min(self.records.len())).len();
            (picked, self.is_full) = (&picked[surplus - dropped..], self.is_full || surplus > 0);
        } else {
            self.far_times.extend(records[records.len().saturating_sub(LOOKAHEAD)..].iter().map(time));
            let free = self.capacity - self.records.len();
            if let Some(first_dropped) = picked.get(free).filter(|_| !self.is_full) {
                (self.offsets.end, self.is_full) = (records[*first_dropped].offset, true);
            }
            picked = &picked[..free.min(picked.len())];
        }
        let picked: Vec<&RecordRef<'_>> = picked.iter().map(|at| &records[*at]).collect();
        self.records.extend(picked.iter().map(|record| time(record)).zip(spool.store(&picked)?));
        if let Some((_, first)) = self.records.front().filter(|_| is_backwards && self.is_full) {
            self.offsets.start = first.offset;
        }
        Ok(())
    }

    /// `bytes_wanted` is the target size of the queue's next window.
    pub fn close(mut self, queue: &mut PartitionQueue, bytes_wanted: usize) {
        if self.is_full {
            self.far_times = self.records.iter().map(|(time, _)| *time).collect();
        }
        let length = (self.offsets.end - self.offsets.start) as f64;
        let growth = (bytes_wanted as f64 / self.fetched_bytes.max(1) as f64).min(4.0);
        queue.width = ((length * growth) as i64).max(1);
        if self.is_backwards {
            queue.note_times(self.far_times.into_iter().rev());
            queue.ready.extend(self.records.into_iter().rev());
            queue.unread.end = self.offsets.start;
        } else {
            queue.note_times(self.far_times.into_iter());
            queue.ready.extend(self.records);
            queue.unread.start = self.offsets.end;
        }
        queue.filled_to = Some(queue.ready.len());
    }
}
