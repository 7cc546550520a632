use std::ops::RangeInclusive;

use super::*;
use crate::common::wire::messages::*;

pub const QUEUE: &str = "workers";
pub const ACCEPT: i8 = 1;
const RELEASE: i8 = 2;
const REJECT: i8 = 3;
const LOCK_MS: i64 = 30_000;

pub fn join_request(member: &str) -> ShareGroupHeartbeatRequestData {
    ShareGroupHeartbeatRequestData::default()
        .with_group_id(text(QUEUE))
        .with_member_id(text(member))
        .with_subscribed_topic_names(Some(vec![text("orders")]))
}

pub fn start_request(offset: i64) -> AlterShareGroupOffsetsRequestData {
    use alter_share_group_offsets_request::*;
    let partition = AlterShareGroupOffsetsRequestPartition::default().with_start_offset(offset);
    let topic = AlterShareGroupOffsetsRequestTopic::default()
        .with_topic_name(text("orders"))
        .with_partitions(vec![partition]);
    AlterShareGroupOffsetsRequestData::default().with_group_id(text(QUEUE)).with_topics(vec![topic])
}

pub struct Worker {
    client: TestClient,
    name: &'static str,
    topic_id: KafkaUuid,
    next_epoch: i32,
}

impl Worker {
    pub fn join(broker: &TestBroker, name: &'static str) -> Self {
        let mut client = broker.connect();
        assert_eq!(client.call(1, &join_request(name)).error_code, 0);
        Self { client, name, topic_id: broker.topic_id("orders"), next_epoch: 0 }
    }

    fn epoch(&mut self) -> i32 {
        self.next_epoch += 1;
        self.next_epoch - 1
    }

    pub fn fetch_request(&mut self) -> ShareFetchRequestData {
        let topic = share_fetch_request::FetchTopic::default()
            .with_topic_id(self.topic_id)
            .with_partitions(vec![Default::default()]);
        ShareFetchRequestData {
            group_id: Some(text(QUEUE)),
            member_id: Some(text(self.name)),
            share_session_epoch: self.epoch(),
            max_records: 100,
            topics: vec![topic],
            ..Default::default()
        }
    }

    /// Each offset that it now holds, and how often that has been delivered.
    pub fn fetch(&mut self) -> Vec<(i64, i16)> {
        let request = self.fetch_request();
        let response = self.client.call(2, &request);
        assert_eq!(response.error_code, 0);
        let acquired = response
            .responses
            .iter()
            .flat_map(|topic| &topic.partitions)
            .flat_map(|one| &one.acquired_records);
        acquired
            .flat_map(|run| (run.first_offset..=run.last_offset).map(|offset| (offset, run.delivery_count)))
            .collect()
    }

    pub fn acknowledge_request(
        &mut self,
        offsets: RangeInclusive<i64>,
        verdict: i8,
    ) -> ShareAcknowledgeRequestData {
        use share_acknowledge_request::*;
        let batch = AcknowledgementBatch::default()
            .with_first_offset(*offsets.start())
            .with_last_offset(*offsets.end())
            .with_acknowledge_types(vec![verdict]);
        let partition = AcknowledgePartition::default().with_acknowledgement_batches(vec![batch]);
        ShareAcknowledgeRequestData {
            group_id: Some(text(QUEUE)),
            member_id: Some(text(self.name)),
            share_session_epoch: self.epoch(),
            topics: vec![
                AcknowledgeTopic::default().with_topic_id(self.topic_id).with_partitions(vec![partition]),
            ],
            ..Default::default()
        }
    }

    fn acknowledge(&mut self, offsets: RangeInclusive<i64>, verdict: i8) -> ErrorCode {
        let request = self.acknowledge_request(offsets, verdict);
        self.client.call(2, &request).responses[0].partitions[0].error_code.into()
    }
}

impl TestClient {
    /// The start offset and the lag.
    pub(super) fn share_progress(&mut self) -> (i64, i64) {
        use describe_share_group_offsets_request::*;
        let topic = DescribeShareGroupOffsetsRequestTopic::default()
            .with_topic_name(text("orders"))
            .with_partitions(vec![0]);
        let group = DescribeShareGroupOffsetsRequestGroup::default()
            .with_group_id(text(QUEUE))
            .with_topics(Some(vec![topic]));
        let response =
            self.call(1, &DescribeShareGroupOffsetsRequestData::default().with_groups(vec![group]));
        let partition = &response.groups[0].topics[0].partitions[0];
        (partition.start_offset, partition.lag)
    }
}

/// The first worker holds the offsets 0 to 2.
fn started() -> (TestBroker, Worker, Worker) {
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    client.create("orders", 1, &[]);
    client.produce("orders", &samples::batch(NOW, &["a", "b", "c"]));
    client.call(0, &start_request(0));
    let (mut one, two) = (Worker::join(&broker, "one"), Worker::join(&broker, "two"));
    assert_eq!(one.fetch(), [(0, 1), (1, 1), (2, 1)]);
    (broker, one, two)
}

#[test]
fn a_record_is_held_by_one_member_and_only_a_released_one_comes_again() {
    let (broker, mut one, mut two) = started();
    assert_eq!(two.fetch(), []);
    assert_eq!(two.acknowledge(0..=0, ACCEPT), ErrorCode::InvalidRecordState);
    for (offset, verdict) in [(0, ACCEPT), (1, RELEASE), (2, REJECT)] {
        assert_eq!(one.acknowledge(offset..=offset, verdict), ErrorCode::None);
    }
    assert_eq!((two.fetch(), broker.connect().share_progress()), (vec![(1, 2)], (1, 1)));
}

#[test]
fn a_lock_runs_out_and_a_record_is_given_up_after_five_deliveries() {
    let (broker, mut one, mut two) = started();
    one.acknowledge(1..=2, ACCEPT);
    broker.wait(LOCK_MS - 1);
    assert_eq!(two.fetch(), []);
    broker.wait(1);
    assert_eq!(one.acknowledge(0..=0, ACCEPT), ErrorCode::InvalidRecordState);
    let traffic = format!("{:?}", broker.broker.read_traffic(0).exchanges);
    assert!(traffic.contains("Their lock may have run out"), "{traffic}");
    for count in 2..=5 {
        assert_eq!((two.fetch(), two.acknowledge(0..=0, RELEASE)), (vec![(0, count)], ErrorCode::None));
    }
    assert_eq!((two.fetch(), broker.connect().share_progress()), (vec![], (3, 0)));
}

#[test]
fn a_record_that_crashes_its_consumer_is_given_up_alone() {
    let (broker, mut one, _) = started();
    broker.wait(LOCK_MS);
    let mut accepted = Vec::new();
    while broker.connect().share_progress().0 < 3 {
        let offsets = Vec::from_iter(one.fetch().into_iter().map(|(offset, _)| offset));
        let verdict = if offsets.contains(&1) { RELEASE } else { ACCEPT };
        for offset in offsets {
            assert_eq!(one.acknowledge(offset..=offset, verdict), ErrorCode::None);
            accepted.extend((verdict == ACCEPT).then_some(offset));
        }
    }
    assert_eq!(accepted, [0, 2]);
}

#[test]
fn a_new_group_starts_at_the_end() {
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    client.create("orders", 1, &[]);
    client.produce("orders", &samples::batch(NOW, &["old"]));
    let mut worker = Worker::join(&broker, "one");
    assert_eq!(worker.fetch(), []);
    client.produce("orders", &samples::batch(NOW, &["new"]));
    assert_eq!(worker.fetch(), [(1, 1)]);
    assert_eq!(client.call(0, &start_request(0)).error_code, ErrorCode::NonEmptyGroup.code());
}

#[test]
fn what_was_acknowledged_survives_a_kill_and_is_part_of_a_snapshot() {
    let (broker, mut one, _) = started();
    one.acknowledge(1..=1, ACCEPT);
    broker.broker.save_snapshot("half", false).unwrap();
    let unfinished = |broker: &TestBroker| {
        let mut worker = Worker::join(broker, "three");
        let offsets = Vec::from_iter(worker.fetch().into_iter().map(|(offset, _)| offset));
        offsets
            .iter()
            .for_each(|&offset| assert_eq!(worker.acknowledge(offset..=offset, ACCEPT), ErrorCode::None));
        offsets
    };
    let broker = broker.kill_and_restart();
    assert_eq!(unfinished(&broker), [0, 2]);
    let broker = broker.kill_and_restart();
    assert_eq!(broker.connect().share_progress(), (3, 0));
    broker.broker.restore_snapshot("half").unwrap();
    assert_eq!(unfinished(&broker), [0, 2]);
}
