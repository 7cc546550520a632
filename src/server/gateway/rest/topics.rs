//! The REST API's view of topics and partitions, and reading without a consumer instance.

use std::time::Duration;

use axum::Json;
use axum::extract::Path;
use serde_json::{Value, json};

use super::{ShownRecord, check_partition};
use crate::server::gateway::call::Call;
use crate::server::gateway::error::ApiError;
use crate::server::gateway::kafka::{Budget, Cursor, EARLIEST, Replicas, TopicPartition};

pub async fn brokers(call: Call) -> Result<Json<Value>, ApiError> {
    Ok(Json(json!({"brokers": call.kafka.broker_ids().await?})))
}

pub async fn list(call: Call) -> Result<Json<Vec<String>>, ApiError> {
    Ok(Json(call.kafka.topic_infos(None).await?.into_keys().collect()))
}

pub async fn describe(call: Call, Path(name): Path<String>) -> Result<Json<Value>, ApiError> {
    let partitions = show_partitions(&call, &name).await?;
    let configs = call.kafka.configs(&[&name], &[]).await?.remove(&name).unwrap_or_default();
    Ok(Json(json!({"name": name, "configs": configs, "partitions": partitions})))
}

pub async fn partitions(call: Call, Path(name): Path<String>) -> Result<Json<Value>, ApiError> {
    Ok(Json(show_partitions(&call, &name).await?.into()))
}

pub async fn partition(
    call: Call,
    Path((name, partition)): Path<(String, i32)>,
) -> Result<Json<Value>, ApiError> {
    let mut partitions = show_partitions(&call, &name).await?;
    check_partition(partitions.len() as i32, partition)?;
    Ok(Json(partitions.swap_remove(partition as usize)))
}

pub async fn messages(
    call: Call,
    Path((name, partition)): Path<(String, i32)>,
) -> Result<Json<Vec<ShownRecord>>, ApiError> {
    let (topic_info, topic_partition) =
        (call.kafka.topic_info(&name).await?, TopicPartition::new(name, partition));
    check_partition(topic_info.partitions, partition)?;
    let offset = match call.number("offset")? {
        Some(offset) => offset,
        None => call
            .kafka
            .offsets_at(std::slice::from_ref(&topic_partition), EARLIEST)
            .await?
            .remove(&topic_partition)
            .unwrap_or(0),
    };
    let mut cursor = Cursor { topic_id: topic_info.id, partition, offset };
    let (mut budget, mut shown) = (Budget::new(None, Some(call.number("count")?.unwrap_or(1))), Vec::new());
    loop {
        let from = cursor;
        for batches in call.kafka.fetch(&[from], &budget, Duration::ZERO).await? {
            let records = cursor.take(&batches?, &mut budget)?;
            shown.extend(
                records.into_iter().map(|record| ShownRecord::new(&topic_partition, record, call.version())),
            );
        }
        if budget.is_spent() || cursor == from {
            return Ok(Json(shown));
        }
    }
}

async fn show_partitions(call: &Call, name: &str) -> Result<Vec<Value>, ApiError> {
    call.kafka.topic_info(name).await?;
    let show = |(partition, Replicas { leader, all, in_sync }): (usize, Replicas)| {
        let replicas = all
            .iter()
            .map(|id| json!({"broker": id, "leader": *id == leader, "in_sync": in_sync.contains(id)}));
        json!({"partition": partition, "leader": leader, "replicas": Vec::from_iter(replicas)})
    };
    Ok(call.kafka.replicas(&[name.to_owned()]).await?.into_values().flatten().enumerate().map(show).collect())
}
