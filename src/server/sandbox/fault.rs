use std::time::Duration;

use crate::common::control::{self, Effect};

/// A failure to inject with [`Sandbox::add_fault`](super::Sandbox::add_fault). Without a limit it lasts until
/// it is cleared.
///
/// ```
/// # use hubdeck::{Fault, Sandbox};
/// let sandbox = Sandbox::start(Default::default())?;
/// sandbox.add_fault(Fault::error("NOT_LEADER_OR_FOLLOWER").request("Produce").topic("orders").times(2))?;
/// # Ok::<(), hubdeck::SandboxError>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Fault(pub(super) control::Fault);

pub(super) fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

impl Fault {
    /// Requests wait this long before they are processed.
    pub fn latency(delay: Duration) -> Self {
        Self(Effect::Latency { ms: millis(delay) }.into())
    }

    /// Requests get this Kafka error, by name or number. Produce and Fetch, unless a request is named.
    pub fn error(error: impl Into<String>) -> Self {
        Self(Effect::Error { error: error.into() }.into())
    }

    /// The connection is closed before the request is processed.
    pub fn disconnect() -> Self {
        Self(Effect::Disconnect.into())
    }

    /// The request is processed, and the connection is closed instead of answering. Produce, unless
    /// a request is named.
    pub fn lose_reply() -> Self {
        Self(Effect::LoseReply.into())
    }

    /// The group of the next member to send a heartbeat rebalances. Once, unless a limit is given.
    pub fn rebalance() -> Self {
        Self(Effect::Rebalance.into())
    }

    /// Topics take this long to be created or deleted.
    pub fn slow_topics(delay: Duration) -> Self {
        Self(Effect::SlowTopics { ms: millis(delay) }.into())
    }

    /// The REST API answers 429.
    pub fn rest_rate_limit() -> Self {
        Self(Effect::RateLimit.into())
    }

    /// Only requests of this type, such as `Produce`.
    pub fn request(self, request: impl Into<String>) -> Self {
        Self(control::Fault { request: Some(request.into()), ..self.0 })
    }

    /// Only requests about this topic.
    pub fn topic(self, topic: impl Into<String>) -> Self {
        Self(control::Fault { topic: Some(topic.into()), ..self.0 })
    }

    /// Only requests with this `client.id`.
    pub fn client(self, client_id: impl Into<String>) -> Self {
        Self(control::Fault { client: Some(client_id.into()), ..self.0 })
    }

    /// The fault ends after it has affected this many requests.
    pub fn times(self, count: u64) -> Self {
        Self(control::Fault { count: Some(count), ..self.0 })
    }

    /// Affects this fraction of the matching requests, at random: above 0, and up to 1.
    pub fn share(self, share: f64) -> Self {
        Self(control::Fault { share: Some(share), ..self.0 })
    }

    /// Ends after this time.
    pub fn lasting(self, duration: Duration) -> Self {
        Self(control::Fault { duration_ms: Some(millis(duration)), ..self.0 })
    }
}
