//! AddPartitionsToTxn. As in Kafka, one unknown partition keeps all from being added.

use std::ops::RangeInclusive;

use super::{Call, after, code_of, fenced_as_of};
use crate::common::wire::messages::AddPartitionsToTxnRequestData;
use crate::common::wire::messages::add_partitions_to_txn_response::*;
use crate::common::wire::{ErrorCode, KafkaString};
use crate::server::broker::access::{Permission, ResourceKind};
use crate::server::broker::transactions::Producer;

/// Later versions pass between brokers.
pub const VERSIONS: RangeInclusive<i16> = 0..=3;
const FENCED_FROM: i16 = 2;

pub fn handle(call: &Call<'_>, request: AddPartitionsToTxnRequestData) -> AddPartitionsToTxnResponseData {
    let id = request.v3_and_below_transactional_id.as_str();
    let find = |name: &KafkaString, index: i32| {
        call.require(Permission::Write, (ResourceKind::TransactionalId, id))?;
        call.require_on_topic(Permission::Write, name.as_str())?;
        call.session.space.partition_id(name.as_str(), index).map_err(|refusal| refusal.code)
    };
    let producer =
        Producer { id: request.v3_and_below_producer_id, epoch: request.v3_and_below_producer_epoch };
    let topics = &request.v3_and_below_topics;
    let found =
        topics.iter().flat_map(|topic| topic.partitions.iter().map(|index| find(&topic.name, *index)));
    let result = match found.collect::<Result<Vec<_>, _>>() {
        Ok(ids) => after(call.admit_to_transaction(Permission::Write, id), || {
            call.coordinator().include(id, producer, &ids, None)
        }),
        Err(_) => Err(ErrorCode::OperationNotAttempted),
    };
    let result = result.map_err(fenced_as_of(call.version >= FENCED_FROM));
    let results = topics.iter().map(|topic| {
        let partitions = topic.partitions.iter().map(|&partition_index| AddPartitionsToTxnPartitionResult {
            partition_index,
            partition_error_code: code_of(&find(&topic.name, partition_index).and(result)),
            ..Default::default()
        });
        AddPartitionsToTxnTopicResult {
            name: topic.name.clone(),
            results_by_partition: partitions.collect(),
            ..Default::default()
        }
    });
    AddPartitionsToTxnResponseData { results_by_topic_v3_and_below: results.collect(), ..Default::default() }
}
