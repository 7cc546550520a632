//! The one request of the consumer protocol: joining, leaving, and each step towards the target.

use std::collections::BTreeSet;

use super::{
    Assignor, ClassicSide, ConsumerGroup, EvenShares, JOINING_EPOCH, LEAVING_EPOCH, Member, Partitions,
    Pattern, STATIC_LEAVE_EPOCH, Topics,
};
use crate::common::wire::ErrorCode;
use crate::server::broker::Refusal;
use crate::server::broker::groups::{Client, Effects};

/// A field that is `None` is unchanged since the member's last heartbeat.
#[derive(Debug, Clone, Default)]
pub struct Heartbeat {
    pub member_id: String,
    pub epoch: i32,
    pub instance_id: Option<String>,
    pub rack_id: Option<String>,
    pub client: Client,
    pub session_timeout_ms: i32,
    pub rebalance_timeout_ms: Option<i32>,
    pub topic_names: Option<BTreeSet<String>>,
    pub pattern: Option<Option<Pattern>>,
    pub assignor: Option<Assignor>,
    pub owned: Option<Partitions>,
    /// Set when this stands for the join of a classic member.
    pub classic: Option<ClassicSide>,
}

#[derive(Debug)]
pub struct HeartbeatReply {
    pub epoch: i32,
    /// Only if the member may not know it.
    pub assignment: Option<Partitions>,
}

impl ConsumerGroup {
    /// `topics` is every topic of the space.
    pub fn heartbeat(
        &mut self,
        mut heartbeat: Heartbeat,
        topics: Topics,
        now_ms: i64,
        effects: &mut Effects,
    ) -> Result<HeartbeatReply, Refusal> {
        self.identify(&heartbeat, effects)?;
        let id = heartbeat.member_id.clone();
        if heartbeat.epoch == LEAVING_EPOCH {
            self.remove_members(vec![id], now_ms, effects);
            return Ok(HeartbeatReply { epoch: LEAVING_EPOCH, assignment: None });
        }
        // A client sends every field after an error, when it may have missed an answer.
        let is_full = heartbeat.rebalance_timeout_ms.is_some() && heartbeat.owned.is_some();
        let (owned, is_new) = (heartbeat.owned.take(), !self.members.contains_key(&id));
        let member = self.members.entry(id.clone()).or_default();
        member.last_seen_ms = now_ms;
        if heartbeat.epoch == STATIC_LEAVE_EPOCH {
            self.holders.update(member, |member| {
                (member.epoch, member.revoking) = (STATIC_LEAVE_EPOCH, Partitions::new())
            });
            effects.changed_members.insert(id);
            return Ok(HeartbeatReply { epoch: STATIC_LEAVE_EPOCH, assignment: None });
        }
        let subscription_changed = member.update(heartbeat);
        let before = (member.epoch, member.assigned.clone(), member.revoking.len());

        let fits_in = if is_new {
            self.even_shares.as_ref().is_some_and(|shares| shares.suit(&self.members, &id))
        } else {
            !subscription_changed
        };
        if !fits_in {
            self.even_shares = None;
        }
        let has_new_topics = self.follow_topics(&id, topics, effects);
        self.epoch += i32::from(is_new || subscription_changed || has_new_topics);
        let has_new_targets = self.target_epoch < self.epoch;
        if has_new_targets {
            match &mut self.even_shares {
                Some(shares) if is_new && !has_new_topics => shares.admit(&mut self.members, &id),
                _ => self.assign_targets(),
            }
            self.target_epoch = self.epoch;
        }
        self.reconcile(&id, owned.as_ref(), now_ms);
        self.note_deadline(&id);

        let member = &self.members[&id];
        let tells_assignment = is_full || member.assigned != before.1;
        if tells_assignment
            || has_new_targets
            || (member.epoch, member.revoking.len()) != (before.0, before.2)
        {
            effects.changed_members.insert(id);
        }
        Ok(HeartbeatReply {
            epoch: member.epoch,
            assignment: tells_assignment.then(|| member.assigned.clone()),
        })
    }

    /// Keeps those of the space's `topics` that a member subscribes to. Returns whether they have changed.
    fn follow_topics(&mut self, id: &str, mut topics: Topics, effects: &mut Effects) -> bool {
        let is_typical = self.even_shares.is_some();
        let own = &self.members[id];
        topics.retain(|name, _| {
            own.subscribes_to(name)
                || !is_typical && self.members.values().any(|member| member.subscribes_to(name))
        });
        if topics == self.topics {
            return false;
        }
        let names = topics.keys().chain(self.topics.keys());
        effects
            .changed_topics
            .extend(names.filter(|name| topics.get(*name) != self.topics.get(*name)).cloned());
        self.topics = topics;
        true
    }

    pub(super) fn assign_targets(&mut self) {
        let assignor = self.assignor();
        assignor.assign(&mut self.members, &self.topics);
        self.even_shares = (assignor == Assignor::Uniform).then(|| EvenShares::of(&self.members)).flatten();
    }

    /// Checks who the member is, and gives a returning static member its old place.
    fn identify(&mut self, heartbeat: &Heartbeat, effects: &mut Effects) -> Result<(), Refusal> {
        let id = &heartbeat.member_id;
        let holder = heartbeat.instance_id.as_ref().and_then(|instance| self.id_of_instance(instance));
        if let Some(holder) = holder.filter(|holder| *holder != id).cloned() {
            if heartbeat.epoch != JOINING_EPOCH {
                let message = format!("Static member {id} was fenced by member {holder}.");
                return Err(Refusal::new(ErrorCode::FencedInstanceId, message));
            }
            // The classic protocol has no way to say that a static member is away.
            let old = &self.members[&holder];
            let is_released =
                old.epoch == STATIC_LEAVE_EPOCH || old.classic.is_some() || heartbeat.classic.is_some();
            if !is_released || self.members.contains_key(id) {
                let message = format!("The instance id is still in use by member {holder}.");
                return Err(Refusal::new(ErrorCode::UnreleasedInstanceId, message));
            }
            if let Some(member) = self.members.remove(&holder) {
                self.members.insert(id.clone(), member);
            }
            self.even_shares = None;
            effects.changed_members.extend([holder, id.clone()]);
        }
        let member = match self.members.get_mut(id) {
            Some(member) => member,
            None if heartbeat.epoch == JOINING_EPOCH => return Ok(()),
            None => {
                return Err(Refusal::new(
                    ErrorCode::UnknownMemberId,
                    format!("Member {id} is not in the group."),
                ));
            }
        };
        if heartbeat.epoch == JOINING_EPOCH && member.epoch == STATIC_LEAVE_EPOCH {
            member.epoch = JOINING_EPOCH;
        }
        let missed_an_answer = heartbeat.epoch == member.previous_epoch
            && member.epoch != STATIC_LEAVE_EPOCH
            && heartbeat.owned.as_ref().is_some_and(|owned| owned.is_subset(&member.assigned));
        if heartbeat.epoch > JOINING_EPOCH && heartbeat.epoch != member.epoch && !missed_an_answer {
            let message = format!(
                "The member has epoch {}, but {} is expected. It must abandon its partitions and rejoin.",
                heartbeat.epoch, member.epoch
            );
            return Err(Refusal::new(ErrorCode::FencedMemberEpoch, message));
        }
        Ok(())
    }

    /// The partitions of the member's target that it lacks and that no other member still holds.
    pub(super) fn claimable(&self, id: &str) -> Partitions {
        let member = &self.members[id];
        let mut missing = &member.target - &member.assigned;
        missing.retain(|wanted| self.holders.count(wanted) == usize::from(member.revoking.contains(wanted)));
        missing
    }

    /// A member first gives up what its target lacks. Only then does it reach the target's epoch,
    /// and get new partitions.
    fn reconcile(&mut self, id: &str, owned: Option<&Partitions>, now_ms: i64) {
        let member = &self.members[id];
        let still_owns = |partitions: &Partitions| {
            owned.map_or(!partitions.is_empty(), |owned| !owned.is_disjoint(partitions))
        };
        if still_owns(&member.revoking) {
            return;
        }
        let (surplus, missing) = (&member.assigned - &member.target, self.claimable(id));

        let Some(member) = self.members.get_mut(id) else { return };
        if still_owns(&surplus) {
            self.holders.update(member, |member| {
                member.assigned.retain(|partition| !surplus.contains(partition));
                (member.revoking, member.revoked_ms) = (surplus, now_ms);
            });
            return;
        }
        if !(surplus.is_empty() && missing.is_empty() && member.revoking.is_empty()) {
            self.holders.update(member, |member| {
                member.assigned.retain(|partition| !surplus.contains(partition));
                member.assigned.extend(missing);
                member.revoking.clear();
            });
        }
        if member.epoch != self.target_epoch {
            member.previous_epoch = std::mem::replace(&mut member.epoch, self.target_epoch);
        }
    }
}

impl Member {
    /// Whether anything changed that bears on the assignment.
    fn update(&mut self, heartbeat: Heartbeat) -> bool {
        let subscription_changed =
            heartbeat.topic_names.as_ref().is_some_and(|names| *names != self.topic_names)
                || heartbeat.pattern.as_ref().is_some_and(|pattern| *pattern != self.pattern)
                || heartbeat.assignor.is_some() && heartbeat.assignor != self.assignor;
        (self.client, self.session_timeout_ms) = (heartbeat.client, heartbeat.session_timeout_ms);
        self.instance_id = self.instance_id.take().or(heartbeat.instance_id);
        self.rack_id = heartbeat.rack_id.or(self.rack_id.take());
        self.rebalance_timeout_ms = heartbeat.rebalance_timeout_ms.unwrap_or(self.rebalance_timeout_ms);
        self.topic_names = heartbeat.topic_names.unwrap_or_else(|| std::mem::take(&mut self.topic_names));
        self.pattern = heartbeat.pattern.unwrap_or_else(|| self.pattern.take());
        self.classic = heartbeat.classic;
        self.assignor = heartbeat.assignor.or(self.assignor);
        subscription_changed
    }
}
