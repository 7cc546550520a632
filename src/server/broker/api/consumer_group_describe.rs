//! ConsumerGroupDescribe. A classic group is "not found", and clients then ask DescribeGroups.

use std::ops::RangeInclusive;

use super::{ALL_GROUP_OPERATIONS, Call, by_topic, distinct, operations_if};
use crate::common::wire::messages::ConsumerGroupDescribeRequestData;
use crate::common::wire::messages::consumer_group_describe_response::*;
use crate::common::wire::{ErrorCode, KafkaString, text};
use crate::server::broker::groups::consumer::{ConsumerGroup, Partitions};
use crate::server::broker::groups::{Membership, not_found};
use crate::server::broker::{Refusal, Space};

pub const VERSIONS: RangeInclusive<i16> = 0..=1;
const CLASSIC_MEMBER: i8 = 0;
const CONSUMER_MEMBER: i8 = 1;

pub fn handle(
    call: &Call<'_>,
    request: ConsumerGroupDescribeRequestData,
) -> ConsumerGroupDescribeResponseData {
    let authorized_operations = operations_if(request.include_authorized_operations, ALL_GROUP_OPERATIONS);
    let answer = |group_id: KafkaString| {
        let result = call.coordinator().inspect(|state| {
            match state.groups.by_id.get(group_id.as_str()).map(|group| &group.membership) {
                _ if group_id.is_empty() => {
                    Err(Refusal::new(ErrorCode::InvalidGroupId, "The group id is empty."))
                }
                Some(Membership::Consumer(group)) => Ok(describe(&call.session.space, group)),
                Some(_) => Err(Refusal::new(
                    ErrorCode::GroupIdNotFound,
                    format!("Group {group_id} is not a consumer group."),
                )),
                None => Err(not_found(group_id.as_str())),
            }
        });
        let (error_code, error_message) = Refusal::fields(&result);
        DescribedGroup {
            error_code,
            error_message,
            group_id,
            authorized_operations,
            ..result.unwrap_or_default()
        }
    };
    ConsumerGroupDescribeResponseData {
        groups: distinct(request.group_ids, Clone::clone).into_iter().map(answer).collect(),
        ..Default::default()
    }
}

fn describe(space: &Space, group: &ConsumerGroup) -> DescribedGroup {
    let encode = |partitions: &Partitions| {
        let topics = by_topic(space, partitions).into_iter().map(|(topic, partitions)| TopicPartitions {
            topic_id: topic.id.into(),
            topic_name: text(&topic.record.name),
            partitions,
            ..Default::default()
        });
        Assignment { topic_partitions: topics.collect(), ..Default::default() }
    };
    let members = group.members.iter().map(|(id, member)| Member {
        member_id: text(id),
        instance_id: member.instance_id.as_ref().map(text),
        rack_id: member.rack_id.as_ref().map(text),
        member_epoch: member.epoch,
        client_id: text(&member.client.id),
        client_host: text(&member.client.host),
        subscribed_topic_names: member.topic_names.iter().map(text).collect(),
        subscribed_topic_regex: member.pattern.as_ref().map(|pattern| text(&pattern.text)),
        assignment: encode(&member.assigned),
        target_assignment: encode(&member.target),
        member_type: if member.classic.is_some() { CLASSIC_MEMBER } else { CONSUMER_MEMBER },
        ..Default::default()
    });
    DescribedGroup {
        group_state: text(group.state_name()),
        group_epoch: group.epoch,
        assignment_epoch: group.target_epoch,
        assignor_name: text(group.assignor().name()),
        members: members.collect(),
        ..Default::default()
    }
}
