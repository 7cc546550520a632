//! The checks that Kafka makes on a produced batch, and the changes it makes before storing it.

use std::cell::RefCell;

use super::Refusal;
use super::topic::TopicRules;
use crate::common::limits::{RECORD_ERRORS_MAX, UNPACKED_KEPT_BYTES};
use crate::common::wire::ErrorCode;
use crate::common::wire::batch::{Batch, BatchError, BatchHeader, NO_PRODUCER, NO_TIMESTAMP};
use crate::common::wire::records::Records;

/// Why a batch is not stored.
pub struct Rejection {
    pub refusal: Refusal,
    /// The records at fault, by position, so that the producer can tell them from the valid records (KIP-467).
    pub record_errors: Vec<(i32, Refusal)>,
}

impl<E: Into<Refusal>> From<E> for Rejection {
    fn from(error: E) -> Self {
        Self { refusal: error.into(), record_errors: Vec::new() }
    }
}

/// The batch, ready to be given its offsets.
pub fn admit_batch<'a>(batch: Batch<'a>, rules: &TopicRules, now_ms: i64) -> Result<Batch<'a>, Rejection> {
    thread_local!(static UNPACKED: RefCell<Vec<u8>> = RefCell::default());
    UNPACKED.with_borrow_mut(|unpacked| {
        let admitted = admit(batch, rules, now_ms, unpacked);
        if unpacked.capacity() > UNPACKED_KEPT_BYTES {
            *unpacked = Vec::new();
        }
        admitted
    })
}

fn admit<'a>(
    mut batch: Batch<'a>,
    rules: &TopicRules,
    now_ms: i64,
    unpacked: &mut Vec<u8>,
) -> Result<Batch<'a>, Rejection> {
    check_size(&batch.header, rules)?;
    check_header(&batch.header)?;

    let mut header = batch.header;
    header.base_offset = 0;
    header.set_log_append_time(false);
    header.set_delete_horizon(None);
    let records = header.codec()?.decompress_into(&batch.body, unpacked).map_err(BatchError::Compression)?;
    // Some clients leave the greatest timestamp unset, which would break retention and look-ups.
    header.max_timestamp = check_records(&header, records, rules, now_ms)?;
    if rules.uses_log_append_time {
        header.set_log_append_time(true);
        header.max_timestamp = now_ms;
    }
    if let Some(codec) = rules.forced_codec.filter(|codec| header.codec().ok() != Some(*codec)) {
        let repacked = Batch::pack(header, codec, records).map_err(BatchError::Compression)?;
        check_size(&repacked.header, rules)?;
        return Ok(repacked);
    }

    batch.header.base_offset = 0;
    if header != batch.header {
        batch.header = header;
        batch.seal();
    }
    Ok(batch)
}

fn invalid(message: impl Into<String>) -> Refusal {
    Refusal::new(ErrorCode::InvalidRecord, message)
}

fn check_size(header: &BatchHeader, rules: &TopicRules) -> Result<(), Refusal> {
    let size = header.size_bytes;
    if size > rules.batch_bytes_max {
        let message = format!(
            "The batch has {size} bytes, and the topic's max.message.bytes is {}.",
            rules.batch_bytes_max
        );
        return Err(Refusal::new(ErrorCode::MessageTooLarge, message));
    }
    if size as u64 > rules.segments.size_bytes {
        let message = format!(
            "The batch has {size} bytes, and the topic's segment.bytes is {}.",
            rules.segments.size_bytes
        );
        return Err(Refusal::new(ErrorCode::RecordListTooLarge, message));
    }
    Ok(())
}

fn check_header(header: &BatchHeader) -> Result<(), Refusal> {
    if header.is_control() {
        return Err(invalid("Clients may not write control batches."));
    }
    if header.is_transactional() && header.producer_id <= NO_PRODUCER {
        return Err(invalid("A transactional batch needs a producer id."));
    }
    if header.record_count <= 0 || header.last_offset_delta != header.record_count - 1 {
        return Err(invalid("The batch's record count does not match its offsets."));
    }
    if header.producer_id > NO_PRODUCER && header.base_sequence < 0 {
        return Err(invalid("A batch with a producer id needs a sequence number."));
    }
    Ok(())
}

/// Returns the greatest timestamp.
fn check_records(
    header: &BatchHeader,
    records: &[u8],
    rules: &TopicRules,
    now_ms: i64,
) -> Result<i64, Rejection> {
    let allowed = now_ms.saturating_sub(rules.timestamp_before_max_ms)
        ..=now_ms.saturating_add(rules.timestamp_after_max_ms);
    let (mut max_timestamp, mut record_errors) = (NO_TIMESTAMP, Vec::new());
    for (position, record) in (0..).zip(Records::new(header, records)) {
        let record = record?;
        max_timestamp = max_timestamp.max(record.timestamp);
        let fault = if record.offset != i64::from(position) {
            invalid(format!("Record {position} of the batch has the offset delta {}.", record.offset))
        } else if rules.cleanup.compact && record.key.is_none() {
            invalid("A compacted topic cannot accept a message without a key.")
        } else if !rules.uses_log_append_time
            && record.timestamp != NO_TIMESTAMP
            && !allowed.contains(&record.timestamp)
        {
            let message = format!(
                "Timestamp {} is out of range: message.timestamp.before.max.ms and \
                 message.timestamp.after.max.ms allow {} to {}.",
                record.timestamp,
                allowed.start(),
                allowed.end()
            );
            Refusal::new(ErrorCode::InvalidTimestamp, message)
        } else {
            continue;
        };
        record_errors.push((position, fault));
        if record_errors.len() == RECORD_ERRORS_MAX {
            break;
        }
    }
    // As in Kafka, a bad timestamp decides the code, whatever else is wrong.
    match record_errors.iter().min_by_key(|(_, fault)| fault.code != ErrorCode::InvalidTimestamp) {
        Some((_, fault)) => Err(Rejection { refusal: fault.clone(), record_errors }),
        None => Ok(max_timestamp),
    }
}
