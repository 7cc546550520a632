//! The first half of a rebalance: collecting the members, and choosing a protocol and a leader.

use bytes::Bytes;
use uuid::Uuid;

use super::{ClassicGroup, Member, Opaque, Phase};
use crate::common::limits::PROTOCOLS_PER_MEMBER_MAX;
use crate::common::wire::ErrorCode;
use crate::server::broker::groups::{Client, Effects, Reply, Ticket};

#[derive(Debug, Clone, Default)]
pub struct Join {
    /// Empty for a new member.
    pub member_id: String,
    pub instance_id: Option<String>,
    pub client: Client,
    pub session_timeout_ms: i32,
    pub rebalance_timeout_ms: i32,
    pub protocol_type: String,
    pub protocols: Vec<(String, Opaque)>,
    /// The client can be given its id first, so that its retries add no members (KIP-394).
    pub takes_id_first: bool,
    /// As a returning static leader, the client can be told not to assign (KIP-814).
    pub can_skip_assignment: bool,
}

#[derive(Debug, Default)]
pub struct Joined {
    pub member_id: String,
    /// `None` when this only hands out the id.
    pub generation: Option<i32>,
    pub protocol_type: Option<String>,
    pub protocol: Option<String>,
    pub leader: String,
    /// For the leader: each member's id, instance id and metadata.
    pub members: Vec<(String, Option<String>, Bytes)>,
    pub skips_assignment: bool,
}

impl ClassicGroup {
    /// Unless this fails, `ticket` gets a reply, now or from a later step.
    pub fn join(
        &mut self,
        join: Join,
        ticket: Ticket,
        now_ms: i64,
        effects: &mut Effects,
    ) -> Result<(), ErrorCode> {
        let is_shared = |(name, _): &(String, Opaque)| self.all_support(name);
        let fits_type = self.members.is_empty() || join.protocol_type == self.protocol_type;
        if !fits_type
            || join.protocols.len() > PROTOCOLS_PER_MEMBER_MAX
            || !join.protocols.iter().any(is_shared)
        {
            return Err(ErrorCode::InconsistentGroupProtocol);
        }
        let mut member_id = join.member_id.clone();
        if member_id.is_empty() {
            member_id = new_member_id(join.instance_id.as_ref().unwrap_or(&join.client.id));
            if let Some(old_id) = join.instance_id.as_ref().and_then(|id| self.id_of_instance(id)).cloned() {
                self.replace_static(&old_id, member_id, (join, ticket), now_ms, effects);
                return Ok(());
            }
            if join.instance_id.is_none() && join.takes_id_first {
                self.offered_ids.insert(member_id.clone(), now_ms + i64::from(join.session_timeout_ms));
                effects.replies.push((ticket, Reply::Joined(Joined { member_id, ..Default::default() })));
                return Ok(());
            }
        } else if join.instance_id.is_some() || self.offered_ids.remove(&member_id).is_none() {
            let member = self.member(&member_id, join.instance_id.as_deref())?;
            member.last_seen_ms = now_ms;
            // A member that only missed its answer gets it again. A leader may want to reassign.
            if member.protocols == join.protocols
                && (self.phase == Phase::Syncing || self.phase == Phase::Stable && member_id != self.leader)
            {
                effects.replies.push((ticket, Reply::Joined(self.joined(&member_id))));
                return Ok(());
            }
        }
        self.upsert_member(member_id, join, now_ms, effects).joining = Some(ticket);
        self.rebalance(now_ms, effects);
        Ok(())
    }

    /// Adds or updates the member.
    fn upsert_member(
        &mut self,
        member_id: String,
        join: Join,
        now_ms: i64,
        effects: &mut Effects,
    ) -> &mut Member {
        if self.members.is_empty() {
            (self.protocol_type, self.leader) = (join.protocol_type, member_id.clone());
        }
        let new_member = || Member { instance_id: join.instance_id, ..Default::default() };
        let member = self.members.entry(member_id).or_insert_with(new_member);
        member.refuse_waiting(ErrorCode::RebalanceInProgress, effects);
        (member.client, member.protocols, member.last_seen_ms) = (join.client, join.protocols, now_ms);
        member.session_timeout_ms = join.session_timeout_ms;
        member.rebalance_timeout_ms = join.rebalance_timeout_ms;
        member
    }

    /// A static member that restarts takes its old place, in a stable group without a rebalance.
    fn replace_static(
        &mut self,
        old_id: &str,
        new_id: String,
        (join, ticket): (Join, Ticket),
        now_ms: i64,
        effects: &mut Effects,
    ) {
        if let Some(mut member) = self.members.remove(old_id) {
            member.refuse_waiting(ErrorCode::FencedInstanceId, effects);
            self.members.insert(new_id.clone(), member);
        }
        let (was_leader, can_skip_assignment) = (self.leader == old_id, join.can_skip_assignment);
        if was_leader {
            self.leader = new_id.clone();
        }
        self.upsert_member(new_id.clone(), join, now_ms, effects);
        effects.changed_members.extend([old_id.to_owned(), new_id.clone()]);
        if self.phase != Phase::Stable || self.elect_protocol() != self.protocol {
            self.members.entry(new_id).and_modify(|member| member.joining = Some(ticket));
            return self.rebalance(now_ms, effects);
        }
        let mut joined = self.joined(&new_id);
        joined.skips_assignment = was_leader && can_skip_assignment;
        if was_leader && !can_skip_assignment {
            // An older client is kept from assigning by not being told that it leads.
            (joined.leader, joined.members) = (old_id.to_owned(), Vec::new());
        }
        effects.replies.push((ticket, Reply::Joined(joined)));
    }

    /// Starts a rebalance, unless one is collecting members already.
    pub fn rebalance(&mut self, now_ms: i64, effects: &mut Effects) {
        if self.phase != Phase::Joining {
            for member in self.members.values_mut() {
                member.is_sync_awaited = false;
                if let Some(ticket) = member.syncing.take() {
                    member.last_seen_ms = now_ms;
                    effects.replies.push((ticket, Reply::Refused(ErrorCode::RebalanceInProgress)));
                }
            }
            self.phase = Phase::Joining;
            self.restart_deadline(now_ms);
        }
        self.finish_joining_if_complete(now_ms, effects);
    }

    pub(super) fn finish_joining_if_complete(&mut self, now_ms: i64, effects: &mut Effects) {
        let all_came =
            self.offered_ids.is_empty() && self.members.values().all(|member| member.joining.is_some());
        if self.phase == Phase::Joining && all_came {
            self.finish_joining(now_ms, effects);
        }
    }

    /// Static members that have not come keep their place until their session ends.
    pub(super) fn finish_joining(&mut self, now_ms: i64, effects: &mut Effects) {
        self.remove_members(|_, member| member.joining.is_none() && member.instance_id.is_none(), effects);
        self.restart_deadline(now_ms);
        let came = self.members.iter().filter(|(_, member)| member.joining.is_some());
        match came.map(|(id, _)| id).min_by_key(|id| **id != self.leader) {
            Some(leader) => (self.phase, self.leader) = (Phase::Syncing, leader.clone()),
            None if self.members.is_empty() => (self.phase, self.emptied_ms) = (Phase::Empty, now_ms),
            None => return,
        }
        self.generation = self.generation.wrapping_add(1).max(1);
        self.protocol = self.elect_protocol();
        effects.changed = true;
        let mut waiting = Vec::new();
        for (id, member) in &mut self.members {
            member.assignment = Opaque::default();
            if let Some(ticket) = member.joining.take() {
                (member.last_seen_ms, member.is_sync_awaited) = (now_ms, true);
                waiting.push((ticket, id.clone()));
            }
        }
        effects
            .replies
            .extend(waiting.into_iter().map(|(ticket, id)| (ticket, Reply::Joined(self.joined(&id)))));
    }

    fn all_support(&self, protocol: &str) -> bool {
        self.members.values().all(|member| member.metadata(protocol).is_some())
    }

    /// Each member votes for its favourite among the protocols that all support.
    fn elect_protocol(&self) -> Option<String> {
        let mut candidates: Vec<&String> =
            self.members.get(&self.leader)?.protocols.iter().map(|(name, _)| name).collect();
        candidates.retain(|name| self.all_support(name));
        let favourite = |member: &Member| {
            member
                .protocols
                .iter()
                .find_map(|(name, _)| candidates.iter().position(|candidate| *candidate == name))
        };
        let votes: Vec<usize> = self.members.values().filter_map(favourite).collect();
        // In reverse, so that the leader's preference settles a tie.
        let winner =
            (0..candidates.len()).rev().max_by_key(|at| votes.iter().filter(|vote| *vote == at).count())?;
        Some(candidates[winner].clone())
    }

    fn joined(&self, member_id: &str) -> Joined {
        let protocol = self.protocol.as_deref().unwrap_or_default();
        let describe = |(id, member): (&String, &Member)| {
            (id.clone(), member.instance_id.clone(), member.metadata(protocol).cloned().unwrap_or_default())
        };
        Joined {
            member_id: member_id.to_owned(),
            generation: Some(self.generation),
            protocol_type: Some(self.protocol_type.clone()),
            protocol: self.protocol.clone(),
            leader: self.leader.clone(),
            members: if member_id == self.leader {
                self.members.iter().map(describe).collect()
            } else {
                Vec::new()
            },
            skips_assignment: false,
        }
    }
}

/// The prefix is cut, so that the id fits a protocol string whatever the client calls itself.
pub fn new_member_id(prefix: &str) -> String {
    const PREFIX_BYTES_MAX: usize = 1000;
    format!("{}-{}", &prefix[..prefix.floor_char_boundary(PREFIX_BYTES_MAX)], Uuid::new_v4())
}
