//! What lower limits on retention would expire.

use std::collections::HashMap;
use std::ops::Range;

use crate::client::error::{ClusterError, ErrorKind};
use crate::client::groups::{Depth, Position};
use crate::client::kafka::{Cluster, EARLIEST, Partition, Resource, Topic};
use crate::common::configs::Source;
use crate::common::limits::GROUPS_PER_DESCRIBE_MAX;

/// An estimate, from offsets and sizes.
#[derive(Default)]
pub struct ExpiryEstimate {
    pub messages: u64,
    /// All messages in the partitions that the limits apply to.
    pub total: u64,
    /// The topics that would lose messages.
    pub topics: Vec<String>,
    /// By topic and partition, the offsets that would be deleted.
    expired: HashMap<(String, i32), Range<i64>>,
}

/// Whether the age limit and the size limit of `resource` apply to this topic.
fn reaches(resource: &Resource, topic: &Topic) -> Option<[bool; 2]> {
    let is_inherited = |source: Source| match resource {
        Resource::ClusterDefault => !matches!(source, Source::Topic | Source::Broker),
        _ => source != Source::Topic,
    };
    match resource {
        Resource::Topic(_) => Some([true, true]),
        _ if topic.is_internal => Some([false, false]),
        _ => topic
            .cleanup
            .map(|cleanup| cleanup.sources.map(|source| cleanup.policy.delete && is_inherited(source))),
    }
}

/// A negative offset says that no message is late enough to be kept.
fn by_age(offsets: &Range<i64>, first_kept: i64) -> u64 {
    let end = if first_kept < 0 { offsets.end } else { first_kept.min(offsets.end) };
    end.saturating_sub(offsets.start).max(0) as u64
}

fn by_size(partition: &Partition, bytes_max: u64) -> Option<u64> {
    let (count, size) = (partition.message_count()?, partition.size_bytes?);
    Some((count as f64 * size.saturating_sub(bytes_max) as f64 / size.max(1) as f64) as u64)
}

impl ExpiryEstimate {
    /// The groups that have not read some of what would be deleted, each with how much, the most first.
    pub fn unread_by(&self, cluster: &Cluster) -> Result<Vec<(u64, String)>, ClusterError> {
        let unread_at = |at: &Position| {
            let expired = self.expired.get(&(at.topic.clone(), at.partition))?;
            u64::try_from(expired.end.saturating_sub(at.committed?.max(expired.start))).ok()
        };
        let (list, mut unread) = (cluster.list_groups()?, Vec::new());
        list.gap.map_or(Ok(()), Err)?;
        for (id, group) in list
            .groups
            .chunks(GROUPS_PER_DESCRIBE_MAX)
            .flat_map(|chunk| cluster.describe_groups(chunk, Depth::Offsets))
        {
            match group {
                Ok(group) => unread
                    .push((group.positions.iter().filter_map(unread_at).fold(0, u64::saturating_add), id)),
                Err(error) if error.kind == ErrorKind::Missing => {}
                Err(error) => return Err(error),
            }
        }
        unread.retain(|(count, _)| *count > 0);
        unread.sort_by(|a, b| b.0.cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
        Ok(unread)
    }
}

impl Cluster {
    /// The messages that are older than `before_ms` or lie beyond `bytes_max` in their partition.
    /// A broker's limits hold for the topics that inherit them, in the partitions that it has.
    pub fn estimate_expiry(
        &self,
        resource: &Resource,
        before_ms: Option<i64>,
        bytes_max: Option<u64>,
    ) -> Result<ExpiryEstimate, ClusterError> {
        let mut listing =
            if let Resource::Topic(name) = resource { self.locate(name)? } else { self.list()? };
        self.add_figures(&mut listing, |_| true);
        let kept = self.offsets(&listing, before_ms.map_or(EARLIEST, |before| before.max(0)), false);
        let unknown = || {
            let gap = listing.gaps.first().map(|(_, reason)| reason);
            gap.or(kept.failure.as_ref()).cloned().unwrap_or_else(ClusterError::unanswered)
        };
        let mut estimate = ExpiryEstimate::default();
        for topic in &listing.topics {
            let [takes_age, takes_size] = reaches(resource, topic).ok_or_else(unknown)?;
            let (limits_age, bytes_max) =
                (takes_age && before_ms.is_some(), bytes_max.filter(|_| takes_size));
            let is_held = |partition: &&Partition| !matches!(resource, Resource::Broker(id) if !partition.replicas.contains(id));
            let before = estimate.messages;
            for partition in
                topic.partitions.iter().filter(is_held).filter(|_| limits_age || bytes_max.is_some())
            {
                let first_kept = kept.found.get(&topic.name).and_then(|found| found.get(&partition.number));
                let (offsets, first_kept) = partition.offsets.as_ref().zip(first_kept).ok_or_else(unknown)?;
                let too_old = if limits_age { by_age(offsets, *first_kept) } else { 0 };
                let too_many =
                    bytes_max.map_or(Some(0), |max| by_size(partition, max)).ok_or_else(unknown)?;
                let count = too_old.max(too_many);
                let expired = offsets.start..offsets.start.saturating_add_unsigned(count);
                estimate
                    .expired
                    .extend((count > 0).then(|| ((topic.name.clone(), partition.number), expired)));
                estimate.messages = estimate.messages.saturating_add(count);
                estimate.total = estimate.total.saturating_add(partition.message_count().unwrap_or(0));
            }
            estimate.topics.extend((estimate.messages > before).then(|| topic.name.clone()));
        }
        Ok(estimate)
    }
}
