//! Where the broker's state lies in the data folder, and reading it back.
//!
//! `current` names a generation, which holds `<space id>/<topic id>/<partition>/`. Folders go by
//! id, so `Orders` and `orders` coexist on a case-blind disk. What a return to an earlier
//! generation must not undo, such as producer ids and keys, lies outside it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::coordinator::Ledger;
use super::partition::Partition;
use super::space::{Space, SpaceRecord};
use super::topic::{Topic, TopicRecord, TopicRules};
use crate::configs::{ConfigMap, Layers, Plan, PlanRules};
use crate::control::DEFAULT_SPACE;
use crate::storage::{Draft, Files, Log};

pub const SPACE_FILE: &str = "space.json";
pub const TOPIC_FILE: &str = "topic.json";
pub const JOURNAL_FILE: &str = "coordinator.journal";
const CONFIGS_FILE: &str = "broker.json";
const POINTER_FILE: &str = "current";
const GENERATION_PREFIX: &str = "generation-";
const SCRATCH_DIR: &str = "scratch";
/// Renaming a topic's or a space's folder to this extension is the moment of its deletion.
pub const DELETED_EXTENSION: &str = "deleted";
/// Renaming a topic's folder from this extension is the moment of its creation.
pub const NEW_EXTENSION: &str = "new";

pub struct Layout {
    data_dir: PathBuf,
}

#[derive(Clone)]
pub struct Generation {
    pub number: u64,
    pub dir: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
struct DynamicConfigs {
    broker: ConfigMap,
    cluster_default: ConfigMap,
}

impl From<&Layers> for DynamicConfigs {
    fn from(layers: &Layers) -> Self {
        Self { broker: layers.broker.clone(), cluster_default: layers.cluster_default.clone() }
    }
}

pub fn folder_name(id: Uuid) -> String {
    id.simple().to_string()
}

impl Layout {
    pub fn new(data_dir: PathBuf) -> Self {
        Self { data_dir }
    }

    /// Also removes what a kill during a restore or a preview left behind.
    pub fn open_current(&self, files: &Files) -> io::Result<Generation> {
        let numbers = files.list(&self.data_dir)?.into_iter();
        let numbers: Vec<u64> =
            numbers.filter_map(|name| name.strip_prefix(GENERATION_PREFIX)?.parse().ok()).collect();
        let Some(number) = files.read_json(&self.data_dir.join(POINTER_FILE))? else {
            // With the pointer lost, no generation may be taken for a leftover.
            let first = self.generation(numbers.into_iter().min().unwrap_or(1));
            files.disk.create_dir_all(&first.dir)?;
            return self.point_at(files, &first).map(|()| first);
        };
        let current = self.generation(number);
        files.disk.list(&current.dir).map_err(|error| {
            io::Error::new(error.kind(), format!("{POINTER_FILE} names {}: {error}", current.dir.display()))
        })?;
        numbers
            .into_iter()
            .filter(|other| *other != number)
            .for_each(|other| files.discard(&self.generation(other).dir));
        files.discard(&self.data_dir.join(SCRATCH_DIR));
        Ok(current)
    }

    pub fn generation(&self, number: u64) -> Generation {
        Generation { number, dir: self.data_dir.join(format!("{GENERATION_PREFIX}{number}")) }
    }

    pub fn point_at(&self, files: &Files, generation: &Generation) -> io::Result<()> {
        files.write_json(&self.data_dir.join(POINTER_FILE), &generation.number)
    }

    pub fn producer_ids_file(&self) -> PathBuf {
        self.data_dir.join("next-producer-id")
    }

    pub fn keys_file(&self) -> PathBuf {
        self.data_dir.join("keys.json")
    }

    pub fn snapshots_dir(&self) -> PathBuf {
        self.data_dir.join("snapshots")
    }

    pub fn new_scratch_dir(&self) -> PathBuf {
        self.data_dir.join(SCRATCH_DIR).join(folder_name(Uuid::new_v4()))
    }
}

impl Generation {
    pub fn read_layers(&self, files: &Files, at_start: ConfigMap) -> io::Result<Layers> {
        let DynamicConfigs { broker, cluster_default } =
            files.read_json(&self.dir.join(CONFIGS_FILE))?.unwrap_or_default();
        Ok(Layers { broker, cluster_default, at_start })
    }

    pub fn write_layers(&self, files: &Files, layers: &Layers) -> io::Result<()> {
        files.write_json(&self.dir.join(CONFIGS_FILE), &DynamicConfigs::from(layers))
    }

    pub fn draft_layers(dir: &Path, layers: &Layers, draft: &mut Draft<'_>) -> io::Result<()> {
        draft.write_json(&dir.join(CONFIGS_FILE), &DynamicConfigs::from(layers))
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
        for (id, dir) in live_folders(files, &self.dir)? {
            if let Some(record) = files.read_json(&dir.join(SPACE_FILE))? {
                let ledger = Ledger::open(files, dir.join(JOURNAL_FILE), now_ms)?;
                let space = Space::new(id, dir, record, layers, ledger);
                open_topics(files, &space, now_ms)?;
                spaces.push(Arc::new(space));
            } else if files.disk.list(&dir)?.iter().any(|name| !name.starts_with(SPACE_FILE)) {
                let message = format!(
                    "{} lacks its {SPACE_FILE}; moving that folder away gives the space up",
                    dir.display()
                );
                return Err(io::Error::other(message));
            }
        }
        if !spaces.iter().any(|space| space.name == DEFAULT_SPACE) {
            spaces.push(self.create_space(
                files,
                Uuid::new_v4(),
                DEFAULT_SPACE,
                first_plan.into(),
                layers,
                now_ms,
            )?);
        }
        Space::sort(&mut spaces);
        Ok(spaces)
    }

    pub fn create_space(
        &self,
        files: &Arc<Files>,
        id: Uuid,
        name: &str,
        plan: PlanRules,
        layers: &Layers,
        now_ms: i64,
    ) -> io::Result<Arc<Space>> {
        let (dir, record) = (self.dir.join(folder_name(id)), SpaceRecord { name: name.to_owned(), plan });
        files.create_dir(&dir)?;
        files.write_json(&dir.join(SPACE_FILE), &record)?;
        let ledger = Ledger::open(files, dir.join(JOURNAL_FILE), now_ms)?;
        Ok(Arc::new(Space::new(id, dir, record, layers, ledger)))
    }
}

/// The folders that are named by an id. Those of unfinished creations and deletions are removed.
fn live_folders(files: &Files, parent: &Path) -> io::Result<Vec<(Uuid, PathBuf)>> {
    let mut live = Vec::new();
    for name in files.disk.list(parent)? {
        let (stem, extension) = name.split_once('.').unwrap_or((&name, ""));
        match (Uuid::try_parse(stem), extension) {
            (Ok(id), "") => live.push((id, parent.join(name))),
            (Ok(_), DELETED_EXTENSION | NEW_EXTENSION) => files.discard(&parent.join(name)),
            _ => {}
        }
    }
    Ok(live)
}

/// A topic that cannot be opened fails the start. Going on without it would pass for its deletion:
/// its name could be taken, its offsets would expire, and transactions would end without it.
fn open_topics(files: &Arc<Files>, space: &Space, now_ms: i64) -> io::Result<()> {
    for (id, dir) in live_folders(files, &space.dir)? {
        open_topic(files, space, id, &dir, now_ms).map_err(|error| {
            let message = format!(
                "the topic in {} cannot be opened ({error}); moving that folder away gives the topic up",
                dir.display()
            );
            io::Error::new(error.kind(), message)
        })?;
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
