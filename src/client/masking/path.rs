//! The part of a record that a rule names, written as in jq.

use std::fmt;
use std::str::FromStr;

use crate::common::limits::MASK_PATH_BYTES_MAX;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Key,
    Value,
    Headers,
}

impl Part {
    pub fn name(self) -> &'static str {
        match self {
            Self::Key => "key",
            Self::Value => "value",
            Self::Headers => "headers",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Step {
    Field(String),
    Item(usize),
    /// `[]`: every item or member.
    Each,
    /// `..name`: the fields with this name, at any depth.
    Anywhere(String),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct MaskPath {
    pub part: Part,
    pub(super) steps: Vec<Step>,
}

impl MaskPath {
    pub fn for_every_item(self) -> Self {
        let widen = |step| if matches!(step, Step::Item(_)) { Step::Each } else { step };
        Self { steps: self.steps.into_iter().map(widen).collect(), ..self }
    }
}

fn is_plain(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '-' | '$' | '@')
}

/// Takes a name, plain or in quotes, from the start of `rest`.
fn take_name(rest: &mut &str) -> Option<String> {
    if !rest.starts_with('"') {
        let (name, after) = rest.split_at(rest.find(|letter| !is_plain(letter)).unwrap_or(rest.len()));
        *rest = after;
        return (!name.is_empty()).then(|| name.to_owned());
    }
    let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
    let name = strings.next()?.ok()?;
    *rest = &rest[strings.byte_offset()..];
    Some(name)
}

fn take_step(rest: &mut &str) -> Option<Step> {
    if let Some(after) = rest.strip_prefix("..") {
        *rest = after;
        return take_name(rest).map(Step::Anywhere);
    }
    let Some(inside) = rest.strip_prefix('[').or(rest.strip_prefix(".[")) else {
        *rest = rest.strip_prefix('.')?;
        return take_name(rest).map(Step::Field);
    };
    *rest = inside;
    let step = match inside.chars().next()? {
        ']' => Step::Each,
        '"' => Step::Field(take_name(rest)?),
        _ => Step::Item(take_name(rest)?.parse().ok()?),
    };
    *rest = rest.strip_prefix(']')?;
    Some(step)
}

impl FromStr for MaskPath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.len() > MASK_PATH_BYTES_MAX {
            return Err(format!("A path may have at most {MASK_PATH_BYTES_MAX} bytes"));
        }
        let invalid = || {
            format!(
                "{} is not a path to mask. Write it like .value.email, .value.items[].name, .value..phone, .key or .headers.user",
                serde_json::Value::from(text)
            )
        };
        let (mut rest, mut steps) = (text.trim(), Vec::new());
        while !rest.is_empty() {
            steps.push(take_step(&mut rest).ok_or_else(invalid)?);
            rest = rest.trim_start_matches('?');
        }
        let is_first = |part: &Part| matches!(steps.first(), Some(Step::Field(name)) if name == part.name());
        let part = [Part::Key, Part::Value, Part::Headers].into_iter().find(is_first).ok_or_else(invalid)?;
        steps.remove(0);
        // In the line that `browse` prints, a header is an object with a name and a value.
        if part == Part::Headers
            && matches!(&steps[..], [Step::Each | Step::Item(_), Step::Field(name), ..] if name == "value")
        {
            steps.remove(1);
        }
        Ok(Self { part, steps })
    }
}

impl fmt::Display for MaskPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_word = |name: &str| !name.is_empty() && name.chars().all(is_plain);
        let quoted = |name: &str| serde_json::Value::from(name);
        write!(out, ".{}", self.part.name())?;
        self.steps.iter().try_for_each(|step| match step {
            Step::Field(name) if is_word(name) => write!(out, ".{name}"),
            Step::Field(name) => write!(out, "[{}]", quoted(name)),
            Step::Item(at) => write!(out, "[{at}]"),
            Step::Each => out.write_str("[]"),
            Step::Anywhere(name) if is_word(name) => write!(out, "..{name}"),
            Step::Anywhere(name) => write!(out, "..{}", quoted(name)),
        })
    }
}
