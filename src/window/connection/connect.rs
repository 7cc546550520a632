//! The Connect tab of the connection form.

use egui::Ui;

use super::fields::{REST_IS_STORED, secret_ui, store_ui};
use crate::client::connection::{ConnectCluster, ConnectForm, ConnectSecret, ConnectionForm};
use crate::window::theme::CONTROL_HEIGHT;
use crate::window::widgets::{Button, Field, Icon, Input, from_right, row, select, text};

/// `shown` is the index of the Connect cluster whose fields are shown.
pub fn connect_ui(ui: &mut Ui, form: &mut ConnectionForm, shown: &mut usize) {
    let mut wants_another = form.connect.is_empty();
    row(ui, CONTROL_HEIGHT, |ui| {
        if form.connect.len() > 1 {
            let name_of = |index: usize| form.connect[index].settings.name.clone();
            *shown =
                select(ui, "Connect cluster", 200.0, *shown, form.connect.len(), name_of).unwrap_or(*shown);
        } else {
            text::subdued(ui, "To manage connectors, enter the address of any worker.");
        }
        from_right(ui, |ui| {
            wants_another |= Button::new("Add another").icon(Icon::Plus).small().clicked(ui);
            if form.connect.len() > 1 && Button::new("Remove").small().clicked(ui) {
                form.connect.remove(std::mem::take(shown));
            }
        });
    });
    if wants_another {
        let mut settings = ConnectCluster::at("");
        *shown = form.connect.len();
        settings.name.extend((*shown > 0).then(|| format!("-{}", *shown + 1)));
        form.connect.push(ConnectForm::of(&settings));
    }
    ui.push_id(form.connect[*shown].settings.id, |ui| fields_ui(ui, form, *shown));
}

fn fields_ui(ui: &mut Ui, form: &mut ConnectionForm, index: usize) {
    let settings = form.connect[index].settings.clone();
    let checked_url =
        if settings.url.trim().is_empty() { Ok(String::new()) } else { form.checked_connect_url(index) };
    let (name, url) =
        (Field::checked(form.checked_connect_name(index)), Field::checked(checked_url).validate_on_blur());
    let url = if form.is_stored_url(&settings.url, &settings.secret(ConnectSecret::Url)) {
        url.hint(REST_IS_STORED)
    } else {
        url
    };
    ui.columns_const(|[left, right]| {
        let edited = &mut form.connect[index].settings;
        url.input(
            left,
            Input::new("Worker's address", &mut edited.url).placeholder("http://host:8083").mono(),
        );
        name.input(right, Input::new("Connect cluster's name", &mut edited.name));
    });
    ui.columns_const(|[left, right]| {
        Field::default().input(
            left,
            Input::new("Connect user", &mut form.connect[index].settings.username).placeholder("No login"),
        );
        let field = Field::default().hint("Without a user, it is sent as a bearer token");
        secret_ui(right, field, "Connect password", form, settings.secret(ConnectSecret::Password));
    });
    if !form.connect[index].uses_tls() {
        return;
    }
    store_ui(
        ui,
        "Connect CA file",
        "Trust the system's certificates",
        &mut form.connect[index].ca_file,
        None,
    );
    if !form.connect[index].ca_file.trim().is_empty() {
        secret_ui(
            ui,
            Field::default(),
            "Connect trust store password",
            form,
            settings.secret(ConnectSecret::TrustStorePassword),
        );
    }
    store_ui(
        ui,
        "Connect client certificate or key store",
        "Only for mutual TLS",
        &mut form.connect[index].key_store,
        None,
    );
    if !form.connect[index].key_store.trim().is_empty() {
        store_ui(
            ui,
            "Connect key file",
            "Leave blank if the certificate file contains the key",
            &mut form.connect[index].key_file,
            None,
        );
        secret_ui(
            ui,
            Field::default(),
            "Connect key store password",
            form,
            settings.secret(ConnectSecret::KeyStorePassword),
        );
    }
}
