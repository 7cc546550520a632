//! `hubdeck topic`, `config` and `connection`.

use std::path::Path;

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::process::{Finished, Serve, hubdeck, run};
use crate::support::sandbox::TestSandbox;

/// Runs without access to a keyring, so that the developer's is never touched.
fn command(home: &Path, line: &str) -> Finished {
    run(
        hubdeck(home)
            .current_dir(home)
            .env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}/no-bus", home.display()))
            .args(line.split(' ')),
        "",
    )
}

fn json_of(home: &Path, line: &str) -> Value {
    serde_json::from_str(&command(home, line).succeeded()).unwrap()
}

#[track_caller]
fn assert_fails(finished: Finished, code: i32, cause: &str) {
    assert!(finished.code == Some(code) && finished.stderr.contains(cause), "{finished:?}");
}

fn overrides(home: &Path, owner: &str) -> Vec<String> {
    let configs = json_of(home, &format!("config show {owner} --overrides --json"));
    configs
        .as_array()
        .unwrap()
        .iter()
        .map(|config| format!("{}={}", config["name"].as_str().unwrap(), config["value"].as_str().unwrap()))
        .collect()
}

#[test]
fn topics_are_created_listed_and_deleted_only_with_consent() {
    let home = tempdir().unwrap();
    let (home, serve) = (home.path(), Serve::start(home.path(), &["--plan", "message-hub"]));
    command(home, "topic create orders --partitions 6 --set retention.ms=2d").succeeded();
    assert_fails(command(home, "topic create big --partitions 95"), 1, "100");
    let topics = json_of(home, &format!("topic list --json -b {}", serve.bootstrap));
    assert_eq!(
        (&topics[0]["name"], &topics[0]["partitions"], &topics[0]["retention_ms"]),
        (&json!("orders"), &json!(6), &json!(172_800_000))
    );
    assert!(command(home, "topic list").succeeded().contains("2 days"));

    assert!(command(home, "topic delete orders --dry-run").succeeded().contains("6 partitions, 0 messages"));
    assert_fails(command(home, "topic delete orders"), 1, "--yes");
    command(home, "topic delete orders --yes").succeeded();
    assert_fails(command(home, "config show orders"), 1, "no such topic");
    assert_fails(command(home, "topic delete orders --yes"), 1, "no such topic");
    assert_eq!(json_of(home, "topic list --json"), json!([]));
    assert_fails(command(home, "topic list --space nowhere"), 1, "no space named nowhere");
}

#[test]
fn configs_are_previewed_validated_changed_alone_and_noted_in_the_history() {
    let home = tempdir().unwrap();
    let (home, _serve) = (home.path(), Serve::start(home.path(), &["--plan", "open"]));
    command(home, "topic create orders --set segment.ms=5s").succeeded();
    let preview = command(home, "config set orders retention.ms=3d --dry-run").succeeded();
    assert!(
        preview.contains("retention.ms: 7 days -> 3 days") && preview.contains("older than 3 days"),
        "{preview}"
    );
    assert_fails(command(home, "config set orders retention.ms=3d"), 1, "--yes");
    assert_fails(command(home, "config set orders retention.ms=soon --yes"), 1, "not a duration");
    assert_fails(command(home, "config set orders retension.ms=1 --dry-run"), 1, "retension.ms");
    assert_fails(command(home, "config reset orders retension.ms --yes"), 1, "no config named");
    assert_fails(command(home, "config set orders retention.ms"), 2, "KEY=VALUE");
    assert_eq!(overrides(home, "orders"), ["segment.ms=5000"]);

    command(home, "config set orders retention.ms=7d retention.bytes=1GiB --yes").succeeded();
    command(home, "config reset orders segment.ms --yes").succeeded();
    assert_eq!(overrides(home, "orders"), ["retention.bytes=1073741824", "retention.ms=604800000"]);
    assert!(command(home, "config set orders retention.ms=7d").succeeded().contains("Nothing to change"));
    command(home, "config set --broker 1 log.roll.ms=1h --yes").succeeded();
    assert_eq!(
        (overrides(home, "--broker 1"), overrides(home, "--cluster-default")),
        (vec!["log.roll.ms=3600000".to_owned()], vec![])
    );
    assert!(command(home, "config set --loggers 1 root=debug --yes").succeeded().contains("-> DEBUG"));

    let history: Value = serde_json::from_slice(&std::fs::read(home.join("history.json")).unwrap()).unwrap();
    assert_eq!(history["changes"].as_array().unwrap().len(), 5);
    assert_eq!(history["changes"][2]["configs"][0]["before"], "5000");
}

#[test]
fn an_imported_read_only_connection_reads_but_refuses_changes() {
    let home = tempdir().unwrap();
    let (home, serve) = (home.path(), Serve::start(home.path(), &[]));
    command(home, "topic create orders").succeeded();
    std::fs::write(
        home.join("client.properties"),
        format!("bootstrap.servers={}\nplugin.library.paths=x.so", serve.bootstrap),
    )
    .unwrap();
    let import = command(home, "connection import client.properties --name prod --read-only");
    assert!(import.stderr.contains("not imported: plugin.library.paths"), "{import:?}");
    assert_fails(command(home, "connection import client.properties --name PROD"), 1, "--name");
    assert!(
        command(home, "connection check prod").succeeded().contains("Connected to 1 broker with 1 topic")
    );
    assert!(command(home, "topic list -c prod").succeeded().contains("orders"));
    for change in ["topic create more", "topic delete orders", "config set orders retention.ms=2h"] {
        assert_fails(command(home, &format!("{change} -c prod --yes")), 1, "prod is read-only");
    }
    drop(serve);
    assert_fails(command(home, "connection check prod"), 1, "at the step TCP");
    command(home, "connection remove prod --yes").succeeded();
    assert_eq!(json_of(home, "connection list --json"), json!([]));
}

#[test]
fn a_file_with_a_secret_is_shown_without_it_and_can_be_used_without_being_stored() {
    let home = tempdir().unwrap();
    let (home, _serve) = (home.path(), Serve::start(home.path(), &[]));
    let (key, status) = (json_of(home, "key create"), json_of(home, "status --json"));
    std::fs::write(home.join("key.json"), key.to_string()).unwrap();
    let shown = json_of(home, "connection import key.json --dry-run --json");
    assert_eq!(
        [&shown["bootstrap"], &shown["username"], &shown["has_password"]],
        [&key["kafka_brokers_sasl"], &key["user"], &json!(true)]
    );
    assert_eq!([&shown["protocol"], &shown["mechanism"]], ["SASL_SSL", "PLAIN"]);
    assert!(!shown.to_string().contains(key["password"].as_str().unwrap()));
    if cfg!(target_os = "linux") {
        assert_fails(command(home, "connection import key.json"), 1, "nothing was saved");
    }

    let properties = format!(
        "bootstrap.servers={}\nsasl.username={}\nsasl.password={}\nssl.ca.location={}",
        status["sasl_bootstrap"], key["user"], key["password"], status["ca_file"]
    );
    std::fs::write(home.join("kcat.conf"), properties).unwrap();
    command(home, "topic create orders --config kcat.conf").succeeded();
    assert!(!home.join("connections.json").exists());
}

#[test]
fn undo_does_not_take_a_change_from_another_space() {
    let home = tempdir().unwrap();
    let (home, serve) = (home.path(), Serve::start(home.path(), &["--plan", "open"]));
    command(home, "space create team --plan open").succeeded();
    command(home, "topic create orders --set retention.ms=3d").succeeded();
    command(home, "topic create orders --space team").succeeded();
    command(home, "config set orders retention.ms=3d --space team --yes").succeeded();
    assert_fails(command(home, &format!("history undo --yes -b {}", serve.bootstrap)), 1, "no change to");
    assert_eq!(overrides(home, "orders"), ["retention.ms=259200000"]);
    command(home, "history undo --yes --space team").succeeded();
    assert_eq!(overrides(home, "orders --space team"), [""; 0]);
}

#[test]
fn a_change_that_would_fail_or_is_ambiguous_is_refused_before_the_question() {
    let home = tempdir().unwrap();
    let (home, _serve) = (home.path(), Serve::start(home.path(), &["--plan", "open"]));
    command(home, "topic create prices --set cleanup.policy=compact").succeeded();
    assert_fails(command(home, "topic empty prices --dry-run"), 1, "does not include delete");
    assert_fails(
        command(home, "topic create twice --set segment.ms=1h --set segment.ms=2h"),
        2,
        "given twice",
    );
    assert_fails(command(home, "group reset billing --to 500"), 2, "--offset");
}

/// `orders` has two messages in partition 0 and one in partition 1.
fn with_orders() -> TestSandbox {
    let sandbox = TestSandbox::start(&[]);
    sandbox.run("topic create orders --partitions 2");
    sandbox.produce("orders", [0, 0, 1].map(|partition| json!({"partition": partition, "value": "v"})));
    sandbox
}

/// These fields of each partition of `orders`.
fn partitions(sandbox: &TestSandbox, fields: &[&str]) -> Value {
    let topic = sandbox.json("topic describe orders --json");
    let row = |partition: &Value| Value::from_iter(fields.iter().map(|field| partition[field].clone()));
    topic["partitions"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn describe_shows_each_partitions_leader_replicas_and_offsets() {
    let sandbox = with_orders();
    assert_eq!(
        partitions(&sandbox, &["partition", "leader", "replicas", "in_sync", "start", "end"]),
        json!([[0, 1, [1], [1], 0, 2], [1, 1, [1], [1], 0, 1]])
    );
    let printed = sandbox.run("topic describe orders");
    assert!(printed.contains("3 messages") && printed.contains("LEADER"), "{printed}");
    sandbox.fails("topic describe absent", "topic");
}

#[test]
fn grow_asks_first_and_never_removes_partitions() {
    let sandbox = with_orders();
    sandbox.fails("topic grow orders --partitions 3", "--yes");
    sandbox.fails("topic grow orders --partitions 1 --yes", "2 partitions");
    assert_eq!(sandbox.json("topic grow orders --partitions 2 --yes --json")["applied"], false);
    assert_eq!(partitions(&sandbox, &["end"]), json!([[2], [1]]));

    sandbox.run("topic grow orders --partitions 3 --yes");
    assert_eq!(partitions(&sandbox, &["end"]), json!([[2], [1], [0]]));
}

#[test]
fn empty_asks_first_keeps_the_topic_and_refuses_a_compacted_topic() {
    let sandbox = with_orders();
    assert!(sandbox.run("topic empty orders --dry-run").contains("3 messages"));
    sandbox.fails("topic empty orders", "--yes");
    assert_eq!(sandbox.records("orders").len(), 3);

    sandbox.run("topic empty orders --yes");
    assert_eq!(partitions(&sandbox, &["start", "end"]), json!([[2, 2], [1, 1]]));

    sandbox.run("topic create users --set cleanup.policy=compact");
    sandbox.produce("users", [json!({"partition": 0, "key": "k", "value": "v"})]);
    sandbox.fails("topic empty users --yes", "cleanup.policy");
    assert_eq!(sandbox.records("users").len(), 1);
}

#[test]
fn create_if_not_exists_leaves_an_existing_topic_and_the_history_unchanged() {
    let sandbox = with_orders();
    let history = sandbox.json("history list --json");
    sandbox.fails("topic create orders --partitions 5", "exists");
    assert!(sandbox.run("topic create orders --partitions 5 --if-not-exists").contains("exists"));
    assert_eq!(partitions(&sandbox, &["end"]), json!([[2], [1]]));
    assert_eq!(sandbox.json("history list --json"), history);

    sandbox.run("topic create refunds --partitions 5 --if-not-exists");
    assert_eq!(sandbox.json("topic describe refunds --json")["partitions"].as_array().unwrap().len(), 5);
}

#[test]
fn create_shows_the_configs_that_the_plan_stores() {
    let sandbox = TestSandbox::start(&[]);
    let create = "topic create users --set cleanup.policy=compact --set retention.ms=2h";
    let preview = sandbox.json(&format!("{create} --space message-hub --dry-run --json"));
    assert_eq!(
        preview["preview"]["details"],
        serde_json::json!(["cleanup.policy=compact,delete", "retention.ms=-1"])
    );
    let result = sandbox.run(&format!("{create} --space message-hub"));
    assert!(result.contains("stores cleanup.policy=compact,delete and retention.ms=-1"), "{result}");
    assert_eq!(sandbox.run(create).trim(), "Created users");
}

#[test]
fn the_sandbox_gives_no_warning_about_replicas() {
    let sandbox = TestSandbox::start(&[]);
    sandbox.run("topic create orders");
    let preview = sandbox.json("config set orders min.insync.replicas=3 --dry-run --json");
    assert_eq!(preview["preview"]["warnings"], serde_json::json!([]));
}
