//! The timeline above the list.

use egui::{Pos2, Rect, pos2};
use egui_kittest::kittest::Queryable;
use tempfile::tempdir;

use super::{open_topic_with, records};
use crate::support::browser::{numbered, search};
use crate::support::window::Window;

fn chart(window: &mut Window, label: &str) -> Rect {
    window.settled(label, false).rect()
}

fn middle_of_bar(chart: Rect, index: usize, count: usize) -> Pos2 {
    pos2(chart.left() + chart.width() * (index as f32 + 0.5) / count as f32, chart.top() + 10.0)
}

#[test]
fn dragging_over_bars_lists_their_time_range_and_a_search_shows_its_hits() {
    let home = tempdir().unwrap();
    // Records are a second apart, so each of the 40 bars has five.
    let (mut window, _) = open_topic_with(home.path(), 200);
    let bars = chart(&mut window, "Timeline of about 200 messages");
    window.see_row(&["Estimate", "5 s per bar"]);

    let [start, end] = [12, 10].map(|index| middle_of_bar(bars, index, 40));
    window.0.hover_at(start);
    window.see("About 5 messages");
    window.0.drag_at(start);
    window.0.step();
    window.0.hover_at(end);
    window.see("About 15 messages");
    window.0.drop_at(end);
    window.see("Timeline of about 15 messages");
    window.wait_until("the range", |window| numbered(window).into_iter().eq(50..65).then_some(()));

    search(&mut window, "Plain", "value-6");
    window.see("Timeline of 5 hits among about 15 messages");
    window.click("Show all times");
    window.see("Timeline of 11 hits among about 200 messages");
    window.click("Count the timeline exactly");
    window.see("Timeline of 11 hits among 200 messages");
    window.see("Exact counts");
}

#[test]
fn it_follows_live_messages_and_widens_for_a_hit_that_is_out_of_order() {
    let home = tempdir().unwrap();
    let (mut window, program) = open_topic_with(home.path(), 0);
    window.see("No messages");
    assert!(window.0.query_by_label_contains("Timeline").is_none());
    program.send("orders", records(100..110));
    window.see("Timeline of about 10 messages");
    program.send("orders", records(110..130).chain(records(0..1)));
    window.see("Timeline of about 31 messages");
    search(&mut window, "Plain", "value-0");
    window.see("Timeline of 1 hit among about 32 messages");
}

#[test]
fn hits_that_live_skips_in_a_flood_are_in_the_bars() {
    let home = tempdir().unwrap();
    let (mut window, program) = open_topic_with(home.path(), 10);
    search(&mut window, "Plain", "value-");
    window.see("Timeline of 10 hits among");
    // The window draws no frame while they are sent.
    program.send("orders", records(10..40_000));
    window.see("Timeline of 40,000 hits among");
}

#[test]
fn a_range_that_the_offsets_do_not_show_can_be_counted_and_the_count_stays() {
    let home = tempdir().unwrap();
    let (mut window, program) = open_topic_with(home.path(), 0);
    program.send("orders", records(100..110).chain(records(0..5)));
    window.see("Timeline of about 15 messages");
    window.click("Count the timeline exactly");
    let bars = chart(&mut window, "Timeline of 15 messages");
    program.send("orders", records(110..111));
    window.see("value-110");
    window.see("Exact counts");

    let first = pos2(bars.left() + 2.0, bars.top() + 10.0);
    window.0.drag_at(first);
    window.0.drop_at(first);
    window.see("The estimate finds no messages in this range");
    window.click("Count the timeline exactly");
    window.see("Timeline of 5 messages");
}
