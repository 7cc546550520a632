//! The groups of one space, as a state machine that has no clock, socket or file.
//!
//! Offsets and configs change only by [`Groups::apply`], after their record is stored. Membership
//! changes in place and is stored afterwards: if that fails, the members only have to join again.

pub mod classic;
pub mod consumer;
pub mod offsets;
pub mod share;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Refusal;
use super::topic::PartitionId;
use crate::common::configs::{ConfigMap, GROUP_KEYS, Layers};
use crate::common::wire::ErrorCode;
use crate::common::wire::marker::Outcome;
use classic::{ClassicGroup, Join, Joined, Sync, Synced};
use consumer::{ConsumerGroup, Heartbeat, HeartbeatReply, JOINING_EPOCH, Topics};
use offsets::{Committed, Offsets, Run, runs_of};
use share::{Deliveries, ShareGroup, ShareHeartbeat};

/// The protocol type of consumers, as opposed to Connect workers and the like.
pub const CONSUMER_TYPE: &str = "consumer";

#[derive(Default)]
pub struct Groups {
    pub by_id: BTreeMap<String, Group>,
    /// As in Kafka, configs may be set before their group exists, and outlast it.
    pub configs: BTreeMap<String, ConfigMap>,
    /// The greatest [`offsets::Details::order`] so far.
    last_order: u64,
}

#[derive(Default)]
pub struct Group {
    pub membership: Membership,
    pub offsets: Offsets,
    /// What a share group has in place of offsets.
    pub deliveries: BTreeMap<PartitionId, Deliveries>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Membership {
    Classic(ClassicGroup),
    Consumer(ConsumerGroup),
    Share(ShareGroup),
}

impl Default for Membership {
    fn default() -> Self {
        Self::Classic(ClassicGroup::default())
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GroupRecord {
    Membership {
        group: String,
        membership: Membership,
    },
    ClassicChange {
        group: String,
        change: classic::Change,
    },
    ConsumerChange {
        group: String,
        change: consumer::Change,
    },
    /// With a producer id, the offsets wait for the end of its transaction.
    Offsets {
        group: String,
        producer_id: Option<i64>,
        runs: Vec<Run>,
    },
    /// The same, as format 1 wrote it.
    Commit {
        group: String,
        producer_id: Option<i64>,
        offsets: Vec<(PartitionId, Committed)>,
    },
    EndTransaction {
        group: String,
        producer_id: i64,
        outcome: Outcome,
    },
    DeleteOffsets {
        group: String,
        partitions: Vec<PartitionId>,
    },
    /// Without `deliveries`, the share group forgets the partition.
    Deliveries {
        group: String,
        partition: PartitionId,
        deliveries: Option<Deliveries>,
    },
    Delete {
        group: String,
    },
    Configs {
        group: String,
        configs: ConfigMap,
    },
}

impl GroupRecord {
    pub fn without_members(self, emptied_ms: i64) -> Self {
        let Self::Membership { group, membership } = self else { return self };
        if let Membership::Share(_) = membership {
            return Self::Membership { group, membership: Membership::Share(ShareGroup::default()) };
        }
        let mut empty = ClassicGroup::empty_since(emptied_ms);
        empty.protocol_type = membership.protocol_type().to_owned();
        Self::Membership { group, membership: Membership::Classic(empty) }
    }
}

/// Stands for a request that waits for its answer.
pub type Ticket = u64;

#[derive(Debug)]
pub enum Reply {
    Joined(Joined),
    Synced(Synced),
    Refused(ErrorCode),
}

/// What a step leaves for its caller to do.
#[derive(Default)]
pub struct Effects {
    /// The group's whole membership should be stored, before the replies leave.
    pub changed: bool,
    /// Or only these members and topics, by their ids and names.
    pub changed_members: BTreeSet<String>,
    pub changed_topics: BTreeSet<String>,
    pub replies: Vec<(Ticket, Reply)>,
}

impl Effects {
    pub fn has_changes(&self) -> bool {
        self.changed || !self.changed_members.is_empty()
    }
}

/// Some entries of a map. `None` stands for one that has gone.
type Entries<T> = Vec<(String, Option<T>)>;

fn entries<T: Clone>(map: &BTreeMap<String, T>, keys: &BTreeSet<String>) -> Entries<T> {
    keys.iter().map(|key| (key.clone(), map.get(key).cloned())).collect()
}

fn put_entries<T>(map: &mut BTreeMap<String, T>, entries: Entries<T>) {
    for (key, value) in entries {
        match value {
            Some(value) => map.insert(key, value),
            None => map.remove(&key),
        };
    }
}

/// Who a request says it comes from.
#[derive(Debug, Clone, Copy)]
pub struct Claim<'a> {
    pub member_id: &'a str,
    pub instance_id: Option<&'a str>,
    /// The generation of a classic group, or the member's epoch. Negative from outside a group.
    pub epoch: i32,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Client {
    pub id: String,
    pub host: String,
}

/// The value of a group config: the group's own, or else the broker's default for all groups.
pub fn group_setting<T: std::str::FromStr + Default>(
    name: &str,
    overrides: &ConfigMap,
    layers: &Layers,
) -> T {
    let inherited = || GROUP_KEYS.iter().find(|key| key.name == name).map(|key| layers.inherited(key));
    overrides.get(name).cloned().or_else(inherited).and_then(|value| value.parse().ok()).unwrap_or_default()
}

pub fn not_of_type(id: &str, type_name: &str) -> Refusal {
    Refusal::new(ErrorCode::GroupIdNotFound, format!("Group {id} is not a {type_name} group."))
}

pub fn not_found(id: &str) -> Refusal {
    Refusal::new(ErrorCode::GroupIdNotFound, format!("Group {id} not found."))
}

impl Membership {
    pub fn is_empty(&self) -> bool {
        self.member_count() == 0
    }

    pub fn member_count(&self) -> usize {
        match self {
            Self::Classic(group) => group.members.len(),
            Self::Consumer(group) => group.members.len(),
            Self::Share(group) => group.members.len(),
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Classic(_) => "classic",
            Self::Consumer(_) => "consumer",
            Self::Share(_) => "share",
        }
    }

    pub fn state_name(&self) -> &'static str {
        match self {
            Self::Classic(group) => group.phase.name(),
            Self::Consumer(group) => group.state_name(),
            Self::Share(group) => group.state_name(),
        }
    }

    /// Empty for a group that only stores offsets.
    pub fn protocol_type(&self) -> &str {
        match self {
            Self::Classic(group) => &group.protocol_type,
            Self::Consumer(_) => CONSUMER_TYPE,
            Self::Share(_) => "share",
        }
    }

    /// The topics that members read, or `None` if that cannot be told.
    pub fn subscribed_topics(&self) -> Option<BTreeSet<String>> {
        match self {
            Self::Classic(group) => group.subscribed_topics(),
            Self::Consumer(ConsumerGroup { topics, .. }) | Self::Share(ShareGroup { topics, .. }) => {
                Some(topics.keys().cloned().collect())
            }
        }
    }

    /// Removes the members whose time is up. A group left with classic members only turns classic.
    pub fn check_deadlines(&mut self, now_ms: i64, effects: &mut Effects) {
        match self {
            Self::Classic(group) => group.check_deadlines(now_ms, effects),
            Self::Share(group) => group.check_deadlines(now_ms, effects),
            Self::Consumer(group) => {
                group.check_deadlines(now_ms, effects);
                if let Some(classic) = group.to_classic(now_ms) {
                    (*self, effects.changed) = (Self::Classic(classic), true);
                }
            }
        }
    }

    /// After a start, every member has a whole session to come back.
    pub fn resume(&mut self, now_ms: i64) {
        match self {
            Self::Classic(group) => group.resume(now_ms),
            Self::Consumer(group) => group.resume(now_ms),
            Self::Share(group) => group.restart_timers(now_ms),
        }
    }

    /// Every timer restarts, and a rebalance continues from where it is.
    pub fn restart_timers(&mut self, now_ms: i64) {
        match self {
            Self::Classic(group) => group.restart_timers(now_ms),
            Self::Consumer(group) => group.restart_timers(now_ms),
            Self::Share(group) => group.restart_timers(now_ms),
        }
    }
}

impl Groups {
    pub fn apply(&mut self, record: GroupRecord) {
        match record {
            GroupRecord::Membership { group, membership } => {
                self.by_id.entry(group).or_default().membership = membership;
            }
            GroupRecord::ClassicChange { group, change } => {
                let membership = &mut self.by_id.entry(group).or_default().membership;
                let before = match std::mem::take(membership) {
                    Membership::Classic(group) => group,
                    _ => ClassicGroup::default(),
                };
                *membership = Membership::Classic(before.with(change));
            }
            GroupRecord::ConsumerChange { group, change } => {
                let membership = &mut self.by_id.entry(group).or_default().membership;
                let before = match std::mem::take(membership) {
                    Membership::Consumer(group) => group,
                    _ => ConsumerGroup::default(),
                };
                *membership = Membership::Consumer(before.with(change));
            }
            GroupRecord::Offsets { group, producer_id, runs } => self.keep_offsets(group, producer_id, runs),
            GroupRecord::Commit { group, producer_id, offsets } => {
                self.keep_offsets(group, producer_id, runs_of(&offsets));
            }
            GroupRecord::EndTransaction { group, producer_id, outcome } => {
                if let Some(group) = self.by_id.get_mut(&group) {
                    group.offsets.end_transaction(producer_id, outcome);
                }
            }
            GroupRecord::DeleteOffsets { group, partitions } => {
                if let Some(group) = self.by_id.get_mut(&group) {
                    group.offsets.delete(&partitions);
                }
            }
            GroupRecord::Deliveries { group, partition, deliveries } => {
                let all = &mut self.by_id.entry(group).or_insert_with(Group::empty_share).deliveries;
                match deliveries {
                    Some(deliveries) => all.insert(partition, deliveries),
                    None => all.remove(&partition),
                };
            }
            GroupRecord::Delete { group } => {
                self.by_id.remove(&group);
            }
            GroupRecord::Configs { group, configs } if configs.is_empty() => {
                self.configs.remove(&group);
            }
            GroupRecord::Configs { group, configs } => {
                self.configs.insert(group, configs);
            }
        }
    }

    /// Records that build the present state from nothing.
    pub fn snapshot(&self) -> impl Iterator<Item = GroupRecord> {
        let groups = self.by_id.iter().flat_map(|(id, group)| {
            let deliveries =
                group.deliveries.iter().map(|(partition, deliveries)| deliveries.record(id, *partition));
            [group.record(id)].into_iter().chain(group.offsets.records(id)).chain(deliveries)
        });
        let configs = self.configs.clone().into_iter();
        groups.chain(configs.map(|(group, configs)| GroupRecord::Configs { group, configs }))
    }

    pub fn delete(&self, id: &str) -> Result<GroupRecord, ErrorCode> {
        match self.by_id.get(id) {
            None => Err(ErrorCode::GroupIdNotFound),
            Some(group) if !group.membership.is_empty() => Err(ErrorCode::NonEmptyGroup),
            Some(_) => Ok(GroupRecord::Delete { group: id.to_owned() }),
        }
    }

    /// The group of a member that has joined before.
    fn joined(&mut self, id: &str) -> Result<&mut Membership, ErrorCode> {
        let missing = if id.is_empty() { ErrorCode::InvalidGroupId } else { ErrorCode::UnknownMemberId };
        self.by_id.get_mut(id).filter(|_| !id.is_empty()).map(|group| &mut group.membership).ok_or(missing)
    }

    /// Unless this fails, `ticket` gets a reply, now or from a later step. The same holds for `sync`.
    pub fn join(
        &mut self,
        (id, ticket): (&str, Ticket),
        join: Join,
        topics: impl FnOnce() -> Topics,
        now_ms: i64,
        effects: &mut Effects,
    ) -> Result<(), ErrorCode> {
        let fresh = || Membership::Classic(ClassicGroup::empty_since(now_ms));
        if join.member_id.is_empty() {
            let new_group = || Group { membership: fresh(), ..Default::default() };
            let membership = &mut self.by_id.entry(id.to_owned()).or_insert_with(new_group).membership;
            if matches!(membership, Membership::Consumer(group) if group.members.is_empty()) {
                (*membership, effects.changed) = (fresh(), true);
            }
        }
        match self.joined(id)? {
            Membership::Classic(group) => group.join(join, ticket, now_ms, effects),
            Membership::Consumer(group) => {
                let joined = group.join_classic(join, topics(), now_ms, effects)?;
                effects.replies.push((ticket, Reply::Joined(joined)));
                Ok(())
            }
            Membership::Share(_) => Err(ErrorCode::InconsistentGroupProtocol),
        }
    }

    pub fn sync(
        &mut self,
        (id, ticket): (&str, Ticket),
        sync: &Sync<'_>,
        now_ms: i64,
        effects: &mut Effects,
    ) -> Result<(), ErrorCode> {
        match self.joined(id)? {
            Membership::Classic(group) => group.sync(sync, ticket, now_ms, effects),
            Membership::Consumer(group) => {
                effects.replies.push((ticket, Reply::Synced(group.sync_classic(sync, now_ms)?)));
                Ok(())
            }
            Membership::Share(_) => Err(ErrorCode::UnknownMemberId),
        }
    }

    pub fn heartbeat(&mut self, id: &str, claim: Claim<'_>, now_ms: i64) -> Result<(), ErrorCode> {
        match self.joined(id)? {
            Membership::Classic(group) => group.heartbeat(claim, now_ms),
            Membership::Consumer(group) => group.heartbeat_classic(claim, now_ms),
            Membership::Share(_) => Err(ErrorCode::UnknownMemberId),
        }
    }

    pub fn leave(
        &mut self,
        id: &str,
        (member_id, instance_id): (&str, Option<&str>),
        now_ms: i64,
        effects: &mut Effects,
    ) -> Result<(), ErrorCode> {
        match self.joined(id)? {
            Membership::Classic(group) => group.leave(member_id, instance_id, now_ms, effects),
            Membership::Consumer(group) => group.leave(member_id, instance_id, now_ms, effects),
            Membership::Share(_) => Err(ErrorCode::UnknownMemberId),
        }
    }

    pub fn consumer_heartbeat(
        &mut self,
        id: &str,
        heartbeat: Heartbeat,
        topics: Topics,
        now_ms: i64,
        effects: &mut Effects,
    ) -> Result<HeartbeatReply, Refusal> {
        if heartbeat.epoch == JOINING_EPOCH {
            let membership = &mut self.by_id.entry(id.to_owned()).or_default().membership;
            if let Membership::Classic(old) = membership {
                let converted =
                    ConsumerGroup::from_classic(old, &topics, now_ms, effects).map_err(|reason| {
                        let message = format!(
                            "Group {id} cannot move to the consumer protocol while it has members: {reason}."
                        );
                        Refusal::new(ErrorCode::GroupIdNotFound, message)
                    })?;
                (*membership, effects.changed) = (Membership::Consumer(converted), true);
            }
        }
        match self.by_id.get_mut(id).map(|group| &mut group.membership) {
            Some(Membership::Consumer(group)) => group.heartbeat(heartbeat, topics, now_ms, effects),
            // It was dropped, and the group has turned classic since. It may join again.
            Some(Membership::Classic(_)) => Err(Refusal::new(
                ErrorCode::UnknownMemberId,
                format!("Member {} is not in the group.", heartbeat.member_id),
            )),
            Some(Membership::Share(_)) => Err(not_of_type(id, "consumer")),
            None => Err(not_found(id)),
        }
    }

    pub fn share_heartbeat(
        &mut self,
        id: &str,
        heartbeat: ShareHeartbeat,
        topics: Topics,
        now_ms: i64,
        effects: &mut Effects,
    ) -> Result<HeartbeatReply, Refusal> {
        if heartbeat.epoch == JOINING_EPOCH {
            self.by_id.entry(id.to_owned()).or_insert_with(Group::empty_share);
        }
        match self.by_id.get_mut(id).map(|group| &mut group.membership) {
            Some(Membership::Share(group)) => group.heartbeat(heartbeat, topics, now_ms, effects),
            Some(_) => Err(not_of_type(id, "share")),
            // A restore may have taken the group away. With this error, the member joins again.
            None => Err(Refusal { code: ErrorCode::UnknownMemberId, ..not_found(id) }),
        }
    }
}

impl Deliveries {
    pub fn record(&self, group: &str, partition: PartitionId) -> GroupRecord {
        GroupRecord::Deliveries { group: group.to_owned(), partition, deliveries: Some(self.clone()) }
    }
}

impl Group {
    pub fn empty_share() -> Self {
        Self { membership: Membership::Share(ShareGroup::default()), ..Default::default() }
    }

    pub fn is_share(&self) -> bool {
        matches!(self.membership, Membership::Share(_))
    }

    /// What there is to store after a step, which grows with the step and not with the group.
    pub fn record_of(&self, id: &str, effects: &Effects) -> Option<GroupRecord> {
        effects.has_changes().then(|| match &self.membership {
            _ if effects.changed => self.record(id),
            Membership::Share(_) => self.record(id),
            Membership::Classic(group) => {
                GroupRecord::ClassicChange { group: id.to_owned(), change: group.change(effects) }
            }
            Membership::Consumer(group) => {
                GroupRecord::ConsumerChange { group: id.to_owned(), change: group.change(effects) }
            }
        })
    }

    fn record(&self, id: &str) -> GroupRecord {
        GroupRecord::Membership { group: id.to_owned(), membership: self.membership.clone() }
    }
}
