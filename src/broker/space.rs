//! A space: its own topics, groups and transactions under its own plan. Every request is served within one.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Refusal;
use super::coordinator::Ledger;
use super::topic::{PartitionId, Topic, TopicRules};
use crate::configs::{Layers, PlanRules};
use crate::wire::ErrorCode;

/// The content of `space.json`.
#[derive(Serialize, Deserialize)]
pub struct SpaceRecord {
    pub name: String,
    pub plan: PlanRules,
}

pub struct Space {
    pub name: String,
    pub(super) dir: PathBuf,
    catalog: RwLock<Catalog>,
    pub(super) ledger: Mutex<Ledger>,
}

struct Catalog {
    rules: PlanRules,
    layers: Arc<Layers>,
    by_name: BTreeMap<String, Arc<Topic>>,
    by_id: HashMap<Uuid, Arc<Topic>>,
}

impl Catalog {
    fn put(&mut self, topic: Topic) -> Arc<Topic> {
        let topic = Arc::new(topic);
        self.by_name.insert(topic.record.name.clone(), topic.clone());
        self.by_id.insert(topic.id, topic.clone());
        topic
    }
}

impl Space {
    pub(super) fn new(dir: PathBuf, record: SpaceRecord, broker_layers: &Layers, ledger: Ledger) -> Self {
        let layers = Arc::new(broker_layers.under(&record.plan));
        let catalog = Catalog { rules: record.plan, layers, by_name: BTreeMap::new(), by_id: HashMap::new() };
        Self { name: record.name, dir, catalog: RwLock::new(catalog), ledger: Mutex::new(ledger) }
    }

    pub fn rules(&self) -> PlanRules {
        self.catalog.read().rules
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

    pub(super) fn find_topic(&self, matches: impl Fn(&str) -> bool) -> Option<String> {
        self.catalog.read().by_name.keys().find(|name| matches(name)).cloned()
    }

    pub(super) fn partitions_used(&self) -> i64 {
        self.catalog.read().by_id.values().map(|topic| topic.partitions.len() as i64).sum()
    }

    pub(super) fn put_topic(&self, topic: Topic) -> Arc<Topic> {
        self.catalog.write().put(topic)
    }

    pub(super) fn remove_topic(&self, topic: &Topic) {
        let mut catalog = self.catalog.write();
        catalog.by_name.remove(&topic.record.name);
        catalog.by_id.remove(&topic.id);
    }

    /// Works every topic's rules out again, after a change to the plan or the broker's configs.
    pub(super) fn reconfigure(&self, rules: PlanRules, broker_layers: &Layers) {
        let layers = Arc::new(broker_layers.under(&rules));
        let mut catalog = self.catalog.write();
        for topic in std::mem::take(&mut catalog.by_name).into_values() {
            let topic_rules = TopicRules::new(&topic.record.overrides.configs, &layers, &rules);
            catalog.put(Topic { rules: topic_rules, ..Topic::clone(&topic) });
        }
        (catalog.rules, catalog.layers) = (rules, layers);
    }
}
