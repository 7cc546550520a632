//! Opening a log: trust the checkpoint, verify what came after it, and cut a torn tail.
//!
//! Past the checkpoint a fault may be power loss, so the log ends there and stays a clean prefix.
//! Before it a fault can only be damage, and costs no more than the batches that it hit.

use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::arrivals::Arrivals;
use super::checkpoint::{CHECKPOINT_FILE, Checkpoint, Progress};
use super::cursor::{Cursor, SCAN_READ_AHEAD, damage, is_damage};
use super::draft::Draft;
use super::files::{Files, LazyFile, found};
use super::log::{Log, SegmentRules};
use super::lost::{Lost, Outcomes};
use super::order::{OffsetOrder, Offsets};
use super::producers::Producers;
use super::repair::rebuilt_index;
use super::retention::START_OFFSET_FILE;
use super::salvage::Salvage;
use super::segment::{Segment, Summary, base_offset_of};
use crate::common::wire::batch::BatchError;
use crate::common::wire::marker::Outcome;

struct Recovery<'a> {
    rules: &'a SegmentRules,
    now_ms: i64,
    durable_offset: i64,
    /// From a checkpoint that no longer matches the files. Its checksums still show what has changed.
    former: &'a [Summary],
    outcomes: Outcomes,
}

impl Recovery<'_> {
    fn order(&self, segment: &Segment, later: &[i64]) -> io::Result<OffsetOrder> {
        let known =
            self.former.binary_search_by_key(&segment.summary.base_offset, |former| former.base_offset);
        // Compaction removes the checkpoint, and never touches the newest segment.
        let knows_compaction = later.is_empty() || self.durable_offset > 0;
        Ok(OffsetOrder {
            offsets: known.map_or(Ok(Offsets::Unknown), |at| Offsets::of(&segment.log, &self.former[at]))?,
            next_base: later.first().copied().unwrap_or(i64::MAX),
            gapless_from: if knows_compaction { self.durable_offset } else { i64::MAX },
        })
    }
}

impl Log {
    pub fn open(files: &Arc<Files>, dir: PathBuf, rules: &SegmentRules, now_ms: i64) -> io::Result<Self> {
        let mut log = Self::empty(files, dir);
        let Some(mut names) = found(files.disk.list(&log.dir))? else { return Ok(log) };
        if log.finish_swap(&names)? {
            names = files.disk.list(&log.dir)?;
        }
        let mut base_offsets: Vec<i64> = names.iter().filter_map(|name| base_offset_of(name)).collect();
        base_offsets.sort_unstable();

        log.start_offset = log.stored_start()?.max(base_offsets.first().copied().unwrap_or(0));
        let (checkpoint, former) = log.usable_checkpoint()?;
        let checked = former.as_ref().filter(|former| former.has_checksums);
        let recovery = Recovery {
            rules,
            now_ms,
            durable_offset: checkpoint.durable_offset(),
            former: checked.map_or(&[], |former| &former.segments),
            outcomes: checked.map(|former| log.check_indexes(former)).transpose()?.unwrap_or_default(),
        };
        log.producers = checkpoint.producers;
        log.compacted = checkpoint.compacted;
        log.progress = Progress {
            synced_offset: checkpoint.end_offset,
            checkpoint_offset: checkpoint.end_offset,
            ..Default::default()
        };

        for (at, &base_offset) in base_offsets.iter().enumerate() {
            let known = checkpoint.segments.binary_search_by_key(&base_offset, |summary| summary.base_offset);
            let summary = known.map_or(Summary::empty(base_offset), |at| checkpoint.segments[at]);
            if !log.recover_segment(summary, &base_offsets[at + 1..], &recovery)? {
                break;
            }
        }
        if base_offsets.is_empty() && log.start_offset < recovery.durable_offset {
            log.findings.push(format!("every segment in {} is missing", log.dir.display()));
            log.start_offset = recovery.durable_offset;
        }
        log.end_offset = log.end_offset.max(log.start_offset);
        log.remove_spent_segments()?;
        if let Some(former) =
            former.filter(|former| former.end_offset == log.end_offset && !log.has_lost_batches)
        {
            log.take_over(former);
        }

        log.arrivals = Arrivals::open(files, &log.dir, log.end_offset, now_ms)?;
        let has_unchecked = log.end_offset > checkpoint.end_offset;
        if let Some(newest) = log.segments.last().filter(|_| has_unchecked || log.arrivals.index.len() == 0) {
            log.arrivals.cover(checkpoint.end_offset, newest.log.modified_ms()?.min(now_ms))?;
            log.progress.has_new_files = true;
        }
        Ok(log)
    }

    fn stored_start(&mut self) -> io::Result<i64> {
        let path = self.dir.join(START_OFFSET_FILE);
        match self.files.read_json(&path) {
            Err(error) if is_damage(&error) => {
                self.files.disk.rename(&path, &self.files.name_for_damage(&path))?;
                self.findings.push(format!("deleted records may have reappeared, because of {error}"));
                Ok(0)
            }
            read => Ok(read?.unwrap_or(0)),
        }
    }

    /// The checkpoint to start from. If the stored one cannot be used, that is one that describes nothing, which
    /// makes recovery read everything, and the stored one comes second.
    fn usable_checkpoint(&mut self) -> io::Result<(Checkpoint, Option<Checkpoint>)> {
        let path = self.dir.join(CHECKPOINT_FILE);
        let checkpoint: Checkpoint = match self.files.read_json(&path) {
            Ok(checkpoint) => checkpoint.unwrap_or_default(),
            Err(error) => {
                self.findings.push(format!("the whole log was read again, because of {error}"));
                Checkpoint::default()
            }
        };
        if checkpoint.segments.is_empty() {
            return Ok((checkpoint, None));
        }
        let void = Checkpoint { once_reached: Some(checkpoint.end_offset), ..Default::default() };
        if !checkpoint.has_checksums {
            return Ok((void, Some(checkpoint)));
        }
        let written_ms = self.files.disk.stat(&path)?.modified_ms;
        for segment in self.live_segments(&checkpoint) {
            let is_sealed = segment.summary.next_offset < checkpoint.end_offset;
            if !segment.is_unchanged_since(written_ms)?
                || is_sealed && segment.log.size_bytes()? > segment.summary.size_bytes
            {
                let path_of_log = segment.log.path.display();
                tracing::info!("{path_of_log} or its index has changed; reading the whole log again");
                // Left in place, it could come to match files that have since been rewritten.
                self.files.write_json(&path, &void).or_else(|_| self.files.disk.remove_file(&path))?;
                return Ok((void, Some(checkpoint)));
            }
        }
        Ok((checkpoint, None))
    }

    fn live_segments(&self, checkpoint: &Checkpoint) -> Vec<Segment> {
        let live = checkpoint.segments.iter().filter(|summary| summary.next_offset > self.start_offset);
        live.map(|summary| Segment::new(&self.files, &self.dir, *summary)).collect()
    }

    /// Before the indexes are rebuilt: reports the damaged ones, and learns from the sound ones.
    fn check_indexes(&mut self, former: &Checkpoint) -> io::Result<Outcomes> {
        let segments = self.live_segments(former);
        for segment in &segments {
            for index in segment.index_checks() {
                if !index.is_sound()? {
                    self.findings.push(rebuilt_index(&segment.log));
                    break;
                }
            }
        }
        Outcomes::of(&segments, &former.producers)
    }

    /// Keeps what reading the same records again cannot tell.
    fn take_over(&mut self, former: Checkpoint) {
        (self.producers, self.compacted) = (former.producers, former.compacted);
        for summary in self.segments.iter_mut().map(|segment| &mut segment.summary) {
            if let Ok(at) = former.segments.binary_search_by_key(&summary.base_offset, |old| old.base_offset)
            {
                summary.written_ms = former.segments[at].written_ms;
            }
        }
    }

    /// Reads on from where `summary` ends. Returns whether the `later` segments can follow.
    fn recover_segment(
        &mut self,
        summary: Summary,
        later: &[i64],
        recovery: &Recovery<'_>,
    ) -> io::Result<bool> {
        let mut segment = Segment::new(&self.files, &self.dir, summary);
        let (order, producers) = (recovery.order(&segment, later)?, self.producers.only_open());
        let (next_base, at_front) =
            (order.next_base, (summary.size_bytes == 0).then(|| self.producers.clone()));
        let mut fault = self.scan(&mut segment, order, recovery)?;
        let reach = |segment: &Segment, log: &Self| segment.summary.next_offset.max(log.start_offset);
        let owed_offset = next_base.min(recovery.durable_offset);
        if next_base <= self.start_offset {
            // Damage among deleted records does not matter.
            fault = None;
        } else if reach(&segment, self) < owed_offset
            || fault.is_some() && next_base < recovery.durable_offset
        {
            self.salvage_in_place(&segment, (order, owed_offset), producers, recovery)?;
            // The new file may lack batches that the scan has seen. Those in a checkpoint all stay.
            if let Some(producers) = at_front {
                (self.producers, segment) = (producers, Segment::new(&self.files, &self.dir, summary));
            }
            fault = self.scan(&mut segment, OffsetOrder { offsets: Offsets::Right, ..order }, recovery)?;
        }
        // Power loss can end a segment early on a batch's edge, yet spare the ones after it.
        // Compaction leaves no such gap: it keeps the last batch of a segment, if only as a header.
        if !later.is_empty() && reach(&segment, self) < next_base {
            fault = fault.or_else(|| Some(damage("records are missing after it")));
        }
        if let Some(fault) = &fault {
            self.cut(&segment, later, fault)?;
        }
        if segment.summary != summary {
            segment.summary.note_written(segment.log.modified_ms()?.min(recovery.now_ms));
            if !later.is_empty() {
                segment.index_max_timestamp();
            }
            // On a full disk the entries wait in memory, and the log still serves.
            let _ = segment.write_indexes();
        }
        segment.log.set_suspect(false);
        self.end_offset = segment.summary.next_offset;
        self.segments.push(segment);
        Ok(fault.is_none())
    }

    /// Takes note of the sound batches that follow the segment's summary. Returns what ends them early.
    fn scan(
        &mut self,
        segment: &mut Segment,
        order: OffsetOrder,
        recovery: &Recovery<'_>,
    ) -> io::Result<Option<io::Error>> {
        let (position, file_bytes) = (segment.summary.size_bytes, segment.log.size_bytes()?);
        let mut cursor = Cursor::new(segment.log.clone(), position, file_bytes, SCAN_READ_AHEAD);
        loop {
            let (header, outcome) = match order.next_sound(&mut cursor, segment.summary.next_offset) {
                Ok(Some(batch)) => (batch.header, Outcome::of(&batch)),
                Ok(None) => return Ok(None),
                Err(error) if is_damage(&error) => return Ok(Some(error)),
                Err(error) => return Err(error),
            };
            cursor.skip(&header);
            segment.account(&header, recovery.rules.index_interval_bytes);
            if header.base_offset >= self.progress.checkpoint_offset
                && let Some(aborted) = self.producers.record(&header, outcome, recovery.now_ms)
            {
                segment.index_aborted(aborted);
            }
        }
    }

    fn salvage_in_place(
        &mut self,
        segment: &Segment,
        (order, owed_offset): (OffsetOrder, i64),
        producers: Producers,
        recovery: &Recovery<'_>,
    ) -> io::Result<()> {
        let (file, mut draft) = (&segment.log, self.new_draft(segment.summary.base_offset)?);
        let salvage = Salvage {
            files: &self.files,
            file,
            rules: recovery.rules,
            order,
            owed_offset,
            outcomes: &recovery.outcomes,
        };
        let salvaged = salvage.run(&mut draft, producers).and_then(|finding| {
            draft.log.sync()?;
            file.close();
            self.files.disk.rename(&draft.log.path, &file.path)?;
            self.files.disk.sync_dir(&self.dir).map(|()| finding)
        });
        let _ = draft.remove();
        self.findings.extend(salvaged?);
        self.has_lost_batches = true;
        Ok(())
    }

    /// Ends the log at the last sound batch. What follows is kept beside it, never deleted:
    /// it may be more than the half-written batch that a kill leaves.
    fn cut(&mut self, segment: &Segment, later: &[i64], fault: &io::Error) -> io::Result<()> {
        let (sound_bytes, file_bytes) = (segment.summary.size_bytes, segment.log.size_bytes()?);
        let (path, kept_in) = (&segment.log.path, self.files.name_for_damage(&segment.log.path));
        // Half a batch is what any kill may leave, and nobody was told that it was stored.
        let is_torn =
            later.is_empty() && is_cut_short(fault) && !holds_batch(&segment.log, sound_bytes..file_bytes)?;
        if later.is_empty() {
            let mut draft = Draft::new(&self.files);
            draft.copy_part(path, &kept_in, sound_bytes..file_bytes)?;
            draft.sync()?;
            self.files.sync_parent(path)?;
            segment.log.truncate(sound_bytes)?;
        } else {
            // A snapshot may share a sealed file, so it is set aside whole and its sound part copied.
            let (mut draft, copy) = (Draft::new(&self.files), path.with_added_extension("tmp"));
            found(self.files.disk.remove_file(&copy))?;
            draft.copy_part(path, &copy, 0..sound_bytes)?;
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
        let finding = format!(
            "the log now ends at offset {}, because {fault}; {} bytes are kept in {}, and {} later \
             segments were set aside",
            segment.summary.next_offset,
            file_bytes - sound_bytes,
            kept_in.display(),
            later.len()
        );
        if is_torn {
            tracing::warn!("{finding}");
        } else {
            self.findings.push(finding);
            self.has_lost_batches = true;
        }
        self.progress.needs_checkpoint = true;
        Ok(())
    }
}

fn is_cut_short(fault: &io::Error) -> bool {
    matches!(fault.get_ref().and_then(|cause| cause.downcast_ref()), Some(BatchError::Truncated))
}

/// A damaged length can make whole batches look like half of one.
fn holds_batch(file: &Arc<LazyFile>, place: Range<u64>) -> io::Result<bool> {
    let mut cursor = Cursor::new(file.clone(), place.start, place.end, SCAN_READ_AHEAD);
    while cursor.position < place.end {
        cursor.skip_damage()?;
        if cursor.header().ok().flatten().is_some_and(|header| cursor.batch(&header).is_ok()) {
            return Ok(true);
        }
    }
    Ok(!matches!(Lost::identify(file, place)?, Lost::Unknown))
}
