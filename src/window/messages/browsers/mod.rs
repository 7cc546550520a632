//! The message lists of the open topics, and the jobs that fill them, export them and send to them.

mod hits;
mod inspection;
mod list;
mod pages;
mod sending;
mod tabs;
mod tail;
mod timeline;
mod transfers;

use std::cell::{Ref, RefMut};
use std::sync::{Arc, Weak};

use uuid::Uuid;

pub use inspection::Inspection;
pub use list::{Browser, End, Scan};
pub use transfers::{ExportSource, Work};

use super::MessagesSection;
use crate::client::kafka::{Listing, NewRecord, Placement};
use crate::client::messages::{
    CheckedImport, ImportOptions, Query, Row, SchemaChoice, SubjectEncoder, TopicEncoders,
};
use crate::window::console::{ClusterKey, Command, Console, Preference, Reporter, Slot, Task};
use transfers::{Interrupted, Transfer};

#[derive(Default)]
pub struct Browsers {
    /// The browser of the open topic.
    pub browser: Option<Browser>,
    /// The browsers of the other tabs, least recently used first.
    parked: Vec<Browser>,
    /// In the order opened.
    pub tabs: Vec<(ClusterKey, String)>,
    /// The tabs as they were last stored. `None` until those of the last run have been opened.
    saved_tabs: Option<Vec<(ClusterKey, String)>>,
    /// The query to open a topic with, once the topic is listed.
    wanted: Option<(String, Query)>,
    pub transfers: Vec<Transfer>,
    pub interrupted: Vec<Interrupted>,
    /// The listing that was last used to remove deleted rows.
    listing: Weak<Listing>,
}

pub enum BrowserCommand {
    /// Goes to a topic of the cluster in view, and shows a partition's newest messages, or the
    /// first from `offset` on.
    OpenAt {
        topic: String,
        partition: i32,
        offset: Option<i64>,
    },
    OpenQuery(String, Query),
    CloseTab(ClusterKey, String),

    Browse(Query),
    LoadMore(End),
    StopReading,
    SetLive(bool),
    /// Starts or stops counting the timeline's messages exactly.
    CountTimeline(bool),
    HoldRows(bool),
    Inspect(Option<Arc<Row>>),
    SetPreference(Preference),

    FindEncoders(String, Slot<TopicEncoders>),
    LoadSchema(SchemaChoice, Slot<Result<SubjectEncoder, String>>),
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
}

impl Command for BrowserCommand {
    fn run(self, console: &mut Console) {
        with_browsers(console, |browsers, console| browsers.run_browser_command(console, self));
    }
}

pub fn browsers(console: &Console) -> Ref<'_, Browsers> {
    console.section::<MessagesSection>().browsers.borrow()
}

/// Call this and `with_browsers` only between frames.
fn browsers_mut(console: &Console) -> RefMut<'_, Browsers> {
    console.section::<MessagesSection>().browsers.borrow_mut()
}

fn with_browsers(console: &mut Console, change: impl FnOnce(&mut Browsers, &mut Console)) {
    console.with_section(|section: &MessagesSection, console| {
        change(&mut section.browsers.borrow_mut(), console)
    });
}

impl Browsers {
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
        if let Some(browser) = browsers_mut(console).find(id) {
            change(browser);
        }
    });
}

impl Browsers {
    pub(super) fn run_browser_command(&mut self, console: &mut Console, command: BrowserCommand) {
        match command {
            BrowserCommand::OpenAt { topic, partition, offset } => {
                self.open_at(console, topic, partition, offset)
            }
            BrowserCommand::OpenQuery(topic, query) => self.open_with(console, topic, query),
            BrowserCommand::CloseTab(key, topic) => self.close_tab(console, key, &topic),
            BrowserCommand::Browse(query) => self.browse(console, query),
            BrowserCommand::LoadMore(end) => self.load_more(console, end),
            BrowserCommand::StopReading => {
                if let Some(browser) = &mut self.browser {
                    browser.stop_reading();
                }
            }
            BrowserCommand::SetLive(is_live) => self.set_live(console, is_live),
            BrowserCommand::CountTimeline(is_wanted) => self.count_timeline(console, is_wanted),
            BrowserCommand::HoldRows(is_held) => {
                if let Some(browser) = &mut self.browser {
                    browser.is_held = is_held;
                }
            }
            BrowserCommand::Inspect(row) => self.inspect(console, row),
            BrowserCommand::SetPreference(preference) => {
                let changes_rows = matches!(preference, Preference::Formats(_));
                console.set_preference(preference);
                if changes_rows {
                    self.reread(console);
                }
            }
            BrowserCommand::LoadSchema(choice, answer) => self.load_schema(console, choice, answer),
            BrowserCommand::FindEncoders(topic, answer) => self.find_encoders(console, topic, answer),
            BrowserCommand::FindMessageNames(path, answer) => console.jobs.start_detached(move |reporter| {
                answer.put_and_wake(crate::client::payload::message_names(&path), reporter)
            }),
            BrowserCommand::Send { topic, record, task } => self.send(console, topic, record, task),
            BrowserCommand::CheckImport { topic, path, options, answer } => {
                self.check_import(console, topic, path, options, answer)
            }
            BrowserCommand::Start(work, task) => self.start_transfer(console, work, task),
            BrowserCommand::CancelTransfer(id) => {
                if let Some(transfer) = self.transfers.iter().find(|known| known.id == id) {
                    transfer.cancel();
                }
            }
            BrowserCommand::ResumeTransfer(id) => self.resume_transfer(console, id),
            BrowserCommand::AbandonTransfer(id) => self.interrupted.retain(|known| known.id != id),
            BrowserCommand::FindPlacement(topic, answer) => self.find_placement(console, topic, answer),
        }
    }

    /// The user has asked for a refresh.
    pub fn reread(&mut self, console: &mut Console) {
        if let Some(query) = self.browser.as_ref().map(|browser| browser.query.clone()) {
            self.browse(console, query);
        }
    }
}
