//! A group's state and members. Each type of group has a request of its own.

use std::collections::BTreeMap;

use bytes::{Buf, Bytes};

use super::coordinator::{Failure, check};
use super::list::ListedGroup;
use super::{ById, DESCRIBE_PERMISSION, Group, GroupType, Member};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{Cluster, Target};
use crate::common::wire::consumer_protocol::subscribed_topics;
use crate::common::wire::messages::consumer_protocol_assignment::ConsumerProtocolAssignmentData;
use crate::common::wire::messages::{
    ConsumerGroupDescribeRequestData, DescribeGroupsRequestData, ShareGroupDescribeRequestData,
    StreamsGroupDescribeRequestData, consumer_group_describe_response as consumer,
    describe_groups_response as classic, share_group_describe_response as share,
    streams_group_describe_response as streams,
};
use crate::common::wire::{KafkaString, text};

/// Each group as it was described, with its error code.
type Described = Vec<(i16, Group)>;

impl Cluster {
    /// Without positions. A group can change its type at any time, so the listed type is not relied on.
    pub(super) fn members_of(
        &self,
        coordinator: Target<'_>,
        listed: &[ListedGroup],
    ) -> Result<ById<Group>, ClusterError> {
        let ids = Vec::from_iter(listed.iter().map(|group| text(&group.id)));
        let described = self.describe_as(GroupType::Classic, coordinator, &ids)?.into_iter();
        let mut groups: ById<Group> = described
            .map(|(code, group)| (group.id.clone(), check(code, DESCRIBE_PERMISSION).map(|()| group)))
            .collect();
        // The classic request calls a group of any other type dead.
        for group_type in [GroupType::Consumer, GroupType::Share, GroupType::Streams, GroupType::Unknown] {
            let is_dead = |listed: &&ListedGroup| matches!(groups.get(&listed.id), Some(Ok(group)) if group.state == "Dead");
            let dead = Vec::from_iter(listed.iter().filter(is_dead));
            if dead.is_empty() {
                break;
            }
            let ids = Vec::from_iter(dead.iter().map(|group| text(&group.id)));
            match self.describe_as(group_type, coordinator, &ids) {
                Err(error) if error.kind == ErrorKind::NotOffered => {
                    let of_this_type = dead.iter().filter(|group| group.group_type == group_type);
                    groups.extend(of_this_type.map(|group| (group.id.clone(), Err(error.clone().into()))));
                }
                described => groups.extend(described?.into_iter().filter_map(unless_of_another_type)),
            }
        }
        for group in groups.values_mut().flatten() {
            group.members.sort_by(|a, b| a.id.cmp(&b.id));
        }
        Ok(groups)
    }

    fn describe_as(
        &self,
        group_type: GroupType,
        coordinator: Target<'_>,
        ids: &[KafkaString],
    ) -> Result<Described, ClusterError> {
        Ok(match group_type {
            GroupType::Classic => {
                let request = |_| DescribeGroupsRequestData::default().with_groups(ids.to_vec());
                let groups = self.direct.call(coordinator, 0..=5, request)?.groups;
                groups.into_iter().map(|group| (group.error_code, from_classic(group))).collect()
            }
            GroupType::Consumer => {
                let request = |_| ConsumerGroupDescribeRequestData::default().with_group_ids(ids.to_vec());
                let groups = self.direct.call(coordinator, 0..=1, request)?.groups;
                groups.into_iter().map(|group| (group.error_code, from_consumer(group))).collect()
            }
            GroupType::Share => {
                let request = |_| ShareGroupDescribeRequestData::default().with_group_ids(ids.to_vec());
                let groups = self.direct.call(coordinator, 1..=1, request)?.groups;
                groups.into_iter().map(|group| (group.error_code, from_share(group))).collect()
            }
            GroupType::Streams => {
                let request = |_| StreamsGroupDescribeRequestData::default().with_group_ids(ids.to_vec());
                let groups = self.direct.call(coordinator, 0..=0, request)?.groups;
                groups.into_iter().map(|group| (group.error_code, from_streams(group))).collect()
            }
            GroupType::Unknown => {
                let message = "This version of Hubdeck does not know the group's type.";
                return Err(ClusterError::new(ErrorKind::NotOffered, message));
            }
        })
    }
}

fn unless_of_another_type((code, group): (i16, Group)) -> Option<(String, Result<Group, Failure>)> {
    match check(code, "the Describe permission on the group and its topics") {
        Err(failure) if matches!(failure.error.kind, ErrorKind::Missing | ErrorKind::NotOffered) => None,
        outcome => Some((group.id.clone(), outcome.map(|()| group))),
    }
}

fn host_of(client_host: &KafkaString) -> String {
    client_host.as_str().trim_start_matches('/').to_owned()
}

fn from_classic(group: classic::DescribedGroup) -> Group {
    let is_of_consumers = group.protocol_type.as_str() == "consumer";
    let subscriptions = group.members.iter().filter(|_| is_of_consumers);
    let subscriptions = subscriptions.flat_map(|member| subscribed_topics(member.member_metadata.clone()));
    let subscribed = subscriptions.flatten().collect();
    let member = |member: classic::DescribedGroupMember| Member {
        id: member.member_id.to_string(),
        instance_id: member.group_instance_id.map(|id| id.to_string()),
        client_id: member.client_id.to_string(),
        host: host_of(&member.client_host),
        assignment: is_of_consumers.then(|| assigned(member.member_assignment)).flatten().unwrap_or_default(),
    };
    Group {
        id: group.group_id.to_string(),
        state: group.group_state.to_string(),
        group_type: GroupType::Classic,
        protocol: group.protocol_type.to_string(),
        assignor: group.protocol_data.to_string(),
        subscribed,
        members: group.members.into_iter().map(member).collect(),
        positions: Vec::new(),
    }
}

/// Every version starts as the first does.
fn assigned(mut bytes: Bytes) -> Option<BTreeMap<String, Vec<i32>>> {
    let _version = bytes.try_get_i16().ok()?;
    let topics = ConsumerProtocolAssignmentData::read(&mut bytes, 0).ok()?.assigned_partitions;
    Some(topics.into_iter().map(|given| (given.topic.to_string(), given.partitions)).collect())
}

fn from_consumer(group: consumer::DescribedGroup) -> Group {
    let member = |member: &consumer::Member| Member {
        id: member.member_id.to_string(),
        instance_id: member.instance_id.as_ref().map(ToString::to_string),
        client_id: member.client_id.to_string(),
        host: host_of(&member.client_host),
        assignment: (member.assignment.topic_partitions.iter())
            .map(|given| (given.topic_name.to_string(), given.partitions.clone()))
            .collect(),
    };
    let subscribed = group.members.iter().flat_map(|member| &member.subscribed_topic_names);
    Group {
        id: group.group_id.to_string(),
        state: group.group_state.to_string(),
        group_type: GroupType::Consumer,
        assignor: group.assignor_name.to_string(),
        subscribed: subscribed.map(ToString::to_string).collect(),
        members: group.members.iter().map(member).collect(),
        ..Default::default()
    }
}

fn from_share(group: share::DescribedGroup) -> Group {
    let member = |member: &share::Member| Member {
        id: member.member_id.to_string(),
        instance_id: None,
        client_id: member.client_id.to_string(),
        host: host_of(&member.client_host),
        assignment: (member.assignment.topic_partitions.iter())
            .map(|given| (given.topic_name.to_string(), given.partitions.clone()))
            .collect(),
    };
    let subscribed = group.members.iter().flat_map(|member| &member.subscribed_topic_names);
    Group {
        id: group.group_id.to_string(),
        state: group.group_state.to_string(),
        group_type: GroupType::Share,
        assignor: group.assignor_name.to_string(),
        subscribed: subscribed.map(ToString::to_string).collect(),
        members: group.members.iter().map(member).collect(),
        ..Default::default()
    }
}

/// A member is given tasks. Each task reads one partition number of its subtopology's source topics.
fn from_streams(group: streams::DescribedGroup) -> Group {
    let subtopologies = group.topology.iter().flat_map(|topology| topology.subtopologies.iter().flatten());
    let sources: BTreeMap<&str, Vec<String>> = subtopologies
        .map(|part| {
            let repartitioned = part.repartition_source_topics.iter().map(|topic| &topic.name);
            let topics = part.source_topics.iter().chain(repartitioned).map(ToString::to_string);
            (part.subtopology_id.as_str(), topics.collect())
        })
        .collect();
    let member = |member: &streams::Member| {
        let mut assignment: BTreeMap<String, Vec<i32>> = BTreeMap::new();
        for tasks in &member.assignment.active_tasks {
            for topic in sources.get(tasks.subtopology_id.as_str()).into_iter().flatten() {
                assignment.entry(topic.clone()).or_default().extend(&tasks.partitions);
            }
        }
        Member {
            id: member.member_id.to_string(),
            instance_id: member.instance_id.as_ref().map(ToString::to_string),
            client_id: member.client_id.to_string(),
            host: host_of(&member.client_host),
            assignment,
        }
    };
    let subscribed = sources.values().flatten().filter(|_| !group.members.is_empty());
    Group {
        id: group.group_id.to_string(),
        state: group.group_state.to_string(),
        group_type: GroupType::Streams,
        subscribed: subscribed.cloned().collect(),
        members: group.members.iter().map(member).collect(),
        ..Default::default()
    }
}
