//! The state of the work that a form has started.

use std::sync::Arc;

use parking_lot::Mutex;

/// If the form has closed by the time the work fails, the failure is shown as a notice.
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

    /// Call this when the form changes, because the last failure no longer applies.
    pub fn forget_failure(&self) {
        let mut state = self.0.lock();
        if matches!(*state, TaskState::Failed(_)) {
            *state = TaskState::Idle;
        }
    }

    pub fn set(&self, state: TaskState) {
        *self.0.lock() = state;
    }

    pub fn has_observer(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

/// Fails the task if its job panics, so that the form does not wait forever.
impl Drop for Task {
    fn drop(&mut self) {
        if std::thread::panicking() && self.is_working() {
            let text =
                "Hubdeck hit an internal error. Check whether the change was made before you try again.";
            self.set(TaskState::Failed(text.to_owned()));
        }
    }
}
