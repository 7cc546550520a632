//! Listeners and connections.

mod buffers;
mod connection;
mod descriptors;
mod fetch_session;
mod inbox;
mod listener;
mod login;
mod reply;
mod transport;

use std::sync::Arc;

use parking_lot::Mutex;

pub use super::Principal;
use super::{Broker, Login, Refusal, Space};
use crate::common::limits::{CONNECTIONS_MAX, LARGE_FRAME_STALL};
use crate::common::wire::{ApiKey, KafkaString, WireError};
pub use descriptors::{Descriptor, NoDescriptor};
pub use fetch_session::FetchSession;
pub use listener::{Listener, ListenerKind, accept, tls_handshake};
pub use reply::Reply;

/// What holds for every request of one connection.
#[derive(Clone)]
pub struct Session {
    pub broker: Arc<Broker>,
    pub space: Arc<Space>,
    pub principal: Principal,
    /// Where this listener's clients are told to find the broker.
    pub advertised: Endpoint,
    pub(super) fetch_session: Arc<Mutex<Option<FetchSession>>>,
    /// The latest refusal of a change to a topic. A response has room only for its code and message, so
    /// the HTTP APIs read the rest here.
    pub topic_refusal: Arc<Mutex<Option<Refusal>>>,
}

impl Session {
    pub fn new(broker: Arc<Broker>, login: Login, advertised: Endpoint) -> Self {
        Self {
            broker,
            space: login.space,
            principal: login.principal,
            advertised,
            fetch_session: Arc::default(),
            topic_refusal: Arc::default(),
        }
    }

    pub fn has_ended(&self) -> bool {
        self.principal.is_revoked() || self.space.is_closed()
    }

    /// Completes when the key is revoked, or the space is deleted or replaced by a restore.
    pub async fn ended(&self) {
        tokio::select! {
            () = self.principal.revoked() => {}
            () = self.space.closed() => {}
        }
    }
}

#[derive(Debug, Clone)]
pub struct Endpoint {
    pub host: KafkaString,
    pub port: u16,
}

/// Why the broker ends a connection. No other connection is affected.
#[derive(Debug, thiserror::Error)]
pub enum CloseReason {
    #[error(
        "the client announced a request of {claimed} bytes, which is over the limit of {limit}; it may be \
         sending TLS or HTTP to a Kafka port, and otherwise must send smaller requests"
    )]
    FrameSize { claimed: i32, limit: usize },
    #[error("the client sent a malformed request: {0}")]
    Malformed(WireError),
    #[error("the client asked for {0:?} version {1}, which the sandbox does not support")]
    Unsupported(ApiKey, i16),
    #[error("the client uses the Fetch request of Kafka 0.8; the sandbox supports clients from 0.9 on")]
    TooOld,
    #[error("a write with acks=0 failed: {0}")]
    Unacknowledged(String),
    #[error("the response could not be encoded: {0}")]
    Unencodable(WireError),
    #[error("{0}")]
    Login(String),
    #[error("the client's key was revoked, or its space was deleted or restored")]
    Ended,
    #[error("{CONNECTIONS_MAX} connections are open; close some clients")]
    TooManyConnections,
    #[error(transparent)]
    NoDescriptor(#[from] NoDescriptor),
    #[error("the client sent nothing for {} s in the middle of a large request", LARGE_FRAME_STALL.as_secs())]
    Stalled,
    #[error("a fault closed the connection")]
    Fault,
    #[error("{0}")]
    Transport(#[from] std::io::Error),
}
