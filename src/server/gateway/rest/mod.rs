//! The Kafka REST API, v1 and v2, in the binary embedded format. The two share their paths, or
//! use different ones, so each route is served whichever version the media type names.

mod consumers;
mod media;
mod produce;
mod produce_body;
mod subscriptions;
mod topics;

use axum::routing::{delete, get, post};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

use super::call::Call;
use super::error::ApiError;
use super::kafka::{Record, TopicPartition};
pub use media::{Version, answer_type, check_media_types};

pub fn routes() -> Router {
    let instance = Router::new()
        .route("/", delete(consumers::delete))
        .route("/topics/{topic}", get(consumers::read_topic))
        .route("/records", get(consumers::read))
        .route("/offsets", get(consumers::committed).post(consumers::commit))
        .route(
            "/subscription",
            get(subscriptions::topics).post(subscriptions::subscribe).delete(subscriptions::unsubscribe),
        )
        .route("/assignments", get(subscriptions::partitions).post(subscriptions::assign))
        .route("/positions", post(subscriptions::seek))
        .route("/positions/beginning", post(subscriptions::seek_to_beginning))
        .route("/positions/end", post(subscriptions::seek_to_end));
    Router::new()
        .route("/", get(async || Json(serde_json::json!({}))))
        .route("/brokers", get(topics::brokers))
        .route("/topics", get(topics::list))
        .route("/topics/{topic}", get(topics::describe).post(produce::to_topic))
        .route("/topics/{topic}/partitions", get(topics::partitions))
        .route("/topics/{topic}/partitions/{partition}", get(topics::partition).post(produce::to_partition))
        .route("/topics/{topic}/partitions/{partition}/messages", get(topics::messages))
        .route("/consumers/{group}", post(consumers::create))
        .nest("/consumers/{group}/instances/{instance}", instance)
}

#[derive(Serialize)]
struct ShownRecord {
    /// Only in v2: IBM's tests expect exactly the other four fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    topic: Option<String>,
    key: Option<String>,
    value: Option<String>,
    partition: i32,
    offset: i64,
}

impl ShownRecord {
    fn new(topic_partition: &TopicPartition, record: Record, version: Version) -> Self {
        let encode = |bytes: Vec<u8>| BASE64_STANDARD.encode(bytes);
        Self {
            topic: (version == Version::V2).then(|| topic_partition.topic.clone()),
            key: record.key.map(encode),
            value: record.value.map(encode),
            partition: topic_partition.partition,
            offset: record.offset,
        }
    }
}

fn check_partition(count: i32, partition: i32) -> Result<(), ApiError> {
    if (0..count).contains(&partition) { Ok(()) } else { Err(ApiError::new(40402, "Partition not found.")) }
}

impl Call {
    fn version(&self) -> Version {
        match self.dialect {
            super::error::Dialect::Rest(version) => version,
            _ => Version::V1,
        }
    }

    async fn check_exist(
        &self,
        topic_partitions: impl Iterator<Item = &TopicPartition> + Clone,
    ) -> Result<(), ApiError> {
        let names =
            Vec::from_iter(topic_partitions.clone().map(|topic_partition| topic_partition.topic.clone()));
        let topic_infos = self.kafka.topic_infos(Some(&names)).await?;
        topic_partitions.into_iter().try_for_each(|topic_partition| {
            let topic_info = topic_infos
                .get(&topic_partition.topic)
                .ok_or_else(|| ApiError::new(40401, "Topic not found."))?;
            check_partition(topic_info.partitions, topic_partition.partition)
        })
    }
}
