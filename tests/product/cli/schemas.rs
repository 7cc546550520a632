//! `hubdeck schema`.

use serde_json::{Value, json};

use crate::support::http::Client;
use crate::support::sandbox::TestSandbox;

fn order(fields: &str) -> String {
    format!(r#"{{"type":"record","name":"shop.Order","fields":[{{"name":"id","type":"long"}}{fields}]}}"#)
}

const CITY: &str = r#",{"name":"city","type":["null","string"],"default":null}"#;

impl TestSandbox {
    fn register(&self, subject: &str, file: &str, schema: &str) -> String {
        self.file(file, schema);
        self.run(&format!("schema register {subject} --file {file} --yes"))
    }

    fn send_values(&self, topic: &str, values: &[Value]) {
        self.file(
            "values.jsonl",
            &values
                .iter()
                .map(|value| format!("{}\n", json!({"value": value.to_string()})))
                .collect::<String>(),
        );
        self.run(&format!("produce {topic} --file values.jsonl --value-format registry"));
    }

    /// The JSON of a check that must fail.
    fn failed_check(&self, arguments: &str) -> Value {
        let finished = self.try_run(&format!("schema check {arguments} --json"));
        assert_eq!(finished.code, Some(1), "{finished:?}");
        serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:?}"))
    }
}

#[test]
fn versions_are_registered_listed_shown_and_compared() {
    let sandbox = TestSandbox::start(&[]);
    sandbox.run("topic create orders");
    sandbox.file("order.avsc", &order(""));
    assert!(
        sandbox
            .run("schema register orders-value --file order.avsc --dry-run")
            .contains("creates the subject")
    );
    sandbox.fails("schema register orders-value --file order.avsc", "--yes");
    assert_eq!(sandbox.json("schema list --json"), json!([]));
    sandbox.register("orders-value", "order.avsc", &order(""));
    let added = sandbox.register("orders-value", "order.avsc", &order(CITY));
    assert!(
        added.contains("Added city") && added.contains("Registered version 2 of orders-value (id 2)"),
        "{added}"
    );
    assert!(
        sandbox
            .register("orders-value", "order.avsc", &order(""))
            .contains("already version 1 of orders-value. The latest is version 2.")
    );
    assert_eq!(sandbox.run("history list").matches("Registered version").count(), 2);

    let listed =
        json!([{"subject": "orders-value", "format": "AVRO", "version": 2, "id": 2, "deleted": false}]);
    assert_eq!(sandbox.json("schema list --json"), listed);
    let shown = sandbox.json("schema show orders-value --json");
    assert_eq!(
        (&shown["topics"], &shown["fields"][1]["type"]),
        (&json!(["orders"]), &json!("null or string"))
    );
    assert!(!sandbox.run("schema show orders-value --version 1").contains("city"));
    let compared = sandbox.json("schema diff orders-value 1 latest --json");
    assert_eq!(
        compared["fields"],
        json!([{"field": "city", "change": "added", "text": "null or string, default null"}])
    );
    assert!(
        sandbox
            .run("schema diff orders-value 2 1")
            .lines()
            .any(|line| line.starts_with('-') && line.ends_with(r#""city","#))
    );
    sandbox.fails("schema show orders-value --version 9", "no version 9");
    sandbox.file("broken.avsc", "{");
    sandbox.fails("schema check other --file broken.avsc", "not JSON");

    // Another cluster's registry is named with --registry.
    let target =
        format!("-b {} --registry {}", sandbox.serve.bootstrap, sandbox.address("schema_registry_url"));
    assert_eq!(sandbox.json(&format!("schema list --json {target}")), listed);
    sandbox.fails(&format!("schema list -b {}", sandbox.serve.bootstrap), "no schema registry");
}

#[test]
fn a_schema_is_tried_on_the_topics_messages() {
    let sandbox = TestSandbox::start(&[]);
    sandbox.run("topic create orders --partitions 1");
    sandbox.register("orders-value", "order.avsc", &order(""));
    sandbox.send_values("orders", &[json!({"id": 1})]);
    sandbox.register("orders-value", "order.avsc", &order(CITY));
    sandbox.send_values("orders", &[json!({"id": 2, "city": null}), json!({"id": 3, "city": "Lyon"})]);
    assert!(
        sandbox
            .run("schema check orders-value --file order.avsc --topic orders")
            .contains("can read the last 3")
    );

    sandbox.file("strict.avsc", &order(r#",{"name":"city","type":"string"}"#));
    sandbox.fails("schema register orders-value --file strict.avsc --yes", "city");
    let checked = sandbox.failed_check("orders-value --file strict.avsc --topic orders");
    assert!(
        checked["compatible"] == false && checked["reasons"][0].as_str().unwrap().contains("city"),
        "{checked}"
    );
    let problems = json!([
        {"reason": "The field city is null, which cannot be read as string.", "records": [{"partition": 0, "offset": 1}]},
        {"reason": "The field city is missing, and the new schema has no default for it.", "records": [{"partition": 0, "offset": 0}]},
    ]);
    assert_eq!(checked["trial"]["problems"], problems);

    // Without a check by the registry, the messages alone decide. Older messages are still counted.
    sandbox.run("schema level orders-value none --yes");
    assert_eq!(sandbox.failed_check("orders-value --file strict.avsc --topic orders")["unreadable"], 2);
    let newest = sandbox.run("schema check orders-value --file strict.avsc --topic orders --last 1");
    assert!(
        newest.contains("orders-value v1 (id 1): 1 message\n  orders-value v2 (id 2): 2 messages"),
        "{newest}"
    );
}

#[test]
fn protobuf_and_json_schemas_are_tried_too() {
    let sandbox = TestSandbox::start(&[]);
    let proto = |field: &str| format!("syntax = \"proto3\"; message Stock {{ {field} count = 1; }}");
    let counts = [json!({"count": 7}), json!({"count": 5_000_000_000_i64})];
    let cases = [
        ("stock", "s.proto", proto("int64"), proto("int32")),
        ("levels", "s.json", "{}".to_owned(), json!({"properties": {"count": {"maximum": 100}}}).to_string()),
    ];
    for (topic, file, old, new) in cases {
        sandbox.run(&format!("topic create {topic} --partitions 1"));
        sandbox.register(&format!("{topic}-value"), file, &old);
        sandbox.send_values(topic, &counts);
        sandbox.file(file, &new);
        let problem = &sandbox.failed_check(&format!("{topic}-value --file {file} --topic {topic}"))["trial"]
            ["problems"][0];
        assert!(problem["reason"].as_str().unwrap().contains("count"), "{problem}");
        assert_eq!(problem["records"], json!([{"partition": 0, "offset": 1}]));
    }
    // A subject that is named after its record type is found through the messages.
    sandbox.register("Stock", "s.proto", &proto("int64"));
    assert_eq!(sandbox.json("schema show Stock --json")["topics"], json!([]));
    assert_eq!(sandbox.json("schema show Stock --search-topics --json")["topics"], json!(["stock"]));
}

#[test]
fn the_level_and_the_mode_are_set_and_undone() {
    let sandbox = TestSandbox::start(&[]);
    sandbox.register("s", "order.avsc", &order(""));
    let level = || sandbox.json("schema level s --json");
    assert!(
        sandbox
            .run("schema level s full --dry-run")
            .contains("from BACKWARD (the registry's default) to FULL")
    );
    sandbox.run("schema level s full-transitive --yes");
    assert_eq!(level(), json!({"value": "FULL_TRANSITIVE", "inherited": false}));
    sandbox.run("history undo --yes");
    sandbox.run("schema level --global FORWARD --yes");
    assert_eq!(level(), json!({"value": "FORWARD", "inherited": true}));
    assert_eq!(sandbox.try_run("schema level s sideways").code, Some(2));

    sandbox.run("schema mode s READONLY --yes");
    sandbox.file("order.avsc", &order(CITY));
    sandbox.fails("schema register s --file order.avsc --yes", "set the mode to READWRITE");
    sandbox.fails("schema delete s --dry-run", "set the mode to READWRITE");
    sandbox.run("schema mode s IMPORT --yes");
    sandbox.fails("schema register s --file order.avsc --dry-run", "set the mode to READWRITE");
    sandbox.run("schema mode s --reset --yes");
    assert_eq!(sandbox.run("schema mode s").trim(), "READWRITE");
}

#[test]
fn a_subject_follows_its_context_and_a_reset_keeps_its_other_settings() {
    let sandbox = TestSandbox::start(&[]);
    let registry = Client::of(&sandbox.address("schema_registry_url"));
    sandbox.register(":.p:k", "order.avsc", &order(""));
    registry.send("PUT /config/:.p:", json!({"compatibility": "NONE"})).json(200);
    assert_eq!(sandbox.json("schema level :.p:k --json"), json!({"value": "NONE", "inherited": true}));

    registry.send("PUT /config/:.p:k", json!({"compatibility": "FULL", "normalize": true})).json(200);
    assert!(sandbox.run("schema level :.p:k --reset --yes").contains("from FULL to NONE"));
    let config = registry.get("/config/:.p:k");
    assert_eq!(config, json!({"compatibilityLevel": "NONE", "normalize": true}));
}

#[test]
fn a_protobuf_field_with_a_new_number_cannot_be_read() {
    let sandbox = TestSandbox::start(&[]);
    let proto = |number: u8| format!("syntax = \"proto3\"; message M {{ string a = {number}; }}");
    sandbox.run("topic create t --partitions 1");
    sandbox.register("t-value", "m.proto", &proto(1));
    sandbox.send_values("t", &[json!({"a": "kept"})]);
    sandbox.file("m.proto", &proto(2));
    let checked = sandbox.failed_check("t-value --file m.proto --topic t");
    let reason = "The field M.a was written as number 1, but the new schema reads it from number 2.";
    assert_eq!(checked["trial"]["problems"][0]["reason"], reason);
}

#[test]
fn references_show_both_ways_and_hold_back_a_deletion() {
    let sandbox = TestSandbox::start(&[]);
    sandbox.register(
        "money",
        "money.avsc",
        r#"{"type":"record","name":"shop.Money","fields":[{"name":"cents","type":"long"}]}"#,
    );
    sandbox.file("order.avsc", &order(r#",{"name":"total","type":"Money"}"#));
    sandbox.run("schema register orders --file order.avsc --reference shop.Money=money:1 --yes");
    assert!(sandbox.run("schema show orders").contains("total.cents"));
    assert_eq!(
        sandbox.json("schema show money --json")["referenced_by"],
        json!([{"subject": "orders", "version": 1}])
    );
    sandbox.fails("schema delete money --yes", "version 1 of orders refers to it");

    sandbox.run("schema delete orders --version latest --yes");
    assert_eq!(sandbox.json("schema list --deleted --json")[1]["deleted"], true);
    assert_eq!(sandbox.json("schema show orders --json")["deleted"], true);
    sandbox.fails("schema delete money --permanent --yes", "Permanently delete that version first");
    assert_eq!(sandbox.json("schema show money --json")["deleted"], false);
    assert!(sandbox.run("schema delete orders --permanent --dry-run").contains("cannot be undone"));
    sandbox.run("schema delete orders --permanent --yes");
    sandbox.run("schema delete money --permanent --yes");
    assert_eq!(sandbox.json("schema list --deleted --json"), json!([]));
    assert!(sandbox.run("history list").contains("Permanently deleted the subject money"));
    sandbox.fails("schema delete money --yes", "no subject money");
}

#[test]
fn a_subject_in_another_context_is_not_taken_for_the_named_subject() {
    let sandbox = TestSandbox::start(&[]);
    sandbox.register(":.test:ctx-value", "order.avsc", &order(""));
    sandbox.file("other.avsc", r#""int""#);
    for file in ["order.avsc", "other.avsc"] {
        let checked = sandbox.run(&format!("schema check ctx-value --file {file}"));
        assert!(
            checked
                .contains("ctx-value is a new subject. The subject :.test:ctx-value is in another context."),
            "{checked}"
        );
    }
    let shown = sandbox.json("schema show ctx-value --json");
    assert_eq!((&shown["subject"], &shown["versions"]), (&json!(":.test:ctx-value"), &json!([1])));
}
