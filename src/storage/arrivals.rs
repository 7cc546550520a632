//! When offsets arrived, for plans that count a message's age from then and not from its timestamp.
//!
//! An entry opens a window: its offset and all up to the next entry's came within
//! [`ARRIVAL_WINDOW_MS`] of its time.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::files::Files;
use super::index::{Entry, Format, Index, Layout};
use crate::limits::ARRIVAL_WINDOW_MS;

pub const ARRIVALS_FILE: &str = "arrivals";

/// The file is rewritten once this many entries at its front describe deleted records.
const SPENT_ENTRIES_MAX: u64 = 4096;

pub struct Arrivals {
    pub index: Index,
    newest_ms: Option<i64>,
    /// When the log's first record arrived, once known: it spares a sweep the search.
    oldest_live_ms: Option<i64>,
}

impl Arrivals {
    pub fn empty(files: &Arc<Files>, dir: &Path) -> Self {
        let index = Index::new(files.lazy(dir.join(ARRIVALS_FILE)), Layout::ARRIVALS, 0);
        Self { index, newest_ms: None, oldest_live_ms: None }
    }

    pub fn open(files: &Arc<Files>, dir: &Path, end_offset: i64) -> io::Result<Self> {
        let file = Self::empty(files, dir).index.file;
        let entries = file.size_bytes()? / Layout::ARRIVALS.entry_bytes();
        let mut index = Index::new(file, Layout::ARRIVALS, entries);
        // Power loss can leave entries for records that it took, or zeros in their place.
        let sound = index.count_while(|entry| entry.key < end_offset && entry.value > 0)?;
        if sound < entries {
            index.truncate(sound)?;
        }
        let newest_ms = index.last_while(|_| true)?.map(|entry| entry.value);
        Ok(Self { index, newest_ms, oldest_live_ms: None })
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
        let newest = self.index.last_while(|_| true)?;
        self.open_window(newest.map_or(0, |entry| entry.key.max(offset)), modified_ms);
        // On a full disk the entry waits in memory, and the log still serves.
        let _ = self.index.write_pending();
        Ok(())
    }

    /// The first offset that may have arrived after `cutoff_ms`, if any before it did not.
    pub fn first_after(&mut self, cutoff_ms: i64, end_offset: i64) -> io::Result<Option<i64>> {
        let has_expired = |arrived_ms: i64| arrived_ms.saturating_add(ARRIVAL_WINDOW_MS) <= cutoff_ms;
        if self.oldest_live_ms.is_some_and(|oldest| !has_expired(oldest)) {
            return Ok(None);
        }
        let expired = self.index.count_while(|entry| has_expired(entry.value))?;
        let survivor = self.index.get(expired)?;
        self.oldest_live_ms = survivor.map(|entry| entry.value);
        Ok((expired > 0).then(|| survivor.map_or(end_offset, |entry| entry.key)))
    }

    pub fn forget_before(&mut self, files: &Arc<Files>, start_offset: i64) -> io::Result<()> {
        if self.index.len() <= SPENT_ENTRIES_MAX {
            return Ok(());
        }
        let spent = self.index.count_while(|entry| entry.key <= start_offset)?.saturating_sub(1);
        if spent < SPENT_ENTRIES_MAX {
            return Ok(());
        }
        self.index.write_pending()?;
        let (path, kept) = (self.index.file.path.clone(), self.index.len() - spent);
        let mut bytes = vec![0; (kept * Layout::ARRIVALS.entry_bytes()) as usize];
        self.index.file.read_exact_at(&mut bytes, spent * Layout::ARRIVALS.entry_bytes())?;
        files.replace(&path, &bytes)?;
        self.index = Index::new(files.lazy(path), Layout::ARRIVALS, kept);
        Ok(())
    }
}

/// The content of an arrivals file, with every time made later.
pub fn shift(bytes: &[u8], later_ms: i64) -> Vec<u8> {
    let mut shifted = Vec::new();
    for entry in
        bytes.chunks_exact(Layout::ARRIVALS.entry_bytes() as usize).map(|bytes| Layout::ARRIVALS.get(bytes))
    {
        Layout::ARRIVALS.put(&Entry { value: entry.value.saturating_add(later_ms), ..entry }, &mut shifted);
    }
    shifted
}
