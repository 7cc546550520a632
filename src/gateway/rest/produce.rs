//! Producing over REST. The whole request is checked before any of it is stored.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::Path;
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::check_partition;
use super::media::BINARY_ONLY;
use crate::broker::Refusal;
use crate::gateway::call::Call;
use crate::gateway::error::{ApiError, rest_kafka_code};
use crate::gateway::kafka::{NewRecord, NewTopic, Shape, TopicPartition};
use crate::limits::{REST_BATCH_BYTES, REST_RECORDS_MAX};
use crate::wire::ErrorCode;
use crate::wire::partitioner::partition_of_key;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);
const MESSAGE_BYTES_KEY: &str = "max.message.bytes";

#[derive(Deserialize)]
struct Body {
    records: Vec<SentRecord>,
    key_schema: Option<Value>,
    key_schema_id: Option<Value>,
    value_schema: Option<Value>,
    value_schema_id: Option<Value>,
}

/// Strict, since a misspelled `value` would store a tombstone.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SentRecord {
    key: Option<Value>,
    value: Option<Value>,
    partition: Option<i32>,
}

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
    let shape = match call.kafka.shape_for_writing(&topic).await {
        Err(refusal) => return Err(explain(&call, &topic, refusal).await.into()),
        Ok(shape) => shape,
    };
    produce(&call, &topic, shape, &records).await
}

pub async fn to_partition(
    call: Call,
    Path((topic, partition)): Path<(String, i32)>,
) -> Result<Json<Produced>, ApiError> {
    let records = Vec::from_iter(parse(&call)?.into_iter().map(|(_, record)| (Some(partition), record)));
    produce(&call, &topic, call.kafka.shape(&topic).await?, &records).await
}

/// Metadata has no place for the reason why a topic was not created, and CreateTopics has.
async fn explain(call: &Call, topic: &str, refusal: Refusal) -> Refusal {
    if refusal.code == ErrorCode::UnknownTopicOrPartition {
        return Refusal::new(refusal.code, "Topic not found.");
    }
    let asked = NewTopic {
        name: topic.to_owned(),
        partitions: -1,
        replication_factor: -1,
        configs: Default::default(),
    };
    call.kafka
        .create_topic(asked, true)
        .await
        .err()
        .filter(|reason| reason.code == refusal.code)
        .unwrap_or(refusal)
}

/// Each record, with the partition that it asks for.
fn parse(call: &Call) -> Result<Vec<(Option<i32>, NewRecord)>, ApiError> {
    let body: Body = call.json()?;
    if [body.key_schema, body.key_schema_id, body.value_schema, body.value_schema_id]
        .iter()
        .any(Option::is_some)
    {
        return Err(ApiError::new(422, format!("The body has a schema. {BINARY_ONLY}")));
    }
    if !(1..=REST_RECORDS_MAX).contains(&body.records.len()) {
        let message =
            format!("records has {} entries, where 1 to {REST_RECORDS_MAX} are allowed.", body.records.len());
        return Err(ApiError::new(422, message));
    }
    let record = |(at, sent): (usize, SentRecord)| {
        let decode = |name: &str, field: Option<Value>| match field {
            None => Ok(None),
            Some(Value::String(text)) => {
                // MIME encoders, and the base64 command, break their lines.
                let bytes = BASE64.decode(text.replace(['\r', '\n'], ""));
                bytes.map(Some).map_err(|error| {
                    let reason = error.to_string();
                    ApiError::new(
                        422,
                        format!("records[{at}].{name} is not base64: {}.", reason.trim_end_matches('.')),
                    )
                })
            }
            Some(_) => {
                Err(ApiError::new(422, format!("records[{at}].{name} is not a string. {BINARY_ONLY}")))
            }
        };
        Ok((sent.partition, NewRecord { key: decode("key", sent.key)?, value: decode("value", sent.value)? }))
    };
    body.records.into_iter().enumerate().map(record).collect()
}

async fn produce(
    call: &Call,
    topic: &str,
    shape: Shape,
    records: &[(Option<i32>, NewRecord)],
) -> Result<Json<Produced>, ApiError> {
    check_sizes(call, topic, records).await?;
    // Records without a key stay together, and so in order.
    let for_keyless = fastrand::i32(0..shape.partitions.max(1));
    let mut by_partition: BTreeMap<i32, Vec<(usize, &NewRecord)>> = BTreeMap::new();
    for (at, (asked, record)) in records.iter().enumerate() {
        let for_key = || record.key.as_ref().map(|key| partition_of_key(key, shape.partitions as usize));
        let partition = asked.or_else(for_key).unwrap_or(for_keyless);
        check_partition(shape, partition)?;
        by_partition.entry(partition).or_default().push((at, record));
    }
    let mut offsets = vec![Stored::default(); records.len()];
    for (partition, queue) in by_partition {
        let (place, mut rest) = (TopicPartition::new(topic, partition), &queue[..]);
        while let Some(batch) = rest.split_off(..batch_length(rest)).filter(|batch| !batch.is_empty()) {
            let appended =
                call.kafka.append(&place, &Vec::from_iter(batch.iter().map(|(_, record)| *record))).await;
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
fn batch_length(queue: &[(usize, &NewRecord)]) -> usize {
    let mut size_bytes = 0;
    let fits = |(at, (_, record)): &(usize, &(usize, &NewRecord))| {
        size_bytes += record.size_bytes();
        *at == 0 || size_bytes <= REST_BATCH_BYTES && record.key.is_some() == queue[0].1.key.is_some()
    };
    queue.iter().enumerate().take_while(fits).count()
}

async fn check_sizes(call: &Call, topic: &str, records: &[(Option<i32>, NewRecord)]) -> Result<(), ApiError> {
    let largest =
        records.iter().map(|(_, record)| record).enumerate().max_by_key(|(_, record)| record.size_bytes());
    let Some((at, record)) = largest.filter(|(_, record)| record.size_bytes() > REST_BATCH_BYTES) else {
        return Ok(());
    };
    let configs = call.kafka.configs(&[topic], &[MESSAGE_BYTES_KEY]).await?.remove(topic).unwrap_or_default();
    let (size_bytes, limit) =
        (record.batch_bytes(), configs.get(MESSAGE_BYTES_KEY).and_then(|limit| limit.parse().ok()));
    match limit.filter(|limit: &usize| size_bytes > *limit) {
        Some(limit) => Err(ApiError::new(
            413,
            format!(
                "records[{at}] takes {size_bytes} bytes, and the topic's {MESSAGE_BYTES_KEY} is {limit}. Nothing was stored."
            ),
        )),
        None => Ok(()),
    }
}
