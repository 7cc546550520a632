//! The messages get the room, and nothing overlaps in a small window.

use egui::accesskit::Role;
use egui::{Key, Rect, pos2, vec2};
use egui_kittest::kittest::{NodeT, Queryable};
use serde_json::json;
use tempfile::{TempDir, tempdir};

use super::SOME_TIME;
use super::browsing::open_browser;
use crate::support::browser::search;
use crate::support::window::Window;

/// With two tabs, a time range, a choice of partitions and a search.
fn busy_tab(home: &TempDir) -> Window {
    let mut browser = open_browser(home);
    ["other", "orders"].iter().for_each(|topic| browser.create(topic, "24", &[]));
    let order = |number: i64| {
        let value = json!({"status": "paid", "total": number, "country": "FR"});
        json!({"partition": number % 24, "timestamp": SOME_TIME + number * 1000, "key": format!("A-{number}"), "value": value})
    };
    browser.produce("orders", (0..48).map(order));
    browser.open("other");
    browser.window.see("No messages");
    browser.open("orders");
    let mut window = browser.window;
    window.click("From time");
    window.fill("Start time", "2023-11-14T22:13:20Z");
    window.fill("End time (exclusive)", "2023-11-14T22:14:00Z");
    window.press(Key::Enter);
    window.click("All partitions");
    window.fill("Partition numbers", "0,3,10-20");
    window.press(Key::Enter);
    search(&mut window, "Plain", "paid");
    window.see("Timeline of 21 hits");
    window.see("Tab other");
    window
}

#[test]
fn the_first_row_begins_within_the_top_third_of_the_window() {
    const ROW_HEIGHT: f32 = 26.0;
    let home = tempdir().unwrap();
    let mut window = busy_tab(&home);
    window.0.set_size(vec2(1280.0, 800.0));
    let top = window.settled("A-0", false).rect().center().y - ROW_HEIGHT / 2.0;
    assert!(top <= 800.0 / 3.0, "the first row begins at {top}");
}

/// Looks at what is above the status bar, and beside the sidebar.
#[track_caller]
fn assert_nothing_overlaps(window: &mut Window, state: &str) {
    window.0.remove_cursor();
    window.0.run_steps(6);
    let roles = [Role::Button, Role::RadioButton, Role::TextInput, Role::ComboBox, Role::Image];
    let page = Rect::from_min_max(pos2(220.0, 0.0), pos2(f32::INFINITY, 400.0));
    let controls = window.0.query_all_by(|node| roles.contains(&node.role()));
    let controls =
        controls.map(|node| (node.accesskit_node().label().unwrap_or_default(), node.rect().shrink(0.5)));
    let controls = Vec::from_iter(controls.filter(|(_, rect)| page.contains(rect.left_top())));
    assert!(controls.len() > 20, "{controls:?}");
    for (at, (label, rect)) in controls.iter().enumerate() {
        assert!(rect.right() <= 900.0, "{state}: {label} lies at {rect:?}");
        let overlapped = controls[..at].iter().find(|(_, other)| other.intersects(*rect));
        assert_eq!(overlapped, None, "{state}: {label} at {rect:?}");
    }
    assert!(window.can_click("Sort by Offset"), "{state}");
    assert!(window.can_click("Sort by Part.") || window.can_click("Sort by Partition"), "{state}");
}

#[test]
fn nothing_overlaps_at_900_by_600_and_the_position_stays_in_view() {
    let home = tempdir().unwrap();
    let mut window = busy_tab(&home);
    window.click("A-3");
    window.see("Raw");
    for name in ["status", "total", "country"] {
        let line = window.texts().into_iter().find(|text| text.starts_with(&format!("\"{name}\""))).unwrap();
        window.click(&line);
        window.click(&format!("Pin {name} as a column"));
    }
    window.0.set_size(vec2(900.0, 600.0));
    assert_nothing_overlaps(&mut window, "with the inspector");
    window.click("Close the inspector");
    assert_nothing_overlaps(&mut window, "with a time range");
    window.choose("Transactions to show", "Also uncommitted");
    window.click("Latest per key");
    window.click("From offset");
    window.see("21 keys");
    assert_nothing_overlaps(&mut window, "with an offset");
}
