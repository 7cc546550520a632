//! Short reports on what has happened.

use uuid::Uuid;

use super::{Console, Task, TaskState};
use crate::configs::PlanViolation;
use crate::control::SpaceId;
use crate::limits::NOTICES_MAX;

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
    /// The space whose refusal this reports.
    pub refused_by: Option<SpaceId>,
}

impl Notice {
    pub(super) fn new(level: Level, text: String) -> Self {
        Self { id: Uuid::new_v4(), level, text, refused_by: None }
    }
}

impl Console {
    pub(super) fn notify(&mut self, level: Level, text: impl Into<String>) {
        self.add_notice(Notice::new(level, text.into()));
    }

    /// Replaces the space's previous refusal, so that one application cannot crowd out other notices.
    pub(super) fn notify_refusal(&mut self, space: SpaceId, text: &str) {
        self.notices.retain(|notice| notice.refused_by != Some(space));
        // The window has a button in place of the advice.
        let text = text.strip_suffix(PlanViolation::ADVICE).unwrap_or(text).to_owned();
        self.add_notice(Notice { refused_by: Some(space), ..Notice::new(Level::Warning, text) });
    }

    fn add_notice(&mut self, new: Notice) {
        self.notices.retain(|notice| notice.text != new.text);
        if self.notices.len() >= NOTICES_MAX {
            let passing = self.notices.iter().position(|notice| notice.level == Level::Success);
            self.notices.remove(passing.unwrap_or(0));
        }
        self.notices.push(new);
    }

    /// Ends a task. A success is announced; a failure stays with its form, if that is still open.
    pub(super) fn conclude(&mut self, task: Task, outcome: Result<String, String>) {
        match &outcome {
            Ok(summary) => self.notify(Level::Success, summary),
            Err(reason) if !task.is_followed() => self.notify(Level::Error, reason),
            Err(_) => {}
        }
        task.set(outcome.map_or_else(TaskState::Failed, TaskState::Done));
    }
}
