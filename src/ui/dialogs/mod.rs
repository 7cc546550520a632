//! Forms in front of the page. Each keeps what was typed until its command has succeeded.

mod acls;
mod apply_plan;
mod bulk_config;
mod closing;
mod command_palette;
mod compare;
mod connection;
mod create_topic;
mod destroy_topic;
mod groups;
mod grow_topic;
pub mod messages;
mod remove_connection;
pub mod sandbox;
mod save_configs;
mod shortcuts;

use egui::{Context, Event, Ui};

pub use acls::{AddAcls, RemoveAcl};
pub use apply_plan::ApplyPlan;
pub use bulk_config::BulkConfig;
pub use closing::{Closing, Farewell};
pub use command_palette::CommandPalette;
pub use compare::Compare;
pub use connection::ConnectionDialog;
pub use create_topic::CreateTopic;
pub use destroy_topic::DestroyTopic;
pub use groups::{DeleteGroup, ResetOffsets};
pub use grow_topic::GrowTopic;
pub use messages::SendMessage;
pub use remove_connection::RemoveConnection;
pub use sandbox::SandboxDialog;
pub use save_configs::SaveConfigs;
pub use shortcuts::Shortcuts;

use super::scene::Scene;
use super::widgets::{Modal, Tone, Verdict, alert};
use crate::console::{Task, TaskState};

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

/// Shows a modal with how its task has gone.
fn show_form(ctx: &Context, modal: Modal<'_>, task: &Task, body: impl FnOnce(&mut Ui)) -> Verdict {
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

/// For a form that has one thing to do: it closes when that is done or called off.
fn run_form(ctx: &Context, modal: Modal<'_>, task: &Task, body: impl FnOnce(&mut Ui)) -> Verdict {
    if task.is_done() { Verdict::Cancel } else { show_form(ctx, modal, task, body) }
}

impl From<Verdict> for Flow {
    fn from(verdict: Verdict) -> Self {
        if verdict == Verdict::Cancel { Self::Close } else { Self::Stay }
    }
}
