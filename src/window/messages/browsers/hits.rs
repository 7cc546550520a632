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
use crate::common::limits::{HITS_MAX, REPORT_INTERVAL, ROWS_BYTES_MAX};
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

/// The hits among some records. Only those that may be listed become rows.
#[derive(Default)]
struct Hits {
    rows: Vec<(Rank, Arc<Row>)>,
    timestamps: Vec<Option<i64>>,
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
    // The best rank that was dropped because the list was full. No worse rank is listed after that.
    let cutoff: Mutex<Option<Rank>> = Mutex::new(None);
    let is_wanted = |rank: Rank| {
        after.is_none_or(|after| rank > after) && cutoff.lock().is_none_or(|cutoff| rank < cutoff)
    };
    let gather = |Hits { rows, timestamps }: &mut Hits, record: &RecordRef<'_>| {
        gather_time(timestamps, record);
        let rank = rank(record, selection.cursor.is_backwards);
        rows.extend(is_wanted(rank).then(|| (rank, Row::new(record.owned(), selection))));
    };
    let (mut listed, mut size_bytes) = (BTreeMap::new(), 0);
    let take = |Hits { rows, timestamps }: Hits, stats: &ScanStats| {
        times.lock().add(&timestamps);
        for (rank, row) in rows.into_iter().filter(|(rank, _)| is_wanted(*rank)) {
            size_bytes += row.memory_bytes();
            listed.insert(rank, row);
            while listed.len() > HITS_MAX || listed.len() > 1 && size_bytes > ROWS_BYTES_MAX {
                let Some((worst, row)) = listed.pop_last() else { break };
                size_bytes -= row.memory_bytes();
                *cutoff.lock() = Some(worst);
            }
        }
        post(Scan { stats: stats.clone(), ..Scan::default() }, &listed, &selection.cursor.gaps);
        Ok(())
    };
    let (stats, gaps) = selection.scan(gather, take, &|| reporter.is_cancelled())?.into_parts();
    post(Scan { stats, is_finished: true, ..Scan::default() }, &listed, &gaps);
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
