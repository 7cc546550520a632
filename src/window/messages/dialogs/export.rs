use std::sync::Arc;

use egui::{Context, Ui};

use super::typed_path;
use crate::client::messages::{Export, FileFormat, Query, Row};
use crate::common::units::count_of;
use crate::window::console::{Console, Dialog, Flow, Scene, Task, run_form};
use crate::window::masking::MaskChoice;
use crate::window::messages::browsers::{BrowserCommand, ExportSource, Work};
use crate::window::messages::open_query;
use crate::window::theme::CONTROL_HEIGHT;
use crate::window::widgets::{
    Button, DialogResult, Field, Icon, Modal, PathField, PickerKind, checkbox, segmented, text,
};

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Selection,
    Query,
    Topic,
}

pub struct ExportMessages {
    export: Export,
    scope: Scope,
    selected: Vec<Arc<Row>>,
    /// The open query, unless it covers the whole topic.
    query: Option<Query>,
    path: String,
    may_replace: bool,
    masking: MaskChoice,
    task: Task,
}

fn extension(format: FileFormat) -> &'static str {
    match format {
        FileFormat::JsonLines => ".jsonl",
        FileFormat::Csv => ".csv",
        FileFormat::Values => ".bin",
    }
}

impl ExportMessages {
    pub fn new(console: &Console, topic: &str, selected: Vec<Arc<Row>>) -> Self {
        let query = open_query(console, topic).filter(|query| *query != Query::default());
        let scope = if selected.len() > 1 {
            Scope::Selection
        } else if query.is_some() {
            Scope::Query
        } else {
            Scope::Topic
        };
        let folder = directories::UserDirs::new()
            .map(|dirs| dirs.download_dir().unwrap_or(dirs.home_dir()).to_owned());
        let name = format!(
            "{topic}-{}{}",
            console.now().strftime("%Y%m%d-%H%M%S"),
            extension(FileFormat::JsonLines)
        );
        let columns = console.topic_preferences(topic).columns.clone();
        Self {
            export: Export { topic: topic.to_owned(), columns, ..Export::default() },
            scope,
            selected,
            query,
            path: folder.unwrap_or_default().join(name).display().to_string(),
            may_replace: false,
            masking: MaskChoice::new(console),
            task: Task::default(),
        }
    }

    pub fn of_selection(self) -> Self {
        Self { scope: Scope::Selection, ..self }
    }

    fn choices_ui(&mut self, ui: &mut Ui) {
        let selected = count_of(self.selected.len(), "selected message");
        let scopes = [
            (!self.selected.is_empty()).then_some((Scope::Selection, selected.as_str())),
            self.query.as_ref().map(|query| {
                (Scope::Query, if query.needs_scan() { "All hits" } else { "The chosen range" })
            }),
            Some((Scope::Topic, "The whole topic")),
        ];
        let scopes: Vec<_> = scopes.into_iter().flatten().collect();
        if scopes.len() > 1 {
            self.scope = Field::default()
                .show(ui, "Messages", |ui| segmented(ui, CONTROL_HEIGHT, self.scope, &scopes))
                .unwrap_or(self.scope);
        } else {
            text::subdued(ui, "The whole topic will be exported.");
        }

        let mut formats = vec![(FileFormat::JsonLines, "JSON Lines"), (FileFormat::Csv, "CSV")];
        formats.extend(
            (self.scope == Scope::Selection && self.selected.len() == 1)
                .then_some((FileFormat::Values, "Value only")),
        );
        let before = self.export.format;
        let current =
            formats.iter().map(|(format, _)| *format).find(|format| *format == before).unwrap_or_default();
        let hint = match current {
            FileFormat::Values => "Raw bytes",
            _ if self.export.decodes => {
                "Easy to read, but importing this file would not restore the original bytes"
            }
            FileFormat::JsonLines => "Keeps all the data, and can be imported again",
            FileFormat::Csv => {
                "For spreadsheets. Includes the pinned columns, and escapes cells so that none can run as a formula"
            }
        };
        let picked = Field::default()
            .hint(hint)
            .show(ui, "Format", |ui| segmented(ui, CONTROL_HEIGHT, current, &formats));
        self.export.format = picked.unwrap_or(current);
        if let Some(stem) = self.path.strip_suffix(extension(before)) {
            self.path = format!("{stem}{}", extension(self.export.format));
        }
        if self.export.format != FileFormat::Values {
            checkbox(ui, &mut self.export.decodes, "Decode keys and values, as the list shows them");
        }
    }
}

impl Dialog for ExportMessages {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (title, task) = (format!("Export from {}", self.export.topic), self.task.clone());
        let submit = Button::new("Export").icon(Icon::Download).primary();
        let rules = self.masking.checked_rules();
        let modal = Modal {
            width: 620.0,
            can_submit: !self.path.trim().is_empty() && rules.is_ok(),
            ..Modal::new(&title, submit)
        };
        let result = run_form(ctx, modal, &task, |ui| {
            self.choices_ui(ui);
            if PathField::new("File", PickerKind::Save).show(ui, &mut self.path) {
                let named = [FileFormat::JsonLines, FileFormat::Csv]
                    .into_iter()
                    .find(|format| self.path.ends_with(extension(*format)));
                self.export.format = named.unwrap_or(self.export.format);
            }
            checkbox(ui, &mut self.may_replace, "Replace the file if it exists");
            self.masking.ui(ui, scene.console, std::slice::from_ref(&self.export.topic));
            self.masking.key_warning_ui(ui);
        });
        if let (DialogResult::Submit, Ok(rules)) = (result, rules) {
            let source = match self.scope {
                Scope::Selection => ExportSource::Rows(self.selected.clone()),
                Scope::Query => ExportSource::Query(self.query.clone().unwrap_or_default().into()),
                Scope::Topic => ExportSource::Query(Query::default().into()),
            };
            let (export, path, may_replace) = (self.export.clone(), typed_path(&self.path), self.may_replace);
            scene.run(BrowserCommand::Start(Work::Export { export, source, rules, path, may_replace }, task));
        }
        result.into()
    }
}
