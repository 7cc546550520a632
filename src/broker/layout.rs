//! Where the broker's state lies in the data folder, and reading it back.
//!
//! `current` names a generation, which holds `<space id>/<topic id>/<partition>/`. Folders go by
//! id, so `Orders` and `orders` coexist on a case-blind disk. What a return to an earlier
//! generation must not undo, such as producer ids, lies outside it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::coordinator::Ledger;
use super::partition::Partition;
use super::space::{Space, SpaceRecord};
use super::topic::{Topic, TopicRecord, TopicRules};
use crate::configs::{ConfigMap, Layers, Plan};
use crate::control::DEFAULT_SPACE;
use crate::storage::{Files, Log};

pub const SPACE_FILE: &str = "space.json";
pub const TOPIC_FILE: &str = "topic.json";
const JOURNAL_FILE: &str = "coordinator.journal";
/// Renaming a topic's folder to this extension is the moment of its deletion.
pub const DELETED_EXTENSION: &str = "deleted";

pub struct Layout {
    data_dir: PathBuf,
    generation_dir: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
struct DynamicConfigs {
    broker: ConfigMap,
    cluster_default: ConfigMap,
}

pub fn folder_name(id: Uuid) -> String {
    id.simple().to_string()
}

impl Layout {
    pub fn open(files: &Files, data_dir: PathBuf) -> io::Result<Self> {
        let pointer = data_dir.join("current");
        let stored: Option<u64> = files.read_json(&pointer)?;
        let generation = stored.unwrap_or(1);
        let generation_dir = data_dir.join(format!("generation-{generation}"));
        if stored.is_none() {
            files.disk.create_dir_all(&generation_dir)?;
            files.write_json(&pointer, &generation)?;
        }
        Ok(Self { data_dir, generation_dir })
    }

    pub fn producer_ids_file(&self) -> PathBuf {
        self.data_dir.join("next-producer-id")
    }

    fn configs_file(&self) -> PathBuf {
        self.generation_dir.join("broker.json")
    }

    pub fn read_layers(&self, files: &Files, at_start: ConfigMap) -> io::Result<Layers> {
        let DynamicConfigs { broker, cluster_default } =
            files.read_json(&self.configs_file())?.unwrap_or_default();
        Ok(Layers { broker, cluster_default, at_start })
    }

    pub fn write_layers(&self, files: &Files, layers: &Layers) -> io::Result<()> {
        let configs =
            DynamicConfigs { broker: layers.broker.clone(), cluster_default: layers.cluster_default.clone() };
        files.write_json(&self.configs_file(), &configs)
    }

    /// Creates the default space, on `first_plan`, if there is none.
    pub fn open_spaces(
        &self,
        files: &Arc<Files>,
        layers: &Layers,
        first_plan: Plan,
        now_ms: i64,
    ) -> io::Result<Vec<Arc<Space>>> {
        let mut spaces = Vec::new();
        for name in files.disk.list(&self.generation_dir)?.iter().filter(|name| Uuid::try_parse(name).is_ok())
        {
            let dir = self.generation_dir.join(name);
            if let Some(record) = files.read_json(&dir.join(SPACE_FILE))? {
                let ledger = Ledger::open(files, dir.join(JOURNAL_FILE), now_ms)?;
                let space = Space::new(dir, record, layers, ledger);
                open_topics(files, &space, now_ms)?;
                spaces.push(Arc::new(space));
            }
        }
        if !spaces.iter().any(|space| space.name == DEFAULT_SPACE) {
            let dir = self.generation_dir.join(folder_name(Uuid::new_v4()));
            let record = SpaceRecord { name: DEFAULT_SPACE.to_owned(), plan: first_plan.into() };
            files.create_dir(&dir)?;
            files.write_json(&dir.join(SPACE_FILE), &record)?;
            let ledger = Ledger::open(files, dir.join(JOURNAL_FILE), now_ms)?;
            spaces.push(Arc::new(Space::new(dir, record, layers, ledger)));
        }
        spaces.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(spaces)
    }
}

/// A topic that cannot be opened fails the start. Going on without it would pass for its deletion:
/// its name could be taken, its offsets would expire, and transactions would end without it.
fn open_topics(files: &Arc<Files>, space: &Space, now_ms: i64) -> io::Result<()> {
    for name in files.disk.list(&space.dir)? {
        let dir = space.dir.join(&name);
        if let Ok(id) = Uuid::try_parse(&name) {
            open_topic(files, space, id, &dir, now_ms).map_err(|error| {
                let message = format!(
                    "the topic in {} cannot be opened ({error}); moving that folder away gives the topic up",
                    dir.display()
                );
                io::Error::new(error.kind(), message)
            })?;
        } else if dir.extension().is_some_and(|extension| extension == DELETED_EXTENSION)
            && let Err(error) = files.disk.remove_dir_all(&dir)
        {
            tracing::warn!("{} could not be removed: {error}", dir.display());
        }
    }
    Ok(())
}

fn open_topic(files: &Arc<Files>, space: &Space, id: Uuid, dir: &Path, now_ms: i64) -> io::Result<()> {
    let Some(record) = files.read_json::<TopicRecord>(&dir.join(TOPIC_FILE))? else {
        // A creation that a kill cut short has no partition yet.
        if files.disk.list(dir)?.iter().all(|name| name.starts_with(TOPIC_FILE)) {
            return files.disk.remove_dir_all(dir);
        }
        return Err(io::Error::other(format!("its {TOPIC_FILE} is missing")));
    };
    if space.topic(&record.name).is_some() {
        return Err(io::Error::other(format!("another folder also holds the topic {}", record.name)));
    }
    let rules = TopicRules::new(&record.overrides.configs, &space.layers(), &space.rules());
    let partitions = (0..record.partitions)
        .map(|index| {
            Log::open(files, dir.join(index.to_string()), &rules.segments, now_ms).map(Partition::new)
        })
        .collect::<io::Result<_>>()?;
    space.put_topic(Topic { id, record, rules, partitions });
    Ok(())
}
