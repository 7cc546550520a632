//! Many new files that reach the disk together, which is far quicker than one after another.

use std::io::{self, IoSlice};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::files::Files;
use crate::common::limits::{MIB, SYNCS_AT_ONCE};
use crate::common::parallel::{Threads, map_on_threads};

/// Nothing is durable before [`Self::sync`], so nothing may point at these files until then.
pub struct Draft<'a> {
    pub(super) files: &'a Files,
    written: Vec<PathBuf>,
    dirs: Vec<PathBuf>,
}

impl<'a> Draft<'a> {
    pub fn new(files: &'a Files) -> Self {
        Self { files, written: Vec::new(), dirs: Vec::new() }
    }

    pub fn create_dir(&mut self, dir: &Path) -> io::Result<()> {
        self.dirs.extend(dir.ancestors().take(2).map(Path::to_owned));
        self.files.disk.create_dir_all(dir)
    }

    /// Has the names in an existing folder made durable too.
    pub fn include_dir(&mut self, dir: &Path) {
        self.dirs.push(dir.to_owned());
    }

    pub fn write(&mut self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        if !bytes.is_empty() {
            self.written.push(path.to_owned());
        }
        self.files.disk.open(path, true)?.append(&mut [IoSlice::new(bytes)])
    }

    pub fn write_json(&mut self, path: &Path, value: &impl Serialize) -> io::Result<()> {
        self.write(path, &super::json_file::encode(value)?)
    }

    pub fn copy(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        self.copy_part(from, to, 0..self.files.disk.stat(from)?.size_bytes)
    }

    pub(super) fn copy_part(&mut self, from: &Path, to: &Path, part: Range<u64>) -> io::Result<()> {
        let (source, target) = (self.files.disk.open(from, false)?, self.files.disk.open(to, true)?);
        let mut buffer = Vec::new();
        for position in part.clone().step_by(MIB) {
            buffer.resize((part.end - position).min(MIB as u64) as usize, 0);
            source.read_exact_at(&mut buffer, position)?;
            target.append(&mut [IoSlice::new(&buffer)])?;
        }
        self.written.extend((!part.is_empty()).then(|| to.to_owned()));
        Ok(())
    }

    /// A second name for a file that never changes, or a copy where the disk has no such thing.
    pub fn share(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        match self.files.disk.link(from, to) {
            Ok(()) => self.written.push(to.to_owned()),
            Err(_) => self.copy(from, to)?,
        }
        Ok(())
    }

    /// A file system serves syncs that wait at the same time with one write to its journal.
    pub fn sync(mut self) -> io::Result<()> {
        let disk = &self.files.disk;
        let files = map_on_threads(&self.written, Threads::UpTo(SYNCS_AT_ONCE), |path| {
            disk.open(path, false)?.sync()
        });
        files.into_iter().collect::<io::Result<()>>()?;
        self.dirs.sort();
        self.dirs.dedup();
        map_on_threads(&self.dirs, Threads::UpTo(SYNCS_AT_ONCE), |dir| disk.sync_dir(dir))
            .into_iter()
            .collect()
    }
}
