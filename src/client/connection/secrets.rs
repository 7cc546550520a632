//! Secrets in the OS keyring.

use std::collections::BTreeMap;

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::ConnectSecret;
use super::long_secrets::InPieces;
use crate::client::error::{ClusterError, ErrorCause};
use crate::common::limits::WINDOWS_CREDENTIAL_LENGTH_MAX;

const SERVICE: &str = "hubdeck";

/// Why the keyring cannot be used. It never holds a secret.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct KeyringError(pub String);

/// One of a connection's secrets.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Secret {
    Password,
    RegistryPassword,
    TrustStorePassword,
    KeyStorePassword,
    KeyPassword,
    /// A private key that came inside an imported file, as PEM.
    Key,
    TokenCommand,
    /// The whole URL, if part of it may be a secret. The connection holds the rest.
    TokenUrl,
    TokenTrustStorePassword,
    /// The key that signs OAuth assertions, if it came inside an imported file.
    SigningKey,
    SigningKeyPassword,
    RegistryUrl,
    RegistryTokenUrl,
    RegistryTrustStorePassword,
    RegistryKeyStorePassword,
    RegistryKeyPassword,
    RegistryKey,
    ProxyPassword,
    /// Of the Connect cluster with this id.
    Connect(Uuid, ConnectSecret),
    /// The value of a further librdkafka setting.
    Property(String),
}

impl Secret {
    /// The name of the secret's entry in the keyring.
    pub fn entry(&self, connection: Uuid) -> String {
        match self {
            Self::Property(name) => format!("{connection}/property/{name}"),
            Self::Connect(id, _) => format!("{connection}/{id}/{}", self.label().replace(' ', "-")),
            _ => format!("{connection}/{}", self.label().replace(' ', "-")),
        }
    }

    /// Whether `error` says that the keyring lacks this secret of the connection.
    pub fn is_missing_in(&self, error: &ClusterError, connection: Uuid) -> bool {
        error.cause == Some(ErrorCause::MissingSecret { keyring_entry: self.entry(connection) })
    }

    /// Keyring entries are named after these words, so they must not change.
    pub fn label(&self) -> &str {
        match self {
            Self::Password => "password",
            Self::RegistryPassword => "registry password",
            Self::TrustStorePassword => "trust store password",
            Self::KeyStorePassword => "key store password",
            Self::KeyPassword => "key password",
            Self::Key => "private key",
            Self::TokenCommand => "token command",
            Self::TokenUrl => "token endpoint URL",
            Self::TokenTrustStorePassword => "token endpoint trust store password",
            Self::SigningKey => "signing key",
            Self::SigningKeyPassword => "signing key password",
            Self::RegistryUrl => "registry URL",
            Self::RegistryTokenUrl => "registry token endpoint URL",
            Self::RegistryTrustStorePassword => "registry trust store password",
            Self::RegistryKeyStorePassword => "registry key store password",
            Self::RegistryKeyPassword => "registry key password",
            Self::RegistryKey => "registry private key",
            Self::ProxyPassword => "proxy password",
            Self::Connect(_, ConnectSecret::Password) => "Connect password",
            Self::Connect(_, ConnectSecret::Url) => "Connect URL",
            Self::Connect(_, ConnectSecret::TrustStorePassword) => "Connect trust store password",
            Self::Connect(_, ConnectSecret::KeyStorePassword) => "Connect key store password",
            Self::Property(name) => name,
        }
    }
}

/// `Debug` leaves the values out.
pub type Secrets = BTreeMap<Secret, SecretString>;

/// Secrets by name. Every call blocks, perhaps on a prompt to unlock the keyring.
pub trait SecretStore: Send + Sync {
    fn get(&self, name: &str) -> Result<Option<SecretString>, KeyringError>;
    fn set(&self, name: &str, secret: &SecretString) -> Result<(), KeyringError>;
    /// Succeeds if there is no such secret.
    fn remove(&self, name: &str) -> Result<(), KeyringError>;
}

pub struct OsKeyring;

impl OsKeyring {
    const STORE: &dyn SecretStore = if cfg!(windows) {
        &InPieces { store: Entries, entry_length_max: WINDOWS_CREDENTIAL_LENGTH_MAX }
    } else {
        &Entries
    };
}

impl SecretStore for OsKeyring {
    fn get(&self, name: &str) -> Result<Option<SecretString>, KeyringError> {
        Self::STORE.get(name)
    }

    fn set(&self, name: &str, secret: &SecretString) -> Result<(), KeyringError> {
        Self::STORE.set(name, secret)
    }

    fn remove(&self, name: &str) -> Result<(), KeyringError> {
        Self::STORE.remove(name)
    }
}

/// One entry of the system's keyring for each name.
struct Entries;

impl SecretStore for Entries {
    fn get(&self, name: &str) -> Result<Option<SecretString>, KeyringError> {
        match keyring::Entry::new(SERVICE, name).and_then(|entry| entry.get_password()) {
            Err(keyring::Error::NoEntry) => Ok(None),
            found => Ok(Some(found?.into())),
        }
    }

    fn set(&self, name: &str, secret: &SecretString) -> Result<(), KeyringError> {
        Ok(keyring::Entry::new(SERVICE, name)?.set_password(secret.expose_secret())?)
    }

    fn remove(&self, name: &str) -> Result<(), KeyringError> {
        match keyring::Entry::new(SERVICE, name).and_then(|entry| entry.delete_credential()) {
            Err(keyring::Error::NoEntry | keyring::Error::NoDefaultStore) => Ok(()),
            removed => Ok(removed?),
        }
    }
}

impl From<keyring::Error> for KeyringError {
    fn from(error: keyring::Error) -> Self {
        Self(match error {
            keyring::Error::NoDefaultStore => "This system has no keyring".to_owned(),
            keyring::Error::NoStorageAccess(_) => "The keyring is locked or has not been set up".to_owned(),
            // These two errors contain the stored bytes, so their text must not be shown.
            keyring::Error::BadEncoding(_) | keyring::Error::BadDataFormat(..) => {
                "The keyring's entry is damaged".to_owned()
            }
            other => format!("The keyring failed ({other})"),
        })
    }
}
