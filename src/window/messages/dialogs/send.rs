use egui::{Context, ScrollArea, Ui};

use super::format_picker::FormatPicker;
use super::partitioner::PlacementLookup;
use super::{EncoderLookup, editor_rows, highlight, on_one_line, target_ui};
use crate::client::dead_letters::{DeadLetter, without_dead_letter_headers};
use crate::client::kafka::{Placement, Record, Topic};
use crate::client::messages::{Content, MessageForm, PayloadField};
use crate::common::units::format_count;
use crate::window::console::{Console, Dialog, Flow, Scene, Task, show_checked_form};
use crate::window::messages::browsers::BrowserCommand;
use crate::window::theme::CONTROL_HEIGHT;
use crate::window::widgets::{
    Button, DialogResult, Editor, Field, Icon, Input, Modal, Tone, alert, checkbox, row, select, text,
};

const SELECT_WIDTH: f32 = 190.0;

pub struct SendMessage {
    topic: Topic,
    /// The topic's name as typed, when a message is sent again.
    target: Option<String>,
    form: MessageForm,
    is_dead_letter: bool,
    lookup: EncoderLookup,
    key_format: FormatPicker,
    value_format: FormatPicker,
    placement: PlacementLookup,
    /// The user has asked to send, which waits until the topic's schema and partitioner are known.
    is_waiting: bool,
    stays_open: bool,
    /// Until the user has tried to send, a blank field is not an error.
    was_attempted: bool,
    task: Task,
}

impl SendMessage {
    /// Restores the unsent draft for this topic, so that pressing Esc by accident loses nothing.
    pub fn new(ctx: &Context, topic: &Topic) -> Self {
        Self {
            target: None,
            ..Self::again(topic, ctx.data_mut(|data| data.remove_temp(draft_id(topic))).unwrap_or_default())
        }
    }

    /// A dead letter goes back to its original topic, as it was before it failed.
    pub fn of_stored(console: &Console, topic: &Topic, record: &Record, content: &Content) -> Self {
        let letter = DeadLetter::of(&record.borrowed());
        let Some(DeadLetter { original_topic: Some(name), original_partition, .. }) = letter else {
            return Self::again(topic, MessageForm::from_stored(record, content));
        };
        let mut form = MessageForm::from_stored(&without_dead_letter_headers(record.clone()), content);
        let original = console.listing().and_then(|listing| listing.topic(&name));
        let exists = |number: &i32| original.is_some_and(|topic| (*number as usize) < topic.partitions.len());
        // An empty topic does not show how its keys are placed.
        let is_placed_by_key = record.key.is_some() && original.and_then(Topic::message_count) != Some(0);
        form.partition = original_partition.filter(|number| !is_placed_by_key && exists(number));
        Self { target: Some(name), is_dead_letter: true, ..Self::again(original.unwrap_or(topic), form) }
    }

    fn again(topic: &Topic, form: MessageForm) -> Self {
        Self {
            topic: topic.clone(),
            target: Some(topic.name.clone()),
            form,
            is_dead_letter: false,
            lookup: EncoderLookup::default(),
            key_format: FormatPicker::new("Key"),
            value_format: FormatPicker::new("Value"),
            placement: PlacementLookup::default(),
            is_waiting: false,
            stays_open: false,
            was_attempted: false,
            task: Task::default(),
        }
    }

    /// Returns whether a topic with the typed name exists.
    fn sync_target(&mut self, scene: &mut Scene<'_>) -> bool {
        let listed = self
            .target
            .as_ref()
            .map(|name| scene.console.listing().and_then(|listing| listing.topic(name.trim())));
        if let Some(topic) = listed.flatten().filter(|topic| topic.name != self.topic.name) {
            (self.topic, self.form.partition) = (topic.clone(), None);
        }
        self.sync_formats(scene);
        if !self.form.key.text.is_empty() {
            self.placement.poll(scene, &self.topic.name);
        }
        listed != Some(None)
    }

    fn sync_formats(&mut self, scene: &mut Scene<'_>) {
        let MessageForm { key, value, .. } = &mut self.form;
        let mut changed = [self.key_format.poll(scene, key), self.value_format.poll(scene, value)];
        if let Some(found) = self.lookup.poll(scene, &self.topic.name) {
            // The user must see the warning before a message is sent without its schema.
            self.is_waiting &= found.problem.is_none();
            found.key.into_iter().for_each(|preset| key.offer(preset));
            found.value.into_iter().for_each(|preset| value.offer(preset));
            changed = [true; 2];
        }
        // Once Send is clicked, nothing may be filled in that the user has not seen.
        if self.target.is_some() || self.is_waiting {
            return;
        }
        if changed[0] {
            // A blank key is no key, so only a key with fields to show is filled in.
            let example = key.encoder.example().filter(|example| example.starts_with('{'));
            key.suggest(on_one_line(&example.unwrap_or_default()));
        }
        if changed[1] {
            value.suggest(value.encoder.example().unwrap_or_default());
        }
    }

    /// Why the key and the value cannot be sent.
    fn problems(&self, is_compacted: bool) -> [Option<String>; 2] {
        let shown = |checked: Result<_, String>, text: &str, picker: &FormatPicker| {
            let is_shown = picker.is_ready() && (self.was_attempted || !text.is_empty());
            picker.problem().or(checked.err().filter(|_| is_shown))
        };
        let form = &self.form;
        [
            shown(form.checked_key(is_compacted), &form.key.text, &self.key_format),
            shown(form.checked_value(), &form.value.text, &self.value_format).filter(|_| !form.value.is_null),
        ]
    }

    fn send(&self, scene: &mut Scene<'_>, is_compacted: bool) {
        if !self.key_format.is_ready() || !(self.value_format.is_ready() || self.form.value.is_null) {
            return;
        }
        let Ok(mut record) = self.form.request(is_compacted) else { return };
        let Ok(by_key) = partition_by_key(&self.form, self.placement.found.as_deref()) else { return };
        record.partition = record.partition.or(by_key);
        scene.run(BrowserCommand::Send { topic: self.topic.name.clone(), record, task: self.task.clone() });
    }
}

impl Dialog for SendMessage {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        if self.task.is_done() && !self.stays_open && !self.is_waiting {
            return Flow::Close;
        }
        let (console, has_target) = (scene.console, self.sync_target(scene));
        let is_compacted = self.topic.cleanup.is_some_and(|cleanup| cleanup.policy.compact);
        let title = match self.target {
            Some(_) => format!("Send again in {}", console.cluster_name()),
            None => format!("Send a message to {} in {}", self.topic.name, console.cluster_name()),
        };
        let modal = Modal {
            width: 680.0,
            alternative: Some(Button::new("Send and keep editing")),
            ..Modal::new(
                &title,
                Button::new(if self.is_waiting { "Checking the topic…" } else { "Send" })
                    .icon(Icon::Send)
                    .primary(),
            )
        };
        let by_key = partition_by_key(&self.form, self.placement.found.as_deref());
        let [key_problem, value_problem] = self.problems(is_compacted);
        let (is_key_invalid, is_value_invalid) = (key_problem.is_some(), value_problem.is_some());
        let unknown_target = (!has_target).then(|| "This cluster has no topic with that name".to_owned());
        let after_attempt = unknown_target.or(by_key.clone().err()).filter(|_| self.was_attempted);
        let problem = key_problem.or(value_problem).or(self.form.checked_headers().err()).or(after_attempt);
        let result = show_checked_form(ctx, modal, &self.task, problem, |ui| {
            if let Some(warning) = self.lookup.warning() {
                alert(ui, Tone::Warning, &warning);
            }
            if let Some(target) = &mut self.target {
                target_ui(ui, console, target);
            }
            if self.is_dead_letter {
                ui.add_space(-8.0);
                text::note(
                    ui,
                    "The dead-letter headers have been taken off. Every group that reads the topic will receive the message again.",
                );
            }
            let (form, subjects) = (&mut self.form, &self.lookup.subjects);
            let has_key = matches!(form.checked_key(is_compacted), Ok(Some(_)));
            let automatic = match &by_key {
                Ok(Some(partition)) => format!("By key: partition {partition}"),
                _ if has_key => "By key".to_owned(),
                _ => "Any partition".to_owned(),
            };
            let placeholder = if is_compacted || has_key { "" } else { "No key" };
            self.key_format.field_ui(ui, &mut form.key, subjects, |ui, key| {
                row(ui, CONTROL_HEIGHT, |ui| {
                    let input = Input::new("Key", &mut key.text).placeholder(placeholder).mono();
                    let input =
                        input.invalid(is_key_invalid).width(ui.available_width() - SELECT_WIDTH - 8.0);
                    (if self.target.is_none() { input.first(ui) } else { input }).show(ui);
                    partition_ui(ui, &mut form.partition, &self.topic, &automatic);
                });
            });
            if let Err(question) = &by_key {
                alert(ui, Tone::Warning, question);
            }
            let hint = form.value.caveat().or(form.json_problem());
            self.value_format.field_ui(ui, &mut form.value, subjects, |ui, value| {
                value_ui(ui, value, is_value_invalid, hint)
            });
            headers_ui(ui, form);
        });
        if matches!(result, DialogResult::Submit | DialogResult::Alternative) {
            self.was_attempted = true;
            (self.is_waiting, self.stays_open) = (has_target, result == DialogResult::Alternative);
        }
        let needs_placement = self.form.partition.is_none() && !self.form.key.text.is_empty();
        let is_loading = self.key_format.is_loading() || self.value_format.is_loading();
        let is_ready =
            self.lookup.pending.is_none() && !is_loading && !(needs_placement && self.placement.is_pending());
        if is_ready && std::mem::take(&mut self.is_waiting) {
            self.send(scene, is_compacted);
        }
        if result == DialogResult::Cancel
            && self.target.is_none()
            && !self.task.is_working()
            && !self.task.is_done()
        {
            ctx.data_mut(|data| data.insert_temp(draft_id(&self.topic), self.form.clone()));
        }
        result.into()
    }
}

fn draft_id(topic: &Topic) -> egui::Id {
    egui::Id::unique(("unsent", &topic.name, topic.id))
}

/// `None` without a key, or while the topic is being read. An error asks the user to choose.
fn partition_by_key(form: &MessageForm, placement: Option<&Placement>) -> Result<Option<i32>, String> {
    let (Ok(Some(key)), Some(placement)) = (form.checked_key(false), placement) else { return Ok(None) };
    match placement.partition_of(&key, form.value.is_null) {
        None if form.partition.is_none() => Err(format!("{} Choose the partition.", placement.question())),
        partition => Ok(partition),
    }
}

fn partition_ui(ui: &mut Ui, partition: &mut Option<i32>, topic: &Topic, automatic: &str) {
    let label = |index: usize| {
        index.checked_sub(1).map_or(automatic.to_owned(), |number| format!("Partition {number}"))
    };
    let current = partition.map_or(0, |number| number as usize + 1);
    if let Some(index) =
        select(ui, "Partition to send to", SELECT_WIDTH, current, topic.partitions.len() + 1, label)
    {
        *partition = index.checked_sub(1).map(|number| number as i32);
    }
}

fn value_ui(ui: &mut Ui, value: &mut PayloadField, is_invalid: bool, hint: Option<String>) {
    if value.is_locked {
        text::subdued(ui, "The value is too large to edit here, and will be sent unchanged");
    } else {
        let placeholder = if value.encoder.has_schema() {
            "JSON that fits the schema"
        } else {
            "Text or JSON, sent exactly as typed"
        };
        let editor = Editor {
            name: "Value",
            text: &mut value.text,
            placeholder,
            rows: 7..=editor_rows(ui),
            highlighter: Some(highlight),
            is_invalid,
        };
        ui.add_enabled_ui(!value.is_null, |ui| editor.show(ui));
    }
    if let Some(hint) = hint {
        text::note(ui, hint);
    }
    checkbox(ui, &mut value.is_null, "Send a null value (a tombstone)");
}

fn headers_ui(ui: &mut Ui, form: &mut MessageForm) {
    Field::default().show(ui, "Headers", |ui| {
        let (mut removed, count) = (None, form.headers.len());
        let height = (CONTROL_HEIGHT + ui.spacing().item_spacing.y) * (count as f32).min(8.5);
        let list = ScrollArea::vertical().id_salt("headers").max_height(height).min_scrolled_height(height);
        list.show_rows(ui, CONTROL_HEIGHT, count, |ui, visible| {
            for index in visible {
                let header = &mut form.headers[index];
                let [name_label, value_label, hex_label, remove_label] =
                    ["Name of", "Value of", "Hex for", "Remove"]
                        .map(|verb| format!("{verb} header {}", format_count(index + 1)));
                row(ui, CONTROL_HEIGHT, |ui| {
                    Input::new(&name_label, &mut header.name)
                        .placeholder("Name")
                        .mono()
                        .width(170.0)
                        .show(ui);
                    let placeholder = if header.is_null() {
                        "Null"
                    } else if header.is_hex {
                        "ff 00 2a"
                    } else {
                        "Value"
                    };
                    let width = ui.available_width() - 2.0 * (CONTROL_HEIGHT + 8.0);
                    Input::new(&value_label, &mut header.value)
                        .placeholder(placeholder)
                        .mono()
                        .width(width)
                        .show(ui);
                    header.is_hex ^=
                        Button::icon_only(Icon::Binary, &hex_label).pressed(header.is_hex).clicked(ui);
                    removed =
                        removed.or(Button::icon_only(Icon::X, &remove_label).clicked(ui).then_some(index));
                });
            }
        });
        if let Some(index) = removed {
            form.headers.remove(index);
        }
        if Button::new("Add header").icon(Icon::Plus).link().clicked(ui) {
            form.headers.push(Default::default());
            Input::focus_next_frame(ui, &format!("Name of header {}", format_count(form.headers.len())));
        }
    });
}
