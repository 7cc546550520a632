//! A connection's schema registry, with its own login and TLS stores.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::access::Access;
use super::secrets::Secret;
use super::{Connection, OAuth, Tls};

/// The password, the token or the client secret is [`Secret::RegistryPassword`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Registry {
    pub url: String,
    pub login: RegistryLogin,
    /// With OAuth, the client id.
    pub username: String,
    pub token_url: String,
    pub scope: String,
    /// Confluent Cloud needs these two beside a token.
    pub logical_cluster: String,
    pub identity_pool: String,
    /// Without a CA, the registry is trusted through the brokers' CA and the system's certificates.
    pub ca_file: Option<PathBuf>,
    /// Only the stores in it are used. Without a client certificate, the one for the brokers is presented.
    pub tls: Tls,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RegistryLogin {
    /// With a blank user name, there is no login.
    #[default]
    Basic,
    Token,
    OAuth,
}

/// Each secret of a TLS store, and the registry's counterpart.
pub(super) const STORE_SECRETS: [(Secret, Secret); 4] = [
    (Secret::TrustStorePassword, Secret::RegistryTrustStorePassword),
    (Secret::KeyStorePassword, Secret::RegistryKeyStorePassword),
    (Secret::KeyPassword, Secret::RegistryKeyPassword),
    (Secret::Key, Secret::RegistryKey),
];

impl Registry {
    pub fn at(url: &str) -> Self {
        Self { url: url.to_owned(), ..Self::default() }
    }

    pub fn has_ca(&self) -> bool {
        self.ca_file.is_some() || !self.tls.ca_pem.is_empty()
    }

    pub fn has_login(&self) -> bool {
        self.login != RegistryLogin::Basic || !self.username.is_empty()
    }
}

impl Access {
    /// The registry's stores and OAuth client in the places of the brokers', so that the same code loads the
    /// certificates and fetches the tokens.
    pub(in crate::client) fn for_registry(&self) -> Self {
        let registry = self.connection.registry.clone().unwrap_or_default();
        let (has_ca, has_identity) = (registry.has_ca(), registry.tls.has_identity());
        let brokers = &self.connection;
        let (ca_file, ca_pem) = if has_ca {
            (&registry.ca_file, &registry.tls.ca_pem)
        } else {
            (&brokers.ca_file, &brokers.tls.ca_pem)
        };
        let identity = if has_identity { &registry.tls } else { &brokers.tls };
        let connection = Connection {
            ca_file: ca_file.clone(),
            tls: Tls { ca_pem: ca_pem.clone(), ..identity.clone() },
            timeouts: brokers.timeouts,
            username: registry.username,
            oauth: OAuth { token_url: registry.token_url, scope: registry.scope, ..OAuth::default() },
            ..Connection::default()
        };
        let stores = STORE_SECRETS.map(|(usual, own)| {
            let is_own = if usual == Secret::TrustStorePassword { has_ca } else { has_identity };
            (usual.clone(), if is_own { own } else { usual })
        });
        let login =
            [(Secret::Password, Secret::RegistryPassword), (Secret::TokenUrl, Secret::RegistryTokenUrl)];
        let secrets =
            stores.into_iter().chain(login).map(|(place, source)| (place, self.secret(&source).into()));
        Self::new(connection, secrets.collect())
    }
}
