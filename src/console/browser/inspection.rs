//! The selected message, decoded in full.

use std::sync::Arc;

use super::{Browser, End, Lens, Row, View, report_to};
use crate::cluster::Start;
use crate::console::Console;
use crate::console::jobs::Job;
use crate::limits::SMALL_PAYLOAD_BYTES;
use crate::payload::{Data, Decoded, Decoder, DiffLine, Document, Encoder, diff, schema_id};

pub struct Inspection {
    /// New each time that something is decoded.
    pub id: uuid::Uuid,
    pub row: Arc<Row>,
    /// In a key's history: the version before this one.
    pub previous: Option<Arc<Row>>,
    /// `None` while a large one is being decoded.
    pub content: Option<Content>,
    /// The reading whose formats it was decoded with.
    reading: uuid::Uuid,
    _job: Option<Job>,
}

pub struct Content {
    pub key: Part,
    pub value: Part,
    /// From the previous version's value to this one.
    pub changes: Option<Vec<DiffLine>>,
}

/// A key or a value in each textual form that fits it. Hex always fits, and is made a line at a time.
pub struct Part {
    /// What it was read as, and why not as something better.
    pub label: String,
    pub problem: Option<String>,
    /// `None` if it was not read as anything.
    pub decoded: Option<Document>,
    /// The very bytes, if they are UTF-8 and `decoded` is something else.
    pub text: Option<Document>,
    /// Turns the decoded text into such bytes again. `None` if they are that text already.
    pub encoder: Option<Encoder>,
}

impl Part {
    fn new(bytes: Option<&[u8]>, decoded: Decoded<'_>, decoder: &Decoder) -> Self {
        let text = bytes.and_then(|bytes| str::from_utf8(bytes).ok());
        let is_as_stored = matches!(&decoded.data, Data::Text(shown) if Some(&**shown) == text);
        Self {
            decoded: Document::of(&decoded.data),
            text: text.filter(|text| !is_as_stored && !text.contains('\0')).map(Document::plain),
            encoder: bytes.and_then(|bytes| decoder.encoder_for(bytes, &decoded)),
            label: decoded.label.into_owned(),
            problem: decoded.problem,
        }
    }
}

fn decode(row: &Row, previous: Option<&Row>, lens: &Lens) -> Content {
    let record = row.record.borrowed();
    let value = Part::new(record.value, lens.value_of(&record), &lens.value);
    let comparable = |row: &Row| match lens.value_of(&row.record.borrowed()).data {
        Data::Bytes(bytes) => {
            Some(Document::plain(&bytes.chunks(8).map(crate::payload::hex).collect::<Vec<_>>().join("\n")))
        }
        data => Document::of(&data),
    };
    Content {
        key: Part::new(record.key, lens.key.decode(record.key), &lens.key),
        value,
        changes: previous.map(|previous| diff(comparable(previous).as_ref(), comparable(row).as_ref())),
    }
}

impl Browser {
    /// With a search, the row before is not the version before.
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

impl Console {
    pub(super) fn inspect(&mut self, row: Option<Arc<Row>>) {
        let Some(browser) = &mut self.reading.browser else { return };
        let (id, reading) = (browser.id, browser.reading);
        let lens = browser.source.as_ref().map(|source| source.selection.lens.clone()).unwrap_or_default();
        browser.inspection = row.map(|row| {
            let previous = browser.version_before(&row);
            let is_quick = |row: &Arc<Row>| {
                let needs_registry = [&row.record.key, &row.record.value]
                    .into_iter()
                    .flatten()
                    .any(|bytes| schema_id(bytes).is_some());
                row.record.memory_bytes() <= SMALL_PAYLOAD_BYTES && !needs_registry
            };
            if previous.is_none() && is_quick(&row) {
                let content = Some(decode(&row, None, &lens));
                return Inspection { id: uuid::Uuid::new_v4(), row, previous, content, reading, _job: None };
            }
            let rows = (row.clone(), previous.clone());
            let job = self.jobs.start(move |reporter| {
                let content = Some(decode(&rows.0, rows.1.as_deref(), &lens));
                report_to(reporter, id, |browser| {
                    browser
                        .inspection
                        .iter_mut()
                        .zip([content])
                        .for_each(|(open, content)| open.content = content)
                });
            });
            Inspection { id: uuid::Uuid::new_v4(), row, previous, content: None, reading, _job: Some(job) }
        });
    }

    /// Decodes the inspected message again once the rows around it, or their formats, are new.
    pub(super) fn ensure_inspection(&mut self) {
        let Some(browser) =
            self.reading.browser.as_mut().filter(|browser| browser.source.is_some() && !browser.is_loading())
        else {
            return;
        };
        let row = match (std::mem::take(&mut browser.inspects_first_row), &browser.inspection) {
            (true, _) => browser.rows.front().cloned(),
            (false, Some(open)) if open.reading != browser.reading => {
                browser.index_of(open.row.position()).map(|at| browser.rows[at].clone())
            }
            _ => return,
        };
        self.inspect(row);
    }
}
