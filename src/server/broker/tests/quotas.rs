use super::*;
use crate::common::wire::messages::alter_client_quotas_request::*;

pub fn quota_request(entity: &[(&str, Option<&str>)], key: &str, value: f64) -> AlterClientQuotasRequestData {
    let entity = entity.iter().map(|(kind, name)| {
        EntityData::default().with_entity_type(text(*kind)).with_entity_name(name.map(text))
    });
    let entry = EntryData::default()
        .with_entity(entity.collect())
        .with_ops(vec![OpData::default().with_key(text(key)).with_value(value)]);
    AlterClientQuotasRequestData::default().with_entries(vec![entry])
}

fn started() -> (TestBroker, Vec<u8>) {
    let broker = TestBroker::start(Plan::Open);
    broker.connect().create("orders", 1, &[]);
    let batch = samples::bytes(&samples::batch(NOW, &[&"x".repeat(29_927)]));
    assert_eq!(batch.len(), 30_002);
    (broker, batch)
}

#[test]
fn a_producer_over_its_most_specific_quota_is_told_to_wait_until_its_rate_fits() {
    let (broker, batch) = started();
    let wait_ms = || broker.connect().call(11, &produce_request("orders", [batch.clone()])).throttle_time_ms;
    // Ten seconds' worth is allowed at once.
    for (entity, rate, expected_ms) in [
        (&[("client-id", Some("other"))][..], 10.0, 0),
        (&[("client-id", None)], 1000.0, 20_002),
        (&[("user", None)], 2000.0, 5001),
        (&[("user", Some("ANONYMOUS")), ("client-id", Some("test"))], 4000.0, 0),
    ] {
        broker.connect().call(1, &quota_request(entity, "producer_byte_rate", rate));
        assert_eq!(wait_ms(), expected_ms, "{entity:?}");
        broker.wait(11_000);
    }
    assert_eq!([wait_ms(), wait_ms()], [0, 5001]);
    let problem = broker.broker.read_traffic(0).exchanges.pop().unwrap().problem.unwrap();
    assert!(problem.explanation.contains("producer_byte_rate=4000"), "{problem:?}");
}

#[test]
fn a_client_that_ignores_the_wait_is_not_served() {
    let (broker, batch) = started();
    let mut client = broker.connect();
    client.call(1, &quota_request(&[("user", None)], "producer_byte_rate", 10.0));
    client.call(11, &produce_request("orders", [batch.clone()]));
    client.send(11, &produce_request("orders", [batch]));
    client.stream.set_read_timeout(Some(Duration::from_millis(300))).unwrap();
    assert!(client.stream.read(&mut [0]).is_err());
    assert_eq!(broker.connect().fetch("orders", 1).high_watermark, 1);
}

#[test]
fn a_consumer_over_its_quota_gets_no_records_until_it_has_waited() {
    let (broker, batch) = started();
    let mut client = broker.connect();
    client.call(11, &produce_request("orders", [batch]));
    client.call(1, &quota_request(&[("user", None)], "consumer_byte_rate", 4000.0));
    let fetch = || {
        let response = broker.connect().call(12, &fetch_request("orders", 0));
        let records =
            response.responses.iter().flat_map(|topic| &topic.partitions).flat_map(|one| &one.records);
        (records.map(Bytes::len).sum::<usize>(), response.throttle_time_ms > 0)
    };
    assert_eq!([fetch(), fetch()], [(30_002, false), (0, true)]);
    broker.wait(11_000);
    assert_eq!(fetch(), (30_002, false));
}

#[test]
fn a_request_quota_counts_the_brokers_time_and_survives_a_kill() {
    let (broker, _) = started();
    broker.connect().call(1, &quota_request(&[("user", None)], "request_percentage", 1e-9));
    let broker = broker.kill_and_restart();
    let wait_ms = || broker.connect().call(12, &fetch_request("orders", 0)).throttle_time_ms;
    assert_eq!([wait_ms(), wait_ms()], [0, 1000]);
}

#[test]
fn a_client_over_two_quotas_gets_the_longer_wait_and_not_their_sum() {
    let (broker, batch) = started();
    broker.connect().call(1, &quota_request(&[("user", None)], "producer_byte_rate", 1000.0));
    broker.connect().call(1, &quota_request(&[("user", None)], "request_percentage", 1e-9));
    let wait_ms = || broker.connect().call(12, &fetch_request("orders", 0)).throttle_time_ms;
    assert_eq!([wait_ms(), wait_ms()], [0, 1000]);
    assert_eq!(broker.connect().call(11, &produce_request("orders", [batch])).throttle_time_ms, 20_002);
}
