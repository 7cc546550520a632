//! When offsets arrived, for plans that count a message's age from then and not from its timestamp.
//!
//! An entry opens a window: its offset and all up to the next entry's came within
//! [`ARRIVAL_WINDOW_MS`] of its time.

use std::io;
use std::path::Path;
use std::sync::Arc;

use bytes::BufMut;

use super::cursor::is_damage;
use super::files::Files;
use super::index::{Entry, Format, Index, Layout};
use crate::common::limits::ARRIVAL_WINDOW_MS;

pub const ARRIVALS_FILE: &str = "arrival-times";
/// Its entries have no checksum.
pub const FORMAT_1_ARRIVALS_FILE: &str = "arrivals";

/// The file is rewritten once this many entries at its front describe deleted records.
const SPENT_ENTRIES_MAX: u64 = 4096;
const PAIR_BYTES: usize = 16;
const ENTRY_BYTES: usize = PAIR_BYTES + 4;

/// An offset, a time, and the CRC-32C of both.
#[derive(Clone, Copy)]
pub struct Windows;

impl Format for Windows {
    type Entry = Entry;

    fn entry_bytes(self) -> u64 {
        ENTRY_BYTES as u64
    }

    fn put(self, entry: &Entry, out: &mut Vec<u8>) {
        Layout::ARRIVALS.put(entry, out);
        out.put_u32(crc_fast::crc32_iscsi(&out[out.len() - PAIR_BYTES..]));
    }

    fn get(self, bytes: &[u8]) -> Entry {
        Layout::ARRIVALS.get(bytes)
    }

    fn is_sound(self, bytes: &[u8]) -> bool {
        bytes[PAIR_BYTES..ENTRY_BYTES] == crc_fast::crc32_iscsi(&bytes[..PAIR_BYTES]).to_be_bytes()
    }
}

pub struct Arrivals {
    pub index: Index<Windows>,
    files: Arc<Files>,
    newest_ms: Option<i64>,
    /// When the log's first record arrived, once known: it spares a sweep the search.
    oldest_live_ms: Option<i64>,
}

impl Arrivals {
    pub fn empty(files: &Arc<Files>, dir: &Path) -> Self {
        let index = Index::new(files.lazy(dir.join(ARRIVALS_FILE)), Windows, 0);
        Self { index, files: files.clone(), newest_ms: None, oldest_live_ms: None }
    }

    pub fn open(files: &Arc<Files>, dir: &Path, end_offset: i64, now_ms: i64) -> io::Result<Self> {
        let mut arrivals = Self::empty(files, dir);
        let file = arrivals.index.file;
        arrivals.index = Index::new(file.clone(), Windows, file.size_bytes()? / Windows.entry_bytes());
        // Power loss can leave entries for records that it took.
        let kept = arrivals.look_up(now_ms, |index| index.count_while(|entry| entry.key < end_offset))?;
        if kept < arrivals.index.len() {
            arrivals.index.truncate(kept)?;
        }
        arrivals.newest_ms = arrivals.newest(now_ms)?.map(|entry| entry.value);
        Ok(arrivals)
    }

    fn newest(&mut self, now_ms: i64) -> io::Result<Option<Entry>> {
        self.look_up(now_ms, |index| index.last_while(|_| true))
    }

    /// Repairs the file if `search` meets damage in it.
    fn look_up<T>(
        &mut self,
        now_ms: i64,
        search: impl Fn(&Index<Windows>) -> io::Result<T>,
    ) -> io::Result<T> {
        match search(&self.index) {
            Err(error) if is_damage(&error) => self.repair(now_ms).and_then(|()| search(&self.index)),
            found => found,
        }
    }

    /// A damaged window joins the one before it, and both take the time of the next. So no record goes early.
    fn repair(&mut self, now_ms: i64) -> io::Result<()> {
        self.index.write_pending()?;
        let path = self.index.file.path.clone();
        let bytes = self.files.read_whole(&path)?;
        let (mut kept, mut is_after_damage) = (Vec::<Entry>::new(), false);
        for stored in bytes.chunks_exact(ENTRY_BYTES) {
            if !Windows.is_sound(stored) {
                is_after_damage = true;
                continue;
            }
            let entry = Windows.get(stored);
            if let Some(last) = kept.last_mut().filter(|_| is_after_damage) {
                last.value = entry.value;
            }
            is_after_damage = false;
            kept.push(entry);
        }
        if is_after_damage {
            let last = kept.pop().unwrap_or(Entry { key: 0, value: now_ms });
            kept.push(Entry { value: last.value.max(now_ms), ..last });
        }
        self.index.file.replace(&encode(kept.iter().copied()))?;
        self.files.report(format!(
            "{} was damaged. No record is lost, but retention may keep some records longer than it should.",
            path.display()
        ));
        self.index = Index::new(self.files.lazy(path), Windows, kept.len() as u64);
        (self.newest_ms, self.oldest_live_ms) = (kept.last().map(|entry| entry.value), None);
        Ok(())
    }

    /// Call before `offset` is stored, so that it never counts as older than it is.
    pub fn note(&mut self, offset: i64, now_ms: i64) -> io::Result<()> {
        self.open_window(offset, now_ms);
        self.index.write_pending()
    }

    fn open_window(&mut self, offset: i64, now_ms: i64) {
        if self.newest_ms.is_none_or(|newest| now_ms >= newest + ARRIVAL_WINDOW_MS) {
            self.index.push(Entry { key: offset, value: now_ms });
            self.newest_ms = Some(now_ms);
        }
    }

    /// After recovery: records from `offset` on may have lost their entry, but none came after
    /// `modified_ms`.
    pub fn cover(&mut self, offset: i64, modified_ms: i64) -> io::Result<()> {
        let newest = self.newest(modified_ms)?;
        self.open_window(newest.map_or(0, |entry| entry.key.max(offset)), modified_ms);
        // On a full disk the entry waits in memory, and the log still serves.
        let _ = self.index.write_pending();
        Ok(())
    }

    /// The first offset that may be younger than `age_ms`, if any before it is not.
    pub fn first_younger(&mut self, age_ms: i64, now_ms: i64, end_offset: i64) -> io::Result<Option<i64>> {
        let cutoff_ms = now_ms.saturating_sub(age_ms);
        let has_expired = |arrived_ms: i64| arrived_ms.saturating_add(ARRIVAL_WINDOW_MS) <= cutoff_ms;
        if self.oldest_live_ms.is_some_and(|oldest| !has_expired(oldest)) {
            return Ok(None);
        }
        let (expired, survivor) = self.look_up(now_ms, |index| {
            let expired = index.count_while(|entry| has_expired(entry.value))?;
            Ok((expired, index.get(expired)?))
        })?;
        self.oldest_live_ms = survivor.map(|entry| entry.value);
        Ok((expired > 0).then(|| survivor.map_or(end_offset, |entry| entry.key)))
    }

    pub fn forget_before(&mut self, start_offset: i64) -> io::Result<()> {
        if self.index.len() <= SPENT_ENTRIES_MAX {
            return Ok(());
        }
        let newest_ms = self.newest_ms.unwrap_or(0);
        let before = self.look_up(newest_ms, |index| index.count_while(|entry| entry.key <= start_offset))?;
        let spent = before.saturating_sub(1);
        if spent < SPENT_ENTRIES_MAX {
            return Ok(());
        }
        self.index.write_pending()?;
        let (path, kept) = (self.index.file.path.clone(), self.index.len() - spent);
        let mut bytes = vec![0; kept as usize * ENTRY_BYTES];
        self.index.file.read_exact_at(&mut bytes, spent * Windows.entry_bytes())?;
        self.index.file.replace(&bytes)?;
        self.index = Index::new(self.files.lazy(path), Windows, kept);
        Ok(())
    }
}

fn encode(entries: impl Iterator<Item = Entry>) -> Vec<u8> {
    let mut bytes = Vec::new();
    entries.for_each(|entry| Windows.put(&entry, &mut bytes));
    bytes
}

/// The content of an arrivals file, with every time made later. A damaged entry stays recognisably damaged.
pub fn shift(bytes: &[u8], later_ms: i64) -> Vec<u8> {
    let mut shifted = Vec::new();
    for stored in bytes.chunks_exact(ENTRY_BYTES) {
        if Windows.is_sound(stored) {
            let entry = Windows.get(stored);
            Windows.put(&Entry { value: entry.value.saturating_add(later_ms), ..entry }, &mut shifted);
        } else {
            shifted.extend(stored);
        }
    }
    shifted
}

/// Replaces a file of format 1 with one that has checksums.
pub fn migrate_arrivals(files: &Files, old: &Path) -> io::Result<()> {
    let bytes = files.read_whole(old)?;
    let entries = bytes.chunks_exact(PAIR_BYTES).map(|pair| Layout::ARRIVALS.get(pair));
    // Power loss can have left zeros at the end.
    files.replace(&old.with_file_name(ARRIVALS_FILE), &encode(entries.filter(|entry| entry.value > 0)))?;
    files.disk.remove_file(old)
}
