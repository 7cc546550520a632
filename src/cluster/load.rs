//! What a cluster carries: bytes on its disks, and messages through its topics.

use std::collections::{BTreeMap, HashMap};

use super::direct::Target;
use super::listing::on_each;
use super::memory::Asked;
use super::offsets::LATEST;
use super::{Cluster, ClusterError};
use crate::wire::messages::{DescribeLogDirsRequestData, DescribeLogDirsResponseData};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Disk {
    /// In Kafka's logs.
    pub log_bytes: u64,
    /// Of the volumes that hold them, if the broker says.
    pub total_bytes: Option<u64>,
    pub free_bytes: Option<u64>,
    pub offline_dirs: usize,
}

/// By broker id.
pub type Disks = BTreeMap<i32, Result<Disk, ClusterError>>;

/// The next offset by topic and partition.
pub type Ends = HashMap<String, BTreeMap<i32, i64>>;

impl Cluster {
    pub(super) fn log_dirs(
        &self,
        target: Target<'_>,
        request: DescribeLogDirsRequestData,
    ) -> Result<DescribeLogDirsResponseData, ClusterError> {
        const RIGHT: &str = "Describe on the cluster";
        self.memory.allows(&Asked::LogDirs)?;
        let mut has_error_code = true;
        let response = self.direct.call(target, 1..=4, |version| {
            has_error_code = version >= 3;
            request
        })?;
        let checked = match has_error_code {
            false if response.results.is_empty() => Err(ClusterError::lacking(RIGHT)),
            _ => ClusterError::check(response.error_code, None, RIGHT),
        };
        checked.inspect_err(|error| self.memory.note(Asked::LogDirs, error)).map(|()| response)
    }

    pub fn disks(&self) -> Result<Disks, ClusterError> {
        let ask = |target: Target<'_>| {
            let response = self.log_dirs(target, DescribeLogDirsRequestData::default().with_topics(None))?;
            let online = || response.results.iter().filter(|dir| dir.error_code == 0);
            let partitions = online().flat_map(|dir| &dir.topics).flat_map(|topic| &topic.partitions);
            // Folders on one volume report the same figures.
            let mut volumes: Vec<_> =
                online().map(|dir| (dir.total_bytes, dir.usable_bytes)).filter(|sizes| sizes.0 > 0).collect();
            volumes.sort_unstable();
            volumes.dedup();
            let sum = |bytes: &mut dyn Iterator<Item = i64>| {
                bytes.map(|bytes| bytes.max(0) as u64).reduce(u64::saturating_add)
            };
            Ok(Disk {
                log_bytes: sum(&mut partitions.map(|partition| partition.partition_size)).unwrap_or(0),
                total_bytes: sum(&mut volumes.iter().map(|sizes| sizes.0)),
                free_bytes: sum(&mut volumes.iter().map(|sizes| sizes.1)),
                offline_dirs: response.results.len() - online().count(),
            })
        };
        let nodes = self.list_brokers()?.nodes;
        let disks = Disks::from_iter(on_each(&nodes, |node| (node.id, ask(Target::Broker(&node.address)))));
        self.check_not_lost(disks.values().filter_map(|disk| disk.as_ref().err()))?;
        Ok(disks)
    }

    /// Of one topic, or of all but the cluster's own. The error says why some partitions are missing.
    pub fn ends(&self, topic: Option<&str>) -> Result<(Ends, Option<ClusterError>), ClusterError> {
        let mut listing = topic.map_or_else(|| self.list(), |topic| self.locate(topic))?;
        listing.topics.retain(|listed| topic.is_some() || !listed.is_internal);
        let ends = self.offsets(&listing, LATEST, false);
        match ends.failure {
            Some(failure) if ends.found.values().all(BTreeMap::is_empty) => Err(failure),
            gap => Ok((ends.found, gap)),
        }
    }
}
