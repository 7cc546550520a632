//! Where a value comes from: the layers of settings, and describeConfigs' view of them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::{ConfigMap, Key, PlanRules, ValueType, broker_key, listener_key};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Unknown = 0,
    Topic = 1,
    Broker = 2,
    ClusterDefault = 3,
    Static = 4,
    Default = 5,
    Logger = 6,
}

impl Source {
    pub fn from_id(id: i8) -> Self {
        let known =
            [Self::Topic, Self::Broker, Self::ClusterDefault, Self::Static, Self::Default, Self::Logger];
        known.into_iter().find(|known| *known as i8 == id).unwrap_or(Self::Unknown)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Synonym {
    pub name: String,
    pub value: Option<String>,
    pub source: Source,
}

/// One row of a describeConfigs answer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub name: String,
    pub value: Option<String>,
    pub source: Source,
    pub read_only: bool,
    pub sensitive: bool,
    /// Strongest first.
    pub synonyms: Vec<Synonym>,
    pub value_type: ValueType,
    pub help: Option<String>,
}

/// The broker's settings as one space sees them.
#[derive(Debug, Clone, Default)]
pub struct Layers {
    /// What was set for broker 1.
    pub broker: ConfigMap,
    /// What was set for each further broker, by its id.
    pub other_brokers: BTreeMap<i32, ConfigMap>,
    pub cluster_default: ConfigMap,
    pub at_start: ConfigMap,
}

impl Layers {
    /// A plan's values go in the static layer, as a provider's would, and no other layer overrides them.
    pub fn under(&self, rules: &PlanRules) -> Self {
        let mut layers = self.clone();
        let shared = [&mut layers.broker, &mut layers.cluster_default, &mut layers.at_start];
        for layer in shared.into_iter().chain(layers.other_brokers.values_mut()) {
            layer.retain(|name, _| !rules.fixes_broker_key(name));
        }
        layers.at_start.extend(rules.broker_values());
        layers
    }

    pub fn differ_by_broker(&self) -> bool {
        !self.broker.is_empty() || !self.other_brokers.is_empty()
    }

    /// With that broker's own settings in the place of those of broker 1.
    pub fn of_broker(&self, id: i32) -> Cow<'_, Self> {
        if id == 1 || !self.differ_by_broker() {
            return Cow::Borrowed(self);
        }
        Cow::Owned(Self { broker: self.other_brokers.get(&id).cloned().unwrap_or_default(), ..self.clone() })
    }

    fn lookup(&self, name: &str, source: Source) -> Option<&str> {
        match source {
            Source::Broker => self.broker.get(name).map(String::as_str),
            Source::ClusterDefault => self.cluster_default.get(name).map(String::as_str),
            Source::Static => self.at_start.get(name).map(String::as_str),
            Source::Default => broker_key(name)?.default,
            Source::Topic | Source::Logger | Source::Unknown => None,
        }
    }

    fn strongest(&self, name: &str) -> Option<&str> {
        BROKER_SOURCES.into_iter().find_map(|source| self.lookup(name, source))
    }

    /// A broker key's value. Values are checked when they are set, so parsing cannot fail.
    pub fn get<T: std::str::FromStr + Default>(&self, name: &str) -> T {
        self.strongest(name).and_then(|value| value.parse().ok()).unwrap_or_default()
    }

    /// What a topic without an override gets.
    pub fn inherited(&self, key: &Key) -> String {
        let from_family = key.family.iter().find_map(|name| {
            let value = self.strongest(name)?;
            Some(match (broker_key(name)?.unit.scale(), value.parse::<i64>()) {
                (scale @ 2.., Ok(count)) => count.saturating_mul(scale).max(-1).to_string(),
                _ => value.to_owned(),
            })
        });
        from_family.unwrap_or_else(|| key.default.unwrap_or_default().to_owned())
    }

    /// As in Kafka, the list starts at the first entry for `name` itself, so it may be empty.
    fn synonyms(&self, name: &str, family: &[&str]) -> Vec<Synonym> {
        let family = if family.is_empty() { &[name] } else { family };
        BROKER_SOURCES
            .into_iter()
            .flat_map(|source| family.iter().map(move |member| (*member, source)))
            .filter_map(|(member, source)| {
                let value = Some(self.lookup(member, source)?.to_owned());
                Some(Synonym { name: member.to_owned(), value, source })
            })
            .skip_while(|synonym| synonym.name != name)
            .collect()
    }

    pub fn topic_entry(&self, key: &Key, overrides: &ConfigMap) -> Entry {
        let own = overrides.get(key.name);
        let mut synonyms = key.family.first().map_or_else(Vec::new, |name| self.synonyms(name, key.family));
        if own.is_some() {
            synonyms
                .insert(0, Synonym { name: key.name.to_owned(), value: own.cloned(), source: Source::Topic });
        }
        entry(key, Some(own.cloned().unwrap_or_else(|| self.inherited(key))), synonyms)
    }

    pub fn broker_entry(&self, key: &Key) -> Entry {
        let value = self.strongest(key.name).map(str::to_owned);
        entry(key, value, self.synonyms(key.name, key.family))
    }

    /// What was set for single listeners of the broker.
    pub fn listener_entries(&self) -> impl Iterator<Item = Entry> {
        self.broker.iter().filter_map(|(name, value)| {
            let synonym = Synonym { name: name.clone(), value: Some(value.clone()), source: Source::Broker };
            Some(Entry {
                name: name.clone(),
                ..entry(listener_key(name)?, Some(value.clone()), vec![synonym])
            })
        })
    }

    /// The cluster default lists only what was set on it.
    pub fn cluster_default_entry(&self, key: &Key) -> Option<Entry> {
        let value = self.cluster_default.get(key.name)?.clone();
        let mut synonyms = self.synonyms(key.name, key.family);
        synonyms.retain(|synonym| synonym.source == Source::ClusterDefault);
        Some(entry(key, Some(value), synonyms))
    }
}

const BROKER_SOURCES: [Source; 4] = [Source::Broker, Source::ClusterDefault, Source::Static, Source::Default];

fn entry(key: &Key, value: Option<String>, mut synonyms: Vec<Synonym>) -> Entry {
    let sensitive = key.kind.value_type() == ValueType::Password;
    if sensitive {
        synonyms.iter_mut().for_each(|synonym| synonym.value = None);
    }
    Entry {
        name: key.name.to_owned(),
        value: value.filter(|_| !sensitive),
        source: synonyms.first().map_or(Source::Default, |synonym| synonym.source),
        read_only: !key.dynamic,
        sensitive,
        synonyms,
        value_type: key.kind.value_type(),
        help: Some(key.help.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::configs::{Plan, RETENTION_MS, topic_key};

    fn map(name: &str, value: &str) -> ConfigMap {
        [(name.to_owned(), value.to_owned())].into()
    }

    fn retention(layers: &Layers, overrides: &ConfigMap) -> Entry {
        layers.topic_entry(topic_key(RETENTION_MS).unwrap(), overrides)
    }

    #[test]
    fn hours_alone_give_the_value_but_no_synonym() {
        let layers = Layers { at_start: map("log.retention.hours", "2"), ..Default::default() };
        let entry = retention(&layers, &ConfigMap::new());
        assert_eq!((entry.value.unwrap().as_str(), entry.source), ("7200000", Source::Default));
        assert_eq!(entry.synonyms, []);
    }

    #[test]
    fn synonyms_run_from_the_override_down_to_the_default() {
        let layers = Layers {
            broker: map("log.retention.ms", "2"),
            cluster_default: map("log.retention.ms", "3"),
            at_start: map("log.retention.minutes", "4"),
            ..Default::default()
        };
        let entry = retention(&layers, &map(RETENTION_MS, "1"));
        let chain: Vec<_> =
            entry.synonyms.iter().map(|s| (s.source as i8, s.value.as_deref().unwrap())).collect();
        assert_eq!(chain, [(1, "1"), (2, "2"), (3, "3"), (4, "4"), (5, "168")]);
    }

    #[test]
    fn no_broker_setting_outranks_the_plan() {
        let layers = Layers { broker: map("log.retention.ms", "5"), ..Default::default() };
        let entry = retention(&layers.under(&Plan::MessageHub.into()), &ConfigMap::new());
        assert_eq!((entry.value.unwrap().as_str(), entry.source), ("86400000", Source::Static));
    }
}
