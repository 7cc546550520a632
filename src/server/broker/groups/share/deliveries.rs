//! What a share group has done with the records of one partition.

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::common::wire::ErrorCode;
use crate::server::broker::Refusal;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Deliveries {
    /// Every record before it is done with.
    start: i64,
    /// From `start` on, without gaps. Records after the last run have never been delivered.
    runs: Vec<Run>,
    /// Of the leader that gave out the locks.
    #[serde(skip)]
    leader_epoch: i32,
}

/// Neighbouring records in the same state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Run {
    last: i64,
    /// The deliveries that have ended without an acceptance.
    failures: i16,
    is_done: bool,
    /// As in Kafka, locks are not stored: after a restart their records are delivered again.
    #[serde(skip)]
    lock: Option<Lock>,
}

#[derive(Debug, Clone, PartialEq)]
struct Lock {
    member: Arc<str>,
    until_ms: i64,
}

/// A member's claim to records, under the group's configs.
pub struct Lease {
    pub member: Arc<str>,
    pub until_ms: i64,
    pub attempts_max: i16,
    pub in_flight_max: i64,
}

/// The offsets of one stored batch.
pub struct Span {
    pub offsets: RangeInclusive<i64>,
    /// False for a marker, an aborted batch and the like.
    pub is_deliverable: bool,
}

#[derive(Debug, PartialEq)]
pub struct Acquired {
    pub offsets: RangeInclusive<i64>,
    pub delivery_count: i16,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// The offset has no record.
    Gap,
    Accept,
    Release,
    Reject,
    Renew,
}

pub struct Acknowledgement {
    pub offsets: RangeInclusive<i64>,
    pub verdict: Verdict,
}

impl Run {
    fn is_available(&self) -> bool {
        !self.is_done && self.lock.is_none()
    }

    fn release(&mut self, attempts_max: i16) {
        (self.lock, self.failures) = (None, self.failures + 1);
        self.is_done = self.failures >= attempts_max;
    }
}

impl Deliveries {
    pub fn starting_at(start: i64) -> Self {
        Self { start, runs: Vec::new(), leader_epoch: 0 }
    }

    pub fn start(&self) -> i64 {
        self.start
    }

    fn end(&self) -> i64 {
        self.runs.last().map_or(self.start, |run| run.last + 1)
    }

    /// Each run with its first offset.
    fn spans(&self) -> impl Iterator<Item = (i64, &Run)> {
        [self.start].into_iter().chain(self.runs.iter().map(|run| run.last + 1)).zip(&self.runs)
    }

    /// How many offsets up to `end` are not done with.
    pub fn lag(&self, end: i64) -> i64 {
        let done: i64 =
            self.spans().filter(|(_, run)| run.is_done).map(|(first, run)| run.last + 1 - first).sum();
        (end - self.start - done).max(0)
    }

    pub fn has_locks(&self) -> bool {
        self.runs.iter().any(|run| run.lock.is_some())
    }

    /// Where the next read should begin. `None` while too many records are in flight.
    pub fn next_offset(&self, in_flight_max: i64) -> Option<i64> {
        let again = self.spans().find(|(_, run)| run.is_available()).map(|(first, _)| first);
        again.or((self.end() - self.start < in_flight_max).then(|| self.end()))
    }

    /// Forgets the records that retention has deleted, and the locks of a former leader.
    pub fn follow_log(&mut self, log_start: i64, leader_epoch: i32) {
        if std::mem::replace(&mut self.leader_epoch, leader_epoch) != leader_epoch {
            self.runs.iter_mut().for_each(|run| run.lock = None);
        }
        if log_start > self.start {
            // A member may still acknowledge what it holds.
            self.change(self.start..=log_start - 1, |_, run| run.is_done |= run.lock.is_none());
            self.tidy();
        }
    }

    /// Ends the locks that have run out, or those of one member. Returns whether there were any.
    pub fn release(&mut self, member: Option<&str>, now_ms: i64, attempts_max: i16) -> bool {
        let ends = |lock: &Lock| lock.until_ms <= now_ms || member == Some(&lock.member);
        let ended = self.runs.iter_mut().filter(|run| run.lock.as_ref().is_some_and(ends));
        let count = ended.map(|run| run.release(attempts_max)).count();
        self.tidy();
        count > 0
    }

    /// Locks what is available among `batches`, which were read from the offset `from` on. It stops after the batch
    /// that reaches `wanted` records, or with `is_exact` inside it.
    pub fn acquire(
        &mut self,
        from: i64,
        batches: &[Span],
        (wanted, is_exact): (i64, bool),
        lease: &Lease,
    ) -> Vec<Acquired> {
        let (wanted, is_exact) = self
            .room_for_suspects(lease.attempts_max)
            .map_or((wanted, is_exact), |room| (room.min(wanted), true));
        let (mut acquired, mut count, mut next): (Vec<Acquired>, i64, i64) = (Vec::new(), 0, from);
        // An admin may have moved the start meanwhile.
        for batch in batches.iter().take_while(|_| from <= self.end()).collect::<Vec<_>>() {
            let (first, mut last) = (*batch.offsets.start(), *batch.offsets.end());
            let is_new = first >= self.end();
            if count >= wanted || is_new && self.end() - self.start >= lease.in_flight_max {
                break;
            }
            // Compaction leaves gaps between batches.
            let skipped = next..=if batch.is_deliverable { first - 1 } else { last };
            self.change(skipped, |_, run| run.is_done |= run.lock.is_none());
            if is_exact {
                last = last.min(self.last_of_available(first, wanted - count));
            }
            self.change(first.max(next)..=last, |offsets, run| {
                if run.is_available() {
                    run.lock = Some(Lock { member: lease.member.clone(), until_ms: lease.until_ms });
                    count += offsets.end() + 1 - offsets.start();
                    push_merged(&mut acquired, Acquired { offsets, delivery_count: run.failures + 1 });
                }
            });
            next = next.max(last + 1);
            self.tidy();
        }
        acquired
    }

    /// As in Kafka, records that have failed often are delivered in ever smaller parts, and at last one at a time, so
    /// that one bad record is not given up together with its neighbours.
    fn room_for_suspects(&self, attempts_max: i16) -> Option<i64> {
        let (suspect_from, mut before) = (((attempts_max + 1) / 2).max(2), 0);
        for (first, run) in self.spans().filter(|(_, run)| run.is_available()) {
            let count = run.last + 1 - first;
            match run.failures {
                failures if failures < suspect_from => before += count,
                _ if before > 0 => return Some(before),
                failures if failures + 1 >= attempts_max => return Some(1),
                failures => return Some((count >> (failures - suspect_from + 1)).max(1)),
            }
        }
        None
    }

    /// The offset of the `count`th available record from `from` on.
    fn last_of_available(&self, from: i64, mut count: i64) -> i64 {
        for (first, run) in self.spans().filter(|(_, run)| run.is_available() && run.last >= from) {
            let first = first.max(from);
            if run.last + 1 - first >= count {
                return first + count - 1;
            }
            count -= run.last + 1 - first;
        }
        self.end().max(from) + count - 1
    }

    /// The state after all of the acknowledgements, if the member holds every record that they name.
    pub fn acknowledged(&self, acknowledgements: &[Acknowledgement], lease: &Lease) -> Result<Self, Refusal> {
        let (mut next, mut is_held) = (self.clone(), true);
        for Acknowledgement { offsets, verdict } in acknowledgements {
            is_held &= *offsets.end() < self.end();
            next.change(*offsets.start()..=(self.end() - 1).min(*offsets.end()), |_, run| {
                match (&mut run.lock, verdict) {
                    (Some(lock), _) if lock.member != lease.member => is_held = false,
                    (Some(lock), Verdict::Renew) => lock.until_ms = lease.until_ms,
                    (Some(_), Verdict::Release) => run.release(lease.attempts_max),
                    (Some(_), _) => (run.lock, run.is_done) = (None, true),
                    (None, _) => is_held &= run.is_done && *verdict == Verdict::Gap,
                }
            });
        }
        next.tidy();
        let message = "The member does not hold these records. Their lock may have run out, or their leader has changed.";
        is_held.then_some(next).ok_or_else(|| Refusal::new(ErrorCode::InvalidRecordState, message))
    }

    /// Gives `change` the runs that make up `offsets`, without those before the start.
    fn change(
        &mut self,
        offsets: RangeInclusive<i64>,
        mut change: impl FnMut(RangeInclusive<i64>, &mut Run),
    ) {
        let (mut first, last) = (self.start.max(*offsets.start()), *offsets.end());
        if first > last {
            return;
        }
        if last >= self.end() {
            self.runs.push(Run { last, failures: 0, is_done: false, lock: None });
        }
        let (from, to) = (self.split_before(first), self.split_before(last + 1));
        for run in &mut self.runs[from..to] {
            change(first..=run.last, run);
            first = run.last + 1;
        }
    }

    /// Returns the place of the run that now begins at `offset`.
    fn split_before(&mut self, offset: i64) -> usize {
        let at = self.runs.partition_point(|run| run.last < offset);
        if at.checked_sub(1).map_or(self.start, |before| self.runs[before].last + 1) == offset {
            return at;
        }
        self.runs.insert(at, Run { last: offset - 1, ..self.runs[at].clone() });
        at + 1
    }

    fn tidy(&mut self) {
        self.runs.dedup_by(|later, earlier| {
            let is_same =
                later.is_done && earlier.is_done || Run { last: earlier.last, ..later.clone() } == *earlier;
            is_same.then(|| earlier.last = later.last).is_some()
        });
        if self.runs.first().is_some_and(|run| run.is_done) {
            self.start = self.runs.remove(0).last + 1;
        }
    }
}

fn push_merged(all: &mut Vec<Acquired>, next: Acquired) {
    let continues = |last: &&mut Acquired| {
        last.offsets.end() + 1 == *next.offsets.start() && last.delivery_count == next.delivery_count
    };
    match all.last_mut().filter(continues) {
        Some(last) => last.offsets = *last.offsets.start()..=*next.offsets.end(),
        None => all.push(next),
    }
}
