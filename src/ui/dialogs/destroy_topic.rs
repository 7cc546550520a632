//! Emptying or deleting a topic. Typing its name guards against a click on the wrong row.

use egui::Context;

use super::{Dialog, Flow, run_form};
use crate::console::{Answer, Command, Question, Readers, Task, Topic, Write};
use crate::ui::scene::Scene;
use crate::ui::theme::{RADIUS, fonts, palette};
use crate::ui::widgets::{Button, Field, Input, Modal, Verdict, text};

pub struct DestroyTopic {
    topic: Topic,
    keeps_topic: bool,
    typed: String,
    readers: Option<Answer<Readers>>,
    task: Task,
}

impl DestroyTopic {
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

impl Dialog for DestroyTopic {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (verb, consequence) = match self.keeps_topic {
            true => (
                "Empty",
                "Every message will be deleted. The topic and its configs stay, and offsets go on from where they are.",
            ),
            false => ("Delete", "The topic, its configs and every message will be deleted."),
        };
        let readers = self
            .readers
            .get_or_insert_with(|| scene.ask(|answer| Question::ReadersOf(self.topic.name.clone(), answer)));
        let (console, name) = (scene.console, &self.topic.name);
        let topic = console.listing().and_then(|listing| listing.topic(name)).unwrap_or(&self.topic);
        let (title, submit) =
            (format!("{verb} a topic in {}", console.cluster_name()), format!("{verb} topic"));
        let modal = Modal {
            can_submit: self.typed.trim() == name,
            ..Modal::new(&title, Button::new(&submit).danger())
        };
        let verdict = run_form(ctx, modal, &self.task, |ui| {
            palette(ui).card().corner_radius(RADIUS).inner_margin(10).show(ui, |ui| {
                ui.set_width(ui.available_width());
                ui.spacing_mut().item_spacing.y = 4.0;
                text::styled(ui, name, fonts::mono(), palette(ui).strong);
                text::note(ui, topic.contents().join("  ·  "));
                match readers.get() {
                    None => text::note(ui, "Looking for its consumers"),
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
            let input = Input::new("Type its name to confirm", &mut self.typed).mono().first(ui);
            Field::default().input(ui, input);
        });
        if verdict == Verdict::Submit {
            let write = if self.keeps_topic {
                Write::EmptyTopic(name.clone())
            } else {
                Write::DeleteTopic(name.clone())
            };
            scene.run(Command::Write(write, self.task.clone()));
        }
        verdict.into()
    }
}
