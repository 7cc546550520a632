//! All that it takes to reach a cluster.

use secrecy::{ExposeSecret, SecretString};

use super::{ClusterError, Trouble};
use crate::connections::{Address, Connection, Secret, SecretStore, Secrets, parse_addresses, public_url};

/// `Debug` leaves the secrets out.
#[derive(Debug, Clone, Default)]
pub struct Access {
    pub connection: Connection,
    pub password: SecretString,
    /// Those besides the password.
    pub secrets: Secrets,
    /// If set, any other cluster that answers at the address is refused.
    pub cluster_id: Option<String>,
}

impl Access {
    pub fn new(connection: Connection, mut secrets: Secrets) -> Self {
        let password = secrets.remove(&Secret::Password).unwrap_or_default();
        Self { connection, password, secrets, cluster_id: None }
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
            let label = secret.label();
            let reason = match store.get(&secret.entry(connection.id)) {
                Ok(Some(value)) => {
                    known.insert(secret, value);
                    continue;
                }
                Ok(None) => format!("The keyring has no {label} for this cluster"),
                Err(error) => format!("{error}, so no {label} is stored"),
            };
            return Err(ClusterError::new(Trouble::NoPassword, format!("{reason}. {}", secret.request())));
        }
        Ok(Self::new(connection, known))
    }

    /// Empty if there is none.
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

    /// With the part that the keyring holds, so no message may repeat it.
    pub(super) fn whole_url<'a>(&'a self, saved: &'a str, secret: &Secret) -> &'a str {
        Some(self.secret(secret)).filter(|whole| public_url(whole) == saved).unwrap_or(saved)
    }

    pub(super) fn check_writable(&self) -> Result<(), ClusterError> {
        match self.connection.is_read_only {
            true => Err(ClusterError::new(
                Trouble::ReadOnly,
                format!(
                    "The connection {} is read-only, so nothing was changed. Turn that off in its settings first.",
                    self.connection.name
                ),
            )),
            false => Ok(()),
        }
    }

    /// Where to open the socket for a broker that goes by this address.
    pub(super) fn route_to(&self, address: &Address) -> Address {
        let mapped = self.connection.address_map.get(&address.to_string());
        mapped.and_then(|route| parse_addresses(route).ok()?.pop()).unwrap_or_else(|| address.clone())
    }
}
