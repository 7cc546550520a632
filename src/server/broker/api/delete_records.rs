//! DeleteRecords.

use std::ops::RangeInclusive;

use super::Call;
use crate::common::wire::messages::delete_records_request::{
    DeleteRecordsPartition, DeleteRecordsRequestData,
};
use crate::common::wire::messages::delete_records_response::*;
use crate::server::broker::Refusal;
use crate::server::broker::access::Permission;

pub const VERSIONS: RangeInclusive<i16> = 0..=2;

pub fn handle(call: &Call<'_>, request: DeleteRecordsRequestData) -> DeleteRecordsResponseData {
    let topics = request.topics.into_iter().map(|topic| {
        let answer = |asked: &DeleteRecordsPartition| {
            let result = delete(call, topic.name.as_str(), asked);
            DeleteRecordsPartitionResult {
                partition_index: asked.partition_index,
                error_code: Refusal::fields(&result).0,
                low_watermark: result.unwrap_or(-1),
                ..Default::default()
            }
        };
        let partitions = topic.partitions.iter().map(answer).collect();
        DeleteRecordsTopicResult { name: topic.name, partitions, ..Default::default() }
    });
    DeleteRecordsResponseData { topics: topics.collect(), ..Default::default() }
}

fn delete(call: &Call<'_>, name: &str, asked: &DeleteRecordsPartition) -> Result<i64, Refusal> {
    let topic = call.topic_by_name(Permission::Delete, name)?;
    topic.leader_at(call.session.node, asked.partition_index, -1)?;
    call.admin().delete_records(&topic, asked.partition_index, asked.offset)
}
