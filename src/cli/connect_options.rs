//! The options that name a Kafka Connect cluster.

use std::path::PathBuf;

use super::{Failure, usage_error};
use crate::client::connection::{ConnectCluster, ConnectSecret, Connection, Secrets, check_url, public_url};
use crate::client::kafka::Cluster;

const PASSWORD: &str = "HUBDECK_CONNECT_PASSWORD";
const STORE_PASSWORD: &str = "HUBDECK_CONNECT_STORE_PASSWORD";

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Kafka Connect")]
pub struct ConnectOptions {
    /// A worker's address, or the name of one of the connection's Connect clusters
    #[arg(long, value_name = "URL|NAME", global = true)]
    connect: Option<String>,
    /// The user for the worker. The password, or without a user a bearer token, comes from HUBDECK_CONNECT_PASSWORD
    #[arg(long, value_name = "NAME", global = true, requires = "connect")]
    connect_user: Option<String>,
    /// The certificates to trust for the worker
    #[arg(long, value_name = "FILE", global = true, requires = "connect")]
    connect_ca: Option<PathBuf>,
    /// A client certificate with its key. The stores' password comes from HUBDECK_CONNECT_STORE_PASSWORD
    #[arg(long, value_name = "FILE", global = true, requires = "connect")]
    connect_key_store: Option<PathBuf>,
}

impl ConnectOptions {
    fn url(&self) -> Option<&str> {
        self.connect.as_deref().filter(|given| given.contains("://"))
    }

    /// Replaces the connection's Connect clusters with the worker that was given, if one was.
    pub fn apply(&self, connection: &mut Connection, secrets: &mut Secrets) -> Result<(), Failure> {
        let Some(url) = self.url() else {
            let is_saved =
                |name: &str| connection.connect.iter().any(|connect| connect.name.eq_ignore_ascii_case(name));
            if !self.connect.as_deref().is_none_or(is_saved) {
                usage_error(
                    "--connect takes an address that starts with http:// or https://, or the name of one of the connection's Connect clusters",
                );
            }
            return Ok(());
        };
        let [ca_file, key_store] = [&self.connect_ca, &self.connect_key_store]
            .map(|path| path.as_ref().map(std::path::absolute).transpose());
        let url = check_url(url).unwrap_or_else(|problem| usage_error(&format!("--connect: {problem}")));
        let username = self.connect_user.clone().unwrap_or_default();
        let connect =
            ConnectCluster { username, ca_file: ca_file?, key_store: key_store?, ..ConnectCluster::at(&url) };
        let given = [
            (PASSWORD, ConnectSecret::Password),
            (STORE_PASSWORD, ConnectSecret::TrustStorePassword),
            (STORE_PASSWORD, ConnectSecret::KeyStorePassword),
        ];
        secrets.extend(given.into_iter().filter_map(|(variable, part)| {
            Some((connect.secret(part), std::env::var(variable).ok()?.into()))
        }));
        if self.connect_user.is_some() && !secrets.contains_key(&connect.secret(ConnectSecret::Password)) {
            return Err(
                format!("--connect-user needs its password in the environment variable {PASSWORD}").into()
            );
        }
        connection.connect = vec![connect];
        Ok(())
    }

    pub fn added_to(&self, cluster: Cluster) -> Result<Cluster, Failure> {
        let mut access = cluster.access().clone();
        self.apply(&mut access.connection, &mut access.secrets)?;
        match (self.url(), &self.connect) {
            // So that a suggested command can name it.
            (Some(url), _) => access.connection.connect[0].name = public_url(url),
            (None, Some(name)) => {
                access.connection.connect.retain(|connect| connect.name.eq_ignore_ascii_case(name))
            }
            (None, None) => return Ok(cluster),
        }
        Ok(Cluster::new(access))
    }
}
