//! Reading the offsets that a coordinator stores for its groups.

use std::collections::BTreeMap;

use super::coordinator::{Failure, check};
use super::{ById, DESCRIBE_PERMISSION, GroupType, Position};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{Cluster, Target};
use crate::common::wire::messages::describe_share_group_offsets_request::*;
use crate::common::wire::messages::describe_share_group_offsets_response::DescribeShareGroupOffsetsResponseGroup;
use crate::common::wire::messages::offset_fetch_request::{OffsetFetchRequestData, OffsetFetchRequestGroup};
use crate::common::wire::{KafkaString, text};

/// By topic and partition.
pub type Committed = BTreeMap<(String, i32), Position>;

impl Cluster {
    pub(super) fn offsets_of(
        &self,
        coordinator: Target<'_>,
        groups: &[(&str, GroupType)],
    ) -> Result<ById<Committed>, ClusterError> {
        let ids = |are_shared: bool| {
            let chosen =
                groups.iter().filter(|(_, group_type)| (*group_type == GroupType::Share) == are_shared);
            Vec::from_iter(chosen.map(|(id, _)| *id))
        };
        let mut offsets = self.committed_by(coordinator, &ids(false))?;
        offsets.extend(self.start_offsets_of(coordinator, &ids(true))?);
        Ok(offsets)
    }

    fn committed_by(&self, coordinator: Target<'_>, ids: &[&str]) -> Result<ById<Committed>, ClusterError> {
        if ids.is_empty() {
            return Ok(ById::new());
        }
        let asked = |id: &&str| OffsetFetchRequestGroup::default().with_group_id(text(*id)).with_topics(None);
        let together = |_| OffsetFetchRequestData::default().with_groups(ids.iter().map(asked).collect());
        let groups = match self.direct.call(coordinator, 8..=8, together) {
            Err(error) if error.kind == ErrorKind::NotOffered => {
                return Ok(ids
                    .iter()
                    .map(|id| (id.to_string(), self.committed_by_one(coordinator, id)))
                    .collect());
            }
            answer => answer?.groups,
        };
        let each = groups.into_iter().map(|group| {
            let offsets = group.topics.iter().flat_map(|topic| {
                let partitions = topic.partitions.iter();
                partitions
                    .map(|partition| (&topic.name, partition.partition_index, partition.committed_offset))
            });
            (
                group.group_id.to_string(),
                check(group.error_code, DESCRIBE_PERMISSION).map(|()| committed(offsets)),
            )
        });
        Ok(each.collect())
    }

    /// For brokers before Kafka 3.0.
    fn committed_by_one(&self, coordinator: Target<'_>, id: &str) -> Result<Committed, Failure> {
        let request = |_| OffsetFetchRequestData::default().with_group_id(text(id)).with_topics(None);
        let response = self.direct.call(coordinator, 2..=7, request)?;
        check(response.error_code, DESCRIBE_PERMISSION)?;
        Ok(committed(response.topics.iter().flat_map(|topic| {
            let partitions = topic.partitions.iter();
            partitions.map(|partition| (&topic.name, partition.partition_index, partition.committed_offset))
        })))
    }

    /// A share group commits nothing. The broker keeps the offset before which all records are done with.
    fn start_offsets_of(
        &self,
        coordinator: Target<'_>,
        ids: &[&str],
    ) -> Result<ById<Committed>, ClusterError> {
        if ids.is_empty() {
            return Ok(ById::new());
        }
        let asked = |id: &&str| DescribeShareGroupOffsetsRequestGroup::default().with_group_id(text(*id));
        let request =
            |_| DescribeShareGroupOffsetsRequestData::default().with_groups(ids.iter().map(asked).collect());
        match self.direct.call(coordinator, 0..=1, request) {
            Err(error) if error.kind == ErrorKind::NotOffered => {
                Ok(ids.iter().map(|id| (id.to_string(), Err(error.clone().into()))).collect())
            }
            answer => Ok(answer?
                .groups
                .iter()
                .map(|group| (group.group_id.to_string(), start_offsets(group)))
                .collect()),
        }
    }
}

fn committed<'a>(offsets: impl Iterator<Item = (&'a KafkaString, i32, i64)>) -> Committed {
    let position = |(topic, partition, offset): (&KafkaString, i32, i64)| {
        ((topic.to_string(), partition), Position::new(topic.as_str(), partition, Some(offset)))
    };
    offsets.filter(|(_, _, offset)| *offset >= 0).map(position).collect()
}

fn start_offsets(group: &DescribeShareGroupOffsetsResponseGroup) -> Result<Committed, Failure> {
    check(group.error_code, DESCRIBE_PERMISSION)?;
    let mut offsets = Committed::new();
    for topic in &group.topics {
        for partition in &topic.partitions {
            match check(partition.error_code, "the Describe permission on the topic") {
                // The topic has just been deleted.
                Err(failure) if failure.error.kind == ErrorKind::Missing => continue,
                outcome => outcome?,
            }
            let (name, number) = (topic.topic_name.as_str(), partition.partition_index);
            let position = Position {
                reported_lag: u64::try_from(partition.lag).ok(),
                ..Position::new(name, number, Some(partition.start_offset).filter(|offset| *offset >= 0))
            };
            offsets.insert((name.to_owned(), number), position);
        }
    }
    Ok(offsets)
}
