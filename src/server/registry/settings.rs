//! Compatibility levels, modes and normalizing, each set for a context or for one subject.

use std::fmt;
use std::str::FromStr;

use rpds::RedBlackTreeMapSync;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::change::Change;
use super::context::context_of;
use super::register::checked_subject;
use super::{Catalog, RegistryError};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Level {
    None,
    #[default]
    Backward,
    BackwardTransitive,
    Forward,
    ForwardTransitive,
    Full,
    FullTransitive,
}

impl Level {
    pub(super) fn new_must_read_old(self) -> bool {
        !matches!(self, Self::None | Self::Forward | Self::ForwardTransitive)
    }

    pub(super) fn old_must_read_new(self) -> bool {
        !matches!(self, Self::None | Self::Backward | Self::BackwardTransitive)
    }

    pub(super) fn is_transitive(self) -> bool {
        matches!(self, Self::BackwardTransitive | Self::ForwardTransitive | Self::FullTransitive)
    }
}

impl fmt::Display for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Mode {
    #[default]
    ReadWrite,
    ReadOnly,
    /// Compatibility is not checked.
    Import,
}

fn from_name<T: DeserializeOwned>(name: &str) -> Option<T> {
    serde_json::from_value(name.to_ascii_uppercase().into()).ok()
}

impl FromStr for Level {
    type Err = RegistryError;

    fn from_str(name: &str) -> Result<Self, RegistryError> {
        from_name(name).ok_or_else(|| RegistryError::InvalidLevel(name.to_owned()))
    }
}

impl FromStr for Mode {
    type Err = RegistryError;

    fn from_str(name: &str) -> Result<Self, RegistryError> {
        from_name(name).ok_or_else(|| RegistryError::InvalidMode(name.to_owned()))
    }
}

/// A value for each context, which a subject may override. No subject means the space's default context, and
/// another context is set like a subject. As in Confluent's registry, contexts inherit nothing from each other.
#[derive(Clone, Default)]
pub struct Setting<T> {
    space: T,
    subjects: RedBlackTreeMapSync<String, T>,
}

impl<T: Copy + Default> Setting<T> {
    pub fn in_force(&self, subject: &str) -> T {
        let context = Some(context_of(subject)).filter(|context| !context.is_empty());
        self.own(Some(subject)).or(self.own(context)).unwrap_or_default()
    }

    pub fn own(&self, subject: Option<&str>) -> Option<T> {
        subject.map_or(Some(self.space), |subject| self.subjects.get(subject).copied())
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (Option<String>, T)> {
        let subjects = self.subjects.iter().map(|(subject, value)| (Some(subject.clone()), *value));
        subjects.chain([(None, self.space)])
    }

    /// Returns whether there was a value before.
    pub(super) fn put(&mut self, subject: Option<&str>, value: Option<T>) -> bool {
        let was_set = self.own(subject).is_some();
        match (subject, value) {
            (Some(subject), Some(value)) => self.subjects.insert_mut(subject.to_owned(), value),
            (Some(subject), None) => {
                self.subjects.remove_mut(subject);
            }
            (None, value) => self.space = value.unwrap_or_default(),
        }
        was_set
    }
}

/// A value of `None` resets the setting. All return what was set before.
impl Catalog {
    pub fn set_level(
        &mut self,
        subject: Option<&str>,
        level: Option<Level>,
    ) -> Result<Option<Level>, RegistryError> {
        let before = self.levels.own(subject);
        if level != before {
            self.make(Change::Level { subject: subject.map(checked_subject).transpose()?, level });
        }
        Ok(before)
    }

    pub fn set_normalizing(
        &mut self,
        subject: Option<&str>,
        is_on: Option<bool>,
    ) -> Result<Option<bool>, RegistryError> {
        let before = self.normalizing.own(subject);
        if is_on != before {
            self.make(Change::Normalizing { subject: subject.map(checked_subject).transpose()?, is_on });
        }
        Ok(before)
    }

    pub fn set_mode(
        &mut self,
        subject: Option<&str>,
        mode: Option<Mode>,
    ) -> Result<Option<Mode>, RegistryError> {
        let before = self.modes.own(subject);
        if mode != before {
            self.make(Change::Mode { subject: subject.map(checked_subject).transpose()?, mode });
        }
        Ok(before)
    }
}
