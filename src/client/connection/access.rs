//! Everything that is needed to connect to a cluster.

use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};

use super::Connection;
use super::address::{Address, parse_addresses};
use super::masking::PseudonymKey;
use super::production::Unlocks;
use super::secrets::{Secret, SecretStore, Secrets};
use super::urls::public_url;
use crate::client::error::{ClusterError, ErrorCause, ErrorKind};
use crate::common::control::{SpaceStatus, Status};

/// `Debug` leaves the secrets out.
#[derive(Debug, Clone, Default)]
pub struct Access {
    pub connection: Connection,
    pub password: SecretString,
    /// The secrets other than the password.
    pub secrets: Secrets,
    /// If set, any other cluster that answers at the address is refused.
    pub cluster_id: Option<String>,
    pub capabilities: Capabilities,
    /// For the connection's masking rules. Without it, they redact.
    pub pseudonym_key: Option<PseudonymKey>,
    pub unlocks: Arc<Unlocks>,
}

/// What a cluster offers. Screens and commands ask this, and not which kind of cluster it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Capabilities {
    /// Partitions have a leader and replicas on several brokers.
    pub has_replicas: bool,
    /// Some brokers lead only in place of one that is down.
    pub has_spare_brokers: bool,
    /// ACLs can hide topics from a login.
    pub may_hide_topics: bool,
    /// The cluster runs on this computer for one user, so frequent polling and tailing do no harm.
    pub is_local: bool,
    /// The cluster tells the window when its topics change, and every request sees a change at once.
    pub announces_changes: bool,
}

impl Capabilities {
    pub const KAFKA: Self = Self {
        has_replicas: true,
        has_spare_brokers: false,
        may_hide_topics: true,
        is_local: false,
        announces_changes: false,
    };
    pub const SANDBOX: Self = Self {
        has_replicas: false,
        has_spare_brokers: false,
        may_hide_topics: false,
        is_local: true,
        announces_changes: true,
    };

    pub fn of_space(status: &Status, space: &SpaceStatus) -> Self {
        let brokers = status.brokers_of(space).len() as i32;
        Self {
            has_replicas: brokers > 1,
            has_spare_brokers: brokers > status.settings.brokers,
            ..Self::SANDBOX
        }
    }
}

impl Default for Capabilities {
    fn default() -> Self {
        Self::KAFKA
    }
}

impl Access {
    pub fn new(connection: Connection, mut secrets: Secrets) -> Self {
        let password = secrets.remove(&Secret::Password).unwrap_or_default();
        Self { connection, password, secrets, ..Self::default() }
    }

    /// Asks the keyring, which blocks, for each secret that is not `known`.
    pub fn unlock(
        connection: Connection,
        mut known: Secrets,
        store: &dyn SecretStore,
    ) -> Result<Self, ClusterError> {
        let needed = connection.secrets_needed();
        known.retain(|secret, _| needed.contains(secret));
        for secret in needed {
            if known.contains_key(&secret) {
                continue;
            }
            let (label, keyring_entry) = (secret.label(), secret.entry(connection.id));
            let reason = match store.get(&keyring_entry) {
                Ok(Some(value)) => {
                    known.insert(secret, value);
                    continue;
                }
                Ok(None) => format!("The keyring has no {label} for this cluster"),
                Err(error) => format!("{error}, so no {label} is stored"),
            };
            let error =
                ClusterError::new(ErrorKind::NoPassword, format!("{reason}. Enter the {label} again."));
            return Err(error.caused_by(ErrorCause::MissingSecret { keyring_entry }));
        }
        Ok(Self {
            pseudonym_key: PseudonymKey::for_rules(&connection.masking, store)?,
            ..Self::new(connection, known)
        })
    }

    /// Empty if the connection has no such secret.
    pub fn secret(&self, secret: &Secret) -> &str {
        match secret {
            Secret::Password => self.password.expose_secret(),
            other => self.secrets.get(other).map_or("", ExposeSecret::expose_secret),
        }
    }

    /// Empty if tokens come from an endpoint.
    pub fn token_command(&self) -> &str {
        match self.secret(&Secret::TokenCommand) {
            "" => &self.connection.oauth.token_command,
            stored => stored,
        }
    }

    /// The URL including its secret part from the keyring. Never put it in a message.
    pub(in crate::client) fn whole_url<'a>(&'a self, saved: &'a str, secret: &Secret) -> &'a str {
        Some(self.secret(secret)).filter(|whole| public_url(whole) == saved).unwrap_or(saved)
    }

    pub(in crate::client) fn check_writable(&self) -> Result<(), ClusterError> {
        if !self.connection.is_read_only {
            return self.unlocks.check_writable(&self.connection);
        }
        let name = &self.connection.name;
        let message = format!(
            "The connection {name} is read-only, so nothing was changed. To allow changes, turn off Read-only in the connection's settings."
        );
        Err(ClusterError::new(ErrorKind::ReadOnly, message))
    }

    /// Applies the address map to the address that a broker advertises.
    pub(in crate::client) fn route_to(&self, address: &Address) -> Address {
        let mapped = self.connection.address_map.get(&address.to_string());
        mapped.and_then(|route| parse_addresses(route).ok()?.pop()).unwrap_or_else(|| address.clone())
    }
}
