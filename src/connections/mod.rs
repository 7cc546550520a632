//! Saved connections. Their secrets are in the OS keyring, and in none of these types.

mod address;
mod secrets;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub use address::{Address, parse_addresses};
pub use secrets::{KeyringError, OsKeyring, SecretStore};

use crate::home::{Document, Home};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Connection {
    /// Names the keyring entry, so that renaming a connection keeps its password.
    pub id: Uuid,
    pub name: String,
    /// Each `host:port`.
    pub bootstrap: Vec<String>,
    pub protocol: Protocol,
    /// Like the user name, only for the SASL protocols.
    #[serde(default)]
    pub mechanism: Mechanism,
    #[serde(default)]
    pub username: String,
    /// PEM certificates to trust in place of the system's.
    #[serde(default)]
    pub ca_file: Option<PathBuf>,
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
}

impl Mechanism {
    pub const ALL: [Self; 3] = [Self::Plain, Self::ScramSha256, Self::ScramSha512];

    /// As `sasl.mechanism` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "PLAIN",
            Self::ScramSha256 => "SCRAM-SHA-256",
            Self::ScramSha512 => "SCRAM-SHA-512",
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
