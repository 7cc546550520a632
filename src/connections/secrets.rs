//! Passwords in the OS keyring.

use secrecy::{ExposeSecret, SecretString};
use uuid::Uuid;

const SERVICE: &str = "hubdeck";

/// Why the keyring cannot be used. It never holds a secret.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct KeyringError(pub String);

/// Every call blocks, perhaps on a prompt to unlock the keyring.
pub trait SecretStore: Send + Sync {
    fn password(&self, connection: Uuid) -> Result<Option<SecretString>, KeyringError>;
    fn set_password(&self, connection: Uuid, password: &SecretString) -> Result<(), KeyringError>;
    fn remove_password(&self, connection: Uuid) -> Result<(), KeyringError>;
}

pub struct OsKeyring;

fn entry(connection: Uuid) -> keyring::Result<keyring::Entry> {
    keyring::Entry::new(SERVICE, &format!("{connection}/password"))
}

impl SecretStore for OsKeyring {
    fn password(&self, connection: Uuid) -> Result<Option<SecretString>, KeyringError> {
        match entry(connection).and_then(|entry| entry.get_password()) {
            Err(keyring::Error::NoEntry) => Ok(None),
            found => Ok(Some(found?.into())),
        }
    }

    fn set_password(&self, connection: Uuid, password: &SecretString) -> Result<(), KeyringError> {
        Ok(entry(connection)?.set_password(password.expose_secret())?)
    }

    fn remove_password(&self, connection: Uuid) -> Result<(), KeyringError> {
        match entry(connection).and_then(|entry| entry.delete_credential()) {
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
            // These two carry the stored bytes.
            keyring::Error::BadEncoding(_) | keyring::Error::BadDataFormat(..) => {
                "The keyring's entry is damaged".to_owned()
            }
            other => format!("The keyring failed ({other})"),
        })
    }
}
