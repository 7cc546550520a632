//! Brokers that are down, nearly full, or carry more than their share.

use super::{Remedy, Report, Severity, Survey};
use crate::client::kafka::Cluster;
use crate::common::limits::MIB;
use crate::common::units::{count_of, format_count, format_size};

const DISK_WARNING_PERCENT: u64 = 85;
const DISK_CRITICAL_PERCENT: u64 = 95;
const LOCAL_DISK_FREE_BYTES_MIN: u64 = 1024 * MIB as u64;
/// Smaller differences between brokers are not worth a move.
const SKEW_PARTITIONS_MIN: u64 = 10;
const SKEW_BYTES_MIN: u64 = 1024 * MIB as u64;

pub fn check(cluster: &Cluster, Survey { listing, moves, .. }: &Survey, report: &mut Report) {
    let loads = listing.health().loads;
    for (id, (_, held)) in &loads {
        let subject = format!("Broker {id}");
        if let Some(reason) = listing.unresponsive.get(id) {
            let text = format!(
                "It does not answer, and the cluster has not noticed yet, so its partitions may be out of reach. {reason}"
            );
            report.add(Severity::Critical, "broker-not-answering", subject, text, Some(Remedy::Brokers));
        } else if listing.address_of(*id).is_none() {
            let text = format!(
                "It is down, and holds {}. Start it, or drain it if it is gone for good.",
                count_of(*held, "replica")
            );
            report.add(Severity::Warning, "broker-down", subject, text, Some(Remedy::Brokers));
        }
    }
    let answers = report.checked("The disks", cluster.disks()).unwrap_or_default();
    let failure = answers
        .iter()
        .filter(|(id, _)| !listing.unresponsive.contains_key(id))
        .find_map(|(_, disk)| disk.clone().err());
    report.checked("The disks", failure.map_or(Ok(()), Err));
    let disks = Vec::from_iter(answers.iter().filter_map(|(id, disk)| Some((*id, disk.as_ref().ok()?))));
    for (id, disk) in &disks {
        if disk.offline_dirs > 0 {
            let text = format!(
                "{} cannot be used, and its replicas there are offline. Repair the disk, and restart the broker.",
                count_of(disk.offline_dirs, "log folder")
            );
            report.add(
                Severity::Critical,
                "disk-offline",
                format!("Broker {id}"),
                text,
                Some(Remedy::Brokers),
            );
        }
    }
    let fullest = disks.iter().filter_map(|(id, disk)| Some((*id, disk.fullest?)));
    if cluster.capabilities().is_local {
        fullest.take(1).for_each(|(_, (_, free))| check_own_disk(free, report));
    } else {
        fullest.for_each(|(id, sizes)| check_disk(id, sizes, report));
    }
    // While a broker is away or partitions move, the load says nothing about the plan. Spare brokers are meant to be idle.
    if loads.len() > listing.nodes.len() || !moves.is_empty() || cluster.capabilities().has_spare_brokers {
        return;
    }
    let led = Vec::from_iter(loads.iter().map(|(id, (led, _))| (*id, *led as u64)));
    let held = Vec::from_iter(loads.iter().map(|(id, (_, held))| (*id, *held as u64)));
    let stored = Vec::from_iter(disks.iter().map(|(id, disk)| (*id, disk.log_bytes)));
    let mut partitions = listing.topics.iter().flat_map(|topic| &topic.partitions);
    let is_misled = partitions.any(|partition| partition.replicas.first() != Some(&partition.leader));
    let counted: fn(u64) -> String = format_count;
    for (kind, what, amounts, least, format, remedy) in [
        ("leader-skew", "leaders", led, SKEW_PARTITIONS_MIN, counted, is_misled.then_some(Remedy::Elect)),
        ("replica-skew", "replicas", held, SKEW_PARTITIONS_MIN, counted, Some(Remedy::Balance)),
        ("disk-skew", "of logs", stored, SKEW_BYTES_MIN, format_size, Some(Remedy::Balance)),
    ] {
        let (most, fewest) = (
            amounts.iter().max_by_key(|(_, amount)| *amount),
            amounts.iter().min_by_key(|(_, amount)| *amount),
        );
        if let Some(((full, most), (empty, fewest))) =
            most.zip(fewest).filter(|((_, most), (_, fewest))| most - fewest >= least.max(fewest / 2))
        {
            let text =
                format!("It has {} {what}, and broker {empty} has {}.", format(*most), format(*fewest));
            report.add(Severity::Info, kind, format!("Broker {full}"), text, remedy);
        }
    }
}

fn check_disk(id: i32, (total, free): (u64, u64), report: &mut Report) {
    let percent = total.saturating_sub(free) / (total / 100).max(1);
    if percent >= DISK_WARNING_PERCENT {
        let severity = if percent >= DISK_CRITICAL_PERCENT { Severity::Critical } else { Severity::Warning };
        let text = format!(
            "A disk is {}% full, with {} free. Shorten a retention, or move partitions away.",
            percent.min(100),
            format_size(free)
        );
        report.add(severity, "disk-filling", format!("Broker {id}"), text, Some(Remedy::Brokers));
    }
}

/// The sandbox's brokers share one disk with all the user's other files, so its percentage says nothing.
fn check_own_disk(free: u64, report: &mut Report) {
    if free < LOCAL_DISK_FREE_BYTES_MIN {
        let text = format!(
            "Its disk has only {} free. Delete topics, snapshots or other files on this computer.",
            format_size(free)
        );
        report.add(Severity::Critical, "disk-filling", "The sandbox".to_owned(), text, Some(Remedy::Brokers));
    }
}

#[test]
fn a_cluster_is_judged_by_the_share_of_its_disk_and_the_sandbox_by_what_is_left() {
    const GIB: u64 = 1 << 30;
    let mut report = Report::default();
    [16, 15, 5].into_iter().for_each(|free| check_disk(1, (100 * GIB, free * GIB), &mut report));
    [GIB, GIB - 1].into_iter().for_each(|free| check_own_disk(free, &mut report));
    let found = Vec::from_iter(report.findings.iter().map(|one| (one.severity, one.subject.as_str())));
    assert_eq!(
        found,
        [
            (Severity::Warning, "Broker 1"),
            (Severity::Critical, "Broker 1"),
            (Severity::Critical, "The sandbox")
        ]
    );
}
