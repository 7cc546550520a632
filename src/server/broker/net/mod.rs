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

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;

pub use super::Principal;
use super::coordinator::ShareConnection;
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
    /// The broker that the client is connected to. `None` for the HTTP APIs, whose requests find the right one.
    pub node: Option<i32>,
    /// Where this listener's clients are told to find the brokers.
    pub advertised: Advertised,
    pub state: Arc<SessionState>,
}

/// What one request leaves for the next, or for the connection.
#[derive(Default)]
pub struct SessionState {
    pub(super) fetch_session: Mutex<Option<FetchSession>>,
    /// The latest refusal of a change to a topic. A response has room only for its code and message, so
    /// the HTTP APIs read the rest here.
    pub topic_refusal: Mutex<Option<Refusal>>,
    pub(super) share_connection: OnceLock<ShareConnection>,
    /// How long the client must wait after its last request, because it is over a quota.
    pub(super) throttle_ms: AtomicU64,
    pub(super) told: Mutex<super::usage::Told>,
}

impl Session {
    pub fn new(broker: Arc<Broker>, login: Login, node: Option<i32>, advertised: Advertised) -> Self {
        Self {
            broker,
            space: login.space,
            principal: login.principal,
            node,
            advertised,
            state: Arc::default(),
        }
    }

    /// For requests that come from this process. No answer to them tells where a broker is.
    pub fn local(broker: Arc<Broker>, login: Login) -> Self {
        Self::new(
            broker,
            login,
            None,
            Advertised { host: crate::common::wire::text("localhost"), ports: Arc::default() },
        )
    }

    pub(super) fn take_throttle(&self) -> Option<Duration> {
        Some(self.state.throttle_ms.swap(0, Ordering::Relaxed))
            .filter(|ms| *ms > 0)
            .map(Duration::from_millis)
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
pub struct Advertised {
    pub host: KafkaString,
    /// Of broker 1, broker 2, and so on.
    pub ports: Arc<[u16]>,
}

impl Advertised {
    pub fn port_of(&self, id: i32) -> i32 {
        self.ports.get(id as usize - 1).copied().unwrap_or(0).into()
    }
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
    #[error("the client's login has expired; it must log in again within connections.max.reauth.ms")]
    LoginExpired,
    #[error("the client's space has no broker {0}")]
    NoSuchBroker(i32),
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
