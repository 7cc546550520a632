//! What Kafka's controller does when brokers come and go. Every change of a leader passes through here.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Conditions, Nodes, Placement};
use crate::common::control::BrokerState;
use crate::common::logging::log_rarely;
use crate::server::broker::topic::Topic;
use crate::server::broker::{Broker, Refusal, Space};

#[derive(Default)]
pub(super) struct Timers {
    /// By broker.
    hung_since_ms: BTreeMap<i32, i64>,
    checked_ms: i64,
    /// When leaders were last returned to their preferred brokers. `None` while there is nothing to watch.
    balanced_ms: Option<i64>,
}

impl Nodes {
    /// Has the periodic check run, until all is back in place.
    pub(super) fn start_watching(&self, now_ms: i64) {
        let mut timers = self.timers.lock();
        if timers.balanced_ms.is_none() {
            (timers.balanced_ms, timers.checked_ms) = (Some(now_ms), now_ms);
        }
    }
}

impl Broker {
    pub fn check_broker_id(&self, id: i32) -> Result<(), Refusal> {
        let total = Nodes::total(self.nodes.configured);
        let message = format!(
            "There is no broker {id}. Ids start at 1, and to have more brokers, start the sandbox with --brokers."
        );
        (1..=total).contains(&id).then_some(()).ok_or_else(|| Refusal::invalid_request(message))
    }

    /// The broker's sockets are the caller's business.
    pub fn set_broker_state(&self, id: i32, state: BrokerState) {
        let (_turn, nodes) = (self.admin.lock(), &self.nodes);
        if nodes.state(id) == state {
            return;
        }
        nodes.timers.lock().hung_since_ms.insert(id, self.now_ms());
        nodes.start_watching(self.now_ms());
        self.change_conditions(|Conditions { fenced, hung, lagging }| {
            fenced
                .set(id, state == BrokerState::Stopped || state == BrokerState::Hung && fenced.contains(id));
            hung.set(id, state == BrokerState::Hung);
            lagging.set(id, state == BrokerState::Lagging);
        });
    }

    fn change_conditions(&self, change: impl FnOnce(&mut Conditions)) {
        self.nodes.conditions.send_modify(change);
        self.spaces().iter().for_each(|space| self.settle(space, &space.topics()));
        self.activity.note_change();
    }

    /// Fences the brokers that have hung for too long, advances reassignments, and rebalances leaders.
    pub(in crate::server::broker) fn check_brokers(&self) {
        let Some(balanced_ms) = self.nodes.timers.lock().balanced_ms else { return };
        // The thread that calls this also syncs, and so must not wait for a snapshot.
        let Some(layers) = self.admin.try_lock() else { return };
        let (now_ms, conditions) = (self.now_ms(), self.nodes.conditions());
        let elapsed_ms = now_ms - std::mem::replace(&mut self.nodes.timers.lock().checked_ms, now_ms);
        for id in (conditions.hung - conditions.fenced).iter() {
            let since_ms = self.nodes.timers.lock().hung_since_ms[&id];
            if now_ms.abs_diff(since_ms) >= layers.get("broker.session.timeout.ms") {
                self.change_conditions(|conditions| conditions.fenced.set(id, true));
            }
        }
        let spaces = self.spaces();
        let reassigning = spaces.iter().filter(|space| self.advance_reassignments(space, elapsed_ms)).count();
        if now_ms.abs_diff(balanced_ms) / 1000 < layers.get("leader.imbalance.check.interval.seconds") {
            return;
        }
        for space in spaces.iter().filter(|_| layers.get("auto.leader.rebalance.enable")) {
            self.move_leaders(space, &space.topics(), |_, _, placement| {
                let _ = placement.elect_preferred();
            });
        }
        let is_at_rest = reassigning == 0 && conditions == Conditions::default();
        self.nodes.timers.lock().balanced_ms = (!is_at_rest).then_some(now_ms);
    }

    /// Call under the admin lock, after anything that bears on these topics' leaders or in-sync sets.
    pub(in crate::server::broker) fn settle(&self, space: &Space, topics: &[Arc<Topic>]) {
        self.move_leaders(space, topics, |_, _, _| {});
    }

    /// Applies `change` to every partition of `topics`, lets each settle, and publishes the outcome. The caller
    /// holds the admin lock.
    pub(in crate::server::broker) fn move_leaders(
        &self,
        space: &Space,
        topics: &[Arc<Topic>],
        mut change: impl FnMut(&Topic, usize, &mut Placement),
    ) {
        let (conditions, count) = (self.nodes.conditions(), space.broker_count());
        let (mut changed, mut highest_epoch) = (Vec::new(), 0);
        for topic in topics {
            let next = |(index, before): (usize, &Placement)| {
                let mut placement = if topic.broker_count == count {
                    before.clone()
                } else {
                    Placement::new(
                        self.nodes.replicas_of(count, topic.id, &topic.record, index as i32),
                        before.epoch,
                    )
                };
                change(topic, index, &mut placement);
                placement.settle(conditions, topic.rules_at(placement.leader));
                if placement.hand_back(self.nodes.configured) {
                    placement.settle(conditions, topic.rules_at(placement.leader));
                }
                let has_lost_replicas = !(before.replicas.all() - placement.replicas.all()).is_empty();
                if placement.leader != before.leader || has_lost_replicas {
                    placement.epoch += 1;
                    highest_epoch = highest_epoch.max(placement.epoch);
                }
                placement
            };
            let placements = Vec::from_iter(topic.placements.iter().enumerate().map(next));
            if placements != topic.placements || topic.broker_count != count {
                changed.push(Topic { placements, broker_count: count, ..Topic::clone(topic) });
            }
        }
        if let Err(error) = self.nodes.note_epoch(&self.files, highest_epoch) {
            log_rarely!(
                error,
                "the leader epoch could not be stored, so clients may need a restart after the sandbox's next start: {error}"
            );
        }
        for topic in changed {
            let topic = space.put_topic(topic);
            topic
                .partitions
                .iter()
                .zip(&topic.placements)
                .for_each(|(partition, placement)| partition.follow(placement));
            self.activity.note_change();
        }
    }
}
