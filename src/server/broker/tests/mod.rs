//! The broker through real sockets, on a disk in memory and a clock that the test moves.

mod acls;
mod admin;
mod api_versions;
mod bit_flips;
mod brokers;
mod classic_groups;
mod clock_jumps;
mod compaction;
mod connections;
mod consumer_groups;
mod cost;
mod deletion;
mod disk_failures;
mod fast_forward;
mod faults;
mod fetch_sessions;
mod first_use;
mod migration;
mod new_topics;
mod offsets;
mod offsets_topic;
mod old_clients;
mod panics;
mod power_loss;
mod purgatory;
mod quotas;
mod records;
mod share_groups;
mod snapshots;
mod spaces;
mod transactions;
mod users;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::net::{Listener, ListenerKind, Session};
use super::{Broker, BrokerOptions, Nodes};
use crate::common::clock::ManualClock;
use crate::common::configs::Plan;
use crate::common::wire::batch::{Batch, samples};
use crate::common::wire::frame::RequestHeader;
use crate::common::wire::messages::create_topics_request::*;
use crate::common::wire::messages::fetch_request::*;
use crate::common::wire::messages::produce_request::*;
use crate::common::wire::messages::{fetch_response, produce_response};
use crate::common::wire::{ErrorCode, KafkaUuid, Request, text};
use crate::server::storage::memory_disk::MemoryDisk;

const NOW: i64 = 1_767_225_600_000;

struct TestBroker {
    broker: Arc<Broker>,
    disk: Arc<MemoryDisk>,
    clock: Arc<ManualClock>,
    /// Of broker 1, broker 2, and so on.
    ports: Arc<[u16]>,
    _runtime: tokio::runtime::Runtime,
}

impl TestBroker {
    fn start(plan: Plan) -> Self {
        Self::open(Some(plan), MemoryDisk::new(), Arc::new(ManualClock::at(NOW)))
    }

    fn open(plan: Option<Plan>, disk: Arc<MemoryDisk>, clock: Arc<ManualClock>) -> Self {
        Self::open_with(disk, clock, |options| options.plan = plan)
    }

    fn start_with(adjust: impl FnOnce(&mut BrokerOptions)) -> Self {
        Self::open_with(MemoryDisk::new(), Arc::new(ManualClock::at(NOW)), adjust)
    }

    fn open_with(
        disk: Arc<MemoryDisk>,
        clock: Arc<ManualClock>,
        adjust: impl FnOnce(&mut BrokerOptions),
    ) -> Self {
        let mut options = BrokerOptions {
            data_dir: "/data".into(),
            cluster_id: "test".into(),
            plan: None,
            brokers: 1,
            racks: Vec::new(),
            static_configs: Default::default(),
            disk: disk.restarted(),
            clock: clock.clone(),
        };
        adjust(&mut options);
        let total = Nodes::total(options.brokers);
        let broker = Broker::open(options).unwrap();
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
        let bind = |_| runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let sockets = Vec::from_iter((0..total).map(bind));
        let ports: Arc<[u16]> = sockets.iter().map(|socket| socket.local_addr().unwrap().port()).collect();
        for (node, socket) in (1..).zip(sockets) {
            let (broker, ports) = (broker.clone(), ports.clone());
            runtime.spawn(
                Listener { broker, kind: ListenerKind::Open, advertised_host: None, node, ports }
                    .serve(socket),
            );
        }
        Self { broker, disk, clock, ports, _runtime: runtime }
    }

    /// Starts again on the same disk, with no clean stop before.
    fn kill_and_restart(self) -> Self {
        self.kill_and_restart_with(|_| {})
    }

    fn kill_and_restart_with(self, adjust: impl FnOnce(&mut BrokerOptions)) -> Self {
        let (disk, clock) = (self.disk.clone(), self.clock.clone());
        drop(self);
        Self::open_with(disk, clock, adjust)
    }

    /// Moves the clock, and does what the background threads would.
    fn wait(&self, ms: i64) {
        self.clock.advance(ms);
        self.broker.check_deadlines();
        self.broker.compact();
        self.broker.apply_retention();
    }

    fn topic_id(&self, name: &str) -> KafkaUuid {
        self.broker.anonymous().space.topic(name).unwrap().id.into()
    }

    fn connect(&self) -> TestClient {
        self.connect_to(1)
    }

    fn connect_to(&self, id: i32) -> TestClient {
        let stream = TcpStream::connect(("127.0.0.1", self.ports[id as usize - 1])).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        TestClient { stream, sent: 0 }
    }
}

struct TestClient {
    stream: TcpStream,
    sent: i32,
}

impl TestClient {
    fn header<R: Request>(&mut self, version: i16) -> RequestHeader {
        self.sent += 1;
        RequestHeader { key: R::KEY, version, correlation_id: self.sent, client_id: text("test") }
    }

    fn send<R: Request>(&mut self, version: i16, request: &R) -> RequestHeader {
        let header = self.header::<R>(version);
        self.stream.write_all(&header.encode_request(request).unwrap()).unwrap();
        header
    }

    /// `None` once the broker has closed the connection.
    fn read_frame(&mut self) -> Option<Bytes> {
        let mut size = [0; 4];
        if let Err(error) = self.stream.read_exact(&mut size) {
            assert_ne!(
                error.kind(),
                std::io::ErrorKind::WouldBlock,
                "the broker neither answered nor hung up"
            );
            return None;
        }
        let mut frame = vec![0; i32::from_be_bytes(size) as usize];
        self.stream.read_exact(&mut frame).unwrap();
        Some(frame.into())
    }

    fn receive<R: Request>(&mut self, header: &RequestHeader) -> R::Response {
        let frame = self.read_frame().unwrap_or_else(|| panic!("hung up on {header:?}"));
        header.decode_response(frame).unwrap_or_else(|error| panic!("{header:?}: {error}"))
    }

    fn call<R: Request>(&mut self, version: i16, request: &R) -> R::Response {
        let header = self.send(version, request);
        self.receive::<R>(&header)
    }

    fn try_create(&mut self, name: &str, partitions: i32, configs: &[(&str, &str)]) -> ErrorCode {
        let request =
            CreateTopicsRequestData::default().with_topics(vec![new_topic(name, partitions, configs)]);
        self.call(7, &request).topics[0].error_code.into()
    }

    #[track_caller]
    fn create(&mut self, name: &str, partitions: i32, configs: &[(&str, &str)]) {
        assert_eq!(self.try_create(name, partitions, configs), ErrorCode::None);
    }

    fn produce(&mut self, topic: &str, batch: &Batch) -> produce_response::PartitionProduceResponse {
        let request = produce_request(topic, [samples::bytes(batch)]);
        self.call(11, &request).responses.remove(0).partition_responses.remove(0)
    }

    fn fetch(&mut self, topic: &str, offset: i64) -> fetch_response::PartitionData {
        self.call(12, &fetch_request(topic, offset)).responses.remove(0).partitions.remove(0)
    }

    fn values(&mut self, topic: &str, offset: i64) -> Vec<String> {
        samples::values(&self.fetch(topic, offset).records.unwrap())
            .into_iter()
            .map(|(_, value)| value)
            .collect()
    }
}

fn new_topic(name: &str, partitions: i32, configs: &[(&str, &str)]) -> CreatableTopic {
    let config = |(name, value): &(&str, &str)| {
        CreatableTopicConfig::default().with_name(text(*name)).with_value(Some(text(*value)))
    };
    CreatableTopic {
        name: text(name),
        num_partitions: partitions,
        replication_factor: -1,
        configs: configs.iter().map(config).collect(),
        ..Default::default()
    }
}

/// One batch for each partition, from 0 on.
fn produce_request(topic: &str, batches: impl IntoIterator<Item = Vec<u8>>) -> ProduceRequestData {
    let partition = |(index, bytes): (i32, Vec<u8>)| PartitionProduceData {
        index,
        records: Some(bytes.into()),
        ..Default::default()
    };
    let data = TopicProduceData {
        name: text(topic),
        partition_data: (0..).zip(batches).map(partition).collect(),
        ..Default::default()
    };
    ProduceRequestData { acks: -1, topic_data: vec![data], ..Default::default() }
}

fn fetch_request(topic: &str, fetch_offset: i64) -> FetchRequestData {
    let partition = FetchPartition { fetch_offset, partition_max_bytes: 1 << 20, ..Default::default() };
    let topic = FetchTopic { topic: text(topic), partitions: vec![partition], ..Default::default() };
    FetchRequestData { min_bytes: 1, topics: vec![topic], ..Default::default() }
}

fn all_values(client: &mut TestClient, topic: &str) -> String {
    let (mut values, mut offset) = (String::new(), 0);
    while let Some((last, _)) = samples::values(&client.fetch(topic, offset).records.unwrap()).pop() {
        values += &client.values(topic, offset).concat();
        offset = last + 1;
    }
    values
}
