//! Share groups and streams groups, which the sandbox does not have.

use serde_json::{Value, json};

use super::node::Node;
use crate::support::wait_for;
use crate::tools::{CONFIGS, kafka_tool};

const SHARE_GROUPS: &str = "org.apache.kafka.tools.consumer.group.ShareGroupCommand";
const RECORDS: [(i32, i64, &str); 3] = [(0, 0, "first"), (0, 0, "second"), (1, 0, "third")];

/// Runs a group of this type until it has read everything, and stops, resets and deletes it.
/// `stored_offsets` reads the group's offsets with another client.
fn check_group_life_cycle(node: &Node, group_type: &str, stored_offsets: impl Fn() -> Vec<i64>) {
    let external = node.external();
    external.create("orders", 2, &[]);
    external.send("orders", &RECORDS);
    external.commit("old-style", "orders", &[1, 1]);
    let _new_style = external.join("new-style", "orders", "consumer");
    let member = node.join(group_type, "workers", "orders");
    let offsets = |group: &Value| json!([group["offsets"][0]["offset"], group["offsets"][1]["offset"]]);
    let group = wait_for("the group to read everything", || {
        Some(node.json_of("group describe workers"))
            .filter(|group| group["lag"] == 0 && group["state"] == "Stable")
    });
    assert_eq!(
        json!([group["type"], group["lag"], group["members"][0]["assignment"]]),
        json!([group_type, 0, {"orders": [0, 1]}])
    );
    let listed = node.json_of("group list");
    assert_eq!([0, 1, 2].map(|at| listed[at]["type"].clone()), ["consumer", "classic", group_type]);
    let readers = format!("Read by 3 groups: new-style, old-style, workers ({group_type} group).\n");
    assert!(node.command("topic delete orders --dry-run").succeeded().ends_with(&readers));

    let mut window = node.window();
    window.click("orders");
    window.command("Delete topic");
    window.see(readers.trim_end());
    window.click("Cancel");
    window.click("Consumers");
    window.see_row(&["workers", group_type, "Stable", "1", "caught up"]);
    window.click("Groups");
    window.see_row(&["new-style", "consumer", "Stable", "1"]);
    window.see_row(&["old-style", "classic", "Empty", "0"]);
    window.see_row(&["workers", group_type, "Stable", "1", "orders", "caught up"]);
    window.click("workers");
    let client = format!("{group_type}-app*");
    window.see_row(&[
        "orders",
        "0",
        &group["offsets"][0]["offset"].to_string(),
        "2",
        "caught up",
        "–",
        &client,
    ]);
    window.click("Reset offsets…");
    window.see(&format!("workers is active: {group_type}-app"));

    drop(member);
    window.see("3 messages will be read again.");
    window.click("Reset 2 offsets");
    window.see_no("Move to");
    window.see_row(&["State", "Empty", "Members", "0", "Lag", "3"]);
    assert_eq!(offsets(&node.json_of("group describe workers")), json!([0, 0]));
    assert_eq!(stored_offsets(), [0, 0]);
    assert!(node.command("topic delete orders --dry-run").succeeded().ends_with(&readers));

    window.command("Delete offsets");
    window.fill("Type the name to confirm", "workers");
    window.click("Delete offsets");
    window.see("No offsets");
    window.command("Delete group");
    window.fill("Type the name to confirm", "workers");
    window.click("Delete group");
    window.see("Deleted the group workers");
    assert!(node.command("group describe workers").stderr.contains("The group does not exist"));
}

#[test]
fn a_share_group_shows_its_state_members_and_offsets_and_counts_as_a_reader() {
    let node = Node::start();
    let from_the_start = "--alter --group workers --add-config share.auto.offset.reset=earliest";
    kafka_tool(CONFIGS, &node.open, from_the_start).succeeded();
    check_group_life_cycle(&node, "share", || {
        let described = kafka_tool(SHARE_GROUPS, &node.open, "--describe --group workers").succeeded();
        let rows = described.lines().filter(|line| line.starts_with("workers"));
        rows.map(|row| row.split_whitespace().nth(3).unwrap().parse().unwrap()).collect()
    });
}

#[test]
fn a_streams_group_shows_its_state_members_and_offsets_and_counts_as_a_reader() {
    let node = Node::start();
    check_group_life_cycle(&node, "streams", || node.external().committed("workers", "orders", 2));
}
