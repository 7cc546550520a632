//! Saving and restoring all spaces while the broker runs.
//!
//! A snapshot is a generation's folder with `snapshot.json`, whose writing completes it. A restore
//! copies one to a new generation, and takes effect when the `current` pointer moves.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::coordinator::StateStore;
use super::fingerprint::fingerprint;
use super::layout::{Generation, JOURNAL_FILE, SPACE_FILE, TOPIC_FILE, folder_name};
use super::space::Frozen;
use super::topic::{Topic, TopicRecord};
use super::{Broker, Refusal, Space};
use crate::common::configs::Layers;
use crate::common::control::{BEFORE_RESTORE, SnapshotStatus, SpaceId, check_name};
use crate::common::limits::{AUTOMATIC_SNAPSHOTS_MAX, SNAPSHOTS_MAX};
use crate::server::storage::{Draft, Files, copy_log};

const SNAPSHOT_FILE: &str = "snapshot.json";

#[derive(Clone, Serialize, Deserialize)]
pub struct Snapshot {
    #[serde(flatten)]
    status: SnapshotStatus,
    /// Orders snapshots whatever the clock does.
    number: u64,
    /// Before this generation is current, the snapshot is a leftover of a restore that did not happen.
    from_generation: u64,
    /// Of an automatic snapshot's state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    fingerprint: Option<String>,
    #[serde(skip)]
    dir: PathBuf,
}

/// Newest first. Removes what a kill left unfinished, or had not yet removed.
pub(super) fn open(files: &Files, parent: &Path, generation: u64) -> io::Result<Vec<Snapshot>> {
    let mut snapshots = Vec::new();
    for dir in files
        .list(parent)?
        .into_iter()
        .filter(|name| Uuid::try_parse(name).is_ok())
        .map(|name| parent.join(name))
    {
        match files.read_json::<Snapshot>(&dir.join(SNAPSHOT_FILE)) {
            Ok(Some(mut snapshot)) if snapshot.from_generation <= generation => {
                snapshot.status.is_automatic = snapshot.from_generation > 0;
                snapshots.push(Snapshot { dir, ..snapshot })
            }
            Ok(_) => files.discard(&dir),
            Err(error) => {
                files.report(format!("A snapshot cannot be used, and its files were not changed: {error}."))
            }
        }
    }
    snapshots.sort_by_key(|snapshot| std::cmp::Reverse(snapshot.number));
    for surplus in sort_out(files, &mut snapshots) {
        remove(files, &surplus)?;
    }
    Ok(snapshots)
}

/// Gives each of `all` a name of its own, and takes out those that are to be removed. The newest come first.
fn sort_out(files: &Files, all: &mut Vec<Snapshot>) -> Vec<Snapshot> {
    let taken: HashSet<String> = all.iter().map(|snapshot| snapshot.status.name.clone()).collect();
    let (mut names, mut saved_by_hand, mut states) = (HashSet::new(), HashSet::new(), Vec::new());
    let is_surplus = |snapshot: &mut Snapshot| {
        if snapshot.status.is_automatic {
            let is_repeat = snapshot.fingerprint.is_some() && states.contains(&snapshot.fingerprint);
            if is_repeat || states.len() == AUTOMATIC_SNAPSHOTS_MAX {
                return true;
            }
            states.push(snapshot.fingerprint.clone());
        } else if !saved_by_hand.insert(snapshot.status.name.clone()) {
            return true;
        }
        if !names.insert(snapshot.status.name.clone()) {
            // It keeps this name, so that a script never means one snapshot and gets another.
            let mut numbered = (snapshot.number..).map(|number| format!("{BEFORE_RESTORE}-{number}"));
            snapshot.status.name =
                numbered.find(|name| !taken.contains(name) && names.insert(name.clone())).unwrap_or_default();
            // If this fails, the next start renames it again.
            let _ = files.write_json(&snapshot.dir.join(SNAPSHOT_FILE), snapshot);
        }
        false
    };
    all.extract_if(.., is_surplus).collect()
}

fn remove(files: &Files, snapshot: &Snapshot) -> io::Result<()> {
    files.disk.remove_file(&snapshot.dir.join(SNAPSHOT_FILE))?;
    files.disk.sync_dir(&snapshot.dir)?;
    files.discard(&snapshot.dir);
    Ok(())
}

type Contents = [(Arc<Space>, Vec<Arc<Topic>>)];

impl Broker {
    pub fn snapshots(&self) -> Vec<SnapshotStatus> {
        self.snapshots.lock().iter().map(|snapshot| snapshot.status.clone()).collect()
    }

    fn snapshot(&self, name: &str) -> Result<Snapshot, Refusal> {
        let found = self.snapshots.lock().iter().find(|snapshot| snapshot.status.name == name).cloned();
        found.ok_or_else(|| Refusal::invalid_request(format!("There is no snapshot named {name}.")))
    }

    fn freeze<'a>(&'a self, contents: &'a Contents) -> Vec<Frozen<'a>> {
        contents.iter().map(|(space, topics)| self.coordinator(space).freeze(topics)).collect()
    }

    pub fn save_snapshot(&self, name: &str, replace: bool) -> Result<(), Refusal> {
        check_name("snapshot", name).map_err(Refusal::invalid_request)?;
        let layers = self.admin.lock();
        let replaced = self.snapshot(name);
        match &replaced {
            Ok(_) if !replace => {
                return Err(Refusal::invalid_request(format!("There is already a snapshot named {name}.")));
            }
            Err(_) if self.snapshots.lock().len() >= SNAPSHOTS_MAX => {
                return Err(Refusal::invalid_request(format!(
                    "There are {SNAPSHOTS_MAX} snapshots. Delete a snapshot first."
                )));
            }
            _ => {}
        }
        let contents = contents(&self.spaces());
        let mut frozen = self.freeze(&contents);
        let (snapshot, draft) = self.draft_snapshot(name, &layers, &mut frozen)?;
        // Clients go on while the disk catches up.
        drop(frozen);
        self.store_snapshot(&snapshot, draft)?;
        Ok(self.list_snapshot(Some(snapshot), replaced.ok())?)
    }

    fn draft_snapshot(
        &self,
        name: &str,
        layers: &Layers,
        spaces: &mut [Frozen<'_>],
    ) -> io::Result<(Snapshot, Draft<'_>)> {
        let dir = self.layout.snapshots_dir().join(folder_name(Uuid::new_v4()));
        let mut draft = Draft::new(&self.files);
        let mut status = SnapshotStatus {
            name: name.to_owned(),
            saved_ms: self.now_ms(),
            spaces: spaces.len(),
            topics: spaces
                .iter()
                .flat_map(|frozen| &frozen.topics)
                .filter(|(topic, _)| !topic.is_internal())
                .count(),
            size_bytes: 0,
            is_automatic: false,
        };
        let mut fill = || {
            draft.create_dir(&self.layout.snapshots_dir())?;
            draft.create_dir(&dir)?;
            Generation::draft_layers(&dir, layers, &mut draft)?;
            for frozen in spaces.iter_mut() {
                status.size_bytes += save_space(&self.files, frozen, &dir, &mut draft)?;
            }
            Ok(())
        };
        fill().inspect_err(|_: &io::Error| self.files.discard(&dir))?;
        let number = self.snapshots.lock().first().map_or(1, |newest| newest.number + 1);
        Ok((Snapshot { status, number, from_generation: 0, fingerprint: None, dir }, draft))
    }

    fn store_snapshot(&self, snapshot: &Snapshot, draft: Draft<'_>) -> io::Result<()> {
        let completed =
            draft.sync().and_then(|()| self.files.write_json(&snapshot.dir.join(SNAPSHOT_FILE), snapshot));
        completed.inspect_err(|_| self.files.discard(&snapshot.dir))
    }

    fn list_snapshot(&self, new: Option<Snapshot>, replaced: Option<Snapshot>) -> io::Result<()> {
        // The caller holds the admin lock. The list's own lock is not held while the disk works.
        let mut all = Vec::from_iter(new);
        let is_kept = |other: &&Snapshot| replaced.as_ref().is_none_or(|replaced| replaced.dir != other.dir);
        all.extend(self.snapshots.lock().iter().filter(is_kept).cloned());
        let surplus = sort_out(&self.files, &mut all);
        *self.snapshots.lock() = all;
        surplus.iter().chain(&replaced).try_for_each(|surplus| remove(&self.files, surplus))?;
        self.drop_lost_keys()
    }

    /// Revokes the keys whose space is neither live nor in any snapshot.
    fn drop_lost_keys(&self) -> io::Result<()> {
        let mut reachable: Vec<SpaceId> = self.spaces().iter().map(|space| space.id).collect();
        if self.keys.outside(&reachable).is_empty() {
            return Ok(());
        }
        let parent = self.layout.snapshots_dir();
        for snapshot in self.files.list(&parent)? {
            let names = self.files.list(&parent.join(snapshot))?;
            reachable.extend(names.iter().filter_map(|name| Uuid::try_parse(name).ok()).map(SpaceId));
        }
        self.keys.revoke_if(&self.files, |space| !reachable.contains(&space))
    }

    pub fn delete_snapshot(&self, name: &str) -> Result<(), Refusal> {
        let _turn = self.admin.lock();
        remove(&self.files, &self.snapshot(name)?)?;
        self.snapshots.lock().retain(|snapshot| snapshot.status.name != name);
        Ok(self.drop_lost_keys()?)
    }

    /// Keys and producer ids lie outside the generations, and so never go back.
    pub fn restore_snapshot(&self, name: &str) -> Result<(), Refusal> {
        let mut layers = self.admin.lock();
        let (snapshot, old) = (self.snapshot(name)?, self.generation());
        let new = self.layout.generation(old.number + 1);
        // From a restore that failed.
        self.files.discard(&new.dir);
        let prepare = || {
            // Above every epoch that any earlier generation had.
            let leader_epoch = (new.number as i32).max(self.nodes.highest_epoch() + 1);
            if self.nodes.highest_epoch() > 0 {
                self.nodes.note_epoch(&self.files, leader_epoch)?;
            }
            copy_generation(&self.files, &snapshot, (&new, leader_epoch), self.now_ms())?;
            let layers = new.read_layers(&self.files, layers.at_start.clone())?;
            let spaces =
                new.open_spaces(&self.files, (&layers, &self.nodes), Default::default(), self.now_ms())?;
            for space in &spaces {
                self.settle(space, &space.topics());
                self.coordinator(space).recover();
            }
            let state = fingerprint(&self.files, &layers, &mut self.freeze(&contents(&spaces)))?;
            Ok((layers, spaces, state))
        };
        let (new_layers, spaces, new_state) =
            prepare().inspect_err(|_: &io::Error| self.files.discard(&new.dir))?;

        // Nothing is acknowledged from here on, so `before-restore` lacks nothing.
        let contents = contents(&self.spaces());
        let mut frozen = self.freeze(&contents);
        let (state, mut undo) = (fingerprint(&self.files, &layers, &mut frozen)?, None);
        if state != new_state {
            let (mut saved, draft) = self.draft_snapshot(BEFORE_RESTORE, &layers, &mut frozen)?;
            // It counts only once the switch is made: the snapshot that it pushes out may be the one being restored.
            (saved.from_generation, saved.fingerprint, saved.status.is_automatic) =
                (new.number, Some(state), true);
            self.store_snapshot(&saved, draft)?;
            undo = Some(saved);
        }
        let pointed = self.layout.point_at(&self.files, &new);
        // It can fail after the pointer has moved, and the next start would then follow the pointer.
        if pointed.is_err()
            && self
                .files
                .read_json(&old.dir.with_file_name("current"))
                .is_ok_and(|number| number == Some(old.number))
        {
            undo.inspect(|undo| self.files.discard(&undo.dir));
            return Ok(pointed?);
        }
        (*layers, *self.spaces.write(), *self.generation.lock()) = (new_layers, spaces, new);
        frozen.into_iter().for_each(Frozen::close);
        self.activity.note_change();
        if let Err(unsure) = pointed {
            // Either generation may be the one that a start finds, so nothing is removed.
            self.snapshots.lock().splice(..0, undo);
            return Err(unsure.into());
        }
        self.files.discard(&old.dir);
        Ok(self.list_snapshot(undo, None)?)
    }
}

fn contents(spaces: &[Arc<Space>]) -> Vec<(Arc<Space>, Vec<Arc<Topic>>)> {
    spaces.iter().map(|space| (space.clone(), space.topics())).collect()
}

/// Among a space's files: its own record, its ACLs and users, and its schemas.
fn is_copied_as_it_is(name: &str) -> bool {
    name.ends_with(".json") || name.ends_with(".journal") && name != JOURNAL_FILE
}

/// Returns the size of its records.
fn save_space(
    files: &Files,
    frozen: &mut Frozen<'_>,
    parent: &Path,
    draft: &mut Draft<'_>,
) -> io::Result<u64> {
    let dir = parent.join(frozen.space.dir.file_name().unwrap_or_default());
    draft.create_dir(&dir)?;
    for name in files.list(&frozen.space.dir)?.iter().filter(|name| is_copied_as_it_is(name)) {
        // Read whole and at once, since the file may be replaced at any moment.
        draft.write(&dir.join(name), &files.read_whole(&frozen.space.dir.join(name))?)?;
    }
    draft.write(&dir.join(JOURNAL_FILE), &frozen.store.settled()?)?;
    let mut size_bytes = 0;
    for (topic, partitions) in &mut frozen.topics {
        let topic_dir = dir.join(folder_name(topic.id));
        draft.create_dir(&topic_dir)?;
        let mut epoch_starts = Vec::new();
        for (index, partition) in partitions.iter_mut().enumerate() {
            partition.log().copy_to(&topic_dir.join(index.to_string()), draft)?;
            epoch_starts.push(partition.log().end_offset());
            size_bytes += partition.log().size_bytes();
        }
        draft
            .write_json(&topic_dir.join(TOPIC_FILE), &TopicRecord { epoch_starts, ..topic.record.clone() })?;
    }
    Ok(size_bytes)
}

/// Time spent inside the snapshot does not count towards any age.
fn copy_generation(
    files: &Arc<Files>,
    snapshot: &Snapshot,
    (to, leader_epoch): (&Generation, i32),
    now_ms: i64,
) -> io::Result<()> {
    let (mut draft, later_ms) = (Draft::new(files), (now_ms - snapshot.status.saved_ms).max(0));
    let folders = |dir: &Path| {
        files.disk.list(dir).map(|names| names.into_iter().partition(|name| Uuid::try_parse(name).is_ok()))
    };
    draft.create_dir(&to.dir)?;
    let (spaces, others): (Vec<String>, Vec<String>) = folders(&snapshot.dir)?;
    for name in others.iter().filter(|name| name.ends_with(".json") && *name != SNAPSHOT_FILE) {
        draft.copy(&snapshot.dir.join(name), &to.dir.join(name))?;
    }
    for (from, to) in spaces.iter().map(|name| (snapshot.dir.join(name), to.dir.join(name))) {
        draft.create_dir(&to)?;
        files.disk.stat(&from.join(SPACE_FILE))?;
        let (topics, others) = folders(&from)?;
        for name in others.iter().filter(|name| is_copied_as_it_is(name)) {
            draft.copy(&from.join(name), &to.join(name))?;
        }
        draft
            .write(&to.join(JOURNAL_FILE), &StateStore::resumed(files, &from.join(JOURNAL_FILE), now_ms)?)?;
        for (from, to) in topics.iter().map(|name| (from.join(name), to.join(name))) {
            draft.create_dir(&to)?;
            for name in files.disk.list(&from)?.iter().filter(|name| name.parse::<u32>().is_ok()) {
                copy_log(files, &from.join(name), &to.join(name), later_ms, &mut draft)?;
            }
            let record: TopicRecord = files
                .read_json(&from.join(TOPIC_FILE))?
                .ok_or_else(|| io::Error::other(format!("{} has no {TOPIC_FILE}", from.display())))?;
            let record = TopicRecord { leader_epoch, ages_from_ms: Some(now_ms), ..record };
            draft.write_json(&to.join(TOPIC_FILE), &record)?;
        }
    }
    draft.sync()
}
