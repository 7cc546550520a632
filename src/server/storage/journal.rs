//! A file of entries that are each stored whole or not at all: a length, a CRC-32C, the bytes.
//!
//! Reading steps over damage to the next sound entry, so damage costs only the entries that it hits.

use std::io::{self, IoSlice};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Buf;

use super::files::{Files, LazyFile};
use crate::common::limits::JOURNAL_SLACK_BYTES;

const PREFIX_BYTES: usize = 8;

pub struct Journal {
    files: Arc<Files>,
    file: Arc<LazyFile>,
    size_bytes: u64,
    /// The size when it last held nothing outdated, or 0 if that is not known.
    rewritten_bytes: u64,
    /// A failed write may have left part of an entry behind.
    has_torn_tail: bool,
    appends: u64,
    synced_appends: u64,
}

/// A wait for the disk, to be run without the journal's lock.
pub struct JournalSync {
    files: Arc<Files>,
    file: Arc<LazyFile>,
    appends: u64,
    may_be_new: bool,
}

impl JournalSync {
    pub fn run(&self) -> io::Result<()> {
        self.file.sync()?;
        if self.may_be_new { self.files.sync_parent(&self.file.path) } else { Ok(()) }
    }
}

impl Journal {
    /// Gives `replay` every entry, oldest first. The file appears with the first append.
    pub fn open(
        files: &Arc<Files>,
        path: PathBuf,
        mut replay: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<Self> {
        let bytes = files.read(&path)?.unwrap_or_default();
        let contents = Contents::of(&bytes);
        for entry in &contents.entries {
            replay(entry)
                .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))?;
        }
        let size_bytes = contents.clean_up(files, &path).unwrap_or(bytes.len() as u64);
        let file = files.lazy(path);
        // A killed process may have left its last entries in the OS's memory alone.
        let appends = u64::from(size_bytes > 0);
        let files = files.clone();
        Ok(Self {
            files,
            file,
            size_bytes,
            rewritten_bytes: 0,
            has_torn_tail: false,
            appends,
            synced_appends: 0,
        })
    }

    /// Hands the entry to the OS. After an error it is not stored.
    pub fn append(&mut self, entry: &[u8]) -> io::Result<()> {
        if std::mem::replace(&mut self.has_torn_tail, true) {
            self.file.truncate(self.size_bytes)?;
        }
        let prefix = prefix(entry);
        self.file.append(&mut [IoSlice::new(&prefix), IoSlice::new(entry)])?;
        self.has_torn_tail = false;
        self.size_bytes += (prefix.len() + entry.len()) as u64;
        self.appends += 1;
        Ok(())
    }

    /// Like [`Self::append`], and waits for the disk.
    pub fn append_durably(&mut self, entry: &[u8]) -> io::Result<()> {
        let size_before = self.size_bytes;
        self.append(entry)?;
        let Some(job) = self.begin_sync() else { return Ok(()) };
        job.run().map(|()| self.finish_sync(&job)).inspect_err(|_| {
            self.size_bytes = size_before;
            self.has_torn_tail = self.file.truncate(size_before).is_err();
        })
    }

    pub fn is_empty(&self) -> bool {
        self.size_bytes == 0
    }

    /// Whether a rewrite is worth its cost. It would take at least about `live_bytes`.
    pub fn is_overgrown(&self, live_bytes: u64) -> bool {
        self.size_bytes > 2 * self.rewritten_bytes.max(live_bytes) + JOURNAL_SLACK_BYTES
    }

    /// The content of a journal that holds these entries.
    pub fn file_of(entries: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
        let mut bytes = Vec::new();
        for entry in entries {
            bytes.extend(prefix(entry.as_ref()));
            bytes.extend(entry.as_ref());
        }
        bytes
    }

    /// The sound entries of a journal that is not open. Damage is reported and set aside.
    pub fn read(files: &Files, path: &Path) -> io::Result<Vec<Vec<u8>>> {
        let bytes = files.read_whole(path)?;
        let contents = Contents::of(&bytes);
        contents.clean_up(files, path);
        Ok(contents.entries.into_iter().map(Vec::from).collect())
    }

    /// Replaces everything, durably. Damage costs a whole entry, so each should be small.
    pub fn rewrite(&mut self, entries: impl IntoIterator<Item = impl AsRef<[u8]>>) -> io::Result<()> {
        let (path, bytes) = (self.file.path.clone(), Self::file_of(entries));
        let outcome = self.file.replace(&bytes);
        // A failure may come before the new file has taken the name, or after.
        self.file = self.files.lazy(path);
        if outcome.is_ok() || self.file.size_bytes()? == bytes.len() as u64 {
            (self.size_bytes, self.rewritten_bytes) = (bytes.len() as u64, bytes.len() as u64);
        }
        outcome
    }

    pub fn begin_sync(&self) -> Option<JournalSync> {
        (self.appends > self.synced_appends).then(|| JournalSync {
            files: self.files.clone(),
            file: self.file.clone(),
            appends: self.appends,
            may_be_new: self.synced_appends == 0,
        })
    }

    /// Call once the job has run without an error.
    pub fn finish_sync(&mut self, job: &JournalSync) {
        self.synced_appends = self.synced_appends.max(job.appends);
    }
}

/// What a journal's bytes hold.
#[derive(Default)]
struct Contents<'a> {
    entries: Vec<&'a [u8]>,
    /// The stretches that are no sound entry.
    damaged: Vec<&'a [u8]>,
    /// More is wrong than the half-written last entry that any kill may leave, and that nobody was told of.
    has_lost_entries: bool,
    has_repaired_entries: bool,
}

impl<'a> Contents<'a> {
    fn of(mut bytes: &'a [u8]) -> Self {
        let mut contents = Self::default();
        while !bytes.is_empty() {
            if let Some((entry, rest)) = split_entry(bytes) {
                contents.entries.push(entry);
                bytes = rest;
                continue;
            }
            let next_sound = (1..bytes.len()).find(|at| split_entry(&bytes[*at..]).is_some());
            let (damaged, rest) = bytes.split_at(next_sound.unwrap_or(bytes.len()));
            match damaged.split_at_checked(PREFIX_BYTES) {
                // Only the length was hit.
                Some((stored, entry)) if !entry.is_empty() && stored[4..] == prefix(entry)[4..] => {
                    contents.entries.push(entry);
                    contents.has_repaired_entries = true;
                }
                Some((mut stored, entry)) => {
                    let is_cut_short = rest.is_empty() && stored.get_u32() as usize > entry.len();
                    contents.has_lost_entries |= !is_cut_short;
                }
                None => contents.has_lost_entries |= !rest.is_empty(),
            }
            contents.damaged.push(damaged);
            bytes = rest;
        }
        contents
    }

    /// Moves damaged bytes to a file beside the journal, and returns the journal's new size. On a disk that
    /// takes no writes they stay where they are, and the next reading steps over them again.
    fn clean_up(&self, files: &Files, path: &Path) -> Option<u64> {
        if self.damaged.is_empty() {
            return None;
        }
        let (kept_in, sound) = (files.name_for_damage(path), Journal::file_of(&self.entries));
        let is_moved = files.replace(&kept_in, &self.damaged.concat()).is_ok();
        let _ = is_moved.then(|| files.replace(path, &sound));
        let (name, kept_in) = (path.display(), if is_moved { kept_in.display() } else { path.display() });
        if self.has_lost_entries {
            files.report(format!(
                "{name} was damaged. The changes in the damaged entries are lost, and all others are kept. \
                 The damaged bytes are in {kept_in}."
            ));
        } else if self.has_repaired_entries {
            files.report(format!("{name} was damaged, and was repaired. Nothing is lost."));
        } else {
            tracing::warn!("the last entry of {name} was cut short; its bytes are in {kept_in}");
        }
        files.disk.stat(path).ok().map(|stat| stat.size_bytes)
    }
}

fn prefix(entry: &[u8]) -> [u8; PREFIX_BYTES] {
    ((entry.len() as u64) << 32 | u64::from(crc_fast::crc32_iscsi(entry))).to_be_bytes()
}

fn split_entry(mut bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, crc) = (bytes.try_get_u32().ok()?, bytes.try_get_u32().ok()?);
    let (entry, rest) = bytes.split_at_checked(length as usize)?;
    // Power loss can leave zeros, which would pass for empty entries.
    (length > 0 && crc_fast::crc32_iscsi(entry) == crc).then_some((entry, rest))
}

#[cfg(test)]
mod tests {
    use super::super::Disk;
    use super::super::memory_disk::MemoryDisk;
    use super::*;

    fn open(disk: &Arc<MemoryDisk>) -> (Journal, String) {
        disk.create_dir_all("/".as_ref()).unwrap();
        let mut seen = String::new();
        let journal = Journal::open(&Files::new(disk.restarted()), "/journal".into(), |entry| {
            seen += str::from_utf8(entry).unwrap();
            Ok(())
        });
        (journal.unwrap(), seen)
    }

    #[test]
    fn an_entry_that_was_cut_short_or_refused_leaves_no_trace() {
        let disk = MemoryDisk::new();
        let (mut journal, _) = open(&disk);
        journal.append(b"a").unwrap();
        disk.set_room(9);
        assert!(journal.append(b"refused").is_err());
        disk.set_room(usize::MAX);
        journal.append(b"b").unwrap();
        journal.append(b"torn").unwrap();
        disk.edit("/journal", |bytes| bytes.truncate(bytes.len() - 1));
        open(&disk).0.append(b"c").unwrap();
        disk.edit("/journal", |bytes| bytes.extend([0; 16]));
        assert_eq!(open(&disk).1, "abc");
    }

    #[test]
    fn a_flipped_bit_costs_at_most_its_own_entry_and_is_reported_once() {
        let entries = ["one", "two", "six"];
        for bit in 0..3 * 11 * 8 {
            let disk = MemoryDisk::new();
            open(&disk).0.rewrite(entries).unwrap();
            disk.rot("/journal", |bytes| bytes[bit / 8] ^= 1 << (bit % 8));
            let (hit, is_length) = (entries[bit / 8 / 11], bit / 8 % 11 < 4);
            let left = entries.concat().replace(if is_length { "nothing" } else { hit }, "");
            let (mut journal, seen) = open(&disk);
            assert_eq!((&seen, journal.files.notices().len()), (&left, 1), "bit {bit}");
            journal.append(b"!").unwrap();
            let (journal, seen) = open(&disk);
            assert_eq!((seen, journal.files.notices().len()), (left + "!", 0), "bit {bit}");
        }
    }

    #[test]
    fn a_rewrite_replaces_what_came_before_and_a_sync_survives_power_loss() {
        let disk = MemoryDisk::new();
        let (mut journal, _) = open(&disk);
        journal.append(&vec![b'x'; JOURNAL_SLACK_BYTES as usize]).unwrap();
        assert!(journal.is_overgrown(0) && !journal.is_overgrown(100));
        journal.rewrite([b"a"]).unwrap();
        assert!(!journal.is_overgrown(0));
        journal.append(b"b").unwrap();
        journal.begin_sync().unwrap().run().unwrap();
        journal.append(b"lost").unwrap();
        disk.lose_power(|_| 0);
        assert_eq!(open(&disk).1, "ab");
    }
}
