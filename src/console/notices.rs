//! Short reports on what has happened.

use uuid::Uuid;

use super::{Console, Task, TaskState};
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
}

impl Notice {
    pub(super) fn new(level: Level, text: String) -> Self {
        Self { id: Uuid::new_v4(), level, text }
    }
}

impl Console {
    pub(super) fn notify(&mut self, level: Level, text: impl Into<String>) {
        let text = text.into();
        self.notices.retain(|notice| notice.text != text);
        if self.notices.len() >= NOTICES_MAX {
            let passing = self.notices.iter().position(|notice| notice.level == Level::Success);
            self.notices.remove(passing.unwrap_or(0));
        }
        self.notices.push(Notice::new(level, text));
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
