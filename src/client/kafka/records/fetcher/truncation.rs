//! Detecting that a log was truncated or replaced while it was read. Both start a new leader epoch.

use std::collections::HashMap;
use std::sync::Arc;

use super::Fetcher;
use crate::client::connection::Address;
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::direct::Target;
use crate::client::kafka::records::batches::{self, Position};
use crate::common::wire::messages::offset_for_leader_epoch_request::*;
use crate::common::wire::text;

impl Fetcher<'_> {
    /// The last leader epoch in which the partition's log was found intact, or -1.
    pub(super) fn epoch_of(&self, number: i32) -> i32 {
        let checked = self.partitions.get(&number).and_then(|partition| partition.epoch);
        checked.unwrap_or(self.cursor.end_of(number).epoch)
    }

    pub(super) fn find_leaders(&mut self) -> Result<(), ClusterError> {
        let deleted = || ClusterError::new(ErrorKind::Missing, "The topic was deleted while it was read.");
        let listing = match self.cluster.locate(&self.cursor.topic) {
            Ok(listing) if listing.topics[0].id == self.cursor.listing.topics[0].id => listing,
            Ok(_) | Err(ClusterError { kind: ErrorKind::Missing, .. }) => return Err(deleted()),
            Err(error) => return Err(error),
        };
        (self.listing, self.is_listing_stale) = (Arc::new(listing), false);

        let listing = self.listing.clone();
        let mut changed: HashMap<i32, Vec<(i32, i32)>> = HashMap::new();
        for partition in &listing.topics[0].partitions {
            if (0..partition.leader_epoch).contains(&self.epoch_of(partition.number)) {
                changed.entry(partition.leader).or_default().push((partition.number, partition.leader_epoch));
            }
        }
        for (leader, epochs) in changed {
            // A partition that cannot be checked now keeps its old epoch, in which it cannot be fetched.
            if let Some(leader) = listing.address_of(leader) {
                self.check_new_epochs(leader, &epochs);
            }
        }
        Ok(())
    }

    fn check_new_epochs(&mut self, leader: &Address, epochs: &[(i32, i32)]) {
        let Some(ends) = self.ends_of_old_epochs(leader, epochs) else { return };
        for (number, epoch) in epochs {
            let Some(&end) = ends.get(number) else { continue };
            let highest = self.partition(*number).highest_batch;
            let needed =
                highest.map_or(0, |batch| batch.last_offset() + 1).max(self.cursor.end_of(*number).high);
            self.partition(*number).epoch = Some(*epoch);
            if (0..needed).contains(&end) || self.has_highest_batch_changed(*number) {
                self.rewritten.insert(*number);
            }
        }
    }

    /// For each partition, the offset at which its previous epoch ends on the new leader, or -1 if that is
    /// unknown.
    fn ends_of_old_epochs(&self, leader: &Address, epochs: &[(i32, i32)]) -> Option<HashMap<i32, i64>> {
        let partitions = epochs.iter().map(|&(partition, current_leader_epoch)| OffsetForLeaderPartition {
            partition,
            current_leader_epoch,
            leader_epoch: self.epoch_of(partition),
            ..Default::default()
        });
        let topic = OffsetForLeaderTopic::default()
            .with_topic(text(&self.cursor.topic))
            .with_partitions(partitions.collect());
        let request = OffsetForLeaderEpochRequestData::default().with_replica_id(-1).with_topics(vec![topic]);
        match self.cluster.direct.call(Target::Broker(leader), 3..=4, |_| request) {
            Ok(answer) => {
                let parts = answer.topics.iter().flat_map(|topic| &topic.partitions);
                Some(
                    parts
                        .filter(|part| part.error_code == 0)
                        .map(|part| (part.partition, part.end_offset))
                        .collect(),
                )
            }
            Err(error) if error.kind == ErrorKind::NotOffered => {
                Some(epochs.iter().map(|(number, _)| (*number, -1)).collect())
            }
            Err(_) => None,
        }
    }

    /// A restored snapshot can be as long as the log that it replaces, and hold other records.
    fn has_highest_batch_changed(&mut self, number: i32) -> bool {
        let Some(before) = self.partition(number).highest_batch else { return false };
        let Ok(part) = self.probe(number, before.base_offset, 1) else { return false };
        let from = Position { offset: before.base_offset, is_boundary: false };
        let checked = batches::check(part.records.unwrap_or_default(), from, part.high_watermark);
        checked.sound.first().map(|batch| batch.header).is_some_and(|now| {
            let is_compacted = now.base_offset > before.last_offset()
                || now.last_offset() == before.last_offset()
                    && (now.record_count < before.record_count || now.delete_horizon_ms().is_some());
            now != before && !is_compacted
        })
    }
}
