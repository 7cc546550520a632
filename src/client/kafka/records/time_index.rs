//! Looking up many times in every partition of a topic, in one round trip to each leader.

use std::collections::BTreeMap;

use super::IsCancelled;
use super::gaps::{ALL_OFFSETS, Cause, Gaps, Reading};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::Cluster;
use crate::client::kafka::listing::{Listing, Node};
use crate::client::kafka::offsets::{CONSUMER, GREATEST_TIMESTAMP, LATEST};
use crate::client::kafka::retry::{Retry, needs_new_leader};
use crate::common::limits::ELECTION_TIMEOUT;
use crate::common::parallel::{Threads, map_on_threads};
use crate::common::wire::messages::list_offsets_request::*;
use crate::common::wire::{ErrorCode, text, tolerance};

/// The brokers' indexes of one topic, as far as its partitions reached when this was opened.
pub struct TimeIndex<'a> {
    cluster: &'a Cluster,
    /// Holds only the partitions that have answered every request.
    listing: Listing,
    gaps: Gaps,
    ends: BTreeMap<i32, i64>,
    /// How far off the sandbox's answers may be. Other brokers are always exact.
    tolerance_ms: i64,
    /// The earliest time among the partitions' first records. `None` if no record has a time.
    pub first_time: Option<i64>,
    /// The greatest time of any record. `None` also if a broker is too old to say, as before Kafka 3.0.
    pub greatest_time: Option<i64>,
}

/// Both are negative if no record is that late.
#[derive(Clone, Copy)]
struct Found {
    offset: i64,
    timestamp: i64,
}

/// For each partition, one answer for each time.
type Answers = BTreeMap<i32, Vec<Found>>;

impl<'a> TimeIndex<'a> {
    /// No `partitions` means all of them.
    pub fn open(
        cluster: &'a Cluster,
        topic: &str,
        partitions: &[i32],
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Self, ClusterError> {
        let listing = cluster.locate_partitions(topic, partitions)?;
        let (gaps, ends) = Default::default();
        // A batch's header has its first and its greatest time, however long the batch is.
        let tolerance_ms = i64::MAX;
        let mut index =
            Self { cluster, listing, gaps, ends, tolerance_ms, first_time: None, greatest_time: None };
        let answers = index.look_up(&[LATEST, 0, GREATEST_TIMESTAMP], is_cancelled)?;
        index.ends = answers.iter().map(|(number, found)| (*number, found[0].offset)).collect();
        let timed = || answers.values().filter(|found| found[1].timestamp >= 0);
        index.first_time = timed().map(|found| found[1].timestamp).min();
        let greatest = || timed().map(|found| found[2].timestamp);
        index.greatest_time = greatest().max().filter(|_| greatest().all(|time| time >= 0));
        Ok(index)
    }

    pub fn partition_count(&self) -> usize {
        self.ends.len()
    }

    /// How many offsets lie between each time and the next. The times must ascend, and `i64::MAX` is the end.
    pub fn offsets_between(
        mut self,
        times: &[i64],
        tolerance_ms: i64,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Reading<Vec<u64>>, ClusterError> {
        self.tolerance_ms = tolerance_ms;
        // Negative times have special meanings, and nothing has to be asked about times past the last.
        let is_within =
            |time: &i64| *time < i64::MAX && self.greatest_time.is_none_or(|greatest| *time <= greatest);
        let asked: Vec<i64> = times.iter().map(|time| (*time).max(0)).take_while(is_within).collect();
        let mut counts = vec![0u64; times.len().saturating_sub(1)];
        if asked.is_empty() {
            return Ok(Reading::new(counts, self.gaps));
        }
        for (number, found) in self.look_up(&asked, is_cancelled)? {
            let end = self.ends[&number].max(0);
            let offset = |at: usize| {
                found.get(at).filter(|found| found.offset >= 0).map_or(end, |found| found.offset.min(end))
            };
            for (at, count) in counts.iter_mut().enumerate() {
                *count = count.saturating_add((offset(at + 1) - offset(at)).max(0) as u64);
            }
        }
        Ok(Reading::new(counts, self.gaps))
    }

    /// Follows leaders that have moved. A partition that does not answer becomes a gap.
    fn look_up(&mut self, times: &[i64], is_cancelled: IsCancelled<'_>) -> Result<Answers, ClusterError> {
        let (mut answers, mut retry) = (Answers::new(), Retry::for_up_to(ELECTION_TIMEOUT));
        let topic = self.listing.topics[0].name.clone();
        let wanted: Vec<i32> = self.listing.topics[0].partitions.iter().map(|known| known.number).collect();
        let failure = loop {
            let mut failure = None;
            let ask = |node: &Node| self.ask(node, times, &answers);
            for outcome in map_on_threads(&self.listing.nodes, Threads::OnePerItem, ask) {
                match outcome {
                    Ok((found, refusal)) => {
                        answers.extend(found);
                        failure = failure.or(refusal);
                    }
                    Err(error) => failure = failure.or(Some(error)),
                }
            }
            let is_final = failure.as_ref().is_some_and(|failure| failure.kind != ErrorKind::Unreachable);
            if answers.len() >= wanted.len() || is_final || is_cancelled() || !retry.wait() {
                break failure;
            }
            if let Ok(listing) = self.cluster.locate_partitions(&topic, &wanted) {
                self.listing = listing;
            }
        };
        if answers.is_empty() {
            let first = wanted.first().copied().unwrap_or_default();
            return Err(failure.unwrap_or_else(|| self.listing.leaderless(first)));
        }
        let missing =
            || self.listing.topics[0].partitions.iter().filter(|known| !answers.contains_key(&known.number));
        let reason = failure.map_or_else(|| self.listing.advice_for(missing()), |failure| failure.message);
        for number in wanted.into_iter().filter(|number| !answers.contains_key(number)) {
            self.gaps.add(Cause::NoAnswer, number, ALL_OFFSETS);
            self.gaps.failure.get_or_insert_with(|| reason.clone());
        }
        self.listing.topics[0].partitions.retain(|partition| answers.contains_key(&partition.number));
        Ok(answers)
    }

    /// Asks about the node's partitions that are not `known` yet. Also returns why one was refused.
    fn ask(
        &self,
        node: &Node,
        times: &[i64],
        known: &Answers,
    ) -> Result<(Answers, Option<ClusterError>), ClusterError> {
        let topic = &self.listing.topics[0];
        let led =
            topic.partitions.iter().filter(|it| it.leader == node.id && !known.contains_key(&it.number));
        let mut answers: Answers = led.map(|partition| (partition.number, Vec::new())).collect();
        if answers.is_empty() {
            return Ok((answers, None));
        }
        // A request may name a partition only once, so each time needs a request of its own.
        let request = |time: i64, version: i16| {
            let timestamp = if time == GREATEST_TIMESTAMP && version < 7 { LATEST } else { time };
            let takes_tolerance = self.cluster.access.capabilities.is_local && version >= 6;
            let asked = answers.keys().map(|number| ListOffsetsPartition {
                partition_index: *number,
                timestamp,
                _unknown_tagged_fields: Vec::from_iter(
                    takes_tolerance.then(|| tolerance::field(self.tolerance_ms)),
                ),
                ..Default::default()
            });
            let asked =
                ListOffsetsTopic::default().with_name(text(&topic.name)).with_partitions(asked.collect());
            ListOffsetsRequestData { replica_id: CONSUMER, topics: vec![asked], ..Default::default() }
        };
        let build = |version| times.iter().map(|time| request(*time, version)).collect();
        let (responses, mut refusal) = (self.cluster.direct.read_all(&node.address, 1..=8, build)?, None);
        for (response, time) in responses.into_iter().zip(times) {
            for partition in response.topics.into_iter().flat_map(|topic| topic.partitions) {
                let Some(found) = answers.get_mut(&partition.partition_index) else { continue };
                match ClusterError::check(partition.error_code, None, "the Describe permission on the topic")
                {
                    Ok(()) => found.push(Found { offset: partition.offset, timestamp: partition.timestamp }),
                    // Some brokers that serve the version do not know this look-up.
                    Err(_) if *time == GREATEST_TIMESTAMP => found.push(Found { offset: -1, timestamp: -1 }),
                    Err(_) if needs_new_leader(ErrorCode::from(partition.error_code)) => {}
                    Err(error) => refusal = refusal.or(Some(error)),
                }
            }
        }
        answers.retain(|_, found| found.len() == times.len());
        Ok((answers, refusal))
    }
}
