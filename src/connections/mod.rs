//! Saved connections. Their secrets are in the OS keyring, and in none of these types.

mod address;
mod fields;
mod import;
mod secrets;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub use address::{Address, parse_addresses};
pub use fields::{check_url, is_secret_property, parse_extensions, typed_path};
pub use import::{Imported, import_file, import_text};
pub use secrets::{KeyringError, OsKeyring, Secret, SecretStore, Secrets};

use crate::configs::PlanLimits;
use crate::home::{Document, Home};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Connection {
    /// Names the keyring entries, so that renaming a connection keeps its secrets.
    pub id: Uuid,
    pub name: String,
    /// Each `host:port`.
    pub bootstrap: Vec<String>,
    pub protocol: Protocol,
    /// Like the user name, only for the SASL protocols.
    #[serde(default)]
    pub mechanism: Mechanism,
    /// With OAUTHBEARER, the client id; the password is then the client secret.
    #[serde(default)]
    pub username: String,
    #[serde(default)]
    pub oauth: OAuth,
    /// Certificates to trust in place of the system's: PEM, DER, PKCS12 or JKS.
    #[serde(default)]
    pub ca_file: Option<PathBuf>,
    #[serde(default)]
    pub tls: Tls,
    /// From an address that a broker advertises to the one where it can be reached.
    #[serde(default)]
    pub address_map: BTreeMap<String, String>,
    /// Further librdkafka settings. Secret ones are listed in `secrets` instead.
    #[serde(default)]
    pub properties: BTreeMap<String, String>,
    /// What the keyring holds besides the login's password.
    #[serde(default)]
    pub secrets: BTreeSet<Secret>,
    #[serde(default)]
    pub registry: Option<Registry>,
    #[serde(default)]
    pub is_read_only: bool,
    #[serde(default)]
    pub colour: Option<Colour>,
    /// Drives meters and hints only: the cluster decides what is valid.
    #[serde(default)]
    pub quota: Option<PlanLimits>,
}

impl Connection {
    pub fn uses_oauth(&self) -> bool {
        self.protocol.uses_sasl() && self.mechanism == Mechanism::OAuthBearer
    }

    pub fn needs_password(&self) -> bool {
        self.protocol.uses_sasl() && (!self.uses_oauth() || self.oauth.token_command.is_empty())
    }

    /// Every secret that it takes to connect.
    pub fn secrets_needed(&self) -> BTreeSet<Secret> {
        self.secrets.iter().cloned().chain(self.needs_password().then_some(Secret::Password)).collect()
    }
}

/// Where OAUTHBEARER's tokens come from: the command if there is one, and otherwise the endpoint.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct OAuth {
    pub token_url: String,
    pub scope: String,
    pub token_command: String,
    /// SASL extensions, sent to the broker beside the token.
    pub extensions: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tls {
    /// Certificates to trust that came inside an imported file.
    pub ca_pem: String,
    /// The client's certificate, usually with its key: PEM, PKCS12 or JKS.
    pub key_store: Option<PathBuf>,
    /// The client's certificate, if it came inside an imported file.
    pub certificate_pem: String,
    /// The client's key, if it is not with the certificate.
    pub key_file: Option<PathBuf>,
    /// The chain is still verified.
    pub skips_host_check: bool,
}

/// A schema registry. With a user name, its password is [`Secret::RegistryPassword`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Registry {
    pub url: String,
    #[serde(default)]
    pub username: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Colour {
    Red,
    Orange,
    Yellow,
    Green,
    Blue,
    Purple,
}

impl Colour {
    pub const ALL: [Self; 6] = [Self::Red, Self::Orange, Self::Yellow, Self::Green, Self::Blue, Self::Purple];

    pub fn name(self) -> &'static str {
        match self {
            Self::Red => "Red",
            Self::Orange => "Orange",
            Self::Yellow => "Yellow",
            Self::Green => "Green",
            Self::Blue => "Blue",
            Self::Purple => "Purple",
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Protocol {
    #[default]
    Plaintext,
    Ssl,
    SaslPlaintext,
    SaslSsl,
}

impl Protocol {
    pub const ALL: [Self; 4] = [Self::Plaintext, Self::Ssl, Self::SaslPlaintext, Self::SaslSsl];

    /// As `security.protocol` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Plaintext => "PLAINTEXT",
            Self::Ssl => "SSL",
            Self::SaslPlaintext => "SASL_PLAINTEXT",
            Self::SaslSsl => "SASL_SSL",
        }
    }

    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|protocol| protocol.name().eq_ignore_ascii_case(&name.replace('-', "_")))
    }

    pub fn uses_tls(self) -> bool {
        matches!(self, Self::Ssl | Self::SaslSsl)
    }

    pub fn uses_sasl(self) -> bool {
        matches!(self, Self::SaslPlaintext | Self::SaslSsl)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mechanism {
    #[default]
    #[serde(rename = "PLAIN")]
    Plain,
    #[serde(rename = "SCRAM-SHA-256")]
    ScramSha256,
    #[serde(rename = "SCRAM-SHA-512")]
    ScramSha512,
    #[serde(rename = "OAUTHBEARER")]
    OAuthBearer,
}

impl Mechanism {
    pub const ALL: [Self; 4] = [Self::Plain, Self::ScramSha256, Self::ScramSha512, Self::OAuthBearer];

    /// As `sasl.mechanism` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "PLAIN",
            Self::ScramSha256 => "SCRAM-SHA-256",
            Self::ScramSha512 => "SCRAM-SHA-512",
            Self::OAuthBearer => "OAUTHBEARER",
        }
    }
}

/// The content of `connections.json`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SavedConnections {
    /// Sorted by name.
    pub connections: Vec<Connection>,
}

impl SavedConnections {
    pub fn document(home: &Home) -> Document<Self> {
        Document::at(home.settings_dir.join("connections.json"))
    }

    pub fn put(&mut self, connection: Connection) {
        self.remove(connection.id);
        self.connections.push(connection);
        self.connections.sort_by_key(|connection| connection.name.to_lowercase());
    }

    pub fn remove(&mut self, id: Uuid) {
        self.connections.retain(|connection| connection.id != id);
    }
}
