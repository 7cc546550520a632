//! The live tail. Rows that do not fit leave at the bottom, where "load more" finds them again.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use uuid::Uuid;

use super::list::{Browser, End};
use super::{Browsers, report_to};
use crate::client::error::ClusterError;
use crate::client::kafka::{Cursor, Gaps, Reading, Span, Start, Stops};
use crate::client::messages::{NewHits, Query, Row, ScanStats, Selection, View, merge_by_time};
use crate::client::timeline::{Grid, TimeCounts};
use crate::common::limits::{REPORT_INTERVAL, ROWS_BYTES_MAX, ROWS_MAX};
use crate::window::console::{Console, Reporter};

/// The messages that arrived since the last frame. Bounded, because a hidden window may not draw for hours.
#[derive(Default)]
struct Arrivals {
    rows: VecDeque<Arc<Row>>,
    size_bytes: usize,
    /// By partition, the last offset that was dropped for lack of room.
    dropped: BTreeMap<i32, i64>,
    dropped_count: u64,
    /// During a search, the times of all its new hits, dropped or not.
    times: Option<TimeCounts>,
    stats: ScanStats,
    gaps: Gaps,
    stops: Stops,
    is_announced: bool,
}

impl Arrivals {
    fn push(&mut self, row: Arc<Row>) {
        self.size_bytes += row.memory_bytes();
        self.rows.push_back(row);
        while self.rows.len() > ROWS_MAX || self.rows.len() > 1 && self.size_bytes > ROWS_BYTES_MAX {
            let Some(oldest) = self.rows.pop_front() else { break };
            self.size_bytes -= oldest.memory_bytes();
            self.dropped.insert(oldest.record.partition, oldest.record.offset);
            self.dropped_count += 1;
        }
    }
}

impl Query {
    fn can_be_tailed(&self) -> bool {
        self.span.start == Start::Newest && self.span.until.is_none() && self.view != View::LatestPerKey
    }
}

impl Browser {
    pub fn is_tailing(&self) -> bool {
        self.is_live && self.query.can_be_tailed() && !self.is_scan_cut_short()
    }

    fn is_scan_cut_short(&self) -> bool {
        !self.is_loading() && self.scan.as_ref().is_some_and(|scan| !scan.is_finished)
    }

    fn add_arrivals(&mut self, arrivals: Arrivals) {
        if self.is_held
            && !(arrivals.dropped.is_empty() && self.has_room_for(arrivals.rows.len(), arrivals.size_bytes))
        {
            return self.pause_for_room();
        }
        let rows = merge_by_time(arrivals.rows);
        while !arrivals.dropped.is_empty() && !self.rows.is_empty() {
            self.evict_row(End::Bottom);
        }
        let Some(source) = &mut self.source else { return };
        for (partition, offset) in &arrivals.dropped {
            source.below.rewind_to(*partition, *offset);
        }
        for (partition, offset) in arrivals.dropped.into_iter().chain(rows.iter().map(|row| row.position())) {
            source.above.pass(partition, offset);
            // Extend the range, so that the search for the next page of hits covers this message too.
            source.selection.cursor.rewind_to(partition, offset);
        }
        self.skipped += arrivals.dropped_count;
        if std::mem::replace(&mut source.above.stops, arrivals.stops) != source.above.stops {
            // They were counted when the list was read, and a transaction has ended since.
            self.gaps.undecided = 0;
        }
        self.gaps.merge(arrivals.gaps);
        if let Some(scan) = &mut self.scan {
            if let Some((times, new)) = scan.times.as_mut().zip(arrivals.times) {
                times.merge(new);
            }
            scan.stats.add(ScanStats { hits: rows.len() as u64 + arrivals.dropped_count, ..arrivals.stats });
        }
        self.extend(End::Top, rows);
    }
}

impl Browsers {
    pub(super) fn set_live(&mut self, console: &mut Console, is_live: bool) {
        let Some(browser) = &mut self.browser else { return };
        (browser.is_live, browser.tail_job) = (is_live, None);
        let must_start_over =
            browser.is_paused_for_room || browser.has_more(End::Top) || browser.failure.is_some();
        if is_live && (must_start_over || !browser.is_tailing()) {
            let Query { span, search, view, conditions, lists_unsearched } = browser.query.clone();
            let view = if view == View::LatestPerKey { View::All } else { view };
            self.browse(
                console,
                Query {
                    span: Span { start: Start::Newest, from: None, until: None, ..span },
                    search,
                    view,
                    conditions,
                    lists_unsearched,
                },
            );
        }
    }

    pub(super) fn ensure_tail(&mut self, console: &mut Console) {
        let Some(browser) =
            self.browser.as_mut().filter(|browser| browser.is_tailing() && browser.tail_job.is_none())
        else {
            return;
        };
        let is_ready = browser.scan.as_ref().is_none_or(|scan| scan.is_finished);
        let Some(source) = browser.source.as_ref().filter(|_| is_ready) else { return };
        let (id, selection, from) = (browser.id, source.selection.clone(), source.above.clone());
        let grid = browser.hit_times().map(|times| times.grid.clone());
        browser.tail_job = Some(console.jobs.start(move |reporter| {
            if let Err(error) = follow(id, &selection, &from, grid, reporter) {
                report_to(reporter, id, |browser| {
                    (browser.failure, browser.is_live, browser.tail_job) = (Some(error), false, None)
                });
            }
        }));
    }
}

fn follow(
    id: Uuid,
    selection: &Selection,
    from: &Cursor,
    grid: Option<Grid>,
    reporter: &Reporter,
) -> Result<(), ClusterError> {
    let shared: Arc<Mutex<Arrivals>> = Arc::default();
    let (mut announced_at, mut announced_stops) = (None::<Instant>, from.stops.clone());
    let take = |hits: Reading<NewHits>| {
        let (NewHits { records, stats, stops }, gaps) = hits.into_parts();
        let rows: Vec<Arc<Row>> = records.into_iter().map(|record| Row::new(record, selection)).collect();
        // The stops say which rows have been delivered, so the window must get both at once.
        let mut arrivals = shared.lock();
        if let Some(grid) = grid.clone() {
            let times = Vec::from_iter(rows.iter().map(|row| row.record.timestamp));
            arrivals.times.get_or_insert_with(|| TimeCounts::new(grid)).add(&times);
        }
        for row in rows {
            arrivals.push(row);
        }
        arrivals.stats.add(stats);
        arrivals.gaps.merge(gaps);
        arrivals.stops = stops;
        let has_news = !arrivals.rows.is_empty()
            || arrivals.stats.unsearched() > 0
            || !arrivals.gaps.is_empty()
            || arrivals.stops != announced_stops;
        if has_news && !arrivals.is_announced && announced_at.is_none_or(|at| at.elapsed() >= REPORT_INTERVAL)
        {
            (arrivals.is_announced, announced_at) = (true, Some(Instant::now()));
            announced_stops.clone_from(&arrivals.stops);
            let shared = shared.clone();
            report_to(reporter, id, move |browser| {
                let arrivals = std::mem::take(&mut *shared.lock());
                browser.add_arrivals(arrivals);
            });
        }
        Ok(())
    };
    selection.follow(from, take, &|| reporter.is_cancelled())
}
