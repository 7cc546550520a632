//! A flipped bit in each file of a busy broker gives the right data or a reported loss, and never wrong data.

use std::collections::BTreeSet;
use std::path::Path;

use super::classic_groups::GROUP;
use super::offsets::commit_request;
use super::transactions::Producer;
use super::*;
use crate::common::wire::compression::Codec;
use crate::common::wire::messages::{
    InitProducerIdRequestData, ListOffsetsRequestData, list_offsets_request,
};
use crate::server::storage::Files;

const SMALL: [(&str, &str); 2] = [("segment.ms", "25"), ("index.interval.bytes", "1")];

/// Its disk after a clean stop, and a key.
fn busy() -> (Arc<MemoryDisk>, String) {
    let broker = TestBroker::start(Plan::Open);
    let (mut client, key) = (broker.connect(), broker.key("team"));
    client.alter(4, "", &[(0, "message.max.bytes", "5000")]);
    client.create("orders", 1, &SMALL);
    client.create("prices", 1, &[SMALL[0], ("cleanup.policy", "compact")]);
    let mut producer = Producer::start(&broker);
    for round in 0..4 {
        let time = NOW + round * 20;
        producer.begin_with(&format!("in transaction {round}"));
        client.produce("orders", &samples::batch(time, &[&format!("plain {round}")]));
        if round < 2 {
            producer.add_offset(round);
        }
        producer.end(round % 2 == 0);
        let pairs = [("often", Some("changed")), (&*format!("once {round}"), Some("set"))];
        client.produce("prices", &samples::keyed(time, Codec::None, &pairs));
        client.call(
            9,
            &commit_request(&format!("group {round}"), "orders", round)
                .with_generation_id_or_member_epoch(-1),
        );
    }
    broker.wait(1);
    broker.broker.save_snapshot("saved", false).unwrap();
    client.produce("orders", &samples::batch(NOW + 70, &["after the snapshot"]));
    producer.begin_with("still open");
    broker.broker.space("default").unwrap().topic("prices").unwrap().partitions[0]
        .log()
        .unwrap()
        .delete_before(2)
        .unwrap();
    broker.broker.sync(true);
    (broker.disk.clone(), key)
}

fn open(disk: Arc<MemoryDisk>) -> TestBroker {
    TestBroker::open(None, disk, Arc::new(ManualClock::at(NOW + 1)))
}

/// Everything that clients can learn, before and after a restore.
fn facts(broker: &TestBroker, key: &str) -> BTreeSet<String> {
    let mut facts = BTreeSet::new();
    for stage in ["now", "restored"] {
        let mut client = broker.connect();
        let mut note = |fact: String| facts.insert(format!("{stage}: {fact}"));
        for topic in client.topics() {
            for (offset, value) in client.committed_records(&topic, 0) {
                note(format!("record {offset} of {topic} is {value}"));
            }
            let configs = ["max.message.bytes", "segment.ms"].map(|name| client.config(&topic, name));
            note(format!("{topic} has {configs:?}"));
        }
        let asked = list_offsets_request::ListOffsetsPartition::default().with_timestamp(NOW + 60);
        let topic = list_offsets_request::ListOffsetsTopic::default().with_name(text("orders"));
        let request = ListOffsetsRequestData::default().with_topics(vec![topic.with_partitions(vec![asked])]);
        let found = client.call(7, &request).topics.remove(0).partitions.remove(0);
        if found.timestamp == NOW + 60 {
            note(format!("record {} has the time that was looked up", found.offset));
        }
        for group in (0..4).map(|round| format!("group {round}")).chain([GROUP.to_owned()]) {
            if let offset @ 0.. = client.committed(&group, "orders").unwrap() {
                note(format!("offset of {group} is {offset}"));
            }
        }
        let producer_id =
            client.call(4, &InitProducerIdRequestData::default().with_transactional_id(None)).producer_id;
        note(format!("the next producer is {producer_id}, and the key opens: {}", broker.accepts(key)));
        note(format!(
            "spaces: {:?}",
            Vec::from_iter(broker.broker.spaces().iter().map(|one| (&one.name, one.rules())))
        ));
        broker.broker.repair();
        if stage == "now" {
            note(format!("{:?}", broker.broker.snapshots()));
            broker.broker.restore_snapshot("saved").unwrap();
        }
    }
    facts
}

fn kind_of(path: &Path) -> String {
    let name = path.file_name().unwrap().to_str().unwrap();
    name.trim_start_matches(|letter: char| letter.is_ascii_digit()).to_owned()
}

#[test]
fn a_flipped_bit_in_any_file_gives_the_right_data_or_a_reported_loss() {
    let (sound, key) = busy();
    let (right, mut random) = (facts(&open(sound.duplicate()), &key), fastrand::Rng::with_seed(1));
    assert!(right.iter().any(|fact| fact.ends_with("in transaction 2")), "{right:#?}");
    assert!(!right.iter().any(|fact| fact.ends_with("in transaction 1") || fact.ends_with("still open")));
    let (mut kinds, flips) =
        (BTreeSet::new(), if std::env::var_os("HUBDECK_TEST_EVERY_BIT").is_some() { 60 } else { 3 });
    for path in sound.find("") {
        let (kind, size) = (kind_of(&path), Files::new(sound.clone()).read_whole(&path).unwrap().len());
        let flips = if kind == "coordinator.journal" { 10 * flips } else { flips };
        for turn in (0..flips).filter(|_| size > 0) {
            let (disk, bit) = (sound.duplicate(), random.usize(..size * 8));
            let flip = |bytes: &mut Vec<u8>| bytes[bit / 8] ^= 1 << (bit % 8);
            if turn % 2 == 0 {
                disk.rot(&path, flip)
            } else {
                disk.edit(&path, flip)
            }
            let broker = open(disk);
            let (found, notices) = (facts(&broker, &key), broker.broker.files.notices());
            let case = format!("bit {bit} of {}, turn {turn}: {notices:#?}", path.display());
            assert!(found.is_subset(&right), "{case}\nwrong: {:#?}", found.difference(&right));
            let lost = Vec::from_iter(right.difference(&found));
            let (what, most) = match &*kind {
                ".log" => (": record", 4),
                "coordinator.journal" => (": offset", 1),
                _ => ("", 0),
            };
            assert!(
                lost.len() <= most && lost.iter().all(|fact| fact.contains(what)),
                "{case}\nlost: {lost:#?}"
            );
            assert!(lost.is_empty() || !notices.is_empty(), "{case}\nlost: {lost:#?}");
            kinds.insert(kind.clone());
        }
    }
    let all = ".index .log .timeindex .txnindex arrival-times broker.json checkpoint.json coordinator.journal current \
               keys.json next-producer-id snapshot.json space.json start-offset topic.json";
    assert_eq!(Vec::from_iter(kinds).join(" "), all);
}

#[test]
fn a_flipped_bit_in_the_journal_costs_one_group_of_many_its_offset() {
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    client.create("orders", 1, &[]);
    let groups = Vec::from_iter((0..300).map(|number| format!("group {number}")));
    for group in &groups {
        client.call(9, &commit_request(group, "orders", 7).with_generation_id_or_member_epoch(-1));
    }
    broker.disk.rot(&broker.disk.find("coordinator.journal")[0], |bytes| bytes[30] ^= 1);
    let broker = broker.kill_and_restart();
    let mut client = broker.connect();
    assert_eq!(groups.iter().filter(|group| client.committed(group, "orders") == Ok(7)).count(), 299);
    assert_eq!(broker.broker.files.notices().len(), 1);
}

#[test]
fn large_segments_are_checked_one_in_a_fetch_and_repaired_without_an_error() {
    let broker = TestBroker::start(Plan::Open);
    let (mut client, value) = (broker.connect(), "x".repeat(600_000));
    client.create("orders", 2, &[]);
    for value in [&value, "small", &value] {
        let batch = samples::bytes(&samples::batch(NOW, &[value]));
        client.call(11, &produce_request("orders", [batch.clone(), batch]));
    }
    broker.broker.sync(true);
    broker.disk.rot(&broker.disk.find(".log")[1], |bytes| bytes[1000] ^= 1);
    let broker = broker.kill_and_restart();
    let mut request = fetch_request("orders", 0);
    let second = FetchPartition { partition: 1, ..request.topics[0].partitions[0].clone() };
    request.topics[0].partitions.push(second);
    let fetch = || {
        let partitions = broker.connect().call(12, &request).responses.remove(0).partitions;
        assert!(partitions.iter().all(|one| one.error_code == 0));
        let offsets =
            |records: Bytes| Vec::from_iter(samples::values(&records).into_iter().map(|(offset, _)| offset));
        Vec::from_iter(partitions.into_iter().map(|one| offsets(one.records.unwrap())))
    };
    assert_eq!(fetch(), [vec![0, 1], vec![]]);
    fetch();
    assert_eq!(fetch(), [[0, 1], [1, 2]]);
    assert_eq!(broker.broker.files.notices().len(), 1);
}
