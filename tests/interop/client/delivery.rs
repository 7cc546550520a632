//! The sweep on real programs, and learned ACLs on Apache Kafka.

use std::process::Command;

use serde_json::Value;

use crate::cluster::Cluster;
use crate::restarts::{Program, eventually};
use crate::support::process::{hubdeck, run};
use crate::support::sandbox::TestSandbox;
use crate::tools::{java_command, provided, read_committed};

/// Returns the exit code and the report.
fn sweep(options: &str, program: &Command, mode: &str) -> (Option<i32>, Value) {
    let home = tempfile::tempdir().unwrap();
    let records =
        String::from_iter((0..8).map(|number| format!("[[topic.record]]\nkey = 'k'\nvalue = '{number}'\n")));
    std::fs::write(
        home.path().join("topics.toml"),
        format!("[[topic]]\nname = 'out'\n[[topic]]\nname = 'in'\n{records}"),
    )
    .unwrap();
    let mut command = hubdeck(home.path());
    command
        .current_dir(home.path())
        .args(format!("sweep --topics topics.toml --json {options} --").split_whitespace());
    let finished = run(command.arg(program.get_program()).args(program.get_args()).arg(mode), "");
    (finished.code, serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:?}")))
}

fn check_verdicts(program: &Command, runs: usize) {
    for (mode, expected) in
        [("before", [true, false]), ("after", [false, true]), ("transaction", [false, false])]
    {
        let (code, report) = sweep(&format!("--runs {runs}"), program, mode);
        assert_eq!(["lost", "repeated"].map(|total| report[total] != 0), expected, "{mode}: {report:#}");
        assert_eq!(code, Some(i32::from(mode != "transaction")), "{mode}: {report:#}");
        let done = report["runs"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|run| run["reached"] == true && run["failure"].is_null());
        assert_eq!((done.count(), &report["reordered"]), (runs, &0.into()), "{mode}: {report:#}");
    }
}

fn python_relay() -> Command {
    let mut python = Command::new(provided("HUBDECK_TEST_PYTHON"));
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/client/relay.py"));
    python
}

#[test]
fn a_sweep_tells_three_python_programs_apart() {
    check_verdicts(&python_relay(), 15);
    let (code, report) = sweep("--only kill-before:OffsetCommit:3 --allow repeats", &python_relay(), "after");
    assert_eq!(
        (code, &report["runs"][0]["examples"]),
        (Some(0), &serde_json::json!(["repeated in out: k 2"]))
    );
}

#[test]
fn a_sweep_tells_three_java_programs_apart() {
    check_verdicts(&java_command("Relay"), 3);
}

#[test]
fn streams_runs_on_kafka_with_exactly_the_learned_acls() {
    let sandbox = TestSandbox::start(&["--brokers", "3"]);
    let run_shop = |bootstrap: &str, open: &str, login: &[String]| {
        let state = tempfile::tempdir().unwrap();
        let mut shop = Program::start(java_command("Orders").arg(bootstrap).arg(state.path()).args(login));
        shop.wait_for_lines("started", 1);
        ["customers c1 Ada 0", "orders o1 c1 1"].into_iter().for_each(|line| shop.say(line));
        for topic in ["joined", "counts"] {
            eventually(topic, || !read_committed(open, topic, "%k").is_empty());
        }
    };
    run_shop(&sandbox.serve.bootstrap, &sandbox.serve.bootstrap, &[]);
    let learned = sandbox.run("acl learn --as shop");
    assert!(
        learned.contains("transactional_id = \"shop-\"\nprefix = true") && !learned.contains("All"),
        "{learned}"
    );

    let kafka = Cluster::with_properties(&["allow.everyone.if.no.acl.found=false"]);
    sandbox.file("acls.toml", &learned);
    sandbox.run(&format!("apply acls.toml --yes -b {}", kafka.open[0]));
    sandbox.run_with_input(&format!("user set shop --yes -b {}", kafka.open[0]), "secret\n").succeeded();
    let login = [
        "security.protocol=SASL_SSL".to_owned(),
        "sasl.mechanism=SCRAM-SHA-512".to_owned(),
        "sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username=shop password=secret;".to_owned(),
        "ssl.truststore.type=PEM".to_owned(),
        format!("ssl.truststore.location={}", kafka.file("ca.pem")),
    ];
    run_shop(&kafka.sasl, &kafka.open[0], &login);
}
