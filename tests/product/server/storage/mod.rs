//! Stored data survives kills, damage and upgrades.

mod damage;
mod kills;
mod released;

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, ProducerContext};
use rdkafka::{ClientConfig, ClientContext, Message, Offset, TopicPartitionList};

use crate::support::process::Serve;
use crate::support::{timeout, wait_for};

struct Acknowledgements(mpsc::Sender<(i64, Vec<u8>)>);

impl ClientContext for Acknowledgements {}

impl ProducerContext for Acknowledgements {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult, (): ()) {
        if let Ok(message) = result {
            self.0.send((message.offset(), message.payload().unwrap().to_vec())).unwrap();
        }
    }
}

fn read_all(bootstrap: &str) -> BTreeMap<i64, Vec<u8>> {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", bootstrap).set("group.id", "unused").set("enable.auto.commit", "false");
    let consumer: BaseConsumer =
        config.set("enable.partition.eof", "true").set("check.crcs", "true").create().unwrap();
    let mut start = TopicPartitionList::new();
    start.add_partition_offset("orders", 0, Offset::Beginning).unwrap();
    consumer.assign(&start).unwrap();
    let records = std::iter::from_fn(|| match consumer.poll(timeout()).unwrap() {
        Err(KafkaError::PartitionEOF(_)) => None,
        message => {
            message.map(|message| Some((message.offset(), message.payload().unwrap().to_vec()))).unwrap()
        }
    });
    records.collect()
}

#[test]
fn records_acknowledged_before_kill_9_are_all_there_afterwards() {
    let home = tempfile::tempdir().unwrap();
    let start = || Serve::start(home.path(), &["--plan", "open", "--set", "log.segment.bytes=1048576"]);
    let mut acknowledged = BTreeMap::new();
    for round in 0..3 {
        let serve = start();
        let (report, reports) = mpsc::channel();
        let mut config = ClientConfig::new();
        config
            .set("bootstrap.servers", &serve.bootstrap)
            .set("batch.num.messages", "20")
            .set("linger.ms", "0");
        let producer: BaseProducer<_> = config.create_with_context(Acknowledgements(report)).unwrap();
        for number in 0..20_000 {
            let value = format!("{round}-{number}-{}", "x".repeat(500));
            producer
                .send(BaseRecord::<(), _>::to("orders").payload(&value))
                .map_err(|(error, _)| error)
                .unwrap();
        }
        let enough = acknowledged.len() + 3000;
        let mut collect = || {
            (0..50).for_each(|_| producer.poll(Duration::ZERO));
            reports.try_iter().for_each(|(offset, value)| {
                assert_eq!(acknowledged.insert(offset, value), None, "offset {offset} was given twice")
            });
            acknowledged.len()
        };
        wait_for("acknowledgements", || (collect() >= enough).then_some(()));
        drop(serve);
        for _ in 0..100 {
            collect();
        }
    }
    let stored = read_all(&start().bootstrap);
    assert!(stored.keys().copied().eq(0..stored.len() as i64));
    assert!(acknowledged.iter().all(|(offset, value)| stored.get(offset) == Some(value)));
}
