//! A search in the window. It counts every hit, and lists those that come first by time, so the
//! result is the same however the threads and the brokers took turns.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use uuid::Uuid;

use super::list::Source;
use super::{Browser, End, Row, Scan, Selection, Slot, Tally, View, report_to};
use crate::cluster::{ClusterError, Gaps, Progress, RecordRef};
use crate::console::Console;
use crate::console::jobs::Reporter;
use crate::limits::{HITS_MAX, REPORT_INTERVAL, ROWS_BYTES_MAX};

/// The lowest is listed first.
pub(super) type Rank = (i64, i32, i64);

fn rank(record: &RecordRef<'_>, is_backwards: bool) -> Rank {
    let (time, partition, offset) = (record.timestamp.unwrap_or(-1), record.partition, record.offset);
    if is_backwards { (!time, !partition, !offset) } else { (time, partition, offset) }
}

/// What a running search has to show.
struct Snapshot {
    scan: Scan,
    rows: Vec<Arc<Row>>,
    gaps: Gaps,
}

/// Lists the hits that come after `after`.
pub(super) fn search(
    id: Uuid,
    open: impl FnOnce(&mut dyn FnMut(Progress), &Reporter) -> Result<Selection, ClusterError>,
    after: Option<Rank>,
    reporter: &Reporter,
) {
    let (slot, started) = (Slot::default(), Instant::now());
    let mut posted_at = started;
    let mut post = |scan: Scan, rows: &BTreeMap<Rank, Arc<Row>>, gaps: &Gaps| {
        if scan.is_finished || posted_at.elapsed() >= REPORT_INTERVAL {
            posted_at = Instant::now();
            let snapshot = Snapshot {
                scan: Scan { elapsed: started.elapsed(), ..scan },
                rows: rows.values().cloned().collect(),
                gaps: gaps.clone(),
            };
            slot.post(snapshot, reporter, move |console, snapshot| {
                console
                    .reading
                    .find(id)
                    .into_iter()
                    .zip([snapshot])
                    .for_each(|(browser, snapshot)| browser.show(snapshot))
            });
        }
    };
    let mut on_progress = |progress: Progress| {
        post(
            Scan { tally: Tally { progress, ..Tally::default() }, is_finding_keys: true, ..Scan::default() },
            &BTreeMap::new(),
            &Gaps::default(),
        )
    };
    let outcome = open(&mut on_progress, reporter).and_then(|selection| {
        let source = Source::new(selection.clone());
        report_to(reporter, id, move |browser| browser.source = browser.source.take().or(Some(source)));
        collect(&selection, after, &mut post, reporter)
    });
    report_to(reporter, id, move |browser| (browser.read_job, browser.failure) = (None, outcome.err()));
}

fn collect(
    selection: &Selection,
    after: Option<Rank>,
    post: &mut impl FnMut(Scan, &BTreeMap<Rank, Arc<Row>>, &Gaps),
    reporter: &Reporter,
) -> Result<(), ClusterError> {
    // The best rank that has been turned away for lack of room. Nothing worse is ever listed.
    let cutoff: Mutex<Option<Rank>> = Mutex::new(None);
    let is_wanted = |rank: Rank| {
        after.is_none_or(|after| rank > after) && cutoff.lock().is_none_or(|cutoff| rank < cutoff)
    };
    let gather = |rows: &mut Vec<(Rank, Arc<Row>)>, record: &RecordRef<'_>| {
        let rank = rank(record, selection.cursor.is_backwards);
        rows.extend(is_wanted(rank).then(|| (rank, Row::new(record.owned(), selection))));
    };
    let (mut listed, mut size_bytes) = (BTreeMap::new(), 0);
    let take = |rows: Vec<(Rank, Arc<Row>)>, tally: &Tally| {
        for (rank, row) in rows.into_iter().filter(|(rank, _)| is_wanted(*rank)) {
            size_bytes += row.memory_bytes();
            listed.insert(rank, row);
            while listed.len() > HITS_MAX || listed.len() > 1 && size_bytes > ROWS_BYTES_MAX {
                let Some((worst, row)) = listed.pop_last() else { break };
                size_bytes -= row.memory_bytes();
                *cutoff.lock() = Some(worst);
            }
        }
        post(Scan { tally: tally.clone(), ..Scan::default() }, &listed, &selection.cursor.gaps);
        Ok(())
    };
    let (tally, gaps) = selection.scan(gather, take, &|| reporter.is_cancelled())?.into_parts();
    post(Scan { tally, is_finished: true, ..Scan::default() }, &listed, &gaps);
    Ok(())
}

impl Browser {
    fn show(&mut self, Snapshot { scan, mut rows, gaps }: Snapshot) {
        self.gaps = gaps;
        // Within a partition it is the offset that makes a version the later one, whatever the clocks said.
        let is_one_log = rows.windows(2).all(|pair| pair[0].record.partition == pair[1].record.partition);
        if matches!(self.query.view, View::History(_)) && is_one_log && scan.tally.hits == rows.len() as u64 {
            let is_backwards = self.query.span.start == crate::cluster::Start::Newest;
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

impl Console {
    /// Replaces the listed hits with those before or after them, by searching the same offsets again.
    pub(super) fn turn_hits(&mut self, end: End) {
        let Some(browser) = &mut self.reading.browser else { return };
        let (Some(scan), Some(source)) = (&mut browser.scan, &browser.source) else { return };
        let (mut earlier, selection) = (std::mem::take(&mut scan.earlier), source.selection.clone());
        let last =
            browser.rows.iter().map(|row| rank(&row.record.borrowed(), selection.cursor.is_backwards)).max();
        match end {
            End::Top => drop(earlier.pop()),
            End::Bottom => earlier.extend(last.map(|last| (last, browser.rows.len()))),
        }
        let (id, after) = (browser.id, earlier.last().map(|(rank, _)| *rank));
        *scan = Scan { earlier, ..Scan::default() };
        browser.clear();
        (browser.is_live, browser.tail_job) = (false, None);
        browser.read_job =
            Some(self.jobs.start(move |reporter| search(id, |_, _| Ok(selection), after, reporter)));
    }
}
