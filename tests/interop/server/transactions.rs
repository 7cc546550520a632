//! Transactional producers and rebalancing consumers, while the sandbox is killed or its brokers come and go.

use std::collections::{BTreeMap, BTreeSet};

use crate::restarts::{Program, RestartableSandbox, eventually};
use crate::support::process::{hubdeck, run};
use crate::tools::{java_command, read_committed};

const RECORDS_PER_TRANSACTION: usize = 8;

/// The values of each partition, in order.
fn read(bootstrap: &str, topic: &str) -> BTreeMap<String, Vec<String>> {
    let mut partitions = BTreeMap::<String, Vec<String>>::new();
    for (partition, value) in read_committed(bootstrap, topic, "%p") {
        partitions.entry(partition).or_default().push(value);
    }
    partitions
}

/// Each time that a consumer joins, it picks one of `protocols`.
fn check_history(protocols: &str, brokers: u8, rounds: usize, disturb: fn(&mut RestartableSandbox, usize)) {
    let mut sandbox = RestartableSandbox::start(&format!(
        "--brokers {brokers} --set group.consumer.heartbeat.interval.ms=200 --set group.consumer.session.timeout.ms=6000 \
         --set min.insync.replicas=2 --set broker.session.timeout.ms=1000 --set leader.imbalance.check.interval.seconds=1"
    ));
    let mut program = Program::start(java_command("History").args([&sandbox.bootstrap, protocols]));
    for round in 0..=rounds {
        if round > 0 {
            disturb(&mut sandbox, round);
            program.catch_up();
        }
        program.wait_for_lines("copied", 30 + round % 7);
        program.wait_for_lines("committed", 10);
    }
    program.close_input();
    program.wait_for_lines("done writing", 1);

    let source = read(&sandbox.bootstrap, "source");
    let mut records_seen = BTreeMap::<&str, usize>::new();
    for values in source.values() {
        let mut last_by_writer = BTreeMap::new();
        for value in values {
            let numbers: Vec<u64> = value.split('/').map(|number| number.parse().unwrap()).collect();
            let last = last_by_writer.insert(numbers[0], numbers.clone());
            assert!(last < Some(numbers), "{value} is doubled or out of order, after {last:?}");
            *records_seen.entry(value.rsplit_once('/').unwrap().0).or_default() += 1;
        }
    }
    let reported = |outcome: &str| {
        BTreeSet::from_iter(program.lines.iter().filter_map(|line| line.strip_prefix(outcome)))
    };
    let (committed, aborted) = (reported("committed "), reported("aborted "));
    assert!(!aborted.is_empty());
    assert_eq!(committed.iter().find(|name| !records_seen.contains_key(*name)), None, "lost");
    assert_eq!(aborted.iter().find(|name| records_seen.contains_key(*name)), None, "aborted, yet seen");
    assert_eq!(records_seen.iter().find(|(_, count)| **count != RECORDS_PER_TRANSACTION), None, "torn");

    eventually("the copy to be complete", || {
        let copy = read(&sandbox.bootstrap, "copy");
        for (partition, values) in &copy {
            let differs_at = (0..values.len()).find(|at| source[partition].get(*at) != Some(&values[*at]));
            if let Some(at) = differs_at {
                let original = source[partition].iter().position(|value| *value == values[at]);
                panic!(
                    "record {at} of the copy of partition {partition} is record {original:?} of the source"
                );
            }
        }
        copy == source
    });
    println!(
        "{protocols}: {rounds} rounds, {} transactions committed, {} aborted",
        committed.len(),
        aborted.len()
    );
}

fn kill(sandbox: &mut RestartableSandbox, _: usize) {
    sandbox.kill_and_restart();
}

/// Each of the commands takes a second, in which the clients work on.
fn disturb_brokers(sandbox: &mut RestartableSandbox, round: usize) {
    let (one, other) = (round % 3 + 1, (round + 1) % 3 + 1);
    let commands = match round % 4 {
        1 => "roll --pause 500ms".to_owned(),
        2 => format!("hang {one},lag {other},start {other},start {one}"),
        3 => format!("stop {one},stop {other},start {one},start {other}"),
        _ => return sandbox.kill_and_restart(),
    };
    for command in commands.split(',') {
        run(hubdeck(sandbox.home.path()).arg("broker").args(command.split(' ')), "").succeeded();
        std::thread::sleep(std::time::Duration::from_secs(1));
    }
}

#[test]
fn nothing_is_lost_doubled_or_reordered_by_three_kills() {
    ["eager", "cooperative,consumer"].into_iter().for_each(|protocols| check_history(protocols, 1, 3, kill));
}

#[test]
fn nothing_is_lost_doubled_or_reordered_by_rolling_restarts_and_leader_moves() {
    check_history("eager,cooperative,consumer", 3, 4, disturb_brokers);
}

mod full {
    #[test]
    fn nothing_is_lost_doubled_or_reordered_by_twenty_kills() {
        for protocols in ["eager", "cooperative", "consumer", "eager,cooperative,consumer"] {
            super::check_history(protocols, 1, 20, super::kill);
        }
    }

    #[test]
    fn nothing_is_lost_doubled_or_reordered_by_twenty_failures_of_brokers() {
        super::check_history("eager,cooperative,consumer", 3, 20, super::disturb_brokers);
    }
}
