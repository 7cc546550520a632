//! Reading and writing messages. `select` and `files` also serve the command line.

mod encoders;
mod files;
mod generate;
mod hits;
mod inspection;
mod list;
mod pages;
mod preferences;
mod resend;
mod row;
mod schemas;
mod select;
mod sending;
mod tabs;
mod tail;
mod transfers;

use std::sync::Arc;

use uuid::Uuid;

pub use encoders::{TopicEncoders, encoder_for};
pub use files::{Export, FileFormat, Import, ImportOptions, ImportSummary};
pub use generate::Generator;
pub use inspection::{Content, Inspection, Part};
pub use list::{Browser, End, Scan};
pub use preferences::{BrowserSettings, Preference, SavedSearch};
pub use row::Row;
pub use schemas::{SchemaView, SubjectDetail};
pub use select::{
    Formats, Lens, LineWriter, NewHits, Query, Search, SearchKind, Selection, Tally, View, refusal,
    schemas_of,
};
pub use sending::{CheckedImport, Messages, Sending, describe_partial};
pub use transfers::{ExportSource, Interrupted, Transfer, Work};

pub use crate::cluster::registry::SchemaType;
pub use crate::cluster::{
    Checkpoint, NewRecord, Partitioner, Placement, Progress, Reading as WithGaps, Record, Span, Standing,
    describe_stops,
};
pub use crate::payload::jq::{serve as serve_jq, set_program as set_jq_program};
pub use crate::payload::{Encoder, Format, Template};

use super::jobs::Reporter;
pub use super::slot::Slot;
use super::{ClusterKey, Command, Console, Task};

#[derive(Default)]
pub struct Reading {
    /// The open topic's.
    pub browser: Option<Browser>,
    /// Those of the other tabs, the one unused longest first.
    parked: Vec<Browser>,
    /// In the order opened.
    pub tabs: Vec<(ClusterKey, String)>,
    /// Where a topic is to open, once it is listed.
    wanted: Option<(String, Query)>,
    pub transfers: Vec<Transfer>,
    pub interrupted: Vec<Interrupted>,
    pub schemas: Option<SchemaView>,
}

pub enum BrowserCommand {
    /// Goes to a topic of the cluster in view, and shows a partition's newest messages, or the
    /// first from `offset` on.
    OpenAt {
        topic: String,
        partition: i32,
        offset: Option<i64>,
    },
    CloseTab(ClusterKey, String),

    Browse(Query),
    LoadMore(End),
    StopReading,
    SetLive(bool),
    HoldRows(bool),
    Inspect(Option<Arc<Row>>),
    Prefer(Preference),

    FindEncoders(String, Slot<TopicEncoders>),
    FindPlacement(String, Slot<Result<Arc<Placement>, String>>),
    FindMessageNames(std::path::PathBuf, Slot<Result<Vec<String>, String>>),
    Send {
        topic: String,
        record: NewRecord,
        task: Task,
    },
    CheckImport {
        topic: String,
        path: std::path::PathBuf,
        options: ImportOptions,
        answer: Slot<Result<CheckedImport, String>>,
    },
    Start(Work, Task),
    CancelTransfer(Uuid),
    ResumeTransfer(Uuid),
    AbandonTransfer(Uuid),

    /// The latest version, unless one is named.
    ShowSubject(String, Option<i32>),
}

impl From<BrowserCommand> for Command {
    fn from(command: BrowserCommand) -> Self {
        Self::Browser(command)
    }
}

impl Reading {
    pub fn is_open(&self, id: Uuid) -> bool {
        self.browser.iter().chain(&self.parked).any(|browser| browser.id == id)
    }

    fn find(&mut self, id: Uuid) -> Option<&mut Browser> {
        self.browser.iter_mut().chain(&mut self.parked).find(|browser| browser.id == id)
    }
}

/// Changes a browser, whether or not its tab is still in view.
fn report_to(reporter: &Reporter, id: Uuid, change: impl FnOnce(&mut Browser) + Send + 'static) {
    reporter.report(move |console| {
        if let Some(browser) = console.reading.find(id) {
            change(browser);
        }
    });
}

impl Console {
    pub(super) fn run_browser_command(&mut self, command: BrowserCommand) {
        match command {
            BrowserCommand::OpenAt { topic, partition, offset } => self.open_at(topic, partition, offset),
            BrowserCommand::CloseTab(key, topic) => self.close_tab(key, &topic),
            BrowserCommand::Browse(query) => self.browse(query),
            BrowserCommand::LoadMore(end) => self.load_more(end),
            BrowserCommand::StopReading => self.reading.browser.iter_mut().for_each(Browser::stop_reading),
            BrowserCommand::SetLive(is_live) => self.set_live(is_live),
            BrowserCommand::HoldRows(is_held) => {
                self.reading.browser.iter_mut().for_each(|browser| browser.is_held = is_held)
            }
            BrowserCommand::Inspect(row) => self.inspect(row),
            BrowserCommand::Prefer(preference) => self.prefer(preference),
            BrowserCommand::FindEncoders(topic, answer) => self.find_encoders(topic, answer),
            BrowserCommand::FindMessageNames(path, answer) => self.jobs.start_to_the_end(move |reporter| {
                answer.give(crate::payload::message_names(&path), reporter)
            }),
            BrowserCommand::Send { topic, record, task } => self.send(topic, record, task),
            BrowserCommand::CheckImport { topic, path, options, answer } => {
                self.check_import(topic, path, options, answer)
            }
            BrowserCommand::Start(work, task) => self.start_transfer(work, task),
            BrowserCommand::CancelTransfer(id) => {
                self.reading.transfers.iter().filter(|known| known.id == id).for_each(Transfer::cancel)
            }
            BrowserCommand::ResumeTransfer(id) => self.resume_transfer(id),
            BrowserCommand::AbandonTransfer(id) => self.reading.interrupted.retain(|known| known.id != id),
            BrowserCommand::FindPlacement(topic, answer) => self.find_placement(topic, answer),
            BrowserCommand::ShowSubject(subject, version) => self.show_subject(subject, version),
        }
    }

    /// The person has asked for a refresh.
    pub(super) fn reread(&mut self) {
        self.refresh_schemas();
        if let Some(query) = self.reading.browser.as_ref().map(|browser| browser.query.clone()) {
            self.browse(query);
        }
    }
}
