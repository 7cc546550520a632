//! What a v2 consumer instance reads, and from where.

use std::collections::BTreeSet;

use axum::Json;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::consumers::{InstancePath, Offset, Offsets, Partitions};
use crate::common::limits::{REST_NAME_BYTES_MAX, REST_SOURCES_MAX};
use crate::server::gateway::call::{Call, pattern};
use crate::server::gateway::consumer::Source;
use crate::server::gateway::error::ApiError;
use crate::server::gateway::kafka::{EARLIEST, LATEST};

type Done = Result<StatusCode, ApiError>;

#[derive(Deserialize)]
struct Subscription {
    topics: Option<BTreeSet<String>>,
    topic_pattern: Option<String>,
}

pub async fn topics(call: Call, path: InstancePath) -> Result<Json<Value>, ApiError> {
    Ok(Json(json!({"topics": call.instance(&path)?.topics()})))
}

pub async fn subscribe(call: Call, path: InstancePath) -> Done {
    let (instance, asked) = (call.instance(&path)?, call.json::<Subscription>()?);
    let is_name = |name: &String| (1..=REST_NAME_BYTES_MAX).contains(&name.len());
    let source = match (asked.topics, asked.topic_pattern) {
        (Some(topics), None) if topics.is_empty() => Source::Nothing,
        (Some(topics), None) if topics.len() <= REST_SOURCES_MAX && topics.iter().all(is_name) => {
            Source::Topics(topics)
        }
        (Some(_), None) => {
            let message = format!(
                "A subscription has at most {REST_SOURCES_MAX} topics, with names of 1 to {REST_NAME_BYTES_MAX} bytes."
            );
            return Err(ApiError::new(422, message));
        }
        (None, Some(text)) => Source::Pattern(pattern(&text, 422)?),
        (Some(_), Some(_)) => {
            return Err(ApiError::new(40903, "Illegal state: give topics or topic_pattern, not both."));
        }
        (None, None) => return Err(ApiError::new(422, "The body needs topics or topic_pattern.")),
    };
    instance.set_source(source).await.map(|()| StatusCode::NO_CONTENT)
}

pub async fn unsubscribe(call: Call, path: InstancePath) -> Done {
    call.instance(&path)?.set_source(Source::Nothing).await.map(|()| StatusCode::NO_CONTENT)
}

pub async fn partitions(call: Call, path: InstancePath) -> Result<Json<Value>, ApiError> {
    Ok(Json(json!({"partitions": call.instance(&path)?.partitions()})))
}

pub async fn assign(call: Call, path: InstancePath) -> Done {
    let (instance, asked) = (call.instance(&path)?, call.json::<Partitions>()?);
    call.check_exist(asked.partitions.iter()).await?;
    let topic_partitions = BTreeSet::from_iter(asked.partitions);
    let source =
        if topic_partitions.is_empty() { Source::Nothing } else { Source::Partitions(topic_partitions) };
    instance.set_source(source).await.map(|()| StatusCode::NO_CONTENT)
}

pub async fn seek(call: Call, path: InstancePath) -> Done {
    let (instance, asked) = (call.instance(&path)?, call.json::<Offsets>()?);
    let offsets = asked.offsets.ok_or_else(|| ApiError::new(422, "The body needs offsets."))?;
    instance.wait_until_settled().await?;
    instance.seek(&offsets.iter().map(Offset::parts).collect()).map(|()| StatusCode::NO_CONTENT)
}

pub async fn seek_to_beginning(call: Call, path: InstancePath) -> Done {
    seek_to(&call, &path, EARLIEST).await
}

pub async fn seek_to_end(call: Call, path: InstancePath) -> Done {
    seek_to(&call, &path, LATEST).await
}

/// As in Kafka's consumer, no partitions stands for all that are assigned.
async fn seek_to(call: &Call, path: &InstancePath, edge: i64) -> Done {
    let (instance, asked) = (call.instance(path)?, call.json::<Partitions>()?);
    instance.wait_until_settled().await?;
    let topic_partitions = if asked.partitions.is_empty() { instance.partitions() } else { asked.partitions };
    instance.check_assigned(topic_partitions.iter())?;
    instance.seek(&call.kafka.offsets_at(&topic_partitions, edge).await?).map(|()| StatusCode::NO_CONTENT)
}
