//! The path to one field of a message, as jq writes it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::json::{Members, items};

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Step {
    Item(usize),
    Field(String),
}

/// Its first step is `key` or `value`. It is stored in the settings.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FieldPath(pub Vec<Step>);

impl FieldPath {
    /// The whole `key` or `value`.
    pub fn root(name: &str) -> Self {
        Self(vec![Step::Field(name.to_owned())])
    }

    pub fn is_root(&self) -> bool {
        self.0.len() == 1
    }

    pub fn is_in_key(&self) -> bool {
        matches!(self.0.first(), Some(Step::Field(name)) if name == "key")
    }

    /// For a column's heading.
    pub fn title(&self) -> String {
        let whole = self.to_string();
        whole.strip_prefix(".value.").unwrap_or(&whole[1..]).to_owned()
    }

    /// The field as written, in the JSON of the key or value.
    pub fn find<'a>(&self, json: &'a str) -> Option<&'a str> {
        self.0.iter().skip(1).try_fold(json, |json, step| match step {
            Step::Field(name) => Members::parse(json).ok()?.get(name),
            Step::Item(at) => items(json)?.get(*at).copied(),
        })
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_word = |name: &str| {
            name.starts_with(|first: char| !first.is_ascii_digit())
                && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        };
        self.0.iter().try_for_each(|step| match step {
            Step::Item(at) => write!(out, "[{at}]"),
            Step::Field(name) if is_word(name) => write!(out, ".{name}"),
            Step::Field(name) => write!(out, "[{}]", serde_json::Value::from(name.as_str())),
        })
    }
}
