//! The path to one field of a message, as jq writes it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::json::{Members, items, tokens};
use crate::common::limits::JSON_DEPTH_MAX;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Step {
    Item(usize),
    Field(String),
    /// Every item of an array, or every value of an object: `[]`.
    Each,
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
            Step::Each => None,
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
            Step::Each => out.write_str("[]"),
            Step::Field(name) if is_word(name) => write!(out, ".{name}"),
            Step::Field(name) => write!(out, "[{}]", serde_json::Value::from(name.as_str())),
        })
    }
}

impl FromStr for FieldPath {
    type Err = String;

    /// Reads `.value.items[0].sku`, `.value.items[].sku`, `.value."unit price"` or `.value["unit price"]`.
    fn from_str(text: &str) -> Result<Self, String> {
        let (mut rest, mut steps) = (text.trim(), Vec::new());
        while steps.is_empty() || !rest.is_empty() {
            let Some((step, after)) = first_step(rest).filter(|_| steps.len() <= JSON_DEPTH_MAX) else {
                return Err("not a path. Write it like .value.country, .value.items[].sku or \
                            .value[\"unit-price\"], without other jq operators"
                    .to_owned());
            };
            steps.push(step);
            rest = after;
        }
        Ok(Self(steps))
    }
}

fn first_step(text: &str) -> Option<(Step, &str)> {
    fn quoted(text: &str) -> Option<(Step, &str)> {
        let (_, string) = tokens(text).next()?;
        Some((Step::Field(serde_json::from_str(string).ok()?), &text[string.len()..]))
    }
    let undotted = text.strip_prefix('.');
    if let Some(inner) = undotted.unwrap_or(text).strip_prefix('[') {
        let (step, rest) = match inner.split_at(inner.find(']')?) {
            _ if inner.starts_with('"') => quoted(inner)?,
            ("", rest) => (Step::Each, rest),
            (digits, rest) => (Step::Item(digits.parse().ok()?), rest),
        };
        return Some((step, rest.strip_prefix(']')?));
    }
    let name = undotted?;
    match name.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(name.len()) {
        0 => quoted(name),
        end => Some((Step::Field(name[..end].to_owned()), &name[end..])),
    }
}

#[test]
fn a_path_is_read_as_jq_writes_it() {
    let read = |text: &str| text.parse::<FieldPath>().map(|path| path.to_string()).ok();
    for same in [".key", ".value.items[0].sku", ".value.items[].sku", r#".value["a]\".b"][""]"#] {
        assert_eq!(read(same).as_deref(), Some(same));
    }
    assert_eq!(read(r#" .["value"]."a b".[1].größe "#).unwrap(), r#".value["a b"][1]["größe"]"#);
    for wrong in
        ["", ".", "value.a", ".value.", ".value[", ".value[-1]", ".value.a-b", ".value | length", ".\"a"]
    {
        assert_eq!(read(wrong), None, "{wrong}");
    }
}
