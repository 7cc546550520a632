//! Writing, reading and deleting records, and looking up offsets.

use super::*;

pub(super) fn produce(case: &mut Case) {
    let batch = samples::bytes(&samples::batch(NOW, &["c"]));
    let mut request = produce_request(TOPIC, [batch.clone(), batch]);
    request.topic_data[0].topic_id = case.broker.topic_id(TOPIC);
    let results = case.send(&request).responses.remove(0).partition_responses;
    assert_eq!(
        errors(&results, |result| result.error_code),
        [ErrorCode::None, ErrorCode::UnknownTopicOrPartition]
    );
    assert_eq!(results[0].base_offset, 2);
    assert_eq!(case.client.values(TOPIC, 2), ["c"]);
}

pub(super) fn fetch(case: &mut Case) {
    let mut request = fetch_request(TOPIC, 0);
    request.topics[0].topic_id = case.broker.topic_id(TOPIC);
    let partition = case.send(&request).responses.remove(0).partitions.remove(0);
    assert_eq!((partition.error_code, partition.high_watermark), (0, 2));
    assert_eq!(samples::values(&partition.records.unwrap()), [(0, "a".to_owned()), (1, "b".to_owned())]);
}

pub(super) fn list_offsets(case: &mut Case) {
    use list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
    let latest = |index| ListOffsetsPartition::default().with_partition_index(index).with_timestamp(-1);
    let topic =
        ListOffsetsTopic::default().with_name(text(TOPIC)).with_partitions(vec![latest(0), latest(1)]);
    let results =
        case.send(&ListOffsetsRequestData::default().with_topics(vec![topic])).topics.remove(0).partitions;
    assert_eq!(
        errors(&results, |result| result.error_code),
        [ErrorCode::None, ErrorCode::UnknownTopicOrPartition]
    );
    assert_eq!(results[0].offset, 2);
}

pub(super) fn offset_for_leader_epoch(case: &mut Case) {
    use offset_for_leader_epoch_request::{OffsetForLeaderPartition, OffsetForLeaderTopic};
    let partition = OffsetForLeaderPartition::default().with_leader_epoch(0);
    let topic = OffsetForLeaderTopic::default().with_topic(text(TOPIC)).with_partitions(vec![partition]);
    let response = case.send(&OffsetForLeaderEpochRequestData::default().with_topics(vec![topic]));
    let result = &response.topics[0].partitions[0];
    assert_eq!((result.error_code, result.leader_epoch, result.end_offset), (0, 0, 2));
}

pub(super) fn delete_records(case: &mut Case) {
    use delete_records_request::{DeleteRecordsPartition, DeleteRecordsTopic};
    let partition = DeleteRecordsPartition::default().with_offset(1);
    let topic = DeleteRecordsTopic::default().with_name(text(TOPIC)).with_partitions(vec![partition]);
    let response = case.send(&DeleteRecordsRequestData::default().with_topics(vec![topic]));
    let result = &response.topics[0].partitions[0];
    assert_eq!((result.error_code, result.low_watermark), (0, 1));
    assert_eq!(case.client.fetch(TOPIC, 1).log_start_offset, 1);
}

pub(super) fn describe_log_dirs(case: &mut Case) {
    let topic = case.send(&DescribeLogDirsRequestData::default()).results.remove(0).topics.remove(0);
    let stored = samples::bytes(&samples::batch(NOW, &["a", "b"]));
    assert_eq!((topic.name.as_str(), topic.partitions[0].partition_size), (TOPIC, stored.len() as i64));
}

pub(super) fn describe_producers(case: &mut Case) {
    use describe_producers_request::TopicRequest;
    case.client.produce(TOPIC, &samples::from_producer(samples::batch(NOW, &["c", "d"]), 7, 0, 0));
    let topic = TopicRequest::default().with_name(text(TOPIC)).with_partition_indexes(vec![0]);
    let response = case.send(&DescribeProducersRequestData::default().with_topics(vec![topic]));
    let producer = &response.topics[0].partitions[0].active_producers[0];
    assert_eq!((producer.producer_id, producer.last_sequence), (7, 1));
}
