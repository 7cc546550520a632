//! A new space, or an existing one's plan.

use egui::{Context, Ui};

use super::form::PlanForm;
use crate::common::configs::{Plan, PlanLimits, PlanRules};
use crate::common::control::{ControlRequest, SpaceStatus, check_name};
use crate::common::units::{count_of, format_size, parse_duration};
use crate::window::console::{Dialog, Flow, Scene, Task, run_form};
use crate::window::theme::CONTROL_HEIGHT;
use crate::window::widgets::{Button, DialogResult, Field, Input, Modal, Tone, alert, row, segmented, text};

pub struct SpaceDialog {
    name: String,
    /// `None` for a new space.
    current: Option<PlanRules>,
    form: PlanForm,
    shows_limits: bool,
    partitions_used: i64,
    task: Task,
}

impl SpaceDialog {
    pub fn blank() -> Self {
        let form = PlanForm::new(Plan::MessageHub.into());
        Self {
            name: String::new(),
            current: None,
            form,
            shows_limits: false,
            partitions_used: 0,
            task: Task::default(),
        }
    }

    pub fn editing(space: &SpaceStatus) -> Self {
        let (name, form) = (space.name.clone(), PlanForm::new(space.plan));
        Self {
            name,
            current: Some(space.plan),
            form,
            shows_limits: true,
            partitions_used: space.partitions,
            task: Task::default(),
        }
    }

    /// Only the Message Hub plan has a quota.
    pub fn setting_quota(space: &SpaceStatus) -> Self {
        Self { form: PlanForm::new(Plan::MessageHub.into()), ..Self::editing(space) }
    }

    fn body_ui(&mut self, ui: &mut Ui) {
        if self.current.is_none() {
            text::body(
                ui,
                "A space has its own topics, groups, schemas and quota. Programs connect to a space with one of its API keys.",
            );
            let field = Field::checked(check_name("space", self.name.trim()));
            field.input(
                ui,
                Input::new("Name", &mut self.name).placeholder("Such as payments-team").mono().first(ui),
            );
        }
        let (form, plans) =
            (&mut self.form, [(Plan::MessageHub, "Message Hub"), (Plan::Open, "Plain Kafka (open)")]);
        let field = Field::default().hint(about(form));
        form.plan = field
            .show(ui, "Plan", |ui| segmented(ui, CONTROL_HEIGHT, form.plan, &plans))
            .unwrap_or(form.plan);
        if form.plan == Plan::MessageHub && self.shows_limits {
            limits_ui(ui, form);
        } else if form.plan == Plan::MessageHub {
            self.shows_limits = link_ui(ui, "Change the limits");
        }
        if form.plan == Plan::MessageHub && self.current == Some(PlanRules::Open) {
            alert(
                ui,
                Tone::Warning,
                "The quota comes with Message Hub's other rules. Applications that set other topic configs \
                 will be refused, and Kafka Connect cannot restart.",
            );
        }
        match form.request() {
            Ok(PlanRules::MessageHub(limits)) if limits.partitions_max < self.partitions_used => {
                alert(
                    ui,
                    Tone::Warning,
                    &format!(
                        "The space already has {} partitions. They stay, but no more can be added.",
                        self.partitions_used
                    ),
                );
            }
            Ok(PlanRules::MessageHub(limits))
                if self.current.is_some_and(|now| now.limits() != Some(&limits)) =>
            {
                alert(
                    ui,
                    Tone::Neutral,
                    "Existing topics keep their retention and size, so nothing is deleted.",
                );
            }
            Err(rule) if form.breaks_a_rule() => alert(ui, Tone::Error, &rule),
            _ => {}
        }
    }
}

impl Dialog for SpaceDialog {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (title, action) = match self.current {
            Some(_) => (format!("Plan of the space {}", self.name), "Save"),
            None => ("New space".to_owned(), "Create space"),
        };
        let modal = Modal { width: 520.0, ..Modal::new(&title, Button::new(action).primary()) };
        let result = run_form(ctx, modal, &self.task.clone(), |ui| self.body_ui(ui));
        let (name, task) = (self.name.trim().to_owned(), self.task.clone());
        if let (DialogResult::Submit, Ok(plan), Ok(())) =
            (result, self.form.request(), check_name("space", &name))
        {
            match self.current {
                Some(_) => scene.console.send_to_sandbox(
                    ControlRequest::SetPlan { space: name.clone(), plan },
                    format!("Saved the plan of {name}"),
                    task,
                ),
                None => scene.update(move |console| console.create_space(name, plan, task)),
            }
        }
        result.into()
    }
}

fn about(form: &PlanForm) -> String {
    match form.request().unwrap_or(Plan::MessageHub.into()).limits() {
        Some(limits @ PlanLimits { partitions_max, partition_bytes_max, .. }) => format!(
            "Allows {} of {} each, and a retention of {}. Other topic configs cannot be changed.",
            count_of(*partitions_max, "partition"),
            format_size(*partition_bytes_max as u64),
            limits.retention_range()
        ),
        None => {
            "There is no quota, and you can set every config. Retention uses the timestamps of the messages."
                .to_owned()
        }
    }
}

fn limits_ui(ui: &mut Ui, form: &mut PlanForm) {
    let count = |ui: &mut Ui, name: &str, text: &mut String| {
        Field::checked(PlanForm::count(text)).input(ui, Input::new(name, text))
    };
    let time = |ui: &mut Ui, name: &str, text: &mut String| {
        Field::checked(parse_duration(text)).validate_on_blur().input(ui, Input::new(name, text))
    };
    ui.columns_const(|[first, second, third]| {
        count(first, "Partitions", &mut form.partitions);
        Field::checked(form.checked_size())
            .validate_on_blur()
            .input(second, Input::new("Partition size", &mut form.partition_size));
        count(third, "Longest topic name", &mut form.name_length);
    });
    ui.columns_const(|[first, second, third]| {
        time(first, "Shortest retention", &mut form.retention_min);
        time(second, "Default retention", &mut form.retention_default);
        time(third, "Longest retention", &mut form.retention_max);
    });
    ui.columns_const(|[first, second, _]| {
        count(first, "REST requests per second", &mut form.rest_rate);
        count(second, "REST burst", &mut form.rest_burst);
    });
    let is_changed = form.request() != Ok(Plan::MessageHub.into());
    if is_changed && link_ui(ui, "Reset to Message Hub's limits") {
        *form = PlanForm::new(Plan::MessageHub.into());
    }
}

/// A link whose text, rather than its padding, is aligned with the fields.
fn link_ui(ui: &mut Ui, label: &str) -> bool {
    row(ui, 18.0, |ui| {
        ui.add_space(-6.0);
        Button::new(label).link().clicked(ui)
    })
}
