//! The requests that start, list and cancel moves.

use std::collections::{BTreeMap, BTreeSet};

use crate::client::error::ClusterError;
use crate::client::history::Assignment;
use crate::client::kafka::Cluster;
use crate::common::units::format_size;
use crate::common::wire::messages::alter_partition_reassignments_request::*;
use crate::common::wire::{ErrorCode, text};

/// A partition that is being moved.
#[derive(Debug, Clone, PartialEq)]
pub struct Moving {
    pub target: Assignment,
    pub adding: Vec<i32>,
    pub removing: Vec<i32>,
    /// What the slowest new replica has, and what the leader has.
    pub progress_bytes: Option<(u64, u64)>,
}

impl Moving {
    pub fn name(&self) -> String {
        format!("{}-{}", self.target.topic, self.target.partition)
    }

    /// The replicas that it had before.
    pub fn origin(&self) -> Vec<i32> {
        self.target
            .replicas
            .iter()
            .filter(|id| !self.adding.contains(id))
            .chain(&self.removing)
            .copied()
            .collect()
    }

    pub fn bytes_left(&self) -> u64 {
        self.progress_bytes.map_or(0, |(copied, whole)| whole - copied)
    }

    pub fn describe_progress(&self) -> Option<String> {
        self.progress_bytes
            .map(|(copied, whole)| format!("{} of {}", format_size(copied), format_size(whole)))
    }

    pub fn describe(&self) -> String {
        format!(
            "{} from {} to {}",
            self.name(),
            super::listed(&self.origin()),
            super::listed(&self.target.replicas)
        )
    }
}

impl Cluster {
    /// Sorted, and without their progress.
    pub fn list_moves(&self) -> Result<Vec<Moving>, ClusterError> {
        let mut moves = Vec::new();
        for topic in self.reassignments()? {
            moves.extend(topic.partitions.into_iter().map(|one| {
                let replicas =
                    one.replicas.into_iter().filter(|id| !one.removing_replicas.contains(id)).collect();
                let target =
                    Assignment { topic: topic.name.to_string(), partition: one.partition_index, replicas };
                Moving {
                    target,
                    adding: one.adding_replicas,
                    removing: one.removing_replicas,
                    progress_bytes: None,
                }
            }));
        }
        moves.sort_by(|a, b| {
            (&a.target.topic, a.target.partition).cmp(&(&b.target.topic, b.target.partition))
        });
        Ok(moves)
    }

    pub fn list_moves_with_progress(&self) -> Result<Vec<Moving>, ClusterError> {
        let mut moves = self.list_moves()?;
        if moves.is_empty() {
            return Ok(moves);
        }
        let listing =
            self.list_only(&BTreeSet::from_iter(moves.iter().map(|one| one.target.topic.as_str())))?;
        let answers = listing
            .nodes
            .iter()
            .filter_map(|node| Some((node.id, self.sizes_on(&node.address, &listing.topics).ok()?)));
        let sizes = BTreeMap::from_iter(answers);
        for Moving { target, adding, progress_bytes, .. } in &mut moves {
            let size_on = |id: &i32| {
                Some(
                    sizes
                        .get(id)?
                        .get(&target.topic)
                        .and_then(|known| known.get(&target.partition).copied())
                        .unwrap_or(0),
                )
            };
            let partition = listing
                .topic(&target.topic)
                .and_then(|topic| topic.partitions.get(target.partition as usize));
            let whole = partition.and_then(|partition| size_on(&partition.leader));
            *progress_bytes = adding
                .iter()
                .map(size_on)
                .min()
                .flatten()
                .zip(whole)
                .map(|(copied, whole)| (copied.min(whole), whole));
        }
        Ok(moves)
    }

    /// Cancels the moves of these partitions, or starts them. An error says how many others were accepted.
    pub(super) fn reassign(&self, targets: &[&Assignment], cancels: bool) -> Result<(), ClusterError> {
        const PERMISSION: &str = "the Alter permission on the cluster";
        let mut by_topic: BTreeMap<&str, Vec<ReassignablePartition>> = BTreeMap::new();
        for target in targets {
            let partition = ReassignablePartition::default()
                .with_partition_index(target.partition)
                .with_replicas((!cancels).then(|| target.replicas.clone()));
            by_topic.entry(&target.topic).or_default().push(partition);
        }
        let topics = by_topic.into_iter().map(|(name, partitions)| {
            ReassignableTopic::default().with_name(text(name)).with_partitions(partitions)
        });
        let request = AlterPartitionReassignmentsRequestData::default().with_topics(topics.collect());
        let response =
            self.ask_controller(0..=0, |_| request.clone(), |response| Some(response.error_code))?;
        ClusterError::check(response.error_code, response.error_message.as_ref(), PERMISSION)?;
        let results = response
            .responses
            .iter()
            .flat_map(|topic| topic.partitions.iter().map(move |one| (&topic.name, one)));
        let has_just_ended = |code: i16| cancels && code == ErrorCode::NoReassignmentInProgress.code();
        let failures = Vec::from_iter(results.filter(|(_, one)| !has_just_ended(one.error_code)).filter_map(
            |(topic, one)| {
                let error =
                    ClusterError::check(one.error_code, one.error_message.as_ref(), PERMISSION).err()?;
                Some(ClusterError { message: format!("{topic}-{}: {error}", one.partition_index), ..error })
            },
        ));
        super::election::first_of(failures, targets.len())
    }
}
