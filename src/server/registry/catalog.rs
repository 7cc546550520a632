//! Subjects, their versions and the schemas behind them: looking up and deleting.

use std::collections::BTreeSet;
use std::str::FromStr;

use rpds::{RedBlackTreeMapSync as Map, RedBlackTreeSetSync as Set};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::change::Change;
use super::context::{SchemaId, context_of, qualified};
use super::settings::Setting;
use super::{Level, Mode, RegistryError, Schema};

/// A copy shares everything with its original, so it costs the same however many schemas there are.
#[derive(Clone, Default)]
pub struct Catalog {
    /// The last id that the registry chose in each context.
    pub(super) last_ids: Map<String, i32>,
    pub(super) schemas: Map<SchemaId, Schema>,
    /// By their names with the context in front.
    pub(super) subjects: Map<String, Map<i32, Version>>,
    pub levels: Setting<Level>,
    pub modes: Setting<Mode>,
    /// Whether schemas are normalized even if the request does not ask for that.
    pub normalizing: Setting<bool>,
    /// Each schema's guid and id.
    pub(super) guids: Set<(Uuid, SchemaId)>,
    /// Each version's schema id, subject and number.
    pub(super) uses: Set<(i32, String, i32)>,
    /// Each reference's subject and version, and the id of the schema that has it.
    pub(super) references: Set<(String, i32, SchemaId)>,
    /// About what all of it takes on the disk.
    pub(super) size_bytes: usize,
    pub(super) unsaved: Vec<Change>,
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

impl Scope {
    pub fn admits(self, is_deleted: bool) -> bool {
        self == Self::All || is_deleted == (self == Self::Deleted)
    }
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

impl Catalog {
    /// `subject` chooses the context. It may be only a context, or empty.
    pub fn schema(&self, id: &str, subject: &str) -> Result<(SchemaId, &Schema), RegistryError> {
        let found = id.parse().ok().and_then(|number| {
            let user = self
                .namesakes(subject)
                .into_iter()
                .find(|name| self.versions_with_id(name, number).next().is_some());
            let id = SchemaId::new(context_of(user.as_deref().unwrap_or(subject)), number);
            self.schemas.get(&id).map(|schema| (id, schema))
        });
        found.ok_or_else(|| RegistryError::NoSchemaWithId(id.to_owned()))
    }

    /// From any context.
    pub fn schema_with_guid(&self, guid: &str) -> Result<&Schema, RegistryError> {
        let found = guid.parse().ok().and_then(|guid: Uuid| {
            let (found, id) = self.guids.range((guid, SchemaId::new("", i32::MIN))..).next()?;
            self.schemas.get(id).filter(|_| *found == guid)
        });
        found.ok_or_else(|| RegistryError::NoSchemaWithId(guid.to_owned()))
    }

    /// Lowest first. There are several only if clients chose their ids.
    pub(super) fn ids_with_guid(&self, context: &str, guid: Uuid) -> Vec<i32> {
        let key = |number| (guid, SchemaId::new(context, number));
        self.guids.range(key(i32::MIN)..=key(i32::MAX)).map(|(_, id)| id.number).collect()
    }

    /// The versions that have this schema, by subject and then by version.
    pub fn users(&self, id: &SchemaId) -> impl Iterator<Item = Entry<'_>> {
        let uses = self.uses.range((id.number, id.context.clone(), i32::MIN)..);
        uses.take_while(|(used, subject, _)| *used == id.number && subject.starts_with(&id.context))
            .filter(|(_, subject, _)| context_of(subject) == id.context)
            .filter_map(|(_, subject, version)| self.entry(subject, *version))
    }

    fn versions_with_id(&self, subject: &str, id: i32) -> impl Iterator<Item = Entry<'_>> {
        let key = |version| (id, subject.to_owned(), version);
        let uses = self.uses.range(key(i32::MIN)..=key(i32::MAX));
        uses.filter_map(|(_, subject, version)| self.entry(subject, *version))
    }

    /// The subject's versions that have this schema under any id, oldest first.
    pub(super) fn versions_with_guid(&self, subject: &str, guid: Uuid) -> Vec<Entry<'_>> {
        let ids = self.ids_with_guid(context_of(subject), guid);
        let mut entries = Vec::from_iter(ids.into_iter().flat_map(|id| self.versions_with_id(subject, id)));
        entries.sort_by_key(|entry| entry.version);
        entries
    }

    pub(super) fn entry(&self, subject: &str, version: i32) -> Option<Entry<'_>> {
        let (subject, versions) = self.subjects.get_key_value(subject)?;
        let &Version { id, is_deleted } = versions.get(&version)?;
        let schema = self.schemas.get(&SchemaId::new(context_of(subject), id))?;
        Some(Entry { subject, version, id, is_deleted, schema })
    }

    /// By subject, then by version.
    pub fn entries(&self, scope: Scope) -> impl Iterator<Item = Entry<'_>> {
        self.subjects.keys().flat_map(move |subject| self.history(subject, scope))
    }

    /// Oldest first, and empty for an unknown subject.
    pub(super) fn history<'a>(
        &'a self,
        subject: &str,
        scope: Scope,
    ) -> impl DoubleEndedIterator<Item = Entry<'a>> + use<'a> {
        let found = self.subjects.get_key_value(subject).into_iter();
        let all = found.flat_map(move |(subject, versions)| {
            versions.keys().filter_map(move |version| self.entry(subject, *version))
        });
        all.filter(move |entry| scope.admits(entry.is_deleted))
    }

    /// A subject is live while any of its versions is.
    pub fn subject_names(&self, scope: Scope) -> impl Iterator<Item = &str> {
        let counts = move |versions: &Map<i32, Version>| {
            scope.admits(versions.values().all(|version| version.is_deleted))
        };
        self.subjects.iter().filter(move |(_, versions)| counts(versions)).map(|(name, _)| name.as_str())
    }

    pub fn versions(&self, subject: &str, scope: Scope) -> Result<Vec<Entry<'_>>, RegistryError> {
        let history = Vec::from_iter(self.history(subject, scope));
        if history.is_empty() { Err(RegistryError::NoSubject(subject.to_owned())) } else { Ok(history) }
    }

    pub fn version(&self, subject: &str, which: Selector, scope: Scope) -> Result<Entry<'_>, RegistryError> {
        let latest = self.history(subject, scope).next_back();
        let latest = latest.ok_or_else(|| RegistryError::NoSubject(subject.to_owned()))?;
        let Selector::Number(number) = which else { return Ok(latest) };
        let found = self.entry(subject, number).filter(|entry| scope.admits(entry.is_deleted));
        found.ok_or(RegistryError::NoVersion(number))
    }

    /// The ids of the schemas that refer to this version.
    pub fn referrers(&self, target: Entry<'_>, scope: Scope) -> BTreeSet<i32> {
        let subject = qualified("", target.subject);
        let all = self.references.range((subject.clone(), target.version, SchemaId::new("", i32::MIN))..);
        all.take_while(|(to, version, _)| *to == subject && *version == target.version)
            .filter(|(.., id)| self.users(id).any(|entry| scope.admits(entry.is_deleted)))
            .map(|(.., id)| id.number)
            .collect()
    }

    /// Returns the versions that it deleted.
    pub fn delete_subject(&mut self, subject: &str, permanently: bool) -> Result<Vec<i32>, RegistryError> {
        let all = self.versions(subject, Scope::All)?;
        let to_delete = match (permanently, all.iter().all(|entry| entry.is_deleted)) {
            (true, false) => return Err(RegistryError::SubjectIsLive(subject.to_owned())),
            (false, true) => return Err(RegistryError::SubjectIsDeleted(subject.to_owned())),
            _ => all.iter().filter(|entry| entry.is_deleted == permanently).map(|entry| entry.version),
        };
        let to_delete = Vec::from_iter(to_delete);
        // Newest first, since a version may refer to an earlier one.
        for version in to_delete.iter().rev() {
            self.delete_version(subject, Selector::Number(*version), permanently)?;
        }
        self.set_level(Some(subject), None)?;
        self.set_mode(Some(subject), None)?;
        self.set_normalizing(Some(subject), None)?;
        Ok(to_delete)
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
        let left = (!permanently).then_some(Version { id, is_deleted: true });
        self.make(Change::Version { subject: subject.to_owned(), number: version, version: left });
        let context = context_of(subject);
        if self.users(&SchemaId::new(context, id)).next().is_none() {
            self.make(Change::Schema { context: context.to_owned(), id, schema: None });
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
