//! Listing, describing and deleting groups.

use super::membership::assigned_partitions;
use super::{Kafka, TopicPartition, outcome, sole};
use crate::common::wire::messages::consumer_group_describe_request::ConsumerGroupDescribeRequestData;
use crate::common::wire::messages::delete_groups_request::DeleteGroupsRequestData;
use crate::common::wire::messages::describe_groups_request::DescribeGroupsRequestData;
use crate::common::wire::messages::list_groups_request::ListGroupsRequestData;
use crate::common::wire::text;
use crate::server::broker::Refusal;

pub struct Group {
    pub state: String,
    pub members: Vec<GroupMember>,
}

pub struct GroupMember {
    pub id: String,
    pub client_id: String,
    pub host: String,
    pub partitions: Vec<TopicPartition>,
}

impl Kafka {
    /// Sorted.
    pub async fn group_ids(&self) -> Result<Vec<String>, Refusal> {
        let response = self.0.call(4, &ListGroupsRequestData::default()).await?;
        let mut ids = Vec::from_iter(response.groups.iter().map(|group| group.group_id.to_string()));
        ids.sort();
        outcome(response.error_code, None).map(|()| ids)
    }

    /// Of either protocol.
    pub async fn group(&self, id: &str) -> Result<Group, Refusal> {
        // Asking in the wrong protocol would show as a refusal in the traffic view.
        let request = ListGroupsRequestData { types_filter: vec![text("consumer")], ..Default::default() };
        if self.0.call(5, &request).await?.groups.iter().all(|group| group.group_id.as_str() != id) {
            return self.classic_group(id).await;
        }
        let request = ConsumerGroupDescribeRequestData { group_ids: vec![text(id)], ..Default::default() };
        let group = sole(self.0.call(0, &request).await?.groups)?;
        outcome(group.error_code, group.error_message.as_ref())?;
        let members = group.members.iter().map(|member| {
            let topics = member.assignment.topic_partitions.iter();
            let partitions = topics.flat_map(|topic| {
                topic.partitions.iter().map(|index| TopicPartition::new(&topic.topic_name, *index))
            });
            GroupMember {
                id: member.member_id.to_string(),
                client_id: member.client_id.to_string(),
                host: member.client_host.to_string(),
                partitions: partitions.collect(),
            }
        });
        Ok(Group { state: group.group_state.to_string(), members: members.collect() })
    }

    async fn classic_group(&self, id: &str) -> Result<Group, Refusal> {
        let request = DescribeGroupsRequestData { groups: vec![text(id)], ..Default::default() };
        let group = sole(self.0.call(6, &request).await?.groups)?;
        outcome(group.error_code, group.error_message.as_ref())?;
        let members = group.members.into_iter().map(|member| GroupMember {
            id: member.member_id.to_string(),
            client_id: member.client_id.to_string(),
            host: member.client_host.to_string(),
            partitions: assigned_partitions(member.member_assignment),
        });
        Ok(Group { state: group.group_state.to_string(), members: members.collect() })
    }

    pub async fn delete_group(&self, id: &str) -> Result<(), Refusal> {
        let request = DeleteGroupsRequestData { groups_names: vec![text(id)], ..Default::default() };
        outcome(sole(self.0.call(2, &request).await?.results)?.error_code, None)
    }
}
