//! Produce. With one node, `acks=all` and `acks=1` are the same.

use std::ops::RangeInclusive;

use super::subjects::{FirstError, ResponseInfo};
use super::{Answer, Call, borrowed, off_runtime};
use crate::common::wire::batch::{Batch, BatchHeader, NO_TIMESTAMP};
use crate::common::wire::compression::Codec;
use crate::common::wire::frame::RequestHeader;
use crate::common::wire::messages::produce_request::{PartitionProduceData, ProduceRequestData};
use crate::common::wire::messages::produce_response::{
    BatchIndexAndErrorMessage, PartitionProduceResponse, ProduceResponseData, TopicProduceResponse,
};
use crate::common::wire::{ErrorCode, message_set, text};
use crate::server::broker::Refusal;
use crate::server::broker::admin::INTERNAL_TOPICS;
use crate::server::broker::net::{CloseReason, Reply};
use crate::server::broker::topic::Topic;
use crate::server::broker::transactions::Producer;
use crate::server::broker::validation::{Rejection, admit_batch};

/// Version 12 belongs to the newer transaction protocol.
pub const VERSIONS: RangeInclusive<i16> = 0..=11;
const BATCHES_ONLY_FROM: i16 = 3;
const ZSTD_FROM: i16 = 7;

pub struct Produced {
    response: ProduceResponseData,
    wants_reply: bool,
}

pub fn handle(call: &Call<'_>, request: ProduceRequestData) -> Produced {
    let transactional_id = borrowed(&request.transactional_id);
    let responses = request.topic_data.into_iter().map(|data| {
        let topic = match request.acks {
            -1..=1 if INTERNAL_TOPICS.contains(&data.name.as_str()) => Err(Refusal::new(
                ErrorCode::InvalidTopicException,
                format!("Cannot append to internal topic {}.", data.name),
            )),
            -1..=1 => call
                .fault_on(data.name.as_str())
                .and_then(|()| call.session.space.named_topic(data.name.as_str())),
            acks => Err(Refusal::new(
                ErrorCode::InvalidRequiredAcks,
                format!("acks must be 0, 1 or all, not {acks}."),
            )),
        };
        let answer = |partition: &PartitionProduceData| {
            let found = topic.clone().map_err(Rejection::from);
            let result = found.and_then(|topic| append(call, &topic, partition, transactional_id));
            PartitionProduceResponse { index: partition.index, ..result.unwrap_or_else(rejected) }
        };
        let partition_responses = data.partition_data.iter().map(answer).collect();
        TopicProduceResponse { name: data.name, partition_responses, ..Default::default() }
    });
    let response = ProduceResponseData { responses: responses.collect(), ..Default::default() };
    Produced { response, wants_reply: request.acks != 0 }
}

fn rejected(rejection: Rejection) -> PartitionProduceResponse {
    let record_errors =
        rejection.record_errors.into_iter().map(|(batch_index, fault)| BatchIndexAndErrorMessage {
            batch_index,
            batch_index_error_message: Some(text(fault.message)),
            ..Default::default()
        });
    let (error_code, error_message) = Refusal::fields::<()>(&Err(rejection.refusal));
    PartitionProduceResponse {
        error_code,
        error_message,
        base_offset: -1,
        record_errors: record_errors.collect(),
        ..Default::default()
    }
}

fn append(
    call: &Call<'_>,
    topic: &Topic,
    data: &PartitionProduceData,
    transactional_id: Option<&str>,
) -> Result<PartitionProduceResponse, Rejection> {
    let (partition, now_ms) = (topic.partition(data.index)?, call.now_ms());
    let bytes = data.records.as_deref().unwrap_or_default();
    let batch = if call.version < BATCHES_ONLY_FROM && message_set::is_message_set(bytes) {
        message_set::to_batch(bytes)?
    } else {
        sole_batch(bytes)?
    };
    if call.version < ZSTD_FROM && batch.header.codec()? == Codec::Zstd {
        return Err(Refusal::new(
            ErrorCode::UnsupportedCompressionType,
            "zstd needs Produce version 7 or later.",
        )
        .into());
    }
    let mut batch = admit_batch(batch, &topic.rules, now_ms)?;
    batch.header.leader_epoch = topic.record.leader_epoch;
    let appended = partition.append(&mut batch, &topic.rules, now_ms);
    let appended = appended.map_err(|refusal| explain(call, refusal, &batch.header, transactional_id))?;
    call.session.broker.activity.note_append(batch.header.size_bytes);
    if appended.needs_sync {
        off_runtime(|| partition.sync(now_ms, false))?;
    }
    // The producer waits, which keeps it from outrunning compaction.
    if appended.needs_cleaning
        && let Err(error) =
            off_runtime(|| partition.clean(&topic.rules, now_ms, &call.session.broker.is_stopping))
    {
        crate::common::logging::log_rarely!(
            error,
            "a partition of {} could not be kept within its size limit: {error}",
            topic.record.name
        );
    }
    Ok(PartitionProduceResponse {
        base_offset: appended.base_offset,
        log_append_time_ms: if topic.rules.uses_log_append_time {
            appended.max_timestamp
        } else {
            NO_TIMESTAMP
        },
        log_start_offset: appended.log_start_offset,
        ..Default::default()
    })
}

fn sole_batch(bytes: &[u8]) -> Result<Batch<'_>, Refusal> {
    let batch = Batch::parse(bytes)?;
    if batch.header.size_bytes != bytes.len() {
        return Err(Refusal::new(
            ErrorCode::InvalidRecord,
            "A request must have exactly one record batch for each partition.",
        ));
    }
    Ok(batch)
}

/// A partition knows only that the producer has no transaction on it. The coordinator knows why.
fn explain(
    call: &Call<'_>,
    refusal: Refusal,
    header: &BatchHeader,
    transactional_id: Option<&str>,
) -> Refusal {
    let Some(id) = transactional_id.filter(|_| refusal.code == ErrorCode::InvalidTxnState) else {
        return refusal;
    };
    let producer = Producer { id: header.producer_id, epoch: header.producer_epoch };
    match call.coordinator().inspect(|state| state.transactions.held_by(id, producer).err()) {
        Some(ErrorCode::ProducerFenced) => Refusal::new(
            ErrorCode::InvalidProducerEpoch,
            "A newer producer has this transactional id, or the transaction has timed out.",
        ),
        Some(code @ ErrorCode::InvalidProducerIdMapping) => {
            Refusal::new(code, "This producer id does not belong to the transactional id.")
        }
        _ => refusal,
    }
}

impl ResponseInfo for Produced {
    fn first_error(&self) -> Option<FirstError<'_>> {
        self.response.first_error()
    }
}

impl Answer for Produced {
    /// With `acks=0` there is no reply, so closing the connection is how a client hears of failure.
    fn into_reply(self, header: &RequestHeader) -> Result<Option<Reply>, CloseReason> {
        if self.wants_reply {
            return self.response.into_reply(header);
        }
        let mut partitions = self.response.responses.iter().flat_map(|topic| &topic.partition_responses);
        match partitions.find_map(|partition| partition.error_message.as_ref()) {
            Some(reason) => Err(CloseReason::Unacknowledged(reason.to_string())),
            None => Ok(None),
        }
    }
}
