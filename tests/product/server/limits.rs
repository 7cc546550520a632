//! Limits on size, nesting, connections and time. The sandbox has too little memory to survive without them.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;

use bytes::Bytes;
use crc_fast::CrcAlgorithm;
use kacrab_protocol::generated::ErrorCode;
use openssl::ssl::{SslConnector, SslMethod};
use serde_json::json;

use crate::support::http::Reply;
use crate::support::hub::Hub;
use crate::support::process::{allow_many_sockets, serve_under};
use crate::support::wait_for;
use crate::support::wire::{Client, filler, produce_request};

const MIB: usize = 1 << 20;
const MEMORY_CAP_MIB: usize = 768;

/// Runs `misbehave`, and then checks that a client that was there before is still served.
fn under_a_memory_cap(misbehave: impl FnOnce(&Hub, &mut Client)) {
    let home = tempfile::tempdir().unwrap();
    let hub = Hub::of(serve_under(&format!("-d {}", MEMORY_CAP_MIB * 1024), home.path()), home);
    let mut existing_client = Client::connect(&hub.serve.bootstrap).unwrap();
    existing_client.create(&["t"], 1, &[]).unwrap();
    misbehave(&hub, &mut existing_client);
    assert_eq!(existing_client.produce("t", 0, &filler(1, 10).unwrap()).unwrap(), 0);
}

fn connect(hub: &Hub, listener: &str) -> TcpStream {
    Client::connect(hub.address(listener)).unwrap().0
}

/// The client gets no error, so the traffic view must show the `reason`.
#[track_caller]
fn assert_closed(hub: &Hub, mut stream: impl Read, reason: &str) {
    let read = stream.read(&mut [0]).map_err(|error| error.kind());
    assert!(!matches!(read, Ok(1..) | Err(ErrorKind::WouldBlock | ErrorKind::TimedOut)), "{read:?}");
    wait_for(reason, || hub.run("traffic --errors --for 0").contains(reason).then_some(()));
}

#[test]
fn an_oversized_frame_is_refused_on_its_first_bytes() {
    let opening = |size: usize, key: u16| [&(size as u32).to_be_bytes()[..], &key.to_be_bytes()].concat();
    let (produce, metadata) = (0, 3);
    under_a_memory_cap(|hub, _| {
        for (size, key, limit) in [
            (2047 * MIB, produce, 100 * MIB),
            (100 * MIB + 1, produce, 100 * MIB),
            (8 * MIB + 1, metadata, 8 * MIB),
        ] {
            let mut stream = connect(hub, "bootstrap");
            stream.write_all(&opening(size, key)).unwrap();
            assert_closed(hub, stream, &format!("{size} bytes, which is over the limit of {limit}"));
        }
        let mut tls = SslConnector::builder(SslMethod::tls_client()).unwrap();
        tls.set_ca_file(hub.address("ca_file")).unwrap();
        let mut anonymous = tls.build().connect("127.0.0.1", connect(hub, "sasl_bootstrap")).unwrap();
        anonymous.write_all(&opening(16_385, produce)).unwrap();
        assert_closed(hub, anonymous, "16385 bytes, which is over the limit of 16384");
    });
}

/// A batch with a valid checksum around `body`.
fn packed_batch(codec: u8, body: &[u8]) -> Bytes {
    let mut batch = [&filler(1, 0).unwrap()[..61], body].concat();
    let length = batch.len() as u32 - 12;
    batch[8..12].copy_from_slice(&length.to_be_bytes());
    batch[22] = codec;
    let checksum = crc_fast::checksum(CrcAlgorithm::Crc32Iscsi, &batch[21..]) as u32;
    batch[17..21].copy_from_slice(&checksum.to_be_bytes());
    batch.into()
}

#[test]
fn a_batch_that_expands_to_gigabytes_is_refused() {
    let zstd = zstd::encode_all(&vec![0; 8 * MIB][..], 1).unwrap().repeat(512);
    // Snappy begins with the size that it will have.
    let snappy = [0xff, 0xff, 0xff, 0xff, 0x07, 0, 0];
    under_a_memory_cap(|_, client| {
        for batch in [packed_batch(4, &zstd), packed_batch(2, &snappy)] {
            let answer = client.call(&produce_request("t", [0], &batch)).unwrap();
            let answer = &answer.responses[0].partition_responses[0];
            assert_eq!(ErrorCode::from(answer.error_code), ErrorCode::CorruptMessage);
            let message = answer.error_message.as_ref().unwrap().as_str();
            assert!(message.contains("expands past the limit of 256 MiB"), "{message}");
        }
    });
}

#[test]
fn deep_nesting_is_refused_in_a_body_and_in_a_schema() {
    let deep = "[".repeat(400_000) + &"]".repeat(400_000);
    under_a_memory_cap(|hub, _| {
        let register = |body: String| hub.registry().send("POST /subjects/s/versions", body);
        let too_deep = "nests more than 127 levels";
        hub.api
            .send("POST /admin/topics", format!(r#"{{"name": "u", "configs": {deep}}}"#))
            .refused(400, too_deep);
        register(format!(r#"{{"schema": "\"int\"", "metadata": {deep}}}"#)).refused(400, too_deep);
        for kind in ["AVRO", "JSON"] {
            register(json!({"schemaType": kind, "schema": deep}).to_string()).refused(42201, too_deep);
        }
        let messages = json!({"schemaType": "PROTOBUF", "schema": "message A {".repeat(50_000)});
        register(messages.to_string()).refused(42201, "nests more than 100");
    });
}

#[test]
fn a_body_larger_than_the_memory_is_refused() {
    under_a_memory_cap(|hub, _| {
        hub.api.send("POST /admin/topics", " ".repeat(2 * MIB + 1)).refused(413, "2 MiB");
        hub.registry().send("POST /subjects/s/versions", " ".repeat(2 * MIB + 1)).refused(413, "2 MiB");

        let (mut stream, piece) = (hub.api.connect(), vec![b' '; MIB]);
        let length = format!("Content-Length: {}", MEMORY_CAP_MIB * MIB);
        let head = hub.api.request("POST /topics/t", "").replace("Content-Length: 0", &length);
        stream.write_all(head.as_bytes()).unwrap();
        (0..MEMORY_CAP_MIB).for_each(|_| stream.write_all(&piece).unwrap());
        Reply::to(stream, "").refused(413, "16 MiB");
    });
}

#[test]
fn one_connection_too_many_is_refused() {
    allow_many_sockets();
    under_a_memory_cap(|hub, _| {
        let _clients = Vec::from_iter((1..4096).map(|_| connect(hub, "bootstrap")));
        assert_closed(hub, connect(hub, "bootstrap"), "4096 connections are open");
        let _clients = Vec::from_iter((0..256).map(|_| hub.api.connect()));
        Reply::to(hub.api.connect(), "").refused(503, "Too many open connections");
    });
}

#[test]
fn one_consumer_instance_too_many_is_refused() {
    under_a_memory_cap(|hub, _| {
        for _ in 0..1000 {
            hub.api.send("POST /consumers/g", "").json(200);
        }
        hub.api.send("POST /consumers/g", "").refused(50301, "at most 1000");
    });
}

#[test]
fn a_client_that_never_logs_in_is_dropped() {
    under_a_memory_cap(|hub, _| {
        assert_closed(hub, connect(hub, "sasl_bootstrap"), "did not log in within 15 s")
    });
}
