//! The question on closing the window while programs use the sandbox.

use std::cell::Cell;
use std::rc::Rc;

use egui::{Context, ViewportCommand};

use super::{Dialog, Flow, show_form};
use crate::configs::units::count_of;
use crate::console::Task;
use crate::ui::scene::Scene;
use crate::ui::screens::status_bar::client_names;
use crate::ui::widgets::{Button, Field, Modal, Verdict, text};

/// What becomes of the sandbox when the window closes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Farewell {
    #[default]
    NotAsked,
    Asking,
    Keep,
    Stop,
}

pub struct Closing(pub Rc<Cell<Farewell>>);

impl Dialog for Closing {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let modal = Modal {
            alternative: Some(Button::new("Stop it and quit")),
            ..Modal::new("Keep the sandbox running?", Button::new("Keep it running").primary())
        };
        let verdict = show_form(ctx, modal, &Task::default(), |ui| {
            text::body(
                ui,
                "It can go on serving without this window. Start Hubdeck again to get the window back, or end it with the command hubdeck stop.",
            );
            if let Some(running) = scene.console.running_sandbox() {
                let label = format!("{} connected", count_of(running.status.clients.len(), "client"));
                Field::default().show(ui, &label, |ui| text::mono(ui, client_names(running)));
            }
        });
        self.0.set(match verdict {
            Verdict::Undecided => return Flow::Stay,
            Verdict::Submit => Farewell::Keep,
            Verdict::Alternative => Farewell::Stop,
            Verdict::Cancel => Farewell::NotAsked,
        });
        if verdict != Verdict::Cancel {
            ctx.send_viewport_cmd(ViewportCommand::Close);
        }
        Flow::Close
    }
}
