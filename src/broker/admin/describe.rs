//! describeConfigs.

use super::{AdminManager, check_topic_name};
use crate::broker::topic::Topic;
use crate::broker::{NODE_ID, Refusal};
use crate::configs::{BROKER_RESOURCE, Entry, GROUP_KEYS, TOPIC_KEYS, TOPIC_RESOURCE, broker_keys};

pub const GROUP_RESOURCE: i8 = 32;

/// Something that has configs.
#[derive(Debug, Clone, Copy)]
pub enum Resource<'a> {
    Topic(&'a str),
    Group(&'a str),
    Broker,
    ClusterDefault,
}

impl<'a> Resource<'a> {
    /// From the protocol's resource type and name.
    pub fn parse(kind: i8, name: &'a str) -> Result<Self, Refusal> {
        match kind {
            TOPIC_RESOURCE => Ok(Self::Topic(name)),
            GROUP_RESOURCE if name.is_empty() => {
                Err(Refusal::invalid_request("Default group resources are not allowed."))
            }
            GROUP_RESOURCE => Ok(Self::Group(name)),
            BROKER_RESOURCE if name.is_empty() => Ok(Self::ClusterDefault),
            BROKER_RESOURCE if name.parse() == Ok(NODE_ID) => Ok(Self::Broker),
            BROKER_RESOURCE => Err(Refusal::invalid_request(format!(
                "Unexpected broker id: expected {NODE_ID} or an empty string, but received {name}"
            ))),
            _ => Err(Refusal::invalid_request(format!(
                "The sandbox has configs for topics, groups and the broker, not for resource type {kind}."
            ))),
        }
    }
}

impl AdminManager<'_> {
    pub fn describe_configs(&self, resource: Resource<'_>) -> Result<Vec<Entry>, Refusal> {
        let layers = self.space.layers();
        Ok(match resource {
            Resource::Topic(name) => {
                check_topic_name(name)?;
                self.topic_configs(&*self.space.named_topic(name)?)
            }
            Resource::Group(id) => {
                let overrides = self.broker.coordinator(self.space).group_configs(id);
                GROUP_KEYS.iter().map(|key| layers.topic_entry(key, &overrides)).collect()
            }
            Resource::Broker => broker_keys().iter().map(|key| layers.broker_entry(key)).collect(),
            Resource::ClusterDefault => {
                broker_keys().iter().filter_map(|key| layers.cluster_default_entry(key)).collect()
            }
        })
    }

    pub fn topic_configs(&self, topic: &Topic) -> Vec<Entry> {
        let layers = self.space.layers();
        TOPIC_KEYS.iter().map(|key| layers.topic_entry(key, &topic.record.overrides.configs)).collect()
    }
}
