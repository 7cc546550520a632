//! The steps by which a catalog changes. The journal stores them, and a start replays them.

use serde::{Deserialize, Serialize};

use super::catalog::Version;
use super::context::{SchemaId, context_of, qualified};
use super::{Catalog, Level, Mode, Schema};

/// A journal entry is a JSON list of these. A value of `None` removes, and no subject means the space.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Change {
    LastId { context: String, id: i32 },
    Schema { context: String, id: i32, schema: Option<Schema> },
    Version { subject: String, number: i32, version: Option<Version> },
    Level { subject: Option<String>, level: Option<Level> },
    Mode { subject: Option<String>, mode: Option<Mode> },
    Normalizing { subject: Option<String>, is_on: Option<bool> },
}

/// About what a change takes in the journal, besides its schema or subject.
const OVERHEAD_BYTES: usize = 80;

fn schema_bytes(id: &SchemaId, schema: &Schema) -> usize {
    OVERHEAD_BYTES + id.context.len() + serde_json::to_vec(schema).map_or(0, |bytes| bytes.len())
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
            Change::LastId { context, id } => {
                let before = self.last_ids.get(&context).copied();
                self.count_setting(Some(&context), before.is_some(), true);
                self.last_ids.insert_mut(context, id.max(before.unwrap_or(0)));
            }
            Change::Schema { context, id, schema } => {
                let id = SchemaId { context, number: id };
                self.remove_schema(id.clone());
                if let Some(schema) = schema {
                    self.add_schema(id, schema);
                }
            }
            Change::Version { subject, number, version } => {
                self.remove_version(&subject, number);
                let has_schema = |version: &Version| {
                    self.schemas.contains_key(&SchemaId::new(context_of(&subject), version.id))
                };
                if let Some(version) = version.filter(has_schema) {
                    self.add_version(subject, number, version);
                }
            }
            Change::Level { subject, level } => {
                let was_set = self.levels.put(subject.as_deref(), level);
                self.count_setting(subject.as_deref(), was_set, level.is_some());
            }
            Change::Mode { subject, mode } => {
                let was_set = self.modes.put(subject.as_deref(), mode);
                self.count_setting(subject.as_deref(), was_set, mode.is_some());
            }
            Change::Normalizing { subject, is_on } => {
                let was_set = self.normalizing.put(subject.as_deref(), is_on);
                self.count_setting(subject.as_deref(), was_set, is_on.is_some());
            }
        }
    }

    /// The changes that build this catalog from nothing.
    pub(super) fn changes_from_nothing(&self) -> impl Iterator<Item = Change> {
        let last_ids =
            self.last_ids.iter().map(|(context, &id)| Change::LastId { context: context.clone(), id });
        let schemas = self.schemas.iter().map(|(id, schema)| Change::Schema {
            context: id.context.clone(),
            id: id.number,
            schema: Some(schema.clone()),
        });
        let versions = self.subjects.iter().flat_map(|(subject, versions)| {
            versions.iter().map(|(&number, &version)| Change::Version {
                subject: subject.clone(),
                number,
                version: Some(version),
            })
        });
        let levels = self.levels.all().map(|(subject, level)| Change::Level { subject, level: Some(level) });
        let modes = self.modes.all().map(|(subject, mode)| Change::Mode { subject, mode: Some(mode) });
        let normalizing = self
            .normalizing
            .all()
            .map(|(subject, is_on)| Change::Normalizing { subject, is_on: Some(is_on) });
        last_ids.chain(schemas).chain(versions).chain(levels).chain(modes).chain(normalizing)
    }

    fn add_schema(&mut self, id: SchemaId, schema: Schema) {
        self.size_bytes += schema_bytes(&id, &schema);
        self.guids.insert_mut((schema.guid, id.clone()));
        for reference in &schema.references {
            self.references.insert_mut((
                qualified(&id.context, &reference.subject),
                reference.version,
                id.clone(),
            ));
        }
        self.schemas.insert_mut(id, schema);
    }

    fn remove_schema(&mut self, id: SchemaId) {
        let Some(schema) = self.schemas.get(&id).cloned() else { return };
        let users = self.users(&id).map(|entry| (entry.subject.to_owned(), entry.version));
        Vec::from_iter(users).iter().for_each(|(subject, number)| self.remove_version(subject, *number));
        self.size_bytes -= schema_bytes(&id, &schema);
        self.guids.remove_mut(&(schema.guid, id.clone()));
        for reference in schema.references {
            self.references.remove_mut(&(
                qualified(&id.context, &reference.subject),
                reference.version,
                id.clone(),
            ));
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

    fn count_setting(&mut self, subject: Option<&str>, was_set: bool, is_set: bool) {
        let bytes = subject.map_or(0, |subject| OVERHEAD_BYTES + subject.len());
        self.size_bytes = self.size_bytes + usize::from(is_set) * bytes - usize::from(was_set) * bytes;
    }
}
