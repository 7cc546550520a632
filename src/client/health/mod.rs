//! The answer to "is anything wrong?": findings, worst first.

mod activity;
mod brokers;
mod connectors;
mod partitions;
mod settings;

use std::collections::HashMap;

use serde::Serialize;

pub use partitions::Shortage;
pub use settings::setting_risks;

use crate::client::error::{ClusterError, ErrorKind};
use crate::client::groups::StuckWatch;
use crate::client::kafka::{Cluster, Listing, MIN_IN_SYNC};
use crate::client::moves::Moving;
use crate::common::configs::ConfigMap;
use crate::common::units::{count_of, format_count, some_of};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Clients fail now, or lose records.
    Critical,
    Warning,
    Info,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Critical => "critical",
            Self::Warning => "warning",
            Self::Info => "info",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    pub severity: Severity,
    /// For scripts, so it must never change.
    pub kind: &'static str,
    pub subject: String,
    pub text: String,
    #[serde(skip)]
    pub remedy: Option<Remedy>,
}

/// Where or how a finding is mended. The window offers a button for it, and the command line a command.
#[derive(Debug, Clone, PartialEq)]
pub enum Remedy {
    Brokers,
    Topic(String),
    TopicConfig(String),
    BrokerConfig(i32),
    Group(String),
    /// A Connect cluster's name, and the connector's.
    Connector(String, String),
    Moves,
    Elect,
    Balance,
    RaiseFactor(String),
    Abort {
        topic: String,
        partition: i32,
        first_offset: i64,
    },
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Report {
    pub findings: Vec<Finding>,
    /// A sentence for each check that could not be made.
    pub gaps: Vec<String>,
    /// A check failed for lack of an answer, and not of a permission. The cluster may be in trouble there.
    pub lacks_answers: bool,
    brokers: usize,
    topics: usize,
    groups: usize,
    may_be_partial: bool,
}

/// What several rules need.
struct Survey {
    listing: Listing,
    /// The few that the rules read, by topic.
    configs: HashMap<String, ConfigMap>,
    moves: Vec<Moving>,
}

impl Survey {
    fn config(&self, topic: &str, key: &str) -> Option<&str> {
        self.configs.get(topic)?.get(key).map(String::as_str)
    }
}

impl Report {
    fn add(
        &mut self,
        severity: Severity,
        kind: &'static str,
        subject: impl Into<String>,
        text: String,
        remedy: Option<Remedy>,
    ) {
        self.findings.push(Finding { severity, kind, subject: subject.into(), text, remedy });
    }

    /// A cluster that is too old for a check has nothing that it could find.
    fn checked<T>(&mut self, what: &str, outcome: Result<T, ClusterError>) -> Option<T> {
        if let Some(error) = outcome.as_ref().err().filter(|error| error.kind != ErrorKind::NotOffered) {
            self.gaps.push(format!("{what} could not be checked. {error}"));
            self.lacks_answers |= error.kind == ErrorKind::Unreachable;
        }
        outcome.ok()
    }

    pub fn describe_scope(&self) -> String {
        format!(
            "Checked {}, {} and {}{}.",
            count_of(self.brokers, "broker"),
            count_of(self.topics, "topic"),
            count_of(self.groups, "group"),
            if self.may_be_partial { ", which are all that this login can see" } else { "" }
        )
    }

    pub fn worst(&self) -> Option<Severity> {
        self.findings.first().map(|finding| finding.severity)
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }
}

/// Fails only if the cluster cannot even be listed. `stuck` carries over from the last check.
pub fn check(cluster: &Cluster, stuck: &mut StuckWatch) -> Result<Report, ClusterError> {
    let mut listing = cluster.list()?;
    cluster.add_figures(&mut listing, |_| false);
    let mut report = Report {
        brokers: listing.health().loads.len(),
        topics: listing.topics.len(),
        may_be_partial: cluster.capabilities().may_hide_topics,
        ..Report::default()
    };
    if listing.topics.is_empty() && cluster.capabilities().may_hide_topics {
        report.gaps.push(listing.coverage_note());
    }
    let names = Vec::from_iter(listing.topics.iter().map(|topic| topic.name.as_str()));
    let (configs, failure) = cluster.topic_values(&names, &settings::TOPIC_KEYS);
    report.checked("Some topics' settings", failure.map_or(Ok(()), Err));
    let moves = report.checked("Partition moves", cluster.list_moves()).unwrap_or_default();
    for topic in &mut listing.topics {
        topic.min_in_sync =
            configs.get(&topic.name).and_then(|configs| configs.get(MIN_IN_SYNC)?.parse().ok());
    }
    cluster.trends.keep_topics(|name| listing.topic(name).is_some());
    let survey = Survey { listing, configs, moves };

    // A broker that is down is the cause of what follows, so it comes first among equals.
    brokers::check(cluster, &survey, &mut report);
    partitions::check(&survey, &mut report);
    settings::check(cluster, &survey, &mut report);
    activity::check(cluster, &survey, stuck, &mut report);
    connectors::check(cluster, &mut report);
    let mut kinds = HashMap::new();
    report.findings.sort_by_cached_key(|finding| {
        let next = kinds.len();
        (finding.severity, *kinds.entry(finding.kind).or_insert(next))
    });
    Ok(report)
}

/// The subject of a finding about several topics, with the first one for its remedy.
fn about_topics<'a>(names: &[&'a str]) -> Option<(String, &'a str)> {
    let first = *names.first()?;
    Some((
        if names.len() == 1 { first.to_owned() } else { format!("{} topics", format_count(names.len())) },
        first,
    ))
}
