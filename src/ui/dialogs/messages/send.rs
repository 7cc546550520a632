use egui::{Context, Ui};

use crate::console::forms::MessageForm;
use crate::console::{Command, Task, Topic, Write};
use crate::ui::dialogs::{Dialog, Flow, show_form};
use crate::ui::scene::Scene;
use crate::ui::theme::CONTROL_HEIGHT;
use crate::ui::widgets::{Button, Field, Icon, Input, Modal, Verdict, checkbox, row, select};

pub struct SendMessage {
    topic: Topic,
    form: MessageForm,
    stays_open: bool,
    task: Task,
}

impl SendMessage {
    /// With what was typed for this topic and not sent, so that a slip on Esc loses nothing.
    pub fn new(ctx: &Context, topic: &Topic) -> Self {
        let form = ctx.data_mut(|data| data.remove_temp(draft_id(topic))).unwrap_or_default();
        Self { topic: topic.clone(), form, stays_open: false, task: Task::default() }
    }
}

impl Dialog for SendMessage {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        if self.task.is_done() && !self.stays_open {
            return Flow::Close;
        }
        let is_compacted = self.topic.cleanup.is_some_and(|cleanup| cleanup.policy.compact);
        let title = format!("Send a message to {} in {}", self.topic.name, scene.console.cluster_name());
        let modal = Modal {
            width: 560.0,
            alternative: Some(Button::new("Send and keep editing")),
            ..Modal::new(&title, Button::new("Send").icon(Icon::Send).primary())
        };
        let verdict = show_form(ctx, modal, &self.task, |ui| {
            address_ui(ui, &mut self.form, &self.topic, is_compacted);
            value_ui(ui, &mut self.form);
            headers_ui(ui, &mut self.form);
        });
        if matches!(verdict, Verdict::Submit | Verdict::Alternative)
            && let Ok(record) = self.form.request(is_compacted)
        {
            self.stays_open = verdict == Verdict::Alternative;
            scene.run(Command::Write(
                Write::Send { topic: self.topic.name.clone(), record },
                self.task.clone(),
            ));
        }
        if verdict == Verdict::Cancel && !self.task.is_working() && !self.task.is_done() {
            ctx.data_mut(|data| data.insert_temp(draft_id(&self.topic), self.form.clone()));
        }
        verdict.into()
    }
}

fn draft_id(topic: &Topic) -> egui::Id {
    egui::Id::unique(("unsent", &topic.name, topic.id))
}

fn address_ui(ui: &mut Ui, form: &mut MessageForm, topic: &Topic, is_compacted: bool) {
    const SELECT_WIDTH: f32 = 170.0;
    let key_width = ui.available_width() - SELECT_WIDTH - 8.0;
    ui.horizontal_top(|ui| {
        ui.scope(|ui| {
            ui.set_width(key_width);
            let key = Field::checked(form.checked_key(is_compacted));
            let input = Input::new("Key", &mut form.key)
                .placeholder(if is_compacted { "" } else { "No key" })
                .mono()
                .first(ui);
            key.input(ui, input);
        });
        Field::default().show(ui, "Partition", |ui| {
            let automatic = if form.key.is_empty() { "Any" } else { "By key, as Java does" };
            let label = |index: usize| {
                index.checked_sub(1).map_or(automatic.to_owned(), |number| format!("Partition {number}"))
            };
            let current = form.partition.map_or(0, |number| number as usize + 1);
            if let Some(index) =
                select(ui, "Partition to send to", SELECT_WIDTH, current, topic.partitions.len() + 1, label)
            {
                form.partition = index.checked_sub(1).map(|number| number as i32);
            }
        });
    });
}

fn value_ui(ui: &mut Ui, form: &mut MessageForm) {
    let field = form.json_problem().map_or_else(Field::default, |problem| Field::default().hint(problem));
    ui.add_enabled_ui(!form.value.is_null, |ui| {
        field.input(
            ui,
            Input::new("Value", &mut form.value.text)
                .placeholder("Text or JSON, sent exactly as typed")
                .mono()
                .rows(8),
        );
    });
    ui.add_space(-6.0);
    checkbox(ui, &mut form.value.is_null, "Send a null value (a tombstone)");
}

fn headers_ui(ui: &mut Ui, form: &mut MessageForm) {
    Field::checked(form.checked_headers()).show(ui, "Headers", |ui| {
        let mut removed = None;
        for (index, (name, value)) in form.headers.iter_mut().enumerate() {
            let [name_label, value_label, remove_label] =
                ["Name of", "Value of", "Remove"].map(|verb| format!("{verb} header {}", index + 1));
            row(ui, CONTROL_HEIGHT, |ui| {
                Input::new(&name_label, name).placeholder("Name").mono().width(170.0).show(ui);
                Input::new(&value_label, value)
                    .placeholder("Value")
                    .mono()
                    .width(ui.available_width() - CONTROL_HEIGHT - 8.0)
                    .show(ui);
                if Button::icon_only(Icon::X, &remove_label).clicked(ui) {
                    removed = Some(index);
                }
            });
        }
        removed.into_iter().for_each(|index| drop(form.headers.remove(index)));
        if Button::new("Add header").icon(Icon::Plus).link().clicked(ui) {
            form.headers.push(Default::default());
        }
    });
}
