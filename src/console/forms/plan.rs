//! Bringing topics under a plan. A move to it leaves them their retention and size, which the
//! person may then give up.

use crate::cluster::{ConfigChange, Listing, Resource, Topic};
use crate::configs::units::{format_duration, format_size};
use crate::configs::{
    CLEANUP_POLICY, CleanupPolicy, PlanLimits, RETENTION_BYTES, RETENTION_MS, is_streams_topic,
};

pub struct Tightening<'a> {
    pub topic: &'a Topic,
    /// In words, what it gets.
    pub effects: Vec<String>,
    changes: Vec<ConfigChange>,
}

impl Tightening<'_> {
    pub fn request(&self) -> (Resource, Vec<ConfigChange>) {
        (Resource::Topic(self.topic.name.clone()), self.changes.clone())
    }
}

/// For each topic that has more than the plan gives.
pub fn tightenings<'a>(listing: &'a Listing, limits: &PlanLimits) -> impl Iterator<Item = Tightening<'a>> {
    listing.topics.iter().filter(|topic| !topic.is_internal).filter_map(|topic| tighten(topic, limits))
}

fn tighten<'a>(topic: &'a Topic, limits: &PlanLimits) -> Option<Tightening<'a>> {
    let cleanup = topic.cleanup?;
    let (mut effects, mut changes) = (Vec::new(), Vec::new());
    let mut change = |name: &str, value: Option<&str>| {
        changes.push(ConfigChange { name: name.to_owned(), value: value.map(str::to_owned) })
    };
    if cleanup.retention_bytes != limits.partition_bytes_max || cleanup.policy == CleanupPolicy::COMPACT {
        effects.push(format!("at most {} in a partition", format_size(limits.partition_bytes_max as u64)));
        change(RETENTION_BYTES, None);
    }
    let may_keep_all = cleanup.policy.compact || is_streams_topic(&topic.name);
    if cleanup.policy == CleanupPolicy::COMPACT {
        change(CLEANUP_POLICY, Some(CleanupPolicy::BOTH.as_str()));
        change(RETENTION_MS, Some("-1"));
    } else if !(limits.allows_retention(cleanup.retention_ms) || cleanup.retention_ms < 0 && may_keep_all) {
        let nearest =
            limits.nearest_retention(if cleanup.retention_ms < 0 { i64::MAX } else { cleanup.retention_ms });
        effects.push(format!("a retention of {}", format_duration(nearest)));
        change(RETENTION_MS, Some(&nearest.to_string()));
    }
    (!effects.is_empty()).then_some(Tightening { topic, effects, changes })
}
