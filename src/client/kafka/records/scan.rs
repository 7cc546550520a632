//! Reading all of a span at full speed: one thread fetches, several open the chunks, and their
//! results come back in the order fetched. Memory does not grow with the topic.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Instant;

use super::IsCancelled;
use super::chunk::Chunk;
use super::cursor::Cursor;
use super::fetch_size::{FetchSize, SHARES_PER_REPLY};
use super::fetcher::{Fetcher, Isolation, OffsetRanges};
use super::gaps::{Gaps, Reading};
use super::record::RecordRef;
use crate::client::error::ClusterError;
use crate::client::kafka::Cluster;
use crate::common::limits::{FETCH_REPLY_BYTES, SCAN_THREADS_MAX};

/// Enough for a thread to finish an ordinary fetch while it is another's turn.
const PARTS_WAITING: usize = 6;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Progress {
    /// Counted in offsets, because the number of records is not known beforehand. There may be fewer
    /// records.
    pub done: u64,
    pub total: u64,
    /// As fetched, so before decompression.
    pub bytes: u64,
}

impl Progress {
    pub fn is_complete(&self) -> bool {
        self.done >= self.total
    }

    pub fn share(&self) -> f32 {
        if self.total == 0 { 0.0 } else { (self.done as f64 / self.total as f64) as f32 }
    }
}

struct Report<T> {
    part: Result<T, ClusterError>,
    /// On a fetch's last part: its offsets, bytes and gaps.
    ends_fetch_of: Option<(u64, u64, Gaps)>,
}

fn open_all<T: Default>(
    fetches: &Receiver<Vec<Chunk>>,
    mut open: impl FnMut(&[RecordRef<'_>]) -> Result<T, ClusterError>,
    reports: &SyncSender<Report<T>>,
) {
    let mut hand_on = |records: &[RecordRef<'_>]| {
        let report = Report { part: Ok(open(records)?), ends_fetch_of: None };
        reports.send(report).map_err(|_| ClusterError::unanswered())
    };
    for chunks in fetches {
        let mut gaps = Gaps::default();
        let opened = chunks
            .iter()
            .try_for_each(|chunk| chunk.visit(&mut hand_on).map(|left_out| gaps.merge(left_out.into_gaps())));
        let offsets = chunks.iter().map(|chunk| (chunk.offsets.end - chunk.offsets.start) as u64).sum();
        let bytes = chunks.iter().map(|chunk| chunk.size_bytes() as u64).sum();
        let report =
            Report { part: opened.map(|()| T::default()), ends_fetch_of: Some((offsets, bytes, gaps)) };
        if reports.send(report).is_err() {
            return;
        }
    }
}

/// So that the threads share a large round, and few rounds wait in their queues.
fn in_groups(chunks: Vec<Chunk>) -> impl Iterator<Item = Vec<Chunk>> {
    let mut chunks = chunks.into_iter().peekable();
    std::iter::from_fn(move || {
        let (mut group, mut bytes) = (Vec::new(), 0);
        while let Some(chunk) =
            chunks.next_if(|next| bytes == 0 || bytes + next.size_bytes() <= 2 * FETCH_REPLY_BYTES)
        {
            bytes += chunk.size_bytes();
            group.push(chunk);
        }
        (!group.is_empty()).then_some(group)
    })
}

impl Cluster {
    /// Each thread calls `opener` for a function that turns each group of records into a part for `take`. A
    /// forward cursor yields each partition in offset order, and a backward cursor yields later ranges
    /// first. Returns the progress, which is short of the total only if the scan was cancelled.
    pub fn scan<T: Send + Default, O: FnMut(&[RecordRef<'_>]) -> Result<T, ClusterError>>(
        &self,
        cursor: &Cursor,
        opener: impl Fn() -> O + Sync,
        mut take: impl FnMut(T, Progress) -> Result<(), ClusterError>,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Reading<Progress>, ClusterError> {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(SCAN_THREADS_MAX);
        let has_ended = AtomicBool::new(false);
        let must_stop = || has_ended.load(Ordering::Relaxed) || is_cancelled();
        std::thread::scope(|scope| {
            let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
            for _ in 0..threads {
                let ((input, fetches), (report, output)) = (sync_channel(1), sync_channel(PARTS_WAITING));
                let opener = &opener;
                scope.spawn(move || open_all(&fetches, opener(), &report));
                inputs.push(input);
                outputs.push(output);
            }
            let must_stop = &must_stop;
            let fetching = scope.spawn(move || self.fetch_all(cursor, &inputs, must_stop));

            let mut progress = Progress { total: cursor.offset_count(), ..Progress::default() };
            let (mut outcome, mut turn, mut gaps) = (Ok(()), 0, cursor.gaps.clone());
            while outcome.is_ok()
                && let Ok(report) = outputs[turn % threads].recv()
                && !is_cancelled()
            {
                if let Some((offsets, bytes, more)) = report.ends_fetch_of {
                    gaps.merge(more);
                    (progress.done, progress.bytes, turn) =
                        (progress.done + offsets, progress.bytes + bytes, turn + 1);
                }
                outcome = report.part.and_then(|part| take(part, progress));
            }
            has_ended.store(true, Ordering::Relaxed);
            drop(outputs);
            let fetched = fetching.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            gaps.merge(outcome.and(fetched)?);
            Ok(Reading::new(progress, gaps))
        })
    }

    fn fetch_all(
        &self,
        cursor: &Cursor,
        openers: &[SyncSender<Vec<Chunk>>],
        must_stop: IsCancelled<'_>,
    ) -> Result<Gaps, ClusterError> {
        /// Small at first, so that the newest hits come at once.
        const FIRST_STRETCH_OFFSETS: i64 = 5_000;
        let mut fetcher = Fetcher::new(self, cursor, Isolation::Decided, must_stop);
        let (mut unread, mut openers) = (cursor.unread.clone(), openers.iter().cycle());
        let mut size = FetchSize::default();
        let mut width = if cursor.is_backwards { FIRST_STRETCH_OFFSETS } else { i64::MAX };
        while unread.values().any(|offsets| !offsets.is_empty()) {
            let mut wants = OffsetRanges::new();
            for (number, offsets) in &mut unread {
                let start = offsets.start.max(offsets.end.saturating_sub(width));
                wants.insert(*number, start..std::mem::replace(&mut offsets.end, start));
            }
            width = width.saturating_mul(2);
            while !wants.is_empty() {
                let (started, bytes_each) = (Instant::now(), size.bytes_each(wants.len()));
                fetcher.reply_bytes = bytes_each * SHARES_PER_REPLY;
                let chunks = fetcher.advance(&mut wants, bytes_each)?;
                size.note_round(started.elapsed());
                let is_sent = |group| openers.next().is_some_and(|opener| opener.send(group).is_ok());
                if must_stop() || !in_groups(chunks).all(is_sent) {
                    return Ok(Gaps::default());
                }
            }
        }
        fetcher.finish()
    }
}
