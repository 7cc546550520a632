//! A connection's Kafka Connect clusters, each with its own login and TLS stores.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::fields::typed_path;
use super::{Access, Connection, ConnectionForm, Secret, Tls};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ConnectCluster {
    /// Names its keyring entries.
    pub id: Uuid,
    pub name: String,
    /// Of any worker.
    pub url: String,
    /// With a blank user name, the password is sent as a bearer token.
    pub username: String,
    pub ca_file: Option<PathBuf>,
    pub key_store: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ConnectSecret {
    Password,
    Url,
    TrustStorePassword,
    KeyStorePassword,
}

/// One Connect cluster in the connection form.
#[derive(Clone, Default, PartialEq)]
pub struct ConnectForm {
    pub settings: ConnectCluster,
    pub ca_file: String,
    pub key_store: String,
    pub key_file: String,
}

impl ConnectCluster {
    pub fn at(url: &str) -> Self {
        Self { id: Uuid::new_v4(), name: "connect".to_owned(), url: url.to_owned(), ..Self::default() }
    }

    pub fn secret(&self, part: ConnectSecret) -> Secret {
        Secret::Connect(self.id, part)
    }
}

impl ConnectForm {
    pub fn of(settings: &ConnectCluster) -> Self {
        let paths = [&settings.ca_file, &settings.key_store, &settings.key_file];
        let [ca_file, key_store, key_file] =
            paths.map(|path| path.as_ref().map(|path| path.display().to_string()).unwrap_or_default());
        Self { settings: settings.clone(), ca_file, key_store, key_file }
    }

    pub fn uses_tls(&self) -> bool {
        self.settings.url.trim().starts_with("https:")
    }
}

impl ConnectionForm {
    pub fn checked_connect_name(&self, index: usize) -> Result<String, String> {
        let name = self.connect[index].settings.name.trim();
        match self.connect[..index].iter().any(|other| other.settings.name.trim().eq_ignore_ascii_case(name))
        {
            true => Err(format!("Another Connect cluster is named {name}")),
            false if name.is_empty() || name.contains('/') => Err("Enter a name without a slash".to_owned()),
            false => Ok(name.to_owned()),
        }
    }

    pub fn checked_connect_url(&self, index: usize) -> Result<String, String> {
        let settings = &self.connect[index].settings;
        self.checked_url(&settings.url, settings.secret(ConnectSecret::Url))
    }

    /// Those without an address are left out.
    pub fn checked_connect(&self) -> Result<Vec<ConnectCluster>, String> {
        let checked = |(index, form): (usize, &ConnectForm)| {
            let path = |text: &str| typed_path(text, None).filter(|_| form.uses_tls());
            Ok(ConnectCluster {
                id: form.settings.id,
                name: self.checked_connect_name(index)?,
                url: self.checked_connect_url(index)?,
                username: form.settings.username.trim().to_owned(),
                ca_file: path(&form.ca_file),
                key_store: path(&form.key_store),
                key_file: path(&form.key_file),
            })
        };
        self.connect
            .iter()
            .enumerate()
            .filter(|(_, form)| !form.settings.url.trim().is_empty())
            .map(checked)
            .collect()
    }

    /// Each secret of a Connect cluster, and whether these settings use it.
    pub(super) fn connect_secrets(&self, connect: &ConnectCluster) -> [(Secret, bool); 4] {
        [
            (ConnectSecret::Password, true),
            (ConnectSecret::Url, self.is_stored_url(&connect.url, &connect.secret(ConnectSecret::Url))),
            (ConnectSecret::TrustStorePassword, connect.ca_file.is_some()),
            (ConnectSecret::KeyStorePassword, connect.key_store.is_some()),
        ]
        .map(|(part, is_used)| (connect.secret(part), is_used))
    }
}

impl Access {
    /// The Connect cluster's stores in the places of the brokers', so that the same code loads them.
    pub(in crate::client) fn for_connect(&self, connect: &ConnectCluster) -> Self {
        let tls = Tls {
            key_store: connect.key_store.clone(),
            key_file: connect.key_file.clone(),
            ..Tls::default()
        };
        let connection = Connection {
            ca_file: connect.ca_file.clone(),
            tls,
            timeouts: self.connection.timeouts,
            ..Connection::default()
        };
        let places = [
            (Secret::Password, ConnectSecret::Password),
            (Secret::TrustStorePassword, ConnectSecret::TrustStorePassword),
            (Secret::KeyStorePassword, ConnectSecret::KeyStorePassword),
        ];
        Self::new(
            connection,
            places.map(|(place, part)| (place, self.secret(&connect.secret(part)).into())).into(),
        )
    }
}
