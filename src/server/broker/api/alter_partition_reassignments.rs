//! AlterPartitionReassignments. The only assignment that one node can take is the one it has.

use std::ops::RangeInclusive;

use super::Call;
use crate::common::wire::ErrorCode;
use crate::common::wire::messages::AlterPartitionReassignmentsRequestData;
use crate::common::wire::messages::alter_partition_reassignments_response::*;
use crate::server::broker::Refusal;
use crate::server::broker::admin::check_brokers;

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
