//! Who is connected, and what they ask. Nothing here holds a password or a record.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TrafficPage {
    pub connections: Vec<Connection>,
    /// Oldest first.
    pub exchanges: Vec<Exchange>,
    /// How many exchanges were dropped from the sandbox's memory before this page was read.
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
    /// The user part of its API key, or its SCRAM user.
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
    /// The faults that affected the request.
    pub faults: Vec<String>,
    #[serde(default)]
    pub partitions: Vec<Transfer>,
}

/// What a request wrote, read or committed in one partition.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transfer {
    pub topic: String,
    pub partition: i32,
    /// The first one written or read, or the one committed.
    pub offset: i64,
    /// `None` for a commit. A fetch counts offsets, so a transaction's marker counts too.
    pub count: Option<i64>,
    /// How many of those the reader's group had been given before.
    pub repeated: i64,
}

impl std::fmt::Display for Transfer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { topic, partition, offset, repeated, .. } = self;
        match self.count {
            Some(count @ 2..) => {
                write!(formatter, "{topic}-{partition} {offset}–{} ({count})", offset + count - 1)
            }
            _ => write!(formatter, "{topic}-{partition} at {offset}"),
        }?;
        if *repeated > 0 { write!(formatter, ", {repeated} given twice") } else { Ok(()) }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    /// Kafka's name for the error.
    pub error: String,
    pub explanation: String,
}

impl Exchange {
    /// Its partitions, other topics and group.
    pub fn about(&self) -> String {
        let group = self.group.as_ref().map(|group| format!("group {group}"));
        let others =
            self.topics.iter().filter(|topic| self.partitions.iter().all(|one| one.topic != **topic));
        let partitions = self.partitions.iter().map(ToString::to_string);
        Vec::from_iter(partitions.chain(others.cloned()).chain(group)).join(", ")
    }

    pub fn has_repeats(&self) -> bool {
        self.partitions.iter().any(|one| one.repeated > 0)
    }

    pub fn latency(&self) -> String {
        match self.latency_us as f64 / 1000.0 {
            ms @ ..10.0 => format!("{ms:.2} ms"),
            ms @ ..10_000.0 => format!("{ms:.0} ms"),
            ms => format!("{:.0} s", ms / 1000.0),
        }
    }

    /// Whether each word is somewhere in it, in any letter case. A word that starts with `-` must be absent.
    pub fn matches(&self, words: &str) -> bool {
        if words.trim().is_empty() {
            return true;
        }
        let error = self.problem.as_ref().map_or("", |problem| &problem.error);
        let text = [&self.client_id, &self.request, &self.about(), error].join(" ").to_lowercase();
        words.to_lowercase().split_whitespace().all(|word| match word.strip_prefix('-') {
            Some(unwanted) => unwanted.is_empty() || !text.contains(unwanted),
            None => text.contains(word),
        })
    }
}
