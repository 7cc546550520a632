//! Which partitions go into which fetch request, and how many bytes each may bring.

use std::ops::Range;
use std::time::Duration;

use super::{Fetcher, Isolation, RIGHT, Round, Wants, is_endless, leaderless};
use crate::cluster::direct::Target;
use crate::cluster::retry::needs_new_leader;
use crate::cluster::{ClusterError, Partition};
use crate::connections::Address;
use crate::limits::{FETCH_PARTITIONS_MAX, FETCH_REPLY_BYTES};
use crate::wire::messages::fetch_request::{FetchPartition, FetchRequestData, FetchTopic};
use crate::wire::messages::fetch_response::PartitionData;
use crate::wire::text;

/// What one leader is asked for.
pub struct Ask {
    pub leader: Address,
    pub is_read_committed: bool,
    pub numbers: Vec<i32>,
    /// How many of them go into the request.
    count: usize,
}

pub struct Answer {
    pub parts: Vec<PartitionData>,
    pub is_throttled: bool,
}

impl Ask {
    pub fn asked(&self) -> &[i32] {
        &self.numbers[..self.count]
    }
}

impl Fetcher<'_> {
    pub(super) fn listed(&self, number: i32) -> Option<&Partition> {
        let partitions = &self.listing.topics[0].partitions;
        Some(&partitions[partitions.binary_search_by_key(&number, |partition| partition.number).ok()?])
    }

    pub(super) fn leader_of(&self, number: i32) -> Option<&Address> {
        self.listing.address_of(self.listed(number)?.leader)
    }

    pub(super) fn plan(&mut self, wants: &Wants, round: &mut Round) -> Result<Vec<Ask>, ClusterError> {
        let mut asks: Vec<Ask> = Vec::new();
        for (&number, wanted) in wants {
            let Some(leader) = self.leader_of(number) else {
                round.fail([number], leaderless(number))?;
                continue;
            };
            let is_read_committed = match self.isolation {
                Isolation::Decided => wanted.start < self.cursor.end_of(number).stable,
                isolation => isolation == Isolation::ReadCommitted,
            };
            match asks
                .iter_mut()
                .find(|ask| (&ask.leader, ask.is_read_committed) == (leader, is_read_committed))
            {
                Some(ask) => ask.numbers.push(number),
                None => asks.push(Ask {
                    leader: leader.clone(),
                    is_read_committed,
                    numbers: vec![number],
                    count: 0,
                }),
            }
        }
        self.turn += 1;
        let asks_all = self.was_answer_empty || wants.values().any(is_endless);
        for ask in &mut asks {
            let first = self.turn % ask.numbers.len();
            ask.numbers.rotate_left(first);
            ask.count =
                if asks_all { ask.numbers.len() } else { ask.numbers.len().min(FETCH_PARTITIONS_MAX) };
        }
        Ok(asks)
    }

    /// Enough for the wanted offsets and for a whole batch. A broker fills it whatever is wanted.
    pub(super) fn allowance(&self, number: i32, wanted: &Range<i64>, bytes_each: usize) -> usize {
        let partition = self.partitions.get(&number);
        let bytes_per_offset = partition.and_then(|known| known.bytes_per_offset).or(self.bytes_per_offset);
        let estimate =
            bytes_per_offset.map(|bytes| (bytes * 1.25 * (wanted.end - wanted.start) as f64) as usize);
        (estimate.unwrap_or(bytes_each).min(bytes_each))
            .max(self.largest_batch_bytes + self.largest_batch_bytes / 8)
            .max(partition.map_or(1, |known| known.bytes_min))
    }

    pub(super) fn fetch(&self, ask: &Ask, wants: &Wants, bytes_each: usize) -> Result<Answer, ClusterError> {
        let place = |number: &i32| {
            (*number, wants[number].start, self.allowance(*number, &wants[number], bytes_each))
        };
        self.send(&ask.leader, ask.is_read_committed, self.wait, ask.asked().iter().map(place))
    }

    /// Each place is a partition, an offset and the bytes that it may bring.
    pub(super) fn send(
        &self,
        leader: &Address,
        is_read_committed: bool,
        wait: Duration,
        places: impl Iterator<Item = (i32, i64, usize)>,
    ) -> Result<Answer, ClusterError> {
        let partitions = places.map(|(partition, fetch_offset, bytes)| FetchPartition {
            partition,
            fetch_offset,
            partition_max_bytes: bytes.min(i32::MAX as usize) as i32,
            // A broker refuses an old epoch, so a log that was cut back is noticed before it is read on.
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
                max_bytes: FETCH_REPLY_BYTES as i32,
                isolation_level: is_read_committed.into(),
                topics: vec![topic],
                ..Default::default()
            }
        })?;
        if needs_new_leader(answer.error_code.into()) {
            return Err(ClusterError::unreachable("The topic's partitions keep moving. Try again."));
        }
        ClusterError::check(answer.error_code, None, RIGHT)?;
        self.sleep(Duration::from_millis(answer.throttle_time_ms.max(0) as u64));
        let parts = answer.responses.into_iter().flat_map(|topic| topic.partitions).collect();
        Ok(Answer { parts, is_throttled: answer.throttle_time_ms > 0 })
    }

    /// Fetches one place by itself, to check what another fetch said.
    pub(super) fn probe(
        &self,
        number: i32,
        offset: i64,
        bytes: usize,
    ) -> Result<PartitionData, ClusterError> {
        let leader = self.leader_of(number).ok_or_else(|| leaderless(number))?;
        let answer = self.send(leader, false, self.wait, [(number, offset, bytes)].into_iter())?;
        let mut parts = answer.parts.into_iter();
        parts.find(|part| !needs_new_leader(part.error_code.into())).ok_or_else(|| leaderless(number))
    }
}
