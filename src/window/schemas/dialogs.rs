//! Setting the level and the mode, and deleting. Each dialog shows the preview of its change.

use egui::{Context, Ui};

use crate::client::change::{Change, Preview};
use crate::client::schemas::{ChangeSetting, DeleteSchema, Setting, SettingValue, SubjectDetail};
use crate::common::units::capitalized;
use crate::window::console::{Answer, Console, Dialog, Flow, Page, SCHEMAS, Scene, Task, run_form};
use crate::window::page::preview_ui;
use crate::window::widgets::{
    Button, DialogResult, Field, Input, Modal, Tone, alert, checkbox, loading_dots, select,
};

fn ask_preview(console: &Console, change: impl Change + Send + 'static) -> Answer<Preview> {
    console.ask(console.cluster_key, move |cluster, _| change.preview(cluster))
}

fn would_change(preview: &Answer<Preview>) -> bool {
    preview.value().is_some_and(|preview| !preview.changes_nothing)
}

fn answer_ui(ui: &mut Ui, preview: &Answer<Preview>) {
    match preview.get() {
        None => loading_dots(ui),
        Some(Err(error)) => alert(ui, Tone::Error, &error.message),
        Some(Ok(preview)) => preview_ui(ui, preview),
    }
}

pub struct SettingDialog {
    setting: Setting,
    /// `None` is the whole registry.
    subject: Option<String>,
    current: Answer<SettingValue>,
    /// What the user has chosen, where `None` is the registry's default, and its preview.
    chosen: Option<(Option<String>, Answer<Preview>)>,
    task: Task,
}

impl SettingDialog {
    pub fn new(console: &Console, setting: Setting, subject: Option<String>) -> Self {
        let name = subject.clone();
        let current = console.ask(console.cluster_key, move |cluster, _| {
            cluster.require_registry()?.setting(setting, name.as_deref())
        });
        Self { setting, subject, current, chosen: None, task: Task::default() }
    }

    fn change_to(&self, value: Option<String>) -> ChangeSetting {
        ChangeSetting::new(self.setting, self.subject.clone(), value)
    }

    fn fields_ui(&mut self, ui: &mut Ui, console: &Console, current: &SettingValue) {
        let values = self.setting.choices().iter().map(|(value, _)| Some((*value).to_owned()));
        let values = Vec::from_iter(self.subject.iter().map(|_| None).chain(values));
        let own = Some(current.value.clone()).filter(|_| !current.is_inherited);
        let shown = self.chosen.as_ref().map_or(&own, |(value, _)| value);
        let position = values.iter().position(|value| value == shown).unwrap_or(usize::MAX);
        let label = |index: usize| {
            values.get(index).unwrap_or(shown).clone().unwrap_or_else(|| "The registry's default".to_owned())
        };
        let name = capitalized(self.setting.name());
        let picked = Field::default()
            .show(ui, &name, |ui| select(ui, &name, ui.available_width(), position, values.len(), label));
        if let Some(value) = picked.map(|index| values[index].clone()) {
            self.task.forget_failure();
            self.chosen = Some((value.clone(), ask_preview(console, self.change_to(value))));
        }
        match &self.chosen {
            Some((_, preview)) => answer_ui(ui, preview),
            None => {
                let meaning = self.setting.meaning_of(&current.value).unwrap_or_default();
                preview_ui(ui, &Preview::new(format!("{} applies now. {meaning}", current.value)));
            }
        }
    }
}

impl Dialog for SettingDialog {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (console, name) = (scene.console, self.setting.name());
        let title = match &self.subject {
            Some(subject) => format!("{} of {subject} in {}", capitalized(name), console.cluster_name()),
            None => format!("Default {name} in {}", console.cluster_name()),
        };
        let can_submit = self.chosen.as_ref().is_some_and(|(_, preview)| would_change(preview));
        let modal = Modal { width: 520.0, can_submit, ..Modal::new(&title, Button::new("Save").primary()) };
        let (task, current) = (self.task.clone(), self.current.clone());
        let result = run_form(ctx, modal, &task, |ui| match current.get() {
            None => loading_dots(ui),
            Some(Err(error)) => alert(ui, Tone::Error, &error.message),
            Some(Ok(current)) => self.fields_ui(ui, console, current),
        });
        if let (DialogResult::Submit, Some((value, _))) = (result, &self.chosen) {
            scene.apply(self.change_to(value.clone()), &self.task);
        }
        result.into()
    }
}

pub struct DeleteDialog {
    change: DeleteSchema,
    /// What is soft-deleted already can only be deleted permanently.
    is_deleted: bool,
    /// Where the window goes afterwards.
    next_page: Page,
    preview: Answer<Preview>,
    typed_name: String,
    task: Task,
}

impl DeleteDialog {
    pub fn new(console: &Console, detail: &SubjectDetail, version: Option<i32>) -> Self {
        let subject = detail.shown.subject.clone();
        let live = detail.versions.iter().filter(|known| !detail.deleted_versions.contains(known));
        let (affected, kept): (Vec<i32>, Vec<i32>) =
            live.partition(|known| version.is_none_or(|version| version == **known));
        let next_page = if kept.is_empty() { Page::of(SCHEMAS) } else { Page::schema(&subject, None) };
        let change = DeleteSchema::new(subject, version, affected.is_empty());
        let preview = ask_preview(console, change.clone());
        Self {
            change,
            is_deleted: affected.is_empty(),
            next_page,
            preview,
            typed_name: String::new(),
            task: Task::default(),
        }
    }
}

impl Dialog for DeleteDialog {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (console, was_permanent) = (scene.console, self.change.is_permanent);
        let version = self.change.version.map(|version| format!("version {version} of ")).unwrap_or_default();
        let title = format!("Delete {version}{} in {}", self.change.subject, console.cluster_name());
        let is_confirmed = !was_permanent || self.typed_name.trim() == self.change.subject;
        let submit = Button::new(if was_permanent { "Delete permanently" } else { "Soft-delete" }).danger();
        let modal = Modal {
            width: 520.0,
            can_submit: is_confirmed && would_change(&self.preview),
            ..Modal::new(&title, submit)
        };
        let result = run_form(ctx, modal, &self.task, |ui| {
            if !self.is_deleted {
                checkbox(ui, &mut self.change.is_permanent, "Permanently: also remove the text and the id");
            }
            answer_ui(ui, &self.preview);
            if was_permanent {
                Field::default()
                    .input(ui, Input::new("Type the subject's name to confirm", &mut self.typed_name).mono());
            }
        });
        if self.change.is_permanent != was_permanent {
            self.change = DeleteSchema::new(self.change.subject.clone(), self.change.version, !was_permanent);
            self.preview = ask_preview(console, self.change.clone());
        } else if result == DialogResult::Submit {
            let page = self.next_page.clone();
            scene.apply_then(self.change.clone(), &self.task, move |console| {
                if console.page.section == SCHEMAS {
                    console.go(console.cluster_key, page);
                }
            });
        }
        result.into()
    }
}
