//! Which topics a trace searches.

use std::str::FromStr;

use regex::Regex;

use crate::client::kafka::{Cluster, Listing, Topic};

/// Names with `*` and `?` between commas, or a regular expression as in a consumer's subscription. A blank
/// pattern stands for all topics. Kafka's internal topics match only their exact names.
#[derive(Debug, Clone, Default)]
pub struct TopicPattern(Vec<(String, Regex)>);

impl FromStr for TopicPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let compile = |typed: &str, regex: String| match Regex::new(&format!("^(?:{regex})$")) {
            Ok(regex) => Ok((typed.to_owned(), regex)),
            Err(_) => Err(format!(
                "{typed} is not a valid pattern. Write names such as orders,payments-*, or a regular expression"
            )),
        };
        // A topic's name has none of these.
        if text.contains(['^', '$', '|', '(', '[', '{', '+', '\\']) {
            return Ok(Self(vec![compile(text.trim(), text.trim().to_owned())?]));
        }
        let names = text.split([',', ' ']).filter(|name| !name.is_empty());
        let wildcards =
            |name: &str| regex::escape(name).replace(r"\.\*", r"\*").replace(r"\*", ".*").replace(r"\?", ".");
        names.map(|name| compile(name, wildcards(name))).collect::<Result<_, _>>().map(Self)
    }
}

fn is_match((typed, regex): &(String, Regex), topic: &Topic) -> bool {
    if topic.is_internal { *typed == topic.name } else { regex.is_match(&topic.name) }
}

impl TopicPattern {
    pub fn matches(&self, topic: &Topic) -> bool {
        self.0.is_empty() && !topic.is_internal || self.0.iter().any(|part| is_match(part, topic))
    }

    /// Keeps the topics that match. A name that matches none is an error, since it is probably mistyped.
    pub fn choose(&self, topics: &mut Vec<Topic>) -> Result<(), String> {
        topics.retain(|topic| self.matches(topic));
        match self.0.iter().find(|part| !topics.iter().any(|topic| is_match(part, topic))) {
            Some((typed, _)) => Err(format!("No topic matches {typed}. Check its name.")),
            None => Ok(()),
        }
    }
}

/// Leaves out the topics that have no record from this time on, with one request to each broker. A topic
/// stays if any of its partitions did not answer.
pub fn retain_written_since(cluster: &Cluster, listing: &mut Listing, from: i64) {
    let offsets = cluster.offsets(listing, from.max(0), false).found;
    listing.topics.retain(|topic| {
        let offset = |number: &i32| offsets.get(&topic.name)?.get(number);
        topic.partitions.iter().any(|partition| offset(&partition.number).is_none_or(|offset| *offset >= 0))
    });
}
