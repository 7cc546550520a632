//! AlterPartitionReassignments.

use std::ops::RangeInclusive;

use super::Call;
use crate::common::wire::messages::AlterPartitionReassignmentsRequestData as Request;
use crate::common::wire::messages::alter_partition_reassignments_response::*;
use crate::server::broker::Refusal;
use crate::server::broker::access::Permission;

pub const VERSIONS: RangeInclusive<i16> = 0..=1;

pub fn handle(call: &Call<'_>, request: Request) -> AlterPartitionReassignmentsResponseData {
    let (allowed, allow_replication_factor_change) =
        (call.require_on_cluster(Permission::Alter), request.allow_replication_factor_change);
    let responses = request.topics.iter().map(|topic| {
        let targets = Vec::from_iter(
            topic.partitions.iter().map(|asked| (asked.partition_index, asked.replicas.as_deref())),
        );
        let results = allowed.clone().and_then(|()| {
            call.admin().reassign(topic.name.as_str(), &targets, allow_replication_factor_change)
        });
        let partitions = targets.iter().map(|&(partition_index, _)| {
            let (error_code, error_message) = match &results {
                Ok(results) => Refusal::fields(&results[&partition_index]),
                refused => Refusal::fields(refused),
            };
            ReassignablePartitionResponse { partition_index, error_code, error_message, ..Default::default() }
        });
        ReassignableTopicResponse {
            partitions: partitions.collect(),
            name: topic.name.clone(),
            ..Default::default()
        }
    });
    let (error_code, error_message) = Refusal::fields(&allowed);
    AlterPartitionReassignmentsResponseData {
        allow_replication_factor_change,
        error_code,
        error_message,
        responses: responses.collect(),
        ..Default::default()
    }
}
