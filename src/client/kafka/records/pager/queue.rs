//! One partition's queue of records while the partitions are merged by time.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use super::spool::Stored;

/// How many of the following records are considered when a record's place in the merge is decided.
pub const LOOKAHEAD: usize = 16;

/// A timestamp, inverted for a backward reading, so that the lowest always comes first.
pub type Time = i64;

pub struct PartitionQueue {
    pub unread: Range<i64>,
    /// Read but not yet handed out, next first.
    pub ready: VecDeque<(Time, Stored)>,
    /// The times of the last records that were read, matching or not, in reading order.
    pub last_times: VecDeque<Time>,
    /// How many offsets the next backward read spans.
    pub width: i64,
    /// How many records the queue held after its last read. `None` before the first read.
    pub filled_to: Option<usize>,
    /// Records of open transactions, counted by batch.
    pub undecided: BTreeMap<i64, u64>,
}

/// A queue's place in the merge order, and whether it must be read before it can supply a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn {
    time: Time,
    tie_breaker: i32,
    pub partition: i32,
    pub needs_reading: bool,
}

impl PartitionQueue {
    pub fn new(unread: Range<i64>, width: i64) -> Self {
        let (ready, last_times) = Default::default();
        Self { unread, ready, last_times, width, filled_to: None, undecided: BTreeMap::new() }
    }

    /// `None` once the queue has nothing left. A record with an outlying timestamp must not hold back the
    /// records behind it, so it takes their median time if most of them would come before it.
    pub fn turn(&self, partition: i32, is_backwards: bool) -> Option<Turn> {
        let tie_breaker = if is_backwards { !partition } else { partition };
        let turn = |time, needs_reading| Some(Turn { time, tie_breaker, partition, needs_reading });
        let Some((own, _)) = self.ready.front() else { return turn(self.time_of_unread()?, true) };
        let following = self.ready.iter().skip(1).take(LOOKAHEAD).map(|(time, _)| *time);
        let (count, mut time) = (following.len(), *own);
        if following.clone().filter(|time| time < own).count() > count / 2 {
            time = *Vec::from_iter(following).select_nth_unstable(count / 2).1;
        }
        let unread = (count < LOOKAHEAD).then(|| self.time_of_unread()).flatten();
        match unread.filter(|unread| unread < own) {
            Some(unread) => turn(time.min(unread), true),
            None => turn(time, false),
        }
    }

    /// The unread records are assumed to come no sooner than this. One record alone is not trusted, because
    /// it may be an outlier.
    fn time_of_unread(&self) -> Option<Time> {
        let soonest = self.last_times.iter().min().filter(|_| self.last_times.len() > 1);
        (!self.unread.is_empty()).then(|| soonest.copied().unwrap_or(Time::MIN))
    }

    /// Half of the last read has been handed out, so this queue is worth refilling along with other queues.
    pub fn is_low(&self) -> bool {
        !self.unread.is_empty()
            && self.filled_to.is_some_and(|count| count > 0 && self.ready.len() <= count / 2)
    }

    pub fn note_times(&mut self, times: impl Iterator<Item = Time>) {
        self.last_times.extend(times);
        self.last_times.drain(..self.last_times.len().saturating_sub(LOOKAHEAD));
    }

    /// The offsets that have not been handed out.
    pub fn left(&self, is_backwards: bool) -> Range<i64> {
        match self.ready.front() {
            Some((_, next)) if is_backwards => self.unread.start..next.offset + 1,
            Some((_, next)) => next.offset..self.unread.end,
            None => self.unread.clone(),
        }
    }
}
