//! Transactions. Each producer here is the first with its transactional id, so its epoch is 0.

use super::*;
use crate::server::broker::tests::classic_groups::GROUP;

const ID: &str = "payments";

fn init_request() -> InitProducerIdRequestData {
    InitProducerIdRequestData::default()
        .with_transactional_id(Some(text(ID)))
        .with_transaction_timeout_ms(60_000)
}

fn start_producer(case: &mut Case) -> i64 {
    case.client.call(5, &init_request()).producer_id
}

fn add_partition_request(producer_id: i64) -> AddPartitionsToTxnRequestData {
    use add_partitions_to_txn_request::AddPartitionsToTxnTopic;
    let topic = AddPartitionsToTxnTopic::default().with_name(text(TOPIC)).with_partitions(vec![0]);
    AddPartitionsToTxnRequestData {
        v3_and_below_transactional_id: text(ID),
        v3_and_below_producer_id: producer_id,
        v3_and_below_topics: vec![topic],
        ..Default::default()
    }
}

fn add_group_request(producer_id: i64) -> AddOffsetsToTxnRequestData {
    AddOffsetsToTxnRequestData {
        transactional_id: text(ID),
        producer_id,
        group_id: text(GROUP),
        ..Default::default()
    }
}

/// Returns the producer id.
fn begin_transaction(case: &mut Case) -> i64 {
    let producer_id = start_producer(case);
    case.client.call(3, &add_partition_request(producer_id));
    producer_id
}

fn state(case: &mut Case) -> String {
    let request = DescribeTransactionsRequestData::default().with_transactional_ids(vec![text(ID)]);
    case.client.call(0, &request).transaction_states[0].transaction_state.to_string()
}

pub(super) fn init_producer_id(case: &mut Case) {
    let [first, second] = [(); 2].map(|()| case.send(&init_request()));
    assert_eq!((first.error_code, first.producer_epoch), (0, 0));
    assert_eq!((second.error_code, second.producer_id, second.producer_epoch), (0, first.producer_id, 1));
}

pub(super) fn add_partitions_to_txn(case: &mut Case) {
    let request = add_partition_request(start_producer(case));
    let results = case.send(&request).results_by_topic_v3_and_below.remove(0).results_by_partition;
    assert_eq!(errors(&results, |result| result.partition_error_code), [ErrorCode::None]);
    assert_eq!(state(case), "Ongoing");
}

pub(super) fn add_offsets_to_txn(case: &mut Case) {
    let request = add_group_request(start_producer(case));
    assert_eq!(case.send(&request).error_code, 0);
    assert_eq!(state(case), "Ongoing");
}

pub(super) fn txn_offset_commit(case: &mut Case) {
    use txn_offset_commit_request::TxnOffsetCommitRequestTopic;
    let producer_id = start_producer(case);
    case.client.call(4, &add_group_request(producer_id));
    let topic = TxnOffsetCommitRequestTopic::default()
        .with_name(text(TOPIC))
        .with_partitions(vec![Default::default()]);
    let request = TxnOffsetCommitRequestData {
        transactional_id: text(ID),
        group_id: text(GROUP),
        producer_id,
        topics: vec![topic],
        ..Default::default()
    };
    assert_eq!(case.send(&request).topics[0].partitions[0].error_code, 0);
    assert_eq!(case.client.committed(GROUP, TOPIC), Err(ErrorCode::UnstableOffsetCommit));
}

pub(super) fn end_txn(case: &mut Case) {
    let producer_id = begin_transaction(case);
    let request =
        EndTxnRequestData { transactional_id: text(ID), producer_id, committed: true, ..Default::default() };
    assert_eq!(case.send(&request).error_code, 0);
    assert_eq!(state(case), "CompleteCommit");
}

/// A marker may abort only a hanging transaction, and this transaction is live.
pub(super) fn write_txn_markers(case: &mut Case) {
    use write_txn_markers_request::{WritableTxnMarker, WritableTxnMarkerTopic};
    let topic = WritableTxnMarkerTopic::default().with_name(text(TOPIC)).with_partition_indexes(vec![0]);
    let marker =
        WritableTxnMarker::default().with_producer_id(begin_transaction(case)).with_topics(vec![topic]);
    let response = case.send(&WriteTxnMarkersRequestData::default().with_markers(vec![marker]));
    let results = &response.markers[0].topics[0].partitions;
    assert_eq!(errors(results, |result| result.error_code), [ErrorCode::ConcurrentTransactions]);
}

pub(super) fn describe_transactions(case: &mut Case) {
    begin_transaction(case);
    let request =
        DescribeTransactionsRequestData::default().with_transactional_ids(vec![text(ID), text("missing")]);
    let states = case.send(&request).transaction_states;
    assert_eq!(
        errors(&states, |state| state.error_code),
        [ErrorCode::None, ErrorCode::TransactionalIdNotFound]
    );
    assert_eq!(
        (states[0].transaction_state.as_str(), states[0].topics[0].topic.as_str()),
        ("Ongoing", TOPIC)
    );
}

pub(super) fn list_transactions(case: &mut Case) {
    let producer_id = begin_transaction(case);
    let states = case.send(&ListTransactionsRequestData::default()).transaction_states;
    let listed = states.iter().map(|state| (state.transactional_id.as_str(), state.producer_id));
    assert_eq!(Vec::from_iter(listed), [(ID, producer_id)]);
}
