//! Which earlier versions a schema is compared with, and in which direction.

use super::avro::Avro;
use super::context::context_of;
use super::problems::{Problems, Sides};
use super::register::on_a_deep_stack;
use super::schema::Imports;
use super::{
    Catalog, Entry, Format, Level, RegistryError, Schema, Scope, Selector, Submission, json, protobuf,
};
use crate::common::limits::SCHEMA_PROBLEMS_MAX;

const NEW: &str = "the new schema";

impl Catalog {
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
        self.problems(subject, &self.parse(subject, asked)?.schema, &earlier_versions)
    }

    /// The versions that a new schema must be compatible with at the subject's level, newest first.
    pub(super) fn earlier_versions(&self, subject: &str) -> Vec<Entry<'_>> {
        let count = if self.levels.in_force(subject).is_transitive() { usize::MAX } else { 1 };
        self.history(subject, Scope::Live).rev().take(count).collect()
    }

    pub(super) fn problems(
        &self,
        subject: &str,
        schema: &Schema,
        earlier_versions: &[Entry<'_>],
    ) -> Result<Vec<String>, RegistryError> {
        if self.levels.in_force(subject) == Level::None || earlier_versions.is_empty() {
            return Ok(Vec::new());
        }
        if let Some(other) = earlier_versions.iter().find(|earlier| earlier.schema.format != schema.format) {
            return Ok(vec![format!("version {} has another schemaType", other.version)]);
        }
        let versions = (subject, schema, earlier_versions);
        on_a_deep_stack(|| match schema.format {
            Format::Avro => {
                self.compare(versions, |schema, imports| Avro::parse(&schema.text, imports), Avro::problems)
            }
            Format::Json => self.compare(versions, json::Documents::parse, json::problems),
            Format::Protobuf => self.compare(versions, protobuf::open, protobuf::problems),
        })
    }

    /// `problems` takes the reader first.
    fn compare<T>(
        &self,
        (subject, schema, earlier_versions): (&str, &Schema, &[Entry<'_>]),
        parse: impl Fn(&Schema, &Imports<'_>) -> Result<T, String>,
        problems: impl Fn(&T, &T, Sides<'_>) -> Problems,
    ) -> Result<Vec<String>, RegistryError> {
        let parse = |schema: &Schema| {
            parse(schema, &self.imports(context_of(subject), &schema.references)?)
                .map_err(RegistryError::InvalidSchema)
        };
        let (level, new, mut found) = (self.levels.in_force(subject), parse(schema)?, Vec::new());
        for earlier in earlier_versions.iter().filter(|earlier| earlier.schema.guid != schema.guid) {
            let (old, name) = (parse(earlier.schema)?, format!("version {}", earlier.version));
            if level.new_must_read_old() {
                for problem in
                    problems(&new, &old, Sides { reader: NEW, writer: &name, is_reader_new: true }).iter()
                {
                    found.push(format!("{NEW} cannot read what {name} wrote: {problem}"));
                }
            }
            if level.old_must_read_new() {
                for problem in
                    problems(&old, &new, Sides { reader: &name, writer: NEW, is_reader_new: false }).iter()
                {
                    found.push(format!("{name} cannot read what {NEW} writes: {problem}"));
                }
            }
            if found.len() >= SCHEMA_PROBLEMS_MAX {
                break;
            }
        }
        Ok(found)
    }
}
