//! Committed offsets: who may commit them, transactions that hold them back, and their expiry.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{CONSUMER_TYPE, Claim, Group, GroupRecord, Groups, Membership};
use crate::common::limits::EMPTY_GROUP_KEPT_MS;
use crate::common::wire::ErrorCode;
use crate::common::wire::marker::Outcome;
use crate::server::broker::topic::PartitionId;

/// An offset as a request brings it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Committed {
    pub offset: i64,
    #[serde(flatten)]
    pub details: Details,
}

/// Usually the same for all offsets of one commit, which then share one copy.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Details {
    pub leader_epoch: i32,
    pub metadata: String,
    pub commit_ms: i64,
    /// Old clients may choose their own retention.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expire_ms: Option<i64>,
    /// As in Kafka, the offset that was sent last wins, whenever its transaction ends.
    pub order: u64,
}

/// Offsets of one topic with the same details, as the journal has them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Run {
    topic: Uuid,
    details: Details,
    /// Each after its partition's index.
    offsets: Vec<(i32, i64)>,
}

impl Run {
    pub fn partitions(&self) -> impl Iterator<Item = PartitionId> {
        self.offsets.iter().map(|&(index, _)| PartitionId { topic: self.topic, index })
    }
}

/// An offset as a group holds it.
pub struct StoredOffset {
    pub offset: i64,
    pub details: Arc<Details>,
}

type ByPartition = BTreeMap<PartitionId, StoredOffset>;

fn runs<'a>(offsets: impl Iterator<Item = (&'a PartitionId, i64, &'a Details)>) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for (&PartitionId { topic, index }, offset, details) in offsets {
        match runs.last_mut().filter(|run| run.topic == topic && run.details == *details) {
            Some(run) => run.offsets.push((index, offset)),
            None => runs.push(Run { topic, details: details.clone(), offsets: vec![(index, offset)] }),
        }
    }
    runs
}

pub(super) fn runs_of(offsets: &[(PartitionId, Committed)]) -> Vec<Run> {
    runs(offsets.iter().map(|(partition, committed)| (partition, committed.offset, &committed.details)))
}

#[derive(Default)]
pub struct Offsets {
    pub stable: ByPartition,
    /// By producer id.
    pending: BTreeMap<i64, ByPartition>,
    /// When any was last committed, deleted, or lost with its topic. Not stored: it only delays forgetting the group.
    pub changed_ms: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Committer {
    /// A client whose request version has no member epochs.
    Classic,
    Modern,
    Transaction {
        producer_id: i64,
    },
}

impl Offsets {
    fn commit(&mut self, producer_id: Option<i64>, runs: Vec<Run>) {
        self.changed_ms = runs.iter().fold(self.changed_ms, |last, run| last.max(run.details.commit_ms));
        let offsets = runs.into_iter().flat_map(|Run { topic, details, offsets }| {
            let details = Arc::new(details);
            offsets.into_iter().map(move |(index, offset)| {
                (PartitionId { topic, index }, StoredOffset { offset, details: details.clone() })
            })
        });
        match producer_id {
            Some(id) => self.pending.entry(id).or_default().extend(offsets),
            // A tree that is built in one go has full nodes, and takes half the memory.
            None if self.stable.is_empty() => self.stable = offsets.collect(),
            None => self.stable.extend(offsets),
        }
    }

    pub(super) fn end_transaction(&mut self, producer_id: i64, outcome: Outcome) {
        let pending = self.pending.remove(&producer_id).filter(|_| outcome == Outcome::Commit);
        for (partition, new) in pending.unwrap_or_default() {
            if self.stable.get(&partition).is_none_or(|old| old.details.order < new.details.order) {
                self.stable.insert(partition, new);
            }
        }
    }

    pub(super) fn delete(&mut self, partitions: &[PartitionId]) {
        for offsets in self.pending.values_mut().chain([&mut self.stable]) {
            for partition in partitions {
                offsets.remove(partition);
            }
        }
    }

    /// Whether an open transaction may yet change this offset.
    pub fn is_pending(&self, partition: &PartitionId) -> bool {
        self.pending.values().any(|offsets| offsets.contains_key(partition))
    }

    pub fn pending_of(&self, producer_id: i64) -> impl Iterator<Item = &PartitionId> {
        self.pending.get(&producer_id).into_iter().flat_map(BTreeMap::keys)
    }

    /// The producers whose transactions hold offsets back.
    pub fn pending_producers(&self) -> impl Iterator<Item = i64> {
        self.pending.keys().copied()
    }

    pub(super) fn records(&self, group: &str) -> impl Iterator<Item = GroupRecord> {
        let pending = self.pending.iter().map(|(id, offsets)| (Some(*id), offsets));
        pending.chain([(None, &self.stable)]).map(|(producer_id, offsets)| GroupRecord::Offsets {
            group: group.to_owned(),
            producer_id,
            runs: runs(offsets.iter().map(|(partition, kept)| (partition, kept.offset, &*kept.details))),
        })
    }
}

impl Groups {
    pub(super) fn keep_offsets(&mut self, id: String, producer_id: Option<i64>, runs: Vec<Run>) {
        self.last_order = runs.iter().fold(self.last_order, |last, run| last.max(run.details.order));
        self.by_id.entry(id).or_default().offsets.commit(producer_id, runs);
    }

    /// A low estimate of what the committed offsets take in the journal.
    pub fn offsets_bytes(&self) -> u64 {
        const GROUP_BYTES: usize = 200;
        const OFFSET_BYTES: usize = 8;
        self.by_id
            .values()
            .map(|group| (GROUP_BYTES + OFFSET_BYTES * group.offsets.stable.len()) as u64)
            .sum()
    }

    /// The record that stores `offsets`, if the group takes them from this member.
    pub fn commit(
        &mut self,
        id: &str,
        (claim, committer): (Claim<'_>, Committer),
        mut offsets: Vec<(PartitionId, Committed)>,
        now_ms: i64,
    ) -> Result<Option<GroupRecord>, ErrorCode> {
        let producer_id = match committer {
            Committer::Transaction { producer_id } => Some(producer_id),
            Committer::Classic | Committer::Modern => None,
        };
        let is_anonymous = claim.epoch < 0 && claim.member_id.is_empty() && claim.instance_id.is_none();
        match self.by_id.get_mut(id).map(|group| &mut group.membership) {
            None if claim.epoch < 0 => {}
            None if committer == Committer::Modern => return Err(ErrorCode::GroupIdNotFound),
            None => return Err(ErrorCode::IllegalGeneration),
            Some(Membership::Share(_)) => return Err(ErrorCode::GroupIdNotFound),
            Some(membership) if claim.epoch < 0 && membership.is_empty() => {}
            // Producers before Kafka 2.5 cannot say which member they commit for.
            Some(_) if is_anonymous && producer_id.is_some() => {}
            Some(Membership::Classic(group)) => group.admit_commit(claim, committer, now_ms)?,
            Some(Membership::Consumer(group)) => group.admit_commit(claim, committer)?,
        }
        for (_, Committed { details, .. }) in &mut offsets {
            (details.commit_ms, details.order) = (now_ms, self.last_order + 1);
        }
        Ok((!offsets.is_empty()).then(|| GroupRecord::Offsets {
            group: id.to_owned(),
            producer_id,
            runs: runs_of(&offsets),
        }))
    }

    /// Records that drop expired offsets, those of deleted topics, and groups with nothing left.
    pub fn expired(
        &mut self,
        retention_ms: i64,
        topic_name: impl Fn(Uuid) -> Option<String>,
        now_ms: i64,
    ) -> Vec<GroupRecord> {
        let record = |(id, group): (&String, &mut Group)| {
            let partitions = group.expired_offsets(retention_ms, &topic_name, now_ms);
            // Scripts delete a topic and then its group, and expect to find the group.
            if partitions.iter().any(|partition| topic_name(partition.topic).is_none()) {
                group.offsets.changed_ms = now_ms;
            }
            let is_abandoned = partitions.len() == group.offsets.stable.len()
                && group.offsets.pending.is_empty()
                && group
                    .idle_since()
                    .map(|since| since.max(group.offsets.changed_ms))
                    .is_some_and(|since| now_ms - since >= EMPTY_GROUP_KEPT_MS.min(retention_ms));
            if is_abandoned {
                Some(GroupRecord::Delete { group: id.clone() })
            } else {
                (!partitions.is_empty()).then(|| GroupRecord::DeleteOffsets { group: id.clone(), partitions })
            }
        };
        let mut records = Vec::from_iter(self.by_id.iter_mut().filter_map(record));
        for (id, group) in &self.by_id {
            let deleted = group.deliveries.keys().filter(|partition| topic_name(partition.topic).is_none());
            records.extend(deleted.map(|&partition| GroupRecord::Deliveries {
                group: id.clone(),
                partition,
                deliveries: None,
            }));
        }
        records
    }
}

impl Group {
    /// Whether members read `topic`, so that its offsets may not be deleted on request.
    pub fn reads(&self, topic: &str) -> Result<bool, ErrorCode> {
        if !self.membership.is_empty() && self.membership.protocol_type() != CONSUMER_TYPE {
            return Err(ErrorCode::NonEmptyGroup);
        }
        Ok(self.membership.subscribed_topics().is_none_or(|topics| topics.contains(topic)))
    }

    fn idle_since(&self) -> Option<i64> {
        match &self.membership {
            Membership::Classic(group) => group.idle_since(),
            Membership::Consumer(group) => group.members.is_empty().then_some(group.emptied_ms),
            // As in Kafka, it stays until it is deleted.
            Membership::Share(_) => None,
        }
    }

    /// Kafka's rules (KIP-211 and KIP-496): nothing that a member reads expires, and an empty
    /// group's offsets count from when it emptied.
    fn expired_offsets(
        &self,
        retention_ms: i64,
        topic_name: impl Fn(Uuid) -> Option<String>,
        now_ms: i64,
    ) -> Vec<PartitionId> {
        let (subscribed, idle_since) = (self.membership.subscribed_topics(), self.idle_since());
        // A first member has been offered its id, and has yet to say what it reads.
        let is_being_joined = self.membership.is_empty() && idle_since.is_none();
        // Offsets are ordered by topic, so each topic is looked up once.
        let mut last_topic: Option<(Uuid, Option<String>)> = None;
        let mut has_expired = |partition: &PartitionId, details: &Details| {
            last_topic.take_if(|(id, _)| *id != partition.topic);
            let (_, name) = last_topic.get_or_insert_with(|| (partition.topic, topic_name(partition.topic)));
            let Some(topic) = name else { return true };
            let since = idle_since.unwrap_or(0).max(details.commit_ms);
            now_ms >= details.expire_ms.unwrap_or(since.saturating_add(retention_ms))
                && subscribed.as_ref().is_some_and(|topics| !topics.contains(topic.as_str()))
                && !is_being_joined
                && !self.offsets.is_pending(partition)
        };
        let offsets = self.offsets.stable.iter();
        offsets
            .filter(|(partition, kept)| has_expired(partition, &kept.details))
            .map(|(partition, _)| *partition)
            .collect()
    }
}
