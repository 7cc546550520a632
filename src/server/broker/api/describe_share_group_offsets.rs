//! DescribeShareGroupOffsets: where a share group stands in each partition, and its lag.

use std::ops::RangeInclusive;

use super::{Call, by_topic, distinct};
use crate::common::wire::messages::describe_share_group_offsets_request::{
    DescribeShareGroupOffsetsRequestData as Request, DescribeShareGroupOffsetsRequestGroup as AskedGroup,
};
use crate::common::wire::messages::describe_share_group_offsets_response::{
    DescribeShareGroupOffsetsResponseData as Response,
    DescribeShareGroupOffsetsResponseGroup as DescribedGroup,
    DescribeShareGroupOffsetsResponsePartition as DescribedPartition,
    DescribeShareGroupOffsetsResponseTopic as DescribedTopic,
};
use crate::common::wire::text;
use crate::server::broker::Refusal;
use crate::server::broker::access::Permission;
use crate::server::broker::topic::PartitionId;
use crate::server::storage::Isolation;

pub const VERSIONS: RangeInclusive<i16> = 0..=1;
const LAG_FROM: i16 = 1;

pub fn handle(call: &Call<'_>, request: Request) -> Response {
    let groups = distinct(request.groups, |group| group.group_id.clone()).into_iter().map(|asked| {
        let result = call
            .admit_to_group(Permission::Describe, asked.group_id.as_str())
            .map(|()| describe(call, &asked));
        let (error_code, error_message) = Refusal::fields(&result);
        DescribedGroup {
            group_id: asked.group_id,
            topics: result.unwrap_or_default(),
            error_code,
            error_message,
            ..Default::default()
        }
    });
    Response { groups: groups.collect(), ..Default::default() }
}

/// A partition that the group has not read has the offset -1, and no error.
fn describe(call: &Call<'_>, asked: &AskedGroup) -> Vec<DescribedTopic> {
    let space = &call.session.space;
    let all = call.coordinator().inspect(|state| {
        state
            .groups
            .by_id
            .get(asked.group_id.as_str())
            .map(|group| group.deliveries.clone())
            .unwrap_or_default()
    });
    let wanted: Vec<(String, Vec<i32>)> = match &asked.topics {
        Some(topics) => {
            topics.iter().map(|topic| (topic.topic_name.to_string(), topic.partitions.clone())).collect()
        }
        None => {
            let read = by_topic(space, all.keys())
                .into_iter()
                .map(|(topic, indexes)| (topic.record.name.clone(), indexes));
            read.filter(|(name, _)| call.may_describe_topic(name)).collect()
        }
    };
    let topics = wanted.into_iter().map(|(name, indexes)| {
        let allowed = call.require_on_topic(Permission::Describe, &name);
        let topic = space.topic(&name).filter(|_| allowed.is_ok());
        let partitions = indexes.into_iter().map(|partition_index| {
            let (error_code, error_message) = Refusal::fields(&allowed);
            let unread = DescribedPartition {
                partition_index,
                start_offset: -1,
                error_code,
                error_message,
                ..Default::default()
            };
            let known = topic.as_ref().and_then(|topic| {
                let deliveries = all.get(&PartitionId { topic: topic.id, index: partition_index })?;
                let end =
                    topic.partition(partition_index).ok()?.log().ok()?.visible_end(Isolation::Uncommitted);
                Some((deliveries.start(), if call.version >= LAG_FROM { deliveries.lag(end) } else { -1 }))
            });
            let (start_offset, lag) = known.unwrap_or((-1, -1));
            DescribedPartition { start_offset, lag, ..unread }
        });
        DescribedTopic {
            topic_name: text(&name),
            topic_id: topic.as_ref().map(|topic| topic.id).unwrap_or_default().into(),
            partitions: partitions.collect(),
            ..Default::default()
        }
    });
    topics.collect()
}
