//! A group on the consumer protocol (KIP-848): the broker assigns, and members converge on that
//! by heartbeats. A partition is never given out while another member still holds it.

mod assignors;
mod heartbeat;
mod mixed;

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::offsets::Committer;
use super::{Claim, Client, Effects};
use crate::broker::topic::PartitionId;
use crate::configs::{ConfigMap, Layers};
use crate::wire::ErrorCode;
pub use assignors::Assignor;
pub use heartbeat::{Beat, Heard};
use mixed::ClassicSide;

pub const JOINING_EPOCH: i32 = 0;
pub const LEAVING_EPOCH: i32 = -1;
/// A static member that means to come back. It keeps its partitions until its session ends.
pub const AWAY_EPOCH: i32 = -2;

pub type Partitions = BTreeSet<PartitionId>;
/// By name.
pub type Topics = BTreeMap<String, TopicShape>;

/// On this protocol the broker sets the pace, and a group's configs can override it.
pub struct GroupTiming {
    pub session_timeout_ms: i32,
    pub heartbeat_interval_ms: i32,
}

impl GroupTiming {
    pub fn new(overrides: &ConfigMap, layers: &Layers) -> Self {
        let setting = |name: &str| {
            overrides
                .get(name)
                .and_then(|value| value.parse().ok())
                .unwrap_or_else(|| layers.get(&format!("group.{name}")))
        };
        Self {
            session_timeout_ms: setting("consumer.session.timeout.ms"),
            heartbeat_interval_ms: setting("consumer.heartbeat.interval.ms"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct TopicShape {
    pub id: Uuid,
    pub partitions: i32,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ConsumerGroup {
    /// Rises with every change to the members, their subscriptions or the topics.
    pub epoch: i32,
    /// The epoch that the members' targets were worked out for.
    pub target_epoch: i32,
    pub members: BTreeMap<String, Member>,
    /// The topics that the targets cover.
    pub topics: Topics,
    pub emptied_ms: i64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Member {
    pub epoch: i32,
    /// Still accepted, from a member that missed the answer with the new one.
    previous_epoch: i32,
    pub instance_id: Option<String>,
    pub rack_id: Option<String>,
    pub client: Client,
    session_timeout_ms: i32,
    rebalance_timeout_ms: i32,
    pub topic_names: BTreeSet<String>,
    pub pattern: Option<Pattern>,
    assignor: Option<Assignor>,
    pub target: Partitions,
    pub assigned: Partitions,
    /// Taken from it, and not yet confirmed as given up.
    revoking: Partitions,
    /// For a member that speaks the classic protocol.
    pub classic: Option<ClassicSide>,
    #[serde(skip)]
    heard_ms: i64,
    #[serde(skip)]
    revoked_ms: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Pattern {
    pub text: String,
    regex: Regex,
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Ok(Self { regex: crate::broker::pattern::compile(&text).map_err(|refusal| refusal.message)?, text })
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.text
    }
}

impl Member {
    fn subscribes_to(&self, topic: &str) -> bool {
        self.topic_names.contains(topic)
            || self.pattern.as_ref().is_some_and(|pattern| pattern.regex.is_match(topic))
    }
}

impl ConsumerGroup {
    pub fn state_name(&self) -> &'static str {
        let has_arrived =
            |member: &Member| member.epoch == self.target_epoch && member.assigned == member.target;
        match () {
            () if self.members.is_empty() => "Empty",
            () if self.epoch > self.target_epoch => "Assigning",
            () if self.members.values().all(has_arrived) => "Stable",
            () => "Reconciling",
        }
    }

    /// The one that most members ask for.
    pub fn assignor(&self) -> Assignor {
        let votes =
            |assignor| self.members.values().filter(|member| member.assignor == Some(assignor)).count();
        if votes(Assignor::Range) > votes(Assignor::Uniform) { Assignor::Range } else { Assignor::Uniform }
    }

    pub fn check_epoch(&self, member_id: &str, epoch: i32) -> Result<(), ErrorCode> {
        match self.members.get(member_id) {
            None => Err(ErrorCode::UnknownMemberId),
            Some(member) if member.epoch != epoch => Err(ErrorCode::StaleMemberEpoch),
            Some(_) => Ok(()),
        }
    }

    pub(super) fn admit_commit(&self, claim: Claim<'_>, committer: Committer) -> Result<(), ErrorCode> {
        let is_classic = self.members.get(claim.member_id).is_some_and(|member| member.classic.is_some());
        match (self.check_epoch(claim.member_id, claim.epoch), committer) {
            (checked, _) if is_classic => checked.map_err(|_| ErrorCode::IllegalGeneration),
            (Ok(()) | Err(ErrorCode::StaleMemberEpoch), Committer::Classic) => {
                Err(ErrorCode::UnsupportedVersion)
            }
            (Err(ErrorCode::StaleMemberEpoch), Committer::Transaction { .. }) => {
                Err(ErrorCode::IllegalGeneration)
            }
            (checked, _) => checked,
        }
    }

    fn id_of_instance(&self, instance_id: &str) -> Option<&String> {
        self.members
            .iter()
            .find(|(_, member)| member.instance_id.as_deref() == Some(instance_id))
            .map(|(id, _)| id)
    }

    /// A member's id. An admin client may name a static member by its instance id alone.
    fn find(&self, member_id: &str, instance_id: Option<&str>) -> Result<String, ErrorCode> {
        let found = match instance_id {
            Some(instance_id) => self.id_of_instance(instance_id),
            None => self.members.get_key_value(member_id).map(|(id, _)| id),
        };
        match found.ok_or(ErrorCode::UnknownMemberId)? {
            found if member_id.is_empty() || found == member_id => Ok(found.clone()),
            _ => Err(ErrorCode::FencedInstanceId),
        }
    }

    pub fn leave(
        &mut self,
        member_id: &str,
        instance_id: Option<&str>,
        now_ms: i64,
        effects: &mut Effects,
    ) -> Result<(), ErrorCode> {
        let found = self.find(member_id, instance_id)?;
        self.remove_members(|id, _| id == found, now_ms, effects);
        Ok(())
    }

    fn remove_members(&mut self, goes: impl Fn(&str, &Member) -> bool, now_ms: i64, effects: &mut Effects) {
        if self.members.extract_if(.., |id, member| goes(id, member)).count() == 0 {
            return;
        }
        self.epoch += 1;
        effects.changed = true;
        if self.members.is_empty() {
            (self.topics, self.target_epoch, self.emptied_ms) = (Topics::new(), self.epoch, now_ms);
        }
    }

    pub(super) fn keep_deadlines(&mut self, now_ms: i64, effects: &mut Effects) {
        let has_failed = |_: &str, member: &Member| {
            let revoking_since_ms = (!member.revoking.is_empty()).then_some(member.revoked_ms);
            let owing_since_ms = member.classic.as_ref().and_then(|side| side.owing_since_ms);
            let is_late = |since_ms: i64| now_ms - since_ms >= member.rebalance_timeout_ms.into();
            now_ms - member.heard_ms >= member.session_timeout_ms.into()
                || revoking_since_ms.is_some_and(is_late)
                || owing_since_ms.is_some_and(is_late)
        };
        self.remove_members(has_failed, now_ms, effects);
    }

    pub(super) fn restart_timers(&mut self, now_ms: i64) {
        for member in self.members.values_mut() {
            (member.heard_ms, member.revoked_ms) = (now_ms, now_ms);
            if let Some(side) = &mut member.classic {
                side.owing_since_ms = side.owing_since_ms.map(|_| now_ms);
            }
        }
    }
}
