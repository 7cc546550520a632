//! A topic one record at a time: partitions merged by time, each in its own order, with no repeat.
//!
//! A read ends on a position and never on an expected count, since compaction and transactions
//! leave holes between offsets.

mod lane;
mod spool;
mod window;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;

use super::fetcher::{Fetcher, Isolation, Wants};
use super::{Cursor, Gaps, IsCancelled, Progress, Reading, Record, RecordRef};
use crate::cluster::{Cluster, ClusterError, Trouble};
use crate::limits::{FETCH_REPLY_BYTES, MERGE_BYTES, MERGE_RECORDS_MAX, PAGE_FETCH_BYTES_MIN};
use lane::{LOOKAHEAD, Lane, Turn};
use spool::Spool;
use window::Window;

/// Picks the wanted ones among records.
pub trait Sieve {
    /// Their places in `records`, in order.
    fn pick(&mut self, records: &[RecordRef<'_>]) -> Result<Vec<usize>, ClusterError>;
}

/// How a caller means to page.
pub struct Paging<'a> {
    /// Only sizes the reads: fewer or more records may be taken.
    pub expected: usize,
    pub sieve: Option<&'a mut dyn Sieve>,
    pub on_progress: &'a mut dyn FnMut(Progress),
    pub is_cancelled: IsCancelled<'a>,
}

struct Pager<'a> {
    paging: Paging<'a>,
    is_backwards: bool,
    fetcher: Fetcher<'a>,
    spool: Spool,
    lanes: HashMap<i32, Lane>,
    turns: BTreeSet<Turn>,
    low_lanes: BTreeSet<i32>,
    /// What a forward read may bring of each partition. It grows, so that a first page comes at once.
    bytes_each: usize,
    progress: Progress,
    gaps: Gaps,
}

impl Cluster {
    /// Hands over records until `take` answers false, the cursor ends or it is cancelled. Returns
    /// what is left, with the gaps in what was passed.
    pub fn page<'a>(
        &'a self,
        cursor: &Cursor,
        paging: Paging<'a>,
        mut take: impl FnMut(Record) -> Result<bool, ClusterError>,
    ) -> Result<Reading<Cursor>, ClusterError> {
        /// Nothing is known yet about the size of the records.
        const FIRST_WIDTH_MAX: usize = 200;
        let lane_count = cursor.unread.len().max(1);
        let width =
            (paging.expected / lane_count).saturating_mul(2).min(paging.expected).clamp(4, FIRST_WIDTH_MAX);
        let lane = |(number, unread): (&i32, &std::ops::Range<i64>)| {
            (*number, Lane::new(unread.clone(), width as i64))
        };
        let lanes: HashMap<i32, Lane> = cursor.unread.iter().map(lane).collect();
        let mut pager = Pager {
            is_backwards: cursor.is_backwards,
            fetcher: Fetcher::new(self, cursor, Isolation::Decided, paging.is_cancelled),
            paging,
            spool: Spool::default(),
            turns: lanes
                .iter()
                .filter_map(|(number, lane)| lane.turn(*number, cursor.is_backwards))
                .collect(),
            lanes,
            low_lanes: BTreeSet::new(),
            bytes_each: (FETCH_REPLY_BYTES / 8 / lane_count).max(PAGE_FETCH_BYTES_MIN),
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
            let Some(lane) = self.lanes.get_mut(&turn.partition) else { continue };
            let next = lane.ready.pop_front();
            self.turns.extend(lane.turn(turn.partition, self.is_backwards));
            self.low_lanes.extend(lane.is_low().then_some(turn.partition));
            self.paging.expected = self.paging.expected.saturating_sub(1);
            return next.map(|(_, stored)| stored.load(turn.partition).map_err(spool_failure)).transpose();
        }
        Ok(None)
    }

    fn finish(mut self, cursor: &Cursor) -> Result<Reading<Cursor>, ClusterError> {
        let mut rest = cursor.clone();
        rest.unread =
            self.lanes.iter().map(|(number, lane)| (*number, lane.left(self.is_backwards))).collect();
        // What was only read ahead belongs to the next page.
        let passed = rest.read_since(cursor).unread;
        self.gaps.retain(|number, gap| gap.start < passed[&number].end && passed[&number].start < gap.end);
        for (number, lane) in &self.lanes {
            self.gaps.undecided +=
                lane.undecided.range(passed[number].clone()).map(|(_, count)| count).sum::<u64>();
        }
        self.gaps.merge(cursor.gaps.clone());
        self.gaps.merge(self.fetcher.finish()?);
        Ok(Reading::new(rest, self.gaps))
    }

    /// Reads the lanes whose turn has come, and with them those that will need it soon.
    fn refill(&mut self) -> Result<(), ClusterError> {
        let due = self.turns.iter().take_while(|turn| turn.needs_reading).map(|turn| turn.partition);
        let numbers = due.chain(std::mem::take(&mut self.low_lanes));
        let mut windows: BTreeMap<i32, Window> =
            numbers.map(|number| (number, self.window(number))).collect();
        self.read(&mut windows)?;
        if (self.paging.is_cancelled)() {
            return Ok(());
        }
        let bytes_wanted = (MERGE_BYTES / self.lanes.len()).clamp(PAGE_FETCH_BYTES_MIN, FETCH_REPLY_BYTES);
        self.bytes_each = (self.bytes_each * 2).min(bytes_wanted);
        for (number, window) in windows {
            let Some(lane) = self.lanes.get_mut(&number) else { continue };
            lane.turn(number, self.is_backwards).map(|turn| self.turns.remove(&turn));
            window.close(lane, bytes_wanted);
            self.turns.extend(lane.turn(number, self.is_backwards));
        }
        Ok(())
    }

    fn window(&self, number: i32) -> Window {
        let (lane, lane_count, expected) = (&self.lanes[&number], self.lanes.len(), self.paging.expected);
        let room = match lane.filled_to {
            // A record that is dropped would be searched and counted twice.
            _ if self.paging.sieve.is_some() => usize::MAX,
            None => (expected / lane_count).saturating_mul(2),
            Some(_) => expected,
        };
        Window::new(lane, self.is_backwards, room.min(MERGE_RECORDS_MAX / lane_count) + 2 * LOOKAHEAD)
    }

    fn read(&mut self, windows: &mut BTreeMap<i32, Window>) -> Result<(), ClusterError> {
        let mut wants: Wants =
            windows.iter().map(|(number, window)| (*number, window.offsets.clone())).collect();
        let mut bytes_each = self.bytes_each;
        while !wants.is_empty() && !(self.paging.is_cancelled)() {
            for mut chunk in self.fetcher.advance(&mut wants, bytes_each)? {
                let number = chunk.partition;
                let (Some(window), Some(lane)) = (windows.get_mut(&number), self.lanes.get_mut(&number))
                else {
                    continue;
                };
                window.fit_to(&mut chunk, lane);
                let left_out = chunk.visit(|records| {
                    let picked = match &mut self.paging.sieve {
                        Some(sieve) => sieve.pick(records)?,
                        None => (0..records.len()).collect(),
                    };
                    window.add(records, &picked, &self.spool).map_err(spool_failure)
                })?;
                lane.undecided.extend(left_out.undecided);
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
        "Cannot use a temporary file in {} to merge the partitions: {error}. Make room there, or read fewer messages.",
        folder.display()
    );
    ClusterError::new(Trouble::Refused, message)
}
