//! DescribeTopicPartitions: as Metadata, a page at a time and with the eligible leader replicas.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

use super::Call;
use crate::common::wire::messages::DescribeTopicPartitionsRequestData as Request;
use crate::common::wire::messages::describe_topic_partitions_response::{
    Cursor, DescribeTopicPartitionsResponseData as Response,
    DescribeTopicPartitionsResponsePartition as DescribedPartition,
    DescribeTopicPartitionsResponseTopic as DescribedTopic,
};
use crate::common::wire::{ErrorCode, text};
use crate::server::broker::access::{Permission, ResourceKind};
use crate::server::broker::admin::check_topic_name;
use crate::server::broker::topic::Topic;

pub const VERSIONS: RangeInclusive<i16> = 0..=0;
/// Kafka's own `max.request.partition.size.limit`.
const PARTITIONS_PER_PAGE_MAX: i32 = 2000;

pub fn handle(call: &Call<'_>, request: Request) -> Response {
    let mut names = BTreeSet::from_iter(request.topics.iter().map(|topic| topic.name.to_string()));
    if names.is_empty() {
        let all = call.session.space.topics().into_iter().map(|topic| topic.record.name.clone());
        names.extend(all.filter(|name| call.may_describe_topic(name)));
    }
    let (first_name, first_index) = request
        .cursor
        .map(|cursor| (cursor.topic_name.to_string(), cursor.partition_index))
        .unwrap_or_default();
    let (mut response, mut room) =
        (Response::default(), request.response_partition_limit.clamp(1, PARTITIONS_PER_PAGE_MAX));
    for name in names.range(first_name.clone()..) {
        let cursor = |partition_index: i32| {
            Some(Box::new(Cursor { topic_name: text(name), partition_index, ..Default::default() }))
        };
        if room == 0 {
            return response.with_next_cursor(cursor(0));
        }
        let topic = call.topic_by_name(Permission::Describe, name).map_err(|refusal| match refusal.code {
            ErrorCode::UnknownTopicOrPartition => check_topic_name(name).err().unwrap_or(refusal),
            _ => refusal,
        });
        match topic {
            Err(refusal) => response.topics.push(
                DescribedTopic::default().with_name(Some(text(name))).with_error_code(refusal.code.code()),
            ),
            Ok(topic) => {
                let count = topic.record.partitions;
                let from = if *name == first_name { first_index.clamp(0, count) } else { 0 };
                let to = count.min(from + room);
                room -= to - from;
                response.topics.push(describe(call, &topic, from..to));
                if to < count {
                    return response.with_next_cursor(cursor(to));
                }
            }
        }
    }
    response
}

fn describe(call: &Call<'_>, topic: &Topic, indexes: Range<i32>) -> DescribedTopic {
    let fenced = call.session.broker.nodes.conditions().fenced;
    let partitions = indexes.map(|partition_index| {
        let placement = &topic.placements[partition_index as usize];
        DescribedPartition {
            partition_index,
            leader_id: placement.leader.unwrap_or(-1),
            leader_epoch: placement.epoch,
            replica_nodes: placement.replicas.iter().collect(),
            isr_nodes: placement.replicas.among(placement.in_sync).collect(),
            eligible_leader_replicas: Some(placement.eligible.iter().collect()),
            last_known_elr: Some(Vec::new()),
            offline_replicas: placement.replicas.among(fenced).collect(),
            ..Default::default()
        }
    });
    DescribedTopic {
        name: Some(text(&topic.record.name)),
        topic_id: topic.id.into(),
        is_internal: topic.is_internal(),
        partitions: partitions.collect(),
        topic_authorized_operations: call.operations_if(true, (ResourceKind::Topic, &topic.record.name)),
        ..Default::default()
    }
}
