//! Choosing how a key or a value is encoded: a format, or a subject with its version and message type.

use egui::Ui;

use crate::client::messages::{PayloadField, SchemaChoice, SubjectEncoder};
use crate::client::payload::Format;
use crate::window::console::{Scene, Slot};
use crate::window::messages::browsers::BrowserCommand;
use crate::window::theme::{CONTROL_HEIGHT, fonts, palette};
use crate::window::widgets::{from_right, row, select, text};

const FORMAT_WIDTH: f32 = 190.0;
const VERSION_WIDTH: f32 = 150.0;
const MESSAGE_WIDTH: f32 = 190.0;

enum Loading {
    NotStarted,
    Running(Slot<Result<SubjectEncoder, String>>),
    Failed(String),
}

pub struct FormatPicker {
    /// "Key" or "Value".
    part: &'static str,
    /// A choice that the field does not have yet. Nothing may be sent meanwhile.
    wanted: Option<(SchemaChoice, Loading)>,
    has_changed: bool,
}

impl FormatPicker {
    pub fn new(part: &'static str) -> Self {
        Self { part, wanted: None, has_changed: false }
    }

    /// Returns whether the field's encoder has changed since the last call.
    pub fn poll(&mut self, scene: &mut Scene<'_>, field: &mut PayloadField) -> bool {
        if let Some((choice, loading)) = &mut self.wanted {
            match loading {
                Loading::NotStarted => {
                    let answer = Slot::default();
                    scene.run(BrowserCommand::LoadSchema(choice.clone(), answer.clone()));
                    *loading = Loading::Running(answer);
                }
                Loading::Running(answer) => match answer.take() {
                    Some(Ok(subject)) => {
                        field.choose_subject(subject);
                        (self.wanted, self.has_changed) = (None, true);
                    }
                    Some(Err(problem)) => *loading = Loading::Failed(problem),
                    None => {}
                },
                Loading::Failed(_) => {}
            }
        }
        std::mem::take(&mut self.has_changed)
    }

    pub fn is_loading(&self) -> bool {
        matches!(self.wanted, Some((_, Loading::NotStarted | Loading::Running(_))))
    }

    pub fn problem(&self) -> Option<String> {
        match &self.wanted {
            Some((_, Loading::Failed(problem))) => Some(problem.clone()),
            _ => None,
        }
    }

    /// Whether the field has the encoder that the form shows.
    pub fn is_ready(&self) -> bool {
        self.wanted.is_none()
    }

    pub fn uses_registry(&self, field: &PayloadField) -> bool {
        self.wanted.is_some() || field.chosen_subject().is_some()
    }

    pub fn format_ui(&mut self, ui: &mut Ui, width: f32, field: &mut PayloadField, subjects: &[String]) {
        let (encoders, uses_registry) = (field.encoders(), self.uses_registry(field));
        let count =
            encoders.len() + usize::from(uses_registry || field.subject.is_some() || !subjects.is_empty());
        let known = encoders.iter().position(|known| known.label() == field.encoder.label());
        let current = if uses_registry { encoders.len() } else { known.unwrap_or(0) };
        let label =
            |index: usize| encoders.get(index).map_or(Format::Registry.label().into(), |known| known.label());
        let Some(index) = select(ui, &format!("{} format", self.part), width, current, count, label) else {
            return;
        };
        match (encoders.get(index), field.subject.clone()) {
            (None, _) if uses_registry => return,
            (None, None) => {
                let problem = format!("Choose the subject for the {}.", self.part.to_lowercase());
                self.wanted = Some((SchemaChoice::default(), Loading::Failed(problem)));
                return;
            }
            (None, Some(subject)) => field.choose_subject(subject),
            (Some(encoder), _) => field.choose(encoder.clone()),
        }
        (self.wanted, self.has_changed) = (None, true);
    }

    /// Shows nothing unless the format is the registry's.
    pub fn schema_ui(&mut self, ui: &mut Ui, field: &mut PayloadField, subjects: &[String]) {
        if !self.uses_registry(field) {
            return;
        }
        let shown = self.wanted.as_ref().map(|(choice, _)| choice.subject.clone());
        let loaded = field
            .subject
            .clone()
            .filter(|loaded| shown.as_ref().is_none_or(|shown| *shown == loaded.subject));
        let shown = shown.or(loaded.as_ref().map(|loaded| loaded.subject.clone())).unwrap_or_default();
        let messages = loaded.as_ref().map(|loaded| loaded.encoder.message_names()).unwrap_or_default();
        row(ui, CONTROL_HEIGHT, |ui| {
            let gap = ui.spacing().item_spacing.x;
            let others = VERSION_WIDTH + gap + if messages.is_empty() { 0.0 } else { MESSAGE_WIDTH + gap };
            let current = subjects.iter().position(|subject| *subject == shown).unwrap_or(subjects.len());
            let blank = if shown.is_empty() { "Choose a subject" } else { &shown };
            let label = |index: usize| subjects.get(index).map_or(blank, String::as_str).to_owned();
            let (name, width) = (format!("{} subject", self.part), ui.available_width() - others);
            if let Some(index) = select(ui, &name, width, current, subjects.len(), label) {
                self.load(ui, SchemaChoice::latest(&subjects[index]));
            }
            if let Some(loaded) = loaded {
                self.version_ui(ui, &loaded);
                self.message_ui(ui, field, loaded, &messages);
            }
        });
    }

    fn load(&mut self, ui: &Ui, choice: SchemaChoice) {
        self.wanted = Some((choice, Loading::NotStarted));
        ui.request_repaint();
    }

    fn version_ui(&mut self, ui: &mut Ui, loaded: &SubjectEncoder) {
        let shown = self.wanted.as_ref().and_then(|(choice, _)| choice.version).unwrap_or(loaded.version);
        let versions = &loaded.versions;
        let current = versions.iter().position(|version| *version == shown).unwrap_or(0);
        let label = |index: usize| {
            format!("Version {}{}", versions[index], if index == 0 { " (latest)" } else { "" })
        };
        let name = format!("{} schema version", self.part);
        if let Some(index) = select(ui, &name, VERSION_WIDTH, current, versions.len(), label) {
            let (subject, usual_message) = (loaded.subject.clone(), loaded.encoder.record_name());
            self.load(
                ui,
                SchemaChoice { subject, version: Some(versions[index]), message: None, usual_message },
            );
        }
    }

    fn message_ui(
        &mut self,
        ui: &mut Ui,
        field: &mut PayloadField,
        loaded: SubjectEncoder,
        names: &[String],
    ) {
        let chosen = loaded.encoder.record_name();
        let Some(current) = names.iter().position(|name| Some(name) == chosen.as_ref()) else { return };
        let name = format!("{} message type", self.part);
        let picked = select(ui, &name, MESSAGE_WIDTH, current, names.len(), |index| names[index].clone());
        if let Some(Ok(encoder)) = picked.map(|index| loaded.encoder.with_message(&names[index])) {
            field.choose_subject(SubjectEncoder { encoder, ..loaded });
            (self.wanted, self.has_changed) = (None, true);
        }
    }

    /// A label with the format at its right, and the schema under them. `control` draws the text itself.
    pub fn field_ui(
        &mut self,
        ui: &mut Ui,
        field: &mut PayloadField,
        subjects: &[String],
        control: impl FnOnce(&mut Ui, &mut PayloadField),
    ) {
        ui.vertical(|ui| {
            ui.spacing_mut().item_spacing.y = 6.0;
            row(ui, CONTROL_HEIGHT, |ui| {
                text::styled(ui, self.part, fonts::semibold(12.0), palette(ui).text);
                if !field.is_null && !field.is_locked {
                    from_right(ui, |ui| {
                        self.format_ui(ui, FORMAT_WIDTH, field, subjects);
                        let schema = field.chosen_subject().filter(|_| self.is_ready());
                        text::note(ui, schema.map_or("Format".to_owned(), |found| found.encoder.label()));
                    });
                }
            });
            if !field.is_null && !field.is_locked {
                self.schema_ui(ui, field, subjects);
            }
            control(ui, field);
        });
    }
}
