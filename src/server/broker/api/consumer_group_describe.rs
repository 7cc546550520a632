//! ConsumerGroupDescribe. A classic group is "not found", and clients then ask DescribeGroups.

use std::ops::RangeInclusive;

use super::{Call, by_topic, distinct};
use crate::common::wire::messages::ConsumerGroupDescribeRequestData;
use crate::common::wire::messages::consumer_group_describe_response::*;
use crate::common::wire::{ErrorCode, KafkaString, text};
use crate::server::broker::access::{Permission, ResourceKind};
use crate::server::broker::groups::consumer::{ConsumerGroup, Partitions};
use crate::server::broker::groups::{Membership, not_found, not_of_type};
use crate::server::broker::{Refusal, Space};

pub const VERSIONS: RangeInclusive<i16> = 0..=1;
const CLASSIC_MEMBER: i8 = 0;
const CONSUMER_MEMBER: i8 = 1;

pub fn handle(
    call: &Call<'_>,
    request: ConsumerGroupDescribeRequestData,
) -> ConsumerGroupDescribeResponseData {
    let answer = |group_id: KafkaString| {
        let id = group_id.as_str();
        let result = describe_group(call, id, "consumer", |membership| match membership {
            Membership::Consumer(group) => Some(describe(&call.session.space, group)),
            _ => None,
        });
        let is_asked = request.include_authorized_operations && result.is_ok();
        let authorized_operations = call.operations_if(is_asked, (ResourceKind::Group, id));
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

/// For the group types whose assignment the broker makes. `describe` gives `None` for a group of another type.
pub fn describe_group<T>(
    call: &Call<'_>,
    id: &str,
    type_name: &str,
    describe: impl FnOnce(&Membership) -> Option<T>,
) -> Result<T, Refusal> {
    call.admit_to_group(Permission::Describe, id)?;
    if id.is_empty() {
        return Err(Refusal::new(ErrorCode::InvalidGroupId, "The group id is empty."));
    }
    call.coordinator().inspect(|state| {
        let membership = &state.groups.by_id.get(id).ok_or_else(|| not_found(id))?.membership;
        let described = describe(membership).ok_or_else(|| not_of_type(id, type_name))?;
        let mut topics = membership.subscribed_topics().into_iter().flatten();
        topics.try_for_each(|name| call.require_on_topic(Permission::Describe, &name)).map(|()| described)
    })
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
