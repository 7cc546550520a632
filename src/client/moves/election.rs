//! Giving partitions back to their preferred leaders.

use std::collections::BTreeMap;

use crate::client::change::{Change, Preview};
use crate::client::error::ClusterError;
use crate::client::history::Assignment;
use crate::client::kafka::{Cluster, Listing, Partition};
use crate::common::units::count_of;
use crate::common::wire::messages::elect_leaders_request::*;
use crate::common::wire::{ErrorCode, text};

pub struct ElectLeaders {
    /// Only the partitions whose preferred leader can take over.
    listing: Listing,
    out_of_sync: usize,
}

impl ElectLeaders {
    /// In one topic, or in all.
    pub fn plan(cluster: &Cluster, topic: Option<&str>) -> Result<Self, ClusterError> {
        let mut listing = topic.map_or_else(|| cluster.list(), |topic| cluster.locate(topic))?;
        let mut out_of_sync = 0;
        for topic in &mut listing.topics {
            topic.partitions.retain(|partition| {
                partition.replicas.first().is_some_and(|first| *first != partition.leader)
            });
            out_of_sync += topic
                .partitions
                .extract_if(.., |partition| !partition.in_sync.contains(&partition.replicas[0]))
                .count();
        }
        listing.topics.retain(|topic| !topic.partitions.is_empty());
        Ok(Self { listing, out_of_sync })
    }

    fn partitions(&self) -> impl Iterator<Item = &Partition> {
        self.listing.topics.iter().flat_map(|topic| &topic.partitions)
    }

    fn subject(&self) -> String {
        format!("the preferred leaders of {}", count_of(self.partitions().count(), "partition"))
    }
}

/// Moves each replica to the next of the brokers 1 to `count`, so that every partition gets a new leader.
pub fn shift_leaders(cluster: &Cluster, count: i32) -> Result<(), ClusterError> {
    let listing = cluster.list()?;
    let targets =
        Vec::from_iter(listing.topics.iter().filter(|topic| !topic.is_internal).flat_map(|topic| {
            topic.partitions.iter().map(|one| Assignment {
                topic: topic.name.clone(),
                partition: one.number,
                replicas: one.replicas.iter().map(|id| id % count + 1).collect(),
            })
        }));
    cluster.reassign(&Vec::from_iter(&targets), false)?;
    ElectLeaders::plan(cluster, None)?.send(cluster).map(drop)
}

impl Change for ElectLeaders {
    fn describe(&self) -> String {
        format!("elect {}", self.subject())
    }

    fn question(&self) -> Option<String> {
        Some("Move these leaders?".to_owned())
    }

    fn preview(&self, _: &Cluster) -> Result<Preview, ClusterError> {
        let left_out = format!(
            "The preferred leader of {} is not in sync, and so cannot take over.",
            count_of(self.out_of_sync, "partition")
        );
        let mut changes: BTreeMap<i32, i64> = BTreeMap::new();
        for partition in self.partitions() {
            *changes.entry(partition.replicas[0]).or_default() += 1;
            *changes.entry(partition.leader).or_default() -= 1;
        }
        let preview = match changes.is_empty() {
            true if self.out_of_sync > 0 => Preview::of_nothing("No leader was changed".to_owned()),
            true => Preview::of_nothing("Every partition has its preferred leader".to_owned()),
            false => Preview::new(format!(
                "This elects {}. Clients follow by themselves, and no data is copied.",
                self.subject()
            )),
        };
        let line = |(id, change): (i32, i64)| {
            format!("Broker {id} leads {} {}", change.abs(), if change < 0 { "fewer" } else { "more" })
        };
        Ok(Preview {
            details: changes.into_iter().filter(|(id, change)| *id >= 0 && *change != 0).map(line).collect(),
            warnings: Vec::from_iter((self.out_of_sync > 0).then_some(left_out)),
            ..preview
        })
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        const PERMISSION: &str = "the Alter permission on the cluster";
        let topics = self.listing.topics.iter().map(|topic| {
            TopicPartitions::default()
                .with_topic(text(&topic.name))
                .with_partitions(topic.partitions.iter().map(|one| one.number).collect())
        });
        let request = ElectLeadersRequestData::default()
            .with_topic_partitions(Some(topics.collect()))
            .with_timeout_ms(cluster.timeouts().work_ms());
        let response =
            cluster.ask_controller(0..=2, |_| request.clone(), |response| Some(response.error_code))?;
        ClusterError::check(response.error_code, None, PERMISSION)?;
        let results = response.replica_election_results.iter().flat_map(|topic| &topic.partition_result);
        let failed = results.filter(|one| one.error_code != ErrorCode::ElectionNotNeeded.code());
        let failures = failed.filter_map(|one| {
            ClusterError::check(one.error_code, one.error_message.as_ref(), PERMISSION).err()
        });
        first_of(failures.collect(), self.partitions().count())
            .map(|()| format!("Elected {}", self.subject()))
    }
}

/// The outcome of a request about `total` partitions, each of which succeeds or fails by itself.
pub(super) fn first_of(failures: Vec<ClusterError>, total: usize) -> Result<(), ClusterError> {
    let count = failures.len();
    match failures.into_iter().next() {
        None => Ok(()),
        Some(error) if count >= total => Err(error),
        Some(error) => Err(ClusterError {
            message: format!(
                "The cluster refused {count} of {total} partitions, and accepted the others. {error}"
            ),
            ..error
        }
        .unsettled()),
    }
}
