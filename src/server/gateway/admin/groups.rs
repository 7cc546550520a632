//! The Administration API's consumer groups.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::Path;
use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Page, accepted};
use crate::server::gateway::call::Call;
use crate::server::gateway::error::ApiError;
use crate::server::gateway::kafka::{EARLIEST, LATEST, Member, TopicPartition};

#[derive(Deserialize)]
struct Reset {
    /// Without one, every topic that the group has committed in.
    topic: Option<String>,
    mode: Mode,
    value: Option<String>,
    /// Otherwise the answer only shows what would be done.
    execute: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Earliest,
    Latest,
    Datetime,
}

pub async fn list(call: Call) -> Result<Response, ApiError> {
    let page = Page::of(call.kafka.group_ids().await?, &call, "group_filter")?;
    Ok(page.answer(json!(page.names)))
}

pub async fn describe(call: Call, Path(id): Path<String>) -> Result<Json<Value>, ApiError> {
    let (group, committed) = (call.kafka.group(&id).await?, call.kafka.committed(&id).await?);
    let found = call.kafka.each_offset_at(&Vec::from_iter(committed.keys().cloned()), LATEST).await?;
    // An offline partition has no known end.
    let ends = BTreeMap::from_iter(found.into_iter().flatten());
    let members = group.members.iter().map(|member| {
        json!({"consumer_id": member.id, "client_id": member.client_id, "host": member.host, "assignments": member.partitions})
    });
    let offsets = committed.iter().map(|(topic_partition, commit)| {
        json!({
            "topic": topic_partition.topic,
            "partition": topic_partition.partition,
            "current_offset": commit.offset,
            "end_offset": ends.get(topic_partition),
        })
    });
    Ok(Json(
        json!({"group_id": id, "state": group.state, "members": Vec::from_iter(members), "offsets": Vec::from_iter(offsets)}),
    ))
}

pub async fn reset(call: Call, Path(id): Path<String>) -> Result<Json<Value>, ApiError> {
    let asked: Reset = call.json()?;
    let timestamp = match asked.mode {
        Mode::Earliest => EARLIEST,
        Mode::Latest => LATEST,
        Mode::Datetime => epoch_ms(asked.value.as_deref().unwrap_or_default())?,
    };
    call.kafka.group(&id).await?;
    let topic_partitions: Vec<TopicPartition> = match asked.topic.filter(|topic| !topic.is_empty()) {
        Some(topic) => (0..call.kafka.topic_info(&topic).await?.partitions)
            .map(|index| TopicPartition::new(&topic, index))
            .collect(),
        None => call.kafka.committed(&id).await?.into_keys().collect(),
    };
    // Where no record is that new, the next one will be.
    let mut offsets = call.kafka.offsets_at(&topic_partitions, LATEST).await?;
    offsets.extend(call.kafka.offsets_at(&topic_partitions, timestamp).await?);
    if asked.execute == Some(true) {
        let commits = offsets
            .iter()
            .map(|(topic_partition, offset)| (topic_partition.clone(), (*offset).into()))
            .collect();
        call.kafka.commit(&id, &Member::default(), &commits).await?;
    }
    let show = |(topic_partition, offset): (&TopicPartition, &i64)| {
        json!({
            "topic": topic_partition.topic,
            "partition": topic_partition.partition,
            "offset": offset,
        })
    };
    Ok(Json(offsets.iter().map(show).collect()))
}

pub async fn delete(call: Call, Path(id): Path<String>) -> Result<Response, ApiError> {
    call.kafka.delete_group(&id).await?;
    Ok(accepted())
}

fn epoch_ms(text: &str) -> Result<i64, ApiError> {
    let time = text.parse::<jiff::Timestamp>();
    time.map(|time| time.as_millisecond().max(0)).map_err(|_| {
        ApiError::new(422, format!("value is '{text}', but must be a time such as 2026-01-31T12:00:00Z."))
            .with_summary("The value is not a time")
    })
}
