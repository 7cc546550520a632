//! Binding every listener, before anything is served.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use tokio::net::{TcpListener, TcpSocket};

use super::SandboxError;
use crate::common::control::SandboxSettings;

const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

/// One port, on one address or more.
pub struct Bound {
    pub sockets: Vec<TcpListener>,
    address: SocketAddr,
}

/// A listener that is `None` is turned off.
pub struct Sockets {
    pub plain: Bound,
    pub console: Bound,
    pub control: Bound,
    pub secure: Option<Bound>,
    pub containers: Option<Bound>,
    pub http: Option<Bound>,
    pub https: Option<Bound>,
    pub registry: Option<Bound>,
    pub notices: Vec<String>,
}

impl Bound {
    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// `host:port`, for a client on this machine unless a host is advertised.
    pub fn address(&self, advertised: Option<&str>) -> String {
        let local = match self.address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => LOOPBACK,
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        };
        match advertised.map_or_else(|| local.to_string(), str::to_owned) {
            host if host.contains(':') => format!("[{host}]:{}", self.port()),
            host => format!("{host}:{}", self.port()),
        }
    }
}

impl Sockets {
    /// Inside the runtime.
    pub fn bind(settings: &SandboxSettings) -> Result<Self, SandboxError> {
        let plain = bind("--port", settings.bind, None, settings.port)?;
        let mut notices = Vec::new();
        // Containers reach these too, which on Linux takes the bridge's address.
        let mut optional = |what: &str, flag: &'static str, ip: IpAddr, asked: Option<u16>, usual: u16| {
            let port = asked.unwrap_or(if settings.port == 0 { 0 } else { usual });
            match bind(flag, ip, settings.containers, port) {
                Err(SandboxError::PortBusy { .. }) if asked.is_none() => {
                    notices.push(format!(
                        "{what} is off, because port {port} is in use. Choose another port with {flag}."
                    ));
                    Ok(None)
                }
                bound => bound.map(Some),
            }
        };
        let secure_ip = settings.tls_bind.unwrap_or(settings.bind);
        let containers = settings.containers.map(|ip| {
            let what = "The listener for containers";
            optional(
                what,
                "--containers-port",
                ip,
                settings.containers_port,
                SandboxSettings::CONTAINERS_PORT,
            )
        });
        Ok(Self {
            plain,
            containers: containers.transpose()?.flatten(),
            secure: optional(
                "SASL_SSL",
                "--tls-port",
                secure_ip,
                settings.tls_port,
                SandboxSettings::TLS_PORT,
            )?,
            // Keys cross it unencrypted, so it leaves loopback for containers alone.
            http: optional(
                "Plain HTTP",
                "--http-port",
                LOOPBACK,
                settings.http_port,
                SandboxSettings::HTTP_PORT,
            )?,
            https: optional(
                "HTTPS",
                "--https-port",
                secure_ip,
                settings.https_port,
                SandboxSettings::HTTPS_PORT,
            )?,
            registry: optional(
                "The schema registry",
                "--registry-port",
                settings.bind,
                settings.registry_port,
                SandboxSettings::REGISTRY_PORT,
            )?,
            console: bind("--port", LOOPBACK, None, 0)?,
            control: bind("--port", LOOPBACK, None, 0)?,
            notices,
        })
    }
}

fn bind(flag: &'static str, ip: IpAddr, also: Option<IpAddr>, port: u16) -> Result<Bound, SandboxError> {
    let (ip, also) = match also.filter(|also| *also != ip && !ip.is_unspecified()) {
        Some(everywhere) if everywhere.is_unspecified() => (everywhere, None),
        also => (ip, also),
    };
    let (first, address) = listen(flag, (ip, port).into())?;
    let second = also.map(|ip| listen(flag, (ip, address.port()).into())).transpose()?;
    Ok(Bound { sockets: [first].into_iter().chain(second.map(|(socket, _)| socket)).collect(), address })
}

fn listen(flag: &'static str, address: SocketAddr) -> Result<(TcpListener, SocketAddr), SandboxError> {
    const BACKLOG: u32 = 1024;
    let attempt = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // For a restart at once. On Windows the same option would let two programs share a port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        let listener = socket.listen(BACKLOG)?;
        let address = listener.local_addr()?;
        Ok((listener, address))
    };
    attempt().map_err(|error: io::Error| match error.kind() {
        io::ErrorKind::AddrInUse => SandboxError::PortBusy { address, flag },
        _ => SandboxError::Listen { address, source: error },
    })
}
