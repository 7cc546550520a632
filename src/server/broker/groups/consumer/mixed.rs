//! Classic members inside a group on the consumer protocol, as during a rolling upgrade.
//!
//! The first member on the consumer protocol converts a classic group, and it converts back when
//! the last one has gone. In between, a classic member's join is its heartbeat, its generation is
//! its epoch, and it is told to join again whenever it has a step to take.

use serde::{Deserialize, Serialize};

use super::{ConsumerGroup, Heartbeat, Holders, JOINING_EPOCH, Member, Partitions, Topics};
use crate::common::wire::consumer_protocol::{
    NamedPartitions, Subscription, decode_assignment, encode_assignment,
};
use crate::common::wire::{ErrorCode, WireError};
use crate::server::broker::groups::classic::{
    self, ClassicGroup, Join, Joined, Opaque, Sync, Synced, new_member_id,
};
use crate::server::broker::groups::{CONSUMER_TYPE, Claim, Effects};
use crate::server::broker::topic::PartitionId;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ClassicSide {
    protocols: Vec<(String, Opaque)>,
    /// Since when the group has been waiting for this member's join or sync.
    #[serde(skip)]
    pub(super) awaited_since_ms: Option<i64>,
}

impl ClassicSide {
    fn protocol(&self) -> Option<String> {
        self.protocols.first().map(|(name, _)| name.clone())
    }
}

fn subscription(protocols: &[(String, Opaque)]) -> Result<Subscription, WireError> {
    Subscription::decode(protocols.first().map(|(_, metadata)| metadata.0.clone()).unwrap_or_default())
}

fn by_id(named: &NamedPartitions, topics: &Topics) -> Partitions {
    let known = named.iter().filter_map(|(name, indexes)| Some((topics.get(name)?.id, indexes)));
    known
        .flat_map(|(topic, indexes)| indexes.iter().map(move |&index| PartitionId { topic, index }))
        .collect()
}

impl ConsumerGroup {
    /// Takes over the members with what they hold. `topics` is every topic of the space.
    pub fn from_classic(
        old: &mut ClassicGroup,
        topics: &Topics,
        now_ms: i64,
        effects: &mut Effects,
    ) -> Result<Self, WireError> {
        if !old.members.is_empty() && old.protocol_type != CONSUMER_TYPE {
            return Err(WireError::Malformed("its members are not consumers"));
        }
        let convert = |member: &classic::Member| -> Result<Member, WireError> {
            let subscription = subscription(&member.protocols)?;
            // In the middle of a rebalance there is no assignment, only what it said it keeps.
            let held = if member.assignment.0.is_empty() {
                by_id(&subscription.owned, topics)
            } else {
                by_id(&decode_assignment(member.assignment.0.clone())?, topics)
            };
            Ok(Member {
                epoch: old.generation,
                instance_id: member.instance_id.clone(),
                rack_id: subscription.rack_id,
                client: member.client.clone(),
                session_timeout_ms: member.session_timeout_ms,
                rebalance_timeout_ms: member.rebalance_timeout_ms,
                topic_names: subscription.topics.into_iter().collect(),
                target: held.clone(),
                assigned: held,
                classic: Some(ClassicSide { protocols: member.protocols.clone(), awaited_since_ms: None }),
                last_seen_ms: now_ms,
                ..Default::default()
            })
        };
        let members = old.members.iter().map(|(id, member)| Ok((id.clone(), convert(member)?)));
        let members = members.collect::<Result<_, WireError>>()?;
        old.members
            .values_mut()
            .for_each(|member| member.refuse_waiting(ErrorCode::RebalanceInProgress, effects));
        let holders = Holders::of(&members);
        Ok(Self {
            epoch: old.generation,
            target_epoch: old.generation,
            members,
            holders,
            ..Default::default()
        })
    }

    /// A classic group that is about to rebalance, if only classic members are left.
    pub fn to_classic(&self, now_ms: i64) -> Option<ClassicGroup> {
        if self.members.is_empty() || self.members.values().any(|member| member.classic.is_none()) {
            return None;
        }
        let members = self.members.iter().map(|(id, member)| {
            let mut converted = classic::Member::default();
            (converted.instance_id, converted.client) = (member.instance_id.clone(), member.client.clone());
            converted.session_timeout_ms = member.session_timeout_ms;
            converted.rebalance_timeout_ms = member.rebalance_timeout_ms;
            converted.protocols = member.classic.clone().unwrap_or_default().protocols;
            converted.assignment =
                Opaque(encode_assignment(self.by_name(&member.assigned)).unwrap_or_default());
            (id.clone(), converted)
        });
        // Settled members are in the target's epoch, and keep their partitions while they rejoin.
        Some(ClassicGroup::rebalancing(members.collect(), self.target_epoch, now_ms))
    }

    fn by_name(&self, partitions: &Partitions) -> NamedPartitions {
        let indexes =
            |topic| Vec::from_iter(partitions.iter().filter(|id| id.topic == topic).map(|id| id.index));
        let named = self.topics.iter().map(|(name, metadata)| (name.clone(), indexes(metadata.id)));
        named.filter(|(_, indexes)| !indexes.is_empty()).collect()
    }

    /// Answered at once and with no leader, since the broker assigns.
    pub fn join_classic(
        &mut self,
        join: Join,
        topics: Topics,
        now_ms: i64,
        effects: &mut Effects,
    ) -> Result<Joined, ErrorCode> {
        let others = || self.members.values().filter_map(|member| member.classic.as_ref());
        let is_shared = |(name, _): &(String, Opaque)| {
            others().all(|side| side.protocols.iter().any(|(other, _)| other == name))
        };
        let fits = join.protocol_type == CONSUMER_TYPE && join.protocols.iter().any(is_shared);
        let subscription = subscription(&join.protocols)
            .ok()
            .filter(|_| fits)
            .ok_or(ErrorCode::InconsistentGroupProtocol)?;
        let mut member_id = join.member_id;
        if member_id.is_empty() {
            member_id = new_member_id(join.instance_id.as_ref().unwrap_or(&join.client.id));
            if join.instance_id.is_none() && join.takes_id_first {
                return Ok(Joined { member_id, ..Default::default() });
            }
        } else if join.instance_id.is_some() {
            self.find(&member_id, join.instance_id.as_deref())?;
        }
        let side = ClassicSide { protocols: join.protocols, awaited_since_ms: Some(now_ms) };
        let protocol = side.protocol();
        let heartbeat = Heartbeat {
            member_id: member_id.clone(),
            epoch: JOINING_EPOCH,
            instance_id: join.instance_id,
            rack_id: subscription.rack_id,
            client: join.client,
            session_timeout_ms: join.session_timeout_ms,
            rebalance_timeout_ms: Some(join.rebalance_timeout_ms),
            topic_names: Some(subscription.topics.into_iter().collect()),
            pattern: Some(None),
            assignor: None,
            owned: Some(by_id(&subscription.owned, &topics)),
            classic: Some(side),
        };
        let generation =
            Some(self.heartbeat(heartbeat, topics, now_ms, effects).map_err(|refusal| refusal.code)?.epoch);
        Ok(Joined {
            member_id,
            generation,
            protocol_type: Some(CONSUMER_TYPE.to_owned()),
            protocol,
            ..Default::default()
        })
    }

    fn validate_classic_member(
        &mut self,
        claim: Claim<'_>,
        now_ms: i64,
    ) -> Result<&mut ClassicSide, ErrorCode> {
        let id = self.find(claim.member_id, claim.instance_id)?;
        let member =
            self.members.get_mut(&id).filter(|_| id == claim.member_id).ok_or(ErrorCode::UnknownMemberId)?;
        let side = member.classic.as_mut().ok_or(ErrorCode::UnknownMemberId)?;
        if member.epoch != claim.epoch {
            return Err(ErrorCode::IllegalGeneration);
        }
        member.last_seen_ms = now_ms;
        Ok(side)
    }

    pub fn sync_classic(&mut self, sync: &Sync<'_>, now_ms: i64) -> Result<Synced, ErrorCode> {
        let side = self.validate_classic_member(sync.claim, now_ms)?;
        side.awaited_since_ms = None;
        let (protocol, member) = (side.protocol(), &self.members[sync.claim.member_id]);
        // A member that has partitions to give up learns which from this answer.
        if member.epoch < self.epoch && member.revoking.is_empty() {
            return Err(ErrorCode::RebalanceInProgress);
        }
        let assignment =
            encode_assignment(self.by_name(&member.assigned)).map_err(|_| ErrorCode::UnknownServerError)?;
        Ok(Synced { protocol_type: Some(CONSUMER_TYPE.to_owned()), protocol, assignment })
    }

    pub fn heartbeat_classic(&mut self, claim: Claim<'_>, now_ms: i64) -> Result<(), ErrorCode> {
        self.validate_classic_member(claim, now_ms)?;
        let member = &self.members[claim.member_id];
        if member.epoch == self.epoch
            && member.revoking.is_empty()
            && self.claimable(claim.member_id).is_empty()
        {
            return Ok(());
        }
        self.validate_classic_member(claim, now_ms)?.awaited_since_ms.get_or_insert(now_ms);
        self.note_deadline(claim.member_id);
        Err(ErrorCode::RebalanceInProgress)
    }
}
