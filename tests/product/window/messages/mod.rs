mod browsing;
mod columns;
mod decoding;
pub mod gaps;
mod imports;
mod layout;
mod recent_searches;
mod selecting;
mod sending;
mod sending_with_schemas;
mod timeline;

use egui::Key;

use rdkafka::ClientConfig;
use rdkafka::producer::Producer;
use tempfile::tempdir;

use super::{Program, SOME_TIME};
use crate::support::browser::{numbered, scroll_through};
use crate::support::timeout;
use crate::support::window::Window;

/// Most go to partition 0, so that the partitions run out at different rates.
fn records(numbers: std::ops::Range<i64>) -> impl Iterator<Item = (i32, i64, Option<String>)> {
    numbers.map(|number| {
        (
            [0, 0, 1, 0, 2, 0, 0][number as usize % 7],
            SOME_TIME + number * 1000,
            Some(format!("value-{number}")),
        )
    })
}

fn open_topic_with(home: &std::path::Path, count: i64) -> (Window, Program) {
    let mut window = Window::open(home);
    let program = Program::connect(&window.address());
    window.create_topic("orders", "4");
    program.send("orders", records(0..count));
    window.click("orders");
    (window, program)
}

#[test]
fn paging_merges_partitions_by_time_with_no_gap_or_repeat() {
    let home = tempdir().unwrap();
    let (mut window, _) = open_topic_with(home.path(), 260);
    window.see("value-259");
    assert_eq!(scroll_through(&mut window, 260), (0..260).rev().collect::<Vec<_>>());
    window.see_row(&["Live", "260 messages"]);
}

#[test]
fn reading_can_start_at_the_oldest_an_offset_or_a_time() {
    let home = tempdir().unwrap();
    let (mut window, _) = open_topic_with(home.path(), 150);
    let first_is = |window: &mut Window, number: i64| {
        window.wait_until("the first row", |window| (numbered(window).first() == Some(&number)).then_some(()))
    };
    first_is(&mut window, 149);
    window.click("From time");
    window.fill("Start time", "yesterday");
    window.press(Key::Enter);
    window.see("Write a time like");
    window.fill("Start time", "2023-11-14T22:14:59.5Z");
    window.press(Key::Enter);
    first_is(&mut window, 100);

    window.click("From offset");
    window.fill("First offset", "5");
    window.click("Go");
    first_is(&mut window, 7);
    window.choose("All partitions", "Partition 1");
    first_is(&mut window, 37);
    window.press(Key::Escape);
    window.click("Load earlier messages");
    window.see_no("Load earlier messages");
    assert_eq!(numbered(&window)[..7], [2, 9, 16, 23, 30, 37, 44]);
    window.fill("First offset", "5000");
    window.click("Go");
    window.see("No message has this offset");

    window.click("Show the newest");
    window.click("Oldest");
    first_is(&mut window, 0);
    assert_eq!(scroll_through(&mut window, 150), (0..150).collect::<Vec<_>>());
}

#[test]
fn the_tail_shows_what_arrives_and_misses_nothing_across_a_pause() {
    let home = tempdir().unwrap();
    let (mut window, program) = open_topic_with(home.path(), 0);
    window.see("No messages");
    program.send("orders", records(0..4));
    window.see("4 messages");
    window.click("Live");
    program.send("orders", records(4..9));
    window.see_row(&["Messages", "9"]);
    assert_eq!(numbered(&window).len(), 4);
    window.click("Live");
    window.see("9 messages");
    let mut shown = numbered(&window);
    shown.sort();
    assert_eq!(shown, (0..9).collect::<Vec<_>>());
}

#[test]
fn a_flood_leaves_the_list_bounded_and_ending_at_the_newest() {
    let home = tempdir().unwrap();
    let (mut window, program) = open_topic_with(home.path(), 0);
    window.see("No messages");
    program.send("orders", (0..25_000).map(|number| (0, SOME_TIME, Some(format!("value-{number}")))));
    window.see("value-24999");
    window.see("10,000 messages so far");
}

#[test]
fn a_flood_does_not_take_away_the_row_being_read() {
    let home = tempdir().unwrap();
    let (mut window, program) = open_topic_with(home.path(), 50);
    window.click("value-40");
    window.see("Close the inspector");
    program
        .send("orders", (50..12_000).map(|number| (0, SOME_TIME + 99_000, Some(format!("value-{number}")))));
    window.see("Live has paused to keep your place");
    assert!(numbered(&window).contains(&39));
    window.click("Go to the newest");
    window.see("value-11999");
}

#[test]
fn paging_crosses_aborted_transactions_and_shows_only_what_was_committed() {
    let home = tempdir().unwrap();
    let mut window = Window::open(home.path());
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", window.address()).set("transactional.id", "payments");
    window.create_topic("orders", "3");
    let program = Program(config.create().unwrap());
    program.0.init_transactions(timeout()).unwrap();
    for (numbers, commits) in [(0..70, true), (70..1500, false), (1500..1560, true), (1560..2000, false)] {
        program.0.begin_transaction().unwrap();
        program.send("orders", records(numbers));
        if commits {
            program.0.commit_transaction(timeout())
        } else {
            program.0.abort_transaction(timeout())
        }
        .unwrap();
    }
    let committed: Vec<i64> = (0..70).chain(1500..1560).collect();
    window.click("orders");
    assert!(scroll_through(&mut window, 130).iter().eq(committed.iter().rev()));
    window.click("Oldest");
    window.wait_until("the oldest", |window| (numbered(window).first() == Some(&0)).then_some(()));
    assert_eq!(scroll_through(&mut window, 130), committed);

    window.choose("Transactions to show", "Also uncommitted");
    window.click("Newest");
    window.see_row(&["aborted", "value-1999"]);
    window.choose("Message options", "Count exactly");
    window.see("orders has exactly 130 committed messages");
}

#[test]
fn the_tail_picks_up_a_partition_that_is_added_later() {
    let home = tempdir().unwrap();
    let (mut window, _) = open_topic_with(home.path(), 3);
    window.see("value-2");
    window.command("Add partitions");
    window.fill("New total", "5");
    window.click("Add partitions");
    window.see_row(&["Partitions", "5"]);
    Program::connect(&window.address()).send("orders", [(4, SOME_TIME + 9000, Some("value-9".to_owned()))]);
    window.see("value-9");
    assert_eq!(numbered(&window), [9, 2, 1, 0]);
}
