//! How long a reassignment takes. Nothing is copied, so it is over at once unless a throttle is set.

use std::collections::HashMap;

use super::{BrokerSet, Placement};
use crate::common::configs::Layers;
use crate::server::broker::topic::Topic;
use crate::server::broker::{Broker, Space};

impl Topic {
    /// In bytes per second, if copying the partition to `adding` is throttled.
    pub fn copy_rate(&self, leader: Option<i32>, adding: BrokerSet, layers: &Layers) -> Option<u64> {
        let rate = |side: &str, id: i32| {
            let throttled =
                self.record.overrides.configs.get(&format!("{side}.replication.throttled.replicas"))?;
            let rate: u64 = layers.of_broker(id).get(&format!("{side}.replication.throttled.rate"));
            (!throttled.is_empty() && rate < i64::MAX as u64).then_some(rate)
        };
        adding
            .iter()
            .filter_map(|id| rate("follower", id))
            .chain(leader.and_then(|id| rate("leader", id)))
            .min()
    }
}

impl Broker {
    pub(in crate::server::broker) fn watch_reassignments(&self) {
        self.nodes.start_watching(self.now_ms());
    }

    /// Returns whether the space had any. The partitions that go to one broker share its throttle.
    pub(super) fn advance_reassignments(&self, space: &Space, elapsed_ms: i64) -> bool {
        let (mut topics, layers, conditions) = (space.topics(), space.layers(), self.nodes.conditions());
        topics.retain(|topic| topic.placements.iter().any(|placement| placement.reassignment.is_some()));
        let mut copied_bytes: HashMap<i32, u64> = HashMap::new();
        self.move_leaders(space, &topics, |topic, _, Placement { leader, reassignment, .. }| {
            let Some(reassignment) = reassignment.as_mut().filter(|_| leader.is_some()) else { return };
            let working = reassignment.adding - conditions.fenced - conditions.hung - conditions.lagging;
            let Some(receiver) = working.iter().next() else { return };
            let allowed = topic
                .copy_rate(*leader, working, &layers)
                .map_or(u64::MAX, |rate| rate.saturating_mul(elapsed_ms.max(0) as u64) / 1000);
            let copied = copied_bytes.entry(receiver).or_default();
            let step = allowed.saturating_sub(*copied).min(reassignment.bytes_left);
            (*copied, reassignment.bytes_left) = (*copied + step, reassignment.bytes_left - step);
        });
        !topics.is_empty()
    }
}
