//! Finding out whether records that were sent and never confirmed are in their partition.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::checkpoint::Origin;
use super::{Queued, Sender};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::records::chunk::Chunk;
use crate::client::kafka::records::cursor::{Cursor, Span};
use crate::client::kafka::records::fetcher::{Fetcher, Isolation, OffsetRanges};
use crate::client::kafka::records::record::RecordRef;
use crate::client::kafka::retry::Retry;
use crate::common::limits::{FETCH_REPLY_BYTES, LEADER_TIMEOUT, RESUME_SEARCH_OFFSETS_MAX};
use crate::common::units::format_count;
use crate::common::wire::batch::BatchHeader;

/// Records that may or may not be in a partition. The stored ones, if any, are at the start of the list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnconfirmedRecords {
    /// None of them is before this offset.
    offset: i64,
    author: ProducerIdentity,
    #[serde(with = "packed")]
    records: Vec<Fingerprint>,
}

/// Which producer sent them. Another producer may have written records with the same content.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProducerIdentity {
    Id(i64),
    /// The producer of the record at this offset. librdkafka does not tell its producer id.
    SameAs(i64),
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Fingerprint {
    origin: Origin,
    timestamp: i64,
    hash: u64,
}

/// How many of the unconfirmed records are stored, and the offset of the last stored record.
#[derive(Default, Clone, Copy)]
pub struct Arrived {
    pub count: usize,
    pub last_offset: Option<i64>,
}

/// The hash is saved in checkpoints, so it must be the same in every build.
fn hash<'a>(
    key: Option<&'a [u8]>,
    value: Option<&'a [u8]>,
    headers: impl Iterator<Item = (&'a [u8], Option<&'a [u8]>)>,
) -> u64 {
    let mut digest = crc_fast::Digest::new(crc_fast::CrcAlgorithm::Crc64Nvme);
    for part in [key, value].into_iter().chain(headers.flat_map(|(name, value)| [Some(name), value])) {
        digest.update(&part.map_or(-1, |bytes| bytes.len() as i64).to_be_bytes());
        digest.update(part.unwrap_or_default());
    }
    digest.finalize()
}

impl Fingerprint {
    fn of(Queued { record, origin }: &Queued) -> Self {
        let headers = record.headers.iter().map(|header| (&header.name[..], header.value.as_deref()));
        Self {
            origin: origin.unwrap_or_default(),
            timestamp: record.timestamp.unwrap_or(-1),
            hash: hash(record.key.as_deref(), record.value.as_deref(), headers),
        }
    }
}

impl UnconfirmedRecords {
    pub fn origins(&self) -> impl Iterator<Item = Origin> {
        self.records.iter().map(|record| record.origin)
    }
}

/// Goes through a partition in offset order, and looks for the unconfirmed records.
struct Search<'a> {
    unconfirmed: &'a UnconfirmedRecords,
    author: ProducerIdentity,
    /// The indexes of the unconfirmed records, by their hash.
    places: HashMap<u64, Vec<usize>>,
    /// Compaction or retention may have removed records that arrived.
    may_skip: bool,
    arrived: Arrived,
}

impl<'a> Search<'a> {
    fn new(unconfirmed: &'a UnconfirmedRecords, may_skip: bool) -> Self {
        let mut places: HashMap<u64, Vec<usize>> = HashMap::new();
        for (at, record) in unconfirmed.records.iter().enumerate() {
            places.entry(record.hash).or_default().push(at);
        }
        Self { unconfirmed, author: unconfirmed.author, places, may_skip, arrived: Arrived::default() }
    }

    fn read(&mut self, chunk: &Chunk) -> Result<(), ClusterError> {
        let left_out = chunk.visit(|records| {
            for record in records {
                let at = chunk.batches.partition_point(|batch| batch.offsets.end <= record.offset);
                if let Some(batch) = chunk.batches.get(at) {
                    self.take(record, &batch.header);
                }
            }
            Ok::<(), ClusterError>(())
        })?;
        left_out.gaps.describe().map_or(Ok(()), |gaps| Err(ClusterError::new(ErrorKind::Refused, gaps)))
    }

    fn take(&mut self, record: &RecordRef<'_>, batch: &BatchHeader) {
        if self.author == ProducerIdentity::SameAs(record.offset) {
            self.author = ProducerIdentity::Id(batch.producer_id);
        }
        let is_foreign = batch.is_transactional()
            || matches!(self.author, ProducerIdentity::Id(id) if id != batch.producer_id);
        if is_foreign || record.offset < self.unconfirmed.offset {
            return;
        }
        let Some(places) = self.places.get(&hash(record.key, record.value, record.headers())) else { return };
        let (next, timestamp) =
            (self.arrived.count, record.timestamp.filter(|_| !batch.has_log_append_time()));
        let found = places[places.partition_point(|at| *at < next)..]
            .iter()
            .take_while(|at| self.may_skip || **at == next)
            .find(|at| {
                timestamp.is_none_or(|timestamp| timestamp == self.unconfirmed.records[**at].timestamp)
            });
        if let Some(at) = found {
            self.arrived = Arrived { count: at + 1, last_offset: Some(record.offset) };
        }
    }
}

impl Sender<'_> {
    /// Describes the partition's first `count` waiting records.
    pub(super) fn unconfirmed_records(
        &self,
        partition: i32,
        count: usize,
        author: ProducerIdentity,
    ) -> Option<UnconfirmedRecords> {
        let records = self.waiting.get(&partition)?.iter().take(count).map(Fingerprint::of).collect();
        Some(UnconfirmedRecords { offset: *self.next_offsets.get(&partition)?, author, records })
    }

    pub(super) fn find_arrived(
        &mut self,
        unconfirmed_by_partition: &BTreeMap<i32, UnconfirmedRecords>,
    ) -> Result<BTreeMap<i32, Arrived>, ClusterError> {
        if unconfirmed_by_partition.is_empty() {
            return Ok(BTreeMap::new());
        }
        let cursor = self.replicated_cursor(unconfirmed_by_partition.keys().copied().collect())?;
        let (mut wants, mut searches) = (OffsetRanges::new(), BTreeMap::new());
        for (&number, unconfirmed) in unconfirmed_by_partition {
            let edges = &cursor.edges[&number];
            if edges.end.saturating_sub(unconfirmed.offset) > RESUME_SEARCH_OFFSETS_MAX {
                let [max, offset] = [RESUME_SEARCH_OFFSETS_MAX, unconfirmed.offset].map(format_count);
                let message = format!(
                    "More than {max} messages have been written to partition {number} since the failure, which is too many \
                     to search. Look at the partition from offset {offset} to see which messages arrived."
                );
                return Err(ClusterError::new(ErrorKind::Refused, message));
            }
            let start = if let ProducerIdentity::SameAs(offset) = unconfirmed.author {
                offset
            } else {
                unconfirmed.offset
            };
            wants.extend(
                (unconfirmed.offset < edges.end).then_some((number, start.max(edges.start)..edges.end)),
            );
            searches.insert(
                number,
                Search::new(unconfirmed, self.rules.needs_keys || edges.start > unconfirmed.offset),
            );
        }
        let mut fetcher = Fetcher::new(self.cluster, &cursor, Isolation::ReadUncommitted, &|| false);
        while !wants.is_empty() {
            for chunk in fetcher.advance(&mut wants, FETCH_REPLY_BYTES / 4)? {
                searches.get_mut(&chunk.partition).map_or(Ok(()), |search| search.read(&chunk))?;
            }
        }
        match fetcher.finish()?.describe() {
            Some(gaps) => Err(ClusterError::new(ErrorKind::Refused, gaps)),
            None => Ok(searches.into_iter().map(|(number, search)| (number, search.arrived)).collect()),
        }
    }

    /// A record that the leader has stored can be read only once the replicas have it too.
    fn replicated_cursor(&mut self, partitions: Vec<i32>) -> Result<Cursor, ClusterError> {
        let span = Span { partitions, ..Span::default() };
        let (mut needed, mut retry) = (HashMap::new(), Retry::for_up_to(LEADER_TIMEOUT));
        loop {
            self.find_leaders()?;
            let mut listing = self.listing.clone();
            let topic = listing.topics[0].name.clone();
            listing.topics[0].partitions.retain(|partition| span.partitions.contains(&partition.number));
            let mut ends = self.cluster.log_ends(&listing);
            // A new leader may have a shorter log.
            for (number, end) in ends.found.remove(&topic).unwrap_or_default() {
                needed.entry(number).and_modify(|known: &mut i64| *known = end.min(*known)).or_insert(end);
            }
            let cursor = self.cluster.cursor(&topic, &span, &|| false)?.unmasked();
            let failure_of = |number: &i32| match (needed.get(number), cursor.edges.get(number)) {
                (Some(end), Some(edges)) if edges.end >= *end => None,
                (Some(_), Some(_)) => Some(ClusterError::unreachable(format!(
                    "The replicas of partition {number} have not caught up with its leader. Try again once they have."
                ))),
                _ => Some(ends.failure.clone().unwrap_or_else(|| listing.leaderless(*number))),
            };
            match span.partitions.iter().find_map(failure_of) {
                None => return Ok(cursor),
                Some(failure) if failure.kind != ErrorKind::Unreachable || !retry.wait() => {
                    return Err(failure);
                }
                Some(_) => {}
            }
        }
    }
}

/// One string, since there can be a hundred thousand records.
mod packed {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{Fingerprint, Origin};

    pub fn serialize<S: Serializer>(records: &[Fingerprint], serializer: S) -> Result<S::Ok, S::Error> {
        let numbers = records.iter().flat_map(|Fingerprint { origin, timestamp, hash }| {
            [origin.stream.into(), origin.position, *timestamp, *hash as i64]
        });
        serializer.serialize_str(&BASE64_STANDARD.encode(Vec::from_iter(numbers.flat_map(i64::to_be_bytes))))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Fingerprint>, D::Error> {
        let bytes = BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(D::Error::custom)?;
        let record = |numbers: &[[u8; 8]; 4]| {
            let [stream, position, timestamp, hash] = numbers.map(i64::from_be_bytes);
            Fingerprint { origin: Origin { stream: stream as i32, position }, timestamp, hash: hash as u64 }
        };
        Ok(bytes.as_chunks::<8>().0.as_chunks::<4>().0.iter().map(record).collect())
    }
}
