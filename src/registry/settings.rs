//! Compatibility levels and modes, each set for a space or for one subject.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::RegistryError;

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

/// A value for the space, which a subject may override. No subject means the space.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub struct Setting<T> {
    space: T,
    subjects: BTreeMap<String, T>,
}

impl<T: Copy + Default> Setting<T> {
    pub fn in_force(&self, subject: &str) -> T {
        self.subjects.get(subject).copied().unwrap_or(self.space)
    }

    pub fn own(&self, subject: Option<&str>) -> Option<T> {
        subject.map_or(Some(self.space), |subject| self.subjects.get(subject).copied())
    }

    pub fn set(&mut self, subject: Option<&str>, value: T) -> Result<(), RegistryError> {
        match subject {
            Some(subject) => drop(self.subjects.insert(super::register::checked_subject(subject)?, value)),
            None => self.space = value,
        }
        Ok(())
    }

    /// Returns what was set.
    pub fn reset(&mut self, subject: Option<&str>) -> Option<T> {
        match subject {
            Some(subject) => self.subjects.remove(subject),
            None => Some(std::mem::take(&mut self.space)),
        }
    }
}
