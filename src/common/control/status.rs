//! A running sandbox at one moment.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{ActiveFault, BrokerStatus, SandboxSettings};
use crate::common::configs::PlanRules;

/// The line that `serve --json` and `status --json` print. A listener that is off is left out. With several
/// brokers, each Kafka address is a list with commas.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Addresses {
    pub bootstrap: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sasl_bootstrap: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub containers_bootstrap: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub http_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub https_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema_registry_url: Option<String>,
    pub ca_file: PathBuf,
    pub data_dir: PathBuf,
}

impl Addresses {
    /// The port of any of these addresses. In a list, it is the first broker's.
    pub fn port_of(address: &str) -> Option<u16> {
        address.split(',').next()?.rsplit(':').next()?.parse().ok()
    }

    /// A list of addresses as its first one, and how many more there are.
    #[cfg(feature = "console")]
    pub fn shortened(list: &str) -> String {
        list.split_once(',')
            .map_or(list.to_owned(), |(first, rest)| format!("{first} +{}", rest.split(',').count()))
    }

    pub fn port(&self) -> Option<u16> {
        Self::port_of(&self.bootstrap)
    }
}

/// Text that `Debug` leaves out.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secret(pub String);

impl std::fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("(secret)")
    }
}

/// How the console reaches any space from this machine: SASL PLAIN without TLS, with the space's
/// name as the user. The password is in memory only, and ends with the process.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConsoleLogin {
    pub bootstrap: String,
    pub registry_url: Option<String>,
    pub password: Secret,
}

/// Another release may be reading or writing it, so a new field needs `#[serde(default)]`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub addresses: Addresses,
    pub console: ConsoleLogin,
    /// As they were asked for, so a port may be 0.
    pub settings: SandboxSettings,
    /// Problems that did not stop the start, such as a listener whose port was busy. Also damage
    /// that was found.
    pub notices: Vec<String>,
    pub cluster_id: String,
    pub process_id: u32,
    /// By id, with those that only spaces on the `message-hub` plan show.
    #[serde(default)]
    pub brokers: Vec<BrokerStatus>,
    /// The default space first, then by name.
    pub spaces: Vec<SpaceStatus>,
    /// Keys whose space was deleted. Such a key works again if a snapshot with its space is restored.
    pub dormant_keys: Vec<KeyStatus>,
    pub clients: Vec<Client>,
    pub faults: Vec<ActiveFault>,
    /// Newest first.
    pub snapshots: Vec<SnapshotStatus>,
    /// Rises with every restore.
    pub generation: u64,
    /// Rises with every write, deletion and change of settings.
    pub changes: u64,
    /// Stored since the start.
    pub bytes_in: u64,
}

impl Status {
    pub fn active_faults(&self) -> Vec<&ActiveFault> {
        self.faults.iter().filter(|fault| !fault.is_spent).collect()
    }

    pub fn brokers_of(&self, space: &SpaceStatus) -> &[BrokerStatus] {
        &self.brokers[..self.brokers.len().min(space.plan.broker_count(self.settings.brokers) as usize)]
    }

    pub fn space(&self, id: SpaceId) -> Option<&SpaceStatus> {
        self.spaces.iter().find(|space| space.id == id)
    }

    pub fn named_space(&self, name: &str) -> Result<&SpaceStatus, String> {
        self.spaces.iter().find(|space| space.name == name).ok_or_else(|| {
            let names: Vec<&str> = self.spaces.iter().map(|space| space.name.as_str()).collect();
            format!("the sandbox has no space named {name}; it has {}", names.join(", "))
        })
    }
}

/// Tells a space from an earlier one of the same name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SpaceId(pub Uuid);

impl SpaceId {
    pub const DEFAULT: Self = Self(Uuid::nil());

    pub fn check_deletable(self) -> Result<(), &'static str> {
        (self != Self::DEFAULT)
            .then_some(())
            .ok_or("The default space cannot be deleted, because the plain Kafka port serves it")
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SpaceStatus {
    pub id: SpaceId,
    pub name: String,
    pub plan: PlanRules,
    pub topics: usize,
    pub partitions: i64,
    pub marked_for_deletion: Vec<String>,
    /// Oldest first.
    pub keys: Vec<KeyStatus>,
    /// The latest requests that the space has refused, oldest first.
    #[serde(default)]
    pub refusals: Vec<RefusalStatus>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefusalStatus {
    /// What was refused, and why.
    pub reason: String,
    /// How to lift the limit, if it is the plan's.
    pub advice: Option<String>,
}

impl std::fmt::Display for RefusalStatus {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.reason)?;
        self.advice.iter().try_for_each(|advice| write!(formatter, " {advice}"))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyStatus {
    /// The key's first 16 characters, which name it and are no secret.
    pub user: String,
    pub name: String,
    pub created_ms: i64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SnapshotStatus {
    pub name: String,
    pub saved_ms: i64,
    pub spaces: usize,
    pub topics: usize,
    /// The size of its records. The files are shared with the sandbox for as long as both have them.
    pub size_bytes: u64,
    /// A restore saved it, and later restores will push it out.
    #[serde(default)]
    pub is_automatic: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Client {
    pub id: String,
    pub connections: usize,
}
