//! Starting a reading, and adding a page at either end.

use std::sync::Arc;

use super::list::Source;
use super::{Browser, End, Preference, Query, Row, Selection, report_to};
use crate::cluster::{ClusterError, Cursor};
use crate::console::Console;
use crate::console::jobs::Reporter;
use crate::limits::{PAGE_BYTES_MAX, PAGE_RECORDS};

type Page = (Vec<Arc<Row>>, Cursor);

impl Console {
    /// Reading the same query again keeps the old rows on screen until the new ones come.
    pub(super) fn browse(&mut self, query: Query) {
        if let Some(search) =
            query.search.clone().filter(|search| self.settings.browser.recent.first() != Some(search))
        {
            self.prefer(Preference::NoteSearch(search));
        }
        let (Some(client), Some(topic)) =
            (self.client(), self.reading.browser.as_ref().map(|open| open.topic.clone()))
        else {
            return;
        };
        let formats = self.topic_preferences(&topic).formats.clone();
        let Some(browser) = &mut self.reading.browser else { return };
        if query != browser.query || query.needs_scan() {
            browser.clear();
        }
        (browser.query, browser.scan) = (query.clone(), query.needs_scan().then(Default::default));
        (browser.source, browser.tail_job, browser.failure) = (None, None, None);
        let (id, needs_scan) = (browser.id, query.needs_scan());
        let open = move |on_progress: &mut dyn FnMut(_), reporter: &Reporter| {
            Selection::open(client, &topic, &query, &formats, on_progress, &|| reporter.is_cancelled())
        };
        browser.read_job = Some(self.jobs.start(move |reporter| {
            if needs_scan {
                return super::hits::search(id, open, None, reporter);
            }
            let first = open(&mut drop, reporter).and_then(|selection| {
                Ok((read_page(&selection, selection.cursor.clone(), reporter)?, selection))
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

    pub(super) fn load_more(&mut self, end: End) {
        let Some(browser) =
            self.reading.browser.as_mut().filter(|browser| browser.has_more(end) && !browser.is_loading())
        else {
            return;
        };
        if browser.scan.is_some() {
            return self.turn_hits(end);
        }
        // A full list cannot grow at both ends, and each new message would call the page off.
        if browser.is_at_capacity {
            browser.pause_for_room();
        }
        let Some(source) = &mut browser.source else { return };
        let (id, selection, cursor) = (browser.id, source.selection.clone(), source.cursor(end).clone());
        browser.failure = None;
        browser.read_job = Some(self.jobs.start(move |reporter| {
            let page = read_page(&selection, cursor, reporter);
            report_to(reporter, id, move |browser| browser.page_arrived(end, page));
        }));
    }
}

fn read_page(selection: &Selection, cursor: Cursor, reporter: &Reporter) -> Result<Page, ClusterError> {
    let (mut rows, mut size_bytes) = (Vec::new(), 0);
    let take = |record| {
        let row = Row::new(record, selection);
        size_bytes += row.memory_bytes();
        rows.push(row);
        Ok(rows.len() < PAGE_RECORDS && size_bytes < PAGE_BYTES_MAX)
    };
    let (rest, _) = selection.page(cursor, PAGE_RECORDS, take, &|| reporter.is_cancelled())?;
    Ok((rows, rest))
}

impl Browser {
    fn page_arrived(&mut self, end: End, outcome: Result<Page, ClusterError>) {
        self.read_job = None;
        match (outcome, &mut self.source) {
            (Ok((rows, rest)), Some(source)) => {
                *source.cursor(end) = rest;
                self.extend(end, rows);
            }
            (outcome, _) => self.failure = outcome.err(),
        }
    }
}
