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
use super::{Broker, Login, Space};
use crate::limits::{CONNECTIONS_MAX, LARGE_FRAME_STALL};
use crate::wire::{ApiKey, KafkaString, WireError};
pub use descriptors::{Descriptor, NoDescriptor};
pub use fetch_session::FetchSession;
pub use listener::{Door, Listener, accept, shake_hands};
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
}

impl Session {
    pub fn new(broker: Arc<Broker>, login: Login, advertised: Endpoint) -> Self {
        Self {
            broker,
            space: login.space,
            principal: login.principal,
            advertised,
            fetch_session: Arc::default(),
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
pub enum Hangup {
    #[error(
        "it announced a request of {claimed} bytes, past the limit of {limit}; it may be speaking TLS or HTTP to a \
             Kafka port, or else must send less at a time"
    )]
    FrameSize { claimed: i32, limit: usize },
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
    Login(String),
    #[error("its key was revoked, or its space was deleted or restored")]
    Ended,
    #[error("{CONNECTIONS_MAX} connections are open; close some clients")]
    Crowded,
    #[error(transparent)]
    NoDescriptor(#[from] NoDescriptor),
    #[error("it fell silent for {} s in the middle of a large request", LARGE_FRAME_STALL.as_secs())]
    Stalled,
    #[error("a fault ended it")]
    Fault,
    #[error("{0}")]
    Transport(#[from] std::io::Error),
}
