//! Creating a connector or editing its config. Connect validates it only on request, since a plug-in may log in to its
//! database for that, and a half-typed password could lock the account.

use std::collections::BTreeMap;

use egui::{Context, Ui};
use parking_lot::Mutex;

use super::connector_page;
use super::fields::FieldList;
use crate::client::change::{Change, Preview};
use crate::client::connectors::{
    CLASS, ConfigField, ConnectorConfig, ConnectorDetail, MASK, NAME, Plugin, SaveConnector, Validation,
    config_json, is_secret, parse_config,
};
use crate::client::error::ClusterError;
use crate::client::stack_trace::short_class_name;
use crate::window::console::{Answer, Console, Dialog, Flow, Scene, Task, TaskState, show_checked_form};
use crate::window::page::preview_ui;
use crate::window::widgets::{
    Button, DialogResult, Editor, Field, Input, Modal, Tone, alert, row, rule, select, tabs, text, waiting_ui,
};

#[derive(Default)]
pub struct ConnectorEditor {
    /// The Connect clusters to choose from, and the index of the chosen one.
    connect: (Vec<String>, usize),
    /// The config as it was shown, unless the connector is new.
    original: Option<ConnectorConfig>,
    config: ConnectorConfig,
    /// While the JSON tab is open, its text.
    json: Option<String>,
    plugins: Option<Answer<Vec<Plugin>>>,
    /// With the class that it is for.
    definition: Option<(String, Answer<Validation>)>,
    /// The fields as Connect last validated them. They can depend on other values, such as the transforms.
    validated: Option<Vec<ConfigField>>,
    list: FieldList,
    review: Option<Answer<Review>>,
    problem: Option<String>,
    task: Task,
}

struct Review {
    fields: Vec<ConfigField>,
    preview: Result<Preview, ClusterError>,
    /// Taken out when it is applied.
    change: Mutex<Option<SaveConnector>>,
}

impl ConnectorEditor {
    pub fn creating(connect_names: Vec<String>) -> Self {
        Self { connect: (connect_names, 0), ..Self::default() }
    }

    pub fn editing(connect: &str, ConnectorDetail { connector, config, .. }: &ConnectorDetail) -> Self {
        let mut config = config.clone();
        config.insert(NAME.to_owned(), connector.name.clone());
        Self { original: Some(config.clone()), config, ..Self::creating(vec![connect.to_owned()]) }
    }

    fn connect_name(&self) -> String {
        self.connect.0[self.connect.1].clone()
    }

    fn fields(&self) -> Option<&[ConfigField]> {
        self.validated.as_deref().or_else(|| Some(&self.definition.as_ref()?.1.value()?.fields[..]))
    }

    /// A blank field is not set. A value that was blank from the start stays so.
    fn entered(&self) -> ConnectorConfig {
        let was_blank = |key: &String| {
            self.original.as_ref().is_some_and(|original| original.get(key).is_some_and(String::is_empty))
        };
        self.config.clone().into_iter().filter(|(key, value)| !value.is_empty() || was_blank(key)).collect()
    }

    /// The secrets that were typed into the form are masked here too.
    fn to_json(&self) -> String {
        let is_password = |key: &str| {
            self.fields().unwrap_or_default().iter().any(|field| field.name == key && field.is_password())
        };
        let mut config = self.entered();
        config
            .iter_mut()
            .filter(|(key, value)| is_secret(key, value) || is_password(key) && !value.starts_with("${"))
            .for_each(|(_, value)| MASK.clone_into(value));
        config_json(&config)
    }

    fn read_json(&mut self) -> Result<(), String> {
        let Some(mut parsed) = self.json.as_deref().map(parse_config).transpose()? else { return Ok(()) };
        for (key, value) in parsed.iter_mut().filter(|(_, value)| *value == MASK) {
            value.clone_from(self.config.get(key).unwrap_or(&MASK.to_owned()));
        }
        self.config = parsed;
        Ok(())
    }

    fn ask_for_definition(&mut self, console: &Console) {
        let (connect, key) = (self.connect_name(), console.cluster_key);
        if self.plugins.is_none() && self.original.is_none() {
            let connect = connect.clone();
            self.plugins =
                Some(console.ask(key, move |cluster, _| cluster.connect_client(Some(&connect))?.plugins()));
        }
        let class = self.config.get(CLASS).cloned().unwrap_or_default();
        if !class.is_empty() && self.definition.as_ref().is_none_or(|(asked, _)| *asked != class) {
            let asked = class.clone();
            self.definition = Some((
                class,
                console.ask(key, move |cluster, _| cluster.connect_client(Some(&connect))?.fields_of(&asked)),
            ));
            self.validated = None;
        }
    }

    /// Only what was edited is sent on top of the present config, so that someone else's change is kept.
    fn start_review(&mut self, console: &Console) {
        self.problem = self.read_json().err();
        let (connect, config, original) = (self.connect_name(), self.entered(), self.original.clone());
        self.review = self.problem.is_none().then(|| {
            console.ask(console.cluster_key, move |cluster, _| {
                let connect = cluster.connect_client(Some(&connect))?;
                let change = match original {
                    None => SaveConnector::creating(connect, config)?,
                    Some(original) => {
                        let edited = original
                            .keys()
                            .chain(config.keys())
                            .filter(|key| original.get(*key) != config.get(*key));
                        let edits =
                            BTreeMap::from_iter(edited.map(|key| (key.clone(), config.get(key).cloned())));
                        SaveConnector::updating(connect, &original[NAME], &edits)?
                    }
                };
                Ok(Review {
                    fields: change.validation.fields.clone(),
                    preview: change.preview(cluster),
                    change: Mutex::new(Some(change)),
                })
            })
        });
    }

    /// Goes back to the fields if the config was refused, or if saving it has failed.
    fn poll_review(&mut self) {
        let refusal = match (self.review.as_ref().and_then(Answer::get), self.task.state()) {
            (_, TaskState::Failed(reason)) => Some(reason),
            (Some(Err(error)), _) => Some(error.message.clone()),
            (Some(Ok(Review { fields, preview, .. })), _) => {
                self.validated = Some(fields.clone());
                preview.as_ref().err().map(|error| error.message.clone())
            }
            (None, _) => None,
        };
        if refusal.is_some() {
            (self.problem, self.review, self.task) = (refusal, None, Task::default());
        }
    }

    fn identity_ui(&mut self, ui: &mut Ui) {
        ui.columns(2 + usize::from(self.connect.0.len() > 1), |columns| {
            let input =
                Input::new("Name", self.config.entry(NAME.to_owned()).or_default()).first(&columns[0]);
            Field::default().input(&mut columns[0], input);
            let plugins = self.plugins.as_ref().and_then(Answer::value).map_or(&[][..], Vec::as_slice);
            let class = self.config.get(CLASS).map_or("Choose one", |class| short_class_name(class));
            let current = plugins
                .iter()
                .position(|plugin| short_class_name(&plugin.class) == class)
                .map_or(0, |at| at + 1);
            let label = |index: usize| {
                index
                    .checked_sub(1)
                    .map_or(if current == 0 { class } else { "Choose one" }, |at| {
                        short_class_name(&plugins[at].class)
                    })
                    .to_owned()
            };
            let picked = Field::default().show(&mut columns[1], "Plug-in", |ui| {
                select(ui, "Plug-in", ui.available_width(), current, plugins.len() + 1, label)
            });
            if let Some(at) = picked.and_then(|index| index.checked_sub(1)) {
                self.config.insert(CLASS.to_owned(), plugins[at].class.clone());
            }
            let (names, chosen) = &mut self.connect;
            let pick = |ui: &mut Ui| {
                select(ui, "Connect cluster", ui.available_width(), *chosen, names.len(), |at| {
                    names[at].clone()
                })
            };
            if let Some(index) =
                columns.get_mut(2).and_then(|ui| Field::default().show(ui, "Connect cluster", pick))
            {
                (*chosen, self.plugins, self.definition) = (index, None, None);
            }
        });
    }

    fn editing_ui(&mut self, ui: &mut Ui) {
        ui.add_space(-12.0);
        ui.scope(|ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            if let Some(wants_json) =
                row(ui, 34.0, |ui| tabs(ui, self.json.is_some(), &[(false, "Form"), (true, "JSON")]))
            {
                self.problem = self.read_json().err();
                if self.problem.is_none() {
                    self.json = wants_json.then(|| self.to_json());
                }
            }
            rule(ui);
        });
        if let Some(text) = &mut self.json {
            Editor {
                name: "Config as JSON",
                text,
                placeholder: "",
                rows: 12..=400,
                highlighter: None,
                is_invalid: false,
            }
            .show(ui);
            text::note(ui, format!("A value of {MASK} keeps its secret."));
            return;
        }
        if self.original.is_none() {
            self.identity_ui(ui);
        }
        let failure = self
            .plugins
            .as_ref()
            .and_then(Answer::failure)
            .or(self.definition.as_ref().and_then(|(_, answer)| answer.failure()));
        match (self.fields().map(<[ConfigField]>::to_vec), failure) {
            (Some(fields), _) => self.list.ui(ui, &fields, &mut self.config),
            (None, Some(failure)) => {
                alert(ui, Tone::Error, &format!("The form cannot be built, so use the JSON tab. {failure}"))
            }
            (None, None) if self.definition.is_some() => waiting_ui(ui, "Asking the plug-in for its configs"),
            (None, None) => drop(text::subdued(
                ui,
                "Choose a plug-in to see its configs, or paste a config on the JSON tab.",
            )),
        }
    }
}

impl Dialog for ConnectorEditor {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        if self.task.is_done() {
            return Flow::Close;
        }
        self.ask_for_definition(scene.console);
        self.poll_review();
        let (answer, task) = (self.review.clone(), self.task.clone());
        let review = answer.as_ref().and_then(Answer::value);
        let preview = review.and_then(|review| review.preview.as_ref().ok());
        let title = self
            .original
            .as_ref()
            .map_or(format!("Create a connector in {}", scene.console.cluster_name()), |original| {
                format!("Edit {}", original[NAME])
            });
        let submit = Button::new(if answer.is_some() { "Save the connector" } else { "Review…" })
            .primary()
            .disabled_reason(scene.console.read_only_reason());
        let modal = Modal {
            width: 680.0,
            can_submit: answer.is_none() || preview.is_some_and(|preview| !preview.changes_nothing),
            alternative: answer.is_some().then(|| Button::new("Back")),
            ..Modal::new(&title, submit)
        };
        let (problem, before) = (self.problem.clone(), (self.config.clone(), self.json.clone()));
        let result = show_checked_form(ctx, modal, &task, problem, |ui| match preview {
            Some(preview) => preview_ui(ui, preview),
            None if answer.is_some() => waiting_ui(ui, "Connect is validating the config"),
            None => self.editing_ui(ui),
        });
        self.problem.take_if(|_| before.0 != self.config || before.1.is_some() && before.1 != self.json);
        match result {
            DialogResult::Alternative => self.review = None,
            DialogResult::Submit if answer.is_none() => self.start_review(scene.console),
            DialogResult::Submit => {
                let page = connector_page(
                    scene.console,
                    &self.connect_name(),
                    self.config.get(NAME).unwrap_or(&String::new()).trim(),
                );
                let is_new = self.original.is_none();
                if let Some(change) = review.and_then(|review| review.change.lock().take()) {
                    scene.apply_then(change, &task, move |console| {
                        if is_new {
                            console.go(console.cluster_key, page);
                        }
                    });
                }
            }
            _ => {}
        }
        result.into()
    }
}
