//! Copying a log while it is in use. Sealed segments never change, so a copy shares their files.

use std::io;
use std::path::Path;

use super::arrivals::{ARRIVALS_FILE, shift};
use super::checkpoint::CHECKPOINT_FILE;
use super::draft::Draft;
use super::files::Files;
use super::log::{Isolation, Log};
use super::retention::START_OFFSET_FILE;
use super::segment::base_offset_of;
use crate::common::limits::SNAPSHOT_COPY_BYTES_MAX;

impl Log {
    /// Seals the newest segment, so that everything written so far can be shared or compacted.
    pub fn seal(&mut self) -> io::Result<()> {
        match self.segments.last() {
            Some(newest) if newest.summary.size_bytes > 0 => self.start_segment()?,
            _ => self.compacted.held_from = None,
        }
        Ok(())
    }

    /// Equal for two logs that give their readers the same, however they are cut into segments.
    pub fn fingerprint(&self) -> [u64; 6] {
        let summaries = || self.segments.iter().map(|segment| &segment.summary);
        // A copy does not share a small newest segment, so that can be damaged in only one of the two.
        let unshared = self.segments.last().filter(|one| one.summary.size_bytes <= SNAPSHOT_COPY_BYTES_MAX);
        let is_damaged = unshared.is_some_and(|segment| self.check_of(segment).run_again().is_err());
        [
            (self.failure.is_some() || is_damaged).into(),
            self.start_offset as u64,
            self.end_offset as u64,
            self.visible_end(Isolation::Committed) as u64,
            summaries().fold(0, |sum, summary| summary.checksums.records.wrapping_add(sum)),
            summaries().map(|summary| summary.aborted_entries).sum(),
        ]
    }

    /// Makes `dir` a log with the same records. It remembers only producers with an open
    /// transaction, since the others will have moved on by the time that it is opened.
    pub fn copy_to(&mut self, dir: &Path, draft: &mut Draft<'_>) -> io::Result<()> {
        if let Some(failure) = &self.failure {
            return Err(io::Error::other(failure.clone()));
        }
        if self.end_offset == 0 {
            return Ok(());
        }
        let newest = self.segments.last().map(|newest| newest.summary);
        if let Some(newest) = newest.filter(|newest| newest.size_bytes > SNAPSHOT_COPY_BYTES_MAX) {
            let held_from = self.compacted.held_from.unwrap_or(newest.base_offset);
            self.seal()?;
            self.compacted.held_from = Some(held_from);
        }
        draft.create_dir(dir)?;
        // Or, after power loss, this log could take a shared segment for its newest, and write to it.
        draft.include_dir(&self.dir);
        let newest = self.segments.last().map(|newest| newest.summary.base_offset);
        for segment in &mut self.segments {
            segment.cut_torn_tail()?;
            segment.write_indexes()?;
            for file in segment.files() {
                copy_file(&file.path, dir, newest, draft)?;
            }
        }
        self.arrivals.index.write_pending()?;
        copy_file(&self.arrivals.index.file.path, dir, newest, draft)?;
        let mut checkpoint = self.checkpoint();
        checkpoint.producers.forget_silent_since(i64::MAX);
        draft.write_json(&dir.join(CHECKPOINT_FILE), &checkpoint)?;
        draft.write_json(&dir.join(START_OFFSET_FILE), &self.start_offset)
    }
}

/// Copies a folder that [`Log::copy_to`] made. Its records count as having arrived `later_ms` later.
pub fn copy_log(
    files: &Files,
    from: &Path,
    to: &Path,
    later_ms: i64,
    draft: &mut Draft<'_>,
) -> io::Result<()> {
    draft.create_dir(to)?;
    let mut names = files.disk.list(from)?;
    let newest = names.iter().filter_map(|name| base_offset_of(name)).max();
    // A file that is newer than the checkpoint counts as changed.
    names.sort_by_key(|name| name == CHECKPOINT_FILE);
    for name in names {
        match name.as_str() {
            ARRIVALS_FILE => draft.write(
                &to.join(&name),
                &shift(&files.read(&from.join(&name))?.unwrap_or_default(), later_ms),
            )?,
            _ => copy_file(&from.join(name), to, newest, draft)?,
        }
    }
    Ok(())
}

/// The `newest` segment gets written to, and indexes are rebuilt in place, so neither is shared.
fn copy_file(path: &Path, dir: &Path, newest: Option<i64>, draft: &mut Draft<'_>) -> io::Result<()> {
    let name = path.file_name().unwrap_or_default();
    match super::files::found(draft.files.disk.stat(path))? {
        None => Ok(()),
        Some(_) if base_offset_of(&name.to_string_lossy()).is_some_and(|base| Some(base) != newest) => {
            draft.share(path, &dir.join(name))
        }
        Some(_) => draft.copy(path, &dir.join(name)),
    }
}
