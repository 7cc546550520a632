//! OffsetForLeaderEpoch. An election loses no records here, so only a restore makes a client go back.

use std::ops::RangeInclusive;

use super::Call;
use super::permissions::CLUSTER;
use crate::common::wire::messages::offset_for_leader_epoch_request::*;
use crate::common::wire::messages::offset_for_leader_epoch_response::*;
use crate::server::broker::Refusal;
use crate::server::broker::access::Permission;

pub const VERSIONS: RangeInclusive<i16> = 0..=4;

pub fn handle(call: &Call<'_>, request: OffsetForLeaderEpochRequestData) -> OffsetForLeaderEpochResponseData {
    let topics = request.topics.into_iter().map(|topic| {
        let answer = |asked: &OffsetForLeaderPartition| {
            let result = end_of_epoch(call, topic.topic.as_str(), asked);
            let (error_code, _) = Refusal::fields(&result);
            let (leader_epoch, end_offset) = result.ok().flatten().unwrap_or((-1, -1));
            EpochEndOffset {
                error_code,
                partition: asked.partition,
                leader_epoch,
                end_offset,
                ..Default::default()
            }
        };
        let partitions = topic.partitions.iter().map(answer).collect();
        OffsetForLeaderTopicResult { topic: topic.topic, partitions, ..Default::default() }
    });
    OffsetForLeaderEpochResponseData { topics: topics.collect(), ..Default::default() }
}

fn end_of_epoch(
    call: &Call<'_>,
    name: &str,
    asked: &OffsetForLeaderPartition,
) -> Result<Option<(i32, i64)>, Refusal> {
    if !call.may(Permission::ClusterAction, CLUSTER) {
        call.require_on_topic(Permission::Describe, name)?;
    }
    let (topic, index, epoch) = (call.session.space.named_topic(name)?, asked.partition, asked.leader_epoch);
    let end_offset =
        topic.leader_at(call.session.node, index, asked.current_leader_epoch)?.end_of_epoch(epoch)?;
    let restored_end = topic.record.epoch_starts.get(index as usize).copied().unwrap_or(0);
    let end_offset = if epoch < topic.record.leader_epoch { restored_end } else { end_offset };
    Ok((0..=topic.placement(index)?.epoch).contains(&epoch).then_some((epoch, end_offset)))
}
