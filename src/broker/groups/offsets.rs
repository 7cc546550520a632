//! Committed offsets: who may commit them, transactions that hold them back, and their expiry.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{CONSUMER_TYPE, Claim, Group, GroupRecord, Groups, Membership};
use crate::broker::topic::PartitionId;
use crate::limits::EMPTY_GROUP_KEPT_MS;
use crate::wire::ErrorCode;
use crate::wire::marker::Outcome;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Committed {
    pub offset: i64,
    pub leader_epoch: i32,
    pub metadata: String,
    pub commit_ms: i64,
    /// Old clients may choose their own retention.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expire_ms: Option<i64>,
    /// As in Kafka, the offset that was sent last wins, whenever its transaction ends.
    pub order: u64,
}

type ByPartition = BTreeMap<PartitionId, Committed>;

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
    pub(super) fn commit(&mut self, producer_id: Option<i64>, offsets: Vec<(PartitionId, Committed)>) {
        self.changed_ms = offsets.iter().fold(self.changed_ms, |last, (_, new)| last.max(new.commit_ms));
        match producer_id {
            Some(id) => self.pending.entry(id).or_default().extend(offsets),
            None => self.stable.extend(offsets),
        }
    }

    pub(super) fn end_transaction(&mut self, producer_id: i64, outcome: Outcome) {
        let pending = self.pending.remove(&producer_id).filter(|_| outcome == Outcome::Commit);
        for (partition, new) in pending.unwrap_or_default() {
            if self.stable.get(&partition).is_none_or(|old| old.order < new.order) {
                self.stable.insert(partition, new);
            }
        }
    }

    pub(super) fn delete(&mut self, partitions: &[PartitionId]) {
        for offsets in self.pending.values_mut().chain([&mut self.stable]) {
            partitions.iter().for_each(|partition| drop(offsets.remove(partition)));
        }
    }

    /// Whether an open transaction may yet change this offset.
    pub fn is_pending(&self, partition: &PartitionId) -> bool {
        self.pending.values().any(|offsets| offsets.contains_key(partition))
    }

    /// The producers whose transactions hold offsets back.
    pub fn pending_producers(&self) -> impl Iterator<Item = i64> {
        self.pending.keys().copied()
    }

    pub(super) fn records(&self, group: &str) -> impl Iterator<Item = GroupRecord> {
        let pending = self.pending.iter().map(|(id, offsets)| (Some(*id), offsets));
        pending.chain([(None, &self.stable)]).map(|(producer_id, offsets)| GroupRecord::Commit {
            group: group.to_owned(),
            producer_id,
            offsets: offsets.clone().into_iter().collect(),
        })
    }
}

impl Groups {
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
            Some(membership) if claim.epoch < 0 && membership.is_empty() => {}
            // Producers before Kafka 2.5 cannot say which member they commit for.
            Some(_) if is_anonymous && producer_id.is_some() => {}
            Some(Membership::Classic(group)) => group.admit_commit(claim, committer, now_ms)?,
            Some(Membership::Consumer(group)) => group.admit_commit(claim, committer)?,
        }
        for (_, committed) in &mut offsets {
            (committed.commit_ms, committed.order) = (now_ms, self.last_order + 1);
        }
        Ok((!offsets.is_empty()).then(|| GroupRecord::Commit { group: id.to_owned(), producer_id, offsets }))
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
            match is_abandoned {
                true => Some(GroupRecord::Delete { group: id.clone() }),
                false => (!partitions.is_empty())
                    .then(|| GroupRecord::DeleteOffsets { group: id.clone(), partitions }),
            }
        };
        self.by_id.iter_mut().filter_map(record).collect()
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
        let has_expired = |partition: &PartitionId, committed: &Committed| {
            let Some(topic) = topic_name(partition.topic) else { return true };
            let since = idle_since.unwrap_or(0).max(committed.commit_ms);
            subscribed.as_ref().is_some_and(|topics| !topics.contains(&topic))
                && !is_being_joined
                && !self.offsets.is_pending(partition)
                && now_ms >= committed.expire_ms.unwrap_or(since.saturating_add(retention_ms))
        };
        let offsets = self.offsets.stable.iter();
        offsets
            .filter(|(partition, committed)| has_expired(partition, committed))
            .map(|(partition, _)| *partition)
            .collect()
    }
}
