//! Accepting connections, and taking each as far as its login.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use openssl::ssl::{NameType, Ssl, SslAcceptor};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::OwnedSemaphorePermit;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};
use tokio_openssl::SslStream;

use super::connection::Connection;
use super::transport::{Batching, Transport};
use super::{Advertised, CloseReason, Descriptor, Session};
use crate::common::limits::LOGIN_TIMEOUT;
use crate::common::logging::log_rarely;
use crate::common::wire::text;
use crate::server::broker::{Broker, Login};

#[derive(Clone)]
pub enum ListenerKind {
    /// No login; the default space.
    Open,
    /// SASL PLAIN without TLS, for the console on loopback.
    Console,
    /// SASL over TLS. A client that connects by one of `names` gets that name as the advertised host.
    Secure { tls: SslAcceptor, names: Arc<[String]> },
}

#[derive(Clone)]
pub struct Listener {
    pub broker: Arc<Broker>,
    pub kind: ListenerKind,
    /// `None` stands for the address that each client connected to.
    pub advertised_host: Option<String>,
    /// The broker whose listener this is.
    pub node: i32,
    /// Of every broker's listener of this kind.
    pub ports: Arc<[u16]>,
}

/// The next connection, however many attempts that takes.
pub async fn accept(socket: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match socket.accept().await {
            Ok((stream, peer)) => {
                let _ = stream.set_nodelay(true);
                return (stream, peer);
            }
            Err(error) => {
                // Usually out of descriptors, which passes only once a connection ends.
                log_rarely!(warn, "a connection could not be accepted: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

pub async fn tls_handshake<S: AsyncRead + AsyncWrite + Unpin>(
    tls: &SslAcceptor,
    stream: S,
) -> io::Result<SslStream<S>> {
    let mut stream = SslStream::new(Ssl::new(tls.context())?, stream)?;
    Pin::new(&mut stream).accept().await.map_err(|error| {
        error.into_io_error().unwrap_or_else(|error| {
            let reason = error.ssl_error().and_then(|stack| stack.errors().first()?.reason());
            let kind = reason.map_or(io::ErrorKind::UnexpectedEof, |_| io::ErrorKind::InvalidData);
            io::Error::new(kind, reason.unwrap_or("the client disconnected"))
        })
    })?;
    Ok(stream)
}

/// A child process holds a copy of the socket while it starts, so closing alone may leave the port listening.
struct Listening(TcpListener);

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = socket2::SockRef::from(&self.0).shutdown(std::net::Shutdown::Both);
    }
}

impl Listener {
    /// Until it is dropped, which also closes its connections.
    pub async fn serve(self, socket: TcpListener) {
        let (mut connections, socket) = (JoinSet::new(), Listening(socket));
        loop {
            let (stream, peer) = tokio::select! {
                accepted = accept(&socket.0) => accepted,
                Some(_) = connections.join_next() => continue,
            };
            if !matches!(self.kind, ListenerKind::Console) {
                self.broker.nodes.wait_while_hung(self.node).await;
            }
            let permit = match self.acquire_permit() {
                Ok(permit) => permit,
                Err(reason) => {
                    log_rarely!(warn, "refused {peer}: {reason}");
                    self.broker.note_close(peer, &reason);
                    continue;
                }
            };
            let listener = self.clone();
            connections.spawn(async move {
                match listener.admit(stream, peer).await {
                    Ok(()) => {}
                    Err(reason @ CloseReason::Ended) => listener.broker.note_close(peer, &reason),
                    Err(reason @ (CloseReason::Transport(_) | CloseReason::Fault)) => {
                        tracing::debug!("the connection from {peer} ended: {reason}");
                    }
                    Err(reason) => {
                        tracing::warn!("closed the connection from {peer}: {reason}");
                        listener.broker.note_close(peer, &reason);
                    }
                }
                drop(permit);
            });
        }
    }

    fn acquire_permit(&self) -> Result<(Descriptor, Option<OwnedSemaphorePermit>), CloseReason> {
        let permit = self.broker.connection_permits.clone().try_acquire_owned();
        // The console can connect even when clients cannot, so that the user can see what is wrong.
        if matches!(self.kind, ListenerKind::Console) {
            return Ok((Descriptor::for_console()?, permit.ok()));
        }
        let permit = permit.map_err(|_| CloseReason::TooManyConnections)?;
        Ok((Descriptor::for_client()?, Some(permit)))
    }

    async fn admit(&self, stream: TcpStream, peer: SocketAddr) -> Result<(), CloseReason> {
        let dialled = stream.local_addr()?;
        let host = self.advertised_host.clone().unwrap_or_else(|| dialled.ip().to_canonical().to_string());
        let mut advertised = Advertised { host: text(host), ports: self.ports.clone() };
        let deadline = Instant::now() + LOGIN_TIMEOUT;
        match &self.kind {
            ListenerKind::Open => {
                Connection::new(stream, peer).run(&self.session(self.broker.anonymous(), advertised)?).await
            }
            ListenerKind::Console => {
                self.log_in_and_run(Connection::new(stream, peer), advertised, deadline).await
            }
            ListenerKind::Secure { tls, names } => {
                let handshake = timeout_at(deadline, tls_handshake(tls, Batching::new(stream)))
                    .await
                    .map_err(|_| too_slow())?;
                let stream = handshake.map_err(explain_tls)?;
                let asked = stream.ssl().servername(NameType::HOST_NAME);
                if let Some(name) =
                    names.iter().find(|name| asked.is_some_and(|a| a.eq_ignore_ascii_case(name)))
                {
                    advertised.host = text(name);
                }
                self.log_in_and_run(Connection::new(stream, peer), advertised, deadline).await
            }
        }
    }

    fn session(&self, login: Login, advertised: Advertised) -> Result<Session, CloseReason> {
        if self.node > login.space.broker_count() {
            return Err(CloseReason::NoSuchBroker(self.node));
        }
        Ok(Session::new(self.broker.clone(), login, Some(self.node), advertised))
    }

    async fn log_in_and_run(
        &self,
        mut connection: Connection<impl Transport>,
        advertised: Advertised,
        deadline: Instant,
    ) -> Result<(), CloseReason> {
        match timeout_at(deadline, connection.log_in(&self.broker)).await.map_err(|_| too_slow())?? {
            Some(login) => connection.run(&self.session(login, advertised)?).await,
            None => Ok(()),
        }
    }
}

fn too_slow() -> CloseReason {
    CloseReason::Login(format!("the client did not log in within {} s", LOGIN_TIMEOUT.as_secs()))
}

fn explain_tls(error: io::Error) -> CloseReason {
    if error.kind() != io::ErrorKind::InvalidData {
        return error.into();
    }
    CloseReason::Login(format!(
        "TLS failed ({error}); this port needs security.protocol=SASL_SSL, TLS 1.2 or 1.3, and a client that \
         trusts the sandbox's CA"
    ))
}
