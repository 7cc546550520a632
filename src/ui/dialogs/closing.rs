//! The question on closing the window while programs use the sandbox, or work would be lost.

use std::cell::Cell;
use std::rc::Rc;

use egui::{Context, Ui, ViewportCommand};

use super::{Dialog, Flow, show_form};
use crate::configs::units::count_of;
use crate::console::Task;
use crate::ui::scene::Scene;
use crate::ui::screens::status_bar::client_names;
use crate::ui::widgets::{Button, Field, Modal, Tone, Verdict, alert, text};

/// What becomes of the sandbox when the window closes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Farewell {
    #[default]
    NotAsked,
    Asking,
    Keep,
    Stop,
}

pub struct Closing {
    pub farewell: Rc<Cell<Farewell>>,
    /// A sentence for each thing that closing would lose or cut short.
    pub losses: Vec<String>,
    /// A change to a cluster was under way when the question came up.
    pub has_changes: bool,
    /// Programs use the sandbox, and it runs in this process.
    pub has_clients: bool,
}

impl Closing {
    fn body_ui(&self, ui: &mut Ui, scene: &Scene<'_>, changes: &[String]) {
        if !changes.is_empty() {
            ui.scope(|ui| {
                ui.spacing_mut().item_spacing.y = 6.0;
                changes.iter().for_each(|change| alert(ui, Tone::Warning, change));
            });
            text::body(
                ui,
                "If you quit now, the change may be made only in part. History will list it as unconfirmed, with the old values of any configs.",
            );
        } else if self.has_changes {
            text::body(ui, "The change that was under way has ended. Cancel to see its outcome.");
        }
        if !self.losses.is_empty() {
            ui.scope(|ui| {
                ui.spacing_mut().item_spacing.y = 6.0;
                self.losses.iter().for_each(|loss| alert(ui, Tone::Warning, loss));
            });
            text::body(ui, "That is given up when the window closes.");
        }
        if let Some(running) = scene.console.running_sandbox().filter(|_| self.has_clients) {
            text::body(
                ui,
                "The sandbox can go on serving without this window. Start Hubdeck again to get the window back, or end it with the command hubdeck stop.",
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
        let is_harmless = self.losses.is_empty() && changes.is_empty();
        let (keep, stop) = if is_harmless { (keep.primary(), stop) } else { (keep.danger(), stop.danger()) };
        let modal = if self.has_clients {
            Modal { alternative: Some(stop), ..Modal::new("Keep the sandbox running?", keep) }
        } else if is_harmless {
            Modal::new("Quit Hubdeck?", Button::new("Quit").primary())
        } else {
            Modal::new("Quit with work unfinished?", Button::new("Quit anyway").danger())
        };
        let verdict = show_form(ctx, modal, &Task::default(), |ui| self.body_ui(ui, scene, &changes));
        self.farewell.set(match verdict {
            Verdict::Undecided => return Flow::Stay,
            Verdict::Submit if self.has_clients => Farewell::Keep,
            Verdict::Submit | Verdict::Alternative => Farewell::Stop,
            Verdict::Cancel => Farewell::NotAsked,
        });
        if verdict != Verdict::Cancel {
            ctx.send_viewport_cmd(ViewportCommand::Close);
        }
        Flow::Close
    }
}
