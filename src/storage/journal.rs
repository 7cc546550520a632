//! A file of entries that are each stored whole or not at all: a length, a CRC-32C, the bytes.

use std::io::{self, IoSlice};
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Buf;

use super::files::{Files, LazyFile};
use crate::limits::JOURNAL_SLACK_BYTES;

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
        let mut rest = &bytes[..];
        while let Some((entry, after)) = split_entry(rest) {
            replay(entry)
                .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))?;
            rest = after;
        }
        let (file, size_bytes) = (files.lazy(path), (bytes.len() - rest.len()) as u64);
        if !rest.is_empty() {
            let kept_in = files.name_for_damage(&file.path);
            files.replace(&kept_in, rest)?;
            file.truncate(size_bytes)?;
            tracing::warn!(
                "{} bytes that form no whole entry were moved to {}",
                rest.len(),
                kept_in.display()
            );
        }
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

    pub fn is_overgrown(&self) -> bool {
        self.size_bytes > 2 * self.rewritten_bytes + JOURNAL_SLACK_BYTES
    }

    /// The content of a journal that holds one entry.
    pub fn file_of(entry: &[u8]) -> Vec<u8> {
        [&prefix(entry), entry].concat()
    }

    pub fn sole_entry(file: &[u8]) -> io::Result<&[u8]> {
        split_entry(file)
            .map(|(entry, _)| entry)
            .ok_or_else(|| super::cursor::damage("its journal is damaged"))
    }

    /// Replaces everything with one entry, durably.
    pub fn rewrite(&mut self, entry: &[u8]) -> io::Result<()> {
        let (path, bytes) = (self.file.path.clone(), Self::file_of(entry));
        let outcome = self.files.replace(&path, &bytes);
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

fn prefix(entry: &[u8]) -> [u8; 8] {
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
        let journal = Journal::open(&Files::new(disk.clone()), "/journal".into(), |entry| {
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
    fn a_rewrite_replaces_what_came_before_and_a_sync_survives_power_loss() {
        let disk = MemoryDisk::new();
        let (mut journal, _) = open(&disk);
        journal.append(&vec![b'x'; JOURNAL_SLACK_BYTES as usize]).unwrap();
        assert!(journal.is_overgrown());
        journal.rewrite(b"a").unwrap();
        assert!(!journal.is_overgrown());
        journal.append(b"b").unwrap();
        journal.begin_sync().unwrap().run().unwrap();
        journal.append(b"lost").unwrap();
        disk.lose_power(|_| 0);
        assert_eq!(open(&disk).1, "ab");
    }
}
