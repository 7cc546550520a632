//! A cluster that misbehaves on cue, and records to put in it.

pub mod broker;

use bytes::{Bytes, BytesMut};
use kacrab_protocol::generated::fetch_response::PartitionData;
use kacrab_protocol::record::{Record, RecordBatch};
use rdkafka::ClientConfig;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::Value;
use tempfile::{TempDir, tempdir};

use super::process::{Finished, Serve, hubdeck, run};
use super::timeout;
use super::wire::Client;
use broker::ScriptedBroker;

/// 2026-01-01.
pub const NEW_YEAR_MS: i64 = 1_767_225_600_000;

/// A sandbox with the topic `orders`, and a scripted broker in front of it.
pub struct Cluster {
    pub broker: ScriptedBroker,
    pub serve: Serve,
    pub home: TempDir,
}

impl Cluster {
    pub fn start(partitions: i32, configs: &[(&str, &str)]) -> Self {
        let home = tempdir().unwrap();
        let serve = Serve::start(home.path(), &["--plan", "open"]);
        let configs = [configs, &[("retention.ms", "-1")]].concat();
        Client::connect(&serve.bootstrap).unwrap().create(&["orders"], partitions, &configs).unwrap();
        Self { broker: ScriptedBroker::in_front_of(&serve.bootstrap), serve, home }
    }

    /// Runs a command directly against the sandbox. The words of `line` are the arguments.
    pub fn run(&self, line: &str, input: &str) -> Finished {
        run(hubdeck(self.home.path()).current_dir(self.home.path()).args(line.split_whitespace()), input)
    }

    /// Runs a command through the scripted broker.
    pub fn run_scripted(&self, line: &str, input: &str) -> Finished {
        self.run(&format!("{line} -b {}", self.broker.bootstrap), input)
    }

    /// Appends one batch. Each record is a timestamp and a number, which is its key and its value.
    pub fn append(&self, partition: i32, records: impl IntoIterator<Item = (i64, i64)>, padding: usize) {
        let records: Vec<(i64, i64)> = records.into_iter().collect();
        let record = |(offset_delta, (timestamp, number)): (i32, &(i64, i64))| Record {
            attributes: 0,
            timestamp_delta: timestamp - records[0].0,
            offset_delta,
            key: Some(number.to_string().into()),
            value: Some(format!("{number}{}", " ".repeat(padding)).into()),
            headers: Vec::new(),
        };
        let batch = RecordBatch {
            base_offset: 0,
            partition_leader_epoch: -1,
            magic: 2,
            attributes: 0,
            last_offset_delta: records.len() as i32 - 1,
            first_timestamp: records[0].0,
            max_timestamp: records.iter().map(|(timestamp, _)| *timestamp).max().unwrap(),
            producer_id: -1,
            producer_epoch: -1,
            base_sequence: -1,
            records: (0..).zip(&records).map(record).collect(),
        };
        let mut encoded = BytesMut::new();
        batch.encode(&mut encoded).unwrap();
        Client::connect(&self.serve.bootstrap)
            .unwrap()
            .produce("orders", partition, &Bytes::from(encoded))
            .unwrap();
    }

    /// Appends these numbers in batches, a millisecond apart.
    pub fn fill(
        &self,
        partition: i32,
        numbers: impl IntoIterator<Item = i64>,
        per_batch: usize,
        padding: usize,
    ) {
        for batch in Vec::from_iter(numbers).chunks(per_batch) {
            self.append(partition, batch.iter().map(|number| (NEW_YEAR_MS + number, *number)), padding);
        }
    }
}

pub fn batch_size(records: &[u8]) -> Option<usize> {
    Some(12 + u32::from_be_bytes(*records.get(8..)?.first_chunk()?) as usize)
        .filter(|size| *size <= records.len())
}

/// Flips bits of the batch with this base offset.
pub fn damage(base_offset: i64, at: usize, bits: u8) -> impl FnMut(&mut PartitionData) + Send {
    move |part| {
        let mut records = part.records.take().unwrap_or_default().to_vec();
        let mut rest = &mut records[..];
        while let Some(size) = batch_size(rest) {
            let batch = rest.split_off_mut(..size).unwrap();
            if batch.starts_with(&base_offset.to_be_bytes()) {
                batch[at] ^= bits;
            }
        }
        part.records = Some(records.into());
    }
}

pub fn transactional_producer(cluster: &Cluster, id: &str) -> BaseProducer {
    let mut config = ClientConfig::new();
    let producer: BaseProducer = config
        .set("bootstrap.servers", &cluster.serve.bootstrap)
        .set("transactional.id", id)
        .create()
        .unwrap();
    producer.init_transactions(timeout()).unwrap();
    producer
}

pub fn begin_with(producer: &BaseProducer, number: i64) {
    producer.begin_transaction().unwrap();
    producer.send(BaseRecord::<(), _>::to("orders").partition(0).payload(&number.to_string())).unwrap();
    producer.flush(timeout()).unwrap();
}

pub fn write_keys(cluster: &Cluster, partitioner: &str, keys: std::ops::Range<i64>) {
    let mut config = ClientConfig::new();
    let producer: BaseProducer = config
        .set("bootstrap.servers", &cluster.serve.bootstrap)
        .set("partitioner", partitioner)
        .create()
        .unwrap();
    for key in keys.map(|key| key.to_string()) {
        producer.send(BaseRecord::to("orders").key(&key).payload(&key)).unwrap();
    }
    producer.flush(timeout()).unwrap();
}

/// The partition, offset and number of each readable record that `browse` has printed.
pub fn records_in(lines: &str) -> Vec<(i64, i64, i64)> {
    let records = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let parse = |record: Value| {
        let number = record["value"].as_str().unwrap().trim().parse().unwrap();
        (record["partition"].as_i64().unwrap(), record["offset"].as_i64().unwrap(), number)
    };
    records.filter(|record| record["unreadable"].is_null()).map(parse).collect()
}

pub fn numbers_in(lines: &str) -> Vec<i64> {
    records_in(lines).into_iter().map(|(.., number)| number).collect()
}

pub fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

/// Runs the cases in parallel, since most of their time is spent waiting.
pub fn in_parallel<T: Send>(cases: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    std::thread::scope(|scope| {
        let test = &test;
        for case in cases {
            scope.spawn(move || test(case));
        }
    });
}
