//! Transactions are all or nothing, whatever power loss or damage takes.

use super::classic_groups::GROUP;
use super::transactions::{Producer, started};
use super::*;

fn values(broker: &TestBroker, partition: i32) -> Vec<String> {
    broker.connect().committed_records("orders", partition).into_iter().map(|(_, value)| value).collect()
}

fn write_to_both(producer: &mut Producer, value: &str) {
    assert_eq!(producer.add(&[0, 1]), [ErrorCode::None; 2]);
    assert_eq!([0, 1].map(|partition| producer.write_to(partition, value)), [ErrorCode::None; 2]);
}

fn sync_partition(broker: &TestBroker, index: usize) {
    broker.broker.space("default").unwrap().topic("orders").unwrap().partitions[index]
        .sync(NOW, false)
        .unwrap();
}

#[test]
fn records_and_offsets_commit_together_whenever_power_goes_and_whatever_the_disk_keeps() {
    let mut outcomes = std::collections::BTreeSet::new();
    for seed in 0..150 {
        let ((mut broker, mut producer), mut random) = (started(), fastrand::Rng::with_seed(seed));
        let (mut committed, mut number) = (Vec::new(), 0);
        for _ in 0..2 {
            let (last, mut is_in_doubt) = (number + random.i64(1..4), false);
            while number < last {
                number += 1;
                write_to_both(&mut producer, &number.to_string());
                producer.add_offset(number);
                if random.bool() {
                    sync_partition(&broker, random.usize(..2));
                }
                if number == last {
                    broker.disk.set_room(random.usize(..1800));
                }
                let commits = random.u8(..4) > 0;
                let is_acknowledged = producer.end(commits) == ErrorCode::None;
                committed.extend((commits && is_acknowledged).then(|| number.to_string()));
                is_in_doubt = commits && !is_acknowledged;
            }
            broker.disk.set_room(usize::MAX);
            broker.disk.lose_power_unevenly(&mut random);
            broker = broker.kill_and_restart();
            let has_last = values(&broker, 0).contains(&last.to_string());
            committed.extend((is_in_doubt && has_last).then(|| last.to_string()));
            assert_eq!(
                [values(&broker, 0), values(&broker, 1)],
                [committed.clone(), committed.clone()],
                "seed {seed}"
            );
            let offset = committed.last().map_or(-1, |last| last.parse().unwrap());
            assert_eq!(broker.connect().committed(GROUP, "orders"), Ok(offset), "seed {seed}");
            outcomes.insert((is_in_doubt, has_last));
            producer = Producer::start(&broker);
        }
    }
    assert_eq!(outcomes.len(), 4, "{outcomes:?}");
}

#[test]
fn a_commit_keeps_its_lost_markers_when_the_next_one_is_on_other_partitions() {
    let (broker, mut producer) = started();
    write_to_both(&mut producer, "both");
    producer.end(true);
    let mut successor = Producer::start(&broker);
    successor.begin_with("one");
    successor.end(true);
    broker.disk.lose_power(|_| 0);
    let broker = broker.kill_and_restart();
    assert_eq!([values(&broker, 0).concat(), values(&broker, 1).concat()], ["bothone", "both"]);
}

#[test]
fn a_producer_that_outlives_power_loss_is_fenced_unless_the_sandbox_had_stopped_cleanly() {
    for (synced_partitions, stops_cleanly) in [(0, false), (1, false), (0, true)] {
        let (broker, mut producer) = started();
        write_to_both(&mut producer, "first");
        producer.end(true);
        write_to_both(&mut producer, "second");
        (0..synced_partitions).for_each(|index| sync_partition(&broker, index));
        if stops_cleanly {
            broker.broker.sync(true);
        }
        broker.disk.lose_power(|_| 0);
        let broker = broker.kill_and_restart();
        producer.client = broker.connect();
        let (answer, read) = if stops_cleanly {
            (ErrorCode::None, "firstsecond")
        } else {
            (ErrorCode::ProducerFenced, "first")
        };
        assert_eq!(producer.end(true), answer);
        assert_eq!([0, 1].map(|partition| values(&broker, partition).concat()), [read; 2]);
    }
}

#[test]
fn with_version_2_a_transaction_that_power_loss_has_cut_cannot_commit() {
    for first_commits in [true, false] {
        let (broker, mut producer) = super::transactions::started_with_version_2();
        producer.write_to(1, "first");
        producer.end(first_commits);
        producer.write_to(0, "lost");
        broker.disk.lose_power(|_| 0);
        let broker = broker.kill_and_restart();
        producer.client = broker.connect();
        assert_ne!(producer.write_to(1, "rest"), ErrorCode::None);
        assert_ne!(producer.end(true), ErrorCode::None);
        assert_eq!(values(&broker, 1).concat(), if first_commits { "first" } else { "" });
    }
}

#[test]
fn a_start_on_a_full_disk_writes_the_lost_markers_once_there_is_room() {
    let (broker, mut producer) = started();
    write_to_both(&mut producer, "safe");
    producer.end(true);
    broker.disk.lose_power(|_| 0);
    broker.disk.set_room(0);
    let broker = broker.kill_and_restart();
    assert_eq!(values(&broker, 0), [""; 0]);
    broker.disk.set_room(usize::MAX);
    broker.wait(1);
    assert_eq!([0, 1].map(|partition| values(&broker, partition)), [["safe"]; 2]);
}

#[test]
fn records_whose_abort_marker_is_cut_off_do_not_share_the_next_transactions_commit() {
    let (broker, mut producer) = started();
    producer.begin_with("aborted");
    let (path, files) = (broker.disk.find(".log").remove(0), broker.broker.files.clone());
    let marker_position = files.read_whole(&path).unwrap().len();
    producer.end(false);
    write_to_both(&mut producer, "open");
    broker.disk.rot(&path, |bytes| bytes[marker_position + 30] ^= 1);
    let broker = broker.kill_and_restart();
    producer.client = broker.connect();
    assert_eq!(producer.end(true), ErrorCode::ProducerFenced);
    assert_eq!([0, 1].map(|partition| values(&broker, partition).len()), [0, 0]);
    assert!(broker.broker.files.notices().iter().any(|notice| notice.contains("offset 0 was aborted")));
}
