//! What reaches the sandbox: requests, records in both formats, schemas, and its topics file.

#![allow(clippy::unwrap_used, reason = "test code, also when it is built for the fuzzer")]

pub mod requests;

use crate::common::clock::SystemClock;
use crate::common::fuzzing::{AVRO, JSON_SCHEMA, PROTO, texts};
use crate::common::wire::batch::Batch;
use crate::common::wire::batch::BatchHeader;
use crate::common::wire::batch::HEADER_BYTES;
use crate::common::wire::compression::Codec;
use crate::common::wire::frame::RequestHeader;
use crate::common::wire::message_set::OldFormat;
use crate::common::wire::message_set::put_message;
use crate::common::wire::records::Records;
use crate::common::wire::records::put_record;
use crate::common::wire::text;
use crate::server::broker::Broker;
use crate::server::broker::BrokerOptions;
use crate::server::broker::local::LocalClient;
use crate::server::broker::net::Session;

use crate::server::registry::Catalog;
use crate::server::storage::OsDisk;
use bytes::Bytes;
use crc_fast::CrcAlgorithm;
use serde_json::json;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

/// Where a message's checksum lies, and where what it covers begins.
const CHECKSUM_AT: usize = 12;
const CHECKED_FROM: usize = 16;

pub struct Harness {
    runtime: tokio::runtime::Runtime,
    client: LocalClient,
    pub dir: tempfile::TempDir,
}

impl Harness {
    pub fn start() -> std::io::Result<Self> {
        let dir = tempfile::tempdir()?;
        let broker = Broker::open(BrokerOptions {
            data_dir: dir.path().to_owned(),
            cluster_id: "fuzzing".to_owned(),
            plan: None,
            static_configs: Default::default(),
            brokers: 1,
            racks: Vec::new(),
            disk: Arc::new(OsDisk { is_durable: false }),
            clock: Arc::new(SystemClock),
        })?;
        let session = Session::local(broker.clone(), broker.anonymous());
        let client = LocalClient { session, peer: Ipv4Addr::LOCALHOST.into(), client_id: text("fuzzing") };
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_time().build()?;
        let harness = Self { runtime, client, dir };
        // Metadata 0 creates the topic that it names.
        frame(&harness, &[&[0, 3][..], &[0; 8], &[0, 0, 0, 1, 0, 1], requests::NAME.as_bytes()].concat());
        Ok(harness)
    }

    /// Polls the request once. A request that has to wait has been parsed by then.
    fn begin<T>(&self, request: impl Future<Output = T>) -> Option<T> {
        self.runtime.block_on(async { tokio::time::timeout(Duration::ZERO, request).await.ok() })
    }

    fn stores(&self, produce: impl FnOnce()) -> bool {
        let stored_bytes = || self.client.session.broker.activity.bytes_in();
        let before = stored_bytes();
        produce();
        stored_bytes() > before
    }
}

pub fn frame(harness: &Harness, bytes: &[u8]) -> bool {
    let mut body = Bytes::copy_from_slice(bytes);
    let Ok(header) = RequestHeader::decode(&mut body) else { return false };
    harness.begin(harness.client.answer(&header, body)).is_none_or(|answer| answer.is_ok())
}

/// Corrects the checksum first, since no code behind the checksum would be reached otherwise.
pub fn batch(harness: &Harness, bytes: &[u8]) -> bool {
    let Ok(header) = BatchHeader::parse(bytes) else { return false };
    let mut batch = Batch { header, body: bytes[HEADER_BYTES..].into() };
    batch.seal();
    let Ok(records) = batch.unpack() else { return false };
    for record in Records::new(&batch.header, &records).flatten() {
        put_message(&mut Vec::new(), OldFormat::WithTimestamps, &batch.header, &record);
    }
    let request = requests::produce([&batch.header.encode()[..], &batch.body].concat());
    harness.stores(|| {
        harness.begin(harness.client.call(11, &request));
    })
}

pub fn batches() -> Vec<Vec<u8>> {
    let (mut header, mut records) = (BatchHeader::default(), Vec::new());
    (header.record_count, header.last_offset_delta, header.base_timestamp, header.max_timestamp) =
        (2, 1, 5, 6);
    put_record(&mut records, 0, 0, Some(b"key"), Some(b"value value value"));
    put_record(&mut records, 1, 1, None, None);
    let packed = (0..5).filter_map(|id| Batch::pack(header, Codec::from_id(id)?, &records).ok());
    packed.map(|batch| [&batch.header.encode()[..], &batch.body].concat()).collect()
}

/// In Produce 2, as one message with the right length and checksum. One that is compressed holds more.
pub fn message_set(harness: &Harness, bytes: &[u8]) -> bool {
    let set = sealed_message(bytes);
    let request = [
        &[0, 0, 0, 2][..],
        &[0; 6],
        &[0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1],
        requests::NAME.as_bytes(),
        &[0, 0, 0, 1, 0, 0, 0, 0],
    ];
    harness.stores(|| {
        frame(harness, &[&request.concat()[..], &(set.len() as u32).to_be_bytes(), &set].concat());
    })
}

fn sealed_message(content: &[u8]) -> Vec<u8> {
    let (length, checksum) =
        (content.len() + CHECKED_FROM - CHECKSUM_AT, crc_fast::checksum(CrcAlgorithm::Crc32IsoHdlc, content));
    [&[0; 8][..], &(length as u32).to_be_bytes(), &(checksum as u32).to_be_bytes(), content].concat()
}

pub fn message_sets() -> Vec<Vec<u8>> {
    let message = |format: u8, codec: u8, value: &[u8]| {
        let timestamp = vec![0; 8 * usize::from(format)];
        [&[format, codec][..], &timestamp, &[0xff; 4], &(value.len() as u32).to_be_bytes(), value].concat()
    };
    let wrapped = |format: u8, codec: u8| {
        let inner = sealed_message(&message(format, 0, b"value"));
        Some(message(format, codec, &Codec::from_id(codec.into())?.compress(&inner).ok()?))
    };
    (0..2).flat_map(|format| (0..4).filter_map(move |codec| wrapped(format, codec))).collect()
}

/// Twice, the second time against the first.
pub fn schema(_: &Harness, bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let is_accepted = |kind| {
        let (asked, mut catalog) = (
            serde_json::from_value(json!({"schemaType": kind, "schema": text})).unwrap(),
            Catalog::default(),
        );
        catalog.register("s", &asked).is_ok() && catalog.check("s", &asked, None).is_ok()
    };
    ["AVRO", "PROTOBUF", "JSON"].map(is_accepted).contains(&true)
}

pub fn topics_file(_: &Harness, bytes: &[u8]) -> bool {
    crate::common::control::topics_file::parse(&String::from_utf8_lossy(bytes)).is_ok()
}

pub fn topics_files() -> Vec<Vec<u8>> {
    texts(&[r#"[[topic]]
        name = "t"
        partitions = 2
        configs = { "retention.ms" = "2h", segment.bytes = "1MiB", "cleanup.policy" = "compact" }
        [[topic.record]]
        key_base64 = "/wA="
        headers = [{ name = "é", value = "v" }]"#])
}

/// The JSON inside the file, since a mutation would hardly ever pass gzip's checksum.
pub fn case(harness: &Harness, bytes: &[u8]) -> bool {
    let broker = &harness.client.session.broker;
    let _ = crate::common::control::case::Case::unpack(&Codec::Gzip.compress(bytes).unwrap()[..]);
    let Ok(case) = serde_json::from_slice(bytes) else { return false };
    let plan = crate::common::configs::Plan::MessageHub.into();
    let Ok(space) = broker.create_space("case", plan).and_then(|()| broker.named_space("case")) else {
        return false;
    };
    let is_opened = broker.open_case(&space, &case, || Ok(())).is_ok();
    broker.delete_space(&space).and(broker.faults.clear(None, 0)).is_ok() && is_opened
}

pub fn cases() -> Vec<Vec<u8>> {
    texts(&[r#"{"hubdeck_case": 1, "schemas": [], "faults": [{"effect": "latency", "ms": 1}],
        "positions": [{"group": "g", "topic": "t", "partition": 1, "offset": 9}],
        "topics": [{"name": "t", "partitions": 2, "configs": {"cleanup.policy": "compact"}, "records": [
            {"partition": 1, "offset": 5000000000, "timestamp": 1, "key": "AA==", "headers": [["AA==", null]]},
            {"partition": 1, "offset": 6000000000, "value": "", "headers": []}]}]}"#])
}

pub fn schemas() -> Vec<Vec<u8>> {
    texts(&[AVRO, PROTO, JSON_SCHEMA])
}
