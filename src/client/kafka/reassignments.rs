//! The partitions that are being moved.

use super::{Cluster, Listing, PolledRequest};
use crate::client::error::ClusterError;
use crate::common::wire::messages::ListPartitionReassignmentsRequestData;
use crate::common::wire::messages::list_partition_reassignments_response::OngoingTopicReassignment;

impl Cluster {
    pub(in crate::client) fn reassignments(&self) -> Result<Vec<OngoingTopicReassignment>, ClusterError> {
        self.cache.check_not_denied(&PolledRequest::Moves)?;
        let request = ListPartitionReassignmentsRequestData::default().with_topics(None);
        let response =
            self.ask_controller(0..=0, |_| request.clone(), |response| Some(response.error_code))?;
        ClusterError::check(
            response.error_code,
            response.error_message.as_ref(),
            "the Describe permission on the cluster",
        )
        .inspect_err(|error| self.cache.note_denial(PolledRequest::Moves, error))?;
        Ok(response.topics)
    }

    /// Empty unless a replica is out of sync, which is how a move shows in the metadata.
    pub(super) fn moves_behind(&self, listing: &Listing) -> Vec<OngoingTopicReassignment> {
        let mut partitions = listing.topics.iter().flat_map(|topic| &topic.partitions);
        let may_be_moving = partitions.any(|partition| partition.in_sync.len() < partition.replicas.len());
        may_be_moving.then(|| self.reassignments().ok()).flatten().unwrap_or_default()
    }
}

impl Listing {
    pub(super) fn mark_moves(&mut self, moves: Vec<OngoingTopicReassignment>) {
        self.topics
            .iter_mut()
            .flat_map(|topic| &mut topic.partitions)
            .for_each(|partition| partition.adding.clear());
        for moved in moves {
            let Ok(at) = self.topics.binary_search_by(|topic| topic.name.as_str().cmp(moved.name.as_str()))
            else {
                continue;
            };
            for one in moved.partitions {
                if let Some(partition) = self.topics[at].partitions.get_mut(one.partition_index as usize) {
                    partition.adding = one.adding_replicas;
                }
            }
        }
    }
}
