//! How a connection's sockets reach their hosts: directly, through a SOCKS5 proxy, or through an SSH jump
//! host. The brokers and every HTTP server of a connection take the same route.

mod http;
mod https;
mod socks;
mod ssh;
mod tether;

use std::net::TcpStream;
use std::sync::Arc;
use std::time::Instant;

pub use https::{SetUpFailure, TlsConnector};
#[cfg(any(test, fuzzing))]
pub use socks::read_proxy_reply;

use super::direct::transport;
use super::session::LoginGate;
use crate::client::connection::{Access, Address, Secret, SocksProxy, Tunnel};
use crate::client::error::{ClusterError, ErrorKind};
use socks::SocksError;
use ssh::SshTunnel;

pub struct Route {
    access: Arc<Access>,
    ssh: SshTunnel,
    proxy_login: LoginGate,
}

impl Route {
    pub fn new(access: Arc<Access>) -> Self {
        let has_account = access.connection.tunnel.as_ref().is_some_and(Tunnel::needs_password);
        let proxy_login = if has_account { LoginGate::default() } else { LoginGate::always_open() };
        Self { access, ssh: SshTunnel::default(), proxy_login }
    }

    pub fn tunnel(&self) -> Option<&Tunnel> {
        self.access.connection.tunnel.as_ref()
    }

    /// Starts ssh if it is needed and is not running. Call this before setting a deadline, because ssh may
    /// wait for the user to touch a key.
    pub fn prepare(&self) -> Result<(), ClusterError> {
        if let Some(Tunnel::Ssh(host)) = self.tunnel() {
            self.ssh.ensure_running(host, self.access.connection.timeouts)?;
        }
        Ok(())
    }

    /// Reaches the jump host or the proxy, and logs in.
    pub fn check(&self) -> Result<(), ClusterError> {
        match self.tunnel() {
            Some(Tunnel::Socks(proxy)) => {
                self.enter_proxy(proxy, Instant::now() + self.access.connection.timeouts.connect()).map(drop)
            }
            _ => self.prepare(),
        }
    }

    /// Allows another attempt at once, when the user asks for it.
    pub fn allow_retry(&self) {
        self.ssh.allow_retry();
        self.proxy_login.reset();
    }

    /// With a tunnel, the name is resolved at the far end, and `on_resolved` is not called.
    pub fn connect(
        &self,
        address: &Address,
        deadline: Instant,
        on_resolved: impl FnOnce(),
    ) -> Result<TcpStream, ClusterError> {
        let (tunnel, outcome) = match self.tunnel() {
            None => {
                let candidates = transport::resolve(address)?;
                on_resolved();
                return transport::connect(address, &candidates, deadline);
            }
            Some(tunnel @ Tunnel::Ssh(host)) => {
                let ssh = self.ssh.ensure_running(host, self.access.connection.timeouts)?;
                (tunnel, ssh.connect(address, deadline))
            }
            Some(tunnel @ Tunnel::Socks(proxy)) => {
                let mut socket = self.enter_proxy(proxy, deadline)?;
                let opened = socks::request_connection(&mut socket, address);
                (tunnel, opened.map(|()| socket).map_err(|error| error.to_string()))
            }
        };
        outcome.map_err(|reason| {
            ClusterError::unreachable(format!(
                "{address} cannot be reached through {tunnel} ({reason}). Check that the address is right as seen from there."
            ))
        })
    }

    fn enter_proxy(&self, proxy: &SocksProxy, deadline: Instant) -> Result<TcpStream, ClusterError> {
        let SocksProxy { address, username } = proxy;
        let unreachable = |reason: &str| {
            ClusterError::unreachable(format!(
                "The proxy {address} cannot be used ({reason}). Check its address, and that it is running."
            ))
        };
        let candidates = transport::resolve(address).map_err(|_| unreachable("its name was not found"))?;
        let mut socket = transport::connect(address, &candidates, deadline)
            .map_err(|_| unreachable("it does not accept connections"))?;
        let login = (!username.is_empty()).then(|| (&**username, self.access.secret(&Secret::ProxyPassword)));
        let refused =
            |problem: String| ClusterError::new(ErrorKind::Login, format!("The proxy {address} {problem}."));
        self.proxy_login.attempt(deadline, || {
            socks::greet(&mut socket, login).map_err(|error| match error {
                SocksError::NoCommonLogin if login.is_none() => {
                    refused("requires a login. Enter its user name and password".to_owned())
                }
                SocksError::LoginRejected => {
                    refused(format!("rejected the user name {username} or its password"))
                }
                other => unreachable(&other.to_string()),
            })
        })?;
        Ok(socket)
    }
}
