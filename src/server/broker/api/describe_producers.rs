//! DescribeProducers: the idempotent and transactional producers that a partition remembers.

use std::ops::RangeInclusive;

use super::{Call, distinct};
use crate::common::wire::marker::COORDINATOR_EPOCH;
use crate::common::wire::messages::DescribeProducersRequestData;
use crate::common::wire::messages::describe_producers_response::*;
use crate::server::broker::Refusal;
use crate::server::broker::access::Permission;

pub const VERSIONS: RangeInclusive<i16> = 0..=0;

pub fn handle(call: &Call<'_>, request: DescribeProducersRequestData) -> DescribeProducersResponseData {
    let topics = distinct(request.topics, |topic| topic.name.clone()).into_iter().map(|topic| {
        let partitions =
            distinct(topic.partition_indexes, |index| *index).into_iter().map(|partition_index| {
                let result = producers(call, topic.name.as_str(), partition_index);
                let (error_code, error_message) = Refusal::fields(&result);
                PartitionResponse {
                    partition_index,
                    error_code,
                    error_message,
                    active_producers: result.unwrap_or_default(),
                    ..Default::default()
                }
            });
        TopicResponse { partitions: partitions.collect(), name: topic.name, ..Default::default() }
    });
    DescribeProducersResponseData { topics: topics.collect(), ..Default::default() }
}

fn producers(call: &Call<'_>, name: &str, index: i32) -> Result<Vec<ProducerState>, Refusal> {
    let topic = call.topic_by_name(Permission::Read, name)?;
    let log = topic.replica_at(call.session.node, index, -1)?.log()?;
    let producers = log.producers.summaries().map(|producer| ProducerState {
        producer_id: producer.id,
        producer_epoch: producer.epoch.into(),
        last_sequence: producer.last_sequence.unwrap_or(-1),
        last_timestamp: producer.last_seen_ms,
        coordinator_epoch: COORDINATOR_EPOCH,
        current_txn_start_offset: producer.open_offset.unwrap_or(-1),
        ..Default::default()
    });
    Ok(producers.collect())
}
