//! Produce. Replicas that are in sync have a record at once, so `acks=all` waits only while one of them hangs.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use super::subjects::{FirstError, ResponseInfo, Throttled};
use super::{Answer, Call, borrowed, off_runtime};
use crate::common::control::Transfer;
use crate::common::units::count_of;
use crate::common::wire::batch::{Batch, BatchHeader, NO_TIMESTAMP};
use crate::common::wire::compression::Codec;
use crate::common::wire::frame::RequestHeader;
use crate::common::wire::messages::produce_request::{
    PartitionProduceData, ProduceRequestData, TopicProduceData,
};
use crate::common::wire::messages::produce_response::{
    BatchIndexAndErrorMessage, PartitionProduceResponse, ProduceResponseData, TopicProduceResponse,
};
use crate::common::wire::{ErrorCode, message_set, text};
use crate::server::broker::Refusal;
use crate::server::broker::access::{Permission, QuotaKind, ResourceKind};
use crate::server::broker::admin::INTERNAL_TOPICS;
use crate::server::broker::net::{CloseReason, Reply};
use crate::server::broker::topic::{PartitionId, Topic};
use crate::server::broker::transactions::Producer;
use crate::server::broker::validation::{Rejection, admit_batch};
use crate::server::storage::Isolation;

pub const VERSIONS: RangeInclusive<i16> = 0..=13;
const BATCHES_ONLY_FROM: i16 = 3;
const ZSTD_FROM: i16 = 7;
/// With transaction version 2, no AddPartitionsToTxn comes first.
const ADDS_PARTITION_FROM: i16 = 12;
const TOPIC_IDS_FROM: i16 = 13;
const ALL_REPLICAS: i16 = -1;

pub struct Produced {
    response: ProduceResponseData,
    wants_reply: bool,
}

/// A batch that is stored, and that not every replica in sync has yet.
struct Unreplicated {
    /// Of its topic and its partition in the response.
    place: (usize, usize),
    partition: PartitionId,
    offset: i64,
}

pub async fn handle(call: &Call<'_>, request: ProduceRequestData) -> Produced {
    let (mut response, mut unreplicated) = (ProduceResponseData::default(), Vec::new());
    for (at, data) in request.topic_data.iter().enumerate() {
        let topic = find(call, &request, data);
        let answer = |(place, partition): (usize, &PartitionProduceData)| {
            let result = topic.clone().map_err(Rejection::from).and_then(|topic| {
                let (index, stored) = (partition.index, append(call, &request, &topic, partition)?);
                if request.acks == ALL_REPLICAS && topic.placement(index)?.is_held {
                    let partition = PartitionId { topic: topic.id, index };
                    unreplicated.push(Unreplicated {
                        place: (at, place),
                        partition,
                        offset: stored.base_offset,
                    });
                }
                Ok(stored)
            });
            PartitionProduceResponse { index: partition.index, ..result.unwrap_or_else(rejected) }
        };
        let partition_responses = data.partition_data.iter().enumerate().map(answer).collect();
        // A response by id leaves the name out, and the traffic view still shows it.
        let name = topic
            .as_ref()
            .ok()
            .filter(|_| data.name.is_empty())
            .map_or_else(|| data.name.clone(), |topic| text(&topic.record.name));
        response.responses.push(TopicProduceResponse {
            name,
            topic_id: data.topic_id,
            partition_responses,
            ..Default::default()
        });
    }
    if let Some(quota) = call.quota(QuotaKind::Produce) {
        let batches =
            request.topic_data.iter().flat_map(|data| &data.partition_data).flat_map(|data| &data.records);
        call.charge(QuotaKind::Produce, &quota, batches.map(|batch| batch.len() as f64).sum());
    }
    let (wants_reply, timeout) = (request.acks != 0, Duration::from_millis(request.timeout_ms.max(0) as u64));
    if !unreplicated.is_empty() {
        Box::pin(wait_for_replicas(call, unreplicated, Instant::now() + timeout, &mut response)).await;
    }
    Produced { response, wants_reply }
}

fn find(
    call: &Call<'_>,
    request: &ProduceRequestData,
    data: &TopicProduceData,
) -> Result<Arc<Topic>, Refusal> {
    if !(-1..=1).contains(&request.acks) {
        return Err(Refusal::new(
            ErrorCode::InvalidRequiredAcks,
            format!("acks must be 0, 1 or all, not {}.", request.acks),
        ));
    }
    let by_id = (call.version >= TOPIC_IDS_FROM)
        .then(|| call.session.space.topic_with_id(data.topic_id.into()))
        .transpose()?;
    let name = by_id.as_ref().map_or(data.name.as_str(), |topic| &topic.record.name);
    call.require_on_topic(Permission::Write, name)?;
    if INTERNAL_TOPICS.contains(&name) {
        return Err(Refusal::new(
            ErrorCode::InvalidTopicException,
            format!("Cannot append to internal topic {name}."),
        ));
    }
    call.fault_on(name)?;
    by_id.map_or_else(|| call.session.space.named_topic(data.name.as_str()), Ok)
}

async fn wait_for_replicas(
    call: &Call<'_>,
    batches: Vec<Unreplicated>,
    deadline: Instant,
    response: &mut ProduceResponseData,
) {
    let waiter = Arc::new(Notify::new());
    let is_replicated = |&Unreplicated { partition: id, offset, .. }: &Unreplicated| {
        // Watched first, so that no change can come between the look at the topic and the wait.
        drop(call.session.space.topic_with_id(id.topic)?.partition(id.index)?.log_watched_by(&waiter)?);
        let topic = call.session.space.topic_with_id(id.topic)?;
        let end =
            topic.leader_at(call.session.node, id.index, -1)?.log()?.visible_end(Isolation::Uncommitted);
        check_in_sync(&topic, id.index, ErrorCode::NotEnoughReplicasAfterAppend).map(|()| end > offset)
    };
    for batch in batches {
        let outcome = loop {
            match is_replicated(&batch) {
                Ok(false) if timeout_at(deadline, waiter.notified()).await.is_ok() => {}
                Ok(false) => {
                    let message = "The records are stored, but a replica that is in sync hangs and has not confirmed them.";
                    break Err(Refusal::new(ErrorCode::RequestTimedOut, message));
                }
                settled => break settled,
            }
        };
        let answer = &mut response.responses[batch.place.0].partition_responses[batch.place.1];
        (answer.error_code, answer.error_message) = Refusal::fields(&outcome);
    }
}

fn check_in_sync(topic: &Topic, index: i32, code: ErrorCode) -> Result<(), Refusal> {
    let (placement, rules) = (topic.placement(index)?, topic.rules(index as usize));
    if !placement.lacks_in_sync_replicas(rules) {
        return Ok(());
    }
    let in_sync = count_of(placement.in_sync.len(), "replica");
    Err(Refusal::new(
        code,
        format!("Partition {index} has {in_sync} in sync, and min.insync.replicas is {}.", rules.in_sync_min),
    ))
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
    request: &ProduceRequestData,
    topic: &Topic,
    data: &PartitionProduceData,
) -> Result<PartitionProduceResponse, Rejection> {
    let (partition, now_ms) = (topic.leader_at(call.session.node, data.index, -1)?, call.now_ms());
    let rules = topic.rules(data.index as usize);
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
    let transactional_id =
        batch.header.is_transactional().then(|| borrowed(&request.transactional_id).unwrap_or_default());
    let joins_transaction = transactional_id.is_some() && call.version >= ADDS_PARTITION_FROM;
    if let Some(id) = transactional_id {
        call.require(Permission::Write, (ResourceKind::TransactionalId, id))?;
        // As in Kafka, the partition joins even if the batch is then refused.
        if joins_transaction {
            add_to_transaction(call, id, (topic, data.index), &batch.header)?;
        }
    }
    if request.acks == ALL_REPLICAS {
        check_in_sync(topic, data.index, ErrorCode::NotEnoughReplicas)?;
    }
    let mut batch = admit_batch(batch, rules, now_ms)?;
    batch.header.leader_epoch = topic.placement(data.index)?.epoch;
    if joins_transaction {
        partition.log()?.producers.check_first_sequence(&batch.header).map_err(Refusal::from)?;
    }
    let appended = partition.append(&mut batch, rules, now_ms);
    let appended = appended.map_err(|refusal| explain(call, refusal, &batch.header, transactional_id))?;
    call.session.broker.activity.note_append(batch.header.size_bytes);
    call.note_habit(|habits, recent| habits.note_batch(recent, &batch.header, request.acks));
    call.note_transfers(|transfers| {
        let (topic, count) = (topic.record.name.clone(), Some(batch.header.record_count.into()));
        transfers.push(Transfer {
            topic,
            partition: data.index,
            offset: appended.base_offset,
            count,
            repeated: 0,
        });
    });
    if appended.needs_sync {
        off_runtime(|| partition.sync(now_ms, false))?;
    }
    // The producer waits, which keeps it from outrunning compaction.
    if appended.needs_cleaning
        && let Err(error) = off_runtime(|| partition.clean(rules, now_ms, &call.session.broker.is_stopping))
    {
        crate::common::logging::log_rarely!(
            error,
            "a partition of {} could not be kept within its size limit: {error}",
            topic.record.name
        );
    }
    Ok(PartitionProduceResponse {
        base_offset: appended.base_offset,
        log_append_time_ms: if rules.uses_log_append_time { appended.max_timestamp } else { NO_TIMESTAMP },
        log_start_offset: appended.log_start_offset,
        ..Default::default()
    })
}

fn add_to_transaction(
    call: &Call<'_>,
    id: &str,
    (topic, index): (&Topic, i32),
    header: &BatchHeader,
) -> Result<(), Refusal> {
    let (partition, producer) =
        (topic.partition(index)?, Producer { id: header.producer_id, epoch: header.producer_epoch });
    if !partition.has_enrolled(producer) {
        call.coordinator()
            .include(id, producer, &[PartitionId { topic: topic.id, index }], None)
            .map_err(coordinator_refusal)?;
    }
    Ok(())
}

/// What a producer makes of the coordinator's error, when it comes in the answer to a write.
fn coordinator_refusal(code: ErrorCode) -> Refusal {
    match code {
        ErrorCode::ProducerFenced => Refusal::new(
            ErrorCode::InvalidProducerEpoch,
            "A newer producer has this transactional id, or the transaction has timed out.",
        ),
        ErrorCode::InvalidProducerIdMapping => {
            Refusal::new(code, "This producer id does not belong to the transactional id.")
        }
        ErrorCode::CoordinatorNotAvailable => {
            Refusal::new(ErrorCode::NotEnoughReplicas, "The transaction could not be stored.")
        }
        _ => Refusal::new(code, "The partition could not be added to the transaction."),
    }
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
        Some(code @ (ErrorCode::ProducerFenced | ErrorCode::InvalidProducerIdMapping)) => {
            coordinator_refusal(code)
        }
        _ => refusal,
    }
}

impl ResponseInfo for Produced {
    fn first_error(&self) -> Option<FirstError<'_>> {
        self.response.first_error()
    }
}

impl Throttled for Produced {
    fn set_throttle(&mut self, ms: i32) {
        self.response.set_throttle(ms);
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
