use std::path::PathBuf;

use egui::{Context, Ui};

use super::typed_path;
use crate::client::messages::Formats;
use crate::client::payload::Format;
use crate::window::console::{Console, Dialog, Flow, Preference, Scene, Slot};
use crate::window::messages::browsers::BrowserCommand;
use crate::window::widgets::{
    Button, DialogResult, Field, Input, Modal, PathField, PickerKind, select, text,
};

pub struct ChooseFormats {
    title: String,
    key: Choice,
    value: Choice,
}

#[derive(Default)]
struct Choice {
    /// The format, without its schema file and message type.
    kind: Format,
    path: String,
    message: String,
    command: String,
    /// The message types in the Protobuf file at this path.
    names: (String, Option<Result<Vec<String>, String>>),
    pending: Slot<Result<Vec<String>, String>>,
}

const AVRO: Format = Format::Avro { schema: PathBuf::new() };
const PROTOBUF: Format = Format::Protobuf { file: PathBuf::new(), message: String::new() };
const COMMAND: Format = Format::Command { line: String::new() };

impl Choice {
    fn new(format: &Format) -> Self {
        let (kind, path, message) = match format.clone() {
            Format::Avro { schema } => (AVRO, schema, String::new()),
            Format::Protobuf { file, message } => (PROTOBUF, file, message),
            Format::Command { line } => return Self { kind: COMMAND, command: line, ..Self::default() },
            plain => (plain, PathBuf::new(), String::new()),
        };
        Self { kind, path: path.display().to_string(), message, ..Self::default() }
    }

    /// `None` if the format needs a schema file or a command, and has none.
    fn format(&self) -> Option<Format> {
        let file = Some(typed_path(&self.path)).filter(|_| !self.path.trim().is_empty());
        match &self.kind {
            Format::Avro { .. } => Some(Format::Avro { schema: file? }),
            Format::Protobuf { .. } => Some(Format::Protobuf { file: file?, message: self.message.clone() }),
            Format::Command { .. } => Some(self.command.trim())
                .filter(|line| !line.is_empty())
                .map(|line| Format::Command { line: line.to_owned() }),
            plain => Some(plain.clone()),
        }
    }

    fn ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, part: &str) {
        let mut kinds: Vec<Format> = Format::PLAIN.into_iter().map(|(_, format)| format).collect();
        kinds.splice(5..5, [AVRO, PROTOBUF, COMMAND]);
        let (current, width) =
            (kinds.iter().position(|kind| *kind == self.kind).unwrap_or(0), ui.available_width());
        let picked = Field::default().show(ui, &format!("{part}s"), |ui| {
            select(ui, &format!("{part} format"), width, current, kinds.len(), |index| {
                kinds[index].label().to_owned()
            })
        });
        if let Some(index) = picked {
            self.kind = kinds[index].clone();
        }
        let name = format!("{part} schema file");
        if self.kind == AVRO {
            PathField { placeholder: "order.avsc", ..PathField::new(&name, PickerKind::Open) }
                .show(ui, &mut self.path);
        } else if self.kind == PROTOBUF {
            let field = Field::checked(self.names.1.clone().unwrap_or(Ok(Vec::new())))
                .hint("Imported files are looked up in this file's folder and its parent folders");
            PathField { placeholder: "order.proto", field, ..PathField::new(&name, PickerKind::Open) }
                .show(ui, &mut self.path);
            self.message_ui(ui, scene, part);
        } else if self.kind == COMMAND {
            let hint = "For each message, the command reads a line of base64 and prints a line of JSON or text. It is saved in the settings file, so keep passwords out of it";
            Field::default().hint(hint).input(
                ui,
                Input::new(&format!("{part} command"), &mut self.command)
                    .placeholder("python3 -u ~/decode.py")
                    .mono(),
            );
        }
    }

    fn message_ui(&mut self, ui: &mut Ui, scene: &mut Scene<'_>, part: &str) {
        if self.names.0 != self.path {
            (self.names, self.pending) = ((self.path.clone(), None), Slot::default());
            scene.run(BrowserCommand::FindMessageNames(typed_path(&self.path), self.pending.clone()));
        }
        self.names.1 = self.pending.take().or(self.names.1.take());
        let Some(Ok(names)) =
            self.names.1.as_ref().filter(|names| names.as_ref().is_ok_and(|names| !names.is_empty()))
        else {
            return;
        };
        let (current, width) =
            (names.iter().position(|name| *name == self.message).unwrap_or(0), ui.available_width());
        let name = format!("{part} message type");
        let picked = Field::default().show(ui, &name, |ui| {
            select(ui, &name, width, current, names.len(), |index| names[index].clone())
        });
        self.message = names[picked.unwrap_or(current)].clone();
    }
}

impl ChooseFormats {
    pub fn new(console: &Console, topic: &str) -> Self {
        let Formats { key, value } = &console.topic_preferences(topic).formats;
        Self { title: format!("Formats of {topic}"), key: Choice::new(key), value: Choice::new(value) }
    }
}

impl Dialog for ChooseFormats {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let formats = self.key.format().zip(self.value.format()).map(|(key, value)| Formats { key, value });
        let modal = Modal {
            can_submit: formats.is_some(),
            ..Modal::new(&self.title, Button::new("Apply").primary())
        };
        let body = |ui: &mut Ui| {
            text::subdued(
                ui,
                "Choose how keys and values are decoded for display and search. The stored messages do not change.",
            );
            self.key.ui(ui, scene, "Key");
            self.value.ui(ui, scene, "Value");
        };
        match (modal.show(ctx, body, None::<fn(&mut Ui)>), formats) {
            (DialogResult::Submit, Some(formats)) => {
                scene.run(BrowserCommand::SetPreference(Preference::Formats(formats)));
                Flow::Close
            }
            (result, _) => result.into(),
        }
    }
}
