//! Sending records, each once and each partition's in order. Whatever fails, a partition holds a
//! prefix of what was meant for it.
//!
//! The producer is idempotent, which makes every retry safe. Where a cluster does not allow that,
//! only a request that is known to have written nothing is sent again.

mod checkpoint;
mod direct;
mod librdkafka;
mod placement;
mod unconfirmed;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

pub use checkpoint::{Checkpoint, Origin};
pub use placement::Placement;

use super::cursor::no_such_partition;
use super::record::NewRecord;
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::Cluster;
use crate::client::kafka::configs::Resource;
use crate::client::kafka::listing::Listing;
use crate::client::kafka::producer_choice::{Fallback, ProducerChoice};
use crate::common::clock::{Clock, SystemClock};
use crate::common::limits::{SEND_BATCH_BYTES, SEND_BUFFER_BYTES, SEND_FIRST_BUFFER_BYTES};
use crate::common::wire::batch::HEADER_BYTES;
use crate::common::wire::compression::Codec;

const PERMISSION: &str = "the Write permission on the topic";

/// An estimate that is seldom too low.
fn bytes_in_batch(record: &NewRecord) -> usize {
    record.size_bytes() + 32
}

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

struct Queued {
    record: NewRecord,
    origin: Option<Origin>,
}

/// Sends records in batches. What [`Self::flush`] has not sent is lost when it is dropped, and it
/// must not be used again after a failure.
pub struct Sender<'a> {
    cluster: &'a Cluster,
    listing: Listing,
    /// Records stay here until the cluster has confirmed them.
    waiting: BTreeMap<i32, VecDeque<Queued>>,
    waiting_bytes: usize,
    /// Doubles with each flush. A flush cannot be stopped, so a user who stops early must find little under way.
    buffer_bytes: usize,
    batch_bytes: usize,
    codec: Codec,
    idempotence: direct::Idempotence,
    /// The connection's choice. See [`Self::fallback`] for the exceptions.
    producer_choice: ProducerChoice,
    producer: Option<librdkafka::Producer>,
    /// The topic's limits, as far as this login may read its configs.
    pub rules: TopicRules,
    /// Determined when the first key needs it, unless it has been set before.
    pub placement: Option<Arc<Placement>>,
    /// Where records without a key or an origin go, until the next flush.
    keyless_partition: i32,
    checkpoint: Checkpoint,
    /// For each partition, the lowest offset that an unconfirmed record can have got.
    next_offsets: HashMap<i32, i64>,
    /// How many records the cluster has confirmed to this sender.
    pub sent: u64,
    pub last: Option<Delivery>,
}

impl Cluster {
    pub fn sender(&self, topic: &str) -> Result<Sender<'_>, ClusterError> {
        let listing = self.locate(topic)?;
        let count = listing.topics[0].partitions.len() as i32;
        if count == 0 {
            return Err(listing.leaderless(0));
        }
        let configs = self.describe_configs(&Resource::Topic(topic.to_owned())).unwrap_or_default();
        let config = |name: &str| configs.iter().find(|entry| entry.name == name)?.value.as_deref();
        let batch_bytes_max = config("max.message.bytes").and_then(|bytes| bytes.parse::<usize>().ok());
        let rules = TopicRules {
            partition_count: count as usize,
            needs_keys: config("cleanup.policy").is_some_and(|policy| policy.contains("compact")),
            record_bytes_max: batch_bytes_max.map(|bytes| bytes.saturating_sub(HEADER_BYTES)),
        };
        let is_old = |format: &str| ["0.8", "0.9", "0.10"].iter().any(|old| format.starts_with(old));
        let properties = &self.access().connection.properties;
        let codec = properties.get("compression.type").or(properties.get("compression.codec"));
        let keyless_partition = fastrand::i32(0..count);
        Ok(Sender {
            cluster: self,
            waiting: BTreeMap::new(),
            waiting_bytes: 0,
            buffer_bytes: SEND_FIRST_BUFFER_BYTES,
            batch_bytes: rules.record_bytes_max.map_or(SEND_BATCH_BYTES, |max| max.min(SEND_BATCH_BYTES)),
            codec: codec.and_then(|name| Codec::from_config(&name.to_lowercase())).unwrap_or(Codec::None),
            idempotence: direct::Idempotence::new(!config("message.format.version").is_some_and(is_old)),
            producer_choice: self.session.producer_choice()?,
            producer: None,
            rules,
            placement: None,
            keyless_partition,
            checkpoint: Checkpoint::new(&listing.topics[0], keyless_partition),
            next_offsets: HashMap::new(),
            sent: 0,
            last: None,
            listing,
        })
    }

    /// Returns once the cluster has confirmed every record, with the partition and offset of the last
    /// confirmation.
    pub fn send(&self, topic: &str, records: &[NewRecord]) -> Result<Option<Delivery>, ClusterError> {
        let mut sender = Sender { buffer_bytes: SEND_BUFFER_BYTES, ..self.sender(topic)? };
        records.iter().try_for_each(|record| sender.push(record.clone()))?;
        sender.flush()?;
        Ok(sender.last)
    }
}

impl Sender<'_> {
    pub fn topic(&self) -> &str {
        &self.listing.topics[0].name
    }

    /// Describes the topic's offline partitions, if it has any.
    pub fn outage(&self) -> Option<ClusterError> {
        self.listing.outage()
    }

    /// Queues the record, and flushes if the buffer is full.
    pub fn push(&mut self, record: NewRecord) -> Result<(), ClusterError> {
        let partition = self.partition_of(&record, self.keyless_partition)?;
        self.queue(partition, Queued { record, origin: None })
    }

    /// Like [`Self::push`], for input that can be read again after a failure. A record that was sent before
    /// the checkpoint is skipped.
    pub fn push_from(&mut self, origin: Origin, record: NewRecord) -> Result<(), ClusterError> {
        let partition = self.partition_of(&record, self.checkpoint.keyless_partition(origin))?;
        if self.was_sent(partition, origin) {
            return Ok(());
        }
        self.queue(partition, Queued { record, origin: Some(origin) })
    }

    pub fn placement(&mut self) -> Result<Arc<Placement>, ClusterError> {
        let find = || self.cluster.placement(&self.listing.topics[0].name, &|| false).map(Arc::new);
        let placement = self.placement.clone().map_or_else(find, Ok)?;
        Ok(self.placement.insert(placement).clone())
    }

    fn partition_of(&mut self, record: &NewRecord, keyless: i32) -> Result<i32, ClusterError> {
        let count = self.rules.partition_count;
        match (record.partition, &record.key) {
            (Some(number), _) if (0..count as i32).contains(&number) => Ok(number),
            (Some(number), _) => Err(no_such_partition(&self.listing.topics[0].name, number, count)),
            (None, Some(key)) => {
                let placement = self.placement()?;
                let partition = placement.partition_of(key, record.value.is_none());
                partition.ok_or_else(|| ClusterError::new(ErrorKind::Refused, placement.question()))
            }
            (None, None) => Ok(keyless),
        }
    }

    fn queue(&mut self, partition: i32, mut queued: Queued) -> Result<(), ClusterError> {
        queued.record.timestamp.get_or_insert_with(|| SystemClock.now_ms());
        self.waiting_bytes += bytes_in_batch(&queued.record);
        self.waiting.entry(partition).or_default().push_back(queued);
        if self.waiting_bytes >= self.buffer_bytes { self.flush() } else { Ok(()) }
    }

    /// Returns once the cluster has confirmed every record, or has failed for good.
    pub fn flush(&mut self) -> Result<(), ClusterError> {
        let Some(&partition) = self.waiting.keys().next() else { return Ok(()) };
        // The pool refuses changes on a read-only connection, but librdkafka does not use the pool.
        self.cluster.check_writable()?;
        let is_idempotent = self.is_idempotent()?;
        self.note_next_offsets(is_idempotent)?;
        match self.fallback(is_idempotent) {
            None => self.flush_through_librdkafka(partition)?,
            Some(reason) => {
                tracing::debug!("Sending without librdkafka: {reason:?}");
                self.flush_directly()?;
            }
        }
        self.waiting_bytes = 0;
        self.buffer_bytes = (2 * self.buffer_bytes).min(SEND_BUFFER_BYTES);
        self.keyless_partition = (self.keyless_partition + 1) % self.rules.partition_count as i32;
        Ok(())
    }

    /// Why librdkafka cannot send the waiting records, if it cannot.
    fn fallback(&self, is_idempotent: bool) -> Option<Fallback> {
        let mut records = self.waiting.values().flatten().map(|queued| &queued.record);
        match self.producer_choice {
            ProducerChoice::Direct(reason) => Some(reason),
            ProducerChoice::Librdkafka if !is_idempotent => Some(Fallback::IdempotenceRefused),
            ProducerChoice::Librdkafka if records.clone().nth(1).is_some() => Some(Fallback::SeveralRecords),
            ProducerChoice::Librdkafka => {
                (!records.all(librdkafka::can_send)).then_some(Fallback::UnsupportedRecord)
            }
        }
    }

    /// Notes that the partition's next waiting record is stored. `offset` is `None` if the broker did not
    /// report it.
    fn confirm(&mut self, partition: i32, offset: Option<i64>) {
        let Some(queue) = self.waiting.get_mut(&partition) else { return };
        if let Some(origin) = queue.pop_front().and_then(|queued| queued.origin) {
            self.checkpoint.confirm(partition, origin);
        }
        if queue.is_empty() {
            self.waiting.remove(&partition);
        }
        self.sent += 1;
        if let Some(offset) = offset {
            self.next_offsets.insert(partition, offset.saturating_add(1));
            self.last = Some(Delivery { partition, offset });
        } else {
            self.next_offsets.entry(partition).and_modify(|next| *next = next.saturating_add(1));
        }
    }
}

impl NewRecord {
    /// The record's size in a batch, or a few bytes less.
    pub fn encoded_bytes(&self) -> usize {
        self.size_bytes() + 7 + 2 * self.headers.len()
    }

    /// Whether the record's key decides its partition.
    pub fn is_placed_by_key(&self) -> bool {
        self.partition.is_none() && self.key.is_some()
    }
}
