//! The selected message, decoded in full.

use std::sync::Arc;

use super::list::{Browser, End};
use super::{Browsers, report_to};
use crate::client::kafka::Start;
use crate::client::messages::{Content, Row, View, decode_content};

use crate::common::limits::SMALL_PAYLOAD_BYTES;
use crate::window::console::{Console, Job};

pub struct Inspection {
    /// Changes each time a message is decoded.
    pub id: uuid::Uuid,
    pub row: Arc<Row>,
    /// In a key's history: the version before this one.
    pub previous: Option<Arc<Row>>,
    /// `None` while a large message is being decoded.
    pub content: Option<Content>,
    /// The generation of the list whose formats were used for decoding.
    generation: uuid::Uuid,
    _job: Option<Job>,
}

impl Browser {
    /// During a search, the previous row is not necessarily the previous version.
    fn lists_every_version(&self) -> bool {
        matches!(self.query.view, View::History(_)) && self.query.search.is_none()
    }

    fn version_before(&self, row: &Row) -> Option<Arc<Row>> {
        let at = self.index_of(row.position()).filter(|_| self.lists_every_version())?;
        self.rows
            .get(if self.query.span.start == Start::Newest { at + 1 } else { at.checked_sub(1)? })
            .cloned()
    }

    /// Whether the inspected message is known to be the first that its key has.
    pub fn inspects_first_version(&self) -> bool {
        let is_whole = self.scan.as_ref().is_some_and(|scan| scan.is_finished)
            && self.gaps.is_empty()
            && !self.has_more(End::Top)
            && !self.has_more(End::Bottom);
        let is_first = |inspection: &Inspection| {
            inspection.previous.is_none() && self.index_of(inspection.row.position()).is_some()
        };
        self.lists_every_version()
            && self.query.is_of_whole_topic()
            && is_whole
            && self.inspection.as_ref().is_some_and(is_first)
    }
}

impl Browsers {
    pub(super) fn inspect(&mut self, console: &mut Console, row: Option<Arc<Row>>) {
        let Some(browser) = &mut self.browser else { return };
        let (id, generation) = (browser.id, browser.generation);
        let decoders =
            browser.source.as_ref().map(|source| source.selection.decoders.clone()).unwrap_or_default();
        browser.inspection = row.map(|row| {
            let previous = browser.version_before(&row);
            let is_quick = |row: &Arc<Row>| {
                let may_wait = [&decoders.key, &decoders.value]
                    .iter()
                    .any(|decoder| decoder.may_wait(&row.record.borrowed()));
                row.record.memory_bytes() <= SMALL_PAYLOAD_BYTES && !may_wait
            };
            if previous.is_none() && is_quick(&row) {
                let content = Some(decode_content(&row, None, &decoders));
                return Inspection {
                    id: uuid::Uuid::new_v4(),
                    row,
                    previous,
                    content,
                    generation,
                    _job: None,
                };
            }
            let rows = (row.clone(), previous.clone());
            let job = console.jobs.start(move |reporter| {
                let content = Some(decode_content(&rows.0, rows.1.as_deref(), &decoders));
                report_to(reporter, id, |browser| {
                    if let Some(inspection) = &mut browser.inspection {
                        inspection.content = content;
                    }
                });
            });
            Inspection { id: uuid::Uuid::new_v4(), row, previous, content: None, generation, _job: Some(job) }
        });
    }

    /// Decodes the inspected message again once the rows around it, or their formats, are new.
    pub(super) fn ensure_inspection(&mut self, console: &mut Console) {
        let Some(browser) =
            self.browser.as_mut().filter(|browser| browser.source.is_some() && !browser.is_loading())
        else {
            return;
        };
        let row = match (std::mem::take(&mut browser.inspects_first_row), &browser.inspection) {
            (true, _) => browser.rows.front().cloned(),
            (false, Some(open)) if open.generation != browser.generation => {
                browser.index_of(open.row.position()).map(|at| browser.rows[at].clone())
            }
            _ => return,
        };
        self.inspect(console, row);
    }
}
