//! The window reports the records that it could not read.

use egui::Key;
use tempfile::{TempDir, tempdir};

use crate::support::browser::{export, search};
use crate::support::scripted::broker::{ApiKey, Step};
use crate::support::scripted::{Cluster, begin_with, damage, transactional_producer};
use crate::support::timeout;
use crate::support::window::Window;
use rdkafka::producer::Producer;

/// A window on the topic `orders`, which it reaches through the scripted broker.
pub fn window_on(cluster: &Cluster) -> (Window, TempDir) {
    let home = tempdir().unwrap();
    let mut window = Window::open(home.path());
    window.start_adding_cluster("staging", &cluster.broker.bootstrap, "PLAINTEXT", None);
    window.click("Save");
    window.click("orders");
    (window, home)
}

#[test]
fn the_list_a_search_a_count_an_export_and_a_copy_all_name_a_damaged_batch() {
    const GAP: &str = "cannot be read: offsets 10 to 19 of partition 0";
    let cluster = Cluster::start(1, &[]);
    cluster.fill(0, 0..30, 10, 0);
    cluster.broker.edit_fetches(damage(10, 2, 1));
    let (mut window, home) = window_on(&cluster);
    window.see(GAP);

    search(&mut window, "Plain", "2");
    window.see("Part of the topic could not be read");
    window.click("Clear the search");

    window.choose("Topic actions", "Count exactly");
    assert!(window.see("orders has at least 20 committed messages").contains(GAP));

    window.choose("Message options", "Export messages…");
    let exported = export(&mut window, &home.path().join("orders.jsonl"));
    assert!(window.see("but the result is incomplete").contains(GAP));
    assert_eq!(crate::support::scripted::numbers_in(&exported).len(), 20);

    window.choose("Topic actions", "Copy to the sandbox…");
    window.click("Copy 20 messages");
    assert!(window.see("Copied 20 messages").contains(GAP));
}

#[test]
fn the_list_marks_what_an_open_transaction_holds_back() {
    let cluster = Cluster::start(1, &[]);
    let producer = transactional_producer(&cluster, "open");
    cluster.fill(0, 100..103, 3, 0);
    begin_with(&producer, 999);
    cluster.fill(0, 103..105, 2, 0);
    let (mut window, _home) = window_on(&cluster);
    window.see("Consumers with read_committed stop at offset 3 of partition 0");
    window.see("104");
    let count = |window: &Window, text: &str| window.texts().iter().filter(|shown| *shown == text).count();
    assert_eq!((count(&window, "held back"), count(&window, "999")), (2, 0));

    producer.commit_transaction(timeout()).unwrap();
    window.press(Key::F5);
    window.see("999");
    window.see_no("held back");
}

#[test]
fn messages_that_could_not_be_searched_are_one_click_away() {
    let cluster = Cluster::start(1, &[]);
    let lines = r#"{"key":"readable","value":{"n":1}} {"key":"binary","value_base64":"3q2+7w=="}"#;
    cluster.run("produce orders --file -", &lines.replace("} {", "}\n{")).succeeded();
    let (mut window, _home) = window_on(&cluster);
    search(&mut window, "Plain", "absent");
    window.see("0 hits in 2 messages, of which 1 could not be searched");
    window.click("List them");
    window.see("1 of 2 messages could not be searched");
    window.see("binary");
    window.see_no_data("readable");
}

#[test]
fn reading_a_time_range_can_be_stopped_and_then_says_that_there_may_be_more() {
    let cluster = Cluster::start(1, &[]);
    cluster.fill(0, 1000..1030, 10, 0);
    let (mut window, _home) = window_on(&cluster);
    window.see("1029");
    cluster.broker.play(|cue| if cue.key == ApiKey::Fetch { Step::Empty } else { Step::Pass });
    window.click("From time");
    window.fill("End time (exclusive)", "2026-01-01T00:00:01.010Z");
    window.press(Key::Enter);
    window.click("Stop reading");
    window.see("there may be more messages in this time range");

    cluster.broker.play(|_| Step::Pass);
    window.click("Read again");
    window.see("1009");
    window.see_no_data("1010");
}
