//! The plans: what a space allows, and how it rewrites what a topic asks for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    CLEANUP_POLICY, CleanupPolicy, ConfigMap, Layers, RETENTION_BYTES, RETENTION_MS, SEGMENT_BYTES, Setting,
    topic_key,
};
use crate::common::units::{DAY_MS, HOUR_MS, format_duration};

/// The rules that a space's topics follow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Plan {
    /// IBM Message Hub's limits: 100 partitions of 1 GiB, kept from an hour to 30 days.
    MessageHub,
    /// Plain Kafka.
    #[default]
    Open,
}

impl std::fmt::Display for Plan {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::MessageHub => "message-hub",
            Self::Open => "open",
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlanLimits {
    pub name_length_max: usize,
    pub partitions_max: i64,
    pub retention_default_ms: i64,
    pub retention_min_ms: i64,
    pub retention_max_ms: i64,
    pub partition_bytes_max: i64,
    pub segment_bytes: i64,
    /// For each key.
    pub rest_requests_per_second: u32,
    pub rest_burst: u32,
}

impl Default for PlanLimits {
    fn default() -> Self {
        Self::MESSAGE_HUB
    }
}

impl PlanLimits {
    pub const MESSAGE_HUB: Self = Self {
        name_length_max: 100,
        partitions_max: 100,
        retention_default_ms: DAY_MS,
        retention_min_ms: HOUR_MS,
        retention_max_ms: 30 * DAY_MS,
        partition_bytes_max: 1 << 30,
        segment_bytes: 32 << 20,
        rest_requests_per_second: 100,
        rest_burst: 200,
    };

    /// Also scales the segment size, since the size cap deletes one segment at a time.
    pub fn with_partition_bytes(self, partition_bytes_max: i64) -> Self {
        let segment_bytes = (partition_bytes_max / 32).clamp(1 << 20, Self::MESSAGE_HUB.segment_bytes);
        Self { partition_bytes_max, segment_bytes, ..self }
    }

    pub fn check(&self) -> Result<(), String> {
        const YEARS_100_MS: i64 = 36_500 * DAY_MS;
        let retentions = [self.retention_min_ms, self.retention_default_ms, self.retention_max_ms];
        let rules = [
            (
                (1..=249).contains(&self.name_length_max),
                "The maximum length of a topic name must be 1 to 249 characters",
            ),
            ((1..=1_000_000).contains(&self.partitions_max), "The partition quota must be 1 to 1,000,000"),
            (
                retentions.iter().all(|ms| (HOUR_MS..=YEARS_100_MS).contains(ms) && ms % HOUR_MS == 0),
                "Each retention must be a whole number of hours, from 1 hour to 100 years",
            ),
            (
                retentions.is_sorted(),
                "The default retention must be between the minimum and the maximum retention",
            ),
            (self.partition_bytes_max >= 16 << 20, "The partition size must be at least 16 MiB"),
            ((1 << 20..=1 << 30).contains(&self.segment_bytes), "The segment size must be 1 MiB to 1 GiB"),
            (
                self.rest_requests_per_second > 0 && self.rest_burst > 0,
                "The REST rate and burst must be at least 1",
            ),
        ];
        rules.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, rule)| Err((*rule).to_owned()))
    }

    pub fn allows_retention(&self, ms: i64) -> bool {
        (self.retention_min_ms..=self.retention_max_ms).contains(&ms) && ms % HOUR_MS == 0
    }

    /// Clamped to the range, and rounded up to an hour.
    pub fn nearest_retention(&self, ms: i64) -> i64 {
        (ms.clamp(self.retention_min_ms, self.retention_max_ms) + HOUR_MS - 1) / HOUR_MS * HOUR_MS
    }

    /// `1 h to 30 days, in whole hours`.
    pub fn retention_range(&self) -> String {
        let [min, max] = [self.retention_min_ms, self.retention_max_ms].map(format_duration);
        format!("{min} to {max}, in whole hours")
    }
}

/// A plan with its numbers, as a space stores it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "kebab-case")]
pub enum PlanRules {
    MessageHub(PlanLimits),
    Open,
}

impl From<Plan> for PlanRules {
    fn from(plan: Plan) -> Self {
        match plan {
            Plan::MessageHub => Self::MessageHub(PlanLimits::MESSAGE_HUB),
            Plan::Open => Self::Open,
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{reason} {advice}", advice = Self::ADVICE)]
pub struct PlanViolation {
    pub setting: Setting,
    pub reason: String,
}

impl PlanViolation {
    pub const ADVICE: &str = "To lift this limit, move the space to the open plan (use hubdeck space set, or \
                              Change plan in the window).";

    fn new(setting: Setting, reason: String) -> Self {
        Self { setting, reason: reason + "." }
    }
}

/// A topic's own configs.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TopicOverrides {
    /// In force, and shown by describeConfigs.
    pub configs: ConfigMap,
    /// For each key that a plan rewrote, the value from before. Moving to the open plan restores that value.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    before_plan: BTreeMap<String, Option<String>>,
}

impl TopicOverrides {
    fn rewrite(&mut self, name: &str, value: String) {
        let before = self.configs.insert(name.to_owned(), value.clone());
        if before != Some(value) {
            self.before_plan.entry(name.to_owned()).or_insert(before);
        }
    }

    /// When a plan's limits are lowered, a topic keeps its earlier retention and size.
    pub fn keeping_higher_limits(&self, previous: &Layers, next: &Layers) -> Self {
        let mut kept = self.clone();
        for key in [RETENTION_MS, RETENTION_BYTES].into_iter().filter_map(topic_key) {
            let [had, gets] = [previous, next].map(|layers| layers.inherited(key).parse::<i64>().ok());
            if !kept.configs.contains_key(key.name) && gets < had {
                kept.rewrite(key.name, previous.inherited(key));
            }
        }
        kept
    }

    fn policy(&self) -> CleanupPolicy {
        self.configs.get(CLEANUP_POLICY).map_or(CleanupPolicy::DELETE, |value| CleanupPolicy::parse(value))
    }

    fn retention_ms(&self) -> Option<i64> {
        self.configs.get(RETENTION_MS)?.parse().ok()
    }
}

const FIXED_TOPIC_KEYS: [&str; 4] = [CLEANUP_POLICY, RETENTION_MS, RETENTION_BYTES, SEGMENT_BYTES];

impl PlanRules {
    pub fn plan(&self) -> Plan {
        match self {
            Self::MessageHub(_) => Plan::MessageHub,
            Self::Open => Plan::Open,
        }
    }

    pub fn limits(&self) -> Option<&PlanLimits> {
        match self {
            Self::MessageHub(limits) => Some(limits),
            Self::Open => None,
        }
    }

    /// How many brokers a space shows. Message Hub's clients count on finding three.
    pub fn broker_count(&self, configured: i32) -> i32 {
        if self.limits().is_some() { configured.max(3) } else { configured }
    }

    /// Its name and numbers, in a line.
    pub fn summary(&self) -> String {
        let Some(limits) = self.limits() else { return "open: plain Kafka, with no quota".to_owned() };
        format!(
            "message-hub: {} of {}; retention {} ({}); topic names of up to {} characters; {} REST \
             requests a second, in bursts of up to {}",
            crate::common::units::count_of(limits.partitions_max, "partition"),
            crate::common::units::format_size(limits.partition_bytes_max as u64),
            format_duration(limits.retention_default_ms),
            limits.retention_range(),
            limits.name_length_max,
            limits.rest_requests_per_second,
            limits.rest_burst
        )
    }

    pub fn check(&self) -> Result<(), String> {
        self.limits().map_or(Ok(()), PlanLimits::check)
    }

    pub(super) fn broker_values(&self) -> ConfigMap {
        let Some(limits) = self.limits() else { return ConfigMap::new() };
        [
            ("log.retention.ms", limits.retention_default_ms),
            ("log.retention.bytes", limits.partition_bytes_max),
            ("log.segment.bytes", limits.segment_bytes),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_string()))
        .into()
    }

    pub fn fixes_broker_key(&self, name: &str) -> bool {
        self.limits().is_some()
            && FIXED_TOPIC_KEYS.into_iter().filter_map(topic_key).any(|key| key.family.contains(&name))
    }

    pub fn check_broker_key(&self, name: &str) -> Result<(), PlanViolation> {
        if self.fixes_broker_key(name) {
            return Err(PlanViolation::new(
                Setting::config(name),
                format!("The message-hub plan fixes {name}, so it cannot be set"),
            ));
        }
        Ok(())
    }

    /// Whether the user may choose this topic config's value.
    pub fn allows_setting(&self, topic: &str, name: &str) -> bool {
        self.limits().is_none()
            || name == CLEANUP_POLICY
            || name == RETENTION_MS
            || is_streams_topic(topic) && name != RETENTION_BYTES
    }

    pub fn check_name(&self, topic: &str) -> Result<(), PlanViolation> {
        match self.limits() {
            Some(limits) if topic.len() > limits.name_length_max => Err(PlanViolation::new(
                Setting::Name,
                format!(
                    "The message-hub plan allows topic names of at most {} characters, and this one has {}",
                    limits.name_length_max,
                    topic.len()
                ),
            )),
            _ => Ok(()),
        }
    }

    pub fn check_quota(&self, used: i64, added: i64) -> Result<(), PlanViolation> {
        match self.limits() {
            Some(limits) if used + added > limits.partitions_max => Err(PlanViolation::new(
                Setting::Partitions,
                format!(
                    "The message-hub plan allows {} partitions per space; {used} are in use, and the request is for \
                     {added} more. Delete a topic to free its partitions, or use another space",
                    limits.partitions_max
                ),
            )),
            _ => Ok(()),
        }
    }

    /// Checks the change from `current` to `wanted`, whose values are valid Kafka values.
    /// Unchanged keys are never refused, so a topic from a looser plan stays editable.
    pub fn admit(
        &self,
        topic: &str,
        current: &TopicOverrides,
        wanted: ConfigMap,
        layers: &Layers,
    ) -> Result<TopicOverrides, PlanViolation> {
        let mut next = TopicOverrides { configs: wanted, before_plan: current.before_plan.clone() };
        let policy_changed = next.policy() != current.policy();
        let retention_changed = next.retention_ms() != current.retention_ms();
        // Policy and retention are rewritten as a pair, so a change to one settles both.
        next.before_plan.retain(|name, _| match name.as_str() {
            CLEANUP_POLICY | RETENTION_MS => !policy_changed && !retention_changed,
            _ => next.configs.get(name) == current.configs.get(name),
        });
        let Some(limits) = self.limits() else { return Ok(next) };

        for (name, value) in &next.configs {
            let given = topic_key(name).map(|key| layers.inherited(key)).unwrap_or_default();
            if !self.allows_setting(topic, name)
                && current.configs.get(name) != Some(value)
                && *value != given
            {
                return Err(PlanViolation::new(
                    Setting::config(name),
                    format!(
                        "The message-hub plan fixes {name} at {given}, and {value} was asked for. Only \
                         {CLEANUP_POLICY} and {RETENTION_MS} can be set"
                    ),
                ));
            }
        }
        if policy_changed || retention_changed {
            admit_cleanup(limits, is_streams_topic(topic), &mut next, retention_changed)?;
        }
        Ok(next)
    }

    /// The overrides that a topic has once its space moves to this plan from `previous` layers.
    pub fn adopt(&self, current: &TopicOverrides, previous: &Layers) -> TopicOverrides {
        let mut next = current.clone();
        match self {
            Self::Open => {
                for (name, before) in std::mem::take(&mut next.before_plan) {
                    match before {
                        Some(value) => next.configs.insert(name, value),
                        None => next.configs.remove(&name),
                    };
                }
            }
            // The topic keeps the retention and size that it had, so the move deletes nothing.
            Self::MessageHub(_) => {
                for key in [CLEANUP_POLICY, RETENTION_MS, RETENTION_BYTES].into_iter().filter_map(topic_key) {
                    let inherited = previous.inherited(key);
                    if !next.configs.contains_key(key.name) && inherited != CleanupPolicy::DELETE.as_str() {
                        next.rewrite(key.name, inherited);
                    }
                }
            }
        }
        next
    }
}

fn admit_cleanup(
    limits: &PlanLimits,
    for_streams: bool,
    next: &mut TopicOverrides,
    retention_changed: bool,
) -> Result<(), PlanViolation> {
    let policy = next.policy();
    if !policy.delete && !policy.compact {
        return Err(PlanViolation::new(
            Setting::config(CLEANUP_POLICY),
            format!(
                "The message-hub plan needs {CLEANUP_POLICY} to be delete, compact or both, and it is empty"
            ),
        ));
    }
    if policy == CleanupPolicy::COMPACT {
        next.rewrite(CLEANUP_POLICY, CleanupPolicy::BOTH.as_str().to_owned());
        next.rewrite(RETENTION_MS, "-1".to_owned());
        return Ok(());
    }
    match next.retention_ms() {
        None => {}
        Some(-1) if policy.compact => {}
        // Back from compaction to deletion: the plan had set the -1.
        Some(-1) if !retention_changed => {
            next.configs.remove(RETENTION_MS);
        }
        Some(-1) if for_streams => {}
        Some(ms) if limits.allows_retention(ms) || !retention_changed => {}
        Some(ms) if for_streams => next.rewrite(RETENTION_MS, limits.nearest_retention(ms).to_string()),
        Some(ms) => {
            return Err(PlanViolation::new(
                Setting::config(RETENTION_MS),
                format!(
                    "Invalid retention.ms specified. The allowed range is [{}..{}] on the message-hub plan ({}), \
                     and {ms} was asked for",
                    limits.retention_min_ms,
                    limits.retention_max_ms,
                    limits.retention_range()
                ),
            ));
        }
    }
    Ok(())
}

/// Whether Kafka Streams would give one of its own topics this name.
pub fn is_streams_topic(topic: &str) -> bool {
    let topic = topic.to_ascii_lowercase();
    let joins = ["-subscription-registration", "-subscription-response"];
    topic.ends_with("-changelog")
        || topic.ends_with("-repartition")
        || topic.ends_with("-topic") && joins.iter().any(|part| topic.contains(part))
}

#[cfg(test)]
mod tests;
