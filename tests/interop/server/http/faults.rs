//! How Java's clients and librdkafka behave under faults and restores, and appear in the traffic view.

use serde_json::Value;

use super::{python, source};
use crate::restarts::{Program, eventually};
use crate::support::hub::Hub;
use crate::tools::{TOPICS, java_command, kafka_tool, read_committed};

#[derive(Clone, Copy, PartialEq)]
enum Library {
    Java,
    Librdkafka,
}

/// A sandbox, and one program whose clients stay connected to it.
struct ProxiedWindow {
    program: Program,
    hub: Hub,
}

impl ProxiedWindow {
    fn start(library: Library) -> Self {
        let hub = Hub::start(&["--set", "group.consumer.heartbeat.interval.ms=500"]);
        let mut command = match library {
            Library::Java => java_command(&source("java/Puppets.java")),
            Library::Librdkafka => python("scripts/puppets.py"),
        };
        Self { program: Program::start(command.arg(hub.address("bootstrap"))), hub }
    }

    /// Returns `ok`, or `failed` and the error.
    fn attempt(&mut self, order: &str) -> String {
        self.program.say(order);
        self.program.wait_for_lines("answer", 1);
        self.program.lines.last().unwrap()["answer ".len()..].to_owned()
    }

    #[track_caller]
    fn order(&mut self, orders: &str) {
        for order in orders.split("; ") {
            assert_eq!(self.attempt(order), "ok", "{order}");
        }
    }

    /// Waits until the consumer of each protocol has reported `event` that often.
    #[track_caller]
    fn wait_for_both(&mut self, event: &str, count: usize) {
        eventually(event, || {
            self.program.catch_up();
            let times = |name: &str| {
                self.program.lines.iter().filter(|line| **line == format!("{name} {event}")).count()
            };
            times("t-classic") >= count && times("t-modern") >= count
        });
    }

    fn start_consumers(&mut self) {
        self.order("producer t; send t a");
        self.order("consumer t-classic heartbeat.interval.ms=500; consumer t-modern group.protocol=consumer");
        self.wait_for_both("read a", 1);
    }

    fn stored(&self, topic: &str) -> Vec<String> {
        read_committed(self.hub.address("bootstrap"), topic, "%o")
            .into_iter()
            .map(|(_, value)| value)
            .collect()
    }
}

fn check_faults(library: Library) {
    let mut setup = ProxiedWindow::start(library);
    for (topic, is_idempotent, stored) in
        [("plain", false, &["a", "b", "b"][..]), ("safe", true, &["a", "b"])]
    {
        setup.order(&format!("producer {topic} enable.idempotence={is_idempotent}; send {topic} a"));
        setup.hub.run("fault add --lose-reply --count 1");
        setup.order(&format!("send {topic} b"));
        assert_eq!(setup.stored(topic), stored);
    }

    setup.start_consumers();
    let member = &setup.hub.api.get("/admin/consumergroups/t-modern")["members"][0];
    assert_eq!(member["assignments"][0]["topic"], "t", "the Administration API describes both protocols");
    setup.hub.run("fault add --rebalance --client t-classic");
    setup.hub.run("fault add --rebalance --client t-modern");
    setup.wait_for_both("assigned", 2);
    setup.order("send t b");
    setup.wait_for_both("read b", 1);
}

#[test]
fn java_doubles_a_record_on_a_lost_reply_unless_idempotent_and_rebalances_when_forced() {
    check_faults(Library::Java);
}

#[test]
fn librdkafka_doubles_a_record_on_a_lost_reply_unless_idempotent_and_rebalances_when_forced() {
    check_faults(Library::Librdkafka);
}

fn check_restore(library: Library) {
    let mut setup = ProxiedWindow::start(library);
    setup.start_consumers();
    setup.order("producer safe enable.idempotence=true; send safe a");
    setup.order("producer txn transactional.id=txn; begin txn; send txn a; commit txn");
    setup.hub.run("snapshot save one");
    setup.order("send t undone; send t last; send safe undone; begin txn; send txn undone; commit txn");
    setup.order("begin txn; send txn open");
    setup.wait_for_both("read last", 1);
    setup.hub.run("snapshot restore one --yes");

    // The consumers stood at offset 3, and this record has offset 1.
    setup.order("send t b; send safe b");
    setup.wait_for_both("read b", 1);
    assert_eq!([setup.stored("t"), setup.stored("safe")], [["a", "b"], ["a", "b"]]);

    let refusal = setup.attempt("commit txn");
    if library == Library::Java {
        assert_eq!([refusal, setup.attempt("abort txn")], ["failed InvalidPidMappingException"; 2]);
        setup.order("producer txn transactional.id=txn");
    } else {
        assert_eq!(refusal, "failed INVALID_PRODUCER_ID_MAPPING");
        setup.order("abort txn");
    }
    setup.order("begin txn; send txn b; commit txn");
    assert_eq!(setup.stored("txn"), ["a", "b"]);
}

#[test]
fn java_carries_on_after_a_restore_but_needs_a_new_transactional_producer() {
    check_restore(Library::Java);
}

#[test]
fn librdkafka_carries_on_after_a_restore_once_it_has_aborted_its_transaction() {
    check_restore(Library::Librdkafka);
}

#[test]
fn a_refused_create_topics_appears_in_the_traffic_with_its_reason() {
    let hub = Hub::start(&["--plan", "message-hub"]);
    let refused = kafka_tool(TOPICS, hub.address("bootstrap"), "--create --topic wide --partitions 101");
    assert_ne!(refused.code, Some(0));
    let traffic = hub.run("traffic --errors --json --for 0");
    let mut exchanges = traffic.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let creation = exchanges.find(|exchange| exchange["request"] == "CreateTopics").expect(&traffic);
    assert_eq!(
        (&creation["topics"][0], &creation["problem"]["error"]),
        (&"wide".into(), &"POLICY_VIOLATION".into())
    );
    assert!(
        creation["problem"]["explanation"].as_str().unwrap().contains("100 partitions per space"),
        "{creation}"
    );
}
