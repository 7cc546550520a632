use egui::{Context, ScrollArea, Ui};

use super::partitioner::PlacementLookup;
use super::{EncoderLookup, encoder_ui, target_ui};
use crate::client::kafka::{Placement, Topic};
use crate::client::messages::MessageForm;
use crate::common::units::format_count;
use crate::window::console::{Dialog, Flow, Scene, Task, show_form};
use crate::window::messages::browsers::BrowserCommand;
use crate::window::theme::CONTROL_HEIGHT;
use crate::window::widgets::{
    Button, DialogResult, Field, Icon, Input, Modal, Tone, alert, checkbox, from_right, row, select, text,
};

const SELECT_WIDTH: f32 = 176.0;

pub struct SendMessage {
    topic: Topic,
    /// The topic's name as typed, when a message is sent again.
    target: Option<String>,
    form: MessageForm,
    lookup: EncoderLookup,
    placement: PlacementLookup,
    /// The user has asked to send, which waits until the topic's schema and partitioner are known.
    is_waiting: bool,
    stays_open: bool,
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

    pub fn again(topic: &Topic, form: MessageForm) -> Self {
        Self {
            topic: topic.clone(),
            target: Some(topic.name.clone()),
            form,
            lookup: EncoderLookup::default(),
            placement: PlacementLookup::default(),
            is_waiting: false,
            stays_open: false,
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
        if let Some(found) = self.lookup.poll(scene, &self.topic.name) {
            // The user must see the warning before a message is sent without its schema.
            self.is_waiting &= found.problem.is_none();
            if let Some(encoder) = found.key {
                self.form.key.offer(encoder);
            }
            if let Some(encoder) = found.value {
                self.form.value.offer(encoder);
            }
            if self.target.is_none() && self.form.value.text.is_empty() {
                self.form.value.text = self.form.value.encoder.example().unwrap_or_default();
            }
        }
        if !self.form.key.text.is_empty() {
            self.placement.poll(scene, &self.topic.name);
        }
        listed != Some(None)
    }

    fn send(&self, scene: &mut Scene<'_>, is_compacted: bool) {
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
            width: 620.0,
            alternative: Some(Button::new("Send and keep editing")),
            ..Modal::new(
                &title,
                Button::new(if self.is_waiting { "Checking the topic…" } else { "Send" })
                    .icon(Icon::Send)
                    .primary(),
            )
        };
        let result = show_form(ctx, modal, &self.task, |ui| {
            if let Some(warning) = self.lookup.warning() {
                alert(ui, Tone::Warning, &warning);
            }
            if let Some(target) = &mut self.target {
                target_ui(ui, console, target);
            }
            let by_key = partition_by_key(&self.form, self.placement.found.as_deref());
            address_ui(ui, &mut self.form, &self.topic, by_key.clone().ok().flatten(), self.target.is_none());
            if let Err(question) = by_key {
                alert(ui, Tone::Warning, &question);
            }
            value_ui(ui, &mut self.form);
            headers_ui(ui, &mut self.form);
        });
        if matches!(result, DialogResult::Submit | DialogResult::Alternative) {
            (self.is_waiting, self.stays_open) = (has_target, result == DialogResult::Alternative);
        }
        let needs_placement = self.form.partition.is_none() && !self.form.key.text.is_empty();
        let is_ready = self.lookup.pending.is_none() && !(needs_placement && self.placement.is_pending());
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

fn address_ui(ui: &mut Ui, form: &mut MessageForm, topic: &Topic, by_key: Option<i32>, takes_focus: bool) {
    const KEY_FORMAT_WIDTH: f32 = 130.0;
    let is_compacted = topic.cleanup.is_some_and(|cleanup| cleanup.policy.compact);
    let (key, key_width) =
        (form.checked_key(is_compacted), ui.available_width() - SELECT_WIDTH - KEY_FORMAT_WIDTH - 16.0);
    let automatic = match (by_key, &key) {
        (Some(partition), _) => format!("By key: partition {partition}"),
        (None, Ok(Some(_))) => "By key".to_owned(),
        (None, _) => "Any".to_owned(),
    };
    ui.horizontal_top(|ui| {
        ui.scope(|ui| {
            ui.set_width(key_width);
            let placeholder = if is_compacted || matches!(key, Ok(Some(_))) { "" } else { "No key" };
            let input = Input::new("Key", &mut form.key.text).placeholder(placeholder).mono();
            Field::checked(key).input(ui, if takes_focus { input.first(ui) } else { input });
        });
        Field::default()
            .show(ui, "Format", |ui| encoder_ui(ui, "Key format", KEY_FORMAT_WIDTH, &mut form.key));
        Field::default().show(ui, "Partition", |ui| {
            let label = |index: usize| {
                index.checked_sub(1).map_or(automatic.clone(), |number| format!("Partition {number}"))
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
    let mut field = Field::checked(form.value.checked());
    if let Some(hint) = form.value.caveat().or(form.json_problem()) {
        field = field.hint(hint);
    }
    if form.value.is_locked {
        field.show(ui, "Value", |ui| {
            text::subdued(ui, "The value is too large to edit here, and will be sent unchanged")
        });
    } else {
        let placeholder = if form.value.encoder.has_schema() {
            "JSON that fits the schema"
        } else {
            "Text or JSON, sent exactly as typed"
        };
        let input = Input::new("Value", &mut form.value.text).placeholder(placeholder).mono().rows(8);
        ui.add_enabled_ui(!form.value.is_null, |ui| field.input(ui, input));
    }
    ui.add_space(-6.0);
    row(ui, CONTROL_HEIGHT, |ui| {
        checkbox(ui, &mut form.value.is_null, "Send a null value (a tombstone)");
        if !form.value.is_null && !form.value.is_locked {
            from_right(ui, |ui| {
                encoder_ui(ui, "Value format", SELECT_WIDTH, &mut form.value);
                text::note(ui, "Format");
            });
        }
    });
}

fn headers_ui(ui: &mut Ui, form: &mut MessageForm) {
    Field::checked(form.checked_headers()).show(ui, "Headers", |ui| {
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
