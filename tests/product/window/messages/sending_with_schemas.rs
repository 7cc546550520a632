//! The forms preset the topic's formats, let the schema be chosen, and keep their errors in view.

use egui_kittest::kittest::Queryable;
use serde_json::{Value, json};
use tempfile::tempdir;

use super::browsing::{open_browser, see_typed};
use crate::support::browser::Browser;

fn decoded(browser: &Browser) -> Vec<Value> {
    let mut command = crate::support::process::hubdeck(&browser.home);
    let lines =
        crate::support::process::run(command.args(["browse", "t", "--all", "--decode"]), "").succeeded();
    let mut records = Vec::from_iter(lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    records.sort_by_key(|record| record["offset"].as_i64());
    records
}

fn protobuf(paid_fields: &str) -> Value {
    let schema = format!(
        "syntax = \"proto3\"; package shop; message Placed {{ string city = 1; }} message Paid {{ {paid_fields} }}"
    );
    json!({"schemaType": "PROTOBUF", "schema": schema})
}

#[test]
fn the_send_form_finds_a_record_named_subject_and_lets_the_schema_be_chosen() {
    let home = tempdir().unwrap();
    let mut browser = open_browser(&home);
    browser.create("t", "1", &[]);
    browser.register("t-shop.Paid", &protobuf("int64 cents = 1;"));
    browser.register("t-shop.Paid", &protobuf("int64 cents = 1; string email = 2;"));
    let note = json!({"type": "record", "name": "Note", "fields": [{"name": "surname", "type": "string"}]});
    browser.register("notes", &json!({"schema": note.to_string()}));
    browser.register("t-key", &json!({"schema": "\"string\""}));
    browser.open("t");
    let window = &mut browser.window;
    window.click("Send message…");
    see_typed(window, "@example.com");
    window.see("Protobuf shop.Paid, schema 2");
    window.choose("Value schema version", "Version 1");
    window.see("Protobuf shop.Paid, schema 1");
    window.click("Send and keep editing");
    window.see("at offset 0");
    window.choose("Value message type", "shop.Placed");
    see_typed(window, "\"city\"");
    window.click("Send and keep editing");
    window.see("at offset 1");

    window.fill("Value", r#"{"city":"Lyon"}"#);
    window.choose("Value subject", "notes");
    window.see("In the value, .city is not a field of Note");
    window.fill("Value", r#"{"surname":"Silva"}"#);
    window.fill("Key", "A-17");
    window.click("Send");
    window.see_no("Close dialog");
    assert_eq!(decoded(&browser)[2]["key"], "A-17");
    let fields = |record: &Value| Vec::from_iter(record["value"].as_object().unwrap().keys().cloned());
    assert_eq!(Vec::from_iter(decoded(&browser).iter().map(fields)), [["cents"], ["city"], ["surname"]]);
}

#[test]
fn keys_are_sent_and_generated_in_the_format_of_the_topics_keys() {
    let home = tempdir().unwrap();
    let mut browser = open_browser(&home);
    browser.create("t", "1", &[]);
    browser.command(&["produce", "t", "--file", "-", "--key-format", "int64"], r#"{"key":"41","value":"a"}"#);
    browser.open("t");
    let window = &mut browser.window;
    window.click("Send message…");
    window.fill("Key", "A-17");
    window.see("In the key, it is not a valid Int64");
    window.fill("Key", "42");
    window.click("Send");
    window.see_no("Close dialog");
    window.choose("Message options", "Generate messages…");
    see_typed(window, "{{int 1 100}}");
    window.fill("How many", "1");
    window.click("Start");
    window.see("Sent 1 message to t");
    let keys = Vec::from_iter(decoded(&browser).iter().map(|record| record["key"].as_i64()));
    assert!(matches!(keys[..], [Some(41), Some(42), Some(1..=100)]), "{keys:?}");
}

#[test]
fn an_error_in_a_long_message_is_next_to_the_send_button() {
    let home = tempdir().unwrap();
    let mut browser = open_browser(&home);
    browser.create("t", "1", &[]);
    let schema = json!({"type": "array", "items": {"type": "integer"}});
    browser.register("t-value", &json!({"schemaType": "JSON", "schema": schema.to_string()}));
    browser.open("t");
    let window = &mut browser.window;
    window.0.set_size(egui::vec2(1024.0, 600.0));
    window.click("Send message…");
    window.see("JSON Schema, schema 1");
    window.fill("Value", &format!("[\n{}\"x\"]", "1,\n".repeat(200)));
    window.click("Send");
    let problem = window.see("In the value, [200] must be a whole number");
    let send = window.settled("Send", false).rect();
    let place = window.0.get_by_label(&problem).rect();
    assert!((0.0..40.0).contains(&(send.top() - place.bottom())) && send.bottom() < 600.0, "{place} {send}");
    assert_eq!(decoded(&browser), [] as [Value; 0]);
}

#[test]
fn an_import_is_checked_against_the_chosen_subject() {
    let home = tempdir().unwrap();
    let mut browser = open_browser(&home);
    browser.create("t", "1", &[]);
    browser.register("shop.Paid", &protobuf("int64 cents = 1;"));
    let file = home.path().join("paid.jsonl");
    std::fs::write(&file, r#"{"value":{"cents":7}}"#).unwrap();
    browser.open("t");
    let window = &mut browser.window;
    window.choose("Message options", "Import messages…");
    window.fill("File", file.to_str().unwrap());
    window.settled("Check the file", false);
    window.choose("Value format", "Schema registry");
    window.see("Choose the subject for the value");
    assert!(!window.can_click("Check the file"));
    window.choose("Value subject", "shop.Paid");
    window.click("Check the file");
    window.click("Send 1 message");
    window.see("Sent 1 message to t");
    assert_eq!(decoded(&browser)[0]["value"], json!({"cents": 7}));
}
