//! `hubdeck reassign`. The interop tests repeat the main steps on Apache Kafka.

use serde_json::{Value, json};

use crate::support::external_client::ExternalClient;
use crate::support::sandbox::TestSandbox;

fn replicas(sandbox: &TestSandbox, topic: &str) -> Vec<Vec<i64>> {
    let described = sandbox.json(&format!("topic describe {topic} --json"));
    described["partitions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| serde_json::from_value(one["replicas"].clone()).unwrap())
        .collect()
}

#[test]
fn a_drain_keeps_the_racks_apart_and_is_undone_and_a_balance_fills_the_broker_again() {
    let sandbox = TestSandbox::start(&["--brokers", "4", "--racks", "east,west"]);
    sandbox.run("topic create orders --partitions 8 --replication-factor 2");
    let (before, held) = (replicas(&sandbox, "orders"), |id: i64| {
        replicas(&sandbox, "orders").concat().into_iter().filter(|held| *held == id).count()
    });
    assert!(sandbox.run("reassign start --drain 1 --dry-run").contains("Broker 1: 4 → 0 replicas"));
    assert_eq!(replicas(&sandbox, "orders"), before);
    sandbox.run("reassign start --drain 1 --throttle 100MiB --yes --wait");
    assert_eq!([1, 2, 3, 4].map(held), [0, 4, 8, 4]);
    sandbox.run("history undo --yes");
    assert_eq!(replicas(&sandbox, "orders"), before);
    for line in ["reassign start --drain 1 --yes", "reassign start --balance --yes"] {
        sandbox.run(line);
    }
    assert_eq!([1, 2, 3, 4].map(held), [4; 4]);
    assert!(sandbox.run("reassign start --balance").contains("No partition needs to move"));
    sandbox.fails("reassign start --drain 1,2,3 --yes", "too few brokers");
}

#[test]
fn a_throttle_is_put_back_as_it_was_once_its_move_has_ended() {
    let sandbox = TestSandbox::start(&["--brokers", "3"]);
    let external = ExternalClient::at(&sandbox.serve.bootstrap);
    external.create("orders", 1, &[("leader.replication.throttled.replicas", "7:7")]);
    external.send("orders", &[(0, 0, &"x".repeat(900_000))]);
    let (before, overrides) = (replicas(&sandbox, "orders"), external.overrides("orders"));
    let preview = sandbox.run("reassign start --topic orders --replication-factor 2 --throttle 1KiB --yes");
    assert!(preview.contains("At 1 KiB/s, that takes about 14 min"), "{preview}");
    assert_eq!(sandbox.json("reassign status --json")[0]["replicas"].as_array().unwrap().len(), 2);
    assert_eq!(external.overrides("orders").len(), 2);
    let found: Vec<Value> = serde_json::from_str(&sandbox.try_run("health --json").stdout).unwrap();
    let kinds = Vec::from_iter(found.iter().map(|one| one["kind"].as_str().unwrap()));
    assert!(kinds.contains(&"moving") && !kinds.contains(&"at-min-isr"), "{kinds:?}");
    sandbox.fails("reassign start --balance --yes", "under way");

    sandbox.run("reassign cancel --yes");
    assert_eq!((replicas(&sandbox, "orders"), external.overrides("orders")), (before, overrides.clone()));
    sandbox.run("reassign start --topic orders --replication-factor 3 --throttle 1KiB --yes");
    for line in ["reassign throttle 100MiB --yes", "reassign status --wait"] {
        sandbox.run(line);
    }
    assert_eq!((replicas(&sandbox, "orders")[0].len(), external.overrides("orders")), (3, overrides));
    assert!(!sandbox.run("config show --broker 1 --overrides").contains("throttled"));
}

#[test]
fn a_throttle_that_someone_else_has_changed_is_left_alone() {
    let sandbox = TestSandbox::start(&["--brokers", "3"]);
    let external = ExternalClient::at(&sandbox.serve.bootstrap);
    external.create("orders", 1, &[]);
    external.send("orders", &[(0, 0, &"x".repeat(900_000))]);
    sandbox.run("reassign start --topic orders --replication-factor 2 --throttle 1KiB --yes");
    external.set("orders", "leader.replication.throttled.replicas", "*");
    sandbox.run("reassign cancel --yes");
    external.see_overrides("orders", &[("leader.replication.throttled.replicas", "*")]);
}

#[test]
fn a_plan_goes_out_and_comes_back_as_kafkas_json_and_a_bad_one_moves_nothing() {
    let sandbox = TestSandbox::start(&["--brokers", "3"]);
    sandbox.run("topic create orders");
    sandbox.run("reassign start --topic orders --partition 0 --replicas 3,1 --export plan.json --dry-run");
    let plan = std::fs::read_to_string(sandbox.home.path().join("plan.json")).unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(&plan).unwrap(),
        json!({"version": 1, "partitions": [{"topic": "orders", "partition": 0, "replicas": [3, 1]}]})
    );
    for (text, words) in [
        (plan.replace("3,", "9,"), "broker 9"),
        (plan.replace("3,", "1,"), "listed twice"),
        (plan.replace("orders", "x"), "no topic x"),
        ("[".to_owned(), "not a plan"),
    ] {
        sandbox.file("bad.json", &text);
        sandbox.fails("reassign start --file bad.json --yes", words);
    }
    sandbox.file("saved.json", &format!("\u{feff}{}", plan.replace('\n', "\r\n")));
    sandbox.run("reassign start --file saved.json --yes");
    assert_eq!(replicas(&sandbox, "orders"), [[3, 1]]);
}

#[test]
fn a_cancel_keeps_the_preferred_leader_and_an_export_replaces_no_file() {
    let sandbox = TestSandbox::start(&["--brokers", "3"]);
    let external = ExternalClient::at(&sandbox.serve.bootstrap);
    external.create("orders", 1, &[]);
    external.send("orders", &[(0, 0, &"x".repeat(900_000))]);
    let place = "reassign start --topic orders --partition 0 --yes --replicas";
    sandbox.run(&format!("{place} 1,2 --wait"));
    sandbox.run(&format!("{place} 3,2 --throttle 1KiB"));
    sandbox.run("reassign cancel --yes");
    assert_eq!(replicas(&sandbox, "orders"), [[1, 2]]);

    let export = format!("{place} 3 --dry-run --export plan.json");
    assert!(sandbox.run(&export).contains("orders-0 will have a single replica"));
    sandbox.fails(&export, "Give another name");
}
