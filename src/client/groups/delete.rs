//! Deleting a group, or its offsets in one topic.

use super::coordinator::{Failure, check};
use super::lag::Depth;
use super::{Group, GroupType};
use crate::client::error::ClusterError;
use crate::client::kafka::{Cluster, Target};
use crate::common::wire::messages::DeleteGroupsRequestData;
use crate::common::wire::messages::delete_share_group_offsets_request::*;
use crate::common::wire::messages::offset_delete_request::*;
use crate::common::wire::text;

const DELETE_OFFSETS_PERMISSION: &str =
    "the Delete permission on the group and the Read permission on the topic";

impl Group {
    /// An active group allows this for a topic that it no longer reads, unless it is a share group.
    pub(super) fn check_offsets_deletable(&self, topic: &str) -> Result<(), ClusterError> {
        let is_assigned = self.members.iter().any(|member| member.assignment.contains_key(topic));
        self.active_error().filter(|_| self.group_type == GroupType::Share || is_assigned).map_or(Ok(()), Err)
    }

    /// What follows from deleting its offsets.
    pub fn deletion_warning(&self) -> String {
        let setting = match self.group_type {
            GroupType::Share => "the group's share.auto.offset.reset",
            _ => "their auto.offset.reset",
        };
        format!("Its consumers will start again at the position that {setting} gives. This cannot be undone.")
    }
}

impl Cluster {
    pub fn delete_group(&self, id: &str) -> Result<(), ClusterError> {
        self.idle_group(id)?;
        self.ask_coordinator(id, |coordinator| {
            let request = |_| DeleteGroupsRequestData::default().with_groups_names(vec![text(id)]);
            let response = self.direct.call(coordinator, 0..=2, request)?;
            check(
                response.results.first().ok_or_else(ClusterError::unanswered)?.error_code,
                "the Delete permission on the group",
            )
        })
    }

    pub fn delete_offsets(&self, id: &str, topic: &str) -> Result<(), ClusterError> {
        let group = self.describe_group(id, Depth::Offsets)?;
        group.check_offsets_deletable(topic)?;
        self.ask_coordinator(id, |coordinator| {
            if group.group_type == GroupType::Share {
                self.delete_start_offsets(coordinator, id, topic)
            } else {
                let positions = group.positions.iter().filter(|position| position.topic == topic);
                self.delete_committed_offsets(
                    coordinator,
                    id,
                    topic,
                    &Vec::from_iter(positions.map(|position| position.partition)),
                )
            }
        })
    }

    pub(super) fn delete_committed_offsets(
        &self,
        coordinator: Target<'_>,
        id: &str,
        topic: &str,
        partitions: &[i32],
    ) -> Result<(), Failure> {
        let partitions = partitions
            .iter()
            .map(|number| OffsetDeleteRequestPartition::default().with_partition_index(*number));
        let asked =
            OffsetDeleteRequestTopic::default().with_name(text(topic)).with_partitions(partitions.collect());
        let request = OffsetDeleteRequestData::default().with_group_id(text(id)).with_topics(vec![asked]);
        let response = self.direct.call(coordinator, 0..=0, |_| request.clone())?;
        check(response.error_code, DELETE_OFFSETS_PERMISSION)?;
        let mut partitions = response.topics.iter().flat_map(|topic| &topic.partitions);
        partitions.try_for_each(|partition| check(partition.error_code, DELETE_OFFSETS_PERMISSION))
    }

    fn delete_start_offsets(&self, coordinator: Target<'_>, id: &str, topic: &str) -> Result<(), Failure> {
        let asked = DeleteShareGroupOffsetsRequestTopic::default().with_topic_name(text(topic));
        let request =
            DeleteShareGroupOffsetsRequestData::default().with_group_id(text(id)).with_topics(vec![asked]);
        let response = self.direct.call(coordinator, 0..=0, |_| request.clone())?;
        check(response.error_code, DELETE_OFFSETS_PERMISSION)?;
        response.responses.iter().try_for_each(|topic| check(topic.error_code, DELETE_OFFSETS_PERMISSION))
    }
}
