//! A believable message for a JSON Schema. Conditions such as `if` and `not` are not followed.

use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Map, Value};

use super::{Documents, JsonSchema};
use crate::client::payload::sample::{DEPTH_MAX, Sample, VALUES_MAX, fraction_for, integer_for, text_for};
use crate::client::payload::template::Template;

const LENGTH_MAX: usize = 1024;

/// A schema, with the document that its `#` references point into.
#[derive(Clone, Copy)]
struct Node<'a> {
    schema: &'a Value,
    document: &'a Value,
}

impl<'a> Node<'a> {
    fn child(self, schema: &'a Value) -> Self {
        Self { schema, ..self }
    }
}

struct Sampler<'a> {
    documents: &'a Documents,
    /// The schemas that contain the current value.
    parents: Vec<&'a Value>,
    values_left: usize,
}

/// Schemas that all apply to one value.
struct Parts<'a>(Vec<Node<'a>>);

impl<'a> Parts<'a> {
    fn node(&self, keyword: &str) -> Option<Node<'a>> {
        self.0.iter().find_map(|part| Some(part.child(part.schema.get(keyword)?)))
    }

    fn get(&self, keyword: &str) -> Option<&'a Value> {
        self.node(keyword).map(|node| node.schema)
    }

    fn number(&self, keyword: &str) -> Option<f64> {
        self.get(keyword)?.as_f64()
    }

    fn count(&self, keyword: &str) -> Option<usize> {
        self.number(keyword).map(|count| count as usize)
    }

    fn kind(&self) -> &'a str {
        match self.get("type") {
            Some(Value::String(kind)) => kind,
            Some(Value::Array(kinds)) => {
                kinds.iter().filter_map(Value::as_str).find(|kind| *kind != "null").unwrap_or("null")
            }
            _ if self.get("properties").or(self.get("required")).is_some() => "object",
            _ if self.get("items").is_some() => "array",
            _ => "string",
        }
    }
}

impl JsonSchema {
    pub fn sample(&self) -> Option<Sample> {
        let documents = self.documents.as_ref().ok()?;
        let root = Node { schema: &documents.root, document: &documents.root };
        Sampler { documents, parents: Vec::new(), values_left: VALUES_MAX }.value(&[root], "")
    }
}

impl<'a> Sampler<'a> {
    /// Adds the schema, what it refers to, all of its `allOf`, and its first choice that is not null.
    fn gather(&mut self, node: Node<'a>, parts: &mut Vec<Node<'a>>) -> Option<()> {
        self.values_left = self.values_left.checked_sub(1)?;
        let is_parent = self.parents.iter().any(|parent| std::ptr::eq(*parent, node.schema));
        if is_parent || *node.schema == false || parts.len() > DEPTH_MAX {
            return None;
        }
        parts.push(node);
        if let Some(target) = node.schema["$ref"].as_str() {
            let (url, pointer) = target.split_once('#').unwrap_or((target, ""));
            let document = if url.is_empty() { node.document } else { self.documents.reference(url)? };
            self.gather(Node { schema: document.pointer(pointer)?, document }, parts)?;
        }
        let listed = |keyword: &str| node.schema[keyword].as_array().into_iter().flatten();
        let choice = listed("oneOf").chain(listed("anyOf")).find(|choice| choice["type"] != "null");
        listed("allOf").chain(choice).try_for_each(|part| self.gather(node.child(part), parts))
    }

    /// `None` for a schema that contains itself, or allows nothing.
    fn value(&mut self, nodes: &[Node<'a>], name: &str) -> Option<Sample> {
        let mut parts = Vec::new();
        nodes.iter().try_for_each(|node| self.gather(*node, &mut parts))?;
        let (parts, depth) = (Parts(parts), self.parents.len());
        if let Some(value) = parts.get("const").or_else(|| parts.get("examples")?.get(0)) {
            return Some(Sample::constant(value));
        }
        if let Some(choices) = parts.get("enum").and_then(Value::as_array) {
            return Sample::one_of(choices.iter().cloned());
        }
        self.parents.extend(parts.0.iter().map(|part| part.schema));
        let sample = match parts.kind() {
            _ if depth > 4 * DEPTH_MAX => None,
            "object" => self.object(&parts, name),
            "array" => self.array(&parts, name),
            "integer" => Some(number(&parts, integer_for(name, true), true)),
            "number" => Some(number(&parts, fraction_for(name), false)),
            "boolean" => Some(Sample::scalar("{{bool}}")),
            "null" => Some(Sample::scalar("null")),
            _ => Some(string(&parts, name)),
        };
        self.parents.truncate(depth);
        sample
    }

    fn object(&mut self, parts: &Parts<'a>, name: &str) -> Option<Sample> {
        let required = parts.0.iter().filter_map(|part| part.schema["required"].as_array()).flatten();
        let required = Vec::from_iter(required.filter_map(Value::as_str));
        let declared = parts.0.iter().filter_map(|part| part.schema["properties"].as_object());
        let mut members: Vec<(String, Sample)> = Vec::new();
        for field in required.iter().copied().chain(declared.flat_map(Map::keys).map(String::as_str)) {
            if members.len() >= VALUES_MAX || members.iter().any(|(known, _)| known == field) {
                continue;
            }
            let nodes =
                parts.0.iter().filter_map(|part| Some(part.child(part.schema["properties"].get(field)?)));
            let value = self.value(&Vec::from_iter(nodes), field);
            // A required field that contains itself can only end in null.
            let value = value.or_else(|| required.contains(&field).then(|| Sample::scalar("null")));
            members.extend(value.map(|value| (field.to_owned(), value)));
        }
        let others = parts.node("additionalProperties").filter(|node| node.schema.is_object());
        if let Some(others) = others.filter(|_| members.is_empty()) {
            members.extend(self.value(&[others], name).map(|value| ("key".to_owned(), value)));
        }
        Some(Sample::Object(members))
    }

    fn array(&mut self, parts: &Parts<'a>, name: &str) -> Option<Sample> {
        let items = parts.node("prefixItems").or(parts.node("items"));
        if let Some((node, tuple)) = items.and_then(|node| Some((node, node.schema.as_array()?))) {
            let values = tuple.iter().map(|item| self.value(&[node.child(item)], name));
            return values.collect::<Option<_>>().map(Sample::Array);
        }
        let count = parts.count("minItems").unwrap_or(1).max(1).min(parts.count("maxItems").unwrap_or(1024));
        let values = (0..count.min(LENGTH_MAX)).map_while(|_| self.value(items.as_slice(), name));
        Some(Sample::Array(values.collect()))
    }
}

/// Whether the template's text passed the test every time in many tries.
fn always_fits(template: &str, fits: impl Fn(&str) -> bool) -> bool {
    let now = jiff::Timestamp::now();
    Template::parse(template).is_ok_and(|template| (0..200).all(|_| fits(&template.fill(1, now))))
}

fn number(parts: &Parts<'_>, usual: &str, is_integer: bool) -> Sample {
    // In draft 4, the exclusive keywords are flags on the others.
    let bound = |inclusive: &str, exclusive: &str| match parts.number(exclusive) {
        Some(limit) => Some((limit, true)),
        None => Some((parts.number(inclusive)?, parts.get(exclusive).is_some_and(|flag| *flag == true))),
    };
    let (low, high) = (bound("minimum", "exclusiveMinimum"), bound("maximum", "exclusiveMaximum"));
    let first =
        low.map(|(limit, is_exclusive)| if is_exclusive { limit.floor() + 1.0 } else { limit.ceil() });
    let last =
        high.map(|(limit, is_exclusive)| if is_exclusive { limit.ceil() - 1.0 } else { limit.floor() });
    if let Some(step) = parts.number("multipleOf").filter(|step| *step > 0.0) {
        let start = first.unwrap_or(last.unwrap_or(f64::MAX).min(step + 10.0) - step);
        return Sample::scalar(((start / step).ceil() * step).to_string());
    }
    // No usual value is negative, except coordinates, and none is above a time in nanoseconds.
    if first.is_none_or(|first| first <= 1.0)
        && last.is_none()
        && always_fits(usual, |text| !text.starts_with(['-', '0']))
        || first.or(last).is_none()
    {
        return Sample::scalar(usual);
    }
    let first = first.unwrap_or(last.map_or(1.0, |last| (last - 1.0).min(1.0)));
    let last = last.unwrap_or(first + 100.0).min(first.max(0.0) + 100.0);
    if first > last {
        let limit = |bound: Option<(f64, bool)>| bound.map_or(0.0, |(limit, _)| limit);
        return Sample::scalar(f64::midpoint(limit(low), limit(high)).to_string());
    }
    let first = first.max(last - 200.0);
    Sample::scalar(format!(
        "{{{{{} {} {}}}}}",
        if is_integer { "int" } else { "decimal" },
        first as i64,
        last as i64
    ))
}

fn string(parts: &Parts<'_>, name: &str) -> Sample {
    let usual = match parts.get("format").and_then(Value::as_str) {
        Some("date-time") => "{{time}}",
        Some("date") => "{{date}}",
        Some("time") => "{{int 10 17}}:30:00Z",
        Some("duration") => "PT{{int 1 59}}M",
        Some("uuid") => "{{uuid}}",
        Some("email" | "idn-email") => text_for("email"),
        Some("uri" | "iri" | "uri-reference" | "iri-reference") => text_for("url"),
        Some("hostname" | "idn-hostname") => "{{word}}.example.com",
        Some("ipv4") => text_for("ip"),
        Some("ipv6") => "2001:db8::{{int 1 99}}",
        Some("json-pointer") => "/{{word}}",
        _ => text_for(name),
    };
    let lengths = parts.count("minLength").unwrap_or(0)..=parts.count("maxLength").unwrap_or(usize::MAX);
    let pattern = parts.get("pattern").and_then(Value::as_str);
    let regex = pattern.and_then(|pattern| regex::Regex::new(pattern).ok());
    let fits = |text: &str| {
        lengths.contains(&text.chars().count()) && regex.as_ref().is_none_or(|regex| regex.is_match(text))
    };
    if pattern.is_none() && lengths == (0..=usize::MAX) || always_fits(usual, fits) {
        return Sample::quoted(usual);
    }
    let length = (*lengths.start()).max(6).min(*lengths.end()).min(LENGTH_MAX);
    let parsed = pattern.and_then(|pattern| regex_syntax::parse(pattern).ok());
    let matching = parsed.iter().flat_map(|parsed| {
        [3, 1, 0, length].map(|repeats| {
            let mut text = String::new();
            push_match(parsed, repeats, &mut text);
            text
        })
    });
    let filler: String = "sample".chars().cycle().take(length).collect();
    Sample::constant(&matching.into_iter().find(|text| fits(text)).unwrap_or(filler).into())
}

/// Adds text that the pattern matches, with each repetition as near to `repeats` as it allows.
pub(super) fn push_match(pattern: &Hir, repeats: usize, out: &mut String) {
    match pattern.kind() {
        HirKind::Literal(literal) => out.push_str(&String::from_utf8_lossy(&literal.0)),
        HirKind::Class(Class::Unicode(class)) => {
            let is_member = |c: &char| class.iter().any(|range| (range.start()..=range.end()).contains(c));
            let readable = ('a'..='z').chain('A'..='Z').chain('1'..='9').filter(is_member);
            out.extend(
                readable.cycle().nth(out.len() % 26).or(class.iter().next().map(|range| range.start())),
            );
        }
        HirKind::Repetition(repetition) => {
            let most = repetition.max.map_or(usize::MAX, |most| most as usize);
            for _ in 0..repeats.max(repetition.min as usize).min(most) {
                let length = out.len();
                push_match(&repetition.sub, repeats, out);
                if out.len() == length || out.len() > LENGTH_MAX {
                    break;
                }
            }
        }
        HirKind::Capture(group) => push_match(&group.sub, repeats, out),
        HirKind::Concat(pieces) => pieces.iter().for_each(|piece| push_match(piece, repeats, out)),
        HirKind::Alternation(choices) => {
            choices.iter().take(1).for_each(|first| push_match(first, repeats, out))
        }
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => {}
    }
}
