//! Contexts divide a registry: each has its own ids and settings. The subject `:.test:orders` is `orders` in
//! the context `.test`. Here a context is the prefix of its subjects, so the default context is empty.

use std::collections::BTreeSet;

use super::{Catalog, Scope};

/// The default context, where a client spells it out.
pub(super) const DEFAULT_PREFIX: &str = ":.:";
/// Stands for every context in a listing.
pub const ANY_CONTEXT: &str = ":*:";

/// A schema's id means something only together with its context.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct SchemaId {
    pub context: String,
    pub number: i32,
}

impl SchemaId {
    pub(super) fn new(context: &str, number: i32) -> Self {
        Self { context: context.to_owned(), number }
    }
}

/// The context, and the name within it.
pub fn split_context(subject: &str) -> (&str, &str) {
    match subject.strip_prefix(":.").and_then(|rest| rest.find(':')) {
        None => ("", subject),
        Some(0) => ("", &subject[DEFAULT_PREFIX.len()..]),
        Some(length) => subject.split_at(DEFAULT_PREFIX.len() + length),
    }
}

pub(super) fn context_of(subject: &str) -> &str {
    split_context(subject).0
}

/// The full name of a subject that is named from within `context`.
pub fn qualified(context: &str, subject: &str) -> String {
    let (own, name) = split_context(subject);
    format!("{}{name}", if name == subject { context } else { own })
}

/// The context that a URL calls `test`, `.test` or `:.test:`.
pub fn context_named(name: &str) -> String {
    let name = name.trim_matches(':');
    qualified("", &format!(":.{}:", name.strip_prefix('.').unwrap_or(name)))
}

impl Catalog {
    /// As [`qualified`], but a subject that format 1 stored as `:.:orders` keeps that name.
    pub fn subject_named(&self, context: &str, subject: &str) -> String {
        if subject.starts_with(DEFAULT_PREFIX) && self.subjects.contains_key(subject) {
            subject.to_owned()
        } else {
            qualified(context, subject)
        }
    }

    /// The contexts that have subjects, besides the default context.
    pub fn contexts(&self) -> BTreeSet<&str> {
        let names = self.subjects.range(":.".to_owned()..":/".to_owned());
        names.map(|(subject, _)| context_of(subject)).filter(|context| !context.is_empty()).collect()
    }

    /// Where a read looks for a subject. As in Confluent's registry, a name without a context also finds the
    /// subjects of that name in other contexts.
    pub fn namesakes(&self, subject: &str) -> Vec<String> {
        let contexts = if context_of(subject).is_empty() { self.contexts() } else { BTreeSet::new() };
        let others = contexts.into_iter().map(|context| format!("{context}{subject}"));
        let others = others.filter(|other| self.history(other, Scope::All).next().is_some());
        [subject.to_owned()].into_iter().chain(others).collect()
    }
}
