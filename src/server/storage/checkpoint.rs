//! Getting a log onto the disk, and recording how far that went so that recovery can start there.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::compaction::Compacted;
use super::files::{Files, LazyFile};
use super::log::Log;
use super::producers::Producers;
use super::segment::{Segment, Summary};
use crate::common::limits::{CHECKPOINT_BYTES, CHECKPOINT_INTERVAL_MS};

pub const CHECKPOINT_FILE: &str = "checkpoint.json";

/// Everything it describes was on the disk before it was written.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    pub end_offset: i64,
    pub segments: Vec<Summary>,
    pub producers: Producers,
    pub compacted: Compacted,
    /// Those of format 1 have none for their segments.
    #[serde(default)]
    pub has_checksums: bool,
    /// In a checkpoint that describes nothing: how far the one that it replaced had come.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub once_reached: Option<i64>,
}

impl Checkpoint {
    /// No power loss can have taken a record before this offset.
    pub fn durable_offset(&self) -> i64 {
        self.end_offset.max(self.once_reached.unwrap_or(0))
    }
}

/// How far a log has been synced and checkpointed.
#[derive(Debug, Default)]
pub struct Progress {
    pub synced_offset: i64,
    pub checkpoint_offset: i64,
    pub checkpoint_ms: i64,
    pub bytes_since_checkpoint: u64,
    pub has_new_files: bool,
    /// Segments have been sealed or rewritten since the checkpoint.
    pub needs_checkpoint: bool,
}

/// Disk waits, taken out of the log so that they happen without its lock.
pub struct SyncJob {
    files: Arc<Files>,
    dir: PathBuf,
    logs: Vec<Arc<LazyFile>>,
    has_new_files: bool,
    end_offset: i64,
    newest_segment: Option<i64>,
    checkpoint: Option<CheckpointJob>,
}

struct CheckpointJob {
    indexes: Vec<Arc<LazyFile>>,
    checkpoint: Checkpoint,
}

/// A checkpoint needs room on the disk, and records must get there without it.
fn skip_if_failed<T>(step: io::Result<T>) -> Option<T> {
    step.inspect_err(|error| {
        crate::common::logging::log_rarely!(warn, "a checkpoint failed, and will be tried again: {error}")
    })
    .ok()
}

impl SyncJob {
    pub fn run(&mut self) -> io::Result<()> {
        self.logs.iter().try_for_each(LazyFile::sync)?;
        if self.has_new_files {
            // A topic's first record may also have made the topic's folder.
            self.dir.ancestors().take(3).try_for_each(|dir| self.files.disk.sync_dir(dir))?;
        }
        self.checkpoint.take_if(|job| {
            let synced = job.indexes.iter().try_for_each(LazyFile::sync);
            let path = self.dir.join(CHECKPOINT_FILE);
            skip_if_failed(synced.and_then(|()| self.files.write_json(&path, &job.checkpoint))).is_none()
        });
        Ok(())
    }
}

impl Log {
    pub fn unsynced_records(&self) -> i64 {
        self.end_offset - self.progress.synced_offset
    }

    /// What a start would read again.
    pub fn unchecked_bytes(&self) -> u64 {
        self.progress.bytes_since_checkpoint
    }

    fn wants_checkpoint(&self, now_ms: i64, is_urgent: bool) -> bool {
        let progress = &self.progress;
        progress.needs_checkpoint
            || progress.checkpoint_offset < self.end_offset
                && (is_urgent
                    || progress.bytes_since_checkpoint >= CHECKPOINT_BYTES
                    || now_ms.abs_diff(progress.checkpoint_ms) >= CHECKPOINT_INTERVAL_MS as u64)
    }

    pub fn wants_sync(&self, now_ms: i64, checkpoints: bool) -> bool {
        self.unsynced_records() != 0 || self.wants_checkpoint(now_ms, checkpoints)
    }

    /// What there is to sync, with a checkpoint if one is due or the caller `checkpoints` in any case.
    pub fn begin_sync(&mut self, now_ms: i64, checkpoints: bool) -> io::Result<Option<SyncJob>> {
        if !self.wants_sync(now_ms, checkpoints) {
            return Ok(None);
        }
        let wants_checkpoint = self.wants_checkpoint(now_ms, checkpoints);
        let unsynced =
            self.segments.iter().filter(|segment| segment.summary.next_offset > self.progress.synced_offset);
        let logs = unsynced.map(|segment| segment.log.clone()).collect();
        let checkpoint = wants_checkpoint.then(|| self.begin_checkpoint(now_ms)).and_then(skip_if_failed);
        Ok(Some(SyncJob {
            files: self.files.clone(),
            dir: self.dir.clone(),
            logs,
            has_new_files: self.progress.has_new_files,
            end_offset: self.end_offset,
            newest_segment: self.newest_segment(),
            checkpoint,
        }))
    }

    fn begin_checkpoint(&mut self, now_ms: i64) -> io::Result<CheckpointJob> {
        let mut indexes = vec![self.arrivals.index.file.clone()];
        // A segment sealed right at the checkpoint has since gained a last time entry.
        let is_touched =
            |segment: &&mut Segment| segment.summary.next_offset >= self.progress.checkpoint_offset;
        for segment in self.segments.iter_mut().filter(is_touched) {
            segment.write_indexes()?;
            indexes.extend(segment.filled_indexes().cloned());
        }
        self.progress.checkpoint_ms = now_ms;
        self.progress.bytes_since_checkpoint = 0;
        Ok(CheckpointJob { indexes, checkpoint: self.checkpoint() })
    }

    pub(super) fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            end_offset: self.end_offset,
            segments: self.segments.iter().map(|segment| segment.summary).collect(),
            producers: self.producers.clone(),
            compacted: self.compacted,
            has_checksums: true,
            once_reached: None,
        }
    }

    /// Call once the job has run without an error.
    pub fn finish_sync(&mut self, job: &SyncJob) {
        self.progress.synced_offset = self.progress.synced_offset.max(job.end_offset);
        let has_rolled = job.newest_segment != self.newest_segment();
        self.progress.has_new_files &= has_rolled;
        if job.checkpoint.is_some() {
            self.progress.checkpoint_offset = job.end_offset;
            self.progress.needs_checkpoint = has_rolled;
        }
    }

    fn newest_segment(&self) -> Option<i64> {
        self.segments.last().map(|segment| segment.summary.base_offset)
    }
}
