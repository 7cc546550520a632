//! What a submitted schema goes through: its references, the compatibility check, its id and version.

use serde::Deserialize;
use serde_json::Value;

use super::avro::Avro;
use super::catalog::Version;
use super::change::Change;
use super::schema::Reference;
use super::{Catalog, Entry, Format, Level, Mode, RegistryError, Schema, Scope, Selector};
use crate::common::limits::{SCHEMA_IMPORTS_MAX, SCHEMA_STACK_BYTES, SUBJECT_BYTES_MAX};

/// The body of a request to register, look up or check a schema.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Submission {
    pub(super) schema: String,
    schema_type: Option<String>,
    references: Option<Vec<Reference>>,
    pub(super) metadata: Option<Value>,
    pub(super) rule_set: Option<Value>,
    /// Java's client sends 0 or -1 to leave either choice to the registry.
    id: Option<i32>,
    version: Option<i32>,
}

impl Submission {
    pub(super) fn format(&self) -> Result<Format, RegistryError> {
        match self.schema_type.as_deref().unwrap_or_default() {
            "" | "AVRO" => Ok(Format::Avro),
            "JSON" => Ok(Format::Json),
            "PROTOBUF" => Ok(Format::Protobuf),
            other => Err(RegistryError::InvalidSchema(format!(
                "'{other}' is not a schemaType. Use AVRO, JSON or PROTOBUF."
            ))),
        }
    }
}

pub(super) fn checked_subject(subject: &str) -> Result<String, RegistryError> {
    let is_valid = (1..=SUBJECT_BYTES_MAX).contains(&subject.len()) && !subject.contains(char::is_control);
    is_valid.then(|| subject.to_owned()).ok_or(RegistryError::InvalidSubject)
}

/// The parsers take kilobytes of stack for each level of a schema, and some panic on odd input.
fn on_a_deep_stack<T: Send>(
    work: impl FnOnce() -> Result<T, RegistryError> + Send,
) -> Result<T, RegistryError> {
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().name("hubdeck-schema".to_owned()).stack_size(SCHEMA_STACK_BYTES);
        let outcome = thread.spawn_scoped(scope, work)?.join();
        outcome.unwrap_or_else(|_| Err(RegistryError::InvalidSchema("it is malformed.".to_owned())))
    })
}

impl Catalog {
    /// Returns the version, which is the existing one if the subject has this schema already.
    pub fn register(&mut self, subject: &str, asked: &Submission) -> Result<i32, RegistryError> {
        let name = checked_subject(subject)?;
        let schema = self.parse(asked)?;
        let [chosen_id, chosen_version] =
            [asked.id, asked.version].map(|number| number.filter(|number| *number > 0));
        let is_same = |entry: &Entry<'_>| {
            entry.schema.guid == schema.guid
                && chosen_id.is_none_or(|id| id == entry.id)
                && chosen_version.is_none_or(|version| version == entry.version)
        };
        let equal = self.versions_with_guid(subject, schema.guid);
        if let Some(existing) = equal.iter().rfind(|entry| !entry.is_deleted && is_same(entry)) {
            return Ok(existing.version);
        }
        self.check_writable(subject)?;
        let next =
            self.history(subject, Scope::All).next_back().map_or(1, |entry| entry.version.saturating_add(1));
        let version = chosen_version.unwrap_or(next);
        let replaced = self.entry(subject, version);
        if replaced.is_some_and(|entry| !is_same(&entry)) {
            return Err(RegistryError::NotPermitted(format!(
                "Version {version} of subject '{subject}' holds a different schema. Leave out the version"
            )));
        }
        let chosen_id = chosen_id.or(replaced.map(|entry| entry.id));
        // A schema that brings its id is a copy: it passed its own registry, and arrives in any order.
        if chosen_id.is_none() && self.modes.in_force(subject) != Mode::Import {
            let level = self.levels.in_force(subject);
            let problems = self.problems(&schema, &self.earlier_versions(subject), level)?;
            if !problems.is_empty() {
                return Err(RegistryError::Incompatible { subject: name, level, problems });
            }
        }
        let id = self.store(schema, chosen_id)?;
        self.make(Change::Version {
            subject: name,
            number: version,
            version: Some(Version { id, is_deleted: false }),
        });
        Ok(version)
    }

    pub fn look_up(
        &self,
        subject: &str,
        asked: &Submission,
        scope: Scope,
    ) -> Result<Entry<'_>, RegistryError> {
        self.version(subject, Selector::Latest, scope)?;
        let equal = self.versions_with_guid(subject, self.parse(asked)?.guid);
        let found = equal.into_iter().rfind(|entry| scope.admits(entry.is_deleted));
        found.ok_or_else(|| RegistryError::NoSuchSchema(subject.to_owned()))
    }

    /// The schema's incompatibilities with one version, or else with all versions that registering compares.
    pub fn check(
        &self,
        subject: &str,
        asked: &Submission,
        which: Option<Selector>,
    ) -> Result<Vec<String>, RegistryError> {
        let earlier_versions = match which {
            None => self.earlier_versions(subject),
            Some(Selector::Latest) => Vec::from_iter(self.history(subject, Scope::Live).next_back()),
            Some(number) => vec![self.version(subject, number, Scope::Live)?],
        };
        self.problems(&self.parse(asked)?, &earlier_versions, self.levels.in_force(subject))
    }

    /// The versions that a new schema must be compatible with at the subject's level, newest first.
    fn earlier_versions(&self, subject: &str) -> Vec<Entry<'_>> {
        let count = if self.levels.in_force(subject).is_transitive() { usize::MAX } else { 1 };
        self.history(subject, Scope::Live).rev().take(count).collect()
    }

    fn problems(
        &self,
        schema: &Schema,
        earlier_versions: &[Entry<'_>],
        level: Level,
    ) -> Result<Vec<String>, RegistryError> {
        if level == Level::None || earlier_versions.is_empty() {
            return Ok(Vec::new());
        }
        if let Some(other) = earlier_versions.iter().find(|earlier| earlier.schema.format != schema.format) {
            return Ok(vec![format!("version {} has another schemaType", other.version)]);
        }
        match schema.format {
            Format::Avro => on_a_deep_stack(|| self.avro_problems(schema, earlier_versions, level)),
            Format::Json | Format::Protobuf => Ok(Vec::new()),
        }
    }

    fn avro_problems(
        &self,
        schema: &Schema,
        earlier_versions: &[Entry<'_>],
        level: Level,
    ) -> Result<Vec<String>, RegistryError> {
        let avro = |schema: &Schema| {
            Avro::parse(&schema.text, &self.imports(&schema.references)?)
                .map_err(RegistryError::InvalidSchema)
        };
        let (new, mut problems) = (avro(schema)?, Vec::new());
        for &Entry { version, schema, .. } in earlier_versions {
            let old = avro(schema)?;
            if let Some(Err(problem)) = level.new_must_read_old().then(|| new.can_read(&old)) {
                problems.push(format!("the new schema cannot read what version {version} wrote: {problem}"));
            }
            if let Some(Err(problem)) = level.old_must_read_new().then(|| old.can_read(&new)) {
                problems.push(format!("version {version} cannot read what the new schema writes: {problem}"));
            }
        }
        Ok(problems)
    }

    fn parse(&self, asked: &Submission) -> Result<Schema, RegistryError> {
        let pin = |reference: &Reference| {
            let which =
                if reference.version == -1 { Selector::Latest } else { Selector::Number(reference.version) };
            Ok(Reference { version: self.follow(reference, which)?.version, ..reference.clone() })
        };
        let references: Vec<Reference> =
            asked.references.iter().flatten().map(pin).collect::<Result<_, RegistryError>>()?;
        on_a_deep_stack(|| Schema::parse(asked, references.clone(), &self.imports(&references)?))
    }

    fn follow(&self, reference: &Reference, which: Selector) -> Result<Entry<'_>, RegistryError> {
        let Reference { name, subject, version } = reference;
        let found =
            self.version(subject, which, Scope::Live).or_else(|_| self.version(subject, which, Scope::All));
        found.map_err(|_| {
            RegistryError::InvalidSchema(format!(
                "the reference '{name}' names version {version} of subject '{subject}', which does not \
                 exist. Register the referenced schema first."
            ))
        })
    }

    fn imports<'a>(
        &'a self,
        references: &'a [Reference],
    ) -> Result<Vec<(&'a str, &'a Schema)>, RegistryError> {
        let mut found = Vec::new();
        self.gather(references, &mut Vec::new(), &mut found)?;
        Ok(found)
    }

    /// The first reference with a name decides what that name means.
    fn gather<'a>(
        &'a self,
        references: &'a [Reference],
        seen: &mut Vec<&'a str>,
        found: &mut Vec<(&'a str, &'a Schema)>,
    ) -> Result<(), RegistryError> {
        for reference in references {
            if seen.contains(&reference.name.as_str()) {
                continue;
            }
            seen.push(&reference.name);
            if seen.len() > SCHEMA_IMPORTS_MAX {
                let message = format!(
                    "it refers to more than {SCHEMA_IMPORTS_MAX} schemas, including indirect references."
                );
                return Err(RegistryError::InvalidSchema(message));
            }
            let schema = self.follow(reference, Selector::Number(reference.version))?.schema;
            self.gather(&schema.references, seen, found)?;
            found.push((&reference.name, schema));
        }
        Ok(())
    }

    /// Subjects share one id for one schema, unless another id is asked for.
    fn store(&mut self, schema: Schema, chosen_id: Option<i32>) -> Result<i32, RegistryError> {
        let id =
            chosen_id.or_else(|| self.ids_with_guid(schema.guid).next()).unwrap_or_else(|| self.next_id());
        match self.schemas.get(&id) {
            None => self.make(Change::Schema { id, schema: Some(schema) }),
            Some(stored) if stored.guid == schema.guid => {}
            Some(_) => {
                return Err(RegistryError::NotPermitted(format!(
                    "Id {id} belongs to another schema. Leave out the id, or use another space"
                )));
            }
        }
        Ok(id)
    }

    /// Chosen ids are stepped over, not counted from, so that their neighbours stay free for later copies.
    fn next_id(&mut self) -> i32 {
        let mut id = self.last_id + 1;
        while self.schemas.contains_key(&id) {
            id += 1;
        }
        self.make(Change::LastId(id));
        id
    }
}
