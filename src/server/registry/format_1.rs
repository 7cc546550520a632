//! Reads `schemas.json`, in which format 1 kept a space's whole catalog.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::catalog::Version;
use super::change::Change;
use super::context::{DEFAULT_PREFIX, context_of, split_context};
use super::{Level, Mode, Schema};

pub(super) const FILE_NAME: &str = "schemas.json";

#[derive(Deserialize)]
pub(super) struct Content {
    last_id: i32,
    schemas: BTreeMap<i32, Schema>,
    subjects: BTreeMap<String, BTreeMap<i32, Version>>,
    levels: Setting<Level>,
    modes: Setting<Mode>,
}

#[derive(Deserialize)]
struct Setting<T> {
    space: T,
    subjects: BTreeMap<String, T>,
}

impl<T> Setting<T> {
    fn all(self) -> impl Iterator<Item = (Option<String>, Option<T>)> {
        let subjects = self.subjects.into_iter().map(|(subject, value)| (Some(subject), Some(value)));
        subjects.chain([(None, Some(self.space))])
    }
}

impl Content {
    /// Format 1 had no contexts, but took subjects that are named like `:.test:orders`. Such a subject's schemas
    /// stay in the default context, where records look for them, and its own context gets what it relied on.
    fn changes_for_contexts(&self) -> Vec<Change> {
        let uses = self.subjects.iter().flat_map(|(subject, versions)| {
            versions.values().map(|version| (context_of(subject), version.id))
        });
        let uses = BTreeSet::from_iter(uses.filter(|(context, _)| !context.is_empty()));
        let mut changes = Vec::new();
        for context in BTreeSet::from_iter(uses.iter().map(|(context, _)| *context)) {
            changes.extend([
                Change::LastId { context: context.to_owned(), id: self.last_id },
                Change::Level { subject: Some(context.to_owned()), level: Some(self.levels.space) },
                Change::Mode { subject: Some(context.to_owned()), mode: Some(self.modes.space) },
            ]);
        }
        for (context, id) in uses {
            let mut schema = self.schemas.get(&id).cloned();
            for reference in schema.iter_mut().flat_map(|schema| &mut schema.references) {
                if split_context(&reference.subject).1 == reference.subject {
                    reference.subject.insert_str(0, DEFAULT_PREFIX);
                }
            }
            changes.push(Change::Schema { context: context.to_owned(), id, schema });
        }
        changes
    }

    pub fn changes(self) -> impl Iterator<Item = Change> {
        let mut first = self.changes_for_contexts();
        first.push(Change::LastId { context: String::new(), id: self.last_id });
        let schemas = self.schemas.into_iter().map(|(id, schema)| Change::Schema {
            context: String::new(),
            id,
            schema: Some(schema),
        });
        let versions = self.subjects.into_iter().flat_map(|(subject, versions)| {
            versions.into_iter().map(move |(number, version)| Change::Version {
                subject: subject.clone(),
                number,
                version: Some(version),
            })
        });
        let levels = self.levels.all().map(|(subject, level)| Change::Level { subject, level });
        let modes = self.modes.all().map(|(subject, mode)| Change::Mode { subject, mode });
        first.into_iter().chain(schemas).chain(versions).chain(levels).chain(modes)
    }
}
