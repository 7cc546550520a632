//! Finding the records that a later one of the same key replaces, in bounded memory and with one pass.
//!
//! A 128-bit hash stands for each key, so its size costs nothing. Keys that do not fit into memory go
//! to a file in sorted runs. The runs are then read together, one range of hashes at a time, so the
//! cost of a key does not grow with the number of keys.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, Hasher, RandomState};
use std::io::{self, IoSlice};
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, BufMut};

use super::filter::AbortedSpans;
use crate::common::wire::batch::Batch;
use crate::common::wire::records::{Record, Records};
use crate::server::storage::checksums::extend;
use crate::server::storage::cursor::damage;
use crate::server::storage::files::LazyFile;

type Hash = (u64, u64);
type NumberMap<K, V> = HashMap<K, V, BuildHasherDefault<NumberHasher>>;

const ENTRY_BYTES: usize = 24;
/// How much of a run is written at once, and is in memory during the merge.
const ENTRIES_AT_ONCE: usize = 1024;
const RUN_BUFFER_BYTES: u64 = (ENTRIES_AT_ONCE * ENTRY_BYTES) as u64;

pub struct Keys {
    latest: NumberMap<Hash, i64>,
    keys_max: usize,
    /// Its seed is random, so a producer cannot choose keys that collide.
    seed: RandomState,
    replaced: OffsetSet,
    file: Arc<LazyFile>,
    /// Where each run lies in the file, and its checksum.
    runs: Vec<(Range<u64>, u64)>,
}

impl Keys {
    /// `file` is written only if there are `keys_max` keys or more.
    pub fn new(file: Arc<LazyFile>, keys_max: usize) -> Self {
        let (latest, seed, replaced, runs) = Default::default();
        Self { latest, keys_max, seed, replaced, file, runs }
    }

    /// The second half is the hash of the key and one more byte, so the key is read only once.
    fn hash(&self, key: &[u8]) -> Hash {
        let mut hasher = self.seed.build_hasher();
        hasher.write_usize(key.len());
        hasher.write(key);
        let first = hasher.finish();
        hasher.write_u8(0);
        (first, hasher.finish())
    }

    fn note(&mut self, hash: Hash, offset: i64) {
        let latest = self.latest.entry(hash).or_insert(offset);
        if *latest != offset {
            self.replaced.insert(offset.min(*latest));
            *latest = offset.max(*latest);
        }
    }

    /// If not, a record can be looked up without having been learnt.
    pub fn has_overflowed(&self) -> bool {
        !self.runs.is_empty()
    }

    /// Each batch at most once, in any order.
    pub fn learn(&mut self, batch: &Batch<'_>, aborted: &AbortedSpans) -> io::Result<()> {
        if batch.header.is_control() || aborted.holding(&batch.header).is_some() {
            return Ok(());
        }
        for record in Records::new(&batch.header, &batch.unpack().map_err(damage)?) {
            let record = record.map_err(damage)?;
            let Some(key) = record.key else { continue };
            self.note(self.hash(key), record.offset);
            if self.latest.len() >= self.keys_max {
                self.write_run()?;
            }
        }
        Ok(())
    }

    fn write_run(&mut self) -> io::Result<()> {
        if self.runs.is_empty() {
            self.file.truncate(0)?;
        }
        let mut entries = Vec::from_iter(self.latest.drain());
        entries.sort_unstable_by_key(|(hash, _)| hash.0);
        let start = self.runs.last().map_or(0, |(place, _)| place.end);
        self.runs.push((start..start, 0));
        let (place, checksum) = self.runs.last_mut().expect("a run was just added");
        for entries in entries.chunks(ENTRIES_AT_ONCE) {
            let mut bytes = Vec::with_capacity(entries.len() * ENTRY_BYTES);
            for (hash, offset) in entries {
                bytes.put_u64(hash.0);
                bytes.put_u64(hash.1);
                bytes.put_i64(*offset);
            }
            self.file.append(&mut [IoSlice::new(&bytes)])?;
            (place.end, *checksum) = (place.end + bytes.len() as u64, extend(*checksum, &bytes));
        }
        Ok(())
    }

    /// Call once, after the last batch. Any error from `check_wanted` ends the work.
    pub fn finish(&mut self, check_wanted: impl Fn() -> io::Result<()>) -> io::Result<()> {
        if !self.has_overflowed() {
            return Ok(());
        }
        self.write_run()?;
        let mut runs = Vec::from_iter(self.runs.iter().cloned().map(RunReader::new));
        // Hashes are spread evenly, so with as many ranges as runs, a range fits into memory as a run did.
        // Each range visits every run, which costs less than the keys do until there are `keys_max` runs.
        let ranges = runs.len() as u128;
        for range in 1..=ranges {
            let last_hash = (u128::from(u64::MAX) * range / ranges) as u64;
            check_wanted()?;
            for run in &mut runs {
                while let Some((hash, offset)) = run.next_up_to(last_hash, &self.file)? {
                    self.note(hash, offset);
                }
            }
            self.latest.clear();
        }
        self.latest.shrink_to_fit();
        Ok(())
    }

    /// As in Kafka, a record without a key, from before the topic was compacted, is dropped.
    pub fn is_latest(&self, record: &Record<'_>) -> bool {
        match record.key {
            None => false,
            Some(_) if self.has_overflowed() => !self.replaced.contains(record.offset),
            Some(key) => self.latest.get(&self.hash(key)).is_none_or(|latest| *latest <= record.offset),
        }
    }
}

impl Drop for Keys {
    fn drop(&mut self) {
        if self.has_overflowed() {
            // The next start removes what is left.
            let _ = self.file.remove();
        }
    }
}

struct RunReader {
    unread: Range<u64>,
    buffer: Vec<u8>,
    used_bytes: usize,
    checksum: u64,
    expected: u64,
}

impl RunReader {
    fn new((unread, expected): (Range<u64>, u64)) -> Self {
        Self { unread, buffer: Vec::new(), used_bytes: 0, checksum: 0, expected }
    }

    /// The next entry, unless the first half of its hash is above `last_hash`.
    fn next_up_to(&mut self, last_hash: u64, file: &Arc<LazyFile>) -> io::Result<Option<(Hash, i64)>> {
        if self.used_bytes == self.buffer.len() {
            if self.unread.is_empty() {
                let failure = || damage(format!("{} fails its checksum", file.path.display()));
                return if self.checksum == self.expected { Ok(None) } else { Err(failure()) };
            }
            self.buffer.resize((self.unread.end - self.unread.start).min(RUN_BUFFER_BYTES) as usize, 0);
            file.read_exact_at(&mut self.buffer, self.unread.start)?;
            self.unread.start += self.buffer.len() as u64;
            (self.checksum, self.used_bytes) = (extend(self.checksum, &self.buffer), 0);
        }
        let mut bytes = &self.buffer[self.used_bytes..];
        let first = bytes.get_u64();
        if first > last_hash {
            return Ok(None);
        }
        self.used_bytes += ENTRY_BYTES;
        Ok(Some(((first, bytes.get_u64()), bytes.get_i64())))
    }
}

/// For hashes and for blocks of offsets. No client can choose those, so one multiplication spreads them enough.
#[derive(Default)]
struct NumberHasher(u64);

impl Hasher for NumberHasher {
    fn write_u64(&mut self, number: u64) {
        self.0 = (self.0 ^ number).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|byte| self.write_u64((*byte).into()));
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// One bit for each offset, in blocks that exist only where a bit is set.
#[derive(Default)]
struct OffsetSet(NumberMap<i64, Box<[u64; 64]>>);

impl OffsetSet {
    fn place(offset: i64) -> (i64, usize, u64) {
        (offset >> 12, (offset >> 6 & 63) as usize, 1 << (offset & 63))
    }

    fn insert(&mut self, offset: i64) {
        let (block, word, bit) = Self::place(offset);
        self.0.entry(block).or_insert_with(|| Box::new([0; 64]))[word] |= bit;
    }

    fn contains(&self, offset: i64) -> bool {
        let (block, word, bit) = Self::place(offset);
        self.0.get(&block).is_some_and(|words| words[word] & bit != 0)
    }
}
