//! A space's API keys, and the addresses that they open.

use egui::Ui;

use super::{DATE_AND_TIME, time_text};
use crate::console::Task;
use crate::console::sandbox::SandboxCommand;
use crate::control::{Order, SpaceId, SpaceStatus, Status};
use crate::ui::dialogs::sandbox::{Confirm, ConnectApp};
use crate::ui::scene::Scene;
use crate::ui::screens::header;
use crate::ui::theme::{fonts, palette};
use crate::ui::widgets::{Button, Column, Icon, Placeholder, Table, band, copy_button, row, rule, text};

pub fn restart_rest(space: Option<String>) -> SandboxCommand {
    let summary = "The REST API is restarting. Consumer instances are gone, and committed offsets remain";
    SandboxCommand::Tell(Order::RestartRest { space }, summary.to_owned(), Task::default())
}

pub fn ui(ui: &mut Ui, scene: &mut Scene<'_>, status: &Status, space: &SpaceStatus) {
    header::ui(ui, scene, |ui, scene| {
        if Button::new("Connect an app…").icon(Icon::Plug).primary().clicked(ui) {
            scene.open(ConnectApp::new(space, None));
        }
        let restart = Button::new("Restart the REST API").icon(Icon::RotateCw).show(ui);
        if restart
            .on_hover_text(
                "As Message Hub did each day: a few seconds of 503, and consumer instances are gone",
            )
            .clicked()
        {
            scene.run(restart_rest(Some(space.name.clone())));
        }
    });
    band(ui, 12, |ui| addresses_ui(ui, status, space));
    rule(ui);
    if space.keys.is_empty() {
        let about = "With a key, an application logs in to this space over SASL_SSL and the HTTP APIs.";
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
        cells.cell(|ui| text::subdued(ui, time_text(scene.console, key.created_ms, DATE_AND_TIME)));
        cells.cell(|ui| {
            if Button::new("Revoke…").small().clicked(ui) {
                scene.open(Confirm::revoking(key));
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
        ("The same, without TLS", addresses.http_url),
        ("Schema registry", addresses.schema_registry_url),
        ("CA to trust", Some(addresses.ca_file.display().to_string())),
    ];
    let entries: Vec<(&str, Option<String>)> = entries.into_iter().chain(plain).collect();
    for line in entries.chunks(3) {
        ui.columns(3, |columns| {
            columns
                .iter_mut()
                .zip(line)
                .for_each(|(ui, (label, value))| address_ui(ui, label, value.as_deref()))
        });
    }
}

fn address_ui(ui: &mut Ui, label: &str, value: Option<&str>) {
    ui.spacing_mut().item_spacing = egui::vec2(2.0, 0.0);
    text::note(ui, label);
    row(ui, 24.0, |ui| {
        let Some(value) = value else { return drop(text::subdued(ui, "Off: its port is in use")) };
        ui.scope(|ui| {
            ui.set_max_width(ui.available_width() - 28.0);
            text::name(ui, value, fonts::mono(), palette(ui).strong);
        });
        copy_button(ui, &format!("Copy: {label}"), || value.to_owned());
    });
}
