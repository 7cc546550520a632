//! Who is connected, and what they ask. Nothing here holds a password or a record.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TrafficPage {
    pub connections: Vec<Connection>,
    /// Oldest first.
    pub exchanges: Vec<Exchange>,
    /// Came after the one asked for, and left the sandbox's memory before this page was read.
    pub skipped: u64,
    /// What to ask for next.
    pub last: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Connection {
    pub id: u64,
    pub client_id: String,
    /// With its version. Clients from before Kafka 2.4 do not say.
    pub library: Option<String>,
    pub space: String,
    /// The user part of its API key.
    pub key: Option<String>,
    pub address: String,
    pub requests: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
}

/// A request and how it ended.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exchange {
    pub number: u64,
    pub time_ms: i64,
    pub client_id: String,
    pub space: String,
    pub request: String,
    pub version: i16,
    pub topics: Vec<String>,
    pub group: Option<String>,
    pub latency_us: u64,
    pub problem: Option<Problem>,
    /// The faults that hit it.
    pub faults: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    /// Kafka's name for the error.
    pub error: String,
    pub explanation: String,
}
