//! A topic's profile: its fields, sizes, hottest keys, partitions, tombstones and schemas.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::breakdown::{Group, describe_estimates, groups_of};
use super::field_tree::{FieldStats, FieldTree, JsonType};
use super::tally::Tally;
use super::{Parts, Undecoded, gather};
use crate::client::error::ClusterError;
use crate::client::kafka::{IsCancelled, Reading, RecordRef};
use crate::client::messages::{Decoders, Found, ScanStats, Selection};
use crate::client::payload::{Data, Decoded, SchemaId, Side};
use crate::client::schemas::VersionName;
use crate::common::limits::{
    HOT_KEYS, PROFILE_DEPTH_MAX, PROFILE_FIELDS_MAX, PROFILE_MEMBERS_MAX, PROFILE_NAME_BYTES_MAX,
};
use crate::common::units::{format_count, format_size};

#[derive(Debug, Clone, Default)]
pub struct Profile {
    pub messages: u64,
    pub tombstones: u64,
    pub without_key: u64,
    pub undecoded: Undecoded,
    /// The earliest and the latest timestamp.
    pub times: Option<RangeInclusive<i64>>,
    pub sizes: Sizes,
    /// The messages and bytes of each partition that was read.
    pub partitions: BTreeMap<i32, (u64, u64)>,
    /// The value's fields, and then the key's.
    pub fields: Vec<FieldStats>,
    /// Each header's name, and how many messages have it.
    pub headers: BTreeMap<Vec<u8>, u64>,
    pub hot_keys: Vec<Group>,
    /// `None` if there were too many to count.
    pub distinct_keys: Option<usize>,
    pub formats: Vec<FormatUse>,
    key_floor: u64,
    lacks_fields: bool,
}

/// A record's size is that of its key, value and headers, without compression.
#[derive(Debug, Clone, Default)]
pub struct Sizes {
    pub total: u64,
    pub least: Option<u64>,
    /// With the partition and offset of that record.
    pub greatest: Option<(u64, i32, i64)>,
    /// How many records have a size below each power of two, and at least half of it.
    pub below: BTreeMap<u64, u64>,
}

/// The keys or values that were decoded in one format, or with one schema.
#[derive(Debug, Clone)]
pub struct FormatUse {
    pub side: Side,
    pub label: String,
    pub schema_id: Option<SchemaId>,
    /// `None` also if the registry does not tell.
    pub version: Option<VersionName>,
    pub count: u64,
}

/// A profile that is being counted.
#[derive(Default)]
pub struct Counts {
    /// The figures that need no finishing.
    plain: Profile,
    /// Of the keys and of the values.
    trees: [FieldTree; 2],
    formats: [BTreeMap<FormatName, u64>; 2],
    keys: Tally,
}

/// What a payload was decoded as, and with which schema.
type FormatName = (Cow<'static, str>, Option<SchemaId>);

const SIDES: [Side; 2] = [Side::Key, Side::Value];

impl Profile {
    /// Reads all of the selection. `on_progress` gets the counts so far.
    pub fn of(
        selection: &Selection,
        on_progress: impl FnMut(&Counts, &ScanStats),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Reading<(Self, ScanStats)>, ClusterError> {
        let count = |counts: &mut Counts, record: &RecordRef<'_>| counts.count(record, &selection.decoders);
        let reading = gather(selection, count, on_progress, is_cancelled)?;
        Ok(reading.map(|(counts, stats)| {
            let mut profile = counts.profile(selection);
            profile.name_versions(selection, is_cancelled);
            (profile, stats)
        }))
    }

    /// The schema ids are still shown if the registry does not name their versions.
    fn name_versions(&mut self, selection: &Selection, is_cancelled: IsCancelled<'_>) {
        let Some(registry) = selection.cluster.registry() else { return };
        for format in self.formats.iter_mut().take_while(|_| !is_cancelled()) {
            let subject = format!("{}-{}", selection.cursor.topic, format.side.name());
            match format.schema_id.map(|id| registry.name_of_id(id, &subject)) {
                Some(Ok(named)) => format.version = named.map(|(name, _)| name),
                Some(Err(error)) => return tracing::warn!("The schema versions cannot be named. {error}"),
                None => {}
            }
        }
    }

    /// How many times the mean number of messages the busiest partition has.
    pub fn skew(&self) -> Option<f64> {
        let most = self.partitions.values().map(|(messages, _)| *messages).max().filter(|most| *most > 0)?;
        Some(most as f64 * self.partitions.len() as f64 / self.messages as f64)
    }

    pub fn mean_size(&self) -> Option<u64> {
        (self.sizes.total + self.messages / 2).checked_div(self.messages)
    }

    pub fn describe_undecoded(&self) -> Option<String> {
        self.undecoded.describe("fields may be missing")
    }

    pub fn describe_key_estimates(&self) -> Option<String> {
        describe_estimates("keys", self.key_floor)
    }

    pub fn describe_cut_fields(&self) -> Option<String> {
        self.lacks_fields.then(|| {
            format!(
                "Some fields or headers are not listed, and the counts beside them may be too low. A profile holds \
                 {} fields, {} in one object, {PROFILE_DEPTH_MAX} levels and names of {PROFILE_NAME_BYTES_MAX} bytes.",
                format_count(PROFILE_FIELDS_MAX),
                format_count(PROFILE_MEMBERS_MAX),
            )
        })
    }

    fn add_time(&mut self, time: i64) {
        let (first, last) = self.times.take().map_or((time, time), RangeInclusive::into_inner);
        self.times = Some(first.min(time)..=last.max(time));
    }

    fn add_header(&mut self, name: &[u8], count: u64) {
        if let Some(known) = self.headers.get_mut(name) {
            *known += count;
        } else if self.headers.len() < PROFILE_MEMBERS_MAX && name.len() <= PROFILE_NAME_BYTES_MAX {
            self.headers.insert(name.to_vec(), count);
        } else {
            self.lacks_fields = true;
        }
    }

    fn add_to_partition(&mut self, number: i32, messages: u64, bytes: u64) {
        let partition = self.partitions.entry(number).or_default();
        *partition = (partition.0 + messages, partition.1 + bytes);
        self.messages += messages;
        self.sizes.total += bytes;
    }
}

/// Names the sizes that [`Sizes::below`] counts under this bound.
pub fn size_range(bound: u64) -> String {
    format!("{} to under {}", format_size(bound / 2), format_size(bound))
}

impl Sizes {
    fn add_extremes(&mut self, least: Option<u64>, greatest: Option<(u64, i32, i64)>) {
        self.least = self.least.into_iter().chain(least).min();
        self.greatest = self.greatest.max(greatest);
    }
}

impl Counts {
    fn count(&mut self, record: &RecordRef<'_>, decoders: &Decoders) {
        let length = |bytes: Option<&[u8]>| bytes.map_or(0, <[u8]>::len) as u64;
        let (mut size, mut names) = (length(record.key) + length(record.value), Vec::new());
        for (name, value) in record.headers() {
            size += name.len() as u64 + length(value);
            names.push(name);
        }
        names.sort_unstable();
        names.dedup();
        let plain = &mut self.plain;
        names.into_iter().for_each(|name| plain.add_header(name, 1));
        plain.add_to_partition(record.partition, 1, size);
        plain.sizes.add_extremes(Some(size), Some((size, record.partition, record.offset)));
        *plain.sizes.below.entry((size + 1).next_power_of_two()).or_default() += 1;
        record.timestamp.into_iter().for_each(|time| plain.add_time(time));
        plain.tombstones += u64::from(record.value.is_none());
        plain.without_key += u64::from(record.key.is_none());

        let key = decoders.key.decode_record(record);
        let in_key = self.count_payload(0, key, decoders.key.expects_a_format(record));
        if let Some(reason) = self.count_payload(1, decoders.value_of(record), true).or(in_key) {
            self.plain.undecoded.add(reason);
        }
    }

    /// Returns why the payload could not be decoded. `side` is 0 for the key.
    fn count_payload(&mut self, side: usize, decoded: Decoded<'_>, expects_a_format: bool) -> Option<String> {
        let tree = &mut self.trees[side];
        let found = match &decoded.data {
            Data::Null => return None,
            Data::Text(_) | Data::Bytes(_) if expects_a_format && decoded.problem.is_some() => {
                return decoded.problem;
            }
            Data::Json(json) => {
                tree.add_json(json);
                Found::Json(json, None)
            }
            Data::Text(text) => {
                tree.add_plain(JsonType::String);
                Found::Text(text)
            }
            Data::Bytes(bytes) => {
                tree.add_plain(JsonType::Bytes);
                Found::Bytes(bytes)
            }
        };
        if SIDES[side] == Side::Key {
            let mut spelling = String::new();
            found.push_value(&mut spelling);
            self.keys.add(&spelling, None, None);
        }
        let label = if decoded.label.is_empty() { "Empty".into() } else { decoded.label };
        *self.formats[side].entry((label, decoded.schema_id)).or_default() += 1;
        None
    }

    /// The schemas have their ids, but not yet their versions.
    pub fn profile(&self, selection: &Selection) -> Profile {
        let mut profile = self.plain.clone();
        selection.cursor.edges.keys().for_each(|number| profile.add_to_partition(*number, 0, 0));
        for at in [1, 0] {
            profile.fields.extend(self.trees[at].fields(SIDES[at].name(), profile.messages));
            profile.lacks_fields |= self.trees[at].is_cut;
            let mut formats = Vec::from_iter(&self.formats[at]);
            formats.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
            profile.formats.extend(formats.into_iter().map(|((label, schema_id), count)| FormatUse {
                side: SIDES[at],
                label: label.to_string(),
                schema_id: *schema_id,
                version: None,
                count: *count,
            }));
        }
        (profile.hot_keys, profile.key_floor) = (groups_of(&self.keys, HOT_KEYS), self.keys.floor);
        profile.distinct_keys = (self.keys.floor == 0).then_some(self.keys.len());
        profile
    }
}

impl Parts for Counts {
    fn merge(&mut self, part: Self) {
        let (plain, more) = (&mut self.plain, part.plain);
        plain.tombstones += more.tombstones;
        plain.without_key += more.without_key;
        plain.lacks_fields |= more.lacks_fields;
        plain.undecoded.merge(more.undecoded);
        more.times
            .iter()
            .flat_map(|times| [times.start(), times.end()])
            .for_each(|time| plain.add_time(*time));
        more.headers.iter().for_each(|(name, count)| plain.add_header(name, *count));
        for (number, (messages, bytes)) in more.partitions {
            plain.add_to_partition(number, messages, bytes);
        }
        plain.sizes.add_extremes(more.sizes.least, more.sizes.greatest);
        for (bound, count) in more.sizes.below {
            *plain.sizes.below.entry(bound).or_default() += count;
        }
        self.trees.iter_mut().zip(&part.trees).for_each(|(tree, more)| tree.merge(more));
        for (formats, more) in self.formats.iter_mut().zip(part.formats) {
            more.into_iter().for_each(|(format, count)| *formats.entry(format).or_default() += count);
        }
        self.keys.merge(part.keys);
    }
}
