//! Adding a cluster, or editing how one is reached.

mod actions;
mod connect;
mod fields;
mod login;
mod network;
mod production;
mod profiles;
mod registry;
mod remove;

use std::path::PathBuf;

use egui::{Context, Event, Key, Ui};
use secrecy::zeroize::Zeroizing;
use secrecy::{ExposeSecret, SecretString};

pub use actions::connection_actions;
pub use production::{Unlock, lock_ui};
pub use remove::RemoveConnection;

use crate::client::check::{Outcome, Step};
use crate::client::connection::{
    Connection, ConnectionForm, Imported, Login, Profiles, QuotaChoice, Secret, Secrets, import_file,
    import_text, mentions_connection_string, typed_path,
};
use crate::client::error::{ClusterError, ErrorKind};
use crate::window::console::{Answer, CheckSteps, Dialog, Flow, Scene, Task, TaskState};
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{
    Button, DialogResult, Field, Icon, Input, Modal, PathField, PickerKind, Tone, alert, from_right, icon,
    row, rule, tabs, text,
};
use profiles::ProfilePicker;

#[derive(Clone, Copy, PartialEq)]
enum Tab {
    Cluster,
    Certificates,
    Registry,
    Connect,
    Network,
    Advanced,
    Import,
    Check,
}

enum ImportSource {
    File(PathBuf),
    Text(Zeroizing<String>),
}

pub struct ConnectionDialog {
    form: ConnectionForm,
    /// The form as Esc may close it: as it was opened, or as it was when Esc was first pressed.
    discardable: ConnectionForm,
    tab: Tab,
    shown_connect: usize,
    saving: Task,
    /// The connection check, together with the settings that it tested.
    check: Option<(ConnectionForm, CheckSteps, Task)>,
    wants_check: bool,
    path: String,
    pasted: Zeroizing<String>,
    source: Option<ImportSource>,
    importing: Option<Answer<Profiles>>,
    /// Present while the user is choosing one of the profiles in a file.
    picker: Option<ProfilePicker>,
    /// The saved token command, which is loaded from the keyring in the background.
    token_command: Option<Answer<SecretString>>,
    /// The outcome of the last import.
    report: Option<(Tone, String)>,
}

impl ConnectionDialog {
    pub fn blank() -> Self {
        Self::of(ConnectionForm::blank())
    }

    fn of(form: ConnectionForm) -> Self {
        Self {
            discardable: form.clone(),
            form,
            tab: Tab::Cluster,
            shown_connect: 0,
            saving: Task::default(),
            check: None,
            wants_check: false,
            path: String::new(),
            pasted: Zeroizing::default(),
            source: None,
            importing: None,
            picker: None,
            token_command: None,
            report: None,
        }
    }

    pub fn editing(connection: &Connection) -> Self {
        Self::of(ConnectionForm::editing(connection))
    }

    pub fn setting_quota(connection: &Connection) -> Self {
        let mut dialog = Self { tab: Tab::Advanced, ..Self::editing(connection) };
        dialog.form.quota = QuotaChoice::Own;
        dialog.discardable = dialog.form.clone();
        dialog
    }

    pub fn adding_connect(connection: &Connection) -> Self {
        Self { tab: Tab::Connect, ..Self::editing(connection) }
    }

    pub fn checking(connection: &Connection) -> Self {
        Self { wants_check: true, ..Self::editing(connection) }
    }

    /// Opens on the field of the missing secret. The other stored secrets are unchanged.
    pub fn asking_password(connection: &Connection, failure: &ClusterError) -> Self {
        let mut dialog = Self::editing(connection);
        let missing =
            dialog.form.stored.extract_if(.., |secret| secret.is_missing_in(failure, connection.id)).next();
        dialog.discardable = dialog.form.clone();
        dialog.tab = match missing {
            None
            | Some(Secret::Password | Secret::TokenCommand | Secret::TokenUrl | Secret::SigningKeyPassword) => {
                Tab::Cluster
            }

            Some(Secret::Connect(id, _)) => {
                dialog.shown_connect =
                    connection.connect.iter().position(|connect| connect.id == id).unwrap_or(0);
                Tab::Connect
            }
            Some(Secret::ProxyPassword) => Tab::Network,
            Some(Secret::Property(_)) => Tab::Advanced,
            Some(Secret::Key | Secret::RegistryKey | Secret::SigningKey) => Tab::Import,
            Some(
                Secret::TrustStorePassword
                | Secret::KeyStorePassword
                | Secret::KeyPassword
                | Secret::TokenTrustStorePassword,
            ) => Tab::Certificates,
            Some(_) => Tab::Registry,
        };
        dialog
    }

    /// Imports a file that was dropped on the window, or else asks for a file.
    pub fn importing(file: Option<PathBuf>) -> Self {
        Self { tab: Tab::Import, source: file.map(ImportSource::File), ..Self::blank() }
    }

    /// Imports a file dropped on the dialog, or client settings pasted on the Cluster tab.
    fn accept_dropped_or_pasted(&mut self, ctx: &Context) {
        let takes_paste = self.tab == Tab::Cluster;
        // A new key for a known namespace goes into its field, so that the other settings stay.
        let has_namespace =
            self.form.login() == Login::AzureConnectionString && !self.form.bootstrap.trim().is_empty();
        ctx.input_mut(|input| {
            let is_settings = |text: &str| {
                text.contains("kafka_brokers_sasl")
                    || text.contains("bootstrap.servers")
                    || text.contains("bootstrap-servers")
                    || text.contains("contexts:")
                    || text.contains("kafka_api:")
                    || text.contains("LoginModule")
                    || mentions_connection_string(text) && !has_namespace
            };
            let mut pastes = input.events.extract_if(
                ..,
                |event| matches!(event, Event::Paste(text) if takes_paste && is_settings(text)),
            );
            if let Some(Event::Paste(text)) = pastes.next() {
                self.source = Some(ImportSource::Text(text.into()));
            }
            if let Some(file) = input.raw.dropped_files.pop() {
                self.source = Some(ImportSource::File(file.path().to_owned()));
            }
        });
    }

    fn poll_token_command(&mut self, scene: &mut Scene<'_>) {
        if !self.form.stored.contains(&Secret::TokenCommand) {
            return;
        }
        let connection = &self.form.connection;
        let ask = || {
            let unlock = scene.console.unlocker(connection.clone(), Secrets::new());
            scene.console.answer(move |_| Ok(unlock()?.token_command().into()))
        };
        if let Some(command) = self.token_command.get_or_insert_with(ask).value() {
            // Update the running check's copy too, so that the check still matches the form.
            let tested = self.check.as_mut().map(|(tested, ..)| tested);
            for form in tested.into_iter().chain([&mut self.form, &mut self.discardable]) {
                form.show_token_command(command.expose_secret());
            }
        }
    }

    fn poll_import(&mut self, scene: &mut Scene<'_>) {
        if let Some(source) = self.source.take() {
            self.picker = None;
            self.importing = Some(scene.console.answer(move |_| {
                let imported = match source {
                    ImportSource::File(path) => import_file(&path),
                    ImportSource::Text(text) => import_text(&text, None),
                };
                imported.map_err(|problem| ClusterError::new(ErrorKind::Refused, format!("{problem}.")))
            }));
        }
        let Some(answer) = self.importing.take_if(|answer| answer.get().is_some()) else { return };
        self.report = answer.failure().map(|failure| (Tone::Error, failure.message.clone()));
        let Some(profiles) = answer.value() else { return };
        match &profiles.list[..] {
            [only] => {
                if let Ok(imported) = &only.imported {
                    self.apply_import(imported);
                }
            }
            _ => (self.tab, self.picker) = (Tab::Import, Some(ProfilePicker::new(answer.clone()))),
        }
    }

    fn take_chosen_profile(&mut self) {
        let Some(picker) = self.picker.take() else { return };
        if let Some(imported) = picker.chosen() {
            self.apply_import(imported);
        }
    }

    fn apply_import(&mut self, imported: &Imported) {
        const DROPPED_NAMED_MAX: usize = 12;
        self.form.apply_import(imported);
        let mut sentences = vec!["Imported".to_owned()];
        sentences.extend(
            self.form
                .bootstrap
                .is_empty()
                .then(|| "The settings contain no brokers, so enter the bootstrap servers".to_owned()),
        );
        sentences.extend(imported.notes.iter().cloned());
        let (named, rest) = imported.dropped.split_at(imported.dropped.len().min(DROPPED_NAMED_MAX));
        let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        sentences.extend((!named.is_empty()).then(|| format!("Not imported: {}{more}", named.join(", "))));
        let tone = if imported.connection.unvouched_token_receiver(false).is_some() {
            Tone::Warning
        } else if sentences.len() > 1 {
            Tone::Neutral
        } else {
            Tone::Success
        };
        self.report = Some((tone, sentences.join(". ") + "."));
        (self.tab, self.pasted) = (Tab::Cluster, Zeroizing::default());
    }

    fn import_ui(&mut self, ui: &mut Ui) {
        if let Some(picker) = &mut self.picker {
            return picker.ui(ui);
        }
        text::subdued(
            ui,
            "You can import Message Hub or Event Streams credentials, an Event Hubs connection string, client.properties, application.yml, jaas.conf, or the settings of librdkafka, kcat, kafkactl, rpk or MirrorMaker 2. You can also drop a file on the window.",
        );
        if PathField::new("File", PickerKind::Open).show(ui, &mut self.path) {
            self.pasted.clear();
        }
        egui::ScrollArea::vertical().max_height(170.0).show(ui, |ui| {
            Field::default().input(ui, Input::new("Or paste the settings", &mut self.pasted).rows(7).mono());
        });
    }

    fn body_ui(&mut self, ui: &mut Ui, saved: &[Connection]) {
        let mut options = vec![(Tab::Cluster, "Cluster")];
        options.extend(self.form.uses_stores().then_some((Tab::Certificates, "Certificates")));
        options.extend([
            (Tab::Registry, "Registry"),
            (Tab::Connect, "Connect"),
            (Tab::Network, "Network"),
            (Tab::Advanced, "Advanced"),
        ]);
        options.extend((self.check.is_some() || self.tab == Tab::Check).then_some((Tab::Check, "Check")));
        ui.add_space(-12.0);
        ui.scope(|ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            row(ui, 34.0, |ui| {
                self.tab = tabs(ui, self.tab, &options).unwrap_or(self.tab);
                if from_right(ui, |ui| {
                    Button::new("Import…")
                        .icon(Icon::FileUp)
                        .small()
                        .pressed(self.tab == Tab::Import)
                        .clicked(ui)
                }) {
                    (self.tab, self.picker) = (Tab::Import, None);
                }
            });
            rule(ui);
        });
        ui.spacing_mut().item_spacing.y = 12.0;
        match self.tab {
            Tab::Cluster => fields::cluster_ui(ui, &mut self.form, saved),
            Tab::Certificates => fields::certificates_ui(ui, &mut self.form),
            Tab::Registry => registry::registry_ui(ui, &mut self.form),
            Tab::Connect => connect::connect_ui(ui, &mut self.form, &mut self.shown_connect),
            Tab::Network => network::network_ui(ui, &mut self.form),
            Tab::Advanced => fields::advanced_ui(ui, &mut self.form),
            Tab::Import => self.import_ui(ui),
            Tab::Check => {
                if let Some((_, steps, _)) = &self.check {
                    let steps = steps.lock().clone();
                    for step in &steps {
                        step_ui(ui, step);
                    }
                }
            }
        }
    }

    fn outcome(&self) -> Option<(Tone, String)> {
        let first_step = |outcome| {
            let (_, steps, _) = self.check.as_ref()?;
            steps.lock().iter().find(|step| step.outcome == outcome).cloned()
        };
        let failed_step = first_step(Outcome::Failed);
        match (self.saving.state(), self.check.as_ref().map(|(.., task)| task.state()), failed_step) {
            (TaskState::Failed(reason), ..) => Some((Tone::Error, reason)),
            (_, _, Some(step)) if self.tab == Tab::Check => {
                Some((Tone::Error, format!("The check failed at the step {}.", step.title)))
            }
            (_, _, Some(step)) => Some((Tone::Error, format!("{}: {}", step.title, step.detail))),
            (_, Some(TaskState::Done(summary)), _) => {
                Some((first_step(Outcome::Warning).map_or(Tone::Success, |_| Tone::Warning), summary))
            }
            _ => self.report.clone(),
        }
    }

    /// The first tab with something wrong on it.
    fn tab_in_error(&self, saved: &[Connection]) -> Tab {
        let form = &self.form;
        let login = form
            .checked_username()
            .and(form.checked_password())
            .and(form.checked_token_source())
            .and(form.checked_extensions());
        if form
            .checked_name(saved)
            .and(form.checked_bootstrap())
            .and(login)
            .and(form.checked_kerberos())
            .is_err()
        {
            Tab::Cluster
        } else if form.checked_registry().is_err() {
            Tab::Registry
        } else if form.checked_connect().is_err() {
            Tab::Connect
        } else if form.checked_network().is_err() {
            Tab::Network
        } else {
            Tab::Advanced
        }
    }
}

fn step_ui(ui: &mut Ui, step: &Step) {
    let tone = match step.outcome {
        Outcome::Passed => Tone::Success,
        Outcome::Warning => Tone::Warning,
        Outcome::Failed => Tone::Error,
    };
    ui.horizontal_top(|ui| {
        icon(ui, tone.icon(), tone.color(ui));
        ui.vertical(|ui| {
            ui.set_width(96.0);
            text::styled(ui, &step.title, fonts::semibold(13.0), palette(ui).strong);
        });
        ui.vertical(|ui| ui.add(egui::Label::new(&step.detail).selectable(true)));
    });
}

impl Dialog for ConnectionDialog {
    fn ui(&mut self, ctx: &Context, scene: &mut Scene<'_>) -> Flow {
        if self.saving.is_done() {
            return Flow::Close;
        }
        self.accept_dropped_or_pasted(ctx);
        self.poll_import(scene);
        self.poll_token_command(scene);
        let (saved, is_on_import) = (&scene.console.connections, self.tab == Tab::Import);
        let modal = Modal {
            width: 620.0,
            alternative: (!is_on_import).then(|| Button::new("Test connection")),
            can_submit: match &self.picker {
                _ if !is_on_import => true,
                Some(picker) => picker.chosen().is_some(),
                None => !self.path.trim().is_empty() || !self.pasted.trim().is_empty(),
            },
            is_working: self.saving.is_working()
                || self.check.as_ref().is_some_and(|(.., task)| task.is_working()),
            ..Modal::new(
                if self.form.is_new { "Add a cluster" } else { "Edit connection" },
                Button::new(if is_on_import { "Import" } else { "Save" }).primary(),
            )
        };
        let outcome = self.outcome().map(|(tone, message)| move |ui: &mut Ui| alert(ui, tone, &message));
        let is_escape = ctx.input(|input| input.key_pressed(Key::Escape));
        let shown = modal.show(ctx, |ui| self.body_ui(ui, saved), outcome);
        let result = if std::mem::take(&mut self.wants_check) { DialogResult::Alternative } else { shown };
        self.check.take_if(|(tested, ..)| !tested.is_same_as(&self.form));
        if result == DialogResult::Cancel && is_escape && !self.form.is_same_as(&self.discardable) {
            (self.discardable, self.check, self.saving) = (self.form.clone(), None, Task::default());
            self.report =
                Some((Tone::Warning, "Press Esc again to discard what you have entered.".to_owned()));
            return DialogResult::Pending.into();
        }
        // A test needs no name of its own.
        let others: &[Connection] = if result == DialogResult::Alternative { &[] } else { saved };
        match (result, self.form.request(others)) {
            (DialogResult::Pending | DialogResult::Cancel, _) => {}
            (_, _) if is_on_import && self.picker.is_some() => self.take_chosen_profile(),
            (_, _) if is_on_import && self.pasted.trim().is_empty() => {
                self.source = typed_path(&self.path, None).map(ImportSource::File)
            }
            (_, _) if is_on_import => self.source = Some(ImportSource::Text(self.pasted.clone())),
            (_, Err(_)) => self.tab = self.tab_in_error(others),
            (DialogResult::Submit, Ok(request)) => {
                let task = self.saving.clone();
                scene.update(|console| console.save_connection(request, task));
            }
            (DialogResult::Alternative, Ok(request)) => {
                let (_, steps, task) =
                    self.check.insert((self.form.clone(), CheckSteps::default(), Task::default()));
                scene.console.test_connection(request, steps.clone(), task.clone());
                (self.tab, self.report, self.saving) = (Tab::Check, None, Task::default());
            }
        }
        result.into()
    }
}
