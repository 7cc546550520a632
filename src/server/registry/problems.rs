//! The reasons why one schema cannot read what another wrote, each with the field that it is about.

use std::fmt;

use crate::common::limits::{SCHEMA_PROBLEM_BYTES_MAX, SCHEMA_PROBLEMS_MAX};

/// What the reasons call the two schemas, such as "the new schema" and "version 2".
#[derive(Clone, Copy)]
pub struct Sides<'a> {
    pub reader: &'a str,
    pub writer: &'a str,
    pub is_reader_new: bool,
}

#[derive(Clone, PartialEq)]
pub struct Problem {
    /// Empty if the reason is about the whole schema.
    field: String,
    reason: String,
    /// The reason continues a sentence that begins with the field.
    is_predicate: bool,
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.field.as_str() {
            "" => formatter.write_str(&self.reason),
            field if self.is_predicate => write!(formatter, "the field '{field}' {}", self.reason),
            field => write!(formatter, "in the field '{field}', {}", self.reason),
        }
    }
}

/// Empty if the schemas are compatible. Only the first few reasons are kept.
#[derive(Clone, Default)]
#[must_use]
pub struct Problems(Vec<Problem>);

impl Problems {
    pub fn one(reason: String) -> Self {
        Self(vec![Problem { field: String::new(), reason: shortened(reason), is_predicate: false }])
    }

    /// For a reason such as "is new", which follows the field's name.
    pub fn of_field(predicate: String) -> Self {
        Self(vec![Problem { field: String::new(), reason: shortened(predicate), is_predicate: true }])
    }

    pub fn unless(is_fine: bool, reason: impl FnOnce() -> String) -> Self {
        if is_fine { Self::default() } else { Self::one(reason()) }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Problem> {
        self.0.iter()
    }

    pub fn add(&mut self, more: Self) {
        for problem in more.0 {
            if self.0.len() < SCHEMA_PROBLEMS_MAX && !self.0.contains(&problem) {
                self.0.push(problem);
            }
        }
    }

    /// The same reasons, seen from one level further out. `step` is a field's name, or a position in brackets.
    pub fn inside(mut self, step: &str) -> Self {
        for Problem { field, .. } in &mut self.0 {
            let dot = if field.is_empty() || field.starts_with('[') { "" } else { "." };
            *field = shortened(format!("{step}{dot}{field}"));
        }
        self
    }
}

impl FromIterator<Self> for Problems {
    fn from_iter<I: IntoIterator<Item = Self>>(all: I) -> Self {
        let mut problems = Self::default();
        all.into_iter().for_each(|more| problems.add(more));
        problems
    }
}

fn shortened(text: String) -> String {
    match text.floor_char_boundary(SCHEMA_PROBLEM_BYTES_MAX) {
        end if end < text.len() => format!("{}…", &text[..end]),
        _ => text,
    }
}
