//! What reaches the sandbox: requests, records in both formats, schemas, and its topics file.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use crc_fast::CrcAlgorithm;
use serde_json::json;

use super::{requests, texts};
use crate::broker::local::LocalClient;
use crate::broker::net::{Endpoint, Session};
use crate::broker::{Broker, BrokerOptions};
use crate::clock::SystemClock;
use crate::registry::Catalog;
use crate::storage::OsDisk;
use crate::wire::batch::{Batch, BatchHeader, HEADER_BYTES};
use crate::wire::compression::Codec;
use crate::wire::frame::RequestHeader;
use crate::wire::message_set::{OldFormat, put_message};
use crate::wire::records::{Records, put_record};
use crate::wire::text;

/// Where a message's checksum lies, and where what it covers begins.
const CHECKSUM_AT: usize = 12;
const CHECKED_FROM: usize = 16;

pub struct Rig {
    runtime: tokio::runtime::Runtime,
    client: LocalClient,
    #[cfg_attr(not(feature = "console"), expect(dead_code, reason = "held so that the folder stays"))]
    pub dir: tempfile::TempDir,
}

impl Rig {
    pub fn start() -> std::io::Result<Self> {
        let dir = tempfile::tempdir()?;
        let broker = Broker::open(BrokerOptions {
            data_dir: dir.path().to_owned(),
            cluster_id: "fuzzing".to_owned(),
            plan: None,
            static_configs: Default::default(),
            disk: Arc::new(OsDisk { is_lasting: false }),
            clock: Arc::new(SystemClock),
        })?;
        let session =
            Session::new(broker.clone(), broker.anonymous(), Endpoint { host: text("localhost"), port: 0 });
        let client = LocalClient { session, peer: Ipv4Addr::LOCALHOST.into(), client_id: text("fuzzing") };
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_time().build()?;
        let rig = Self { runtime, client, dir };
        // Metadata 0 creates the topic that it names.
        frame(&rig, &[&[0, 3][..], &[0; 8], &[0, 0, 0, 1, 0, 1], requests::NAME.as_bytes()].concat());
        Ok(rig)
    }

    /// A request that waits has been read by then.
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

pub fn frame(rig: &Rig, bytes: &[u8]) -> bool {
    let mut body = Bytes::copy_from_slice(bytes);
    let Ok(header) = RequestHeader::decode(&mut body) else { return false };
    rig.begin(rig.client.answer(&header, body)).is_none_or(|answer| answer.is_ok())
}

/// With its checksum made right, or nothing behind that would be reached.
pub fn batch(rig: &Rig, bytes: &[u8]) -> bool {
    let Ok(header) = BatchHeader::parse(bytes) else { return false };
    let mut batch = Batch { header, body: bytes[HEADER_BYTES..].into() };
    batch.seal();
    let Ok(records) = batch.unpack() else { return false };
    for record in Records::new(&batch.header, &records).flatten() {
        put_message(&mut Vec::new(), OldFormat::WithTimestamps, &batch.header, &record);
    }
    let request = requests::produce([&batch.header.encode()[..], &batch.body].concat());
    rig.stores(|| drop(rig.begin(rig.client.call(11, &request))))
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
pub fn message_set(rig: &Rig, bytes: &[u8]) -> bool {
    let set = sealed_message(bytes);
    let request = [
        &[0, 0, 0, 2][..],
        &[0; 6],
        &[0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1],
        requests::NAME.as_bytes(),
        &[0, 0, 0, 1, 0, 0, 0, 0],
    ];
    rig.stores(|| _ = frame(rig, &[&request.concat()[..], &(set.len() as u32).to_be_bytes(), &set].concat()))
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
pub fn schema(_: &Rig, bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let kind = if text.starts_with(['{', '[', '"']) { "AVRO" } else { "PROTOBUF" };
    let (asked, mut catalog) =
        (serde_json::from_value(json!({"schemaType": kind, "schema": text})).unwrap(), Catalog::default());
    catalog.register("s", &asked).is_ok() && catalog.check("s", &asked, None).is_ok()
}

pub const AVRO: &str = r#"{"type": "record", "name": "A", "namespace": "n", "aliases": ["B"], "fields": [
    {"name": "a", "type": ["null", "A", {"type": "enum", "name": "E", "symbols": ["X"]}], "default": null},
    {"name": "b", "type": {"type": "array", "items": {"type": "map", "values": ["string", "double"]}}},
    {"name": "c", "type": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}},
    {"name": "d", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    {"name": "e", "type": {"type": "fixed", "name": "F", "size": 2}}]}"#;

pub const PROTO: &str = r#"syntax = "proto3"; package p; import "google/protobuf/timestamp.proto";
    message A { repeated sint64 a = 1 [packed = false]; map<string, A> b = 2; oneof c { bytes d = 3; E e = 4; }
                google.protobuf.Timestamp f = 5; enum E { X = 0; } reserved 9 to max; }"#;

pub fn schemas() -> Vec<Vec<u8>> {
    texts(&[AVRO, PROTO])
}

pub fn topics_file(_: &Rig, bytes: &[u8]) -> bool {
    crate::control::topics_file::parse(&String::from_utf8_lossy(bytes)).is_ok()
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
