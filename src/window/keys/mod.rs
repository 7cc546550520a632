//! A space's API keys, and the addresses where they can be used.

mod connect_app;
mod store;

use std::cell::RefCell;
use std::collections::HashMap;

use egui::Ui;

pub use connect_app::ConnectApp;
pub use store::revoke_keys;

use crate::common::control::{ControlRequest, KeyStatus, Secret, SpaceId, SpaceStatus, Status};
use crate::window::console::{Action, Console, Location, Scene, Section, SectionInfo, Task};
use crate::window::page::{Confirm, header};
use crate::window::theme::{fonts, palette};
use crate::window::widgets::{Button, Column, Icon, Placeholder, Table, band, copy_button, row, rule, text};

#[derive(Default)]
pub struct KeysSection {
    /// The keys of an ephemeral sandbox, by user. In the keyring they would outlive it.
    ephemeral_keys: RefCell<HashMap<String, Secret>>,
}

impl Section for KeysSection {
    fn info(&self) -> SectionInfo {
        SectionInfo { id: "keys", title: "Keys", icon: Icon::KeyRound, location: Location::Space }
    }

    fn count(&self, console: &Console) -> Option<usize> {
        Some(console.space(console.cluster_key)?.keys.len()).filter(|count| *count > 0)
    }

    fn ui(&self, ui: &mut Ui, scene: &mut Scene<'_>) {
        match scene.console.running_sandbox().zip(scene.console.space(scene.console.cluster_key)) {
            Some((running, space)) => table_ui(ui, scene, &running.status, space),
            None => header::ui(ui, scene, |_, _| {}),
        }
    }

    fn actions(&self, console: &Console) -> Vec<Action> {
        let restart =
            Action::new("Restart the REST API", Icon::RefreshCw, |scene| restart_rest(scene.console, None));
        Vec::from_iter(console.running_sandbox().map(|_| restart))
    }
}

fn restart_rest(console: &Console, space: Option<String>) {
    let summary =
        "The REST API is restarting. Consumer instances are deleted, and committed offsets are kept";
    console.send_to_sandbox(ControlRequest::RestartRest { space }, summary.to_owned(), Task::default());
}

fn confirm_revocation(key: &KeyStatus) -> Confirm {
    let (user, name) = (key.user.clone(), if key.name.is_empty() { &key.user } else { &key.name });
    let consequence = "Programs that use this key are disconnected at once and cannot log in again. Restoring a snapshot does not bring the key back.";
    Confirm::new(
        format!("Revoke the key {name}"),
        consequence.to_owned(),
        "Revoke key",
        move |console, task| {
            revoke_keys(
                console,
                ControlRequest::RevokeKey { user: user.clone() },
                vec![user.clone()],
                "Revoked the key".to_owned(),
                task,
            );
        },
    )
}

fn table_ui(ui: &mut Ui, scene: &mut Scene<'_>, status: &Status, space: &SpaceStatus) {
    header::ui(ui, scene, |ui, scene| {
        if Button::new("Connect an app…").icon(Icon::Plug).primary().clicked(ui) {
            scene.open(ConnectApp::new(space, None));
        }
        let restart = Button::new("Restart the REST API").icon(Icon::RotateCw).show(ui);
        if restart
            .on_hover_text(
                "Simulates Message Hub's daily restart. The REST API returns 503 for a few seconds, and consumer instances are deleted",
            )
            .clicked()
        {
            restart_rest(scene.console, Some(space.name.clone()));
        }
    });
    band(ui, 12, |ui| addresses_ui(ui, status, space));
    rule(ui);
    if space.keys.is_empty() {
        let about = "An application uses a key to log in to this space over SASL_SSL and the HTTP APIs.";
        if Placeholder::new(Icon::KeyRound, "No keys yet", about)
            .show(ui, [Button::new("Create the first key…")])
            .is_some()
        {
            scene.open(ConnectApp::new(space, None));
        }
        return;
    }
    let columns = [
        Column::wide("Name"),
        Column::fixed("User", 170.0),
        Column::fixed("Created", 210.0),
        Column::number("", 190.0),
    ];
    let output = Table::new("keys", &columns, 36.0).show(ui, space.keys.len(), |index, cells| {
        let key = &space.keys[index];
        cells.cell(|ui| {
            if key.name.is_empty() { text::subdued(ui, "No name") } else { text::body(ui, &key.name) }
        });
        cells.cell(|ui| text::mono(ui, &key.user));
        cells.cell(|ui| text::subdued(ui, scene.console.format_time(key.created_ms)));
        cells.cell(|ui| {
            if Button::new("Revoke…").small().clicked(ui) {
                scene.open(confirm_revocation(key));
            }
            if Button::new("Settings…").small().clicked(ui) {
                scene.open(ConnectApp::new(space, Some(&key.user)));
            }
        });
    });
    if let Some(index) = output.clicked_row {
        scene.open(ConnectApp::new(space, Some(&space.keys[index].user)));
    }
}

fn addresses_ui(ui: &mut Ui, status: &Status, space: &SpaceStatus) {
    let addresses = status.addresses.clone();
    let plain = (space.id == SpaceId::DEFAULT).then_some(("Kafka, with no login", Some(addresses.bootstrap)));
    let entries = [
        ("Kafka over SASL_SSL", addresses.sasl_bootstrap),
        ("Admin and REST APIs", addresses.https_url),
        ("Admin and REST APIs, no TLS", addresses.http_url),
        ("Schema registry", addresses.schema_registry_url),
        ("CA certificate to trust", Some(addresses.ca_file.display().to_string())),
    ];
    let entries: Vec<(&str, Option<String>)> = entries.into_iter().chain(plain).collect();
    for line in entries.chunks(3) {
        ui.columns(3, |columns| {
            for (ui, (label, value)) in columns.iter_mut().zip(line) {
                address_ui(ui, label, value.as_deref());
            }
        });
    }
}

fn address_ui(ui: &mut Ui, label: &str, value: Option<&str>) {
    ui.spacing_mut().item_spacing = egui::vec2(2.0, 0.0);
    text::note(ui, label);
    row(ui, 24.0, |ui| {
        let Some(value) = value else {
            text::subdued(ui, "Off, because the port is in use");
            return;
        };
        ui.scope(|ui| {
            ui.set_max_width(ui.available_width() - 28.0);
            text::name(ui, value, fonts::mono(), palette(ui).strong);
        });
        copy_button(ui, &format!("Copy: {label}"), || value.to_owned());
    });
}
