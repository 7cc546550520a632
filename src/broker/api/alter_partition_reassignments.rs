//! AlterPartitionReassignments. The only assignment that one node can take is the one it has.

use std::ops::RangeInclusive;

use super::Call;
use crate::broker::Refusal;
use crate::broker::admin::check_brokers;
use crate::wire::ErrorCode;
use crate::wire::messages::AlterPartitionReassignmentsRequestData;
use crate::wire::messages::alter_partition_reassignments_response::*;

pub const VERSIONS: RangeInclusive<i16> = 0..=1;

pub fn handle(
    call: &Call<'_>,
    request: AlterPartitionReassignmentsRequestData,
) -> AlterPartitionReassignmentsResponseData {
    let responses = request.topics.into_iter().map(|topic| {
        let partitions = topic.partitions.iter().map(|asked| {
            let found = call.session.space.partition_id(topic.name.as_str(), asked.partition_index);
            let result = found.and_then(|_| match &asked.replicas {
                Some(brokers) => check_brokers(brokers),
                None => Err(Refusal::new(
                    ErrorCode::NoReassignmentInProgress,
                    "There is no reassignment to cancel.",
                )),
            });
            let (error_code, error_message) = Refusal::fields(&result);
            ReassignablePartitionResponse {
                partition_index: asked.partition_index,
                error_code,
                error_message,
                ..Default::default()
            }
        });
        ReassignableTopicResponse { partitions: partitions.collect(), name: topic.name, ..Default::default() }
    });
    AlterPartitionReassignmentsResponseData {
        allow_replication_factor_change: request.allow_replication_factor_change,
        responses: responses.collect(),
        ..Default::default()
    }
}
