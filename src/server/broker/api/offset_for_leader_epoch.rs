//! OffsetForLeaderEpoch. One node never loses an election, so only a restore ends an epoch.

use std::ops::RangeInclusive;

use super::Call;
use crate::common::wire::messages::offset_for_leader_epoch_request::*;
use crate::common::wire::messages::offset_for_leader_epoch_response::*;
use crate::server::broker::Refusal;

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
    let topic = call.session.space.named_topic(name)?;
    let log = topic.partition_in_epoch(asked.partition, asked.current_leader_epoch)?.log()?;
    let restored_end = topic.record.epoch_starts.get(asked.partition as usize).copied().unwrap_or(0);
    let end_offset =
        if asked.leader_epoch == topic.record.leader_epoch { log.end_offset() } else { restored_end };
    Ok((0..=topic.record.leader_epoch)
        .contains(&asked.leader_epoch)
        .then_some((asked.leader_epoch, end_offset)))
}
