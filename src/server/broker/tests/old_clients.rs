//! The dropped versions, byte for byte. tests/interop has the clients that really send them.

use super::transactions::Producer;
use super::*;
use crate::common::wire::ApiKey;
use crate::common::wire::compression::Codec;
use crate::common::wire::message_set::to_batch;

/// Fields as `width:number`, or a word for a string.
fn fields(spelled: &str) -> Vec<u8> {
    let field = |field: &str| match field.split_once(':') {
        Some((width @ ("1" | "2" | "4" | "8"), number)) => {
            number.parse::<i64>().unwrap().to_be_bytes()[8 - width.parse::<usize>().unwrap()..].to_vec()
        }
        _ => [&(field.len() as i16).to_be_bytes(), field.as_bytes()].concat(),
    };
    spelled.split_whitespace().flat_map(field).collect()
}

impl TestClient {
    fn call_raw(&mut self, key: ApiKey, version: i16, body: &[u8]) -> Option<Bytes> {
        let header = fields(&format!("4:{} 2:{} 2:{version} 4:1 2:-1", body.len() + 10, key as i16));
        self.stream.write_all(&[&header, body].concat()).unwrap();
        self.read_frame().map(|frame| frame.slice(4..))
    }

    /// The error code and the message set.
    fn fetch_old(&mut self, version: i16, offset: i64, max_bytes: i32) -> (ErrorCode, Bytes) {
        let total = if version == 3 { "4:1000000" } else { "" };
        let request = fields(&format!("4:-1 4:0 4:1 {total} 4:1 orders 4:1 4:0 8:{offset} 4:{max_bytes}"));
        let mut answer = self.call_raw(ApiKey::Fetch, version, &request).unwrap();
        assert_eq!(answer.split_to(24), fields("4:0 4:1 orders 4:1 4:0"));
        (i16::from_be_bytes([answer[0], answer[1]]).into(), answer.slice(14..))
    }
}

fn values(set: &[u8]) -> Vec<String> {
    samples::values(&samples::bytes(&to_batch(set).unwrap())).into_iter().map(|(_, value)| value).collect()
}

/// Checks the versions that the codec cannot write, each in its own layout, and returns them.
pub fn check_dropped_versions() -> Vec<(ApiKey, i16)> {
    use ApiKey::*;
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    let cases = [
        (CreateTopics, 0, "4:1 orders 4:1 2:1 4:0 4:0 4:1000", "4:1 orders 2:0"),
        (CreateTopics, 1, "4:1 other 4:1 2:1 4:0 4:0 4:1000 1:0", "4:1 other 2:0 2:-1"),
        (DeleteTopics, 0, "4:2 other missing 4:1000", "4:2 other 2:0 missing 2:3"),
        (
            ListOffsets,
            0,
            "4:-1 4:1 orders 4:2 4:0 8:-1 4:1 4:7 8:-2 4:1",
            "4:1 orders 4:2 4:0 2:0 4:1 8:0 4:7 2:3 4:0",
        ),
        (OffsetCommit, 0, "g 4:1 orders 4:1 4:0 8:5 note", "4:1 orders 4:1 4:0 2:0"),
        (OffsetFetch, 0, "g 4:1 orders 4:1 4:0", "4:1 orders 4:1 4:0 8:5 note 2:0"),
        (OffsetCommit, 1, "g 4:-1 2:0 4:1 orders 4:1 4:0 8:6 8:-1 more", "4:1 orders 4:1 4:0 2:0"),
        (OffsetFetch, 0, "g 4:1 orders 4:1 4:0", "4:1 orders 4:1 4:0 8:6 more 2:0"),
        (OffsetForLeaderEpoch, 0, "4:1 orders 4:1 4:0 4:0", "4:1 orders 4:1 2:0 4:0 8:0"),
        (OffsetForLeaderEpoch, 1, "4:1 orders 4:1 4:0 4:0", "4:1 orders 4:1 2:0 4:0 4:0 8:0"),
        (
            DescribeConfigs,
            0,
            "4:1 1:2 orders 4:1 preallocate",
            "4:0 4:1 2:0 2:-1 1:2 orders 4:1 preallocate false 1:0 1:1 1:0",
        ),
        (Produce, 0, "2:1 4:0 4:1 orders 4:1 4:7 4:0", "4:1 orders 4:1 4:7 2:3 8:-1"),
        (Produce, 1, "2:1 4:0 4:1 orders 4:1 4:7 4:0", "4:1 orders 4:1 4:7 2:3 8:-1 4:0"),
        (Produce, 2, "2:1 4:0 4:1 orders 4:1 4:7 4:0", "4:1 orders 4:1 4:7 2:3 8:-1 8:-1 4:0"),
    ];
    let mut checked = Vec::new();
    for (key, version, request, answer) in cases {
        checked.push((key, version));
        assert_eq!(
            client.call_raw(key, version, &fields(request)).unwrap(),
            fields(answer),
            "{key:?} v{version}"
        );
    }
    let acl = "1:2 other User:alice * 1:2 1:3";
    for (key, request, start) in [
        (CreateAcls, format!("4:1 {acl}"), "4:0 4:1 2:0"),
        (DescribeAcls, acl.to_owned(), "4:0 2:0 2:-1 4:1 1:2 other 4:1 User:alice * 1:2 1:3"),
        (DeleteAcls, format!("4:1 {acl}"), "4:0 4:1 2:0 2:-1 4:1 2:0 2:-1 1:2 other User:alice * 1:2 1:3"),
    ] {
        assert!(client.call_raw(key, 0, &fields(&request)).unwrap().starts_with(&fields(start)), "{key:?}");
        checked.push((key, 0));
    }
    assert!(client.call_raw(DescribeLogDirs, 0, &fields("4:0")).unwrap().starts_with(&fields("4:0 4:1 2:0")));
    checked.push((DescribeLogDirs, 0));
    client.produce("orders", &samples::batch(NOW, &["a"]));
    for version in 1..=3 {
        let (error, set) = client.fetch_old(version, 0, 1000);
        assert_eq!(error, ErrorCode::None, "Fetch v{version}");
        assert_eq!(values(&set), ["a"], "Fetch v{version}");
        checked.push((Fetch, version));
    }
    assert_eq!(client.call_raw(Fetch, 0, &fields("4:-1 4:0 4:1 4:0")), None);
    checked
}

#[test]
fn an_old_reader_starts_at_its_offset_steps_over_markers_and_learns_of_what_it_cannot_read() {
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    client.create("orders", 1, &[]);
    client.produce("orders", &samples::keyed(NOW, Codec::Gzip, &[("k", Some("a")), ("k", Some("b"))]));
    let mut producer = Producer::start(&broker);
    producer.begin_with("c");
    producer.end(true);
    client.produce("orders", &samples::batch(NOW, &["d"]));
    client.produce("orders", &samples::keyed(NOW, Codec::Zstd, &[("k", Some("e"))]));
    for version in 1..=3 {
        let (_, set) = client.fetch_old(version, 1, 1000);
        assert_eq!(
            (values(&set), set[16]),
            (["b", "c", "d"].map(String::from).into(), u8::from(version > 1))
        );
        assert_eq!(values(&client.fetch_old(version, 3, 40).1), ["d"]);
        assert_eq!(client.fetch_old(version, 0, 20).1.len(), if version == 3 { 36 } else { 20 });
        assert_eq!(client.fetch_old(version, 5, 1000).0, ErrorCode::UnsupportedCompressionType);
    }
}

#[test]
fn a_full_reply_is_not_mistaken_for_an_oversized_message() {
    let broker = TestBroker::start(Plan::Open);
    broker.connect().create("orders", 1, &[]);
    broker.connect().produce("orders", &samples::batch(NOW, &["a"]));
    let topic = broker.broker.space("default").unwrap().topic("orders").unwrap();
    let limit =
        crate::server::broker::api::fetch::Limit { max_bytes: 20, at_least_one: false, is_reduced: true };
    assert_eq!(
        crate::server::broker::api::converted_fetch::read(&topic.partitions[0], 0, limit, 1).unwrap().0,
        [0u8; 0]
    );
}
