//! Groups that are stuck, fall behind or lose records, transactions that hold them back, and topics that nobody uses.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::time::{Duration, Instant};

use super::{Remedy, Report, Severity, Survey, about_topics, some_of};
use crate::client::error::ErrorKind;
use crate::client::groups::{Depth, Group, StuckWatch};
use crate::client::kafka::{Cluster, EARLIEST, LATEST, Listing, Offsets, Topic};
use crate::client::transactions::Owner;
use crate::common::limits::GROUPS_PER_DESCRIBE_MAX;
use crate::common::units::{DAY_MS, count_of, format_age, format_count, format_duration};

/// A lag counts as growing once every look in this time has found it higher.
const TREND_SPAN: Duration = Duration::from_secs(60);
/// Of the retention, which a group's oldest unread record may use up before that is a finding.
const RETENTION_USED_PERCENT: i64 = 80;
/// Kafka's default `transaction.timeout.ms`. Healthy transactions end far sooner.
const TRANSACTION_OPEN_MS: i64 = 60_000;
const UNUSED_AFTER_MS: i64 = 7 * DAY_MS;

/// What earlier checks of a cluster have seen.
#[derive(Clone, Default)]
pub struct Memory {
    stuck: StuckWatch,
    /// By group, since its lag last failed to grow.
    lags: HashMap<String, VecDeque<(Instant, u64)>>,
}

impl Memory {
    /// By how much and for how long the lag has grown, if that is a trend.
    fn growth(&mut self, group: &str, lag: u64, now: Instant) -> Option<(u64, Duration)> {
        let looks = self.lags.entry(group.to_owned()).or_default();
        if looks.back().is_some_and(|(_, last)| lag <= *last) {
            looks.clear();
        }
        looks.truncate(1);
        looks.push_back((now, lag));
        let (since, first) = looks[0];
        (now - since >= TREND_SPAN).then(|| (lag - first, now - since))
    }
}

pub fn check(cluster: &Cluster, survey: &Survey, memory: &mut Memory, report: &mut Report) {
    let now_ms = jiff::Timestamp::now().as_millisecond();
    // Asking a broker that does not answer would take a time-out for each question.
    let mut listing = survey.listing.clone();
    listing.nodes.retain(|node| !survey.listing.unresponsive.contains_key(&node.id));
    check_transactions(cluster, &listing, now_ms, report);

    let Some(list) = report.checked("The groups", cluster.list_groups()) else { return };
    let (mut read, mut failure, mut lags) = (BTreeSet::new(), list.gap.clone(), HashMap::new());
    for (id, outcome) in list
        .groups
        .chunks(GROUPS_PER_DESCRIBE_MAX)
        .flat_map(|chunk| cluster.describe_groups(chunk, Depth::Times))
    {
        let Some(mut group) = outcome
            .map_err(|error| failure = failure.take().or((error.kind != ErrorKind::Missing).then_some(error)))
            .ok()
        else {
            continue;
        };
        read.extend(group.topics().into_iter().map(str::to_owned).chain(group.subscribed.iter().cloned()));
        check_group(&mut group, survey, memory, now_ms, report);
        lags.extend(memory.lags.remove_entry(&id));
    }
    (memory.lags, report.groups) = (lags, list.groups.len());
    let sees_all = report.checked("Some groups", failure.map_or(Ok(()), Err)).is_some()
        && list.visibility_note().is_none();
    listing.topics.retain(|topic| sees_all && !topic.is_internal && !read.contains(&topic.name));
    check_unused(cluster, &listing, now_ms, report);
}

fn check_group(group: &mut Group, survey: &Survey, memory: &mut Memory, now_ms: i64, report: &mut Report) {
    memory.stuck.observe(group, Instant::now());
    let Some(lag) = group.lag(None) else { return };
    let (id, is_active) = (&group.id, !group.members.is_empty());
    let mut add = |severity: Severity, kind: &'static str, text: String| {
        report.add(severity, kind, id, text, Some(Remedy::Group(id.clone())))
    };
    // A group without members may just have been retired.
    let severity = if is_active { Severity::Critical } else { Severity::Warning };
    lag.loss.explanations().for_each(|text| add(severity, "group-lost-records", text));
    let growth = memory.growth(id, lag.messages, Instant::now());
    if let Some(text) = group.describe_stuck(None) {
        add(severity, "group-stuck", text);
    } else if let Some((growth, time)) = growth {
        let text = format!(
            "The group is falling behind. Its lag has grown by {} in {}, to {}.",
            format_count(growth),
            format_age(time.as_millis() as i64),
            format_count(lag.messages)
        );
        add(Severity::Warning, "group-falling-behind", text);
    }
    let time_left = |topic: &str| {
        let retention_ms: i64 = survey.config(topic, "retention.ms")?.parse().ok().filter(|ms| *ms > 0)?;
        let age_ms = now_ms.saturating_sub(group.lag(Some(topic))?.oldest_unread?);
        let expires = survey.config(topic, "cleanup.policy")?.contains("delete")
            && age_ms >= retention_ms / 100 * RETENTION_USED_PERCENT;
        expires.then(|| format!("Its oldest unread record in {topic} is {} old, and the topic keeps records for {}. The group will lose records unless it catches up.", format_age(age_ms), format_duration(retention_ms)))
    };
    group
        .topics()
        .into_iter()
        .filter_map(time_left)
        .for_each(|text| add(Severity::Warning, "group-near-retention", text));
}

fn check_transactions(cluster: &Cluster, listing: &Listing, now_ms: i64, report: &mut Report) {
    for open in report.checked("Transactions", cluster.open_transactions(listing)).unwrap_or_default() {
        let age_ms = now_ms.saturating_sub(open.since_ms);
        let (severity, kind, outlook) = match &open.owner {
            Owner::Hanging => (
                Severity::Critical,
                "transaction-hanging",
                "No coordinator knows it, so it never ends by itself.".to_owned(),
            ),
            _ if age_ms < TRANSACTION_OPEN_MS => continue,
            Owner::Live { timeout_ms, .. } => (
                Severity::Warning,
                "transaction-open",
                format!(
                    "It has been open for {}, and times out after {}.",
                    format_age(age_ms),
                    format_duration((*timeout_ms).into())
                ),
            ),
            Owner::Unknown => (
                Severity::Warning,
                "transaction-open",
                format!("Its last record is {} old.", format_age(age_ms)),
            ),
        };
        let text = format!(
            "A transaction of {} holds back {} from consumers that read only committed records. {outlook}",
            open.producer(),
            count_of(open.held_back, "offset")
        );
        let subject = format!("{}-{}", open.topic, open.partition);
        report.add(
            severity,
            kind,
            subject,
            text,
            Some(Remedy::Abort {
                topic: open.topic,
                partition: open.partition,
                first_offset: open.first_offset,
            }),
        );
    }
}

/// `unread` has the topics that no group reads. A topic that never had a record may be new, and so does not count.
fn check_unused(cluster: &Cluster, unread: &Listing, now_ms: i64, report: &mut Report) {
    let [ends, recent] = [LATEST, now_ms - UNUSED_AFTER_MS].map(|time| cluster.offsets(unread, time, false));
    let starts = cluster.offsets(unread, EARLIEST, false);
    let is_unused = |topic: &&Topic| {
        let offsets = |found: &Offsets| {
            Vec::from_iter(found.found.get(&topic.name).into_iter().flat_map(|all| all.values().copied()))
        };
        let (recent, ends) = (offsets(&recent), offsets(&ends));
        // An empty topic's short retention may have removed what was written yesterday.
        recent.len() == topic.partitions.len()
            && recent.iter().all(|offset| *offset < 0)
            && offsets(&starts) != ends
    };
    let names = Vec::from_iter(unread.topics.iter().filter(is_unused).map(|topic| topic.name.as_str()));
    if let Some((subject, first)) = about_topics(&names) {
        let text = format!(
            "No record is newer than {}, and no group reads {}. A consumer without a group would not show here.",
            format_duration(UNUSED_AFTER_MS),
            some_of(&names)
        );
        report.add(Severity::Info, "unused", subject, text, Some(Remedy::Topic(first.to_owned())));
    }
}

#[test]
fn a_lag_is_a_trend_only_after_a_minute_of_growth_at_every_look() {
    let (mut memory, start) = (Memory::default(), Instant::now());
    let looks = [(0, 10), (30, 20), (60, 30), (90, 30), (120, 40), (150, 55)];
    let growth = looks.map(|(second, lag)| {
        memory.growth("g", lag, start + Duration::from_secs(second)).map(|(growth, _)| growth)
    });
    assert_eq!(growth, [None, None, Some(20), None, None, Some(25)]);
}
