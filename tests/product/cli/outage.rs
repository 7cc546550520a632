//! What commands say and do while partitions have no leader.

use serde_json::json;

use crate::support::external_client::ExternalClient;
use crate::support::sandbox::TestSandbox;

const NO_LEADER: &str = "Partitions 1, 2 of orders have no leader. Check brokers 2, 3.";

/// Each partition of `orders` has one record, which `billing` has not read. Only partition 0 has a leader.
fn sandbox_with_outage() -> TestSandbox {
    let sandbox = TestSandbox::start(&["--brokers", "3"]);
    sandbox.run("topic create orders --partitions 3 --replication-factor 1");
    for partition in 0..3 {
        place(&sandbox, partition, &(partition + 1).to_string());
    }
    sandbox.produce("orders", (0..3).map(|partition| json!({"partition": partition, "value": "a"})));
    ExternalClient::at(&sandbox.serve.bootstrap).commit("billing", "orders", &[0, 0, 0]);
    sandbox.run("broker stop 2");
    sandbox.run("broker stop 3");
    sandbox
}

fn place(sandbox: &TestSandbox, partition: i32, replicas: &str) {
    sandbox.run(&format!(
        "reassign start --topic orders --partition {partition} --replicas {replicas} --yes --wait"
    ));
}

fn end_outage(sandbox: &TestSandbox) {
    sandbox.run("broker start 2");
    sandbox.run("broker start 3");
}

#[test]
fn every_broker_that_is_down_is_named() {
    let sandbox = sandbox_with_outage();
    assert!(sandbox.try_run("topic list").stderr.contains(NO_LEADER));
    for line in ["browse orders", "timeline orders"] {
        sandbox.fails(line, "so their messages are missing. Check brokers 2, 3.");
    }
    for line in ["group describe billing", "group wait billing --timeout 1ms"] {
        sandbox.fails(line, &format!("The lag in 2 partitions is not known. {NO_LEADER}"));
    }
    sandbox
        .fails("copy orders --source sandbox --as other --yes", "Check brokers 2, 3. No message was copied.");
}

#[test]
fn a_replica_that_is_up_but_out_of_sync_is_not_blamed() {
    let sandbox = TestSandbox::start(&["--brokers", "3"]);
    sandbox.run("topic create orders --partitions 1 --replication-factor 2");
    place(&sandbox, 0, "2,3");
    for line in ["broker stop 3", "broker stop 2", "broker start 3"] {
        sandbox.run(line);
    }
    assert!(
        sandbox.try_run("topic list").stderr.contains("Partition 0 of orders has no leader. Check broker 2.")
    );
    assert!(sandbox.try_run("health").stdout.contains("written there. Check broker 2."));
}

#[test]
fn a_topic_is_not_emptied_in_part() {
    let sandbox = sandbox_with_outage();
    sandbox.fails("topic empty orders --yes", &format!("nothing was deleted. {NO_LEADER}"));
    end_outage(&sandbox);
    assert_eq!(sandbox.records("orders").len(), 3);
}

#[test]
fn a_reset_or_its_undo_is_not_made_in_part() {
    let sandbox = sandbox_with_outage();
    let committed = || ExternalClient::at(&sandbox.serve.bootstrap).committed("billing", "orders", 3);
    let refusal = format!("2 partitions cannot be reset now. {NO_LEADER} No offset was changed.");
    for destination in ["--to latest", "--shift 1", "--to 15m"] {
        sandbox.fails(&format!("group reset billing {destination} --yes"), &refusal);
    }
    let one = "group reset billing --topic orders --to latest --dry-run --partition";
    sandbox.run(&format!("{one} 0"));
    sandbox.fails(&format!("{one} 1"), "Partition 1 of orders has no leader. Check broker 2.");
    end_outage(&sandbox);
    assert_eq!(committed(), [0, 0, 0]);

    sandbox.run("group reset billing --to latest --yes");
    sandbox.run("broker stop 2");
    sandbox.run("broker stop 3");
    sandbox.fails("history undo --yes", &refusal);
    end_outage(&sandbox);
    assert_eq!(committed(), [1, 1, 1]);
    sandbox.run("history undo --yes");
    assert_eq!(committed(), [0, 0, 0]);
}

#[test]
fn a_send_that_never_began_is_not_in_history() {
    let sandbox = sandbox_with_outage();
    sandbox.file("late.jsonl", r#"{"partition":1,"value":"b"}"#);
    let (line, history) = ("produce orders --file late.jsonl --exact", sandbox.json("history list --json"));
    assert!(sandbox.run(&format!("{line} --dry-run")).contains(NO_LEADER));
    sandbox.fails(line, &format!("{NO_LEADER} No messages were sent."));
    assert_eq!(sandbox.json("history list --json"), history);
}
