//! DescribeTransactions.

use std::ops::RangeInclusive;

use super::{Call, by_topic, distinct};
use crate::common::wire::messages::DescribeTransactionsRequestData;
use crate::common::wire::messages::describe_transactions_response::*;
use crate::common::wire::{ErrorCode, KafkaString, text};
use crate::server::broker::access::Permission;
use crate::server::broker::transactions::Transaction;

pub const VERSIONS: RangeInclusive<i16> = 0..=0;

pub fn handle(call: &Call<'_>, request: DescribeTransactionsRequestData) -> DescribeTransactionsResponseData {
    let answer = |transactional_id: KafkaString| {
        if let Err(refusal) = call.admit_to_transaction(Permission::Describe, transactional_id.as_str()) {
            return TransactionState {
                transactional_id,
                error_code: refusal.code.code(),
                ..Default::default()
            };
        }
        let found = call
            .coordinator()
            .inspect(|state| state.transactions.by_id.get(transactional_id.as_str()).cloned());
        let described = match found {
            Some(transaction) => describe(call, &transaction),
            None => TransactionState::default().with_error_code(ErrorCode::TransactionalIdNotFound.code()),
        };
        TransactionState { transactional_id, ..described }
    };
    let transaction_states =
        distinct(request.transactional_ids, Clone::clone).into_iter().map(answer).collect();
    DescribeTransactionsResponseData { transaction_states, ..Default::default() }
}

fn describe(call: &Call<'_>, transaction: &Transaction) -> TransactionState {
    let topics = by_topic(&call.session.space, &transaction.partitions).into_iter();
    let topics =
        topics.filter(|(topic, _)| call.may_describe_topic(&topic.record.name)).map(|(topic, partitions)| {
            TopicData { topic: text(&topic.record.name), partitions, ..Default::default() }
        });
    TransactionState {
        transaction_state: text(transaction.stage.name()),
        transaction_timeout_ms: transaction.timeout_ms,
        transaction_start_time_ms: transaction.started_ms.unwrap_or(-1),
        producer_id: transaction.producer.id,
        producer_epoch: transaction.producer.epoch,
        topics: topics.collect(),
        ..Default::default()
    }
}
