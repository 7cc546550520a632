//! Fetch requests to the leaders of one topic, with the retries that a moving leader calls for.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use super::chunk::entries;
use super::{Chunk, Cursor, IsCancelled};
use crate::cluster::direct::Target;
use crate::cluster::figures::EARLIEST;
use crate::cluster::{Cluster, ClusterError, Listing, Trouble};
use crate::connections::Address;
use crate::limits::{FETCH_REPLY_BYTES, LEADER_PAUSE, REQUEST_TIMEOUT};
use crate::wire::messages::fetch_request::{FetchPartition, FetchRequestData, FetchTopic};
use crate::wire::messages::fetch_response::{FetchResponseData, PartitionData};
use crate::wire::{ErrorCode, text};

const RIGHT: &str = "Read on the topic";

/// Offsets to read, by partition. A tail's ranges end at `i64::MAX`.
pub(super) type Wants = BTreeMap<i32, Range<i64>>;

pub(super) struct Fetcher<'a> {
    cluster: &'a Cluster,
    cursor: Cursor,
    is_cancelled: IsCancelled<'a>,
    /// How long a broker holds a fetch that finds nothing.
    pub wait: Duration,
    /// `None` while the leaders have to be looked up.
    listing: Option<Listing>,
    /// Larger allowances, for partitions whose batches did not fit the one asked for.
    allowances: HashMap<i32, usize>,
    /// Only a reply's first partition is sure to get data, so each takes its turn.
    turn: usize,
    /// Partitions and offsets at which a broker has once had nothing to give.
    dry: HashSet<(i32, i64)>,
}

/// One request: a leader, whether it is asked for settled offsets, and its partitions.
type Ask = ((Address, bool), Vec<i32>);

impl<'a> Fetcher<'a> {
    pub fn new(cluster: &'a Cluster, cursor: &Cursor, is_cancelled: IsCancelled<'a>) -> Self {
        Self {
            cluster,
            cursor: cursor.clone(),
            is_cancelled,
            wait: Duration::ZERO,
            listing: Some(Listing::clone(&cursor.listing)),
            allowances: HashMap::new(),
            turn: 0,
            dry: HashSet::new(),
        }
    }

    /// Reads the start of some of `wants`, and takes that off them. Comes back empty-handed only
    /// if it is cancelled, or if a tail has nothing new.
    pub fn advance(&mut self, wants: &mut Wants, bytes_each: usize) -> Result<Vec<Chunk>, ClusterError> {
        let started = Instant::now();
        wants.retain(|_, offsets| !offsets.is_empty());
        while !wants.is_empty() && !(self.is_cancelled)() {
            let (chunks, failure) = self.attempt(wants, bytes_each)?;
            for chunk in &chunks {
                wants.entry(chunk.partition).and_modify(|offsets| offsets.start = chunk.offsets.end);
            }
            wants.retain(|_, offsets| !offsets.is_empty());
            if failure.is_some() {
                self.listing = None;
            }
            match failure {
                Some(failure) if chunks.is_empty() && started.elapsed() > REQUEST_TIMEOUT => {
                    return Err(failure);
                }
                Some(_) if chunks.is_empty() => std::thread::sleep(LEADER_PAUSE),
                None if chunks.is_empty() && self.wait.is_zero() => {}
                _ => return Ok(chunks),
            }
        }
        Ok(Vec::new())
    }

    /// The inner failure is one that may pass.
    fn attempt(
        &mut self,
        wants: &Wants,
        bytes_each: usize,
    ) -> Result<(Vec<Chunk>, Option<ClusterError>), ClusterError> {
        let listing = match self.listing.take().map_or_else(|| self.cluster.locate(&self.cursor.topic), Ok) {
            Ok(listing) if listing.topics[0].id == self.cursor.listing.topics[0].id => listing,
            Ok(_) => {
                return Err(ClusterError::new(Trouble::Missing, "The topic was deleted while it was read."));
            }
            Err(error) if error.trouble == Trouble::Unreachable => return Ok((Vec::new(), Some(error))),
            Err(error) => return Err(error),
        };
        let (asks, mut failure) = self.plan(&listing, wants);
        let replies: Vec<_> = match &asks[..] {
            [only] => vec![self.ask(only, wants, bytes_each)],
            _ => std::thread::scope(|scope| {
                let asking: Vec<_> =
                    asks.iter().map(|ask| scope.spawn(|| self.ask(ask, wants, bytes_each))).collect();
                asking
                    .into_iter()
                    .map(|thread| thread.join().unwrap_or(Err(ClusterError::unanswered())))
                    .collect()
            }),
        };
        let mut chunks = Vec::new();
        for (((_, is_settled), _), reply) in asks.iter().zip(replies) {
            match reply
                .and_then(|reply| self.take(reply, *is_settled, &listing, wants, bytes_each, &mut chunks))
            {
                Ok(()) => {}
                Err(error) if error.trouble == Trouble::Unreachable => failure = Some(error),
                Err(error) => return Err(error),
            }
        }
        self.listing = Some(listing);
        Ok((chunks, failure))
    }

    fn plan(&mut self, listing: &Listing, wants: &Wants) -> (Vec<Ask>, Option<ClusterError>) {
        let (mut asks, mut failure) = (Vec::<Ask>::new(), None);
        let partitions = &listing.topics[0].partitions;
        for (&number, offsets) in wants {
            let found = partitions.binary_search_by_key(&number, |partition| partition.number);
            let Some(leader) = found.ok().and_then(|at| listing.address_of(partitions[at].leader)) else {
                failure = Some(leaderless(number));
                continue;
            };
            let key = (leader.clone(), offsets.start < self.cursor.settled_end(number));
            match asks.iter_mut().find(|(known, _)| *known == key) {
                Some((_, numbers)) => numbers.push(number),
                None => asks.push((key, vec![number])),
            }
        }
        self.turn += 1;
        for (_, numbers) in &mut asks {
            let first = self.turn % numbers.len();
            numbers.rotate_left(first);
        }
        (asks, failure)
    }

    fn allowance(&self, partition: i32, bytes_each: usize) -> usize {
        self.allowances.get(&partition).map_or(bytes_each, |larger| bytes_each.max(*larger))
    }

    fn ask(&self, ask: &Ask, wants: &Wants, bytes_each: usize) -> Result<FetchResponseData, ClusterError> {
        let ((leader, is_settled), numbers) = ask;
        let partitions = numbers.iter().map(|number| FetchPartition {
            partition: *number,
            fetch_offset: wants[number].start,
            partition_max_bytes: self.allowance(*number, bytes_each) as i32,
            ..Default::default()
        });
        let topic =
            FetchTopic::default().with_topic(text(&self.cursor.topic)).with_partitions(partitions.collect());
        self.cluster.direct.call(Target::Broker(leader), 4..=12, |_| FetchRequestData {
            max_wait_ms: self.wait.as_millis() as i32,
            min_bytes: 1,
            max_bytes: FETCH_REPLY_BYTES as i32,
            isolation_level: (*is_settled).into(),
            topics: vec![topic],
            ..Default::default()
        })
    }

    fn take(
        &mut self,
        reply: FetchResponseData,
        is_settled: bool,
        listing: &Listing,
        wants: &Wants,
        bytes_each: usize,
        chunks: &mut Vec<Chunk>,
    ) -> Result<(), ClusterError> {
        if has_leader_moved(reply.error_code.into()) {
            return Err(ClusterError::unreachable("The topic's partitions keep moving. Try again."));
        }
        ClusterError::check(reply.error_code, None, RIGHT)?;
        let is_throttled = reply.throttle_time_ms > 0;
        let resume = Instant::now() + Duration::from_millis(reply.throttle_time_ms.max(0) as u64);
        while Instant::now() < resume && !(self.is_cancelled)() {
            std::thread::sleep(LEADER_PAUSE.min(resume.saturating_duration_since(Instant::now())));
        }
        let parts: Vec<PartitionData> =
            reply.responses.into_iter().flat_map(|topic| topic.partitions).collect();
        if !is_throttled && !parts.iter().any(|part| wants.contains_key(&part.partition_index)) {
            return Err(ClusterError::unanswered());
        }
        // A broker sends at least one whole batch if it has any, so then these offsets have none.
        let is_dry = !is_throttled && parts.iter().all(|part| last_offset_in(part).is_none());
        let mut failure = None;
        for part in parts {
            let Some(wanted) = wants.get(&part.partition_index) else { continue };
            let number = part.partition_index;
            let limit = if is_settled { self.cursor.settled_end(number) } else { i64::MAX };
            let reached = match (ErrorCode::from(part.error_code), last_offset_in(&part)) {
                (ErrorCode::None, Some(last)) => last.max(wanted.start).saturating_add(1),
                (ErrorCode::None, None) if is_dry && wanted.end < i64::MAX => {
                    let has_caught_up =
                        if is_settled { part.last_stable_offset } else { part.high_watermark }
                            >= wanted.end.min(limit);
                    // A new leader may lag, and a read from tiered storage may time out, with no error.
                    if self.dry.insert((number, wanted.start)) || !has_caught_up {
                        failure = Some(leaderless(number));
                        continue;
                    }
                    wanted.end
                }
                (ErrorCode::None, None) => {
                    if part.high_watermark > wanted.start {
                        let larger = (self.allowance(number, bytes_each) * 4).min(FETCH_REPLY_BYTES);
                        self.allowances.insert(number, larger);
                    }
                    continue;
                }
                (ErrorCode::OffsetOutOfRange, _) => self.skip_deleted(listing, number, wanted)?,
                (code, _) if has_leader_moved(code) || is_passing(code) => {
                    failure = Some(leaderless(number));
                    continue;
                }
                _ => return ClusterError::check(part.error_code, None, RIGHT),
            };

            chunks.push(self.chunk(part, wanted.start..reached.min(wanted.end).min(limit), is_settled));
        }
        failure.map_or(Ok(()), Err)
    }

    fn chunk(&self, part: PartitionData, offsets: Range<i64>, is_settled: bool) -> Chunk {
        let aborted = part.aborted_transactions.iter().flatten();
        let mut aborted: Vec<_> = aborted.map(|known| (known.first_offset, known.producer_id)).collect();
        aborted.sort_unstable();
        Chunk {
            partition: part.partition_index,
            offsets,
            bytes: part.records.unwrap_or_default(),
            aborted: is_settled.then_some(aborted),
            shows_uncommitted: self.cursor.shows_uncommitted,
            during: self.cursor.during.clone(),
        }
    }

    /// Where to go on when retention has deleted what was about to be read.
    fn skip_deleted(
        &self,
        listing: &Listing,
        partition: i32,
        wanted: &Range<i64>,
    ) -> Result<i64, ClusterError> {
        let firsts = self.cluster.offsets(listing, EARLIEST, false);
        match firsts.found.get(&self.cursor.topic).and_then(|firsts| firsts.get(&partition)) {
            Some(&first) if first > wanted.start => Ok(first),
            Some(_) => Err(ClusterError::new(
                Trouble::Missing,
                format!("Partition {partition} no longer reaches offset {}. Read it again.", wanted.start),
            )),
            None => Err(firsts.failure.unwrap_or_else(|| leaderless(partition))),
        }
    }
}

fn is_passing(code: ErrorCode) -> bool {
    matches!(
        code,
        ErrorCode::OffsetNotAvailable | ErrorCode::ReplicaNotAvailable | ErrorCode::KafkaStorageError
    )
}

fn last_offset_in(part: &PartitionData) -> Option<i64> {
    entries(part.records.as_deref()?).map(|(last_offset, _)| last_offset).max()
}

/// Errors that ask for a look at who leads now. A write that gets one was not carried out.
pub(super) fn has_leader_moved(code: ErrorCode) -> bool {
    use ErrorCode::*;
    matches!(
        code,
        NotLeaderOrFollower
            | LeaderNotAvailable
            | UnknownTopicOrPartition
            | FencedLeaderEpoch
            | UnknownLeaderEpoch
    )
}

pub(super) fn leaderless(partition: i32) -> ClusterError {
    ClusterError::unreachable(format!("Partition {partition} has no leader that answers. Try again."))
}
