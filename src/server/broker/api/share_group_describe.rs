//! ShareGroupDescribe.

use std::ops::RangeInclusive;

use super::consumer_group_describe::describe_group;
use super::{Call, by_topic, distinct};
use crate::common::wire::messages::ShareGroupDescribeRequestData;
use crate::common::wire::messages::share_group_describe_response::*;
use crate::common::wire::text;
use crate::server::broker::access::ResourceKind;
use crate::server::broker::groups::Membership;
use crate::server::broker::groups::share::ShareGroup;
use crate::server::broker::{Refusal, Space};

pub const VERSIONS: RangeInclusive<i16> = 1..=1;

pub fn handle(call: &Call<'_>, request: ShareGroupDescribeRequestData) -> ShareGroupDescribeResponseData {
    let groups = distinct(request.group_ids, Clone::clone).into_iter().map(|group_id| {
        let result = describe_group(call, group_id.as_str(), "share", |membership| match membership {
            Membership::Share(group) => Some(describe(&call.session.space, group)),
            _ => None,
        });
        let is_asked = request.include_authorized_operations && result.is_ok();
        let authorized_operations = call.operations_if(is_asked, (ResourceKind::Group, group_id.as_str()));
        let (error_code, error_message) = Refusal::fields(&result);
        DescribedGroup {
            error_code,
            error_message,
            group_id,
            authorized_operations,
            ..result.unwrap_or_default()
        }
    });
    ShareGroupDescribeResponseData { groups: groups.collect(), ..Default::default() }
}

fn describe(space: &Space, group: &ShareGroup) -> DescribedGroup {
    let members = group.members.iter().map(|(id, member)| {
        let topics = by_topic(space, &group.assignment_of(id)).into_iter().map(|(topic, partitions)| {
            TopicPartitions {
                topic_id: topic.id.into(),
                topic_name: text(&topic.record.name),
                partitions,
                ..Default::default()
            }
        });
        Member {
            member_id: text(id),
            rack_id: member.rack_id.as_ref().map(text),
            member_epoch: member.epoch,
            client_id: text(&member.client.id),
            client_host: text(&member.client.host),
            subscribed_topic_names: member.topic_names.iter().map(text).collect(),
            assignment: Assignment { topic_partitions: topics.collect(), ..Default::default() },
            ..Default::default()
        }
    });
    DescribedGroup {
        group_state: text(group.state_name()),
        group_epoch: group.epoch,
        assignment_epoch: group.epoch,
        assignor_name: text("simple"),
        members: members.collect(),
        ..Default::default()
    }
}
