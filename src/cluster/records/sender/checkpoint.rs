//! How far a writing has got, so that it can go on after a failure and send nothing twice.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Placement, Sender};
use crate::cluster::offsets::LATEST;
use crate::cluster::records::fetcher::leaderless;
use crate::cluster::retry::Retry;
use crate::cluster::{ClusterError, NewRecord, RecordRef, Span, Start, Topic, Trouble};
use crate::limits::{RESUME_SEARCH_OFFSETS_MAX, SEND_TIMEOUT};
use crate::wire::partitioner::Partitioner;

/// A record's place in the input. Positions rise within a stream, such as a file or a partition.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Origin {
    pub stream: i32,
    pub position: i64,
}

/// It holds numbers only, and nothing of any record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    topic: String,
    topic_id: Uuid,
    partition_count: usize,
    /// How many records are known to be stored.
    pub sent: u64,
    first_keyless_partition: i32,
    /// If it alone placed the keys.
    partitioner: Option<Partitioner>,
    /// The last position that is stored, by partition and stream.
    confirmed: BTreeMap<i32, BTreeMap<i32, i64>>,
    /// Where to look for records that were sent and never confirmed, by partition.
    doubts: BTreeMap<i32, i64>,
}

/// What the partitions in doubt turned out to hold.
#[derive(Default)]
pub struct Arrived {
    /// How often each fingerprint was found, by partition.
    counts: HashMap<i32, HashMap<u64, u32>>,
    /// The partitions and streams whose first missing record has been met. No later one can have arrived.
    ended: HashSet<(i32, i32)>,
}

impl Checkpoint {
    pub(super) fn new(topic: &Topic, first_keyless_partition: i32) -> Self {
        Self {
            topic: topic.name.clone(),
            topic_id: topic.id,
            partition_count: topic.partitions.len(),
            sent: 0,
            first_keyless_partition,
            partitioner: None,
            confirmed: BTreeMap::new(),
            doubts: BTreeMap::new(),
        }
    }

    pub fn last_position(&self, partition: i32, stream: i32) -> Option<i64> {
        self.confirmed.get(&partition)?.get(&stream).copied()
    }

    /// The same on every pass over the input. Runs of records stay together, for large batches.
    pub(super) fn keyless_partition(&self, origin: Origin) -> i32 {
        const RUN: i64 = 1000;
        let turn = i64::from(self.first_keyless_partition) + i64::from(origin.stream) + origin.position / RUN;
        turn.rem_euclid(self.partition_count as i64) as i32
    }

    pub(super) fn confirm(&mut self, partition: i32, origin: Origin) {
        self.confirmed.entry(partition).or_default().insert(origin.stream, origin.position);
        self.sent += 1;
    }
}

fn fingerprint<'a>(
    key: Option<&[u8]>,
    value: Option<&[u8]>,
    headers: impl Iterator<Item = (&'a [u8], Option<&'a [u8]>)>,
) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one((key, value, Vec::from_iter(headers)))
}

impl Sender<'_> {
    pub fn checkpoint(&self) -> Checkpoint {
        let partitioner = self.placement.as_ref().and_then(|placement| placement.sole_partitioner());
        Checkpoint { partitioner, ..self.checkpoint.clone() }
    }

    /// Goes on where an earlier sender failed. Call it before the first record.
    pub fn resume(&mut self, checkpoint: Checkpoint) -> Result<(), ClusterError> {
        let Topic { name, id, partitions, .. } = &self.listing.topics[0];
        let refusal = |reason: String| ClusterError::new(Trouble::Refused, format!("Cannot go on: {reason}"));
        if (name, *id, partitions.len())
            != (&checkpoint.topic, checkpoint.topic_id, checkpoint.partition_count)
        {
            let topic = &checkpoint.topic;
            return Err(refusal(format!(
                "the first part went to the topic {topic}, and this is another topic or has more partitions now."
            )));
        }
        for (&partition, &offset) in &checkpoint.doubts {
            let counts = self.fingerprints_from(partition, offset).map_err(|error| {
                refusal(format!(
                    "partition {partition} has to be read to see which messages arrived. {error}"
                ))
            })?;
            self.arrived.counts.insert(partition, counts);
        }
        if let Some(partitioner) = checkpoint.partitioner {
            self.placement = Some(Arc::new(Placement::by(partitioner, checkpoint.partition_count)));
        }
        self.checkpoint = checkpoint;
        Ok(())
    }

    fn fingerprints_from(&self, partition: i32, offset: i64) -> Result<HashMap<u64, u32>, ClusterError> {
        let span = Span { start: Start::Offset(offset), partitions: vec![partition], ..Span::default() };
        let mut cursor = self.cluster.cursor(&self.listing.topics[0].name, &span, &|| false)?;
        cursor
            .unread
            .values_mut()
            .for_each(|unread| unread.end = unread.end.min(unread.start + RESUME_SEARCH_OFFSETS_MAX));
        let open = |records: &[RecordRef<'_>]| {
            Ok(Vec::from_iter(
                records.iter().map(|record| fingerprint(record.key, record.value, record.headers())),
            ))
        };
        let mut counts: HashMap<u64, u32> = HashMap::new();
        let count = |found: Vec<u64>, _| {
            found.into_iter().for_each(|fingerprint| *counts.entry(fingerprint).or_default() += 1);
            Ok(())
        };
        let (_, gaps) = self.cluster.scan(&cursor, || open, count, &|| false)?.into_parts();
        gaps.describe().map_or(Ok(counts), |gaps| Err(ClusterError::new(Trouble::Refused, gaps)))
    }

    pub(super) fn was_sent(&mut self, partition: i32, origin: Origin, record: &NewRecord) -> bool {
        if self.checkpoint.last_position(partition, origin.stream).is_some_and(|last| origin.position <= last)
        {
            return true;
        }
        let Arrived { counts, ended } = &mut self.arrived;
        let Some(counts) =
            counts.get_mut(&partition).filter(|_| !ended.contains(&(partition, origin.stream)))
        else {
            return false;
        };
        let headers = record.headers.iter().map(|header| (&header.name[..], header.value.as_deref()));
        let count = counts.get_mut(&fingerprint(record.key.as_deref(), record.value.as_deref(), headers));
        let Some(count) = count.filter(|count| **count > 0) else {
            ended.insert((partition, origin.stream));
            self.checkpoint.doubts.remove(&partition);
            return false;
        };
        *count -= 1;
        self.checkpoint.confirm(partition, origin);
        true
    }

    /// Before a partition's first record goes, notes where the partition ends.
    pub(super) fn note_next_offsets(&mut self) -> Result<(), ClusterError> {
        let (topic, mut retry) = (self.listing.topics[0].name.clone(), Retry::for_up_to(SEND_TIMEOUT));
        loop {
            let is_unknown = |number: &i32| {
                let first = self.waiting.get(number).and_then(|queue| queue.front());
                first.is_some_and(|queued| queued.origin.is_some()) && !self.next_offsets.contains_key(number)
            };
            let mut unknown = self.listing.clone();
            unknown.topics[0].partitions.retain(|partition| is_unknown(&partition.number));
            let numbers =
                Vec::from_iter(unknown.topics[0].partitions.iter().map(|partition| partition.number));
            let mut ends = self.cluster.offsets(&unknown, LATEST, false);
            self.next_offsets.extend(ends.found.remove(&topic).unwrap_or_default());
            let Some(number) = numbers.into_iter().find(|number| !self.next_offsets.contains_key(number))
            else {
                return Ok(());
            };
            let failure = ends.failure.unwrap_or_else(|| leaderless(number));
            if failure.trouble != Trouble::Unreachable || !retry.wait() {
                return Err(failure);
            }
            self.find_leaders()?;
        }
    }

    /// After a failure, any waiting record may have arrived.
    pub(super) fn note_doubts(&mut self) {
        let doubts =
            self.waiting.keys().filter_map(|number| Some((*number, *self.next_offsets.get(number)?)));
        self.checkpoint.doubts.extend(doubts);
    }
}
