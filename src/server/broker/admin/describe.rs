//! describeConfigs.

use super::{AdminManager, check_topic_name, loggers, step};
use crate::common::configs::{
    BROKER_RESOURCE, Entry, GROUP_KEYS, LOGGER_RESOURCE, Source, TOPIC_KEYS, TOPIC_RESOURCE, ValueType,
    broker_keys,
};
use crate::server::broker::topic::Topic;
use crate::server::broker::{NODE_ID, Refusal};

pub const GROUP_RESOURCE: i8 = 32;

/// Something that has configs.
#[derive(Debug, Clone, Copy)]
pub enum Resource<'a> {
    Topic(&'a str),
    Group(&'a str),
    Broker,
    ClusterDefault,
    Loggers,
}

impl std::fmt::Display for Resource<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Topic(name) => write!(formatter, "topic {name}"),
            Self::Group(id) => write!(formatter, "group {id}"),
            Self::Broker => formatter.write_str("the broker"),
            Self::ClusterDefault => formatter.write_str("the cluster's defaults"),
            Self::Loggers => formatter.write_str("the loggers"),
        }
    }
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
            LOGGER_RESOURCE if name.parse() == Ok(NODE_ID) => Ok(Self::Loggers),
            LOGGER_RESOURCE => Err(Refusal::invalid_request(format!(
                "Unexpected broker id: expected {NODE_ID}, but received '{name}'"
            ))),
            BROKER_RESOURCE => Err(Refusal::invalid_request(format!(
                "Unexpected broker id: expected {NODE_ID} or an empty string, but received {name}"
            ))),
            _ => Err(Refusal::invalid_request(format!(
                "The sandbox has configs for topics, groups, the broker and its loggers, not for resource type {kind}."
            ))),
        }
    }
}

impl AdminManager<'_> {
    pub fn describe_configs(&self, resource: Resource<'_>) -> Result<Vec<Entry>, Refusal> {
        step!("Describing {resource:?}");
        let layers = self.space.layers();
        Ok(match resource {
            Resource::Loggers => loggers::describe(),
            Resource::Topic(name) => {
                check_topic_name(name)?;
                self.topic_configs(&*self.space.named_topic(name)?)
            }
            Resource::Group(id) => {
                let overrides = self.broker.coordinator(self.space).group_configs(id);
                GROUP_KEYS.iter().map(|key| layers.topic_entry(key, &overrides)).collect()
            }
            Resource::Broker => {
                let mut entries: Vec<Entry> = broker_keys()
                    .iter()
                    .map(|key| layers.broker_entry(key))
                    .chain(SECRETS.map(secret_entry))
                    .collect();
                entries.sort_by(|a, b| a.name.cmp(&b.name));
                entries
            }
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

/// Kafka's keys for the secrets that the sandbox has too, each with where it really lives.
const SECRETS: [(&str, &str); 2] = [
    ("sasl.jaas.config", "Who may log in. In the sandbox these are the API keys, which hubdeck key manages."),
    (
        "ssl.keystore.key",
        "The private key of the TLS listeners. Use --tls-key to give the sandbox your own key.",
    ),
];

fn secret_entry((name, help): (&str, &str)) -> Entry {
    Entry {
        name: name.to_owned(),
        value: None,
        source: Source::Static,
        read_only: true,
        sensitive: true,
        synonyms: vec![crate::common::configs::Synonym {
            name: name.to_owned(),
            value: None,
            source: Source::Static,
        }],
        value_type: ValueType::Password,
        help: Some(help.to_owned()),
    }
}
