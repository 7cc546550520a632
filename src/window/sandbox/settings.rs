//! How the sandbox starts: its listeners, its certificate and what it starts with.

use egui::{Context, Ui};

use super::form::SandboxForm;
use crate::common::control::SandboxSettings;
use crate::window::console::{Console, Dialog, Flow, Scene, Task, run_form};
use crate::window::theme::CONTROL_HEIGHT;
use crate::window::widgets::{
    Button, DialogResult, Field, Input, Modal, PathField, PickerKind, Tone, alert, checkbox, copy_button,
    from_left, from_right, row, segmented, text,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tab {
    Ports,
    Cluster,
    Network,
    Certificate,
    StartUp,
}

const TABS: [(Tab, &str); 5] = [
    (Tab::Ports, "Ports"),
    (Tab::Cluster, "Cluster"),
    (Tab::Network, "Network"),
    (Tab::Certificate, "Certificate"),
    (Tab::StartUp, "Start-up"),
];

pub struct SandboxDialog {
    form: SandboxForm,
    tab: Tab,
    /// A field is wrong, perhaps in a section that is out of view.
    has_invalid_field: bool,
    task: Task,
}

impl SandboxDialog {
    pub fn new(console: &Console) -> Self {
        let form = SandboxForm::new(&console.sandbox_settings());
        Self { form, tab: Tab::Ports, has_invalid_field: false, task: Task::default() }
    }
}

impl Dialog for SandboxDialog {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (console, form, disabled_reason) =
            (scene.console, &mut self.form, scene.console.restart_disabled_reason());
        let label = match console.running_sandbox() {
            None => "Save and start",
            Some(_) if form.request().is_ok_and(|settings| settings != console.sandbox_settings()) => {
                "Save and restart"
            }
            Some(_) => "Save",
        };
        let modal = Modal {
            width: 560.0,
            can_submit: disabled_reason.is_none(),
            ..Modal::new("Sandbox settings", Button::new(label).primary())
        };
        let result = run_form(ctx, modal, &self.task, |ui| {
            if let Some(reason) = &disabled_reason {
                alert(ui, Tone::Neutral, reason);
            }
            self.tab = segmented(ui, CONTROL_HEIGHT, self.tab, &TABS).unwrap_or(self.tab);
            ui.add_enabled_ui(disabled_reason.is_none(), |ui| match self.tab {
                Tab::Ports => ports_ui(ui, form),
                Tab::Cluster => brokers_ui(ui, form),
                Tab::Network => network_ui(ui, form),
                Tab::Certificate => certificate_ui(ui, form),
                Tab::StartUp => start_up_ui(ui, form),
            });
            if let Some(running) = console.running_sandbox().filter(|_| self.tab == Tab::StartUp) {
                data_folder_ui(ui, &running.status.addresses.data_dir.display().to_string());
            }
            if self.has_invalid_field && form.request().is_err() {
                alert(
                    ui,
                    Tone::Error,
                    "A setting is not valid. It is marked in red, and may be on another tab.",
                );
            }
        });
        if result == DialogResult::Submit {
            match self.form.request() {
                Ok(settings) => {
                    let task = self.task.clone();
                    scene.update(|console| console.configure_sandbox(settings, task));
                }
                Err(_) => self.has_invalid_field = true,
            }
        }
        result.into()
    }
}

fn ports_ui(ui: &mut Ui, form: &mut SandboxForm) {
    let is_any = form.port.trim() == "0";
    let port_ui = |ui: &mut Ui, name: &str, text: &mut String, default: u16| {
        let default = if is_any { "Any free port".to_owned() } else { default.to_string() };
        Field::checked(SandboxForm::checked_port(text))
            .input(ui, Input::new(name, text).placeholder(&default).mono());
    };
    ui.columns_const(|[first, second, third]| {
        port_ui(first, "Kafka", &mut form.port, SandboxSettings::default().port);
        port_ui(second, "Kafka over SASL_SSL", &mut form.tls_port, SandboxSettings::TLS_PORT);
        port_ui(third, "Kafka for containers", &mut form.containers_port, SandboxSettings::CONTAINERS_PORT);
    });
    ui.columns_const(|[first, second, third]| {
        port_ui(first, "HTTP", &mut form.http_port, SandboxSettings::HTTP_PORT);
        port_ui(second, "HTTPS", &mut form.https_port, SandboxSettings::HTTPS_PORT);
        port_ui(third, "Schema registry", &mut form.registry_port, SandboxSettings::REGISTRY_PORT);
    });
    text::note(
        ui,
        "Enter 0 to use any free port. If you leave a port blank and its default is in use, only that listener is turned off.",
    );
}

fn brokers_ui(ui: &mut Ui, form: &mut SandboxForm) {
    text::body(
        ui,
        "With several brokers, you can stop one on the Brokers page and see how your application copes. They are simulated in one process, which stores each message once.",
    );
    ui.columns_const(|[count, racks]| {
        Field::checked(form.checked_brokers())
            .input(count, Input::new("Number of brokers", &mut form.brokers).placeholder("1").mono());
        Field::checked(form.checked_racks())
            .input(racks, Input::new("Racks", &mut form.racks).placeholder("Such as east, west").mono());
    });
    let step = SandboxSettings::PORT_STEP;
    text::note(
        ui,
        format!(
            "The brokers get the racks in turn. Each broker's Kafka ports are {step} higher than those of the broker before it."
        ),
    );
}

fn network_ui(ui: &mut Ui, form: &mut SandboxForm) {
    ui.columns_const(|[bind, secure, advertise]| {
        Field::checked(form.checked_open_address(&form.bind))
            .validate_on_blur()
            .input(bind, Input::new("Listen on", &mut form.bind).mono());
        let field = Field::checked(SandboxForm::checked_address(&form.tls_bind)).validate_on_blur();
        field.input(
            secure,
            Input::new("Listen for TLS on", &mut form.tls_bind).placeholder("Same address").mono(),
        );
        let field = Field::checked(form.checked_advertise());
        field.input(
            advertise,
            Input::new("Advertised host", &mut form.advertise).placeholder("What the client used").mono(),
        );
    });
    checkbox(ui, &mut form.serves_containers, "Also listen for containers, as host.docker.internal");
    if form.serves_containers {
        let hint = "Docker Desktop can reach 127.0.0.1. On Linux, enter the address of the Docker bridge, usually 172.17.0.1.";
        let field = Field::checked(form.checked_open_address(&form.containers)).validate_on_blur().hint(hint);
        field.input(ui, Input::new("For containers, listen on", &mut form.containers).width(166.0).mono());
    }
    if form.is_open_to_others() {
        checkbox(
            ui,
            &mut form.allow_open_access,
            "Let anyone who can reach this address read and delete data without a login",
        );
    }
}

fn certificate_ui(ui: &mut Ui, form: &mut SandboxForm) {
    text::body(ui, "The sandbox has its own CA. To use your own certificate instead, choose its PEM files.");
    for (name, placeholder, text) in [
        ("Certificate and its chain", "Generated by the sandbox", &mut form.tls_cert),
        ("Private key, without a passphrase", "Generated by the sandbox", &mut form.tls_key),
        ("CA for clients to trust", "Same as the certificate file", &mut form.tls_ca),
    ] {
        PathField { placeholder, ..PathField::new(name, PickerKind::Open) }.show(ui, text);
    }
    if let Err(problem) = form.checked_certificate() {
        alert(ui, Tone::Error, &problem);
    }
}

fn start_up_ui(ui: &mut Ui, form: &mut SandboxForm) {
    let field = Field::default().hint(
        "The topics and initial messages in this file are created in the default space. Existing topics are not changed.",
    );
    PathField { placeholder: "None", field, ..PathField::new("Topics file", PickerKind::Open) }
        .show(ui, &mut form.topics_file);
    let configs =
        Field::checked(form.checked_configs()).validate_on_blur().hint("One KEY=VALUE on each line");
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
