//! The replication throttles that Hubdeck sets for moves. Kafka never removes one, so each is written to a file first,
//! with the values that it replaces.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Moving;
use crate::client::change::{Change, Preview, apply, log_warning};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::history::Undo;
use crate::client::kafka::{Cluster, ConfigChange, Resource};
use crate::common::configs::Entry;
use crate::common::files::{Document, Home};
use crate::common::limits::{MIB, MOVE_START_MS};
use crate::common::units::parse_size;

const SIDES: [&str; 2] = ["leader", "follower"];

/// The values to put back. `None` removes an override.
type Overrides = BTreeMap<String, Option<String>>;

/// The content of `throttles.json`, by cluster.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Throttles {
    clusters: BTreeMap<String, Throttle>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Throttle {
    bytes_per_second: u64,
    /// Until then, its moves may not have been sent yet.
    kept_until_ms: i64,
    resources: Vec<Throttled>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Throttled {
    resource: Resource,
    before: Overrides,
    /// Every value that Hubdeck has written there. Any other value is someone else's.
    written: BTreeSet<String>,
}

/// A fraction of what a broker's network and disks can usually take. The sandbox copies nothing.
pub fn usual_throttle(cluster: &Cluster) -> Option<u64> {
    (!cluster.capabilities().is_local).then_some(50 * MIB as u64)
}

/// Bytes per second, such as `50MiB`.
pub fn parse_rate(text: &str) -> Result<u64, String> {
    let bytes = parse_size(text.trim().trim_end_matches("/s"))?;
    u64::try_from(bytes)
        .ok()
        .filter(|bytes| *bytes >= 1024)
        .ok_or_else(|| "A throttle must be at least 1KiB, such as 50MiB".to_owned())
}

fn document(home: &Home) -> Document<Throttles> {
    Document::at(home.settings_dir.join("throttles.json"))
}

/// The sandbox's spaces share a cluster id and their brokers' configs, but not their topics.
fn key_of(cluster: &Cluster) -> Result<String, ClusterError> {
    let id = cluster
        .id()
        .map_or_else(|| cluster.list_brokers().map(|listing| listing.cluster_id.unwrap_or_default()), Ok)?;
    Ok(if cluster.capabilities().is_local { format!("{id}/{}", cluster.name()) } else { id })
}

fn read(home: &Home, cluster: &Cluster) -> Result<Option<Throttle>, ClusterError> {
    let mut all = document(home).read().map_err(|error| ClusterError::refused(error.to_string()))?.clusters;
    if all.is_empty() { Ok(None) } else { Ok(all.remove(&key_of(cluster)?)) }
}

fn update(home: &Home, cluster: &Cluster, change: impl FnOnce(&mut Throttle)) -> Result<(), ClusterError> {
    let key = key_of(cluster)?;
    let updated = document(home).update(|all| {
        change(all.clusters.entry(key).or_default());
        all.clusters.retain(|_, throttle| !throttle.resources.is_empty());
    });
    updated.map(drop).map_err(|error| ClusterError::refused(error.to_string()))
}

/// The rate that Hubdeck has set on this cluster from this computer, and has not yet removed.
pub fn throttle_rate(home: &Home, cluster: &Cluster) -> Result<Option<u64>, ClusterError> {
    Ok(read(home, cluster)?.map(|throttle| throttle.bytes_per_second))
}

/// Each resource's changes, with its overrides of those keys.
pub(super) struct ThrottleConfigs {
    bytes_per_second: u64,
    steps: Vec<(Resource, Vec<ConfigChange>, Overrides)>,
}

impl ThrottleConfigs {
    pub fn plan(cluster: &Cluster, moves: &[Moving], bytes_per_second: u64) -> Result<Self, ClusterError> {
        let (mut brokers, mut by_topic) = (BTreeSet::new(), BTreeMap::<&str, [BTreeSet<String>; 2]>::new());
        for one in moves.iter().filter(|one| !one.adding.is_empty()) {
            for (replicas, ids) in
                by_topic.entry(&one.target.topic).or_default().iter_mut().zip([&one.origin(), &one.adding])
            {
                replicas.extend(ids.iter().map(|id| format!("{}:{id}", one.target.partition)));
                brokers.extend(ids.iter().copied());
            }
        }
        let mut steps = Vec::new();
        let mut add = |resource: Resource, suffix: &str, value: &dyn Fn(usize, Option<&str>) -> String| {
            let (entries, mut before) = (cluster.describe_configs(&resource)?, BTreeMap::new());
            let changes = SIDES.iter().enumerate().map(|(side, prefix)| {
                let name = format!("{prefix}.replication.throttled.{suffix}");
                let own = own_value(&resource, &entries, &name);
                let value = Some(value(side, own.as_deref()));
                before.insert(name.clone(), own);
                ConfigChange { name, value }
            });
            let changes = changes.collect();
            steps.push((resource, changes, before));
            Ok::<(), ClusterError>(())
        };
        for node in cluster.list_brokers()?.nodes.iter().filter(|node| brokers.contains(&node.id)) {
            add(Resource::Broker(node.id), "rate", &|_, _| bytes_per_second.to_string())?;
        }
        for (topic, sides) in &by_topic {
            add(Resource::Topic(topic.to_string()), "replicas", &|side, own| {
                let kept =
                    own.unwrap_or_default().split(',').map(str::trim).filter(|replica| !replica.is_empty());
                let all = BTreeSet::from_iter(kept.chain(sides[side].iter().map(String::as_str)));
                if all.contains("*") { "*".to_owned() } else { Vec::from_iter(all).join(",") }
            })?;
        }
        Ok(Self { bytes_per_second, steps })
    }

    pub fn validate(&self, cluster: &Cluster) -> Result<(), ClusterError> {
        self.steps.iter().try_for_each(|(resource, changes, _)| cluster.validate_configs(resource, changes))
    }

    /// Sets the throttle, and runs `start`. The throttle is on file whatever fails.
    pub fn set(
        &self,
        home: &Home,
        cluster: &Cluster,
        start: impl FnOnce() -> Result<(), ClusterError>,
    ) -> Result<(), ClusterError> {
        update(home, cluster, |throttle| {
            throttle.bytes_per_second = self.bytes_per_second;
            throttle.kept_until_ms = jiff::Timestamp::now().as_millisecond() + MOVE_START_MS;
            for (resource, changes, before) in &self.steps {
                let known = throttle.resources.extract_if(.., |known| known.resource == *resource).next();
                let mut entry = known.unwrap_or(Throttled {
                    resource: resource.clone(),
                    before: before.clone(),
                    written: BTreeSet::new(),
                });
                entry.written.extend(changes.iter().filter_map(|change| change.value.clone()));
                throttle.resources.push(entry);
            }
        })?;
        let outcome = self
            .steps
            .iter()
            .try_for_each(|(resource, changes, _)| cluster.alter_configs(resource, changes))
            .and_then(|()| start());
        update(home, cluster, |throttle| throttle.kept_until_ms = 0)
            .unwrap_or_else(|error| log_warning(error.message));
        outcome
    }
}

/// Removes Hubdeck's throttle unless a move is under way, since anyone's move may rely on its rates. Returns a sentence if it did.
pub fn remove_spent_throttle(home: &Home, cluster: &Cluster) -> Result<Option<String>, ClusterError> {
    let Some(throttle) = read(home, cluster)? else { return Ok(None) };
    if throttle.kept_until_ms > jiff::Timestamp::now().as_millisecond() || !cluster.list_moves()?.is_empty() {
        return Ok(None);
    }
    let removed = apply(home, cluster, &mut RemoveThrottle { home, throttle }, log_warning);
    removed.map(Some).map_err(|error| ClusterError {
        message: format!("The moves have ended, but their throttle is still set. {error}"),
        ..error
    })
}

impl Throttled {
    fn restore(&self, cluster: &Cluster) -> Result<(), ClusterError> {
        let entries = cluster.describe_configs(&self.resource)?;
        // A broker may not have heard of Hubdeck's value yet, and then still shows the one before.
        let is_ours = |(name, before): &(&String, &Option<String>)| {
            let now = own_value(&self.resource, &entries, name);
            now == **before || now.is_some_and(|now| self.written.contains(&now))
        };
        let changes = Vec::from_iter(
            self.before
                .iter()
                .filter(is_ours)
                .map(|(name, value)| ConfigChange { name: name.clone(), value: value.clone() }),
        );
        if changes.is_empty() { Ok(()) } else { cluster.alter_configs(&self.resource, &changes) }
    }
}

fn own_value(resource: &Resource, entries: &[Entry], name: &str) -> Option<String> {
    entries.iter().find(|entry| entry.name == name && resource.overrides(entry))?.value.clone()
}

struct RemoveThrottle<'a> {
    home: &'a Home,
    throttle: Throttle,
}

impl Change for RemoveThrottle<'_> {
    fn describe(&self) -> String {
        "remove the throttle of moves that have ended".to_owned()
    }

    fn question(&self) -> Option<String> {
        None
    }

    fn preview(&self, _: &Cluster) -> Result<Preview, ClusterError> {
        Ok(Preview::new("This removes the throttle.".to_owned()))
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        let (mut done, mut failure) = (Vec::new(), None);
        for entry @ Throttled { resource, .. } in &self.throttle.resources {
            match entry.restore(cluster) {
                Err(error)
                    if error.kind != ErrorKind::Missing
                        || matches!(resource, Resource::Broker(_)) && is_known(cluster, resource) =>
                {
                    failure = Some(error)
                }
                _ => done.push(resource),
            }
        }
        update(self.home, cluster, |throttle| {
            // Another move may have set it again meanwhile.
            if *throttle == self.throttle {
                throttle.resources.retain(|entry| !done.contains(&&entry.resource));
            }
        })?;
        failure.map_or(Ok("Removed the throttle of moves that have ended".to_owned()), Err)
    }

    fn undo(&self) -> Undo {
        Undo { is_automatic: true, ..Undo::default() }
    }
}

/// A broker that is down keeps its configs for when it returns. One that holds nothing any more may never return.
fn is_known(cluster: &Cluster, broker: &Resource) -> bool {
    cluster
        .list()
        .map_or(true, |listing| listing.health().loads.keys().any(|id| *broker == Resource::Broker(*id)))
}
