//! Saving a snapshot.

use egui::Context;

use crate::common::control::{ControlRequest, check_name};
use crate::window::console::{Dialog, Flow, Scene, Task, run_form};
use crate::window::widgets::{Button, DialogResult, Field, Input, Modal, Tone, alert, text};

#[derive(Default)]
pub struct SaveSnapshot {
    name: String,
    task: Task,
}

impl Dialog for SaveSnapshot {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let name = self.name.trim().to_owned();
        let mut snapshots =
            scene.console.running_sandbox().into_iter().flat_map(|running| &running.status.snapshots);
        let replace = !self.task.is_working() && snapshots.any(|snapshot| snapshot.name == name);
        let submit = if replace { Button::new("Replace").danger() } else { Button::new("Save").primary() };
        let result = run_form(ctx, Modal::new("Save a snapshot", submit), &self.task, |ui| {
            text::body(
                ui,
                "A snapshot contains the topics, messages, configs, group offsets and schemas of every space. Clients stay connected.",
            );
            let input =
                Input::new("Name", &mut self.name).placeholder("Such as before-migration").mono().first(ui);
            Field::checked(check_name("snapshot", &name)).input(ui, input);
            if replace {
                alert(ui, Tone::Warning, "A snapshot with this name already exists, and will be replaced.");
            }
        });
        if result == DialogResult::Submit && check_name("snapshot", &name).is_ok() {
            let summary = format!("Saved {name}");
            scene.console.send_to_sandbox(
                ControlRequest::SaveSnapshot { name, replace },
                summary,
                self.task.clone(),
            );
        }
        result.into()
    }
}
