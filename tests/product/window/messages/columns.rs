//! Sorting, pinning and filtering, and the menus that offer them.

use egui::Key;
use egui_kittest::kittest::Queryable;
use serde_json::json;
use tempfile::{TempDir, tempdir};

use super::browsing::{open_browser, see_typed};
use super::open_topic_with;
use crate::support::browser::{export, numbered, search};
use crate::support::window::Window;

const TOTALS: [&str; 4] = ["9.5", "100", "-2", "20"];

fn with_orders(home: &TempDir) -> Window {
    hubdeck::cli::run_jq_with(env!("CARGO_BIN_EXE_hubdeck").into());
    let mut browser = open_browser(home);
    browser.create("orders", "2", &[]);
    let order = |(number, total): (usize, &str)| {
        let value = format!(r#"{{"status":"{}","total":{total}}}"#, ["FAILED", "PAID"][number % 2]);
        let headers = json!([{"name": "source", "value": (["ios", "web", "ios", "ios"][number])}]);
        let key = format!("value-{number}");
        json!({"partition": number % 2, "timestamp": 1000 + number, "key": key, "value": value, "headers": headers})
    };
    browser.produce("orders", TOTALS.into_iter().enumerate().map(order));
    browser.open("orders");
    browser.window
}

#[track_caller]
fn right_click(window: &mut Window, label: &str) {
    window.settled(label, false).click_secondary();
    window.0.run_steps(2);
}

#[track_caller]
fn see_order(window: &mut Window, numbers: &[i64]) {
    window.wait_until(&format!("{numbers:?}"), |window| numbered(window).starts_with(numbers).then_some(()));
}

#[test]
fn a_pinned_number_aligns_right_and_sorts_by_size() {
    let home = tempdir().unwrap();
    let mut window = with_orders(&home);
    window.click("value-1");
    right_click(&mut window, "\"total\": 100");
    window.click("Pin total as a column");
    window.click("Close the inspector");
    window.click("Sort by total");
    see_order(&mut window, &[1, 3, 0, 2]);
    let rights = TOTALS.map(|total| window.0.get_by_label(total).rect().right().round());
    assert_eq!(rights, [rights[0]; 4]);

    right_click(&mut window, "Sort by total");
    window.click("Sort ascending");
    see_order(&mut window, &[2, 0, 3, 1]);
    window.click("value-0");
    window.press(Key::ArrowDown);
    window.see("Partition 1, offset 1");
    window.click("Close the inspector");
    window.click("Stop sorting");
    see_order(&mut window, &[3, 2, 1, 0]);
}

#[test]
fn a_sorted_list_says_that_it_holds_only_the_loaded_rows() {
    let home = tempdir().unwrap();
    let (mut window, _) = open_topic_with(home.path(), 150);
    window.see("value-149");
    right_click(&mut window, "Sort by Size");
    window.click("Sort ascending");
    window.see("Sorted only the 100 loaded messages");
    see_order(&mut window, &[99, 98]);
    window.click("Load more");
    window.see("Sorted 150 messages");
    see_order(&mut window, &[9, 8]);
}

#[test]
fn a_header_is_pinned_filtered_and_exported_like_a_field() {
    let home = tempdir().unwrap();
    let mut window = with_orders(&home);
    window.click("value-1");
    window.choose("Actions for the header source", "Pin source as a column");
    window.click("Close the inspector");
    window.see_row(&["value-1", "web"]);
    right_click(&mut window, "ios");
    window.click("Filter by this value");
    window.see("3 hits in 4 messages");
    see_typed(&mut window, r#"any(.headers[]; .name == "source" and .value == "ios")"#);

    window.choose("Message options", "Export messages…");
    window.click("CSV");
    let csv = export(&mut window, &home.path().join("ios.csv"));
    let sources: Vec<&str> = csv.lines().filter_map(|line| line.rsplit(',').next()).collect();
    assert_eq!(sources, ["\"header source\"", "\"ios\"", "\"ios\"", "\"ios\""]);

    right_click(&mut window, "Sort by source");
    window.click("Unpin source");
    window.see_no("Sort by source");
}

#[test]
fn a_rows_menu_copies_and_filters_by_the_cell_that_was_clicked() {
    let home = tempdir().unwrap();
    let mut window = with_orders(&home);
    right_click(&mut window, "value-2");
    assert_eq!(window.copy_with("Copy this value"), "value-2");
    window.press(Key::Escape);
    right_click(&mut window, "value-1");
    assert!(window.copy_with("Copy the message as JSON").contains(r#""partition":1,"offset":0"#));
    window.press(Key::Escape);
    right_click(&mut window, "value-3");
    window.click("Filter by this value");
    window.see("1 hit in 4 messages");
    right_click(&mut window, "value-3");
    window.click("Read the partition from here");
    window.see("Load earlier messages");
    assert!(window.can_click("Partition 1"));
}

#[test]
fn a_filter_narrows_a_plain_search_and_does_not_replace_it() {
    let home = tempdir().unwrap();
    let mut window = with_orders(&home);
    search(&mut window, "Plain", "PAID");
    window.see("2 hits in 4 messages");
    window.click("value-3");
    window.choose("Actions for the header source", "Filter by this value");
    window.see("1 hit in 4 messages");
    window.click("source is ios");
    window.see("2 hits in 4 messages");
}

#[test]
fn a_filter_by_a_repeated_header_matches_any_of_its_values_also_beside_a_plain_search() {
    let home = tempdir().unwrap();
    let mut browser = open_browser(&home);
    browser.create("orders", "1", &[]);
    let order = |(number, hops): (usize, &[&str])| {
        let headers = Vec::from_iter(hops.iter().map(|hop| json!({"name": "hop", "value": hop})));
        json!({"key": format!("value-{number}"), "value": "PAID", "headers": headers})
    };
    browser.produce("orders", [&["a"][..], &["a", "b"], &["b"]].into_iter().enumerate().map(order));
    browser.open("orders");
    let mut window = browser.window;
    search(&mut window, "Plain", "PAID");
    window.see("3 hits in 3 messages");
    window.click("value-0");
    window.choose("Actions for the header hop", "Filter by this value");
    window.see("2 hits in 3 messages");
}

#[test]
fn a_path_that_lacks_the_value_is_corrected_with_a_click() {
    let home = tempdir().unwrap();
    let mut window = with_orders(&home);
    search(&mut window, "jq", r#".status == "FAILED""#);
    window.see("There is no .status. Did you mean .value.status?");
    window.click("Correct the search");
    window.see("2 hits in 4 messages");
    window.see_no("Correct the search");
}

#[test]
fn partitions_can_be_typed() {
    let home = tempdir().unwrap();
    let (mut window, _) = open_topic_with(home.path(), 7);
    window.click("All partitions");
    window.fill("Partition numbers", "2-9");
    window.press(Key::Enter);
    window.see("There is no partition 9. Choose from 0 to 3");
    window.fill("Partition numbers", "1-3");
    window.press(Key::Enter);
    window.wait_until("two rows", |window| (numbered(window) == [4, 2]).then_some(()));
    window.choose("Partitions 1-3", "Partition 2");
    window.wait_until("one row", |window| (numbered(window) == [2]).then_some(()));
    see_typed(&mut window, "1,3");
}

#[test]
fn a_filter_narrows_all_of_a_jq_search_that_has_an_or_or_a_comment() {
    let home = tempdir().unwrap();
    let mut window = with_orders(&home);
    for expression in ["(.value.total > 0)or(.value.total < 0)", ".value.total != 0 # paid or not"] {
        search(&mut window, "jq", expression);
        window.see("4 hits in 4 messages");
        right_click(&mut window, "value-3");
        window.click("Filter by this value");
        window.see("1 hit in 4 messages");
    }
}
