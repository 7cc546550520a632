//! A form whose change is previewed against the cluster while it is filled in.

use egui::{Context, Ui};
use parking_lot::Mutex;

use super::preview_ui;
use crate::client::change::{Change, Preview};
use crate::client::error::ClusterError;
use crate::client::kafka::Cluster;
use crate::common::files::Home;
use crate::window::console::{Answer, Console, Dialog, Flow, Scene, Task, TaskState, run_form};
use crate::window::widgets::{Button, DialogResult, Field, Input, Modal, Tone, alert, waiting_ui};

pub trait ChangeForm: Clone + PartialEq + Send + 'static {
    type Change: Change + Send + 'static;
    const WIDTH: f32 = 600.0;

    fn is_dangerous(&self) -> bool {
        false
    }

    /// The dialog's title, and the label of its button.
    fn labels(&self, cluster_name: &str) -> (String, String);

    /// Returns whether the fields are filled in well enough to plan the change.
    fn ui(&mut self, _ui: &mut Ui, _console: &Console) -> bool {
        true
    }

    /// Runs on another thread.
    fn plan(&self, home: &Home, cluster: &Cluster) -> Result<Self::Change, ClusterError>;

    /// Below the preview.
    fn change_ui(_ui: &mut Ui, _change: &Self::Change) {}
}

pub struct PlannedDialog<F: ChangeForm> {
    form: F,
    /// The form as it was when the plan was asked for.
    planned: Option<(F, Answer<Planned<F::Change>>)>,
    typed_name: String,
    is_sending: bool,
    can_submit: bool,
    task: Task,
}

struct Planned<C> {
    preview: Preview,
    /// Taken out when the change is applied.
    change: Mutex<Option<C>>,
}

impl<F: ChangeForm> PlannedDialog<F> {
    pub fn new(form: F) -> Self {
        Self {
            form,
            planned: None,
            typed_name: String::new(),
            is_sending: false,
            can_submit: false,
            task: Task::default(),
        }
    }

    /// One request at a time, however fast the user types.
    fn plan_if_changed(&mut self, console: &Console) {
        if self.planned.as_ref().is_none_or(|(form, answer)| *form != self.form && answer.get().is_some()) {
            let (form, home) = (self.form.clone(), console.home.clone());
            let answer = console.ask(console.cluster_key, move |cluster, _| {
                let change = form.plan(&home, cluster)?;
                Ok(Planned { preview: change.preview(cluster)?, change: Mutex::new(Some(change)) })
            });
            self.planned = Some((self.form.clone(), answer));
        }
    }

    /// Returns whether the change may be applied.
    fn body_ui(&mut self, ui: &mut Ui, console: &Console) -> bool {
        if !self.form.ui(ui, console) {
            return false;
        }
        self.plan_if_changed(console);
        let Some((planned_form, answer)) = &self.planned else { return false };
        match answer.get() {
            None => waiting_ui(ui, "Comparing it with the cluster"),
            Some(Err(error)) => alert(ui, Tone::Error, &error.message),
            Some(Ok(Planned { preview, change })) => {
                preview_ui(ui, preview);
                change
                    .lock()
                    .iter()
                    .filter(|_| !preview.changes_nothing)
                    .for_each(|change| F::change_ui(ui, change));
                if preview.needs_typed_name {
                    let label = format!("Type {} to confirm", console.cluster_name());
                    Field::default().input(ui, Input::new(&label, &mut self.typed_name).mono());
                }
                let is_confirmed =
                    !preview.needs_typed_name || self.typed_name.trim() == console.cluster_name();
                return *planned_form == self.form && !preview.changes_nothing && is_confirmed;
            }
        }
        false
    }
}

impl<F: ChangeForm> Dialog for PlannedDialog<F> {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (console, task, could_submit) = (scene.console, self.task.clone(), self.can_submit);
        // After a failure, the preview must show what a retry would do.
        if matches!(task.state(), TaskState::Failed(_)) && std::mem::take(&mut self.is_sending) {
            self.planned = None;
        }
        let (title, label) = self.form.labels(console.cluster_name());
        let button = if self.form.is_dangerous() {
            Button::new(&label).danger()
        } else {
            Button::new(&label).primary()
        };
        let modal = Modal {
            width: F::WIDTH,
            can_submit: could_submit,
            ..Modal::new(&title, button.disabled_reason(console.read_only_reason()))
        };
        let result = run_form(ctx, modal, &task, |ui| self.can_submit = self.body_ui(ui, console));
        if self.can_submit != could_submit {
            ctx.request_repaint();
        }
        let planned = self
            .planned
            .as_ref()
            .and_then(|(_, answer)| answer.value())
            .filter(|_| result == DialogResult::Submit && self.can_submit);
        if let Some(change) = planned.and_then(|planned| planned.change.lock().take()) {
            scene.apply(change, &task);
            self.is_sending = true;
        }
        result.into()
    }
}
