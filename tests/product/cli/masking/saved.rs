use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{KEY, assert_no_secret, browse, customer, fill, register, run_with_key, send};
use crate::support::sandbox::TestSandbox;

/// A sandbox that is also saved as the connection `prod`.
fn production() -> TestSandbox {
    let sandbox = TestSandbox::start(&[]);
    let registry = sandbox.address("schema_registry_url");
    sandbox.file(
        "prod.properties",
        &format!("bootstrap.servers={}\nschema.registry.url={registry}", sandbox.serve.bootstrap),
    );
    sandbox.run("connection import prod.properties --name prod");
    fill(&sandbox, "customers", (1..=5).map(customer));
    sandbox
}

#[test]
fn the_suggested_rules_once_saved_hold_for_every_command_and_format() {
    let sandbox = production();
    let suggested = sandbox.json("mask suggest -c prod --json");
    let paths = Vec::from_iter(
        suggested.as_array().unwrap().iter().map(|suggestion| suggestion["path"].as_str().unwrap()),
    );
    assert_eq!(paths, [".value.address", ".value.email", ".headers.user"]);
    sandbox.fails("mask add prod --redact .value.emial", "matches nothing");
    sandbox.run(
        "mask add prod --redact .value.address --pseudonymize .value.email --pseudonymize .headers.user",
    );
    sandbox.run("mask add prod --pseudonymize .key --topics cust*");
    assert_eq!(sandbox.json("mask list prod --json").as_array().unwrap().len(), 4);
    assert_eq!(sandbox.json("mask suggest -c prod --json"), json!([]));

    sandbox.file("new.json", r#"{"properties": {"email": {"enum": ["x"]}, "address": {"type": "string"}}}"#);
    for (line, printed) in [
        ("browse customers", "gold"),
        ("browse customers --all --csv", "gold"),
        ("browse customers --decode --value-format hex --key-format hex", "value_base64"),
        ("browse customers --decode --value-format text", "gold"),
        ("browse customers --decode --value-format command:cat", "eyJ"),
        ("browse customers --latest-per-key", "gold"),
        ("browse customers --find secret", "0 hits"),
        ("browse customers --regex [Ss]ecret --value-format hex", "0 hits"),
        ("browse customers --key secret-1", "0 hits"),
        ("browse customers --where .value.email-1", "The expression failed"),
        ("trace gold --topics customers", "masked.example"),
        ("stats customers", "email"),
        ("stats customers --by .value.email", "masked.example"),
        ("stats customers --by-header user", "masked.example"),
        ("schema check customers-value --file new.json --topic customers", "tried on masked messages"),
    ] {
        let finished = run_with_key(&sandbox, KEY, &format!("{line} -c prod"));
        assert!(format!("{}{}", finished.stdout, finished.stderr).contains(printed), "{line}: {finished:?}");
        assert_no_secret(&finished);
    }

    let masked = browse(&sandbox, "customers -c prod");
    assert_eq!(
        browse(&sandbox, "customers -c prod --pseudonymize .value..email --pseudonymize .key"),
        masked
    );
    assert_no_secret(&run_with_key(&sandbox, KEY, "copy customers --source prod --as local --dry-run"));
    run_with_key(&sandbox, KEY, "copy customers --source prod --as local").succeeded();
    let content = |records: &[Value]| {
        Vec::from_iter(records.iter().map(|record| [record["key"].clone(), record["value"].clone()]))
    };
    assert_eq!(content(&browse(&sandbox, "local")), content(&masked));

    sandbox.fails("mask remove prod .value.email", "--yes");
    sandbox.fails("mask remove prod .value.other --yes", "no rule for .value.other");
    sandbox.run("mask remove prod .value.email --yes");
    assert_eq!(browse(&sandbox, "customers -c prod")[0]["value"]["email"], "secret1@example.com");
}

#[test]
fn what_a_saved_rule_cannot_mask_is_hidden_and_stops_a_copy() {
    let sandbox = production();
    sandbox
        .run("mask add prod --redact .value.email --redact .value.address --redact .key --redact .headers");
    let unknown_schema = BASE64_STANDARD.encode(b"\0\0\0\0\x63\x0csecret");
    let error = json!([{"name": "kafka_dlt-exception-message", "value": "Cannot parse secret"}]);
    send(
        &sandbox,
        "customers",
        [
            json!({"key": "k", "value": "email=secret", "headers": error}),
            json!({"key": "l", "value_base64": unknown_schema}),
        ],
    );
    let finished = sandbox.try_run("browse customers -c prod --all");
    assert_no_secret(&finished);
    assert_eq!(
        (finished.code, finished.stdout.matches("Hidden by masking").count()),
        (Some(1), 2),
        "{finished:?}"
    );
    assert!(finished.stdout.contains("the registry has no schema with this id"));
    assert_eq!(sandbox.try_run("browse customers -c prod --latest-per-key").stdout.lines().count(), 7);
    sandbox.fails("browse customers -c prod --find nothing", "2 messages could not be decoded");
    sandbox.fails("copy customers --source prod --as local", "2 messages cannot be masked");

    fill(&sandbox, "orders", [json!({"value": {"n": 1}})]);
    assert!(
        sandbox.run("copy orders --source prod --as local --dry-run").contains("match nothing in orders")
    );
    sandbox.run("mask add prod --redact .value.card --topics orders --unchecked");
    sandbox.fails("copy orders --source prod --as local", ".value.card matches nothing");
}

#[test]
fn a_schema_file_with_other_field_names_does_not_get_around_a_saved_rule() {
    let sandbox = production();
    let schema = |field: &str| {
        json!({"type": "record", "name": "P", "fields": [{"name": field, "type": "string"}]}).to_string()
    };
    sandbox.file("own.avsc", &schema("email"));
    sandbox.file("other.avsc", &schema("harmless"));
    register(&sandbox, "registered-value", "AVRO", &schema("email"));
    for (topic, format) in [("registered", "registry"), ("bare", "avro:own.avsc")] {
        sandbox.run(&format!("topic create {topic}"));
        send(&sandbox, &format!("{topic} --value-format {format}"), [json!({"value": {"email": "secret"}})]);
        sandbox.run(&format!("mask add prod --redact .value.email --topics {topic} --value-format {format}"));
        let records = browse(&sandbox, &format!("{topic} -c prod --value-format avro:other.avsc"));
        assert_eq!(records[0]["value"], json!({"harmless": "***"}));
    }
}
