//! The form for a new fault.

use crate::common::control::{Effect, Fault, parse_share};
use crate::common::units::parse_duration;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FaultKind {
    Latency,
    Error,
    Disconnect,
    LoseReply,
    Rebalance,
    SlowTopics,
    RateLimit,
}

impl FaultKind {
    /// Each kind with its label and its description.
    pub const ALL: [(Self, &str, &str); 7] = [
        (
            Self::Latency,
            "Latency",
            "Requests are delayed before they are processed. Use this to test your timeouts.",
        ),
        (Self::Error, "Kafka error", "Requests fail with the error that you choose, and have no effect."),
        (Self::Disconnect, "Dropped connection", "The connection is closed before the request is processed."),
        (
            Self::LoseReply,
            "Lost reply",
            "The request is processed, but the response never arrives. A producer that is not idempotent then writes the message twice.",
        ),
        (
            Self::Rebalance,
            "Forced rebalance",
            "The next heartbeat from a consumer makes its group rebalance.",
        ),
        (
            Self::SlowTopics,
            "Slow topics",
            "Creating or deleting a topic takes as long as the delay, so admin calls can time out.",
        ),
        (
            Self::RateLimit,
            "REST 429",
            "The REST API responds with 429 Too Many Requests, even if the plan's rate limit is not reached.",
        ),
    ];

    /// The request types that a blank field means, or `None` if this kind of fault has no such field.
    pub fn default_requests(self) -> Option<&'static str> {
        match self {
            Self::Latency | Self::Disconnect => Some("Any"),
            Self::Error => Some("Produce and Fetch"),
            Self::LoseReply => Some("Produce"),
            Self::Rebalance | Self::SlowTopics | Self::RateLimit => None,
        }
    }
}

/// A blank filter or limit means no filter or no limit.
pub struct FaultForm {
    pub kind: FaultKind,
    pub delay: String,
    pub error: String,
    pub space: Option<String>,
    pub request: String,
    pub topic: String,
    pub client: String,
    pub count: String,
    pub share: String,
    pub duration: String,
}

fn filled(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

impl FaultForm {
    pub fn new(space: Option<String>, topic: String) -> Self {
        let (request, client, count, share, duration) = Default::default();
        let (delay, error) = ("2 s".to_owned(), "NOT_LEADER_OR_FOLLOWER".to_owned());
        Self { kind: FaultKind::Latency, delay, error, space, request, topic, client, count, share, duration }
    }

    pub fn checked_count(&self) -> Result<Option<u64>, String> {
        let parse = |text: &str| {
            text.parse()
                .ok()
                .filter(|count| *count > 0)
                .ok_or("Enter a whole number, 1 or greater".to_owned())
        };
        filled(&self.count).map(parse).transpose()
    }

    pub fn checked_share(&self) -> Result<Option<f64>, String> {
        filled(&self.share).map(parse_share).transpose()
    }

    pub fn checked_duration(&self) -> Result<Option<i64>, String> {
        filled(&self.duration).map(parse_duration).transpose()
    }

    pub fn request(&self) -> Result<Fault, String> {
        let effect = match self.kind {
            FaultKind::Latency => Effect::Latency { ms: parse_duration(&self.delay)? },
            FaultKind::Error => Effect::Error { error: self.error.trim().to_owned() },
            FaultKind::Disconnect => Effect::Disconnect,
            FaultKind::LoseReply => Effect::LoseReply,
            FaultKind::Rebalance => Effect::Rebalance,
            FaultKind::SlowTopics => Effect::SlowTopics { ms: parse_duration(&self.delay)? },
            FaultKind::RateLimit => Effect::RateLimit,
        };
        Ok(Fault {
            effect,
            space: self.space.clone(),
            request: self.kind.default_requests().and(filled(&self.request)).map(str::to_owned),
            topic: filled(&self.topic).filter(|_| self.kind != FaultKind::RateLimit).map(str::to_owned),
            client: filled(&self.client).map(str::to_owned),
            count: self.checked_count()?,
            share: self.checked_share()?,
            duration_ms: self.checked_duration()?,
        })
    }
}
