//! Failures that the sandbox causes on purpose.

use serde::{Deserialize, Serialize};

use crate::common::units::{count_of, format_duration};

/// A filter that is `None` matches everything. With no limit, a fault lasts until it is cleared.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    #[serde(flatten)]
    pub effect: Effect,
    pub space: Option<String>,
    /// A request type, such as `Produce`.
    pub request: Option<String>,
    pub topic: Option<String>,
    /// A client id.
    pub client: Option<String>,
    /// The fault ends after it has affected this many requests.
    pub count: Option<u64>,
    /// The fraction of matching requests that are affected, above 0 and up to 1.
    pub share: Option<f64>,
    pub duration_ms: Option<i64>,
}

// The share is checked to be a number.
impl Eq for Fault {}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "effect", rename_all = "kebab-case")]
pub enum Effect {
    Latency {
        ms: i64,
    },
    /// `error` is a name, such as `NOT_LEADER_OR_FOLLOWER`, or a number.
    Error {
        error: String,
    },
    /// The connection is closed before the request is processed.
    Disconnect,
    /// The request is processed, and the connection is closed instead of answering.
    LoseReply,
    Rebalance,
    /// Topics take this long to be created or deleted.
    SlowTopics {
        ms: i64,
    },
    /// The REST API answers 429.
    RateLimit,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ActiveFault {
    pub id: u32,
    #[serde(flatten)]
    pub fault: Fault,
    pub hits: u64,
    pub ends_ms: Option<i64>,
    /// Its count or its time is used up. It stays listed until it is cleared or armed again.
    #[serde(default)]
    pub is_spent: bool,
}

impl From<Effect> for Fault {
    fn from(effect: Effect) -> Self {
        let (count, share, duration_ms) = (None, None, None);
        Self { effect, space: None, request: None, topic: None, client: None, count, share, duration_ms }
    }
}

impl std::fmt::Display for Effect {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Latency { ms } => write!(formatter, "Latency of {}", format_duration(*ms)),
            Self::Error { error } => write!(formatter, "Error {error}"),
            Self::Disconnect => formatter.write_str("Dropped connection"),
            Self::LoseReply => formatter.write_str("Lost reply"),
            Self::Rebalance => formatter.write_str("Forced rebalance"),
            Self::SlowTopics { ms } => write!(formatter, "Topic changes take {}", format_duration(*ms)),
            Self::RateLimit => formatter.write_str("REST 429"),
        }
    }
}

impl Fault {
    /// `Produce, topic orders`.
    pub fn scope(&self) -> String {
        let filters = [
            ("", &self.request),
            ("topic ", &self.topic),
            ("client ", &self.client),
            ("space ", &self.space),
        ];
        let parts = filters.map(|(label, value)| value.as_ref().map(|value| format!("{label}{value}")));
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        if parts.is_empty() { "everything".to_owned() } else { parts.join(", ") }
    }

    /// `10% of them, 3 times`.
    pub fn extent(&self) -> String {
        let parts = [
            self.share.map(|share| format!("{}% of them", (share * 1e4).round() / 100.0)),
            self.count.map(|count| count_of(count, "time")),
            self.duration_ms.map(|ms| format!("for {}", format_duration(ms))),
        ];
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        if parts.is_empty() { "until cleared".to_owned() } else { parts.join(", ") }
    }
}

/// From `10%` or `0.1`.
pub fn parse_share(text: &str) -> Result<f64, String> {
    let share = match text.trim().strip_suffix('%') {
        Some(percent) => percent.trim().parse::<f64>().map(|percent| percent / 100.0),
        None => text.trim().parse(),
    };
    share
        .ok()
        .filter(|share| *share > 0.0 && *share <= 1.0)
        .ok_or_else(|| "Enter a percentage such as 10%, above 0% and up to 100%".to_owned())
}
