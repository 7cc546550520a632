//! ListPartitionReassignments.

use std::ops::RangeInclusive;

use super::Call;
use crate::common::wire::messages::ListPartitionReassignmentsRequestData as Request;
use crate::common::wire::messages::list_partition_reassignments_response::*;
use crate::common::wire::text;
use crate::server::broker::Refusal;
use crate::server::broker::access::Permission;

pub const VERSIONS: RangeInclusive<i16> = 0..=0;

pub fn handle(call: &Call<'_>, request: Request) -> ListPartitionReassignmentsResponseData {
    let allowed = call.require_on_cluster(Permission::Describe);
    let is_wanted = |name: &str, index: i32| {
        let mut asked = request.topics.iter().flatten();
        request.topics.is_none()
            || asked.any(|topic| topic.name.as_str() == name && topic.partition_indexes.contains(&index))
    };
    let topics = call.session.space.topics().into_iter().filter(|_| allowed.is_ok()).filter_map(|topic| {
        let partitions =
            Vec::from_iter((0..).zip(&topic.placements).filter_map(|(partition_index, placement)| {
                let under_way = placement
                    .reassignment
                    .as_ref()
                    .filter(|_| is_wanted(&topic.record.name, partition_index))?;
                let replicas = placement.replicas;
                Some(OngoingPartitionReassignment {
                    partition_index,
                    replicas: replicas.iter().collect(),
                    adding_replicas: under_way.adding.iter().collect(),
                    removing_replicas: (replicas.all() - under_way.target.all()).iter().collect(),
                    ..Default::default()
                })
            }));
        (!partitions.is_empty()).then(|| OngoingTopicReassignment {
            name: text(&topic.record.name),
            partitions,
            ..Default::default()
        })
    });
    let (error_code, error_message) = Refusal::fields(&allowed);
    ListPartitionReassignmentsResponseData {
        error_code,
        error_message,
        topics: topics.collect(),
        ..Default::default()
    }
}
