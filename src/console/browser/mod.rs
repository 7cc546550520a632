//! The open topic's messages: pages, a live tail, and the one being inspected.

mod tail;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::jobs::Job;
use super::{ClusterKey, Console, Page, TopicTab};
use crate::cluster::{self, Cluster, ClusterError, Cursor, Record, Start};
use crate::limits::{ROWS_BYTES_MAX, ROWS_MAX, SMALL_PAYLOAD_BYTES};
use crate::payload::{Decoded, Preview, preview};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Query {
    pub start: Start,
    /// `None` is all of them.
    pub partition: Option<i32>,
}

#[derive(Default)]
pub struct Reading {
    pub browser: Option<Browser>,
}

#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct BrowserSettings {}

pub enum BrowserCommand {
    Browse(Query),
    LoadMore,
    SetLive(bool),
    HoldRows(bool),
    Inspect(Option<Arc<Row>>),
}

impl From<BrowserCommand> for super::Command {
    fn from(command: BrowserCommand) -> Self {
        Self::Browser(command)
    }
}

pub struct Row {
    pub record: Record,
    pub key: Preview,
    pub value: Preview,
}

impl Row {
    fn new(record: Record) -> Arc<Self> {
        Arc::new(Self {
            key: preview(record.key.as_deref()),
            value: preview(record.value.as_deref()),
            record,
        })
    }

    pub fn position(&self) -> (i32, i64) {
        (self.record.partition, self.record.offset)
    }
}

pub struct Inspection {
    pub row: Arc<Row>,
    /// Key and value. `None` while a large one is being decoded.
    pub decoded: Option<[Decoded; 2]>,
    _job: Option<Job>,
}

pub struct Browser {
    pub topic: String,
    pub query: Query,
    /// In the query's order, which is newest first for [`Start::Newest`].
    pub rows: VecDeque<Arc<Row>>,
    /// Rows added at the top, less those taken from it, so that a list can hold its place.
    pub top_shift: i64,
    /// For lack of room, the list no longer begins where the query does.
    pub is_top_cut: bool,
    pub is_live: bool,
    /// The person is reading rows that new ones must not push out.
    pub is_held: bool,
    pub failure: Option<ClusterError>,
    pub inspection: Option<Inspection>,
    /// New whenever the rows are replaced.
    pub reading: uuid::Uuid,

    /// The topic's id and partition count. If either changes, reading starts over.
    shape: (uuid::Uuid, usize),
    size_bytes: usize,
    /// The tail has begun to push rows out at the bottom.
    is_at_capacity: bool,
    /// `None` until the first page has come.
    cursor: Option<Cursor>,
    tail_from: BTreeMap<i32, i64>,
    page_job: Option<Job>,
    tail_job: Option<Job>,
}

impl Browser {
    pub fn is_loading(&self) -> bool {
        self.page_job.is_some()
    }

    pub fn has_more(&self) -> bool {
        self.cursor.as_ref().is_some_and(Cursor::has_more)
    }

    /// Partitions whose messages are not in the list because they could not be asked.
    pub fn missing_partitions(&self) -> &[i32] {
        self.cursor.as_ref().map_or(&[], |cursor| &cursor.missing)
    }

    fn stop_at_top(&mut self) {
        (self.is_top_cut, self.is_live, self.tail_job) = (true, false, None);
    }

    fn is_overfull(&self) -> bool {
        self.rows.len() > ROWS_MAX || self.rows.len() > 1 && self.size_bytes > ROWS_BYTES_MAX
    }

    fn page_arrived(&mut self, outcome: Result<(Vec<Arc<Row>>, Cursor), ClusterError>) {
        self.page_job = None;
        let (rows, cursor) = match outcome {
            Ok(page) => page,
            Err(error) => return self.failure = Some(error),
        };
        if self.cursor.is_none() {
            (self.size_bytes, self.is_top_cut, self.tail_from) = (0, false, cursor.ends.clone());
            self.rows.clear();
            self.is_at_capacity = false;
            self.reading = uuid::Uuid::new_v4();
        }
        self.cursor = Some(cursor);
        self.size_bytes += rows.iter().map(|row| row.record.memory_bytes()).sum::<usize>();
        self.rows.extend(rows);
        while self.is_overfull() {
            self.size_bytes -= self.rows.pop_front().map_or(0, |row| row.record.memory_bytes());
            self.top_shift -= 1;
            self.stop_at_top();
        }
    }
}

impl Console {
    pub(super) fn run_browser_command(&mut self, command: BrowserCommand) {
        match command {
            BrowserCommand::Browse(query) => self.browse(query),
            BrowserCommand::LoadMore => self.load_more(),
            BrowserCommand::SetLive(live) => self.set_live(live),
            BrowserCommand::HoldRows(is_held) => {
                self.reading.browser.iter_mut().for_each(|browser| browser.is_held = is_held)
            }
            BrowserCommand::Inspect(row) => self.inspect(row),
        }
    }

    /// The cluster is no longer in view.
    pub(super) fn leave_browsers(&mut self, _: ClusterKey) {
        self.reading.browser = None;
    }

    /// The way to reach the cluster has changed, or it is gone.
    pub(super) fn forget_browsers(&mut self, key: ClusterKey) {
        self.reading.browser.take_if(|_| key == self.cluster_key);
    }

    /// The person has asked for a refresh.
    pub(super) fn reread(&mut self) {
        if let Some(query) = self.reading.browser.as_ref().map(|browser| browser.query) {
            self.browse(query);
        }
    }

    pub(super) fn ensure_browser(&mut self) {
        let Some((name, shape)) =
            self.open_topic().map(|topic| (topic.name.clone(), (topic.id, topic.partitions.len())))
        else {
            self.reading.browser = None;
            return;
        };
        self.reading.browser.take_if(|browser| browser.topic != name || browser.shape.0 != shape.0);
        match &mut self.reading.browser {
            Some(browser) if browser.shape != shape => {
                let query = browser.query;
                browser.shape = shape;
                self.browse(query);
            }
            Some(_) => self.ensure_tail(),
            None if matches!(self.page, Page::Topic(_, TopicTab::Messages)) => self.open_browser(name, shape),
            None => {}
        }
    }

    fn open_browser(&mut self, topic: String, shape: (uuid::Uuid, usize)) {
        let query = Query { start: Start::Newest, partition: None };
        self.reading.browser = Some(Browser {
            topic,
            query,
            rows: VecDeque::new(),
            top_shift: 0,
            is_top_cut: false,
            is_held: false, // A production topic can be a fire hose, so there the person opts in.
            is_live: self.cluster_key.is_sandbox(),
            failure: None,
            inspection: None,
            reading: uuid::Uuid::nil(),
            shape,
            size_bytes: 0,
            is_at_capacity: false,
            cursor: None,
            tail_from: BTreeMap::new(),
            page_job: None,
            tail_job: None,
        });
        self.browse(query);
    }

    /// Reading the same query again keeps the old rows on screen until the new ones come.
    pub(super) fn browse(&mut self, query: Query) {
        let Some(browser) = &mut self.reading.browser else { return };
        if query != browser.query {
            browser.rows.clear();
            browser.size_bytes = 0;
        }
        (browser.query, browser.cursor, browser.tail_job) = (query, None, None);
        let topic = browser.topic.clone();
        self.read_page(move |cluster| cluster.cursor(&topic, query.partition, query.start));
    }

    pub(super) fn load_more(&mut self) {
        let Some(browser) =
            self.reading.browser.as_mut().filter(|browser| browser.has_more() && !browser.is_loading())
        else {
            return;
        };
        // A full list cannot grow at both ends, and each new message would call the page off.
        if browser.is_at_capacity {
            browser.stop_at_top();
        }
        if let Some(cursor) = browser.cursor.clone() {
            self.read_page(move |_| Ok(cursor));
        }
    }

    fn read_page(&mut self, cursor: impl FnOnce(&Cluster) -> Result<Cursor, ClusterError> + Send + 'static) {
        let (Some(client), Some(browser)) = (self.client(), &mut self.reading.browser) else { return };
        browser.failure = None;
        browser.page_job = Some(self.jobs.start(move |reporter| {
            let page =
                cursor(&client).and_then(|cursor| client.read_page(cursor, &|| reporter.is_cancelled()));
            let page = page
                .map(|cluster::Page { records, next }| (records.into_iter().map(Row::new).collect(), next));
            reporter.report(move |console| {
                console
                    .reading
                    .browser
                    .iter_mut()
                    .zip([page])
                    .for_each(|(browser, page)| browser.page_arrived(page))
            });
        }));
    }

    /// Rows that retention or an emptying has deleted leave the list too.
    pub(super) fn drop_deleted_rows(&mut self) {
        let Some(topic) = self.open_topic() else { return };
        let starts: BTreeMap<i32, i64> = topic
            .partitions
            .iter()
            .filter_map(|partition| Some((partition.number, partition.offsets.as_ref()?.start)))
            .collect();
        let Some(browser) = &mut self.reading.browser else { return };
        browser
            .rows
            .retain(|row| starts.get(&row.record.partition).is_none_or(|start| row.record.offset >= *start));
        browser.size_bytes = browser.rows.iter().map(|row| row.record.memory_bytes()).sum();
        if let Some(cursor) = &mut browser.cursor {
            starts.into_iter().for_each(|(partition, start)| cursor.skip_deleted(partition, start));
        }
    }

    pub(super) fn inspect(&mut self, row: Option<Arc<Row>>) {
        let Some(browser) = &mut self.reading.browser else { return };
        let decode = |row: &Row| {
            [&row.record.key, &row.record.value]
                .map(|bytes| Decoded::new(bytes.as_deref().unwrap_or_default()))
        };
        browser.inspection = row.map(|row| {
            if row.record.memory_bytes() <= SMALL_PAYLOAD_BYTES {
                return Inspection { decoded: Some(decode(&row)), row, _job: None };
            }
            let large = row.clone();
            let job = self.jobs.start(move |reporter| {
                let decoded = decode(&large);
                reporter.report(move |console| {
                    if let Some(inspection) =
                        console.reading.browser.as_mut().and_then(|browser| browser.inspection.as_mut())
                    {
                        inspection.decoded = Some(decoded);
                    }
                });
            });
            Inspection { row, decoded: None, _job: Some(job) }
        });
    }
}
