//! A partition's offsets, and a group's committed ones.

use std::collections::{BTreeMap, BTreeSet};

use super::{Kafka, Member, TopicPartition, by_topic, outcome};
use crate::common::wire::messages::list_offsets_request::{
    ListOffsetsPartition, ListOffsetsRequestData, ListOffsetsTopic,
};
use crate::common::wire::messages::offset_commit_request::{
    OffsetCommitRequestData, OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use crate::common::wire::messages::offset_fetch_request::OffsetFetchRequestData;
use crate::common::wire::{ErrorCode, text};
use crate::server::broker::Refusal;

pub const LATEST: i64 = -1;
pub const EARLIEST: i64 = -2;

pub struct Commit {
    /// Of the next record to read.
    pub offset: i64,
    pub metadata: String,
}

impl From<i64> for Commit {
    fn from(offset: i64) -> Self {
        Self { offset, metadata: String::new() }
    }
}

impl Kafka {
    /// At [`EARLIEST`], [`LATEST`] or a time. A partition with no record from that time on is left out.
    pub async fn offsets_at(
        &self,
        topic_partitions: &[TopicPartition],
        timestamp: i64,
    ) -> Result<BTreeMap<TopicPartition, i64>, Refusal> {
        self.each_offset_at(topic_partitions, timestamp).await?.into_iter().collect()
    }

    pub async fn each_offset_at(
        &self,
        topic_partitions: &[TopicPartition],
        timestamp: i64,
    ) -> Result<Vec<Result<(TopicPartition, i64), Refusal>>, Refusal> {
        if topic_partitions.is_empty() {
            return Ok(Vec::new());
        }
        let asked = BTreeSet::from_iter(topic_partitions).into_iter().map(|topic_partition| {
            (
                topic_partition,
                ListOffsetsPartition {
                    partition_index: topic_partition.partition,
                    timestamp,
                    ..Default::default()
                },
            )
        });
        let topics = by_topic(asked).map(|(name, partitions)| ListOffsetsTopic {
            name,
            partitions,
            ..Default::default()
        });
        let request =
            ListOffsetsRequestData { replica_id: -1, topics: topics.collect(), ..Default::default() };
        let mut offsets = Vec::new();
        for topic in self.0.call(7, &request).await?.topics {
            for found in topic.partitions.iter().filter(|found| found.error_code != 0 || found.offset >= 0) {
                let offset = (TopicPartition::new(&topic.name, found.partition_index), found.offset);
                offsets.push(outcome(found.error_code, None).map(|()| offset));
            }
        }
        Ok(offsets)
    }

    pub async fn committed(&self, group: &str) -> Result<BTreeMap<TopicPartition, Commit>, Refusal> {
        let request = OffsetFetchRequestData { group_id: text(group), topics: None, ..Default::default() };
        let response = self.0.call(7, &request).await?;
        outcome(response.error_code, None)?;
        let mut offsets = BTreeMap::new();
        for topic in response.topics {
            for found in topic.partitions {
                outcome(found.error_code, None)?;
                let commit = Commit {
                    offset: found.committed_offset,
                    metadata: found.metadata.unwrap_or_default().to_string(),
                };
                offsets.extend(
                    (commit.offset >= 0)
                        .then(|| (TopicPartition::new(&topic.name, found.partition_index), commit)),
                );
            }
        }
        Ok(offsets)
    }

    pub async fn commit(
        &self,
        group: &str,
        member: &Member,
        offsets: &BTreeMap<TopicPartition, Commit>,
    ) -> Result<(), Refusal> {
        if offsets.is_empty() {
            return Ok(());
        }
        let asked = offsets.iter().map(|(topic_partition, commit)| {
            let partition = OffsetCommitRequestPartition {
                partition_index: topic_partition.partition,
                committed_offset: commit.offset,
                committed_metadata: Some(text(&commit.metadata)),
                ..Default::default()
            };
            (topic_partition, partition)
        });
        let topics = by_topic(asked).map(|(name, partitions)| OffsetCommitRequestTopic {
            name,
            partitions,
            ..Default::default()
        });
        let request = OffsetCommitRequestData {
            group_id: text(group),
            generation_id_or_member_epoch: member.generation,
            member_id: text(&member.id),
            topics: topics.collect(),
            ..Default::default()
        };
        let response = self.0.call(8, &request).await?;
        let mut results = response.topics.iter().flat_map(|topic| &topic.partitions);
        results.try_for_each(|result| outcome(result.error_code, None)).map_err(|refusal| {
            match refusal.code {
                ErrorCode::UnknownMemberId if member.id.is_empty() => Refusal {
                    message: format!(
                        "Group '{group}' has members, and only its members can commit its offsets. Stop \
                         its consumers first."
                    ),
                    ..refusal
                },
                _ => refusal,
            }
        })
    }
}
