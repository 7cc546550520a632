//! A cluster's topics, configs, ACLs and quotas as a file for version control. It extends the topics file.

mod apply;
mod diff;
mod format;

use std::collections::BTreeSet;

pub use apply::ApplyOptions;
pub use diff::Difference;

use crate::client::acls::Acl;
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{Cluster, Resource};
use crate::client::quotas::Quotas;
use crate::common::configs::ConfigMap;
use crate::common::control::topics_file::SeedTopic;

/// A part that is `None` is not in the file, and so is neither compared nor pruned.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ClusterFile {
    /// The overrides of the cluster default.
    pub configs: Option<ConfigMap>,
    pub topics: Option<Vec<SeedTopic>>,
    pub acls: Option<BTreeSet<Acl>>,
    pub quotas: Option<Quotas>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Topics,
    Configs,
    Acls,
    Quotas,
}

impl Part {
    pub const ALL: [Self; 4] = [Self::Topics, Self::Configs, Self::Acls, Self::Quotas];

    pub fn title(self) -> &'static str {
        ["Topics", "Cluster configs", "ACLs", "Quotas"][self as usize]
    }
}

/// A throttle belongs to one move between one cluster's brokers.
fn is_lasting(name: &str) -> bool {
    !name.contains(".replication.throttled.")
}

/// Kafka may store a value in another form than it was given.
fn is_same_value(a: &str, b: &str) -> bool {
    let items = |value: &str| Vec::from_iter(value.split(',').map(|item| item.trim().to_owned()));
    let are_equal_fractions = (a.contains('.') || b.contains('.'))
        && a.trim().parse::<f64>().is_ok_and(|a| b.trim().parse() == Ok(a));
    let is_flag = ["true", "false"]
        .iter()
        .any(|flag| a.trim().eq_ignore_ascii_case(flag) && b.trim().eq_ignore_ascii_case(flag));
    BTreeSet::from_iter(items(a)) == BTreeSet::from_iter(items(b)) || are_equal_fractions || is_flag
}

impl ClusterFile {
    /// Fails unless each part can be read whole. A part that the cluster does not have at all is left out.
    pub fn of(cluster: &Cluster, parts: &[Part]) -> Result<Self, ClusterError> {
        fn read<T>(
            part: Part,
            parts: &[Part],
            read: impl FnOnce() -> Result<T, ClusterError>,
        ) -> Result<Option<T>, ClusterError> {
            match parts.contains(&part).then(read).transpose() {
                Err(error) if error.kind == ErrorKind::NotOffered => Ok(None),
                Err(error) if error.kind == ErrorKind::NotPermitted => Err(ClusterError {
                    message: format!("{} cannot be read. {error} Or leave that part out.", part.title()),
                    ..error
                }),
                outcome => outcome,
            }
        }
        Ok(Self {
            topics: read(Part::Topics, parts, || topics_of(cluster))?,
            configs: read(Part::Configs, parts, || defaults_of(cluster))?,
            acls: read(Part::Acls, parts, || cluster.list_acls().map(BTreeSet::from_iter))?,
            quotas: read(Part::Quotas, parts, || cluster.list_quotas())?,
        })
    }

    pub fn only(self, parts: &[Part]) -> Self {
        let has = |part: Part| parts.contains(&part);
        Self {
            topics: self.topics.filter(|_| has(Part::Topics)),
            configs: self.configs.filter(|_| has(Part::Configs)),
            acls: self.acls.filter(|_| has(Part::Acls)),
            quotas: self.quotas.filter(|_| has(Part::Quotas)),
        }
    }

    fn parts(&self) -> Vec<Part> {
        let are_present =
            [self.topics.is_some(), self.configs.is_some(), self.acls.is_some(), self.quotas.is_some()];
        Part::ALL.into_iter().filter(|part| are_present[*part as usize]).collect()
    }
}

fn topics_of(cluster: &Cluster) -> Result<Vec<SeedTopic>, ClusterError> {
    let mut listing = cluster.list()?;
    listing.topics.retain(|topic| !topic.is_internal);
    cluster.add_figures(&mut listing, |_| false);
    let (mut overrides, failure) =
        cluster.topic_overrides(&Vec::from_iter(listing.topics.iter().map(|topic| topic.name.as_str())));
    failure.map_or(Ok(()), Err)?;
    // The replica list of a partition that is being moved holds both the old and the new brokers.
    let is_moving = listing
        .topics
        .iter()
        .flat_map(|topic| &topic.partitions)
        .any(|partition| !partition.adding.is_empty());
    let moves = if is_moving { cluster.list_moves()? } else { Vec::new() };
    let topics = listing.topics.iter().filter_map(|topic| {
        let mut configs = overrides.remove(&topic.name)?;
        configs.retain(|name, _| is_lasting(name));
        let targets =
            moves.iter().filter(|one| one.target.topic == topic.name).map(|one| one.target.replicas.len());
        let replication_factor = targets.chain(topic.replication_factor()).min().map(|factor| factor as i16);
        Some(SeedTopic {
            name: topic.name.clone(),
            partitions: Some(topic.partitions.len() as i32),
            replication_factor,
            configs,
            ..SeedTopic::default()
        })
    });
    Ok(topics.collect())
}

/// Kafka gives no value for a secret, so none is among them.
fn defaults_of(cluster: &Cluster) -> Result<ConfigMap, ClusterError> {
    let entries = cluster.describe_configs(&Resource::ClusterDefault)?.into_iter();
    let own = entries.filter(|entry| {
        Resource::ClusterDefault.overrides(entry) && !entry.sensitive && is_lasting(&entry.name)
    });
    Ok(own.filter_map(|entry| Some((entry.name, entry.value?))).collect())
}
