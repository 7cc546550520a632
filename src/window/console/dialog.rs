//! Forms in front of the page. Each keeps what was typed until its command has succeeded.

use egui::{Context, Event, Ui};

use super::scene::Scene;
use super::task::{Task, TaskState};
use crate::window::widgets::{DialogResult, Modal, Tone, alert};

pub trait Dialog {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow;

    /// A sentence on what would be lost or cut short if the window closed now.
    fn unfinished_work(&self) -> Option<String> {
        None
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Stay,
    Close,
}

/// Shows a modal together with the outcome of its task.
pub fn show_form(ctx: &Context, modal: Modal<'_>, task: &Task, body: impl FnOnce(&mut Ui)) -> DialogResult {
    if ctx.input(|input| input.events.iter().any(|event| matches!(event, Event::Text(_) | Event::Paste(_)))) {
        task.forget_failure();
    }
    let outcome = match task.state() {
        TaskState::Failed(reason) => Some((Tone::Error, reason)),
        TaskState::Done(summary) => Some((Tone::Success, summary)),
        TaskState::Idle | TaskState::Working => None,
    };
    let modal = Modal { is_working: task.is_working(), ..modal };
    modal.show(ctx, body, outcome.map(|(tone, message)| move |ui: &mut Ui| alert(ui, tone, &message)))
}

/// Shows a form that closes when its task succeeds or the user cancels.
pub fn run_form(ctx: &Context, modal: Modal<'_>, task: &Task, body: impl FnOnce(&mut Ui)) -> DialogResult {
    if task.is_done() { DialogResult::Cancel } else { show_form(ctx, modal, task, body) }
}

impl From<DialogResult> for Flow {
    fn from(result: DialogResult) -> Self {
        if result == DialogResult::Cancel { Self::Close } else { Self::Stay }
    }
}
