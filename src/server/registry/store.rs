//! A space's catalog on the disk: a journal to which each request adds only what it changed.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use serde::Deserialize;

use super::change::Change;
use super::{Catalog, RegistryError, format_1};
use crate::common::limits::{MIB, REGISTRY_BYTES_MAX};
use crate::server::storage::{Files, Journal};

pub(super) const JOURNAL_FILE: &str = "schemas.journal";

pub struct Registry {
    files: Arc<Files>,
    /// Always what the disk holds. Readers take it whole, so they never wait for the disk.
    current: RwLock<Arc<Catalog>>,
    store: Mutex<Store>,
    last_id_path: PathBuf,
}

struct Store {
    journal: Journal,
    /// The first change moves its content into the journal. Only a change takes turns with snapshots.
    format_1_file: Option<PathBuf>,
}

/// What the file at `last_id_path` holds.
#[derive(Deserialize)]
#[serde(untagged)]
enum LastIds {
    ByContext(BTreeMap<String, i32>),
    Format1(i32),
}

impl Registry {
    /// `last_id_path` lies where no restore reaches. Clients cache schemas by id, so none may be chosen twice.
    pub fn open(files: Arc<Files>, space_dir: &Path, last_id_path: PathBuf) -> Result<Self, RegistryError> {
        let mut catalog = Catalog::default();
        let journal = Journal::open(&files, space_dir.join(JOURNAL_FILE), |entry| {
            serde_json::from_slice::<Vec<Change>>(entry)?
                .into_iter()
                .for_each(|change| catalog.apply(change));
            Ok(())
        })?;
        let old_path = space_dir.join(format_1::FILE_NAME);
        let old: Option<format_1::Content> = files.read_json(&old_path)?;
        let format_1_file = old.is_some().then_some(old_path);
        // With both files there, a kill came between writing the journal and removing the old file.
        if let Some(old) = old.filter(|_| journal.is_empty()) {
            old.changes().for_each(|change| catalog.apply(change));
        }
        let last_ids = match files.read_json(&last_id_path)?.unwrap_or(LastIds::Format1(0)) {
            LastIds::ByContext(ids) => ids,
            LastIds::Format1(id) => BTreeMap::from([(String::new(), id)]),
        };
        last_ids.into_iter().for_each(|(context, id)| catalog.apply(Change::LastId { context, id }));
        let store = Mutex::new(Store { journal, format_1_file });
        Ok(Self { files, current: RwLock::new(Arc::new(catalog)), store, last_id_path })
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.current.read().clone()
    }

    /// Durable on return. If the change or the disk fails, nothing has changed.
    pub fn change<T>(
        &self,
        apply: impl FnOnce(&mut Catalog) -> Result<T, RegistryError>,
    ) -> Result<T, RegistryError> {
        let mut store = self.store.lock();
        let before = self.catalog();
        let mut after = Catalog::clone(&before);
        let outcome = apply(&mut after)?;
        let changes = std::mem::take(&mut after.unsaved);
        if changes.is_empty() {
            return Ok(outcome);
        }
        if after.size_bytes > REGISTRY_BYTES_MAX.max(before.size_bytes) {
            return Err(RegistryError::NotPermitted(format!(
                "A space holds at most {} MiB of schemas. Delete some permanently, or use another space",
                REGISTRY_BYTES_MAX / MIB
            )));
        }
        if changes.iter().any(|change| matches!(change, Change::LastId { .. })) {
            self.files.write_json(&self.last_id_path, &BTreeMap::from_iter(&after.last_ids))?;
        }
        store.save(&self.files, &before, &changes)?;
        *self.current.write() = Arc::new(after);
        Ok(outcome)
    }
}

impl Store {
    fn save(&mut self, files: &Files, before: &Catalog, changes: &[Change]) -> io::Result<()> {
        if let Some(old_path) = self.format_1_file.clone() {
            self.rewrite(before)?;
            files.disk.remove_file(&old_path)?;
            self.format_1_file = None;
        } else if self.journal.is_overgrown(before.size_bytes as u64) {
            self.rewrite(before)?;
        }
        self.journal.append_durably(&serde_json::to_vec(changes)?)
    }

    fn rewrite(&mut self, catalog: &Catalog) -> io::Result<()> {
        let entries = catalog.changes_from_nothing().map(|change| serde_json::to_vec(&[change]));
        self.journal.rewrite(entries.collect::<Result<Vec<_>, _>>()?)
    }
}
