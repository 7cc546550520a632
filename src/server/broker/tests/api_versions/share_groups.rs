//! Share groups.

use super::*;
use crate::server::broker::tests::share_groups::{ACCEPT, QUEUE, Worker, join_request, start_request};

fn worker(case: &mut Case) -> Worker {
    case.client.call(0, &start_request(0));
    Worker::join(&case.broker, "one")
}

pub(super) fn share_group_heartbeat(case: &mut Case) {
    let response = case.send(&join_request("one"));
    assert_eq!(
        (response.error_code, response.assignment.unwrap().topic_partitions[0].partitions.clone()),
        (0, vec![0])
    );
}

pub(super) fn share_group_describe(case: &mut Case) {
    worker(case);
    let groups = case
        .send(&ShareGroupDescribeRequestData::default().with_group_ids(vec![text(QUEUE), text("missing")]))
        .groups;
    assert_eq!(errors(&groups, |group| group.error_code), [ErrorCode::None, ErrorCode::GroupIdNotFound]);
    assert_eq!((groups[0].group_state.as_str(), groups[0].members[0].member_id.as_str()), ("Stable", "one"));
}

pub(super) fn share_fetch(case: &mut Case) {
    let request = worker(case).fetch_request();
    let partition = case.send(&request).responses.remove(0).partitions.remove(0);
    assert_eq!(
        (partition.acquired_records[0].last_offset, samples::values(&partition.records.unwrap()).len()),
        (1, 2)
    );
}

pub(super) fn share_acknowledge(case: &mut Case) {
    let mut worker = worker(case);
    worker.fetch();
    let response = case.send(&worker.acknowledge_request(0..=1, ACCEPT));
    assert_eq!((response.error_code, response.responses[0].partitions[0].error_code), (0, 0));
    assert_eq!(case.client.share_progress(), (2, 0));
}

pub(super) fn describe_share_group_offsets(case: &mut Case) {
    case.client.call(0, &start_request(1));
    let group = describe_share_group_offsets_request::DescribeShareGroupOffsetsRequestGroup::default()
        .with_group_id(text(QUEUE))
        .with_topics(None);
    let response = case.send(&DescribeShareGroupOffsetsRequestData::default().with_groups(vec![group]));
    assert_eq!(response.groups[0].topics[0].partitions[0].start_offset, 1);
}

pub(super) fn alter_share_group_offsets(case: &mut Case) {
    assert_eq!(case.send(&start_request(1)).error_code, 0);
    assert_eq!(case.client.share_progress(), (1, 1));
}

pub(super) fn delete_share_group_offsets(case: &mut Case) {
    case.client.call(0, &start_request(1));
    let topic = delete_share_group_offsets_request::DeleteShareGroupOffsetsRequestTopic::default()
        .with_topic_name(text(TOPIC));
    let response = case.send(
        &DeleteShareGroupOffsetsRequestData::default().with_group_id(text(QUEUE)).with_topics(vec![topic]),
    );
    assert_eq!((response.error_code, response.responses[0].error_code), (0, 0));
    assert_eq!(case.client.share_progress(), (-1, -1));
}
