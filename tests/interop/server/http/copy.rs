//! From production to the laptop: a topic and its schemas are copied, consumed, and rewound.

use serde_json::{Value, json};

use super::python;
use crate::support::hub::Hub;
use crate::support::process::run;
use crate::tools::{TOPICS, kafka_tool, provided};

const TOPIC: &str = "avro-orders-to-copy";

fn orders(action: &str, bootstrap: &str, registry: &str) -> Vec<Value> {
    let printed =
        run(python("scripts/avro_orders.py").args([action, bootstrap, registry, TOPIC]), "").succeeded();
    printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn avro_records_copied_from_apache_kafka_decode_and_are_consumed_again_after_a_restore() {
    // Apache Kafka has no registry, so a second sandbox lends it one.
    let (kafka, lender, hub) = (provided("HUBDECK_TEST_KAFKA"), Hub::start(&[]), Hub::start(&[]));
    let source_registry = lender.address("schema_registry_url");
    kafka_tool(TOPICS, &kafka, &format!("--create --topic {TOPIC} --partitions 1")).succeeded();
    orders("write", &kafka, source_registry);
    // This takes the first schema's id, so that half of the records need theirs rewritten.
    hub.registry().send("POST /subjects/other/versions", json!({"schema": "\"string\""})).json(200);

    hub.run(&format!("copy {TOPIC} --source {kafka} --source-registry {source_registry} --yes"));
    let order = |number| {
        if number < 250 { json!({"number": number}) } else { json!({"number": number, "note": "late"}) }
    };
    let written = Vec::from_iter((0..500).map(order));
    let browsed = hub.run(&format!("browse {TOPIC} --all --decode"));
    let decoded = browsed.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["value"].take());
    assert_eq!(Vec::from_iter(decoded), written);

    let consume = || orders("read", hub.address("bootstrap"), hub.address("schema_registry_url"));
    hub.run("snapshot save copied");
    assert_eq!(consume(), written);
    assert_eq!(consume(), Vec::<Value>::new());
    hub.run("snapshot restore copied --yes");
    assert_eq!(consume(), written);
}
