//! The coordinator's work for groups.

use tokio::sync::oneshot;

use super::{Coordinator, Record, StateStore};
use crate::common::configs::ConfigMap;
use crate::common::wire::ErrorCode;
use crate::server::broker::Refusal;
use crate::server::broker::groups::classic::{Join, Sync};
use crate::server::broker::groups::consumer::{Heartbeat, HeartbeatReply, TopicMetadata, Topics};
use crate::server::broker::groups::offsets::{Committed, Committer};
use crate::server::broker::groups::{Claim, Effects, GroupRecord, Groups, Membership, Reply, Ticket};
use crate::server::broker::topic::{PartitionId, Topic};

impl Coordinator<'_> {
    /// One step of one group. Its deadlines are checked first, so that they are exact.
    pub(super) fn step<T>(
        &self,
        store: &mut StateStore,
        id: &str,
        step: impl FnOnce(&mut Groups, &mut Effects) -> T,
    ) -> T {
        let mut effects = Effects::default();
        if let Some(group) = store.state.groups.by_id.get_mut(id) {
            let before = group.membership.member_count();
            group.membership.check_deadlines(self.now_ms, &mut effects);
            if let lost @ 1.. = before.saturating_sub(group.membership.member_count()) {
                tracing::info!(
                    "the group {id} lost {lost} of {before} members to a session or rebalance time-out"
                );
            }
        }
        let result = step(&mut store.state.groups, &mut effects);
        self.apply_effects(store, id, effects);
        result
    }

    fn apply_effects(&self, store: &mut StateStore, id: &str, effects: Effects) {
        if let Some(record) = store.state.groups.by_id.get(id).and_then(|group| group.record_of(id, &effects))
        {
            // A failure is logged, and costs the members a rejoin after the next start.
            let _ = store.write(&[Record::Group(record)]);
            self.mirror_membership(store, id);
            self.broker.activity.note_change();
        }
        for (ticket, reply) in effects.replies {
            if let Some(waiter) = store.waiting.remove(&ticket) {
                let _ = waiter.send(reply);
            }
        }
    }

    /// A step whose answer may have to wait for other members.
    async fn wait_for(
        &self,
        id: &str,
        step: impl FnOnce(&mut Groups, Ticket, &mut Effects) -> Result<(), ErrorCode>,
    ) -> Reply {
        let (waiter, answer) = oneshot::channel();
        {
            let store = &mut *self.space.store.lock();
            store.last_ticket += 1;
            let ticket = store.last_ticket;
            store.waiting.insert(ticket, waiter);
            self.step(store, id, |groups, effects| {
                if let Err(code) = step(groups, ticket, effects) {
                    effects.replies.push((ticket, Reply::Refused(code)));
                }
            });
        }
        answer.await.unwrap_or(Reply::Refused(ErrorCode::NotCoordinator))
    }

    pub fn check_group_deadlines(&self) {
        let store = &mut *self.space.store.lock();
        store.follow_clock(self.now_ms);
        let mut due = Vec::new();
        let conditions = self.broker.nodes.conditions();
        let is_silent =
            |id: &str| self.space.coordinator_of(id).is_none_or(|node| conditions.hung.contains(node));
        for (id, group) in &mut store.state.groups.by_id {
            // Members cannot be blamed for heartbeats that no broker took.
            if conditions != Default::default() && is_silent(id) {
                group.membership.restart_timers(self.now_ms);
            }
            let mut effects = Effects::default();
            group.membership.check_deadlines(self.now_ms, &mut effects);
            if effects.has_changes() || !effects.replies.is_empty() {
                due.push((id.clone(), effects));
            }
        }
        due.into_iter().for_each(|(id, effects)| self.apply_effects(store, &id, effects));
        self.release_expired_locks(store);
    }

    pub async fn join(&self, id: &str, join: Join) -> Reply {
        let layers = self.space.layers();
        let allowed = layers.get("group.min.session.timeout.ms")..=layers.get("group.max.session.timeout.ms");
        if id.is_empty() {
            return Reply::Refused(ErrorCode::InvalidGroupId);
        }
        if !allowed.contains(&join.session_timeout_ms) {
            return Reply::Refused(ErrorCode::InvalidSessionTimeout);
        }
        if join.protocol_type.is_empty() || join.protocols.is_empty() {
            return Reply::Refused(ErrorCode::InconsistentGroupProtocol);
        }
        self.wait_for(id, |groups, ticket, effects| {
            groups.join((id, ticket), join, || self.topics(), self.now_ms, effects)
        })
        .await
    }

    pub async fn sync_group(&self, id: &str, sync: Sync<'_>) -> Reply {
        self.wait_for(id, |groups, ticket, effects| groups.sync((id, ticket), &sync, self.now_ms, effects))
            .await
    }

    pub fn topics_read_by(&self, id: &str) -> Vec<String> {
        self.inspect(|state| state.groups.by_id.get(id)?.membership.subscribed_topics())
            .into_iter()
            .flatten()
            .collect()
    }

    /// For a classic group. The consumer protocol has no round that all members go through.
    pub fn force_rebalance(&self, id: &str) {
        self.step(&mut self.space.store.lock(), id, |groups, effects| {
            if let Some(Membership::Classic(group)) =
                groups.by_id.get_mut(id).map(|group| &mut group.membership)
                && !group.members.is_empty()
            {
                group.rebalance(self.now_ms, effects);
            }
        });
    }

    /// As if every member's session had timed out.
    #[cfg(feature = "console")]
    pub fn expire_members(&self) {
        let store = &mut *self.space.store.lock();
        let ids = Vec::from_iter(store.state.groups.by_id.keys().cloned());
        // A member that waits to join must first be let in.
        for id in ids.iter().chain(&ids) {
            self.step(store, id, |groups, effects| {
                if let Some(group) = groups.by_id.get_mut(id) {
                    group.membership.restart_timers(0);
                    group.membership.check_deadlines(self.now_ms, effects);
                }
            });
        }
    }

    pub fn heartbeat(&self, id: &str, claim: Claim<'_>) -> Result<(), ErrorCode> {
        self.step(&mut self.space.store.lock(), id, |groups, _| groups.heartbeat(id, claim, self.now_ms))
    }

    pub fn leave(&self, id: &str, member_id: &str, instance_id: Option<&str>) -> Result<(), ErrorCode> {
        self.step(&mut self.space.store.lock(), id, |groups, effects| {
            groups.leave(id, (member_id, instance_id), self.now_ms, effects)
        })
    }

    /// A member's pattern brings only those topics into the group that the member `may_describe`.
    pub fn consumer_heartbeat(
        &self,
        id: &str,
        heartbeat: Heartbeat,
        may_describe: impl Fn(&str) -> bool,
    ) -> Result<HeartbeatReply, Refusal> {
        self.step(&mut self.space.store.lock(), id, |groups, effects| {
            let membership = groups.by_id.get(id).map(|group| &group.membership);
            let is_read = |name: &str| matches!(membership, Some(Membership::Consumer(group)) if group.topics.contains_key(name));
            let mut topics = self.topics();
            topics.retain(|name, _| may_describe(name) || is_read(name));
            groups.consumer_heartbeat(id, heartbeat, topics, self.now_ms, effects)
        })
    }

    /// Call under the lock, or a slow request could bring back an older view of them.
    pub(super) fn topics(&self) -> Topics {
        let metadata = |topic: &Topic| TopicMetadata { id: topic.id, partitions: topic.record.partitions };
        self.space.topics().iter().map(|topic| (topic.record.name.clone(), metadata(topic))).collect()
    }

    pub fn commit_offsets(
        &self,
        id: &str,
        by: (Claim<'_>, Committer),
        offsets: Vec<(PartitionId, Committed)>,
    ) -> Result<(), ErrorCode> {
        self.commit_offsets_in(&mut self.space.store.lock(), id, by, offsets)
    }

    pub(super) fn commit_offsets_in(
        &self,
        store: &mut StateStore,
        id: &str,
        by: (Claim<'_>, Committer),
        offsets: Vec<(PartitionId, Committed)>,
    ) -> Result<(), ErrorCode> {
        let record = self.step(store, id, |groups, _| groups.commit(id, by, offsets, self.now_ms))?;
        self.commit(store, record.map(Record::Group))
    }

    /// Returns, for each topic, whether its offsets were kept because the group reads it.
    pub fn delete_offsets(
        &self,
        id: &str,
        topics: &[(&str, Vec<PartitionId>)],
    ) -> Result<Vec<bool>, ErrorCode> {
        let store = &mut *self.space.store.lock();
        let group = store.state.groups.by_id.get_mut(id).filter(|group| !group.is_share());
        let group = group.ok_or(ErrorCode::GroupIdNotFound)?;
        group.offsets.changed_ms = self.now_ms;
        let kept = topics.iter().map(|(name, _)| group.reads(name)).collect::<Result<Vec<bool>, _>>()?;
        let to_delete = topics.iter().zip(&kept).filter(|(_, is_kept)| !**is_kept);
        let partitions = to_delete.flat_map(|((_, partitions), _)| partitions.clone()).collect();
        self.commit(store, [Record::Group(GroupRecord::DeleteOffsets { group: id.to_owned(), partitions })])?;
        Ok(kept)
    }

    pub fn delete_group(&self, id: &str) -> Result<(), ErrorCode> {
        let store = &mut *self.space.store.lock();
        let record = self.step(store, id, |groups, _| groups.delete(id))?;
        self.commit(store, [Record::Group(record)])
    }

    pub fn group_configs(&self, id: &str) -> ConfigMap {
        self.inspect(|state| state.groups.configs.get(id).cloned().unwrap_or_default())
    }

    pub fn set_group_configs(&self, id: &str, configs: ConfigMap) -> Result<(), ErrorCode> {
        let record = GroupRecord::Configs { group: id.to_owned(), configs };
        self.commit(&mut self.space.store.lock(), [Record::Group(record)])
    }
}
