//! Deleting a group, or its offsets in one topic.

use super::coordinator::{Failure, check};
use super::{Depth, Group, GroupType};
use crate::cluster::direct::Target;
use crate::cluster::{Cluster, ClusterError};
use crate::wire::messages::DeleteGroupsRequestData;
use crate::wire::messages::delete_share_group_offsets_request::*;
use crate::wire::messages::offset_delete_request::*;
use crate::wire::text;

const DELETE_OFFSETS_RIGHT: &str = "Delete on the group and Read on the topic";

impl Cluster {
    pub fn delete_group(&self, id: &str) -> Result<(), ClusterError> {
        self.idle_group(id)?;
        self.ask_coordinator(id, |coordinator| {
            let request = |_| DeleteGroupsRequestData::default().with_groups_names(vec![text(id)]);
            let response = self.direct.call(coordinator, 0..=2, request)?;
            check(
                response.results.first().ok_or_else(ClusterError::unanswered)?.error_code,
                "Delete on the group",
            )
        })
    }

    /// An active group allows this for a topic that it no longer reads, unless it is a share group.
    pub fn delete_offsets(&self, id: &str, topic: &str) -> Result<(), ClusterError> {
        self.check_writable()?;
        let group = self.describe_group(id, Depth::Offsets)?;
        let is_share_group = group.group_type == GroupType::Share;
        let is_assigned = group.members.iter().any(|member| member.assignment.contains_key(topic));
        if let Some(obstacle) = group.obstacle().filter(|_| is_share_group || is_assigned) {
            return Err(obstacle);
        }
        self.ask_coordinator(id, |coordinator| {
            if is_share_group {
                self.delete_start_offsets(coordinator, id, topic)
            } else {
                self.delete_committed_offsets(coordinator, &group, topic)
            }
        })
    }

    fn delete_committed_offsets(
        &self,
        coordinator: Target<'_>,
        group: &Group,
        topic: &str,
    ) -> Result<(), Failure> {
        let positions = group.positions.iter().filter(|position| position.topic == topic);
        let partitions = positions
            .map(|position| OffsetDeleteRequestPartition::default().with_partition_index(position.partition));
        let asked =
            OffsetDeleteRequestTopic::default().with_name(text(topic)).with_partitions(partitions.collect());
        let request =
            OffsetDeleteRequestData::default().with_group_id(text(&group.id)).with_topics(vec![asked]);
        let response = self.direct.call(coordinator, 0..=0, |_| request.clone())?;
        check(response.error_code, DELETE_OFFSETS_RIGHT)?;
        let mut partitions = response.topics.iter().flat_map(|topic| &topic.partitions);
        partitions.try_for_each(|partition| check(partition.error_code, DELETE_OFFSETS_RIGHT))
    }

    fn delete_start_offsets(&self, coordinator: Target<'_>, id: &str, topic: &str) -> Result<(), Failure> {
        let asked = DeleteShareGroupOffsetsRequestTopic::default().with_topic_name(text(topic));
        let request =
            DeleteShareGroupOffsetsRequestData::default().with_group_id(text(id)).with_topics(vec![asked]);
        let response = self.direct.call(coordinator, 0..=0, |_| request.clone())?;
        check(response.error_code, DELETE_OFFSETS_RIGHT)?;
        response.responses.iter().try_for_each(|topic| check(topic.error_code, DELETE_OFFSETS_RIGHT))
    }
}
