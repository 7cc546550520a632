//! Sending a file's messages. The whole file is checked first, so a bad line sends nothing.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use encoding_rs::{Encoding, UTF_8};

use super::entry::{Entry, Payload};
use super::json_lines;
use super::source::{Source, spool};
use super::spreadsheet::Layout;
use crate::client::error::ClusterError;
use crate::client::kafka::{Header, IsCancelled, NewRecord, Origin, Progress, Sender, TopicRules};
use crate::client::messages::select::refusal;
use crate::client::payload::{Encoder, Side, as_text};
use crate::common::files::detect_encoding;
use crate::common::limits::import_row_bytes_max;
use crate::common::units::{count_of, format_size};

/// Enough of a file to tell what kind it is.
const HEAD_BYTES: u64 = 4096;

#[derive(Clone, Default)]
pub struct ImportOptions {
    /// Keeps each message's partition and timestamp.
    pub is_exact: bool,
    /// For what is given as text. Base64 is sent as it is.
    pub key: Encoder,
    pub value: Encoder,
    /// For keys and for values: why a line must name its Protobuf message type, if it must.
    pub type_questions: [Option<String>; 2],
    /// `None` leaves it to be guessed. A byte-order mark wins over both.
    pub encoding: Option<&'static Encoding>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ImportSummary {
    pub count: u64,
    pub size_bytes: u64,
    /// Things that the user may not expect.
    pub remarks: Vec<String>,
    /// Names the encoding and shows some text in it, if the encoding is a guess.
    pub guessed_encoding: Option<String>,
    /// Values that the file leaves out would delete keys of a compacted topic.
    pub has_blank_tombstones: bool,
    /// Some message has a key and names no partition.
    pub is_placed_by_key: bool,
    pub has_text_keys: bool,
    /// How many masked messages came from each topic. The name is blank if the file does not give it.
    pub masked_counts: BTreeMap<String, u64>,
}

impl ImportSummary {
    /// Says so if masked messages would go back to a topic of the name that they came from.
    pub fn masking_warning(&self, topic: &str) -> Option<String> {
        let count: u64 = [topic, ""].into_iter().filter_map(|name| self.masked_counts.get(name)).sum();
        (count > 0).then(|| {
            let amount = count_of(count, "masked message");
            format!("The file has {amount}. If {topic} holds the originals, its consumers will take the masked values for real ones.")
        })
    }
}

/// What a file says about a message, besides its content.
struct Marks {
    is_value_blank: bool,
    masked_from: Option<String>,
}

pub struct Import {
    name: String,
    file: Source,
    /// `None` is JSON Lines.
    layout: Option<Layout>,
    options: ImportOptions,
    guessed_encoding: Option<&'static Encoding>,
    path: PathBuf,
    /// The file's size and time of change when it was opened.
    stamp: Option<(u64, SystemTime)>,
}

/// Why reading ended early.
enum Stop {
    Cancelled,
    Unreadable(io::Error),
    Line(u64, String),
    Cluster(ClusterError),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Unreadable(error)
    }
}

impl Import {
    /// `-` is standard input. Whether it is JSON Lines or CSV is told from its content.
    pub fn open(path: &Path, options: ImportOptions) -> Result<Self, ClusterError> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "standard input".to_owned() } else { path.display().to_string() };
        let stamp = stamp_of(path).filter(|_| !is_stdin);
        let file = if is_stdin { spool(io::stdin().lock()) } else { File::open(path) };
        let open = || {
            let (file, guessed_encoding) = in_utf_8(Source::open(file?)?, options.encoding)?;
            Ok::<_, io::Error>((layout_of(&file)?, file, guessed_encoding))
        };
        let (layout, file, guessed_encoding) =
            open().map_err(|error| refusal(format!("Cannot import {name}: {error}.")))?;
        Ok(Self { name, file, layout, options, guessed_encoding, path: path.to_owned(), stamp })
    }

    pub fn check(
        &self,
        rules: &TopicRules,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<ImportSummary, ClusterError> {
        let (mut summary, mut tombstones) = (ImportSummary::default(), 0u64);
        let mut blanks = 0u64;
        let count = |record: NewRecord, _, marks: Marks| {
            blanks += u64::from(marks.is_value_blank);
            if let Some(topic) = marks.masked_from {
                *summary.masked_counts.entry(topic).or_default() += 1;
            }
            (summary.count, summary.size_bytes) =
                (summary.count + 1, summary.size_bytes + record.size_bytes() as u64);
            tombstones += u64::from(record.value.is_none());
            summary.is_placed_by_key |= record.is_placed_by_key();
            summary.has_text_keys = summary.has_text_keys
                || record.key.as_deref().and_then(as_text).is_some_and(|key| !key.is_empty());
            Ok(())
        };
        self.read(rules, count, is_cancelled).map_err(|stop| self.explain(stop, "Nothing was sent."))?;
        let unused = self.layout.as_ref().map(Layout::unused_columns).filter(|names| !names.is_empty());
        let remarks = [
            (tombstones > 0 && rules.needs_keys).then(|| {
                let messages = count_of(tombstones, "message");
                format!("The value is null in {messages}. In a compacted topic, a null value deletes the key.")
            }),
            unused.map(|names| format!("These columns are not sent: {}.", names.join(", "))),
            (blanks > 0 && self.layout.is_none()).then(|| {
                format!(
                    "rpk gives no value for {}, so the value is sent as null. Older versions of rpk also leave out empty values.",
                    count_of(blanks, "message")
                )
            }),
        ];
        summary.has_blank_tombstones = blanks > 0 && rules.needs_keys;
        summary.guessed_encoding = self.guessed_encoding.map(|encoding| {
            let sample = self.non_ascii_sample().map(|sample| format!(": “{sample}”"));
            format!("The file is not UTF-8. It looks like {}{}.", encoding.name(), sample.unwrap_or_default())
        });
        summary.remarks = remarks.into_iter().flatten().collect();
        Ok(summary)
    }

    /// A checksum of the text, by which a resumed import knows its file.
    pub fn digest(&self) -> Result<u64, ClusterError> {
        let mut digest = crc_fast::Digest::new(crc_fast::CrcAlgorithm::Crc64Nvme);
        let read = self.file.reader().and_then(|mut reader| io::copy(&mut reader, &mut digest));
        read.map_err(|error| self.explain(error.into(), "Nothing was sent."))?;
        Ok(digest.finalize())
    }

    /// The first text that depends on the encoding, so that the user can spot a wrong guess.
    fn non_ascii_sample(&self) -> Option<String> {
        const BEFORE: usize = 15;
        const LENGTH: usize = 50;
        let line = self.file.reader().ok()?.lines().map_while(Result::ok).find(|line| !line.is_ascii())?;
        let start = line.bytes().position(|byte| !byte.is_ascii())?.saturating_sub(BEFORE);
        Some(line[start..].chars().take(LENGTH).take_while(|letter| *letter != '\r').collect())
    }

    /// Says why, if one of the file's keys has no partition.
    pub fn find_unplaced_key(
        &self,
        summary: &ImportSummary,
        sender: &mut Sender<'_>,
    ) -> Result<Option<String>, ClusterError> {
        let placement = summary.is_placed_by_key.then(|| sender.placement()).transpose()?;
        let Some(placement) = placement.filter(|placement| placement.is_in_doubt()) else { return Ok(None) };
        let mut is_placed = true;
        let place = |record: NewRecord, _, _| {
            let key = record.key.as_ref().filter(|_| record.is_placed_by_key());
            is_placed &= key.is_none_or(|key| placement.partition_of(key, record.value.is_none()).is_some());
            Ok(())
        };
        self.read(&sender.rules, place, &|| false).map_err(|stop| self.explain(stop, "Nothing was sent."))?;
        Ok((!is_placed).then(|| placement.question()))
    }

    /// Call [`Self::check`] first. If it fails or is cancelled, `sender` knows how many records were sent.
    pub fn send(
        &self,
        sender: &mut Sender<'_>,
        mut on_progress: impl FnMut(Progress),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<(), ClusterError> {
        if self.stamp.is_some() && self.stamp != stamp_of(&self.path) {
            return Err(refusal(format!("{} has changed since it was checked. Check it again.", self.name)));
        }
        let (rules, mut position) = (sender.rules, 0);
        let push = |record: NewRecord, done: u64, _| {
            on_progress(Progress { done, total: self.file.size_bytes(), bytes: done });
            position += 1;
            sender.push_from(Origin { stream: 0, position }, record)
        };
        match self.read(&rules, push, is_cancelled).and_then(|()| sender.flush().map_err(Stop::Cluster)) {
            Ok(()) | Err(Stop::Cancelled) => Ok(()),
            Err(Stop::Cluster(error)) => Err(error),
            Err(stop) => Err(self.explain(stop, "The file has changed since it was checked.")),
        }
    }

    fn explain(&self, stop: Stop, outcome: &str) -> ClusterError {
        match stop {
            Stop::Cancelled => refusal(format!("The import was cancelled. {outcome}")),
            Stop::Unreadable(error) => refusal(format!("Cannot read {}: {error}. {outcome}", self.name)),
            Stop::Line(line, problem) => refusal(format!("{}, line {line}: {problem}. {outcome}", self.name)),
            Stop::Cluster(error) => ClusterError::new(error.kind, format!("{} {outcome}", error.message)),
        }
    }

    #[cfg(test)]
    pub(super) fn each(
        &self,
        rules: &TopicRules,
        mut take: impl FnMut(NewRecord),
    ) -> Result<(), ClusterError> {
        let take = |record, _, _| {
            take(record);
            Ok(())
        };
        self.read(rules, take, &|| false).map_err(|stop| self.explain(stop, ""))
    }

    /// `take` gets each record, how far into the file it is, and its marks.
    fn read(
        &self,
        rules: &TopicRules,
        mut take: impl FnMut(NewRecord, u64, Marks) -> Result<(), ClusterError>,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<(), Stop> {
        let take = |line: u64, done: u64, entry: Result<Entry, String>| {
            if is_cancelled() {
                return Err(Stop::Cancelled);
            }
            let mut entry = entry.map_err(|problem| Stop::Line(line, problem))?;
            let marks = Marks { is_value_blank: entry.is_value_blank, masked_from: entry.masked_from.take() };
            let record = self.record(entry, rules).map_err(|problem| Stop::Line(line, problem))?;
            take(record, done, marks).map_err(Stop::Cluster)
        };
        let is_exact = self.options.is_exact;
        match &self.layout {
            Some(layout) => {
                layout.read(&self.file, is_exact, import_row_bytes_max(rules.record_bytes_max), take)
            }
            None => json_lines::read(&self.file, is_exact, take),
        }
    }

    fn record(&self, entry: Entry, rules: &TopicRules) -> Result<NewRecord, String> {
        let (mut headers, [key_type, value_type]) = (entry.headers, entry.types);
        let record = NewRecord {
            partition: entry.partition,
            timestamp: entry.timestamp,
            key: self.options.encode(Side::Key, entry.key, key_type, &mut headers)?,
            value: self.options.encode(Side::Value, entry.value, value_type, &mut headers)?,
            headers,
        };
        match (record.partition, rules.record_bytes_max) {
            (Some(number), _) if number as usize >= rules.partition_count => Err(format!(
                "it names partition {number}, but the topic has {}",
                count_of(rules.partition_count, "partition")
            )),
            (_, Some(max)) if record.encoded_bytes() > max => Err(format!(
                "its size is {}, more than the topic's max.message.bytes allows",
                format_size(record.size_bytes() as u64)
            )),
            _ if rules.needs_keys && record.key.is_none() => {
                Err("it has no key, which a compacted topic needs".to_owned())
            }
            _ => Ok(record),
        }
    }
}

impl ImportOptions {
    fn encode(
        &self,
        side: Side,
        payload: Payload,
        type_name: Option<String>,
        headers: &mut Vec<Header>,
    ) -> Result<Option<Vec<u8>>, String> {
        let (name, encoder, question) = match side {
            Side::Key => (side.name(), &self.key, &self.type_questions[0]),
            Side::Value => (side.name(), &self.value, &self.type_questions[1]),
        };
        let typed = || match (&type_name, question) {
            (Some(type_name), _) => encoder.for_type(type_name),
            (None, Some(question)) => {
                Err(format!("the message type is not named. {}", question.trim_end_matches('.')))
            }
            (None, None) => Ok(Cow::Borrowed(encoder)),
        };
        let encoded = match payload {
            Payload::Incomplete { reason, .. } if encoder.has_schema() => {
                return Err(format!(
                    "part of its {name} could not be decoded, so sending it would lose data ({reason}). Export the topic without decoding instead"
                ));
            }
            Payload::String(text) if !encoder.is_encoded_already(&text) => {
                typed().and_then(|encoder| encoder.encode_string(&text))
            }
            Payload::Text(text) | Payload::Incomplete { text, .. } if !encoder.is_encoded_already(&text) => {
                // A cell holds a string without its quotes.
                let is_json =
                    encoder.has_schema() && serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
                typed().and_then(
                    |encoder| if is_json { encoder.encode(&text) } else { encoder.encode_string(&text) },
                )
            }
            other => return Ok(other.into_bytes()),
        };
        if encoder.writes_schema_id() {
            side.remove_schema_headers(headers);
        }
        encoded.map(Some).map_err(|problem| format!("in its {name}, {problem}"))
    }
}

fn stamp_of(path: &Path) -> Option<(u64, SystemTime)> {
    let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
    Some((metadata.len(), metadata.modified().ok()?))
}

fn is_json(head: &[u8]) -> bool {
    matches!(head.trim_ascii_start(), [] | [b'{', ..])
}

/// Also returns the file's encoding, if that had to be guessed. JSON is UTF-8 by its standard.
fn in_utf_8(
    file: Source,
    chosen: Option<&'static Encoding>,
) -> io::Result<(Source, Option<&'static Encoding>)> {
    let head = file.head(HEAD_BYTES)?;
    if head.starts_with(b"PK\x03\x04") || head.starts_with(b"\xd0\xcf\x11\xe0") {
        return Err(io::Error::other("it is a workbook or an archive; save it as CSV"));
    }
    let known = file.marked.or(chosen).or(is_json(&head).then_some(UTF_8));
    let encoding = known.map_or_else(|| detect_encoding(file.reader()?), Ok)?;
    if encoding == UTF_8 {
        return Ok((file, None));
    }
    Ok((file.decoded(encoding)?, known.is_none().then_some(encoding)))
}

/// `None` is JSON Lines.
fn layout_of(file: &Source) -> io::Result<Option<Layout>> {
    let head = file.head(HEAD_BYTES)?;
    let after_bracket = head.trim_ascii_start().strip_prefix(b"[");
    let problem = if head.iter().take(2).any(|byte| *byte == 0) {
        "it is binary, or UTF-16 without a byte-order mark; choose the file's encoding, or save it as UTF-8"
    } else if is_json(&head) {
        return Ok(None);
    } else if after_bracket.is_some_and(|rest| rest.trim_ascii_start().starts_with(b"{")) {
        "it is one JSON array; write a message on each line, as `jq -c '.[]'` does"
    } else if let Some(layout) = Layout::find(file)? {
        return Ok(Some(layout));
    } else {
        r#"line 1 is not a JSON object like {"key": …, "value": …}, and no line is a CSV header with a column called value"#
    };
    Err(io::Error::other(problem))
}
