//! ACLs, and what is said to a login that sees only a part of the cluster.

use super::node::Node;
use crate::support::wait_for;
use crate::tools::kafka_tool;

const ACLS: &str = "org.apache.kafka.tools.AclCommand";

fn allow(node: &Node, user: &str, what: &str) {
    kafka_tool(ACLS, &node.open, &format!("--add --allow-principal User:{user} {what}")).succeeded();
}

#[test]
fn filtering_by_a_topic_finds_the_same_acls_as_kafkas_own_matching() {
    let node = Node::start();
    node.external().create("team-a.events", 1, &[]);
    allow(&node, "anna", "--operation Read --topic team-a. --resource-pattern-type prefixed");
    allow(&node, "bert", "--operation Read --topic team-b. --resource-pattern-type prefixed");
    allow(&node, "ops", "--operation All --topic * --group *");
    let matched = kafka_tool(ACLS, &node.open, "--list --topic team-a.events --resource-pattern-type match")
        .succeeded();
    assert_eq!(["User:anna", "User:bert", "User:ops"].map(|user| matched.matches(user).count()), [1, 0, 1]);
    let listed = node.json_of("acl list --topic team-a.events");
    assert_eq!(Vec::from_iter(listed.as_array().unwrap().iter().map(|acl| &acl["name"])), ["team-a.", "*"]);
    assert_eq!(node.json_of("acl list --principal ops").as_array().unwrap().len(), 2);

    let mut window = node.window();
    window.click("Access");
    window.fill("Filter ACLs", "team-a.events");
    window.see_row(&["2 of 4", "ACLs"]);
    window.see_row(&["User:anna", "Allow", "Read", "Topic", "team-a.", "prefix"]);
    window.see_row(&["User:ops", "Allow", "All", "Topic", "*"]);
}

#[test]
fn a_login_that_sees_a_part_of_the_cluster_is_told_what_could_not_be_checked() {
    let node = Node::start();
    node.external().create("orders", 1, &[]);
    node.external().create("refunds", 1, &[]);
    node.external().commit("hidden", "orders", &[0]);
    node.external().commit("mine", "refunds", &[0]);
    let mut window = node.window_of_alice();
    window.click("Brokers");
    window.see("cover only the topics that this login can see, and it sees none");
    window.see_row(&["Under-replicated", "not known", "Offline", "not known"]);

    let see_in_preview = |expected: &str| {
        wait_for(expected, || {
            node.command_of_alice("topic delete orders --dry-run").stdout.contains(expected).then_some(())
        })
    };
    allow(&node, "alice", "--operation Describe --topic orders --group mine");
    see_in_preview(
        "It is not known whether a group reads it. This login sees only the groups that it may describe.",
    );
    window.click("Topics");
    window.click("Refresh");
    window.click("orders");
    window.command("Delete topic");
    window.see("It is not known whether a group reads it. This login sees only");

    allow(&node, "alice", "--operation Describe --cluster");
    see_in_preview("It is not known whether a group reads it. Could not check 1 group: hidden.");
    allow(&node, "alice", "--operation Describe --group hidden");
    see_in_preview("Read by 1 group: hidden.\n");
}

#[test]
fn the_consumer_preset_matches_kafkas_own_and_undo_keeps_an_acl_that_existed_before() {
    let node = Node::start();
    let wait_for_operations = |user: &str, expected: &[&str]| {
        wait_for(&format!("{user} to have {expected:?}"), || {
            let acls = node.json_of(&format!("acl list --principal {user}"));
            let describe = |acl: &serde_json::Value| {
                ["operation", "name"].map(|field| acl[field].as_str().unwrap()).join(" ")
            };
            (Vec::from_iter(acls.as_array()?.iter().map(describe)) == expected).then_some(())
        })
    };
    let consumer = ["Read billing", "Describe orders", "Read orders"];
    allow(&node, "anna", "--consumer --topic orders --group billing");
    allow(&node, "bert", "--operation Read --topic orders");
    wait_for_operations("anna", &consumer);
    wait_for_operations("bert", &["Read orders"]);

    node.command("acl add --principal bert --preset consumer --topic orders --group billing --yes")
        .succeeded();
    wait_for_operations("bert", &consumer);
    node.command("history undo --yes").succeeded();
    wait_for_operations("bert", &["Read orders"]);

    node.command("acl remove --principal anna --preset consumer --topic orders --group billing --yes")
        .succeeded();
    wait_for_operations("anna", &[]);
    node.command("history undo --yes").succeeded();
    wait_for_operations("anna", &consumer);
}
