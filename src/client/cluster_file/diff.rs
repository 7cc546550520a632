//! How two clusters differ.

use std::collections::{BTreeMap, BTreeSet};

use super::{ClusterFile, is_same_value};
use crate::client::configs::readable_value;
use crate::client::quotas::format_quota;
use crate::common::configs::ConfigMap;
use crate::common::control::topics_file::SeedTopic;
use crate::common::units::count_of;

#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct Difference {
    /// `topic`, `cluster`, `acl` or `quota`.
    pub kind: &'static str,
    pub subject: String,
    /// `None` if one cluster lacks the whole subject.
    pub setting: Option<String>,
    /// `None` where a cluster lacks it, or inherits it.
    pub a: Option<String>,
    pub b: Option<String>,
}

impl Difference {
    /// What differs, and how each cluster has it.
    pub fn texts(&self) -> [String; 3] {
        let subject = match self.kind {
            "topic" => format!("Topic {}", self.subject),
            "acl" => format!("ACL to {}", self.subject),
            "quota" => format!("Quota of {}", self.subject),
            _ => "Cluster default".to_owned(),
        };
        let shown = |value: &Option<String>| match (value, &self.setting) {
            (None, None) => "missing".to_owned(),
            (None, Some(_)) => "not set".to_owned(),
            (Some(value), Some(name)) if self.kind != "quota" => readable_value(name, value),
            (Some(value), _) => value.clone(),
        };
        [
            self.setting.as_ref().map_or(subject.clone(), |name| format!("{subject}: {name}")),
            shown(&self.a),
            shown(&self.b),
        ]
    }
}

fn compare(kind: &'static str, subject: &str, [a, b]: [&ConfigMap; 2]) -> Vec<Difference> {
    let is_same = |name: &&String| a.get(*name).zip(b.get(*name)).is_some_and(|(a, b)| is_same_value(a, b));
    let names = BTreeSet::from_iter(a.keys().chain(b.keys())).into_iter().filter(|name| !is_same(name));
    names
        .map(|name| Difference {
            kind,
            subject: subject.to_owned(),
            setting: Some(name.clone()),
            a: a.get(name).cloned(),
            b: b.get(name).cloned(),
        })
        .collect()
}

fn settings_of(topic: &SeedTopic) -> ConfigMap {
    let counts =
        [("partitions", topic.partitions), ("replication factor", topic.replication_factor.map(i32::from))];
    counts
        .into_iter()
        .filter_map(|(name, count)| Some((name.to_owned(), count?.to_string())))
        .chain(topic.configs.clone())
        .collect()
}

impl ClusterFile {
    /// A part that only one of them has counts as empty in the other.
    pub fn differences(&self, other: &Self) -> Vec<Difference> {
        let (files, none) = ([self, other], ConfigMap::new());
        let mut found = compare("cluster", "", files.map(|file| file.configs.as_ref().unwrap_or(&none)));
        let topics = files
            .map(|file| BTreeMap::from_iter(file.topics.iter().flatten().map(|topic| (&topic.name, topic))));
        for name in BTreeSet::from_iter(topics.iter().flat_map(BTreeMap::keys)) {
            match topics.each_ref().map(|side| side.get(name)) {
                [Some(a), Some(b)] => {
                    found.extend(compare("topic", name, [&settings_of(a), &settings_of(b)]))
                }
                sides => {
                    let [a, b] = sides
                        .map(|topic| topic.map(|topic| count_of(topic.partitions.unwrap_or(1), "partition")));
                    found.push(Difference { kind: "topic", subject: name.to_string(), setting: None, a, b });
                }
            }
        }
        let acls = files.map(|file| file.acls.clone().unwrap_or_default());
        found.extend(acls[0].symmetric_difference(&acls[1]).map(|acl| {
            let [a, b] = acls.each_ref().map(|side| side.contains(acl).then(|| "present".to_owned()));
            Difference { kind: "acl", subject: acl.to_string(), setting: None, a, b }
        }));
        for entity in
            BTreeSet::from_iter(files.iter().flat_map(|file| file.quotas.iter().flat_map(BTreeMap::keys)))
        {
            let limits = files.map(|file| {
                let limits = file.quotas.as_ref().and_then(|quotas| quotas.get(entity)).into_iter().flatten();
                ConfigMap::from_iter(limits.map(|(key, value)| (key.clone(), format_quota(key, *value))))
            });
            found.extend(compare("quota", &entity.to_string(), limits.each_ref()));
        }
        found
    }
}
