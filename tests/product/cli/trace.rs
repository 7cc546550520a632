//! `hubdeck trace`.

use serde_json::{Value, json};

use crate::support::sandbox::TestSandbox;

const TIME: i64 = 1_767_225_600_000;

/// `A-1` is a key in `orders`, a field in `payments` and a header in `shipments`. Within a partition, the
/// timestamps do not rise.
fn shop() -> TestSandbox {
    let sandbox = TestSandbox::start(&[]);
    for topic in ["orders", "payments", "shipments", "empty"] {
        sandbox.run(&format!("topic create {topic} --partitions 2 --set retention.ms=-1"));
    }
    let record = |partition: i32, after: i64, key: &str, value: &str| json!({"partition": partition, "timestamp": TIME + after, "key": key, "value": value});
    sandbox.produce(
        "orders",
        [record(1, 40, "A-1", "done"), record(1, 10, "A-1", "placed"), record(0, 50, "A-10", "other")],
    );
    sandbox.produce("payments", [record(0, 20, "P-1", r#"{"order":"A-1"}"#), record(0, 25, "P-2", "{}")]);
    let mut shipment = record(0, 30, "S-1", "sent");
    shipment["headers"] = json!([{"name": "order", "value": "A-1"}]);
    sandbox.produce("shipments", [shipment]);
    sandbox
}

/// `topic@milliseconds` for each line.
fn steps(lines: &str) -> String {
    let step = |line: &str| {
        let record: Value = serde_json::from_str(line).unwrap();
        format!("{}@{}", record["topic"].as_str().unwrap(), record["timestamp"].as_i64().unwrap() - TIME)
    };
    Vec::from_iter(lines.lines().map(step)).join(" ")
}

#[test]
fn keys_fields_and_headers_of_all_topics_come_out_in_order_of_time() {
    let sandbox = shop();
    let all = sandbox.try_run("trace A-1");
    assert_eq!(all.stderr, "5 hits in 3 topics. Searched 6 messages in 3 topics.\n");
    assert_eq!(steps(&all.stdout), "orders@10 payments@20 shipments@30 orders@40 orders@50");
    assert!(all.succeeded().contains(&sandbox.run("browse shipments")));
    for (options, expected) in [
        ("A-1 --whole-word", "orders@10 payments@20 shipments@30 orders@40"),
        ("a-10", ""),
        ("a-10 --ignore-case", "orders@50"),
        ("A-1 --topics pay*,shipments", "payments@20 shipments@30"),
        ("A-1 --topics .*ments", "payments@20 shipments@30"),
        ("A-1 --topics (pay|ship)ments", "payments@20 shipments@30"),
        ("A-1 --newest 2", "orders@40 orders@50"),
        ("A-1 --oldest 1", "orders@10"),
        ("A-1 --partition 1", "orders@10 orders@40"),
        ("A-1 --where .value==\"sent\"or.key==\"P-2\"", "shipments@30"),
        (&format!("A-1 --from {} --until {}", TIME + 26, TIME + 50), "shipments@30 orders@40"),
    ] {
        assert_eq!(steps(&sandbox.run(&format!("trace {options}"))), expected, "{options}");
    }
    sandbox.fails("trace A-1 --topics orders,paymnets", "No topic matches paymnets");
    assert_eq!(sandbox.try_run("trace A-1 --topics (orders").code, Some(2));
    sandbox.fails("trace A-1 --partition 70", "None of the chosen topics has a partition 70");
}

#[test]
fn a_topic_that_cannot_be_read_is_named_and_the_others_are_still_searched() {
    let sandbox = shop();
    sandbox.run("fault add --error TOPIC_AUTHORIZATION_FAILED --request Fetch --topic payments");
    let finished = sandbox.try_run(&format!("trace A-1 --whole-word -b {}", sandbox.serve.bootstrap));
    assert_eq!(steps(&finished.stdout), "orders@10 shipments@30 orders@40");
    let reason = "payments: The topic could not be read. You need the Read permission";
    assert!(finished.code == Some(1) && finished.stderr.contains(reason), "{finished:?}");
}

#[test]
fn large_topics_are_read_side_by_side_and_lose_no_hit() {
    let sandbox = TestSandbox::start(&[]);
    for topic in 0..5 {
        sandbox.run(&format!("topic create t{topic} --partitions 3 --set retention.ms=-1"));
        let record = |number: i64| {
            let value = if number % 3 == 0 { "wanted" } else { "other" };
            json!({"partition": number % 2, "timestamp": TIME + number * 5 + topic, "value": value})
        };
        sandbox.produce(&format!("t{topic}"), (0..1500).map(record));
    }
    let expected = (0..7500).filter(|time| time / 5 % 3 == 0).map(|time| format!("t{}@{time}", time % 5));
    assert_eq!(steps(&sandbox.run("trace wanted")), Vec::from_iter(expected).join(" "));
}

#[test]
fn a_whole_word_is_found_beside_an_underscore_and_bytes_are_found_however_they_are_decoded() {
    let sandbox = TestSandbox::start(&[]);
    sandbox.run("topic create ids --partitions 1 --set retention.ms=-1");
    let keyed = |(after, key): (i64, &str)| json!({"timestamp": TIME + after, "key": key, "value": "v"});
    sandbox.produce("ids", (0..).zip(["order_4711", "4711_eu", "order_47110", "x4711_eu"]).map(keyed));
    let number = "AAAAAAAAACo=";
    sandbox.produce(
        "ids",
        [
            json!({"timestamp": TIME + 4, "key_base64": number, "value": "v"}),
            json!({"timestamp": TIME + 5, "value": "v", "headers": [{"name": "id", "value_base64": number}]}),
        ],
    );
    assert_eq!(steps(&sandbox.run("trace 4711 --whole-word")), "ids@0 ids@1");
    assert_eq!(steps(&sandbox.run("trace 0x000000000000002a")), "ids@4 ids@5");
}

#[test]
fn a_message_that_cannot_be_decoded_is_reported_also_with_a_second_search() {
    let sandbox = TestSandbox::start(&[]);
    sandbox.run("topic create framed --partitions 1");
    // The value names schema 999, which the registry lacks.
    sandbox.produce("framed", [json!({"key": "eu", "value_base64": "AAAAA+f//v0="})]);
    for command in ["trace A-1", "trace A-1 --find eu"] {
        sandbox.fails(&format!("{command} --value-format registry"), "1 message could not be decoded");
    }
}
