//! The rules for objects and arrays. What a schema does not list is judged by what it allows besides its list.
//! So a new field is incompatible with an open object: old data may hold anything under that name.

use serde_json::Value;

use super::compare::{Comparison, is_at_most};
use super::shape::{Array, Id, Node, Object, Others, Shape};
use crate::common::units::capitalized;
use crate::server::broker::pattern;
use crate::server::registry::problems::{Problems, Sides};

/// What compiling a pattern costs, in the steps that bound a comparison.
const PATTERN_STEPS: usize = 2000;

/// How the reasons speak of the members of an object or an array.
#[derive(Clone, Copy)]
struct Members {
    noun: &'static str,
    /// The step in a path that stands for those that are not listed.
    unlisted: &'static str,
}

const FIELDS: Members = Members { noun: "field", unlisted: "*" };
const ITEMS: Members = Members { noun: "item", unlisted: "[]" };

fn first_limit(additional: Others, unevaluated: Others) -> Others {
    if additional == Others::Allowed { unevaluated } else { additional }
}

impl<'a> Comparison<'a> {
    pub fn compare_objects(&mut self, reader: &Object<'a>, writer: &Object<'a>) -> Problems {
        let mut problems = Problems::default();
        for (name, &read) in &reader.fields {
            let verdict = match writer.fields.get(name) {
                Some(&written) => self.check(read, written),
                None => {
                    let allowed = self.allowed_under(name, writer);
                    self.only_in_reader(read, allowed, Some(name))
                }
            };
            problems.add(verdict.inside(name));
            let was_required = writer.required.contains(name) && writer.fields.contains_key(name);
            let has_default = self.shapes.get(read).keywords.get("default").is_some();
            let is_fine = !reader.required.contains(name) || was_required || has_default;
            let Sides { reader, writer, .. } = self.sides;
            let reason =
                || format!("{reader} requires a value and has no default, but {writer} can leave it out");
            problems.add(Problems::unless(is_fine, reason).inside(name));
        }
        for (name, &written) in writer.fields.iter().filter(|(name, _)| !reader.fields.contains_key(*name)) {
            let allowed = self.allowed_under(name, reader);
            problems.add(self.only_in_writer(allowed, written, FIELDS).inside(name));
        }
        problems.add(self.compare_others(reader.additional, writer.additional, FIELDS));
        problems.add(self.compare_others(reader.unevaluated, writer.unevaluated, FIELDS));
        problems.add(self.compare_dependencies(reader, writer));
        problems
    }

    /// What an object allows under a name that it does not list. Confluent's registry takes an object with
    /// patterns to have no other fields, unless it gives a schema for them.
    fn allowed_under(&mut self, name: &str, object: &Object<'a>) -> Others {
        self.spend(1);
        if let Some(&(_, shape)) = object.patterns.iter().find(|(pattern, _)| self.is_match(pattern, name)) {
            return Others::Only(shape);
        }
        match first_limit(object.additional, object.unevaluated) {
            Others::Allowed if !object.patterns.is_empty() => Others::Forbidden,
            others => others,
        }
    }

    fn is_match(&mut self, text: &'a str, name: &str) -> bool {
        let steps = if self.patterns.contains_key(text) { 1 } else { PATTERN_STEPS };
        let compile = || pattern::compile(&format!("(?s:.*)(?:{text})(?s:.*)")).ok();
        // Ending the search at the bound saves the work, and no verdict counts after that.
        !self.spend(steps)
            || self
                .patterns
                .entry(text)
                .or_insert_with(compile)
                .as_ref()
                .is_some_and(|regex| regex.is_match(name))
    }

    fn compare_dependencies(&mut self, reader: &Object<'a>, writer: &Object<'a>) -> Problems {
        let Sides { reader: reader_name, writer: writer_name, .. } = self.sides;
        let mut problems = Problems::default();
        for (name, needed) in &reader.needed_fields {
            self.spend(needed.len());
            let is_new =
                |other: &&&str| !writer.needed_fields.get(name).is_some_and(|known| known.contains(*other));
            if let Some(other) = needed.iter().find(is_new) {
                let reason =
                    format!("{reader_name} also needs the field '{other}', but {writer_name} does not");
                problems.add(Problems::one(reason).inside(name));
            }
        }
        for (name, &read) in &reader.needed_shapes {
            let is_fine =
                writer.needed_shapes.get(name).is_some_and(|written| self.check(read, *written).is_empty());
            let reason =
                || format!("{reader_name} asks more of an object that has the field than {writer_name} does");
            problems.add(Problems::unless(is_fine, reason).inside(name));
        }
        problems
    }

    pub fn compare_arrays(&mut self, reader: &Array, writer: &Array) -> Problems {
        let mut problems = match (reader.every_item, writer.every_item) {
            (None, _) => Problems::default(),
            (Some(read), Some(written)) => self.check(read, written).inside(ITEMS.unlisted),
            (Some(_), None) => {
                let Sides { reader, writer, .. } = self.sides;
                Problems::one(format!("{reader} has a schema for all items, but {writer} does not"))
            }
        };
        let [read_others, written_others] =
            [reader, writer].map(|array| first_limit(array.additional, array.unevaluated));
        for at in 0.. {
            self.spend(1);
            let verdict = match (reader.first_items.get(at), writer.first_items.get(at)) {
                (Some(&read), Some(&written)) => self.check(read, written),
                (Some(&read), None) => self.only_in_reader(read, written_others, None),
                (None, Some(&written)) => self.only_in_writer(read_others, written, ITEMS),
                (None, None) => break,
            };
            problems.add(verdict.inside(&format!("[{at}]")));
        }
        problems.add(self.compare_others(reader.additional, writer.additional, ITEMS));
        problems.add(self.compare_others(reader.unevaluated, writer.unevaluated, ITEMS));
        problems
    }

    pub fn compare_matches_needed(
        &self,
        reader: (&Node<'_>, &Array),
        writer: (&Node<'_>, &Array),
    ) -> Problems {
        let needed = |(node, array): (&Node<'_>, &Array)| match &node.keywords["minContains"] {
            Value::Null if array.needs_a_match => Value::from(1),
            given => given.clone(),
        };
        self.compare_keyword("minContains", &needed(reader), &needed(writer), is_at_most)
    }

    /// `field` is `None` for an item of an array.
    fn only_in_reader(&mut self, read: Id, written: Others, field: Option<&str>) -> Problems {
        match written {
            Others::Forbidden => Problems::default(),
            Others::Only(written) => self.check(read, written),
            Others::Allowed if matches!(self.shapes.get(read).shape, Shape::Anything) => Problems::default(),
            Others::Allowed => {
                let Sides { writer, is_reader_new, .. } = self.sides;
                let (change, allows, age) = if is_reader_new {
                    ("is new", "allowed", "old")
                } else {
                    ("was removed", "allows", "new")
                };
                let (noun, value) = match field {
                    Some(name) if name.starts_with(['a', 'e', 'i', 'o', 'A', 'E', 'I', 'O']) => {
                        (FIELDS.noun, format!("an '{name}'"))
                    }
                    Some(name) => (FIELDS.noun, format!("a '{name}'")),
                    None => (ITEMS.noun, "an item".to_owned()),
                };
                Problems::of_field(format!(
                    "{change}. {} {allows} extra {noun}s, so {age} messages may hold {value} of another type",
                    capitalized(writer)
                ))
            }
        }
    }

    fn only_in_writer(&mut self, read: Others, written: Id, Members { noun, .. }: Members) -> Problems {
        match read {
            Others::Allowed => Problems::default(),
            Others::Only(read) => self.check(read, written),
            Others::Forbidden => {
                Problems::unless(matches!(self.shapes.get(written).shape, Shape::Nothing), || {
                    format!("{} lacks the {noun}, and does not allow other {noun}s", self.sides.reader)
                })
            }
        }
    }

    fn compare_others(
        &mut self,
        read: Others,
        written: Others,
        Members { noun, unlisted }: Members,
    ) -> Problems {
        let Sides { reader, writer, .. } = self.sides;
        match (read, written) {
            (Others::Allowed, _) | (_, Others::Forbidden) => Problems::default(),
            (Others::Only(read), Others::Only(written)) => self.check(read, written).inside(unlisted),
            (Others::Only(_), Others::Allowed) => Problems::one(format!(
                "{reader} limits the {noun}s that it does not list, but {writer} does not"
            )),
            (Others::Forbidden, _) => Problems::one(format!(
                "{reader} forbids {noun}s that it does not list, but {writer} allows them"
            )),
        }
    }
}
