//! Creating and deleting consumer instances, reading through them, and their offsets.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use axum::Json;
use axum::extract::Path;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::media::BINARY_ONLY;
use super::{ShownRecord, Version};
use crate::common::limits::{REST_NAME_BYTES_MAX, REST_READ_WAIT, REST_READ_WAIT_MAX};
use crate::server::gateway::call::Call;
use crate::server::gateway::consumer::{InstanceGuard, Options, Source};
use crate::server::gateway::error::ApiError;
use crate::server::gateway::kafka::{Budget, Commit, EARLIEST, LATEST, TopicPartition};

/// A group, and an instance's name.
pub type InstancePath = Path<(String, String)>;

#[derive(Deserialize)]
struct NewInstance {
    /// Deprecated, and what IBM's Node client sends.
    id: Option<String>,
    name: Option<String>,
    format: Option<String>,
    #[serde(rename = "auto.offset.reset")]
    reset: Option<String>,
    /// Documented as a string, but clients often send a boolean.
    #[serde(rename = "auto.commit.enable", alias = "enable.auto.commit")]
    commits: Option<Value>,
}

#[derive(Deserialize)]
pub struct Partitions {
    pub partitions: Vec<TopicPartition>,
}

/// Strict, since a commit without `offsets` commits everything that was read.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Offsets {
    pub offsets: Option<Vec<Offset>>,
}

#[derive(Deserialize)]
pub struct Offset {
    topic: String,
    partition: i32,
    offset: u64,
    metadata: Option<String>,
}

impl Offset {
    /// Leaves room for the 1 that a commit adds.
    pub fn parts(&self) -> (TopicPartition, i64) {
        (TopicPartition::new(&self.topic, self.partition), self.offset.min(i64::MAX as u64 - 1) as i64)
    }
}

impl Call {
    pub(super) fn instance(&self, Path((group, name)): &InstancePath) -> Result<InstanceGuard, ApiError> {
        self.space.instances.acquire(&self.kafka, group, name)
    }
}

fn invalid(message: &str) -> ApiError {
    ApiError::new(42204, format!("Invalid consumer configuration: {message}"))
}

pub async fn create(call: Call, Path(group): Path<String>) -> Result<Json<Value>, ApiError> {
    let asked: NewInstance = call.json()?;
    let name = asked.id.or(asked.name).unwrap_or_else(|| format!("rest-consumer-{}", uuid::Uuid::new_v4()));
    if [&group, &name].iter().any(|name| !(1..=REST_NAME_BYTES_MAX).contains(&name.len())) {
        return Err(invalid(&format!(
            "the names of a group and of an instance must have 1 to {REST_NAME_BYTES_MAX} bytes."
        )));
    }
    if let Some(format) = asked.format.filter(|format| !format.eq_ignore_ascii_case("binary")) {
        return Err(invalid(&format!("the format is '{format}'. {BINARY_ONLY}")));
    }
    let reset_to = match asked.reset.map(|word| word.to_ascii_lowercase()).as_deref() {
        Some("smallest" | "earliest") => EARLIEST,
        Some("largest" | "latest") | None => LATEST,
        Some(other) => {
            return Err(invalid(&format!(
                "auto.offset.reset is '{other}'. Use smallest, earliest, largest or latest."
            )));
        }
    };
    let auto_commits =
        match asked.commits.map(|value| value.to_string().trim_matches('"').to_ascii_lowercase()) {
            Some(word) => word
                .parse()
                .map_err(|_| invalid(&format!("auto.commit.enable is '{word}'. Use true or false.")))?,
            None => call.version() == Version::V2,
        };
    call.space.instances.create(&call.kafka, &group, &name, Options { reset_to, auto_commits })?;
    Ok(Json(json!({"instance_id": name, "base_uri": call.url(&["consumers", &group, "instances", &name])})))
}

pub async fn delete(call: Call, path: InstancePath) -> Result<StatusCode, ApiError> {
    call.instance(&path)?.close().await;
    Ok(StatusCode::NO_CONTENT)
}

/// v1's read, whose first use subscribes.
pub async fn read_topic(
    call: Call,
    Path((group, name, topic)): Path<(String, String, String)>,
) -> Result<Json<Vec<ShownRecord>>, ApiError> {
    let instance = call.instance(&Path((group, name)))?;
    call.kafka.topic_info(&topic).await?;
    match instance.source() {
        Source::Nothing => instance.set_source(Source::Topics([topic].into())).await?,
        Source::Topics(topics) if topics.iter().eq([&topic]) => {}
        _ => {
            let message = "Consumer cannot subscribe to the specified topic because it has already subscribed to other topics.";
            return Err(ApiError::new(40901, message));
        }
    }
    records(&call, &instance, Version::V1).await
}

pub async fn read(call: Call, path: InstancePath) -> Result<Json<Vec<ShownRecord>>, ApiError> {
    records(&call, &call.instance(&path)?, Version::V2).await
}

/// As in Confluent's proxy, a negative number stands for the default.
async fn records(
    call: &Call,
    instance: &InstanceGuard,
    version: Version,
) -> Result<Json<Vec<ShownRecord>>, ApiError> {
    let given =
        |name| Ok::<_, ApiError>(call.number::<i64>(name)?.and_then(|number| usize::try_from(number).ok()));
    let wait = given("timeout")?
        .map_or(REST_READ_WAIT, |ms| Duration::from_millis(ms as u64).min(REST_READ_WAIT_MAX));
    let read = instance.read(Budget::new(given("max_bytes")?, None), wait).await?;
    let shown = read.into_iter().flat_map(|(topic_partition, records)| {
        records.into_iter().map(move |record| ShownRecord::new(&topic_partition, record, version))
    });
    Ok(Json(shown.collect()))
}

/// Each offset, sent or answered, is that of the last record read. The group stores the next one.
pub async fn commit(call: Call, path: InstancePath) -> Result<Json<Value>, ApiError> {
    let (instance, asked) = (call.instance(&path)?, call.json::<Offsets>()?);
    instance.wait_until_settled().await?;
    let committed = match asked.offsets {
        None => instance.commit_positions(false).await?,
        Some(offsets) => {
            let commits = BTreeMap::from_iter(offsets.iter().map(|asked| {
                let (topic_partition, offset) = asked.parts();
                (
                    topic_partition,
                    Commit { offset: offset + 1, metadata: asked.metadata.clone().unwrap_or_default() },
                )
            }));
            call.check_exist(commits.keys()).await?;
            // An instance rejoins by itself, so the broker cannot tell a commit from before a rebalance.
            if matches!(instance.source(), Source::Topics(_) | Source::Pattern(_)) {
                instance.check_assigned(commits.keys())?;
            }
            instance.commit(&commits).await?;
            offsets.iter().map(Offset::parts).collect()
        }
    };
    let show = |(topic_partition, offset): (TopicPartition, i64)| {
        json!({
            "topic": topic_partition.topic,
            "partition": topic_partition.partition,
            "consumed": offset,
            "committed": offset,
        })
    };
    Ok(Json(committed.into_iter().map(show).collect()))
}

/// Without a body, which many clients cannot send with GET, all of the group's offsets.
pub async fn committed(call: Call, path: InstancePath) -> Result<Json<Value>, ApiError> {
    #[derive(Deserialize)]
    struct Asked {
        partitions: Option<BTreeSet<TopicPartition>>,
    }
    let (instance, asked) = (call.instance(&path)?, call.json::<Asked>()?);
    let committed = instance.committed().await?;
    let topic_partitions = asked.partitions.unwrap_or_else(|| committed.keys().cloned().collect());
    let offsets = topic_partitions.iter().filter_map(|topic_partition| {
        let Commit { offset, metadata } = committed.get(topic_partition)?;
        Some(json!({
            "topic": topic_partition.topic,
            "partition": topic_partition.partition,
            "offset": offset,
            "metadata": metadata,
        }))
    });
    Ok(Json(json!({"offsets": Vec::from_iter(offsets)})))
}
