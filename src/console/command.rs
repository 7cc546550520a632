//! What screens ask the console to do. Nothing here is `Debug`: some of it carries secrets.

use std::sync::Arc;

use parking_lot::Mutex;
use uuid::Uuid;

use super::browser::BrowserCommand;
use super::forms::ConnectionRequest;
use super::sandbox::SandboxCommand;
use super::{ClusterKey, Favourite, Page, Question, Review, Rows, Steps, ThemeChoice};
use crate::cluster::{Acl, ConfigChange, NewTopic, ResetPlan, Resource};

pub enum Command {
    Go(ClusterKey, Page),
    Back,
    Refresh,
    /// From the list in view.
    ShowRows(Rows),
    SetSearching(bool),

    Browser(BrowserCommand),
    Sandbox(SandboxCommand),

    /// To the cluster in view.
    Write(Write, Task),

    Ask(Question),

    TestConnection(ConnectionRequest, Steps, Task),
    SaveConnection(ConnectionRequest, Task),
    RemoveConnection(Uuid, Task),
    /// Takes in what another window has saved.
    ReloadConnections,

    SetTheme(ThemeChoice),
    ToggleFavourite(Favourite),
    ToggleSidebar,
    /// Of the panel with this name.
    RememberWidth(&'static str, f32),
    Warn(String),

    DismissNotice(Uuid),
}

/// Everything that changes a cluster.
pub enum Write {
    CreateTopic(NewTopic),
    GrowTopic {
        name: String,
        total: i32,
    },
    EmptyTopic(String),
    DeleteTopic(String),
    SaveConfigs(Vec<Review>),
    /// Unreviewed, for changes that have had a preview of their own.
    AlterConfigs(Vec<(Resource, Vec<ConfigChange>)>),
    ResetOffsets(ResetPlan),
    DeleteGroup(String),
    DeleteOffsets {
        group: String,
        topic: String,
    },
    AddAcls(Vec<Acl>),
    RemoveAcl(Acl),
    AddSamples,
}

/// How a form follows the command that it sent. If the form is gone by the time of a failure,
/// that becomes a notice.
#[derive(Clone, Default)]
pub struct Task(Arc<Mutex<TaskState>>);

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum TaskState {
    #[default]
    Idle,
    Working,
    Failed(String),
    Done(String),
}

impl Task {
    pub fn state(&self) -> TaskState {
        self.0.lock().clone()
    }

    pub fn is_working(&self) -> bool {
        *self.0.lock() == TaskState::Working
    }

    pub fn is_done(&self) -> bool {
        matches!(*self.0.lock(), TaskState::Done(_))
    }

    /// For when the form has changed, so that the last failure no longer describes it.
    pub fn forget_failure(&self) {
        let mut state = self.0.lock();
        if matches!(*state, TaskState::Failed(_)) {
            *state = TaskState::Idle;
        }
    }

    pub(super) fn set(&self, state: TaskState) {
        *self.0.lock() = state;
    }

    pub(super) fn is_followed(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

/// A form must not wait for ever on a job that panicked.
impl Drop for Task {
    fn drop(&mut self) {
        if std::thread::panicking() && self.is_working() {
            let text = "This failed inside Hubdeck. Look whether it took effect before you try again.";
            self.set(TaskState::Failed(text.to_owned()));
        }
    }
}
