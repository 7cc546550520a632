//! Listing, creating, changing and deleting topics.

use std::collections::BTreeMap;

use super::{Kafka, outcome, sole};
use crate::common::configs::{ConfigMap, Source};
use crate::common::limits::HTTP_ADMIN_TIMEOUT_MS;
use crate::common::wire::messages::create_partitions_request::{
    CreatePartitionsRequestData, CreatePartitionsTopic,
};
use crate::common::wire::messages::create_topics_request::{
    CreatableTopic, CreatableTopicConfig, CreateTopicsRequestData,
};
use crate::common::wire::messages::create_topics_response::CreatableTopicResult;
use crate::common::wire::messages::delete_topics_request::DeleteTopicsRequestData;
use crate::common::wire::messages::describe_configs_request::{
    DescribeConfigsRequestData, DescribeConfigsResource,
};
use crate::common::wire::messages::incremental_alter_configs_request::{
    AlterConfigsResource, AlterableConfig, IncrementalAlterConfigsRequestData,
};
use crate::common::wire::messages::metadata_request::{MetadataRequestData, MetadataRequestTopic};
use crate::common::wire::{ErrorCode, KafkaString, KafkaUuid, text};
use crate::server::broker::Refusal;

const TOPIC_RESOURCE: i8 = 2;
const MESSAGE_BYTES_KEY: &str = "max.message.bytes";
const SET: i8 = 0;
const DELETE: i8 = 1;

#[derive(Clone, Copy, PartialEq)]
pub struct TopicInfo {
    pub id: KafkaUuid,
    pub partitions: i32,
    pub is_internal: bool,
}

/// Where one partition lies.
pub struct Replicas {
    /// -1 while the partition is offline.
    pub leader: i32,
    pub all: Vec<i32>,
    pub in_sync: Vec<i32>,
}

/// By topic name.
pub type TopicInfos = BTreeMap<String, TopicInfo>;

/// The limits that a write to a topic must meet.
#[derive(Clone, Copy)]
pub struct Capacity {
    pub partitions: i32,
    pub batch_bytes_max: usize,
}

pub struct NewTopic {
    pub name: String,
    pub partitions: i32,
    pub replication_factor: i16,
    pub configs: ConfigMap,
}

impl Capacity {
    fn new(partitions: i32, message_bytes: Option<KafkaString>) -> Self {
        let batch_bytes_max =
            message_bytes.and_then(|value| value.as_str().parse().ok()).unwrap_or(usize::MAX);
        Self { partitions, batch_bytes_max }
    }
}

impl Kafka {
    /// Those of the named topics that exist, or else all.
    pub async fn topic_infos(&self, names: Option<&[String]>) -> Result<TopicInfos, Refusal> {
        let mut topic_infos = TopicInfos::new();
        for (name, found) in self.metadata(names, false).await? {
            match found {
                Ok(topic_info) => {
                    topic_infos.insert(name, topic_info);
                }
                Err(refusal) if is_missing(refusal.code) => {}
                Err(refusal) => return Err(refusal),
            }
        }
        Ok(topic_infos)
    }

    pub async fn topic_info(&self, name: &str) -> Result<TopicInfo, Refusal> {
        let found = self.topic_infos(Some(&[name.to_owned()])).await?.into_values().next();
        found.ok_or_else(|| Refusal::new(ErrorCode::UnknownTopicOrPartition, "Topic not found."))
    }

    /// The brokers that are up.
    pub async fn broker_ids(&self) -> Result<Vec<i32>, Refusal> {
        let response = self.0.call(12, &metadata_request(Some(&[]), false)).await?;
        Ok(response.brokers.iter().map(|broker| broker.node_id).collect())
    }

    /// By topic, in the order of its partitions. A topic that has gone has none, and one that the client may not
    /// describe is left out.
    pub async fn replicas(&self, names: &[String]) -> Result<BTreeMap<String, Vec<Replicas>>, Refusal> {
        let topics = self.0.call(12, &metadata_request(Some(names), false)).await?.topics.into_iter();
        let known = topics
            .filter(|topic| topic.error_code != ErrorCode::TopicAuthorizationFailed.code())
            .map(|topic| {
                let partitions = topic.partitions.into_iter().map(|partition| Replicas {
                    leader: partition.leader_id,
                    all: partition.replica_nodes,
                    in_sync: partition.isr_nodes,
                });
                (topic.name.unwrap_or_default().to_string(), partitions.collect())
            });
        Ok(known.collect())
    }

    /// Creates a missing topic if the broker does that for producers.
    pub async fn topic_info_for_writing(&self, name: &str) -> Result<TopicInfo, Refusal> {
        let names = [name.to_owned()];
        match sole(self.metadata(Some(&names), true).await?)?.1 {
            // The reply that starts the creation does not have the topic yet.
            Err(refusal) if refusal.code == ErrorCode::UnknownTopicOrPartition => {
                sole(self.metadata(Some(&names), false).await?)?.1
            }
            found => found,
        }
    }

    async fn metadata(
        &self,
        names: Option<&[String]>,
        may_create: bool,
    ) -> Result<Vec<(String, Result<TopicInfo, Refusal>)>, Refusal> {
        let request = metadata_request(names, may_create);
        let topics = self.0.call(12, &request).await?.topics.into_iter().map(|topic| {
            let topic_info = TopicInfo {
                id: topic.topic_id,
                partitions: topic.partitions.len() as i32,
                is_internal: topic.is_internal,
            };
            (topic.name.unwrap_or_default().to_string(), outcome(topic.error_code, None).map(|()| topic_info))
        });
        Ok(topics.collect())
    }

    /// By topic, the configs that it overrides and the `keys`. A topic that has just gone is left out, and one whose
    /// configs the client may not describe has none.
    pub async fn configs(
        &self,
        topics: &[&str],
        keys: &[&str],
    ) -> Result<BTreeMap<String, ConfigMap>, Refusal> {
        let resource = |name: &&str| DescribeConfigsResource {
            resource_type: TOPIC_RESOURCE,
            resource_name: text(*name),
            configuration_keys: None,
            ..Default::default()
        };
        let request = DescribeConfigsRequestData {
            resources: topics.iter().map(resource).collect(),
            ..Default::default()
        };
        let results = self.0.call(4, &request).await?.results.into_iter();
        let described = results.filter(|result| !is_missing(result.error_code.into())).map(|result| {
            if result.error_code != ErrorCode::TopicAuthorizationFailed.code() {
                outcome(result.error_code, result.error_message.as_ref())?;
            }
            let wanted = result.configs.iter().filter(|config| {
                config.config_source == Source::Topic as i8 || keys.contains(&config.name.as_str())
            });
            let pairs = wanted
                .filter_map(|config| Some((config.name.to_string(), config.value.as_ref()?.to_string())));
            Ok((result.resource_name.to_string(), pairs.collect()))
        });
        described.collect()
    }

    pub async fn capacity(&self, name: &str, topic_info: TopicInfo) -> Result<Capacity, Refusal> {
        let resource = DescribeConfigsResource {
            resource_type: TOPIC_RESOURCE,
            resource_name: text(name),
            configuration_keys: Some(vec![text(MESSAGE_BYTES_KEY)]),
            ..Default::default()
        };
        let request = DescribeConfigsRequestData { resources: vec![resource], ..Default::default() };
        let result = sole(self.trusted().0.call(4, &request).await?.results)?;
        outcome(result.error_code, result.error_message.as_ref())?;
        Ok(Capacity::new(topic_info.partitions, sole(result.configs)?.value))
    }

    /// The limits of a topic if it were created on first use, or the reason why it would not be created.
    pub async fn default_capacity(&self, name: &str) -> Result<Capacity, Refusal> {
        let asked = NewTopic {
            name: name.to_owned(),
            partitions: -1,
            replication_factor: -1,
            configs: ConfigMap::new(),
        };
        let result = self.trusted().create(asked, true).await?;
        let config =
            result.configs.into_iter().flatten().find(|config| config.name.as_str() == MESSAGE_BYTES_KEY);
        Ok(Capacity::new(result.num_partitions, config.and_then(|config| config.value)))
    }

    pub async fn create_topic(&self, asked: NewTopic) -> Result<(), Refusal> {
        self.create(asked, false).await.map(drop)
    }

    async fn create(&self, asked: NewTopic, validate_only: bool) -> Result<CreatableTopicResult, Refusal> {
        let config = |(name, value)| CreatableTopicConfig {
            name: text(name),
            value: Some(text(value)),
            ..Default::default()
        };
        let topic = CreatableTopic {
            name: text(asked.name),
            num_partitions: asked.partitions,
            replication_factor: asked.replication_factor,
            configs: asked.configs.into_iter().map(config).collect(),
            ..Default::default()
        };
        let request = CreateTopicsRequestData {
            topics: vec![topic],
            timeout_ms: HTTP_ADMIN_TIMEOUT_MS,
            validate_only,
            ..Default::default()
        };
        let result = sole(self.0.call(7, &request).await?.topics)?;
        self.topic_outcome(result.error_code, result.error_message.as_ref()).map(|()| result)
    }

    /// As [`outcome`], with what the response has no field for.
    fn topic_outcome(&self, code: i16, message: Option<&KafkaString>) -> Result<(), Refusal> {
        let kept = self.session().state.topic_refusal.lock().take();
        outcome(code, message).map_err(|answered| match kept {
            Some(kept) if kept.code == answered.code => Refusal { message: answered.message, ..kept },
            _ => answered,
        })
    }

    pub async fn grow_topic(&self, name: &str, count: i32, validate_only: bool) -> Result<(), Refusal> {
        let topics =
            vec![CreatePartitionsTopic { name: text(name), count, assignments: None, ..Default::default() }];
        let request = CreatePartitionsRequestData {
            topics,
            timeout_ms: HTTP_ADMIN_TIMEOUT_MS,
            validate_only,
            ..Default::default()
        };
        let result = sole(self.0.call(3, &request).await?.results)?;
        self.topic_outcome(result.error_code, result.error_message.as_ref())
    }

    /// No value resets the key.
    pub async fn alter_topic(
        &self,
        name: &str,
        changes: &[(String, Option<String>)],
        validate_only: bool,
    ) -> Result<(), Refusal> {
        let config = |(name, value): &(String, Option<String>)| AlterableConfig {
            name: text(name),
            config_operation: if value.is_some() { SET } else { DELETE },
            value: value.as_ref().map(text),
            ..Default::default()
        };
        let resource = AlterConfigsResource {
            resource_type: TOPIC_RESOURCE,
            resource_name: text(name),
            configs: changes.iter().map(config).collect(),
            ..Default::default()
        };
        let request = IncrementalAlterConfigsRequestData {
            resources: vec![resource],
            validate_only,
            ..Default::default()
        };
        let result = sole(self.0.call(1, &request).await?.responses)?;
        self.topic_outcome(result.error_code, result.error_message.as_ref())
    }

    /// A topic that is not there counts as deleted.
    pub async fn delete_topic(&self, name: &str) -> Result<(), Refusal> {
        let request = DeleteTopicsRequestData {
            topic_names: vec![text(name)],
            timeout_ms: HTTP_ADMIN_TIMEOUT_MS,
            ..Default::default()
        };
        let result = sole(self.0.call(5, &request).await?.responses)?;
        if is_missing(result.error_code.into()) {
            Ok(())
        } else {
            outcome(result.error_code, result.error_message.as_ref())
        }
    }
}

fn metadata_request(names: Option<&[String]>, may_create: bool) -> MetadataRequestData {
    let topic = |name: &String| MetadataRequestTopic { name: Some(text(name)), ..Default::default() };
    MetadataRequestData {
        topics: names.map(|names| names.iter().map(topic).collect()),
        allow_auto_topic_creation: may_create,
        ..Default::default()
    }
}

fn is_missing(code: ErrorCode) -> bool {
    matches!(code, ErrorCode::UnknownTopicOrPartition | ErrorCode::InvalidTopicException)
}
