//! Which offsets of a topic a reading covers, and which of them are left.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ops::Range;
use std::sync::Arc;

use super::IsCancelled;
use super::fetcher::{Fetcher, Wants};
use crate::cluster::figures::{EARLIEST, LATEST};
use crate::cluster::{Cluster, ClusterError, Listing, Trouble};
use crate::limits::{LATE_RECORDS_BYTES, PAGE_FETCH_BYTES_MIN};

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
    /// None means all.
    pub partitions: Vec<i32>,
    /// Also records of aborted and open transactions.
    pub shows_uncommitted: bool,
}

/// What is left to read. The ends are pinned when it is made, so busy producers cannot prolong it.
#[derive(Debug, Clone)]
pub struct Cursor {
    pub topic: String,
    pub is_backwards: bool,
    pub(super) unread: Wants,
    /// Where the span's partitions began and ended. A live tail begins at these ends.
    pub edges: BTreeMap<i32, Range<i64>>,
    /// Partitions that could not be asked, as when they have no leader.
    pub missing: Vec<i32>,
    /// How many offsets are left out because they lie behind an open transaction.
    pub held_back: u64,
    /// The span's last time was taken to end a partition before its last offset.
    pub is_cut_by_time: bool,
    /// A tail also reads, from their start, the partitions that are added after this was made.
    pub takes_new_partitions: bool,
    pub(super) listing: Arc<Listing>,
    pub(super) shows_uncommitted: bool,
    pub(super) during: Range<i64>,
    /// The last stable offsets, if the cursor goes past them.
    settled_ends: BTreeMap<i32, i64>,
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
    pub fn turned(&self) -> Self {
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

    /// A forward cursor over what has been read since this one stood at `before`.
    pub fn read_since(&self, before: &Self) -> Self {
        let read = |((&partition, now), then): ((&i32, &Range<i64>), &Range<i64>)| {
            (partition, if self.is_backwards { now.end..then.end } else { then.start..now.start })
        };
        let unread = self.unread.iter().zip(before.unread.values()).map(read).collect();
        Self { is_backwards: false, unread, ..self.clone() }
    }

    /// Makes it yield this record again, and all that it has yielded since.
    pub fn give_back(&mut self, partition: i32, offset: i64) {
        match self.unread.get_mut(&partition) {
            Some(range) if self.is_backwards => range.end = range.end.max(offset + 1),
            Some(range) => range.start = range.start.min(offset),
            None => {}
        }
    }

    /// Moves a forward cursor past a record that a live tail has brought.
    pub fn pass(&mut self, partition: i32, offset: i64) {
        if let Some(range) = self.unread.get_mut(&partition) {
            *range = offset + 1..range.end.max(offset + 1);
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

    /// Below this, the broker says which transactions were aborted.
    pub(super) fn settled_end(&self, partition: i32) -> i64 {
        self.settled_ends.get(&partition).copied().unwrap_or(i64::MAX)
    }
}

impl Cluster {
    pub fn cursor(
        &self,
        topic: &str,
        span: &Span,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Cursor, ClusterError> {
        let listing = self.locate_partitions(topic, &span.partitions)?;
        let ask = |timestamp: i64, committed_only: bool| {
            let mut offsets = self.offsets(&listing, timestamp, committed_only);
            match (offsets.found.remove(topic).unwrap_or_default(), offsets.failure) {
                (found, Some(failure)) if found.is_empty() => Err(failure),
                (found, _) => Ok(found),
            }
        };
        let at_time = |timestamp: i64| ask(timestamp.max(0), false);
        let firsts = span.from.map_or_else(|| ask(EARLIEST, false), at_time)?;
        let starts =
            if let Start::Time(timestamp) = span.start { at_time(timestamp)? } else { firsts.clone() };
        let stable = ask(LATEST, true)?;
        let mut ends = ask(LATEST, false)?;
        ends.retain(|number, _| stable.contains_key(number));
        let mut held_back = 0;
        if !span.shows_uncommitted {
            // Asked again, since what was written in between is not held back.
            let is_behind = ends.iter().any(|(number, end)| stable[number] < *end);
            let stable = if is_behind { ask(LATEST, true)? } else { stable.clone() };
            held_back =
                ends.iter().filter_map(|(number, end)| u64::try_from(end - stable.get(number)?).ok()).sum();
            ends = stable;
        }
        let settled_ends = if span.shows_uncommitted { stable } else { BTreeMap::new() };

        let (mut edges, mut unread, mut missing) = (BTreeMap::new(), Wants::new(), Vec::new());
        for number in listing.topics[0].partitions.iter().map(|partition| partition.number) {
            let (Some(&first), Some(&start), Some(&end)) =
                (firsts.get(&number), starts.get(&number), ends.get(&number))
            else {
                missing.push(number);
                continue;
            };
            // A negative offset says that no record is that late.
            let [first, start] = [first, start].map(|offset| if offset < 0 { end } else { offset.min(end) });
            let start = if let Start::Offset(offset) = span.start { offset } else { start };
            edges.insert(number, first..end);
            unread.insert(number, start.clamp(first, end)..end);
        }
        let firsts_too_late = span.until.map(at_time).transpose()?;
        let mut cursor = Cursor {
            topic: topic.to_owned(),
            is_backwards: span.start == Start::Newest,
            unread,
            edges,
            missing,
            held_back,
            is_cut_by_time: false,
            takes_new_partitions: false,
            listing: Arc::new(listing),
            shows_uncommitted: span.shows_uncommitted,
            during: span.from.unwrap_or(i64::MIN)..span.until.unwrap_or(i64::MAX),
            settled_ends,
        };
        if let Some(firsts_too_late) = firsts_too_late {
            self.end_after_late_records(&mut cursor, &firsts_too_late, is_cancelled)?;
        }
        Ok(cursor)
    }

    fn locate_partitions(&self, topic: &str, chosen: &[i32]) -> Result<Listing, ClusterError> {
        let mut listing = self.locate(topic)?;
        let partitions = &mut listing.topics[0].partitions;
        if let Some(number) =
            chosen.iter().find(|number| !partitions.iter().any(|known| known.number == **number))
        {
            return Err(no_such_partition(topic, *number, partitions.len()));
        }
        partitions.retain(|partition| chosen.is_empty() || chosen.contains(&partition.number));
        Ok(listing)
    }

    /// Timestamps are not in offset order: clocks differ, and one record may be from next year. So
    /// a span does not end at its first record that is too late, but where such records are all
    /// that is found for a good stretch.
    fn end_after_late_records(
        &self,
        cursor: &mut Cursor,
        firsts_too_late: &BTreeMap<i32, i64>,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<(), ClusterError> {
        let mut fetcher = Fetcher::new(self, cursor, is_cancelled);
        let mut wants = Wants::new();
        for (&number, &too_late) in firsts_too_late.iter().filter(|(_, offset)| **offset >= 0) {
            if let Some(unread) = cursor.unread.get_mut(&number) {
                let cut = too_late.clamp(unread.start, unread.end);
                wants.insert(number, cut..std::mem::replace(&mut unread.end, cut));
            }
        }
        let stretch = (LATE_RECORDS_BYTES / wants.len().max(1)).max(PAGE_FETCH_BYTES_MIN);
        let mut bytes_in_vain: BTreeMap<i32, usize> = BTreeMap::new();
        while !wants.is_empty() && !is_cancelled() {
            for chunk in fetcher.advance(&mut wants, stretch)? {
                let in_vain = bytes_in_vain.entry(chunk.partition).or_default();
                *in_vain += chunk.size_bytes();
                let Ok(()) = chunk.visit(|records| {
                    if let (Some(last), Some(unread)) =
                        (records.last(), cursor.unread.get_mut(&chunk.partition))
                    {
                        (unread.end, *in_vain) = (last.offset + 1, 0);
                    }
                    Ok::<(), Infallible>(())
                });
                if *in_vain >= stretch {
                    cursor.is_cut_by_time |= wants.remove(&chunk.partition).is_some();
                }
            }
        }
        for (number, edges) in &mut cursor.edges {
            edges.end = cursor.unread[number].end;
        }
        Ok(())
    }
}

pub(super) fn no_such_partition(topic: &str, number: i32, count: usize) -> ClusterError {
    let last = count.saturating_sub(1);
    ClusterError::new(
        Trouble::Missing,
        format!("{topic} has no partition {number}. Choose one from 0 to {last}."),
    )
}
