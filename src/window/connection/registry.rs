//! The Registry tab of the connection form.

use egui::Ui;

use super::fields::{REST_IS_STORED, choice_ui, secret_ui, store_ui};
use crate::client::connection::{ConnectionForm, RegistryLogin, Secret};
use crate::window::widgets::{Field, Input};

pub fn registry_ui(ui: &mut Ui, form: &mut ConnectionForm) {
    let hint = if form.is_stored_url(&form.registry.url, &Secret::RegistryUrl) {
        REST_IS_STORED
    } else {
        "Hubdeck uses the registry to decode Avro, Protobuf and JSON Schema messages"
    };
    let field = Field::checked(form.checked_registry_url()).validate_on_blur().hint(hint);
    field.input(ui, Input::new("Schema registry", &mut form.registry.url).placeholder("https://").mono());
    let logins = [
        (RegistryLogin::Basic, "Basic"),
        (RegistryLogin::Token, "Bearer token"),
        (RegistryLogin::OAuth, "OAuth"),
    ];
    let before = form.registry.login;
    choice_ui(ui, Field::default(), "Registry login", &mut form.registry.login, &logins);
    if form.registry.login != before {
        // A stored password is not a token or a client secret.
        form.stored.remove(&Secret::RegistryPassword);
    }
    login_ui(ui, form);
    if form.registry_uses_tls() {
        stores_ui(ui, form);
    }
}

fn login_ui(ui: &mut Ui, form: &mut ConnectionForm) {
    let secret = Field::checked(form.checked_registry_secret());
    let [user, placeholder, password] = match form.registry.login {
        RegistryLogin::Basic => ["Registry user", "No login", "Registry password"],
        RegistryLogin::Token => {
            secret_ui(ui, secret, "Registry token", form, Secret::RegistryPassword);
            return cloud_ui(ui, form);
        }
        RegistryLogin::OAuth => {
            endpoint_ui(ui, form);
            ["Registry client id", "", "Registry client secret"]
        }
    };
    ui.columns_const(|[left, right]| {
        let field = Field::checked(form.checked_registry_username());
        field.input(left, Input::new(user, &mut form.registry.username).placeholder(placeholder));
        secret_ui(right, secret, password, form, Secret::RegistryPassword);
    });
    if form.registry.login == RegistryLogin::OAuth {
        cloud_ui(ui, form);
    }
}

fn endpoint_ui(ui: &mut Ui, form: &mut ConnectionForm) {
    let field = Field::checked(form.checked_registry_token_url()).validate_on_blur();
    let is_stored = form.is_stored_url(&form.registry.token_url, &Secret::RegistryTokenUrl);
    let field = if is_stored { field.hint(REST_IS_STORED) } else { field };
    ui.columns_const(|[left, right]| {
        field.input(
            left,
            Input::new("Registry token endpoint", &mut form.registry.token_url).placeholder("https://"),
        );
        Field::default()
            .input(right, Input::new("Registry scope", &mut form.registry.scope).placeholder("None"));
    });
}

fn cloud_ui(ui: &mut Ui, form: &mut ConnectionForm) {
    const ONLY_CLOUD: &str = "Only for Confluent Cloud";
    let registry = &mut form.registry;
    ui.columns_const(|[left, right]| {
        Field::default().input(
            left,
            Input::new("Logical cluster", &mut registry.logical_cluster).placeholder(ONLY_CLOUD),
        );
        Field::default()
            .input(right, Input::new("Identity pool", &mut registry.identity_pool).placeholder(ONLY_CLOUD));
    });
}

fn stores_ui(ui: &mut Ui, form: &mut ConnectionForm) {
    let (text, pem) = (&mut form.registry_files.ca_file, &mut form.registry.tls.ca_pem);
    store_ui(
        ui,
        "Registry CA file",
        "Trust the brokers' CA file and the system's certificates",
        text,
        Some(pem),
    );
    if !form.registry_files.ca_file.trim().is_empty() {
        secret_ui(
            ui,
            Field::default(),
            "Registry trust store password",
            form,
            Secret::RegistryTrustStorePassword,
        );
    }
    let (files, pem) = (&mut form.registry_files, &mut form.registry.tls.certificate_pem);
    let placeholder = "Use the certificate for the brokers, if there is one";
    store_ui(
        ui,
        "Registry client certificate or key store",
        placeholder,
        &mut files.key_store,
        Some(&mut *pem),
    );
    if files.key_store.trim().is_empty() && pem.is_empty() {
        return;
    }
    store_ui(
        ui,
        "Registry key file",
        "Leave blank if the certificate file contains the key",
        &mut files.key_file,
        None,
    );
    ui.columns_const(|[left, right]| {
        secret_ui(
            left,
            Field::default(),
            "Registry key store password",
            form,
            Secret::RegistryKeyStorePassword,
        );
        secret_ui(right, Field::default(), "Registry key password", form, Secret::RegistryKeyPassword);
    });
}
