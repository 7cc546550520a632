//! The rules for `allOf`, `anyOf` and `oneOf`.

use std::mem::{Discriminant, discriminant};

use super::compare::Comparison;
use super::shape::{Id, Rule, Shape};

use crate::server::registry::problems::{Problems, Sides};

impl<'a> Comparison<'a> {
    /// Only one side is combined. One of the reader's alternatives is enough, and so is one of the writer's rules.
    pub fn compare_with_a_part(&mut self, reader: Id, writer: Id) -> Problems {
        let pairs: Vec<_> = match (&self.shapes.get(reader).shape, &self.shapes.get(writer).shape) {
            (Shape::Combined(rule, parts), _) if *rule != Rule::All || parts.len() == 1 => {
                parts.iter().map(|part| (*part, writer)).collect()
            }
            (_, Shape::Combined(rule, parts)) if *rule == Rule::All || parts.len() == 1 => {
                parts.iter().map(|part| (reader, *part)).collect()
            }
            _ => Vec::new(),
        };
        if pairs.iter().any(|(read, written)| self.check(*read, *written).is_empty()) {
            return Problems::default();
        }
        let mismatch = self.mismatch(reader, writer);
        if mismatch.is_empty() { mismatch } else { self.closest(pairs.into_iter()).unwrap_or(mismatch) }
    }

    /// Each part of the shorter list needs a part of the other list to itself.
    pub fn compare_combined(
        &mut self,
        (read_rule, read): (Rule, &[Id]),
        (written_rule, written): (Rule, &[Id]),
    ) -> Problems {
        let Sides { reader, writer, .. } = self.sides;
        let is_rule_as_wide = read_rule == written_rule
            || read_rule == Rule::Any
            || written.len() == 1 && (read.len() == 1 || read_rule == Rule::One)
            || read.len() == 1 && written_rule == Rule::All;
        if !is_rule_as_wide {
            return Problems::one(format!(
                "{reader} has {} where {writer} has {}",
                read_rule.keyword(),
                written_rule.keyword()
            ));
        }
        let (spare_read, spare_written) = self.unpaired(read, written);
        let pairs =
            spare_read.iter().flat_map(|read| spare_written.iter().map(move |written| (*read, *written)));
        if let Some(problems) = self.closest(pairs) {
            return problems;
        }
        match (spare_read.first(), spare_written.first()) {
            (Some(&rule), _) if read_rule == Rule::All => {
                Problems::one(format!("{reader} adds a rule that {writer} lacks: {}", self.describe(rule)))
            }
            (spare, Some(&alternative)) if spare.is_some() || written_rule != Rule::All => {
                Problems::one(format!("{reader} has no alternative for {}", self.describe(alternative)))
            }
            _ => Problems::default(),
        }
    }

    /// The reader's and the writer's parts that are left when as many as possible are paired.
    fn unpaired(&mut self, read: &[Id], written: &[Id]) -> (Vec<Id>, Vec<Id>) {
        let mut pairing =
            Pairing { read, written, partners: vec![None; read.len()], tried_for: vec![None; read.len()] };
        let spare_written = (0..written.len()).filter(|at| !pairing.place(self, *at, *at));
        let spare_written = spare_written.map(|at| written[at]).collect();
        let spare_read = read.iter().zip(pairing.partners).filter(|(_, partner)| partner.is_none());
        (spare_read.map(|(part, _)| *part).collect(), spare_written)
    }

    /// The reasons of the first pair that is of one type, since those name the field that changed.
    fn closest(&mut self, pairs: impl Iterator<Item = (Id, Id)>) -> Option<Problems> {
        for (read, written) in pairs {
            if !self.spend(1) {
                break;
            }
            if self.kind(read) == self.kind(written) {
                return Some(self.check(read, written)).filter(|problems| !problems.is_empty());
            }
        }
        None
    }

    fn kind(&self, id: Id) -> Discriminant<Shape<'a>> {
        match &self.shapes.get(id).shape {
            Shape::Link(target) => discriminant(&self.shapes.get(*target).shape),
            shape => discriminant(shape),
        }
    }
}

/// A largest matching, found by augmenting paths.
struct Pairing<'p> {
    read: &'p [Id],
    written: &'p [Id],
    /// For each of the reader's parts, the position of the writer's part that has it.
    partners: Vec<Option<usize>>,
    /// For each of the reader's parts, the last search that came by.
    tried_for: Vec<Option<usize>>,
}

impl Pairing<'_> {
    /// Finds a partner for the writer's part at `at`, moving other parts if that makes room.
    fn place(&mut self, comparison: &mut Comparison<'_>, at: usize, search: usize) -> bool {
        // Most parts keep their position, so the search starts there.
        for candidate in (at..self.read.len()).chain(0..at.min(self.read.len())) {
            if !comparison.spend(1) {
                break;
            }
            if self.tried_for[candidate] == Some(search)
                || !comparison.check(self.read[candidate], self.written[at]).is_empty()
            {
                continue;
            }
            self.tried_for[candidate] = Some(search);
            if self.partners[candidate]
                .is_none_or(|other| comparison.deeper(|comparison| self.place(comparison, other, search)))
            {
                self.partners[candidate] = Some(at);
                return true;
            }
        }
        false
    }
}
