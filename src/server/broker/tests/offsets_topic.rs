use super::classic_groups::GROUP;
use super::offsets::outsider;
use super::*;
use crate::common::wire::messages::DeleteGroupsRequestData;
use crate::common::wire::records::Records;
use crate::server::broker::cluster::partition_of_id;
use crate::server::broker::layout::folder_name;
use crate::server::broker::topic::{OFFSETS_TOPIC, TopicRecord};

/// The committed offsets in the group's partition, with `None` for a tombstone.
fn mirrored(broker: &TestBroker) -> Vec<Option<i64>> {
    let (topic, index) =
        (broker.broker.anonymous().space.topic(OFFSETS_TOPIC).unwrap(), partition_of_id(GROUP, 50));
    let mut request =
        fetch_request(OFFSETS_TOPIC, topic.partition(index).unwrap().log().unwrap().start_offset());
    request.topics[0].partitions[0].partition = index;
    let bytes = broker.connect().call(12, &request).responses.remove(0).partitions.remove(0).records.unwrap();
    let key = [&[0, 1, 0, GROUP.len() as u8], GROUP.as_bytes(), b"\0\x06orders\0\0\0\0"].concat();
    let (mut rest, mut offsets) = (&bytes[..], Vec::new());
    while let Ok(batch) = Batch::parse(rest) {
        let records = batch.unpack().unwrap();
        let commits =
            Records::new(&batch.header, &records).flatten().filter(|record| record.key == Some(&key));
        offsets
            .extend(commits.map(|record| Some(i64::from_be_bytes(record.value?[2..10].try_into().unwrap()))));
        rest = &rest[batch.header.size_bytes..];
    }
    offsets
}

#[test]
fn the_topic_appears_when_asked_for_and_follows_every_commit() {
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    client.create("orders", 1, &[]);
    client.commit(outsider(), "orders", 3);
    assert_eq!(client.topics(), ["orders"]);
    client.look_up(OFFSETS_TOPIC, false);
    client.commit(outsider(), "orders", 5);
    assert_eq!(mirrored(&broker), [Some(3), Some(5)]);
    assert_eq!(
        client.produce(OFFSETS_TOPIC, &samples::batch(NOW, &["a"])).error_code,
        ErrorCode::InvalidTopicException.code()
    );

    assert_eq!(client.grow(OFFSETS_TOPIC, 51), ErrorCode::InvalidTopicException);

    let broker = broker.kill_and_restart();
    broker.connect().call(2, &DeleteGroupsRequestData::default().with_groups_names(vec![text(GROUP)]));
    assert_eq!(mirrored(&broker), [Some(5), None]);
}

#[test]
fn a_users_own_topic_of_that_name_from_format_1_keeps_its_records() {
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    client.create("mine", 1, &[]);
    client.produce("mine", &samples::batch(NOW, &["a"]));
    let space = broker.broker.anonymous().space;
    let topic = space.topic("mine").unwrap();
    let renamed = TopicRecord { name: OFFSETS_TOPIC.to_owned(), ..topic.record.clone() };
    broker
        .broker
        .files()
        .write_json(&space.dir().join(folder_name(topic.id)).join("topic.json"), &renamed)
        .unwrap();
    drop((space, topic));

    let broker = broker.kill_and_restart();
    let mut client = broker.connect();
    client.commit(outsider(), OFFSETS_TOPIC, 1);
    assert_eq!(all_values(&mut client, OFFSETS_TOPIC), "a");
}
