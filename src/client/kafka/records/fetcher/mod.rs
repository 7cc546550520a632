//! Fetching from the leaders of one topic. Every offset that is asked for comes back in a chunk,
//! either with its records or as a gap.

mod answers;
mod holes;
mod requests;
mod transactions;
mod truncation;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use transactions::Markers;

use super::IsCancelled;
use super::chunk::Chunk;
use super::cursor::Cursor;
use super::gaps::{ALL_OFFSETS, Cause, Gaps};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::Cluster;
use crate::client::kafka::listing::Listing;
use crate::common::limits::{
    EMPTY_ANSWERS_TIMEOUT, FETCH_REPLY_BYTES, FETCH_WAIT_FIRST, FETCH_WAIT_MAX, LEADER_TIMEOUT,
    RETRY_PAUSE_FIRST, RETRY_PAUSE_MAX,
};
use crate::common::parallel::{Threads, map_on_threads};
use crate::common::wire::batch::BatchHeader;
use requests::LeaderRequest;

const PERMISSION: &str = "the Read permission on the topic";

/// Offsets to read, by partition. A tail's ranges end at `i64::MAX`.
pub(super) type OffsetRanges = BTreeMap<i32, Range<i64>>;

/// How the fetcher learns which transactions were committed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Isolation {
    /// From the broker below the cursor's last stable offsets, and from the markers in the log past them.
    Decided,
    /// From the broker, which holds back everything after an open transaction begins.
    ReadCommitted,
    /// Transactions are ignored.
    ReadUncommitted,
}

pub(super) struct Fetcher<'a> {
    cluster: &'a Cluster,
    cursor: Cursor,
    is_cancelled: IsCancelled<'a>,
    isolation: Isolation,
    /// How long a broker holds a fetch that finds nothing.
    pub wait: Duration,
    /// The most that one broker may answer.
    pub reply_bytes: usize,
    listing: Arc<Listing>,
    is_listing_stale: bool,
    partitions: HashMap<i32, Partition>,
    largest_batch_bytes: usize,
    /// As measured in the last chunk of any partition.
    bytes_per_offset: Option<f64>,
    /// Only the first partition in a request is sure to get data, so the partitions are rotated.
    turn: usize,
    was_answer_empty: bool,
    /// A hole between offsets has turned out to be real, so the topic has been compacted.
    has_holes: bool,
    /// `None` until it is known.
    is_compacted: Option<bool>,
    markers: Markers<'a>,
    rewritten: BTreeSet<i32>,
}

/// What the answers so far say about one partition.
#[derive(Default)]
struct Partition {
    /// Where the last sound batch ended.
    boundary: Option<i64>,
    /// Raised when a batch did not fit.
    bytes_min: usize,
    bytes_per_offset: Option<f64>,
    /// How many offsets were last skipped as damaged, with no sound batch since.
    skipped: i64,
    /// How long the partition has been fetched without progress.
    stalled_for: Duration,
    /// The last leader epoch in which the log was found intact, if that differs from the cursor's.
    epoch: Option<i32>,
    highest_batch: Option<BatchHeader>,
    /// From the last stable offset to the high watermark.
    unstable: Range<i64>,
}

#[derive(Clone)]
enum Stall {
    Failed(ClusterError),
    Empty,
}

/// The results of one fetch from each leader.
#[derive(Default)]
struct Round {
    chunks: Vec<Chunk>,
    stalls: Vec<(i32, Stall)>,
}

impl Round {
    /// A retriable error stalls these partitions. Any other error ends the read.
    fn fail(
        &mut self,
        numbers: impl IntoIterator<Item = i32>,
        error: ClusterError,
    ) -> Result<(), ClusterError> {
        if error.kind != ErrorKind::Unreachable {
            return Err(error);
        }
        self.stalls.extend(numbers.into_iter().map(|number| (number, Stall::Failed(error.clone()))));
        Ok(())
    }
}

impl<'a> Fetcher<'a> {
    pub fn new(
        cluster: &'a Cluster,
        cursor: &Cursor,
        isolation: Isolation,
        is_cancelled: IsCancelled<'a>,
    ) -> Self {
        Self {
            cluster,
            cursor: cursor.clone(),
            is_cancelled,
            isolation,
            wait: FETCH_WAIT_FIRST,
            reply_bytes: FETCH_REPLY_BYTES,
            listing: cursor.listing.clone(),
            is_listing_stale: false,
            partitions: HashMap::new(),
            largest_batch_bytes: 0,
            bytes_per_offset: None,
            turn: 0,
            was_answer_empty: false,
            has_holes: false,
            is_compacted: None,
            markers: Markers::new(cluster, is_cancelled),
            rewritten: BTreeSet::new(),
        }
    }

    /// Reads the start of some of the ranges in `wants`, and removes what was read from them. Returns
    /// nothing only if it is cancelled, or if a tail has no new records.
    pub fn advance(
        &mut self,
        wants: &mut OffsetRanges,
        bytes_each: usize,
    ) -> Result<Vec<Chunk>, ClusterError> {
        wants.retain(|_, offsets| !offsets.is_empty());
        while !wants.is_empty() {
            let started = Instant::now();
            let Round { mut chunks, stalls } = self.ask_leaders(wants, bytes_each)?;
            if chunks.is_empty() && !stalls.is_empty() {
                let stalled_for = self.partition(stalls[0].0).stalled_for;
                self.sleep(stalled_for.clamp(RETRY_PAUSE_FIRST, RETRY_PAUSE_MAX));
            }
            // If the search for transaction markers was cancelled, the chunks have wrong transaction
            // states.
            if (self.is_cancelled)() {
                break;
            }
            chunks.extend(self.give_up_on(stalls, wants, started.elapsed()));
            for chunk in &chunks {
                self.partition(chunk.partition).stalled_for = Duration::ZERO;
                wants.entry(chunk.partition).and_modify(|offsets| offsets.start = chunk.offsets.end);
            }
            wants.retain(|_, offsets| !offsets.is_empty());
            if !chunks.is_empty() || wants.values().all(is_endless) {
                return Ok(chunks);
            }
        }
        Ok(Vec::new())
    }

    /// Checks that the topic was not replaced or truncated during the read, and returns the affected
    /// partitions as gaps.
    pub fn finish(mut self) -> Result<Gaps, ClusterError> {
        if !self.partitions.is_empty() && !(self.is_cancelled)() {
            self.find_leaders().or_else(|error| Round::default().fail([], error))?;
        }
        let mut gaps = Gaps::default();
        self.rewritten.iter().for_each(|number| gaps.add(Cause::Rewritten, *number, ALL_OFFSETS));
        Ok(gaps)
    }

    /// The offsets that an open transaction holds back, as of the last answer.
    pub fn unstable_offsets(&self) -> impl Iterator<Item = (i32, Range<i64>)> {
        let held = self.partitions.iter().filter(|(_, partition)| !partition.unstable.is_empty());
        held.map(|(number, partition)| (*number, partition.unstable.clone()))
    }

    fn partition(&mut self, number: i32) -> &mut Partition {
        self.partitions.entry(number).or_default()
    }

    fn ask_leaders(&mut self, wants: &OffsetRanges, bytes_each: usize) -> Result<Round, ClusterError> {
        let mut round = Round::default();
        if self.is_listing_stale
            && let Err(error) = self.find_leaders()
        {
            round.fail(wants.keys().copied(), error)?;
            return Ok(round);
        }
        let rewritten = self.rewritten.iter().filter_map(|number| wants.get_key_value(number));
        round
            .chunks
            .extend(rewritten.map(|(number, wanted)| self.missing(*number, wanted, Cause::Rewritten)));
        if !round.chunks.is_empty() {
            return Ok(round);
        }
        let leader_requests = self.plan(wants, &mut round)?;
        let fetch = |leader_request: &LeaderRequest| self.fetch(leader_request, wants, bytes_each);
        let answers = map_on_threads(&leader_requests, Threads::OnePerItem, fetch);
        self.was_answer_empty = false;
        for (leader_request, answer) in leader_requests.iter().zip(answers) {
            match answer {
                Ok(answer) => self.handle_response(leader_request, answer, wants, bytes_each, &mut round)?,
                Err(error) => round.fail(leader_request.numbers.iter().copied(), error)?,
            }
        }
        Ok(round)
    }

    /// Returns gaps for the partitions that have been stalled for too long. A tail never gives up.
    fn give_up_on(
        &mut self,
        stalls: Vec<(i32, Stall)>,
        wants: &OffsetRanges,
        elapsed: Duration,
    ) -> Vec<Chunk> {
        if stalls.iter().any(|(_, stall)| matches!(stall, Stall::Empty)) {
            self.wait = (self.wait * 4).min(FETCH_WAIT_MAX);
        }
        let mut chunks = Vec::new();
        for (number, stall) in stalls {
            self.is_listing_stale |= matches!(stall, Stall::Failed(_));
            self.partition(number).stalled_for += elapsed;
            let (stalled_for, wanted) = (self.partition(number).stalled_for, &wants[&number]);
            match stall {
                Stall::Failed(error) if stalled_for >= LEADER_TIMEOUT && is_endless(wanted) => {
                    tracing::warn!("{error} Hubdeck keeps trying.");
                    self.partitions.values_mut().for_each(|partition| partition.stalled_for = Duration::ZERO);
                }
                Stall::Failed(error) if stalled_for >= LEADER_TIMEOUT => {
                    let mut chunk = self.missing(number, wanted, Cause::NoAnswer);
                    chunk.gaps.failure = Some(error.message);
                    chunks.push(chunk);
                }
                Stall::Empty if stalled_for >= EMPTY_ANSWERS_TIMEOUT => {
                    chunks.push(self.missing(number, wanted, Cause::EmptyAnswers));
                }
                _ => {}
            }
        }
        chunks
    }

    fn missing(&self, number: i32, offsets: &Range<i64>, cause: Cause) -> Chunk {
        Chunk::missing(&self.cursor, number, offsets.clone(), cause)
    }

    fn sleep(&self, duration: Duration) {
        let end = Instant::now() + duration;
        while Instant::now() < end && !(self.is_cancelled)() {
            std::thread::sleep(RETRY_PAUSE_FIRST.min(end.saturating_duration_since(Instant::now())));
        }
    }
}

fn is_endless(offsets: &Range<i64>) -> bool {
    offsets.end == i64::MAX
}
