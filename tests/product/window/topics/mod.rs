mod large_lists;
mod readers;

use tempfile::tempdir;

use crate::support::window::Window;

#[test]
fn a_topics_life_cycle_works_on_the_sandbox() {
    let home = tempdir().unwrap();
    Window::open(home.path()).run_topic_life_cycle("orders");
}

#[test]
fn sample_topics_can_be_filtered_and_sorted_and_are_there_after_a_restart() {
    let home = tempdir().unwrap();
    let mut window = Window::open(home.path());
    window.click("Add sample data");
    window.see("Added 7 sample topics in the space message-hub");
    drop(window);

    let mut window = Window::open(home.path());
    window.see_row(&["orders", "6", "1,200"]);
    window.see("Plain Kafka (open plan)");
    window.click("message-hub");
    window.see_row(&["orders", "6", "1,200"]);
    window.see_row(&["forever", "Compact"]);
    window.see("Partition quota: 16 of 100");
    let order = |window: &Window| -> Vec<String> {
        window.texts().iter().filter_map(|text| Some(text.strip_prefix("Actions for ")?.to_owned())).collect()
    };
    window.click("Sort by Messages");
    assert_eq!(
        order(&window),
        ["orders", "payments", "shop-logs", "shipments", "stock", "customers", "orders-dlt"]
    );
    window.fill("Filter topics", "ERS");
    assert_eq!(order(&window), ["orders", "customers", "orders-dlt"]);
    window.fill("Filter topics", "zzz");
    window.see("Nothing matches");
    window.fill("Filter topics", "pay");
    window.press(egui::Key::Enter);
    window.see("P-7899");
}

#[test]
fn the_create_form_knows_the_plan_and_one_click_lifts_it() {
    let home = tempdir().unwrap();
    let mut window = Window::open_on_message_hub(home.path());
    window.create_topic("big", "90");
    window.click("Create topic…");
    window.fill("Name", "more");
    window.fill("Partitions", "4");
    window.see("Uses 4 partitions (up to 4 GiB), which leaves 6 of the space's 100");
    window.fill("Partitions", "11");
    window.see("room for 10 more partitions");
    window.fill("Retention", "90m");
    window.see("allows 1 h to 30 days, in whole hours, not 90 min");
    window.click("Cancel");

    window.click("Switch to plain Kafka");
    window.see("Set a quota…");
    window.create_topic("more", "11");
    window.see_row(&["101", "partitions"]);
}

#[test]
fn a_refusal_shows_the_brokers_reason_and_keeps_what_was_typed() {
    let home = tempdir().unwrap();
    let mut window = Window::open(home.path());
    window.create_topic("a.b", "1");
    window.click("Create topic…");
    window.fill("Name", "a_b");
    window.click("Create");
    window.see("Topic 'a_b' collides with existing topic: a.b");
    window.click("Create");
    window.see("Topic 'a_b' collides");
}

#[test]
fn compaction_can_be_chosen_and_left_and_an_override_reset() {
    let home = tempdir().unwrap();
    let mut window = Window::open_on_message_hub(home.path());
    window.create_topic("users", "1");
    window.click("users");
    window.click("Config");
    window.click("Compact");
    window.click("Review and save…");
    window.see("The plan stores compact as compact,delete and changes retention.ms from 24 h to forever");
    window.click("Save 1 change");
    window.see_row(&["cleanup.policy", "compact,delete", "This topic"]);

    window.click("Delete");
    window.click("Review and save…");
    window.see("Messages older than 24 h will be deleted");
    window.click("Save 2 changes");
    window.see_row(&["Retention", "24 h", "Policy", "Delete"]);

    window.click("cleanup.policy");
    window.see("log.cleanup.policy");
    window.click("Reset to inherited");
    window.click("Review and save…");
    window.click("Save 1 change");
    window.see_row(&["cleanup.policy", "delete", "Default"]);
    window.fill("Filter configs", "segment.bytes");
    window.click("segment.bytes");
    window.see("Fixed by the Message Hub plan");
}

#[test]
fn topics_from_the_open_plan_get_the_limits_only_after_a_preview() {
    let home = tempdir().unwrap();
    let mut window = Window::open(home.path());
    for (name, choice) in [("kept", "forever"), ("users", "Compact")] {
        window.click("Create topic…");
        window.fill("Name", name);
        window.click(choice);
        window.click("Create");
        window.see(&format!("Actions for {name}"));
    }
    window.see("Partitions by topic: 2");
    window.click("Set a quota…");
    window.see("The quota comes with Message Hub's other rules");
    window.click("Save");
    window.see("Partition quota: 2 of 100");
    window.click("Apply the plan…");
    window.see_row(&["forever", "Delete"]);
    window.see("This topic gets at most 1 GiB in a partition, and a retention of 30 days");
    window.click("Change 2 topics");
    window.see_no("Apply the plan…");
    window.see_row(&["of 1 GiB", "30 days", "Delete"]);
    window.see_row(&["of 1 GiB", "forever", "Compact"]);
}

#[test]
fn what_was_typed_and_not_sent_is_still_there_later() {
    let home = tempdir().unwrap();
    let mut window = Window::open(home.path());
    window.create_topic("one", "1");
    window.create_topic("two", "1");
    window.click("one");
    window.click("Send message…");
    window.fill("Key", "unsent");
    window.press(egui::Key::Escape);
    window.click("Config");
    window.fill("Retention", "3h");
    for topic in ["two", "one"] {
        window.click("Back to topics");
        window.click(topic);
        window.click("Config");
        window.see("33 configs");
    }
    window.see("1 unsaved change");
    window.click("Send message…");
    window.click("Send");
    window.click("Messages");
    window.see("unsent");
}

#[test]
fn the_partitions_table_sorts_by_a_column_and_opens_the_row_that_was_clicked() {
    let setup = &mut crate::support::proxied_window::ProxiedWindow::new(|external| {
        external.create("orders", 3, &[]);
        external.send("orders", &[(1, 0, "a"), (1, 0, "b"), (1, 0, "in the fullest"), (2, 0, "d")]);
    });
    let window = &mut setup.window;
    window.click("orders");
    window.command("Show the topic's partitions");
    window.see_row(&["1", "0", "3", "3"]);
    let cases = [
        ("Messages", "1"),
        ("Messages", "0"),
        ("Size", "0"),
        ("Size", "1"),
        ("Partition", "0"),
        ("Partition", "2"),
        ("Next offset", "1"),
    ];
    for (column, first) in cases {
        window.click(&format!("Sort by {column}"));
        window.see_row(&["Last stable", first]);
    }
    window.click("98 B");
    window.see("in the fullest");
    window.see_no_data("d");
}
