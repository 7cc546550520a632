//! librdkafka's and franz-go's own test suites, against the sandbox.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use tempfile::tempdir;

use crate::support::process::{Serve, run};
use crate::tools::{TOPICS, provided};

/// Whether each test passed. Those that skipped themselves are left out.
type Results = BTreeMap<String, bool>;

/// Runs the named tests against a broker.
type Suite<'a> = &'a (dyn Fn(&str, &str) -> Results + Sync);

/// Both suites wait far more than they work.
const TESTS_AT_ONCE: usize = 6;

fn start_sandbox(home: &Path, brokers: usize) -> Serve {
    Serve::start(home, &["--plan", "open", "--set", "num.partitions=4", "--brokers", &brokers.to_string()])
}

fn run_all(suite: Suite<'_>, bootstrap: &str, tests: &[String]) -> Results {
    let (queue, results) = (Mutex::new(tests.iter()), Mutex::new(Results::new()));
    let next = || queue.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..TESTS_AT_ONCE {
            scope.spawn(|| {
                while let Some(test) = next() {
                    let found = suite(bootstrap, test);
                    results.lock().unwrap().extend(found);
                }
            });
        }
    });
    results.into_inner().unwrap()
}

fn report_failure(test: &str, bootstrap: &str, output: &str) {
    let lines: Vec<&str> = output.lines().collect();
    eprintln!("--- {test} failed on {bootstrap}:\n{}", lines[lines.len().saturating_sub(40)..].join("\n"));
}

/// One test, as `NUMBER` or `NUMBER/SUBTEST`, with its consumers on the given group protocol.
fn librdkafka(protocol: &str, bootstrap: &str, test: &str) -> Results {
    let (number, subtest) = test.split_once('/').unwrap_or((test, ""));
    let (built, scratch) = (provided("HUBDECK_TEST_LIBRDKAFKA"), tempdir().unwrap());
    let conf = scratch.path().join("test.conf");
    std::fs::write(&conf, format!("bootstrap.servers={bootstrap}\ntest.timeout.multiplier=3\n")).unwrap();
    // Some tests create their topics and ACLs with Kafka's scripts.
    std::fs::create_dir(scratch.path().join("bin")).unwrap();
    for (name, class) in [("topics", TOPICS), ("acls", "org.apache.kafka.tools.AclCommand")] {
        let script = scratch.path().join(format!("bin/kafka-{name}.sh"));
        let command = format!("java -XX:TieredStopAtLevel=1 -cp \"$HUBDECK_TEST_CLASSPATH\" {class}");
        std::fs::write(&script, format!("#!/bin/sh\nexec {command} \"$@\"\n")).unwrap();
        std::fs::set_permissions(&script, std::fs::Permissions::from_mode(0o755)).unwrap();
    }

    let mut command = Command::new("timeout");
    command.args(["900", &format!("{built}/tests/test-runner"), "-p1", "-Q", "-E", "-L", "-V", "4.2.0"]);
    command.current_dir(scratch.path()).env("LD_LIBRARY_PATH", format!("{built}/src:{built}/src-cpp"));
    command.env("RDKAFKA_TEST_CONF", conf).env("KAFKA_PATH", scratch.path()).env("BROKERS", bootstrap);
    command.envs(Some(("SUBTESTS", subtest)).filter(|_| !subtest.is_empty()));
    let finished = run(command.env("TESTS", number).env("TEST_CONSUMER_GROUP_PROTOCOL", protocol), "");

    let is_pass = |line: &str| line.contains(&format!("Test {number}_")) && line.contains(" PASSED ");
    let has_run = finished.stderr.lines().any(is_pass)
        && finished.stderr.contains(&format!("[ {subtest}")) | subtest.is_empty();
    // Not by the exit code: the runner can crash while it cleans up, whatever the broker.
    let has_passed = finished.stderr.contains("ALL TESTS PASSED");
    if !has_passed {
        report_failure(test, bootstrap, &finished.stderr);
    }
    (has_run || !has_passed).then(|| (test.to_owned(), has_passed)).into_iter().collect()
}

/// One test function, with its subtests.
fn franz_go(bootstrap: &str, name: &str) -> Results {
    let mut command = Command::new(provided("HUBDECK_TEST_FRANZ_GO"));
    command
        .args(["-test.v", "-test.timeout", "10m", "-test.run", &format!("^{name}$")])
        .env("KGO_SEEDS", bootstrap);
    command.env("KGO_TEST_RF", bootstrap.split(',').count().to_string());
    command.envs([("KGO_TEST_RECORDS", "10000"), ("KGO_TEST_MAX_TOPIC_PARTS", "7")]);
    let finished = run(command.env("KGO_LOG_LEVEL", "none"), "");
    let has_passed = finished.code == Some(0);
    if !has_passed {
        report_failure(name, bootstrap, &(finished.stdout.clone() + &finished.stderr));
    }
    let has_run = finished.stdout.contains(&format!("--- PASS: {name} "));
    (has_run || !has_passed).then(|| (name.to_owned(), has_passed)).into_iter().collect()
}

#[track_caller]
fn assert_all_pass(suite: Suite<'_>, brokers: usize, tests: &str) {
    let home = tempdir().unwrap();
    let (serve, tests) =
        (start_sandbox(home.path(), brokers), Vec::from_iter(tests.split(' ').map(str::to_owned)));
    let expected: Results = tests.iter().map(|test| (test.clone(), true)).collect();
    assert_eq!(run_all(suite, &serve.bootstrap, &tests), expected);
}

#[test]
fn a_selection_of_librdkafkas_tests_passes() {
    let classic = "0011 0012 0017 0019 0029 0030 0031 0054 0073 0090 0099 0129 0130 0140";
    assert_all_pass(&|bootstrap, number| librdkafka("classic", bootstrap, number), 1, classic);
    assert_all_pass(&|bootstrap, number| librdkafka("consumer", bootstrap, number), 3, "0029 0099 0130 0140");
}

#[test]
fn a_selection_of_franz_gos_tests_passes() {
    assert_all_pass(&franz_go, 1, "TestGroupSimple TestConsumeRegex TestClient_Produce TestIssue523");
}

mod full {
    use super::*;
    use crate::cluster::Cluster;

    /// Every test that passes on Apache Kafka with an authorizer must pass here, on one broker and on three.
    fn compare(title: &str, suite: Suite<'_>, tests: &[String]) {
        // They share one Apache Kafka, and some tests change its configs.
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock();
        let mut missed = Vec::new();
        for brokers in [1, 3] {
            let home = tempdir().unwrap();
            let ours = run_all(suite, &start_sandbox(home.path(), brokers).bootstrap, tests);
            let others = Vec::from_iter(tests.iter().filter(|test| ours.get(*test) != Some(&true)).cloned());
            assert!(others.len() < tests.len() * 2 / 3, "the comparison is hollow");
            let nodes = (brokers > 1).then(|| Cluster::with_properties(&["num.partitions=4"]));
            let kafka = nodes
                .as_ref()
                .map_or_else(|| provided("HUBDECK_TEST_KAFKA_FOR_SUITES"), |nodes| nodes.open.join(","));
            let kafkas = run_all(suite, &kafka, &others);
            let failed = Vec::from_iter(ours.keys().filter(|test| !ours[*test]));
            println!(
                "{title}, {brokers} brokers: {} of {} passed; failed: {failed:?}",
                ours.len() - failed.len(),
                ours.len()
            );
            missed.extend(
                kafkas.into_iter().filter(|(_, has_passed)| *has_passed).map(|(test, _)| (brokers, test)),
            );
        }
        assert_eq!(missed, []);
    }

    /// 0081 ends at its first failure, so its parts are also run one by one.
    const ADMIN_PARTS: &str = "AlterConfigs IncrementalAlterConfigs DescribeConfigs DeleteRecords ListConsumerGroups \
        DescribeConsumerGroups DeleteGroups DeleteConsumerGroupOffsets ListOffsets AlterConsumerGroupOffsets \
        ListConsumerGroupOffsets CreateTopics DeleteTopics CreatePartitions CreateAcls DescribeAcls DeleteAcls \
        UserScramCredentials DescribeTopics DescribeCluster";

    /// Those from 1000 on are run by hand.
    fn librdkafka_tests() -> Vec<String> {
        let files = std::fs::read_dir(provided("HUBDECK_TEST_LIBRDKAFKA") + "/tests").unwrap();
        let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
        let numbers = names
            .filter_map(|name| name.split_once('-')?.0.parse::<u32>().ok())
            .filter(|number| *number < 1000);
        let whole = BTreeSet::from_iter(numbers).into_iter().rev().map(|number| format!("{number:04}"));
        whole.chain(ADMIN_PARTS.split(' ').map(|part| format!("0081/do_test_{part}:"))).collect()
    }

    #[test]
    fn librdkafka_on_the_classic_protocol() {
        let suite = |bootstrap: &str, number: &str| librdkafka("classic", bootstrap, number);
        compare("librdkafka, classic protocol", &suite, &librdkafka_tests());
    }

    #[test]
    fn librdkafka_on_the_consumer_protocol() {
        let suite = |bootstrap: &str, number: &str| librdkafka("consumer", bootstrap, number);
        compare("librdkafka, consumer protocol", &suite, &librdkafka_tests());
    }

    /// They deny their own login, which is a super user on the Apache Kafka that the others are compared with.
    #[test]
    fn librdkafkas_tests_of_permissions_pass() {
        for brokers in [1, 3] {
            assert_all_pass(
                &|bootstrap, number| librdkafka("classic", bootstrap, number),
                brokers,
                "0109 0115 0119",
            );
        }
    }

    #[test]
    fn franz_go_whole() {
        let listed = run(Command::new(provided("HUBDECK_TEST_FRANZ_GO")).args(["-test.list", "^Test"]), "")
            .succeeded();
        let tests: Vec<String> = listed.lines().map(str::to_owned).collect();
        compare("franz-go", &franz_go, &tests);
    }
}
