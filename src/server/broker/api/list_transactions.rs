//! ListTransactions, by state, producer id, age and a pattern for the transactional id.

use std::ops::RangeInclusive;

use super::{Call, borrowed};
use crate::common::wire::messages::ListTransactionsRequestData;
use crate::common::wire::messages::list_transactions_response::*;
use crate::common::wire::text;
use crate::server::broker::access::{Permission, ResourceKind};
use crate::server::broker::pattern;
use crate::server::broker::transactions::{Stage, Transaction};

pub const VERSIONS: RangeInclusive<i16> = 0..=2;

pub fn handle(call: &Call<'_>, request: ListTransactionsRequestData) -> ListTransactionsResponseData {
    let pattern = borrowed(&request.transactional_id_pattern).filter(|pattern| !pattern.is_empty());
    let pattern = match pattern.map(pattern::compile).transpose() {
        Ok(pattern) => pattern,
        Err(refusal) => {
            return ListTransactionsResponseData { error_code: refusal.code.code(), ..Default::default() };
        }
    };
    let (states, producer_ids, now_ms) =
        (&request.state_filters, &request.producer_id_filters, call.now_ms());
    let is_wanted = |(id, transaction): &(&String, &Transaction)| {
        (states.is_empty() || states.iter().any(|state| state.as_str() == transaction.stage.name()))
            && (producer_ids.is_empty() || producer_ids.contains(&transaction.producer.id))
            && (request.duration_filter < 0
                || transaction.started_ms.is_some_and(|started| now_ms - started > request.duration_filter))
            && pattern.as_ref().is_none_or(|pattern| pattern.is_match(id))
            && call.check_coordinator(id).is_ok()
            && call.may(Permission::Describe, (ResourceKind::TransactionalId, id))
    };
    let transaction_states = call.coordinator().inspect(|state| {
        let listed =
            state.transactions.by_id.iter().filter(is_wanted).map(|(id, transaction)| TransactionState {
                transactional_id: text(id),
                producer_id: transaction.producer.id,
                transaction_state: text(transaction.stage.name()),
                ..Default::default()
            });
        listed.collect()
    });
    let unknown = states.iter().filter(|state| !Stage::NAMES.contains(&state.as_str()));
    ListTransactionsResponseData {
        unknown_state_filters: unknown.cloned().collect(),
        transaction_states,
        ..Default::default()
    }
}
