//! The question before a key, a space or a snapshot goes, or the sandbox goes back.

use egui::Context;

use crate::configs::units::count_of;
use crate::console::Task;
use crate::console::sandbox::SandboxCommand;
use crate::control::{KeyStatus, Order, RESTORE_EFFECTS, SpaceStatus};
use crate::ui::dialogs::{Dialog, Flow, run_form};
use crate::ui::scene::Scene;
use crate::ui::widgets::{Button, Field, Input, Modal, Verdict, text};

pub struct Confirm {
    title: String,
    consequence: String,
    action: &'static str,
    /// What must be typed first, with what has been.
    passphrase: Option<(String, String)>,
    command: Box<dyn Fn(Task) -> SandboxCommand>,
    task: Task,
}

impl Confirm {
    fn new(
        title: String,
        consequence: String,
        action: &'static str,
        command: impl Fn(Task) -> SandboxCommand + 'static,
    ) -> Self {
        Self {
            title,
            consequence,
            action,
            passphrase: None,
            command: Box::new(command),
            task: Task::default(),
        }
    }

    pub fn revoking(key: &KeyStatus) -> Self {
        let (user, name) = (key.user.clone(), if key.name.is_empty() { &key.user } else { &key.name });
        let consequence = "Programs that use it are disconnected at once, and cannot log in again. No snapshot brings it back.";
        Self::new(format!("Revoke the key {name}"), consequence.to_owned(), "Revoke key", move |task| {
            SandboxCommand::RevokeKey { user: user.clone(), task }
        })
    }

    pub fn deleting_space(space: &SpaceStatus) -> Self {
        let (topics, keys) = (count_of(space.topics, "topic"), count_of(space.keys.len(), "key"));
        let consequence =
            format!("It goes with its {topics}, its groups and schemas, and {keys}. This cannot be undone.");
        let (title, passphrase) =
            (format!("Delete the space {}", space.name), Some((space.name.clone(), String::new())));
        let space = space.clone();
        Self {
            passphrase,
            ..Self::new(title, consequence, "Delete space", move |task| {
                SandboxCommand::DeleteSpace(space.clone(), task)
            })
        }
    }

    pub fn restoring(name: &str) -> Self {
        let consequence = format!(
            "Every space goes back to its topics, messages, offsets and schemas of then. {RESTORE_EFFECTS}"
        );
        let (order, summary) = (Order::RestoreSnapshot { name: name.to_owned() }, format!("Restored {name}"));
        Self::new(format!("Restore {name}"), consequence, "Restore snapshot", move |task| {
            SandboxCommand::Tell(order.clone(), summary.clone(), task)
        })
    }

    pub fn deleting_snapshot(name: &str) -> Self {
        let consequence = "The sandbox stays as it is, but can no longer go back to this state.".to_owned();
        let (order, summary) = (Order::DeleteSnapshot { name: name.to_owned() }, format!("Deleted {name}"));
        Self::new(format!("Delete the snapshot {name}"), consequence, "Delete snapshot", move |task| {
            SandboxCommand::Tell(order.clone(), summary.clone(), task)
        })
    }
}

impl Dialog for Confirm {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let can_submit = self.passphrase.as_ref().is_none_or(|(wanted, typed)| wanted == typed.trim());
        let modal = Modal { can_submit, ..Modal::new(&self.title, Button::new(self.action).danger()) };
        let verdict = run_form(ctx, modal, &self.task, |ui| {
            text::body(ui, &self.consequence);
            if let Some((_, typed)) = &mut self.passphrase {
                Field::default().input(ui, Input::new("Type its name to confirm", typed).mono().first(ui));
            }
        });
        if verdict == Verdict::Submit {
            scene.run((self.command)(self.task.clone()));
        }
        verdict.into()
    }
}
