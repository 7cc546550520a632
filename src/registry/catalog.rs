//! Subjects, their versions and the schemas behind them: looking up and deleting.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::settings::Setting;
use super::{Level, Mode, RegistryError, Schema};

/// Raise it, with a migration, when an earlier release would misread what is written.
const FORMAT: u32 = 1;

/// What every format of `schemas.json` has.
#[derive(Deserialize)]
pub(super) struct Stamp {
    pub format: u32,
}

impl Stamp {
    pub fn is_from_a_newer_release(&self) -> bool {
        self.format > FORMAT
    }
}

/// The content of `schemas.json`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Catalog {
    format: u32,
    /// The last id that the registry chose.
    pub(super) last_id: i32,
    pub(super) schemas: BTreeMap<i32, Schema>,
    pub(super) subjects: BTreeMap<String, BTreeMap<i32, Version>>,
    pub levels: Setting<Level>,
    pub modes: Setting<Mode>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Version {
    pub id: i32,
    /// Softly: it is hidden from its subject, but old records can still be read by its id.
    pub is_deleted: bool,
}

/// One version of one subject.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub subject: &'a str,
    pub version: i32,
    pub id: i32,
    pub is_deleted: bool,
    pub schema: &'a Schema,
}

/// Whether softly deleted versions count.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Live,
    Deleted,
    All,
}

#[derive(Clone, Copy)]
pub enum Selector {
    Latest,
    Number(i32),
}

impl FromStr for Selector {
    type Err = RegistryError;

    fn from_str(text: &str) -> Result<Self, RegistryError> {
        match (text, text.parse()) {
            ("latest", _) | (_, Ok(-1)) => Ok(Self::Latest),
            (_, Ok(number @ 1..)) => Ok(Self::Number(number)),
            _ => Err(RegistryError::InvalidVersion(text.to_owned())),
        }
    }
}

impl Default for Catalog {
    fn default() -> Self {
        Self {
            format: FORMAT,
            last_id: 0,
            schemas: BTreeMap::new(),
            subjects: BTreeMap::new(),
            levels: Setting::default(),
            modes: Setting::default(),
        }
    }
}

impl Catalog {
    pub fn schema(&self, id: &str) -> Result<(i32, &Schema), RegistryError> {
        let found = id.parse().ok().and_then(|id| Some((id, self.schemas.get(&id)?)));
        found.ok_or_else(|| RegistryError::NoSchemaWithId(id.to_owned()))
    }

    pub fn schema_with_guid(&self, guid: &str) -> Result<&Schema, RegistryError> {
        let wanted = guid.parse().ok();
        let found = self.schemas.values().find(|schema| Some(schema.guid) == wanted);
        found.ok_or_else(|| RegistryError::NoSchemaWithId(guid.to_owned()))
    }

    /// By subject, then by version.
    pub fn entries(&self, scope: Scope) -> impl Iterator<Item = Entry<'_>> {
        self.subjects.keys().flat_map(move |subject| self.history(subject, scope))
    }

    /// Oldest first, and empty for an unknown subject.
    pub(super) fn history(&self, subject: &str, scope: Scope) -> Vec<Entry<'_>> {
        let Some((subject, versions)) = self.subjects.get_key_value(subject) else { return Vec::new() };
        let entry = |(&version, &Version { id, is_deleted }): (&i32, &Version)| {
            Some(Entry { subject, version, id, is_deleted, schema: self.schemas.get(&id)? })
        };
        let counts = |entry: &Entry<'_>| scope == Scope::All || entry.is_deleted == (scope == Scope::Deleted);
        versions.iter().filter_map(entry).filter(counts).collect()
    }

    /// A subject is live while any of its versions is.
    pub fn subject_names(&self, scope: Scope) -> impl Iterator<Item = &str> {
        let counts = move |versions: &BTreeMap<i32, Version>| {
            let is_deleted = versions.values().all(|version| version.is_deleted);
            scope == Scope::All || is_deleted == (scope == Scope::Deleted)
        };
        self.subjects.iter().filter(move |(_, versions)| counts(versions)).map(|(name, _)| name.as_str())
    }

    pub fn versions(&self, subject: &str, scope: Scope) -> Result<Vec<Entry<'_>>, RegistryError> {
        let history = self.history(subject, scope);
        if history.is_empty() { Err(RegistryError::NoSubject(subject.to_owned())) } else { Ok(history) }
    }

    pub fn version(&self, subject: &str, which: Selector, scope: Scope) -> Result<Entry<'_>, RegistryError> {
        let mut history = self.versions(subject, scope)?.into_iter();
        match which {
            Selector::Latest => history.next_back().ok_or(RegistryError::NoVersion(-1)),
            Selector::Number(number) => {
                history.find(|entry| entry.version == number).ok_or(RegistryError::NoVersion(number))
            }
        }
    }

    /// The ids of the schemas that refer to this version.
    pub fn referrers(&self, target: Entry<'_>, scope: Scope) -> BTreeSet<i32> {
        let refers = |entry: &Entry<'_>| {
            let mut references = entry.schema.references.iter();
            references
                .any(|reference| reference.subject == target.subject && reference.version == target.version)
        };
        self.entries(scope).filter(refers).map(|entry| entry.id).collect()
    }

    /// Returns the versions that it deleted.
    pub fn delete_subject(&mut self, subject: &str, permanently: bool) -> Result<Vec<i32>, RegistryError> {
        let all = self.versions(subject, Scope::All)?;
        let doomed = match (permanently, all.iter().all(|entry| entry.is_deleted)) {
            (true, false) => return Err(RegistryError::SubjectIsLive(subject.to_owned())),
            (false, true) => return Err(RegistryError::SubjectIsDeleted(subject.to_owned())),
            _ => all.iter().filter(|entry| entry.is_deleted == permanently).map(|entry| entry.version),
        };
        let doomed = Vec::from_iter(doomed);
        // Newest first, since a version may refer to an earlier one.
        for version in doomed.iter().rev() {
            self.delete_version(subject, Selector::Number(*version), permanently)?;
        }
        self.levels.reset(Some(subject));
        self.modes.reset(Some(subject));
        Ok(doomed)
    }

    pub fn delete_version(
        &mut self,
        subject: &str,
        which: Selector,
        permanently: bool,
    ) -> Result<i32, RegistryError> {
        self.check_writable(subject)?;
        let scope = if permanently { Scope::All } else { Scope::Live };
        let entry = match which {
            Selector::Latest => self.version(subject, which, scope)?,
            Selector::Number(_) => self.version(subject, which, Scope::All)?,
        };
        let (version, id) = (entry.version, entry.id);
        match (permanently, entry.is_deleted) {
            (true, false) => return Err(RegistryError::VersionIsLive(subject.to_owned(), version)),
            (false, true) => return Err(RegistryError::VersionIsDeleted(subject.to_owned(), version)),
            _ => {}
        }
        // A softly deleted schema is still served by id, and needs its references for that.
        if let Some(&by) = self.referrers(entry, scope).first() {
            return Err(RegistryError::Referenced { subject: subject.to_owned(), version, by });
        }
        let versions = self.subjects.entry(subject.to_owned()).or_default();
        if !permanently {
            versions.insert(version, Version { id, is_deleted: true });
            return Ok(version);
        }
        versions.remove(&version);
        self.subjects.retain(|_, versions| !versions.is_empty());
        if self.entries(Scope::All).all(|entry| entry.id != id) {
            self.schemas.remove(&id);
        }
        Ok(version)
    }

    pub(super) fn check_writable(&self, subject: &str) -> Result<(), RegistryError> {
        match self.modes.in_force(subject) {
            Mode::ReadOnly => Err(RegistryError::NotPermitted(format!(
                "Subject '{subject}' is in read-only mode. Change that with PUT /mode"
            ))),
            Mode::ReadWrite | Mode::Import => Ok(()),
        }
    }
}
