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
    show_checked_form(ctx, modal, task, None, body)
}

/// For a form that may be taller than the window. `problem` says why it cannot be submitted, and is shown
/// next to the buttons, where it is always in view.
pub fn show_checked_form(
    ctx: &Context,
    modal: Modal<'_>,
    task: &Task,
    problem: Option<String>,
    body: impl FnOnce(&mut Ui),
) -> DialogResult {
    /// A problem may quote what was typed, and must not push the buttons out of the window.
    const PROBLEM_LETTERS_MAX: usize = 400;
    let problem = problem.map(|problem| match problem.char_indices().nth(PROBLEM_LETTERS_MAX) {
        Some((end, _)) => format!("{}…", &problem[..end]),
        None => problem,
    });
    if ctx.input(|input| input.events.iter().any(|event| matches!(event, Event::Text(_) | Event::Paste(_)))) {
        task.forget_failure();
    }
    let outcome = match task.state() {
        TaskState::Failed(reason) => Some((Tone::Error, reason)),
        TaskState::Done(summary) => Some((Tone::Success, summary)),
        TaskState::Idle | TaskState::Working => None,
    };
    let outcome = problem.map(|problem| (Tone::Error, problem)).or(outcome);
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
