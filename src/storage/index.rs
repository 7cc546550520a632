//! A file of sorted, fixed-size entries. It is searched on disk, so memory stays flat as data grows.

use std::cell::Cell;
use std::io::{self, IoSlice};
use std::sync::Arc;

use bytes::{Buf, BufMut};

use super::checksums::extend;
use super::cursor::damage;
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
    /// The number of written entries and the file's time of change, when it was last found sound.
    checked: Cell<Option<(u64, i64)>>,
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
        const ENTRIES_AT_ONCE: usize = 4096;
        let (mut checksum, mut bytes) = (0, Vec::new());
        for first in (0..self.written).step_by(ENTRIES_AT_ONCE) {
            bytes.resize(((self.written - first) as usize).min(ENTRIES_AT_ONCE) * self.entry_bytes, 0);
            match self.file.read_exact_at(&mut bytes, first * self.entry_bytes as u64) {
                Err(_) if self.file.is_suspect() => return Ok(false),
                read => read?,
            }
            checksum = bytes.chunks(self.entry_bytes).fold(checksum, extend);
        }
        let is_sound = self.pending.chunks(self.entry_bytes).fold(checksum, extend) == self.expected;
        if !is_sound {
            self.file.set_suspect(true);
        }
        Ok(is_sound)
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
            checked: Cell::new(None),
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

    /// Fails if the file is damaged. A small file is checked every time, and a large one when another program has changed it.
    pub fn verify(&self) -> io::Result<()> {
        if self.written == 0 {
            return Ok(());
        }
        let is_large = self.written * self.layout.entry_bytes() > BLOCK_BYTES as u64;
        let stamp = is_large.then(|| self.file.modified_ms().ok()).flatten().map(|ms| (self.written, ms));
        let is_checked =
            self.checked.get().zip(stamp).is_some_and(|(then, now)| then == now || then.0 < now.0);
        if self.file.is_suspect() || !is_checked && !self.check().is_sound()? {
            return Err(damage(format!("{} is damaged, and waits for its repair", self.file.path.display())));
        }
        self.checked.set(stamp);
        Ok(())
    }

    pub fn len(&self) -> u64 {
        self.written + self.pending.len() as u64
    }

    pub fn size_bytes(&self) -> u64 {
        self.len() * self.layout.entry_bytes()
    }

    pub fn bears_out(&self, written_ms: i64) -> io::Result<bool> {
        self.file.bears_out(self.written * self.layout.entry_bytes(), written_ms)
    }

    pub fn push(&mut self, entry: F::Entry) {
        let mut bytes = Vec::with_capacity(ENTRY_BYTES_MAX);
        self.layout.put(&entry, &mut bytes);
        self.checksum = extend(self.checksum, &bytes);
        self.pending.push(entry);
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
            match entry.is_some_and(&holds) {
                true => (low, last) = (middle + 1, entry),
                false => high = middle,
            }
        }
        Ok((low, last))
    }
}
