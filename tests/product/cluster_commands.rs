//! `hubdeck topic`, `config` and `connection`.

use std::path::Path;

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::support::process::{Finished, Serve, hubdeck, run};

/// With no way to a keyring, so that the developer's is never touched.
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
fn a_read_only_connection_refuses_every_change_below_the_commands() {
    let home = tempdir().unwrap();
    let (home, serve) = (home.path(), Serve::start(home.path(), &[]));
    command(home, "topic create orders").succeeded();
    std::fs::write(
        home.join("client.properties"),
        format!("bootstrap.servers={}\nplugin.library.paths=x.so", serve.bootstrap),
    )
    .unwrap();
    let import = command(home, "connection import client.properties --name prod --read-only");
    assert!(import.stderr.contains("not taken: plugin.library.paths"), "{import:?}");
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
