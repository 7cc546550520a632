//! Saying which partitions have no leader, and which brokers to check.

use std::collections::BTreeSet;

use super::listing::{Listing, Partition, Topic};
use crate::client::error::ClusterError;
use crate::common::units::{count_of, some_of};

/// Such as "Check brokers 2, 3."
pub fn check_brokers(ids: impl IntoIterator<Item = i32>) -> String {
    let ids = BTreeSet::from_iter(ids);
    match ids.len() {
        0 => "Try again.".to_owned(),
        1 => format!("Check broker {}.", some_of(ids)),
        _ => format!("Check brokers {}.", some_of(ids)),
    }
}

impl Topic {
    pub fn offline_partitions(&self) -> impl Iterator<Item = &Partition> {
        self.partitions.iter().filter(|partition| partition.is_offline())
    }
}

impl Listing {
    /// Says which brokers keep these partitions from being read or written.
    pub fn advice_for<'a>(&self, partitions: impl IntoIterator<Item = &'a Partition>) -> String {
        check_brokers(partitions.into_iter().flat_map(|partition| self.brokers_at_fault(partition)))
    }

    fn brokers_at_fault(&self, partition: &Partition) -> Vec<i32> {
        if !partition.is_offline() {
            return vec![partition.leader];
        }
        // A replica that is up but out of sync cannot lead, and there is nothing to mend on its broker.
        let down = partition.replicas.iter().copied().filter(|id| self.address_of(*id).is_none());
        Some(Vec::from_iter(down))
            .filter(|down| !down.is_empty())
            .unwrap_or_else(|| partition.replicas.clone())
    }

    /// Describes the offline partitions, if there are any.
    pub(in crate::client) fn outage(&self) -> Option<ClusterError> {
        self.outage_in(&self.topics).map(ClusterError::refused)
    }

    fn outage_in(&self, topics: &[Topic]) -> Option<String> {
        let topics =
            Vec::from_iter(topics.iter().filter(|topic| topic.offline_partitions().next().is_some()));
        let offline = Vec::from_iter(topics.iter().flat_map(|topic| topic.offline_partitions()));
        let (names, numbers) =
            (some_of(topics.iter().map(|topic| &topic.name)), some_of(offline.iter().map(|one| one.number)));
        let subject = match (topics.len(), offline.len()) {
            (0, _) => return None,
            (1, 1) => format!("Partition {numbers} of {names} has"),
            (1, _) => format!("Partitions {numbers} of {names} have"),
            (_, count) => format!("{} of the topics {names} have", count_of(count, "partition")),
        };
        Some(format!("{subject} no leader. {}", self.advice_for(offline)))
    }

    /// For a partition of the listing's only topic that cannot be read or written now.
    pub(in crate::client) fn leaderless(&self, number: i32) -> ClusterError {
        self.leaderless_in(&self.topics[0], number)
    }

    pub(in crate::client) fn leaderless_in(&self, topic: &Topic, number: i32) -> ClusterError {
        let partition = topic.partition(number);
        let outage = partition
            .filter(|one| one.is_offline())
            .and_then(|_| self.outage_in(std::slice::from_ref(topic)));
        ClusterError::unreachable(outage.unwrap_or_else(|| {
            format!(
                "Partition {number} of {} has no leader that answers. {}",
                topic.name,
                self.advice_for(partition)
            )
        }))
    }
}
