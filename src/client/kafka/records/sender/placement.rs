//! Which partition a key belongs in. Clients hash keys differently, so the topic's own records decide.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::Cluster;
use crate::client::kafka::records::IsCancelled;
use crate::client::kafka::records::cursor::{Cursor, Span};
use crate::client::kafka::records::record::RecordRef;
use crate::client::kafka::records::scan::Progress;
use crate::common::limits::{PLACEMENT_KEYS_MAX, PLACEMENT_SAMPLE_BYTES, PLACEMENT_SEARCH_BYTES};
use crate::common::wire::partitioner::Partitioner;

/// With this many keys, no partitioner fits by chance.
const CONCLUSIVE_KEYS: usize = 20;

#[derive(Debug, Clone)]
pub struct Placement {
    partition_count: usize,
    /// `None` if none fits the topic's records.
    pub partitioner: Option<Partitioner>,
    /// The topic has no keys to tell from, so the partitioner is only the default.
    pub is_assumed: bool,
    /// Where each key was found, by its hash. Empty if the partitioner fits every key.
    found: HashMap<u64, i32>,
    hasher: RandomState,
    /// The records that were not read may hold keys that the partitioner does not fit.
    may_have_more_exceptions: bool,
    /// Why the topic's records could not be read.
    failure: Option<String>,
}

/// What a checkpoint keeps of a placement. The keys themselves are searched for again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct PlacementRule {
    pub partitioner: Option<Partitioner>,
    #[serde(default)]
    is_assumed: bool,
    uses_found_keys: bool,
    may_have_more_exceptions: bool,
}

/// Where a key's newest record is.
#[derive(Clone, Copy)]
struct KeyLocation {
    partition: i32,
    timestamp: Option<i64>,
    /// For each of [`Partitioner::ALL`].
    hashes: [u32; Partitioner::ALL.len()],
}

#[derive(Default)]
struct Sample {
    hasher: RandomState,
    keys: HashMap<u64, KeyLocation>,
    /// Why some records could not be read.
    gaps: Option<String>,
}

impl Placement {
    pub fn by(partitioner: Partitioner, partition_count: usize) -> Self {
        Self {
            partition_count,
            partitioner: Some(partitioner),
            is_assumed: false,
            found: HashMap::new(),
            hasher: RandomState::new(),
            may_have_more_exceptions: false,
            failure: None,
        }
    }

    /// `None` if the user has to choose a partitioner. A tombstone in the wrong partition would delete
    /// nothing.
    pub fn partition_of(&self, key: &[u8], is_tombstone: bool) -> Option<i32> {
        let known = (!self.found.is_empty()).then(|| self.found.get(&self.hasher.hash_one(key)).copied());
        let partitioner = self.partitioner.filter(|_| !(is_tombstone && self.may_have_more_exceptions));
        known.flatten().or(partitioner.map(|partitioner| partitioner.partition_of(key, self.partition_count)))
    }

    /// Whether some key may have no partition.
    pub fn is_in_doubt(&self) -> bool {
        self.partitioner.is_none() || self.may_have_more_exceptions
    }

    /// Applies the user's choice. If the placement was in doubt, keys that were found in the topic stay in
    /// their partitions.
    pub fn with(&self, chosen: Partitioner) -> Self {
        if !self.is_in_doubt() {
            return Self::by(chosen, self.partition_count);
        }
        Self { partitioner: Some(chosen), may_have_more_exceptions: false, ..self.clone() }
    }

    pub(super) fn rule(&self) -> PlacementRule {
        let Self { partitioner, is_assumed, may_have_more_exceptions, .. } = *self;
        PlacementRule {
            partitioner,
            is_assumed,
            uses_found_keys: !self.found.is_empty(),
            may_have_more_exceptions,
        }
    }

    /// Why a key has no partition.
    pub fn question(&self) -> String {
        match (&self.failure, self.partitioner) {
            (Some(failure), _) => format!(
                "Hubdeck cannot tell how this topic's keys are spread over its partitions, because it cannot read the topic. {failure}"
            ),
            (None, None) => "This topic's keys do not follow any partitioner that Hubdeck knows, so it cannot tell where a new key belongs.".to_owned(),
            (None, Some(_)) => "Some of this topic's keys are in unexpected partitions, and the topic is too large to search for all of them, so a tombstone could miss its key.".to_owned(),
        }
    }
}

impl Sample {
    /// Returns whether it read all of the cursor.
    fn read(
        &mut self,
        cluster: &Cluster,
        cursor: &Cursor,
        bytes_max: u64,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<bool, ClusterError> {
        let (hasher, has_enough) = (self.hasher.clone(), AtomicBool::new(false));
        // librdkafka places an empty key at random, and a tombstone may be one that missed its key.
        let location = |record: &RecordRef<'_>| {
            let key = record.key.filter(|key| !key.is_empty() && record.value.is_some())?;
            let hashes = Partitioner::ALL.map(|partitioner| partitioner.hash(key));
            Some((
                hasher.hash_one(key),
                KeyLocation { partition: record.partition, timestamp: record.timestamp, hashes },
            ))
        };
        let open = |records: &[RecordRef<'_>]| Ok(Vec::from_iter(records.iter().filter_map(location)));
        let take = |locations: Vec<(u64, KeyLocation)>, progress: Progress| {
            for (key, location) in locations {
                let known = self.keys.entry(key).or_insert(location);
                *known = std::cmp::max_by_key(*known, location, |one| (one.timestamp, one.partition));
            }
            has_enough
                .store(progress.bytes > bytes_max || self.keys.len() > PLACEMENT_KEYS_MAX, Ordering::Relaxed);
            Ok(())
        };
        let cursor = Cursor { is_read_in_step: true, ..cursor.clone() };
        let must_stop = || has_enough.load(Ordering::Relaxed) || is_cancelled();
        let (progress, gaps) = cluster.scan(&cursor, || open, take, &must_stop)?.into_parts();
        self.gaps = gaps.describe().filter(|_| gaps.is_retriable());
        Ok(progress.is_complete() && self.gaps.is_none())
    }

    /// Reads both ends, since the partition count or the producer may have changed in between.
    fn of_ends(cluster: &Cluster, all: &Cursor, is_cancelled: IsCancelled<'_>) -> Result<Self, ClusterError> {
        const SAMPLED_PARTITIONS: usize = 16;
        const SAMPLED_OFFSETS: i64 = 100;
        let filled = Vec::from_iter(all.unread.iter().filter(|(_, offsets)| !offsets.is_empty()));
        let sampled = filled.iter().step_by(filled.len().div_ceil(SAMPLED_PARTITIONS).max(1));
        let mut sample = Self::default();
        for is_newest in [true, false] {
            let stretch = |(number, offsets): &(&i32, &std::ops::Range<i64>)| {
                let start =
                    if is_newest { offsets.start.max(offsets.end - SAMPLED_OFFSETS) } else { offsets.start };
                (**number, start..offsets.end.min(start + SAMPLED_OFFSETS))
            };
            let part = Cursor { unread: sampled.clone().map(stretch).collect(), ..all.clone() };
            sample.read(cluster, &part, PLACEMENT_SAMPLE_BYTES / 2, is_cancelled)?;
        }
        Ok(sample)
    }

    fn into_placement(self, count: usize, partitioner: Option<Partitioner>, is_whole: bool) -> Placement {
        Placement {
            partition_count: count,
            partitioner,
            is_assumed: false,
            found: self.keys.iter().map(|(key, location)| (*key, location.partition)).collect(),
            hasher: self.hasher,
            may_have_more_exceptions: !is_whole,
            failure: self.gaps.filter(|_| self.keys.is_empty()),
        }
    }

    /// How many keys lie where a partitioner puts them with one of these partition counts.
    fn fitting(&self, index: usize, counts: &[usize]) -> usize {
        let fits = |key: &&KeyLocation| {
            counts.iter().any(|count| key.hashes[index] as usize % count == key.partition as usize)
        };
        self.keys.values().filter(fits).count()
    }

    /// The first partitioner that fits every key. Java's wins a tie.
    fn exact_partitioner(&self, count: usize) -> Option<Partitioner> {
        let mut all = Partitioner::ALL.into_iter().enumerate();
        all.find(|(index, _)| self.fitting(*index, &[count]) == self.keys.len())
            .map(|(_, partitioner)| partitioner)
    }

    /// The partitioner that fits nearly every key, also if the topic once had fewer partitions.
    fn likely_partitioner(&self, count: usize) -> Option<Partitioner> {
        const KEYS_TRIED_MAX: usize = 500;
        let keys = self.keys.iter().take(KEYS_TRIED_MAX).map(|(key, location)| (*key, *location)).collect();
        let some = Self { keys, ..Self::default() };
        // Keys in partition 0 fit every partitioner, if the topic has grown from one partition.
        let fewest =
            if some.keys.values().filter(|key| key.partition > 0).count() < CONCLUSIVE_KEYS { 2 } else { 1 };
        let is_likely = |index: &usize| {
            (fewest..=count)
                .any(|earlier| some.fitting(*index, &[count, earlier]) * 20 >= some.keys.len() * 19)
        };
        let mut likely =
            (0..Partitioner::ALL.len()).filter(is_likely).filter(|_| some.keys.len() >= CONCLUSIVE_KEYS);
        likely.next().map(|index| Partitioner::ALL[index])
    }
}

impl Cluster {
    /// Reads a sample of the topic's records, and reads more only if the sample is not conclusive.
    pub fn placement(&self, topic: &str, is_cancelled: IsCancelled<'_>) -> Result<Placement, ClusterError> {
        let count = self.locate(topic)?.topics[0].partitions.len();
        let for_empty_topic = Placement::by(Partitioner::Murmur2, count);
        if count <= 1 {
            return Ok(for_empty_topic);
        }
        match self.place_by_records(topic, count, is_cancelled) {
            Err(error) if error.kind == ErrorKind::NotPermitted => {
                Ok(Placement { partitioner: None, failure: Some(error.message), ..for_empty_topic })
            }
            placed => placed,
        }
    }

    fn place_by_records(
        &self,
        topic: &str,
        count: usize,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Placement, ClusterError> {
        let all = self.cursor(topic, &Span::default(), is_cancelled)?.unmasked();
        let mut sample = Sample::of_ends(self, &all, is_cancelled)?;
        if sample.keys.len() < CONCLUSIVE_KEYS {
            sample.read(self, &all, PLACEMENT_SAMPLE_BYTES, is_cancelled)?;
        }
        let exact = sample.exact_partitioner(count);
        if let Some(partitioner) = exact.filter(|_| !sample.keys.is_empty() || sample.gaps.is_none()) {
            return Ok(Placement { is_assumed: sample.keys.is_empty(), ..Placement::by(partitioner, count) });
        }
        let is_whole = exact.is_none() && sample.read(self, &all, PLACEMENT_SEARCH_BYTES, is_cancelled)?;
        let partitioner = sample.likely_partitioner(count);
        Ok(sample.into_placement(count, partitioner, is_whole))
    }

    /// Repeats an earlier placement. Deciding again could differ, because the records sent since can make a
    /// partitioner seem to fit every key.
    pub(super) fn placement_by_rule(
        &self,
        topic: &str,
        count: usize,
        rule: PlacementRule,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Placement, ClusterError> {
        if !rule.uses_found_keys {
            let placement =
                Sample::default().into_placement(count, rule.partitioner, !rule.may_have_more_exceptions);
            return Ok(Placement { is_assumed: rule.is_assumed, ..placement });
        }
        let all = self.cursor(topic, &Span::default(), is_cancelled)?.unmasked();
        let mut sample = Sample::of_ends(self, &all, is_cancelled)?;
        let is_whole = sample.read(self, &all, PLACEMENT_SEARCH_BYTES, is_cancelled)?;
        match sample.gaps.take() {
            Some(gaps) => Err(ClusterError::new(ErrorKind::Refused, gaps)),
            None => {
                Ok(sample.into_placement(count, rule.partitioner, is_whole || !rule.may_have_more_exceptions))
            }
        }
    }
}
