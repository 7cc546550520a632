//! The preview before a change is undone, unless it is a change to configs.

use egui::Context;
use parking_lot::Mutex;

use crate::client::change::{Change, Preview};
use crate::client::history::Undo;
use crate::client::undo::reversal;
use crate::window::console::{Answer, Console, Dialog, Flow, Scene, Task, TaskState, run_form};
use crate::window::page::preview_ui;
use crate::window::widgets::{Button, DialogResult, Modal, Tone, alert, loading_dots};

pub struct UndoDialog {
    undo: Undo,
    planned: Answer<Planned>,
    is_sending: bool,
    task: Task,
}

struct Planned {
    preview: Preview,
    /// Taken out when the change is applied.
    change: Mutex<Option<Box<dyn Change + Send>>>,
}

fn plan(console: &Console, undo: Undo) -> Answer<Planned> {
    console.ask(console.cluster_key, move |cluster, _| {
        let change = reversal(cluster, &undo, None)?;
        Ok(Planned { preview: change.preview(cluster)?, change: Mutex::new(Some(change)) })
    })
}

impl UndoDialog {
    pub fn new(console: &Console, undo: &Undo) -> Self {
        Self {
            undo: undo.clone(),
            planned: plan(console, undo.clone()),
            is_sending: false,
            task: Task::default(),
        }
    }
}

impl Dialog for UndoDialog {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let console = scene.console;
        // After a failure, refresh the preview, so that it shows what a retry would do.
        if matches!(self.task.state(), TaskState::Failed(_)) && std::mem::take(&mut self.is_sending) {
            self.planned = plan(console, self.undo.clone());
        }
        let title = format!("Undo a change in {}", console.cluster_name());
        let can_submit = self.planned.value().is_some_and(|planned| !planned.preview.changes_nothing);
        let modal =
            Modal { width: 600.0, can_submit, ..Modal::new(&title, Button::new("Undo the change").danger()) };
        let result = run_form(ctx, modal, &self.task, |ui| match self.planned.get() {
            None => loading_dots(ui),
            Some(Err(error)) => alert(ui, Tone::Error, &error.message),
            Some(Ok(planned)) => preview_ui(ui, &planned.preview),
        });
        if result == DialogResult::Submit
            && let Some(change) = self.planned.value().and_then(|planned| planned.change.lock().take())
        {
            console.apply_change(console.cluster_key, change, self.task.clone(), |_| {});
            self.is_sending = true;
        }
        result.into()
    }
}
