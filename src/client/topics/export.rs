//! Writing topics, with their configs and newest messages, to a topics file.

use std::path::PathBuf;
use std::sync::Arc;

use crate::client::error::ClusterError;
use crate::client::kafka::{Cluster, Record, Resource, Topic};
use crate::client::messages::{Selection, refusal};
use crate::common::configs::{CLEANUP_POLICY, CleanupPolicy, ConfigMap, topic_key};
use crate::common::control::topics_file::{self, SeedRecord, SeedTopic};
use crate::common::limits::TOPICS_FILE_BYTES_MAX;
use crate::common::units::count_of;

pub struct TopicsExport {
    pub path: PathBuf,
    pub topics: Vec<Topic>,
    /// How many of each topic's newest records are included.
    pub records_each: u64,
}

impl TopicsExport {
    pub fn run(&self, cluster: &Arc<Cluster>) -> Result<String, ClusterError> {
        let (mut seeds, mut room) = (Vec::new(), TOPICS_FILE_BYTES_MAX / 2);
        for topic in &self.topics {
            let mut configs = own_configs(cluster, &topic.name)?;
            configs.retain(|name, _| topic_key(name).is_some());
            let records = self.newest_records(cluster, &topic.name, &mut room)?;
            seeds.push(SeedTopic {
                name: topic.name.clone(),
                partitions: Some(topic.partitions.len() as i32),
                configs,
                records,
                ..Default::default()
            });
        }
        let path = self.path.display();
        let written =
            crate::common::files::write_privately(&self.path, topics_file::write(&seeds).as_bytes());
        written
            .map_err(|error| refusal(format!("Cannot write {path}: {error}. Choose another location.")))?;
        let mut values =
            seeds.iter().flat_map(|seed| &seed.records).filter_map(|record| record.value.as_deref());
        let uses_schemas =
            values.any(|value| crate::client::payload::schema_id(value).is_some_and(|(id, _)| id > 0));
        let caveat = if uses_schemas {
            ". Some messages need schemas, which the file does not hold; copy a topic to bring its schemas along"
        } else {
            ""
        };
        Ok(format!("Saved {} in {path}{caveat}", count_of(seeds.len(), "topic")))
    }

    /// Timestamps are left out, since old timestamps would make the records expire soon.
    fn newest_records(
        &self,
        cluster: &Arc<Cluster>,
        topic: &str,
        room: &mut u64,
    ) -> Result<Vec<SeedRecord>, ClusterError> {
        let mut seeds = Vec::new();
        if self.records_each == 0 {
            return Ok(seeds);
        }
        let mut selection = Selection::open(
            cluster.clone(),
            topic,
            &Default::default(),
            &Default::default(),
            |_| {},
            &|| false,
        )?;
        selection.narrow(Some(self.records_each), drop, &|| false)?;
        let take = |records: Vec<Record>, _: &_| {
            for record in records {
                let too_much = || {
                    refusal("The messages are too large for a topics file. Export fewer messages per topic.")
                };
                *room = room.checked_sub(record.memory_bytes() as u64).ok_or_else(too_much)?;
                let headers = record.headers.into_iter().map(|header| (header.name, header.value)).collect();
                let (partition, key, value) = (Some(record.partition), record.key, record.value);
                seeds.push(SeedRecord { partition, key, value, headers, ..Default::default() });
            }
            Ok(())
        };
        let (stats, gaps) = selection
            .scan(|part: &mut Vec<Record>, record| part.push(record.owned()), take, &|| false)?
            .into_parts();
        if let Some(reason) = stats.describe_unmaskable() {
            return Err(refusal(format!("Cannot export {topic}. {reason}")));
        }
        // So that an unchanged topic gives the same file.
        seeds.sort_by_key(|seed| seed.partition);
        // A masked key belongs in another partition than its original.
        if !selection.masks.key_methods().is_empty() {
            seeds.iter_mut().filter(|seed| seed.key.is_some()).for_each(|seed| seed.partition = None);
        }
        gaps.describe().map_or(Ok(seeds), |gaps| Err(refusal(format!("Cannot read all of {topic}. {gaps}"))))
    }
}

/// A topic's overrides that make sense on another cluster, and its policy even if that is inherited.
pub fn own_configs(cluster: &Cluster, topic: &str) -> Result<ConfigMap, ClusterError> {
    let resource = Resource::Topic(topic.to_owned());
    let mut entries = cluster.describe_configs(&resource)?;
    entries.retain(|entry| {
        let is_compacted = entry.name == CLEANUP_POLICY
            && entry.value.as_deref().is_some_and(|policy| CleanupPolicy::parse(policy).compact);
        let is_local = entry.name.ends_with(".throttled.replicas")
            || entry.name.starts_with("remote.")
            || entry.name.starts_with("local.");
        is_compacted || resource.overrides(entry) && !is_local
    });
    Ok(entries.into_iter().filter_map(|entry| Some((entry.name, entry.value?))).collect())
}
