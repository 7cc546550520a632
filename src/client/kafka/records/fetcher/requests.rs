//! Which partitions go into which fetch request, and how many bytes each may bring.

use std::ops::Range;
use std::time::Duration;

use super::{Fetcher, Isolation, OffsetRanges, PERMISSION, Round, is_endless};
use crate::client::connection::Address;
use crate::client::error::ClusterError;
use crate::client::kafka::direct::Target;
use crate::client::kafka::listing::Partition;
use crate::client::kafka::retry::needs_new_leader;
use crate::common::limits::FETCH_PARTITIONS_MAX;
use crate::common::wire::messages::fetch_request::{FetchPartition, FetchRequestData, FetchTopic};
use crate::common::wire::messages::fetch_response::PartitionData;
use crate::common::wire::text;

/// What one leader is asked for.
pub struct LeaderRequest {
    pub leader: Address,
    pub is_read_committed: bool,
    pub numbers: Vec<i32>,
    /// How many of the partitions go into the request.
    count: usize,
}

pub struct LeaderResponse {
    pub parts: Vec<PartitionData>,
    pub is_throttled: bool,
}

impl LeaderRequest {
    pub fn asked(&self) -> &[i32] {
        &self.numbers[..self.count]
    }
}

impl Fetcher<'_> {
    pub(super) fn listed(&self, number: i32) -> Option<&Partition> {
        self.listing.topics[0].partition(number)
    }

    pub(super) fn leaderless(&self, number: i32) -> ClusterError {
        self.listing.leaderless(number)
    }

    pub(super) fn leader_of(&self, number: i32) -> Option<&Address> {
        self.listing.address_of(self.listed(number)?.leader)
    }

    pub(super) fn plan(
        &mut self,
        wants: &OffsetRanges,
        round: &mut Round,
    ) -> Result<Vec<LeaderRequest>, ClusterError> {
        let mut leader_requests: Vec<LeaderRequest> = Vec::new();
        for (&number, wanted) in wants {
            let Some(leader) = self.leader_of(number) else {
                round.fail([number], self.leaderless(number))?;
                continue;
            };
            let is_read_committed = match self.isolation {
                Isolation::Decided => wanted.start < self.cursor.end_of(number).stable,
                isolation => isolation == Isolation::ReadCommitted,
            };
            match leader_requests.iter_mut().find(|leader_request| {
                (&leader_request.leader, leader_request.is_read_committed) == (leader, is_read_committed)
            }) {
                Some(leader_request) => leader_request.numbers.push(number),
                None => leader_requests.push(LeaderRequest {
                    leader: leader.clone(),
                    is_read_committed,
                    numbers: vec![number],
                    count: 0,
                }),
            }
        }
        self.turn += 1;
        let includes_all = self.was_answer_empty || wants.values().any(is_endless);
        for leader_request in &mut leader_requests {
            let first = self.turn % leader_request.numbers.len();
            leader_request.numbers.rotate_left(first);
            leader_request.count = if includes_all {
                leader_request.numbers.len()
            } else {
                leader_request.numbers.len().min(FETCH_PARTITIONS_MAX)
            };
        }
        Ok(leader_requests)
    }

    /// The fetch size for a partition: enough for the wanted offsets and for a whole batch. A broker always
    /// fills it.
    pub(super) fn max_bytes_for(&self, number: i32, wanted: &Range<i64>, bytes_each: usize) -> usize {
        let partition = self.partitions.get(&number);
        let bytes_per_offset = partition.and_then(|known| known.bytes_per_offset).or(self.bytes_per_offset);
        let estimate =
            bytes_per_offset.map(|bytes| (bytes * 1.25 * (wanted.end - wanted.start) as f64) as usize);
        (estimate.unwrap_or(bytes_each).min(bytes_each))
            .max(self.largest_batch_bytes + self.largest_batch_bytes / 8)
            .max(partition.map_or(1, |known| known.bytes_min))
    }

    pub(super) fn fetch(
        &self,
        leader_request: &LeaderRequest,
        wants: &OffsetRanges,
        bytes_each: usize,
    ) -> Result<LeaderResponse, ClusterError> {
        let place = |number: &i32| {
            (*number, wants[number].start, self.max_bytes_for(*number, &wants[number], bytes_each))
        };
        self.send(
            &leader_request.leader,
            leader_request.is_read_committed,
            self.wait,
            leader_request.asked().iter().map(place),
        )
    }

    /// Each place is a partition, an offset and the bytes that it may bring.
    pub(super) fn send(
        &self,
        leader: &Address,
        is_read_committed: bool,
        wait: Duration,
        places: impl Iterator<Item = (i32, i64, usize)>,
    ) -> Result<LeaderResponse, ClusterError> {
        let partitions = places.map(|(partition, fetch_offset, bytes)| FetchPartition {
            partition,
            fetch_offset,
            partition_max_bytes: bytes.min(i32::MAX as usize) as i32,
            // A broker refuses an old epoch, so a truncated log is noticed before more of it is read.
            current_leader_epoch: self.epoch_of(partition),
            ..Default::default()
        });
        let mut topic =
            FetchTopic::default().with_topic(text(&self.cursor.topic)).with_partitions(partitions.collect());
        let answer = self.cluster.direct.call(Target::Broker(leader), 4..=12, |version| {
            if version < 9 {
                topic.partitions.iter_mut().for_each(|partition| partition.current_leader_epoch = -1);
            }
            FetchRequestData {
                max_wait_ms: wait.as_millis() as i32,
                min_bytes: 1,
                max_bytes: self.reply_bytes as i32,
                isolation_level: is_read_committed.into(),
                topics: vec![topic],
                ..Default::default()
            }
        })?;
        if needs_new_leader(answer.error_code.into()) {
            return Err(ClusterError::unreachable(
                "The leaders of the topic's partitions keep changing. Try again.",
            ));
        }
        ClusterError::check(answer.error_code, None, PERMISSION)?;
        self.sleep(Duration::from_millis(answer.throttle_time_ms.max(0) as u64));
        let parts = answer.responses.into_iter().flat_map(|topic| topic.partitions).collect();
        Ok(LeaderResponse { parts, is_throttled: answer.throttle_time_ms > 0 })
    }

    /// Fetches from one offset separately, to verify what another fetch returned.
    pub(super) fn probe(
        &self,
        number: i32,
        offset: i64,
        bytes: usize,
    ) -> Result<PartitionData, ClusterError> {
        let leader = self.leader_of(number).ok_or_else(|| self.leaderless(number))?;
        let answer = self.send(leader, false, self.wait, [(number, offset, bytes)].into_iter())?;
        let mut parts = answer.parts.into_iter();
        parts.find(|part| !needs_new_leader(part.error_code.into())).ok_or_else(|| self.leaderless(number))
    }
}
