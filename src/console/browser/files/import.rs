//! Sending a file's messages. The whole file is checked first, so a bad line sends nothing.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::json_lines;
use super::spreadsheet::Layout;
use super::text::{TextFile, spool};
use crate::cluster::{ClusterError, Header, IsCancelled, NewRecord, Progress, Sender, TopicRules};
use crate::configs::units::{count_of, format_size};
use crate::console::browser::refusal;
use crate::limits::IMPORT_LINE_BYTES_MAX;
use crate::payload::Encoder;

pub(super) const UNREADABLE: &str = "it stands for a batch that could not be read; take it out";

pub(super) const UNCOMMITTED: &str =
    "its transaction was not committed; take out the line, or that mark to send it anyway";

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Payload {
    Null,
    Text(String),
    Bytes(Vec<u8>),
}

impl Payload {
    pub fn into_bytes(self) -> Option<Vec<u8>> {
        match self {
            Self::Null => None,
            Self::Text(text) => Some(text.into()),
            Self::Bytes(bytes) => Some(bytes),
        }
    }
}

/// A message as a file gives it.
pub(super) struct Entry {
    pub partition: Option<i32>,
    pub timestamp: Option<i64>,
    pub key: Payload,
    pub value: Payload,
    pub headers: Vec<Header>,
}

#[derive(Clone, Default)]
pub struct ImportOptions {
    /// Keeps each message's partition and timestamp.
    pub is_exact: bool,
    /// For what is given as text. Base64 is sent as it is.
    pub key: Encoder,
    pub value: Encoder,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ImportSummary {
    pub count: u64,
    pub size_bytes: u64,
    /// What the person may not expect.
    pub remarks: Vec<String>,
    /// Empty cells would delete keys of a compacted topic.
    pub has_blank_tombstones: bool,
}

pub struct Import {
    name: String,
    file: TextFile,
    /// `None` is JSON Lines.
    layout: Option<Layout>,
    options: ImportOptions,
    is_converted: bool,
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
        let open = || {
            let mut file =
                TextFile::open(if is_stdin { spool(io::stdin().lock()) } else { File::open(path) }?)?;
            let mut head = Vec::new();
            file.reader()?.take(4096).read_to_end(&mut head)?;
            if head.starts_with(b"PK\x03\x04") || head.starts_with(b"\xd0\xcf\x11\xe0") {
                return Err(io::Error::other("it is a workbook or an archive; save it as CSV"));
            }
            if matches!(head.trim_ascii_start(), [] | [b'{', ..]) {
                return Ok((file, None, false));
            }
            if head
                .trim_ascii_start()
                .strip_prefix(b"[")
                .is_some_and(|rest| rest.trim_ascii_start().starts_with(b"{"))
            {
                return Err(io::Error::other(
                    "it is one JSON array; write a message on each line, as `jq -c '.[]'` does",
                ));
            }
            let is_converted = file.convert_if_not_utf8()?;
            let layout = Layout::find(&file)?.ok_or_else(|| {
                io::Error::other(
                    r#"line 1 is no JSON object like {"key": …, "value": …}, and no line is a CSV header with a column called value"#,
                )
            })?;
            Ok((file, Some(layout), is_converted))
        };
        let (file, layout, is_converted) =
            open().map_err(|error| refusal(format!("Cannot import {name}: {error}.")))?;
        Ok(Self { name, file, layout, options, is_converted, path: path.to_owned(), stamp })
    }

    pub fn check(
        &self,
        rules: &TopicRules,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<ImportSummary, ClusterError> {
        let (mut summary, mut tombstones) = (ImportSummary::default(), 0u64);
        let count = |record: NewRecord, _| {
            (summary.count, summary.size_bytes) =
                (summary.count + 1, summary.size_bytes + record.size_bytes() as u64);
            tombstones += u64::from(record.value.is_none());
            Ok(())
        };
        self.read(rules, count, is_cancelled).map_err(|stop| self.explain(stop, "Nothing was sent."))?;
        let unused = self.layout.as_ref().map(Layout::unused_columns).filter(|names| !names.is_empty());
        let remarks = [
            self.options.value.caveat().map(str::to_owned),
            (tombstones > 0 && rules.needs_keys).then(|| {
                format!("{} with a null value, which deletes its key.", count_of(tombstones, "message"))
            }),
            unused.map(|names| format!("These columns are not sent: {}.", names.join(", "))),
            self.is_converted.then(|| "The file is not UTF-8, so it is read as Windows-1252.".to_owned()),
        ];
        summary.has_blank_tombstones = tombstones > 0 && rules.needs_keys && self.layout.is_some();
        summary.remarks = remarks.into_iter().flatten().collect();
        Ok(summary)
    }

    /// Call [`Self::check`] first. If it is cancelled, `sender` knows how many went.
    pub fn send(
        &self,
        sender: &mut Sender<'_>,
        mut on_progress: impl FnMut(Progress),
        is_cancelled: IsCancelled<'_>,
    ) -> Result<(), ClusterError> {
        if self.stamp.is_some() && self.stamp != stamp_of(&self.path) {
            return Err(refusal(format!(
                "{} has changed since it was checked. Check it again. Nothing was sent.",
                self.name
            )));
        }
        let rules = sender.rules;
        let push = |record: NewRecord, done: u64| {
            on_progress(Progress { done, total: self.file.size_bytes(), bytes: done });
            sender.push(record)
        };
        match self.read(&rules, push, is_cancelled).and_then(|()| sender.flush().map_err(Stop::Cluster)) {
            Ok(()) | Err(Stop::Cancelled) => Ok(()),
            Err(stop) => Err(self.explain(
                stop,
                &format!("{} had been sent, which need not be the first.", count_of(sender.sent, "message")),
            )),
        }
    }

    fn explain(&self, stop: Stop, outcome: &str) -> ClusterError {
        match stop {
            Stop::Cancelled => refusal(format!("The import was cancelled. {outcome}")),
            Stop::Unreadable(error) => refusal(format!("Cannot read {}: {error}. {outcome}", self.name)),
            Stop::Line(line, problem) => refusal(format!("{}, line {line}: {problem}. {outcome}", self.name)),
            Stop::Cluster(error) => ClusterError::new(error.trouble, format!("{} {outcome}", error.message)),
        }
    }

    #[cfg(test)]
    pub(super) fn each(
        &self,
        rules: &TopicRules,
        mut take: impl FnMut(NewRecord),
    ) -> Result<(), ClusterError> {
        let take = |record, _| {
            take(record);
            Ok(())
        };
        self.read(rules, take, &|| false).map_err(|stop| self.explain(stop, ""))
    }

    /// `take` gets each record, and how far into the file it is.
    fn read(
        &self,
        rules: &TopicRules,
        mut take: impl FnMut(NewRecord, u64) -> Result<(), ClusterError>,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<(), Stop> {
        let mut take = |line: u64, done: u64, entry: Result<Entry, String>| {
            if is_cancelled() {
                return Err(Stop::Cancelled);
            }
            let record = entry
                .and_then(|entry| self.record(entry, rules))
                .map_err(|problem| Stop::Line(line, problem))?;
            take(record, done).map_err(Stop::Cluster)
        };
        if let Some(layout) = &self.layout {
            return layout.read(&self.file, self.options.is_exact, take);
        }
        let (mut reader, mut bytes, mut done) = (self.file.reader()?, Vec::new(), 0);
        for line in 1.. {
            bytes.clear();
            done += (&mut reader).take(IMPORT_LINE_BYTES_MAX).read_until(b'\n', &mut bytes)? as u64;
            // Files that were joined keep their byte-order marks.
            let text = str::from_utf8(&bytes)
                .map(|text| text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}').trim());
            match text {
                _ if bytes.is_empty() => break,
                _ if bytes.len() as u64 == IMPORT_LINE_BYTES_MAX => {
                    take(line, done, Err("it is too long".to_owned()))?
                }
                Err(_) => take(line, done, Err("it is not UTF-8; save the file as that".to_owned()))?,
                Ok("") => {}
                Ok(text) => take(line, done, json_lines::parse(text, self.options.is_exact))?,
            }
        }
        Ok(())
    }

    fn record(&self, entry: Entry, rules: &TopicRules) -> Result<NewRecord, String> {
        let encode = |name: &str, payload: Payload, encoder: &Encoder| match payload {
            // What begins with a zero byte is encoded already, and is text only by chance.
            Payload::Text(text) if !text.starts_with('\0') => {
                encoder.encode(&text).map(Some).map_err(|problem| format!("in its {name}, {problem}"))
            }
            other => Ok(other.into_bytes()),
        };
        let record = NewRecord {
            partition: entry.partition,
            timestamp: entry.timestamp,
            key: encode("key", entry.key, &self.options.key)?,
            value: encode("value", entry.value, &self.options.value)?,
            headers: entry.headers,
        };
        match (record.partition, rules.record_bytes_max) {
            (Some(number), _) if number as usize >= rules.partition_count => Err(format!(
                "it names partition {number}, and the topic has {}",
                count_of(rules.partition_count, "partition")
            )),
            (_, Some(max)) if record.encoded_bytes() > max => Err(format!(
                "it has {}, more than the topic's max.message.bytes allows",
                format_size(record.size_bytes() as u64)
            )),
            _ if rules.needs_keys && record.key.is_none() => {
                Err("it has no key, which a compacted topic needs".to_owned())
            }
            _ => Ok(record),
        }
    }
}

fn stamp_of(path: &Path) -> Option<(u64, SystemTime)> {
    let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
    Some((metadata.len(), metadata.modified().ok()?))
}

/// Data frames write whole numbers as `3.0`.
fn whole(text: &str) -> &str {
    text.split_once('.')
        .filter(|(_, decimals)| decimals.bytes().all(|digit| digit == b'0'))
        .map_or(text, |(whole, _)| whole)
}

pub(super) fn parse_partition(text: &str) -> Result<i32, String> {
    whole(text)
        .parse()
        .ok()
        .filter(|number| *number >= 0)
        .ok_or_else(|| format!("its partition, {text}, is no whole number from 0"))
}

/// A time with no zone, or in a spreadsheet's own notation, could be any of several.
pub(super) fn parse_timestamp(text: &str) -> Result<i64, String> {
    let parsed =
        whole(text).parse().ok().or_else(|| Some(text.parse::<jiff::Timestamp>().ok()?.as_millisecond()));
    parsed.filter(|ms| *ms >= -1).ok_or_else(|| {
        format!("its timestamp, {text}, is neither whole milliseconds nor a time with its zone like 2026-01-31T09:00:00Z")
    })
}
