//! ElectLeaders.

use std::ops::RangeInclusive;

use super::{Call, code_of};
use crate::common::wire::messages::ElectLeadersRequestData;
use crate::common::wire::messages::elect_leaders_response::*;
use crate::common::wire::{ErrorCode, text};
use crate::server::broker::Refusal;
use crate::server::broker::access::Permission;

pub const VERSIONS: RangeInclusive<i16> = 0..=2;
const UNCLEAN: i8 = 1;

pub fn handle(call: &Call<'_>, request: ElectLeadersRequestData) -> ElectLeadersResponseData {
    let allowed = call.require_on_cluster(Permission::Alter);
    let elect = |name: &str, indexes: Option<&[i32]>| {
        let results = allowed
            .clone()
            .and_then(|()| call.admin().elect_leaders(name, indexes, request.election_type == UNCLEAN));
        let mut results = results.unwrap_or_else(|refusal| {
            indexes.into_iter().flatten().map(|index| (*index, Err(refusal.clone()))).collect()
        });
        // Asked about all partitions, Kafka lists only those that needed an election.
        results
            .retain(|_, result| indexes.is_some() || code_of(result) != ErrorCode::ElectionNotNeeded.code());
        let partitions = results.into_iter().map(|(partition_id, result)| {
            let (error_code, error_message) = Refusal::fields(&result);
            PartitionResult { partition_id, error_code, error_message, ..Default::default() }
        });
        ReplicaElectionResult {
            topic: text(name),
            partition_result: partitions.collect(),
            ..Default::default()
        }
    };
    let replica_election_results = match &request.topic_partitions {
        Some(asked) => {
            asked.iter().map(|topic| elect(topic.topic.as_str(), Some(&topic.partitions))).collect()
        }
        None => {
            let all = call.session.space.topics().into_iter().map(|topic| elect(&topic.record.name, None));
            all.filter(|result| !result.partition_result.is_empty()).collect()
        }
    };
    let error_code = if call.version > 0 { code_of(&allowed) } else { 0 };
    ElectLeadersResponseData { error_code, replica_election_results, ..Default::default() }
}
