//! Adding a cluster, or editing how one is reached.

use std::path::PathBuf;
use std::sync::mpsc;

use egui::{Context, Ui};

use super::{Dialog, Flow, show_form};
use crate::console::forms::ConnectionForm;
use crate::console::{Command, Connection, Mechanism, Protocol, Task};
use crate::ui::scene::Scene;
use crate::ui::theme::CONTROL_HEIGHT;
use crate::ui::widgets::{Button, Field, Icon, Input, Modal, Verdict, from_right, row, segmented};

pub struct ConnectionDialog {
    form: ConnectionForm,
    task: Task,
    is_saving: bool,
    picker: Option<mpsc::Receiver<Option<PathBuf>>>,
    /// A system with no file dialog answers just as if it had been cancelled.
    was_nothing_picked: bool,
}

impl ConnectionDialog {
    pub fn blank() -> Self {
        Self {
            form: ConnectionForm::blank(),
            task: Task::default(),
            is_saving: false,
            picker: None,
            was_nothing_picked: false,
        }
    }

    pub fn editing(connection: &Connection) -> Self {
        Self { form: ConnectionForm::editing(connection), ..Self::blank() }
    }

    pub fn asking_password(connection: &Connection) -> Self {
        let mut dialog = Self::editing(connection);
        dialog.form.has_stored_password = false;
        dialog
    }

    fn fields_ui(&mut self, ui: &mut Ui, saved: &[Connection]) {
        let form = &mut self.form;
        let name = Field::checked(form.checked_name(saved));
        let input = Input::new("Name", &mut form.name).placeholder("Such as staging").first(ui);
        name.input(ui, input);
        let brokers = Field::checked(form.checked_bootstrap()).patient();
        brokers.input(
            ui,
            Input::new("Bootstrap servers", &mut form.bootstrap)
                .placeholder("host:9092, other-host:9092")
                .mono(),
        );

        let about = match form.protocol {
            Protocol::Plaintext => "No encryption and no login",
            Protocol::Ssl => "Encrypted, with no login",
            Protocol::SaslPlaintext => "A login, with no encryption: use it only on a network that you trust",
            Protocol::SaslSsl => "Encrypted, with a login",
        };
        let protocols = Protocol::ALL.map(|protocol| (protocol, protocol.name()));
        let picked = Field::default()
            .hint(about)
            .show(ui, "Security", |ui| segmented(ui, CONTROL_HEIGHT, form.protocol, &protocols));
        form.protocol = picked.unwrap_or(form.protocol);
        if form.protocol.uses_sasl() {
            login_ui(ui, form);
        }
        if form.protocol.uses_tls() {
            self.ca_file_ui(ui);
        }
    }

    fn ca_file_ui(&mut self, ui: &mut Ui) {
        if let Some(picked) = self.picker.as_ref().and_then(|picker| picker.try_recv().ok()) {
            (self.picker, self.was_nothing_picked) = (None, picked.is_none());
            picked.into_iter().for_each(|path| self.form.ca_file = path.display().to_string());
        }
        let field = match self.was_nothing_picked {
            true => Field::default().hint("No file was chosen. If no dialog appeared, type the path"),
            false => Field::default(),
        };
        field.show(ui, "CA file", |ui| {
            row(ui, CONTROL_HEIGHT, |ui| {
                let mut path = Input::new("CA file", &mut self.form.ca_file)
                    .placeholder("Trust the system's certificates");
                path = path.width(ui.available_width() - 112.0);
                path.show(ui);
                if from_right(ui, |ui| {
                    Button::new("Browse…").icon(Icon::FolderOpen).enabled(self.picker.is_none()).clicked(ui)
                }) {
                    self.picker = Some(pick_ca_file(ui.ctx().clone()));
                }
            });
        });
    }
}

/// On a thread, since the system's dialog blocks its caller.
fn pick_ca_file(ctx: Context) -> mpsc::Receiver<Option<PathBuf>> {
    let (report, picked) = mpsc::channel();
    std::thread::spawn(move || {
        let dialog = rfd::FileDialog::new().set_title("Choose the CA certificate");
        let dialog =
            dialog.add_filter("Certificates", &["pem", "crt", "cer", "der"]).add_filter("All files", &["*"]);
        let _ = report.send(dialog.pick_file());
        ctx.request_repaint();
    });
    picked
}

fn login_ui(ui: &mut Ui, form: &mut ConnectionForm) {
    let mechanisms = Mechanism::ALL.map(|mechanism| (mechanism, mechanism.name()));
    let picked = Field::default()
        .show(ui, "Mechanism", |ui| segmented(ui, CONTROL_HEIGHT, form.mechanism, &mechanisms));
    form.mechanism = picked.unwrap_or(form.mechanism);
    ui.columns_const(|[left, right]| {
        Field::checked(form.checked_username()).input(left, Input::new("User name", &mut form.username));
        let field = Field::checked(form.checked_password()).hint("For the system's keyring, never a file");
        let is_asked_for = !form.is_new && !form.has_stored_password && Modal::has_just_opened(right);
        let placeholder = if form.has_stored_password { "Unchanged" } else { "" };
        field.input(
            right,
            Input::new("Password", &mut form.password)
                .placeholder(placeholder)
                .secret(true)
                .focus_if(is_asked_for),
        );
    });
}

impl Dialog for ConnectionDialog {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        if self.is_saving && self.task.is_done() {
            return Flow::Close;
        }
        let (saved, task) = (&scene.console.connections, self.task.clone());
        let title = if self.form.is_new { "Add a cluster" } else { "Edit connection" };
        let modal = Modal {
            width: 500.0,
            alternative: Some(Button::new("Test connection")),
            ..Modal::new(title, Button::new("Save").primary())
        };
        let tested = self.form.request(saved).ok().map(|request| request.connection);
        let password = self.form.password.clone();
        let verdict = show_form(ctx, modal, &task, |ui| self.fields_ui(ui, saved));
        match (verdict, self.form.request(saved)) {
            (Verdict::Submit | Verdict::Alternative, Ok(request)) => {
                self.is_saving = verdict == Verdict::Submit;
                scene.run(if self.is_saving {
                    Command::SaveConnection(request, task)
                } else {
                    Command::TestConnection(request, task)
                });
            }
            // A test's verdict is about the settings that it was run with.
            (_, request)
                if request.as_ref().ok().map(|request| &request.connection) != tested.as_ref()
                    || password != self.form.password =>
            {
                self.task = Task::default()
            }
            _ => {}
        }
        verdict.into()
    }
}
