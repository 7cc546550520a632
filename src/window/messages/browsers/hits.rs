//! A search in the window. It counts every hit and lists the first hits by timestamp, so the result does not
//! depend on the order in which threads and brokers respond.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use uuid::Uuid;

use super::list::{Browser, End, Scan, Source};
use super::{Browsers, browsers_mut, report_to};
use crate::client::error::ClusterError;
use crate::client::kafka::{Gaps, Progress, RecordRef};
use crate::client::messages::{Row, ScanStats, Selection, View};
use crate::client::timeline::{TimeCounts, gather_time};
use crate::common::limits::{HITS_BYTES_MAX, HITS_MAX, REPORT_INTERVAL};
use crate::window::console::{Console, Reporter, Slot};

/// The sort key of a hit. The lowest rank is listed first.
pub(super) type Rank = (i64, i32, i64);

fn rank(record: &RecordRef<'_>, is_backwards: bool) -> Rank {
    let (time, partition, offset) = (record.timestamp.unwrap_or(-1), record.partition, record.offset);
    if is_backwards { (!time, !partition, !offset) } else { (time, partition, offset) }
}

/// The results of a running search so far.
struct Snapshot {
    scan: Scan,
    rows: Vec<Arc<Row>>,
    gaps: Gaps,
}

/// The best hits so far. The scan's threads add to it at once, because rows that waited for their thread's
/// turn could take more memory than the list itself.
#[derive(Default)]
struct BestHits {
    rows: BTreeMap<Rank, Arc<Row>>,
    size_bytes: usize,
    /// The best rank that was dropped because the list was full. No worse rank is listed after that.
    cutoff: Option<Rank>,
}

impl BestHits {
    fn would_list(&self, rank: Rank) -> bool {
        self.cutoff.is_none_or(|cutoff| rank < cutoff)
    }

    fn add(&mut self, rank: Rank, row: Arc<Row>) {
        if !self.would_list(rank) {
            return;
        }
        self.size_bytes += row.memory_bytes();
        self.rows.insert(rank, row);
        while self.rows.len() > HITS_MAX || self.rows.len() > 1 && self.size_bytes > HITS_BYTES_MAX {
            let Some((worst, row)) = self.rows.pop_last() else { break };
            (self.size_bytes, self.cutoff) = (self.size_bytes - row.memory_bytes(), Some(worst));
        }
    }
}

/// Lists the hits that come after `after`.
pub(super) fn search(
    id: Uuid,
    open: impl FnOnce(&mut dyn FnMut(Progress), &Reporter) -> Result<Selection, ClusterError>,
    after: Option<Rank>,
    times: TimeCounts,
    reporter: &Reporter,
) {
    let (slot, started) = (Slot::default(), Instant::now());
    let mut posted_at = started;
    let times = Mutex::new(times);
    let mut post = |scan: Scan, rows: &BTreeMap<Rank, Arc<Row>>, gaps: &Gaps| {
        if scan.is_finished || posted_at.elapsed() >= REPORT_INTERVAL {
            posted_at = Instant::now();
            let snapshot = Snapshot {
                scan: Scan { elapsed: started.elapsed(), times: Some(times.lock().clone()), ..scan },
                rows: rows.values().cloned().collect(),
                gaps: gaps.clone(),
            };
            slot.post(snapshot, reporter, move |console, snapshot| {
                if let Some(browser) = browsers_mut(console).find(id) {
                    browser.show(snapshot);
                }
            });
        }
    };
    let mut on_progress = |progress: Progress| {
        post(
            Scan {
                stats: ScanStats { progress, ..ScanStats::default() },
                is_finding_keys: true,
                ..Scan::default()
            },
            &BTreeMap::new(),
            &Gaps::default(),
        )
    };
    let outcome = open(&mut on_progress, reporter).and_then(|selection| {
        let source = Source::new(selection.clone());
        report_to(reporter, id, move |browser| browser.source = browser.source.take().or(Some(source)));
        collect(&selection, after, &times, &mut post, reporter)
    });
    report_to(reporter, id, move |browser| (browser.read_job, browser.failure) = (None, outcome.err()));
}

fn collect(
    selection: &Selection,
    after: Option<Rank>,
    times: &Mutex<TimeCounts>,
    post: &mut impl FnMut(Scan, &BTreeMap<Rank, Arc<Row>>, &Gaps),
    reporter: &Reporter,
) -> Result<(), ClusterError> {
    let best = Mutex::new(BestHits::default());
    let gather = |timestamps: &mut Vec<Option<i64>>, record: &RecordRef<'_>| {
        gather_time(timestamps, record);
        let rank = rank(record, selection.cursor.is_backwards);
        if after.is_none_or(|after| rank > after) && best.lock().would_list(rank) {
            let row = Row::new(record.owned(), selection);
            best.lock().add(rank, row);
        }
    };
    let take = |timestamps: Vec<Option<i64>>, stats: &ScanStats| {
        times.lock().add(&timestamps);
        let best = best.lock();
        // A row can be listed before its part has been counted.
        let stats = ScanStats { hits: stats.hits.max(best.rows.len() as u64), ..stats.clone() };
        post(Scan { stats, ..Scan::default() }, &best.rows, &selection.cursor.gaps);
        Ok(())
    };
    let (stats, gaps) = selection.scan(gather, take, &|| reporter.is_cancelled())?.into_parts();
    post(Scan { stats, is_finished: true, ..Scan::default() }, &best.lock().rows, &gaps);
    Ok(())
}

impl Browser {
    fn show(&mut self, Snapshot { scan, mut rows, gaps }: Snapshot) {
        self.gaps = gaps;
        // Within a partition, versions are ordered by offset, whatever their timestamps are.
        let is_one_log = rows.windows(2).all(|pair| pair[0].record.partition == pair[1].record.partition);
        if matches!(self.query.view, View::History(_)) && is_one_log && scan.stats.hits == rows.len() as u64 {
            let is_backwards = self.query.span.start == crate::client::kafka::Start::Newest;
            rows.sort_by_key(|row| if is_backwards { !row.record.offset } else { row.record.offset });
        }
        let inspected = self.inspection.as_ref().map(|inspection| inspection.row.position());
        let before = inspected.and_then(|position| self.index_of(position));
        (self.size_bytes, self.rows) = (rows.iter().map(|row| row.memory_bytes()).sum(), rows.into());
        if let Some((before, now)) = before.zip(inspected.and_then(|position| self.index_of(position))) {
            self.top_shift += now as i64 - before as i64;
        }
        self.scan = Some(Scan { earlier: self.scan.take().unwrap_or_default().earlier, ..scan });
    }
}

impl Browsers {
    /// Replaces the listed hits with those before or after them, by searching the same offsets again.
    pub(super) fn load_adjacent_hits(&mut self, console: &mut Console, end: End) {
        let Some(browser) = &mut self.browser else { return };
        let (Some(scan), Some(source)) = (&mut browser.scan, &browser.source) else { return };
        let (mut earlier, selection) = (std::mem::take(&mut scan.earlier), source.selection.clone());
        let last =
            browser.rows.iter().map(|row| rank(&row.record.borrowed(), selection.cursor.is_backwards)).max();
        match end {
            End::Top => {
                earlier.pop();
            }
            End::Bottom => earlier.extend(last.map(|last| (last, browser.rows.len()))),
        }
        let (id, after) = (browser.id, earlier.last().map(|(rank, _)| *rank));
        *scan = Scan { earlier, ..Scan::default() };
        browser.clear();
        let times = browser.timeline_scope(console).empty_counts();
        (browser.is_live, browser.tail_job) = (false, None);
        browser.read_job = Some(
            console.jobs.start(move |reporter| search(id, |_, _| Ok(selection), after, times, reporter)),
        );
    }
}
