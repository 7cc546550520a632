//! ElectLeaders. The one node leads every partition already.

use std::ops::RangeInclusive;

use super::Call;
use crate::common::wire::ErrorCode;
use crate::common::wire::messages::ElectLeadersRequestData;
use crate::common::wire::messages::elect_leaders_response::*;
use crate::server::broker::Refusal;

pub const VERSIONS: RangeInclusive<i16> = 0..=2;

pub fn handle(call: &Call<'_>, request: ElectLeadersRequestData) -> ElectLeadersResponseData {
    let not_needed = || {
        Err::<(), _>(Refusal::new(ErrorCode::ElectionNotNeeded, "The partition has its preferred leader."))
    };
    // Asked about all partitions, Kafka lists only those that needed an election.
    let results = request.topic_partitions.into_iter().flatten().map(|asked| {
        let partitions = asked.partitions.iter().map(|&partition_id| {
            let found = call.session.space.partition_id(asked.topic.as_str(), partition_id);
            let (error_code, error_message) = Refusal::fields(&found.and_then(|_| not_needed()));
            PartitionResult { partition_id, error_code, error_message, ..Default::default() }
        });
        ReplicaElectionResult {
            partition_result: partitions.collect(),
            topic: asked.topic,
            ..Default::default()
        }
    });
    ElectLeadersResponseData { replica_election_results: results.collect(), ..Default::default() }
}
