//! Binding every listener, before anything is served.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use tokio::net::{TcpListener, TcpSocket};

use super::SandboxError;
use crate::common::control::{Forwarded, SandboxSettings};
use crate::server::broker::Nodes;

const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

/// One port, on one address or more.
pub struct Bound {
    pub sockets: Vec<TcpListener>,
    address: SocketAddr,
    pub advertised_port: u16,
}

/// The Kafka listeners have an entry for each broker. A listener that is empty or `None` is turned off.
pub struct Sockets {
    pub plain: Vec<Bound>,
    /// Each with the host that its clients are told.
    pub forwarded: Vec<(Bound, String)>,
    pub console: Vec<Bound>,
    pub control: Bound,
    pub secure: Vec<Bound>,
    pub containers: Vec<Bound>,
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
        let (mut plain, mut forwarded) = (bind("--port", settings.bind, None, settings.port)?, Vec::new());
        for Forwarded { port, host, advertised_port } in settings.forwarded.iter().cloned() {
            if port == settings.port {
                plain.advertised_port = advertised_port;
            } else {
                forwarded.push((
                    Bound { advertised_port, ..bind("--listener", settings.bind, None, port)? },
                    host,
                ));
            }
        }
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
        let mut sockets = Self {
            plain: vec![plain],
            forwarded,
            containers: containers.transpose()?.into_iter().flatten().collect(),
            secure: Vec::from_iter(optional(
                "SASL_SSL",
                "--tls-port",
                secure_ip,
                settings.tls_port,
                SandboxSettings::TLS_PORT,
            )?),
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
            console: vec![bind("--port", LOOPBACK, None, 0)?],
            control: bind("--port", LOOPBACK, None, 0)?,
            notices,
        };
        sockets.add_further_brokers(settings)?;
        Ok(sockets)
    }

    /// A broker takes its usual port if that is free. Clients find any other port through the metadata.
    fn add_further_brokers(&mut self, settings: &SandboxSettings) -> Result<(), SandboxError> {
        let total = Nodes::total(settings.brokers);
        // Message Hub's applications come over TLS, and must be able to forward the ports of all its brokers.
        let listeners = [
            (&mut self.plain, settings.bind, None, settings.brokers),
            (&mut self.secure, settings.tls_bind.unwrap_or(settings.bind), settings.containers, total),
            (&mut self.containers, settings.containers.unwrap_or(LOOPBACK), None, settings.brokers),
            (&mut self.console, LOOPBACK, None, 0),
        ];
        for (bounds, ip, also, last_usual) in listeners {
            let Some(first) = bounds.first().map(Bound::port) else { continue };
            for id in 2..=total {
                let usual = first.checked_add(SandboxSettings::PORT_STEP * (id - 1) as u16);
                let usual = usual.filter(|_| settings.port != 0 && id <= last_usual);
                let bound =
                    bind("--port", ip, also, usual.unwrap_or(0)).or_else(|_| bind("--port", ip, also, 0))?;
                if let Some(usual) = usual.filter(|usual| *usual != bound.port()) {
                    self.notices.push(format!(
                        "Broker {id} listens on port {}, because port {usual} is in use.",
                        bound.port()
                    ));
                }
                bounds.push(bound);
            }
        }
        Ok(())
    }
}

fn bind(flag: &'static str, ip: IpAddr, also: Option<IpAddr>, port: u16) -> Result<Bound, SandboxError> {
    let (ip, also) = match also.filter(|also| *also != ip && !ip.is_unspecified()) {
        Some(everywhere) if everywhere.is_unspecified() => (everywhere, None),
        also => (ip, also),
    };
    let open = |address: SocketAddr| {
        let opened = listen(address).and_then(|socket| Ok((socket.local_addr()?, socket)));
        opened.map_err(|error| match error.kind() {
            io::ErrorKind::AddrInUse => SandboxError::PortBusy { address, flag },
            _ => SandboxError::Listen { address, source: error },
        })
    };
    let (address, first) = open((ip, port).into())?;
    let second = also.map(|ip| open((ip, address.port()).into())).transpose()?;
    Ok(Bound {
        sockets: [first].into_iter().chain(second.map(|(_, socket)| socket)).collect(),
        address,
        advertised_port: address.port(),
    })
}

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    const BACKLOG: u32 = 1024;
    reserve(address)?.listen(BACKLOG)
}

pub fn reserve(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // For a restart at once. On Windows the same option would let two programs share a port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    Ok(socket)
}
