//! Writing a schema or loading it from a file, with the registry's verdict beside it.

use std::path::PathBuf;

use egui::{Context, Ui, vec2};

use super::code::highlighter;
use super::compare::changes_ui;
use super::trial::TrialForm;
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::schemas::{
    Reference, RegisterSchema, RegisteredSchema, SchemaType, SubjectVersion, Verdict, read_schema_text,
};
use crate::common::limits::SCHEMA_CHECK_DELAY;
use crate::common::units::count_of;
use crate::window::console::{Answer, Console, Dialog, Flow, Page, Scene, Task, run_form};
use crate::window::theme::{CONTROL_HEIGHT, fonts, palette};
use crate::window::widgets::{
    Button, DialogResult, Editor, Field, Icon, Input, Modal, PathField, PickerKind, Tone, alert,
    loading_dots, row, rule, segmented, text,
};

const RESULTS_WIDTH: f32 = 340.0;
/// More reasons or changes than this are only counted.
const LISTED_MAX: usize = 6;

fn starter(schema_type: SchemaType) -> &'static str {
    match schema_type {
        SchemaType::Avro => {
            "{\n  \"type\": \"record\",\n  \"name\": \"Order\",\n  \"fields\": [\n    {\"name\": \"id\", \"type\": \"string\"}\n  ]\n}"
        }
        SchemaType::Protobuf => "syntax = \"proto3\";\n\nmessage Order {\n  string id = 1;\n}",
        SchemaType::Json => {
            "{\n  \"type\": \"object\",\n  \"properties\": {\n    \"id\": {\"type\": \"string\"}\n  },\n  \"additionalProperties\": false\n}"
        }
    }
}

#[derive(Clone, Default, PartialEq)]
struct Form {
    subject: String,
    schema_type: SchemaType,
    text: String,
    /// Each reference's name, subject and version.
    references: Vec<[String; 3]>,
}

impl Form {
    /// The error says what is still missing.
    fn schema(&self) -> Result<RegisteredSchema, &'static str> {
        let reference = |fields: &[String; 3]| {
            let [name, subject, version] = fields.each_ref().map(|field| field.trim().to_owned());
            let version = version
                .parse()
                .ok()
                .filter(|version| *version > 0 && !name.is_empty() && !subject.is_empty())?;
            Some(Reference { name, subject, version })
        };
        if self.subject.trim().is_empty() {
            return Err(
                "Enter a subject to check the schema. The subject for a topic's values is usually TOPIC-value.",
            );
        }
        let references = self.references.iter().map(reference).collect::<Option<_>>();
        let references = references.ok_or("Each reference needs a name, a subject and a version number.")?;
        Ok(RegisteredSchema { schema_type: self.schema_type, schema: self.text.clone(), references })
    }
}

#[derive(Default)]
pub struct RegisterDialog {
    form: Form,
    /// The text that the dialog put into the editor.
    initial_text: String,
    path: String,
    /// The text of the file at `path`, until it is in the editor.
    loading: Option<Answer<String>>,
    /// The form that `verdict` is about.
    checked: Form,
    verdict: Answer<Verdict>,
    /// Stays in view while the next verdict is awaited, so that the dialog does not jump with each key.
    earlier_verdict: Answer<Verdict>,
    trial: TrialForm,
    task: Task,
}

impl RegisterDialog {
    pub fn new() -> Self {
        Self::with(Form { text: starter(SchemaType::Avro).to_owned(), ..Form::default() })
    }

    pub fn starting_from(version: &SubjectVersion) -> Self {
        let SubjectVersion { subject, schema, .. } = version;
        let reference = |to: &Reference| [to.name.clone(), to.subject.clone(), to.version.to_string()];
        let references = schema.references.iter().map(reference).collect();
        Self::with(Form {
            subject: subject.clone(),
            schema_type: schema.schema_type,
            text: schema.document().text,
            references,
        })
    }

    fn with(form: Form) -> Self {
        Self { initial_text: form.text.clone(), form, ..Self::default() }
    }

    fn take_loaded_file(&mut self) {
        if let Some(loaded) = self.loading.take_if(|loading| loading.value().is_some()) {
            self.form.text = loaded.value().cloned().unwrap_or_default();
            self.form.schema_type =
                SchemaType::of_file(self.path.trim().as_ref()).unwrap_or(self.form.schema_type);
        }
    }

    fn check_if_changed(&mut self, console: &Console) {
        if self.checked == self.form {
            return;
        }
        self.checked = self.form.clone();
        self.trial.forget_result();
        self.task.forget_failure();
        let last = std::mem::take(&mut self.verdict);
        if last.get().is_some() {
            self.earlier_verdict = last;
        }
        let (subject, Ok(schema)) = (self.form.subject.trim().to_owned(), self.form.schema()) else { return };
        self.verdict = console.ask(console.cluster_key, move |cluster, is_awaited| {
            // The next key replaces this request before it is sent.
            std::thread::sleep(SCHEMA_CHECK_DELAY);
            if is_awaited() {
                cluster.require_registry()?.check(&subject, &schema)
            } else {
                Ok(Verdict::default())
            }
        });
    }

    fn can_register(&self) -> bool {
        let is_allowed = match self.verdict.get() {
            Some(Ok(verdict)) => {
                verdict.is_compatible() && verdict.same_version.is_none() && verdict.mode_refusal.is_none()
            }
            Some(Err(error)) => is_only_unchecked(error),
            None => false,
        };
        is_allowed && self.loading.as_ref().is_none_or(|loading| loading.get().is_some())
    }

    fn source_ui(&mut self, ui: &mut Ui, console: &Console) {
        let form = &mut self.form;
        let (has_just_opened, has_subject) = (Modal::has_just_opened(ui), !form.subject.is_empty());
        ui.columns_const(|[left, right]| {
            let subject = Input::new("Subject", &mut form.subject)
                .placeholder("orders-value")
                .focus_if(has_just_opened && !has_subject);
            Field::default().input(left, subject);
            let formats = [SchemaType::Avro, SchemaType::Protobuf, SchemaType::Json]
                .map(|format| (format, format.label()));
            if let Some(format) = Field::default()
                .show(right, "Format", |ui| segmented(ui, CONTROL_HEIGHT, form.schema_type, &formats))
            {
                if form.text == starter(form.schema_type) {
                    (form.text, self.initial_text) = (starter(format).to_owned(), starter(format).to_owned());
                }
                form.schema_type = format;
            }
        });
        let failure = self.loading.as_ref().and_then(Answer::failure);
        let file = PathField {
            placeholder: "Optional: an .avsc, .proto or .json file",
            field: Field::checked(failure.map_or(Ok(()), |error| Err(error.message.clone()))),
            ..PathField::new("Load from a file", PickerKind::Open)
        };
        if file.show(ui, &mut self.path) {
            let path = PathBuf::from(self.path.trim());
            let read = move || {
                read_schema_text(&path).map_err(|problem| ClusterError::new(ErrorKind::Missing, problem))
            };
            self.loading = (!self.path.trim().is_empty()).then(|| console.answer(move |_| read()));
        }
        let rows = ((ui.ctx().content_rect().height() - 430.0) / 17.0).clamp(8.0, 22.0) as usize;
        let editor = Editor {
            name: "Schema",
            placeholder: "",
            rows: rows..=rows,
            highlighter: Some(highlighter(form.schema_type)),
            is_invalid: self.verdict.failure().is_some_and(|error| error.kind == ErrorKind::Refused),
            text: &mut form.text,
        };
        let response = editor.show(ui);
        if has_just_opened && has_subject {
            response.request_focus();
        }
        references_ui(ui, form);
    }

    fn verdict_ui(&mut self, ui: &mut Ui) {
        if let Err(missing) = self.form.schema() {
            return alert(ui, Tone::Neutral, missing);
        }
        if self.verdict.get().is_none() {
            ui.multiply_opacity(0.5);
        }
        let verdict = match self.verdict.get().or(self.earlier_verdict.get()) {
            None => return loading_dots(ui),
            Some(Err(error)) if is_only_unchecked(error) => {
                return alert(ui, Tone::Warning, &format!("The schema was not checked. {error}"));
            }
            Some(Err(error)) => {
                alert(ui, Tone::Error, &error.message);
                if error.kind == ErrorKind::Unreachable && Button::new("Try again").small().clicked(ui) {
                    self.checked = Form::default();
                }
                return;
            }
            Some(Ok(verdict)) => verdict,
        };
        if let Some(refusal) = &verdict.mode_refusal {
            alert(ui, Tone::Error, refusal);
        }
        let tone = match verdict.same_version {
            Some(_) => Tone::Neutral,
            None if verdict.is_compatible() => Tone::Success,
            None => Tone::Error,
        };
        alert(ui, tone, &verdict.summary(self.form.subject.trim()));
        for reason in verdict.reasons.iter().take(LISTED_MAX) {
            text::body(ui, reason);
        }
        more_ui(ui, verdict.reasons.len(), "more reason");
        if let Some(latest) =
            verdict.latest_version.filter(|_| verdict.is_compatible() && !verdict.changes.is_empty())
        {
            text::caption(ui, format!("Changes since version {latest}"));
            changes_ui(ui, &verdict.changes[..verdict.changes.len().min(LISTED_MAX)]);
            more_ui(ui, verdict.changes.len(), "more change");
        }
    }

    fn body_ui(&mut self, ui: &mut Ui, console: &Console) {
        let column = |ui: &mut Ui, width: f32, content: &mut dyn FnMut(&mut Ui)| {
            ui.allocate_ui_with_layout(vec2(width, 0.0), egui::Layout::top_down(egui::Align::Min), |ui| {
                ui.set_width(width);
                ui.spacing_mut().item_spacing.y = 10.0;
                content(ui);
            });
        };
        let width = ui.available_width();
        ui.horizontal_top(|ui| {
            column(ui, width - RESULTS_WIDTH - 20.0, &mut |ui| self.source_ui(ui, console));
            self.check_if_changed(console);
            ui.add_space(10.0);
            column(ui, RESULTS_WIDTH, &mut |ui| {
                Field::default().show(ui, "Compatibility", |ui| {
                    ui.spacing_mut().item_spacing.y = 8.0;
                    self.verdict_ui(ui);
                });
                rule(ui);
                self.trial.ui(ui, console, self.form.subject.trim(), self.form.schema().ok());
            });
        });
    }
}

/// The registry did not judge the schema, and may still accept it.
fn is_only_unchecked(error: &ClusterError) -> bool {
    matches!(error.kind, ErrorKind::NotPermitted | ErrorKind::NotOffered)
}

fn more_ui(ui: &mut Ui, count: usize, noun: &str) {
    if count > LISTED_MAX {
        text::note(ui, format!("And {}", count_of(count - LISTED_MAX, noun)));
    }
}

fn references_ui(ui: &mut Ui, form: &mut Form) {
    let name = match form.schema_type {
        SchemaType::Avro => "The type's full name",
        SchemaType::Protobuf => "The import's path",
        SchemaType::Json => "The $ref's URL",
    };
    let (mut removed, wide) = (None, (ui.available_width() - 130.0) / 2.0);
    if !form.references.is_empty() {
        text::styled(ui, "References: name, subject and version", fonts::semibold(12.0), palette(ui).text);
        ui.add_space(-5.0);
    }
    for (index, fields) in form.references.iter_mut().enumerate() {
        row(ui, CONTROL_HEIGHT, |ui| {
            let parts = [("Name", name, wide), ("Subject", "Subject", wide), ("Version", "Version", 76.0)];
            for (field, (label, placeholder, width)) in fields.iter_mut().zip(parts) {
                Input::new(&format!("{label} of reference {}", index + 1), field)
                    .placeholder(placeholder)
                    .width(width)
                    .show(ui);
            }
            if Button::icon_only(Icon::X, &format!("Remove reference {}", index + 1)).small().clicked(ui) {
                removed = Some(index);
            }
        });
    }
    if let Some(index) = removed {
        form.references.remove(index);
    }
    if Button::new("Add reference").icon(Icon::Plus).link().clicked(ui) {
        form.references.push(Default::default());
    }
}

impl Dialog for RegisterDialog {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let console = scene.console;
        self.take_loaded_file();
        self.check_if_changed(console);
        let title = format!("Register a schema in {}", console.cluster_name());
        let modal = Modal {
            width: 940.0,
            can_submit: self.can_register(),
            ..Modal::new(&title, Button::new("Register").primary())
        };
        let result = run_form(ctx, modal, &self.task.clone(), |ui| self.body_ui(ui, console));
        if let (DialogResult::Submit, Ok(schema)) = (result, self.form.schema()) {
            let subject = self.form.subject.trim();
            let page = Page::schema(subject, None);
            scene.apply_then(RegisterSchema::new(subject.to_owned(), schema), &self.task, |console| {
                console.go(console.cluster_key, page)
            });
        }
        result.into()
    }

    fn unfinished_work(&self) -> Option<String> {
        (self.form.text != self.initial_text)
            .then(|| "The schema that you are writing has not been registered.".to_owned())
    }
}
