use std::sync::Arc;

use egui::{Key, Modifiers};
use egui_kittest::kittest::Queryable;
use hubdeck::Plan;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::support::browser::{Browser, export, numbered, search};
use crate::support::process::{hubdeck, run};
use crate::support::window::NoKeyring;
use crate::support::window::Window;

pub fn open_browser(home: &TempDir) -> Browser {
    let mut window =
        Window::open_with(home.path(), Arc::new(NoKeyring), |options| options.port(0).plan(Plan::Open));
    let bootstrap = window.address();
    let status: Value =
        serde_json::from_str(&run(hubdeck(home.path()).args(["status", "--json"]), "").succeeded()).unwrap();
    let registry_url = status["schema_registry_url"].as_str().unwrap().to_owned();
    Browser { window, home: home.path().to_owned(), bootstrap, registry_url, starts_live: true }
}

macro_rules! on_the_sandbox {
    ($($task:ident,)*) => {$(
        #[test]
        fn $task() {
            open_browser(&tempdir().unwrap()).$task();
        }
    )*};
}

on_the_sandbox! {
    a_message_sent_by_form_is_read_back_unchanged,
    null_empty_and_the_text_null_are_shown_differently,
    paging_crosses_compacted_transactions,
    a_search_finds_one_order_in_a_million,
    large_binary_avro_and_corrupt_records_can_be_opened,
    a_selected_row_stays_in_place_while_the_topic_is_busy,
}

#[track_caller]
pub fn see_typed(window: &mut Window, part: &str) {
    let holds_it = |value: String| value.contains(part);
    window.wait_until(part, |window| {
        window.0.query_all_by(|node| node.value().is_some_and(holds_it)).next().map(drop)
    });
}

fn order(number: i64) -> Value {
    let value = json!({"status": (["paid", "placed"][number as usize % 2]), "total": number * 11});
    json!({"key": format!("A-{}", number % 3), "value": value, "timestamp": 1_700_000_000_000 + number})
}

fn with_orders(home: &TempDir) -> Browser {
    let mut browser = open_browser(home);
    browser.create("orders", "1", &[]);
    browser.produce("orders", (0..6).map(order));
    browser.open("orders");
    browser
}

pub fn values(browser: &Browser, topic: &str, flags: &[&str]) -> Vec<Value> {
    let lines = run(hubdeck(&browser.home).args(["browse", topic, "--all"]).args(flags), "").succeeded();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_field_becomes_a_column_and_a_filter_and_both_are_remembered() {
    let home = tempdir().unwrap();
    let mut window = with_orders(&home).window;
    hubdeck::cli::run_jq_with(env!("CARGO_BIN_EXE_hubdeck").into());
    window.click(r#"{"status":"paid","total":44}"#);
    window.click("\"total\": 44");
    window.click("Pin total as a column");
    window.see_row(&["A-2", "55"]);
    window.click("\"status\": \"paid\",");
    window.click("Filter by status");
    window.see("3 hits in 6 messages");
    see_typed(&mut window, r#".value.status == "paid""#);
    window.choose("Saved and recent searches", "Save this search…");
    window.fill("Name", "Paid orders");
    window.click("Save");
    let settings = home.path().join("settings.json");
    window.wait_until("the settings", |_| {
        std::fs::read_to_string(&settings).ok()?.contains("Paid orders").then_some(())
    });
    drop(window);

    let mut browser = open_browser(&home);
    browser.open("orders");
    browser.window.see_row(&["A-2", "55"]);
    browser.window.choose("Saved and recent searches", "Paid orders");
    browser.window.see("Searched the whole topic");
    browser.produce("orders", (6..8).map(order));
    browser.window.see_row(&["A-0", "66"]);
    assert!(!browser.window.texts().contains(&"77".to_owned()), "the tail shows only hits");
    browser.window.choose("Message options", "Export messages…");
    browser.window.click("CSV");
    let csv = export(&mut browser.window, &home.path().join("paid.csv"));
    let totals: Vec<&str> = csv.lines().filter_map(|line| line.rsplit(',').next()).collect();
    assert_eq!(totals, ["\".value.total\"", "\"0\"", "\"22\"", "\"44\"", "\"66\""]);
}

#[test]
fn a_bad_or_endless_expression_harms_nothing() {
    let home = tempdir().unwrap();
    let mut window = with_orders(&home).window;
    search(&mut window, "jq", ".value | lenght");
    window.see("Unknown filter lenght at character 10");
    search(&mut window, "jq", ".value.status > 1 and (.key | keys)");
    window.see("The expression failed on 6 messages");
    search(&mut window, "jq", "def spin: spin; spin");
    window.see("was stopped after 5 s");
    search(&mut window, "Regex", r#"total":(11|55)\}"#);
    window.see("2 hits in 6 messages");
}

#[test]
fn every_hit_can_be_listed_however_many_there_are() {
    let home = tempdir().unwrap();
    let mut browser = open_browser(&home);
    browser.create("many", "3", &[]);
    let record = |number: i64| json!({"partition": number % 3, "timestamp": 1000 + number, "value": format!("value-{number}")});
    browser.produce("many", (0..50_010).map(record));
    browser.open("many");
    search(&mut browser.window, "Plain", "value");
    browser.window.see("50,010 hits in 50,010 messages");
    browser.window.click("Next hits");
    browser.window.see("Listing hits 50,001 to 50,010");
    assert_eq!(numbered(&browser.window), (0..10).rev().collect::<Vec<_>>());
    browser.window.click("Previous hits");
    browser.window.see("value-50009");
}

#[test]
fn a_keys_history_shows_what_each_version_changed() {
    let home = tempdir().unwrap();
    let mut window = with_orders(&home).window;
    window.click(r#"{"status":"paid","total":44}"#);
    window.click("Show this key's history");
    window.see("2 versions of A-1 in 6 messages");
    window.see_row(&[
        "-   \"status\": \"placed\"",
        "-   \"total\": 11",
        "+   \"status\": \"paid\"",
        "+   \"total\": 44",
    ]);
    window.click(r#"{"status":"placed","total":11}"#);
    window.see("first version");
}

#[test]
fn tabs_keep_their_searches_and_a_selection_is_exported() {
    let home = tempdir().unwrap();
    let mut browser = with_orders(&home);
    search(&mut browser.window, "Plain", "placed");
    browser.window.see("3 hits");
    browser.create("other", "1", &[]);
    browser.open("other");
    let window = &mut browser.window;
    window.see("No messages");
    window.click("Tab orders");
    window.see("3 hits");
    window.click(r#"{"status":"placed","total":55}"#);
    window.see("Close the inspector");
    window.0.get_by_label(r#"{"status":"placed","total":33}"#).click_modifiers(Modifiers::SHIFT);
    window.see("2 selected");
    window.click("Export…");
    assert_eq!(export(window, &home.path().join("two.jsonl")).lines().count(), 2);
    window.click("Close orders");
    window.see("No messages");
    window.see_no("Tab other");
}

#[test]
fn a_dead_letter_shows_its_binary_headers_and_is_resent_unchanged() {
    let home = tempdir().unwrap();
    let mut browser = open_browser(&home);
    ["dead", "retry"].iter().for_each(|topic| browser.create(topic, "1", &[]));
    let mut headers = vec![
        json!({"name": "attempt", "value": "\0\0\0\u{3}"}),
        json!({"name_base64": "/wA=", "value": null}),
        json!({"name": "odd", "value": "\u{1}text"}),
    ];
    headers.extend(vec![json!({"name": "hop", "value": "x"}); 3000]);
    browser.produce("dead", [json!({"key": "", "value_base64": "3q2+7w==", "headers": headers})]);
    browser.open("dead");
    let window = &mut browser.window;
    window.click("de ad be ef");
    window.see("3,003  ·  12 KiB");
    window.see_row(&["int32", "3", "ff 00", "(null)"]);
    window.choose("Read attempt as", "Hex");
    window.see("00 00 00 03");
    window.click("Send again…");
    window.fill("Topic", "retry");
    window.click("Send");
    window.see("Sent to partition 0");
    let [sent, again] = ["dead", "retry"].map(|topic| values(&browser, topic, &[]).remove(0));
    assert!(
        ["key", "value_base64", "headers"]
            .iter()
            .all(|field| sent[field] == again[field] && !sent[field].is_null())
    );
}

#[test]
fn json_is_encoded_to_the_topics_schema_which_the_schemas_page_lists() {
    let home = tempdir().unwrap();
    let mut browser = open_browser(&home);
    browser.create("orders", "1", &[]);
    for fields in ["int64 id = 1;", "int64 id = 1; string city = 2;"] {
        let schema = format!("syntax = \"proto3\";\nmessage Order {{ {fields} }}");
        browser.register("orders-value", &json!({"schemaType": "PROTOBUF", "schema": schema}));
    }
    browser.open("orders");
    let window = &mut browser.window;
    window.click("Send message…");
    see_typed(window, "\"city\": \"");
    window.fill("Value", r#"{"id":7,"town":"Lyon"}"#);
    window.see("unrecognized field name 'town'");
    window.fill("Value", r#"{"id":7,"city":"Lyon"}"#);
    window.click("Send");
    window.see_no("Send and keep editing");
    window.click(r#"{"id":7,"city":"Lyon"}"#);
    window.see("orders-value v2 (id 2)");
    window.click("Send again…");
    window.fill("Value", r#"{"id":8}"#);
    window.click("Send");
    window.see(r#"{"id":8,"city":""}"#);

    window.choose("Message options", "Generate messages…");
    see_typed(window, "\"city\": \"{{city}}\"");
    window.fill("How many", "30");
    window.fill("Per second", "100");
    window.click("Start");
    window.see("Sent 30 messages to orders");
    window.click("Schemas");
    window.see("string city = 2;");
    window.choose("Version", "Version 1");
    window.see("Id 1");
    assert_eq!(values(&browser, "orders", &["--where", ".value.id > 0"]).len(), 32);
    let without_registry =
        ["browse", "orders", "--all", "--where", ".value.id > 0", "-b", &browser.bootstrap];
    let blind = run(hubdeck(&browser.home).args(without_registry), "");
    assert!(blind.stderr.contains("messages could not be decoded"), "{blind:?}");
}

#[test]
fn a_topics_format_can_come_from_a_local_schema() {
    let home = tempdir().unwrap();
    let mut browser = open_browser(&home);
    browser.create("bare", "1", &[]);
    browser.produce("bare", [json!({"value": "\u{8}Lyon\u{54}"})]);
    let file = home.path().join("place.avsc");
    let fields = json!([{"name": "city", "type": "string"}, {"name": "n", "type": "int"}]);
    std::fs::write(&file, json!({"type": "record", "name": "Place", "fields": fields}).to_string()).unwrap();
    browser.open("bare");
    let window = &mut browser.window;
    window.see("08 4c 79 6f 6e 54");
    window.choose("Message options", "Formats…");
    window.choose("Value format", "Avro from a file");
    window.fill("Value schema file", file.to_str().unwrap());
    window.click("Apply");
    window.see(r#"{"city":"Lyon","n":42}"#);
    std::fs::remove_file(&file).unwrap();
    window.press(Key::F5);
    window.see("The chosen format cannot be used");
}

#[test]
fn an_import_is_checked_before_anything_is_sent() {
    let home = tempdir().unwrap();
    let mut window = with_orders(&home).window;
    let file = home.path().join("orders.csv");
    std::fs::write(&file, "\u{feff}March\r\nKey;Value\r\nB-1;value-1\r\nB-2;a;b\r\n").unwrap();
    window.choose("Message options", "Import messages…");
    window.fill("File", file.to_str().unwrap());
    window.click("Check the file");
    assert!(window.see("line 4").ends_with("Nothing was sent."));
    std::fs::write(&file, "\u{feff}March\r\nKey;Value\r\nB-1;value-1\r\nB-2;value-2\r\n").unwrap();
    window.click("Check the file");
    window.click("Send 2 messages");
    window.see("8 messages");
    assert_eq!(numbered(&window), [2, 1]);
}

#[test]
fn the_count_of_a_compacted_topic_is_marked_as_a_bound() {
    let home = tempdir().unwrap();
    let mut browser = with_orders(&home);
    browser.window.see_row(&["Messages", "6"]);
    browser.command(&["config", "set", "orders", "cleanup.policy=compact"], "");
    browser.window.see_row(&["Messages", "≤ 6"]);
}
