//! The rest of Kafka's command-line tools against the sandbox.

use tempfile::tempdir;

use super::clients::dump_log;
use crate::restarts::{Program, eventually};
use crate::support::process::{Serve, run};
use crate::tools::{CONFIGS, TOPICS, java, java_command, kafka_tool, kcat, read_committed};

fn tool(name: &str) -> String {
    format!("org.apache.kafka.tools.{name}")
}

/// Tables are padded to their widest cell, which no test should depend on.
#[track_caller]
fn assert_shows(output: &str, expected: &str) {
    assert!(
        Vec::from_iter(output.split_whitespace()).join(" ").contains(expected),
        "no {expected:?} in:\n{output}"
    );
}

#[test]
fn the_consumer_groups_tool_describes_resets_and_deletes_on_both_protocols() {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &[]);
    let groups = |args: &str| {
        kafka_tool(&tool("consumer.group.ConsumerGroupCommand"), &serve.bootstrap, args).succeeded()
    };
    kcat(&serve.bootstrap, &["-P", "-t", "orders"], "a\nb\nc\n");
    let consumer = |protocol: &str| {
        let mut command = java_command(&tool("consumer.ConsoleConsumer"));
        command.args(["--bootstrap-server", &serve.bootstrap, "--topic", "orders", "--from-beginning"]);
        command.args(["--group", protocol, "--command-property", &format!("group.protocol={protocol}")]);
        command
    };
    for (protocol, assignor) in [("classic", "range"), ("consumer", "uniform")] {
        run(consumer(protocol).args(["--max-messages", "2"]), "").succeeded();
        assert_shows(&groups(&format!("--describe --group {protocol}")), "orders 0 2 3 1");
        groups(&format!("--reset-offsets --group {protocol} --topic orders --to-offset 1 --execute"));
        let mut member = Program::start(&mut consumer(protocol));
        member.wait_for_lines("c", 1);
        assert_eq!(member.lines, ["b", "c"]);
        assert_shows(
            &groups(&format!("--describe --group {protocol} --state")),
            &format!("{assignor} Stable 1"),
        );
        assert_shows(
            &groups(&format!("--describe --group {protocol} --members --verbose")),
            "/127.0.0.1 console-consumer 1",
        );
    }
    assert_shows(&groups("--list --type consumer"), "GROUP TYPE consumer Consumer");
    groups("--reset-offsets --group idle --topic orders --to-latest --execute");
    assert_shows(&groups("--delete-offsets --group idle --topic orders"), "orders 0 Successful");
    assert_shows(&groups("--delete --group idle"), "was successful");
}

#[test]
fn the_transactions_tool_sees_an_open_transaction_and_ends_it() {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &[]);
    let transactions =
        |args: &str| kafka_tool(&tool("TransactionsCommand"), &serve.bootstrap, args).succeeded();
    // kcat commits when its input ends, and reads that in blocks.
    let mut kcat = std::process::Command::new("kcat");
    kcat.args([
        "-b",
        &serve.bootstrap,
        "-P",
        "-t",
        "orders",
        "-X",
        "transactional.id=open",
        "-X",
        "transaction.timeout.ms=900000",
    ]);
    let mut producer = Program::start(&mut kcat);
    (0..2000).for_each(|_| producer.say("held back"));
    eventually("the transaction", || {
        transactions("describe-producers --topic orders --partition 0").lines().count() > 1
    });
    assert_shows(&transactions("list"), "open 1 0 Ongoing");
    assert_shows(&transactions("describe --transactional-id open"), "orders-0");
    assert_eq!(
        transactions("find-hanging --broker-id 1 --max-transaction-timeout 0").lines().count(),
        1,
        "a heading alone"
    );
    transactions("forceTerminateTransaction --transactionalId open");
    assert_shows(&transactions("list"), "open 1 0 Empty");
    assert_eq!(read_committed(&serve.bootstrap, "orders", "%p"), []);
    assert_shows(
        &dump_log(home.path(), serve, &["txnindex"]).succeeded(),
        "version: 0 producerId: 0 firstOffset: 0",
    );
}

#[test]
fn the_other_tools_get_truthful_answers() {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &[]);
    let file = |name: &str, content: &str| {
        std::fs::write(home.path().join(name), content).unwrap();
        home.path().join(name).display().to_string()
    };
    kafka_tool(TOPICS, &serve.bootstrap, "--create --topic orders").succeeded();
    kcat(&serve.bootstrap, &["-P", "-t", "orders"], "a\nb\nc\n");
    let cut = file("cut.json", r#"{"version":1,"partitions":[{"topic":"orders","partition":0,"offset":2}]}"#);
    let stay =
        file("stay.json", r#"{"version":1,"partitions":[{"topic":"orders","partition":0,"replicas":[1]}]}"#);
    let cases = [
        (tool("DeleteRecordsCommand"), format!("--offset-json-file {cut}"), "low_watermark: 2"),
        (tool("GetOffsetShell"), "--topic orders --time earliest".into(), "orders:0:2"),
        (tool("LogDirsCommand"), "--describe".into(), r#""partition":"orders-0""#),
        (
            tool("LeaderElectionCommand"),
            "--election-type preferred --topic orders --partition 0".into(),
            "Valid replica already elected",
        ),
        (tool("reassign.ReassignPartitionsCommand"), "--list".into(), "No partition reassignments found"),
        (
            tool("reassign.ReassignPartitionsCommand"),
            format!("--execute --reassignment-json-file {stay}"),
            "Successfully started",
        ),
        (
            tool("AclCommand"),
            "--add --allow-principal User:alice --operation Read --topic other".into(),
            "Adding ACLs",
        ),
        (tool("AclCommand"), "--list".into(), "principal=User:alice, host=*, operation=READ"),
        (tool("FeatureCommand"), "describe".into(), "transaction.version"),
        (tool("MetadataQuorumCommand"), "describe --status".into(), "LeaderId: 1"),
        (
            CONFIGS.into(),
            "--alter --group g --add-config consumer.session.timeout.ms=50000".into(),
            "Completed",
        ),
        (
            CONFIGS.into(),
            "--describe --entity-type groups".into(),
            "DYNAMIC_GROUP_CONFIG:consumer.session.timeout.ms=50000",
        ),
    ];
    for (class, args, expected) in cases {
        let finished = kafka_tool(&class, &serve.bootstrap, &args);
        assert_shows(&(finished.stdout + &finished.stderr), expected);
    }
    for entities in ["users", "clients", "client-metrics"] {
        assert_eq!(
            kafka_tool(CONFIGS, &serve.bootstrap, &format!("--describe --entity-type {entities}"))
                .succeeded(),
            ""
        );
    }
    assert_shows(
        &java(&tool("BrokerApiVersionsCommand"), &["--bootstrap-server", &serve.bootstrap]).succeeded(),
        "JoinGroup(11): 0 to 9",
    );
    assert_shows(
        &java(&tool("ClusterTool"), &["cluster-id", "--bootstrap-server", &serve.bootstrap]).succeeded(),
        "Cluster ID:",
    );
}

#[test]
fn kafkas_own_formatters_read_the_offsets_topic() {
    let home = tempdir().unwrap();
    let serve = Serve::start(home.path(), &[]);
    kcat(&serve.bootstrap, &["-P", "-t", "orders"], "a\nb\n");
    kcat(&serve.bootstrap, &["-G", "billing", "-o", "beginning", "-e", "orders"], "");
    for (formatter, expected) in [
        ("OffsetsMessageFormatter", [r#""group":"billing","topic":"orders","partition":0"#, r#""offset":2"#]),
        ("GroupMetadataMessageFormatter", [r#""group":"billing""#, r#""protocolType":"consumer""#]),
    ] {
        let args = format!(
            "--topic __consumer_offsets --partition 9 --offset earliest --max-messages 2 --formatter {}",
            tool(&format!("consumer.{formatter}"))
        );
        let printed = kafka_tool(&tool("consumer.ConsoleConsumer"), &serve.bootstrap, &args).succeeded();
        expected.iter().for_each(|part| assert_shows(&printed, part));
    }
}
