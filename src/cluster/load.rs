//! What a cluster carries: bytes on its disks, and messages through its topics.

use std::collections::{BTreeMap, HashMap};

use super::direct::Target;
use super::figures::{EARLIEST, LATEST};
use super::listing::on_each;
use super::memory::Asked;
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
        Ok(on_each(&self.list_brokers()?.nodes, |node| (node.id, ask(Target::Broker(&node.address))))
            .into_iter()
            .collect())
    }

    /// Of one topic, or of all but the cluster's own.
    pub fn ends(&self, topic: Option<&str>) -> Result<Ends, ClusterError> {
        let mut listing = topic.map_or_else(|| self.list(), |topic| self.locate(topic))?;
        listing.topics.retain(|listed| topic.is_some() || !listed.is_internal);
        let ends = self.offsets(&listing, LATEST, false);
        ends.failure.filter(|_| ends.found.values().all(BTreeMap::is_empty)).map_or(Ok(ends.found), Err)
    }

    /// About how many of a topic's messages are older than `before_ms` or lie beyond `bytes_max`
    /// in their partition, and how many it has.
    pub fn excess_messages(
        &self,
        topic: &str,
        before_ms: Option<i64>,
        bytes_max: Option<u64>,
    ) -> Result<(u64, u64), ClusterError> {
        let mut listing = self.locate(topic)?;
        self.add_figures(&mut listing, |_| true);
        let kept = self.offsets(&listing, before_ms.map_or(EARLIEST, |before| before.max(0)), false);
        let (mut excess, mut total) = (0u64, 0u64);
        for partition in &listing.topics[0].partitions {
            let first_kept = kept.found.get(topic).and_then(|found| found.get(&partition.number));
            let (offsets, first_kept) =
                partition.offsets.as_ref().zip(first_kept).ok_or_else(ClusterError::unanswered)?;
            let count = partition.message_count().unwrap_or(0);
            let by_time =
                if *first_kept < 0 { count } else { first_kept.saturating_sub(offsets.start).max(0) as u64 };
            let by_size = match (bytes_max, partition.size_bytes) {
                (Some(max), Some(size)) if size > max => {
                    (count as f64 * (size - max) as f64 / size as f64) as u64
                }
                (Some(_), None) => return Err(ClusterError::unanswered()),
                _ => 0,
            };
            (excess, total) =
                (excess.saturating_add(by_time.max(by_size).min(count)), total.saturating_add(count));
        }
        Ok((excess, total))
    }
}
