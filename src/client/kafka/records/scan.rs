//! Reading all of a span at full speed: some threads fetch, others open the chunks, and their
//! results come back in the order fetched. Memory does not grow with the topic.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Instant;

use parking_lot::Mutex;

use super::IsCancelled;
use super::chunk::Chunk;
use super::cursor::Cursor;
use super::fetch_size::{FetchSize, SHARES_PER_REPLY};
use super::fetcher::{Fetcher, Isolation, OffsetRanges};
use super::gaps::{Gaps, Reading};
use super::record::RecordRef;
use crate::client::error::ClusterError;
use crate::client::kafka::Cluster;
use crate::common::limits::{FETCH_REPLY_BYTES, SCAN_LANE_OFFSETS_MIN, SCAN_LANES_MAX, SCAN_THREADS_MAX};
use crate::common::parallel::{Threads, map_on_threads};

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

/// Deals a large span's partitions out to lanes, which fetch side by side, so that one is read while another waits.
/// They are sorted by leader, so that a lane needs few connections.
fn lanes(cursor: &Cursor) -> Vec<OffsetRanges> {
    let mut partitions = Vec::from_iter(cursor.unread.iter().filter(|(_, offsets)| !offsets.is_empty()));
    let listed = &cursor.listing.topics[0].partitions;
    let leaders = HashMap::<i32, i32>::from_iter(listed.iter().map(|one| (one.number, one.leader)));
    partitions.sort_by_key(|(number, _)| leaders.get(number));
    let most = if cursor.is_read_in_step { 1 } else { SCAN_LANES_MAX };
    let count = (cursor.offset_count() / SCAN_LANE_OFFSETS_MIN).clamp(1, most) as usize;
    let lanes = partitions.chunks(partitions.len().div_ceil(count).max(1));
    lanes.map(|lane| lane.iter().map(|&(number, offsets)| (*number, offsets.clone())).collect()).collect()
}

impl Cluster {
    /// Each thread calls `opener` for a function that turns each group of records into a part for `take`. A
    /// forward cursor yields each partition in offset order, and a backward cursor yields each partition's later
    /// ranges first. Returns the progress, which is short of the total only if the scan was cancelled.
    pub fn scan<T: Send + Default, O: FnMut(&[RecordRef<'_>]) -> Result<T, ClusterError>>(
        &self,
        cursor: &Cursor,
        opener: impl Fn() -> O + Sync,
        mut take: impl FnMut(T, Progress) -> Result<(), ClusterError>,
        is_cancelled: IsCancelled<'_>,
    ) -> Result<Reading<Progress>, ClusterError> {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(SCAN_THREADS_MAX);
        let (lanes, has_ended) = (&lanes(cursor), AtomicBool::new(false));
        // Several lanes hold enough fetches in reserve by themselves.
        let fetches_waiting = usize::from(lanes.len() == 1);
        let must_stop = || has_ended.load(Ordering::Relaxed) || is_cancelled();
        std::thread::scope(|scope| {
            let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
            for _ in 0..threads {
                let ((input, fetches), (report, output)) =
                    (sync_channel(fetches_waiting), sync_channel(PARTS_WAITING));
                let opener = &opener;
                scope.spawn(move || open_all(&fetches, opener(), &report));
                inputs.push(input);
                outputs.push(output);
            }
            let must_stop = &must_stop;
            let fetching = scope.spawn(move || self.fetch_all(cursor, lanes, &inputs, must_stop));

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
        lanes: &[OffsetRanges],
        openers: &[SyncSender<Vec<Chunk>>],
        must_stop: IsCancelled<'_>,
    ) -> Result<Gaps, ClusterError> {
        let openers = Mutex::new(openers.iter().cycle());
        // The lock is held while it sends, because results are taken from the openers in this same order.
        let hand_on = |group| openers.lock().next().is_some_and(|opener| opener.send(group).is_ok());
        let has_failed = AtomicBool::new(false);
        let must_stop = || has_failed.load(Ordering::Relaxed) || must_stop();
        let size = FetchSize::new(lanes.len(), self.direct.round_trip());
        let fetch = |unread: &OffsetRanges| {
            self.fetch_lane(cursor, unread.clone(), size, hand_on, &must_stop)
                .inspect_err(|_| has_failed.store(true, Ordering::Relaxed))
        };
        let mut gaps = Gaps::default();
        for fetched in map_on_threads(lanes, Threads::OnePerItem, fetch) {
            gaps.merge(fetched?);
        }
        Ok(gaps)
    }

    fn fetch_lane(
        &self,
        cursor: &Cursor,
        mut unread: OffsetRanges,
        mut size: FetchSize,
        hand_on: impl Fn(Vec<Chunk>) -> bool,
        must_stop: IsCancelled<'_>,
    ) -> Result<Gaps, ClusterError> {
        /// Small at first, so that the newest hits come at once.
        const FIRST_STRETCH_OFFSETS: i64 = 5_000;
        let mut fetcher = Fetcher::new(self, cursor, Isolation::Decided, must_stop);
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
                if must_stop() || !in_groups(chunks).all(&hand_on) {
                    return Ok(Gaps::default());
                }
            }
        }
        fetcher.finish()
    }
}
