//! Emptying or deleting a topic. Typing its name guards against a click on the wrong row.

use egui::Context;

use crate::client::groups::Readers;
use crate::client::kafka::Topic;
use crate::client::topics::{DeleteTopic, EmptyTopic};
use crate::window::console::{Answer, Dialog, Flow, Scene, TOPICS, Task, run_form};
use crate::window::theme::{RADIUS, fonts, palette};
use crate::window::widgets::{Button, DialogResult, Field, Input, Modal, text};

pub struct DeleteTopicDialog {
    topic: Topic,
    keeps_topic: bool,
    typed: String,
    readers: Option<Answer<Readers>>,
    task: Task,
}

impl DeleteTopicDialog {
    pub fn deleting(topic: &Topic) -> Self {
        Self {
            topic: topic.clone(),
            keeps_topic: false,
            typed: String::new(),
            readers: None,
            task: Task::default(),
        }
    }

    pub fn emptying(topic: &Topic) -> Self {
        Self { keeps_topic: true, ..Self::deleting(topic) }
    }
}

impl Dialog for DeleteTopicDialog {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (verb, consequence) = if self.keeps_topic {
            (
                "Empty",
                "Every message will be deleted. The topic and its configs are kept, and new messages continue from the current offsets.",
            )
        } else {
            ("Delete", "The topic, its configs and every message will be deleted.")
        };
        let readers = self.readers.get_or_insert_with(|| {
            let topic = self.topic.name.clone();
            scene.console.ask(scene.console.cluster_key, move |cluster, is_awaited| {
                Ok(Readers::of(cluster, &topic, is_awaited))
            })
        });
        let (console, name) = (scene.console, &self.topic.name);
        let topic = console.listing().and_then(|listing| listing.topic(name)).unwrap_or(&self.topic);
        let (title, submit) =
            (format!("{verb} a topic in {}", console.cluster_name()), format!("{verb} topic"));
        let modal = Modal {
            can_submit: self.typed.trim() == name,
            ..Modal::new(&title, Button::new(&submit).danger())
        };
        let result = run_form(ctx, modal, &self.task, |ui| {
            palette(ui).card().corner_radius(RADIUS).inner_margin(10).show(ui, |ui| {
                ui.set_width(ui.available_width());
                ui.spacing_mut().item_spacing.y = 4.0;
                text::styled(ui, name, fonts::mono(), palette(ui).strong);
                text::note(ui, topic.contents().join("  ·  "));
                match readers.get() {
                    None => text::note(ui, "Looking for consumer groups that read this topic"),
                    Some(Err(error)) => {
                        text::note(ui, format!("It is not known whether a group reads it. {error}"))
                    }
                    Some(Ok(readers)) if readers.are_none() => text::note(ui, readers.to_string()),
                    Some(Ok(readers)) => {
                        text::styled(ui, readers.to_string(), fonts::small(), palette(ui).warning)
                    }
                };
            });
            text::body(ui, format!("{consequence} This cannot be undone."));
            let input = Input::new("Type the name to confirm", &mut self.typed).mono().first(ui);
            Field::default().input(ui, input);
        });
        if result == DialogResult::Submit && self.keeps_topic {
            scene.apply(EmptyTopic(name.clone()), &self.task);
        } else if result == DialogResult::Submit {
            let deleted = name.clone();
            scene.apply_then(DeleteTopic(name.clone()), &self.task, move |console| {
                console.leave_deleted(TOPICS, &deleted)
            });
        }
        result.into()
    }
}
