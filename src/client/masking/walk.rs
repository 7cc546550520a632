//! Following the rules' paths through one record. Each format walks its own data, and asks here what to do.

use std::sync::atomic::{AtomicBool, Ordering};

use super::embedded;
use super::json_schema::Patterns;
use super::path::{MaskPath, Part, Step};
use super::pseudonyms::Pseudonyms;
use super::replacer::Replacer;
use crate::client::connection::{MaskRule, PseudonymKey};
use crate::client::payload::as_text;
use crate::common::limits::JSON_DEPTH_MAX;

/// Why a key, value or header cannot be masked. It never quotes the record.
pub type Problem = String;

/// Where rules overlap, the later action wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Pseudonymize,
    /// A saved rule has masked it already. A pseudonym of a pseudonym would not join with other copies.
    Keep,
    Redact,
}

pub struct Rule {
    pub written: MaskRule,
    pub path: MaskPath,
    pub action: Action,
    /// Otherwise it holds only for the dead letters of its own topics.
    pub is_for_topic: bool,
    pub has_matched: AtomicBool,
}

/// What a rule still looks for inside a place.
pub struct Sought<'a> {
    pub name: Option<&'a str>,
    /// The path names this very place. With `..` or after `[]`, it only passes by.
    pub is_expected: bool,
}

/// A position in a record.
#[derive(Clone, Default)]
pub struct Place {
    /// The rules that may match further in, each with the index of its next step.
    open: Vec<(usize, usize)>,
    action: Option<Action>,
    depth: usize,
}

impl Place {
    /// Whether no rule is concerned with this place or anything in it.
    pub fn is_idle(&self) -> bool {
        self.open.is_empty() && !self.is_covered()
    }

    /// Whether everything in it is to be replaced.
    pub fn is_covered(&self) -> bool {
        self.action.is_some_and(|action| action != Action::Keep)
    }

    fn check_depth(&self) -> Result<(), Problem> {
        if self.depth > 2 * JSON_DEPTH_MAX { Err("it nests too deeply".to_owned()) } else { Ok(()) }
    }

    /// For a level of nesting that paths do not name.
    pub fn deeper(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }
}

#[derive(Clone, Copy)]
pub enum Child<'a> {
    /// A member that goes by any of these names.
    Field(&'a [&'a str]),
    Item(usize),
    /// A header is named by its name or its position.
    Header(&'a str, usize),
}

pub struct Walk<'a> {
    rules: &'a [Rule],
    key: Option<&'a PseudonymKey>,
    pub patterns: &'a Patterns,
    pub replaced_count: usize,
    /// The topics that the record came from, if it is a dead letter.
    pub original_topics: Vec<String>,
    /// A pseudonym had to be fitted to a JSON Schema.
    pub has_fitted: bool,
}

impl<'a> Walk<'a> {
    pub fn new(rules: &'a [Rule], key: Option<&'a PseudonymKey>, patterns: &'a Patterns) -> Self {
        Self { rules, key, patterns, replaced_count: 0, original_topics: Vec::new(), has_fitted: false }
    }

    /// The rules that hold for this record, each with its index.
    pub fn rules(&self) -> impl Iterator<Item = (usize, &Rule)> {
        self.rules.iter().enumerate().filter(|(_, rule)| {
            rule.is_for_topic || self.original_topics.iter().any(|topic| rule.written.applies_to(topic))
        })
    }

    pub fn start(&self, part: Part) -> Place {
        let mut place = Place::default();
        let rules = self.rules().filter(|(_, rule)| rule.path.part == part);
        rules.for_each(|(index, _)| self.reach(&mut place, index, 0));
        place
    }

    fn reach(&self, place: &mut Place, index: usize, step: usize) {
        let rule = &self.rules[index];
        if step == rule.path.steps.len() {
            place.action = place.action.max(Some(rule.action));
            // Reading first keeps the threads of a scan from contending for the flag.
            if !rule.has_matched.load(Ordering::Relaxed) {
                rule.has_matched.store(true, Ordering::Relaxed);
            }
        } else if !place.open.contains(&(index, step)) {
            place.open.push((index, step));
        }
    }

    pub fn enter(&self, outer: &Place, child: Child<'_>) -> Result<Place, Problem> {
        outer.check_depth()?;
        let mut place = Place { open: Vec::new(), action: outer.action, depth: outer.depth + 1 };
        for &(index, at) in &outer.open {
            let step = &self.rules[index].path.steps[at];
            let matches = match (step, child) {
                (Step::Each, _) => true,
                (Step::Field(name) | Step::Anywhere(name), Child::Field(names)) => {
                    names.contains(&name.as_str())
                }
                (Step::Field(name) | Step::Anywhere(name), Child::Header(header, _)) => name == header,
                (Step::Item(wanted), Child::Item(item) | Child::Header(_, item)) => *wanted == item,
                _ => false,
            };
            if matches {
                self.reach(&mut place, index, at + 1);
            }
            // A field that is an object in most messages and a list in some is masked in both.
            if matches!((step, child), (Step::Anywhere(_), _) | (Step::Field(_), Child::Item(_))) {
                self.reach(&mut place, index, at);
            }
        }
        Ok(place)
    }

    /// For a step that a path may name or leave out, such as the branch of an Avro union.
    pub fn enter_optional(&self, outer: &Place, names: &[&str]) -> Result<Place, Problem> {
        let mut place = self.enter(outer, Child::Field(names))?;
        outer.open.iter().for_each(|(index, at)| self.reach(&mut place, *index, *at));
        Ok(Place { depth: outer.depth, ..place })
    }

    /// The place of the members' names in an object or a map. A path that ends in `[]` covers them too.
    pub fn names_in(&self, place: &Place) -> Place {
        let open = place.open.iter().map(|(index, at)| (&self.rules[*index], *at));
        let of_members = open.filter(|(rule, at)| rule.path.steps[*at..] == [Step::Each]);
        let action = of_members.map(|(rule, _)| rule.action).chain(place.action).max();
        Place { open: Vec::new(), action, depth: place.depth }
    }

    /// Nothing is sought in what a saved rule has masked already.
    pub fn sought(&self, place: &Place) -> impl Iterator<Item = Sought<'_>> {
        let open = place.open.iter().map(|(index, at)| (&self.rules[*index], *at));
        open.filter(|(rule, _)| rule.action != Action::Keep && place.action.is_none()).map(|(rule, at)| {
            let (passed, left) = rule.path.steps.split_at(at);
            let name = left.iter().find_map(|step| match step {
                Step::Field(name) | Step::Anywhere(name) => Some(name.as_str()),
                Step::Item(_) | Step::Each => None,
            });
            let is_passing = matches!(left[0], Step::Anywhere(_)) || passed.last() == Some(&Step::Each);
            Sought { name, is_expected: !is_passing }
        })
    }

    /// `None` if the value at this place stays.
    pub fn replacer(&mut self, place: &Place) -> Option<Replacer<'a>> {
        let replacer = match (place.action?, self.key) {
            (Action::Keep, _) => return None,
            (Action::Pseudonymize, Some(key)) => Replacer::Pseudonymize(Pseudonyms(key)),
            _ => Replacer::Redact,
        };
        self.replaced_count += 1;
        Some(replacer)
    }

    /// A string of any format.
    pub fn string(&mut self, place: &Place, text: &str) -> Result<Option<String>, Problem> {
        place.check_depth()?;
        match self.replacer(place) {
            Some(replacer) => Ok(Some(replacer.text(text))),
            None if place.is_idle() => Ok(None),
            None => embedded::mask(self, place, text),
        }
    }

    pub fn bytes(&mut self, place: &Place, bytes: &[u8]) -> Result<Option<Vec<u8>>, Problem> {
        if let Some(text) = as_text(bytes) {
            return Ok(self.string(place, text)?.map(String::into_bytes));
        }
        match self.replacer(place) {
            Some(replacer) => Ok(Some(replacer.bytes(bytes))),
            None if place.is_idle() => Ok(None),
            None => embedded::check_plain(self, place, &String::from_utf8_lossy(bytes)).map(|()| None),
        }
    }
}
