//! Figures are marked as partial when a broker does not answer or a login sees no topics.

use std::net::SocketAddr;

use serde_json::json;

use crate::rewrite;
use crate::support::proxied_window::ProxiedWindow;
use crate::support::proxy::ANY_KEY;
use crate::support::proxy::Proxy;

/// A second proxy plays broker 2, which leads the larger partition of the topic `orders`.
fn with_two_brokers() -> (ProxiedWindow, Proxy) {
    let mut setup = ProxiedWindow::new(|external| {
        external.create("orders", 2, &[]);
        external.send("orders", &[(0, 0, "small"), (1, 0, &"large".repeat(2000)), (1, 0, "more")]);
        external.commit("billing", "orders", &[0, 0]);
    });
    let second = Proxy::to(setup.cluster.bootstrap(), &[]);
    let port = second.address.parse::<SocketAddr>().unwrap().port();
    for proxy in [&setup.proxy, &second] {
        rewrite!(proxy, Metadata, MetadataResponseData, |response| {
            response.brokers.push(response.brokers[0].clone().with_node_id(2).with_port(port.into()));
            let partitions = response.topics.iter_mut().flat_map(|topic| &mut topic.partitions);
            for partition in partitions.filter(|partition| partition.partition_index == 1) {
                (partition.leader_id, partition.replica_nodes, partition.isr_nodes) = (2, vec![2], vec![2]);
            }
        });
    }
    setup.window.click("Brokers");
    setup.window.click("Refresh");
    setup.window.see_row(&["Brokers", "2", "Controller"]);
    setup.window.see_row(&["Under-replicated", "0", "Offline", "0"]);
    setup.window.click("Topics");
    setup.window.see_row(&["orders", "2", "3"]);
    (setup, second)
}

fn see_that_broker_2_is_not_answering(setup: &mut ProxiedWindow) {
    let window = &mut setup.window;
    window.click("Refresh");
    let banner = window.see("Broker 2 is not answering, so some figures are missing or partial");
    assert!(
        !banner.contains("advertised.listeners"),
        "an address that has worked needs no mending: {banner}"
    );
    window.see_row(&["orders", "2", "≥ 1", "≥ 73 B", "≥ 73 B"]);
    window.see_row(&["≥ 73 B", "stored"]);
    window.click("Brokers");
    window.see_row(&["2", "Not answering", "127.0.0.1:*", "1", "1", "–", "–"]);
    window.see_row(&["Brokers", "1 of 2"]);
    window.see_row(&["Under-replicated", "not known"]);
    window.see_row(&["Offline", "not known"]);
    window.see_row(&["orders", "1", "2", "Not answering"]);
    window.see("Incoming messages per second, in the partitions that answer");
}

#[test]
fn a_dead_broker_is_named_and_the_figures_without_it_are_marked_until_it_is_back() {
    let (mut setup, second) = with_two_brokers();
    second.cut(true);
    see_that_broker_2_is_not_answering(&mut setup);
    setup.window.click("Groups");
    setup.window.see("Some groups are missing. Broker 2 did not list its groups");
    setup.window.see_row(&["orders", "at least 1"]);

    let brokers = setup.json_of("broker list");
    assert_eq!([&brokers[0]["state"], &brokers[1]["state"]], ["up", "not answering"]);
    assert_eq!(setup.json_of("topic list")[0]["messages"], json!(null));
    let preview = setup.command("topic delete orders --dry-run");
    assert!(preview.stdout.contains("Broker 2 is not answering"), "{preview:?}");
    assert!(preview.stdout.contains("2 partitions, at least 1 message, at least 73 B"), "{preview:?}");
    assert!(preview.stdout.contains("There may be others. Broker 2 did not list"), "{preview:?}");

    second.cut(false);
    setup.window.click("Brokers");
    setup.window.click("Topics");
    setup.window.see_row(&["orders", "2", "3"]);
    assert!(!setup.window.texts().iter().any(|text| text.contains("not answering") || text.contains('≥')));
}

#[test]
fn a_hung_broker_is_named_too() {
    let (mut setup, second) = with_two_brokers();
    second.hold_at(ANY_KEY, 0);
    see_that_broker_2_is_not_answering(&mut setup);
}

#[test]
fn partition_health_is_unknown_for_a_login_that_sees_no_topics() {
    let setup = &mut ProxiedWindow::new(|external| external.create("orders", 2, &[]));
    setup.window.click("Brokers");
    setup.window.see("Partition figures cover only the 1 topic that this login can see.");
    rewrite!(setup.proxy, Metadata, MetadataResponseData, |response| response.topics.clear());
    setup.window.click("Refresh");
    setup.window.see("cover only the topics that this login can see, and it sees none");
    setup.window.see_row(&["Partitions", "–", "Under-replicated", "not known", "Offline", "not known"]);
    assert!(setup.command("topic list").stderr.contains("none that this login can see"));
    assert_eq!(setup.json_of("broker list")[0]["replicas"], json!(null));
}

#[test]
fn the_sandbox_does_not_call_its_own_defaults_kafkas() {
    let home = tempfile::tempdir().unwrap();
    let mut window = crate::support::window::Window::open(home.path());
    window.create_topic("orders", "1");
    window.click("Brokers");
    window.click("Config");
    window.see_row(&["Name", "Value", "Source", "Default"]);
    window.command("Keyboard shortcuts");
    window.see_row(&["Ctrl+6", "Go to History"]);
}
