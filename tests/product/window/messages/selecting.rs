//! Navigating a list of messages, and acting on several messages at once.

use egui::{Color32, Key, Modifiers, Shape};
use serde_json::json;
use tempfile::tempdir;

use super::browsing::{open_browser, values};
use super::open_topic_with;
use crate::support::browser::search;
use crate::support::window::Window;

/// The pieces of text that are drawn on a background of their own.
#[track_caller]
fn see_marks(window: &mut Window, expected: &[&str]) {
    window.wait_until(&format!("the marks {expected:?}"), |window| {
        let mut marks = Vec::new();
        for clipped in &window.0.output().shapes {
            let Shape::Text(text) = &clipped.shape else { continue };
            let (job, drawn) =
                (&text.galley.job, text.galley.rows.iter().map(|row| row.text()).collect::<String>());
            let lit = job.sections.iter().filter(|section| section.format.background != Color32::TRANSPARENT);
            let pieces = lit.map(|section| &job.text[section.byte_range.start.0..section.byte_range.end.0]);
            marks.extend(pieces.filter(|piece| drawn.contains(piece)));
        }
        (marks == expected).then_some(())
    });
}

#[test]
fn hits_are_marked_in_the_list_and_the_inspector_however_deep_they_lie() {
    let home = tempdir().unwrap();
    let mut browser = open_browser(&home);
    browser.create("places", "1", &[]);
    let deep = json!(["x".repeat(150), "ZÜRICH"]);
    let headers = json!([{"name": "from", "value": "zürich"}]);
    browser.produce(
        "places",
        [
            json!({"key": "far", "value": deep, "timestamp": 1}),
            json!({"key": "none", "value": "Bern", "timestamp": 2}),
            json!({"key": "near", "value": {"city": "Zürich"}, "headers": headers, "timestamp": 3}),
            json!({"key": "text", "value": format!("{} züRich", "é".repeat(600)), "timestamp": 0}),
        ],
    );
    browser.open("places");
    let window = &mut browser.window;
    search(window, "Plain", "zürich");
    see_marks(window, &["Zürich", "ZÜRICH", "züRich"]);
    window.click("near");
    see_marks(window, &["Zürich", "zürich", "Zürich", "ZÜRICH", "züRich"]);
    window.click("Clear the search");
    window.see("Bern");
    see_marks(window, &[]);
}

#[test]
fn the_inspector_scrolls_to_a_hit_far_down() {
    let home = tempdir().unwrap();
    let mut browser = open_browser(&home);
    browser.create("places", "1", &[]);
    let ending_in = |lines: usize, city: &'static str| [vec!["Bern"; lines], vec![city]].concat();
    browser.produce(
        "places",
        [
            json!({"key": "laid-out-whole", "value": ending_in(120, "ZÜRICH"), "timestamp": 2}),
            json!({"key": "laid-out-in-view", "value": ending_in(900, "Zürich"), "timestamp": 1}),
        ],
    );
    browser.open("places");
    let window = &mut browser.window;
    search(window, "Plain", "zürich");
    for (key, city) in [("laid-out-whole", "\"ZÜRICH\""), ("laid-out-in-view", "\"Zürich\"")] {
        window.click(key);
        window.wait_until(city, |window| {
            let is_in_view = |clipped: &egui::epaint::ClippedShape| {
                matches!(&clipped.shape, Shape::Text(text)
                    if text.galley.text() == city && clipped.clip_rect.contains(text.pos))
            };
            window.0.output().shapes.iter().any(is_in_view).then_some(())
        });
    }
}

#[test]
fn letters_written_as_escapes_are_shown_and_marked_as_letters() {
    let home = tempdir().unwrap();
    let mut browser = open_browser(&home);
    browser.create("places", "1", &[]);
    browser.produce("places", [json!({"key": "python", "value": r#"["Z\u00fcrich","\u000a","\ud800"]"#})]);
    browser.open("places");
    browser.window.see(r#"["Zürich","\n","\ud800"]"#);
    search(&mut browser.window, "Plain", "zürich");
    see_marks(&mut browser.window, &["Zürich"]);
}

#[test]
fn j_and_k_move_through_the_list_but_type_in_a_field() {
    let home = tempdir().unwrap();
    let (mut window, _) = open_topic_with(home.path(), 2);
    window.see("value-1");
    for (key, offset) in [(Key::J, 1), (Key::J, 0), (Key::K, 1)] {
        window.press(key);
        window.see(&format!("Partition 0, offset {offset}"));
    }
    window.fill("Search messages", "x");
    window.press(Key::J);
    window.see("Partition 0, offset 1");
}

#[test]
fn selecting_all_of_a_list_that_is_not_all_loaded_is_pointed_out() {
    let home = tempdir().unwrap();
    let (mut window, _) = open_topic_with(home.path(), 1000);
    window.see("value-999");
    window.press_with(Modifiers::COMMAND, Key::A);
    window.click("Send selected again…");
    window.see("and there are more");
}

#[test]
fn selected_dead_letters_are_resent_in_order_or_not_at_all() {
    let home = tempdir().unwrap();
    let mut browser = open_browser(&home);
    browser.create("dead", "2", &[]);
    browser.create("orders", "1", &[]);
    browser.create("latest", "1", &["cleanup.policy=compact"]);
    let letter = |number: i64| {
        let (key, headers) =
            ((number != 3).then(|| format!("A-{number}")), json!([{"name": "why", "value": "late"}]));
        json!({"partition": number % 2, "timestamp": 1000 + number, "key": key, "value": format!("value-{number}"), "headers": headers})
    };
    browser.produce("dead", (0..6).map(letter));
    browser.open("dead");
    let window = &mut browser.window;
    window.see("6 messages");
    window.press_with(Modifiers::COMMAND, Key::A);
    window.click("Send selected again…");
    window.fill("Topic", "latest");
    window.click("Send 6 messages");
    window.see("partition 1, offset 1 has no key, which a compacted topic needs. No messages were sent.");
    window.fill("Topic", "orders");
    window.click("Send 6 messages");
    window.see("Sent 6 messages to orders");

    assert!(values(&browser, "latest", &[]).is_empty());
    let content = |record: serde_json::Value| ["key", "value", "headers"].map(|field| record[field].clone());
    let arrived: Vec<_> = values(&browser, "orders", &[]).into_iter().map(content).collect();
    assert_eq!(arrived, (0..6).map(letter).map(content).collect::<Vec<_>>());
}
