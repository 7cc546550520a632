//! Saying what a cut in retention would expire.

use super::expiry_estimate::ExpiryEstimate;
use crate::client::kafka::{Cluster, Resource};
use crate::common::units::{count_of, format_count};

const TOPICS_NAMED_MAX: usize = 3;

/// How many messages a lower limit deletes at once.
pub enum Expiry {
    Nothing(&'static str),
    Warning(String),
}

/// `None` if neither limit is lowered.
pub fn estimate(
    cluster: &Cluster,
    resource: &Resource,
    (age_ms, bytes): (Option<i64>, Option<i64>),
) -> Option<Expiry> {
    age_ms.or(bytes)?;
    let before_ms = age_ms.map(|age_ms| jiff::Timestamp::now().as_millisecond().saturating_sub(age_ms));
    let is_topic = matches!(resource, Resource::Topic(_));
    Some(Expiry::Warning(
        match cluster.estimate_expiry(resource, before_ms, bytes.map(|bytes| bytes as u64)) {
            Err(error) => format!("Cannot estimate how many messages this change would delete. {error}"),
            Ok(ExpiryEstimate { messages: 0, .. }) if is_topic => {
                return Some(Expiry::Nothing(
                    "None of the topic's current messages is beyond the new limit.",
                ));
            }
            Ok(ExpiryEstimate { messages: 0, .. }) => {
                return Some(Expiry::Nothing(
                    "No current message is beyond the new limit, in the topics that this login can see.",
                ));
            }
            Ok(ExpiryEstimate { messages, total, .. }) if is_topic => {
                format!(
                    "This change deletes about {} of the topic's {}.",
                    format_count(messages),
                    count_of(total, "message")
                )
            }
            Ok(ExpiryEstimate { messages, topics, .. }) => {
                let named = topics[..topics.len().min(TOPICS_NAMED_MAX)].join(", ");
                let more = if topics.len() > TOPICS_NAMED_MAX { " and more" } else { "" };
                format!(
                    "This change deletes about {} in {}: {named}{more}. Only the topics that this login can see are counted.",
                    count_of(messages, "message"),
                    count_of(topics.len(), "topic")
                )
            }
        },
    ))
}
