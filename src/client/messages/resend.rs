//! Sending several messages again as they are, as when dead letters go back to their topic.

use std::sync::Arc;

use super::row::{Row, merge_by_time};
use super::select::refusal;
use crate::client::error::ClusterError;
use crate::client::kafka::{
    IsCancelled, Masked, NewRecord, Origin, Progress, Record, Sender, TopicRules, TransactionState,
};

/// The key chooses the partition, and the time is now, so that retention does not delete the record at once.
pub fn renewed(record: &Record) -> NewRecord {
    NewRecord { partition: None, timestamp: None, ..record.clone().into_exact_copy() }
}

/// Completes the sentence "The message".
pub fn find_resend_problem(record: &Record, rules: &TopicRules) -> Option<&'static str> {
    match record.transaction_state {
        TransactionState::Unreadable(_) => Some("could not be read"),
        _ if record.masked != Masked::No => {
            Some("is masked, so sending it would replace real values with masked ones")
        }
        _ if rules.needs_keys && record.key.is_none() => Some("has no key, which a compacted topic needs"),
        _ if rules.record_bytes_max.is_some_and(|max| renewed(record).encoded_bytes() > max) => {
            Some("is larger than the topic's max.message.bytes allows")
        }
        _ => None,
    }
}

/// The oldest first. All are checked before one is sent.
pub fn resend(
    rows: &[Arc<Row>],
    sender: &mut Sender<'_>,
    on_progress: &mut dyn FnMut(Progress),
    is_cancelled: IsCancelled<'_>,
) -> Result<(), ClusterError> {
    let mut rows = rows.to_vec();
    rows.sort_by_key(|row| row.position());
    for Row { record, .. } in rows.iter().map(Arc::as_ref) {
        if let Some(problem) = find_resend_problem(record, &sender.rules) {
            let Record { partition, offset, .. } = record;
            return Err(refusal(format!("The message at partition {partition}, offset {offset} {problem}.")));
        }
    }
    let total = rows.len() as u64;
    for (position, row) in (0..).zip(merge_by_time(rows)).take_while(|_| !is_cancelled()) {
        sender.push_from(Origin { stream: 0, position }, renewed(&row.record))?;
        on_progress(Progress { done: sender.sent, total, bytes: 0 });
    }
    sender.flush()
}
