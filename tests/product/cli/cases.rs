//! `hubdeck case`, and `serve --case`.

use std::io::{Read, Write};

use serde_json::{Value, json};

use crate::support::external_client::ExternalClient;
use crate::support::process::Serve;
use crate::support::sandbox::TestSandbox;

const SCHEMA: &str =
    r#"{"type": "record", "name": "Order", "fields": [{"name": "email", "type": "string"}]}"#;

/// Also returns the case's path. It has the records 4, 6, 8 and so on of partition 1, from long ago.
fn with_case() -> (TestSandbox, String) {
    let source = TestSandbox::start(&[]);
    source.run("topic create orders --partitions 2 --set retention.ms=-1 --set max.message.bytes=500000");
    let record = |number: i64| {
        let value =
            format!("{} {}", if number > 3 && number % 2 == 0 { "kept" } else { "left" }, "x".repeat(3000));
        json!({"partition": 1, "timestamp": 1_000_000 - number, "key": "k", "value": value, "headers": [{"name": "h", "value": null}]})
    };
    source.produce("orders", (0..40).map(record));
    ExternalClient::at(&source.serve.bootstrap).commit("billing", "orders", &[0, 8]);
    source.run("fault add --error NOT_ENOUGH_REPLICAS --topic other --count 1");
    let saved = source.run("case save bug.case --topic orders --group billing --find kept --faults");
    assert_eq!(saved.trim(), "Saved bug.case: 1 topic, 18 records, 2 group positions, 1 fault");
    let path = source.home.path().join("bug.case").display().to_string();
    (source, path)
}

#[test]
fn a_case_keeps_offsets_configs_groups_and_faults_also_through_a_kill() {
    let (source, path) = with_case();
    let (kept, colleague) =
        (source.records("orders --find kept"), TestSandbox::start(&["--ephemeral", "--case", &path]));
    assert_eq!((colleague.records("orders"), &kept[0]["offset"]), (kept.clone(), &json!(4)));
    let external = ExternalClient::at(&colleague.serve.bootstrap);
    assert_eq!(external.committed("billing", "orders", 2), [0, 8]);
    assert_eq!(external.overrides("orders")["max.message.bytes"], "500000");
    assert_eq!(colleague.json("fault list --json")[0]["topic"], "other");
    external.send("orders", &[(1, 0, "next")]);
    assert_eq!(colleague.records("orders")[18]["offset"], 39);
    colleague.fails(&format!("case open {path}"), "has a topic orders already");

    let TestSandbox { serve, home } = TestSandbox::start(&["--case", &path]);
    drop(serve);
    let lasting = TestSandbox { serve: Serve::start(home.path(), &["--case", &path]), home };
    assert_eq!(lasting.records("orders --space case-bug"), kept);
    assert!(!lasting.run("status").contains("Notice"));
    assert_eq!(lasting.json(&format!("case open {path} --json"))["space"], "case-bug-2");
    assert_eq!(lasting.json("topic list --json"), json!([]));
}

#[test]
fn a_case_has_its_schemas_under_their_ids_and_is_masked() {
    let source = TestSandbox::start(&[]);
    source.file("order.avsc", SCHEMA);
    source.file("other.avsc", r#""long""#);
    source.file("order.jsonl", r#"{"value": {"email": "ada@example.com"}}"#);
    for line in [
        "topic create orders",
        "topic create users",
        "schema register other-value --file other.avsc --yes",
        "schema register orders-value --file order.avsc --yes",
        "produce orders --file order.jsonl --value-format registry",
        "case save bug.case --topic orders --redact .value.email",
    ] {
        source.run(line);
    }
    let unmasked = source.try_run("case save open.case --topic orders");
    assert!(unmasked.stderr.contains("look personal, and are not masked: .value.email"), "{unmasked:?}");
    source.fails("case save no.case --topic orders --redact .value.emial", "emial");
    source.fails("case save no.case --topic orders --group nobody", "nobody");
    source.produce("users", [json!({"value": "{\"contact\": 1}"})]);
    let both = source.try_run("case save both.case --topic orders users --redact .value.email");
    assert!(both.stderr.contains("match nothing in users"), "{both:?}");
    source.fails("case save order.avsc --topic orders", "is not a case");
    let path = source.home.path().join("bug.case").display().to_string();
    let colleague = TestSandbox::start(&["--ephemeral", "--case", &path]);
    let value = &colleague.records("orders --decode")[0]["value"];
    assert!(value["email"].as_str().is_some_and(|email| !email.contains("ada")), "{value}");
}

#[test]
fn a_bad_case_changes_nothing() {
    let (_source, path) = with_case();
    let (packed, mut text) = (std::fs::read(&path).unwrap(), String::new());
    flate2::read::GzDecoder::new(&packed[..]).read_to_string(&mut text).unwrap();
    let pack = |json: &str| {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        packer.write_all(json.as_bytes()).unwrap();
        packer.finish().unwrap()
    };
    let edited = |pointer: &str, value: Value| {
        let mut case: Value = serde_json::from_str(&text).unwrap();
        *case.pointer_mut(pointer).unwrap() = value;
        pack(&case.to_string())
    };
    let bad_schema = json!([{"subject": "s", "registration": {"schema": "{"}}]);
    for sandbox in [TestSandbox::start(&[]), TestSandbox::start(&["--ephemeral"])] {
        let state = || ["space list", "topic list", "group list", "fault list"].map(|line| sandbox.run(line));
        let before = state();
        for (bytes, words) in [
            (packed[..packed.len() - 4].to_vec(), "damaged"),
            (b"name = 'orders'".to_vec(), "damaged"),
            (edited("/hubdeck_case", json!(2)), "newer Hubdeck"),
            (edited("/topics/0/name", json!("other")), "partition that the case lacks"),
            (pack(&text.replace("\"orders\"", "\"../../x\"")), "A topic name may contain only"),
            (edited("/topics/0/records/1/offset", json!(i64::MIN)), "out of order"),
            (edited("/topics/0/partitions", json!(i32::MAX)), "partitions"),
            (edited("/faults/0/error", json!("NO_SUCH")), "no error NO_SUCH"),
            (edited("/faults", json!(vec![json!({"effect": "disconnect"}); 101])), "Clear some first"),
            (edited("/schemas", bad_schema.clone()), "schemas cannot be registered"),
        ] {
            std::fs::write(sandbox.home.path().join("bad.case"), bytes).unwrap();
            sandbox.fails("case open bad.case", words);
        }
        assert_eq!(state(), before);
    }
}
