//! The tabs of the connection form.

use egui::Ui;

use super::login::{login_ui, token_endpoint_ca_ui};
use crate::client::connection::{Colour, Connection, ConnectionForm, Protocol, QuotaChoice, Secret};
use crate::window::theme::{CONTROL_HEIGHT, palette};
use crate::window::widgets::{
    Button, Field, Input, Modal, PathField, PickerKind, checkbox, row, segmented, swatch, text,
};

pub const REST_IS_STORED: &str = "The rest of the URL is stored in the keyring";

pub fn choice_ui<T: Copy + PartialEq>(
    ui: &mut Ui,
    field: Field,
    label: &str,
    value: &mut T,
    options: &[(T, &str)],
) {
    *value = field.show(ui, label, |ui| segmented(ui, CONTROL_HEIGHT, *value, options)).unwrap_or(*value);
}

pub fn secret_ui(ui: &mut Ui, field: Field, label: &str, form: &mut ConnectionForm, secret: Secret) {
    let is_stored = form.stored.contains(&secret);
    let is_asked_for = secret == Secret::Password && !form.is_new && !is_stored && Modal::has_just_opened(ui);
    let input =
        Input::new(label, form.secret_mut(secret)).placeholder(if is_stored { "Unchanged" } else { "" });
    field.input(ui, input.secret(true).focus_if(is_asked_for));
}

pub fn cluster_ui(ui: &mut Ui, form: &mut ConnectionForm, saved: &[Connection]) {
    ui.horizontal_top(|ui| {
        ui.vertical(|ui| {
            ui.set_width(164.0);
            let name = Field::checked(form.checked_name(saved));
            let input =
                Input::new("Name", &mut form.connection.name).placeholder("Such as staging").first(ui);
            name.input(ui, input);
        });
        ui.vertical(|ui| {
            Field::default().show(ui, "Colour", |ui| {
                row(ui, CONTROL_HEIGHT, |ui| colour_and_read_only_ui(ui, &mut form.connection))
            });
        });
    });
    let brokers = Field::checked(form.checked_bootstrap()).validate_on_blur();
    brokers.input(
        ui,
        Input::new("Bootstrap servers", &mut form.bootstrap).placeholder("host:9092, other-host:9092").mono(),
    );

    let about = match form.connection.protocol {
        Protocol::Plaintext => "No encryption and no login",
        Protocol::Ssl => "Encrypted. For mutual TLS, add your certificate on the Certificates tab",
        Protocol::SaslPlaintext => "Logs in without encryption. Use this only on a network that you trust",
        Protocol::SaslSsl => "Encrypted, with a login",
    };
    let protocols = Protocol::ALL.map(|protocol| (protocol, protocol.name()));
    choice_ui(ui, Field::default().hint(about), "Security", &mut form.connection.protocol, &protocols);
    if form.connection.protocol.uses_sasl() {
        login_ui(ui, form);
    }
}

fn colour_and_read_only_ui(ui: &mut Ui, connection: &mut Connection) {
    ui.spacing_mut().item_spacing.x = 2.0;
    for colour in Colour::ALL {
        let is_chosen = connection.colour == Some(colour);
        if swatch(ui, colour.name(), palette(ui).mark(colour), is_chosen) {
            connection.colour = (!is_chosen).then_some(colour);
        }
    }
    ui.add_space(14.0);
    checkbox(ui, &mut connection.is_read_only, "Read-only");
    ui.add_space(10.0);
    ui.scope(|ui| checkbox(ui, &mut connection.is_production, "Production"))
        .response
        .on_hover_text("Read-only until you unlock it for some minutes, with its name in the title bar");
}

/// `imported` is a certificate that came inside an imported file, and is used while there is no path.
pub fn store_ui(
    ui: &mut Ui,
    name: &str,
    placeholder: &str,
    text: &mut String,
    imported: Option<&mut String>,
) {
    let imported = imported.filter(|pem| !pem.is_empty() && text.trim().is_empty());
    let placeholder = if imported.is_some() { "Imported with the settings" } else { placeholder };
    PathField { placeholder, ..PathField::new(name, PickerKind::Open) }.show(ui, text);
    if let Some(pem) = imported
        && Button::new("Remove the imported certificate").link().clicked(ui)
    {
        pem.clear();
    }
}

pub fn certificates_ui(ui: &mut Ui, form: &mut ConnectionForm) {
    text::note(
        ui,
        "Each file can be PEM, DER, PKCS12 or JKS. Hubdeck leaves the file where it is and converts it in memory.",
    );
    store_ui(
        ui,
        "CA file",
        "Trust the system's certificates",
        &mut form.ca_file,
        Some(&mut form.connection.tls.ca_pem),
    );
    if !form.ca_file.trim().is_empty() {
        secret_ui(ui, Field::default(), "Trust store password", form, Secret::TrustStorePassword);
    }
    let mut checks_host = !form.connection.tls.skips_host_check;
    checkbox(ui, &mut checks_host, "Verify the host name in each broker's certificate");
    form.connection.tls.skips_host_check = !checks_host;
    checkbox(ui, &mut form.connection.tls.needs_tls_1_3, "Require TLS 1.3");
    store_ui(
        ui,
        "Client certificate or key store",
        "Only for mutual TLS",
        &mut form.key_store,
        Some(&mut form.connection.tls.certificate_pem),
    );
    if !form.key_store.trim().is_empty() || !form.connection.tls.certificate_pem.is_empty() {
        store_ui(
            ui,
            "Key file",
            "Leave blank if the certificate file contains the key",
            &mut form.key_file,
            None,
        );
        ui.columns_const(|[left, right]| {
            secret_ui(left, Field::default(), "Key store password", form, Secret::KeyStorePassword);
            secret_ui(
                right,
                Field::default().hint("Only if it differs from the key store password"),
                "Key password",
                form,
                Secret::KeyPassword,
            );
        });
    }
    if form.uses_https_token_endpoint() {
        token_endpoint_ca_ui(ui, form);
    }
}

pub fn advanced_ui(ui: &mut Ui, form: &mut ConnectionForm) {
    let plans = [
        (QuotaChoice::None, "None"),
        (QuotaChoice::MessageHub, "Message Hub"),
        (QuotaChoice::Own, "Custom quota"),
    ];
    choice_ui(
        ui,
        Field::default()
            .hint("The plan is only used for meters and hints. The cluster decides what it accepts"),
        "Plan",
        &mut form.quota,
        &plans,
    );
    if form.quota == QuotaChoice::Own {
        ui.columns_const(|[left, right]| {
            Field::checked(form.checked_partitions_max())
                .input(left, Input::new("Maximum partitions", &mut form.partitions_max));
            Field::checked(form.checked_partition_size_max())
                .validate_on_blur()
                .input(right, Input::new("Maximum partition size", &mut form.partition_size_max));
        });
    }
    let field = Field::checked(form.checked_address_map()).validate_on_blur();
    let field = field
        .hint("For brokers behind Docker or a forwarded port. On each line, write: advertised address = reachable address");
    field.input(
        ui,
        Input::new("Address map", &mut form.address_map)
            .placeholder("kafka:9092 = localhost:19092")
            .rows(2)
            .mono(),
    );
    let field = Field::checked(form.checked_properties()).validate_on_blur();
    let field =
        field.hint("One property per line, for the producer. Secret values are stored in the keyring");
    field.input(
        ui,
        Input::new("librdkafka properties", &mut form.properties)
            .placeholder("compression.type=zstd")
            .rows(3)
            .mono(),
    );
}
