use std::collections::BTreeMap;

use super::*;
use crate::common::configs::PlanRules;
use crate::common::wire::compression::Codec;

const CAP_BYTES: i64 = 200_000;

/// The message-hub plan, with partitions small enough to fill here.
fn small_plan() -> TestBroker {
    let broker = TestBroker::start(Plan::MessageHub);
    let space = broker.broker.space("default").unwrap();
    let mut limits = *space.rules().limits().unwrap();
    (limits.partition_bytes_max, limits.segment_bytes) = (CAP_BYTES, 10_000);
    space.reconfigure(PlanRules::MessageHub(limits), &Default::default());
    broker.connect().create("prices", 1, &[("cleanup.policy", "compact")]);
    broker
}

fn put(client: &mut TestClient, key: &str, value: &str) {
    let batch = samples::keyed(NOW, Codec::None, &[(key, Some(&format!("{key}={value:1000}")))]);
    assert_eq!(client.produce("prices", &batch).error_code, 0);
}

fn table(broker: &TestBroker) -> BTreeMap<String, String> {
    let topic = broker.broker.space("default").unwrap().topic("prices").unwrap();
    let log = topic.partitions[0].log().unwrap();
    assert!(log.size_bytes() <= CAP_BYTES as u64);
    let (mut offset, end, mut table) = (log.start_offset(), log.end_offset(), BTreeMap::new());
    drop(log);
    while offset < end {
        let records = broker.connect().fetch("prices", offset).records.unwrap();
        let batch = Batch::parse(&records).unwrap();
        for (_, value) in samples::values(&samples::bytes(&batch)) {
            table.extend(value.trim().split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned())));
        }
        offset = batch.header.last_offset() + 1;
    }
    table
}

#[test]
fn compaction_runs_before_the_cap_deletes_anything() {
    let broker = small_plan();
    let mut client = broker.connect();
    put(&mut client, "once", "first");
    for round in 0..1000 {
        put(&mut client, &format!("k{}", round % 10), &round.to_string());
        broker.broker.apply_retention();
    }
    let table = table(&broker);
    assert_eq!((table.len(), table["once"].as_str(), table["k9"].as_str()), (11, "first", "999"));
}

#[test]
fn the_cap_waits_for_a_transaction_that_holds_compaction_up() {
    let broker = small_plan();
    let mut client = broker.connect();
    client.create("orders", 1, &[("cleanup.policy", "compact")]);
    let mut write = |key: &str| {
        client.produce("orders", &samples::keyed(NOW, Codec::None, &[(key, Some(&format!("{key:1000}")))]))
    };
    write("once");
    let mut producer = super::transactions::Producer::start(&broker);
    producer.begin_with("stuck");
    for _ in 0..400 {
        write("again");
    }
    producer.end(false);
    write("again");
    let topic = broker.broker.space("default").unwrap().topic("orders").unwrap();
    assert!(topic.partitions[0].log().unwrap().size_bytes() <= CAP_BYTES as u64);
    assert_eq!(client.values("orders", 0)[0].trim(), "once");
}

#[test]
fn records_without_timestamps_age_by_the_brokers_clock() {
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    let lags = [("min.compaction.lag.ms", "60000"), ("max.compaction.lag.ms", "60000")];
    client.create("prices", 1, &[("cleanup.policy", "compact"), lags[0], lags[1]]);
    for value in ["old", "new"] {
        client.produce("prices", &samples::keyed(-1, Codec::None, &[("k", Some(value))]));
    }
    for (advance, values) in [(59_000, &["old", "new"][..]), (2000, &["new"])] {
        broker.clock.advance(advance);
        broker.broker.compact();
        assert_eq!(client.values("prices", 0), values);
    }
}

#[test]
fn the_cap_still_holds_when_every_key_is_new() {
    let broker = small_plan();
    let mut client = broker.connect();
    (0..400).for_each(|key| put(&mut client, &key.to_string(), "v"));
    let table = table(&broker);
    assert!(!table.contains_key("0") && table.contains_key("399") && table.len() > 150);
}

#[test]
fn the_topics_configs_drive_compaction() {
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    client.create(
        "prices",
        1,
        &[("cleanup.policy", "compact"), ("max.compaction.lag.ms", "500"), ("delete.retention.ms", "100")],
    );
    client.produce(
        "prices",
        &samples::keyed(NOW, Codec::Gzip, &[("a", Some("1")), ("a", Some("2")), ("b", None)]),
    );
    for (ms, values) in
        [(500, &["1", "2", "<null>"][..]), (1, &["2", "<null>"]), (99, &["2", "<null>"]), (1, &["2"])]
    {
        broker.wait(ms);
        assert_eq!(client.values("prices", 0), values);
    }
}
