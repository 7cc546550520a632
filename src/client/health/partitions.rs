//! Partitions that are offline, short of replicas, being moved or badly placed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{MIN_IN_SYNC, Remedy, Report, Severity, Survey, about_topics, some_of};
use crate::client::kafka::Partition;
use crate::common::units::count_of;

/// The worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trouble {
    Offline,
    UnderMinimum,
    AtMinimum,
    UnderReplicated,
}

/// `adding` are the replicas that a move has yet to fill, which are no sign of trouble.
fn trouble_of(partition: &Partition, adding: &[i32], minimum: Option<usize>) -> Option<Trouble> {
    let missing =
        partition.replicas.iter().filter(|id| !partition.in_sync.contains(id) && !adding.contains(id));
    match (partition.in_sync.len(), minimum) {
        _ if partition.is_offline() => Some(Trouble::Offline),
        _ if missing.count() == 0 => None,
        (in_sync, Some(minimum)) if in_sync < minimum => Some(Trouble::UnderMinimum),
        (in_sync, Some(minimum)) if in_sync == minimum => Some(Trouble::AtMinimum),
        _ => Some(Trouble::UnderReplicated),
    }
}

pub fn check(survey: &Survey, report: &mut Report) {
    let moving = HashMap::<_, _>::from_iter(
        survey.moves.iter().map(|one| ((one.target.topic.as_str(), one.target.partition), &one.adding[..])),
    );
    let (mut troubled, mut off_preferred) = (BTreeMap::<(Trouble, bool, &str), Vec<&Partition>>::new(), 0);
    for topic in &survey.listing.topics {
        let minimum = survey.config(&topic.name, MIN_IN_SYNC).and_then(|value| value.parse().ok());
        for partition in &topic.partitions {
            let adding = moving.get(&(topic.name.as_str(), partition.number));
            if let Some(trouble) = trouble_of(partition, adding.copied().unwrap_or_default(), minimum) {
                troubled.entry((trouble, topic.is_internal, &topic.name)).or_default().push(partition);
            }
            let could_lead = |first: &i32| {
                *first != partition.leader && partition.in_sync.contains(first) && !partition.is_offline()
            };
            off_preferred +=
                usize::from(adding.is_none() && partition.replicas.first().is_some_and(could_lead));
        }
    }
    for ((trouble, _, topic), partitions) in troubled {
        let (severity, kind, meaning) = match trouble {
            Trouble::Offline => {
                (Severity::Critical, "offline", "no leader, so nothing can be read or written")
            }
            Trouble::UnderMinimum => (
                Severity::Critical,
                "under-min-isr",
                "fewer replicas in sync than min.insync.replicas, so writes with acks=all fail",
            ),
            Trouble::AtMinimum => (
                Severity::Warning,
                "at-min-isr",
                "just enough replicas in sync. Writes work, and fail if one more is lost",
            ),
            Trouble::UnderReplicated => {
                (Severity::Warning, "under-replicated", "a replica is out of sync. Reads and writes work")
            }
        };
        let out = partitions
            .iter()
            .flat_map(|one| one.replicas.iter().filter(|id| one.is_offline() || !one.in_sync.contains(id)));
        let (numbers, out) = (some_of(partitions.iter().map(|one| one.number)), BTreeSet::from_iter(out));
        let (partitions, brokers) = (
            if partitions.len() == 1 { "Partition" } else { "Partitions" },
            if out.len() == 1 { "broker" } else { "brokers" },
        );
        report.add(
            severity,
            kind,
            topic,
            format!("{partitions} {numbers}: {meaning}. Check {brokers} {}.", some_of(out)),
            Some(Remedy::Topic(topic.to_owned())),
        );
    }
    if !survey.moves.is_empty() {
        let text = format!("A move is under way: {}.", some_of(survey.moves.iter().map(|one| one.name())));
        report.add(
            Severity::Info,
            "moving",
            count_of(survey.moves.len(), "partition"),
            text,
            Some(Remedy::Moves),
        );
    }
    if off_preferred > 0 {
        let text = "The preferred leader is in sync but does not lead, so other brokers carry its load. This is usual after a restart.";
        report.add(
            Severity::Info,
            "leader-not-preferred",
            count_of(off_preferred, "partition"),
            text.to_owned(),
            Some(Remedy::Elect),
        );
    }
    check_racks(survey, report);
}

fn check_racks(survey: &Survey, report: &mut Report) {
    let racks = HashMap::<i32, &String>::from_iter(
        survey.listing.nodes.iter().filter_map(|node| Some((node.id, node.rack.as_ref()?))),
    );
    if BTreeSet::from_iter(racks.values()).len() < 2 {
        return;
    }
    let is_in_one_rack = |Partition { replicas, .. }: &Partition| {
        replicas.len() > 1
            && racks
                .get(&replicas[0])
                .is_some_and(|first| replicas.iter().all(|id| racks.get(id) == Some(first)))
    };
    let names = Vec::from_iter(
        survey
            .listing
            .topics
            .iter()
            .filter(|topic| topic.partitions.iter().any(is_in_one_rack))
            .map(|topic| topic.name.as_str()),
    );
    if let Some((subject, first)) = about_topics(&names) {
        let text = format!(
            "All replicas of a partition lie in one rack, so it is offline if that rack fails: {}.",
            some_of(&names)
        );
        report.add(Severity::Warning, "one-rack", subject, text, Some(Remedy::Topic(first.to_owned())));
    }
}
