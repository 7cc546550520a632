//! CreateTopics.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use super::{Call, repeated};
use crate::broker::Refusal;
use crate::broker::admin::{AdminManager, NewTopic};
use crate::configs::Entry;
use crate::wire::messages::create_topics_request::{CreatableTopic, CreateTopicsRequestData};
use crate::wire::messages::create_topics_response::*;
use crate::wire::text;

pub const VERSIONS: RangeInclusive<i16> = 0..=7;

pub fn handle(call: &Call<'_>, request: CreateTopicsRequestData) -> CreateTopicsResponseData {
    let admin = call.admin().validate_only(request.validate_only);
    let twice = repeated(request.topics.iter().map(|topic| &topic.name));
    let mut answered = HashSet::new();
    let topics = request.topics.iter().filter(|topic| answered.insert(&topic.name)).map(|topic| {
        let result = match twice.contains(&topic.name) {
            true => Err(Refusal::invalid_request("Duplicate topic name.")),
            false => create(&admin, topic),
        };
        let (error_code, error_message) = Refusal::fields(&result);
        CreatableTopicResult {
            name: topic.name.clone(),
            error_code,
            error_message,
            ..result.unwrap_or_default()
        }
    });
    CreateTopicsResponseData { topics: topics.collect(), ..Default::default() }
}

fn create(admin: &AdminManager<'_>, asked: &CreatableTopic) -> Result<CreatableTopicResult, Refusal> {
    let topic = admin.create_topic(NewTopic {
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
    })?;
    let config = |entry: Entry| CreatableTopicConfigs {
        name: text(entry.name),
        value: entry.value.map(text),
        read_only: entry.read_only,
        config_source: entry.source as i8,
        is_sensitive: entry.sensitive,
        ..Default::default()
    };
    Ok(CreatableTopicResult {
        topic_id: topic.id.into(),
        num_partitions: topic.record.partitions,
        replication_factor: topic.record.replication_factor,
        configs: Some(admin.topic_configs(&topic).into_iter().map(config).collect()),
        ..Default::default()
    })
}
