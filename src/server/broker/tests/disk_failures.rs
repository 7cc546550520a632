//! Damaged files, and disks that fill up, turn read-only or lose power.

use std::sync::atomic::Ordering::Relaxed;

use super::classic_groups::GROUP;
use super::offsets::outsider;
use super::*;
use crate::common::units::{DAY_MS, HOUR_MS};
use crate::server::storage::Disk;

/// The topic `orders` has three segments of three records, each of which holds its offset. `other` has one record.
fn stopped_with_three_segments() -> TestBroker {
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    client.create("orders", 1, &[("segment.ms", "25")]);
    for offset in 0..9 {
        client.produce("orders", &samples::batch(NOW + offset * 10, &[&offset.to_string()]));
    }
    client.commit(outsider(), "orders", 5);
    broker.broker.sync(true);
    assert_eq!(broker.disk.find(".log").len(), 3);
    broker
}

fn assert_other_topics_serve(client: &mut TestClient) {
    client.create("other", 1, &[]);
    client.produce("other", &samples::batch(NOW, &["fine"]));
    assert_eq!(client.values("other", 0), ["fine"]);
}

#[track_caller]
fn assert_reported(broker: &TestBroker, words: &[&str]) {
    let notices = broker.broker.files.notices();
    assert!(notices.len() == 1 && words.iter().all(|word| notices[0].contains(word)), "{notices:?}");
}

fn spoil_second_batch(bytes: &mut [u8]) {
    let third = bytes.len() / 3;
    bytes[third..third + 30].fill(7);
}

#[test]
fn a_damaged_sealed_segment_is_set_aside_at_a_start_and_the_rest_serves() {
    let broker = stopped_with_three_segments();
    let middle = broker.disk.find(".log").remove(1);
    broker.disk.edit(&middle, |bytes| spoil_second_batch(bytes));
    let damaged = broker.broker.files.read_whole(&middle).unwrap();

    let broker = broker.kill_and_restart();
    let client = &mut broker.connect();
    assert_eq!(client.produce("orders", &samples::batch(NOW, &["9"])).base_offset, 9);
    assert_eq!(all_values(client, "orders"), "012356789");
    assert_other_topics_serve(client);
    assert_reported(&broker, &["Partition 0 of the topic orders", "offset 4 to 4", ".log.damaged-1"]);
    assert_eq!(broker.broker.files.read_whole(&broker.disk.find(".damaged-1")[0]).unwrap(), damaged);
}

#[test]
fn damage_that_only_a_read_meets_is_repaired_while_the_broker_runs() {
    for (segment, offset, left) in [(1, 5, "01235678"), (2, 8, "01234568")] {
        let broker = stopped_with_three_segments();
        broker.disk.rot(&broker.disk.find(".log")[segment], |bytes| spoil_second_batch(bytes));
        let broker = broker.kill_and_restart();
        let client = &mut broker.connect();
        assert_eq!(client.values("orders", offset), [offset.to_string()]);
        assert_eq!(all_values(client, "orders"), left);
        assert_reported(&broker, &["topic orders", ".log.damaged-1"]);
        assert_eq!(all_values(&mut broker.kill_and_restart().connect(), "orders"), left);
    }
}

#[test]
fn a_missing_segment_leaves_a_gap_and_no_offset_is_given_twice() {
    for (segment, left) in [(1, "0126789"), (2, "0123459")] {
        let broker = stopped_with_three_segments();
        broker.disk.remove_file(&broker.disk.find(".log")[segment]).unwrap();
        let broker = broker.kill_and_restart();
        let client = &mut broker.connect();
        assert_eq!(client.produce("orders", &samples::batch(NOW + HOUR_MS, &["9"])).base_offset, 9);
        assert_eq!(
            (all_values(client, "orders"), client.values("orders", 9)),
            (left.into(), vec!["9".into()])
        );
        assert_reported(&broker, &["topic orders", "missing"]);
    }
}

#[test]
fn a_topic_whose_record_is_damaged_serves_under_another_name_until_it_is_mended() {
    let broker = stopped_with_three_segments();
    let path = broker.disk.find("topic.json").remove(0);
    let sound = broker.broker.files.read_whole(&path).unwrap();
    broker.disk.edit(&path, |bytes| bytes.truncate(9));

    let broker = broker.kill_and_restart();
    let name = broker.broker.anonymous().space.topics()[0].record.name.clone();
    assert_reported(&broker, &[&name, "topic.json: damaged"]);
    let client = &mut broker.connect();
    assert_other_topics_serve(client);
    assert_eq!(client.committed(GROUP, &name), Ok(5));
    broker.wait(400 * DAY_MS);
    assert_eq!(all_values(client, &name), "012345678");

    broker.disk.edit(&path, |bytes| *bytes = sound);
    assert_eq!(all_values(&mut broker.kill_and_restart().connect(), "orders"), "012345678");
}

#[test]
fn a_partition_that_cannot_be_opened_is_refused_alone_and_left_as_it_is() {
    let broker = stopped_with_three_segments();
    broker.disk.edit(broker.disk.find(".log").remove(1), |bytes| spoil_second_batch(bytes));
    broker.disk.set_steps_left(0);
    let broker = broker.kill_and_restart();
    broker.disk.set_steps_left(usize::MAX);
    let client = &mut broker.connect();
    let refusal = client.produce("orders", &samples::batch(NOW, &["refused"]));
    assert_eq!(refusal.error_code, ErrorCode::KafkaStorageError.code());
    assert_reported(&broker, &["Partition 0 of the topic orders", "out of service"]);
    assert!(broker.broker.save_snapshot("would-lack-it", false).is_err());
    assert_other_topics_serve(client);
    broker.wait(DAY_MS);
    broker.broker.sync(true);
    assert_eq!(all_values(&mut broker.kill_and_restart().connect(), "orders"), "01235678");
}

#[test]
fn a_full_disk_refuses_writes_and_serves_reads_even_after_a_kill_until_there_is_room() {
    let broker = stopped_with_three_segments();
    broker.connect().produce("orders", &samples::batch(NOW + HOUR_MS, &["9"]));
    broker.clock.advance(HOUR_MS);
    broker.disk.set_room(0);
    let broker = broker.kill_and_restart();
    let client = &mut broker.connect();
    let refusal = client.produce("orders", &samples::batch(NOW + HOUR_MS, &["refused"]));
    assert_eq!(refusal.error_code, ErrorCode::KafkaStorageError.code());
    assert!(refusal.error_message.unwrap().as_str().contains("free space"));
    assert_eq!(client.try_create("new", 1, &[]), ErrorCode::KafkaStorageError);
    broker.broker.sync(true);
    assert_eq!(all_values(client, "orders"), "0123456789");

    broker.disk.lose_power(|_| 0);
    broker.disk.set_room(usize::MAX);
    assert_eq!(client.produce("orders", &samples::batch(NOW + HOUR_MS, &["!"])).base_offset, 10);
    assert_other_topics_serve(client);
    assert_eq!(all_values(&mut broker.kill_and_restart().connect(), "orders"), "0123456789!");
}

#[test]
fn a_disk_that_turns_read_only_refuses_writes_and_serves_reads_until_it_takes_them_again() {
    // After a start, so that some files are first opened while it is read-only.
    let broker = stopped_with_three_segments().kill_and_restart();
    let client = &mut broker.connect();
    broker.disk.is_read_only.store(true, Relaxed);
    assert_eq!(all_values(client, "orders"), "012345678");
    for time in [NOW + 80, NOW + HOUR_MS] {
        let refusal = client.produce("orders", &samples::batch(time, &["refused"]));
        assert_eq!(refusal.error_code, ErrorCode::KafkaStorageError.code());
        assert!(refusal.error_message.unwrap().as_str().contains("read-only"));
    }
    assert_eq!(client.commit(outsider(), "orders", 6), ErrorCode::CoordinatorNotAvailable);
    assert_eq!(client.try_create("new", 1, &[]), ErrorCode::KafkaStorageError);
    broker.broker.sync(true);
    assert_eq!(
        (all_values(client, "orders"), client.committed(GROUP, "orders")),
        ("012345678".into(), Ok(5))
    );

    broker.disk.is_read_only.store(false, Relaxed);
    assert_eq!(client.produce("orders", &samples::batch(NOW + 80, &["9"])).base_offset, 9);
    assert_eq!(client.commit(outsider(), "orders", 7), ErrorCode::None);
    let broker = broker.kill_and_restart();
    let client = &mut broker.connect();
    assert_eq!(
        (all_values(client, "orders"), client.committed(GROUP, "orders")),
        ("0123456789".into(), Ok(7))
    );
}

#[test]
fn after_power_loss_every_partition_is_a_clean_prefix_with_all_that_was_synced() {
    for seed in 0..30 {
        let (mut broker, mut random) = (stopped_with_three_segments(), fastrand::Rng::with_seed(seed));
        let (mut written, mut synced) = ("012345678".to_owned(), 9);
        for _ in 0..3 {
            let client = &mut broker.connect();
            for _ in 0..random.usize(1..20) {
                let (value, time) = (random.alphabetic().to_string(), NOW + written.len() as i64 * 10);
                client.produce("orders", &samples::batch(time, &[&value]));
                client.commit(outsider(), "orders", written.len() as i64);
                written += &value;
                if random.u8(..8) == 0 {
                    broker.broker.sync(false);
                    synced = written.len();
                }
            }
            broker.disk.lose_power_unevenly(&mut random);
            broker = broker.kill_and_restart();
            let client = &mut broker.connect();
            let held = all_values(client, "orders");
            assert!(written.starts_with(&held) && held.len() >= synced, "seed {seed}: {held} of {written}");
            let committed = client.committed(GROUP, "orders").unwrap();
            assert!(committed >= if synced > 9 { synced as i64 - 1 } else { 5 }, "seed {seed}");
            written = held;
        }
    }
}
