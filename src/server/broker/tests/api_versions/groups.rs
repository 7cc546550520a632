//! Groups on both protocols, and their committed offsets.

use super::*;
use crate::server::broker::tests::classic_groups::{GROUP, Member};
use crate::server::broker::tests::offsets::{commit_request, outsider};

pub(super) fn find_coordinator(case: &mut Case) {
    let (request, expected) =
        (FindCoordinatorRequestData::default(), (0, 1, i32::from(case.broker.ports[0])));
    if case.version < 4 {
        let found = case.send(&request.with_key(text(GROUP)));
        assert_eq!((found.error_code, found.node_id, found.port), expected);
    } else {
        let found = case.send(&request.with_coordinator_keys(vec![text(GROUP)])).coordinators.remove(0);
        assert_eq!((found.error_code, found.node_id, found.port), expected);
    }
}

pub(super) fn join_group(case: &mut Case) {
    let mut request = Member::new(&case.broker, &["range"]).join;
    if case.version >= 4 {
        let refused = case.send(&request);
        assert_eq!(refused.error_code, ErrorCode::MemberIdRequired.code());
        request.member_id = refused.member_id;
    }
    let joined = case.send(&request);
    assert_eq!((joined.error_code, joined.generation_id, joined.members.len()), (0, 1, 1));
    assert_eq!((joined.leader, joined.protocol_name), (joined.member_id, Some(text("range"))));
}

pub(super) fn sync_group(case: &mut Case) {
    let mut leader = Member::new(&case.broker, &["range"]);
    leader.join_now();
    let assignment = sync_group_request::SyncGroupRequestAssignment::default()
        .with_member_id(leader.id())
        .with_assignment(Bytes::from_static(b"partitions"));
    let request = SyncGroupRequestData::default()
        .with_group_id(text(GROUP))
        .with_member_id(leader.id())
        .with_generation_id(leader.generation);
    let synced = case.send(&request.with_assignments(vec![assignment]));
    assert_eq!((synced.error_code, synced.assignment), (0, Bytes::from_static(b"partitions")));
}

pub(super) fn heartbeat(case: &mut Case) {
    let member = Member::alone(&case.broker);
    let request = |generation| {
        HeartbeatRequestData::default()
            .with_group_id(text(GROUP))
            .with_member_id(member.id())
            .with_generation_id(generation)
    };
    assert_eq!(case.send(&request(member.generation)).error_code, 0);
    assert_eq!(case.send(&request(member.generation + 1)).error_code, ErrorCode::IllegalGeneration.code());
}

pub(super) fn leave_group(case: &mut Case) {
    let (mut member, request) =
        (Member::alone(&case.broker), LeaveGroupRequestData::default().with_group_id(text(GROUP)));
    if case.version < 3 {
        assert_eq!(case.send(&request.with_member_id(member.id())).error_code, 0);
    } else {
        let leaving = leave_group_request::MemberIdentity::default().with_member_id(member.id());
        let response = case.send(&request.with_members(vec![leaving]));
        assert_eq!((response.error_code, response.members[0].error_code), (0, 0));
    }
    assert_eq!(member.heartbeat(), ErrorCode::UnknownMemberId);
}

pub(super) fn describe_groups(case: &mut Case) {
    let member = Member::alone(&case.broker);
    let request = DescribeGroupsRequestData::default()
        .with_groups(vec![text(GROUP), text("missing")])
        .with_include_authorized_operations(case.version >= 3);
    let groups = case.send(&request).groups;
    let missing = if case.version < 6 { ErrorCode::None } else { ErrorCode::GroupIdNotFound };
    assert_eq!(errors(&groups, |group| group.error_code), [ErrorCode::None, missing]);
    assert_eq!((groups[0].group_state.as_str(), groups[1].group_state.as_str()), ("Stable", "Dead"));
    assert_eq!(groups[0].members[0].member_id, member.id());
}

pub(super) fn list_groups(case: &mut Case) {
    Member::alone(&case.broker);
    let groups = case.send(&ListGroupsRequestData::default()).groups;
    let listed = groups.iter().map(|group| (group.group_id.as_str(), group.protocol_type.as_str()));
    assert_eq!(Vec::from_iter(listed), [(GROUP, "consumer")]);
}

pub(super) fn delete_groups(case: &mut Case) {
    case.client.commit(outsider(), TOPIC, 1);
    let response =
        case.send(&DeleteGroupsRequestData::default().with_groups_names(vec![text(GROUP), text("missing")]));
    assert_eq!(
        errors(&response.results, |result| result.error_code),
        [ErrorCode::None, ErrorCode::GroupIdNotFound]
    );
    assert!(case.client.groups().is_empty());
}

fn consumer_join() -> ConsumerGroupHeartbeatRequestData {
    ConsumerGroupHeartbeatRequestData::default()
        .with_group_id(text(GROUP))
        .with_member_id(text("member"))
        .with_rebalance_timeout_ms(30_000)
        .with_subscribed_topic_names(Some(vec![text(TOPIC)]))
        .with_topic_partitions(Some(Vec::new()))
}

pub(super) fn consumer_group_heartbeat(case: &mut Case) {
    let response = case.send(&consumer_join());
    assert_eq!((response.error_code, response.member_epoch), (0, 1));
    assert_eq!(response.assignment.unwrap().topic_partitions[0].partitions, [0]);
}

pub(super) fn consumer_group_describe(case: &mut Case) {
    case.client.call(1, &consumer_join());
    let request =
        ConsumerGroupDescribeRequestData::default().with_group_ids(vec![text(GROUP), text("missing")]);
    let groups = case.send(&request).groups;
    assert_eq!(errors(&groups, |group| group.error_code), [ErrorCode::None, ErrorCode::GroupIdNotFound]);
    assert_eq!(groups[0].members[0].assignment.topic_partitions[0].topic_name.as_str(), TOPIC);
}

pub(super) fn offset_commit(case: &mut Case) {
    assert_eq!(case.send(&commit_request(GROUP, TOPIC, 1)).topics[0].partitions[0].error_code, 0);
    assert_eq!(case.client.committed(GROUP, TOPIC), Ok(1));
}

pub(super) fn offset_fetch(case: &mut Case) {
    use offset_fetch_request::{OffsetFetchRequestGroup, OffsetFetchRequestTopic};
    case.client.commit(outsider(), TOPIC, 1);
    let request = OffsetFetchRequestData::default();
    if case.version < 8 {
        let topic = OffsetFetchRequestTopic::default().with_name(text(TOPIC)).with_partition_indexes(vec![0]);
        let response = case.send(&request.with_group_id(text(GROUP)).with_topics(Some(vec![topic])));
        assert_eq!(response.topics[0].partitions[0].committed_offset, 1);
    } else {
        let group = OffsetFetchRequestGroup::default().with_group_id(text(GROUP));
        let response = case.send(&request.with_groups(vec![group]));
        assert_eq!(response.groups[0].topics[0].partitions[0].committed_offset, 1);
    }
}

pub(super) fn offset_delete(case: &mut Case) {
    use offset_delete_request::OffsetDeleteRequestTopic;
    case.client.commit(outsider(), TOPIC, 1);
    let topic =
        OffsetDeleteRequestTopic::default().with_name(text(TOPIC)).with_partitions(vec![Default::default()]);
    let response =
        case.send(&OffsetDeleteRequestData::default().with_group_id(text(GROUP)).with_topics(vec![topic]));
    assert_eq!((response.error_code, response.topics[0].partitions[0].error_code), (0, 0));
    assert_eq!(case.client.committed(GROUP, TOPIC), Ok(-1));
}

pub(super) fn streams_group_describe(case: &mut Case) {
    let groups =
        case.send(&StreamsGroupDescribeRequestData::default().with_group_ids(vec![text(GROUP)])).groups;
    assert_eq!(errors(&groups, |group| group.error_code), [ErrorCode::GroupIdNotFound]);
}
