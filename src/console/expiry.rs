//! Saying what a cut in retention would expire.

use crate::cluster::{Cluster, Excess, Resource};
use crate::configs::units::{count_of, format_count};

const TOPICS_NAMED_MAX: usize = 3;

/// `None` if neither limit is lowered.
pub(super) fn warning(
    cluster: &Cluster,
    resource: &Resource,
    (age_ms, bytes): (Option<i64>, Option<i64>),
) -> Option<String> {
    age_ms.or(bytes)?;
    let before_ms = age_ms.map(|age_ms| jiff::Timestamp::now().as_millisecond().saturating_sub(age_ms));
    let is_topic = matches!(resource, Resource::Topic(_));
    Some(match cluster.excess(resource, before_ms, bytes.map(|bytes| bytes as u64)) {
        Err(error) => format!("How many messages that expires could not be found out. {error}"),
        Ok(Excess { messages: 0, .. }) if is_topic => {
            "That expires none of the messages that it has now.".to_owned()
        }
        Ok(Excess { messages: 0, .. }) => {
            "That expires no message now, in the topics that this login can see.".to_owned()
        }
        Ok(Excess { messages, total, .. }) if is_topic => {
            format!("That expires about {} of its {}.", format_count(messages), count_of(total, "message"))
        }
        Ok(Excess { messages, topics, .. }) => {
            let named = topics[..topics.len().min(TOPICS_NAMED_MAX)].join(", ");
            let more = if topics.len() > TOPICS_NAMED_MAX { " and more" } else { "" };
            format!(
                "That expires about {} in {}: {named}{more}. Only the topics that this login can see are counted.",
                count_of(messages, "message"),
                count_of(topics.len(), "topic")
            )
        }
    })
}
