//! Partitions that are offline, short of replicas, being moved or badly placed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Remedy, Report, Severity, Survey, about_topics, some_of};
use crate::client::kafka::{Partition, Topic, check_brokers};
use crate::common::units::count_of;

/// What is wrong with a partition's replicas, the worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shortage {
    Offline,
    UnderMinimum,
    AtMinimum,
    UnderReplicated,
}

impl Shortage {
    pub fn of(topic: &Topic, partition: &Partition) -> Option<Self> {
        match (partition.in_sync.len(), topic.min_in_sync) {
            _ if partition.is_offline() => Some(Self::Offline),
            _ if !partition.is_under_replicated() => None,
            (in_sync, Some(minimum)) if in_sync < minimum => Some(Self::UnderMinimum),
            (in_sync, Some(minimum)) if in_sync == minimum => Some(Self::AtMinimum),
            _ => Some(Self::UnderReplicated),
        }
    }

    pub fn worst_in(topic: &Topic) -> Option<Self> {
        topic.partitions.iter().filter_map(|partition| Self::of(topic, partition)).min()
    }

    pub fn severity(self) -> Severity {
        if self <= Self::UnderMinimum { Severity::Critical } else { Severity::Warning }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Offline => "Offline",
            Self::UnderMinimum => "Writes fail",
            Self::AtMinimum => "At minimum",
            Self::UnderReplicated => "Under-replicated",
        }
    }

    /// Follows "has" or "have".
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Offline => "no leader, so nothing can be read or written there",
            Self::UnderMinimum => {
                "fewer replicas in sync than min.insync.replicas, so writes with acks=all fail"
            }
            Self::AtMinimum => {
                "just enough replicas in sync. Writes work, but will fail if one more replica is lost"
            }
            Self::UnderReplicated => "a replica that is out of sync. Reads and writes still work",
        }
    }

    fn kind(self) -> &'static str {
        ["offline", "under-min-isr", "at-min-isr", "under-replicated"][self as usize]
    }
}

pub(super) fn check(survey: &Survey, report: &mut Report) {
    let (mut short, mut off_preferred) = (BTreeMap::<(Shortage, bool, &str), Vec<&Partition>>::new(), 0usize);
    for topic in &survey.listing.topics {
        for partition in &topic.partitions {
            if let Some(shortage) = Shortage::of(topic, partition) {
                short.entry((shortage, topic.is_internal, &topic.name)).or_default().push(partition);
            }
            let could_lead = |first: &i32| {
                *first != partition.leader && partition.in_sync.contains(first) && !partition.is_offline()
            };
            off_preferred += usize::from(
                partition.adding.is_empty() && partition.replicas.first().is_some_and(could_lead),
            );
        }
    }
    for ((shortage, _, topic), partitions) in short {
        let advice = match shortage {
            Shortage::Offline => survey.listing.advice_for(partitions.iter().copied()),
            _ => check_brokers(partitions.iter().flat_map(|one| one.out_of_sync())),
        };
        let numbers = some_of(partitions.iter().map(|one| one.number));
        let subject = if partitions.len() == 1 {
            format!("Partition {numbers} has")
        } else {
            format!("Partitions {numbers} have")
        };
        let text = format!("{subject} {}. {advice}", shortage.meaning());
        report.add(shortage.severity(), shortage.kind(), topic, text, Some(Remedy::Topic(topic.to_owned())));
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
    let is_in_one_rack = |Partition { replicas, adding, .. }: &&Partition| {
        replicas.len() > 1
            && adding.is_empty()
            && racks
                .get(&replicas[0])
                .is_some_and(|first| replicas.iter().all(|id| racks.get(id) == Some(first)))
    };
    let crowded = Vec::from_iter(survey.listing.topics.iter().flat_map(|topic| {
        topic.partitions.iter().filter(is_in_one_rack).map(|one| (topic.name.as_str(), one.number))
    }));
    let mut names = Vec::from_iter(crowded.iter().map(|(name, _)| *name));
    names.dedup();
    if let Some((subject, first)) = about_topics(&names) {
        let text = format!(
            "A partition whose replicas are all in one rack goes offline if that rack fails: {}.",
            some_of(crowded.iter().map(|(name, number)| format!("{name}-{number}")))
        );
        report.add(Severity::Warning, "one-rack", subject, text, Some(Remedy::Topic(first.to_owned())));
    }
}
