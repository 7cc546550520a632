//! The message browser against Apache Kafka, and against Confluent's Python client.

mod completeness;

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use hubdeck::window::OsKeyring;
use serde_json::{Value, json};

use tempfile::tempdir;

use crate::support::browser::Browser;
use crate::support::process::{Serve, hubdeck, run};
use crate::support::window::Window;
use crate::tools::{kcat, provided};

fn registry_url(home: &Path) -> String {
    let status = run(hubdeck(home).args(["status", "--json", "--wait", "60s"]), "").succeeded();
    serde_json::from_str::<Value>(&status).unwrap()["schema_registry_url"].as_str().unwrap().to_owned()
}

/// Apache Kafka has no registry, so the connection names that of a second sandbox.
fn on_kafka(task: fn(&mut Browser)) {
    let (home, registry_home, bootstrap) =
        (tempdir().unwrap(), tempdir().unwrap(), provided("HUBDECK_TEST_KAFKA"));
    let _registry = Serve::start(registry_home.path(), &[]);
    let (file, registry_url) = (home.path().join("client.properties"), registry_url(registry_home.path()));
    std::fs::write(&file, format!("bootstrap.servers={bootstrap}\nschema.registry.url={registry_url}\n"))
        .unwrap();
    run(hubdeck(home.path()).args(["connection", "import", "--name", "company"]).arg(file), "").succeeded();
    let mut window = Window::open_with(home.path(), Arc::new(OsKeyring), |options| options.port(0));
    window.click("company");
    window.click("Topics");
    task(&mut Browser { window, home: home.path().to_owned(), bootstrap, registry_url, starts_live: false });
}

macro_rules! on_kafka {
    ($($task:ident,)*) => {$(
        #[test]
        fn $task() {
            on_kafka(Browser::$task);
        }
    )*};
}

on_kafka! {
    a_message_sent_by_form_is_read_back_unchanged,
    null_empty_and_the_text_null_are_shown_differently,
    paging_crosses_compacted_transactions,
    a_search_finds_one_order_in_a_million,
    large_binary_avro_and_corrupt_records_can_be_opened,
    a_selected_row_stays_in_place_while_the_topic_is_busy,
}

#[test]
fn every_codec_is_read_and_kcat_reads_what_is_sent() {
    on_kafka(|browser| {
        browser.create("codecs", "1", &[]);
        let codecs = ["none", "gzip", "snappy", "lz4", "zstd"];
        for codec in codecs {
            kcat(
                &browser.bootstrap,
                &["-P", "-t", "codecs", "-z", codec],
                &format!("{}\n", codec.repeat(100)).repeat(50),
            );
        }
        for codec in codecs {
            assert_eq!(
                browser
                    .command(&["browse", "codecs", "--all", "--find", &codec.repeat(2)], "")
                    .lines()
                    .count(),
                50
            );
        }
        // The timestamp 0 takes the way that does not go through librdkafka.
        for timestamp in [0, 7] {
            browser.produce(
                "codecs",
                [json!({"timestamp": timestamp, "key": "k", "value": "v", "headers": {"a": "1"}})],
            );
        }
        assert_eq!(
            kcat(&browser.bootstrap, &["-C", "-t", "codecs", "-o", "250", "-eq", "-f", "%T %k %s %h;"], ""),
            "0 k v a=1;7 k v a=1;"
        );
    });
}

#[test]
fn confluents_python_client_and_hubdeck_read_each_other_in_all_three_formats() {
    let home = tempdir().unwrap();
    let sandbox = Serve::start(home.path(), &[]);
    let python = |direction: &str| {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/window/messages/serializers.py");
        let args = [script, direction, &sandbox.bootstrap, &registry_url(home.path())];
        run(Command::new(provided("HUBDECK_TEST_PYTHON")).args(args), "").succeeded()
    };
    python("write");
    let expected = [
        (
            "avro",
            r#"{"id":9007199254740993,"total":-9.90,"note":"Zürich","tags":{"a":[1.5]},"ship_to":{"city":"Lyon"}}"#,
        ),
        (
            "protobuf",
            r#"{"id":9007199254740993,"ship_to":{"city":"Lyon"},"at":"2026-01-01T00:00:00Z","tags":["Zürich"]}"#,
        ),
        ("json", r#"{"id":9007199254740993,"city":"Lyon"}"#),
    ];
    for (topic, value) in expected {
        let line =
            run(hubdeck(home.path()).args(["browse", topic, "--decode", "--find", "Lyon"]), "").succeeded();
        assert!(
            line.replace(": ", ":").replace(", ", ",").contains(&format!("\"value\":{value},")),
            "{line}"
        );
        run(
            hubdeck(home.path()).args(["produce", topic, "--file", "-", "--value-format", "registry"]),
            &line,
        )
        .succeeded();
    }
    assert_eq!(python("read"), "avro 2\nprotobuf 2\njson 2\n");
}
