//! ListOffsets: the ends of a partition, or the first record at or after a time.

use std::ops::RangeInclusive;

use super::checked::{run_check, with_repair};
use super::{Call, isolation, repeated};
use crate::common::wire::batch::NO_TIMESTAMP;
use crate::common::wire::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsRequestData};
use crate::common::wire::messages::list_offsets_response::*;
use crate::common::wire::{ErrorCode, tolerance};
use crate::server::broker::Refusal;
use crate::server::broker::access::Permission;
use crate::server::broker::topic::Topic;
use crate::server::storage::{Isolation, TimedOffset};

pub const VERSIONS: RangeInclusive<i16> = 0..=11;

const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const GREATEST_TIMESTAMP: i64 = -3;
const EARLIEST_LOCAL: i64 = -4;
const LATEST_TIERED: i64 = -5;
const EARLIEST_PENDING_UPLOAD: i64 = -6;

pub fn handle(call: &Call<'_>, request: ListOffsetsRequestData) -> ListOffsetsResponseData {
    let asked = request.topics.iter();
    let twice = repeated(asked.flat_map(|topic| {
        topic.partitions.iter().map(|partition| (topic.name.as_str(), partition.partition_index))
    }));
    let topics = request.topics.iter().map(|topic| {
        let answer = |asked: &ListOffsetsPartition| {
            let result = if twice.contains(&(topic.name.as_str(), asked.partition_index)) {
                Err(Refusal::invalid_request("The partition is listed twice."))
            } else {
                look_up(call, topic.name.as_str(), asked, isolation(request.isolation_level))
            };
            let (error_code, _) = Refusal::fields(&result);
            let found = result.ok().flatten();
            ListOffsetsPartitionResponse {
                partition_index: asked.partition_index,
                error_code,
                timestamp: found.map_or(NO_TIMESTAMP, |found| found.timestamp),
                offset: found.map_or(-1, |found| found.offset),
                leader_epoch: found.filter(|_| call.version >= 4).map_or(-1, |found| found.leader_epoch),
                ..Default::default()
            }
        };
        ListOffsetsTopicResponse {
            name: topic.name.clone(),
            partitions: topic.partitions.iter().map(answer).collect(),
            ..Default::default()
        }
    });
    ListOffsetsResponseData { topics: topics.collect(), ..Default::default() }
}

fn look_up(
    call: &Call<'_>,
    name: &str,
    asked: &ListOffsetsPartition,
    isolation: Isolation,
) -> Result<Option<TimedOffset>, Refusal> {
    call.fault_on(name)?;
    let topic = call.topic_by_name(Permission::Describe, name)?;
    with_repair(call, (&topic, asked.partition_index), || look_up_in(call, &topic, asked, isolation))
}

fn look_up_in(
    call: &Call<'_>,
    topic: &Topic,
    asked: &ListOffsetsPartition,
    isolation: Isolation,
) -> Result<Option<TimedOffset>, Refusal> {
    let partition = topic.leader_at(call.session.node, asked.partition_index, asked.current_leader_epoch)?;
    let mut log = partition.log()?;
    let time = match asked.timestamp {
        GREATEST_TIMESTAMP => Some(log.greatest_time_stored()),
        timestamp @ 0.. => Some(timestamp),
        _ => None,
    };
    if let (Some(time @ 0..), Some(tolerance_ms)) = (time, tolerance::find(&asked._unknown_tagged_fields))
        && let Some(found) = log.find_time_within(time, Some(tolerance_ms))?
    {
        return Ok((found.offset < log.visible_end(isolation)).then_some(found));
    }
    if let Some(check) = time.and_then(|time| log.slow_check_for_time(time)) {
        drop(log);
        run_check(&check);
        log = partition.log()?;
    }
    let leader_epoch = topic.placement(asked.partition_index)?.epoch;
    let edge = |offset: i64| Some(TimedOffset { offset, timestamp: NO_TIMESTAMP, leader_epoch });
    let end_offset = log.visible_end(isolation);
    let is_visible = |found: &TimedOffset| found.offset < end_offset;
    Ok(match (asked.timestamp, call.version) {
        (LATEST, _) => edge(end_offset),
        (EARLIEST, _) | (EARLIEST_LOCAL, 8..) => edge(log.start_offset()),
        (GREATEST_TIMESTAMP, 7..) => log.find_greatest_time()?.filter(is_visible),
        (LATEST_TIERED, 9..) | (EARLIEST_PENDING_UPLOAD, 11..) => None,
        // Version 0 asks where to start so as to miss nothing, and so always gets an offset.
        (timestamp @ 0.., 0) => log.find_time(timestamp)?.or(edge(end_offset)),
        (timestamp @ 0.., _) => log.find_time(timestamp)?.filter(is_visible),
        _ => {
            return Err(Refusal::new(
                ErrorCode::UnsupportedVersion,
                "This version of ListOffsets does not support this negative timestamp.",
            ));
        }
    })
}
