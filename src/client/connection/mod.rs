//! Saved connections. Their secrets are in the OS keyring.

mod access;
mod address;
mod connect;
mod event_hubs;
mod fields;
mod form;
mod import;
mod login_form;
mod logins;
mod long_secrets;
mod masking;
mod migration;
mod network_form;
mod production;
mod registry;
mod registry_form;
mod sandbox;
mod saving;
mod secrets;
mod security;
mod stores;
mod timeouts;
mod tunnel;
mod urls;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub use access::{Access, Capabilities};
pub use address::{Address, is_loopback_host, is_loopback_url, parse_addresses};
pub use connect::{ConnectCluster, ConnectForm, ConnectSecret};
pub use event_hubs::{azure_namespace, mentions_connection_string};
pub use fields::{is_secret_property, typed_path};
pub use form::{ConnectionForm, ConnectionRequest, QuotaChoice};
pub use import::{Imported, Profiles, import_file, import_text};
pub use login_form::Login;
pub use logins::{Assertion, AwsLogin, Kerberos, TokenSource, aws_region_in, is_aws_region};
pub use masking::{MaskMethod, MaskRule, PseudonymKey, fits_topic_patterns, topic_patterns};
pub use network_form::{NetworkForm, RouteChoice};
pub use production::{RunningChange, Unlocks};
pub use registry::{Registry, RegistryLogin};
pub use sandbox::sandbox_access;
pub use saving::{change_connections, remove_secrets, save_mask_rules, store_secrets};
pub use secrets::{KeyringError, OsKeyring, Secret, SecretStore, Secrets};
pub use security::{Peer, Security, SecurityCache, tls_set_up_failure};
pub(in crate::client) use stores::signing_key;
pub use timeouts::Timeouts;
pub use tunnel::{JumpHost, SocksProxy, Tunnel};
pub use urls::{check_url, public_url, url_with_path};

use crate::common::configs::PlanLimits;
use crate::common::files::{Document, Home};
use fields::belongs_in_keyring;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Connection {
    /// Names the keyring entries, so that renaming a connection keeps its secrets.
    pub id: Uuid,
    pub name: String,
    /// Each `host:port`.
    pub bootstrap: Vec<String>,
    pub protocol: Protocol,
    /// Used only with the SASL protocols, as is the user name.
    #[serde(default)]
    pub mechanism: Mechanism,
    /// With OAUTHBEARER, the client id; the password is then the client secret. With Kerberos, the principal.
    #[serde(default)]
    pub username: String,
    #[serde(default)]
    pub oauth: OAuth,
    #[serde(default)]
    pub kerberos: Kerberos,
    /// Certificates to trust in place of the system's: PEM, DER, PKCS12 or JKS.
    #[serde(default)]
    pub ca_file: Option<PathBuf>,
    #[serde(default)]
    pub tls: Tls,
    /// From an address that a broker advertises to the one where it can be reached.
    #[serde(default)]
    pub address_map: BTreeMap<String, String>,
    #[serde(default)]
    pub tunnel: Option<Tunnel>,
    #[serde(default)]
    pub timeouts: Timeouts,
    /// Further librdkafka settings. Secret ones are listed in `secrets` instead.
    #[serde(default)]
    pub properties: BTreeMap<String, String>,
    /// What the keyring holds besides the login's password.
    #[serde(default)]
    pub secrets: BTreeSet<Secret>,
    #[serde(default)]
    pub registry: Option<Registry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub connect: Vec<ConnectCluster>,
    #[serde(default)]
    pub is_read_only: bool,
    /// Read-only until it is unlocked.
    #[serde(default)]
    pub is_production: bool,
    #[serde(default)]
    pub colour: Option<Colour>,
    /// Drives meters and hints only: the cluster decides what is valid.
    #[serde(default)]
    pub quota: Option<PlanLimits>,
    /// These hold for everything that is read through this connection.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub masking: Vec<MaskRule>,
}

impl Connection {
    pub fn uses_oauth(&self) -> bool {
        self.protocol.uses_sasl() && self.mechanism == Mechanism::OAuthBearer
    }

    pub fn needs_password(&self) -> bool {
        self.protocol.uses_sasl()
            && !self.uses_kerberos()
            && self.token_source().is_none_or(|source| source == TokenSource::ClientSecret)
    }

    pub fn has_token_command(&self) -> bool {
        self.secrets.contains(&Secret::TokenCommand) || !self.oauth.token_command.is_empty()
    }

    /// The secrets that are still in this connection's own fields, but belong in the keyring.
    pub fn exposed_secrets(&self) -> Secrets {
        let registry = self.registry.clone().unwrap_or_default();
        let urls = [
            (Secret::TokenUrl, self.oauth.token_url.as_str()),
            (Secret::RegistryUrl, &registry.url),
            (Secret::RegistryTokenUrl, &registry.token_url),
        ];
        let workers =
            self.connect.iter().map(|connect| (connect.secret(ConnectSecret::Url), connect.url.as_str()));
        let urls = urls.into_iter().chain(workers).filter(|(_, url)| public_url(url) != *url);
        let command = Some((Secret::TokenCommand, self.oauth.token_command.as_str()));
        let properties = (self.properties.iter())
            .filter(|(name, value)| belongs_in_keyring(name, value))
            .map(|(name, value)| (Secret::Property(name.clone()), value.as_str()));
        let exposed = urls.chain(command.filter(|(_, command)| !command.is_empty())).chain(properties);
        exposed.map(|(secret, value)| (secret, value.into())).collect()
    }

    /// Takes one of the exposed secrets out, and notes that the keyring has it.
    pub fn hide(&mut self, secret: Secret) {
        match (&secret, &mut self.registry) {
            (Secret::TokenCommand, _) => self.oauth.token_command.clear(),
            (Secret::TokenUrl, _) => self.oauth.token_url = public_url(&self.oauth.token_url),
            (Secret::RegistryUrl, Some(registry)) => registry.url = public_url(&registry.url),
            (Secret::RegistryTokenUrl, Some(registry)) => {
                registry.token_url = public_url(&registry.token_url)
            }
            (Secret::Connect(id, ConnectSecret::Url), _) => {
                self.connect
                    .iter_mut()
                    .filter(|connect| connect.id == *id)
                    .for_each(|connect| connect.url = public_url(&connect.url));
            }
            (Secret::Property(name), _) => {
                self.properties.remove(name);
            }
            _ => {}
        }
        self.secrets.insert(secret);
    }

    /// The reverse of [`Self::hide`].
    pub fn expose(&mut self, secret: &Secret, value: &str) {
        match (secret, &mut self.registry) {
            (Secret::TokenCommand, _) => self.oauth.token_command = value.to_owned(),
            (Secret::TokenUrl, _) => self.oauth.token_url = value.to_owned(),
            (Secret::RegistryUrl, Some(registry)) => registry.url = value.to_owned(),
            (Secret::RegistryTokenUrl, Some(registry)) => registry.token_url = value.to_owned(),
            (Secret::Connect(id, ConnectSecret::Url), _) => {
                self.connect
                    .iter_mut()
                    .filter(|connect| connect.id == *id)
                    .for_each(|connect| connect.url = value.to_owned());
            }
            (Secret::Property(name), _) => {
                self.properties.insert(name.clone(), value.to_owned());
            }
            _ => return,
        }
        self.secrets.remove(secret);
    }

    /// Every secret that is needed to connect.
    pub fn secrets_needed(&self) -> BTreeSet<Secret> {
        self.secrets.iter().cloned().chain(self.needs_password().then_some(Secret::Password)).collect()
    }
}

/// OAUTHBEARER's settings. Each source of tokens uses only some of them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct OAuth {
    pub source: TokenSource,
    pub token_url: String,
    pub scope: String,
    /// RFC 6749 asks for this, but Kafka's clients do it only on request.
    pub url_encodes_secret: bool,
    /// The endpoint's own CA, as a path or from inside an imported file.
    pub ca_file: String,
    pub ca_pem: String,
    /// The token, the assertion or the signing key, as the source says.
    pub file: String,
    pub assertion: Assertion,
    pub aws: AwsLogin,
    pub azure_tenant: String,
    /// Saved here only by format 1, and until a keyring takes it as [`Secret::TokenCommand`].
    #[serde(skip_serializing_if = "String::is_empty")]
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
    /// If false, TLS 1.2 is allowed too.
    pub needs_tls_1_3: bool,
}

impl Tls {
    /// Whether the client has a certificate for mutual TLS.
    pub fn has_identity(&self) -> bool {
        self.key_store.is_some() || !self.certificate_pem.is_empty()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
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
        let letters = |name: &str| name.to_uppercase().replace(['-', '_'], "");
        Self::ALL.into_iter().find(|protocol| letters(protocol.name()) == letters(name))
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
    #[serde(rename = "GSSAPI")]
    Gssapi,
}

impl Mechanism {
    pub const ALL: [Self; 5] =
        [Self::Plain, Self::ScramSha256, Self::ScramSha512, Self::OAuthBearer, Self::Gssapi];

    /// As `sasl.mechanism` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "PLAIN",
            Self::ScramSha256 => "SCRAM-SHA-256",
            Self::ScramSha512 => "SCRAM-SHA-512",
            Self::OAuthBearer => "OAUTHBEARER",
            Self::Gssapi => "GSSAPI",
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
