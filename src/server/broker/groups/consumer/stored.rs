//! What the journal keeps of a group on the consumer protocol, and how the group goes on from that.

use serde::{Deserialize, Serialize};

use super::{ConsumerGroup, Holders, Member, TopicMetadata};
use crate::server::broker::groups::{Effects, Entries, entries, put_entries};

/// The members and topics that one step changed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Change {
    epoch: i32,
    target_epoch: i32,
    members: Entries<Member>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    topics: Entries<TopicMetadata>,
}

impl ConsumerGroup {
    pub fn change(&self, effects: &Effects) -> Change {
        Change {
            epoch: self.epoch,
            target_epoch: self.target_epoch,
            members: entries(&self.members, &effects.changed_members),
            topics: entries(&self.topics, &effects.changed_topics),
        }
    }

    pub fn with(mut self, Change { epoch, target_epoch, members, topics }: Change) -> Self {
        put_entries(&mut self.members, members);
        put_entries(&mut self.topics, topics);
        Self { epoch, target_epoch, ..self }
    }

    /// Works out what is not stored. A group that was stable keeps its epoch and its assignment.
    pub fn resume(&mut self, now_ms: i64) {
        // Two members hold one partition only if the journal lacks an entry. Both must join again.
        let (holders, count) = (Holders::of(&self.members), self.members.len());
        self.members.retain(|_, member| member.held().all(|partition| holders.count(partition) == 1));
        self.holders = Holders::of(&self.members);

        self.members.values_mut().for_each(|member| member.target = member.assigned.clone());
        self.assign_targets();
        // A member learns that it has partitions to give up by being behind the group's epoch.
        let is_unaware =
            |member: &Member| member.epoch == self.epoch && !member.assigned.is_subset(&member.target);
        if self.members.len() < count || self.members.values().any(is_unaware) {
            self.epoch += 1;
        }
        self.target_epoch = self.epoch;
        self.restart_timers(now_ms);
    }
}

/// Stores partitions as each topic's id with its indexes.
pub(super) mod by_topic {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};
    use uuid::Uuid;

    use super::super::Partitions;
    use crate::server::broker::topic::PartitionId;

    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Stored {
        ByTopic(BTreeMap<Uuid, Vec<i32>>),
        Format1(Partitions),
    }

    pub fn serialize<S: Serializer>(partitions: &Partitions, serializer: S) -> Result<S::Ok, S::Error> {
        let mut topics: BTreeMap<Uuid, Vec<i32>> = BTreeMap::new();
        partitions
            .iter()
            .for_each(|partition| topics.entry(partition.topic).or_default().push(partition.index));
        topics.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Partitions, D::Error> {
        let spread = |(topic, indexes): (Uuid, Vec<i32>)| {
            indexes.into_iter().map(move |index| PartitionId { topic, index })
        };
        Ok(match Stored::deserialize(deserializer)? {
            Stored::ByTopic(topics) => topics.into_iter().flat_map(spread).collect(),
            Stored::Format1(partitions) => partitions,
        })
    }
}
