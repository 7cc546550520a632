use crate::support::proxied_window::ProxiedWindow;

const ALTER_CONFIGS: i16 = 33;
const INCREMENTAL_ALTER_CONFIGS: i16 = 44;

fn with_orders(hidden: &'static [i16], configs: &[(&str, &str)]) -> ProxiedWindow {
    let mut setup = ProxiedWindow::without_requests(hidden, |external| external.create("orders", 1, configs));
    setup.window.click("orders");
    setup.window.click("Config");
    setup
}

#[test]
fn only_the_edited_key_is_sent_and_the_form_starts_from_what_is_set() {
    let ProxiedWindow { window, external, proxy, .. } =
        &mut with_orders(&[], &[("retention.ms", "3600000"), ("segment.ms", "5000")]);
    window.see_row(&["retention.ms", "1 h", "This topic"]);
    window.edit_config("flush.ms", "9223372036854775806");
    external.set("orders", "max.message.bytes", "2000");
    window.click("Review and save…");
    window.wait_until("the review", |window| window.can_click("Copy as command").then_some(()));
    assert!(
        window
            .copy_with("Copy as command")
            .ends_with("--alter --topic orders --add-config 'flush.ms=9223372036854775806'")
    );
    window.click("Save 1 change");
    window.see("Saved 1 change to orders");
    external.see_overrides(
        "orders",
        &[
            ("retention.ms", "3600000"),
            ("segment.ms", "5000"),
            ("max.message.bytes", "2000"),
            ("flush.ms", "9223372036854775806"),
        ],
    );
    let sent = proxy.requests(&[INCREMENTAL_ALTER_CONFIGS]);
    assert_eq!(sent.len(), 2, "once to validate and once to save");
    assert!(
        sent.iter().all(|request| request.contains("flush.ms") && request.matches('.').count() == 1),
        "{sent:?}"
    );
    assert!(proxy.requests(&[ALTER_CONFIGS]).is_empty());
}

#[test]
fn a_colleagues_change_to_the_same_key_is_never_replaced_unseen() {
    let setup = &mut with_orders(&[], &[("retention.ms", "3600000")]);
    setup.window.fill("Retention", "9h");
    setup.external.set("orders", "retention.ms", "7200000");
    setup.window.click("Review and save…");
    setup.window.see("retention.ms has been changed meanwhile, from 1 h to 2 h");
    setup.external.set("orders", "retention.ms", "10800000");
    setup.window.click("Save 1 change");
    setup.window.see("just changed retention.ms, to 3 h, so nothing was saved");
    setup.window.see_row(&["retention.ms", "3 h", "9 h"]);
    setup.window.click("Save 1 change");
    setup.window.see("Saved 1 change");
    setup.external.see_overrides("orders", &[("retention.ms", "32400000")]);
}

#[test]
fn the_broker_refuses_before_anything_is_saved_and_what_was_typed_stays() {
    let setup = &mut with_orders(&[], &[]);
    setup.window.edit_config("min.cleanable.dirty.ratio", "7");
    setup.window.click("Review and save…");
    setup.window.see("Invalid value 7");
    assert!(!setup.window.can_click("Save"));
    setup.window.click("Cancel");
    setup.window.see_row(&["min.cleanable.dirty.ratio", "7", "Unsaved"]);
}

#[test]
fn a_cut_in_retention_counts_what_expires_and_a_reset_can_be_undone() {
    let setup = &mut with_orders(&[], &[("segment.ms", "5000")]);
    setup.external.send("orders", &[(0, 100, "a"), (0, 90, "b"), (0, 1, "c")]);
    let window = &mut setup.window;
    window.fill("Retention", "3d");
    window.click("segment.ms");
    window.click("Reset to inherited");
    window.click("Review and save…");
    window.see_row(&["segment.ms", "5 s", "7 days", "(inherited)"]);
    window.see("This change deletes about 2 of the topic's 3 messages");
    window.click("Save 2 changes");
    window.see("Saved 2 changes");
    setup.external.see_overrides("orders", &[("retention.ms", "259200000")]);

    window.click("History");
    window.see("retention.ms: from inherited to 3 days; segment.ms: from 5 s to inherited");
    window.click("Undo…");
    window.click("Save 2 changes");
    window.see("retention.ms: from 3 days to inherited");
    setup.external.see_overrides("orders", &[("segment.ms", "5000")]);
}

#[test]
fn a_broker_without_incremental_changes_keeps_its_other_overrides() {
    let setup = &mut with_orders(&[INCREMENTAL_ALTER_CONFIGS], &[("segment.ms", "5000")]);
    setup.window.fill("Retention", "30d");
    setup.window.click("Review and save…");
    setup.window.click("Save 1 change");
    setup.window.see("Saved 1 change");
    setup.external.see_overrides("orders", &[("retention.ms", "2592000000"), ("segment.ms", "5000")]);
    assert!(setup.proxy.requests(&[INCREMENTAL_ALTER_CONFIGS]).is_empty());
}

#[test]
fn one_change_goes_to_many_topics_and_is_undone_for_each() {
    let setup = &mut ProxiedWindow::new(|external| {
        external.create("shop-a", 1, &[("retention.ms", "3600000"), ("segment.ms", "5000")]);
        external.create("shop-b", 1, &[]);
        external.create("shop-c", 1, &[("retention.ms", "172800000")]);
        external.create("other", 1, &[]);
    });
    let window = &mut setup.window;
    window.fill("Filter topics", "shop");
    window.click("Change many topics…");
    window.click("Select all 3");
    window.fill("New value", "2d");
    window.click("Review 3 topics…");
    window.see("2 topics to change, 0 refused by the broker, 1 already set to that value");
    window.click("Save 2 changes");
    window.see("Saved 2 changes to 2 topics");
    setup.external.see_overrides("shop-a", &[("retention.ms", "172800000"), ("segment.ms", "5000")]);
    setup.external.see_overrides("shop-b", &[("retention.ms", "172800000")]);
    setup.external.see_overrides("other", &[]);

    window.click("History");
    window.click("Undo…");
    window.click("Save 2 changes");
    window.see("shop-b retention.ms: from 2 days to inherited");
    setup.external.see_overrides("shop-a", &[("retention.ms", "3600000"), ("segment.ms", "5000")]);
}

#[test]
fn a_topic_is_compared_across_clusters_and_a_config_value_is_copied() {
    let setup = &mut ProxiedWindow::new(|external| external.create("orders", 2, &[]));
    let window = &mut setup.window;
    window.command("Go to the space message-hub");
    window.create_topic("orders", "5");
    window.see_row(&["orders", "5"]);
    window.click("staging");
    window.click("Topics");
    window.see_row(&["orders", "2"]);
    window.click("orders");
    window.command("Compare configs");
    window.choose("Other cluster", "Sandbox: message-hub");
    window.see_row(&["Partitions", "2", "5", "Replication factor", "1", "3"]);
    window.see_row(&["retention.ms", "7 days", "24 h"]);
    window.click("retention.ms");
    window.click("Apply the ticked values…");
    window.click("Save 1 change");
    window.see("Saved 1 change");
    setup.external.see_overrides("orders", &[("retention.ms", "86400000")]);
}

#[test]
fn the_cluster_default_is_edited_apart_from_a_brokers_own_value() {
    let setup = &mut ProxiedWindow::new(|_| {});
    let window = &mut setup.window;
    window.click("Brokers");
    for (tab, value, source) in
        [("Config", "2 min", "This broker"), ("Cluster default", "3 min", "Cluster default")]
    {
        window.click(tab);
        window.edit_config("log.roll.ms", value);
        window.click("Review and save…");
        window.click("Save 1 change");
        window.see_row(&["log.roll.ms", value, source]);
    }
    window.click("Config");
    window.fill("Filter configs", "log.roll.ms");
    window.click("log.roll.ms");
    window.click("Reset to inherited");
    window.click("Review and save…");
    window.see_row(&["log.roll.ms", "2 min", "3 min", "(inherited)"]);
}

#[test]
fn a_new_topic_has_no_overrides_but_those_that_were_chosen() {
    let setup = &mut ProxiedWindow::new(|_| {});
    setup.window.create_topic("plain", "6");
    setup.window.click("Create topic…");
    setup.window.fill("Name", "latest");
    setup.window.click("Compact");
    setup.window.click("Create");
    setup.window.see_row(&["forever", "Compact"]);
    setup.external.see_overrides("plain", &[]);
    setup.external.see_overrides("latest", &[("cleanup.policy", "compact")]);
    setup.window.click("Actions for latest");
    setup.window.see("Empty topic…");
    assert!(!setup.window.can_click("Empty topic…") && setup.window.can_click("Delete topic…"));
}

#[test]
fn a_cut_in_a_brokers_retention_counts_what_expires_in_the_topics_that_inherit_it() {
    let ProxiedWindow { window, .. } = &mut ProxiedWindow::new(|external| {
        for (topic, configs) in [
            ("inherits", &[][..]),
            ("own", &[("retention.ms", "604800000")]),
            ("compacted", &[("cleanup.policy", "compact")]),
        ] {
            external.create(topic, 1, configs);
        }
        ["inherits", "own"]
            .iter()
            .for_each(|topic| external.send(topic, &[(0, 100, "a"), (0, 90, "b"), (0, 1, "c")]));
    });
    window.click("Brokers");
    for tab in ["Config", "Cluster default"] {
        window.click(tab);
        window.edit_config("log.retention.ms", "3d");
        window.click("Review and save…");
        window.see("This change deletes about 2 messages in 1 topic: inherits.");
        window.click("Cancel");
        window.click("Discard");
    }
}
