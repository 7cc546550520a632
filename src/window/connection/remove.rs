use egui::Context;

use crate::client::connection::Connection;
use crate::window::console::{Dialog, Flow, Scene, Task, run_form};
use crate::window::widgets::{Button, DialogResult, Modal, text};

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
        let result = run_form(ctx, Modal::new(&title, Button::new("Remove").danger()), &self.task, |ui| {
            let password = if self.connection.protocol.uses_sasl() { " and its password" } else { "" };
            text::body(
                ui,
                format!(
                    "Hubdeck will remove this connection{password}. The cluster and its topics are not affected."
                ),
            );
        });
        if result == DialogResult::Submit {
            let (id, task) = (self.connection.id, self.task.clone());
            scene.update(move |console| console.remove_connection(id, task));
        }
        result.into()
    }
}
