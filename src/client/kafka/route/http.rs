//! Lets the HTTP client open its connections through a tunnel.

use std::fmt;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Instant;

use ureq::config::{Config, ConfigBuilder};
use ureq::http::Uri;
use ureq::typestate::AgentScope;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, DefaultConnector, LazyBuffers, NextTimeout, Transport,
};

use super::Route;
use super::https::TlsConnector;
use crate::client::connection::Address;
use crate::client::kafka::direct::transport::is_quiet;
use crate::common::limits::SSH_LOGIN_TIMEOUT;

impl Route {
    /// An agent that takes this route, with the connection's time-outs.
    pub fn http_agent(self: &Arc<Self>, config: ConfigBuilder<AgentScope>, tls: TlsConnector) -> ureq::Agent {
        let timeouts = self.access.connection.timeouts;
        let request = Some(timeouts.request());
        if self.tunnel().is_none() {
            let connector = DefaultConnector::default().chain(tls);
            return ureq::Agent::with_parts(
                config.timeout_global(request).build(),
                connector,
                DefaultResolver::default(),
            );
        }
        // Each phase has its own limit, so that the time that ssh takes to log in does not count.
        let config = (config.proxy(None))
            .timeout_connect(Some(timeouts.connect() * 2 + SSH_LOGIN_TIMEOUT))
            .timeout_send_request(request)
            .timeout_send_body(request)
            .timeout_recv_response(request)
            .timeout_recv_body(request);
        let connector = TunnelConnector(self.clone()).chain(tls);
        ureq::Agent::with_parts(config.build(), connector, FarEndResolver)
    }
}

/// An IPv6 address loses its brackets.
pub(super) fn host_of(uri: &Uri) -> &str {
    uri.host().unwrap_or_default().trim_matches(['[', ']'])
}

/// Looks up nothing, because the name goes through the tunnel as it is.
#[derive(Debug)]
struct FarEndResolver;

impl Resolver for FarEndResolver {
    fn resolve(&self, _: &Uri, _: &Config, _: NextTimeout) -> Result<ResolvedSocketAddrs, ureq::Error> {
        Ok(self.empty())
    }
}

struct TunnelConnector(Arc<Route>);

impl fmt::Debug for TunnelConnector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.tunnel().fmt(formatter)
    }
}

impl Connector for TunnelConnector {
    type Out = TunnelSocket;

    fn connect(
        &self,
        details: &ConnectionDetails,
        _: Option<()>,
    ) -> Result<Option<TunnelSocket>, ureq::Error> {
        let (route, uri, config) = (&self.0, details.uri, details.config);
        let address = Address {
            host: host_of(uri).to_owned(),
            port: uri.port_u16().unwrap_or(if details.needs_tls() { 443 } else { 80 }),
        };
        let socket = route.prepare().and_then(|()| {
            route.connect(&address, Instant::now() + route.access.connection.timeouts.connect(), || {})
        });
        Ok(Some(TunnelSocket {
            socket: socket.map_err(|error| ureq::Error::Other(Box::new(error)))?,
            buffers: LazyBuffers::new(config.input_buffer_size(), config.output_buffer_size()),
        }))
    }
}

#[derive(Debug)]
struct TunnelSocket {
    socket: TcpStream,
    buffers: LazyBuffers,
}

fn failure(error: io::Error, timeout: NextTimeout) -> ureq::Error {
    match error.kind() {
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => ureq::Error::Timeout(timeout.reason),
        _ => error.into(),
    }
}

// macOS refuses to set a time-out once the other end has closed the socket, although the response is still
// there to be read. The socket then keeps its last time-out.
impl Transport for TunnelSocket {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        let _ = self.socket.set_write_timeout(timeout.not_zero().map(|left| *left));
        self.socket.write_all(&self.buffers.output()[..amount]).map_err(|error| failure(error, timeout))
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        if timeout.after.is_zero() {
            return Err(ureq::Error::Timeout(timeout.reason));
        }
        let _ = self.socket.set_read_timeout(timeout.not_zero().map(|left| *left));
        let amount = loop {
            match self.socket.read(self.buffers.input_append_buf()) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                read => break read.map_err(|error| failure(error, timeout))?,
            }
        };
        self.buffers.input_appended(amount);
        Ok(amount > 0)
    }

    fn is_open(&mut self) -> bool {
        is_quiet(&self.socket)
    }
}
