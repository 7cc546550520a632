//! The login's part of the connection form.

use super::event_hubs::{CONNECTION_STRING_USER, ConnectionString, azure_namespace};
use super::fields::typed_path;
use super::form::ConnectionForm;
use super::logins::{Assertion, Kerberos, TokenSource, check_name};
use super::secrets::Secret;
use super::{Connection, Mechanism, OAuth};

/// A way to log in, as users know it. The clouds' logins are PLAIN or OAUTHBEARER underneath.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Login {
    Sasl(Mechanism),
    AwsIam,
    AzureConnectionString,
    AzureCli,
}

impl Login {
    pub const ALL: [Self; 8] = [
        Self::Sasl(Mechanism::Plain),
        Self::Sasl(Mechanism::ScramSha256),
        Self::Sasl(Mechanism::ScramSha512),
        Self::Sasl(Mechanism::OAuthBearer),
        Self::Sasl(Mechanism::Gssapi),
        Self::AwsIam,
        Self::AzureConnectionString,
        Self::AzureCli,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sasl(Mechanism::Gssapi) => "Kerberos (GSSAPI)",
            Self::Sasl(mechanism) => mechanism.name(),
            Self::AwsIam => "AWS MSK IAM",
            Self::AzureConnectionString => "Event Hubs: connection string",
            Self::AzureCli => "Event Hubs: Azure CLI",
        }
    }
}

fn absolute(typed: &str) -> String {
    typed_path(typed, None).map(|path| path.display().to_string()).unwrap_or_default()
}

impl Connection {
    pub fn login(&self) -> Login {
        self.login_with(self.token_source())
    }

    fn login_with(&self, token_source: Option<TokenSource>) -> Login {
        match token_source {
            Some(TokenSource::Aws) => Login::AwsIam,
            Some(TokenSource::AzureCli) => Login::AzureCli,
            _ if self.uses_connection_string() => Login::AzureConnectionString,
            _ => Login::Sasl(self.mechanism),
        }
    }
}

impl ConnectionForm {
    pub fn login(&self) -> Login {
        self.connection.login_with(self.token_source())
    }

    pub fn choose_login(&mut self, login: Login) {
        let before = self.login();
        if login == before {
            return;
        }
        if [before, login].contains(&Login::AzureConnectionString) {
            // A password is not a connection string.
            self.stored.remove(&Secret::Password);
            self.secret_mut(Secret::Password).clear();
            self.connection.username.clear();
        }
        let connection = &mut self.connection;
        (connection.mechanism, connection.oauth.source) = match login {
            Login::Sasl(mechanism) => (mechanism, TokenSource::default()),
            Login::AwsIam => (Mechanism::OAuthBearer, TokenSource::Aws),
            Login::AzureCli => (Mechanism::OAuthBearer, TokenSource::AzureCli),
            Login::AzureConnectionString => {
                CONNECTION_STRING_USER.clone_into(&mut connection.username);
                (Mechanism::Plain, TokenSource::default())
            }
        };
    }

    /// The source that is chosen now. The connection's own method would still see a stored command.
    pub fn token_source(&self) -> Option<TokenSource> {
        self.connection.uses_oauth().then_some(self.connection.oauth.source)
    }

    fn uses_password(&self) -> bool {
        self.connection.protocol.uses_sasl()
            && !self.connection.uses_kerberos()
            && self.token_source().is_none_or(|source| source == TokenSource::ClientSecret)
    }

    pub fn uses_https_token_endpoint(&self) -> bool {
        self.token_source().is_some_and(TokenSource::uses_endpoint)
            && self.connection.oauth.token_url.trim().starts_with("https:")
    }

    pub fn checked_username(&self) -> Result<String, String> {
        let source = self.token_source();
        match self.connection.username.trim() {
            name if self.connection.uses_kerberos() || source.is_some_and(TokenSource::uses_assertion) => {
                Ok(name.to_owned())
            }
            _ if !self.uses_password() && source != Some(TokenSource::Unsigned) => Ok(String::new()),
            "" if source == Some(TokenSource::ClientSecret) => Err("A login needs a client id".to_owned()),
            "" => Err("A login needs a user name".to_owned()),
            name => Ok(name.to_owned()),
        }
    }

    pub fn checked_password(&self) -> Result<(), String> {
        match (self.login(), self.typed(&Secret::Password)) {
            (Login::AzureConnectionString, Some(typed)) => ConnectionString::parse(typed).map(drop),
            _ if !self.uses_password() || self.has(&Secret::Password) => Ok(()),
            (Login::AzureConnectionString, _) => Err("A login needs a connection string".to_owned()),
            (Login::Sasl(Mechanism::OAuthBearer), _) => Err("A login needs a client secret".to_owned()),
            _ => Err("A login needs a password".to_owned()),
        }
    }

    pub fn checked_token_url(&self) -> Result<String, String> {
        self.checked_url(&self.connection.oauth.token_url, Secret::TokenUrl)
    }

    pub fn checked_token_command(&self) -> Result<String, String> {
        match self.connection.oauth.token_command.trim() {
            "" if !self.stored.contains(&Secret::TokenCommand) => {
                Err("Give a command that prints a token".to_owned())
            }
            command => Ok(command.to_owned()),
        }
    }

    /// Whether a signing key came inside an imported file, and is used while there is no path.
    pub fn has_imported_signing_key(&self) -> bool {
        self.token_source() == Some(TokenSource::SigningKey) && self.has(&Secret::SigningKey)
    }

    pub fn checked_token_file(&self) -> Result<String, String> {
        Some(absolute(&self.connection.oauth.file))
            .filter(|path| !path.is_empty() || self.has_imported_signing_key())
            .ok_or_else(|| "Choose the file that the login needs".to_owned())
    }

    pub fn checked_azure_tenant(&self) -> Result<String, String> {
        check_name(&self.connection.oauth.azure_tenant, "-.", "Give the tenant's id or domain")
    }

    /// The settings that the chosen source uses, without the extensions.
    pub fn checked_token_source(&self) -> Result<OAuth, String> {
        let (Some(source), typed) = (self.token_source(), &self.connection.oauth) else {
            return Ok(OAuth::default());
        };
        let mut oauth = OAuth { source, ..OAuth::default() };
        if source.uses_endpoint() {
            (oauth.token_url, oauth.scope) = (self.checked_token_url()?, typed.scope.trim().to_owned());
        }
        if self.uses_https_token_endpoint() {
            (oauth.ca_file, oauth.ca_pem) = (absolute(&typed.ca_file), typed.ca_pem.clone());
        }
        match source {
            TokenSource::ClientSecret => oauth.url_encodes_secret = typed.url_encodes_secret,
            TokenSource::SigningKey => {
                oauth.file = self.checked_token_file()?;
                let Assertion { issuer, subject, audience, template_file, .. } = &typed.assertion;
                let [issuer, subject, audience] =
                    [issuer, subject, audience].map(|text| text.trim().to_owned());
                let template_file = absolute(template_file);
                oauth.assertion = Assertion { issuer, subject, audience, template_file, ..typed.assertion };
            }
            TokenSource::AssertionFile => {
                (oauth.file, oauth.assertion.is_grant) =
                    (self.checked_token_file()?, typed.assertion.is_grant);
            }
            TokenSource::TokenFile => oauth.file = self.checked_token_file()?,
            TokenSource::Command => oauth.token_command = self.checked_token_command()?,
            TokenSource::Unsigned => typed.scope.trim().clone_into(&mut oauth.scope),
            TokenSource::Aws => oauth.aws = typed.aws.checked()?,
            TokenSource::AzureCli => {
                azure_namespace(&self.bootstrap)?;
                oauth.azure_tenant = self.checked_azure_tenant()?;
            }
        }
        Ok(oauth)
    }

    pub fn checked_keytab(&self) -> Result<String, String> {
        match (self.connection.kerberos.uses_keytab, absolute(&self.connection.kerberos.keytab)) {
            (false, _) => Ok(String::new()),
            (true, path) if path.is_empty() => Err("Choose the keytab".to_owned()),
            (true, path) => Ok(path),
        }
    }

    pub fn checked_kerberos(&self) -> Result<Kerberos, String> {
        let typed = &self.connection.kerberos;
        if !self.connection.uses_kerberos() {
            return Ok(Kerberos::default());
        }
        Ok(Kerberos {
            service: typed.checked_service()?,
            uses_keytab: typed.uses_keytab,
            keytab: self.checked_keytab()?,
            ticket_cache: if typed.uses_keytab { "" } else { typed.ticket_cache.trim() }.to_owned(),
            config_file: absolute(&typed.config_file),
        })
    }

    /// Each secret of the token source, and whether `oauth` uses it.
    pub(super) fn token_secrets(&self, oauth: &OAuth) -> [(Secret, bool); 5] {
        let signs = oauth.source == TokenSource::SigningKey;
        [
            (Secret::TokenCommand, oauth.source == TokenSource::Command),
            (Secret::TokenUrl, self.is_stored_url(&oauth.token_url, &Secret::TokenUrl)),
            (Secret::TokenTrustStorePassword, !oauth.ca_file.is_empty()),
            (Secret::SigningKey, signs && oauth.file.is_empty()),
            (Secret::SigningKeyPassword, signs),
        ]
    }
}
