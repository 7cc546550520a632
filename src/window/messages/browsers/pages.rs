//! Starting a query, and loading a page at either end of the list.

use std::sync::Arc;
use std::time::Instant;

use uuid::Uuid;

use super::list::{Browser, End, Source};
use super::{Browsers, browsers_mut, report_to};
use crate::client::error::ClusterError;
use crate::client::kafka::{Cursor, Progress, Reading};
use crate::client::messages::{Query, Row, Selection};
use crate::common::limits::{PAGE_BYTES_MAX, PAGE_RECORDS, REPORT_INTERVAL};
use crate::window::console::{Console, Preference, Reporter, Slot};

type Page = Reading<(Vec<Arc<Row>>, Cursor)>;

impl Browsers {
    /// Reading the same query again keeps the old rows on screen until the new ones come.
    pub(super) fn browse(&mut self, console: &mut Console, mut query: Query) {
        if let Some(search) =
            query.search.clone().filter(|search| console.settings.browser.recent.first() != Some(search))
        {
            console.set_preference(Preference::RecordSearch(search));
        }
        let (Some(client), Some(topic)) =
            (console.client(), self.browser.as_ref().map(|open| open.topic.clone()))
        else {
            return;
        };
        let formats = console.topic_preferences(&topic).formats.clone();
        let Some(browser) = &mut self.browser else { return };
        query.lists_unsearched &= query.search == browser.query.search;
        browser.timeline.start_over();
        if query != browser.query || query.needs_scan() {
            browser.clear();
        }
        (browser.query, browser.scan) = (query.clone(), query.needs_scan().then(Default::default));
        (browser.source, browser.tail_job, browser.failure) = (None, None, None);
        (browser.progress, browser.is_stopped) = (None, false);
        let (id, needs_scan) = (browser.id, query.needs_scan());
        let times = browser.timeline_scope(console).empty_counts();
        let open = move |on_progress: &mut dyn FnMut(_), reporter: &Reporter| {
            Selection::open(client, &topic, &query, &formats, on_progress, &|| reporter.is_cancelled())
        };
        browser.read_job = Some(console.jobs.start(move |reporter| {
            if needs_scan {
                return super::hits::search(id, open, None, times, reporter);
            }
            let first = open(&mut drop, reporter).and_then(|selection| {
                Ok((read_page(id, &selection, &selection.cursor, reporter)?, selection))
            });
            report_to(reporter, id, move |browser| {
                let page = first.map(|(page, selection)| {
                    browser.clear();
                    browser.source = Some(Source::new(selection));
                    page
                });
                browser.page_arrived(End::Bottom, page);
            });
        }));
    }

    pub(super) fn load_more(&mut self, console: &mut Console, end: End) {
        let Some(browser) =
            self.browser.as_mut().filter(|browser| browser.has_more(end) && !browser.is_loading())
        else {
            return;
        };
        if browser.scan.is_some() {
            return self.load_adjacent_hits(console, end);
        }
        // A full list cannot grow at both ends, and each new message would cancel the page.
        if browser.is_at_capacity {
            browser.pause_for_room();
        }
        let Some(source) = &mut browser.source else { return };
        let (id, selection, cursor) = (browser.id, source.selection.clone(), source.cursor(end).clone());
        (browser.failure, browser.progress, browser.is_stopped) = (None, None, false);
        browser.read_job = Some(console.jobs.start(move |reporter| {
            let page = read_page(id, &selection, &cursor, reporter);
            report_to(reporter, id, move |browser| browser.page_arrived(end, page));
        }));
    }
}

fn read_page(
    id: Uuid,
    selection: &Selection,
    cursor: &Cursor,
    reporter: &Reporter,
) -> Result<Page, ClusterError> {
    let (mut rows, mut size_bytes) = (Vec::new(), 0);
    let take = |record| {
        let row = Row::new(record, selection);
        size_bytes += row.memory_bytes();
        rows.push(row);
        Ok(rows.len() < PAGE_RECORDS && size_bytes < PAGE_BYTES_MAX)
    };
    let (slot, mut posted_at) = (Slot::default(), Instant::now());
    let on_progress = |progress: Progress| {
        if posted_at.elapsed() >= REPORT_INTERVAL {
            posted_at = Instant::now();
            slot.post(progress, reporter, move |console, progress| {
                if let Some(browser) = browsers_mut(console).find(id) {
                    browser.progress = Some(progress);
                }
            });
        }
    };
    let reading = selection.page(cursor, PAGE_RECORDS, take, on_progress, &|| reporter.is_cancelled())?;
    Ok(reading.map(|(rest, _)| (rows, rest)))
}

impl Browser {
    fn page_arrived(&mut self, end: End, outcome: Result<Page, ClusterError>) {
        self.read_job = None;
        match (outcome, &mut self.source) {
            (Ok(page), Some(source)) => {
                let (rows, rest) = page.collect_gaps(&mut self.gaps);
                *source.cursor(end) = rest;
                self.extend(end, rows);
            }
            (outcome, _) => self.failure = outcome.err(),
        }
    }
}
