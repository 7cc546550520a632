//! Sending records. A request whose fate is unknown is never sent again: without idempotence, which
//! needs a right of its own, that could double its records.

mod direct;
mod librdkafka;

use std::collections::BTreeMap;

use super::NewRecord;
use super::cursor::no_such_partition;
use super::fetcher::leaderless;
use crate::clock::{Clock, SystemClock};
use crate::cluster::{Cluster, ClusterError, Listing, Resource};
use crate::limits::{SEND_BATCH_BYTES, SEND_BUFFER_BYTES};
use crate::wire::batch::HEADER_BYTES;
use crate::wire::partitioner::partition_of_key;

const RIGHT: &str = "Write on the topic";

/// About what a record costs in a batch beyond its own bytes.
const RECORD_OVERHEAD: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Delivery {
    pub partition: i32,
    pub offset: i64,
}

#[derive(Debug, Clone, Copy)]
pub struct TopicRules {
    pub partition_count: usize,
    pub needs_keys: bool,
    pub record_bytes_max: Option<usize>,
}

/// Sends records in batches, each partition's in the order given. What [`Self::flush`] has not
/// sent is lost when it is dropped.
pub struct Sender<'a> {
    cluster: &'a Cluster,
    listing: Listing,
    waiting: BTreeMap<i32, Vec<NewRecord>>,
    waiting_bytes: usize,
    batch_bytes: usize,
    producer: Option<librdkafka::Producer>,
    /// What the topic will refuse, as far as this login may know.
    pub rules: TopicRules,
    /// Where records without a key go, until the next flush.
    keyless_partition: i32,
    /// How many the cluster has acknowledged.
    pub sent: u64,
    pub last: Option<Delivery>,
}

impl Cluster {
    pub fn sender(&self, topic: &str) -> Result<Sender<'_>, ClusterError> {
        self.check_writable()?;
        let listing = self.locate(topic)?;
        let count = listing.topics[0].partitions.len() as i32;
        if count == 0 {
            return Err(leaderless(0));
        }
        let configs = self.describe_configs(&Resource::Topic(topic.to_owned())).unwrap_or_default();
        let config = |name: &str| configs.iter().find(|entry| entry.name == name)?.value.as_deref();
        let batch_bytes_max = config("max.message.bytes").and_then(|bytes| bytes.parse::<usize>().ok());
        let rules = TopicRules {
            partition_count: count as usize,
            needs_keys: config("cleanup.policy").is_some_and(|policy| policy.contains("compact")),
            record_bytes_max: batch_bytes_max.map(|bytes| bytes.saturating_sub(HEADER_BYTES)),
        };
        Ok(Sender {
            cluster: self,
            listing,
            waiting: BTreeMap::new(),
            waiting_bytes: 0,
            batch_bytes: rules.record_bytes_max.map_or(SEND_BATCH_BYTES, |max| max.min(SEND_BATCH_BYTES)),
            producer: None,
            rules,
            keyless_partition: fastrand::i32(0..count),
            sent: 0,
            last: None,
        })
    }

    /// Returns, with where one of the last went, once the cluster has acknowledged every record.
    pub fn send(&self, topic: &str, records: &[NewRecord]) -> Result<Option<Delivery>, ClusterError> {
        let mut sender = self.sender(topic)?;
        records.iter().try_for_each(|record| sender.push(record.clone()))?;
        sender.flush()?;
        Ok(sender.last)
    }
}

impl Sender<'_> {
    /// Sends what has gathered, once that is enough.
    pub fn push(&mut self, mut record: NewRecord) -> Result<(), ClusterError> {
        let count = self.rules.partition_count;
        let partition = match (record.partition, &record.key) {
            (Some(number), _) if (0..count as i32).contains(&number) => number,
            (Some(number), _) => return Err(no_such_partition(&self.listing.topics[0].name, number, count)),
            (None, Some(key)) => partition_of_key(key, count),
            (None, None) => self.keyless_partition,
        };
        record.timestamp = record.timestamp.or_else(|| Some(SystemClock.now_ms()));
        self.waiting_bytes += record.size_bytes() + RECORD_OVERHEAD;
        self.waiting.entry(partition).or_default().push(record);
        if self.waiting_bytes >= SEND_BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    /// Returns once the cluster has acknowledged every record, or refused one.
    pub fn flush(&mut self) -> Result<(), ClusterError> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        match self.cluster.suits_librdkafka() && self.waiting.values().flatten().all(librdkafka::can_send) {
            true => self.flush_through_librdkafka()?,
            false => self.flush_directly()?,
        }
        self.waiting_bytes = 0;
        self.keyless_partition = (self.keyless_partition + 1) % self.rules.partition_count as i32;
        Ok(())
    }
}

impl NewRecord {
    /// Its size in a batch, or a few bytes less.
    pub fn encoded_bytes(&self) -> usize {
        self.size_bytes() + 7 + 2 * self.headers.len()
    }
}
