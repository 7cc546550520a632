//! Adding a fault.

use egui::{Context, Ui};

use super::form::{FaultForm, FaultKind};
use crate::common::control::ControlRequest;
use crate::common::units::parse_duration;
use crate::window::console::{Dialog, Flow, Scene, Task, run_form};
use crate::window::sandbox::space_choice_ui;
use crate::window::widgets::{Button, DialogResult, Field, Input, Modal, select};

/// The errors that applications most need to handle, and how clients react to each.
const ERRORS: [(&str, &str); 10] = [
    ("NOT_LEADER_OR_FOLLOWER", "Clients fetch new metadata and try again."),
    ("REQUEST_TIMED_OUT", "Clients try again."),
    ("NOT_ENOUGH_REPLICAS", "Producers try again until their delivery timeout expires."),
    ("KAFKA_STORAGE_ERROR", "Clients fetch new metadata and try again."),
    ("UNKNOWN_TOPIC_OR_PARTITION", "Clients try again for a while."),
    ("MESSAGE_TOO_LARGE", "The producer fails the message without retrying."),
    ("TOPIC_AUTHORIZATION_FAILED", "Clients report the error to the application."),
    ("OFFSET_OUT_OF_RANGE", "The consumer moves to the position that auto.offset.reset specifies."),
    (
        "COORDINATOR_NOT_AVAILABLE",
        "For group and transaction requests. Clients look for the coordinator again.",
    ),
    ("POLICY_VIOLATION", "For CreateTopics requests. Clients report the error to the application."),
];

pub struct AddFault {
    form: FaultForm,
    task: Task,
}

impl AddFault {
    pub fn new(space: Option<String>, topic: String) -> Self {
        Self { form: FaultForm::new(space, topic), task: Task::default() }
    }
}

impl Dialog for AddFault {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (console, form) = (scene.console, &mut self.form);
        let modal = Modal { width: 560.0, ..Modal::new("Add a fault", Button::new("Add fault").primary()) };
        let result = run_form(ctx, modal, &self.task, |ui| {
            effect_ui(ui, form);
            scope_ui(ui, form);
            space_choice_ui(ui, console, &mut form.space);
            ui.columns_const(|[count, share, duration]| {
                let default = if form.kind == FaultKind::Rebalance { "Once" } else { "No limit" };
                Field::checked(form.checked_count())
                    .input(count, Input::new("Number of times", &mut form.count).placeholder(default));
                let field = Field::checked(form.checked_share()).validate_on_blur();
                field.input(share, Input::new("Share of requests", &mut form.share).placeholder("100%"));
                let field = Field::checked(form.checked_duration()).validate_on_blur();
                field
                    .input(duration, Input::new("Duration", &mut form.duration).placeholder("Until cleared"));
            });
        });
        if let (DialogResult::Submit, Ok(fault)) = (result, self.form.request()) {
            scene.console.send_to_sandbox(
                ControlRequest::AddFault { fault },
                "The fault is active".to_owned(),
                self.task.clone(),
            );
        }
        result.into()
    }
}

fn effect_ui(ui: &mut Ui, form: &mut FaultForm) {
    let kinds = FaultKind::ALL;
    let current = kinds.iter().position(|(kind, ..)| *kind == form.kind).unwrap_or(0);
    let picked = Field::default().hint(kinds[current].2).show(ui, "What happens", |ui| {
        select(ui, "What happens", ui.available_width(), current, kinds.len(), |index| {
            kinds[index].1.to_owned()
        })
    });
    form.kind = kinds[picked.unwrap_or(current)].0;
    match form.kind {
        FaultKind::Latency | FaultKind::SlowTopics => {
            Field::checked(parse_duration(&form.delay))
                .validate_on_blur()
                .input(ui, Input::new("Delay", &mut form.delay).width(166.0));
        }
        FaultKind::Error => ui.columns_const(|[common, any]| {
            let current = ERRORS.iter().position(|(name, _)| *name == form.error.trim());
            let label = |index: usize| ERRORS.get(index).map_or("Other", |(name, _)| name).to_owned();
            let field = Field::default().hint(current.map_or("", |index| ERRORS[index].1));
            let picked = field.show(common, "Error", |ui| {
                select(
                    ui,
                    "Error",
                    ui.available_width(),
                    current.unwrap_or(ERRORS.len()),
                    ERRORS.len() + 1,
                    label,
                )
            });
            if let Some(index) = picked {
                form.error = ERRORS.get(index).map_or("", |(name, _)| name).to_owned();
            }
            if current.is_none() {
                Field::default().input(any, Input::new("Error name or code", &mut form.error).mono());
            }
        }),
        _ => {}
    }
}

fn scope_ui(ui: &mut Ui, form: &mut FaultForm) {
    if form.kind == FaultKind::RateLimit {
        Field::default().input(
            ui,
            Input::new("Only for the key with this user name", &mut form.client).placeholder("Any").mono(),
        );
        return;
    }
    ui.columns_const(|[topic, client, request]| {
        Field::default().input(topic, Input::new("Topic", &mut form.topic).placeholder("Any").mono());
        Field::default().input(client, Input::new("Client id", &mut form.client).placeholder("Any").mono());
        if let Some(default) = form.kind.default_requests() {
            Field::default()
                .input(request, Input::new("Request type", &mut form.request).placeholder(default).mono());
        }
    });
}
