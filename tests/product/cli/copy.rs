use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::sandbox::TestSandbox;

const LONG_AGO_MS: i64 = 1_700_000_000_000;

/// Stands in for production: plain Kafka, with an old topic that has configs of its own.
fn production() -> TestSandbox {
    let sandbox = TestSandbox::start(&["--plan", "open"]);
    sandbox.run("topic create orders --partitions 3");
    sandbox.run("config set orders retention.ms=-1 segment.ms=99999999999 --yes");
    let record = |number: i64| {
        json!({
            "partition": number % 3,
            "timestamp": LONG_AGO_MS + number,
            "key": (number % 5 > 0).then(|| format!("key-{number}")),
            "value": (number % 7 > 0).then(|| format!("{{\"number\":{number}}}")),
            "headers": [{"name": "trace", "value_base64": "/wA="}, {"name": "trace", "value": null}],
        })
    };
    sandbox.produce("orders", (0..60).map(record));
    sandbox
}

fn timestamps(records: &[Value]) -> Vec<i64> {
    let mut numbers: Vec<i64> =
        records.iter().map(|record| record["timestamp"].as_i64().unwrap() - LONG_AGO_MS).collect();
    numbers.sort();
    numbers
}

#[test]
fn a_copy_is_exact_and_its_preview_says_what_the_plan_changes() {
    let (source, sandbox) = (production(), TestSandbox::start(&["--plan", "message-hub"]));
    let copy = format!("copy orders --source {}", source.serve.bootstrap);
    let preview = sandbox.run(&format!("{copy} --dry-run"));
    for part in [
        "60 messages",
        "3 partitions",
        "retention.ms to 30 days instead of forever",
        "refuses them: segment.ms=99999999999",
    ] {
        assert!(preview.contains(part), "{preview}");
    }
    assert_eq!(sandbox.json("topic list --json"), json!([]));
    assert!(sandbox.run(&copy).contains("Copied 60 messages"));
    assert_eq!(sandbox.records("orders"), source.records("orders"));

    source.run("topic create plain");
    assert!(
        sandbox
            .run(&format!("{} --dry-run", copy.replace("orders", "plain")))
            .contains("kept for 24 h, the target's default")
    );
    assert!(
        sandbox.run(&format!("{copy} --where .value.number.x --dry-run")).contains("The expression failed")
    );
    sandbox.fails(&copy.replace("orders", "nope"), "has no topic named nope");
    sandbox.fails(&copy, "--yes");
    sandbox.fails("copy orders --source sandbox", "another name");
    sandbox.fails("copy orders --source default", "write sandbox/default");
    sandbox.fails(&format!("{copy} --as other --uncommitted"), "Only committed records");
    assert_eq!(sandbox.records("orders").len(), 60);
}

#[test]
fn the_newest_a_time_range_or_a_searchs_hits_can_be_chosen() {
    let (source, sandbox) = (production(), TestSandbox::start(&[]));
    for (name, range, expected) in [
        ("newest", "--newest 4".to_owned(), vec![56, 57, 58, 59]),
        ("between", format!("--from {} --until {}", LONG_AGO_MS + 10, LONG_AGO_MS + 13), vec![10, 11, 12]),
        ("hits", "--where .value.number>57".to_owned(), vec![58, 59]),
    ] {
        sandbox.run(&format!("copy orders --source {} --as {name} {range}", source.serve.bootstrap));
        assert_eq!(timestamps(&sandbox.records(name)), expected);
    }
}

#[test]
fn a_copy_that_the_target_would_refuse_fails_before_writing() {
    let (source, sandbox) = (production(), TestSandbox::start(&[]));
    sandbox.run("space create tiny --partitions 2");
    let copy = format!("copy orders --source {}", source.serve.bootstrap);
    sandbox.fails(&format!("{copy} --space tiny"), "allows 2 partitions");
    sandbox.fails(&format!("{copy} --space tiny"), "fewer partitions (--partitions)");
    assert!(
        sandbox.run(&format!("{copy} --target sandbox/tiny --partitions 2")).contains("placed by their keys")
    );
    assert_eq!(timestamps(&sandbox.records("orders --space tiny")), Vec::from_iter(0..60));

    sandbox.run("topic create orders --partitions 3");
    sandbox.run("config set orders cleanup.policy=compact --yes");
    sandbox.fails(&copy, "12 messages without a key");
    assert!(sandbox.records("orders").is_empty());
}

#[test]
fn a_copy_to_a_cluster_asks_first_and_raises_a_retention_that_would_expire_it() {
    let (cluster, sandbox) = (TestSandbox::start(&["--plan", "open"]), TestSandbox::start(&[]));
    sandbox.run("topic create orders");
    sandbox.produce("orders", [json!({"partition": 0, "timestamp": LONG_AGO_MS, "value": "old"})]);
    let copy = format!("copy orders --source sandbox --target {}", cluster.serve.bootstrap);
    sandbox.fails(&copy, "--yes");
    assert!(sandbox.run(&format!("{copy} --yes")).contains("would expire at once"));
    sandbox.run(&format!("{copy} --yes --as brief --keep-retention"));
    cluster.run("fast-forward 1h --yes");
    assert_eq!((cluster.records("orders"), cluster.records("brief")), (sandbox.records("orders"), vec![]));
}

#[test]
fn a_failure_says_how_much_was_copied() {
    let (source, cluster) = (production(), TestSandbox::start(&[]));
    cluster.run("fault add --error TOPIC_AUTHORIZATION_FAILED --request Produce");
    source.fails(
        &format!("copy orders --source sandbox --target {} --yes", cluster.serve.bootstrap),
        "No messages were",
    );
}

fn register(sandbox: &TestSandbox, subject: &str, schema: Value, references: Value) -> u32 {
    let url = format!("{}/subjects/{subject}/versions", sandbox.address("schema_registry_url"));
    let answer = ureq::post(url).send_json(json!({"schema": schema.to_string(), "references": references}));
    answer.unwrap().body_mut().read_json::<Value>().unwrap()["id"].as_u64().unwrap() as u32
}

#[test]
fn a_copied_schema_keeps_its_id_unless_the_id_is_taken() {
    let (source, sandbox) = (TestSandbox::start(&["--plan", "open"]), TestSandbox::start(&[]));
    let record = |name: &str, kind: &str| json!({"type": "record", "name": name, "fields": [{"name": "n", "type": kind}]});
    let plain = register(&source, "orders-value", record("Plain", "int"), json!([]));
    register(&source, "part", record("Part", "int"), json!([]));
    let nested = register(
        &source,
        "Nested",
        record("Nested", "Part"),
        json!([{"name": "Part", "subject": "part", "version": 1}]),
    );
    assert_eq!(register(&sandbox, "orders-value", record("Unrelated", "string"), json!([])), plain);

    source.run("topic create orders");
    // The key is a plain 64-bit number that happens to look like the first id.
    let key = BASE64_STANDARD.encode([0, 0, 0, 0, plain as u8, 0, 0, 0]);
    let framed = |id: u32| json!({"partition": 0, "key_base64": key, "value_base64": BASE64_STANDARD.encode([0, 0, 0, 0, id as u8, 14])});
    source.produce("orders", [plain, nested].map(framed));
    let registry = source.address("schema_registry_url");
    let said =
        sandbox.run(&format!("copy orders --source {} --source-registry {registry}", source.serve.bootstrap));
    assert!(said.contains("under a new id"), "{said}");

    let decoded = sandbox.records("orders --decode");
    assert_eq!([&decoded[0]["value"], &decoded[1]["value"]], [&json!({"n": 7}), &json!({"n": {"n": 7}})]);
    let (before, after) = (source.records("orders"), sandbox.records("orders"));
    assert!(
        after[0] != before[0] && after[0]["key"] == before[0]["key"] && after[1] == before[1],
        "{after:?}"
    );
}

#[test]
fn a_timestamp_that_the_target_would_refuse_stops_the_copy_before_it_starts() {
    let (source, sandbox) = (
        TestSandbox::start(&["--set", "log.message.timestamp.after.max.ms=9000000000000"]),
        TestSandbox::start(&[]),
    );
    source.run("topic create orders");
    source.produce(
        "orders",
        [LONG_AGO_MS, 4 * LONG_AGO_MS].map(|ms| json!({"partition": 0, "timestamp": ms, "value": "v"})),
    );
    sandbox.fails(&format!("copy orders --source {}", source.serve.bootstrap), "in the future");
    assert_eq!(sandbox.json("topic list --json"), json!([]));
}

#[test]
fn an_id_is_rewritten_only_in_a_payload_that_is_of_that_schema() {
    let (source, sandbox) = (TestSandbox::start(&["--plan", "open"]), TestSandbox::start(&[]));
    let fields = ["a", "b", "c"].map(|name| json!({"name": name, "type": "int"}));
    let id = register(
        &source,
        "orders-value",
        json!({"type": "record", "name": "Three", "fields": fields}),
        json!([]),
    );
    assert_eq!((id, register(&sandbox, "other-value", json!("string"), json!([]))), (1, 1));
    // It begins with a zero byte and the id 1, and its last three bytes decode as three ints.
    let number = 20_000_000i64.to_be_bytes().to_vec();
    let (framed, garbage) =
        (vec![0, 0, 0, 0, 1, 0x80, 0x01, 2, 4], vec![0, 0, 0, 0, 1, 0xff, 0xff, 0xff, 0xff]);
    let copy = |topic: &str, values: &[&Vec<u8>], more: &str| {
        source.run(&format!("topic create {topic}"));
        source.produce(
            topic,
            values.iter().map(|value| json!({"partition": 0, "value_base64": BASE64_STANDARD.encode(value)})),
        );
        let registry = source.address("schema_registry_url");
        sandbox.run(&format!(
            "copy {topic} --source {} --source-registry {registry} {more}",
            source.serve.bootstrap
        ));
        let values = |sandbox: &TestSandbox| {
            sandbox
                .records(topic)
                .into_iter()
                .map(|record| [record["value"].clone(), record["value_base64"].clone()])
        };
        let is_same =
            Vec::from_iter(values(&source).zip(values(&sandbox)).map(|(before, after)| before == after));
        for cluster in [&source, &sandbox] {
            cluster.run(&format!("topic delete {topic} --yes"));
        }
        is_same
    };
    assert_eq!(copy("totals", &[&number], ""), [true], "the schema is another topic's");
    assert_eq!(copy("orders", &[&number], "--value-format int64"), [true]);
    assert_eq!(
        copy("orders", &[&number, &7i64.to_be_bytes().to_vec()], ""),
        [true, true],
        "the topic holds numbers"
    );
    assert_eq!(copy("orders", &[&framed, &garbage], ""), [false, true]);
    assert_eq!(copy("orders", &[&number], ""), [false], "every value fits the topic's own schema");
    assert_eq!(copy("totals", &[&number], "--value-format registry"), [false]);
}
