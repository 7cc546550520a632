use egui::Context;

use super::{Dialog, Flow, run_form};
use crate::console::{Command, Connection, Task};
use crate::ui::scene::Scene;
use crate::ui::widgets::{Button, Modal, Verdict, text};

pub struct RemoveConnection {
    connection: Connection,
    task: Task,
}

impl RemoveConnection {
    pub fn new(connection: &Connection) -> Self {
        Self { connection: connection.clone(), task: Task::default() }
    }
}

impl Dialog for RemoveConnection {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let title = format!("Remove {}", self.connection.name);
        let verdict = run_form(ctx, Modal::new(&title, Button::new("Remove").danger()), &self.task, |ui| {
            let password = if self.connection.protocol.uses_sasl() { " and its password" } else { "" };
            text::body(
                ui,
                format!(
                    "Hubdeck will forget this connection{password}. The cluster and its topics are not touched."
                ),
            );
        });
        if verdict == Verdict::Submit {
            scene.run(Command::RemoveConnection(self.connection.id, self.task.clone()));
        }
        verdict.into()
    }
}
