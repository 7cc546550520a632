//! Following a topic as records arrive.
//!
//! A tail reads as a `read_committed` consumer does, so it keeps the order and misses no commit.
//! While an open transaction holds that reader back, the records that belong to no transaction
//! are read ahead of it.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use super::IsCancelled;
use super::chunk::Chunk;
use super::cursor::{Cursor, Stops};
use super::fetcher::{Fetcher, Isolation, Markers, OffsetRanges};
use super::gaps::{Gaps, Reading};
use super::record::{RecordRef, TransactionState};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::Cluster;
use crate::common::limits::{FETCH_REPLY_BYTES, HELD_BACK_WAIT, PARTITION_CHECK_INTERVAL, TAIL_WAIT};

/// New records, and the offsets at which `read_committed` consumers now stop.
pub struct Arrival<'a> {
    pub records: &'a [RecordRef<'a>],
    pub stops: &'a Stops,
}

type Take<'a> = &'a mut dyn FnMut(Reading<Arrival<'_>>) -> Result<(), ClusterError>;

struct Tail<'a> {
    cursor: &'a Cursor,
    take: Take<'a>,
    wants: OffsetRanges,
    fetcher: Fetcher<'a>,
    ahead: Fetcher<'a>,
    markers: Markers<'a>,
    /// Records outside transactions have been handed over up to here.
    shown: HashMap<i32, i64>,
    stops: Stops,
    /// For each partition that is held back, the offset at which it stopped and the time when it did.
    held_since: BTreeMap<i32, (i64, Instant)>,
}

impl Cluster {
    /// Reads on from where a forward cursor stands, until it is cancelled. `take` is also called
    /// when nothing has come for a while. A lost connection is made again, however long that takes.
    pub fn follow(
        &self,
        cursor: &Cursor,
        mut take: impl FnMut(Reading<Arrival<'_>>) -> Result<(), ClusterError>,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<(), ClusterError> {
        let stop = |number: &i32| cursor.stops.get(number).copied().filter(|_| !cursor.shows_uncommitted);
        let start = |(number, unread): (&i32, &std::ops::Range<i64>)| {
            (*number, stop(number).unwrap_or(unread.start)..i64::MAX)
        };
        let isolation = if cursor.shows_uncommitted { Isolation::Decided } else { Isolation::ReadCommitted };
        let mut tail = Tail {
            cursor,
            take: &mut take,
            wants: cursor.unread.iter().map(start).collect(),
            fetcher: Fetcher::new(self, cursor, isolation, is_cancelled),
            ahead: Fetcher::new(self, cursor, Isolation::ReadUncommitted, is_cancelled),
            markers: Markers::new(self, is_cancelled),
            shown: cursor.unread.iter().map(|(number, unread)| (*number, unread.start)).collect(),
            stops: cursor.stops.clone(),
            held_since: BTreeMap::new(),
        };
        let (mut known, mut checked_at) = (cursor.listing.topics[0].partitions.len(), Instant::now());
        while !is_cancelled() && !tail.wants.is_empty() {
            if cursor.takes_new_partitions && checked_at.elapsed() >= PARTITION_CHECK_INTERVAL {
                // If this fails, so does the fetch, which says why.
                let count =
                    self.locate(&cursor.topic).map_or(0, |listing| listing.topics[0].partitions.len());
                tail.wants.extend((known..count).map(|number| (number as i32, 0..i64::MAX)));
                (known, checked_at) = (known.max(count), Instant::now());
            }
            tail.read_on(is_cancelled)?;
        }
        Ok(())
    }
}

impl Tail<'_> {
    fn read_on(&mut self, is_cancelled: IsCancelled<'_>) -> Result<(), ClusterError> {
        let chunks = self.fetcher.advance(&mut self.wants, FETCH_REPLY_BYTES / 4)?;
        // A round lasts until every broker has answered, so an idle one must not hold up a busy one.
        self.fetcher.wait = if chunks.is_empty() { TAIL_WAIT } else { Duration::from_millis(5) };
        for mut chunk in chunks {
            self.drop_shown(&mut chunk)?;
            if is_cancelled() {
                return Ok(());
            }
            self.hand_over(&chunk, true)?;
        }
        if self.cursor.shows_uncommitted {
            self.stops = self.fetcher.unstable_offsets().map(|(number, held)| (number, held.start)).collect();
        } else {
            self.read_ahead()?;
        }
        (self.take)(Reading::new(Arrival { records: &[], stops: &self.stops }, Gaps::default()))
    }

    /// Removes the records that were read ahead, or that were part of the read before the tail.
    fn drop_shown(&mut self, chunk: &mut Chunk) -> Result<(), ClusterError> {
        let shown = self.shown.get(&chunk.partition).copied().unwrap_or(0);
        if chunk.offsets.start >= shown {
            return Ok(());
        }
        let pinned_end = self.cursor.end_of(chunk.partition).high;
        let mut then = Chunk::new(self.cursor, chunk.partition, chunk.offsets.clone(), chunk.batches.clone());
        then.batches.retain(|batch| batch.offsets.start < pinned_end);
        self.markers.decide(self.cursor, &mut then, pinned_end)?;
        let decided = then.batches.iter().filter(|batch| {
            batch.is_transactional_data() && batch.transaction_state != TransactionState::Undecided
        });
        let decided: Vec<i64> = decided.map(|batch| batch.offsets.start).collect();
        chunk.batches.retain_mut(|batch| {
            if !batch.header.is_transactional() {
                batch.offsets.start = batch.offsets.start.max(shown);
            }
            !batch.offsets.is_empty() && decided.binary_search(&batch.offsets.start).is_err()
        });
        Ok(())
    }

    fn read_ahead(&mut self) -> Result<(), ClusterError> {
        let (mut wants, earlier) = (OffsetRanges::new(), std::mem::take(&mut self.held_since));
        for (number, held) in self.fetcher.unstable_offsets() {
            let Some(position) =
                self.wants.get(&number).map(|wanted| wanted.start).filter(|at| *at >= held.start)
            else {
                continue;
            };
            let since = earlier
                .get(&number)
                .filter(|(at, _)| *at == position)
                .map_or_else(Instant::now, |(_, since)| *since);
            self.held_since.insert(number, (position, since));
            if since.elapsed() >= HELD_BACK_WAIT {
                self.stops.insert(number, position);
                wants.insert(
                    number,
                    self.shown.get(&number).map_or(position, |shown| position.max(*shown))..held.end,
                );
            }
        }
        for mut chunk in self.ahead.advance(&mut wants, FETCH_REPLY_BYTES / 4)? {
            chunk.batches.retain(|batch| !batch.header.is_transactional());
            self.hand_over(&chunk, false)?;
            self.fetcher.wait = Duration::ZERO;
        }
        Ok(())
    }

    /// `is_stable` is false for a chunk that was read ahead.
    fn hand_over(&mut self, chunk: &Chunk, is_stable: bool) -> Result<(), ClusterError> {
        let (number, is_reading_ahead) = (chunk.partition, !is_stable || self.cursor.shows_uncommitted);
        if chunk.gaps.first_cause() == Some(super::gaps::Cause::Rewritten) {
            return Err(ClusterError::new(ErrorKind::Refused, chunk.gaps.describe().unwrap_or_default()));
        }
        let shown = self.shown.entry(number).or_default();
        let move_stop = |stops: &mut Stops, position: i64| {
            if !is_reading_ahead {
                stops.remove(&number);
                stops.extend((position < *shown).then_some((number, position)));
            }
        };
        let left_out = chunk.visit(|records| {
            if let Some(last) = records.last() {
                move_stop(&mut self.stops, last.offset + 1);
            }
            (self.take)(Reading::new(Arrival { records, stops: &self.stops }, Gaps::default()))
        })?;
        move_stop(&mut self.stops, chunk.offsets.end);
        *shown = chunk.offsets.end.max(*shown);
        (self.take)(Reading::new(Arrival { records: &[], stops: &self.stops }, left_out.gaps))
    }
}
