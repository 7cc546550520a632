//! Format 1 of `connections.json` held token commands and whole URLs. They now belong in the keyring.

use secrecy::ExposeSecret;

use super::secrets::{KeyringError, Secret, SecretStore};
use super::{Connection, SavedConnections};
use crate::common::files::Home;

impl SavedConnections {
    /// Moves the secrets that the file still holds. A secret leaves the file only once the keyring has
    /// given it back, so without a keyring the connection works as before. Returns a warning for each
    /// connection that keeps a secret in the file.
    pub fn move_secrets_to_keyring(&mut self, home: &Home, store: &dyn SecretStore) -> Vec<String> {
        if self.connections.iter().all(|connection| connection.exposed_secrets().is_empty()) {
            return Vec::new();
        }
        let mut warnings = Vec::new();
        // Under the file's lock, so that a secret that another window has just saved is not overwritten.
        let moved = Self::document(home).update(|saved| {
            for connection in &mut saved.connections {
                if let Err((secret, error)) = move_secrets_of(connection, store) {
                    warnings.push(format!(
                        "{error}, so the {} of {} is still in connections.json. It will be moved as soon as a keyring is available.",
                        secret.label(),
                        connection.name
                    ));
                }
            }
        });
        match moved {
            Ok(saved) => *self = saved,
            Err(error) => warnings.push(format!("Secrets could not be moved to the keyring: {error}")),
        }
        warnings
    }
}

fn move_secrets_of(
    connection: &mut Connection,
    store: &dyn SecretStore,
) -> Result<(), (Secret, KeyringError)> {
    for (secret, value) in connection.exposed_secrets() {
        let entry = secret.entry(connection.id);
        match store.set(&entry, &value).and_then(|()| store.get(&entry)) {
            Ok(Some(stored)) if stored.expose_secret() == value.expose_secret() => connection.hide(secret),
            Ok(_) => return Err((secret, KeyringError("The keyring did not keep a new entry".to_owned()))),
            Err(error) => return Err((secret, error)),
        }
    }
    Ok(())
}
