//! The Stats tab: breakdowns and the profile.

use egui::Key;
use serde_json::json;
use tempfile::{TempDir, tempdir};

use super::SOME_TIME;
use crate::support::browser::search;
use crate::support::process::{hubdeck, run};
use crate::support::scripted::{Cluster, damage};
use crate::support::window::Window;

/// Twelve orders, a minute apart: six from FR, three from DE and three without a country.
fn open_orders() -> (Window, TempDir) {
    let home = tempdir().unwrap();
    let mut window = Window::open(home.path());
    window.address();
    let command =
        |words: &str, input: &str| run(hubdeck(home.path()).args(words.split(' ')), input).succeeded();
    command("topic create orders --partitions 3 --set retention.ms=-1", "");
    let order = |number: i64| {
        let country =
            [r#""country":"FR","#, r#""country":"DE","#, r#""country":"FR","#, ""][number as usize % 4];
        let status = if number < 4 { "placed" } else { "paid" };
        let record = json!({
            "partition": number % 2,
            "timestamp": SOME_TIME + number * 60_000,
            "key": format!("A-{}", number.min(8)),
            "value": format!(r#"{{{country}"status":"{status}","total":{number}00.10}}"#).replace(":000", ":0"),
            "headers": [{"name": "source", "value": "ios"}],
        });
        format!("{record}\n")
    };
    command("produce orders --file - --exact", &(0..12).map(order).collect::<String>());
    window.click("orders");
    window.see("12 messages");
    (window, home)
}

#[test]
fn a_field_of_the_profile_is_broken_down_and_summed_and_a_bar_filters_the_list() {
    let (mut window, _home) = open_orders();
    window.click("Stats");
    window.see_row(&["country", "string", "25.0% missing"]);
    window.see_row(&["A-8", "4", "33.3%"]);
    window.see_row(&["Skew", "1.50×"]);
    window.click("Break down by country");
    window.see_row(&["FR", "6", "50.0%", "DE", "3", "25.0%", "null or missing", "3", "25.0%"]);

    window.choose("Choose a number…", "total");
    window.see_row(&["FR", "6", "50.0%", "3,000.60", "0.10", "1,000.10", "500.1000"]);
    window.see_row(&["All", "3 values", "12", "6,601.20"]);
    window.click("Sort by Mean");
    window.see_row(&["550.1000", "null or missing"]);

    window.click("null or missing");
    window.see("3 hits in 12 messages");
    window.click("country is null or missing");
    window.see_no("country is null or missing");
    window.click("Stats");
    window.see("3,000.60");
}

#[test]
fn the_menu_of_a_value_breaks_down_the_hits_and_a_bar_keeps_the_search() {
    let (mut window, _home) = open_orders();
    search(&mut window, "Plain", "paid");
    window.see("8 hits in 12 messages");
    window.settled("A-7", false).click_secondary();
    window.click("Break down by key");
    window.see_row(&["All", "5 values", "8", "A-8", "4"]);

    window.click("By key");
    window.fill("Field, header or jq path", ".value.country");
    window.press(Key::Enter);
    window.see_row(&["FR", "4"]);
    window.click("FR");
    window.see("4 hits in 12 messages");

    window.click("Stats");
    window.choose("Messages to count", "the whole topic");
    window.see_row(&["FR", "6"]);
}

#[test]
fn a_bar_of_time_or_of_a_partition_becomes_the_range_of_the_list() {
    let (mut window, _home) = open_orders();
    window.command("Break down by a field");
    window.click("By partition");
    window.click("1");
    window.see("6 messages");

    window.click("Stats");
    window.click("By partition");
    window.fill("Field, header or jq path", "every minute");
    window.press(Key::Enter);
    window.see_row(&["All", "12 values"]);
    for _ in 0..3 {
        window.press(Key::ArrowDown);
    }
    window.press(Key::Enter);
    window.see("A-1");
    assert_eq!(window.texts().iter().filter(|text| text.starts_with("A-")).count(), 1);
}

#[test]
fn gaps_and_undecodable_messages_are_reported_beside_the_figures() {
    let cluster = Cluster::start(1, &[]);
    cluster.fill(0, 0..30, 10, 0);
    cluster.run("produce orders --file -", r#"{"value_base64": "3q2+7w=="}"#).succeeded();
    cluster.broker.edit_fetches(damage(10, 2, 1));
    let (mut window, _home) = super::messages::gaps::window_on(&cluster);
    window.click("Stats");
    assert!(window.see("1 message could not be decoded").contains("offsets 10 to 19 of partition 0"));
    window.click("Breakdown");
    window.click("By partition");
    window.see_row(&["All", "1 value", "21"]);
    window.see("offsets 10 to 19 of partition 0");
}

#[test]
fn a_count_can_be_stopped_and_run_again() {
    let cluster = Cluster::start(1, &[]);
    cluster.fill(0, 0..30, 10, 0);
    let (mut window, _home) = super::messages::gaps::window_on(&cluster);
    window.see("30 messages");
    cluster.broker.edit_fetches(|part| part.records = None);
    window.click("Stats");
    window.click("Stop counting");
    window.see("Stopped at 0%");
    cluster.broker.edit_fetches(|_| {});
    window.click("Count again");
    window.see("Counted 30 messages");
}

#[test]
fn the_sum_of_all_has_a_message_once_however_many_items_it_has() {
    let (mut window, home) = open_orders();
    let value = r#"{"total":1000,"tags":["new","gift","rush"]}"#;
    let record = format!("{}\n", json!({"partition": 0, "value": value}));
    run(hubdeck(home.path()).args("produce orders --file - --exact".split(' ')), &record).succeeded();
    window.click("Stats");
    window.click("Break down by country");
    window.choose("Choose a number…", "total");
    window.see("7,601.20");
    window.click("By country");
    window.fill("Field, header or jq path", ".value.tags[]");
    window.press(Key::Enter);
    window.see_row(&["All", "4 values", "15", "7,601.20"]);
}
