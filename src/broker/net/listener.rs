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
use tokio::time::{Instant, timeout_at};
use tokio_openssl::SslStream;

use super::connection::Connection;
use super::transport::{Batching, Transport};
use super::{Descriptor, Endpoint, Hangup, Session};
use crate::broker::Broker;
use crate::limits::LOGIN_TIMEOUT;
use crate::logging::log_rarely;
use crate::wire::text;

#[derive(Clone)]
pub enum Door {
    /// No login; the default space.
    Open,
    /// SASL PLAIN without TLS, for the console on loopback.
    Console,
    /// SASL PLAIN over TLS. A client that dials one of `names` is told to keep to that name.
    Secure { tls: SslAcceptor, names: Arc<[String]> },
}

#[derive(Clone)]
pub struct Listener {
    pub broker: Arc<Broker>,
    pub door: Door,
    /// `None` stands for the address that each client connected to.
    pub advertised_host: Option<String>,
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

pub async fn shake_hands<S: AsyncRead + AsyncWrite + Unpin>(
    tls: &SslAcceptor,
    stream: S,
) -> io::Result<SslStream<S>> {
    let mut stream = SslStream::new(Ssl::new(tls.context())?, stream)?;
    Pin::new(&mut stream).accept().await.map_err(|error| {
        error.into_io_error().unwrap_or_else(|error| {
            let reason = error.ssl_error().and_then(|stack| stack.errors().first()?.reason());
            let kind = reason.map_or(io::ErrorKind::UnexpectedEof, |_| io::ErrorKind::InvalidData);
            io::Error::new(kind, reason.unwrap_or("the client left"))
        })
    })?;
    Ok(stream)
}

impl Listener {
    /// Until the runtime stops.
    pub async fn serve(self, socket: TcpListener) {
        loop {
            let (stream, peer) = accept(&socket).await;
            let place = match self.take_place() {
                Ok(place) => place,
                Err(reason) => {
                    log_rarely!(warn, "refused {peer}: {reason}");
                    self.broker.note_hangup(peer, &reason);
                    continue;
                }
            };
            let listener = self.clone();
            tokio::spawn(async move {
                match listener.admit(stream, peer).await {
                    Ok(()) => {}
                    Err(reason @ Hangup::Ended) => listener.broker.note_hangup(peer, &reason),
                    Err(reason @ (Hangup::Transport(_) | Hangup::Fault)) => {
                        tracing::debug!("the connection from {peer} ended: {reason}");
                    }
                    Err(reason) => {
                        tracing::warn!("closed the connection from {peer}: {reason}");
                        listener.broker.note_hangup(peer, &reason);
                    }
                }
                drop(place);
            });
        }
    }

    fn take_place(&self) -> Result<(Descriptor, Option<OwnedSemaphorePermit>), Hangup> {
        let place = self.broker.connection_places.clone().try_acquire_owned();
        // The console gets in when clients do not, since it is how one sees what is going on.
        if matches!(self.door, Door::Console) {
            return Ok((Descriptor::for_console()?, place.ok()));
        }
        let place = place.map_err(|_| Hangup::Crowded)?;
        Ok((Descriptor::for_client()?, Some(place)))
    }

    async fn admit(&self, stream: TcpStream, peer: SocketAddr) -> Result<(), Hangup> {
        let dialled = stream.local_addr()?;
        let host = self.advertised_host.clone().unwrap_or_else(|| dialled.ip().to_canonical().to_string());
        let mut advertised = Endpoint { host: text(host), port: dialled.port() };
        let deadline = Instant::now() + LOGIN_TIMEOUT;
        match &self.door {
            Door::Open => {
                let session = Session::new(self.broker.clone(), self.broker.anonymous(), advertised);
                Connection::new(stream, peer).run(&session).await
            }
            Door::Console => self.log_in_and_run(Connection::new(stream, peer), advertised, deadline).await,
            Door::Secure { tls, names } => {
                let shaken = timeout_at(deadline, shake_hands(tls, Batching::new(stream)))
                    .await
                    .map_err(|_| too_slow())?;
                let stream = shaken.map_err(explain_tls)?;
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

    async fn log_in_and_run(
        &self,
        mut connection: Connection<impl Transport>,
        advertised: Endpoint,
        deadline: Instant,
    ) -> Result<(), Hangup> {
        match timeout_at(deadline, connection.log_in(&self.broker)).await.map_err(|_| too_slow())?? {
            Some(login) => connection.run(&Session::new(self.broker.clone(), login, advertised)).await,
            None => Ok(()),
        }
    }
}

fn too_slow() -> Hangup {
    Hangup::Login(format!("it did not log in within {} s", LOGIN_TIMEOUT.as_secs()))
}

fn explain_tls(error: io::Error) -> Hangup {
    if error.kind() != io::ErrorKind::InvalidData {
        return error.into();
    }
    Hangup::Login(format!(
        "TLS failed ({error}); this port needs security.protocol=SASL_SSL, TLS 1.2 or 1.3, and a client that \
         trusts the sandbox's CA"
    ))
}
