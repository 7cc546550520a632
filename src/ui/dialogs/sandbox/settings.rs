//! How the sandbox starts: its listeners, its certificate and what it starts with.

use egui::{Context, Ui};

use crate::console::sandbox::{SandboxCommand, SandboxForm};
use crate::console::{Console, SandboxSettings, Task};
use crate::ui::dialogs::{Dialog, Flow, run_form};
use crate::ui::scene::Scene;
use crate::ui::theme::CONTROL_HEIGHT;
use crate::ui::widgets::{
    Button, Field, Input, Modal, PathField, Pick, Tone, Verdict, alert, checkbox, copy_button, from_left,
    from_right, row, segmented, text,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Ports,
    Network,
    Certificate,
    StartUp,
}

const SECTIONS: [(Section, &str); 4] = [
    (Section::Ports, "Ports"),
    (Section::Network, "Network"),
    (Section::Certificate, "Certificate"),
    (Section::StartUp, "Start-up"),
];

pub struct SandboxDialog {
    form: SandboxForm,
    section: Section,
    /// A field is wrong, perhaps in a section that is out of view.
    was_held_back: bool,
    task: Task,
}

impl SandboxDialog {
    pub fn new(console: &Console) -> Self {
        let form = SandboxForm::new(&console.sandbox_settings());
        Self { form, section: Section::Ports, was_held_back: false, task: Task::default() }
    }
}

impl Dialog for SandboxDialog {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        let (console, form, obstacle) = (scene.console, &mut self.form, scene.console.restart_obstacle());
        let label = match console.running_sandbox() {
            None => "Save and start",
            Some(_) if form.request().is_ok_and(|settings| settings != console.sandbox_settings()) => {
                "Save and restart"
            }
            Some(_) => "Save",
        };
        let modal = Modal {
            width: 560.0,
            can_submit: obstacle.is_none(),
            ..Modal::new("Sandbox settings", Button::new(label).primary())
        };
        let verdict = run_form(ctx, modal, &self.task, |ui| {
            obstacle.iter().for_each(|obstacle| alert(ui, Tone::Neutral, obstacle));
            self.section = segmented(ui, CONTROL_HEIGHT, self.section, &SECTIONS).unwrap_or(self.section);
            ui.add_enabled_ui(obstacle.is_none(), |ui| match self.section {
                Section::Ports => ports_ui(ui, form),
                Section::Network => network_ui(ui, form),
                Section::Certificate => certificate_ui(ui, form),
                Section::StartUp => start_up_ui(ui, form),
            });
            if let Some(running) = console.running_sandbox().filter(|_| self.section == Section::StartUp) {
                data_folder_ui(ui, &running.status.addresses.data_dir.display().to_string());
            }
            if self.was_held_back && form.request().is_err() {
                alert(
                    ui,
                    Tone::Error,
                    "A setting is not valid. It is marked red, perhaps in another section.",
                );
            }
        });
        if verdict == Verdict::Submit {
            match self.form.request() {
                Ok(settings) => scene.run(SandboxCommand::Configure(settings, self.task.clone())),
                Err(_) => self.was_held_back = true,
            }
        }
        verdict.into()
    }
}

fn ports_ui(ui: &mut Ui, form: &mut SandboxForm) {
    let is_any = form.port.trim() == "0";
    let port_ui = |ui: &mut Ui, name: &str, text: &mut String, usual: u16| {
        let usual = if is_any { "Any free one".to_owned() } else { usual.to_string() };
        Field::checked(SandboxForm::checked_port(text))
            .input(ui, Input::new(name, text).placeholder(&usual).mono());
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
        "0 picks a free port. If a port that is left blank is in use, that listener alone is turned off.",
    );
}

fn network_ui(ui: &mut Ui, form: &mut SandboxForm) {
    ui.columns_const(|[bind, secure, advertise]| {
        Field::checked(form.checked_open_address(&form.bind))
            .patient()
            .input(bind, Input::new("Listen on", &mut form.bind).mono());
        let field = Field::checked(SandboxForm::checked_address(&form.tls_bind)).patient();
        field.input(
            secure,
            Input::new("With TLS and a key, on", &mut form.tls_bind).placeholder("The same").mono(),
        );
        let field = Field::checked(form.checked_advertise());
        field.input(
            advertise,
            Input::new("Advertised host", &mut form.advertise).placeholder("As dialled").mono(),
        );
    });
    checkbox(ui, &mut form.serves_containers, "Also listen for containers, as host.docker.internal");
    if form.serves_containers {
        let hint =
            "Docker Desktop reaches 127.0.0.1. On Linux give the bridge's address, usually 172.17.0.1.";
        let field = Field::checked(form.checked_open_address(&form.containers)).patient().hint(hint);
        field.input(ui, Input::new("For containers, listen on", &mut form.containers).width(166.0).mono());
    }
    if form.is_open_to_others() {
        checkbox(
            ui,
            &mut form.allow_open_access,
            "Let anyone who reaches that address read and delete, with no login",
        );
    }
}

fn certificate_ui(ui: &mut Ui, form: &mut SandboxForm) {
    text::body(ui, "The sandbox has a CA of its own. To use your certificate instead, give PEM files.");
    for (name, placeholder, text) in [
        ("Certificate and its chain", "The sandbox's own", &mut form.tls_cert),
        ("Private key, without a passphrase", "The sandbox's own", &mut form.tls_key),
        ("CA for clients to trust", "The certificate's file", &mut form.tls_ca),
    ] {
        PathField { placeholder, ..PathField::new(name, Pick::Open) }.show(ui, text);
    }
}

fn start_up_ui(ui: &mut Ui, form: &mut SandboxForm) {
    let field = Field::default().hint(
        "Its topics and first messages are created in the default space. Existing topics are left alone.",
    );
    PathField { placeholder: "None", field, ..PathField::new("Topics file", Pick::Open) }
        .show(ui, &mut form.topics_file);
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
