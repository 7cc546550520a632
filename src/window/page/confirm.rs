//! The confirmation dialog before something is deleted or replaced.

use egui::Context;

use crate::window::console::{Console, Dialog, Flow, Scene, Task, run_form};
use crate::window::widgets::{Button, DialogResult, Field, Input, Modal, text};

type OnConfirm = Box<dyn Fn(&Console, Task)>;

pub struct Confirm {
    title: String,
    consequence: String,
    action: &'static str,
    /// The name that the user must type, and what has been typed so far.
    typed_name: Option<(String, String)>,
    on_confirm: OnConfirm,
    task: Task,
}

impl Confirm {
    pub fn new(
        title: String,
        consequence: String,
        action: &'static str,
        on_confirm: impl Fn(&Console, Task) + 'static,
    ) -> Self {
        Self {
            title,
            consequence,
            action,
            typed_name: None,
            on_confirm: Box::new(on_confirm),
            task: Task::default(),
        }
    }

    /// The user must type this name first.
    pub fn with_typed_name(self, name: &str) -> Self {
        Self { typed_name: Some((name.to_owned(), String::new())), ..self }
    }
}

impl Dialog for Confirm {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let can_submit = self.typed_name.as_ref().is_none_or(|(wanted, typed)| wanted == typed.trim());
        let modal = Modal { can_submit, ..Modal::new(&self.title, Button::new(self.action).danger()) };
        let result = run_form(ctx, modal, &self.task, |ui| {
            text::body(ui, &self.consequence);
            if let Some((_, typed)) = &mut self.typed_name {
                Field::default().input(ui, Input::new("Type the name to confirm", typed).mono().first(ui));
            }
        });
        if result == DialogResult::Submit {
            (self.on_confirm)(scene.console, self.task.clone());
        }
        result.into()
    }
}
