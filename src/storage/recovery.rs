//! Opening a log: trust the checkpoint, verify what came after it, and cut a torn tail.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::arrivals::Arrivals;
use super::checkpoint::{CHECKPOINT_FILE, Checkpoint, Progress};
use super::cursor::{Cursor, SCAN_READ_AHEAD, damage};
use super::draft::Draft;
use super::files::{Files, found};
use super::log::{Log, SegmentRules};
use super::retention::START_OFFSET_FILE;
use super::segment::{Segment, Summary, base_offset_of};
use crate::wire::batch::BatchHeader;
use crate::wire::marker::Outcome;

impl Log {
    pub fn open(files: &Arc<Files>, dir: PathBuf, rules: &SegmentRules, now_ms: i64) -> io::Result<Self> {
        let mut log = Self::empty(files, dir);
        let Some(mut names) = found(files.disk.list(&log.dir))? else { return Ok(log) };
        if log.finish_swap(&names)? {
            names = files.disk.list(&log.dir)?;
        }
        let mut base_offsets: Vec<i64> = names.iter().filter_map(|name| base_offset_of(name)).collect();
        base_offsets.sort_unstable();

        let stored_start: i64 = files.read_json(&log.dir.join(START_OFFSET_FILE))?.unwrap_or(0);
        log.start_offset = stored_start.max(base_offsets.first().copied().unwrap_or(0));
        let checkpoint = log.usable_checkpoint(&base_offsets)?;
        log.producers = checkpoint.producers;
        log.compacted = checkpoint.compacted;
        log.progress = Progress {
            synced_offset: checkpoint.end_offset,
            checkpoint_offset: checkpoint.end_offset,
            ..Default::default()
        };

        for (at, &base_offset) in base_offsets.iter().enumerate() {
            let known = checkpoint.segments.iter().find(|summary| summary.base_offset == base_offset);
            let summary = known.copied().unwrap_or(Summary::empty(base_offset));
            if !log.recover_segment(summary, &base_offsets[at + 1..], rules, now_ms)? {
                break;
            }
        }
        log.end_offset = log.end_offset.max(log.start_offset);
        log.remove_spent_segments()?;

        log.arrivals = Arrivals::open(files, &log.dir, log.end_offset)?;
        let has_unchecked = log.end_offset > checkpoint.end_offset;
        if let Some(newest) = log.segments.last().filter(|_| has_unchecked || log.arrivals.index.len() == 0) {
            log.arrivals.cover(checkpoint.end_offset, newest.log.modified_ms()?.min(now_ms))?;
            log.progress.has_new_files = true;
        }
        Ok(log)
    }

    /// An empty checkpoint, which makes recovery read everything, unless the files bear it out.
    fn usable_checkpoint(&self, base_offsets: &[i64]) -> io::Result<Checkpoint> {
        let path = self.dir.join(CHECKPOINT_FILE);
        let checkpoint: Checkpoint = match self.files.read_json(&path) {
            Ok(checkpoint) => checkpoint.unwrap_or_default(),
            Err(error) => {
                tracing::warn!("reading the whole log again: {error}");
                Checkpoint::default()
            }
        };
        for summary in checkpoint.segments.iter().filter(|summary| summary.next_offset > self.start_offset) {
            let segment = Segment::new(&self.files, &self.dir, *summary);
            let is_intact = base_offsets.binary_search(&summary.base_offset).is_ok()
                && segment.log.size_bytes()? >= summary.size_bytes
                && segment.has_whole_indexes()?;
            if !is_intact {
                tracing::warn!(
                    "{} or its index has changed; reading the whole log again",
                    segment.log.path.display()
                );
                // Left in place, it could come to match files that have since been written anew.
                self.files.disk.remove_file(&path)?;
                return Ok(Checkpoint::default());
            }
        }
        Ok(checkpoint)
    }

    /// Reads on from where `summary` ends. Returns whether the `later` segments can follow.
    fn recover_segment(
        &mut self,
        summary: Summary,
        later: &[i64],
        rules: &SegmentRules,
        now_ms: i64,
    ) -> io::Result<bool> {
        let mut segment = Segment::new(&self.files, &self.dir, summary);
        let file_bytes = segment.log.size_bytes()?;
        let mut cursor = Cursor::new(segment.log.clone(), summary.size_bytes, file_bytes, SCAN_READ_AHEAD);
        let fault = loop {
            match next_sound_batch(&mut cursor, segment.summary.next_offset) {
                Ok(Some((header, outcome))) => {
                    segment.account(&header, rules.index_interval_bytes);
                    if header.base_offset >= self.progress.checkpoint_offset
                        && let Some(aborted) = self.producers.record(&header, outcome, now_ms)
                    {
                        segment.index_aborted(aborted);
                    }
                }
                Ok(None) => break None,
                Err(error) if error.kind() == io::ErrorKind::InvalidData => break Some(error),
                Err(error) => return Err(error),
            }
        };
        // Power loss can end a segment early on a batch's edge, yet spare the ones after it.
        // Compaction leaves no such gap: it keeps the last batch of a segment, if only as a header.
        let is_unchecked = segment.summary.next_offset >= self.progress.checkpoint_offset;
        let ends_early =
            later.first().is_some_and(|&next| next > segment.summary.next_offset.max(self.start_offset));
        let fault =
            fault.or_else(|| (is_unchecked && ends_early).then(|| damage("records are missing after it")));
        // Damage among deleted records concerns nobody.
        let is_spent = later.first().is_some_and(|&next| next <= self.start_offset);
        let fault = fault.filter(|_| !is_spent);
        if let Some(fault) = &fault {
            self.cut(&segment, file_bytes, later, fault)?;
        }
        if segment.summary != summary {
            segment.summary.note_written(segment.log.modified_ms()?.min(now_ms));
            if !later.is_empty() {
                segment.index_max_timestamp();
            }
            segment.write_indexes()?;
        }
        self.end_offset = segment.summary.next_offset;
        self.segments.push(segment);
        Ok(fault.is_none())
    }

    /// Ends the log at the last sound batch. What follows is kept beside it, never deleted:
    /// it may be more than the half-written batch that a kill leaves.
    fn cut(&self, segment: &Segment, file_bytes: u64, later: &[i64], fault: &io::Error) -> io::Result<()> {
        let sound_bytes = segment.summary.size_bytes;
        let (path, kept_in) = (&segment.log.path, self.files.name_for_damage(&segment.log.path));
        if later.is_empty() {
            let mut tail = vec![0; (file_bytes - sound_bytes) as usize];
            segment.log.read_exact_at(&mut tail, sound_bytes)?;
            self.files.replace(&kept_in, &tail)?;
            segment.log.truncate(sound_bytes)?;
        } else {
            // A snapshot may share a sealed file, so it is set aside whole and its sound part copied.
            let (mut draft, copy) = (Draft::new(&self.files), path.with_added_extension("tmp"));
            found(self.files.disk.remove_file(&copy))?;
            draft.copy_front(path, &copy, sound_bytes)?;
            draft.share(path, &kept_in)?;
            draft.sync()?;
            segment.log.close();
            self.files.disk.rename(&copy, path)?;
        }
        for &base_offset in later.iter().rev() {
            let orphan = Segment::new(&self.files, &self.dir, Summary::empty(base_offset));
            self.files.disk.rename(&orphan.log.path, &self.files.name_for_damage(&orphan.log.path))?;
            orphan.remove()?;
        }
        tracing::warn!(
            "the log now ends at offset {}, because {fault}; {} bytes are kept in {}, and {} later segments set aside",
            segment.summary.next_offset,
            file_bytes - sound_bytes,
            kept_in.display(),
            later.len()
        );
        Ok(())
    }
}

fn next_sound_batch(
    cursor: &mut Cursor,
    next_offset: i64,
) -> io::Result<Option<(BatchHeader, Option<Outcome>)>> {
    let Some(header) = cursor.header()? else { return Ok(None) };
    let outcome = Outcome::of(&cursor.batch(&header)?);
    // The checksum does not cover the offset.
    if !(next_offset..=next_offset.saturating_add(i32::MAX.into())).contains(&header.base_offset) {
        return Err(damage("a record batch is out of order"));
    }
    cursor.skip(&header);
    Ok(Some((header, outcome)))
}
