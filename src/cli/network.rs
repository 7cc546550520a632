//! The options for a tunnel and for time-outs.

use super::Failure;
use crate::client::connection::{Connection, JumpHost, Secret, Secrets, SocksProxy, Timeouts, Tunnel};

const PROXY_PASSWORD: &str = "HUBDECK_PROXY_PASSWORD";

#[derive(Debug, Clone, Default, PartialEq, clap::Args)]
pub struct NetworkOptions {
    /// Reach the cluster through this SSH jump host, using your ssh config, agent and known hosts
    #[arg(long, value_name = "[USER@]HOST[:PORT]", global = true)]
    ssh: Option<String>,
    /// Reach the cluster through this SOCKS5 proxy. A user's password comes from HUBDECK_PROXY_PASSWORD
    #[arg(long, value_name = "[USER@]HOST:PORT", global = true, conflicts_with = "ssh")]
    socks: Option<String>,
    /// How long to wait for a broker to accept a connection and a login [default: 7s]
    #[arg(long, value_name = "DURATION", global = true, value_parser = Timeouts::parse)]
    connect_timeout: Option<u32>,
    /// How long to wait for the answer to a request [default: 8s]
    #[arg(long, value_name = "DURATION", global = true, value_parser = Timeouts::parse)]
    request_timeout: Option<u32>,
}

impl NetworkOptions {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Replaces the connection's own settings with those that were given.
    pub fn apply(&self, connection: &mut Connection, secrets: &mut Secrets) -> Result<(), Failure> {
        let timeouts = &mut connection.timeouts;
        timeouts.connect_ms = self.connect_timeout.or(timeouts.connect_ms);
        timeouts.request_ms = self.request_timeout.or(timeouts.request_ms);
        // Not left to clap, whose message would repeat a password that was typed into the address.
        let tunnel = match (&self.ssh, &self.socks) {
            (Some(host), _) => Tunnel::Ssh(JumpHost::parse(host)?),
            (_, Some(proxy)) => Tunnel::Socks(SocksProxy::parse(proxy)?),
            (None, None) => return Ok(()),
        };
        // The saved password is for another proxy.
        connection.secrets.remove(&Secret::ProxyPassword);
        if tunnel.needs_password() {
            let password = std::env::var(PROXY_PASSWORD).map_err(|_| {
                format!("put the proxy's password in the environment variable {PROXY_PASSWORD}")
            })?;
            connection.secrets.insert(Secret::ProxyPassword);
            secrets.insert(Secret::ProxyPassword, password.into());
        }
        connection.tunnel = Some(tunnel);
        Ok(())
    }
}
