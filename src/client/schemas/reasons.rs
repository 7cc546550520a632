//! Turns a registry's reasons for an incompatibility into sentences that name the field.
//!
//! Confluent's registry gives a code and a path, such as `/fields/2/type` or `#/Order/3`. Reasons that have no
//! code are passed on as they are.

use std::sync::LazyLock;

use regex::Regex;

use super::SchemaField;
use crate::common::units::capitalized;

/// One of the two schemas that were compared.
pub struct Side {
    /// Such as "version 2".
    pub name: String,
    pub fields: Vec<SchemaField>,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Each also matches the form that Confluent's registry had before version 7.4.
static CODE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:errorType:\s*['"]?|[{ ]type[:=])([A-Z_]{4,})"#));
static PATH: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:'|location:)([#/][^',]*)"));
static DETAIL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"additionalInfo:'(.*)'\}$|message:(.*?), reader:"));
/// A description names the reading schema before the writing schema.
static READER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(old|new) (?:schema|has)"));

fn capture<'a>(pattern: &Regex, message: &'a str) -> Option<&'a str> {
    pattern.captures(message)?.iter().skip(1).flatten().next().map(|found| found.as_str())
}

/// The version that the schema was found to be incompatible with.
pub fn version_named_in(messages: &[String]) -> Option<i32> {
    messages
        .iter()
        .find_map(|message| message.strip_prefix("{oldSchemaVersion:")?.trim_matches([' ', '}']).parse().ok())
}

/// Never empty.
pub fn explain(messages: &[String], old: &Side, new: &Side) -> Vec<String> {
    let is_context =
        |message: &&String| ["{oldSchema", "{validateFields"].iter().any(|start| message.starts_with(start));
    let mut sentences = Vec::new();
    for message in messages.iter().filter(|message| !is_context(message)) {
        let sentence = match capture(&CODE, message) {
            Some(code) => {
                let (reader, writer) =
                    if capture(&READER, message) == Some("old") { (old, new) } else { (new, old) };
                let (path, detail) =
                    (capture(&PATH, message).unwrap_or(""), capture(&DETAIL, message).unwrap_or(""));
                Reason {
                    code,
                    steps: path.split('/').skip(1).collect(),
                    is_avro: !path.starts_with('#'),
                    detail,
                    reader,
                    writer,
                }
                .sentence()
            }
            None => message.clone(),
        };
        let sentence = format!("{}.", capitalized(sentence.trim_end_matches('.')));
        if !sentences.contains(&sentence) {
            sentences.push(sentence);
        }
    }
    if sentences.is_empty() {
        sentences.push("The registry gives no reason.".to_owned());
    }
    sentences
}

struct Reason<'a> {
    code: &'a str,
    steps: Vec<&'a str>,
    is_avro: bool,
    detail: &'a str,
    reader: &'a Side,
    writer: &'a Side,
}

impl Reason<'_> {
    fn steps_after<'a>(&'a self, keywords: &'a [&str]) -> Vec<&'a str> {
        let (mut found, mut steps) = (Vec::new(), self.steps.iter());
        while let Some(step) = steps.next() {
            if keywords.contains(step) {
                found.extend(steps.next().copied());
            }
        }
        found
    }

    /// The path of the field that the reason is about. It is empty for the schema as a whole.
    fn field_path(&self) -> String {
        let located = |location: &[&str]| {
            let mut fields = self.reader.fields.iter().chain(&self.writer.fields);
            fields
                .find(|field| field.location == location && !location.is_empty())
                .map(|field| field.path.clone())
        };
        if self.is_avro {
            let named = (self.code == "READER_FIELD_MISSING_DEFAULT_VALUE").then(|| self.detail.to_owned());
            return located(&self.steps_after(&["fields"])).or(named).unwrap_or_default();
        }
        // In Protobuf, the name of a oneof may stand between the message and the field's number.
        let without_oneof = match &self.steps[..] {
            [message @ .., _, number] => [message, &[*number]].concat(),
            _ => Vec::new(),
        };
        let property = || self.steps_after(&["properties", "required"]).join(".");
        located(&self.steps).or_else(|| located(&without_oneof)).unwrap_or_else(property)
    }

    /// What the field's type is for the reader and for the writer.
    fn types(&self, path: &str) -> Option<(&str, &str)> {
        let read = self.reader.fields.iter().find(|field| field.path == path)?;
        let written = self.writer.fields.iter().find(|field| field.identity() == read.identity())?;
        (read.type_name != written.type_name).then_some((&read.type_name, &written.type_name))
    }

    fn sentence(&self) -> String {
        let (reader, writer, path) = (&self.reader.name, &self.writer.name, self.field_path());
        let field = if path.is_empty() { "the schema".to_owned() } else { format!("the field {path}") };
        let (place, last) = (self.steps.join("."), self.steps.last().copied().unwrap_or_default());
        let has = |part: &str| self.code.contains(part);
        let is_retyped = has("TYPE_") || has("_KIND_") || has("_LABEL_") || has("UNION") || has("_MISMATCH");
        match (self.code, self.types(&path)) {
            ("READER_FIELD_MISSING_DEFAULT_VALUE", _) => {
                format!(
                    "{field} has no default in {reader}, and is missing from messages written with {writer}"
                )
            }
            ("MISSING_ENUM_SYMBOLS", _) => {
                format!(
                    "{field} can be {} in {writer}, but not in {reader}",
                    self.detail.trim_matches(['[', ']'])
                )
            }
            ("NAME_MISMATCH", _) => {
                format!("the type of {field} was renamed. Keep the name, or add the old name as an alias")
            }
            ("PACKAGE_CHANGED", _) => format!("{reader} and {writer} have different packages"),
            ("MESSAGE_REMOVED", _) => format!("{reader} lacks the message {place}, which {writer} has"),
            ("MULTIPLE_FIELDS_MOVED_TO_ONEOF" | "FIELD_MOVED_TO_EXISTING_ONEOF", _) => {
                format!(
                    "{reader} allows only one field of the oneof {place}, but {writer} can set several of them"
                )
            }
            ("ONEOF_FIELD_REMOVED" | "ONEOF_FIELD_MOVED_TO_TOP_LEVEL", _) => {
                format!("{field} is part of a oneof in {writer}, but not in {reader}")
            }
            ("REQUIRED_FIELD_REMOVED", _) => {
                format!("{field} is required in {writer}, but is missing from {reader}")
            }
            (_, Some((read, written))) if is_retyped => {
                format!("{field} is {written} in {writer}, which {reader} cannot read as {read}")
            }
            _ if is_retyped => format!("the type of {field} in {writer} cannot be read by {reader}"),
            _ if has("_ADDED_TO_OPEN_") || has("_ADDED_NOT_COVERED_") => format!(
                "{reader} restricts {field}, but {writer} allows additional properties, so its messages may have any value there"
            ),
            _ if self.code.starts_with("REQUIRED_") => {
                format!(
                    "{field} is required in {reader}, but may be missing from messages written with {writer}"
                )
            }
            _ if has("_REMOVED_FROM_CLOSED_") || has("_REMOVED_NOT_COVERED_") => {
                format!("{writer} has {field}, which {reader} does not allow")
            }
            _ if self.code.starts_with("ENUM_") => {
                format!("{field} can have values in {writer} that {reader} does not allow")
            }
            _ if !self.is_avro && !last.is_empty() && !path.ends_with(last) => {
                format!("the rule {last} of {field} is stricter in {reader} than in {writer}")
            }
            (code, _) => format!(
                "{reader} cannot read {field} as {writer} writes it ({})",
                code.to_lowercase().replace('_', " ")
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::client::schemas::{SchemaSource, SchemaType};

    fn explained(schema_type: SchemaType, [old, new]: [&str; 2], messages: &[&str]) -> Vec<String> {
        let side = |name: &str, text: &str| {
            let source = SchemaSource { schema_type, text: text.to_owned(), references: Vec::new() };
            Side { name: name.to_owned(), fields: source.fields().unwrap() }
        };
        let messages = Vec::from_iter(messages.iter().map(ToString::to_string));
        explain(&messages, &side("version 1", old), &side("the new schema", new))
    }

    #[test]
    fn avro_positions_become_names_in_the_schema_that_reads() {
        let old = r#"{"type":"record","name":"R","fields":[{"name":"gone","type":"int"},{"name":"id","type":"long"}]}"#;
        let new = r#"{"type":"record","name":"R","fields":[{"name":"id","type":"int"},{"name":"city","type":"string"}]}"#;
        let messages = [
            "{errorType:'TYPE_MISMATCH', description:'(path '/fields/0/type') in the new schema, the old schema', additionalInfo:'x'}",
            "{errorType:'READER_FIELD_MISSING_DEFAULT_VALUE', description:''gone' at path '/fields/0' in the old schema', additionalInfo:'gone'}",
            "Incompatibility{type:READER_FIELD_MISSING_DEFAULT_VALUE, location:/fields/1, message:city, reader:{}, writer:{}}",
            "{oldSchemaVersion: 1}",
            "{oldSchema: '{}'}",
            "{validateFields: 'false', compatibility: 'FULL'}",
            "some other registry's reason",
        ];
        let expected = [
            "The field id is long in version 1, which the new schema cannot read as int.",
            "The field gone has no default in version 1, and is missing from messages written with the new schema.",
            "The field city has no default in the new schema, and is missing from messages written with version 1.",
            "Some other registry's reason.",
        ];
        assert_eq!(explained(SchemaType::Avro, [old, new], &messages), expected);
        assert_eq!(version_named_in(&messages.map(str::to_owned)), Some(1));
    }

    #[test]
    fn protobuf_numbers_become_names() {
        let old = "syntax = 'proto3'; message Order { int64 id = 1; oneof pay { string card = 2; string cash = 3; } }";
        let new = "syntax = 'proto3'; message Order { string id = 1; oneof pay { string card = 2; } }";
        let messages = [
            r#"{errorType:"FIELD_SCALAR_KIND_CHANGED", description:"at path '#/Order/1' in the new schema"}"#,
            "Found incompatible change: Difference{fullPath='#/Order/pay/3', type=ONEOF_FIELD_REMOVED}",
        ];
        let expected = [
            "The field Order.id is int64 in version 1, which the new schema cannot read as string.",
            "The field Order.cash is part of a oneof in version 1, but not in the new schema.",
        ];
        assert_eq!(explained(SchemaType::Protobuf, [old, new], &messages), expected);
    }

    #[test]
    fn json_schema_pointers_become_names() {
        let messages = [
            r#"{errorType:"MAX_LENGTH_ADDED", description:"at path '#/properties/to/properties/zip/maxLength' in the new schema'}"#,
            r#"{errorType:"REQUIRED_ATTRIBUTE_ADDED", description:"at path '#/required/id' in the new schema'}"#,
        ];
        let expected = [
            "The rule maxLength of the field to.zip is stricter in the new schema than in version 1.",
            "The field id is required in the new schema, but may be missing from messages written with version 1.",
        ];
        assert_eq!(explained(SchemaType::Json, ["{}", "{}"], &messages), expected);
        assert_eq!(explained(SchemaType::Json, ["{}", "{}"], &[]), ["The registry gives no reason."]);
    }
}
