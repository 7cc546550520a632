//! A group on the classic protocol: all members join, and their leader works out the assignment.

mod join;
mod sync;

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::offsets::Committer;
use super::{CONSUMER_TYPE, Claim, Client, Effects, Entries, Reply, Ticket, entries, put_entries};
use crate::common::wire::ErrorCode;
use crate::common::wire::consumer_protocol::subscribed_topics;
pub use join::{Join, Joined, new_member_id};
pub use sync::{Sync, Synced};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Left by a join.
    #[default]
    Empty,
    /// Left when every member has joined again, or the deadline drops those that have not.
    Joining,
    /// Left by the leader's assignment, or by any change of members.
    Syncing,
    /// Left by any change of members or of what they ask for.
    Stable,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Self::Empty => "Empty",
            Self::Joining => "PreparingRebalance",
            Self::Syncing => "CompletingRebalance",
            Self::Stable => "Stable",
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ClassicGroup {
    pub phase: Phase,
    pub generation: i32,
    pub protocol_type: String,
    pub protocol: Option<String>,
    pub leader: String,
    pub members: BTreeMap<String, Member>,
    emptied_ms: i64,
    /// Ids that were handed out and have not been used to join yet, with when they lapse.
    #[serde(skip)]
    offered_ids: BTreeMap<String, i64>,
    /// For the members to join, or after that to fetch their assignments.
    #[serde(skip)]
    deadline_ms: i64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Member {
    pub instance_id: Option<String>,
    pub client: Client,
    pub session_timeout_ms: i32,
    pub rebalance_timeout_ms: i32,
    /// Names and metadata, the preferred one first.
    pub protocols: Vec<(String, Opaque)>,
    pub assignment: Opaque,
    #[serde(skip)]
    last_seen_ms: i64,
    /// A member that waits for an answer cannot send heartbeats, and so does not expire.
    #[serde(skip)]
    joining: Option<Ticket>,
    #[serde(skip)]
    syncing: Option<Ticket>,
    #[serde(skip)]
    is_sync_awaited: bool,
}

/// What is stored when members leave or a static member returns, within one generation.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Change {
    phase: Phase,
    protocol_type: String,
    leader: String,
    members: Entries<Member>,
}

/// Bytes that only the members understand. Stored as base64.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Opaque(pub Bytes);

impl Opaque {
    /// A copy, since a slice would keep its connection's whole buffer alive.
    pub fn copy_of(bytes: &[u8]) -> Self {
        Self(Bytes::copy_from_slice(bytes))
    }
}

impl From<Opaque> for String {
    fn from(opaque: Opaque) -> Self {
        STANDARD.encode(opaque.0)
    }
}

impl TryFrom<String> for Opaque {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self(STANDARD.decode(text)?.into()))
    }
}

impl Member {
    pub fn metadata(&self, protocol: &str) -> Option<&Bytes> {
        self.protocols.iter().find(|(name, _)| name == protocol).map(|(_, metadata)| &metadata.0)
    }

    pub(super) fn refuse_waiting(&mut self, code: ErrorCode, effects: &mut Effects) {
        let tickets = [self.joining.take(), self.syncing.take()].into_iter().flatten();
        effects.replies.extend(tickets.map(|ticket| (ticket, Reply::Refused(code))));
    }
}

impl ClassicGroup {
    pub fn empty_since(emptied_ms: i64) -> Self {
        Self { emptied_ms, ..Default::default() }
    }

    pub(super) fn change(&self, effects: &Effects) -> Change {
        Change {
            phase: self.phase,
            protocol_type: self.protocol_type.clone(),
            leader: self.leader.clone(),
            members: entries(&self.members, &effects.changed_members),
        }
    }

    pub(super) fn with(mut self, Change { phase, protocol_type, leader, members }: Change) -> Self {
        put_entries(&mut self.members, members);
        Self { phase, protocol_type, leader, ..self }
    }

    /// A group of consumers that must all join again.
    pub(super) fn rebalancing(members: BTreeMap<String, Member>, generation: i32, now_ms: i64) -> Self {
        let protocol_type = CONSUMER_TYPE.to_owned();
        let mut group =
            Self { phase: Phase::Joining, generation, protocol_type, members, ..Default::default() };
        group.resume(now_ms);
        group
    }

    pub(super) fn idle_since(&self) -> Option<i64> {
        (self.phase == Phase::Empty && self.offered_ids.is_empty()).then_some(self.emptied_ms)
    }

    pub(super) fn subscribed_topics(&self) -> Option<BTreeSet<String>> {
        let mut topics = BTreeSet::new();
        for member in self.members.values() {
            let (_, metadata) = member.protocols.first().filter(|_| self.protocol_type == CONSUMER_TYPE)?;
            topics.extend(subscribed_topics(metadata.0.clone()).ok()?);
        }
        Some(topics)
    }

    fn id_of_instance(&self, instance_id: &str) -> Option<&String> {
        self.members
            .iter()
            .find(|(_, member)| member.instance_id.as_deref() == Some(instance_id))
            .map(|(id, _)| id)
    }

    fn member(&mut self, member_id: &str, instance_id: Option<&str>) -> Result<&mut Member, ErrorCode> {
        if let Some(instance_id) = instance_id
            && self.id_of_instance(instance_id).ok_or(ErrorCode::UnknownMemberId)? != member_id
        {
            return Err(ErrorCode::FencedInstanceId);
        }
        self.members.get_mut(member_id).ok_or(ErrorCode::UnknownMemberId)
    }

    /// Any request of a member of this generation counts as a heartbeat.
    fn validate_member(&mut self, claim: Claim<'_>, now_ms: i64) -> Result<&mut Member, ErrorCode> {
        let generation = self.generation;
        let member = self.member(claim.member_id, claim.instance_id)?;
        if claim.epoch != generation {
            return Err(ErrorCode::IllegalGeneration);
        }
        member.last_seen_ms = now_ms;
        Ok(member)
    }

    pub fn heartbeat(&mut self, claim: Claim<'_>, now_ms: i64) -> Result<(), ErrorCode> {
        self.validate_member(claim, now_ms)?;
        if self.phase == Phase::Joining { Err(ErrorCode::RebalanceInProgress) } else { Ok(()) }
    }

    pub(super) fn admit_commit(
        &mut self,
        claim: Claim<'_>,
        committer: Committer,
        now_ms: i64,
    ) -> Result<(), ErrorCode> {
        self.validate_member(claim, now_ms)?;
        match (self.phase, committer) {
            (Phase::Syncing, Committer::Classic | Committer::Modern) => Err(ErrorCode::RebalanceInProgress),
            _ => Ok(()),
        }
    }

    /// An admin client may name a static member by its instance id alone.
    pub fn leave(
        &mut self,
        member_id: &str,
        instance_id: Option<&str>,
        now_ms: i64,
        effects: &mut Effects,
    ) -> Result<(), ErrorCode> {
        if self.offered_ids.remove(member_id).is_some() {
            self.finish_joining_if_complete(now_ms, effects);
            return Ok(());
        }
        let by_instance = instance_id.filter(|_| member_id.is_empty()).and_then(|id| self.id_of_instance(id));
        let member_id = by_instance.map_or(member_id, String::as_str).to_owned();
        self.member(&member_id, instance_id)?;
        self.remove_members(|id, _| id == member_id, effects);
        self.rebalance(now_ms, effects);
        Ok(())
    }

    /// Returns whether any member was removed.
    fn remove_members(&mut self, goes: impl Fn(&str, &Member) -> bool, effects: &mut Effects) -> bool {
        let before = self.members.len();
        for (id, mut member) in self.members.extract_if(.., |id, member| goes(id, member)) {
            member.refuse_waiting(ErrorCode::UnknownMemberId, effects);
            effects.changed_members.insert(id);
        }
        self.members.len() < before
    }

    pub(super) fn check_deadlines(&mut self, now_ms: i64, effects: &mut Effects) {
        self.offered_ids.retain(|_, lapses_ms| *lapses_ms > now_ms);
        let is_late = now_ms >= self.deadline_ms;
        let has_failed = |_: &str, member: &Member| {
            let is_waiting = member.joining.is_some() || member.syncing.is_some();
            !is_waiting && now_ms - member.last_seen_ms >= member.session_timeout_ms.into()
                || member.is_sync_awaited && is_late
        };
        if self.remove_members(has_failed, effects) {
            self.rebalance(now_ms, effects);
        } else if self.phase == Phase::Joining && is_late {
            self.finish_joining(now_ms, effects);
        } else {
            self.finish_joining_if_complete(now_ms, effects);
        }
    }

    pub(super) fn resume(&mut self, now_ms: i64) {
        if self.phase == Phase::Syncing {
            self.phase = Phase::Joining;
        }
        self.restart_timers(now_ms);
    }

    /// Whoever was offered an id asks for another, once told that it is unknown.
    pub(super) fn restart_timers(&mut self, now_ms: i64) {
        self.members.values_mut().for_each(|member| member.last_seen_ms = now_ms);
        self.offered_ids.clear();
        self.restart_deadline(now_ms);
    }

    fn restart_deadline(&mut self, now_ms: i64) {
        let longest_ms = self.members.values().map(|member| member.rebalance_timeout_ms).max();
        self.deadline_ms = now_ms + i64::from(longest_ms.unwrap_or(0));
    }
}
