use super::*;
use crate::common::units::{DAY_MS, HOUR_MS, MINUTE_MS};
use crate::common::wire::compression::Codec;
use crate::common::wire::messages::InitProducerIdRequestData;
use crate::common::wire::messages::list_offsets_request::*;
use crate::common::wire::records::put_record;

fn started(plan: Plan, configs: &[(&str, &str)]) -> (TestBroker, TestClient) {
    let broker = TestBroker::start(plan);
    let mut client = broker.connect();
    client.create("orders", 2, configs);
    (broker, client)
}

fn packed(codec: Codec, values: &[&str]) -> Batch<'static> {
    let plain = samples::batch(NOW, values);
    Batch::pack(plain.header, codec, &plain.body).unwrap()
}

fn offset_at(client: &mut TestClient, timestamp: i64) -> i64 {
    let partition = ListOffsetsPartition { timestamp, ..Default::default() };
    let topic = ListOffsetsTopic::default().with_name(text("orders")).with_partitions(vec![partition]);
    client.call(7, &ListOffsetsRequestData::default().with_topics(vec![topic])).topics[0].partitions[0].offset
}

#[test]
fn every_produce_version_is_read_back_by_every_fetch_version() {
    let (broker, mut client) = started(Plan::Open, &[]);
    for version in 3..=11 {
        let request = produce_request("orders", [samples::bytes(&samples::batch(NOW, &["v"]))]);
        assert_eq!(
            client.call(version, &request).responses[0].partition_responses[0].base_offset,
            i64::from(version - 3)
        );
    }
    let mut request = fetch_request("orders", 0);
    request.topics[0].topic_id = broker.broker.space("default").unwrap().topic("orders").unwrap().id.into();
    for version in 4..=18 {
        let partition = client.call(version, &request).responses.remove(0).partitions.remove(0);
        assert_eq!(
            (partition.high_watermark, samples::values(&partition.records.unwrap()).len()),
            (9, 9),
            "v{version}"
        );
    }
}

#[test]
fn batches_are_stored_in_the_codec_they_came_in_unless_the_topic_names_one() {
    for (configs, forced) in [(&[][..], None), (&[("compression.type", "gzip")], Some(Codec::Gzip))] {
        let (_broker, mut client) = started(Plan::Open, configs);
        for codec in Codec::ALL {
            let offset = client.produce("orders", &packed(codec, &["a", "b"])).base_offset;
            let stored = client.fetch("orders", offset).records.unwrap();
            assert_eq!(Batch::parse(&stored).unwrap().header.codec().unwrap(), forced.unwrap_or(codec));
            assert_eq!(client.values("orders", offset), ["a", "b"]);
        }
    }
}

#[test]
fn a_bad_batch_is_refused_alone_and_nothing_of_it_is_stored() {
    let good = || samples::batch(NOW, &["a", "b"]);
    let resealed = |change: fn(&mut Batch)| {
        let mut batch = good();
        change(&mut batch);
        batch.seal();
        samples::bytes(&batch)
    };
    let mut flipped = samples::bytes(&good());
    *flipped.last_mut().unwrap() ^= 1;
    let mut garbled = packed(Codec::Gzip, &["a"]);
    garbled.body.to_mut().truncate(12);
    garbled.seal();
    let keyless = |batch: &mut Batch| {
        batch.body.to_mut().clear();
        (0..2).for_each(|delta| put_record(batch.body.to_mut(), delta, 0, None, None));
    };
    let cases = [
        (flipped, ErrorCode::CorruptMessage),
        (Vec::new(), ErrorCode::CorruptMessage),
        (samples::bytes(&garbled), ErrorCode::CorruptMessage),
        (samples::bytes(&good()).repeat(2), ErrorCode::InvalidRecord),
        (resealed(|batch| batch.header.record_count = 3), ErrorCode::InvalidRecord),
        (resealed(|batch| batch.body.to_mut().push(0)), ErrorCode::InvalidRecord),
        (resealed(keyless), ErrorCode::InvalidRecord),
        (resealed(|batch| batch.header.base_timestamp += 2 * HOUR_MS), ErrorCode::InvalidTimestamp),
        (samples::bytes(&samples::batch(NOW, &[&"x".repeat(1 << 20)])), ErrorCode::MessageTooLarge),
    ];
    let (_broker, mut client) = started(Plan::Open, &[("cleanup.policy", "compact")]);
    for (case, (bad, code)) in cases.into_iter().enumerate() {
        let response = client.call(11, &produce_request("orders", [bad, samples::bytes(&good())]));
        let [refused, stored] = &response.responses[0].partition_responses[..] else { panic!() };
        assert_eq!((refused.error_code.into(), refused.base_offset), (code, -1), "case {case}");
        assert_eq!((stored.error_code, stored.base_offset), (0, 2 * case as i64));
    }
    assert_eq!(client.fetch("orders", 0).high_watermark, 0);
}

#[test]
fn an_unset_greatest_timestamp_is_filled_in_and_found_by_time() {
    let (_broker, mut client) = started(Plan::Open, &[]);
    let mut batch = packed(Codec::Lz4, &["a", "b", "c"]);
    batch.header.max_timestamp = -1;
    batch.seal();
    client.produce("orders", &batch);
    assert_eq!(client.values("orders", 0), ["a", "b", "c"]);
    assert_eq!([NOW + 1, NOW + 3, -1, -2, -3].map(|time| offset_at(&mut client, time)), [1, -1, 3, 0, 2]);
}

#[test]
fn log_append_time_replaces_the_producers() {
    let (_broker, mut client) = started(Plan::Open, &[("message.timestamp.type", "LogAppendTime")]);
    assert_eq!(client.produce("orders", &samples::batch(5, &["a"])).log_append_time_ms, NOW);
    assert_eq!(offset_at(&mut client, NOW), 0);
}

#[test]
fn a_retried_batch_is_stored_once_and_ids_are_never_reused() {
    let (broker, mut client) = started(Plan::Open, &[]);
    let id = client.call(4, &InitProducerIdRequestData::default()).producer_id;
    let batch = |sequence| samples::from_producer(samples::batch(NOW, &["a"]), id, 0, sequence);
    assert_eq!([0, 1, 0].map(|sequence| client.produce("orders", &batch(sequence)).base_offset), [0, 1, 0]);

    let broker = broker.kill_and_restart();
    let mut client = broker.connect();
    assert_eq!(client.produce("orders", &batch(1)).base_offset, 1);
    assert_eq!(client.produce("orders", &batch(5)).error_code, ErrorCode::OutOfOrderSequenceNumber.code());
    assert!(client.call(4, &InitProducerIdRequestData::default()).producer_id > id);
}

#[test]
fn a_parked_fetch_is_woken_by_an_append_and_holds_up_no_earlier_answer() {
    let (broker, mut reader) = started(Plan::Open, &[]);
    let earlier = reader.send(12, &fetch_request("orders", 0));
    let parked = reader.send(12, &fetch_request("orders", 0).with_max_wait_ms(i32::MAX));
    reader.receive::<FetchRequestData>(&earlier);
    broker.connect().produce("orders", &samples::batch(NOW, &["late"]));
    let records = reader.receive::<FetchRequestData>(&parked).responses[0].partitions[0].records.clone();
    assert_eq!(samples::values(&records.unwrap()), [(0, "late".to_owned())]);
}

#[test]
fn an_oversized_first_batch_is_sent_and_a_bad_offset_refused() {
    let (_broker, mut client) = started(Plan::Open, &[]);
    let large = "x".repeat(700_000);
    client.produce("orders", &samples::batch(NOW, &[&large]));
    let response = client.call(12, &fetch_request("orders", 0).with_max_bytes(10));
    assert_eq!(samples::values(response.responses[0].partitions[0].records.as_ref().unwrap()), [(0, large)]);
    let beyond = client.fetch("orders", 2);
    assert_eq!((beyond.error_code.into(), beyond.high_watermark), (ErrorCode::OffsetOutOfRange, -1));
}

#[test]
fn acks_0_gets_no_reply_and_a_failure_closes_the_connection() {
    let (_broker, mut client) = started(Plan::Open, &[]);
    let batch = samples::bytes(&samples::batch(NOW, &["quiet"]));
    client.send(11, &produce_request("orders", [batch.clone()]).with_acks(0));
    assert_eq!(client.values("orders", 0), ["quiet"]);
    client.send(11, &produce_request("missing", [batch]).with_acks(0));
    assert_eq!(client.read_frame(), None);
}

#[test]
fn flush_messages_1_survives_power_loss() {
    let (broker, mut client) = started(Plan::Open, &[("flush.messages", "1")]);
    client.produce("orders", &samples::batch(NOW, &["safe"]));
    broker.disk.lose_power(|_| 0);
    let broker = broker.kill_and_restart();
    assert_eq!(broker.connect().values("orders", 0), ["safe"]);
}

#[test]
fn replayed_old_data_stays_on_the_message_hub_plan_until_its_time() {
    let (broker, mut client) = started(Plan::MessageHub, &[]);
    client.produce("orders", &samples::batch(NOW - 400 * DAY_MS, &["old"]));
    for (advance, first_offset) in [(DAY_MS, 0), (MINUTE_MS / 2, 1)] {
        broker.clock.advance(advance);
        broker.broker.apply_retention();
        assert_eq!(offset_at(&mut client, -2), first_offset);
    }
}

#[test]
fn the_open_plan_expires_by_timestamp() {
    let (broker, mut client) = started(Plan::Open, &[]);
    client.produce("orders", &samples::batch(NOW - 8 * DAY_MS, &["old"]));
    for (advance, edges) in [(5 * MINUTE_MS, [0, 1]), (1, [1, 1])] {
        broker.wait(advance);
        assert_eq!([-2, -1].map(|edge| offset_at(&mut client, edge)), edges);
    }
}

#[test]
fn a_refused_batch_names_the_records_at_fault() {
    let (_broker, mut client) = started(Plan::Open, &[("cleanup.policy", "compact")]);
    let mut records = Vec::new();
    for (delta, (timestamp_delta, key)) in
        (0..).zip([(0, None), (0, Some(&b"k"[..])), (2 * HOUR_MS, Some(b"k"))])
    {
        put_record(&mut records, delta, timestamp_delta, key, None);
    }
    let batch = Batch::pack(samples::batch(NOW, &["", "", ""]).header, Codec::None, &records).unwrap();
    let refused = client.produce("orders", &batch);
    let record_errors: Vec<i32> = refused.record_errors.iter().map(|error| error.batch_index).collect();
    assert_eq!((refused.error_code.into(), record_errors), (ErrorCode::InvalidTimestamp, vec![0, 2]));
}

#[test]
fn each_segment_config_starts_new_segments_and_flush_ms_reaches_the_disk() {
    use crate::server::storage::Disk;
    let cases = [
        ("segment.bytes", "1048576", 2),
        ("segment.ms", "1500", 2),
        ("segment.index.bytes", "8", 2),
        ("flush.ms", "0", 1),
    ];
    for (name, value, segments) in cases {
        let (broker, mut client) = started(Plan::Open, &[(name, value)]);
        for second in 0..3 {
            client.produce("orders", &samples::batch(NOW + second * 1000, &[&"x".repeat(400_000)]));
        }
        let space = broker.broker.space("default").unwrap();
        let dir = space.dir.join(space.topic("orders").unwrap().id.simple().to_string()).join("0");
        assert_eq!(
            broker.disk.list(&dir).unwrap().iter().filter(|name| name.ends_with(".log")).count(),
            segments,
            "{name}"
        );
        broker.disk.lose_power(|_| 0);
        let end = broker.kill_and_restart().connect().fetch("orders", 0).high_watermark;
        assert_eq!(end, if name == "flush.ms" { 3 } else { 0 });
    }
}

#[test]
fn moving_to_the_open_plan_does_not_expire_replayed_data_at_once() {
    let (broker, mut client) = started(Plan::MessageHub, &[]);
    client.produce("orders", &samples::batch(NOW - 60 * DAY_MS, &["old"]));
    broker.broker.admin(&broker.broker.space("default").unwrap()).set_plan(Plan::Open.into()).unwrap();
    let broker = broker.kill_and_restart();
    for (advance, first_offset) in [(7 * DAY_MS, 0), (1, 1)] {
        broker.wait(advance);
        assert_eq!(offset_at(&mut broker.connect(), -2), first_offset);
    }
}
