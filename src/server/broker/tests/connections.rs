use proptest::prelude::*;

use super::*;
use crate::common::control::Effect;
use crate::common::limits::{CONNECTION_BUFFER_BYTES, LARGE_FRAME_SHARE_BYTES, MIB};
use crate::common::wire::ApiKey;
use crate::common::wire::messages::*;
use crate::server::broker::api::SERVED;
use crate::server::broker::net::CloseReason;

#[test]
fn a_newer_client_is_told_the_range_and_produce_is_advertised_from_0() {
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    client.stream.write_all(&[0, 0, 0, 11, 0, 18, 0, 99, 0, 0, 0, 7, 255, 255, 0]).unwrap();
    let header =
        RequestHeader { key: ApiKey::ApiVersions, version: 0, correlation_id: 7, client_id: text("") };
    assert_eq!(
        client.receive::<ApiVersionsRequestData>(&header).error_code,
        ErrorCode::UnsupportedVersion.code()
    );
    let produce = client.call(3, &ApiVersionsRequestData::default()).api_keys.remove(0);
    assert_eq!((produce.api_key, produce.min_version), (0, 0));
}

#[test]
fn a_malformed_frame_closes_only_its_own_connection() {
    let broker = TestBroker::start(Plan::Open);
    let mut bystander = broker.connect();
    let frames: [&[u8]; 6] = [
        b"GET / HTTP/1.1\r\n\r\n",
        &[255, 255, 255, 255],
        &[0, 0, 0, 0],
        &[0, 0, 0, 10, 77, 77, 0, 0, 0, 0, 0, 1, 255, 255],
        // Metadata that claims two billion topics.
        &[0, 0, 0, 14, 0, 3, 0, 1, 0, 0, 0, 1, 255, 255, 127, 255, 255, 255],
        &[3, 0, 0, 0, 0, 3],
    ];
    for frame in frames {
        let mut client = broker.connect();
        client.stream.write_all(frame).unwrap();
        assert_eq!(client.read_frame(), None, "{frame:?}");
        assert_eq!(bystander.call(12, &MetadataRequestData::default()).controller_id, 1);
    }
}

#[test]
fn random_bodies_never_panic_a_handler() {
    let broker = TestBroker::start(Plan::MessageHub);
    let session = Session::local(broker.broker.clone(), broker.broker.anonymous());
    let byte = prop_oneof![4 => 0u8..3, 1 => Just(255), 1 => any::<u8>()];
    let config = ProptestConfig { cases: 5000, failure_persistence: None, ..Default::default() };
    proptest!(config, |(api in 0..SERVED.len(), version in 0i16..20, body in prop::collection::vec(byte, 0..80))| {
        let (key, versions) = &SERVED[api];
        let header = RequestHeader { key: *key, version: version % (versions.end() + 1), correlation_id: 1, client_id: text("") };
        let handling = async { tokio::time::timeout(Duration::ZERO, crate::server::broker::api::dispatch(&session, [127, 0, 0, 1].into(), &header, body.into())).await };
        if let Ok(Err(reason)) = broker._runtime.block_on(handling) {
            prop_assert!(!matches!(reason, CloseReason::Unencodable(_)), "{header:?}: {reason}");
        }
    });
}

#[test]
fn a_write_that_is_held_up_is_stored_even_if_its_client_leaves() {
    let broker = TestBroker::start(Plan::Open);
    let (mut reader, mut writer) = (broker.connect(), broker.connect());
    reader.create("orders", 1, &[]);
    broker.fault(Effect::Latency { ms: 50 }.into());
    for value in ["a", "b"] {
        writer.send(
            11,
            &produce_request("orders", [samples::bytes(&samples::batch(NOW, &[value]))]).with_acks(0),
        );
    }
    drop(writer);
    reader.call(12, &fetch_request("orders", 0).with_max_wait_ms(30_000));
    reader.call(12, &fetch_request("orders", 1).with_max_wait_ms(30_000));
    assert_eq!(all_values(&mut reader, "orders"), "ab");
}

#[test]
fn requests_of_every_size_around_the_buffers_arrive_whole_and_in_order() {
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    client.create("orders", 1, &[("max.message.bytes", "20000000")]);
    let near = |size: usize| size - 140..size - 100;
    let sizes = near(CONNECTION_BUFFER_BYTES).chain([1, 2 * MIB, 1, LARGE_FRAME_SHARE_BYTES + 1, 1]);
    let values = Vec::from_iter(sizes.map(|size| "x".repeat(size)));
    let send = |value: &String| {
        client.send(11, &produce_request("orders", [samples::bytes(&samples::batch(NOW, &[value]))]))
    };
    for (offset, header) in (0..).zip(Vec::from_iter(values.iter().map(send))) {
        assert_eq!(
            client.receive::<ProduceRequestData>(&header).responses[0].partition_responses[0].base_offset,
            offset
        );
    }
    assert!((0..).zip(&values).all(|(offset, value)| client.values("orders", offset)[0] == *value));
}
