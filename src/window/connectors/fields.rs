//! A connector's config as fields, built from its plug-in's own definition.

use egui::Ui;

use crate::client::connectors::{CLASS, ConfigField, ConnectorConfig, MASK, NAME, is_secret};
use crate::window::theme::CONTROL_HEIGHT;
use crate::window::widgets::{Field, Input, checkbox, row, select, text};

/// Connect calls these important, but most connectors leave them to the worker.
const SELDOM_SET: [&str; 1] = ["topics.regex"];
const HINT_LETTERS_MAX: usize = 180;

#[derive(Default)]
pub struct FieldList {
    filter: String,
    shows_all: bool,
}

impl FieldList {
    /// A key that has ever been typed into stays in `config`, even if it is blank, so that its field stays in view.
    pub fn ui(&mut self, ui: &mut Ui, defined: &[ConfigField], config: &mut ConnectorConfig) {
        row(ui, CONTROL_HEIGHT, |ui| {
            Input::new("Filter configs", &mut self.filter)
                .placeholder("Filter configs")
                .width(220.0)
                .show(ui);
            checkbox(ui, &mut self.shows_all, "Show all configs");
        });
        let undefined = config.keys().filter(|key| defined.iter().all(|field| field.name != **key));
        let undefined =
            Vec::from_iter(undefined.map(|key| ConfigField { name: key.clone(), ..ConfigField::default() }));
        let (part, mut group, mut count) = (self.filter.trim().to_lowercase(), None, 0);
        for field in
            defined.iter().chain(&undefined).filter(|field| ![NAME, CLASS].contains(&field.name.as_str()))
        {
            let is_main =
                field.required || field.importance == "HIGH" && !SELDOM_SET.contains(&field.name.as_str());
            let is_wanted =
                self.shows_all || is_main || config.contains_key(&field.name) || !field.errors.is_empty();
            if if part.is_empty() { is_wanted } else { field.name.to_lowercase().contains(&part) } {
                let title = field.group.as_deref().unwrap_or(if field.value_type.is_empty() {
                    "Other"
                } else {
                    "Connector"
                });
                if group.replace(title) != Some(title) {
                    text::caption(ui, title);
                }
                field_ui(ui, field, config);
                count += 1;
            }
        }
        if count == 0 {
            text::subdued(
                ui,
                "No config matches. To add one that the plug-in does not define, use the JSON tab.",
            );
        }
    }
}

fn field_ui(ui: &mut Ui, field: &ConfigField, config: &mut ConnectorConfig) {
    let help = field.documentation.as_deref().unwrap_or_default();
    let hint = help.split_inclusive(". ").next().unwrap_or_default().trim();
    let hint = hint
        .char_indices()
        .nth(HINT_LETTERS_MAX)
        .map_or(hint.to_owned(), |(end, _)| format!("{}…", &hint[..end]));
    let frame = Field::checked(if field.errors.is_empty() { Ok(()) } else { Err(field.errors.join(" ")) });
    let frame = if hint.is_empty() { frame } else { frame.hint(hint) };
    let before = config.get(&field.name).cloned().unwrap_or_default();
    let default =
        field.default_value.as_deref().filter(|default| !default.is_empty() && !field.is_password());
    let unset = default.map_or(if field.required { "Required" } else { "Not set" }.to_owned(), |default| {
        format!("Default: {default}")
    });
    let choices = if field.value_type == "BOOLEAN" {
        vec!["true", "false"]
    } else {
        field.choices.iter().map(String::as_str).collect()
    };
    let options = Vec::from_iter([""].into_iter().chain(choices));
    let mut value = before.clone();
    match options
        .iter()
        .position(|option| *option == before)
        .filter(|_| options.len() > 1 && field.value_type != "LIST")
    {
        Some(current) => {
            let label = |index: usize| if index == 0 { unset.clone() } else { options[index].to_owned() };
            if let Some(index) = frame.show(ui, &field.name, |ui| {
                select(ui, &field.name, ui.available_width(), current, options.len(), label)
            }) {
                options[index].clone_into(&mut value);
            }
        }
        // The field stays blank, so that nothing is typed onto the end of the mask.
        None if before == MASK => {
            let mut typed = String::new();
            frame.show(ui, &field.name, |ui| {
                Input::new(&field.name, &mut typed).placeholder("Unchanged").mono().secret(true).show(ui)
            });
            value = Some(typed).filter(|typed| !typed.is_empty()).unwrap_or(value);
        }
        None => {
            let is_hidden =
                field.is_password() && !before.starts_with("${") || is_secret(&field.name, &before);
            frame.show(ui, &field.name, |ui| {
                Input::new(&field.name, &mut value).placeholder(&unset).mono().secret(is_hidden).show(ui)
            });
        }
    }
    if value != before {
        config.insert(field.name.clone(), value);
    }
}
