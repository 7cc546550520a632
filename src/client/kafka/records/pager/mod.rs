//! A topic one record at a time: partitions merged by time, each in its own order, with no repeat.
//!
//! A read ends on a position and never on an expected count, since compaction and transactions
//! leave holes between offsets.

mod queue;
mod spool;
mod window;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;

use super::IsCancelled;
use super::cursor::Cursor;
use super::fetcher::{Fetcher, Isolation, OffsetRanges};
use super::gaps::{Gaps, Reading};
use super::record::{Record, RecordRef};
use super::scan::Progress;
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::Cluster;
use crate::common::limits::{FETCH_REPLY_BYTES, MERGE_BYTES, MERGE_RECORDS_MAX, PAGE_FETCH_BYTES_MIN};
use queue::{LOOKAHEAD, PartitionQueue, Turn};
use spool::Spool;
use window::Window;

/// Selects the records that a page is to contain.
pub trait RecordFilter {
    /// Returns the indexes of the matching records, in order.
    fn pick(&mut self, records: &[RecordRef<'_>]) -> Result<Vec<usize>, ClusterError>;
}

/// The options for reading a page.
pub struct Paging<'a> {
    /// How many records the caller expects to take. It only sizes the fetches, and is not a limit.
    pub expected: usize,
    pub filter: Option<&'a mut dyn RecordFilter>,
    pub on_progress: &'a mut dyn FnMut(Progress),
    pub is_cancelled: IsCancelled<'a>,
}

struct Pager<'a> {
    paging: Paging<'a>,
    is_backwards: bool,
    fetcher: Fetcher<'a>,
    spool: Spool,
    queues: HashMap<i32, PartitionQueue>,
    turns: BTreeSet<Turn>,
    low_queues: BTreeSet<i32>,
    /// What a forward read may bring of each partition. It grows, so that a first page comes at once.
    bytes_each: usize,
    progress: Progress,
    gaps: Gaps,
}

impl Cluster {
    /// Passes records to `take` until it returns false, the cursor ends or the read is cancelled. Returns a
    /// cursor over the rest, with the gaps in the part that was read.
    pub fn page<'a>(
        &'a self,
        cursor: &Cursor,
        paging: Paging<'a>,
        mut take: impl FnMut(Record) -> Result<bool, ClusterError>,
    ) -> Result<Reading<Cursor>, ClusterError> {
        /// Nothing is known yet about the size of the records.
        const FIRST_WIDTH_MAX: usize = 200;
        let queue_count = cursor.unread.len().max(1);
        let width =
            (paging.expected / queue_count).saturating_mul(2).min(paging.expected).clamp(4, FIRST_WIDTH_MAX);
        let queue = |(number, unread): (&i32, &std::ops::Range<i64>)| {
            (*number, PartitionQueue::new(unread.clone(), width as i64))
        };
        let queues: HashMap<i32, PartitionQueue> = cursor.unread.iter().map(queue).collect();
        let mut pager = Pager {
            is_backwards: cursor.is_backwards,
            fetcher: Fetcher::new(self, cursor, Isolation::Decided, paging.is_cancelled),
            paging,
            spool: Spool::default(),
            turns: queues
                .iter()
                .filter_map(|(number, queue)| queue.turn(*number, cursor.is_backwards))
                .collect(),
            queues,
            low_queues: BTreeSet::new(),
            bytes_each: (FETCH_REPLY_BYTES / 8 / queue_count).max(PAGE_FETCH_BYTES_MIN),
            progress: Progress { total: cursor.offset_count(), ..Progress::default() },
            gaps: Gaps::default(),
        };
        while let Some(record) = pager.next_record()?
            && take(record)?
        {}
        pager.finish(cursor)
    }
}

impl Pager<'_> {
    fn next_record(&mut self) -> Result<Option<Record>, ClusterError> {
        while let Some(&turn) = self.turns.first()
            && !(self.paging.is_cancelled)()
        {
            if turn.needs_reading {
                self.refill()?;
                continue;
            }
            self.turns.pop_first();
            let Some(queue) = self.queues.get_mut(&turn.partition) else { continue };
            let next = queue.ready.pop_front();
            self.turns.extend(queue.turn(turn.partition, self.is_backwards));
            self.low_queues.extend(queue.is_low().then_some(turn.partition));
            self.paging.expected = self.paging.expected.saturating_sub(1);
            return next.map(|(_, stored)| stored.load(turn.partition).map_err(spool_failure)).transpose();
        }
        Ok(None)
    }

    fn finish(mut self, cursor: &Cursor) -> Result<Reading<Cursor>, ClusterError> {
        let mut rest = cursor.clone();
        rest.unread =
            self.queues.iter().map(|(number, queue)| (*number, queue.left(self.is_backwards))).collect();
        // What was only read ahead belongs to the next page.
        let passed = rest.read_since(cursor).unread;
        self.gaps.retain(|number, gap| gap.start < passed[&number].end && passed[&number].start < gap.end);
        for (number, queue) in &self.queues {
            self.gaps.undecided +=
                queue.undecided.range(passed[number].clone()).map(|(_, count)| count).sum::<u64>();
        }
        self.gaps.merge(cursor.gaps.clone());
        self.gaps.merge(self.fetcher.finish()?);
        Ok(Reading::new(rest, self.gaps))
    }

    /// Reads the queues that the merge is waiting for, together with the queues that are running low.
    fn refill(&mut self) -> Result<(), ClusterError> {
        let due = self.turns.iter().take_while(|turn| turn.needs_reading).map(|turn| turn.partition);
        let numbers = due.chain(std::mem::take(&mut self.low_queues));
        let mut windows: BTreeMap<i32, Window> =
            numbers.map(|number| (number, self.window(number))).collect();
        self.read(&mut windows)?;
        if (self.paging.is_cancelled)() {
            return Ok(());
        }
        let bytes_wanted = (MERGE_BYTES / self.queues.len()).clamp(PAGE_FETCH_BYTES_MIN, FETCH_REPLY_BYTES);
        self.bytes_each = (self.bytes_each * 2).min(bytes_wanted);
        for (number, window) in windows {
            let Some(queue) = self.queues.get_mut(&number) else { continue };
            if let Some(turn) = queue.turn(number, self.is_backwards) {
                self.turns.remove(&turn);
            }
            window.close(queue, bytes_wanted);
            self.turns.extend(queue.turn(number, self.is_backwards));
        }
        Ok(())
    }

    fn window(&self, number: i32) -> Window {
        let (queue, queue_count, expected) = (&self.queues[&number], self.queues.len(), self.paging.expected);
        let capacity = match queue.filled_to {
            // A record that is dropped would be searched and counted twice.
            _ if self.paging.filter.is_some() => usize::MAX,
            None => (expected / queue_count).saturating_mul(2),
            Some(_) => expected,
        };
        Window::new(queue, self.is_backwards, capacity.min(MERGE_RECORDS_MAX / queue_count) + 2 * LOOKAHEAD)
    }

    fn read(&mut self, windows: &mut BTreeMap<i32, Window>) -> Result<(), ClusterError> {
        let mut wants: OffsetRanges =
            windows.iter().map(|(number, window)| (*number, window.offsets.clone())).collect();
        let mut bytes_each = self.bytes_each;
        while !wants.is_empty() && !(self.paging.is_cancelled)() {
            for mut chunk in self.fetcher.advance(&mut wants, bytes_each)? {
                let number = chunk.partition;
                let (Some(window), Some(queue)) = (windows.get_mut(&number), self.queues.get_mut(&number))
                else {
                    continue;
                };
                window.fit_to(&mut chunk, queue);
                let left_out = chunk.visit(|records| {
                    let picked = match &mut self.paging.filter {
                        Some(filter) => filter.pick(records)?,
                        None => (0..records.len()).collect(),
                    };
                    window.add(records, &picked, &self.spool).map_err(spool_failure)
                })?;
                queue.undecided.extend(left_out.undecided);
                self.gaps.merge(left_out.gaps);
                self.progress.done += (chunk.offsets.end - chunk.offsets.start) as u64;
                self.progress.bytes += chunk.size_bytes() as u64;
                if !self.is_backwards {
                    wants.remove(&number);
                }
            }
            (self.paging.on_progress)(Progress {
                done: self.progress.done.min(self.progress.total),
                ..self.progress
            });
            if self.is_backwards {
                bytes_each = (bytes_each * 2).min(FETCH_REPLY_BYTES);
            }
        }
        Ok(())
    }
}

fn spool_failure(error: io::Error) -> ClusterError {
    let folder = std::env::temp_dir();
    let message = format!(
        "Cannot use a temporary file in {} to merge the partitions: {error}. Free some disk space there, or read fewer messages.",
        folder.display()
    );
    ClusterError::new(ErrorKind::Refused, message)
}
