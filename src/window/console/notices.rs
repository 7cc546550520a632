//! Short reports on what has happened.

use uuid::Uuid;

use super::Console;
use super::task::{Task, TaskState};
use crate::common::control::{RefusalStatus, SpaceId};
use crate::common::limits::NOTICES_MAX;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Info,
    Success,
    Warning,
    Error,
}

pub struct Notice {
    pub id: Uuid,
    pub level: Level,
    pub text: String,
    /// The notice is removed when the user switches to another cluster.
    pub is_about_open_cluster: bool,
    /// The space whose refusal this reports.
    pub refused_by: Option<SpaceId>,
}

impl Notice {
    pub fn new(level: Level, text: String) -> Self {
        Self { id: Uuid::new_v4(), level, text, is_about_open_cluster: false, refused_by: None }
    }
}

impl Console {
    pub fn notify(&mut self, level: Level, text: impl Into<String>) {
        self.add_notice(Notice::new(level, text.into()));
    }

    /// Replaces the space's previous refusal, so that one application cannot crowd out other notices.
    pub fn notify_refusal(&mut self, space: SpaceId, refusal: &RefusalStatus) {
        self.notices.retain(|notice| notice.refused_by != Some(space));
        // The window has a button in place of the advice.
        let text = refusal.reason.clone();
        self.add_notice(Notice { refused_by: Some(space), ..Notice::new(Level::Warning, text) });
    }

    pub fn warn_about_open_cluster(&mut self, reason: &str) {
        let text = format!("{}: {reason}", self.cluster_name());
        self.add_notice(Notice { is_about_open_cluster: true, ..Notice::new(Level::Warning, text) });
    }

    fn add_notice(&mut self, new: Notice) {
        self.notices.retain(|notice| notice.text != new.text);
        if self.notices.len() >= NOTICES_MAX {
            let oldest_success = self.notices.iter().position(|notice| notice.level == Level::Success);
            self.notices.remove(oldest_success.unwrap_or(0));
        }
        self.notices.push(new);
    }

    /// Ends a task. A success becomes a notice. A failure is shown in the form, or as a notice if the form
    /// has closed.
    pub fn finish_task(&mut self, task: Task, outcome: Result<String, String>) {
        match &outcome {
            Ok(summary) => self.notify(Level::Success, summary),
            Err(reason) if !task.has_observer() => self.notify(Level::Error, reason),
            Err(_) => {}
        }
        task.set(outcome.map_or_else(TaskState::Failed, TaskState::Done));
    }
}
