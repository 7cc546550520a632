//! The steps by which a catalog changes. The journal stores them, and a start replays them.

use serde::{Deserialize, Serialize};

use super::catalog::Version;
use super::{Catalog, Level, Mode, Schema};

/// A journal entry is a JSON list of these. A value of `None` removes, and no subject means the space.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Change {
    LastId(i32),
    Schema { id: i32, schema: Option<Schema> },
    Version { subject: String, number: i32, version: Option<Version> },
    Level { subject: Option<String>, level: Option<Level> },
    Mode { subject: Option<String>, mode: Option<Mode> },
}

/// About what a change takes in the journal, besides its schema or subject.
const OVERHEAD_BYTES: usize = 80;

fn schema_bytes(schema: &Schema) -> usize {
    OVERHEAD_BYTES + serde_json::to_vec(schema).map_or(0, |bytes| bytes.len())
}

impl Catalog {
    /// Applies the change, and keeps it for the journal.
    pub(super) fn make(&mut self, change: Change) {
        self.unsaved.push(change.clone());
        self.apply(change);
    }

    /// Damage can take any entry from the journal, so this holds for changes in any order: a version
    /// lives only as long as the schema that it was registered with.
    pub(super) fn apply(&mut self, change: Change) {
        match change {
            Change::LastId(id) => self.last_id = self.last_id.max(id),
            Change::Schema { id, schema } => {
                self.remove_schema(id);
                if let Some(schema) = schema {
                    self.add_schema(id, schema);
                }
            }
            Change::Version { subject, number, version } => {
                self.remove_version(&subject, number);
                if let Some(version) = version.filter(|version| self.schemas.contains_key(&version.id)) {
                    self.add_version(subject, number, version);
                }
            }
            Change::Level { subject, level } => {
                let was_set = self.levels.put(subject.as_deref(), level);
                self.count_setting(subject, was_set, level.is_some());
            }
            Change::Mode { subject, mode } => {
                let was_set = self.modes.put(subject.as_deref(), mode);
                self.count_setting(subject, was_set, mode.is_some());
            }
        }
    }

    /// The changes that build this catalog from nothing.
    pub(super) fn changes_from_nothing(&self) -> impl Iterator<Item = Change> {
        let schemas =
            self.schemas.iter().map(|(&id, schema)| Change::Schema { id, schema: Some(schema.clone()) });
        let versions = self.subjects.iter().flat_map(|(subject, versions)| {
            versions.iter().map(|(&number, &version)| Change::Version {
                subject: subject.clone(),
                number,
                version: Some(version),
            })
        });
        let levels = self.levels.all().map(|(subject, level)| Change::Level { subject, level: Some(level) });
        let modes = self.modes.all().map(|(subject, mode)| Change::Mode { subject, mode: Some(mode) });
        [Change::LastId(self.last_id)].into_iter().chain(schemas).chain(versions).chain(levels).chain(modes)
    }

    fn add_schema(&mut self, id: i32, schema: Schema) {
        self.size_bytes += schema_bytes(&schema);
        self.guids.insert_mut((schema.guid, id));
        for reference in &schema.references {
            self.references.insert_mut((reference.subject.clone(), reference.version, id));
        }
        self.schemas.insert_mut(id, schema);
    }

    fn remove_schema(&mut self, id: i32) {
        let Some(schema) = self.schemas.get(&id).cloned() else { return };
        let users = self.users(id).map(|entry| (entry.subject.to_owned(), entry.version));
        Vec::from_iter(users).iter().for_each(|(subject, number)| self.remove_version(subject, *number));
        self.size_bytes -= schema_bytes(&schema);
        self.guids.remove_mut(&(schema.guid, id));
        for reference in schema.references {
            self.references.remove_mut(&(reference.subject, reference.version, id));
        }
        self.schemas.remove_mut(&id);
    }

    fn add_version(&mut self, subject: String, number: i32, version: Version) {
        self.size_bytes += OVERHEAD_BYTES + subject.len();
        self.uses.insert_mut((version.id, subject.clone(), number));
        let versions = self.subjects.get(&subject).cloned().unwrap_or_default();
        self.subjects.insert_mut(subject, versions.insert(number, version));
    }

    fn remove_version(&mut self, subject: &str, number: i32) {
        let Some(versions) = self.subjects.get(subject) else { return };
        let Some(version) = versions.get(&number) else { return };
        self.size_bytes -= OVERHEAD_BYTES + subject.len();
        self.uses.remove_mut(&(version.id, subject.to_owned(), number));
        match versions.remove(&number) {
            rest if rest.is_empty() => {
                self.subjects.remove_mut(subject);
            }
            rest => self.subjects.insert_mut(subject.to_owned(), rest),
        }
    }

    fn count_setting(&mut self, subject: Option<String>, was_set: bool, is_set: bool) {
        let bytes = subject.map_or(0, |subject| OVERHEAD_BYTES + subject.len());
        self.size_bytes = self.size_bytes + usize::from(is_set) * bytes - usize::from(was_set) * bytes;
    }
}
