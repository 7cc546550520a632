//! CreateTopics.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{Call, distinct, off_runtime, repeated};
use crate::common::configs::{ConfigMap, Entry};
use crate::common::wire::messages::create_topics_request::{CreatableTopic, CreateTopicsRequestData};
use crate::common::wire::messages::create_topics_response::*;
use crate::common::wire::text;
use crate::server::broker::Refusal;
use crate::server::broker::access::{Permission, ResourceKind};
use crate::server::broker::admin::{NewTopic, Unfinished};
use crate::server::broker::topic::Topic;

pub const VERSIONS: RangeInclusive<i16> = 0..=7;
const CONFIGS_FROM: i16 = 5;

pub async fn handle(call: &Call<'_>, request: CreateTopicsRequestData) -> CreateTopicsResponseData {
    let (admin, deadline) =
        (call.admin().validate_only(request.validate_only), call.deadline(request.timeout_ms));
    let twice = repeated(request.topics.iter().map(|topic| &topic.name));
    let asked = distinct(request.topics.iter().collect(), |topic| topic.name.clone());
    let accept = |topic: &&CreatableTopic| {
        if twice.contains(&topic.name) {
            Err(Refusal::invalid_request("Duplicate topic name."))
        } else {
            call.require_on_topic_or_cluster(Permission::Create, topic.name.as_str())?;
            call.fault_on(topic.name.as_str()).and_then(|()| admin.create_topic(new_topic(topic)))
        }
    };
    let accepted: Vec<Result<Arc<Unfinished>, Refusal>> = off_runtime(|| asked.iter().map(accept).collect());
    if !request.validate_only {
        call.start(deadline, accepted.iter().flatten());
    }
    let (mut topics, mut known) = (Vec::new(), KnownConfigs::new());
    for (asked, mut result) in asked.into_iter().zip(accepted) {
        if let (Ok(creation), false) = (result.clone(), request.validate_only) {
            result = deadline.wait_for(&creation).await.map(|()| creation);
        }
        let (error_code, error_message) = call.topic_result_fields(&result);
        let details = result.ok().filter(|_| call.version >= CONFIGS_FROM);
        let details = details.map(|creation| describe(call, &creation.topic, &mut known)).unwrap_or_default();
        topics.push(CreatableTopicResult { name: asked.name.clone(), error_code, error_message, ..details });
    }
    CreateTopicsResponseData { topics, ..Default::default() }
}

fn new_topic(asked: &CreatableTopic) -> NewTopic {
    NewTopic {
        name: asked.name.to_string(),
        partitions: Some(asked.num_partitions).filter(|count| *count != -1),
        replication_factor: Some(asked.replication_factor).filter(|factor| *factor != -1),
        assignments: asked
            .assignments
            .iter()
            .map(|assignment| (assignment.partition_index, assignment.broker_ids.clone()))
            .collect(),
        configs: asked
            .configs
            .iter()
            .map(|config| (config.name.to_string(), config.value.as_ref().map(ToString::to_string)))
            .collect(),
    }
}

/// The topics of one request mostly have the same overrides, and so the same configs.
type KnownConfigs = BTreeMap<ConfigMap, Vec<CreatableTopicConfigs>>;

fn describe(call: &Call<'_>, topic: &Topic, known: &mut KnownConfigs) -> CreatableTopicResult {
    if !call.may(Permission::DescribeConfigs, (ResourceKind::Topic, &topic.record.name)) {
        let topic_config_error_code = ResourceKind::Topic.error().code();
        return CreatableTopicResult {
            topic_id: topic.id.into(),
            topic_config_error_code,
            ..Default::default()
        };
    }
    let config = |entry: Entry| CreatableTopicConfigs {
        name: text(entry.name),
        value: entry.value.map(text),
        read_only: entry.read_only,
        config_source: entry.source as i8,
        is_sensitive: entry.sensitive,
        ..Default::default()
    };
    let configs = known
        .entry(topic.record.overrides.configs.clone())
        .or_insert_with(|| call.admin().topic_configs(topic, call.node()).into_iter().map(config).collect());
    CreatableTopicResult {
        topic_id: topic.id.into(),
        num_partitions: topic.record.partitions,
        replication_factor: topic.record.replication_factor,
        configs: Some(configs.clone()),
        ..Default::default()
    }
}
