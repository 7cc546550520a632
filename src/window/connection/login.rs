//! The fields of each login, on the Cluster tab.

use egui::Ui;

use super::fields::{REST_IS_STORED, choice_ui, secret_ui, store_ui};
use crate::client::connection::{ConnectionForm, Login, Mechanism, Secret, TokenSource, aws_region_in};
use crate::window::widgets::{Field, Input, Modal, PathField, PickerKind, Tone, alert, checkbox, select};

const IN_KEYRING: &str = "Stored in the system keyring, never in a file";

const TOKEN_SOURCES: [(TokenSource, &str); 6] = [
    (TokenSource::ClientSecret, "Client credentials"),
    (TokenSource::SigningKey, "A signed assertion"),
    (TokenSource::AssertionFile, "An assertion in a file"),
    (TokenSource::TokenFile, "A file"),
    (TokenSource::Command, "A command"),
    (TokenSource::Unsigned, "Unsigned, for development"),
];

fn select_ui<T: Copy + PartialEq>(ui: &mut Ui, name: &str, current: T, options: &[(T, &str)]) -> T {
    let position = options.iter().position(|(value, _)| *value == current).unwrap_or(0);
    let label = |index: usize| options[index].1.to_owned();
    let picked = Field::default()
        .show(ui, name, |ui| select(ui, name, ui.available_width(), position, options.len(), label));
    picked.map_or(current, |index| options[index].0)
}

fn path_ui(ui: &mut Ui, field: Field, name: &str, placeholder: &str, path: &mut String) {
    PathField { placeholder, field, ..PathField::new(name, PickerKind::Open) }.show(ui, path);
}

/// A path that is still blank is not a mistake until the form is submitted.
fn required_path(ui: &Ui, checked: Result<String, String>) -> Field {
    if Modal::was_attempted(ui) { Field::checked(checked) } else { Field::default() }
}

pub fn login_ui(ui: &mut Ui, form: &mut ConnectionForm) {
    ui.columns_const(|[left, right]| {
        let login = select_ui(left, "Login", form.login(), &Login::ALL.map(|login| (login, login.name())));
        form.choose_login(login);
        let connection = &mut form.connection;
        match login {
            Login::Sasl(Mechanism::OAuthBearer) => {
                connection.oauth.source =
                    select_ui(right, "Token from", connection.oauth.source, &TOKEN_SOURCES);
            }
            Login::Sasl(Mechanism::Gssapi) => {
                let options = [(false, "Your ticket"), (true, "A keytab")];
                choice_ui(
                    right,
                    Field::default(),
                    "Log in with",
                    &mut connection.kerberos.uses_keytab,
                    &options,
                );
            }
            _ => {}
        }
    });
    match form.login() {
        Login::Sasl(Mechanism::OAuthBearer) => oauth_ui(ui, form),
        Login::Sasl(Mechanism::Gssapi) => kerberos_ui(ui, form),
        Login::Sasl(_) => password_ui(ui, form, ["User name", "Password"]),
        Login::AwsIam => aws_ui(ui, form),
        Login::AzureConnectionString => {
            let field = Field::checked(form.checked_password()).validate_on_blur();
            let hint =
                "From the namespace's Shared access policies. Stored in the system keyring, never in a file";
            secret_ui(ui, field.hint(hint), "Connection string", form, Secret::Password);
        }
        Login::AzureCli => {
            let field = Field::checked(form.checked_azure_tenant())
                .hint("Tokens come from the account that you have signed in to with az login");
            let input = Input::new("Tenant", &mut form.connection.oauth.azure_tenant);
            field.input(ui, input.placeholder("The tenant of your current subscription"));
        }
    }
}

fn password_ui(ui: &mut Ui, form: &mut ConnectionForm, [user, password]: [&str; 2]) {
    ui.columns_const(|[left, right]| {
        Field::checked(form.checked_username()).input(left, Input::new(user, &mut form.connection.username));
        secret_ui(
            right,
            Field::checked(form.checked_password()).hint(IN_KEYRING),
            password,
            form,
            Secret::Password,
        );
    });
}

fn kerberos_ui(ui: &mut Ui, form: &mut ConnectionForm) {
    if let Err(problem) = form.connection.kerberos.check_supported() {
        alert(ui, Tone::Warning, &format!("{problem}."));
    }
    let keytab = required_path(ui, form.checked_keytab());
    let (principal, kerberos) = (&mut form.connection.username, &mut form.connection.kerberos);
    ui.columns_const(|[left, right]| {
        let default =
            if kerberos.uses_keytab { "The first in the keytab" } else { "Your ticket's principal" };
        Field::default().input(left, Input::new("Principal", principal).placeholder(default));
        Field::checked(kerberos.checked_service())
            .input(right, Input::new("Service name", &mut kerberos.service).placeholder("kafka"));
    });
    if kerberos.uses_keytab {
        path_ui(ui, keytab, "Keytab", "", &mut kerberos.keytab);
    }
    if cfg!(windows) {
        return;
    }
    if !kerberos.uses_keytab {
        let input = Input::new("Ticket cache", &mut kerberos.ticket_cache);
        Field::default().input(ui, input.placeholder("Your default ticket cache"));
    }
    path_ui(
        ui,
        Field::default(),
        "Kerberos configuration",
        "The system's krb5.conf",
        &mut kerberos.config_file,
    );
}

fn aws_ui(ui: &mut Ui, form: &mut ConnectionForm) {
    let region = aws_region_in(&form.bootstrap).unwrap_or_else(|| "From the brokers' names".to_owned());
    let aws = &mut form.connection.oauth.aws;
    ui.columns_const(|[left, right]| {
        Field::checked(aws.checked_profile()).input(
            left,
            Input::new("AWS profile", &mut aws.profile).placeholder("AWS variables, or the default profile"),
        );
        Field::checked(aws.checked_region())
            .validate_on_blur()
            .input(right, Input::new("Region", &mut aws.region).placeholder(&region));
    });
    let field = Field::checked(aws.checked_role_arn()).validate_on_blur();
    let field = field.hint("Hubdeck stores no AWS keys. For SSO and roles, it asks the AWS CLI");
    field.input(ui, Input::new("Role to assume", &mut aws.role_arn).placeholder("None"));
    if !aws.role_arn.trim().is_empty() {
        ui.columns_const(|[left, right]| {
            Field::checked(aws.checked_role_session_name()).input(
                left,
                Input::new("Session name", &mut aws.role_session_name).placeholder("aws-msk-iam-auth"),
            );
            Field::checked(aws.checked_external_id())
                .input(right, Input::new("External id", &mut aws.external_id).placeholder("None"));
        });
    }
}

fn oauth_ui(ui: &mut Ui, form: &mut ConnectionForm) {
    let (source, file) = (form.connection.oauth.source, required_path(ui, form.checked_token_file()));
    if source.uses_endpoint() {
        endpoint_ui(ui, form);
    }
    match source {
        TokenSource::ClientSecret => {
            password_ui(ui, form, ["Client id", "Client secret"]);
        }
        TokenSource::SigningKey => signing_key_ui(ui, form, file),
        TokenSource::AssertionFile => {
            path_ui(ui, file, "Assertion file", "", &mut form.connection.oauth.file)
        }
        TokenSource::TokenFile => {
            let field = file.hint("The file holds a JWT, and is read again before that token expires");
            path_ui(ui, field, "Token file", "", &mut form.connection.oauth.file);
        }
        TokenSource::Command => {
            let field = Field::checked(form.checked_token_command()).validate_on_blur().hint(
                "The command must print a token, or JSON with access_token. The command is stored in the keyring",
            );
            let placeholder = if form.stored.contains(&Secret::TokenCommand) { "Unchanged" } else { "" };
            let input = Input::new("Token command", &mut form.connection.oauth.token_command);
            field.input(ui, input.placeholder(placeholder).mono());
        }
        TokenSource::Unsigned => ui.columns_const(|[left, right]| {
            Field::checked(form.checked_username())
                .input(left, Input::new("User name", &mut form.connection.username));
            scope_ui(right, form);
        }),
        TokenSource::Aws | TokenSource::AzureCli => {}
    }
    Field::checked(form.checked_extensions()).validate_on_blur().input(
        ui,
        Input::new("SASL extensions", &mut form.extensions)
            .placeholder("Such as logicalCluster=lkc-1, identityPoolId=pool-2")
            .mono(),
    );
    if source == TokenSource::ClientSecret {
        checkbox(ui, &mut form.connection.oauth.url_encodes_secret, "URL-encode the client id and secret");
    }
}

fn scope_ui(ui: &mut Ui, form: &mut ConnectionForm) {
    Field::default().input(ui, Input::new("Scope", &mut form.connection.oauth.scope).placeholder("None"));
}

fn endpoint_ui(ui: &mut Ui, form: &mut ConnectionForm) {
    let field = Field::checked(form.checked_token_url()).validate_on_blur();
    let is_stored = form.is_stored_url(&form.connection.oauth.token_url, &Secret::TokenUrl);
    let field = if is_stored { field.hint(REST_IS_STORED) } else { field };
    ui.columns_const(|[left, right]| {
        field.input(
            left,
            Input::new("Token endpoint", &mut form.connection.oauth.token_url).placeholder("https://"),
        );
        scope_ui(right, form);
    });
    let connection = &mut form.connection;
    if connection.oauth.source.uses_assertion() {
        ui.columns_const(|[left, right]| {
            let grants = [(false, "Client credentials"), (true, "JWT bearer")];
            choice_ui(left, Field::default(), "Grant", &mut connection.oauth.assertion.is_grant, &grants);
            Field::default()
                .input(right, Input::new("Client id", &mut connection.username).placeholder("None"));
        });
    }
}

fn signing_key_ui(ui: &mut Ui, form: &mut ConnectionForm, file: Field) {
    let placeholder =
        if form.has_imported_signing_key() { "Imported with the settings" } else { "RSA or P-256" };
    path_ui(ui, file, "Signing key", placeholder, &mut form.connection.oauth.file);
    ui.columns_const(|[left, right]| {
        secret_ui(left, Field::default(), "Signing key password", form, Secret::SigningKeyPassword);
        let audience = &mut form.connection.oauth.assertion.audience;
        Field::default().input(right, Input::new("Audience", audience).placeholder("The token endpoint"));
    });
    let assertion = &mut form.connection.oauth.assertion;
    ui.columns_const(|[left, right]| {
        Field::default()
            .input(left, Input::new("Issuer", &mut assertion.issuer).placeholder("The client id"));
        Field::default()
            .input(right, Input::new("Subject", &mut assertion.subject).placeholder("The client id"));
    });
    path_ui(ui, Field::default(), "Claims template", "None", &mut assertion.template_file);
}

/// On the Certificates tab.
pub fn token_endpoint_ca_ui(ui: &mut Ui, form: &mut ConnectionForm) {
    let oauth = &mut form.connection.oauth;
    let placeholder = "Trust the CA file and the system's certificates";
    store_ui(ui, "Token endpoint's CA file", placeholder, &mut oauth.ca_file, Some(&mut oauth.ca_pem));
    if !oauth.ca_file.trim().is_empty() {
        let label = "Token endpoint's trust store password";
        secret_ui(ui, Field::default(), label, form, Secret::TokenTrustStorePassword);
    }
}
