//! A share group (KIP-932). Members may read the same partition, so nothing is ever taken back from one before it
//! is given to another, and a new assignment takes effect with the member's next heartbeat.

mod deliveries;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::consumer::{HeartbeatReply, JOINING_EPOCH, LEAVING_EPOCH, Partitions, Topics};
use super::{Client, Effects};
use crate::common::wire::ErrorCode;
use crate::server::broker::Refusal;
use crate::server::broker::topic::PartitionId;
pub use deliveries::{Acknowledgement, Deliveries, Lease, Span, Verdict};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ShareGroup {
    /// Rises with every change to the members, their subscriptions or the topics.
    pub epoch: i32,
    pub members: BTreeMap<String, ShareMember>,
    /// Those that members subscribe to.
    pub topics: Topics,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ShareMember {
    pub epoch: i32,
    /// Still accepted, from a member that missed the answer with the new one.
    previous_epoch: i32,
    pub rack_id: Option<String>,
    pub client: Client,
    pub topic_names: BTreeSet<String>,
    session_timeout_ms: i32,
    #[serde(skip)]
    last_seen_ms: i64,
}

pub struct ShareHeartbeat {
    pub member_id: String,
    pub epoch: i32,
    pub rack_id: Option<String>,
    pub client: Client,
    /// `None` if they have not changed.
    pub topic_names: Option<BTreeSet<String>>,
    pub session_timeout_ms: i32,
    pub members_max: usize,
}

impl ShareGroup {
    pub fn state_name(&self) -> &'static str {
        if self.members.is_empty() { "Empty" } else { "Stable" }
    }

    pub fn heartbeat(
        &mut self,
        heartbeat: ShareHeartbeat,
        all_topics: Topics,
        now_ms: i64,
        effects: &mut Effects,
    ) -> Result<HeartbeatReply, Refusal> {
        let (id, epoch) = (&heartbeat.member_id, &heartbeat.epoch);
        match self.members.get(id) {
            None if *epoch != JOINING_EPOCH => {
                return Err(Refusal::new(
                    ErrorCode::UnknownMemberId,
                    format!("Member {id} is not in the group."),
                ));
            }
            None if self.members.len() >= heartbeat.members_max => {
                let message =
                    format!("The group has {} members, which is group.share.max.size.", self.members.len());
                return Err(Refusal::new(ErrorCode::GroupMaxSizeReached, message));
            }
            Some(_) if *epoch == LEAVING_EPOCH => {
                self.remove_members(|other, _| other == id, effects);
                return Ok(HeartbeatReply { epoch: LEAVING_EPOCH, assignment: None });
            }
            Some(member) if ![JOINING_EPOCH, member.epoch, member.previous_epoch].contains(epoch) => {
                let message =
                    format!("The member's epoch is {}, not {epoch}. It must join again.", member.epoch);
                return Err(Refusal::new(ErrorCode::FencedMemberEpoch, message));
            }
            _ => {}
        }
        let wants_all = heartbeat.topic_names.is_some();
        let member = self.members.entry(id.clone()).or_default();
        let new_names =
            heartbeat.topic_names.filter(|names| *names != member.topic_names || member.epoch == 0);
        let has_changed = new_names.map(|names| member.topic_names = names).is_some();
        member.rack_id = heartbeat.rack_id.or(member.rack_id.take());
        (member.client, member.session_timeout_ms, member.last_seen_ms) =
            (heartbeat.client, heartbeat.session_timeout_ms, now_ms);

        let subscribed = BTreeSet::from_iter(self.members.values().flat_map(|member| &member.topic_names));
        let topics = Topics::from_iter(all_topics.into_iter().filter(|(name, _)| subscribed.contains(name)));
        if has_changed || topics != self.topics {
            (self.epoch, self.topics) = (self.epoch + 1, topics);
        }
        if let Some(member) = self.members.get_mut(id).filter(|member| member.epoch != self.epoch) {
            (member.previous_epoch, member.epoch, effects.changed) = (member.epoch, self.epoch, true);
        }
        let assignment = (wants_all || *epoch != self.epoch).then(|| self.assignment_of(id));
        Ok(HeartbeatReply { epoch: self.epoch, assignment })
    }

    /// Each topic's partitions are dealt out to its subscribers, and dealt again until every subscriber has one.
    pub fn assignment_of(&self, member_id: &str) -> Partitions {
        let (mut assigned, mut dealt) = (Partitions::new(), 0);
        for (name, topic) in &self.topics {
            let subscribers = self.members.iter().filter(|(_, member)| member.topic_names.contains(name));
            let (count, partitions) = (subscribers.clone().count(), topic.partitions as usize);
            if let Some(place) = subscribers.map(|(id, _)| id).position(|id| id == member_id) {
                let turns = ((place + count - dealt % count) % count..partitions.max(count)).step_by(count);
                assigned.extend(
                    turns.map(|turn| PartitionId { topic: topic.id, index: (turn % partitions) as i32 }),
                );
            }
            dealt += partitions;
        }
        assigned
    }

    fn remove_members(&mut self, goes: impl Fn(&str, &ShareMember) -> bool, effects: &mut Effects) {
        if self.members.extract_if(.., |id, member| goes(id, member)).count() > 0 {
            self.topics
                .retain(|name, _| self.members.values().any(|member| member.topic_names.contains(name)));
            (self.epoch, effects.changed) = (self.epoch + 1, true);
        }
    }

    pub(super) fn check_deadlines(&mut self, now_ms: i64, effects: &mut Effects) {
        self.remove_members(
            |_, member| now_ms >= member.last_seen_ms + i64::from(member.session_timeout_ms),
            effects,
        );
    }

    pub(super) fn restart_timers(&mut self, now_ms: i64) {
        self.members.values_mut().for_each(|member| member.last_seen_ms = now_ms);
    }
}
