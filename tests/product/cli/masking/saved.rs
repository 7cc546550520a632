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
        ("stats customers --by .key", "describe the masked values"),
        ("stats customers --sum .value.address.zip", "masks it with the rule .value.address"),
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

#[test]
fn a_topics_rules_hold_for_its_dead_letters() {
    let sandbox = production();
    sandbox.run("mask add prod --pseudonymize .key --pseudonymize .value.email --topics customers");
    let letter = |header: &str, topic: &str| json!({"key": "secret-1", "value": {"email": "secret1@example.com"}, "headers": {header: topic}});
    let headers = ["kafka_dlt-original-topic", "kafka_original-topic", "__connect.errors.topic"];
    fill(&sandbox, "dead", headers.map(|header| letter(header, "customers")));
    let listed = run_with_key(&sandbox, KEY, "dead-letters list dead -c prod");
    assert_no_secret(&listed);
    assert!(listed.succeeded().contains("customers"));

    send(&sandbox, "dead", [letter(headers[0], "other")]);
    let original = browse(&sandbox, "customers -c prod").remove(0);
    let emails = browse(&sandbox, "dead -c prod").into_iter().map(|record| record["value"]["email"].clone());
    let pseudonym = original["value"]["email"].as_str().unwrap();
    assert_eq!(Vec::from_iter(emails), [pseudonym, pseudonym, pseudonym, "secret1@example.com"]);
}

#[test]
fn masked_messages_do_not_go_back_among_real_ones_unasked() {
    let sandbox = production();
    sandbox.run("mask add prod --redact .value.email");
    sandbox.run("topic create other");
    for option in ["", "--csv"] {
        sandbox.file("masked.txt", &sandbox.run(&format!("browse customers -c prod --all {option}")));
        sandbox.fails("produce customers -c prod --file masked.txt", "5 masked messages");
        sandbox.run("produce other -c prod --file masked.txt");
    }
    assert_eq!([browse(&sandbox, "customers").len(), browse(&sandbox, "other").len()], [5, 10]);
    sandbox.run("produce customers -c prod --file masked.txt --yes");

    let warns = |name: &str| {
        let preview =
            sandbox.run(&format!("copy customers --source prod --target prod --as {name} --dry-run"));
        preview.contains("take the masked values for real ones")
    };
    assert_eq!(["other", "new"].map(warns), [true, false]);
}

#[test]
fn a_rule_that_is_replaced_is_named() {
    let sandbox = production();
    sandbox.run("mask add prod --redact .value.email");
    let added = run_with_key(&sandbox, KEY, "mask add prod --pseudonymize .value.email");
    assert!(added.stderr.contains("replaces the rule “redact .value.email”"), "{added:?}");
}
