//! The preview before a change is undone, unless it is a change to configs.

use egui::Context;
use parking_lot::Mutex;

use crate::client::change::{Change, Preview};
use crate::client::history::HistoryEntry;
use crate::client::undo::reversal;
use crate::window::console::{Answer, Console, Dialog, Flow, Scene, Task, TaskState, run_form};
use crate::window::page::preview_ui;
use crate::window::widgets::{Button, DialogResult, Field, Modal, Tone, alert, rule, text, waiting_ui};

pub struct UndoDialog {
    entry: HistoryEntry,
    planned: Answer<Planned>,
    is_sending: bool,
    task: Task,
}

struct Planned {
    preview: Preview,
    /// Taken out when the change is applied.
    change: Mutex<Option<Box<dyn Change + Send>>>,
}

fn plan(console: &Console, entry: HistoryEntry) -> Answer<Planned> {
    console.ask(console.cluster_key, move |cluster, _| {
        let change = reversal(cluster, &entry, None)?;
        Ok(Planned { preview: change.preview(cluster)?, change: Mutex::new(Some(change)) })
    })
}

impl UndoDialog {
    pub fn new(console: &Console, entry: &HistoryEntry) -> Self {
        Self {
            entry: entry.clone(),
            planned: plan(console, entry.clone()),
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
            self.planned = plan(console, self.entry.clone());
        }
        let title = format!("Undo a change in {}", console.cluster_name());
        let can_submit = self.planned.value().is_some_and(|planned| !planned.preview.changes_nothing);
        let modal =
            Modal { width: 600.0, can_submit, ..Modal::new(&title, Button::new("Undo the change").danger()) };
        let result = run_form(ctx, modal, &self.task, |ui| {
            let HistoryEntry { summary, time_ms, .. } = &self.entry;
            let (headline, _) = summary.split_once(": ").unwrap_or((summary, ""));
            Field::default().show(ui, &format!("The change of {}", console.format_time(*time_ms)), |ui| {
                text::subdued(ui, headline)
            });
            rule(ui);
            match self.planned.get() {
                None => waiting_ui(ui, "Comparing it with the cluster"),
                Some(Err(error)) => alert(ui, Tone::Error, &error.message),
                Some(Ok(planned)) => preview_ui(ui, &planned.preview),
            }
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
