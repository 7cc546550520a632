//! Adding a fault.

use egui::{Context, Ui};

use super::space_choice_ui;
use crate::configs::units::parse_duration;
use crate::console::Task;
use crate::console::sandbox::{FaultForm, FaultKind, SandboxCommand};
use crate::control::Order;
use crate::ui::dialogs::{Dialog, Flow, run_form};
use crate::ui::scene::Scene;
use crate::ui::widgets::{Button, Field, Input, Modal, Verdict, select};

/// The ones that applications most need to survive, each with how clients take it.
const ERRORS: [(&str, &str); 10] = [
    ("NOT_LEADER_OR_FOLLOWER", "Clients fetch new metadata and try again."),
    ("REQUEST_TIMED_OUT", "Clients try again."),
    ("NOT_ENOUGH_REPLICAS", "Producers try again until their delivery time-out."),
    ("KAFKA_STORAGE_ERROR", "Clients fetch new metadata and try again."),
    ("UNKNOWN_TOPIC_OR_PARTITION", "Clients try again for a while."),
    ("MESSAGE_TOO_LARGE", "A producer gives the message up."),
    ("TOPIC_AUTHORIZATION_FAILED", "Clients report it to the application."),
    ("OFFSET_OUT_OF_RANGE", "A consumer jumps to where its auto.offset.reset says."),
    (
        "COORDINATOR_NOT_AVAILABLE",
        "For group and transaction requests. Clients look for the coordinator again.",
    ),
    ("POLICY_VIOLATION", "For CreateTopics. Clients report it to the application."),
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
        let verdict = run_form(ctx, modal, &self.task, |ui| {
            effect_ui(ui, form);
            scope_ui(ui, form);
            space_choice_ui(ui, console, &mut form.space);
            ui.columns_const(|[count, share, duration]| {
                let usual = if form.kind == FaultKind::Rebalance { "Once" } else { "No limit" };
                Field::checked(form.checked_count())
                    .input(count, Input::new("Times", &mut form.count).placeholder(usual));
                let field = Field::checked(form.checked_share()).patient();
                field.input(share, Input::new("Share of requests", &mut form.share).placeholder("100%"));
                let field = Field::checked(form.checked_duration()).patient();
                field.input(duration, Input::new("Lasts", &mut form.duration).placeholder("Until cleared"));
            });
        });
        if let (Verdict::Submit, Ok(fault)) = (verdict, self.form.request()) {
            scene.run(SandboxCommand::Tell(
                Order::AddFault { fault },
                "The fault is active".to_owned(),
                self.task.clone(),
            ));
        }
        verdict.into()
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
                .patient()
                .input(ui, Input::new("Delay", &mut form.delay).width(166.0));
        }
        FaultKind::Error => ui.columns_const(|[usual, any]| {
            let current = ERRORS.iter().position(|(name, _)| *name == form.error.trim());
            let label = |index: usize| ERRORS.get(index).map_or("Another", |(name, _)| name).to_owned();
            let field = Field::default().hint(current.map_or("", |index| ERRORS[index].1));
            let picked = field.show(usual, "Error", |ui| {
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
                Field::default().input(any, Input::new("Its name or number", &mut form.error).mono());
            }
        }),
        _ => {}
    }
}

fn scope_ui(ui: &mut Ui, form: &mut FaultForm) {
    if form.kind == FaultKind::RateLimit {
        Field::default()
            .input(ui, Input::new("Only this key's user", &mut form.client).placeholder("Any").mono());
        return;
    }
    ui.columns_const(|[topic, client, request]| {
        Field::default().input(topic, Input::new("Topic", &mut form.topic).placeholder("Any").mono());
        Field::default().input(client, Input::new("Client id", &mut form.client).placeholder("Any").mono());
        if let Some(usual) = form.kind.usual_requests() {
            Field::default()
                .input(request, Input::new("Request type", &mut form.request).placeholder(usual).mono());
        }
    });
}
