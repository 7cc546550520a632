//! Reads `schemas.json`, in which format 1 kept a space's whole catalog.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::catalog::Version;
use super::change::Change;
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
    pub fn changes(self) -> impl Iterator<Item = Change> {
        let schemas =
            self.schemas.into_iter().map(|(id, schema)| Change::Schema { id, schema: Some(schema) });
        let versions = self.subjects.into_iter().flat_map(|(subject, versions)| {
            versions.into_iter().map(move |(number, version)| Change::Version {
                subject: subject.clone(),
                number,
                version: Some(version),
            })
        });
        let levels = self.levels.all().map(|(subject, level)| Change::Level { subject, level });
        let modes = self.modes.all().map(|(subject, mode)| Change::Mode { subject, mode });
        [Change::LastId(self.last_id)].into_iter().chain(schemas).chain(versions).chain(levels).chain(modes)
    }
}
