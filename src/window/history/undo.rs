//! The preview before an offset reset or a change to ACLs is undone.

use egui::{Context, ScrollArea, Ui};
use parking_lot::Mutex;

use crate::client::change::{Change, Preview};
use crate::client::history::Undo;
use crate::client::undo::reversal;
use crate::window::console::{Answer, Console, Dialog, Flow, Scene, Task, TaskState, run_form};
use crate::window::theme::{RADIUS, fonts, palette};
use crate::window::widgets::{Button, DialogResult, Modal, Tone, alert, loading_dots, row, text};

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

fn preview_ui(ui: &mut Ui, preview: &Preview) {
    const LINE_HEIGHT: f32 = 20.0;
    text::body(ui, &preview.summary);
    if !preview.details.is_empty() {
        palette(ui).card().corner_radius(RADIUS).inner_margin(10).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            let (count, area) =
                (preview.details.len(), ScrollArea::vertical().max_height(10.5 * LINE_HEIGHT));
            area.auto_shrink([false, true]).show_rows(ui, LINE_HEIGHT, count, |ui, visible| {
                for line in &preview.details[visible] {
                    row(ui, LINE_HEIGHT, |ui| text::name(ui, line, fonts::body(), palette(ui).strong));
                }
            });
        });
    }
    for warning in &preview.warnings {
        alert(ui, Tone::Warning, warning);
    }
}
