//! `__consumer_offsets`, for the lag monitors that read it. The journal is the truth. Once a client has asked for the
//! topic, each change to an offset or a classic group is also written there in Kafka's format.

use std::collections::HashMap;

use bytes::BufMut;
use uuid::Uuid;

use super::{Coordinator, Record, State, StateStore};
use crate::common::logging::log_rarely;
use crate::common::wire::batch::{Batch, BatchHeader};
use crate::common::wire::compression::Codec;
use crate::common::wire::marker::Outcome;
use crate::common::wire::records::put_record;
use crate::server::broker::Refusal;
use crate::server::broker::cluster::partition_of_id;
use crate::server::broker::groups::classic::{ClassicGroup, Phase};
use crate::server::broker::groups::offsets::{Run, StoredOffset};
use crate::server::broker::groups::{GroupRecord, Membership};
use crate::server::broker::topic::{OFFSETS_TOPIC, PartitionId};

const OFFSET_KEY: i16 = 1;
const GROUP_KEY: i16 = 2;
/// The last one without tagged fields, which every monitor reads.
const VALUE_VERSION: i16 = 3;
/// Keeps a batch of offsets within what consumers fetch at once.
const RECORDS_PER_BATCH: usize = 200;

/// The names under which offsets were written, for the tombstones of a topic that has been deleted.
pub(super) type TopicNames = HashMap<Uuid, String>;

/// What a record of the journal changes.
pub(super) struct Changed {
    group: String,
    partitions: Vec<PartitionId>,
    includes_group: bool,
}

impl State {
    /// Call before the record is applied.
    pub(super) fn mirrored_by(&self, record: &Record) -> Option<Changed> {
        let Record::Group(record) = record else { return None };
        let offsets = |group: &str| self.groups.by_id.get(group).map(|group| &group.offsets);
        let (group, partitions) = match record {
            GroupRecord::Offsets { group, producer_id: None, runs } => {
                (group, runs.iter().flat_map(Run::partitions).collect())
            }
            GroupRecord::EndTransaction { group, producer_id, outcome: Outcome::Commit } => {
                (group, offsets(group)?.pending_of(*producer_id).copied().collect())
            }
            GroupRecord::DeleteOffsets { group, partitions } => (group, partitions.clone()),
            GroupRecord::Delete { group } => (group, offsets(group)?.stable.keys().copied().collect()),
            _ => return None,
        };
        Some(Changed {
            group: group.clone(),
            partitions,
            includes_group: matches!(record, GroupRecord::Delete { .. }),
        })
    }
}

impl Coordinator<'_> {
    /// Replaces what the topic holds, which a kill or a restore may have left different from the journal.
    pub fn refill_offsets_topic(&self) {
        let Some(topic) = self.space.topic(OFFSETS_TOPIC).filter(|topic| topic.is_internal()) else { return };
        let store = &mut *self.space.store.lock();
        for mut log in topic.partitions.iter().filter_map(|partition| partition.log().ok()) {
            let end_offset = log.end_offset();
            report(log.delete_before(end_offset).map(drop).map_err(Refusal::from));
        }
        store.mirrored_names = Some(TopicNames::new());
        let groups = store.state.groups.by_id.iter().map(|(id, group)| Changed {
            group: id.clone(),
            partitions: group.offsets.stable.keys().copied().collect(),
            includes_group: true,
        });
        Vec::from_iter(groups).iter().for_each(|changed| self.mirror(store, changed));
    }

    pub(super) fn mirror_membership(&self, store: &mut StateStore, id: &str) {
        if store.mirrored_names.is_some() {
            self.mirror(
                store,
                &Changed { group: id.to_owned(), partitions: Vec::new(), includes_group: true },
            );
        }
    }

    /// Writes the present value of all that has changed, or a tombstone.
    pub(super) fn mirror(&self, store: &mut StateStore, changed: &Changed) {
        let Some(names) = &mut store.mirrored_names else { return };
        let (id, group) = (&changed.group, store.state.groups.by_id.get(&changed.group));
        let mut records = Vec::new();
        for &PartitionId { topic, index } in &changed.partitions {
            names.extend(self.space.topic_with_id(topic).map(|found| (topic, found.record.name.clone())));
            let Some(name) = names.get(&topic) else { continue };
            // By name, since a later topic of that name has the same key.
            let current = self.space.partition_id(name, index).ok();
            let stored =
                group.zip(current).and_then(|(group, partition)| group.offsets.stable.get(&partition));
            let mut key = key_of(OFFSET_KEY, id);
            put_text(&mut key, Some(name));
            key.put_i32(index);
            records.push((key, stored.map(offset_value)));
        }
        match group.map(|group| &group.membership) {
            _ if !changed.includes_group => {}
            Some(Membership::Classic(group)) if matches!(group.phase, Phase::Stable | Phase::Empty) => {
                records.push((key_of(GROUP_KEY, id), Some(group_value(group, self.now_ms))));
            }
            Some(_) => {}
            None => records.push((key_of(GROUP_KEY, id), None)),
        }
        report(
            records
                .chunks(RECORDS_PER_BATCH)
                .try_for_each(|records| self.append_to_offsets_topic(id, records)),
        );
    }

    fn append_to_offsets_topic(
        &self,
        group: &str,
        records: &[(Vec<u8>, Option<Vec<u8>>)],
    ) -> Result<(), Refusal> {
        let Some(topic) = self.space.topic(OFFSETS_TOPIC).filter(|topic| topic.is_internal()) else {
            return Ok(());
        };
        let (index, mut bytes) = (partition_of_id(group, topic.record.partitions) as usize, Vec::new());
        for (delta, (key, value)) in (0..).zip(records) {
            put_record(&mut bytes, delta, 0, Some(key), value.as_deref());
        }
        let mut header = BatchHeader::default();
        (header.record_count, header.last_offset_delta) = (records.len() as i32, records.len() as i32 - 1);
        (header.base_timestamp, header.max_timestamp) = (self.now_ms, self.now_ms);
        header.leader_epoch = topic.placements[index].epoch;
        let mut batch = Batch::pack(header, Codec::None, &bytes)?;
        topic.partitions[index].append(&mut batch, topic.rules(index), self.now_ms).map(drop)
    }
}

fn report(outcome: Result<(), Refusal>) {
    if let Err(refusal) = outcome {
        log_rarely!(
            error,
            "{OFFSETS_TOPIC} is out of date until the sandbox's next start: {}",
            refusal.message
        );
    }
}

fn put_text(out: &mut Vec<u8>, text: Option<&str>) {
    let text = text.map(|text| &text[..text.floor_char_boundary(i16::MAX as usize)]);
    out.put_i16(text.map_or(-1, |text| text.len() as i16));
    out.put_slice(text.unwrap_or_default().as_bytes());
}

fn key_of(kind: i16, group: &str) -> Vec<u8> {
    let mut key = kind.to_be_bytes().to_vec();
    put_text(&mut key, Some(group));
    key
}

fn offset_value(StoredOffset { offset, details }: &StoredOffset) -> Vec<u8> {
    let mut value = VALUE_VERSION.to_be_bytes().to_vec();
    value.put_i64(*offset);
    value.put_i32(details.leader_epoch);
    put_text(&mut value, Some(&details.metadata));
    value.put_i64(details.commit_ms);
    value
}

fn group_value(group: &ClassicGroup, now_ms: i64) -> Vec<u8> {
    let mut value = VALUE_VERSION.to_be_bytes().to_vec();
    let protocol = group.protocol.as_deref().filter(|_| !group.members.is_empty());
    put_text(&mut value, Some(&group.protocol_type));
    value.put_i32(group.generation);
    put_text(&mut value, protocol);
    put_text(&mut value, protocol.map(|_| group.leader.as_str()));
    value.put_i64(now_ms);
    value.put_i32(group.members.len() as i32);
    for (id, member) in &group.members {
        for text in
            [Some(id), member.instance_id.as_ref(), Some(&member.client.id), Some(&member.client.host)]
        {
            put_text(&mut value, text.map(String::as_str));
        }
        value.put_i32(member.rebalance_timeout_ms);
        value.put_i32(member.session_timeout_ms);
        let subscription = protocol.and_then(|name| member.metadata(name)).map_or(&[][..], |bytes| bytes);
        for bytes in [subscription, &member.assignment.0] {
            value.put_i32(bytes.len() as i32);
            value.put_slice(bytes);
        }
    }
    value
}
