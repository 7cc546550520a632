//! The confirmation on closing the window while programs are using the sandbox or work is unfinished.

use std::cell::Cell;
use std::rc::Rc;

use egui::{Context, Ui, ViewportCommand};

use super::status_bar::client_names;
use crate::common::units::count_of;
use crate::window::console::{Dialog, Flow, Scene, Task, show_form};
use crate::window::widgets::{Button, DialogResult, Field, Modal, Tone, alert, text};

/// What becomes of the sandbox when the window closes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum CloseChoice {
    #[default]
    NotAsked,
    Asking,
    Keep,
    Stop,
}

pub struct Closing {
    pub close_choice: Rc<Cell<CloseChoice>>,
    /// A sentence for each thing that closing would lose or cut short.
    pub unfinished_work: Vec<String>,
    /// A change to a cluster was running when this dialog opened.
    pub has_changes: bool,
    /// Programs use the sandbox, and it runs in this process.
    pub has_clients: bool,
}

impl Closing {
    fn body_ui(&self, ui: &mut Ui, scene: &Scene<'_>, changes: &[String]) {
        if !changes.is_empty() {
            ui.scope(|ui| {
                ui.spacing_mut().item_spacing.y = 6.0;
                for change in changes {
                    alert(ui, Tone::Warning, change);
                }
            });
            text::body(
                ui,
                "If you quit now, the change may be made only in part. History will list it as unconfirmed, with the old values of any configs.",
            );
        } else if self.has_changes {
            text::body(ui, "The change that was running has ended. Click Cancel to see the result.");
        }
        if !self.unfinished_work.is_empty() {
            ui.scope(|ui| {
                ui.spacing_mut().item_spacing.y = 6.0;
                for loss in &self.unfinished_work {
                    alert(ui, Tone::Warning, loss);
                }
            });
            text::body(ui, "If you close the window, this unfinished work is lost.");
        }
        if let Some(running) = scene.console.running_sandbox().filter(|_| self.has_clients) {
            text::body(
                ui,
                "The sandbox can keep running without this window. Start Hubdeck again to reopen the window, or run hubdeck stop to stop the sandbox.",
            );
            let label = format!("{} connected", count_of(running.status.clients.len(), "client"));
            Field::default().show(ui, &label, |ui| text::mono(ui, client_names(running)));
        }
    }
}

impl Dialog for Closing {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (keep, stop) = (Button::new("Keep it running"), Button::new("Stop it and quit"));
        let changes = scene.console.unfinished_changes();
        let is_harmless = self.unfinished_work.is_empty() && changes.is_empty();
        let (keep, stop) = if is_harmless { (keep.primary(), stop) } else { (keep.danger(), stop.danger()) };
        let modal = if self.has_clients {
            Modal { alternative: Some(stop), ..Modal::new("Keep the sandbox running?", keep) }
        } else if is_harmless {
            Modal::new("Quit Hubdeck?", Button::new("Quit").primary())
        } else {
            Modal::new("Quit with work unfinished?", Button::new("Quit anyway").danger())
        };
        let result = show_form(ctx, modal, &Task::default(), |ui| self.body_ui(ui, scene, &changes));
        self.close_choice.set(match result {
            DialogResult::Pending => return Flow::Stay,
            DialogResult::Submit if self.has_clients => CloseChoice::Keep,
            DialogResult::Submit | DialogResult::Alternative => CloseChoice::Stop,
            DialogResult::Cancel => CloseChoice::NotAsked,
        });
        if result != DialogResult::Cancel {
            ctx.send_viewport_cmd(ViewportCommand::Close);
        }
        Flow::Close
    }
}
