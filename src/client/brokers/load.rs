//! A cluster's load: its disk usage, and how many messages arrive.

use std::collections::BTreeMap;

use crate::client::error::ClusterError;
use crate::client::kafka::{Cluster, LATEST, PolledRequest, Target};
use crate::client::trends::{Series, now_seconds};
use crate::common::parallel::{Threads, map_on_threads};
use crate::common::wire::messages::{DescribeLogDirsRequestData, DescribeLogDirsResponseData};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Disk {
    /// The size of Kafka's logs.
    pub log_bytes: u64,
    /// The size of the volumes that hold the logs, if the broker reports it.
    pub total_bytes: Option<u64>,
    pub free_bytes: Option<u64>,
    /// The size and the free bytes of the volume that is fullest.
    pub fullest: Option<(u64, u64)>,
    pub offline_dirs: usize,
}

/// By broker id.
pub type Disks = BTreeMap<i32, Result<Disk, ClusterError>>;

#[derive(Clone, PartialEq)]
pub struct Rates {
    /// Messages per second, of the busiest topics.
    pub topics: BTreeMap<String, Series>,
    /// Why some partitions are not counted.
    pub gap: Option<ClusterError>,
}

impl Cluster {
    pub(in crate::client) fn log_dirs(
        &self,
        target: Target<'_>,
        request: DescribeLogDirsRequestData,
    ) -> Result<DescribeLogDirsResponseData, ClusterError> {
        const PERMISSION: &str = "the Describe permission on the cluster";
        self.cache.check_not_denied(&PolledRequest::LogDirs)?;
        let mut has_error_code = true;
        let response = self.direct.call(target, 1..=4, |version| {
            has_error_code = version >= 3;
            request
        })?;
        let checked = if !has_error_code && response.results.is_empty() {
            Err(ClusterError::lacking(PERMISSION))
        } else {
            ClusterError::check(response.error_code, None, PERMISSION)
        };
        checked.inspect_err(|error| self.cache.note_denial(PolledRequest::LogDirs, error)).map(|()| response)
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
                fullest: volumes
                    .iter()
                    .map(|(total, free)| (*total as u64, (*free).max(0) as u64))
                    .min_by_key(|(total, free)| free / (total / 1000).max(1)),
                offline_dirs: response.results.len() - online().count(),
            })
        };
        let nodes = self.list_brokers()?.nodes;
        let disks = Disks::from_iter(map_on_threads(&nodes, Threads::OnePerItem, |node| {
            (node.id, ask(Target::Broker(&node.address)))
        }));
        self.check_not_lost(disks.values().filter_map(|disk| disk.as_ref().err()))?;
        Ok(disks)
    }

    /// Measures one topic, or all that are not internal.
    pub fn rates(&self, topic: Option<&str>) -> Result<Rates, ClusterError> {
        let mut listing = topic.map_or_else(|| self.list(), |topic| self.locate(topic))?;
        listing.topics.retain(|listed| topic.is_some() || !listed.is_internal);
        let ends = self.offsets(&listing, LATEST, false);
        if let Some(failure) = ends.failure.clone().filter(|_| ends.found.values().all(BTreeMap::is_empty)) {
            return Err(failure);
        }
        self.trends.note_ends(now_seconds(), &ends.found);
        Ok(Rates { topics: self.trends.rates(|name| listing.topic(name).is_some()), gap: ends.failure })
    }
}
