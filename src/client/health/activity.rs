//! Groups that are stuck, fall behind or lose records, transactions that hold them back, and topics that nobody uses.

use std::collections::{BTreeSet, HashSet};
use std::time::Instant;

use super::{Remedy, Report, Severity, Survey, about_topics, some_of};
use crate::client::error::ErrorKind;
use crate::client::groups::{Depth, Group, StuckWatch};
use crate::client::kafka::{Cluster, EARLIEST, LATEST, Listing, Topic};
use crate::client::transactions::Owner;
use crate::common::limits::GROUPS_PER_DESCRIBE_MAX;
use crate::common::units::{DAY_MS, count_of, format_age, format_duration};

/// A shorter rise of the lag may be a burst.
const FALLING_BEHIND_SECONDS: f64 = 55.0;
/// Of the retention, which a group's oldest unread record may use up before that is a finding.
const RETENTION_USED_PERCENT: i64 = 80;
/// Kafka's default `transaction.timeout.ms`. Healthy transactions end far sooner.
const TRANSACTION_OPEN_MS: i64 = 60_000;
const UNUSED_AFTER_MS: i64 = 7 * DAY_MS;

pub fn check(cluster: &Cluster, survey: &Survey, stuck: &mut StuckWatch, report: &mut Report) {
    let now_ms = jiff::Timestamp::now().as_millisecond();
    // Asking a broker that does not answer would take a time-out for each question.
    let mut listing = survey.listing.clone();
    listing.nodes.retain(|node| !survey.listing.unresponsive.contains_key(&node.id));
    check_transactions(cluster, &listing, now_ms, report);

    let Some(list) = report.checked("The groups", cluster.list_groups()) else { return };
    let (mut read, mut failure) = (BTreeSet::new(), list.gap.clone());
    for (_, outcome) in list
        .groups
        .chunks(GROUPS_PER_DESCRIBE_MAX)
        .flat_map(|chunk| cluster.describe_groups(chunk, Depth::Times))
    {
        match outcome {
            Ok(mut group) => {
                read.extend(
                    group.topics().into_iter().map(str::to_owned).chain(group.subscribed.iter().cloned()),
                );
                stuck.observe(&mut group, Instant::now());
                check_group(cluster, &group, survey, now_ms, report);
            }
            Err(error) if error.kind == ErrorKind::Missing => {}
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    let ids = HashSet::<&str>::from_iter(list.groups.iter().map(|group| group.id.as_str()));
    cluster.trends.keep_groups(|id| list.gap.is_some() || ids.contains(id));
    report.groups = ids.len();
    let sees_all = report.checked("Some groups", failure.map_or(Ok(()), Err)).is_some()
        && list.visibility_note().is_none();
    listing.topics.retain(|topic| sees_all && !topic.is_internal && !read.contains(&topic.name));
    check_unused(cluster, listing, now_ms, report);
}

fn check_group(cluster: &Cluster, group: &Group, survey: &Survey, now_ms: i64, report: &mut Report) {
    let Some(lag) = group.lag(None) else { return };
    let (id, is_active) = (&group.id, !group.members.is_empty());
    let mut add = |severity: Severity, kind: &'static str, text: String| {
        report.add(severity, kind, id, text, Some(Remedy::Group(id.clone())))
    };
    // A group without members may just have been retired.
    let severity = if is_active { Severity::Critical } else { Severity::Warning };
    lag.loss.explanations().for_each(|text| add(severity, "group-lost-records", text));
    let rise = cluster
        .trends
        .lag_trend(id)
        .filter(|trend| trend.growth > 0.0 && trend.seconds >= FALLING_BEHIND_SECONDS);
    if let Some(text) = group.describe_stuck(None) {
        add(severity, "group-stuck", text);
    } else if let Some(rise) = rise {
        add(
            Severity::Warning,
            "group-falling-behind",
            format!("The group is falling behind. {}", rise.describe()),
        );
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
            Owner::Ending { .. } => (
                Severity::Warning,
                "transaction-open",
                "It has been decided, but its markers are not written yet.".to_owned(),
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
fn check_unused(cluster: &Cluster, mut unread: Listing, now_ms: i64, report: &mut Report) {
    let recent = cluster.offsets(&unread, now_ms - UNUSED_AFTER_MS, false).found;
    let is_quiet = |topic: &Topic| {
        recent.get(&topic.name).is_some_and(|found| {
            found.values().filter(|offset| **offset < 0).count() == topic.partitions.len()
        })
    };
    unread.topics.retain(is_quiet);
    let ends = cluster.offsets(&unread, LATEST, false).found;
    unread.topics.retain(|topic| ends.get(&topic.name).is_some_and(|ends| ends.values().any(|end| *end > 0)));
    // A short retention may have removed what was written yesterday.
    let starts = cluster.offsets(&unread, EARLIEST, false).found;
    let names = unread.topics.iter().map(|topic| topic.name.as_str());
    let names = Vec::from_iter(
        names.filter(|name| starts.get(*name).is_some_and(|starts| Some(starts) != ends.get(*name))),
    );
    if let Some((subject, first)) = about_topics(&names) {
        let text = format!(
            "No record is newer than {}, and no group reads {}. A consumer without a group would not show here.",
            format_duration(UNUSED_AFTER_MS),
            some_of(&names)
        );
        report.add(Severity::Info, "unused", subject, text, Some(Remedy::Topic(first.to_owned())));
    }
}
