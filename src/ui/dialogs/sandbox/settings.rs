//! The sandbox's plan, addresses and static configs.

use egui::{Context, Ui};

use crate::configs::units::format_size;
use crate::configs::{Plan, PlanLimits};
use crate::console::sandbox::SandboxCommand;
use crate::console::sandbox::SandboxForm;
use crate::console::{Console, Task};
use crate::ui::dialogs::{Dialog, Flow, run_form};
use crate::ui::scene::Scene;
use crate::ui::theme::CONTROL_HEIGHT;
use crate::ui::widgets::{
    Button, Field, Input, Modal, Tone, Verdict, alert, checkbox, copy_button, from_left, from_right, row,
    segmented, text,
};

pub struct SandboxDialog {
    form: SandboxForm,
    task: Task,
}

fn current_plan(console: &Console) -> Option<Plan> {
    Some(console.running_sandbox()?.plan()?.plan())
}

impl SandboxDialog {
    pub fn new(console: &Console) -> Self {
        Self {
            form: SandboxForm::new(&console.sandbox_settings(), current_plan(console)),
            task: Task::default(),
        }
    }
}

impl Dialog for SandboxDialog {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (console, form) = (scene.console, &mut self.form);
        let label = match console.running_sandbox() {
            None => "Save and start",
            Some(_) if form.request().is_ok_and(|settings| settings != console.sandbox_settings()) => {
                "Save and restart"
            }
            Some(_) => "Save",
        };
        let modal = Modal { width: 520.0, ..Modal::new("Sandbox settings", Button::new(label).primary()) };
        let verdict = run_form(ctx, modal, &self.task, |ui| {
            if let Some(plan) = form.plan {
                form.plan = Some(plan_ui(ui, plan, current_plan(console)));
            }
            match console.restart_obstacle() {
                Some(obstacle) => alert(ui, Tone::Neutral, &obstacle),
                None => start_up_ui(ui, form),
            }
            if let Some(running) = console.running_sandbox() {
                data_folder_ui(ui, &running.status.addresses.data_dir.display().to_string());
            }
        });
        if verdict == Verdict::Submit
            && let Ok(settings) = self.form.request()
        {
            let plan = self.form.plan.filter(|plan| Some(*plan) != current_plan(console));
            scene.run(SandboxCommand::ConfigureSandbox(settings, plan, self.task.clone()));
        }
        verdict.into()
    }
}

fn plan_ui(ui: &mut Ui, chosen: Plan, current: Option<Plan>) -> Plan {
    let limits = PlanLimits::MESSAGE_HUB;
    let mut about = match chosen {
        Plan::MessageHub => format!(
            "{} partitions of {} each. Retention of {}. Other topic configs are fixed.",
            limits.partitions_max,
            format_size(limits.partition_bytes_max as u64),
            limits.retention_range()
        ),
        Plan::Open => {
            "No quota, and every config can be set. Messages expire by their own timestamps.".to_owned()
        }
    };
    if chosen == Plan::MessageHub && current != Some(chosen) {
        about += " Existing topics keep their retention and size.";
    }
    let plans = [(Plan::MessageHub, "Message Hub"), (Plan::Open, "Plain Kafka")];
    Field::default()
        .hint(about)
        .show(ui, "Plan", |ui| segmented(ui, CONTROL_HEIGHT, chosen, &plans))
        .unwrap_or(chosen)
}

fn start_up_ui(ui: &mut Ui, form: &mut SandboxForm) {
    ui.columns_const(|[port, bind, advertise]| {
        Field::checked(form.checked_port()).input(port, Input::new("Port", &mut form.port).mono());
        Field::checked(form.checked_bind())
            .patient()
            .input(bind, Input::new("Listen on", &mut form.bind).mono());
        let field = Field::checked(form.checked_advertise());
        field.input(
            advertise,
            Input::new("Advertised host", &mut form.advertise).placeholder("The same").mono(),
        );
    });
    if form.is_open_to_others() {
        checkbox(
            ui,
            &mut form.allow_open_access,
            "Let anyone who reaches this machine read and delete, with no login",
        );
    }
    let configs = Field::checked(form.checked_configs()).patient().hint("One KEY=VALUE on each line");
    configs.input(
        ui,
        Input::new("Broker configs at start-up", &mut form.configs)
            .placeholder("Such as auto.create.topics.enable=false")
            .mono()
            .rows(3),
    );
}

fn data_folder_ui(ui: &mut Ui, path: &str) {
    Field::default().show(ui, "Data folder", |ui| {
        row(ui, 22.0, |ui| {
            from_right(ui, |ui| {
                copy_button(ui, "Copy the path", || path.to_owned());
                from_left(ui, |ui| text::mono(ui, path));
            });
        });
    });
}
