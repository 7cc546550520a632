//! A group on the consumer protocol (KIP-848): the broker assigns, and members converge on that
//! by heartbeats. A partition is never given out while another member still holds it.

mod assignors;
mod heartbeat;
mod holders;
mod mixed;
mod stored;

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::offsets::Committer;
use super::{Claim, Client, Effects, group_setting};
use crate::common::configs::{ConfigMap, Layers};
use crate::common::wire::ErrorCode;
use crate::server::broker::topic::PartitionId;
pub use assignors::Assignor;
use assignors::EvenShares;
pub use heartbeat::{Heartbeat, HeartbeatReply};
use holders::Holders;
use mixed::ClassicSide;
pub use stored::Change;

pub const JOINING_EPOCH: i32 = 0;
pub const LEAVING_EPOCH: i32 = -1;
/// A static member that means to come back. It keeps its partitions until its session ends.
pub const STATIC_LEAVE_EPOCH: i32 = -2;

pub type Partitions = BTreeSet<PartitionId>;
/// By name.
pub type Topics = BTreeMap<String, TopicMetadata>;

/// On this protocol the broker sets the pace, and a group's configs can override it.
pub struct GroupTiming {
    pub session_timeout_ms: i32,
    pub heartbeat_interval_ms: i32,
}

impl GroupTiming {
    /// `protocol` is how its configs begin: `consumer` or `share`.
    pub fn new(protocol: &str, overrides: &ConfigMap, layers: &Layers) -> Self {
        let setting = |name: &str| group_setting(&format!("{protocol}.{name}"), overrides, layers);
        Self {
            session_timeout_ms: setting("session.timeout.ms"),
            heartbeat_interval_ms: setting("heartbeat.interval.ms"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct TopicMetadata {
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
    #[serde(skip)]
    holders: Holders,
    /// Known while the targets are up to date, and all members ask for the same.
    #[serde(skip)]
    even_shares: Option<EvenShares>,
    /// No member's time is up before this.
    #[serde(skip)]
    earliest_deadline_ms: i64,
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
    /// Not stored, since one join can change every member's. A start works it out again.
    #[serde(skip)]
    pub target: Partitions,
    #[serde(with = "stored::by_topic")]
    pub assigned: Partitions,
    /// Taken from it, and not yet confirmed as given up.
    #[serde(with = "stored::by_topic")]
    revoking: Partitions,
    /// For a member that speaks the classic protocol.
    pub classic: Option<ClassicSide>,
    #[serde(skip)]
    last_seen_ms: i64,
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
        Ok(Self {
            regex: crate::server::broker::pattern::compile(&text).map_err(|refusal| refusal.message)?,
            text,
        })
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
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

    fn has_same_subscription(&self, other: &Self) -> bool {
        (&self.topic_names, &self.pattern, self.assignor)
            == (&other.topic_names, &other.pattern, other.assignor)
    }

    /// When the member is removed, unless it sends a heartbeat or finishes its step of the rebalance.
    fn deadline_ms(&self) -> i64 {
        let revoking_since_ms = (!self.revoking.is_empty()).then_some(self.revoked_ms);
        let awaited_since_ms = self.classic.as_ref().and_then(|side| side.awaited_since_ms);
        let owed = [revoking_since_ms, awaited_since_ms].into_iter().flatten();
        owed.map(|since_ms| since_ms + i64::from(self.rebalance_timeout_ms))
            .fold(self.last_seen_ms + i64::from(self.session_timeout_ms), i64::min)
    }
}

impl ConsumerGroup {
    pub fn state_name(&self) -> &'static str {
        let has_arrived =
            |member: &Member| member.epoch == self.target_epoch && member.assigned == member.target;
        if self.members.is_empty() {
            "Empty"
        } else if self.epoch > self.target_epoch {
            "Assigning"
        } else if self.members.values().all(has_arrived) {
            "Stable"
        } else {
            "Reconciling"
        }
    }

    /// The assignor that most members ask for.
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
        self.remove_members(vec![found], now_ms, effects);
        Ok(())
    }

    fn remove_members(&mut self, ids: Vec<String>, now_ms: i64, effects: &mut Effects) {
        if ids.is_empty() {
            return;
        }
        for (id, member) in ids.iter().filter_map(|id| self.members.remove_entry(id)) {
            self.holders.remove(&member);
            effects.changed_members.insert(id);
        }
        (self.epoch, self.even_shares) = (self.epoch + 1, None);
        if self.members.is_empty() {
            (self.topics, self.target_epoch, self.emptied_ms) = (Topics::new(), self.epoch, now_ms);
            effects.changed = true;
        }
    }

    pub(super) fn check_deadlines(&mut self, now_ms: i64, effects: &mut Effects) {
        if now_ms < self.earliest_deadline_ms {
            return;
        }
        let failed = self.members.iter().filter(|(_, member)| now_ms >= member.deadline_ms());
        self.remove_members(failed.map(|(id, _)| id.clone()).collect(), now_ms, effects);
        self.earliest_deadline_ms = self.members.values().map(Member::deadline_ms).min().unwrap_or(i64::MAX);
    }

    /// Call after anything that can bring the member's deadline forward.
    fn note_deadline(&mut self, id: &str) {
        self.earliest_deadline_ms = self.earliest_deadline_ms.min(self.members[id].deadline_ms());
    }

    pub(super) fn restart_timers(&mut self, now_ms: i64) {
        self.earliest_deadline_ms = now_ms;
        for member in self.members.values_mut() {
            (member.last_seen_ms, member.revoked_ms) = (now_ms, now_ms);
            if let Some(side) = &mut member.classic {
                side.awaited_since_ms = side.awaited_since_ms.map(|_| now_ms);
            }
        }
    }
}
