//! Getting a log onto the disk, and recording how far that went so that recovery can start there.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::compaction::Compacted;
use super::files::{Files, LazyFile};
use super::log::Log;
use super::producers::Producers;
use super::segment::Summary;
use crate::limits::{CHECKPOINT_BYTES, CHECKPOINT_INTERVAL_MS};

pub const CHECKPOINT_FILE: &str = "checkpoint.json";

/// Everything it describes was on the disk before it was written.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    pub end_offset: i64,
    pub segments: Vec<Summary>,
    pub producers: Producers,
    pub compacted: Compacted,
}

/// How far a log has been synced and checkpointed.
#[derive(Debug, Default)]
pub struct Progress {
    pub synced_offset: i64,
    pub checkpoint_offset: i64,
    pub checkpoint_ms: i64,
    pub bytes_since_checkpoint: u64,
    pub has_new_files: bool,
    /// Compaction has changed what the checkpoint describes.
    pub needs_checkpoint: bool,
}

/// Disk waits, taken out of the log so that they happen without its lock.
pub struct SyncJob {
    files: Arc<Files>,
    dir: PathBuf,
    to_sync: Vec<Arc<LazyFile>>,
    has_new_files: bool,
    end_offset: i64,
    newest_segment: Option<i64>,
    checkpoint: Option<Checkpoint>,
}

impl SyncJob {
    pub fn run(&self) -> io::Result<()> {
        self.to_sync.iter().try_for_each(LazyFile::sync)?;
        if self.has_new_files {
            self.files.disk.sync_dir(&self.dir)?;
            self.files.sync_parent(&self.dir)?;
        }
        match &self.checkpoint {
            Some(checkpoint) => self.files.write_json(&self.dir.join(CHECKPOINT_FILE), checkpoint),
            None => Ok(()),
        }
    }
}

impl Log {
    pub fn unsynced_records(&self) -> i64 {
        self.end_offset - self.progress.synced_offset
    }

    /// What there is to sync, with a checkpoint if one is due or the log is `closing`.
    pub fn begin_sync(&mut self, now_ms: i64, closing: bool) -> io::Result<Option<SyncJob>> {
        let progress = &self.progress;
        let wants_checkpoint = progress.needs_checkpoint
            || progress.checkpoint_offset < self.end_offset
                && (closing
                    || progress.bytes_since_checkpoint >= CHECKPOINT_BYTES
                    || now_ms.abs_diff(progress.checkpoint_ms) >= CHECKPOINT_INTERVAL_MS as u64);
        if !wants_checkpoint && self.unsynced_records() == 0 {
            return Ok(None);
        }
        let mut to_sync = Vec::new();
        let mut checkpoint = None;
        if wants_checkpoint {
            for segment in self.segments.iter_mut() {
                // A segment sealed right at the checkpoint has since gained a last time entry.
                if segment.summary.next_offset >= self.progress.checkpoint_offset {
                    segment.write_indexes()?;
                    to_sync.extend(segment.files().map(Arc::clone));
                }
            }
            to_sync.push(self.arrivals.index.file.clone());
            checkpoint = Some(Checkpoint {
                end_offset: self.end_offset,
                segments: self.segments.iter().map(|segment| segment.summary).collect(),
                producers: self.producers.clone(),
                compacted: self.compacted,
            });
            self.progress.checkpoint_ms = now_ms;
            self.progress.bytes_since_checkpoint = 0;
        } else {
            let unsynced = self
                .segments
                .iter()
                .rev()
                .take_while(|segment| segment.summary.next_offset > self.progress.synced_offset);
            to_sync.extend(unsynced.map(|segment| segment.log.clone()));
            to_sync.reverse();
        }
        Ok(Some(SyncJob {
            files: self.files.clone(),
            dir: self.dir.clone(),
            to_sync,
            has_new_files: self.progress.has_new_files,
            end_offset: self.end_offset,
            newest_segment: self.newest_segment(),
            checkpoint,
        }))
    }

    /// Call once the job has run without an error.
    pub fn finish_sync(&mut self, job: &SyncJob) {
        self.progress.synced_offset = self.progress.synced_offset.max(job.end_offset);
        self.progress.has_new_files &= job.newest_segment != self.newest_segment();
        if job.checkpoint.is_some() {
            self.progress.checkpoint_offset = job.end_offset;
            self.progress.needs_checkpoint = false;
        }
    }

    fn newest_segment(&self) -> Option<i64> {
        self.segments.last().map(|segment| segment.summary.base_offset)
    }
}
