//! describeConfigs.

use super::{AdminManager, check_topic_name, loggers, step};
use crate::common::configs::{
    BROKER_RESOURCE, Entry, GROUP_KEYS, LOGGER_RESOURCE, Source, TOPIC_KEYS, TOPIC_RESOURCE, ValueType,
    broker_keys,
};
use crate::server::broker::Refusal;
use crate::server::broker::topic::Topic;

pub const CLIENT_METRICS_RESOURCE: i8 = 16;
pub const GROUP_RESOURCE: i8 = 32;

/// Something that has configs.
#[derive(Debug, Clone, Copy)]
pub enum Resource<'a> {
    Topic(&'a str),
    Group(&'a str),
    /// A subscription to the metrics of clients.
    ClientMetrics(&'a str),
    Broker(i32),
    ClusterDefault,
    Loggers,
}

impl std::fmt::Display for Resource<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Topic(name) => write!(formatter, "topic {name}"),
            Self::Group(id) => write!(formatter, "group {id}"),
            Self::ClientMetrics(name) => write!(formatter, "the client metrics {name}"),
            Self::Broker(id) => write!(formatter, "broker {id}"),
            Self::ClusterDefault => formatter.write_str("the cluster's defaults"),
            Self::Loggers => formatter.write_str("the loggers"),
        }
    }
}

impl<'a> Resource<'a> {
    /// From the protocol's resource type and name, in a request to the broker `node`.
    pub fn parse(kind: i8, name: &'a str, node: i32) -> Result<Self, Refusal> {
        match kind {
            TOPIC_RESOURCE => Ok(Self::Topic(name)),
            GROUP_RESOURCE if name.is_empty() => {
                Err(Refusal::invalid_request("Default group resources are not allowed."))
            }
            CLIENT_METRICS_RESOURCE if name.is_empty() => {
                Err(Refusal::invalid_request("A subscription to client metrics needs a name."))
            }
            CLIENT_METRICS_RESOURCE => Ok(Self::ClientMetrics(name)),
            GROUP_RESOURCE => Ok(Self::Group(name)),
            BROKER_RESOURCE if name.is_empty() => Ok(Self::ClusterDefault),
            BROKER_RESOURCE if name.parse() == Ok(node) => Ok(Self::Broker(node)),
            LOGGER_RESOURCE if name.parse() == Ok(node) => Ok(Self::Loggers),
            LOGGER_RESOURCE => Err(Refusal::invalid_request(format!(
                "Unexpected broker id: expected {node}, but received '{name}'"
            ))),
            BROKER_RESOURCE => Err(Refusal::invalid_request(format!(
                "Unexpected broker id: expected {node} or an empty string, but received {name}"
            ))),
            _ => Err(Refusal::invalid_request(format!(
                "The sandbox has configs for topics, groups, brokers, loggers and client metrics, not for resource type {kind}."
            ))),
        }
    }
}

impl AdminManager<'_> {
    /// As the broker `node` has them.
    pub fn describe_configs(&self, resource: Resource<'_>, node: i32) -> Result<Vec<Entry>, Refusal> {
        step!("Describing {resource:?}");
        let layers = self.space.layers();
        let layers = layers.of_broker(node);
        Ok(match resource {
            Resource::Loggers => loggers::describe(),
            Resource::Topic(name) => {
                check_topic_name(name)?;
                self.topic_configs(&*self.space.named_topic(name)?, node)
            }
            Resource::Group(id) => {
                let overrides = self.broker.coordinator(self.space).group_configs(id);
                GROUP_KEYS.iter().map(|key| layers.topic_entry(key, &overrides)).collect()
            }
            Resource::ClientMetrics(name) => self.describe_client_metrics(name),
            Resource::Broker(_) => {
                let own = broker_keys().iter().map(|key| layers.broker_entry(key));
                let mut entries: Vec<Entry> =
                    own.chain(layers.listener_entries()).chain([self.log_dirs_entry()]).collect();
                entries.sort_by(|a, b| a.name.cmp(&b.name));
                entries
            }
            Resource::ClusterDefault => {
                broker_keys().iter().filter_map(|key| layers.cluster_default_entry(key)).collect()
            }
        })
    }

    fn log_dirs_entry(&self) -> Entry {
        Entry {
            name: "log.dirs".to_owned(),
            value: Some(self.space.dir.to_string_lossy().into_owned()),
            source: Source::Static,
            read_only: true,
            sensitive: false,
            synonyms: Vec::new(),
            value_type: ValueType::List,
            help: Some("The folder that holds the space's topics. All brokers share it.".to_owned()),
        }
    }

    pub fn topic_configs(&self, topic: &Topic, node: i32) -> Vec<Entry> {
        let layers = self.space.layers();
        let layers = layers.of_broker(node);
        TOPIC_KEYS.iter().map(|key| layers.topic_entry(key, &topic.record.overrides.configs)).collect()
    }
}
