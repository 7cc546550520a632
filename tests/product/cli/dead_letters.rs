//! `hubdeck dead-letters`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::support::sandbox::TestSandbox;

const TIME: i64 = 1_767_225_600_000;

const STACK_TRACE: &str =
    "org.springframework.kafka.listener.ListenerExecutionFailedException: Listener failed
\tat org.springframework.kafka.listener.Container.invoke(Container.java:1)
Caused by: shop.NoStock: MUG is sold out
\tat shop.Stock.reserve(Stock.java:42)
\tat java.base/java.lang.Thread.run(Thread.java:2)
";

fn header(name: &str, value: impl AsRef<[u8]>) -> Value {
    json!({"name": name, "value_base64": STANDARD.encode(value)})
}

fn spring(prefix: &str, topic: &str, partition: i32, offset: i64) -> Vec<Value> {
    let named = |name: &str, value: &[u8]| header(&format!("{prefix}{name}"), value);
    vec![
        named("exception-fqcn", b"org.springframework.kafka.listener.ListenerExecutionFailedException"),
        named("exception-cause-fqcn", b"shop.NoStock"),
        named("exception-message", b"Listener failed; MUG is sold out"),
        named("exception-stacktrace", STACK_TRACE.as_bytes()),
        named("original-topic", topic.as_bytes()),
        named("original-partition", &partition.to_be_bytes()),
        named("original-offset", &offset.to_be_bytes()),
        named("original-timestamp", &TIME.to_be_bytes()),
        named("original-timestamp-type", b"CreateTime"),
        header("kafka_dlt-original-consumer-group", "packing"),
    ]
}

fn connect(topic: &str, partition: &str, offset: &str) -> Vec<Value> {
    let headers = [
        ("topic", topic),
        ("partition", partition),
        ("offset", offset),
        ("connector.name", "archive"),
        ("task.id", "0"),
        ("stage", "VALUE_CONVERTER"),
        ("class.name", "org.apache.kafka.connect.json.JsonConverter"),
        ("exception.class.name", "org.apache.kafka.connect.errors.DataException"),
        ("exception.message", "Not JSON"),
    ];
    Vec::from(headers.map(|(name, value)| header(&format!("__connect.errors.{name}"), value)))
}

/// `dead` holds: a dead letter of Spring that has failed twice, one of its retry topics, one of Connect, and
/// an ordinary record.
fn with_dead_letters() -> TestSandbox {
    let sandbox = TestSandbox::start(&[]);
    for topic in ["orders --partitions 3", "payments --partitions 3", "dead --partitions 1"] {
        sandbox.run(&format!("topic create {topic} --set retention.ms=-1"));
    }
    let original = |value: &str| json!({"partition": 2, "timestamp": TIME, "value": value});
    sandbox.produce("orders", ["zero", "first"].map(original));
    let letter = |value: &str, headers: Vec<Value>| {
        let own = vec![header("trace-id", "7"), header("kafka_correlationId", "8")];
        let headers = [own, headers].concat();
        json!({"timestamp": TIME, "value": value, "headers": headers})
    };
    let retries = vec![header("retry_topic-attempts", 4i32.to_be_bytes())];
    sandbox.produce(
        "dead",
        [
            letter(
                "first",
                [spring("kafka_dlt-", "earlier", 0, 9), spring("kafka_dlt-", "orders", 2, 1)].concat(),
            ),
            letter("second", [spring("kafka_", "orders", 1, 300), retries].concat()),
            letter("third", connect("payments", "1", "12345678")),
            letter("ordinary", Vec::new()),
        ],
    );
    sandbox
}

/// `partition:value` for each record that was written after [`TIME`].
fn resent(sandbox: &TestSandbox, topic: &str) -> Vec<String> {
    let records = sandbox.records(topic).into_iter().filter(|record| record["timestamp"] != TIME);
    let describe = |record: Value| {
        let own = json!([{"name": "trace-id", "value": "7"}, {"name": "kafka_correlationId", "value": "8"}]);
        assert_eq!(record["headers"], own);
        format!("{}:{}", record["partition"], record["value"].as_str().unwrap())
    };
    records.map(describe).collect()
}

#[test]
fn the_headers_of_spring_and_connect_give_the_origin_and_the_cause() {
    let sandbox = with_dead_letters();
    let fields = ["framework", "original_topic", "original_partition", "original_offset", "cause", "group"];
    let listed = sandbox.json("dead-letters list dead --json");
    let listed = listed.as_array().unwrap().iter().map(|letter| json!(fields.map(|field| &letter[field])));
    assert_eq!(
        Vec::from_iter(listed),
        [
            json!(["Spring Kafka", "orders", 2, 1, "shop.NoStock", "packing"]),
            json!(["Spring Kafka", "orders", 1, 300, "shop.NoStock", "packing"]),
            json!([
                "Kafka Connect",
                "payments",
                1,
                12_345_678,
                "org.apache.kafka.connect.errors.DataException",
                null
            ]),
        ]
    );
    let table = sandbox.try_run("dead-letters list dead --cause NoStock");
    assert!(table.stderr.contains("Left out 1 record without"), "{table:?}");
    assert!(
        table.stdout.contains("NoStock  MUG is sold out") && !table.stdout.contains("payments"),
        "{table:?}"
    );
    assert_eq!(sandbox.json("dead-letters list orders --json"), json!([]));
    let causes = sandbox.json("dead-letters causes dead --json");
    assert_eq!(
        json!([causes[0]["cause"], causes[0]["count"], causes[1]["count"]]),
        json!(["shop.NoStock", 2, 1])
    );
}

#[test]
fn show_has_the_stack_trace_and_never_takes_another_record_for_the_original() {
    let sandbox = with_dead_letters();
    let shown = sandbox.run("dead-letters show dead --offset 0");
    assert!(
        shown.contains(
            "shop.NoStock: MUG is sold out\n    at shop.Stock.reserve(Stock.java:42)\n    … 1 line"
        ),
        "{shown}"
    );
    assert_eq!(sandbox.json("dead-letters show dead --offset 0 --json")["original"]["value"], "first");
    sandbox.fails("dead-letters show dead --offset 3", "none of the dead-letter headers");
    sandbox.fails("dead-letters show dead --offset 4", "has no record at partition 0, offset 4");

    let why_missing =
        || sandbox.json("dead-letters show dead --offset 0 --json")["original_error"].to_string();
    let refill =
        || sandbox.produce("orders", ["a", "b"].map(|value| json!({"partition": 2, "value": value})));
    sandbox.run("topic empty orders --yes");
    refill();
    assert!(why_missing().contains("no longer in orders, partition 2, offset 1"));
    sandbox.run("topic delete orders --yes");
    assert!(why_missing().contains("no such topic"));
    sandbox.run("topic create orders --partitions 3");
    refill();
    assert!(why_missing().contains("is not the original"));
}

#[test]
fn resend_returns_each_dead_letter_to_its_topic_without_the_headers() {
    let sandbox = with_dead_letters();
    let preview = sandbox.run("dead-letters resend dead --dry-run");
    for line in ["2 messages to orders", "1 message to payments", "! This leaves out 1 message"] {
        assert!(preview.contains(line), "{preview}");
    }
    sandbox.fails("dead-letters resend dead", "--yes");
    assert!(resent(&sandbox, "orders").is_empty());
    assert!(
        sandbox
            .run("dead-letters resend dead --yes")
            .ends_with("Sent 3 dead letters from dead to 2 topics\n")
    );
    assert_eq!(resent(&sandbox, "orders"), ["1:second", "2:first"]);
    assert_eq!(resent(&sandbox, "payments"), ["1:third"]);
    assert!(sandbox.run("history list").contains("Sent 3 dead letters"));

    sandbox.run("topic create repairs --partitions 1");
    sandbox.run("dead-letters resend dead --cause DataException --to repairs --yes");
    assert_eq!(resent(&sandbox, "repairs"), ["0:third"]);
}

#[test]
fn resend_sends_nothing_if_one_target_cannot_take_its_records() {
    let sandbox = with_dead_letters();
    sandbox.run("topic delete payments --yes");
    sandbox
        .fails("dead-letters resend dead --yes", "would go to payments, but this cluster has no such topic");
    sandbox.run("topic create payments --set cleanup.policy=compact");
    sandbox.fails("dead-letters resend dead --yes", "has no key, which a compacted topic needs");
    assert!(resent(&sandbox, "orders").is_empty());
}

#[test]
fn a_resend_that_failed_halfway_is_resumed_without_duplicates() {
    let sandbox = with_dead_letters();
    sandbox.run("fault add --error TOPIC_AUTHORIZATION_FAILED --request Produce --topic payments");
    let command = format!("dead-letters resend dead --yes -b {}", sandbox.serve.bootstrap);
    let failed = sandbox.try_run(&command);
    assert!(failed.code == Some(1) && failed.stderr.contains("2 of 3 messages were sent"), "{failed:?}");
    sandbox.run("fault clear");
    sandbox.produce("dead", [json!({"value": "later", "headers": connect("payments", "0", "0")})]);
    sandbox.run(&format!("{command} --resume {}", failed.stderr.split_whitespace().last().unwrap()));
    assert_eq!(resent(&sandbox, "orders"), ["1:second", "2:first"]);
    assert_eq!(resent(&sandbox, "payments"), ["1:third"]);
}

#[test]
fn with_an_unknown_partitioner_a_key_returns_to_its_original_partition_and_is_refused_elsewhere() {
    let sandbox = TestSandbox::start(&[]);
    for topic in ["orders", "repairs", "dead"] {
        sandbox.run(&format!("topic create {topic} --partitions 3 --set retention.ms=-1"));
    }
    for topic in ["orders", "repairs"] {
        let record =
            |number| json!({"partition": 0, "timestamp": TIME, "key": format!("k{number}"), "value": "v"});
        sandbox.produce(topic, (0..40).map(record));
    }
    sandbox.produce("dead", [json!({"key": "new", "value": "v", "headers": connect("orders", "2", "0")})]);
    sandbox.fails("dead-letters resend dead --to repairs --dry-run", "has no partition in repairs");
    sandbox.run("dead-letters resend dead --yes");
    assert_eq!(sandbox.json("browse orders --key new")["partition"], 2);
}

#[test]
fn in_a_topic_that_has_run_empty_a_key_returns_to_its_original_partition_also_after_a_failure() {
    let sandbox = TestSandbox::start(&[]);
    for topic in ["orders --partitions 3", "dead --partitions 1"] {
        sandbox.run(&format!("topic create {topic}"));
    }
    let letter =
        |number| json!({"key": format!("k{number}"), "value": "v", "headers": connect("orders", "2", "0")});
    sandbox.produce("dead", (0..12).map(letter));
    sandbox.run("fault add --error TOPIC_AUTHORIZATION_FAILED --request Produce --topic orders");
    let command = format!("dead-letters resend dead --yes -b {}", sandbox.serve.bootstrap);
    let failed = sandbox.try_run(&command);
    sandbox.run("fault clear");
    sandbox.run(&format!("{command} --resume {}", failed.stderr.split_whitespace().last().unwrap()));
    let records = sandbox.records("orders");
    assert!(records.len() == 12 && records.iter().all(|record| record["partition"] == 2), "{records:?}");
}

#[test]
fn in_an_empty_topic_that_has_grown_a_key_goes_where_its_next_record_will() {
    let sandbox = TestSandbox::start(&[]);
    for topic in ["orders --partitions 2", "later --partitions 5", "dead --partitions 1"] {
        sandbox.run(&format!("topic create {topic}"));
    }
    let places = |topic: &str| {
        let place = |record: Value| (record["key"].to_string(), record["partition"].to_string());
        std::collections::BTreeMap::from_iter(sandbox.records(topic).into_iter().map(place))
    };
    let keyed =
        String::from_iter((0..12).map(|number| format!("{{\"key\": \"k{number}\", \"value\": \"v\"}}\n")));
    sandbox.file("keyed.jsonl", &keyed);
    for topic in ["orders", "later"] {
        sandbox.run(&format!("produce {topic} --file keyed.jsonl"));
    }
    let letter = |record: Value| json!({"key": record["key"], "value": "v", "headers": connect("orders", &record["partition"].to_string(), "0")});
    sandbox.produce("dead", sandbox.records("orders").into_iter().map(letter));
    sandbox.run("topic empty orders --yes");
    sandbox.run("topic grow orders --partitions 5 --yes");
    assert!(sandbox.run("dead-letters resend dead --yes").contains("orders has gained partitions"));
    assert_eq!(places("orders"), places("later"));
}

#[cfg(unix)]
#[test]
fn an_interrupt_stops_a_slow_resend_early() {
    let sandbox = TestSandbox::start(&[]);
    for topic in ["orders", "dead"] {
        sandbox.run(&format!("topic create {topic} --partitions 1"));
    }
    let letter = |_| json!({"value": "v".repeat(300), "headers": connect("orders", "0", "0")});
    sandbox.produce("dead", (0..2000).map(letter));
    sandbox.run("fault add --latency 1s --request Produce");
    let mut command = crate::support::process::hubdeck(sandbox.home.path());
    let command = command.args(["dead-letters", "resend", "dead", "--yes", "-b", &sandbox.serve.bootstrap]);
    let child =
        command.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::piped()).spawn().unwrap();
    crate::support::wait_for("the first record", || (!sandbox.records("orders").is_empty()).then_some(()));
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::INT)
        .unwrap();
    let stderr = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    let arrived = sandbox.records("orders").len();
    assert!(arrived < 1000 && stderr.contains(&format!("{arrived} of 2,000 messages were sent")), "{stderr}");
}
