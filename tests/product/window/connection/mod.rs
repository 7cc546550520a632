//! Adding and editing a connection, and losing its cluster.

mod logins;
mod saved;

use egui::{Event, Key, Modifiers};
use tempfile::tempdir;

use crate::support::proxied_window::ProxiedWindow;
use crate::support::window::{Window, assert_in_no_file};

/// Produce, commits, and every request that creates, alters or deletes.
const WRITES: [i16; 12] = [0, 8, 19, 20, 21, 30, 31, 33, 37, 42, 44, 47];

#[test]
fn one_escape_does_not_discard_a_changed_form() {
    let window = &mut ProxiedWindow::new(|_| {}).window;
    window.command("Edit connection");
    window.click("Read-only");
    window.press(Key::Escape);
    window.see("Press Esc again to discard");
    window.see("Test connection");
    window.press(Key::Escape);
    window.see_no("Test connection");
}

#[test]
fn a_read_only_connection_sends_no_write_not_even_as_a_probe_and_still_filters() {
    let setup = &mut ProxiedWindow::new(|external| {
        external.create("orders", 1, &[]);
        external.commit("billing", "orders", &[0]);
    });
    let window = &mut setup.window;
    window.command("Edit connection");
    window.click("Read-only");
    window.click("Red");
    window.click("Test connection");
    window.see("Connected to 1 broker with 1 topic");
    window.click("Save");
    window.see_no("Edit connection");
    window.fill("Filter topics", "ord");
    window.see("Actions for orders");
    assert!(!window.can_click("Create topic…") && !window.can_click("Change many topics…"));
    window.press_with(Modifiers::COMMAND, Key::N);
    window.see("This connection is read-only");
    window.click("orders");
    window.press_with(Modifiers::COMMAND, Key::M);
    window.command("Delete topic");
    window.click("Config");
    window.click("flush.ms");
    window.see("turn off Read-only");
    window.command("billing");
    window.see("Reset offsets…");
    assert!(!window.can_click("Reset offsets…") && !window.can_click("Cancel"));
    assert_eq!(setup.proxy.requests(&WRITES), [""; 0]);
    assert!(setup.external.has_topic("orders"));
}

#[test]
fn a_lost_cluster_is_marked_stale_and_recovers_by_itself() {
    let setup = &mut ProxiedWindow::new(|external| external.create("orders", 1, &[]));
    setup.window.see_row(&["orders", "1", "0"]);
    setup.proxy.cut(true);
    setup.window.click("Refresh");
    setup.window.see("Showing what was last seen");
    setup.window.see_row(&["orders", "1", "0"]);
    setup.external.send("orders", &[(0, 0, "meanwhile")]);
    setup.proxy.cut(false);
    setup.window.see_row(&["orders", "1", "1"]);
    setup.window.see_no("Try again");
}

#[test]
fn a_cluster_lost_halfway_through_a_refresh_keeps_its_figures_too() {
    const LIST_OFFSETS: i16 = 2;
    let setup = &mut ProxiedWindow::new(|external| {
        external.create("orders", 1, &[]);
        external.send("orders", &[(0, 0, "read"), (0, 0, "unread"), (0, 0, "unread")]);
        external.commit("billing", "orders", &[1]);
    });
    setup.window.see_row(&["orders", "1", "3"]);
    setup.proxy.cut_at(LIST_OFFSETS);
    setup.window.see("Showing what was last seen");
    setup.window.see_row(&["orders", "1", "3"]);

    setup.proxy.cut(false);
    setup.window.see_no("Try again");
    setup.window.command("billing");
    setup.window.see("Now: 2 behind");
    setup.proxy.cut_at(LIST_OFFSETS);
    setup.window.see("Showing what was last seen");
    setup.window.see_row(&["orders", "0", "1", "3", "2"]);
}

#[test]
fn an_advertised_address_that_cannot_be_reached_is_named_with_the_way_out() {
    let setup = &mut ProxiedWindow::new(|_| {});
    let (window, advertised) = (&mut setup.window, setup.cluster.bootstrap());
    window.command("Edit connection");
    window.fill("Bootstrap servers", &setup.proxy.address);
    window.click("Advanced");
    let closed = crate::support::proxy::Proxy::to(advertised, &[]);
    closed.cut(true);
    window.fill("Address map", &format!("{advertised} = {}", closed.address));
    window.click("Test connection");
    window.see("The check failed at the step Broker");
    let detail = window.see("advertised.listeners");
    assert!(detail.contains(advertised) && detail.contains("map the address"), "{detail}");
}

#[test]
fn pasted_credentials_fill_the_form_and_show_the_quota_without_enforcing_it() {
    let setup = &mut ProxiedWindow::new(|_| {});
    let window = &mut setup.window;
    window.click("Add cluster");
    window.fill("Name", "hosted");
    let credentials = serde_json::json!({"credentials": {"user": "demo", "password": "hunter2-pasted", "kafka_brokers_sasl": [setup.cluster.bootstrap()]}});
    window.0.event(Event::Paste(credentials.to_string()));
    window.see("Imported.");
    window.see("User name");
    window.click("PLAINTEXT");
    window.click("Save");
    window.see("Saved hosted");
    window.create_topic("wide", "120");
    window.see("Partition quota: 120 of 100");
    window.see("Message Hub plan");
    assert_in_no_file(setup.home.path(), "hunter2-pasted");
}

#[test]
fn a_dropped_jaas_file_asks_for_the_brokers_and_lists_what_was_not_taken() {
    let (home, files) = (tempdir().unwrap(), tempdir().unwrap());
    let file = files.path().join("jaas.conf");
    std::fs::write(
        &file,
        "KafkaClient { x.PlainLoginModule required username=\"demo\" password=\"p\" debug=true; };",
    )
    .unwrap();
    let mut window = Window::open(home.path());
    window.drop_file(file);
    window.see("The settings contain no brokers");
    window.see("Not imported: the login option debug");
    window.click("Save");
    window.see("Give at least one broker");
}

#[test]
fn an_advertised_address_that_is_another_clusters_gets_no_request_meant_for_this_one() {
    let setup = &mut ProxiedWindow::new(|external| external.create("orders", 1, &[]));
    let (window, advertised) = (&mut setup.window, setup.cluster.bootstrap());
    let own_sandbox = window.address();
    window.command("Edit connection");
    window.fill("Bootstrap servers", &setup.proxy.address);
    window.click("Advanced");
    window.fill("Address map", &format!("{advertised} = {own_sandbox}"));
    window.click("Save");
    window.see("Another cluster answers on");
    window.click("Create topic…");
    window.fill("Name", "astray");
    window.click("Create");
    window.wait_until("the refusal", |window| {
        window.texts().iter().any(|text| text.starts_with("Another cluster")).then_some(())
    });
    assert!(!crate::support::external_client::ExternalClient::at(&own_sandbox).has_topic("astray"));
}

#[test]
fn topics_of_the_same_name_in_two_clusters_are_kept_apart() {
    let ProxiedWindow { window, .. } = &mut ProxiedWindow::new(|external| {
        external.create("orders", 1, &[]);
        external.send("orders", &[(0, 0, "theirs")]);
        external.commit("billing", "orders", &[0]);
    });
    window.click("orders");
    window.see("theirs");
    window.command("Switch to Sandbox: default");
    window.create_topic("orders", "1");
    window.click("orders");
    window.see("No messages");
    window.see_no("theirs");

    window.click("Tab orders in staging");
    window.see("theirs");
    window.command("Delete topic");
    for fact in ["Delete a topic in staging", "1 partition  ·  1 message  ·  ", "Read by 1 group: billing."]
    {
        window.see(fact);
    }
    window.click("Cancel");
    window.click("Brokers");
    window.see("Cluster id");
}

#[test]
fn a_cluster_without_a_quota_shows_each_topics_share_and_offers_a_quota() {
    let setup = &mut ProxiedWindow::new(|external| {
        external.create("edge", 1, &[]);
        external.create("middle", 8, &[]);
        external.create("rim", 1, &[]);
    });
    let window = &mut setup.window;
    window.click("Partitions by topic: 10");
    window.see("First offset");
    window.see("middle");
    window.click("Back to topics");
    window.click("Set a quota…");
    window.fill("Maximum partitions", "40");
    window.click("Save");
    window.see("Partition quota: 10 of 40");
    window.see_no("Set a quota…");
}
