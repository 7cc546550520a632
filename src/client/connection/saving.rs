//! Storing and removing a connection and its secrets.

use std::collections::BTreeSet;

use uuid::Uuid;

use super::secrets::{KeyringError, Secret, SecretStore, Secrets};
use super::{MaskRule, SavedConnections};
use crate::common::files::Home;

pub fn store_secrets(store: &dyn SecretStore, id: Uuid, secrets: &Secrets) -> Result<(), KeyringError> {
    secrets.iter().try_for_each(|(secret, value)| store.set(&secret.entry(id), value))
}

/// Tries to remove every secret, and returns a warning if some may be left.
pub fn remove_secrets(store: &dyn SecretStore, id: Uuid, secrets: &BTreeSet<Secret>) -> Option<String> {
    let failure = secrets.iter().filter_map(|secret| store.remove(&secret.entry(id)).err()).last()?;
    Some(format!("{failure}, so the password may still be in the keyring, under the name hubdeck."))
}

pub fn change_connections(
    home: &Home,
    change: impl FnOnce(&mut SavedConnections),
) -> Result<SavedConnections, String> {
    SavedConnections::document(home).update(change).map_err(|error| error.to_string())
}

/// Changes only the rules, so that an edit of the connection from elsewhere is not lost.
pub fn save_mask_rules(
    home: &Home,
    id: Uuid,
    change: impl FnOnce(&mut Vec<MaskRule>),
) -> Result<SavedConnections, String> {
    let saved = change_connections(home, |saved| {
        if let Some(connection) = saved.connections.iter_mut().find(|connection| connection.id == id) {
            change(&mut connection.masking);
        }
    })?;
    let exists = saved.connections.iter().any(|connection| connection.id == id);
    exists
        .then_some(saved)
        .ok_or_else(|| "The connection has been removed, so the rules were not saved.".to_owned())
}
