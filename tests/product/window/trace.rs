//! Following a value through topics, and what can be done with a dead letter.

use std::collections::HashSet;

use egui::{Key, Modifiers};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use super::SOME_TIME;
use super::schemas::add_samples;
use crate::support::process::{hubdeck, run};
use crate::support::window::Window;

fn command(home: &TempDir, words: &str, input: &str) -> String {
    run(hubdeck(home.path()).args(words.split(' ')), input).succeeded()
}

fn produce(home: &TempDir, topic: &str, records: impl IntoIterator<Item = Value>) {
    command(home, &format!("topic create {topic} --partitions 1 --set retention.ms=-1"), "");
    let lines = String::from_iter(records.into_iter().map(|record| format!("{record}\n")));
    command(home, &format!("produce {topic} --file - --exact"), &lines);
}

fn with_samples(home: &TempDir) -> Window {
    let mut window = Window::open(home.path());
    add_samples(&mut window);
    window
}

fn follow_from_palette(window: &mut Window, text: &str) {
    window.press_with(Modifiers::COMMAND, Key::K);
    window.fill("Topic, group or action", text);
    window.see(&format!("Follow “{text}” through the topics"));
    window.press(Key::Enter);
}

#[test]
fn the_samples_have_a_trace_id_in_three_topics_and_a_group_that_stands_at_a_bad_payment() {
    let home = tempdir().unwrap();
    let window = &mut with_samples(&home);
    window.click("orders");
    window.click("A-2199");
    window.choose("Actions for the header trace-id", "Follow this value");
    window.see("3 hits in 3 topics");
    window.click("shipments");
    window.see("\"grams\":");
    window.click("Open the message in its topic");
    window.see("Send message…");
    window.click("Trace");
    window.see(" s between the first and the last hit");

    let group: Value = serde_json::from_str(&command(&home, "group list --json", "")).unwrap();
    let bad = command(&home, "browse payments --all --decode --where .value.amount|type==\"string\"", "");
    let bad: Value = serde_json::from_str(&bad).unwrap();
    let rest = format!("browse payments --all --partition {} --offset {}", bad["partition"], bad["offset"]);
    assert_eq!(group[0]["lag"], command(&home, &rest, "").lines().count());
}

#[test]
fn the_timeline_has_the_waits_and_its_time_words_and_topics_can_be_widened() {
    let home = tempdir().unwrap();
    let window = &mut Window::open(home.path());
    window.address();
    let record = |after: i64, key: &str| json!({"timestamp": SOME_TIME + after, "key": key, "value": "v"});
    produce(&home, "placed", [record(0, "A-1"), record(1, "A-10")]);
    produce(&home, "paid", [record(412, "A-1"), record(5_000_000, "A-1")]);
    window.click("placed");
    window.click("A-1");
    window.choose("Actions for the key", "Follow this value");
    window.see("2 hits in 2 topics");
    window.see_row(&["+412 ms", "paid", "0", "0"]);
    window.click("Search any time");
    window.see_row(&["+1 h 23 min", "paid", "0", "1"]);
    window.click("Whole words only");
    window.see("4 hits in 2 topics");
    window.fill("Topics to search", "pla*");
    window.press(Key::Enter);
    window.see("2 hits in 1 topic");
    window.click("Choose topics");
    window.click("paid");
    window.click("Search the ticked topics");
    window.see("4 hits in 2 topics");
    window.fill("Topics to search", "payed");
    window.press(Key::Enter);
    window.see("No topic matches payed");
}

#[test]
fn the_palette_follows_any_text_and_many_hits_are_listed_a_page_at_a_time() {
    let home = tempdir().unwrap();
    let window = &mut Window::open(home.path());
    window.address();
    produce(
        &home,
        "clicks",
        (0..10_002).map(|number| json!({"timestamp": SOME_TIME + number, "value": "4bf92f35"})),
    );
    window.see_row(&["clicks", "1", "10,002"]);
    follow_from_palette(window, "4bf92f35");
    window.see("The timeline shows 10,000 of 10,002 hits");
    window.wait_until("the search to end", |window| window.can_click("Show later hits").then_some(()));
    window.click("Show later hits");
    window.see("The timeline shows 2 of 10,002 hits");
    window.see_row(&["+1 ms", "clicks", "0", "10,001"]);
    follow_from_palette(window, "00f067aa");
    window.see("No message has this value, in 1 topic");
}

#[test]
fn a_dead_letter_shows_its_cause_and_stack_trace_and_leads_to_its_original() {
    let home = tempdir().unwrap();
    let window = &mut with_samples(&home);
    window.click("orders-dlt");
    window.click("A-2117");
    window.see("SocketTimeoutException");
    window.see("A Spring Kafka dead letter from the group fulfilment");
    let names = Vec::from_iter(window.texts().into_iter().filter(|text| text.starts_with('…')));
    assert!(names.len() >= 4 && names.iter().collect::<HashSet<_>>().len() == names.len(), "{names:?}");
    window.click("Stack trace…");
    window.see("shop.fulfilment.WarehouseClient.reserve(WarehouseClient.java:74)");
    window.click("4 lines of Java and frameworks");
    window.see("HandlerAdapter.invoke(HandlerAdapter.java:78)");
    window.click("Close");
    let original: Value = serde_json::from_str(&command(&home, "browse orders --key A-2117", "")).unwrap();
    window.click("Open the original");
    window.see(&format!("Partition {}, offset {}", original["partition"], original["offset"]));

    command(&home, "topic empty orders --yes", "");
    window.command("orders-dlt");
    window.click("Open the original");
    window.see("The original message is no longer in orders");
    window.click("Break down by cause");
    window.see_row(&["shop.fulfilment.OutOfStockException", "12"]);
}

#[test]
fn one_dead_letter_or_many_go_back_to_the_original_topic_without_their_headers() {
    let home = tempdir().unwrap();
    let window = &mut with_samples(&home);
    let versions = |key: &str| {
        let lines = command(&home, &format!("browse orders --all --key {key}"), "");
        let content = |record: Value| json!([record["partition"], record["value"], record["headers"]]);
        let versions = Vec::from_iter(lines.lines().map(|line| content(serde_json::from_str(line).unwrap())));
        assert!(versions.iter().all(|version| *version == versions[0]), "{versions:?}");
        versions.len()
    };
    window.click("orders-dlt");
    window.click("A-2117");
    window.click("Send back…");
    window.see("The dead-letter headers have been taken off");
    window.click("Send");
    window.see("Sent to partition");
    assert_eq!(versions("A-2117"), 2);

    window.press_with(Modifiers::COMMAND, Key::A);
    window.click("Send selected again…");
    window.see("24 messages to orders");
    window.click("Send 24 messages");
    window.see("Sent 24 dead letters from orders-dlt to orders");
    assert_eq!([versions("A-2117"), versions("A-1017"), versions("A-1018")], [3, 2, 1]);
}

#[test]
fn a_selection_goes_to_several_original_topics_and_can_include_what_is_not_loaded() {
    let home = tempdir().unwrap();
    let window = &mut Window::open(home.path());
    window.address();
    let letter = |number: usize| {
        let topic = ["even", "odd"][number % 2];
        let headers = json!([{"name": "__connect.errors.topic", "value": topic}]);
        json!({"key": format!("k{number}"), "value": "v", "headers": headers})
    };
    produce(&home, "dead", (0..150).map(letter));
    for topic in ["even", "odd"] {
        command(&home, &format!("topic create {topic}"), "");
    }
    window.click("dead");
    window.click("k149");
    window.see("Unknown cause");
    window.press_with(Modifiers::COMMAND, Key::A);
    window.click("Send selected again…");
    window.click("Keep the headers…");
    window.see("with the same keys, values and headers");
    window.click("Cancel");
    window.click("Send selected again…");
    window.see_row(&["50 messages to even", "50 messages to odd"]);
    window.click("Include the messages that the list has not loaded yet");
    window.click("Send 150 messages");
    window.see("Sent 150 dead letters from dead to 2 topics");
    let lines = command(&home, "browse odd --all", "");
    assert_eq!(lines.lines().filter(|line| line.contains(r#""headers":[]"#)).count(), 75);
}

#[test]
fn one_dead_letter_returns_to_its_original_partition_if_the_topic_has_run_empty() {
    let home = tempdir().unwrap();
    let window = &mut Window::open(home.path());
    window.address();
    command(&home, "topic create orders --partitions 50", "");
    let header =
        |name: &str, value: &str| json!({"name": format!("__connect.errors.{name}"), "value": value});
    let headers = [header("topic", "orders"), header("partition", "7")];
    produce(&home, "dead", [json!({"key": "A-1", "value": "v", "headers": headers})]);
    window.see_row(&["orders", "50", "0"]);
    window.click("dead");
    window.click("A-1");
    window.click("Send back…");
    window.see("The dead-letter headers have been taken off");
    window.click("Send");
    window.see("Sent to partition 7");
}

#[test]
fn including_what_is_not_loaded_keeps_the_selected_rows_from_before_the_first_offset() {
    let home = tempdir().unwrap();
    let window = &mut Window::open(home.path());
    window.address();
    command(&home, "topic create orders", "");
    let headers = json!([{"name": "__connect.errors.topic", "value": "orders"}]);
    produce(
        &home,
        "dead",
        (0..400).map(|number| json!({"key": format!("k{number}"), "value": "v", "headers": headers})),
    );
    window.click("dead");
    window.click("From offset");
    window.fill("First offset", "3");
    window.click("Go");
    window.click("Load earlier messages");
    window.see_no("Load earlier messages");
    window.click("k4");
    window.see("Unknown cause");
    window.press_with(Modifiers::COMMAND, Key::A);
    window.click("Send selected again…");
    window.click("Include the messages that the list has not loaded yet");
    window.see("400 messages to orders");
}
