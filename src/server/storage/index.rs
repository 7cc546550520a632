//! A file of sorted, fixed-size entries. It is searched on disk, so memory stays flat as data grows.

use std::cell::OnceCell;
use std::io::{self, IoSlice};
use std::sync::Arc;

use bytes::{Buf, BufMut};

use super::checksums::extend;
use super::cursor::{damage, suspect};
use super::files::LazyFile;

/// New entries wait in memory, since recovery can make them again from the log.
const PENDING_MAX: usize = 64;

/// How an index's entries lie in its file.
pub trait Format: Copy {
    type Entry: Copy;
    fn entry_bytes(self) -> u64;
    fn put(self, entry: &Self::Entry, out: &mut Vec<u8>);
    fn get(self, bytes: &[u8]) -> Self::Entry;
    /// For entries that carry a checksum of their own.
    fn is_sound(self, _bytes: &[u8]) -> bool {
        true
    }
}

const ENTRY_BYTES_MAX: usize = 40;
/// A search reads its last entries in one go, which costs no more than reading one.
const BLOCK_BYTES: usize = 4096;
/// A checked read covers a group of this many entries, for which memory holds one checksum.
const GROUP_ENTRIES: u64 = 128;

/// The widths of an entry's two big-endian numbers.
#[derive(Debug, Clone, Copy)]
pub struct Layout {
    key_bytes: usize,
    value_bytes: usize,
}

impl Layout {
    /// Kafka's `.index`: a batch's last offset, relative to the segment, and its position.
    pub const OFFSETS: Self = Self { key_bytes: 4, value_bytes: 4 };
    /// Kafka's `.timeindex`: the greatest timestamp so far, and the relative offset that has it.
    pub const TIMES: Self = Self { key_bytes: 8, value_bytes: 4 };
    /// An offset, and when it arrived.
    pub const ARRIVALS: Self = Self { key_bytes: 8, value_bytes: 8 };
}

impl Format for Layout {
    type Entry = Entry;

    fn entry_bytes(self) -> u64 {
        (self.key_bytes + self.value_bytes) as u64
    }

    fn put(self, entry: &Entry, out: &mut Vec<u8>) {
        out.put_int(entry.key, self.key_bytes);
        out.put_int(entry.value, self.value_bytes);
    }

    fn get(self, mut bytes: &[u8]) -> Entry {
        Entry { key: bytes.get_int(self.key_bytes), value: bytes.get_int(self.value_bytes) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    pub key: i64,
    pub value: i64,
}

pub struct Index<F: Format = Layout> {
    pub file: Arc<LazyFile>,
    layout: F,
    written: u64,
    pending: Vec<F::Entry>,
    /// The file may hold bytes past the `written` entries.
    has_excess: bool,
    /// Of all entries, written or pending.
    pub checksum: u64,
    /// What `checksum` was after each whole group. The first checked read works that out.
    group_checksums: OnceCell<Vec<u64>>,
}

/// Compares an index with its checksum. It needs no lock on the log.
pub struct IndexCheck {
    file: Arc<LazyFile>,
    entry_bytes: usize,
    written: u64,
    pending: Vec<u8>,
    expected: u64,
}

impl IndexCheck {
    /// A damaged file is marked for repair.
    pub fn is_sound(&self) -> io::Result<bool> {
        Ok(self.group_checksums()?.is_some())
    }

    /// `None` if the file is damaged.
    fn group_checksums(&self) -> io::Result<Option<Vec<u64>>> {
        const ENTRIES_AT_ONCE: usize = 4096;
        let (mut checksum, mut count, mut groups) = (0, 0u64, Vec::new());
        let mut add = |entries: &[u8]| {
            for entry in entries.chunks(self.entry_bytes) {
                (checksum, count) = (extend(checksum, entry), count + 1);
                groups.extend(count.is_multiple_of(GROUP_ENTRIES).then_some(checksum));
            }
        };
        let mut bytes = Vec::new();
        for first in (0..self.written).step_by(ENTRIES_AT_ONCE) {
            bytes.resize(((self.written - first) as usize).min(ENTRIES_AT_ONCE) * self.entry_bytes, 0);
            match self.file.read_exact_at(&mut bytes, first * self.entry_bytes as u64) {
                Err(_) if self.file.is_suspect() => return Ok(None),
                read => read?,
            }
            add(&bytes);
        }
        add(&self.pending);
        if checksum != self.expected {
            self.file.set_suspect(true);
        }
        Ok((checksum == self.expected).then_some(groups))
    }
}

impl<F: Format> Index<F> {
    /// Trusts the first `written` entries of the file, and drops the rest on the next write.
    pub fn new(file: Arc<LazyFile>, layout: F, written: u64) -> Self {
        Self {
            file,
            layout,
            written,
            pending: Vec::new(),
            has_excess: true,
            checksum: 0,
            group_checksums: OnceCell::new(),
        }
    }

    pub fn with_checksum(self, checksum: u64) -> Self {
        Self { checksum, ..self }
    }

    pub fn check(&self) -> IndexCheck {
        let mut pending = Vec::new();
        self.pending.iter().for_each(|entry| self.layout.put(entry, &mut pending));
        let entry_bytes = self.layout.entry_bytes() as usize;
        IndexCheck {
            file: self.file.clone(),
            entry_bytes,
            written: self.written,
            pending,
            expected: self.checksum,
        }
    }

    /// The entries of one group, which are compared with their checksum at every read.
    fn checked_group(&self, group: u64) -> io::Result<Vec<F::Entry>> {
        let damaged = || {
            suspect(
                &self.file,
                format!("{} is damaged, and has not been repaired yet", self.file.path.display()),
            )
        };
        let checksums = match self.group_checksums.get() {
            _ if self.file.is_suspect() => return Err(damaged()),
            Some(checksums) => checksums,
            None => {
                let checksums = self.check().group_checksums()?.ok_or_else(damaged)?;
                self.group_checksums.get_or_init(|| checksums)
            }
        };
        let (first, entry_bytes) = (group * GROUP_ENTRIES, self.layout.entry_bytes());
        let end = (first + GROUP_ENTRIES).min(self.len());
        let mut bytes = vec![0; (end.min(self.written).saturating_sub(first) * entry_bytes) as usize];
        if !bytes.is_empty() {
            self.file.read_exact_at(&mut bytes, first * entry_bytes)?;
        }
        let pending = first.saturating_sub(self.written) as usize..end.saturating_sub(self.written) as usize;
        self.pending[pending].iter().for_each(|entry| self.layout.put(entry, &mut bytes));

        let entries = bytes.chunks(entry_bytes as usize);
        let before = group.checked_sub(1).map_or(0, |previous| checksums[previous as usize]);
        let after = checksums.get(group as usize).copied().unwrap_or(self.checksum);
        if entries.clone().fold(before, extend) != after {
            return Err(damaged());
        }
        Ok(entries.map(|entry| self.layout.get(entry)).collect())
    }

    /// Like [`Self::search`], but it fails rather than go by a damaged entry.
    pub fn checked_search(&self, holds: impl Fn(F::Entry) -> bool) -> io::Result<(u64, Option<F::Entry>)> {
        let (mut low, mut high) = (0, self.len().div_ceil(GROUP_ENTRIES));
        // The last group comes first, since most readers are near the end.
        let (mut group, mut found) = (high.saturating_sub(1), (0, None));
        while low < high {
            let entries = self.checked_group(group)?;
            match entries.partition_point(|entry| holds(*entry)) {
                0 => high = group,
                count => {
                    found = (group * GROUP_ENTRIES + count as u64, Some(entries[count - 1]));
                    low = if count < entries.len() { high } else { group + 1 };
                }
            }
            group = low.midpoint(high);
        }
        Ok(found)
    }

    /// The entries from `slot` on, a group at a time. A damaged group gives an error.
    pub fn checked_groups_from(&self, slot: u64) -> impl Iterator<Item = io::Result<Vec<F::Entry>>> {
        let groups = slot / GROUP_ENTRIES..self.len().div_ceil(GROUP_ENTRIES);
        groups.take_while(move |_| slot < self.len()).map(move |group| {
            let skipped = slot.saturating_sub(group * GROUP_ENTRIES) as usize;
            self.checked_group(group).map(|mut entries| entries.split_off(skipped))
        })
    }

    pub fn len(&self) -> u64 {
        self.written + self.pending.len() as u64
    }

    pub fn size_bytes(&self) -> u64 {
        self.len() * self.layout.entry_bytes()
    }

    pub fn is_unchanged_since(&self, written_ms: i64) -> io::Result<bool> {
        self.file.is_unchanged_since(self.written * self.layout.entry_bytes(), written_ms)
    }

    pub fn push(&mut self, entry: F::Entry) {
        let mut bytes = Vec::with_capacity(ENTRY_BYTES_MAX);
        self.layout.put(&entry, &mut bytes);
        self.checksum = extend(self.checksum, &bytes);
        self.pending.push(entry);
        if self.len().is_multiple_of(GROUP_ENTRIES)
            && let Some(checksums) = self.group_checksums.get_mut()
        {
            checksums.push(self.checksum);
        }
        if self.pending.len().is_multiple_of(PENDING_MAX) {
            // On failure the entries stay pending, and the next checkpoint reports it.
            let _ = self.write_pending();
        }
    }

    pub fn truncate(&mut self, len: u64) -> io::Result<()> {
        self.pending.truncate(len.saturating_sub(self.written) as usize);
        self.written = self.written.min(len);
        self.has_excess = true;
        self.write_pending()
    }

    /// Leaves the file holding exactly this index, and creates it if need be.
    pub fn write_pending(&mut self) -> io::Result<()> {
        if self.pending.is_empty() && !self.has_excess {
            return Ok(());
        }
        if std::mem::replace(&mut self.has_excess, true) {
            self.file.truncate(self.written * self.layout.entry_bytes())?;
        }
        let mut bytes = Vec::new();
        for entry in &self.pending {
            self.layout.put(entry, &mut bytes);
        }
        self.file.append(&mut [IoSlice::new(&bytes)])?;
        self.written += std::mem::take(&mut self.pending).len() as u64;
        self.has_excess = false;
        Ok(())
    }

    pub fn get(&self, slot: u64) -> io::Result<Option<F::Entry>> {
        if slot >= self.written {
            return Ok(self.pending.get((slot - self.written) as usize).copied());
        }
        let mut buffer = [0; ENTRY_BYTES_MAX];
        let buffer = &mut buffer[..self.layout.entry_bytes() as usize];
        self.file.read_exact_at(buffer, slot * self.layout.entry_bytes())?;
        self.decode(buffer).map(Some)
    }

    fn decode(&self, bytes: &[u8]) -> io::Result<F::Entry> {
        if !self.layout.is_sound(bytes) {
            return Err(damage("an entry fails its checksum"));
        }
        Ok(self.layout.get(bytes))
    }

    /// How many entries from the front satisfy `holds`, which must be true of a prefix.
    pub fn count_while(&self, holds: impl Fn(F::Entry) -> bool) -> io::Result<u64> {
        Ok(self.search(holds)?.0)
    }

    pub fn last_while(&self, holds: impl Fn(F::Entry) -> bool) -> io::Result<Option<F::Entry>> {
        Ok(self.search(holds)?.1)
    }

    /// The length of the prefix, and its last entry.
    fn search(&self, holds: impl Fn(F::Entry) -> bool) -> io::Result<(u64, Option<F::Entry>)> {
        // Readers at the end of the log are answered from memory.
        if let count @ 1.. = self.pending.partition_point(|entry| holds(*entry)) {
            return Ok((self.written + count as u64, Some(self.pending[count - 1])));
        }
        let (entry_bytes, mut block) = (self.layout.entry_bytes(), [0; BLOCK_BYTES]);
        let (mut low, mut high) = (0, self.written);
        let (mut block_start, mut last) = (None, None);
        while low < high {
            if block_start.is_none() && (high - low) * entry_bytes <= BLOCK_BYTES as u64 {
                self.file
                    .read_exact_at(&mut block[..((high - low) * entry_bytes) as usize], low * entry_bytes)?;
                block_start = Some(low);
            }
            let middle = low.midpoint(high);
            let entry = match block_start {
                Some(start) => Some(self.decode(&block[((middle - start) * entry_bytes) as usize..])?),
                None => self.get(middle)?,
            };
            if entry.is_some_and(&holds) {
                (low, last) = (middle + 1, entry);
            } else {
                high = middle;
            }
        }
        Ok((low, last))
    }
}
