//! The groups of one space, as a state machine that has no clock, socket or file.
//!
//! Offsets and configs change only by [`Groups::apply`], after their record is stored. Membership
//! changes in place and is stored afterwards: if that fails, the members only have to join again.

pub mod classic;
pub mod consumer;
pub mod offsets;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Refusal;
use super::topic::PartitionId;
use crate::configs::ConfigMap;
use crate::wire::ErrorCode;
use crate::wire::marker::Outcome;
use classic::{ClassicGroup, Joined, Synced};
use consumer::ConsumerGroup;
use offsets::{Committed, Offsets};

/// The protocol type of consumers, as opposed to Connect workers and the like.
pub const CONSUMER_TYPE: &str = "consumer";

#[derive(Default)]
pub struct Groups {
    pub by_id: BTreeMap<String, Group>,
    /// As in Kafka, configs may be set before their group exists, and outlast it.
    pub configs: BTreeMap<String, ConfigMap>,
    /// The greatest [`Committed::order`] so far.
    last_order: u64,
}

#[derive(Default)]
pub struct Group {
    pub membership: Membership,
    pub offsets: Offsets,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Membership {
    Classic(ClassicGroup),
    Consumer(ConsumerGroup),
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
    /// With a producer id, the offsets wait for the end of its transaction.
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
    Delete {
        group: String,
    },
    Configs {
        group: String,
        configs: ConfigMap,
    },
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
    /// The group's membership should be stored, before the replies leave.
    pub changed: bool,
    pub replies: Vec<(Ticket, Reply)>,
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

pub fn not_found(id: &str) -> Refusal {
    Refusal::new(ErrorCode::GroupIdNotFound, format!("Group {id} not found."))
}

impl Membership {
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Classic(group) => group.members.is_empty(),
            Self::Consumer(group) => group.members.is_empty(),
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Classic(_) => "classic",
            Self::Consumer(_) => "consumer",
        }
    }

    pub fn state_name(&self) -> &'static str {
        match self {
            Self::Classic(group) => group.phase.name(),
            Self::Consumer(group) => group.state_name(),
        }
    }

    /// Empty for a group that only stores offsets.
    pub fn protocol_type(&self) -> &str {
        match self {
            Self::Classic(group) => &group.protocol_type,
            Self::Consumer(_) => CONSUMER_TYPE,
        }
    }

    /// The topics that members read, or `None` if that cannot be told.
    fn subscribed_topics(&self) -> Option<BTreeSet<String>> {
        match self {
            Self::Classic(group) => group.subscribed_topics(),
            Self::Consumer(group) => Some(group.topics.keys().cloned().collect()),
        }
    }

    /// Removes the members whose time is up.
    pub fn keep_deadlines(&mut self, now_ms: i64, effects: &mut Effects) {
        match self {
            Self::Classic(group) => group.keep_deadlines(now_ms, effects),
            Self::Consumer(group) => group.keep_deadlines(now_ms, effects),
        }
    }

    /// After a start, every member has a whole session to come back.
    pub fn resume(&mut self, now_ms: i64) {
        match self {
            Self::Classic(group) => group.resume(now_ms),
            Self::Consumer(group) => group.resume(now_ms),
        }
    }
}

impl Groups {
    pub fn apply(&mut self, record: GroupRecord) {
        match record {
            GroupRecord::Membership { group, membership } => {
                self.by_id.entry(group).or_default().membership = membership;
            }
            GroupRecord::Commit { group, producer_id, offsets } => {
                self.last_order = offsets.iter().fold(self.last_order, |last, (_, new)| last.max(new.order));
                self.by_id.entry(group).or_default().offsets.commit(producer_id, offsets);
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
            GroupRecord::Delete { group } => drop(self.by_id.remove(&group)),
            GroupRecord::Configs { group, configs } if configs.is_empty() => {
                drop(self.configs.remove(&group))
            }
            GroupRecord::Configs { group, configs } => drop(self.configs.insert(group, configs)),
        }
    }

    /// Records that build the present state from nothing.
    pub fn snapshot(&self) -> impl Iterator<Item = GroupRecord> {
        let groups = self
            .by_id
            .iter()
            .flat_map(|(id, group)| [group.record(id)].into_iter().chain(group.offsets.records(id)));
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

    /// The classic group that a joining member asks for. An empty group can change protocols.
    pub fn classic_to_join(
        &mut self,
        id: &str,
        member_id: &str,
        now_ms: i64,
    ) -> Result<&mut ClassicGroup, ErrorCode> {
        if !member_id.is_empty() && !self.by_id.contains_key(id) {
            return Err(ErrorCode::UnknownMemberId);
        }
        let fresh = || Membership::Classic(ClassicGroup::empty_since(now_ms));
        let new_group = || Group { membership: fresh(), ..Default::default() };
        let membership = &mut self.by_id.entry(id.to_owned()).or_insert_with(new_group).membership;
        if matches!(membership, Membership::Consumer(group) if group.members.is_empty()) {
            *membership = fresh();
        }
        match membership {
            Membership::Classic(group) => Ok(group),
            Membership::Consumer(_) => Err(ErrorCode::InconsistentGroupProtocol),
        }
    }

    /// The classic group of a member that has joined before.
    pub fn classic(&mut self, id: &str) -> Result<&mut ClassicGroup, ErrorCode> {
        match self.by_id.get_mut(id).map(|group| &mut group.membership) {
            Some(Membership::Classic(group)) => Ok(group),
            _ if id.is_empty() => Err(ErrorCode::InvalidGroupId),
            _ => Err(ErrorCode::UnknownMemberId),
        }
    }

    pub fn consumer(
        &mut self,
        id: &str,
        may_create: bool,
        now_ms: i64,
    ) -> Result<&mut ConsumerGroup, Refusal> {
        if may_create {
            let membership = &mut self.by_id.entry(id.to_owned()).or_default().membership;
            if matches!(membership, Membership::Classic(group) if group.members.is_empty()) {
                *membership = Membership::Consumer(ConsumerGroup::empty_since(now_ms));
            }
        }
        match self.by_id.get_mut(id).map(|group| &mut group.membership) {
            Some(Membership::Consumer(group)) => Ok(group),
            Some(Membership::Classic(_)) => Err(Refusal::new(
                ErrorCode::GroupIdNotFound,
                format!(
                    "Group {id} is on the classic protocol. The sandbox changes a group's protocol only while it has no members."
                ),
            )),
            None => Err(not_found(id)),
        }
    }
}

impl Group {
    pub fn record(&self, id: &str) -> GroupRecord {
        GroupRecord::Membership { group: id.to_owned(), membership: self.membership.clone() }
    }
}
