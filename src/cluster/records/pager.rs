//! A topic one record at a time: partitions merged by time, each in its own order, with no gap or
//! repeat.
//!
//! A read ends on a position and never on an expected count, since compaction and transactions
//! leave holes between offsets.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use super::fetcher::{Fetcher, Wants};
use super::{Cursor, IsCancelled, Record, RecordRef};
use crate::cluster::{Cluster, ClusterError};
use crate::limits::{FETCH_REPLY_BYTES, PAGE_BYTES_MAX, PAGE_FETCH_BYTES_MIN, WINDOW_OFFSETS_MAX};

/// Picks the wanted ones among records.
pub trait Sieve {
    /// Their places in `records`, in order.
    fn pick(&mut self, records: &[RecordRef<'_>]) -> Result<Vec<usize>, ClusterError>;
}

pub struct Pager<'a> {
    cursor: Cursor,
    fetcher: Fetcher<'a>,
    is_cancelled: IsCancelled<'a>,
    sieve: Option<&'a mut dyn Sieve>,
    lanes: BTreeMap<i32, Lane>,
    /// How many records the caller means to take.
    expected: usize,
}

/// One partition during a merge.
struct Lane {
    unread: Range<i64>,
    /// Read but not yet handed out, next first.
    ready: VecDeque<Record>,
    /// How many offsets the next read spans. It grows, to get across holes.
    width: i64,
    /// The time up to which a sieve has found nothing more, so that other lanes need not wait for
    /// this one to be read to its end.
    sifted_to: Option<i64>,
}

/// A stretch of one partition being read.
struct Window {
    offsets: Range<i64>,
    records: VecDeque<Record>,
    size_bytes: usize,
    is_full: bool,
    /// The timestamp at its far end.
    far_time: Option<i64>,
}

impl Cluster {
    /// `expected` only sizes the reads: fewer or more records may be taken.
    pub fn pager<'a>(
        &'a self,
        cursor: Cursor,
        expected: usize,
        sieve: Option<&'a mut dyn Sieve>,
        is_cancelled: IsCancelled<'a>,
    ) -> Pager<'a> {
        let expected = expected.clamp(4, 10_000);
        let width = (2 * expected / cursor.unread.len().max(1)).clamp(4, expected) as i64;
        let lane = |unread: &Range<i64>| Lane {
            unread: unread.clone(),
            ready: VecDeque::new(),
            width,
            sifted_to: None,
        };
        Pager {
            lanes: cursor.unread.iter().map(|(number, unread)| (*number, lane(unread))).collect(),
            fetcher: Fetcher::new(self, &cursor, is_cancelled),
            cursor,
            is_cancelled,
            sieve,
            expected,
        }
    }
}

impl Pager<'_> {
    /// `None` at the end, or once it is cancelled.
    pub fn next_record(&mut self) -> Result<Option<Record>, ClusterError> {
        let is_backwards = self.cursor.is_backwards;
        // The lowest comes first.
        let rank = |time: i64, number: i32| match is_backwards {
            true => (!time, !number),
            false => (time, number),
        };
        while !(self.is_cancelled)() {
            let head = |(number, lane): (&i32, &Lane)| {
                Some((rank(lane.ready.front()?.timestamp.unwrap_or(-1), *number), *number))
            };
            let best = self.lanes.iter().filter_map(head).min();
            let may_come_first = |number: i32, lane: &Lane| {
                lane.ready.is_empty()
                    && !lane.unread.is_empty()
                    && lane.sifted_to.zip(best).is_none_or(|(time, (best, _))| rank(time, number) < best)
            };
            let behind: Vec<i32> = self
                .lanes
                .iter()
                .filter(|(number, lane)| may_come_first(**number, lane))
                .map(|(number, _)| *number)
                .collect();
            if behind.is_empty() {
                return Ok(best.and_then(|(_, number)| self.lanes.get_mut(&number)?.ready.pop_front()));
            }
            self.refill(&behind)?;
        }
        Ok(None)
    }

    /// Yields what this pager has not handed out.
    pub fn into_cursor(mut self) -> Cursor {
        for (number, lane) in self.lanes {
            let left = match lane.ready.front() {
                Some(next) if self.cursor.is_backwards => lane.unread.start..next.offset + 1,
                Some(next) => next.offset..lane.unread.end,
                None => lane.unread,
            };
            self.cursor.unread.insert(number, left);
        }
        self.cursor
    }

    fn refill(&mut self, numbers: &[i32]) -> Result<(), ClusterError> {
        let is_backwards = self.cursor.is_backwards;
        let window = |lane: &Lane| {
            let Range { start, end } = lane.unread;
            let offsets = match is_backwards {
                true => start.max(end.saturating_sub(lane.width))..end,
                false => start..end.min(start.saturating_add(lane.width)),
            };
            Window { offsets, records: VecDeque::new(), size_bytes: 0, is_full: false, far_time: None }
        };
        let mut windows: BTreeMap<i32, Window> =
            numbers.iter().map(|number| (*number, window(&self.lanes[number]))).collect();
        let mut wants: Wants =
            windows.iter().map(|(number, window)| (*number, window.offsets.clone())).collect();
        let room = (self.expected, PAGE_BYTES_MAX / self.lanes.len());
        let mut bytes_each = (FETCH_REPLY_BYTES / 4 / numbers.len()).max(PAGE_FETCH_BYTES_MIN);
        while !wants.is_empty() {
            if (self.is_cancelled)() {
                return Ok(());
            }
            for chunk in self.fetcher.advance(&mut wants, bytes_each)? {
                let Some(window) = windows.get_mut(&chunk.partition) else { continue };
                chunk.visit(|records| {
                    let picked = match &mut self.sieve {
                        Some(sieve) => sieve.pick(records)?,
                        None => (0..records.len()).collect(),
                    };
                    window.add(records, &picked, is_backwards, room);
                    Ok(())
                })?;
                if chunk.offsets.end >= window.offsets.end {
                    wants.remove(&chunk.partition);
                }
            }
            bytes_each = (bytes_each * 2).min(FETCH_REPLY_BYTES);
        }
        for (number, window) in windows {
            if let Some(lane) = self.lanes.get_mut(&number) {
                lane.take(window, is_backwards, self.sieve.is_some());
            }
        }
        Ok(())
    }
}

impl Lane {
    fn take(&mut self, window: Window, is_backwards: bool, is_sifted: bool) {
        let length = window.offsets.end - window.offsets.start;
        self.width = match () {
            () if window.is_full => length.max(1),
            // Reading across a hole costs nothing, however wide it is.
            () if window.far_time.is_none() => self.width.saturating_mul(4),
            () => self.width.saturating_mul(4).min(WINDOW_OFFSETS_MAX),
        };
        self.sifted_to = window.far_time.filter(|_| is_sifted).or(self.sifted_to);
        self.ready = window.records;
        if is_backwards {
            self.ready.make_contiguous().reverse();
            self.unread.end = window.offsets.start;
        } else {
            self.unread.start = window.offsets.end;
        }
    }
}

impl Window {
    /// One that would hold more than `room`, in records and bytes, shrinks at its far end.
    fn add(&mut self, records: &[RecordRef<'_>], picked: &[usize], is_backwards: bool, room: (usize, usize)) {
        let time = |record: Option<&RecordRef<'_>>| record.map(|record| record.timestamp.unwrap_or(-1));
        self.far_time =
            if is_backwards { self.far_time.or(time(records.first())) } else { time(records.last()) };
        for record in picked.iter().map(|at| &records[*at]) {
            if record.offset >= self.offsets.end {
                break;
            }
            let record = record.owned();
            self.size_bytes += record.memory_bytes();
            self.records.push_back(record);
            while self.records.len() > 1 && (self.records.len() > room.0 || self.size_bytes > room.1) {
                let Some(dropped) =
                    (if is_backwards { self.records.pop_front() } else { self.records.pop_back() })
                else {
                    break;
                };
                self.size_bytes -= dropped.memory_bytes();
                self.is_full = true;
                match is_backwards {
                    true => self.offsets.start = dropped.offset + 1,
                    false => self.offsets.end = dropped.offset,
                }
            }
        }
        if self.is_full {
            let far = if is_backwards { self.records.front() } else { self.records.back() };
            self.far_time = far.map(|record| record.timestamp.unwrap_or(-1));
        }
    }
}
