//! Saying what a cut in retention would expire.

use super::expiry_estimate::ExpiryEstimate;
use crate::client::kafka::{Cluster, Resource};
use crate::common::units::{count_of, format_count};

const TOPICS_NAMED_MAX: usize = 3;
const GROUPS_NAMED_MAX: usize = 5;

/// How many messages a lower limit deletes at once.
pub enum Expiry {
    Nothing(&'static str),
    Warnings(Vec<String>),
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
    let estimate = match cluster.estimate_expiry(resource, before_ms, bytes.map(|bytes| bytes as u64)) {
        Ok(estimate) => estimate,
        Err(error) => {
            return Some(Expiry::Warnings(vec![format!(
                "Cannot estimate how many messages this change would delete. {error}"
            )]));
        }
    };
    let deleted = match &estimate {
        ExpiryEstimate { messages: 0, .. } if is_topic => {
            return Some(Expiry::Nothing("None of the topic's current messages is beyond the new limit."));
        }
        ExpiryEstimate { messages: 0, .. } => {
            return Some(Expiry::Nothing(
                "No current message is beyond the new limit, in the topics that this login can see.",
            ));
        }
        ExpiryEstimate { messages, total, .. } if is_topic => format!(
            "This change deletes about {} of the topic's {}.",
            format_count(*messages),
            count_of(*total, "message")
        ),
        ExpiryEstimate { messages, topics, .. } => {
            let named = topics[..topics.len().min(TOPICS_NAMED_MAX)].join(", ");
            let more = if topics.len() > TOPICS_NAMED_MAX { " and more" } else { "" };
            format!(
                "This change deletes about {} in {}: {named}{more}. Only the topics that this login can see are counted.",
                count_of(*messages, "message"),
                count_of(topics.len(), "topic")
            )
        }
    };
    Some(Expiry::Warnings([deleted].into_iter().chain(describe_unread(cluster, &estimate)).collect()))
}

fn describe_unread(cluster: &Cluster, estimate: &ExpiryEstimate) -> Option<String> {
    let unread = match estimate.unread_by(cluster) {
        Ok(unread) => Some(unread).filter(|unread| !unread.is_empty())?,
        Err(error) => {
            return Some(format!("It is not known whether every group has read these messages. {error}"));
        }
    };
    let named = unread
        .iter()
        .take(GROUPS_NAMED_MAX)
        .map(|(count, group)| format!("{group} loses about {}", format_count(*count)));
    let more = if unread.len() > GROUPS_NAMED_MAX { ", and so do others" } else { "" };
    Some(format!("Not every group has read these messages: {}{more}.", Vec::from_iter(named).join(", ")))
}
