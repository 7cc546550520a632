//! Broker configs that Kafka calls read-only although they can be changed.

use super::node::Node;
use crate::tools::{CONFIGS, kafka_is_at_least, kafka_tool};

const FOLLOWER: &str = "follower.replication.throttled.rate";
const LEADER: &str = "leader.replication.throttled.rate";

#[test]
fn a_throttle_that_was_set_dynamically_can_be_edited_and_removed() {
    let node = Node::start();
    node.command(&format!("config set --broker 1 {FOLLOWER}=1000 log.retention.ms=3d --yes")).succeeded();
    let preview = node.command(&format!("config set --cluster-default {LEADER}=2000 --yes")).succeeded();
    assert!(!preview.contains("spelling"), "{preview}");
    let configs = node.json_of("config show --broker 1");
    let is_read_only = |name: &str| {
        configs.as_array().unwrap().iter().find(|config| config["name"] == name).unwrap()["read_only"].clone()
    };
    assert_eq!([FOLLOWER, LEADER, "broker.rack"].map(is_read_only), [false, false, true]);
    // Older brokers call a config changeable if one of its synonyms is.
    assert_eq!(is_read_only("log.retention.hours"), kafka_is_at_least([2, 3]));

    let mut window = node.window();
    window.click("Brokers");
    window.click("Config");
    window.edit_config(FOLLOWER, "5000");
    window.click("Review and save…");
    window.click("Save 1 change");
    window.see("Saved 1 change to broker 1");
    window.click("Cluster default");
    window.fill("Filter configs", LEADER);
    window.click(LEADER);
    window.click("Reset to inherited");
    window.click("Review and save…");
    window.click("Save 1 change");
    window.see("Saved 1 change to the cluster default");
    let described = kafka_tool(CONFIGS, &node.open, "--describe --broker 1 --all").succeeded();
    // Kafka 2.2 lists both throttles always, and hides their values.
    let value = if kafka_is_at_least([2, 3]) { "5000" } else { "null" };
    assert!(described.contains(&format!("DYNAMIC_BROKER_CONFIG:{FOLLOWER}={value}")), "{described}");
    assert!(!described.contains(&format!("CONFIG:{LEADER}")), "{described}");
}
