//! How far a sender has got, so that it can resume after a failure without sending anything twice.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Sender;
use super::placement::{Placement, PlacementRule};
use super::unconfirmed::{ProducerIdentity, UnconfirmedRecords};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::Cluster;
use crate::client::kafka::listing::Topic;
use crate::client::kafka::offsets::LATEST;
use crate::client::kafka::records::IsCancelled;
use crate::client::kafka::retry::Retry;
use crate::common::wire::partitioner::Partitioner;

/// A record's place in the input. Positions rise within a stream, such as a file or a partition.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Origin {
    pub stream: i32,
    pub position: i64,
}

/// A checkpoint holds positions and hashes, and no records.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    topic: String,
    topic_id: Uuid,
    partition_count: usize,
    /// How many records are known to be stored.
    pub sent: u64,
    first_keyless_partition: i32,
    /// `None` if no key has been placed.
    placement: Option<PlacementRule>,
    /// The last position that is stored, by partition and stream.
    confirmed: BTreeMap<i32, BTreeMap<i32, i64>>,
    /// The records that were sent and never confirmed, by partition.
    #[serde(rename = "doubts")]
    unconfirmed_by_partition: BTreeMap<i32, UnconfirmedRecords>,
}

fn refusal(reason: impl std::fmt::Display) -> ClusterError {
    ClusterError::new(ErrorKind::Refused, format!("Cannot resume: {reason}"))
}

impl Checkpoint {
    pub(super) fn new(topic: &Topic, first_keyless_partition: i32) -> Self {
        Self {
            topic: topic.name.clone(),
            topic_id: topic.id,
            partition_count: topic.partitions.len(),
            sent: 0,
            first_keyless_partition,
            placement: None,
            confirmed: BTreeMap::new(),
            unconfirmed_by_partition: BTreeMap::new(),
        }
    }

    pub fn last_position(&self, partition: i32, stream: i32) -> Option<i64> {
        self.confirmed.get(&partition)?.get(&stream).copied()
    }

    /// Places the keys as the first part did, whatever the topic's records suggest now.
    pub fn placement(
        &self,
        cluster: &Cluster,
        chosen: Option<Partitioner>,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Option<Arc<Placement>>, ClusterError> {
        let Some(rule) = self.placement else { return Ok(None) };
        if let Some((first, _)) = rule.partitioner.zip(chosen).filter(|(first, chosen)| first != chosen) {
            let first = first.description();
            return Err(refusal(format!("the first part was sent with another partitioner: {first}.")));
        }
        let placement = cluster.placement_by_rule(&self.topic, self.partition_count, rule, is_cancelled)?;
        let chosen = chosen.filter(|_| placement.is_in_doubt());
        Ok(Some(Arc::new(chosen.map(|chosen| placement.with(chosen)).unwrap_or(placement))))
    }

    /// Gives the same partition on every pass over the input. Runs of records stay together, which makes
    /// batches large.
    pub(super) fn keyless_partition(&self, origin: Origin) -> i32 {
        const RUN: i64 = 1000;
        let turn = i64::from(self.first_keyless_partition) + i64::from(origin.stream) + origin.position / RUN;
        turn.rem_euclid(self.partition_count as i64) as i32
    }

    pub(super) fn confirm(&mut self, partition: i32, origin: Origin) {
        self.confirmed.entry(partition).or_default().insert(origin.stream, origin.position);
        self.sent += 1;
    }
}

impl Sender<'_> {
    pub fn checkpoint(&self) -> Checkpoint {
        let placement = self.placement.as_ref().map(|placement| placement.rule());
        Checkpoint { placement, ..self.checkpoint.clone() }
    }

    /// Resumes where an earlier sender failed. Call it before the first record.
    pub fn resume(&mut self, mut checkpoint: Checkpoint) -> Result<(), ClusterError> {
        let Topic { name, id, partitions, .. } = &self.listing.topics[0];
        if (name, *id, partitions.len())
            != (&checkpoint.topic, checkpoint.topic_id, checkpoint.partition_count)
        {
            let topic = &checkpoint.topic;
            return Err(refusal(format!(
                "the first part went to the topic {topic}, but this is a different topic, or partitions have been added since."
            )));
        }
        // Every unconfirmed record is looked up here, so a second failure starts from exact positions.
        let unconfirmed_by_partition = std::mem::take(&mut checkpoint.unconfirmed_by_partition);
        let arrived = self.find_arrived(&unconfirmed_by_partition).map_err(|error| {
            refusal(format!("the topic has to be read to see which messages arrived. {error}"))
        })?;
        for (partition, arrived) in arrived {
            let origins = unconfirmed_by_partition[&partition].origins().take(arrived.count);
            origins.for_each(|origin| checkpoint.confirm(partition, origin));
        }
        if self.placement.is_none() {
            self.placement = checkpoint.placement(self.cluster, None, &|| false)?;
        }
        self.checkpoint = checkpoint;
        Ok(())
    }

    pub(super) fn was_sent(&self, partition: i32, origin: Origin) -> bool {
        self.checkpoint.last_position(partition, origin.stream).is_some_and(|last| origin.position <= last)
    }

    /// Notes a partition's end offset before its first record is sent, if the partition may have to be read
    /// back.
    pub(super) fn note_next_offsets(&mut self, is_idempotent: bool) -> Result<(), ClusterError> {
        let (topic, mut retry) =
            (self.listing.topics[0].name.clone(), Retry::for_up_to(self.cluster.timeouts().send()));
        loop {
            let is_unknown = |number: &i32| {
                let first = self.waiting.get(number).and_then(|queue| queue.front());
                first.is_some_and(|queued| queued.origin.is_some() || !is_idempotent)
                    && !self.next_offsets.contains_key(number)
            };
            let mut unknown = self.listing.clone();
            unknown.topics[0].partitions.retain(|partition| is_unknown(&partition.number));
            let numbers =
                Vec::from_iter(unknown.topics[0].partitions.iter().map(|partition| partition.number));
            let mut ends = self.cluster.offsets(&unknown, LATEST, false);
            self.next_offsets.extend(ends.found.remove(&topic).unwrap_or_default());
            let Some(number) = numbers.into_iter().find(|number| !self.next_offsets.contains_key(number))
            else {
                return Ok(());
            };
            let failure = ends.failure.unwrap_or_else(|| self.listing.leaderless(number));
            if failure.kind != ErrorKind::Unreachable || !retry.wait() {
                return Err(failure);
            }
            self.find_leaders()?;
        }
    }

    /// After a failure: the first `count` waiting records of the partition may have arrived.
    pub(super) fn note_unconfirmed(&mut self, partition: i32, count: usize, author: ProducerIdentity) {
        let unconfirmed = self.unconfirmed_records(partition, count, author);
        self.checkpoint
            .unconfirmed_by_partition
            .extend(unconfirmed.map(|unconfirmed| (partition, unconfirmed)));
    }
}
