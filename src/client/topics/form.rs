//! The form that creates a topic.

use super::requests::NewTopic;
use crate::client::configs::parse_retention;
use crate::client::kafka::Listing;
use crate::common::configs::{
    CLEANUP_POLICY, CleanupPolicy, ConfigMap, PlanLimits, RETENTION_MS, check_topic_name_rules,
};
use crate::common::units::count_of;

pub struct TopicForm {
    pub name: String,
    pub partitions: String,
    /// A blank replication factor, retention or policy is inherited, so that a new topic has no override that
    /// nobody asked for.
    pub replication_factor: String,
    pub retention: String,
    pub policy: Option<CleanupPolicy>,
}

impl Default for TopicForm {
    fn default() -> Self {
        Self {
            name: String::new(),
            partitions: "1".to_owned(),
            replication_factor: String::new(),
            retention: String::new(),
            policy: None,
        }
    }
}

/// What counts against a quota: everything but the broker's own topics.
pub fn partitions_used(listing: &Listing) -> i64 {
    listing.topics.iter().filter(|topic| !topic.is_internal).map(|topic| topic.partitions.len() as i64).sum()
}

/// A topic's new partition count, where it has `current` now.
pub fn parse_partitions(
    text: &str,
    current: i32,
    listing: &Listing,
    limits: Option<&PlanLimits>,
) -> Result<i32, String> {
    let total = text.trim().parse::<i32>().ok().filter(|total| *total > current);
    let total = total.ok_or_else(|| format!("Give a whole number of at least {}", current + 1))?;
    match limits.map(|limits| (limits.partitions_max - partitions_used(listing)).max(0)) {
        Some(0) => Err("The space is full. Delete a topic, or switch to plain Kafka".to_owned()),
        Some(free) if i64::from(total - current) > free => Err(format!(
            "The space has room for {}. Delete a topic, or switch to plain Kafka",
            count_of(free, "more partition")
        )),
        _ => Ok(total),
    }
}

impl TopicForm {
    pub fn checked_name(&self, listing: &Listing, limits: Option<&PlanLimits>) -> Result<&str, String> {
        let name = self.name.trim();
        check_topic_name_rules(name)?;
        match limits {
            _ if listing.topic(name).is_some() => Err("A topic with this name exists already".to_owned()),
            Some(limits) if name.len() > limits.name_length_max => Err(format!(
                "The Message Hub plan allows {} characters, and this has {}",
                limits.name_length_max,
                name.len()
            )),
            _ => Ok(name),
        }
    }

    pub fn checked_replication_factor(&self) -> Result<Option<i16>, String> {
        match self.replication_factor.trim() {
            "" => Ok(None),
            text => text
                .parse()
                .ok()
                .filter(|factor| *factor > 0)
                .map(Some)
                .ok_or_else(|| "Give a whole number of at least 1".to_owned()),
        }
    }

    pub fn uses_retention(&self) -> bool {
        self.policy != Some(CleanupPolicy::COMPACT)
    }

    pub fn checked_retention(&self, limits: Option<&PlanLimits>) -> Result<Option<i64>, String> {
        let is_given = self.uses_retention() && !self.retention.trim().is_empty();
        is_given.then(|| parse_retention(&self.retention, limits)).transpose()
    }

    pub fn request(&self, listing: &Listing, limits: Option<&PlanLimits>) -> Result<NewTopic, String> {
        let mut configs = ConfigMap::new();
        configs.extend(self.policy.map(|policy| (CLEANUP_POLICY.to_owned(), policy.as_str().to_owned())));
        configs.extend(self.checked_retention(limits)?.map(|ms| (RETENTION_MS.to_owned(), ms.to_string())));
        Ok(NewTopic {
            name: self.checked_name(listing, limits)?.to_owned(),
            partitions: parse_partitions(&self.partitions, 0, listing, limits)?,
            replication_factor: self.checked_replication_factor()?,
            configs,
        })
    }
}
