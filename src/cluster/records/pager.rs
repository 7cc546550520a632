//! Pages of a topic: partitions merged by time, each in its own order, with no gap or repeat.
//!
//! A read ends on a position and never on an expected count, since compaction and transactions
//! leave holes between offsets.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::time::{Duration, Instant};

use super::figures::{EARLIEST, LATEST};
use super::reader::{Polled, Reader};
use super::{Cluster, ClusterError, Record};
use crate::limits::{PAGE_BYTES_MAX, PAGE_RECORDS, REQUEST_TIMEOUT};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// Runs backwards; the others run forwards.
    Newest,
    Oldest,
    Offset(i64),
    Time(i64),
}

/// What is left to read. The ends are pinned when it is made, so busy producers cannot prolong it.
#[derive(Debug, Clone)]
pub struct Cursor {
    topic: String,
    backwards: bool,
    unread: BTreeMap<i32, Range<i64>>,
    /// Where each partition ended, and so where a live tail begins.
    pub ends: BTreeMap<i32, i64>,
    /// Partitions that could not be asked, as when they have no leader.
    pub missing: Vec<i32>,
}

impl Cursor {
    pub fn has_more(&self) -> bool {
        self.unread.values().any(|range| !range.is_empty())
    }

    /// Makes a backward cursor yield `offset`, and all before it, again.
    pub fn unread_through(&mut self, partition: i32, offset: i64) {
        if let Some(range) = self.unread.get_mut(&partition) {
            range.end = range.end.max(offset + 1);
        }
    }

    pub fn skip_deleted(&mut self, partition: i32, first_offset: i64) {
        if let Some(range) = self.unread.get_mut(&partition) {
            range.start = range.start.max(first_offset);
        }
    }
}

pub struct Page {
    pub records: Vec<Record>,
    pub next: Cursor,
}

impl Cluster {
    /// `only` limits the cursor to one partition.
    pub fn cursor(&self, topic: &str, only: Option<i32>, start: Start) -> Result<Cursor, ClusterError> {
        let mut listing = self.locate(topic)?;
        listing.topics[0].partitions.retain(|partition| only.is_none_or(|only| only == partition.number));
        let ask = |timestamp: i64| {
            let mut offsets = self.offsets(&listing, timestamp, true);
            match (offsets.found.remove(topic).unwrap_or_default(), offsets.failure) {
                (found, Some(failure)) if found.is_empty() => Err(failure),
                (found, _) => Ok(found),
            }
        };
        let firsts = ask(if let Start::Time(timestamp) = start { timestamp.max(0) } else { EARLIEST })?;
        let mut ends = ask(LATEST)?;
        ends.retain(|partition, _| firsts.contains_key(partition));
        let range = |(&partition, &end): (&i32, &i64)| match (start, firsts[&partition]) {
            // No message is that late.
            (_, ..0) => (partition, end..end),
            (Start::Offset(offset), first) => (partition, offset.max(first)..end),
            (_, first) => (partition, first..end),
        };
        let numbers = listing.topics[0].partitions.iter().map(|partition| partition.number);
        Ok(Cursor {
            topic: topic.to_owned(),
            backwards: start == Start::Newest,
            unread: ends.iter().map(range).collect(),
            missing: numbers.filter(|number| !ends.contains_key(number)).collect(),
            ends,
        })
    }

    pub fn read_page(
        &self,
        mut cursor: Cursor,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<Page, ClusterError> {
        let mut records = Vec::new();
        if !cursor.has_more() {
            return Ok(Page { records, next: cursor });
        }
        let reader = self.reader(&cursor.topic, Duration::from_millis(10))?;
        let first_width = (2 * PAGE_RECORDS / cursor.unread.len()).clamp(4, PAGE_RECORDS) as i64;
        let lane = |unread: Range<i64>| Lane { unread, ready: VecDeque::new(), width: first_width };
        let mut lanes: BTreeMap<i32, Lane> = std::mem::take(&mut cursor.unread)
            .into_iter()
            .map(|(number, unread)| (number, lane(unread)))
            .collect();
        let mut size_bytes = 0;
        while records.len() < PAGE_RECORDS && size_bytes < PAGE_BYTES_MAX && !is_cancelled() {
            if lanes.values().any(Lane::needs_reading) {
                refill(&reader, &mut lanes, cursor.backwards, is_cancelled)?;
                continue;
            }
            let heads = lanes.values_mut().filter_map(|lane| Some((lane.ready.front()?.timestamp, lane)));
            let next = if cursor.backwards {
                heads.max_by_key(|(time, _)| *time)
            } else {
                heads.min_by_key(|(time, _)| *time)
            };
            let Some(record) = next.and_then(|(_, lane)| lane.ready.pop_front()) else { break };
            size_bytes += record.memory_bytes();
            records.push(record);
        }
        cursor.unread =
            lanes.into_iter().map(|(number, lane)| (number, lane.left_over(cursor.backwards))).collect();
        Ok(Page { records, next: cursor })
    }
}

/// One partition during a merge.
struct Lane {
    unread: Range<i64>,
    /// Read but not yet on the page, next first.
    ready: VecDeque<Record>,
    /// How many offsets the next backward read spans. It grows, to get across holes.
    width: i64,
}

impl Lane {
    fn needs_reading(&self) -> bool {
        self.ready.is_empty() && !self.unread.is_empty()
    }

    fn left_over(self, backwards: bool) -> Range<i64> {
        match self.ready.front() {
            Some(next) if backwards => self.unread.start..next.offset + 1,
            Some(next) => next.offset..self.unread.end,
            None => self.unread,
        }
    }
}

/// A stretch of one partition being read.
struct Window {
    offsets: Range<i64>,
    records: VecDeque<Record>,
    size_bytes: usize,
    records_max: usize,
}

impl Window {
    /// Returns whether the window is complete. One that holds too much shrinks at its far end.
    fn add(&mut self, record: Record, backwards: bool, bytes_max: usize) -> bool {
        let next_offset = record.offset + 1;
        if self.offsets.contains(&record.offset) {
            self.size_bytes += record.memory_bytes();
            self.records.push_back(record);
        }
        while self.records.len() > 1 && (self.records.len() > self.records_max || self.size_bytes > bytes_max)
        {
            let Some(dropped) = (if backwards { self.records.pop_front() } else { self.records.pop_back() })
            else {
                break;
            };
            self.size_bytes -= dropped.memory_bytes();
            match backwards {
                true => self.offsets.start = dropped.offset + 1,
                false => self.offsets.end = dropped.offset,
            }
        }
        next_offset >= self.offsets.end
    }
}

fn refill(
    reader: &Reader,
    lanes: &mut BTreeMap<i32, Lane>,
    backwards: bool,
    is_cancelled: &dyn Fn() -> bool,
) -> Result<(), ClusterError> {
    let mut windows = BTreeMap::new();
    for (&number, lane) in lanes.iter_mut().filter(|(_, lane)| lane.needs_reading()) {
        let Range { start, end } = lane.unread;
        let offsets = if backwards { start.max(end.saturating_sub(lane.width))..end } else { start..end };
        let records_max = lane.width.min(PAGE_RECORDS as i64) as usize;
        lane.width = lane.width.saturating_mul(4);
        windows.insert(number, Window { offsets, records: VecDeque::new(), size_bytes: 0, records_max });
    }
    let bytes_max = PAGE_BYTES_MAX / windows.len();
    reader.assign(windows.iter().map(|(number, window)| (*number, window.offsets.start)))?;

    let mut last_progress = Instant::now();
    while !windows.is_empty() && !is_cancelled() {
        let completed = match reader.poll(Duration::from_millis(50))? {
            Polled::Record(record) => {
                let number = record.partition;
                windows
                    .get_mut(&number)
                    .is_some_and(|window| window.add(record, backwards, bytes_max))
                    .then_some(number)
            }
            Polled::EndOf(number) => Some(number),
            Polled::Nothing if last_progress.elapsed() < REQUEST_TIMEOUT => continue,
            Polled::Nothing => {
                let silent: Vec<String> = windows.keys().take(10).map(i32::to_string).collect();
                return Err(ClusterError::unreachable(format!(
                    "Partition {} did not answer in time. Try again.",
                    silent.join(", ")
                )));
            }
        };
        last_progress = Instant::now();
        if let Some((number, window)) = completed.and_then(|number| windows.remove_entry(&number))
            && let Some(lane) = lanes.get_mut(&number)
        {
            reader.release(number);
            lane.ready = window.records;
            if backwards {
                lane.ready.make_contiguous().reverse();
                lane.unread.end = window.offsets.start;
            } else {
                lane.unread.start = window.offsets.end;
            }
        }
    }
    Ok(())
}
