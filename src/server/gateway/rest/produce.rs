//! Producing over REST. The whole request is checked before any of it is stored.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::Path;
use serde::Serialize;

use super::check_partition;
use super::produce_body::{Addressed, parse};
use crate::common::limits::REST_BATCH_BYTES;
use crate::common::wire::ErrorCode;
use crate::common::wire::batch::HEADER_BYTES;
use crate::common::wire::partitioner::partition_of_key;
use crate::server::broker::Refusal;
use crate::server::gateway::call::Call;
use crate::server::gateway::error::{ApiError, rest_kafka_code};
use crate::server::gateway::kafka::{Capacity, NewRecord, TopicInfo, TopicPartition};

#[derive(Serialize)]
pub struct Produced {
    offsets: Vec<Stored>,
    key_schema_id: (),
    value_schema_id: (),
}

#[derive(Clone, Default, Serialize)]
struct Stored {
    partition: Option<i32>,
    offset: Option<i64>,
    error_code: Option<u32>,
    error: Option<String>,
}

pub async fn to_topic(call: Call, Path(topic): Path<String>) -> Result<Json<Produced>, ApiError> {
    let records = parse(&call)?;
    let topic_info = match call.kafka.topic_info(&topic).await {
        Err(missing) if missing.code == ErrorCode::UnknownTopicOrPartition => {
            create_for(&call, &topic, &records, missing).await?
        }
        found => found?,
    };
    produce(&call, &topic, topic_info, &records).await
}

pub async fn to_partition(
    call: Call,
    Path((topic, partition)): Path<(String, i32)>,
) -> Result<Json<Produced>, ApiError> {
    let records = Vec::from_iter(parse(&call)?.into_iter().map(|(_, record)| (Some(partition), record)));
    produce(&call, &topic, call.kafka.topic_info(&topic).await?, &records).await
}

/// A dry run first: a request that will be refused must leave no topic behind, and only CreateTopics
/// has a place for the reason why a topic cannot be made.
async fn create_for(
    call: &Call,
    topic: &str,
    records: &[Addressed],
    missing: Refusal,
) -> Result<TopicInfo, ApiError> {
    let reason = match call.kafka.default_capacity(topic).await {
        Ok(capacity) => check(records, capacity).map(|()| None)?,
        Err(reason) => Some(reason),
    };
    let is_about_name =
        |code: ErrorCode| matches!(code, ErrorCode::InvalidTopicException | ErrorCode::InvalidRequest);
    let explain = |refusal: Refusal| match (reason, refusal.code) {
        (Some(reason), _) if is_about_name(reason.code) => {
            Refusal::new(ErrorCode::InvalidTopicException, reason.message)
        }
        (Some(reason), code) if reason.code == code => reason,
        (_, ErrorCode::UnknownTopicOrPartition) => missing,
        (None, ErrorCode::PolicyViolation) => Refusal::new(
            ErrorCode::PolicyViolation,
            "An earlier request to create this topic was refused, so it is not created on first use. Create it \
             with settings that the plan allows.",
        ),
        _ => refusal,
    };
    Ok(call.kafka.topic_info_for_writing(topic).await.map_err(explain)?)
}

fn check(records: &[Addressed], capacity: Capacity) -> Result<(), ApiError> {
    let limit = capacity.batch_bytes_max;
    for (at, (partition, record)) in records.iter().enumerate() {
        partition.map_or(Ok(()), |partition| check_partition(capacity.partitions, partition))?;
        if HEADER_BYTES + record.size_bytes() > limit && record.batch_bytes() > limit {
            let size_bytes = record.batch_bytes();
            let message = format!(
                "records[{at}] takes {size_bytes} bytes, and the topic's max.message.bytes is {limit}. Nothing was stored."
            );
            return Err(ApiError::new(413, message));
        }
    }
    Ok(())
}

async fn produce(
    call: &Call,
    topic: &str,
    topic_info: TopicInfo,
    records: &[Addressed],
) -> Result<Json<Produced>, ApiError> {
    let capacity = call.kafka.capacity(topic, topic_info).await?;
    check(records, capacity)?;
    let room_bytes = capacity.batch_bytes_max.saturating_sub(HEADER_BYTES).min(REST_BATCH_BYTES);
    // Records without a key stay together, and so in order.
    let for_keyless = fastrand::i32(0..topic_info.partitions.max(1));
    let mut by_partition: BTreeMap<i32, Vec<(usize, &NewRecord)>> = BTreeMap::new();
    for (at, (asked, record)) in records.iter().enumerate() {
        let for_key = || record.key.as_ref().map(|key| partition_of_key(key, topic_info.partitions as usize));
        let partition = asked.or_else(for_key).unwrap_or(for_keyless);
        by_partition.entry(partition).or_default().push((at, record));
    }
    let mut offsets = vec![Stored::default(); records.len()];
    for (partition, queue) in by_partition {
        let (topic_partition, mut rest) = (TopicPartition::new(topic, partition), &queue[..]);
        while let Some(batch) =
            rest.split_off(..batch_length(rest, room_bytes)).filter(|batch| !batch.is_empty())
        {
            let appended = call
                .kafka
                .append(&topic_partition, &Vec::from_iter(batch.iter().map(|(_, record)| *record)))
                .await;
            if let Some(denied) =
                appended.as_ref().err().filter(|refusal| refusal.code == ErrorCode::TopicAuthorizationFailed)
            {
                return Err(denied.clone().into());
            }
            for (delta, (at, _)) in (0..).zip(batch) {
                offsets[*at] = match &appended {
                    Ok(first) => Stored {
                        partition: Some(partition),
                        offset: Some(first + delta),
                        ..Default::default()
                    },
                    Err(refusal) => Stored {
                        error_code: Some(rest_kafka_code(refusal.code)),
                        error: Some(refusal.message.clone()),
                        ..Default::default()
                    },
                };
            }
        }
    }
    Ok(Json(Produced { offsets, key_schema_id: (), value_schema_id: () }))
}

/// How many records go in the next batch. A compacted topic refuses those without a key, and their
/// whole batch with them, so they do not share one with the others.
fn batch_length(queue: &[(usize, &NewRecord)], room_bytes: usize) -> usize {
    let mut size_bytes = 0;
    let fits = |(at, (_, record)): &(usize, &(usize, &NewRecord))| {
        size_bytes += record.size_bytes();
        *at == 0 || size_bytes <= room_bytes && record.key.is_some() == queue[0].1.key.is_some()
    };
    queue.iter().enumerate().take_while(fits).count()
}
