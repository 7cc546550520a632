//! `produce --value-format registry` finds the schema, and sends only what it allows.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::support::http::Client;
use crate::support::process::{Finished, Serve, hubdeck, run};

const EVENTS: &str = "syntax = \"proto3\"; package shop;
    message Placed { int64 id = 1; map<string, string> labels = 2; message Line { string sku = 1; } }
    message Paid { int64 cents = 1; }";

/// A sandbox with the topic `t`.
struct Shop {
    _serve: Serve,
    home: TempDir,
}

impl Shop {
    fn open() -> Self {
        let home = tempdir().unwrap();
        let shop = Self { _serve: Serve::start(home.path(), &["--plan", "open"]), home };
        shop.run("topic create t --partitions 1", "").succeeded();
        shop
    }

    fn run(&self, line: &str, input: &str) -> Finished {
        run(hubdeck(self.home.path()).args(line.split_whitespace()), input)
    }

    /// Returns the last byte of the schema's id.
    fn register(&self, subject: &str, kind: &str, schema: impl ToString) -> u8 {
        let status: Value = serde_json::from_str(&self.run("status --json", "").succeeded()).unwrap();
        let registry = Client::of(status["schema_registry_url"].as_str().unwrap());
        let body = json!({"schemaType": kind, "schema": schema.to_string()});
        registry.send(&format!("POST /subjects/{subject}/versions"), body).json(200)["id"].as_u64().unwrap()
            as u8
    }

    fn produce(&self, options: &str, value: Value) -> Finished {
        let line = format!("produce t --file - --value-format registry {options}");
        self.run(&line, &json!({"value": value}).to_string())
    }

    /// The bytes that were stored.
    #[track_caller]
    fn sent(&self, options: &str, value: Value) -> Vec<u8> {
        self.produce(options, value).succeeded();
        let last = self.records().pop().unwrap();
        let text = last["value"].as_str().map(Vec::from);
        text.unwrap_or_else(|| STANDARD.decode(last["value_base64"].as_str().unwrap()).unwrap())
    }

    fn records(&self) -> Vec<Value> {
        let lines = self.run("browse t --all", "").succeeded();
        let mut records =
            Vec::from_iter(lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
        records.sort_by_key(|record| record["offset"].as_i64());
        records
    }

    #[track_caller]
    fn refuses(&self, options: &str, value: Value, reason: &str) {
        let finished = self.produce(options, value);
        assert!(finished.code == Some(1) && finished.stderr.contains(reason), "{finished:?}");
    }
}

fn avro(name: &str, fields: &[&str]) -> Value {
    let fields = Vec::from_iter(fields.iter().map(|name| json!({"name": name, "type": "int", "default": 0})));
    json!({"type": "record", "name": name, "namespace": "shop", "fields": fields})
}

#[test]
fn the_subject_the_version_and_the_message_can_be_chosen() {
    let shop = Shop::open();
    let [old, new] =
        [&["a"][..], &["a", "b"]].map(|fields| shop.register("t-value", "AVRO", avro("Order", fields)));
    let events = shop.register("events", "PROTOBUF", EVENTS);
    assert_eq!(shop.sent("", json!({"a": 1})), [0, 0, 0, 0, new, 2, 0]);
    assert_eq!(shop.sent("--schema-version 1", json!({"a": 1})), [0, 0, 0, 0, old, 2]);
    assert_eq!(
        shop.sent("--subject events --message Placed", json!({"id": 7})),
        [0, 0, 0, 0, events, 0, 8, 7]
    );
    assert_eq!(shop.sent("--subject events --message Paid", json!({"cents": 7}))[5..], [2, 2, 8, 7]);
    let line = shop.sent("--subject events --message shop.Placed.Line", json!({"sku": "x"}));
    assert_eq!(line[5..], [4, 0, 0, 10, 1, b'x'], "the map's entry type is not counted");

    shop.refuses("--schema-version 3", json!({}), "has no version 3. Its latest version is 2");
    shop.refuses("--subject absent", json!({}), "has no subject absent");
    shop.refuses(
        "--subject events --message Lost",
        json!({}),
        "It has shop.Placed, shop.Placed.Line, shop.Paid",
    );
    shop.refuses("--message Paid", json!({}), "only a Protobuf schema has message types");
    assert_eq!(shop.run("produce t --file - --subject events", "").code, Some(2));
}

#[test]
fn values_get_the_message_type_that_the_topic_holds() {
    let shop = Shop::open();
    let schema = "syntax = \"proto3\"; message Placed { int32 id = 1; } message Paid { int32 id = 2; }";
    let id = shop.register("t-value", "PROTOBUF", schema);
    let choices = "several message types: Placed, Paid. Choose one with --message";
    shop.refuses("", json!({"id": 7}), choices);
    for options in ["--message Paid", ""] {
        assert_eq!(shop.sent(options, json!({"id": 7})), [0, 0, 0, 0, id, 2, 2, 16, 7]);
    }
    assert_eq!(shop.sent("--message Placed", json!({"id": 7})), [0, 0, 0, 0, id, 0, 8, 7]);
    shop.refuses("", json!({"id": 7}), choices);
}

#[test]
fn decoded_records_are_sent_back_as_the_types_that_they_had() {
    let shop = Shop::open();
    let schema = "syntax = \"proto3\"; message Placed { int32 id = 1; } message Paid { int32 id = 2; }";
    shop.register("t-value", "PROTOBUF", schema);
    shop.sent("--message Placed", json!({"id": 7}));
    shop.sent("--message Paid", json!({"id": 7}));
    let values = || Vec::from_iter(shop.records().iter().map(|record| record["value"].clone()));
    let originals = values();
    let files =
        ["", "--csv"].map(|kind| shop.run(&format!("browse t --all --decode {kind}"), "").succeeded());
    assert!(files[0].contains(r#""value":{"id":7},"value_type":"Paid""#), "{files:?}");
    let hits = shop.run(r#"browse t --all --where .value_type=="Paid""#, "").succeeded();
    assert_eq!(hits.lines().count(), 1);

    let send_back = |file: &String| {
        shop.run("produce t --file - --value-format registry", file).succeeded();
        assert!(values().ends_with(&originals), "{file}");
    };
    files.iter().for_each(send_back);
    // Now the newest records suggest a type.
    shop.run("produce t --file - --value-format registry --message Paid", &"{\"value\":{}}\n".repeat(30))
        .succeeded();
    files.iter().for_each(send_back);
}

#[test]
fn a_decoded_record_is_not_sent_with_the_subject_of_another_type() {
    let shop = Shop::open();
    for name in ["Paid", "Refunded"] {
        shop.register(&format!("shop.{name}"), "AVRO", avro(name, &["a"]));
        shop.sent(&format!("--subject shop.{name}"), json!({"a": 1}));
    }
    let file = shop.run("browse t --all --decode", "").succeeded();
    let refused = shop.run("produce t --file - --value-format registry --subject shop.Paid", &file);
    let reason = "line 2: in its value, the type is shop.Refunded, but the schema is for shop.Paid";
    assert!(refused.stderr.contains(reason), "{refused:?}");
    assert_eq!(shop.records().len(), 2);
}

#[test]
fn the_message_type_is_also_found_in_headers_and_can_be_chosen_for_keys() {
    let shop = Shop::open();
    let id = shop.register("t-value", "PROTOBUF", EVENTS);
    let header =
        json!({"name": "__value_schema_id", "value_base64": STANDARD.encode([0, 0, 0, 0, id, 2, 2])});
    let paid = json!({"value_base64": STANDARD.encode([8, 7]), "headers": [header]});
    shop.run("produce t --file -", &paid.to_string()).succeeded();
    assert_eq!(shop.sent("", json!({})), [0, 0, 0, 0, id, 2, 2]);

    shop.register("t-key", "PROTOBUF", EVENTS);
    let (line, record) = ("produce t --file - --key-format registry", r#"{"key":{},"value":null}"#);
    assert!(shop.run(line, record).stderr.contains("Choose one with --key-message"));
    shop.run(&format!("{line} --key-message Paid"), record).succeeded();
    assert!(shop.run(line, record).stderr.contains("(Protobuf shop.Paid,"));
}

#[test]
fn a_schema_with_one_top_level_message_needs_no_choice() {
    let shop = Shop::open();
    let id = shop.register("t-value", "PROTOBUF", "syntax = \"proto3\"; message Order { message Line {} }");
    assert_eq!(shop.sent("", json!({})), [0, 0, 0, 0, id, 0]);
}

#[test]
fn text_keys_for_a_topic_with_other_keys_get_a_remark() {
    let shop = Shop::open();
    let remarks =
        |options: &str, record: &str| shop.run(&format!("produce t --file - {options}"), record).stderr;
    let decoded = r#"{"key":7,"value":"v"}"#;
    for _ in 0..2 {
        assert!(!remarks("--key-format int64", decoded).contains("not text"));
    }
    assert!(!remarks("", &shop.records()[0].to_string()).contains("not text"));
    assert!(remarks("", decoded).contains("keys are sent as text. Add --key-format int64"));
}

#[test]
fn a_subject_named_after_the_topic_and_the_record_is_found() {
    let shop = Shop::open();
    shop.register("t-archive-value", "AVRO", avro("Other", &["a"]));
    shop.register("t-backup", "AVRO", avro("Other", &["a"]));
    let paid = shop.register("t-shop.Paid", "PROTOBUF", EVENTS);
    assert_eq!(shop.sent("", json!({"cents": 7})), [0, 0, 0, 0, paid, 2, 2, 8, 7]);
    let plain = shop.run("produce t --file -", r#"{"value":"{}"}"#);
    assert!(plain.stderr.contains("The topic has a schema, but values are sent unchanged"), "{plain:?}");

    shop.register("t-shop.Refunded", "AVRO", avro("Refunded", &["a"]));
    shop.refuses("", json!({}), "several subjects: t-shop.Paid, t-shop.Refunded. Choose one with --subject");
}

#[test]
fn a_subject_named_after_the_record_is_found_from_the_topics_records() {
    let shop = Shop::open();
    let key = shop.register("shop.Key", "AVRO", avro("Key", &["k"]));
    shop.register("shop.Paid", "AVRO", avro("Paid", &["a"]));
    shop.refuses("", json!({}), "name another subject with --subject");
    let line = "produce t --file - --key-format registry --value-format registry";
    let record = r#"{"key":{"k":1},"value":{"a":1}}"#;
    shop.run(&format!("{line} --subject shop.Paid --key-subject shop.Key"), record).succeeded();

    let newer = shop.register("shop.Paid", "AVRO", avro("Paid", &["a", "b"]));
    assert_eq!(shop.sent("", json!({"a": 1})), [0, 0, 0, 0, newer, 2, 0]);
    let remarks = shop.run(line, record).stderr;
    assert!(
        remarks.contains(&format!("Keys are encoded with version 1 of shop.Key (Avro, schema {key})")),
        "{remarks}"
    );
}

#[test]
fn nothing_is_sent_if_a_value_does_not_fit_its_json_schema() {
    let shop = Shop::open();
    let id = shop.register(
        "t-value",
        "JSON",
        json!({"required": ["id"], "properties": {"id": {"type": "integer"}}}),
    );
    let lines = "{\"value\":{\"id\":1}}\n{\"value\":{\"id\":\"2\"}}\n";
    let refused = shop.run("produce t --file - --value-format registry", lines);
    assert!(
        refused.stderr.contains("line 2") && refused.stderr.contains(".id must be a whole number"),
        "{refused:?}"
    );
    assert_eq!((refused.code, shop.records().len()), (Some(1), 0));
    assert_eq!(shop.sent("", json!({"id": 1})), [&[0, 0, 0, 0, id], &br#"{"id":1}"#[..]].concat());
}
