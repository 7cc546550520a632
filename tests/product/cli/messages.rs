//! `browse` and `produce`.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use rdkafka::ClientConfig;
use rdkafka::admin::{AdminClient, AdminOptions, NewPartitions};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::support::process::{Finished, Running, Serve, hubdeck, run};
use crate::support::timeout;

struct OrdersSandbox {
    serve: Serve,
    home: TempDir,
}

impl OrdersSandbox {
    /// With a topic `orders` of three partitions.
    fn open() -> Self {
        let home = tempdir().unwrap();
        let sandbox = Self { serve: Serve::start(home.path(), &["--plan", "open"]), home };
        sandbox.run("topic create orders --partitions 3", &[], "").succeeded();
        sandbox
    }

    /// `more` is for arguments that hold spaces.
    fn run(&self, args: &str, more: &[&str], input: &str) -> Finished {
        run(hubdeck(self.home.path()).args(args.split(' ')).args(more), input)
    }

    fn produce(&self, records: impl IntoIterator<Item = Value>) {
        let lines: String = records.into_iter().map(|record| format!("{record}\n")).collect();
        self.run("produce orders --file - --exact", &[], &lines).succeeded();
    }

    fn numbers(&self, flags: &str, more: &[&str]) -> Vec<i64> {
        numbers_in(&self.run(format!("browse orders --decode {flags}").trim(), more, "").succeeded())
    }
}

fn numbers_in(lines: &str) -> Vec<i64> {
    lines
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["value"]["n"].as_i64().unwrap())
        .collect()
}

fn sorted(mut numbers: Vec<i64>) -> Vec<i64> {
    numbers.sort();
    numbers
}

/// The orders are a second apart, and most of them are in partition 0.
fn order(n: i64) -> Value {
    json!({"partition": ([0, 0, 1, 0, 2][n as usize % 5]), "timestamp": 1000 * n, "key": format!("A-{}", n % 10), "value": {"n": n}})
}

#[test]
fn the_output_of_browse_can_be_produced_again_without_loss() {
    let lines = [
        r#"{"topic":"orders","partition":2,"offset":0,"timestamp":1767225600000,"key":"A-17","value":"{\"total\":9.90}","headers":[{"name":"trace","value_base64":"/wA="}]}"#,
        r#"{"topic":"orders","partition":2,"offset":1,"timestamp":0,"key_base64":"/w==","value":"","headers":[{"name_base64":"/w==","value":null},{"name":"a\u0000b","value":""}]}"#,
        r#"{"topic":"orders","partition":2,"offset":2,"timestamp":null,"key":"","value":null,"headers":[]}"#,
    ];
    let sandbox = OrdersSandbox::open();
    // One at a time, since the first is sent another way than those that librdkafka cannot send.
    for line in lines {
        sandbox.run("produce orders --file - --exact", &[], line).succeeded();
    }
    assert_eq!(sandbox.run("browse orders --all", &[], "").succeeded(), lines.join("\n") + "\n");
    assert!(
        sandbox
            .run("browse orders --oldest 1 --decode", &[], "")
            .succeeded()
            .contains(r#""value":{"total":9.90}"#)
    );
}

#[test]
fn ranges_and_searches_choose_the_right_records() {
    let sandbox = OrdersSandbox::open();
    sandbox.produce((1..=300).map(order));
    assert_eq!(sandbox.numbers("", &[]), (201..=300).rev().collect::<Vec<_>>());
    assert!(sandbox.run("browse orders --offset 0", &[], "").stderr.contains("Stopped at 100"));
    for (range, is_empty) in [("--from 900000", true), ("--all --from 900000", true), ("--all", false)] {
        let remarks = sandbox.run(&format!("browse orders {range}"), &[], "").stderr;
        assert_eq!(remarks.contains("There are no records in this range"), is_empty, "{range}: {remarks}");
    }
    assert_eq!(sandbox.numbers("--newest 1 --key 412d37 --key-format hex", &[]), [297]);
    assert_eq!(sandbox.numbers("--newest 1", &[]), [300]);
    assert_eq!(sandbox.numbers("--oldest 250", &[]), (1..=250).collect::<Vec<_>>());
    assert_eq!(sandbox.numbers("--partition 1,2 --offset 59", &[]), [297, 299]);
    assert_eq!(sandbox.numbers("--from 7000 --until 1970-01-01T00:00:10Z", &[]), [9, 8, 7]);
    assert_eq!(sandbox.numbers("--newest 3 --find A-7", &[]), [297, 287, 277]);
    assert_eq!(sandbox.numbers("--oldest 2 --ignore-case --regex ^a-[45]$", &[]), [4, 5]);
    assert_eq!(sandbox.numbers("--all --where", &[".value.n > 290 and .partition == 1"]), [292, 297]);
    assert_eq!(sorted(sandbox.numbers("--all --latest-per-key", &[])), (291..=300).collect::<Vec<_>>());
    let failing = sandbox.run("browse orders --all --where", &[".value.n == 5 or .value.n.x"], "");
    assert!(
        failing.stderr.contains("1 hit in 300 messages") && failing.stderr.contains("failed on 299"),
        "{failing:?}"
    );
}

#[test]
fn a_record_from_the_future_does_not_end_a_time_range() {
    let sandbox = OrdersSandbox::open();
    let at = |timestamp: i64, n: i64| json!({"partition": 0, "timestamp": timestamp, "value": {"n": n}});
    sandbox.produce([at(10, 1), at(9_000_000, 2), at(20, 3), at(5, 4), at(30, 5)]);
    assert_eq!(sandbox.numbers("--all --from 10 --until 30", &[]), [1, 3]);
}

#[test]
fn reading_ends_where_the_topic_did_when_it_began_and_a_closed_pipe_is_no_error() {
    let sandbox = OrdersSandbox::open();
    sandbox.produce((1..=5000).map(order));
    let start = || {
        let mut browse = Running(
            hubdeck(sandbox.home.path())
                .args(["browse", "orders", "--all"])
                .stdout(Stdio::piped())
                .spawn()
                .unwrap(),
        );
        let mut output = BufReader::new(browse.0.stdout.take().unwrap());
        output.fill_buf().unwrap();
        (browse, output)
    };
    let (_browse, output) = start();
    sandbox.produce((5001..=5100).map(order));
    assert_eq!(output.lines().count(), 5000);
    let (mut browse, output) = start();
    drop(output);
    assert!(browse.0.wait().unwrap().success());
}

#[test]
fn follow_continues_from_the_newest_records_without_a_gap() {
    let sandbox = OrdersSandbox::open();
    sandbox.produce((1..=10).map(order));
    let args = ["browse", "orders", "--decode", "--newest", "2", "--follow"];
    let mut browse = Running(hubdeck(sandbox.home.path()).args(args).stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(browse.0.stdout.take().unwrap().take(1 << 20)).lines();
    let mut next = |count: usize| {
        sorted(lines.by_ref().take(count).flat_map(|line| numbers_in(&line.unwrap())).collect())
    };
    assert_eq!(next(2), [9, 10]);
    sandbox.produce((11..=14).map(order));
    assert_eq!(next(4), [11, 12, 13, 14]);

    let admin: AdminClient<_> =
        ClientConfig::new().set("bootstrap.servers", &sandbox.serve.bootstrap).create().unwrap();
    let more = [NewPartitions::new("orders", 4)];
    let grown = admin.create_partitions(&more, &AdminOptions::new());
    tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap()
        .block_on(grown)
        .unwrap()
        .remove(0)
        .unwrap();
    sandbox
        .run("produce orders --file - --exact", &[], &json!({"partition": 3, "value": {"n": 15}}).to_string())
        .succeeded();
    assert_eq!(next(1), [15], "a partition that is added later is followed too");
}

#[test]
fn open_and_aborted_transactions_show_only_when_asked_for_and_say_what_they_are() {
    let sandbox = OrdersSandbox::open();
    let producer: BaseProducer = ClientConfig::new()
        .set("bootstrap.servers", &sandbox.serve.bootstrap)
        .set("transactional.id", "t")
        .create()
        .unwrap();
    producer.init_transactions(timeout()).unwrap();
    for n in 1..=3 {
        producer.begin_transaction().unwrap();
        producer
            .send(BaseRecord::<(), _>::to("orders").partition(0).payload(&json!({"n": n}).to_string()))
            .unwrap();
        producer.flush(timeout()).unwrap();
        match n {
            1 => producer.abort_transaction(timeout()).unwrap(),
            2 => producer.commit_transaction(timeout()).unwrap(),
            _ => {}
        }
    }
    assert_eq!(sandbox.numbers("", &[]), [2]);
    assert!(
        sandbox
            .run("browse orders", &[], "")
            .stderr
            .contains("1 message in a transaction that is still open")
    );
    let all = sandbox.run("browse orders --all --uncommitted", &[], "").succeeded();
    let transaction_states: Vec<Value> =
        all.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["transaction"].clone()).collect();
    assert_eq!(transaction_states, [json!("aborted"), Value::Null, json!("undecided")]);
}

#[test]
fn a_failure_is_one_line_with_its_cause_and_sends_nothing() {
    let sandbox = OrdersSandbox::open();
    sandbox.produce([order(1)]);
    let mut cases = vec![
        ("browse absent", "", "no topic absent"),
        ("browse orders --partition 3", "", "from 0 to 2"),
        ("browse orders --where .a+", "", "at character 4: .a+▶"),
        ("browse orders --regex (", "", "unclosed group"),
        ("browse orders --value-format avro:absent.avsc", "", "absent.avsc"),
        ("produce orders --file absent.csv", "", "absent.csv"),
        ("produce orders --file -", "{\"value\":\"a\"}\n{\"value\":\n", "line 2"),
        (
            "produce orders --file - --key-format int32",
            "{\"key\":\"a\",\"value\":null}",
            "it is not a valid Int32",
        ),
        ("produce orders --file - --value-format registry", "", "no subject orders-value"),
    ];
    if cfg!(target_os = "linux") {
        cases.push(("browse orders --where \"x\"*2000000000", "", "768 MiB of memory"));
    }
    for (args, input, cause) in cases {
        let finished = sandbox.run(args, &[], input);
        assert_eq!((finished.code, finished.stderr.lines().count()), (Some(1), 1), "{finished:?}");
        assert!(finished.stderr.contains(cause), "{finished:?}");
    }
    assert_eq!(sandbox.run("browse orders --newest 1 --all", &[], "").code, Some(2));
    assert_eq!(sandbox.numbers("--all", &[]), [1]);
}

#[test]
fn batches_stay_within_max_message_bytes() {
    let sandbox = OrdersSandbox::open();
    sandbox.run("config set orders max.message.bytes=2000 --yes", &[], "").succeeded();
    sandbox.produce((1..=2000).map(order));
    sandbox.produce([0].into_iter().chain(2001..=4000).map(order));
    assert_eq!(sorted(sandbox.numbers("--all", &[])), (0..=4000).collect::<Vec<_>>());
}

#[test]
fn every_broker_is_waited_for_and_a_partition_that_is_left_out_is_named() {
    let (home, cluster) = (tempdir().unwrap(), MockCluster::new(3).unwrap());
    cluster.create_topic("orders", 10, 1).unwrap();
    (0..10).for_each(|partition| {
        cluster.partition_leader("orders", partition, Some(partition % 3 + 1)).unwrap()
    });
    let producer: BaseProducer =
        ClientConfig::new().set("bootstrap.servers", cluster.bootstrap_servers()).create().unwrap();
    for n in 0..10 {
        let value = json!({"n": n}).to_string();
        producer
            .send(
                BaseRecord::<(), _>::to("orders").partition(n).timestamp(1000 + i64::from(n)).payload(&value),
            )
            .unwrap();
    }
    producer.flush(timeout()).unwrap();
    let browse = || {
        run(
            hubdeck(home.path()).args(["browse", "orders", "--decode", "-b", &cluster.bootstrap_servers()]),
            "",
        )
    };

    cluster.broker_round_trip_time(2, std::time::Duration::from_millis(100)).unwrap();
    cluster
        .request_errors(RDKafkaApiKey::Fetch, &[RDKafkaRespErr::RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION]);
    assert_eq!(numbers_in(&browse().succeeded()), (0..10).rev().collect::<Vec<_>>());
    cluster.partition_leader("orders", 4, None).unwrap();
    let partial = browse();
    assert_eq!((partial.code, numbers_in(&partial.stdout)), (Some(1), vec![9, 8, 7, 6, 5, 3, 2, 1, 0]));
    assert!(partial.stderr.contains("Partition 4 did not answer"), "{partial:?}");
}

#[test]
fn an_expression_that_forgets_the_value_is_told_what_exists() {
    let sandbox = OrdersSandbox::open();
    let headers = json!([{"name": "source", "value": "ios"}]);
    sandbox.produce([json!({"value": {"status": "FAILED"}, "headers": headers})]);
    let remarks = |expression: &str| sandbox.run("browse orders --where", &[expression], "").stderr;
    assert!(remarks(r#".status == "FAILED""#).contains("There is no .status. Did you mean .value.status?"));
    assert!(remarks(r#".source == "ios""#).contains("Did you mean (.headers | from_entries).source?"));
    assert!(remarks(".state").contains("A message has no .state. Paths begin with .value"));
    for right in [r#".value | .status == "PAID""#, r#"any(.headers[]; .name == "x")"#] {
        assert_eq!(remarks(right).trim(), "0 hits in 1 message. The whole range was searched.");
    }
}
