//! Compaction: sealed segments are rewritten with only the latest record of each key.
//!
//! Compaction learns the keys of the records that are new since last time, filters every segment up
//! to there into a draft, and swaps each draft in. The log is locked only to plan and to swap.

mod filter;
mod keys;
mod swap;
#[cfg(test)]
mod tests;

use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::check::SegmentCheck;
use super::cursor::{Cursor, SCAN_READ_AHEAD};
use super::files::LazyFile;
use super::log::{Isolation, Log, SegmentRules};
use super::segment::{Segment, Summary};
use crate::common::wire::batch::Batch;
use filter::{AbortedSpans, Filtered, RecordFilter};
use keys::Keys;

#[derive(Debug, Clone, Copy)]
pub struct CompactionRules {
    pub dirty_ratio_min: f64,
    pub lag_min_ms: i64,
    pub lag_max_ms: i64,
    pub delete_retention_ms: i64,
    /// Tombstones and markers go this much before their time.
    pub ahead_ms: i64,
    /// More keys than this go to a file.
    pub keys_max: usize,
    pub segments: SegmentRules,
}

/// How far compaction has come. Losing this costs only work.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Compacted {
    /// Before this offset, no key occurs twice.
    end_offset: i64,
    /// When the first tombstone or marker may go.
    next_horizon_ms: Option<i64>,
    /// The segments from this offset on were sealed only so that snapshots could share them. Compaction
    /// treats them as one newest segment, so that saving a snapshot removes no record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_from: Option<i64>,
}

/// A log that others use while it is compacted. Any error ends the compaction.
pub trait SharedLog {
    fn inspect<T>(&self, look: impl FnOnce(&Log) -> io::Result<T>) -> io::Result<T>;
    /// Runs `change` between two syncs, and while no other is under way.
    fn change<T>(&self, change: impl FnOnce(&mut Log) -> io::Result<T>) -> io::Result<T>;
    /// Asked before each batch.
    fn check_wanted(&self) -> io::Result<()>;
}

/// Compacts `shared` if that is due, and says whether it was. Only one call may run per log.
pub fn compact(shared: &impl SharedLog, rules: &CompactionRules, now_ms: i64) -> io::Result<bool> {
    if shared
        .inspect(|log| Ok(log.segments.last().is_some_and(|newest| is_overdue(newest, rules, now_ms))))?
    {
        shared.change(Log::start_segment)?;
    }
    let Some(sources) = shared.inspect(|log| Ok(log.due_sources(rules, now_ms)))? else { return Ok(false) };
    compact_sources(shared, sources, rules, now_ms).map(|()| true)
}

fn is_overdue(segment: &Segment, rules: &CompactionRules, now_ms: i64) -> bool {
    segment.summary.oldest_ms().is_some_and(|ms| ms < now_ms.saturating_sub(rules.lag_max_ms))
}

/// A sealed segment, readable without the log's lock.
struct Source {
    summary: Summary,
    file: Arc<LazyFile>,
}

impl Source {
    /// Calls `visit` with each batch from `offset` on, until it returns false.
    fn walk(
        &self,
        shared: &impl SharedLog,
        offset: i64,
        mut visit: impl FnMut(&Batch<'_>, &AbortedSpans) -> io::Result<bool>,
    ) -> io::Result<bool> {
        let offsets = self.summary.base_offset..self.summary.next_offset;
        let aborted = AbortedSpans::new(shared.inspect(|log| log.aborted_within(offsets))?);
        let mut cursor = Cursor::new(self.file.clone(), 0, self.summary.size_bytes, SCAN_READ_AHEAD);
        while let Some(header) = cursor.header()? {
            shared.check_wanted()?;
            if header.last_offset() >= offset && !visit(&cursor.batch(&header)?, &aborted)? {
                return Ok(false);
            }
            cursor.skip(&header);
        }
        Ok(true)
    }
}

impl Log {
    pub fn has_open_transaction_in_sealed_segment(&self) -> bool {
        self.segments
            .last()
            .is_some_and(|newest| self.visible_end(Isolation::Committed) < newest.summary.base_offset)
    }

    fn sources_before(&self, offset: i64) -> Vec<Source> {
        let sealed = self.segments.split_last().map_or(&[][..], |(_, sealed)| sealed);
        let before = sealed.iter().take_while(|segment| segment.summary.next_offset <= offset);
        before.map(|segment| Source { summary: segment.summary, file: segment.log.clone() }).collect()
    }

    /// Where the segments begin that would still be the newest one, had no snapshot sealed them.
    fn held_offset(&self, rules: &CompactionRules, now_ms: i64) -> Option<i64> {
        let from = self.compacted.held_from?;
        let held = &self.segments[self.segments.partition_point(|one| one.summary.base_offset < from)..];
        let size_bytes: u64 = held.iter().map(|segment| segment.summary.size_bytes).sum();
        let newest_ms = held.iter().filter_map(|segment| segment.summary.newest_ms()).max()?;
        let span_ms = newest_ms.saturating_sub(held[0].summary.oldest_ms()?);
        let fits = size_bytes <= rules.segments.size_bytes && span_ms <= rules.segments.span_ms;
        (fits && !is_overdue(&held[0], rules, now_ms)).then_some(from)
    }

    fn check_at(&self, offset: i64) -> Option<SegmentCheck> {
        let at = self.segments.binary_search_by_key(&offset, |segment| segment.summary.base_offset).ok()?;
        Some(self.check_of(&self.segments[at]))
    }

    /// The segments that may be compacted, if that is worth it or overdue.
    fn due_sources(&self, rules: &CompactionRules, now_ms: i64) -> Option<Vec<Source>> {
        let is_dirty = |summary: &Summary| summary.next_offset > self.compacted.end_offset;
        let dirty = || self.segments.iter().filter(|segment| is_dirty(&segment.summary));
        let too_young = dirty()
            .find(|segment| {
                rules.lag_min_ms > 0 && segment.summary.newest_ms() > Some(now_ms - rules.lag_min_ms)
            })
            .map_or(i64::MAX, |segment| segment.summary.base_offset);
        let held = self.held_offset(rules, now_ms).unwrap_or(i64::MAX);
        let sources = self.sources_before(self.visible_end(Isolation::Committed).min(too_young).min(held));

        let sizes = || sources.iter().map(|source| (source.summary.size_bytes, is_dirty(&source.summary)));
        let all_bytes: u64 = sizes().map(|(bytes, _)| bytes).sum();
        let dirty_bytes: u64 = sizes().filter(|(_, is_dirty)| *is_dirty).map(|(bytes, _)| bytes).sum();
        let is_dirty_enough = dirty_bytes > 0
            && (dirty_bytes as f64 >= rules.dirty_ratio_min * all_bytes as f64
                || dirty().any(|segment| is_overdue(segment, rules, now_ms)));
        let has_expired = self
            .compacted
            .next_horizon_ms
            .is_some_and(|horizon| horizon <= now_ms.saturating_add(rules.ahead_ms));
        (all_bytes > 0 && (is_dirty_enough || has_expired)).then_some(sources)
    }
}

fn compact_sources(
    shared: &impl SharedLog,
    sources: Vec<Source>,
    rules: &CompactionRules,
    now_ms: i64,
) -> io::Result<()> {
    // However recently they were checked: what is written from them gets new checksums.
    for source in &sources {
        shared.check_wanted()?;
        shared
            .inspect(|log| Ok(log.check_at(source.summary.base_offset)))?
            .map_or(Ok(()), |check| check.run_again())?;
    }
    let end_offset = sources.last().map_or(0, |source| source.summary.next_offset);
    let last_batches = shared.inspect(|log| {
        Ok(log.producers.summaries().filter_map(|producer| producer.last_batch_offset).collect())
    })?;
    let keys = learn_keys(shared, &sources, rules)?;
    let mut filter = RecordFilter::new(&keys, &last_batches, now_ms, rules);
    for run in runs(sources, &rules.segments) {
        if !rewrite(shared, &run, &mut filter, &rules.segments)? {
            // Retention took a segment meanwhile, so older values may remain. The next compaction removes them.
            return Ok(());
        }
    }
    shared.change(|log| {
        let held_from = log.compacted.held_from.filter(|from| *from >= end_offset);
        log.compacted = Compacted { end_offset, next_horizon_ms: filter.next_horizon_ms, held_from };
        log.progress.needs_checkpoint = true;
        Ok(())
    })
}

fn learn_keys(shared: &impl SharedLog, sources: &[Source], rules: &CompactionRules) -> io::Result<Keys> {
    let (dirty_offset, file) =
        shared.inspect(|log| Ok((log.compacted.end_offset.max(log.start_offset), log.keys_file())))?;
    let mut keys = Keys::new(file, rules.keys_max);
    for source in sources.iter().filter(|source| source.summary.next_offset > dirty_offset) {
        source.walk(shared, dirty_offset, |batch, aborted| keys.learn(batch, aborted).map(|()| true))?;
    }
    if keys.has_overflowed() {
        for source in sources.iter().filter(|source| source.summary.base_offset < dirty_offset) {
            source.walk(shared, 0, |batch, aborted| {
                let is_clean = batch.header.last_offset() < dirty_offset;
                if is_clean {
                    keys.learn(batch, aborted)?;
                }
                Ok(is_clean)
            })?;
        }
    }
    keys.finish(|| shared.check_wanted())?;
    Ok(keys)
}

/// Neighbours that fit into one segment, even if nothing is removed from them.
fn runs(sources: Vec<Source>, rules: &SegmentRules) -> Vec<Vec<Source>> {
    let mut runs: Vec<Vec<Source>> = Vec::new();
    let mut run_bytes = 0;
    for source in sources {
        run_bytes += source.summary.size_bytes;
        let is_within_reach =
            |first: &Source| source.summary.next_offset - first.summary.base_offset <= i32::MAX.into();
        match runs.last_mut() {
            Some(run) if run_bytes <= rules.size_bytes && is_within_reach(&run[0]) => run.push(source),
            _ => {
                run_bytes = source.summary.size_bytes;
                runs.push(vec![source]);
            }
        }
    }
    runs
}

/// Replaces `run` with one filtered segment. False if the log no longer holds all of it.
fn rewrite(
    shared: &impl SharedLog,
    run: &[Source],
    filter: &mut RecordFilter<'_>,
    rules: &SegmentRules,
) -> io::Result<bool> {
    let offsets = run[0].summary.base_offset..run[run.len() - 1].summary.next_offset;
    if let [source] = run {
        // Reading is cheaper than writing, and the first change ends it.
        let mut trial = filter.clone();
        let is_whole = |batch: &Batch<'_>, aborted: &AbortedSpans| {
            Ok(matches!(trial.filter_batch(batch, aborted, offsets.end)?, Filtered::Whole))
        };
        if source.walk(shared, 0, is_whole)? {
            *filter = trial;
            return Ok(true);
        }
    }
    let summaries = Vec::from_iter(run.iter().map(|source| source.summary));
    replace_segments(shared, &summaries, |draft| {
        for source in run {
            source.walk(shared, 0, |batch, aborted| {
                let filtered = filter.filter_batch(batch, aborted, offsets.end)?;
                let kept = match &filtered {
                    Filtered::Whole => batch,
                    Filtered::Changed(changed) => changed,
                    Filtered::Gone => return Ok(true),
                };
                draft.append(kept, rules.index_interval_bytes)?;
                if let Some(aborted) = aborted.ended_by(&kept.header) {
                    draft.index_aborted(aborted);
                }
                Ok(true)
            })?;
        }
        Ok(())
    })
}

/// Puts the segment that `fill` writes in the place of `old`. False if the log no longer holds them all.
pub(super) fn replace_segments(
    shared: &impl SharedLog,
    old: &[Summary],
    fill: impl FnOnce(&mut Segment) -> io::Result<()>,
) -> io::Result<bool> {
    let mut draft = shared.inspect(|log| log.new_draft(old[0].base_offset))?;
    let outcome = fill(&mut draft).and_then(|()| {
        let written = old.iter().filter_map(|summary| summary.written_ms);
        written.flat_map(|(first, last)| [first, last]).for_each(|ms| draft.summary.note_written(ms));
        draft.index_max_timestamp();
        draft.write_indexes()?;
        draft.files().into_iter().try_for_each(LazyFile::sync)?;
        shared.change(|log| log.swap_in(&draft))
    });
    // A swap that failed half-way reads the draft's indexes. The next start removes what is left.
    if shared.inspect(|log| Ok(log.has_unfinished_swap())).is_ok_and(|is_unfinished| !is_unfinished) {
        let _ = draft.remove();
    }
    outcome
}
