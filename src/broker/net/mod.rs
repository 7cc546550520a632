//! Listeners and connections.

mod connection;
mod reply;

use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;

use super::{Broker, Space};
use crate::wire::{ApiKey, KafkaString, WireError};
pub use reply::Reply;

/// What holds for every request of one connection.
#[derive(Clone)]
pub struct Session {
    pub broker: Arc<Broker>,
    pub space: Arc<Space>,
    pub principal: Principal,
    /// Where this listener's clients are told to find the broker.
    pub advertised: Endpoint,
}

#[derive(Debug, Clone)]
pub enum Principal {
    /// A client of a listener that needs no login.
    Anonymous,
}

impl std::fmt::Display for Principal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Anonymous => formatter.write_str("User:ANONYMOUS"),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Endpoint {
    /// Blank stands for the address that each client connected to.
    pub host: KafkaString,
    pub port: u16,
}

/// Why the broker ends a connection. No other connection is affected.
#[derive(Debug, thiserror::Error)]
pub enum Hangup {
    #[error("it sent a frame of {0} bytes, so it may be speaking TLS or HTTP to the plain Kafka port")]
    FrameSize(i64),
    #[error("it sent a malformed request: {0}")]
    Malformed(WireError),
    #[error("it asked for {0:?} version {1}, which the sandbox does not serve")]
    Unsupported(ApiKey, i16),
    #[error("it fetches as Kafka 0.8 does; the sandbox serves clients from 0.9 on")]
    TooOld,
    #[error("a write with acks=0 failed: {0}")]
    Unacknowledged(String),
    #[error("its answer could not be encoded: {0}")]
    Unanswerable(WireError),
    #[error("{0}")]
    Transport(#[from] std::io::Error),
}

/// Serves clients that need no login, each as a copy of `session`, until the runtime stops.
pub async fn serve_plain(listener: TcpListener, session: Session) {
    loop {
        let (stream, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                // Usually out of descriptors, which passes only once a connection ends.
                tracing::warn!("a connection could not be accepted: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let mut session = session.clone();
        if let (true, Ok(dialled)) = (session.advertised.host.is_empty(), stream.local_addr()) {
            session.advertised.host = dialled.ip().to_canonical().to_string().into();
        }
        tokio::spawn(async move {
            let _ = stream.set_nodelay(true);
            match connection::serve(stream, peer.ip(), &session).await {
                Ok(()) => {}
                Err(Hangup::Transport(error)) => tracing::debug!("the connection from {peer} ended: {error}"),
                Err(reason) => tracing::warn!("closed the connection from {peer}: {reason}"),
            }
        });
    }
}
