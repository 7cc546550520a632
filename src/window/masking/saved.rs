//! The dialog for the rules that are saved on a connection.

use egui::Context;

use super::editor::RulesEditor;
use crate::client::connection::{Connection, MaskMethod, MaskRule};
use crate::client::error::ClusterError;
use crate::client::messages::{SampledTopic, with_format};
use crate::common::units::count_of;
use crate::window::console::{Answer, ClusterKey, Console, Dialog, Flow, Scene, Task, show_checked_form};
use crate::window::widgets::{Button, DialogResult, Modal, Tone, alert, text};

pub struct SavedRules {
    connection: Connection,
    editor: RulesEditor,
    /// Those to take suggestions from.
    topics: Option<Answer<Vec<String>>>,
    was_attempted: bool,
    task: Task,
}

impl SavedRules {
    pub fn new(connection: &Connection) -> Self {
        let editor = RulesEditor::new(ClusterKey::Saved(connection.id), connection.masking.clone(), true);
        Self {
            connection: connection.clone(),
            editor,
            topics: None,
            was_attempted: false,
            task: Task::default(),
        }
    }

    /// Starts with a new rule for something that the user has pointed at in this topic.
    pub fn with_rule(mut self, console: &Console, path: &str, topic: &str) -> Self {
        let rule = MaskRule::new(path, MaskMethod::Pseudonymize);
        let has_own_format = !with_format(&rule, &console.topic_preferences(topic).formats).format.is_empty();
        let is_for_topic = has_own_format || matches!(path, ".key" | ".value");
        self.editor
            .rules
            .push(MaskRule { topics: if is_for_topic { topic.to_owned() } else { String::new() }, ..rule });
        self
    }

    fn update(&mut self, console: &Console) {
        let key = ClusterKey::Saved(self.connection.id);
        let names = self.topics.get_or_insert_with(|| {
            console.ask(key, |cluster, _| {
                let topics = cluster.list()?.topics.into_iter().filter(|topic| !topic.is_internal);
                Ok::<_, ClusterError>(topics.map(|topic| topic.name).collect())
            })
        });
        match names.get() {
            Some(Ok(names)) => {
                let sampled = |name: &String| SampledTopic {
                    name: name.clone(),
                    formats: console.formats_on(key, name),
                };
                let mut topics = Vec::from_iter(names.iter().map(sampled));
                // Only the first topics are read, and the one in view matters most.
                topics.sort_by_key(|topic| console.topic_in_view() != Some(&topic.name));
                self.editor.update(console, topics);
            }
            Some(Err(error)) => self.editor.fail(console, error),
            None => {}
        }
    }
}

impl Dialog for SavedRules {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        if self.task.is_done() {
            return Flow::Close;
        }
        let console = scene.console;
        self.update(console);
        let (title, checked) =
            (format!("Masking rules of {}", self.connection.name), self.editor.checked_rules());
        let is_kept = |old: &&MaskRule| {
            self.editor.rules.iter().any(|rule| (&rule.path, &rule.topics) == (&old.path, &old.topics))
        };
        let removed = self.connection.masking.len() - self.connection.masking.iter().filter(is_kept).count();
        let submit = if removed > 0 { Button::new("Save").danger() } else { Button::new("Save").primary() };
        let problem = checked.clone().err().filter(|_| self.was_attempted);
        let result = show_checked_form(
            ctx,
            Modal { width: 720.0, ..Modal::new(&title, submit) },
            &self.task,
            problem,
            |ui| {
                text::subdued(
                    ui,
                    "These rules mask everything that is read through this connection: on screen, in searches, and in copies and exports. The cluster is not changed. Equal values get equal pseudonyms, so they can still be joined.",
                );
                self.editor.ui(ui, console);
                self.editor.key_warning_ui(ui);
                if removed > 0 {
                    let rules = count_of(removed, "saved rule");
                    alert(
                        ui,
                        Tone::Warning,
                        &format!(
                            "You are removing or changing {rules}, so original values may be shown again."
                        ),
                    );
                }
            },
        );
        if result == DialogResult::Submit {
            self.was_attempted = true;
            if let Ok(rules) = checked {
                console.save_mask_rules(&self.connection, rules, self.task.clone());
            }
        }
        result.into()
    }
}
