//! What a submitted schema goes through: its references, the compatibility check, its id and version.

use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use super::catalog::Version;
use super::change::Change;
use super::context::{ANY_CONTEXT, SchemaId, context_of, split_context};
use super::schema::Reference;
use super::{Catalog, Entry, Format, Mode, RegistryError, Schema, Scope, Selector};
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
    /// From the URL.
    #[serde(skip)]
    pub normalize: bool,
}

pub(super) struct Parsed {
    pub schema: Schema,
    /// Before it was normalized. A subject that holds the schema as it was sent needs no new version.
    guid_as_sent: Uuid,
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
pub(super) fn on_a_deep_stack<T: Send>(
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
        self.add(subject, asked, self.modes.in_force(subject) != Mode::Import)
    }

    /// For a schema that another registry has accepted, perhaps under other rules.
    pub fn import(&mut self, subject: &str, asked: &Submission) -> Result<(), RegistryError> {
        self.add(subject, asked, false).map(drop)
    }

    fn add(
        &mut self,
        subject: &str,
        asked: &Submission,
        must_be_compatible: bool,
    ) -> Result<i32, RegistryError> {
        let name = checked_subject(subject)?;
        let (context, bare_name) = split_context(subject);
        if bare_name.is_empty() || subject.starts_with(ANY_CONTEXT) {
            return Err(RegistryError::InvalidSubject);
        }
        let parsed = self.parse(subject, asked)?;
        let equal = self.equal_versions(subject, &parsed);
        let [chosen_id, chosen_version] =
            [asked.id, asked.version].map(|number| number.filter(|number| *number > 0));
        let schema = parsed.schema;
        let is_same =
            |entry: &Entry<'_>| entry.schema.guid == schema.guid && chosen_id.is_none_or(|id| id == entry.id);
        let is_as_asked = |entry: &Entry<'_>| {
            chosen_id.is_none_or(|id| id == entry.id)
                && chosen_version.is_none_or(|version| version == entry.version)
        };
        if let Some(existing) = equal.iter().rfind(|entry| !entry.is_deleted && is_as_asked(entry)) {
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
        if must_be_compatible {
            let level = self.levels.in_force(subject);
            let problems = self.problems(subject, &schema, &self.earlier_versions(subject))?;
            if !problems.is_empty() {
                return Err(RegistryError::Incompatible { subject: name, level, problems });
            }
        }
        let id = self.store(context, schema, chosen_id)?;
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
        let equal = self.equal_versions(subject, &self.parse(subject, asked)?);
        let found = equal.into_iter().rfind(|entry| scope.admits(entry.is_deleted));
        found.ok_or_else(|| RegistryError::NoSuchSchema(subject.to_owned()))
    }

    /// Oldest first.
    fn equal_versions(&self, subject: &str, parsed: &Parsed) -> Vec<Entry<'_>> {
        let mut equal = self.versions_with_guid(subject, parsed.schema.guid);
        if parsed.guid_as_sent != parsed.schema.guid {
            equal.extend(self.versions_with_guid(subject, parsed.guid_as_sent));
            equal.sort_by_key(|entry| entry.version);
        }
        equal
    }

    pub(super) fn parse(&self, subject: &str, asked: &Submission) -> Result<Parsed, RegistryError> {
        let context = context_of(subject);
        let pin = |reference: &Reference| {
            let which =
                if reference.version == -1 { Selector::Latest } else { Selector::Number(reference.version) };
            Ok(Reference { version: self.follow(context, reference, which)?.version, ..reference.clone() })
        };
        let references: Vec<Reference> =
            asked.references.iter().flatten().map(pin).collect::<Result<_, RegistryError>>()?;
        on_a_deep_stack(|| {
            let imports = self.imports(context, &references)?;
            let mut schema = Schema::parse(asked, references.clone(), &imports)?;
            let guid_as_sent = schema.guid;
            if asked.normalize || self.normalizing.in_force(subject) {
                schema = schema.normalized(&imports)?;
            }
            Ok(Parsed { schema, guid_as_sent })
        })
    }

    /// A reference that names no context stays in the context of the schema that has it.
    fn follow(
        &self,
        context: &str,
        reference: &Reference,
        which: Selector,
    ) -> Result<Entry<'_>, RegistryError> {
        let Reference { name, subject, version } = reference;
        let subject = &self.subject_named(context, subject);
        let found =
            self.version(subject, which, Scope::Live).or_else(|_| self.version(subject, which, Scope::All));
        found.map_err(|_| {
            RegistryError::InvalidSchema(format!(
                "the reference '{name}' names version {version} of subject '{subject}', which does not \
                 exist. Register the referenced schema first."
            ))
        })
    }

    pub(super) fn imports<'a>(
        &'a self,
        context: &str,
        references: &'a [Reference],
    ) -> Result<Vec<(&'a str, &'a Schema)>, RegistryError> {
        let mut found = Vec::new();
        self.gather(context, references, &mut Vec::new(), &mut found)?;
        Ok(found)
    }

    /// The first reference with a name decides what that name means.
    fn gather<'a>(
        &'a self,
        context: &str,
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
            let Entry { subject, schema, .. } =
                self.follow(context, reference, Selector::Number(reference.version))?;
            self.gather(context_of(subject), &schema.references, seen, found)?;
            found.push((&reference.name, schema));
        }
        Ok(())
    }

    /// The subjects of a context share one id for one schema, unless another id is asked for.
    fn store(&mut self, context: &str, schema: Schema, chosen_id: Option<i32>) -> Result<i32, RegistryError> {
        let known_id = self.ids_with_guid(context, schema.guid).first().copied();
        let id = chosen_id.or(known_id).unwrap_or_else(|| self.next_id(context));
        match self.schemas.get(&SchemaId::new(context, id)) {
            None => self.make(Change::Schema { context: context.to_owned(), id, schema: Some(schema) }),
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
    fn next_id(&mut self, context: &str) -> i32 {
        let mut id = self.last_ids.get(context).unwrap_or(&0) + 1;
        while self.schemas.contains_key(&SchemaId::new(context, id)) {
            id += 1;
        }
        self.make(Change::LastId { context: context.to_owned(), id });
        id
    }
}
