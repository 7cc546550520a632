//! Which offsets of a topic a reading covers, and which of them are left.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::fetcher::OffsetRanges;
use super::gaps::{Gaps, Reading};
use super::mask::RecordMask;
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::listing::Listing;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Start {
    /// Runs backwards; the others run forwards.
    #[default]
    Newest,
    Oldest,
    Offset(i64),
    /// At the first record of each partition that is this late.
    Time(i64),
}

/// The part of a topic to read.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Span {
    pub start: Start,
    /// Only records with this timestamp or a later one.
    pub from: Option<i64>,
    /// Only records with an earlier timestamp.
    pub until: Option<i64>,
    /// Empty means all partitions.
    pub partitions: Vec<i32>,
    /// Includes the records of aborted and open transactions.
    pub shows_uncommitted: bool,
}

/// The offsets that are left to read. The end offsets are fixed when the cursor is made, so busy producers
/// cannot prolong the read.
#[derive(Debug, Clone)]
pub struct Cursor {
    pub topic: String,
    pub is_backwards: bool,
    pub(super) unread: OffsetRanges,
    /// Where the span's partitions began and ended. A live tail begins at these ends.
    pub edges: BTreeMap<i32, Range<i64>>,
    /// What is known to be missing before anything is fetched. Every reading of the cursor has these gaps.
    pub gaps: Gaps,
    /// Where `read_committed` consumers stop, in the partitions that an open transaction holds back.
    pub stops: Stops,
    /// A tail also reads, from their start, the partitions that are added after this was made.
    pub takes_new_partitions: bool,
    /// A scan advances all partitions together. That is slower, but a scan that stops early has seen some of each.
    pub is_read_in_step: bool,
    pub(super) listing: Arc<Listing>,
    pub(super) shows_uncommitted: bool,
    pub(super) during: Range<i64>,
    pub(super) ends: Arc<BTreeMap<i32, End>>,
    pub(super) mask: Option<Arc<dyn RecordMask>>,
}

/// An offset for some of a topic's partitions.
pub type Stops = BTreeMap<i32, i64>;

/// Where a partition ended when the cursor was made.
#[derive(Debug, Clone, Copy)]
pub(super) struct End {
    /// The last stable offset. Below it, the broker says which transactions were aborted.
    pub stable: i64,
    /// The high watermark.
    pub high: i64,
    /// The leader epoch, or -1.
    pub epoch: i32,
}

/// The offsets and times that a cursor has left, so that another process can resume it.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Bounds {
    pub offsets: BTreeMap<i32, Range<i64>>,
    during: Range<i64>,
}

impl Cursor {
    pub fn has_more(&self) -> bool {
        self.unread.values().any(|range| !range.is_empty())
    }

    /// An upper bound on the records that are left.
    pub fn offset_count(&self) -> u64 {
        let length = |range: &Range<i64>| range.end.saturating_sub(range.start).max(0) as u64;
        self.unread.values().map(length).fold(0, u64::saturating_add)
    }

    /// A cursor that runs the other way, over what lies behind this one.
    pub fn reversed(&self) -> Self {
        let behind = |(&partition, unread): (&i32, &Range<i64>)| {
            let edges = &self.edges[&partition];
            (partition, if self.is_backwards { unread.end..edges.end } else { edges.start..unread.start })
        };
        Self {
            is_backwards: !self.is_backwards,
            unread: self.unread.iter().map(behind).collect(),
            ..self.clone()
        }
    }

    /// A forward cursor with nothing left, from which to follow the topic.
    pub fn at_end(&self) -> Self {
        let unread = self.edges.iter().map(|(partition, edges)| (*partition, edges.end..edges.end)).collect();
        Self { is_backwards: false, unread, ..self.clone() }
    }

    /// A forward cursor over what has been read since this cursor was in the state `before`.
    pub fn read_since(&self, before: &Self) -> Self {
        let read = |((&partition, now), then): ((&i32, &Range<i64>), &Range<i64>)| {
            (partition, if self.is_backwards { now.end..then.end } else { then.start..now.start })
        };
        let unread = self.unread.iter().zip(before.unread.values()).map(read).collect();
        Self { is_backwards: false, unread, ..self.clone() }
    }

    /// Makes the cursor yield this record again, and every record of the partition that it has yielded
    /// since.
    pub fn rewind_to(&mut self, partition: i32, offset: i64) {
        match self.unread.get_mut(&partition) {
            Some(range) if self.is_backwards => range.end = range.end.max(offset + 1),
            Some(range) => range.start = range.start.min(offset),
            None => {}
        }
    }

    /// Moves a forward cursor past a record that a live tail has brought.
    pub fn pass(&mut self, partition: i32, offset: i64) {
        if let Some(range) = self.unread.get_mut(&partition) {
            *range = range.start.max(offset + 1)..range.end.max(offset + 1);
        }
    }

    /// How far a forward cursor is from this offset.
    pub fn distance_to(&self, partition: i32, offset: i64) -> u64 {
        self.unread.get(&partition).map_or(0, |unread| offset.saturating_sub(unread.start).max(0) as u64)
    }

    pub fn skip_deleted(&mut self, partition: i32, first_offset: i64) {
        if let Some(range) = self.unread.get_mut(&partition) {
            range.start = range.start.max(first_offset);
        }
    }

    /// Adds the gaps of an earlier pass that decided what this cursor reads, because its result lacks those
    /// records too.
    pub fn inherit_gaps<T>(&mut self, reading: Reading<T>) -> T {
        let value = reading.collect_gaps(&mut self.gaps);
        self.gaps.undecided = 0;
        value
    }

    pub fn bounds(&self) -> Bounds {
        Bounds { offsets: self.unread.clone(), during: self.during.clone() }
    }

    /// Makes the cursor run forwards over exactly these bounds.
    pub fn set_bounds(&mut self, bounds: Bounds) {
        (self.unread, self.during, self.is_backwards) = (bounds.offsets, bounds.during, false);
    }

    pub(super) fn end_of(&self, partition: i32) -> End {
        self.ends.get(&partition).copied().unwrap_or(End { stable: 0, high: 0, epoch: -1 })
    }
}

pub(super) fn no_such_partition(topic: &str, number: i32, count: usize) -> ClusterError {
    let last = count.saturating_sub(1);
    ClusterError::new(
        ErrorKind::Missing,
        format!("{topic} has no partition {number}. Choose one from 0 to {last}."),
    )
}
