//! The coordinator's work for groups.

use tokio::sync::oneshot;

use super::{Coordinator, Ledger, Record};
use crate::broker::Refusal;
use crate::broker::groups::classic::{Join, Sync};
use crate::broker::groups::consumer::{Beat, Heard, TopicShape, Topics};
use crate::broker::groups::offsets::{Committed, Committer};
use crate::broker::groups::{Claim, Effects, GroupRecord, Groups, Reply, Ticket};
use crate::broker::topic::{PartitionId, Topic};
use crate::configs::ConfigMap;
use crate::wire::ErrorCode;

impl Coordinator<'_> {
    /// One step of one group, whose deadlines are kept first so that they hold to the millisecond.
    fn step<T>(&self, ledger: &mut Ledger, id: &str, step: impl FnOnce(&mut Groups, &mut Effects) -> T) -> T {
        let mut effects = Effects::default();
        if let Some(group) = ledger.state.groups.by_id.get_mut(id) {
            let before = group.membership.member_count();
            group.membership.keep_deadlines(self.now_ms, &mut effects);
            if let lost @ 1.. = before.saturating_sub(group.membership.member_count()) {
                tracing::info!(
                    "the group {id} lost {lost} of {before} members to a session or rebalance time-out"
                );
            }
        }
        let result = step(&mut ledger.state.groups, &mut effects);
        self.carry_out(ledger, id, effects);
        result
    }

    fn carry_out(&self, ledger: &mut Ledger, id: &str, effects: Effects) {
        if let Some(record) =
            ledger.state.groups.by_id.get(id).and_then(|group| group.record_of(id, &effects))
        {
            // A failure is logged, and costs the members a rejoin after the next start.
            let _ = ledger.write(&[Record::Group(record)]);
            self.broker.activity.note_change();
        }
        for (ticket, reply) in effects.replies {
            if let Some(waiter) = ledger.waiting.remove(&ticket) {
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
            let ledger = &mut *self.space.ledger.lock();
            ledger.last_ticket += 1;
            let ticket = ledger.last_ticket;
            ledger.waiting.insert(ticket, waiter);
            self.step(ledger, id, |groups, effects| {
                if let Err(code) = step(groups, ticket, effects) {
                    effects.replies.push((ticket, Reply::Refused(code)));
                }
            });
        }
        answer.await.unwrap_or(Reply::Refused(ErrorCode::NotCoordinator))
    }

    pub fn keep_group_deadlines(&self) {
        let ledger = &mut *self.space.ledger.lock();
        ledger.follow_clock(self.now_ms);
        let mut due = Vec::new();
        for (id, group) in &mut ledger.state.groups.by_id {
            let mut effects = Effects::default();
            group.membership.keep_deadlines(self.now_ms, &mut effects);
            if effects.has_changes() || !effects.replies.is_empty() {
                due.push((id.clone(), effects));
            }
        }
        due.into_iter().for_each(|(id, effects)| self.carry_out(ledger, &id, effects));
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
        self.step(&mut self.space.ledger.lock(), id, |groups, effects| {
            if let Some(crate::broker::groups::Membership::Classic(group)) =
                groups.by_id.get_mut(id).map(|group| &mut group.membership)
                && !group.members.is_empty()
            {
                group.rebalance(self.now_ms, effects);
            }
        });
    }

    pub fn heartbeat(&self, id: &str, claim: Claim<'_>) -> Result<(), ErrorCode> {
        self.step(&mut self.space.ledger.lock(), id, |groups, _| groups.heartbeat(id, claim, self.now_ms))
    }

    pub fn leave(&self, id: &str, member_id: &str, instance_id: Option<&str>) -> Result<(), ErrorCode> {
        self.step(&mut self.space.ledger.lock(), id, |groups, effects| {
            groups.leave(id, (member_id, instance_id), self.now_ms, effects)
        })
    }

    pub fn consumer_heartbeat(&self, id: &str, beat: Beat) -> Result<Heard, Refusal> {
        self.step(&mut self.space.ledger.lock(), id, |groups, effects| {
            groups.consumer_heartbeat(id, beat, self.topics(), self.now_ms, effects)
        })
    }

    /// Call under the lock, or a slow request could bring back an older view of them.
    fn topics(&self) -> Topics {
        let shape = |topic: &Topic| TopicShape { id: topic.id, partitions: topic.record.partitions };
        self.space.topics().iter().map(|topic| (topic.record.name.clone(), shape(topic))).collect()
    }

    pub fn commit_offsets(
        &self,
        id: &str,
        by: (Claim<'_>, Committer),
        offsets: Vec<(PartitionId, Committed)>,
    ) -> Result<(), ErrorCode> {
        self.commit_offsets_in(&mut self.space.ledger.lock(), id, by, offsets)
    }

    pub(super) fn commit_offsets_in(
        &self,
        ledger: &mut Ledger,
        id: &str,
        by: (Claim<'_>, Committer),
        offsets: Vec<(PartitionId, Committed)>,
    ) -> Result<(), ErrorCode> {
        let record = self.step(ledger, id, |groups, _| groups.commit(id, by, offsets, self.now_ms))?;
        self.commit(ledger, record.map(Record::Group))
    }

    /// Returns, for each topic, whether its offsets were kept because the group reads it.
    pub fn delete_offsets(
        &self,
        id: &str,
        topics: &[(&str, Vec<PartitionId>)],
    ) -> Result<Vec<bool>, ErrorCode> {
        let ledger = &mut *self.space.ledger.lock();
        let group = ledger.state.groups.by_id.get_mut(id).ok_or(ErrorCode::GroupIdNotFound)?;
        group.offsets.changed_ms = self.now_ms;
        let kept = topics.iter().map(|(name, _)| group.reads(name)).collect::<Result<Vec<bool>, _>>()?;
        let doomed = topics.iter().zip(&kept).filter(|(_, is_kept)| !**is_kept);
        let partitions = doomed.flat_map(|((_, partitions), _)| partitions.clone()).collect();
        self.commit(
            ledger,
            [Record::Group(GroupRecord::DeleteOffsets { group: id.to_owned(), partitions })],
        )?;
        Ok(kept)
    }

    pub fn delete_group(&self, id: &str) -> Result<(), ErrorCode> {
        let ledger = &mut *self.space.ledger.lock();
        let record = self.step(ledger, id, |groups, _| groups.delete(id))?;
        self.commit(ledger, [Record::Group(record)])
    }

    pub fn group_configs(&self, id: &str) -> ConfigMap {
        self.inspect(|state| state.groups.configs.get(id).cloned().unwrap_or_default())
    }

    pub fn set_group_configs(&self, id: &str, configs: ConfigMap) -> Result<(), ErrorCode> {
        let record = GroupRecord::Configs { group: id.to_owned(), configs };
        self.commit(&mut self.space.ledger.lock(), [Record::Group(record)])
    }
}
