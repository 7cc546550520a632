//! Saving a snapshot.

use egui::Context;

use crate::console::Task;
use crate::console::sandbox::SandboxCommand;
use crate::control::{Order, check_name};
use crate::ui::dialogs::{Dialog, Flow, run_form};
use crate::ui::scene::Scene;
use crate::ui::widgets::{Button, Field, Input, Modal, Tone, Verdict, alert, text};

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
        let verdict = run_form(ctx, Modal::new("Save a snapshot", submit), &self.task, |ui| {
            text::body(
                ui,
                "It holds every space's topics, messages, configs, group offsets and schemas. Clients stay connected.",
            );
            let input =
                Input::new("Name", &mut self.name).placeholder("Such as before-migration").mono().first(ui);
            Field::checked(check_name("snapshot", &name)).input(ui, input);
            if replace {
                alert(ui, Tone::Warning, "A snapshot has this name already, and will be replaced.");
            }
        });
        if verdict == Verdict::Submit && check_name("snapshot", &name).is_ok() {
            let summary = format!("Saved {name}");
            scene.run(SandboxCommand::Tell(
                Order::SaveSnapshot { name, replace },
                summary,
                self.task.clone(),
            ));
        }
        verdict.into()
    }
}
