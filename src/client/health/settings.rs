//! Risky settings. The same rules warn when a topic is created and when a config is changed.

use std::collections::{BTreeMap, BTreeSet};

use super::{Remedy, Report, Severity, Survey, about_topics, some_of};
use crate::client::kafka::{Cluster, MIN_IN_SYNC, PolledRequest, Resource};
use crate::common::configs::{CLEANUP_POLICY, Entry, RETENTION_MS};
use crate::common::parallel::{Threads, map_on_threads};
use crate::common::units::format_size;

const UNCLEAN_ELECTION: &str = "unclean.leader.election.enable";
const THROTTLED: [&str; 2] =
    ["leader.replication.throttled.replicas", "follower.replication.throttled.replicas"];
pub(super) const TOPIC_KEYS: [&str; 6] =
    [MIN_IN_SYNC, UNCLEAN_ELECTION, CLEANUP_POLICY, RETENTION_MS, THROTTLED[0], THROTTLED[1]];
const COMPACTED_TOPICS: [&str; 2] = ["__consumer_offsets", "__transaction_state"];
/// What clients can tell apart, depending on which broker leads or coordinates.
const SHARED_KEYS: [&str; 12] = [
    "auto.create.topics.enable",
    "compression.type",
    "default.replication.factor",
    "inter.broker.protocol.version",
    "log.cleanup.policy",
    "log.retention.bytes",
    "log.retention.hours",
    "log.retention.ms",
    "message.max.bytes",
    MIN_IN_SYNC,
    "num.partitions",
    UNCLEAN_ELECTION,
];

/// The kind of each risk, and what it means. `factor` is `None` where the brokers are too few for it to matter.
pub fn setting_risks<'a>(
    topic: &str,
    factor: Option<usize>,
    value_of: impl Fn(&str) -> Option<&'a str>,
) -> Vec<(&'static str, &'static str)> {
    let minimum = value_of(MIN_IN_SYNC)
        .and_then(|value| value.trim().parse::<usize>().ok())
        .filter(|minimum| *minimum > 1);
    let rules = [
        (
            factor == Some(1),
            "one-replica",
            "A partition with one replica is offline whenever its broker is down, and is lost with that broker's disk",
        ),
        (
            minimum.zip(factor).is_some_and(|(minimum, factor)| minimum >= factor && factor > 1),
            "min-isr-too-high",
            "min.insync.replicas needs every replica, so writes with acks=all fail whenever one broker is down",
        ),
        (
            value_of(UNCLEAN_ELECTION).is_some_and(|value| value.trim().eq_ignore_ascii_case("true")),
            "unclean-election",
            "With unclean elections, a replica that is out of sync can lead, and acknowledged records are then lost",
        ),
        (
            COMPACTED_TOPICS.contains(&topic)
                && value_of(CLEANUP_POLICY).is_some_and(|policy| policy.contains("delete")),
            "internal-topic-expires",
            "With delete in its cleanup.policy, Kafka forgets the offsets of idle groups or the state of transactions",
        ),
    ];
    rules.into_iter().filter(|(applies, ..)| *applies).map(|(_, kind, meaning)| (kind, meaning)).collect()
}

pub(super) fn check(cluster: &Cluster, survey: &Survey, report: &mut Report) {
    let (listing, mut risky) = (&survey.listing, BTreeMap::<(&str, &str), Vec<&str>>::new());
    let has_choice = listing.health().loads.len() > 1;
    for topic in &listing.topics {
        let factor = topic.replication_factor().filter(|_| has_choice);
        for risk in setting_risks(&topic.name, factor, |key| survey.config(&topic.name, key)) {
            risky.entry(risk).or_default().push(&topic.name);
        }
    }
    for ((kind, meaning), names) in risky {
        let Some((subject, first)) = about_topics(&names) else { continue };
        let remedy = if kind == "one-replica" { Remedy::RaiseFactor } else { Remedy::TopicConfig };
        let text =
            if names.len() == 1 { format!("{meaning}.") } else { format!("{meaning}: {}.", some_of(&names)) };
        report.add(Severity::Warning, kind, subject, text, Some(remedy(first.to_owned())));
    }

    let answering = Vec::from_iter(
        listing.nodes.iter().map(|node| node.id).filter(|id| !listing.unresponsive.contains_key(id)),
    );
    let describe = |id: &i32| {
        cluster.cache.check_not_denied(&PolledRequest::BrokerConfigs)?;
        let entries = cluster.describe_configs(&Resource::Broker(*id));
        Ok((
            *id,
            entries.inspect_err(|error| cluster.cache.note_denial(PolledRequest::BrokerConfigs, error))?,
        ))
    };
    let described = map_on_threads(&answering, Threads::OnePerItem, describe).into_iter().collect();
    let brokers: Vec<(i32, Vec<Entry>)> =
        report.checked("The brokers' settings", described).unwrap_or_default();
    let value_at =
        |entries: &[Entry], key: &str| entries.iter().find(|entry| entry.name == key)?.value.clone();
    for key in SHARED_KEYS {
        let values = Vec::from_iter(brokers.iter().map(|(id, entries)| (id, value_at(entries, key))));
        if BTreeSet::from_iter(values.iter().map(|(_, value)| value)).len() > 1 {
            let each = values
                .iter()
                .map(|(id, value)| format!("{} on broker {id}", value.as_deref().unwrap_or("not set")));
            let text = format!(
                "The brokers disagree, so clients get different results from each: {}.",
                some_of(each)
            );
            report.add(
                Severity::Warning,
                "brokers-disagree",
                key,
                text,
                Some(Remedy::BrokerConfig(*values[0].0)),
            );
        }
    }

    let rate_at = |entries: &[Entry]| {
        THROTTLED
            .iter()
            .filter_map(|key| value_at(entries, &key.replace("replicas", "rate"))?.parse::<i64>().ok())
            .min()
    };
    let slowest =
        brokers.iter().filter_map(|(_, entries)| rate_at(entries)).min().filter(|rate| *rate < i64::MAX);
    let is_moving = |topic: &str| survey.moves.iter().any(|one| one.target.topic == topic);
    let is_throttled = |topic: &&str| {
        THROTTLED.iter().any(|key| survey.config(topic, key).is_some_and(|replicas| !replicas.is_empty()))
            && !is_moving(topic)
    };
    let names = Vec::from_iter(listing.topics.iter().map(|topic| topic.name.as_str()).filter(is_throttled));
    if let Some((rate, (subject, first))) = slowest.zip(about_topics(&names)) {
        let text = format!(
            "Nothing is being moved, but replication is still throttled to {}/s, so a broker that restarts may not catch up. Reset {} of {}.",
            format_size(rate.max(0) as u64),
            THROTTLED.join(" and "),
            some_of(&names)
        );
        report.add(
            Severity::Warning,
            "forgotten-throttle",
            subject,
            text,
            Some(Remedy::TopicConfig(first.to_owned())),
        );
    }
}
