//! Adjusting topics to a plan's limits. Topics keep their retention and size when a space changes its plan,
//! until the user applies these adjustments.

use super::draft::{ConfigDraft, Edit};
use super::review::Proposal;
use crate::client::kafka::{ConfigChange, Listing, Resource, Topic};
use crate::common::configs::{
    CLEANUP_POLICY, CleanupPolicy, PlanLimits, RETENTION_BYTES, RETENTION_MS, is_streams_topic,
};
use crate::common::units::{format_duration, format_size};

pub struct PlanAdjustment<'a> {
    pub topic: &'a Topic,
    /// The topic's new limits, in words.
    pub effects: Vec<String>,
    changes: Vec<ConfigChange>,
}

impl PlanAdjustment<'_> {
    pub fn proposal(&self) -> Proposal {
        let mut draft = ConfigDraft::default();
        for change in &self.changes {
            draft.put(&change.name, change.value.clone().map_or(Edit::Reset, Edit::Pin));
        }
        Proposal { resource: Resource::Topic(self.topic.name.clone()), draft }
    }
}

/// An adjustment for each topic that exceeds the plan's limits.
pub fn plan_adjustments<'a>(
    listing: &'a Listing,
    limits: &PlanLimits,
) -> impl Iterator<Item = PlanAdjustment<'a>> {
    listing.topics.iter().filter(|topic| !topic.is_internal).filter_map(|topic| adjust(topic, limits))
}

fn adjust<'a>(topic: &'a Topic, limits: &PlanLimits) -> Option<PlanAdjustment<'a>> {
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
    (!effects.is_empty()).then_some(PlanAdjustment { topic, effects, changes })
}
