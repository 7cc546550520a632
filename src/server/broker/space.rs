//! A space: its own topics, groups and transactions under its own plan. Every request is served within one.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard, RwLock};
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, watch};
use uuid::Uuid;

use super::Refusal;
use super::access::{Access, Meters};
use super::admin::{Refusals, Unfinished, Work};
use super::cluster::{Nodes, Placement};
use super::coordinator::StateStore;
use super::new_topics::NewTopics;
use super::partition::{LockedPartition, Partition};
use super::topic::{PartitionId, Topic, TopicRecord, TopicRules};
use crate::common::configs::{Layers, PlanRules};
use crate::common::control::{DEFAULT_SPACE, SpaceId};
use crate::common::limits::USUAL_REPLICATION_FACTOR;
use crate::common::wire::ErrorCode;
use crate::server::storage::Files;

/// The content of `space.json`.
#[derive(Serialize, Deserialize)]
pub struct SpaceRecord {
    pub name: String,
    pub plan: PlanRules,
}

pub struct Space {
    pub id: SpaceId,
    pub name: String,
    pub(super) dir: PathBuf,
    nodes: Arc<Nodes>,
    catalog: RwLock<Catalog>,
    pub(super) access: RwLock<Arc<Access>>,
    pub(super) meters: Mutex<Meters>,
    /// Wakes the share fetches that wait, when records become available to them without an append.
    pub(super) share_changes: Notify,
    pub(super) store: Mutex<StateStore>,
    pub(super) refusals: Mutex<Refusals>,
    /// It was deleted, or a restore has put another in its place.
    is_closed: watch::Sender<bool>,
}

/// A space in which nothing can be written, or read, until this is dropped.
pub(super) struct Frozen<'a> {
    pub space: &'a Space,

    pub store: MutexGuard<'a, StateStore>,
    pub topics: Vec<(&'a Topic, Vec<LockedPartition<'a>>)>,
}

impl Frozen<'_> {
    /// Ends the space's connections. Requests under way fail, and so are not acknowledged.
    pub fn close(mut self) {
        self.space.is_closed.send_replace(true);
        self.store.close();
        self.topics.into_iter().flat_map(|(_, partitions)| partitions).for_each(LockedPartition::close);
    }
}

struct Catalog {
    rules: PlanRules,
    layers: Arc<Layers>,
    by_name: BTreeMap<String, Arc<Topic>>,
    by_id: HashMap<Uuid, Arc<Topic>>,
    /// By name. These topics are in neither of the maps above.
    unfinished: BTreeMap<String, Arc<Unfinished>>,
}

fn layers_under(plan: &PlanRules, broker_layers: &Layers, nodes: &Nodes) -> Arc<Layers> {
    let mut layers = broker_layers.under(plan);
    if let factor @ 2.. = nodes.count_for(plan).min(USUAL_REPLICATION_FACTOR.into()) {
        layers.at_start.entry("default.replication.factor".to_owned()).or_insert(factor.to_string());
    }
    Arc::new(layers)
}

impl Catalog {
    fn rules_for(&self, record: &TopicRecord, nodes: &Nodes) -> Vec<TopicRules> {
        TopicRules::by_broker(
            &record.overrides.configs,
            &self.layers,
            &self.rules,
            nodes.count_for(&self.rules),
        )
    }

    fn put(&mut self, topic: Topic) -> Arc<Topic> {
        let topic = Arc::new(topic);
        self.by_name.insert(topic.record.name.clone(), topic.clone());
        self.by_id.insert(topic.id, topic.clone());
        topic
    }
}

impl Space {
    pub(super) fn new(
        id: Uuid,
        dir: PathBuf,
        record: SpaceRecord,
        (broker_layers, nodes): (&Layers, &Arc<Nodes>),
        (store, access): (StateStore, Access),
    ) -> Self {
        let layers = layers_under(&record.plan, broker_layers, nodes);
        let catalog = Catalog {
            rules: record.plan,
            layers,
            by_name: BTreeMap::new(),
            by_id: HashMap::new(),
            unfinished: BTreeMap::new(),
        };
        Self {
            id: if record.name == DEFAULT_SPACE { SpaceId::DEFAULT } else { SpaceId(id) },
            name: record.name,
            dir,
            nodes: nodes.clone(),
            catalog: RwLock::new(catalog),
            access: RwLock::new(Arc::new(access)),
            meters: Mutex::default(),
            share_changes: Notify::new(),
            store: Mutex::new(store),
            refusals: Mutex::default(),
            is_closed: watch::Sender::new(false),
        }
    }

    /// The default space first, then by name.
    pub(super) fn sort(spaces: &mut [Arc<Self>]) {
        spaces.sort_by_key(|space| (space.id != SpaceId::DEFAULT, space.name.to_lowercase()));
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub(super) fn new_topics<'a>(&'a self, files: &'a Files) -> NewTopics<'a> {
        NewTopics { files, space_dir: &self.dir }
    }

    pub fn is_closed(&self) -> bool {
        *self.is_closed.borrow()
    }

    pub async fn closed(&self) {
        let _ = self.is_closed.subscribe().wait_for(|is_closed| *is_closed).await;
    }

    /// The caller holds the admin lock, so that `topics` are all that it has.
    pub(super) fn freeze<'a>(&'a self, topics: &'a [Arc<Topic>]) -> Frozen<'a> {
        self.freeze_with(self.store.lock(), topics)
    }

    pub(super) fn freeze_with<'a>(
        &'a self,
        store: MutexGuard<'a, StateStore>,
        topics: &'a [Arc<Topic>],
    ) -> Frozen<'a> {
        let hold = |topic: &'a Arc<Topic>| {
            (&**topic, topic.partitions.iter().map(|partition| partition.hold()).collect())
        };
        Frozen { space: self, store, topics: topics.iter().map(hold).collect() }
    }

    pub fn rules(&self) -> PlanRules {
        self.catalog.read().rules
    }

    /// Its brokers have the ids from 1 to this.
    pub fn broker_count(&self) -> i32 {
        self.nodes.count_for(&self.rules())
    }

    /// The brokers that clients are told of.
    pub fn live_brokers(&self) -> impl Iterator<Item = i32> + use<> {
        let fenced = self.nodes.conditions().fenced;
        (1..=self.broker_count()).filter(move |id| !fenced.contains(*id))
    }

    /// For a group or a transactional id. `None` while every broker is down.
    pub(super) fn coordinator_of(&self, key: &str) -> Option<i32> {
        self.nodes.coordinator(self.broker_count(), key)
    }

    /// Partitions that `placements` lacks are placed as if every broker were up.
    pub(super) fn assemble_topic(
        &self,
        (id, record): (Uuid, TopicRecord),
        partitions: Vec<Arc<Partition>>,
        (mut placements, epoch): (Vec<Placement>, i32),
    ) -> Topic {
        let broker_count = self.broker_count();
        let place =
            |index: i32| Placement::new(self.nodes.replicas_of(broker_count, id, &record, index), epoch);
        placements.extend((placements.len() as i32..record.partitions).map(place));
        let rules_by_broker = self.catalog.read().rules_for(&record, &self.nodes);
        Topic { id, record, rules_by_broker, partitions, placements, broker_count }
    }

    /// The broker's configs under this space's plan.
    pub(super) fn layers(&self) -> Arc<Layers> {
        self.catalog.read().layers.clone()
    }

    pub(super) fn topic(&self, name: &str) -> Option<Arc<Topic>> {
        self.catalog.read().by_name.get(name).cloned()
    }

    pub(super) fn named_topic(&self, name: &str) -> Result<Arc<Topic>, Refusal> {
        self.topic(name).ok_or_else(|| Refusal::unknown_topic(name))
    }

    pub(super) fn topic_with_id(&self, id: Uuid) -> Result<Arc<Topic>, Refusal> {
        let topic = self.catalog.read().by_id.get(&id).cloned();
        topic.ok_or_else(|| Refusal::new(ErrorCode::UnknownTopicId, "No topic has this id."))
    }

    pub(super) fn partition_id(&self, name: &str, index: i32) -> Result<PartitionId, Refusal> {
        let topic = self.named_topic(name)?;
        topic.partition(index)?;
        Ok(PartitionId { topic: topic.id, index })
    }

    /// Sorted by name.
    pub(super) fn topics(&self) -> Vec<Arc<Topic>> {
        self.catalog.read().by_name.values().cloned().collect()
    }

    pub(super) fn topic_count(&self) -> usize {
        self.catalog.read().by_id.values().filter(|topic| !topic.is_internal()).count()
    }

    /// Searches all names that are taken, including those of unfinished creations and deletions.
    pub(super) fn find_name(&self, matches: impl Fn(&str) -> bool) -> Option<String> {
        let catalog = self.catalog.read();
        catalog.by_name.keys().chain(catalog.unfinished.keys()).find(|name| matches(name)).cloned()
    }

    pub(super) fn partitions_used(&self) -> i64 {
        let catalog = self.catalog.read();
        let unfinished = catalog.unfinished.values().map(|unfinished| &unfinished.topic);
        let counted = catalog.by_id.values().chain(unfinished).filter(|topic| !topic.is_internal());
        counted.map(|topic| topic.partitions.len() as i64).sum()
    }

    pub(super) fn put_topic(&self, topic: Topic) -> Arc<Topic> {
        self.catalog.write().put(topic)
    }

    pub(super) fn unfinished(&self) -> Vec<Arc<Unfinished>> {
        self.catalog.read().unfinished.values().cloned().collect()
    }

    pub(super) fn work_on(&self, name: &str) -> Option<Work> {
        self.catalog.read().unfinished.get(name).map(|unfinished| unfinished.work)
    }

    /// Each with its partition count.
    pub fn marked_for_deletion(&self) -> Vec<(String, i32)> {
        let marked = self.unfinished().into_iter().filter(|unfinished| unfinished.work == Work::Deletion);
        marked
            .map(|deletion| (deletion.topic.record.name.clone(), deletion.topic.record.partitions))
            .collect()
    }

    /// Takes the topic out of service, if it is in it, and keeps its name and quota taken.
    pub(super) fn reserve(&self, unfinished: Arc<Unfinished>) {
        let (mut catalog, topic) = (self.catalog.write(), unfinished.topic.clone());
        catalog.by_name.remove(&topic.record.name);
        catalog.by_id.remove(&topic.id);
        catalog.unfinished.insert(topic.record.name.clone(), unfinished);
    }

    pub(super) fn release(&self, unfinished: &Unfinished, is_done: bool) {
        let (mut catalog, topic) = (self.catalog.write(), &*unfinished.topic);
        catalog.unfinished.remove(&topic.record.name);
        if is_done && unfinished.work == Work::Creation {
            // The plan or the broker's configs may have changed during the wait.
            let rules_by_broker = catalog.rules_for(&topic.record, &self.nodes);
            catalog.put(Topic { rules_by_broker, ..topic.clone() });
        }
    }

    /// Works every topic's rules out again, after a change to the plan or the broker's configs.
    pub(super) fn reconfigure(&self, rules: PlanRules, broker_layers: &Layers) {
        let mut catalog = self.catalog.write();
        (catalog.rules, catalog.layers) = (rules, layers_under(&rules, broker_layers, &self.nodes));
        for topic in std::mem::take(&mut catalog.by_name).into_values() {
            let rules_by_broker = catalog.rules_for(&topic.record, &self.nodes);
            catalog.put(Topic { rules_by_broker, ..Topic::clone(&topic) });
        }
    }
}
