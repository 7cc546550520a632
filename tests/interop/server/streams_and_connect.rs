//! Kafka Streams and Kafka Connect on the sandbox.

use std::collections::BTreeMap;

use serde_json::json;

use crate::restarts::{Program, RestartableSandbox, eventually};
use crate::support::lasting_port;
use crate::support::process::run;
use crate::tools::{TOPICS, java_command, kafka_tool, kcat, old_java_command, read_committed};

type Table = BTreeMap<String, String>;

fn table(bootstrap: &str, topic: &str) -> Table {
    read_committed(bootstrap, topic, "%k").into_iter().collect()
}

/// Orders keep coming, and the sandbox is killed whenever the results have moved on.
fn check_streams(plan: &str) {
    let mut sandbox = RestartableSandbox::start(&format!("--plan {plan}"));
    let bootstrap = sandbox.bootstrap.clone();
    let mut program =
        Program::start(java_command("Orders").arg(&bootstrap).arg(sandbox.home.path().join("state")));
    program.wait_for_lines("started", 1);
    (0..7).for_each(|customer| program.say(&format!("customers c{customer} before 0")));

    let (mut counts, mut joined) = (BTreeMap::<String, usize>::new(), Table::new());
    let counted =
        || table(&bootstrap, "counts").values().map(|count| count.parse::<usize>().unwrap()).sum::<usize>();
    for _ in 0..2 {
        let counted_before = counted();
        eventually("results", || {
            let has_moved_on = counted() > counted_before;
            for _ in 0..100 {
                let (order, customer, minute) = (joined.len(), joined.len() % 7, joined.len() % 5);
                program.say(&format!("orders o{order} c{customer} {minute}"));
                *counts.entry(format!("c{customer}@{minute}")).or_default() += 1;
                joined.insert(format!("o{order}"), format!("name{customer}"));
            }
            has_moved_on
        });
        sandbox.kill_and_restart();
    }
    (0..7).for_each(|customer| program.say(&format!("customers c{customer} name{customer} 9")));

    eventually("the join", || table(&bootstrap, "joined") == joined);
    eventually("the counts", || counted() >= joined.len());
    assert_eq!(
        table(&bootstrap, "counts"),
        counts.into_iter().map(|(key, count)| (key, count.to_string())).collect()
    );
}

#[test]
fn streams_is_exact_through_kills_on_the_message_hub_plan() {
    check_streams("message-hub");
}

#[test]
fn streams_is_exact_through_kills_on_the_open_plan() {
    check_streams("open");
}

#[test]
fn streams_0_10_works_with_a_replication_factor_of_one() {
    let sandbox = RestartableSandbox::start("");
    kcat(&sandbox.bootstrap, &["-P", "-t", "lines"], "to be or not\nto be\n");
    kafka_tool(TOPICS, &sandbox.bootstrap, "--create --topic counts").succeeded();
    let properties = sandbox.home.path().join("client.properties");
    std::fs::write(&properties, format!("bootstrap.servers={}", sandbox.bootstrap)).unwrap();
    let word_count = |replication_factor: &str| {
        let mut command = old_java_command("kafka-streams-0.10.2.1", "WordCount");
        command.arg(&properties).arg(sandbox.home.path().join("state")).arg(replication_factor);
        command
    };
    let refused = run(&mut word_count("3"), "");
    assert!(refused.stderr.contains("Found only 1 brokers"), "{refused:?}");

    let _program = Program::start(&mut word_count("1"));
    let expected = Table::from(
        [("be", 2), ("not", 1), ("or", 1), ("to", 2)]
            .map(|(word, count)| (word.to_owned(), count.to_string())),
    );
    eventually("the counts", || table(&sandbox.bootstrap, "counts") == expected);
}

#[test]
fn connect_copies_a_file_and_resumes_where_it_was_after_a_restart() {
    let sandbox = RestartableSandbox::start("");
    let [properties, input, output] =
        ["worker.properties", "in.txt", "out.txt"].map(|name| sandbox.home.path().join(name));
    let url = format!("http://127.0.0.1:{}", lasting_port());
    let settings = format!(
        "bootstrap.servers={} listeners={url} group.id=workers plugin.discovery=service_load \
         config.storage.topic=configs offset.storage.topic=offsets status.storage.topic=statuses \
         key.converter={STRINGS} value.converter={STRINGS} exactly.once.source.support=enabled \
         offset.flush.interval.ms=200 session.timeout.ms=6000 heartbeat.interval.ms=1000 scheduled.rebalance.max.delay.ms=0 \
         consumer.isolation.level=read_committed consumer.session.timeout.ms=6000 consumer.heartbeat.interval.ms=1000",
        sandbox.bootstrap
    );
    const STRINGS: &str = "org.apache.kafka.connect.storage.StringConverter";
    std::fs::write(&properties, settings.replace(' ', "\n")).unwrap();
    let start_worker =
        || Program::start(java_command("org.apache.kafka.connect.cli.ConnectDistributed").arg(&properties));
    let has_copied = |line: &str| std::fs::read_to_string(&output).is_ok_and(|copy| copy.contains(line));

    std::fs::write(&input, "one\ntwo\n").unwrap();
    let worker = start_worker();
    let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
    for (name, config) in [
        ("in", json!({"connector.class": "FileStreamSource", "file": input, "topic": "lines"})),
        ("out", json!({"connector.class": "FileStreamSink", "file": output, "topics": "lines"})),
    ] {
        eventually("the worker to take a connector", || {
            agent.put(format!("{url}/connectors/{name}/config")).send_json(&config).is_ok()
        });
    }
    eventually("the first lines", || has_copied("one\ntwo\n"));

    drop(worker);
    std::fs::write(&input, "one\ntwo\nthree\n").unwrap();
    let _worker = start_worker();
    eventually("the next line", || has_copied("three\n"));
    let stored = read_committed(&sandbox.bootstrap, "lines", "%p").into_iter().map(|(_, line)| line);
    assert_eq!(Vec::from_iter(stored), ["one", "two", "three"]);
}
