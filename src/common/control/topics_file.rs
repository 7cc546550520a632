//! The TOML file of topics, configs and first records that a team keeps in its repository.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::de::{DeTable, DeValue};
use toml::{Spanned, Value};

use crate::common::configs::{ConfigMap, Setting, Unit};
use crate::common::limits::TOPICS_FILE_BYTES_MAX;
use crate::common::units::{parse_duration, parse_size};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct SeedTopic {
    pub name: String,
    pub partitions: Option<i32>,
    pub replication_factor: Option<i16>,
    pub configs: ConfigMap,
    pub records: Vec<SeedRecord>,
    /// The line of its heading in the topics file.
    pub line: usize,
    pub setting_lines: BTreeMap<Setting, usize>,
}

impl SeedTopic {
    /// The line of the setting, or else of the heading.
    pub fn line_of(&self, setting: Option<&Setting>) -> usize {
        setting.and_then(|setting| self.setting_lines.get(setting).copied()).unwrap_or(self.line)
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct SeedRecord {
    /// With `None`, the partition is chosen by the key, as in Java, or else round-robin.
    pub partition: Option<i32>,
    pub timestamp: Option<i64>,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<(Vec<u8>, Option<Vec<u8>>)>,
    pub line: usize,
}

/// A line, and what is wrong there.
pub type LineError = (usize, String);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default, alias = "topics")]
    topic: Vec<Spanned<TopicEntry>>,
    /// These are for `hubdeck apply`.
    cluster: Option<IgnoredAny>,
    #[serde(alias = "acls")]
    acl: Option<IgnoredAny>,
    #[serde(alias = "quotas")]
    quota: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TopicEntry {
    name: String,
    partitions: Option<i32>,
    replication_factor: Option<i16>,
    #[serde(default, alias = "config")]
    configs: toml::Table,
    #[serde(default, alias = "records")]
    record: Vec<Spanned<RecordEntry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RecordEntry {
    partition: Option<i32>,
    timestamp: Option<i64>,
    key: Option<String>,
    key_base64: Option<String>,
    value: Option<String>,
    value_base64: Option<String>,
    #[serde(default)]
    headers: Vec<HeaderEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct HeaderEntry {
    name: Option<String>,
    name_base64: Option<String>,
    value: Option<String>,
    value_base64: Option<String>,
}

pub fn read(path: &Path) -> Result<Vec<SeedTopic>, String> {
    let text = crate::common::files::read_text(path, TOPICS_FILE_BYTES_MAX)
        .map_err(|reason| format!("the topics file (--topics, or in the sandbox's settings): {reason}"))?;
    let (topics, has_more) = parse_topics(&text).map_err(|line_error| describe(path, line_error))?;
    // A cluster's ACLs would lock the sandbox's clients out, since those have no login.
    if has_more {
        tracing::warn!(
            "only the topics of {} are created; for its cluster configs, ACLs and quotas, run `hubdeck apply`",
            path.display()
        );
    }
    Ok(topics)
}

pub fn describe(path: &Path, line_error: LineError) -> String {
    format!("{}; no topic was created", locate(path, line_error))
}

pub fn locate(path: &Path, (line, what): LineError) -> String {
    let what = what
        .trim()
        .trim_end_matches('.')
        .replace('\n', "; ")
        .replace("expected i32", "expected a whole number")
        .replace("expected i16", "expected a whole number")
        .replace("expected i64", "expected milliseconds since 1970");
    format!("{} line {line}: {what}", path.display())
}

pub fn parse(text: &str) -> Result<Vec<SeedTopic>, LineError> {
    parse_topics(text).map(|(topics, _)| topics)
}

/// Also returns whether the file has more than topics.
fn parse_topics(text: &str) -> Result<(Vec<SeedTopic>, bool), LineError> {
    let breaks: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line_of = |span: Range<usize>| breaks.partition_point(|at| *at < span.start) + 1;
    let located = |error: toml::de::Error| (error.span().map_or(1, line_of), error.message().to_owned());
    let document = DeTable::parse(text).map_err(located)?;
    let lists = document.get_ref().iter().filter(|(key, _)| key.get_ref().starts_with("topic"));
    let tables = lists.filter_map(|(_, topics)| topics.get_ref().as_array()).flatten();
    let spans = Vec::from_iter(tables.map(|topic| setting_spans(topic.get_ref())));
    let file = File::deserialize(toml::de::Deserializer::from(document)).map_err(located)?;
    let (mut topics, mut lines) = (Vec::new(), BTreeMap::new());
    for (entry, spans) in file.topic.into_iter().zip(spans) {
        let (line, entry) = (line_of(entry.span()), entry.into_inner());
        if let Some(first) = lines.insert(entry.name.clone(), line) {
            return Err((line, format!("the topic {} is also on line {first}", entry.name)));
        }
        let setting_lines = spans.into_iter().map(|(setting, span)| (setting, line_of(span))).collect();
        let mut topic = SeedTopic {
            name: entry.name,
            partitions: entry.partitions,
            replication_factor: entry.replication_factor,
            line,
            setting_lines,
            ..Default::default()
        };
        topic.configs = parse_configs(entry.configs)
            .map_err(|(name, what)| (topic.line_of(Some(&Setting::config(&name))), what))?;
        let records = entry.record.into_iter().map(|record| {
            let line = line_of(record.span());
            record.into_inner().into_record(line).map_err(|what| (line, what))
        });
        topic.records = records.collect::<Result<_, _>>()?;
        topics.push(topic);
    }
    Ok((topics, file.cluster.or(file.acl).or(file.quota).is_some()))
}

/// Where each key of a topic's table is in the file.
fn setting_spans(topic: &DeValue<'_>) -> Vec<(Setting, Range<usize>)> {
    let mut spans = Vec::new();
    for (key, value) in topic.as_table().into_iter().flatten() {
        match &**key.get_ref() {
            "name" => spans.push((Setting::Name, key.span())),
            "partitions" => spans.push((Setting::Partitions, key.span())),
            "configs" | "config" => add_config_spans("", value.get_ref(), &mut spans),
            _ => {}
        }
    }
    spans
}

fn add_config_spans(prefix: &str, configs: &DeValue<'_>, spans: &mut Vec<(Setting, Range<usize>)>) {
    for (key, value) in configs.as_table().into_iter().flatten() {
        let name = format!("{prefix}{}", key.get_ref());
        add_config_spans(&format!("{name}."), value.get_ref(), spans);
        spans.push((Setting::Config(name), key.span()));
    }
}

/// An error has the config's name, and what is wrong with it.
pub fn parse_configs(table: toml::Table) -> Result<ConfigMap, (String, String)> {
    let mut configs = ConfigMap::new();
    add_configs("", table, &mut configs).map(|()| configs)
}

/// TOML takes `retention.ms` without quotes for a table in a table.
fn add_configs(prefix: &str, table: toml::Table, configs: &mut ConfigMap) -> Result<(), (String, String)> {
    for (name, value) in table {
        let name = format!("{prefix}{name}");
        let text = match (value, Unit::of(&name)) {
            (Value::Table(inner), _) => {
                add_configs(&format!("{name}."), inner, configs)?;
                continue;
            }
            (Value::String(text), _) if text.trim().parse::<i64>().is_ok() => Ok(text),
            (Value::String(text), Unit::Milliseconds) => parse_duration(&text).map(|ms| ms.to_string()),
            (Value::String(text), Unit::Bytes) => parse_size(&text).map(|bytes| bytes.to_string()),
            (Value::String(text), _) => Ok(text),
            (Value::Integer(number), _) => Ok(number.to_string()),
            (Value::Float(number), _) => Ok(number.to_string()),
            (Value::Boolean(truth), _) => Ok(truth.to_string()),
            _ => Err(format!("{name} takes a number, or text in quotes")),
        };
        configs.insert(name.clone(), text.map_err(|what| (name, what))?);
    }
    Ok(())
}

impl RecordEntry {
    fn into_record(self, line: usize) -> Result<SeedRecord, String> {
        let header = |header: HeaderEntry| {
            let name = bytes_of("name", header.name, header.name_base64)?.ok_or("a header needs a name")?;
            Ok((name, bytes_of("value", header.value, header.value_base64)?))
        };
        Ok(SeedRecord {
            partition: self.partition,
            timestamp: self.timestamp,
            key: bytes_of("key", self.key, self.key_base64)?,
            value: bytes_of("value", self.value, self.value_base64)?,
            headers: self.headers.into_iter().map(header).collect::<Result<_, String>>()?,
            line,
        })
    }
}

fn bytes_of(field: &str, text: Option<String>, base64: Option<String>) -> Result<Option<Vec<u8>>, String> {
    match (text, base64) {
        (Some(_), Some(_)) => Err(format!("give {field} or {field}_base64, not both")),
        (None, Some(encoded)) => BASE64_STANDARD
            .decode(encoded.trim())
            .map(Some)
            .map_err(|_| format!("{field}_base64 is not base64")),
        (text, None) => Ok(text.map(String::into_bytes)),
    }
}

pub fn write(topics: &[SeedTopic]) -> String {
    let heading = "# Start a sandbox with these topics: hubdeck serve --topics THIS_FILE".to_owned();
    [vec![heading], topic_lines(topics)].concat().join("\n") + "\n"
}

/// On one line, since line ends in a file are at the mercy of editors and version control.
pub fn quoted(text: &str) -> String {
    if text.contains(char::is_control) {
        serde_json::json!(text).to_string().replace('\u{7f}', "\\u007f")
    } else {
        Value::from(text).to_string()
    }
}

pub fn config_lines(configs: &ConfigMap) -> impl Iterator<Item = String> {
    configs.iter().map(|(name, value)| format!("configs.{} = {}", quoted(name), quoted(value)))
}

pub fn topic_lines(topics: &[SeedTopic]) -> Vec<String> {
    let mut lines = Vec::new();
    let field = |name: &str, bytes: &[u8]| match str::from_utf8(bytes) {
        Ok(text) if text.chars().all(|letter| !letter.is_control() || "\r\n\t".contains(letter)) => {
            format!("{name} = {}", quoted(text))
        }
        _ => format!("{name}_base64 = \"{}\"", BASE64_STANDARD.encode(bytes)),
    };
    for topic in topics {
        lines.push(format!("\n[[topic]]\nname = {}", quoted(&topic.name)));
        lines.extend(topic.partitions.map(|count| format!("partitions = {count}")));
        lines.extend(topic.replication_factor.map(|count| format!("replication_factor = {count}")));
        lines.extend(config_lines(&topic.configs));
        for record in &topic.records {
            lines.push("\n[[topic.record]]".to_owned());
            lines.extend(record.partition.map(|index| format!("partition = {index}")));
            lines.extend(record.timestamp.map(|ms| format!("timestamp = {ms}")));
            lines.extend(record.key.as_deref().map(|key| field("key", key)));
            lines.extend(record.value.as_deref().map(|value| field("value", value)));
            let headers = record.headers.iter().map(|(name, value)| {
                let value = value.as_deref().map(|value| format!(", {}", field("value", value)));
                format!("{{ {}{} }}", field("name", name), value.unwrap_or_default())
            });
            let headers: Vec<String> = headers.collect();
            lines.extend((!headers.is_empty()).then(|| format!("headers = [{}]", headers.join(", "))));
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn configs_may_be_dotted_or_quoted_and_carry_units() {
        let text = "[[topic]]\nname = 'a'\n[topic.configs]\nretention.ms = '2h'\n'segment.bytes' = '1MiB'\n\
                    retention.bytes = -1\npreallocate = true";
        let configs = parse(text).unwrap().remove(0).configs;
        assert_eq!(Vec::from_iter(configs.into_values()), ["true", "-1", "7200000", "1048576"]);
    }

    #[test]
    fn each_flaw_is_named_with_its_line() {
        for (text, line, word) in [
            ("[[topic]]\nname = 'a'\npartitons = 3", 3, "partitons"),
            ("[[topic]]\nname = 'a'\n\n[[topic]]\nname = 'a'", 4, "also on line 1"),
            ("[[topic]]\nname = 'a'\n[[topic.record]]\nkey_base64 = '%'", 3, "base64"),
            ("\n[[topic]]\nname = orders", 3, "quot"),
            ("[[topic]]\nname = 'a'\npartitions = 'six'", 3, "six"),
            ("[[topic]]\nname = 'a'\nconfigs.retention.ms = 1\nconfigs.retention.bytes = 'big'", 4, "big"),
            ("[[topics]]\nname = 'a'\n[topics.config]\n'segment.ms' = []\nflush.ms = 1", 4, "takes a number"),
        ] {
            let line_error = parse(text).unwrap_err();
            assert!(line_error.0 == line && line_error.1.contains(word), "{text}: {line_error:?}");
        }
    }

    proptest! {
        #[test]
        fn what_is_written_is_read_back(text: String, bytes: Vec<u8>) {
            let (key, value) = (Some(text.clone().into_bytes()), Some(format!("\r\n{text}").into_bytes()));
            let record = SeedRecord { key, value, headers: vec![(bytes, None)], line: 6, ..Default::default() };
            let (records, setting_lines) = (vec![record], [(Setting::Name, 4)].into());
            let topics = [SeedTopic { name: "a".into(), records, line: 3, setting_lines, ..Default::default() }];
            prop_assert_eq!(parse(&write(&topics)).unwrap(), topics);
        }

        #[test]
        fn no_text_panics(text in r#"(\[\[topic\]\]|\[\[topic\.record\]\]|name|configs|[=.'"\n{}\[\]0-9a-c ]){0,40}"#) {
            prop_assert!(parse(&text).map_or_else(|(line, _)| line >= 1, |topics| topics.len() <= 40));
        }
    }
}
