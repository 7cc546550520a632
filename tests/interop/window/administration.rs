//! Administration tasks on a three-node cluster with logins and ACLs.

use egui::{Key, Modifiers};
use tempfile::tempdir;

use super::cluster::Cluster;
use super::open;
use crate::support::process::{hubdeck, run};
use crate::support::proxy::Proxy;
use crate::support::window::{Window, assert_in_no_file};
use crate::tools::{CONFIGS, kafka_is_at_least, kafka_tool};

fn open_topic(window: &mut Window, name: &str) {
    window.fill("Filter topics", name);
    window.click(name);
}

#[test]
fn read_only_refuses_every_write_and_once_unlocked_retention_is_cut_beside_a_colleague() {
    let cluster = Cluster::shared();
    let external = cluster.external();
    external.create("audit", 1, &[("retention.ms", "604800000"), ("segment.ms", "86400000")]);
    external.send("audit", &[(0, 100, "old"), (0, 1, "new")]);
    let (mut window, home) = cluster.window();
    let toggle_lock = |window: &mut Window| {
        window.command("Edit connection");
        window.click("Read-only");
        window.click("Red");
        window.click("Save");
        window.see_no("Edit connection");
    };
    toggle_lock(&mut window);
    open_topic(&mut window, "audit");
    window.see("old");
    window.press_with(Modifiers::COMMAND, Key::M);
    window.see("This connection is read-only");
    assert!(!window.can_click("Send message…") && !window.can_click("Send"));
    let refused =
        run(hubdeck(home.path()).args(["topic", "delete", "audit", "-c", "production", "--yes"]), "");
    assert!(refused.stderr.contains("read-only") && external.has_topic("audit"), "{refused:?}");

    toggle_lock(&mut window);
    window.click("Config");
    window.fill("Retention", "3d");
    external.set("audit", "max.message.bytes", "2000");
    window.click("Review and save…");
    window.see_row(&["retention.ms", "7 days", "3 days"]);
    window.see("This change deletes about 1 of the topic's 2 messages");
    window.click("Save 1 change");
    window.see("Saved 1 change to audit");
    external.see_overrides(
        "audit",
        &[("retention.ms", "259200000"), ("segment.ms", "86400000"), ("max.message.bytes", "2000")],
    );
}

#[test]
fn a_user_with_read_on_one_prefix_browses_and_is_told_each_missing_permission() {
    let cluster = Cluster::shared();
    cluster.external().create("shop.orders", 1, &[]);
    cluster.external().send("shop.orders", &[(0, 0, "for bob to read")]);
    let (mut admin, _home) = cluster.window();
    admin.click("Access");
    admin.click("Add ACL…");
    admin.fill("Principal", "bob");
    admin.fill("Name", "shop.");
    admin.click("Prefix");
    admin.click("Read");
    admin.click("Describe");
    admin.see("This adds 2 ACLs");
    admin.click("Add 2 ACLs");
    admin.see_row(&["User:bob", "Allow", "Read", "Topic", "shop.", "prefix", "any"]);

    let home = tempdir().unwrap();
    let mut bob = open(home.path());
    cluster.start_adding(&mut bob, "restricted", Some(("SCRAM-SHA-512", &cluster.password)));
    bob.fill("User name", "bob");
    bob.click("Test connection");
    bob.see("you need the Describe permission on the cluster");
    bob.click("Save");
    bob.see("Retention settings are missing. You need the DescribeConfigs permission");
    bob.see_no_data("spread");
    bob.click("shop.orders");
    bob.see("for bob to read");
    let panels = [
        ("Config", "DescribeConfigs permission on the topic"),
        ("Consumers", "Describe permission on the cluster, or on single groups"),
        ("Access", "Describe permission on the cluster."),
        ("Groups", "Describe permission on the cluster, or on single groups"),
        ("Brokers", "Describe permission on the cluster."),
        ("Config", "DescribeConfigs permission on the cluster"),
    ];
    for (panel, permission) in panels {
        bob.click(panel);
        bob.see(&format!("You need the {permission}"));
    }

    admin.click("Remove: allow User:bob Read on every topic that starts with shop.");
    admin.see("This removes 1 ACL");
    admin.click("Remove");
    admin.see_row(&["1", "ACL"]);
    bob.command("shop.orders");
    bob.click("Refresh");
    bob.see("You need the Read permission on the topic");
}

#[test]
fn an_override_is_reset_and_brought_back_from_the_history() {
    let cluster = Cluster::shared();
    let external = cluster.external();
    external.create("invoices", 1, &[("segment.ms", "86400000"), ("flush.ms", "9223372036854775806")]);
    let (mut window, _home) = cluster.window();
    open_topic(&mut window, "invoices");
    window.click("Config");
    window.click("segment.ms");
    window.click("Reset to inherited");
    window.click("Review and save…");
    window.see_row(&["segment.ms", "24 h", "7 days", "(inherited)"]);
    window.click("Save 1 change");
    window.see("Saved 1 change");
    external.see_overrides("invoices", &[("flush.ms", "9223372036854775806")]);
    window.click("History");
    window.click("Undo…");
    window.click("Save 1 change");
    window.see("segment.ms: from inherited to 24 h");
    external.see_overrides("invoices", &[("segment.ms", "86400000"), ("flush.ms", "9223372036854775806")]);
}

#[test]
fn a_broker_edit_leaves_secrets_alone_and_static_keys_are_locked() {
    const SECRET_KEY: &str = "listener.name.mtls.ssl.keystore.password";
    let cluster = Cluster::shared();
    let (mut window, home) = cluster.window();
    let set_secret =
        ["config", "set", "--broker", "1", &format!("{SECRET_KEY}=changeit"), "-c", "production", "--yes"];
    assert!(!run(hubdeck(home.path()).args(set_secret), "").succeeded().contains("changeit"));
    window.click("Brokers");
    window.click("Config");
    window.see_row(&[SECRET_KEY, "hidden", "This broker"]);
    window.fill("Filter configs", "broker.rack");
    window.click("broker.rack");
    window.see("Read-only: it can only be set when the broker starts");
    window.edit_config("log.cleaner.backoff.ms", "14s");
    window.click("Review and save…");
    if !kafka_is_at_least([2, 3]) {
        window.see(&format!("which would erase the secret {SECRET_KEY}"));
        let (mut window, _home) = cluster.window();
        window.click("Brokers");
        window.click("Config");
        window.click("Loggers");
        window.see("only on Kafka 2.4 or later");
        return;
    }
    assert!(
        window
            .copy_with("Copy as command")
            .ends_with("--broker 1 --add-config 'log.cleaner.backoff.ms=14000'")
    );
    window.click("Save 1 change");
    window.see("Saved 1 change to broker 1");

    window.click("Cluster default");
    window.edit_config("log.cleaner.backoff.ms", "16s");
    window.click("Review and save…");
    window.see_row(&["log.cleaner.backoff.ms", "15 s", "16 s"]);
    window.click("Save 1 change");
    window.see_row(&["log.cleaner.backoff.ms", "16 s", "Cluster default"]);
    window.click("Loggers");
    window.fill("Filter configs", "kafka.server.KafkaApis");
    window.click("kafka.server.KafkaApis");
    window.choose("New value", "ERROR");
    window.click("Review and save…");
    window.click("Save 1 change");
    window.see_row(&["kafka.server.KafkaApis", "ERROR", "Logger"]);

    let described = kafka_tool(CONFIGS, &cluster.open[0], "--describe --broker 1").succeeded();
    assert!(described.contains(&format!("{SECRET_KEY}=null sensitive=true")), "{described}");
    assert!(described.contains("DYNAMIC_BROKER_CONFIG:log.cleaner.backoff.ms=14000, DYNAMIC_DEFAULT_BROKER_CONFIG:log.cleaner.backoff.ms=16000"), "{described}");
    assert_in_no_file(home.path(), "changeit");
}

#[test]
fn with_a_broker_down_the_most_lagging_group_leads_to_its_next_message() {
    let cluster = Cluster::shared();
    let (mut window, _home) = cluster.window();
    window.click("Brokers");
    window.see_row(&["Brokers", "2 of 3", "Controller", "1"]);
    window.see_row(&["3", "Down"]);
    window.see_row(&["spread", "2", "offline"]);
    if kafka_is_at_least([3, 3]) {
        window.see(" free");
    }
    window.see("broker 3 out");

    window.click("Groups");
    window.see_row(&["spread", "at least 30"]);
    window.see_row(&["spread", "at least 1"]);
    window.click("Sort by Lag");
    window.press(Key::ArrowDown);
    window.press(Key::Enter);
    window.see("Star most-behind");
    window.see_row(&["spread", "0", "10", "40", "30"]);
    window.see_row(&["spread", "1", "1", "1", "caught up"]);
    window.see_row(&["spread", "2", "0", "–", "Not known"]);
    window.click("Next unread");
    window.see("the next one");
}

#[test]
fn a_group_is_reset_to_a_time_only_once_it_has_stopped() {
    let cluster = Cluster::shared();
    let external = cluster.external();
    external.create("shipments", 2, &[]);
    external.send("shipments", &[(0, 5, "early"), (0, 1, "late"), (1, 5, "early")]);
    let (mut window, _home) = cluster.window();
    let protocols: &[&str] = if kafka_is_at_least([4, 0]) { &["classic", "consumer"] } else { &["classic"] };
    for protocol in protocols {
        let group = format!("shipping-{protocol}");
        external.commit(&group, "shipments", &[2, 0]);
        let member = external.join(&group, "shipments", protocol);
        window.click("Groups");
        window.click("Refresh");
        window.click(&group);
        window.see_row(&["Members", "1"]);
        window.click("Reset offsets…");
        window.click("Time");
        let three_hours_ago = jiff::Zoned::now().checked_sub(jiff::SignedDuration::from_hours(3)).unwrap();
        window.fill("Time", &three_hours_ago.strftime("%Y-%m-%d %H:%M").to_string());
        window.see("is active: billing-app on 127.0.0.1");
        assert!(!window.can_click("Reset 2 offsets"));
        drop(member);
        window.see_row(&[
            "shipments 0",
            "2",
            "1",
            "1",
            "shipments 1",
            "0",
            "1",
            "0",
            "Nothing after that time, so it moves to the end",
        ]);
        window.click("Reset 2 offsets");
        window.see(&format!("Reset 2 offsets of the group {group}"));
        assert_eq!(external.committed(&group, "shipments", 2), [1, 1]);
    }
    let group = format!("shipping-{}", protocols.last().unwrap());
    window.command("Delete group");
    window.fill("Type the name to confirm", &group);
    window.click("Delete group");
    window.see(&format!("Deleted the group {group}"));
}

#[test]
fn a_topic_grows_after_a_warning_and_a_refusal_keeps_the_input() {
    let cluster = Cluster::shared();
    cluster.external().create("clicks", 6, &[]);
    let (mut window, _home) = cluster.window();
    open_topic(&mut window, "clicks");
    window.command("Add partitions");
    window.fill("New total", "12");
    window.see("Keys will map to other partitions");
    window.click("Add partitions");
    window.see_row(&["Partitions", "12"]);

    // Kafka refuses this many in one request with POLICY_VIOLATION. With ZooKeeper it would create them.
    if !kafka_is_at_least([3, 9]) {
        return;
    }
    window.command("Create topic");
    window.fill("Name", "too-wide");
    window.fill("Partitions", "20000");
    window.click("Create");
    window.see("Excessively large number of partitions");
    window.fill("Partitions", "2");
    window.click("Create");
    window.see("Created too-wide");
}

#[test]
fn a_deleted_topic_stays_deleted_and_the_window_recovers_from_a_lost_network() {
    let (cluster, home) = (Cluster::shared(), tempdir().unwrap());
    let external = cluster.external();
    external.create("doomed", 1, &[]);
    external.send("doomed", &[(0, 0, "last words")]);
    external.commit("doomed-reader", "doomed", &[1]);
    let proxies: Vec<Proxy> = cluster.open.iter().map(|node| Proxy::to(node, &[])).collect();
    let map: Vec<String> = cluster
        .open
        .iter()
        .zip(&proxies)
        .map(|(node, proxy)| format!("{node} = {}", proxy.address))
        .collect();
    let mut watcher = open(home.path());
    watcher.start_adding_cluster("tunnel", &cluster.open.join(","), "PLAINTEXT", None);
    watcher.click("Advanced");
    watcher.fill("Address map", &map.join("\n"));
    watcher.click("Save");
    watcher.see("Saved tunnel");
    open_topic(&mut watcher, "doomed");
    watcher.see("last words");
    proxies.iter().for_each(|proxy| proxy.cut(true));
    watcher.click("Refresh");
    watcher.see("Showing what was last seen");
    watcher.see_row(&["Messages", "1"]);
    proxies.iter().for_each(|proxy| proxy.cut(false));

    let (mut window, _home) = cluster.window();
    open_topic(&mut window, "doomed");
    window.command("Delete topic");
    window.see("Delete a topic in production");
    window.see("Read by 1 group: doomed-reader");
    assert!(!window.can_click("Delete topic"));
    window.fill("Type the name to confirm", "doomed");
    window.click("Delete topic");
    window.see("Deleted doomed");
    watcher.see("Topic not found");
    watcher.click("Refresh");
    watcher.see("Refresh");
    assert!(!external.has_topic("doomed"));
}
