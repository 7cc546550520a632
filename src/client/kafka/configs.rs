//! Reading and changing configs. Changes are incremental: a key that is not named is not touched.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::Cluster;
use super::cache::PolledRequest;
use super::direct::Target;
use super::listing::Cleanup;
use super::retry::{is_handover, retry_during_handover};
use crate::client::error::{ClusterError, ErrorKind};
use crate::common::configs::{
    BROKER_RESOURCE, CLEANUP_POLICY, CleanupPolicy, ConfigMap, Entry, LOGGER_RESOURCE, RETENTION_BYTES,
    RETENTION_MS, Source, Synonym, TOPIC_RESOURCE, ValueType, topic_key,
};
use crate::common::limits::TOPICS_PER_DESCRIBE_MAX;
use crate::common::wire::messages::alter_configs_request as replacing;
use crate::common::wire::messages::describe_configs_request::*;
use crate::common::wire::messages::describe_configs_response::{
    DescribeConfigsResourceResult, DescribeConfigsResult,
};
use crate::common::wire::messages::incremental_alter_configs_request::*;
use crate::common::wire::{ErrorCode, KafkaString, Request, text};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Resource {
    Topic(String),
    Broker(i32),
    /// The defaults for every broker that has no value of its own.
    ClusterDefault,
    Loggers(i32),
}

impl std::fmt::Display for Resource {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Topic(name) => formatter.write_str(name),
            Self::Broker(id) => write!(formatter, "broker {id}"),
            Self::ClusterDefault => formatter.write_str("the cluster default"),
            Self::Loggers(id) => write!(formatter, "the loggers of broker {id}"),
        }
    }
}

impl Resource {
    /// Whether the value is set on this resource itself, so that it can be reset.
    pub fn overrides(&self, entry: &Entry) -> bool {
        match self {
            Self::Topic(_) => entry.source == Source::Topic,
            Self::Broker(_) => entry.source == Source::Broker,
            Self::ClusterDefault => entry.source == Source::ClusterDefault,
            Self::Loggers(_) => false,
        }
    }

    fn type_and_name(&self) -> (i8, KafkaString) {
        match self {
            Self::Topic(name) => (TOPIC_RESOURCE, text(name)),
            Self::Broker(id) => (BROKER_RESOURCE, text(id.to_string())),
            Self::ClusterDefault => (BROKER_RESOURCE, text("")),
            Self::Loggers(id) => (LOGGER_RESOURCE, text(id.to_string())),
        }
    }

    fn permission(&self, operation: &str) -> String {
        format!(
            "the {operation} permission on the {}",
            if matches!(self, Self::Topic(_)) { "topic" } else { "cluster" }
        )
    }
}

type ByTopic<T> = (HashMap<String, T>, Option<ClusterError>);

pub const MIN_IN_SYNC: &str = "min.insync.replicas";

/// No `Debug`: the value may be a secret.
#[derive(Clone, PartialEq, Eq)]
pub struct ConfigChange {
    pub name: String,
    /// `None` removes the override.
    pub value: Option<String>,
}

impl Cluster {
    /// Sorted by name.
    pub fn describe_configs(&self, resource: &Resource) -> Result<Vec<Entry>, ClusterError> {
        let mut entries = self.describe(resource)?;
        // The cluster names only the defaults that are set. A broker knows which others could be.
        if *resource == Resource::ClusterDefault
            && let Some(node) = self.list_brokers()?.nodes.first()
        {
            let settable =
                self.describe(&Resource::Broker(node.id))?.into_iter().filter(|entry| !entry.read_only);
            let settable: Vec<Entry> = settable.map(without_broker_layer).collect();
            entries.retain(|set| settable.iter().all(|entry| entry.name != set.name));
            entries.extend(settable);
        }
        if matches!(resource, Resource::Topic(_)) {
            self.complete_synonyms(&mut entries);
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    /// Kafka leaves a broker's value out of the synonyms if it is in another unit, as with
    /// `log.retention.hours`. Without the permission to describe a broker's configs, the synonyms stay
    /// incomplete.
    fn complete_synonyms(&self, entries: &mut [Entry]) {
        let is_short = |entry: &&mut Entry| entry.source == Source::Topic && entry.synonyms.len() == 1;
        let short = entries
            .iter_mut()
            .filter(is_short)
            .filter_map(|entry| Some((topic_key(&entry.name)?.family, entry)));
        let short: Vec<_> = short.filter(|(family, _)| family.len() > 1).collect();
        let ask_a_broker =
            || self.describe(&Resource::Broker(self.list_brokers().ok()?.nodes.first()?.id)).ok();
        let Some(of_broker) = (!short.is_empty()).then(ask_a_broker).flatten() else { return };
        for (family, entry) in short {
            let mut relatives =
                family.iter().filter_map(|name| of_broker.iter().find(|relative| relative.name == *name));
            let supplier = relatives.find(|relative| relative.value.is_some());
            entry.synonyms.extend(supplier.map(|found| Synonym {
                name: found.name.clone(),
                value: found.value.clone(),
                source: found.source,
            }));
        }
    }

    fn describe(&self, resource: &Resource) -> Result<Vec<Entry>, ClusterError> {
        let (resource_type, resource_name) = resource.type_and_name();
        let asked = DescribeConfigsResource { resource_type, resource_name, ..Default::default() };
        let request = |version| DescribeConfigsRequestData {
            resources: vec![asked.clone()],
            include_synonyms: true,
            include_documentation: version >= 3,
            ..Default::default()
        };
        let response = retry_during_handover(
            || self.ask_owner(resource, 1..=4, request),
            |response| response.results.iter().any(|result| is_handover(result.error_code)),
        )?;
        let result = response.results.into_iter().next().ok_or_else(ClusterError::unanswered)?;
        if ErrorCode::from(result.error_code) == ErrorCode::UnknownTopicOrPartition {
            return Err(ClusterError::no_such_topic(format!("There is no such topic: {resource}.")));
        }
        if resource_type == LOGGER_RESOURCE && ErrorCode::from(result.error_code) == ErrorCode::InvalidRequest
        {
            return Err(ClusterError::new(
                ErrorKind::NotOffered,
                "Loggers can be shown and changed only on Kafka 2.4 or later.",
            ));
        }
        ClusterError::check(
            result.error_code,
            result.error_message.as_ref(),
            &resource.permission("DescribeConfigs"),
        )?;
        Ok(result
            .configs
            .into_iter()
            .map(|config| entry_from(config, resource_type == TOPIC_RESOURCE))
            .collect())
    }

    pub fn alter_configs(&self, resource: &Resource, changes: &[ConfigChange]) -> Result<(), ClusterError> {
        self.alter(resource, changes, false)
    }

    /// Asks the broker whether it would accept the changes.
    pub fn validate_configs(
        &self,
        resource: &Resource,
        changes: &[ConfigChange],
    ) -> Result<(), ClusterError> {
        self.alter(resource, changes, true)
    }

    fn alter(
        &self,
        resource: &Resource,
        changes: &[ConfigChange],
        validate_only: bool,
    ) -> Result<(), ClusterError> {
        const SET: i8 = 0;
        const DELETE: i8 = 1;
        let config = |change: &ConfigChange| AlterableConfig {
            name: text(&change.name),
            config_operation: if change.value.is_some() { SET } else { DELETE },
            // Not through `text`, which would cut a long value short.
            value: change.value.clone().map(KafkaString::from),
            ..Default::default()
        };
        let (resource_type, resource_name) = resource.type_and_name();
        let asked = AlterConfigsResource {
            resource_type,
            resource_name,
            configs: changes.iter().map(config).collect(),
            ..Default::default()
        };
        let request = IncrementalAlterConfigsRequestData {
            resources: vec![asked],
            validate_only,
            ..Default::default()
        };
        let answer = retry_during_handover(
            || self.ask_owner(resource, 0..=1, |_| request.clone()),
            |response| response.responses.iter().any(|result| is_handover(result.error_code)),
        );
        let response = match answer {
            Err(error)
                if error.kind == ErrorKind::NotOffered && !matches!(resource, Resource::Loggers(_)) =>
            {
                return self.replace_overrides(resource, changes, validate_only);
            }
            answer => answer?,
        };
        let result = response.responses.first().ok_or_else(ClusterError::unanswered)?;
        ClusterError::check(
            result.error_code,
            result.error_message.as_ref(),
            &resource.permission("AlterConfigs"),
        )
    }

    /// Brokers before Kafka 2.3 can only replace all of a resource's overrides at once.
    fn replace_overrides(
        &self,
        resource: &Resource,
        changes: &[ConfigChange],
        validate_only: bool,
    ) -> Result<(), ClusterError> {
        let config = |(name, value): (String, String)| {
            replacing::AlterableConfig::default().with_name(text(name)).with_value(Some(value.into()))
        };
        let configs =
            overrides_after(resource, &self.describe(resource)?, changes)?.into_iter().map(config).collect();
        let (resource_type, resource_name) = resource.type_and_name();
        let resources = vec![replacing::AlterConfigsResource {
            resource_type,
            resource_name,
            configs,
            ..Default::default()
        }];
        let request = replacing::AlterConfigsRequestData { resources, validate_only, ..Default::default() };
        let response = retry_during_handover(
            || self.ask_owner(resource, 0..=2, |_| request.clone()),
            |response| response.responses.iter().any(|result| is_handover(result.error_code)),
        )?;
        let result = response.responses.first().ok_or_else(ClusterError::unanswered)?;
        ClusterError::check(
            result.error_code,
            result.error_message.as_ref(),
            &resource.permission("AlterConfigs"),
        )
    }

    /// A broker answers only for its own configs; any broker answers for a topic's.
    fn ask_owner<R: Request>(
        &self,
        resource: &Resource,
        versions: std::ops::RangeInclusive<i16>,
        build: impl FnOnce(i16) -> R,
    ) -> Result<R::Response, ClusterError> {
        let (Resource::Broker(id) | Resource::Loggers(id)) = resource else {
            return self.direct.call(Target::AnyBroker, versions, build);
        };
        let listing = self.list_brokers()?;
        let gone =
            || ClusterError::new(ErrorKind::Missing, format!("Broker {id} is not in the cluster now."));
        self.direct.call(Target::Broker(listing.address_of(*id).ok_or_else(gone)?), versions, build)
    }

    /// Returns the cleanup settings and `min.insync.replicas` that could be read, and the first error for the others.
    pub(super) fn cleanups(&self, topics: &[&str]) -> ByTopic<(Cleanup, Option<usize>)> {
        self.read_topic_configs(
            topics,
            &[CLEANUP_POLICY, RETENTION_MS, RETENTION_BYTES, MIN_IN_SYNC],
            |result| {
                let minimum = result.configs.iter().find(|config| config.name.as_str() == MIN_IN_SYNC);
                Some((
                    cleanup_from(result)?,
                    minimum.and_then(|config| config.value.as_ref()?.as_str().parse().ok()),
                ))
            },
        )
    }

    /// As [`Self::cleanups`], for the configs that are set on the topics themselves.
    pub(in crate::client) fn topic_overrides(&self, topics: &[&str]) -> ByTopic<ConfigMap> {
        self.read_topic_configs(topics, &[], |result| values_of(result, Some(Source::Topic)))
    }

    /// As [`Self::cleanups`], for any keys.
    pub(in crate::client) fn topic_values(&self, topics: &[&str], keys: &[&str]) -> ByTopic<ConfigMap> {
        self.read_topic_configs(topics, keys, |result| values_of(result, None))
    }

    /// Without `keys`, it reads all.
    fn read_topic_configs<T>(
        &self,
        topics: &[&str],
        keys: &[&str],
        read: fn(&DescribeConfigsResult) -> Option<T>,
    ) -> ByTopic<T> {
        let (mut found, mut failure) = (HashMap::new(), None);
        let keys: Vec<KafkaString> = keys.iter().copied().map(text).collect();
        let mut topics = topics.to_vec();
        topics.retain(|name| {
            self.cache
                .check_not_denied(&PolledRequest::ConfigsOf(name.to_string()))
                .map_err(|error| failure = Some(error))
                .is_ok()
        });
        for chunk in topics.chunks(TOPICS_PER_DESCRIBE_MAX) {
            let resource = |name: &&str| DescribeConfigsResource {
                resource_type: TOPIC_RESOURCE,
                resource_name: text(*name),
                configuration_keys: (!keys.is_empty()).then(|| keys.clone()),
                ..Default::default()
            };
            let request =
                DescribeConfigsRequestData::default().with_resources(chunk.iter().map(resource).collect());
            let answer = retry_during_handover(
                || self.direct.call(Target::AnyBroker, 1..=4, |_| request.clone()),
                |response| response.results.iter().any(|result| is_handover(result.error_code)),
            );
            let response = match answer {
                Ok(response) => response,
                Err(error) => return (found, Some(error)),
            };
            for result in response.results {
                let checked = ClusterError::check(
                    result.error_code,
                    result.error_message.as_ref(),
                    "the DescribeConfigs permission on the topics",
                );
                let checked = checked.inspect_err(|error| {
                    self.cache.note_denial(PolledRequest::ConfigsOf(result.resource_name.to_string()), error)
                });
                failure = failure.or(checked.err().filter(|error| error.kind != ErrorKind::Missing));
                found.extend(read(&result).map(|value| (result.resource_name.to_string(), value)));
            }
        }
        (found, failure)
    }
}

fn overrides_after(
    resource: &Resource,
    entries: &[Entry],
    changes: &[ConfigChange],
) -> Result<ConfigMap, ClusterError> {
    let is_kept =
        |entry: &&Entry| resource.overrides(entry) && changes.iter().all(|change| change.name != entry.name);
    let mut overrides = ConfigMap::new();
    for entry in entries.iter().filter(is_kept) {
        let value = entry.value.clone().filter(|_| !entry.sensitive).ok_or_else(|| {
            let message = format!(
                "This broker can only replace all overrides at once, which would erase the secret {}. Enter that secret again with this change.",
                entry.name
            );
            ClusterError::new(ErrorKind::Refused, message)
        })?;
        overrides.insert(entry.name.clone(), value);
    }
    overrides.extend(changes.iter().filter_map(|change| Some((change.name.clone(), change.value.clone()?))));
    Ok(overrides)
}

/// A broker's entry as it would be if that broker had no overrides.
fn without_broker_layer(mut entry: Entry) -> Entry {
    entry.synonyms.retain(|synonym| synonym.source != Source::Broker);
    if entry.source == Source::Broker {
        let next = entry.synonyms.iter().find(|synonym| synonym.name == entry.name);
        entry.value = next.and_then(|next| next.value.clone());
        entry.source = next.map_or(Source::Default, |next| next.source);
    }
    entry
}

fn values_of(result: &DescribeConfigsResult, source: Option<Source>) -> Option<ConfigMap> {
    let wanted = result
        .configs
        .iter()
        .filter(|config| source.is_none_or(|source| Source::from_id(config.config_source) == source));
    let values =
        wanted.filter_map(|config| Some((config.name.to_string(), config.value.as_ref()?.to_string())));
    (result.error_code == 0).then(|| values.collect())
}

fn cleanup_from(result: &DescribeConfigsResult) -> Option<Cleanup> {
    let value = |name: &str| {
        Some(result.configs.iter().find(|config| config.name.as_str() == name)?.value.as_ref()?.as_str())
    };
    let source = |name: &str| {
        let config = result.configs.iter().find(|config| config.name.as_str() == name);
        config.map_or(Source::Default, |config| Source::from_id(config.config_source))
    };
    Some(Cleanup {
        sources: [RETENTION_MS, RETENTION_BYTES].map(source),
        policy: CleanupPolicy::parse(value(CLEANUP_POLICY)?),
        retention_ms: value(RETENTION_MS)?.parse().ok()?,
        retention_bytes: value(RETENTION_BYTES).and_then(|bytes| bytes.parse().ok()).unwrap_or(-1),
    })
}

fn entry_from(config: DescribeConfigsResourceResult, is_of_topic: bool) -> Entry {
    let owned = |value: Option<KafkaString>| value.map(|value| value.to_string());
    // Kafka calls a broker config read-only unless it is on a list that lacks the replication throttles
    // and each listener's own configs. A config that has been set dynamically can be set again.
    let is_set_dynamically = config.synonyms.iter().any(|synonym| {
        synonym.name == config.name
            && matches!(Source::from_id(synonym.source), Source::Broker | Source::ClusterDefault)
    }) && !is_of_topic;
    let synonyms = config.synonyms.into_iter().map(|synonym| Synonym {
        name: synonym.name.to_string(),
        value: owned(synonym.value),
        source: Source::from_id(synonym.source),
    });
    Entry {
        name: config.name.to_string(),
        value: owned(config.value),
        source: Source::from_id(config.config_source),
        read_only: config.read_only && !is_set_dynamically,
        sensitive: config.is_sensitive,
        synonyms: synonyms.collect(),
        value_type: ValueType::from_id(config.config_type),
        help: owned(config.documentation).map(|help| without_markup(&help)).filter(|help| !help.is_empty()),
    }
}

/// Kafka's help is written for its web site, in a few HTML tags.
fn without_markup(help: &str) -> String {
    let mut pieces = help.split('<');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (tag, rest) = piece.split_once('>').unwrap_or(("", piece));
        match tag.trim_matches('/').split([' ', '/']).next().unwrap_or_default() {
            "li" if !tag.starts_with('/') => plain.push_str("\n• "),
            "p" | "br" | "ul" | "ol" if !plain.ends_with('\n') => plain.push('\n'),
            "a" | "b" | "i" | "p" | "br" | "ul" | "ol" | "li" | "em" | "pre" | "code" | "strong" => {}
            _ => {
                plain.extend(["<", piece]);
                continue;
            }
        }
        plain.push_str(rest);
    }
    let plain = plain
        .replace("\n\n", "\n")
        .replace("&lt;", "<")
        .replace("&gt;", ">")
        .replace("&quot;", "\"")
        .replace("&amp;", "&");
    plain.trim().to_owned()
}

#[test]
fn html_tags_are_removed_and_less_than_signs_are_kept() {
    let help =
        "See <a href=\"#x\"><code>acks</code></a> if n < 2.<ul><li>one &lt;host&gt;</li><li><name></li></ul>";
    assert_eq!(without_markup(help), "See acks if n < 2.\n• one <host>\n• <name>");
}

#[test]
fn replacing_all_overrides_keeps_the_others_and_refuses_to_erase_a_secret() {
    let entry = |name: &str, value: Option<&str>, source| Entry {
        name: name.to_owned(),
        value: value.map(str::to_owned),
        source,
        read_only: false,
        sensitive: value.is_none(),
        synonyms: Vec::new(),
        value_type: ValueType::Unknown,
        help: None,
    };
    let entries = [
        entry("kept", Some("1"), Source::Broker),
        entry("reset", Some("2"), Source::Broker),
        entry("inherited", Some("3"), Source::Static),
        entry("password", None, Source::Broker),
    ];
    let change = |name: &str, value: Option<&str>| ConfigChange {
        name: name.to_owned(),
        value: value.map(str::to_owned),
    };
    let changes = [change("reset", None), change("password", Some("new"))];
    let after = |changes: &[ConfigChange]| overrides_after(&Resource::Broker(1), &entries, changes);
    assert_eq!(Vec::from_iter(after(&changes).unwrap().keys()), ["kept", "password"]);
    assert!(after(&changes[..1]).unwrap_err().message.contains("erase the secret password"));
}
