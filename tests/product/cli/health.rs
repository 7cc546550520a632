//! `hubdeck health` and `hubdeck transaction`, and the same rules in previews.

use serde_json::{Value, json};

use crate::support::external_client::ExternalClient;
use crate::support::sandbox::TestSandbox;

/// The exit code, and each finding as `severity kind subject`. The disk is the machine's own, so it is left out.
fn findings(sandbox: &TestSandbox) -> (bool, Vec<String>) {
    let finished = sandbox.try_run("health --json");
    let mut found: Vec<Value> = serde_json::from_str(&finished.stdout).unwrap();
    let is_disk_full = found.iter().any(|one| one["kind"] == "disk-filling" && one["severity"] == "critical");
    found.retain(|one| one["kind"] != "disk-filling" && one["subject"] != "__consumer_offsets");
    let words =
        |one: &Value| ["severity", "kind", "subject"].map(|field| one[field].as_str().unwrap()).join(" ");
    let has_critical = found.iter().any(|one| one["severity"] == "critical");
    assert_eq!(finished.code, Some(i32::from(has_critical || is_disk_full)), "{finished:?}");
    (has_critical, found.iter().map(words).collect())
}

#[test]
fn a_write_outage_is_critical_and_a_lost_spare_replica_is_not() {
    let sandbox = TestSandbox::start(&["--brokers", "3"]);
    sandbox.run("topic create strict --partitions 3 --set min.insync.replicas=2");
    sandbox.run("topic create lax --partitions 3");
    assert_eq!(findings(&sandbox), (false, vec![]));

    sandbox.run("broker stop 3");
    assert_eq!(
        findings(&sandbox).1,
        ["warning broker-down Broker 3", "warning at-min-isr strict", "warning under-replicated lax"]
    );
    sandbox.run("broker stop 2");
    let (is_critical, found) = findings(&sandbox);
    assert_eq!(
        (is_critical, &found[..2]),
        (true, &["critical under-min-isr strict", "warning broker-down Broker 2"].map(str::to_owned)[..])
    );
    assert!(
        sandbox.try_run("health").stdout.contains(
            "writes with acks=all fail. Check brokers 2, 3.\n          hubdeck topic describe strict"
        )
    );

    for line in ["broker start 2", "broker start 3"] {
        sandbox.run(line);
    }
    assert_eq!(findings(&sandbox).1, ["info leader-not-preferred 4 partitions"]);
    assert!(sandbox.run("elect --yes").contains("Broker 1 leads 4 fewer"));
    assert_eq!(findings(&sandbox), (false, vec![]));
}

#[test]
fn a_check_that_gets_no_answer_fails_the_command() {
    let sandbox = TestSandbox::start(&[]);
    sandbox.run("topic create orders");
    sandbox.run("fault add --disconnect --request DescribeLogDirs");
    // By its address, since faults spare the console's own login.
    let finished = sandbox.try_run(&format!("health -b {}", sandbox.serve.bootstrap));
    assert_eq!(finished.code, Some(1), "{finished:?}");
    assert!(finished.stderr.contains("The disks could not be checked"), "{finished:?}");
    assert!(finished.stderr.contains("did not answer every check"), "{finished:?}");
}

#[test]
fn a_risky_setting_is_named_when_it_is_made_and_by_every_later_check() {
    let sandbox = TestSandbox::start(&["--brokers", "3"]);
    assert!(
        sandbox
            .try_run("topic create lonely --replication-factor 1")
            .stderr
            .contains("one replica is offline whenever")
    );
    sandbox.run("topic create orders");
    for (line, words) in [
        ("config set orders unclean.leader.election.enable=true", "acknowledged records are then lost"),
        ("config set --cluster-default min.insync.replicas=3", "fail whenever one broker is down"),
    ] {
        assert!(sandbox.run(&format!("{line} --yes")).contains(words), "{line}");
    }
    assert!(sandbox.run("topic create heir --dry-run").contains("fail whenever one broker is down"));
    sandbox.run("config set --broker 2 message.max.bytes=2000 --yes");
    sandbox.run("config set --broker 1 leader.replication.throttled.rate=2000 --yes");
    sandbox.run("config set orders leader.replication.throttled.replicas=* --yes");
    let expected = [
        "min-isr-too-high orders",
        "one-replica lonely",
        "unclean-election orders",
        "brokers-disagree message.max.bytes",
        "forgotten-throttle orders",
    ];
    assert_eq!(findings(&sandbox).1, expected.map(|finding| format!("warning {finding}")));
}

#[test]
fn groups_that_lose_records_and_topics_that_nobody_uses_are_found() {
    let sandbox = TestSandbox::start(&[]);
    let external = ExternalClient::at(&sandbox.serve.bootstrap);
    for (topic, retention, hours) in
        [("orders", "36000000", 9), ("forgotten", "-1", 24 * 30), ("emptied", "-1", 0), ("busy", "-1", 1)]
    {
        external.create(topic, 1, &[("retention.ms", retention)]);
        external.send(topic, &[(0, hours, "a"), (0, hours, "b"), (0, hours, "c")]);
    }
    for (group, topic, offset) in [("slow", "orders", 1), ("done", "orders", 3), ("overtaken", "emptied", 1)]
    {
        external.commit(group, topic, &[offset]);
    }
    sandbox.run("topic empty emptied --yes");
    let mut found = findings(&sandbox).1;
    found.sort();
    assert_eq!(
        found,
        [
            "info unused forgotten",
            "warning group-lost-records overtaken",
            "warning group-near-retention slow"
        ]
    );
    let preview = sandbox.run("config set orders retention.ms=1h --dry-run");
    assert!(preview.contains("Not every group has read these messages: slow loses about 2."), "{preview}");
}

#[test]
fn an_open_transaction_is_listed_with_its_producer_and_aborted_as_a_whole() {
    let sandbox = TestSandbox::start(&["--brokers", "3"]);
    let external = ExternalClient::at(&sandbox.serve.bootstrap);
    external.create("payments", 1, &[]);
    external.send("payments", &[(0, 0, "before")]);
    let _producer = external.begin_transaction("pay-1", "payments");
    let open = &sandbox.json("transaction list --json")[0];
    assert_eq!(
        json!([open["transactional_id"], open["state"], open["start_offset"], open["held_back"]]),
        json!(["pay-1", "open", 1, 2])
    );
    assert_eq!(sandbox.json("topic describe payments --json")["partitions"][0]["last_stable"], 1);
    sandbox.fails("transaction abort another --yes", "no such open transaction");
    assert!(sandbox.run("transaction abort pay-1 --yes").contains("Its producer is fenced"));
    crate::support::wait_for("the abort", || {
        (sandbox.json("transaction list --json") == json!([])).then_some(())
    });
    assert_eq!(sandbox.json("topic describe payments --json")["partitions"][0]["last_stable"], 4);
}

#[test]
fn the_extra_brokers_of_a_message_hub_space_may_lead_nothing() {
    let sandbox = TestSandbox::start(&["--plan", "message-hub"]);
    sandbox.run("topic create orders --partitions 40");
    assert_eq!(findings(&sandbox), (false, vec![]));
}
