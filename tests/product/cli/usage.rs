//! What the sandbox shows of its clients: offsets, repeats, the map, advice and learned ACLs.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::{ClientConfig, Offset};
use serde_json::{Value, json};

use crate::support::external_client::ExternalClient;
use crate::support::sandbox::TestSandbox;
use crate::support::wait_for;

fn kinds(sandbox: &TestSandbox) -> Vec<Value> {
    sandbox
        .json("traffic --advice --json")
        .as_array()
        .unwrap()
        .iter()
        .map(|one| one["kind"].clone())
        .collect()
}

fn reader(sandbox: &TestSandbox) -> BaseConsumer {
    let mut config = ClientConfig::new();
    config
        .set("bootstrap.servers", &sandbox.serve.bootstrap)
        .set("client.id", "reader")
        .set("group.id", "billing");
    config
        .set("auto.offset.reset", "earliest")
        .set("enable.auto.commit", "false")
        .set("heartbeat.interval.ms", "100");
    let consumer: BaseConsumer = config.create().unwrap();
    consumer.subscribe(&["orders"]).unwrap();
    consumer
}

fn poll(consumer: &BaseConsumer) -> Option<rdkafka::message::BorrowedMessage<'_>> {
    consumer.poll(Duration::from_millis(50))?.ok()
}

#[test]
fn mistakes_are_named_and_the_smallest_acls_are_learned() {
    let sandbox = TestSandbox::start(&[]);
    sandbox.run("topic create orders");
    sandbox.fails("acl learn", "run the application first");
    let writer = ExternalClient::at(&sandbox.serve.bootstrap);
    writer.send("orders", &[(0, 0, "one")]);
    assert_eq!(kinds(&sandbox), ["no-idempotence"]);
    (0..11).for_each(|_| writer.send("orders", &[(0, 0, "more")]));
    let consumer = reader(&sandbox);
    let records = Vec::from_iter((0..12).map(|_| wait_for("a record", || poll(&consumer))));
    records.iter().for_each(|record| consumer.commit_message(record, CommitMode::Sync).unwrap());
    drop(records);
    assert_eq!(kinds(&sandbox), ["producer-per-record", "no-idempotence", "commit-per-record"]);

    let link = |client: &str, reads: bool| json!({"space": "default", "topic": "orders", "reads": reads, "client_id": client});
    assert_eq!(
        sandbox.json("traffic --map --json"),
        json!([link("billing-app", false), link("reader", true)])
    );
    sandbox.file("acls.toml", &sandbox.run("acl learn --client reader --as billing"));
    let second = reader(&sandbox);
    wait_for("an idle member", || {
        let _ = [&consumer, &second].map(poll);
        kinds(&sandbox).contains(&json!("idle-members")).then_some(())
    });
    drop((consumer, second));
    sandbox.run("apply acls.toml --yes");
    let acls = sandbox.json("acl list --json");
    let acls =
        acls.as_array().unwrap().iter().map(|acl| {
            ["principal", "operation", "name"].map(|field| acl[field].as_str().unwrap()).join(" ")
        });
    assert_eq!(
        std::collections::BTreeSet::from_iter(acls),
        ["User:billing Read billing".into(), "User:billing Read orders".into()].into()
    );
    sandbox.run("traffic --forget");
    assert_eq!((kinds(&sandbox), sandbox.json("traffic --map --json")), (Vec::new(), json!([])));
}

#[test]
fn a_consumer_that_keeps_leaving_its_group_is_named() {
    let sandbox = TestSandbox::start(&[]);
    sandbox.run("topic create orders");
    let consumer = reader(&sandbox);
    for expected in [0, 0, 1] {
        consumer.subscribe(&["orders"]).unwrap();
        let wait_for_partitions = |count: usize| {
            wait_for("the assignment", || {
                poll(&consumer);
                (consumer.assignment().unwrap().count() == count).then_some(())
            })
        };
        wait_for_partitions(1);
        assert_eq!(kinds(&sandbox), vec![json!("keeps-leaving-group"); expected]);
        consumer.unsubscribe();
        wait_for_partitions(0);
        wait_for("the leave", || sandbox.run("group describe billing").contains("Empty").then_some(()));
    }
}

#[test]
fn a_spent_fault_is_armed_again_and_traffic_has_kept_offsets_and_repeats_meanwhile() {
    let sandbox = TestSandbox::start(&[]);
    sandbox.run("topic create orders");
    sandbox.run("fault add --latency 1ms --request Produce --count 1");
    let (writer, consumer) = (ExternalClient::at(&sandbox.serve.bootstrap), reader(&sandbox));
    let state = || ["hits", "is_spent"].map(|field| sandbox.json("fault list --json")[0][field].clone());
    writer.send("orders", &[(0, 0, "one")]);
    writer.send("orders", &[(0, 0, "two")]);
    assert_eq!(state(), [json!(1), json!(true)]);
    sandbox.run("fault arm 1");
    assert_eq!(state(), [json!(0), json!(false)]);

    (0..2).for_each(|_| drop(wait_for("a record", || poll(&consumer))));
    consumer.seek("orders", 0, Offset::Offset(1), Duration::from_secs(30)).unwrap();
    consumer.commit_message(&wait_for("the record again", || poll(&consumer)), CommitMode::Sync).unwrap();
    let shown = sandbox.run("traffic --earlier --for 0s --find orders-0");
    let lines = Vec::from_iter(shown.lines().map(|line| line.split_once("orders-0 ").unwrap().1));
    assert!(lines[0].starts_with("at 0  [Latency") && lines.contains(&"at 1, 1 given twice"), "{shown}");
    assert_eq!(
        (lines.last(), shown.matches("given twice").count()),
        (Some(&"at 2, group billing"), 1),
        "{shown}"
    );
}
