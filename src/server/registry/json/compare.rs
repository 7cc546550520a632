//! Compares two shapes: the walk itself, and the rules for single values. The reader always comes first.

use std::collections::{HashMap, HashSet};

use regex::Regex;
use serde_json::Value;

use super::shape::{Id, Node, Shape, Shapes};
use crate::common::limits::{JSON_SCHEMA_DEPTH_MAX, JSON_SCHEMA_STEPS_MAX};
use crate::server::registry::problems::{Problems, Sides};

pub struct Comparison<'a> {
    pub shapes: &'a Shapes<'a>,
    pub sides: Sides<'a>,
    /// `None` for a pattern that does not compile.
    pub patterns: HashMap<&'a str, Option<Regex>>,
    verdicts: HashMap<(Id, Id), Problems>,
    /// A pair counts as compatible while it is being compared, which ends recursion. True once that was relied on.
    assumed: HashMap<(Id, Id), bool>,
    /// The pairs that were found compatible, in order. They may have relied on a pair that then fails.
    accepted: Vec<(Id, Id)>,
    depth: usize,
    steps: usize,
}

impl<'a> Comparison<'a> {
    pub fn new(shapes: &'a Shapes<'a>, sides: Sides<'a>) -> Self {
        let (patterns, verdicts) = (HashMap::new(), HashMap::new());
        Self {
            shapes,
            sides,
            patterns,
            verdicts,
            assumed: HashMap::new(),
            accepted: Vec::new(),
            depth: 0,
            steps: 0,
        }
    }

    pub fn run(mut self, reader: Id, writer: Id) -> Problems {
        let problems = self.check(reader, writer);
        if self.spend(0) {
            problems
        } else {
            Problems::one("the schemas have too many alternatives or levels to be compared".to_owned())
        }
    }

    /// Returns whether the work may go on. If not, no verdict counts.
    pub fn spend(&mut self, steps: usize) -> bool {
        self.steps = self.steps.saturating_add(steps);
        self.steps <= JSON_SCHEMA_STEPS_MAX
    }

    /// Runs one level of recursion. Going too deep spends all steps.
    pub fn deeper<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth == JSON_SCHEMA_DEPTH_MAX {
            self.spend(JSON_SCHEMA_STEPS_MAX);
        }
        self.depth += 1;
        let outcome = work(self);
        self.depth -= 1;
        outcome
    }

    pub fn check(&mut self, reader: Id, writer: Id) -> Problems {
        if !self.spend(1) {
            return Problems::default();
        }
        let pair = (reader, writer);
        if let Some(verdict) = self.verdicts.get(&pair) {
            return verdict.clone();
        }
        if let Some(was_relied_on) = self.assumed.get_mut(&pair) {
            *was_relied_on = true;
            return Problems::default();
        }
        let accepted_before = self.accepted.len();
        self.assumed.insert(pair, false);
        let verdict = self.deeper(|comparison| comparison.compare(reader, writer));
        let was_relied_on = self.assumed.remove(&pair) == Some(true);
        if verdict.is_empty() {
            self.accepted.push(pair);
        } else if was_relied_on {
            for doubtful in self.accepted.drain(accepted_before..) {
                self.verdicts.remove(&doubtful);
            }
        }
        // Reasons take memory, so they count as work.
        self.spend(10 * verdict.iter().count());
        self.verdicts.insert(pair, verdict.clone());
        verdict
    }

    fn compare(&mut self, reader_id: Id, writer_id: Id) -> Problems {
        let (reader, writer) = (self.shapes.get(reader_id), self.shapes.get(writer_id));
        match (&reader.shape, &writer.shape) {
            (&Shape::Link(target), _) => self.check(target, writer_id),
            (_, &Shape::Link(target)) => self.check(reader_id, target),
            (Shape::Anything, _)
            | (_, Shape::Nothing)
            | (Shape::Null, Shape::Null)
            | (Shape::Boolean, Shape::Boolean)
            | (Shape::Conditional, Shape::Conditional) => Problems::default(),
            (Shape::Combined(read_rule, read), Shape::Combined(written_rule, written)) => {
                self.compare_combined((*read_rule, read), (*written_rule, written))
            }
            (Shape::Combined(..), _) | (_, Shape::Combined(..)) => {
                self.compare_with_a_part(reader_id, writer_id)
            }
            (Shape::String, Shape::String) => Problems::from_iter([
                self.bounds(reader, writer, &["minLength"], &["maxLength"]),
                self.rule(reader, writer, "pattern", |read, written| read == written),
            ]),
            (Shape::Number { is_integer: true }, Shape::Number { is_integer: false }) => {
                self.mismatch(reader_id, writer_id)
            }
            (Shape::Number { .. }, Shape::Number { .. }) => Problems::from_iter([
                self.bounds(
                    reader,
                    writer,
                    &["minimum", "exclusiveMinimum"],
                    &["maximum", "exclusiveMaximum"],
                ),
                self.rule(reader, writer, "multipleOf", divides),
            ]),
            (Shape::Object(read), Shape::Object(written)) => Problems::from_iter([
                self.compare_objects(read, written),
                self.bounds(reader, writer, &["minProperties"], &["maxProperties"]),
            ]),
            (Shape::Array(read), Shape::Array(written)) => Problems::from_iter([
                self.compare_arrays(read, written),
                self.bounds(reader, writer, &["minItems"], &["maxItems", "maxContains"]),
                self.compare_matches_needed((reader, read), (writer, written)),
                self.rule(reader, writer, "uniqueItems", |_, written| *written == true),
            ]),
            (Shape::Enum(read), Shape::Enum(written)) => self.compare_values(read, written),
            (Shape::Constant(read), Shape::Constant(written)) => {
                self.compare_values(std::slice::from_ref(read), std::slice::from_ref(written))
            }
            (&Shape::Not(read), &Shape::Not(written)) => {
                Problems::unless(self.check(written, read).is_empty(), || {
                    format!("'not' excludes more in {} than in {}", self.sides.reader, self.sides.writer)
                })
            }
            (Shape::BrokenLink(read), Shape::BrokenLink(written)) if read == written => Problems::default(),
            _ => self.mismatch(reader_id, writer_id),
        }
    }

    pub fn mismatch(&self, reader: Id, writer: Id) -> Problems {
        // Kafka Connect has written its decimals both as strings and as numbers.
        let are_connect_bytes =
            [reader, writer].iter().all(|id| self.shapes.get(*id).keywords["connect.type"] == "bytes");
        Problems::unless(are_connect_bytes, || {
            format!("{} cannot be read as {}", self.describe(writer), self.describe(reader))
        })
    }

    pub fn describe(&self, id: Id) -> String {
        match &self.shapes.get(id).shape {
            Shape::Combined(rule, parts) => {
                let named = parts.iter().take(PARTS_NAMED_MAX).map(|part| name(self.shapes.get(*part)));
                let more = if parts.len() > PARTS_NAMED_MAX { ", …" } else { "" };
                format!("{} ({}{more})", rule.keyword(), Vec::from_iter(named).join(", "))
            }
            _ => name(self.shapes.get(id)),
        }
    }

    fn compare_values(&mut self, reader: &[Value], writer: &[Value]) -> Problems {
        self.spend((reader.len() + writer.len()) / 10);
        let allowed = HashSet::<&Value>::from_iter(reader);
        writer.iter().find(|value| !allowed.contains(value)).map_or_else(Problems::default, |value| {
            Problems::one(format!("{} does not allow the value {value}", self.sides.reader))
        })
    }

    fn bounds(&self, reader: &Node<'_>, writer: &Node<'_>, lower: &[&str], upper: &[&str]) -> Problems {
        let lower = lower.iter().map(|keyword| self.rule(reader, writer, keyword, is_at_most));
        let upper = upper
            .iter()
            .map(|keyword| self.rule(reader, writer, keyword, |read, written| is_at_most(written, read)));
        lower.chain(upper).collect()
    }

    /// A keyword that the reader may have only if the writer has it too, with a value that `fits`.
    fn rule(
        &self,
        reader: &Node<'_>,
        writer: &Node<'_>,
        keyword: &str,
        fits: fn(&Value, &Value) -> bool,
    ) -> Problems {
        self.compare_keyword(keyword, &reader.keywords[keyword], &writer.keywords[keyword], fits)
    }

    pub fn compare_keyword(
        &self,
        keyword: &str,
        read: &Value,
        written: &Value,
        fits: fn(&Value, &Value) -> bool,
    ) -> Problems {
        let Sides { reader, writer, .. } = self.sides;
        match (read, written) {
            (Value::Null | Value::Bool(false), _) => Problems::default(),
            (_, Value::Null) => {
                Problems::one(format!("{keyword} is {read} in {reader}, but not set in {writer}"))
            }
            _ => Problems::unless(read == written || fits(read, written), || {
                format!("{keyword} is {read} in {reader}, but {written} in {writer}")
            }),
        }
    }
}

const PARTS_NAMED_MAX: usize = 5;

fn name(node: &Node<'_>) -> String {
    let name = match &node.shape {
        Shape::Anything => "any value",
        Shape::Nothing => "a schema that allows nothing",
        Shape::Null => "null",
        Shape::Boolean => "boolean",
        Shape::String => "string",
        Shape::Number { is_integer: true } => "integer",
        Shape::Number { is_integer: false } => "number",
        Shape::Object(_) => "object",
        Shape::Array(_) => "array",
        Shape::Enum(_) => "enum",
        Shape::Constant(_) => "const",
        Shape::Not(_) => "a 'not' rule",
        Shape::Conditional => "an 'if' rule",
        Shape::Combined(rule, _) => rule.keyword(),
        Shape::Link(_) => node.keywords["$ref"].as_str().unwrap_or_default(),
        Shape::BrokenLink(target) => return format!("the unknown $ref '{target}'"),
    };
    name.to_owned()
}

pub fn is_at_most(low: &Value, high: &Value) -> bool {
    match (low.as_i64(), high.as_i64()) {
        (Some(low), Some(high)) => low <= high,
        _ => low.as_f64().zip(high.as_f64()).is_some_and(|(low, high)| low <= high),
    }
}

/// Allows for rounding, since 0.3 is no exact multiple of 0.1 in binary.
fn divides(divisor: &Value, multiple: &Value) -> bool {
    multiple.as_f64().zip(divisor.as_f64()).is_some_and(|(multiple, divisor)| {
        let times = multiple / divisor;
        (times - times.round()).abs() <= times.abs() * 4.0 * f64::EPSILON
    })
}
