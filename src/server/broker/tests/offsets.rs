use super::classic_groups::{GROUP, Member};
use super::*;
use crate::common::limits::JOURNAL_SLACK_BYTES;
use crate::common::units::DAY_MS;
use crate::common::wire::ErrorCode::*;
use crate::common::wire::KafkaString;
use crate::common::wire::messages::offset_commit_request::*;
use crate::common::wire::messages::offset_delete_request::*;
use crate::common::wire::messages::offset_fetch_request::*;
use crate::common::wire::messages::{
    DeleteGroupsRequestData, DeleteTopicsRequestData, ListGroupsRequestData,
};
use crate::common::wire::messages::{
    DescribeConfigsRequestData, DescribeGroupsRequestData, describe_configs_request, offset_fetch_request,
};
use crate::server::storage::Disk;

pub fn commit_request(group: &str, topic: &str, committed_offset: i64) -> OffsetCommitRequestData {
    let partition = OffsetCommitRequestPartition { committed_offset, ..Default::default() };
    let topic = OffsetCommitRequestTopic::default().with_name(text(topic)).with_partitions(vec![partition]);
    OffsetCommitRequestData::default().with_group_id(text(group)).with_topics(vec![topic])
}

impl TestClient {
    pub(super) fn commit(
        &mut self,
        (member_id, epoch): (KafkaString, i32),
        topic: &str,
        offset: i64,
    ) -> ErrorCode {
        let request = commit_request(GROUP, topic, offset)
            .with_member_id(member_id)
            .with_generation_id_or_member_epoch(epoch);
        self.call(9, &request).topics[0].partitions[0].error_code.into()
    }

    pub(super) fn committed(&mut self, group: &str, topic: &str) -> Result<i64, ErrorCode> {
        let topic = OffsetFetchRequestTopic::default().with_name(text(topic)).with_partition_indexes(vec![0]);
        let request =
            OffsetFetchRequestData::default().with_group_id(text(group)).with_topics(Some(vec![topic]));
        let found = self.call(7, &request.with_require_stable(true)).topics.remove(0).partitions.remove(0);
        if found.error_code == 0 { Ok(found.committed_offset) } else { Err(found.error_code.into()) }
    }

    pub(super) fn groups(&mut self) -> Vec<String> {
        self.call(5, &ListGroupsRequestData::default())
            .groups
            .iter()
            .map(|group| group.group_id.to_string())
            .collect()
    }
}

pub fn outsider() -> (KafkaString, i32) {
    (text(""), -1)
}

fn started() -> (TestBroker, TestClient) {
    let broker = TestBroker::start(Plan::Open);
    let mut client = broker.connect();
    ["orders", "unread"].into_iter().for_each(|topic| client.create(topic, 1, &[]));
    (broker, client)
}

#[test]
fn every_version_commits_even_for_the_empty_group_id_and_a_kill_loses_nothing() {
    let (broker, mut client) = started();
    assert_eq!(client.committed("", "orders"), Ok(-1));
    for version in 2..=9 {
        assert_eq!(
            client.call(version, &commit_request("", "orders", version.into())).topics[0].partitions[0]
                .error_code,
            0
        );
        assert_eq!(client.committed("", "orders"), Ok(version.into()));
    }
    let broker = broker.kill_and_restart();
    let everything = OffsetFetchRequestData::default().with_groups(vec![OffsetFetchRequestGroup::default()]);
    let topics = broker.connect().call(9, &everything).groups.remove(0).topics;
    let found = &topics[0].partitions[0];
    assert_eq!((topics.len(), found.committed_offset, &found.metadata), (1, 9, &Some(text(""))));
}

#[test]
fn a_bad_offset_is_refused_alone_and_only_members_commit_for_a_live_group() {
    let (broker, mut client) = started();
    let mut request = commit_request(GROUP, "orders", 5);
    let good = request.topics[0].partitions[0].clone();
    let wordy = good.clone().with_committed_offset(6).with_committed_metadata(Some(text("x".repeat(4097))));
    request.topics[0].partitions.extend([good.with_partition_index(1), wordy]);
    let codes: Vec<ErrorCode> =
        client.call(9, &request).topics[0].partitions.iter().map(|one| one.error_code.into()).collect();
    assert_eq!(
        (codes, client.committed(GROUP, "orders")),
        (vec![None, UnknownTopicOrPartition, OffsetMetadataTooLarge], Ok(5))
    );

    let mut member = Member::alone(&broker);
    let claims = [outsider(), (member.id(), 0), (member.id(), 1)];
    assert_eq!(
        claims.map(|claim| client.commit(claim, "orders", 7)),
        [UnknownMemberId, IllegalGeneration, None]
    );
    member.join_now();
    assert_eq!(client.commit((member.id(), 2), "orders", 8), RebalanceInProgress);
}

#[test]
fn a_commit_that_cannot_be_stored_is_not_acknowledged_or_served() {
    let (broker, mut client) = started();
    broker.disk.set_room(10);
    assert_eq!(client.commit(outsider(), "orders", 1), CoordinatorNotAvailable);
    assert_eq!(client.committed(GROUP, "orders"), Ok(-1));
    broker.disk.set_room(usize::MAX);
    assert_eq!(client.commit(outsider(), "orders", 2), None);
    assert_eq!(broker.kill_and_restart().connect().committed(GROUP, "orders"), Ok(2));
}

#[test]
fn offsets_expire_a_week_after_nobody_reads_their_topic() {
    let (broker, mut client) = started();
    let mut member = Member::new(&broker, &["range"]);
    ["orders", "unread"].into_iter().for_each(|topic| assert_eq!(client.commit(outsider(), topic, 3), None));
    broker.wait(7 * DAY_MS - 1);
    member.join_now();
    broker.wait(1);
    assert_eq!(["orders", "unread"].map(|topic| client.committed(GROUP, topic)), [Ok(3), Ok(-1)]);
    member.leave();
    broker.wait(7 * DAY_MS - 1);
    assert_eq!(client.committed(GROUP, "orders"), Ok(3));
    broker.wait(1);
    assert_eq!((client.committed(GROUP, "orders"), client.groups()), (Ok(-1), vec![]));

    client.call(2, &commit_request("old", "orders", 4).with_retention_time_ms(50));
    broker.wait(50);
    assert_eq!(client.committed("old", "orders"), Ok(-1));
}

#[test]
fn a_group_is_listed_for_ten_minutes_after_its_offsets_were_deleted() {
    let (broker, mut client) = started();
    client.commit(outsider(), "orders", 3);
    broker.wait(DAY_MS);
    let topic = OffsetDeleteRequestTopic::default()
        .with_name(text("orders"))
        .with_partitions(vec![Default::default()]);
    client.call(0, &OffsetDeleteRequestData::default().with_group_id(text(GROUP)).with_topics(vec![topic]));
    broker.wait(599_999);
    assert_eq!((client.committed(GROUP, "orders"), client.groups().len()), (Ok(-1), 1));
    broker.wait(1);
    assert_eq!(client.groups(), [""; 0]);
}

#[test]
fn a_group_is_listed_for_ten_minutes_after_its_topic_was_deleted() {
    let (broker, mut client) = started();
    client.commit(outsider(), "orders", 3);
    broker.wait(DAY_MS);
    client.call(
        5,
        &DeleteTopicsRequestData::default().with_timeout_ms(60_000).with_topic_names(vec![text("orders")]),
    );
    // The sweep that finds the topic gone.
    broker.wait(0);
    broker.wait(599_999);
    assert_eq!(client.groups().len(), 1);
    broker.wait(1);
    assert_eq!(client.groups(), [""; 0]);
}

#[test]
fn a_member_that_is_still_joining_does_not_make_old_offsets_expire() {
    let (broker, mut client) = started();
    client.commit(outsider(), "orders", 3);
    broker.wait(7 * DAY_MS - 1);
    let mut member = Member::new(&broker, &["range"]);
    let first_join = member.join.clone().with_member_id(text(""));
    assert_eq!(member.client.call(5, &first_join).error_code, MemberIdRequired.code());
    broker.wait(1);
    assert_eq!(client.committed(GROUP, "orders"), Ok(3));
}

#[test]
fn what_is_asked_for_many_times_is_answered_once() {
    let (broker, mut client) = started();
    let topic = offset_fetch_request::OffsetFetchRequestTopics::default()
        .with_name(text("orders"))
        .with_partition_indexes(vec![0; 50]);
    let group = OffsetFetchRequestGroup::default().with_topics(Some(vec![topic; 50]));
    let groups = client.call(9, &OffsetFetchRequestData::default().with_groups(vec![group; 50])).groups;
    assert_eq!((groups.len(), groups[0].topics.len(), groups[0].topics[0].partitions.len()), (1, 1, 1));
    assert_eq!(
        client.call(5, &DescribeGroupsRequestData::default().with_groups(vec![text(GROUP); 50])).groups.len(),
        1
    );
    let resource = describe_configs_request::DescribeConfigsResource::default()
        .with_resource_type(2)
        .with_resource_name(text("orders"));
    assert_eq!(
        client
            .call(4, &DescribeConfigsRequestData::default().with_resources(vec![resource; 50]))
            .results
            .len(),
        1
    );

    let mut member = Member::new(&broker, &["range"]);
    member.join.protocols = vec![member.join.protocols[0].clone(); 101];
    assert_eq!(member.client.call(5, &member.join).error_code, InconsistentGroupProtocol.code());
}

#[test]
fn what_is_in_use_cannot_be_deleted_and_a_new_topic_inherits_no_offset() {
    let (broker, mut client) = started();
    ["orders", "unread"].into_iter().for_each(|topic| assert_eq!(client.commit(outsider(), topic, 3), None));
    let mut member = Member::alone(&broker);
    let topics = ["orders", "unread", "missing"].map(|name| {
        OffsetDeleteRequestTopic::default().with_name(text(name)).with_partitions(vec![Default::default()])
    });
    let response = client
        .call(0, &OffsetDeleteRequestData::default().with_group_id(text(GROUP)).with_topics(topics.into()));
    let codes: Vec<ErrorCode> =
        response.topics.iter().map(|topic| topic.partitions[0].error_code.into()).collect();
    assert_eq!(codes, [GroupSubscribedToTopic, None, UnknownTopicOrPartition]);
    assert_eq!(["orders", "unread"].map(|topic| client.committed(GROUP, topic)), [Ok(3), Ok(-1)]);

    client.call(
        5,
        &DeleteTopicsRequestData::default().with_timeout_ms(60_000).with_topic_names(vec![text("orders")]),
    );
    client.create("orders", 1, &[]);
    assert_eq!(client.committed(GROUP, "orders"), Ok(-1));

    let request = DeleteGroupsRequestData::default().with_groups_names(vec![text(GROUP)]);
    let mut delete = || ErrorCode::from(client.call(2, &request).results[0].error_code);
    assert_eq!([delete(), member.leave(), delete(), delete()], [NonEmptyGroup, None, None, GroupIdNotFound]);
    assert_eq!(broker.kill_and_restart().connect().groups(), [""; 0]);
}

#[test]
fn the_journal_stays_small_and_keeps_the_state() {
    let (broker, mut client) = started();
    let mut member = Member::alone(&broker);
    let mut request = commit_request("busy", "orders", 0);
    request.topics[0].partitions[0].committed_metadata = Some(text("x".repeat(4000)));
    for offset in 0..300 {
        request.topics[0].partitions[0].committed_offset = offset;
        client.call(9, &request);
    }
    broker.broker.sync(false);
    let journal = broker.broker.space("default").unwrap().dir.join("coordinator.journal");
    assert!(broker.disk.stat(&journal).unwrap().size_bytes < JOURNAL_SLACK_BYTES / 100);
    broker.disk.lose_power(|_| 0);
    let broker = broker.kill_and_restart();
    member.client = broker.connect();
    assert_eq!((member.heartbeat(), member.client.committed("busy", "orders")), (None, Ok(299)));
}
