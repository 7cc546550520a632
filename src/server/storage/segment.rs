//! One `.log` file with its indexes of offsets, times and aborted transactions, all in Kafka's formats.

use std::cell::Cell;
use std::io::{self, IoSlice};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::aborted::{Aborted, TransactionIndex};
use super::check::Checked;
use super::checksums::Checksums;
use super::cursor::{Cursor, LOOKUP_READ_AHEAD, damage, is_damage};
use super::files::{Files, LazyFile};
use super::index::{Entry, Index, IndexCheck, Layout};
use super::range::FileRange;
use crate::common::limits::TIMELINE_EXACT_BATCH_BYTES_MAX;
use crate::common::wire::batch::{Batch, BatchHeader, HEADER_BYTES, NO_TIMESTAMP};
use crate::common::wire::records::Records;

/// What is known of a segment without reading it. The checkpoint stores this.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    pub base_offset: i64,
    pub next_offset: i64,
    pub size_bytes: u64,
    /// Of the first batch; `segment.ms` counts from here.
    pub first_timestamp: i64,
    pub max_timestamp: i64,
    /// By the broker's clock. They stand in for the timestamps that Kafka 0.9's records lack.
    pub written_ms: Option<(i64, i64)>,
    /// The last offset of the first batch that reached `max_timestamp`.
    max_timestamp_offset: i64,
    indexed_position: u64,
    indexed_timestamp: i64,
    offset_entries: u64,
    time_entries: u64,
    pub aborted_entries: u64,
    #[serde(default)]
    pub has_transactions: bool,
    #[serde(default)]
    pub checksums: Checksums,
}

impl Summary {
    pub fn note_written(&mut self, now_ms: i64) {
        self.written_ms = Some((self.written_ms.map_or(now_ms, |(first, _)| first), now_ms));
    }

    /// `None` while it is empty, here and below.
    pub fn oldest_ms(&self) -> Option<i64> {
        Some(self.first_timestamp).filter(|ms| *ms >= 0).or(self.written_ms.map(|(first, _)| first))
    }

    pub fn newest_ms(&self) -> Option<i64> {
        Some(self.max_timestamp).filter(|ms| *ms >= 0).or(self.written_ms.map(|(_, last)| last))
    }

    pub fn empty(base_offset: i64) -> Self {
        Self {
            base_offset,
            next_offset: base_offset,
            size_bytes: 0,
            first_timestamp: NO_TIMESTAMP,
            max_timestamp: NO_TIMESTAMP,
            written_ms: None,
            max_timestamp_offset: base_offset,
            indexed_position: 0,
            indexed_timestamp: NO_TIMESTAMP,
            offset_entries: 0,
            time_entries: 0,
            aborted_entries: 0,
            has_transactions: false,
            checksums: Checksums::default(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TimedOffset {
    pub offset: i64,
    pub timestamp: i64,
    pub leader_epoch: i32,
}

pub struct Segment {
    pub summary: Summary,
    pub log: Arc<LazyFile>,
    offsets: Index,
    times: Index,
    pub aborted: Index<TransactionIndex>,
    pub checked: Arc<Checked>,
    /// A failed write left part of a batch behind.
    has_torn_tail: bool,
    /// The offset and position at which the last trimmed read ended, where its reader will go on.
    bookmark: Cell<Option<(i64, u64)>>,
}

/// The base offset in a name like `00000000000000000042.log`.
pub fn base_offset_of(file_name: &str) -> Option<i64> {
    let digits = file_name.strip_suffix(".log")?;
    (digits.len() == 20 && digits.bytes().all(|byte| byte.is_ascii_digit())).then(|| digits.parse().ok())?
}

/// Where `timestamp` would lie if the batch's records were evenly spread over its time.
fn interpolate(header: &BatchHeader, timestamp: i64, tolerance_ms: i64) -> Option<TimedOffset> {
    let last = header.max_timestamp;
    let first = if header.has_log_append_time() { last } else { header.base_timestamp };
    // A delete horizon takes the place of the first timestamp.
    let has_times = header.delete_horizon_ms().is_none() && (0..=last).contains(&first);
    if !has_times || last - first > tolerance_ms || header.size_bytes <= TIMELINE_EXACT_BATCH_BYTES_MAX {
        return None;
    }
    let (timestamp, offsets) = (timestamp.max(first), i128::from(header.last_offset_delta) + 1);
    let before = i128::from(timestamp - first) * offsets / (i128::from(last - first) + 1);
    let offset = header.base_offset.saturating_add(before as i64);
    Some(TimedOffset { offset, timestamp, leader_epoch: header.leader_epoch })
}

impl Segment {
    pub fn new(files: &Arc<Files>, dir: &Path, summary: Summary) -> Self {
        Self::with_suffix(files, dir, summary, "")
    }

    /// A segment whose file names end in `suffix`, so that nothing takes it for part of the log.
    pub fn with_suffix(files: &Arc<Files>, dir: &Path, summary: Summary, suffix: &str) -> Self {
        let file = |extension: &str| {
            files.lazy(dir.join(format!("{:020}.{extension}{suffix}", summary.base_offset)))
        };
        Self {
            summary,
            log: file("log"),
            offsets: Index::new(file("index"), Layout::OFFSETS, summary.offset_entries)
                .with_checksum(summary.checksums.offset_index),
            times: Index::new(file("timeindex"), Layout::TIMES, summary.time_entries)
                .with_checksum(summary.checksums.time_index),
            aborted: Index::new(file("txnindex"), TransactionIndex, summary.aborted_entries)
                .with_checksum(summary.checksums.aborted_index),
            checked: Checked::new(&summary),
            has_torn_tail: false,
            bookmark: Cell::new(None),
        }
    }

    pub fn files(&self) -> [&Arc<LazyFile>; 4] {
        [&self.offsets.file, &self.times.file, &self.aborted.file, &self.log]
    }

    pub fn filled_indexes(&self) -> impl Iterator<Item = &Arc<LazyFile>> {
        let entries = [self.offsets.len(), self.times.len(), self.aborted.len()];
        self.files().into_iter().zip(entries).filter(|(_, entries)| *entries > 0).map(|(file, _)| file)
    }

    pub fn index_checks(&self) -> [IndexCheck; 3] {
        [self.offsets.check(), self.times.check(), self.aborted.check()]
    }

    /// Whether the files are as a checkpoint of that time left them, or have only grown.
    pub fn is_unchanged_since(&self, written_ms: i64) -> io::Result<bool> {
        Ok(self.log.is_unchanged_since(self.summary.size_bytes, written_ms)?
            && self.offsets.is_unchanged_since(written_ms)?
            && self.times.is_unchanged_since(written_ms)?
            && self.aborted.is_unchanged_since(written_ms)?)
    }

    pub fn index_bytes(&self) -> u64 {
        self.offsets.size_bytes()
    }

    pub fn append(&mut self, batch: &Batch<'_>, index_interval_bytes: u64) -> io::Result<()> {
        self.cut_torn_tail()?;
        let header = batch.header.encode();
        if let Err(error) = self.log.append(&mut [IoSlice::new(&header), IoSlice::new(&batch.body)]) {
            self.has_torn_tail = true;
            // If this fails too, the next append tries again before it writes.
            let _ = self.cut_torn_tail();
            return Err(error);
        }
        self.account(&batch.header, index_interval_bytes);
        Ok(())
    }

    /// Empties a draft, so that it can be written again.
    pub fn clear(&mut self) -> io::Result<()> {
        self.files().into_iter().try_for_each(|file| file.truncate(0))?;
        self.summary = Summary::empty(self.summary.base_offset);
        self.offsets = Index::new(self.offsets.file.clone(), Layout::OFFSETS, 0);
        self.times = Index::new(self.times.file.clone(), Layout::TIMES, 0);
        self.aborted = Index::new(self.aborted.file.clone(), TransactionIndex, 0);
        Ok(())
    }

    pub fn cut_torn_tail(&mut self) -> io::Result<()> {
        if self.has_torn_tail {
            self.log.truncate(self.summary.size_bytes)?;
            self.has_torn_tail = false;
        }
        Ok(())
    }

    /// Takes note of a batch that lies at the end of the file.
    pub fn account(&mut self, header: &BatchHeader, index_interval_bytes: u64) {
        let summary = &mut self.summary;
        summary.checksums.add(header, summary.size_bytes);
        summary.has_transactions |= header.is_transactional();
        if summary.size_bytes == 0 {
            summary.first_timestamp = header.max_timestamp;
        }
        if header.max_timestamp > summary.max_timestamp {
            summary.max_timestamp = header.max_timestamp;
            summary.max_timestamp_offset = header.last_offset();
        }
        if summary.size_bytes - summary.indexed_position > index_interval_bytes {
            summary.indexed_position = summary.size_bytes;
            summary.offset_entries += 1;
            self.offsets.push(Entry {
                key: header.last_offset() - summary.base_offset,
                value: summary.size_bytes as i64,
            });
            summary.checksums.offset_index = self.offsets.checksum;
            self.index_max_timestamp();
        }
        self.summary.size_bytes += header.size_bytes as u64;
        self.summary.next_offset = header.last_offset() + 1;
    }

    /// Takes note of a transaction whose abort marker is in this segment.
    pub fn index_aborted(&mut self, aborted: Aborted) {
        self.summary.aborted_entries += 1;
        self.aborted.push(aborted);
        self.summary.checksums.aborted_index = self.aborted.checksum;
    }

    /// Also called when the segment is sealed: Kafka takes the last entry for its greatest time.
    pub fn index_max_timestamp(&mut self) {
        let summary = &mut self.summary;
        if summary.max_timestamp > summary.indexed_timestamp {
            summary.indexed_timestamp = summary.max_timestamp;
            summary.time_entries += 1;
            self.times.push(Entry {
                key: summary.max_timestamp,
                value: summary.max_timestamp_offset - summary.base_offset,
            });
            summary.checksums.time_index = self.times.checksum;
        }
    }

    pub fn write_indexes(&mut self) -> io::Result<()> {
        if self.aborted.len() > 0 {
            self.aborted.write_pending()?;
        }
        self.offsets.write_pending()?;
        self.times.write_pending()
    }

    pub fn cursor(&self, position: u64, read_ahead: usize) -> Cursor {
        Cursor::new(self.log.clone(), position, self.summary.size_bytes, read_ahead)
    }

    /// A cursor at or before the batch that holds `offset`.
    pub fn cursor_near(&self, offset: i64) -> Cursor {
        let relative = offset - self.summary.base_offset;
        self.cursor_while(|entry| entry.key <= relative)
    }

    /// A cursor at the last indexed batch of which `holds` is true, or at the start.
    fn cursor_while(&self, holds: impl Fn(Entry) -> bool) -> Cursor {
        if self.offsets.file.is_suspect() {
            return self.cursor(0, LOOKUP_READ_AHEAD);
        }
        let indexed = self.offsets.last_while(holds).and_then(|entry| {
            let Some(entry) = entry else { return Ok(self.cursor(0, LOOKUP_READ_AHEAD)) };
            let mut cursor = self.cursor(entry.value as u64, LOOKUP_READ_AHEAD);
            match cursor.header()? {
                Some(header) if header.last_offset() == self.summary.base_offset + entry.key => Ok(cursor),
                _ => Err(damage("an entry points at the wrong batch")),
            }
        });
        indexed.unwrap_or_else(|error| {
            if is_damage(&error) {
                self.offsets.file.set_suspect(true);
            }
            tracing::debug!("reading without {}: {error}", self.offsets.file.path.display());
            self.cursor(0, LOOKUP_READ_AHEAD)
        })
    }

    /// From the batch that holds `offset`, or the next one, to the segment's end,
    /// with the size of that first batch. An empty batch is passed over unless it reaches `end_offset`,
    /// since librdkafka reports an error once it has had about ten replies without a record.
    pub fn range_from(&self, offset: i64, end_offset: i64) -> io::Result<Option<(FileRange, usize)>> {
        let mut cursor = match self.bookmark.get() {
            Some((marked, position)) if marked == offset => self.cursor(position, HEADER_BYTES),
            _ => self.cursor_near(offset),
        };
        while let Some(header) = cursor.header()? {
            let is_of_use = header.record_count > 0 || header.last_offset() + 1 >= end_offset;
            if header.last_offset() >= offset && is_of_use {
                let size_bytes = (self.summary.size_bytes - cursor.position) as usize;
                let range = FileRange { file: self.log.clone(), position: cursor.position, size_bytes };
                return Ok(Some((range, header.size_bytes)));
            }
            cursor.skip(&header);
        }
        Ok(None)
    }

    /// Ends the range before the batch that it would cut, of which a client could use nothing.
    pub fn trim(&self, range: &mut FileRange) {
        let end = range.position + range.size_bytes as u64;
        let mut cursor = self.cursor_while(|entry| entry.value as u64 <= end);
        cursor.position = cursor.position.max(range.position);
        while let Ok(Some(header)) = cursor.header() {
            if cursor.position + header.size_bytes as u64 > end {
                self.bookmark.set(Some((header.base_offset, cursor.position)));
                break;
            }
            cursor.skip(&header);
        }
        if cursor.position > range.position {
            range.size_bytes = (cursor.position.min(end) - range.position) as usize;
        }
    }

    /// The base offset of the batch that starts at `position`, or where the segment ends.
    pub fn offset_at(&self, position: u64) -> io::Result<i64> {
        if let Some((offset, _)) = self.bookmark.get().filter(|(_, marked)| *marked == position) {
            return Ok(offset);
        }
        let header = self.cursor(position, HEADER_BYTES).header()?;
        Ok(header.map_or(self.summary.next_offset, |header| header.base_offset))
    }

    /// The first record from `start_offset` on whose time is at or after `timestamp`.
    /// With `tolerance_ms`, a large batch that spans no more than that is not read.
    pub fn find_time(
        &self,
        timestamp: i64,
        start_offset: i64,
        tolerance_ms: Option<i64>,
    ) -> io::Result<Option<TimedOffset>> {
        // Without the index, the search starts at the front.
        let earlier = self.times.checked_search(|entry| entry.key < timestamp).map_or(None, |(_, last)| last);
        let from = self.summary.base_offset + earlier.map_or(0, |entry| entry.value);
        let mut cursor = self.cursor_near(from.max(start_offset));
        while let Some(header) = cursor.header()? {
            if header.max_timestamp >= timestamp && header.last_offset() >= start_offset {
                let tolerance_ms = tolerance_ms.filter(|_| header.base_offset >= start_offset);
                if let Some(found) = tolerance_ms.and_then(|ms| interpolate(&header, timestamp, ms)) {
                    return Ok(Some(found));
                }
                let batch = cursor.batch(&header)?;
                for record in Records::new(&header, &batch.unpack().map_err(damage)?) {
                    let record = record.map_err(damage)?;
                    if record.timestamp >= timestamp && record.offset >= start_offset {
                        let (offset, timestamp) = (record.offset, record.timestamp);
                        return Ok(Some(TimedOffset {
                            offset,
                            timestamp,
                            leader_epoch: header.leader_epoch,
                        }));
                    }
                }
            }
            cursor.skip(&header);
        }
        Ok(None)
    }

    /// The greatest time among the records from `start_offset` on.
    pub fn greatest_time(&self, start_offset: i64) -> io::Result<i64> {
        if start_offset <= self.summary.base_offset {
            return Ok(self.summary.max_timestamp);
        }
        let (mut cursor, mut greatest) = (self.cursor_near(start_offset), NO_TIMESTAMP);
        while let Some(header) = cursor.header()? {
            if header.base_offset >= start_offset {
                greatest = greatest.max(header.max_timestamp);
            } else if header.last_offset() >= start_offset {
                for record in Records::new(&header, &cursor.batch(&header)?.unpack().map_err(damage)?) {
                    let record = record.map_err(damage)?;
                    if record.offset >= start_offset {
                        greatest = greatest.max(record.timestamp);
                    }
                }
            }
            cursor.skip(&header);
        }
        Ok(greatest)
    }

    /// The `.log` goes last, so that a kill in between leaves no index without its log.
    pub fn remove(&self) -> io::Result<()> {
        self.files().into_iter().try_for_each(LazyFile::remove)
    }
}
