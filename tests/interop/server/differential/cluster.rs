//! Three simulated brokers against three Apache Kafka nodes with the authorizer.

use std::collections::BTreeMap;

use super::*;
use crate::cluster::Cluster;
use crate::restarts::Program;
use crate::support::hub::Hub;
use crate::tools::java_command;

/// The probes whose answers differ on purpose. docs/compatibility.md gives the reasons.
const DIFFERENT: [&str; 5] = [
    " describeFeatures",
    " abortTransaction",
    "ALTER_CONFIGS incrementalAlterConfigs BROKER",
    // Kafka checks these values before the permission.
    "incrementalAlterConfigs BROKER 2 log.dirs",
    "incrementalAlterConfigs BROKER 2 log.retention.ms",
];

/// With the sandbox's defaults.
fn start_kafka() -> Cluster {
    Cluster::with_properties(&[
        "super.users=",
        "default.replication.factor=3",
        "allow.everyone.if.no.acl.found=true",
        "share.coordinator.state.topic.num.partitions=3",
        "transaction.state.log.num.partitions=3",
    ])
}

fn step_with_acls(rng: &mut Rng, start_ms: i64) -> Step {
    const DESCRIBE: i8 = 8;
    const ALL: i8 = 2;
    let operation = pick(rng, &[ALL, ALL, 3, 4, 5, 6, 7, DESCRIBE, 10, 11]);
    match rng.u8(..100) {
        // Whoever may write or read must be able to find the leader.
        0..5 => Step::AddAcl {
            is_on_group: rng.u8(..3) == 0,
            operation,
            is_allowed: [ALL, DESCRIBE].contains(&operation) || rng.bool(),
        },
        5..10 => Step::RemoveAcls,
        _ => random_step(rng, start_ms),
    }
}

fn compare_seeds(seeds: std::ops::RangeInclusive<u64>) {
    let kafka = start_kafka();
    for seed in seeds {
        compare(&kafka.open.join(","), seed, 400, step_with_acls);
        Peer::connect(&kafka.open.join(","), "cleaner", false).take("", 0, &Step::RemoveAcls);
    }
}

#[test]
fn random_requests_with_acls_at_any_of_three_brokers_get_apache_kafkas_answers() {
    compare_seeds(1..=4);
}

fn probe(addresses: [&str; 3], stop_broker_3: impl FnOnce()) -> Vec<(String, String)> {
    let mut program = Program::start(java_command("Probes").args(addresses));
    for _ in 0..5 {
        while !program.lines.last().is_some_and(|line| line.contains("methods without a probe")) {
            program.wait_for_lines("", 1);
        }
        assert!(program.lines.pop().unwrap().ends_with("=> []"), "a method of Admin has no probe");
    }
    program.wait_for_lines("stop 3", 1);
    stop_broker_3();
    program.say("stopped");
    program.wait_for_lines("done", 1);
    let answers = program.lines.iter().filter_map(|line| line.split_once(" => "));
    answers.map(|(question, answer)| (question.to_owned(), answer.to_owned())).collect()
}

#[test]
fn javas_clients_get_apache_kafkas_answers_with_few_permissions_and_with_a_broker_down() {
    let sandbox = Hub::start(&["--brokers", "3"]);
    let addresses = ["bootstrap", "sasl_bootstrap", "ca_file"].map(|field| sandbox.address(field));
    let ours = probe(addresses, || drop(sandbox.run("broker stop 3")));
    let mut kafka = start_kafka();
    let kafkas =
        probe([&kafka.open.join(","), &kafka.sasl.clone(), &kafka.file("ca.pem")], || kafka.stop_node_3());

    assert_eq!(ours.len(), kafkas.len());
    let differences = ours.iter().zip(&kafkas).filter(|(ours, kafkas)| ours != kafkas);
    let differences = BTreeMap::from_iter(
        differences.map(|((question, ours), (_, kafkas))| (question.as_str(), [ours, kafkas])),
    );
    println!("{} of {} probes differ", differences.len(), ours.len());
    let is_known = |question: &str| {
        DIFFERENT.iter().any(|known| question.contains(known) && !question.starts_with("root incremental"))
    };
    assert!(differences.keys().all(|question| is_known(question)), "ours, then Kafka's: {differences:#?}");
}

mod full {
    #[test]
    fn many_more_random_requests_at_three_brokers_get_apache_kafkas_answers() {
        super::compare_seeds(5..=24);
    }
}
