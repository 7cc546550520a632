//! Kafka's AdminManager: every change to topics and configs, whichever API asks for it.
//!
//! Each call checks everything first, and has reached the disk when it returns.

mod alter;
mod create;
mod delete;
mod describe;
mod plan;

use std::sync::Arc;

pub use alter::{Change, Operation};
pub use create::{NewTopic, check_brokers, check_topic_name};
pub use describe::{GROUP_RESOURCE, Resource};

use super::layout::{TOPIC_FILE, folder_name};
use super::partition::Partition;
use super::topic::{Topic, TopicRecord, TopicRules};
use super::{Broker, Refusal, Space};
use crate::storage::Log;

pub struct AdminManager<'a> {
    broker: &'a Broker,
    space: &'a Space,
    validate_only: bool,
}

impl Broker {
    pub fn admin<'a>(&'a self, space: &'a Space) -> AdminManager<'a> {
        AdminManager { broker: self, space, validate_only: false }
    }
}

impl AdminManager<'_> {
    /// Runs every check and stores nothing.
    pub fn validate_only(self, validate_only: bool) -> Self {
        Self { validate_only, ..self }
    }

    fn topic_dir(&self, id: uuid::Uuid) -> std::path::PathBuf {
        self.space.dir.join(folder_name(id))
    }

    /// Stores a new or changed topic, adding the partitions that `record` has beyond `existing`.
    fn commit_topic(
        &self,
        id: uuid::Uuid,
        record: TopicRecord,
        existing: &[Arc<Partition>],
    ) -> Result<Arc<Topic>, Refusal> {
        let rules = TopicRules::new(&record.overrides.configs, &self.space.layers(), &self.space.rules());
        let mut topic = Topic { id, record, rules, partitions: existing.to_vec() };
        if self.validate_only {
            return Ok(Arc::new(topic));
        }
        let (files, dir) = (&self.broker.files, self.topic_dir(id));
        if existing.is_empty() {
            files.create_dir(&dir)?;
        }
        files.write_json(&dir.join(TOPIC_FILE), &topic.record)?;
        let added = existing.len() as i32..topic.record.partitions;
        topic
            .partitions
            .extend(added.map(|index| Partition::new(Log::empty(files, dir.join(index.to_string())))));
        let topic = self.space.put_topic(topic);
        self.broker.activity.note_change();
        Ok(topic)
    }
}
