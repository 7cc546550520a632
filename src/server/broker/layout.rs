//! Where the broker's state lies in the data folder, and reading it back.
//!
//! `current` names a generation, which holds `<space id>/<topic id>/<partition>/`. Folders go by
//! id, so `Orders` and `orders` coexist on a case-insensitive disk. What a return to an earlier
//! generation must not undo, such as producer ids and keys, lies outside it.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::access::{ACCESS_FILE, Access};
use super::cluster::Nodes;
use super::coordinator::StateStore;
use super::new_topics::TopicRecords;
use super::partition::{Partition, notice};
use super::space::{Space, SpaceRecord};
use super::topic::{Topic, TopicRecord};
use crate::common::configs::{
    CLEANUP_POLICY, ConfigMap, Layers, Plan, PlanRules, RETENTION_BYTES, RETENTION_MS, TopicOverrides,
};
use crate::common::control::{DEFAULT_SPACE, MESSAGE_HUB_SPACE};
use crate::common::limits::OPENS_AT_ONCE;
use crate::common::parallel::{Threads, map_on_threads};
use crate::server::storage::{DELETED_EXTENSION, Draft, Files, Log};

pub const SPACE_FILE: &str = "space.json";
pub const TOPIC_FILE: &str = "topic.json";
pub const JOURNAL_FILE: &str = "coordinator.journal";
const CONFIGS_FILE: &str = "broker.json";
const POINTER_FILE: &str = "current";
pub const GENERATION_PREFIX: &str = "generation-";
const SCRATCH_DIR: &str = "scratch";
/// Format 1 gave this extension to a topic's folder until the topic was created.
const NEW_EXTENSION: &str = "new";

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
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    other_brokers: BTreeMap<i32, ConfigMap>,
    cluster_default: ConfigMap,
}

impl From<&Layers> for DynamicConfigs {
    fn from(layers: &Layers) -> Self {
        let Layers { broker, other_brokers, cluster_default, .. } = layers.clone();
        Self { broker, other_brokers, cluster_default }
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

    pub fn last_schema_id_file(&self, space: Uuid) -> PathBuf {
        self.data_dir.join(format!("last-schema-id-{}", folder_name(space)))
    }

    pub fn highest_epoch_file(&self) -> PathBuf {
        self.data_dir.join("leader-epoch")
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
        let DynamicConfigs { broker, other_brokers, cluster_default } =
            files.read_json(&self.dir.join(CONFIGS_FILE))?.unwrap_or_default();
        Ok(Layers { broker, other_brokers, cluster_default, at_start })
    }

    pub fn write_layers(&self, files: &Files, layers: &Layers) -> io::Result<()> {
        files.write_json(&self.dir.join(CONFIGS_FILE), &DynamicConfigs::from(layers))
    }

    pub fn draft_layers(dir: &Path, layers: &Layers, draft: &mut Draft<'_>) -> io::Result<()> {
        draft.write_json(&dir.join(CONFIGS_FILE), &DynamicConfigs::from(layers))
    }

    /// Creates the default space, on `first_plan`, if there is none. A new data folder also gets the
    /// space `message-hub`.
    pub fn open_spaces(
        &self,
        files: &Arc<Files>,
        (layers, nodes): (&Layers, &Arc<Nodes>),
        first_plan: Plan,
        now_ms: i64,
    ) -> io::Result<Vec<Arc<Space>>> {
        let mut spaces = Vec::new();
        for (id, dir) in live_folders(files, &self.dir, &TopicRecords::new())? {
            if let Some(record) = files.read_json(&dir.join(SPACE_FILE))? {
                let store = StateStore::open(files, dir.join(JOURNAL_FILE), now_ms)?;
                let access = files.read_json(&dir.join(ACCESS_FILE))?.unwrap_or_default();
                let space = Space::new(id, dir, record, (layers, nodes), (store, access));
                open_topics(files, &space, (self.number as i32, nodes.highest_epoch()), now_ms)?;
                spaces.push(Arc::new(space));
            } else if files.disk.list(&dir)?.iter().any(|name| !name.starts_with(SPACE_FILE)) {
                let message = format!(
                    "{} has no {SPACE_FILE}; to start without this space, move that folder away",
                    dir.display()
                );
                return Err(io::Error::other(message));
            }
        }
        let create = |name: &str, plan: Plan| {
            self.create_space(files, Uuid::new_v4(), name, plan.into(), (layers, nodes), now_ms)
        };
        // In this order, so that the next start finishes the pair if a kill comes between them.
        if spaces.is_empty() {
            spaces.push(create(MESSAGE_HUB_SPACE, Plan::MessageHub)?);
        }
        if !spaces.iter().any(|space| space.name == DEFAULT_SPACE) {
            spaces.push(create(DEFAULT_SPACE, first_plan)?);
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
        cluster: (&Layers, &Arc<Nodes>),
        now_ms: i64,
    ) -> io::Result<Arc<Space>> {
        let (dir, record) = (self.dir.join(folder_name(id)), SpaceRecord { name: name.to_owned(), plan });
        files.create_dir(&dir)?;
        files.write_json(&dir.join(SPACE_FILE), &record)?;
        let store = StateStore::open(files, dir.join(JOURNAL_FILE), now_ms)?;
        Ok(Arc::new(Space::new(id, dir, record, cluster, (store, Access::default()))))
    }
}

/// The folders that are named by an id. Those of unfinished creations and deletions are removed.
fn live_folders(files: &Files, parent: &Path, listed: &TopicRecords) -> io::Result<Vec<(Uuid, PathBuf)>> {
    let (mut live, mut deleted) = (Vec::new(), HashSet::new());
    for name in files.disk.list(parent)? {
        let (stem, extension) = name.split_once('.').unwrap_or((&name, ""));
        match (Uuid::try_parse(stem), extension) {
            (Ok(id), "") => live.push((id, parent.join(name))),
            (Ok(_), NEW_EXTENSION) => files.discard(&parent.join(name)),
            (Ok(id), DELETED_EXTENSION) => {
                deleted.insert(id);
                let discard = if listed.contains_key(&id) { Files::discard } else { Files::discard_marked };
                discard(files, &parent.join(stem));
            }
            _ => {}
        }
    }
    live.retain(|(id, _)| !deleted.contains(id));
    Ok(live)
}

fn open_topics(
    files: &Arc<Files>,
    space: &Space,
    (leader_epoch, highest_epoch): (i32, i32),
    now_ms: i64,
) -> io::Result<()> {
    let new_topics = space.new_topics(files);
    // On a full disk the list stays.
    let _ = new_topics.move_list_to_folders();
    let listed = new_topics.listed()?;
    let mut folders = live_folders(files, &space.dir, &listed)?;
    folders.extend(
        listed
            .keys()
            .filter(|id| !new_topics.is_deleted(**id))
            .map(|id| (*id, space.dir.join(folder_name(*id)))),
    );
    // So that, of two folders with one name, the same one keeps it at every start.
    folders.sort();
    folders.dedup();
    let records = map_on_threads(&folders, Threads::UpTo(OPENS_AT_ONCE), |(id, dir)| match listed.get(id) {
        Some(record) if !new_topics.has_own_file(*id) => Ok(Some(record.clone())),
        _ => read_topic(files, dir),
    });
    let (mut topics, mut names) = (Vec::new(), HashSet::new());
    for ((id, dir), record) in folders.into_iter().zip(records) {
        let record = match record {
            Ok(None) => continue,
            Ok(Some(record)) if names.insert(record.name.clone()) => record,
            Ok(Some(duplicate)) => placeholder_topic(
                files,
                id,
                &dir,
                leader_epoch,
                &format!("another topic is also named {}", duplicate.name),
            ),
            Err(error) => placeholder_topic(files, id, &dir, leader_epoch, &error.to_string()),
        };
        let epoch = record.leader_epoch.max(highest_epoch);
        topics.push((dir, space.assemble_topic((id, record), Vec::new(), (Vec::new(), epoch))));
    }
    let places = topics
        .iter()
        .flat_map(|(dir, topic)| (0..topic.record.partitions).map(move |index| (dir, topic, index)));
    let open = |&(dir, topic, index): &(&PathBuf, &Topic, i32)| {
        open_partition(files, dir, topic, index as usize, now_ms)
    };
    let mut partitions =
        map_on_threads(&Vec::from_iter(places), Threads::UpTo(OPENS_AT_ONCE), open).into_iter();
    for (_, topic) in topics {
        let partitions = partitions.by_ref().take(topic.record.partitions as usize).collect();
        space.put_topic(Topic { partitions, ..topic });
    }
    Ok(())
}

/// `None` for a creation that a kill cut short, which has no partition yet.
fn read_topic(files: &Files, dir: &Path) -> io::Result<Option<TopicRecord>> {
    match files.read_json(&dir.join(TOPIC_FILE))? {
        None if files.disk.list(dir)?.iter().all(|name| name.starts_with(TOPIC_FILE)) => {
            files.discard(dir);
            Ok(None)
        }
        None => Err(io::Error::other(format!("its {TOPIC_FILE} is missing"))),
        record => Ok(record),
    }
}

/// Starting without a topic would have the effect of deleting it: its offsets would expire, and transactions
/// would end without it. So it is served under another name, with configs that delete nothing.
fn placeholder_topic(files: &Files, id: Uuid, dir: &Path, leader_epoch: i32, cause: &str) -> TopicRecord {
    let (name, names) = (format!("damaged-{}", folder_name(id)), files.list(dir).unwrap_or_default());
    // A change to the placeholder would overwrite the file.
    if !names.iter().any(|name| name.starts_with(&format!("{TOPIC_FILE}.damaged"))) {
        let _ = files.set_aside(&dir.join(TOPIC_FILE));
    }
    files.report(format!(
        "The topic in {} is served as {name}, because {cause}. Nothing was deleted. Fix its {TOPIC_FILE} \
         and start the sandbox again, or delete the topic.",
        dir.display()
    ));
    let last_partition = names.iter().filter_map(|name| name.parse::<u16>().ok()).max();
    let mut overrides = TopicOverrides::default();
    let keep_all = [(CLEANUP_POLICY, "delete"), (RETENTION_MS, "-1"), (RETENTION_BYTES, "-1")];
    overrides.configs.extend(keep_all.map(|(key, value)| (key.to_owned(), value.to_owned())));
    let partitions = i32::from(last_partition.unwrap_or(0)) + 1;
    TopicRecord { leader_epoch, ..TopicRecord::new(name, partitions, 1, overrides) }
}

/// A partition that cannot be opened refuses every request, and its files stay as they are.
fn open_partition(
    files: &Arc<Files>,
    topic_dir: &Path,
    topic: &Topic,
    index: usize,
    now_ms: i64,
) -> Arc<Partition> {
    let (dir, name) = (topic_dir.join(index.to_string()), &topic.record.name);
    let mut log = Log::open(files, dir.clone(), &topic.rules(index).segments, now_ms).unwrap_or_else(|error| {
        let finding = format!(
            "it is out of service, because {} cannot be opened ({error}). Check its free space and permissions, \
             and start the sandbox again",
            dir.display()
        );
        let mut log = Log::empty(files, dir);
        log.failure = Some(notice(name, index, &finding));
        log.findings.push(finding);
        log
    });
    log.findings.drain(..).for_each(|finding| files.report(notice(name, index, &finding)));
    Partition::new(log)
}
