//! The Administration API's topics. Each is shown with the fields of 2017 and of today.

use std::collections::BTreeMap;
use std::time::Instant;

use axum::Json;
use axum::extract::Path;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Page, accepted};
use crate::common::configs::{
    CLEANUP_POLICY, ConfigMap, RETENTION_BYTES, RETENTION_MS, SEGMENT_BYTES, topic_key,
};
use crate::common::limits::HTTP_ADMIN_TIMEOUT_MS;
use crate::common::wire::ErrorCode;
use crate::server::broker::Refusal;
use crate::server::gateway::call::Call;
use crate::server::gateway::error::ApiError;
use crate::server::gateway::kafka::{LATEST, NewTopic, Replicas, TopicPartition};

/// Shown for every topic, beside what it overrides.
const SHOWN_KEYS: [&str; 7] = [
    CLEANUP_POLICY,
    "min.insync.replicas",
    RETENTION_BYTES,
    RETENTION_MS,
    SEGMENT_BYTES,
    "segment.index.bytes",
    "segment.ms",
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Creation {
    name: String,
    partitions: Option<i32>,
    /// Wins over `partitions`.
    partition_count: Option<i32>,
    #[serde(rename = "replicationFactor")]
    replication_factor: Option<i16>,
    configs: Option<Configs>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Update {
    new_total_partition_count: Option<i32>,
    configs: Option<Configs>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "configs must be an object such as {\"retentionMs\": 3600000}, or a list of {\"name\", \"value\"}"
)]
enum Configs {
    Listed(Vec<Config>),
    /// As in 2017, with keys in camel case.
    Keyed(BTreeMap<String, Value>),
}

#[derive(Deserialize)]
struct Config {
    name: String,
    #[serde(default)]
    value: Value,
    reset_to_default: Option<bool>,
}

#[derive(Deserialize)]
struct Truncation {
    records_to_delete: Vec<Cut>,
}

#[derive(Deserialize)]
struct Cut {
    partition: i32,
    before_offset: i64,
}

impl Configs {
    /// Kafka's keys, each with its value, or with none for the default.
    fn changes(self) -> Result<Vec<(String, Option<String>)>, ApiError> {
        let text = |value: Value| match value {
            Value::Null => None,
            Value::String(text) => Some(text),
            other => Some(other.to_string()),
        };
        let dotted = |name: &str| {
            let spell = |letter: char| {
                letter.is_ascii_uppercase().then_some('.').into_iter().chain([letter.to_ascii_lowercase()])
            };
            let key: String = name.chars().flat_map(spell).collect();
            // An unknown one is refused in the spelling that it came in.
            if topic_key(&key).is_some() { key } else { name.to_owned() }
        };
        let change = |config: Config| match (config.reset_to_default, text(config.value)) {
            (Some(true), _) => Ok((config.name, None)),
            (_, None) => Err(ApiError::new(
                422,
                format!("The config {} needs a value, or reset_to_default.", config.name),
            )),
            (_, value) => Ok((config.name, value)),
        };
        match self {
            Self::Keyed(configs) => {
                Ok(configs.into_iter().map(|(name, value)| (dotted(&name), text(value))).collect())
            }
            Self::Listed(configs) => configs.into_iter().map(change).collect(),
        }
    }
}

pub async fn list(call: Call) -> Result<Response, ApiError> {
    let topic_infos = call
        .kafka
        .topic_infos(None)
        .await?
        .into_iter()
        .map(|(name, topic_info)| (name, topic_info.partitions));
    // In this order, so that a topic which is marked meanwhile is in one of the two.
    let mut marked = BTreeMap::from_iter(call.kafka.session().space.marked_for_deletion());
    if !marked.is_empty() {
        let visible = call.kafka.replicas(&Vec::from_iter(marked.keys().cloned())).await?;
        marked.retain(|name, _| visible.contains_key(name));
    }
    let counts = BTreeMap::from_iter(topic_infos.chain(marked));
    let page = Page::of(counts.keys().cloned(), &call, "topic_filter")?;
    let configs =
        call.kafka.configs(&Vec::from_iter(page.names.iter().map(String::as_str)), &SHOWN_KEYS).await?;
    let replicas = call.kafka.replicas(&page.names).await?;
    let topics =
        page.names.iter().map(|name| show(name, counts[name], configs.get(name), replicas.get(name)));
    Ok(page.answer(topics.collect()))
}

pub async fn describe(call: Call, Path(name): Path<String>) -> Result<Json<Value>, ApiError> {
    let topic_info = call.kafka.topic_info(&name).await?;
    let configs = call.kafka.configs(&[&name], &SHOWN_KEYS).await?.remove(&name);
    let replicas = call.kafka.replicas(std::slice::from_ref(&name)).await?;
    Ok(Json(show(&name, topic_info.partitions, configs.as_ref(), replicas.get(&name))))
}

/// A topic that is being deleted has no configs and no replicas any more.
fn show(name: &str, partitions: i32, configs: Option<&ConfigMap>, replicas: Option<&Vec<Replicas>>) -> Value {
    let config = |key: &str| configs.and_then(|configs| configs.get(key));
    // Without the permission to describe configs, none is known.
    let is_known = configs.is_none_or(|configs| !configs.is_empty());
    let replicas = replicas.map_or(&[][..], Vec::as_slice);
    let assignments = replicas
        .iter()
        .enumerate()
        .map(|(id, replicas)| json!({"id": id, "brokers": {"replicas": replicas.all}}));
    json!({
        "name": name,
        "partitions": partitions,
        "retentionMs": is_known.then(|| config(RETENTION_MS).and_then(|ms| ms.parse::<i64>().ok()).unwrap_or(0)),
        "markedForDeletion": configs.is_none(),
        "replicationFactor": replicas.first().map_or(0, |replicas| replicas.all.len()),
        "cleanupPolicy": is_known.then(|| config(CLEANUP_POLICY).map_or("delete", String::as_str)),
        "configs": configs.cloned().unwrap_or_default(),
        "replicaAssignments": Vec::from_iter(assignments),
    })
}

/// Work that outlasts the wait goes on, which is all that a 202 promises.
async fn under_way(work: impl Future<Output = Result<(), Refusal>>) -> Result<(), Refusal> {
    let started = Instant::now();
    let has_waited = || started.elapsed().as_millis() >= HTTP_ADMIN_TIMEOUT_MS as u128;
    work.await.or_else(|refusal| {
        (refusal.code == ErrorCode::RequestTimedOut && has_waited()).then_some(()).ok_or(refusal)
    })
}

pub async fn create(call: Call) -> Result<Response, ApiError> {
    let asked: Creation = call.json()?;
    let partitions = asked.partition_count.or(asked.partitions).unwrap_or(1);
    if partitions < 1 {
        let message = format!("A topic needs at least 1 partition, and {partitions} were asked for.");
        return Err(Refusal::new(ErrorCode::InvalidPartitions, message).into());
    }
    let changes = asked.configs.map(Configs::changes).transpose()?.unwrap_or_default();
    let location = call.url(&["admin", "topics", &asked.name]);
    let topic = NewTopic {
        name: asked.name,
        partitions,
        replication_factor: asked.replication_factor.unwrap_or(-1),
        configs: changes.into_iter().filter_map(|(name, value)| Some((name, value?))).collect(),
    };
    under_way(call.kafka.create_topic(topic)).await?;
    Ok(([(header::LOCATION, location)], accepted()).into_response())
}

/// Both changes are checked before either is made.
pub async fn update(call: Call, Path(name): Path<String>) -> Result<Response, ApiError> {
    let (asked, topic_info) = (call.json::<Update>()?, call.kafka.topic_info(&name).await?);
    let changes = asked.configs.map(Configs::changes).transpose()?.unwrap_or_default();
    let total = asked.new_total_partition_count.filter(|count| *count != topic_info.partitions);
    let (kafka, name, changes) = (&call.kafka, name.as_str(), &changes);
    let change = |validate_only: bool| async move {
        if let Some(total) = total {
            under_way(kafka.grow_topic(name, total, validate_only)).await?;
        }
        if !changes.is_empty() {
            kafka.alter_topic(name, changes, validate_only).await?;
        }
        Ok::<(), Refusal>(())
    };
    // The broker does not report what it refuses in a dry run.
    change(true).await.inspect_err(|refusal| {
        if refusal.code == ErrorCode::PolicyViolation {
            let (session, what) = (kafka.session(), format!("changes to topic {name}"));
            session.space.report_refusal(&what, refusal, true, session.broker.now_ms());
        }
    })?;
    change(false).await?;
    Ok(accepted())
}

pub async fn delete(call: Call, Path(name): Path<String>) -> Result<Response, ApiError> {
    under_way(call.kafka.delete_topic(&name)).await?;
    Ok(accepted())
}

/// Every cut is checked before any is made.
pub async fn delete_records(call: Call, Path(name): Path<String>) -> Result<Response, ApiError> {
    let cuts = call.json::<Truncation>()?.records_to_delete;
    let topic_partitions = Vec::from_iter(cuts.iter().map(|cut| TopicPartition::new(&name, cut.partition)));
    let ends = call.kafka.offsets_at(&topic_partitions, LATEST).await?;
    for (topic_partition, Cut { partition, before_offset }) in topic_partitions.iter().zip(&cuts) {
        let end = ends.get(topic_partition).copied().unwrap_or(0);
        if !(LATEST..=end).contains(before_offset) {
            let message =
                format!("Partition {partition} ends at offset {end}, and before_offset is {before_offset}.");
            return Err(Refusal::new(ErrorCode::OffsetOutOfRange, message).into());
        }
    }
    for (topic_partition, cut) in topic_partitions.iter().zip(&cuts) {
        call.kafka.delete_records(topic_partition, cut.before_offset).await?;
    }
    Ok(accepted())
}
