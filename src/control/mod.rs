//! What Kafka has no request for: the sandbox's status, its plans, and stopping it.

mod client;
mod run_file;
mod settings;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use client::ControlClient;
pub use run_file::{RunDir, RunFile};
pub use settings::SandboxSettings;

use crate::configs::{Plan, PlanRules};

/// The space that the plain Kafka port serves.
pub const DEFAULT_SPACE: &str = "default";

/// The client id of the console's own connections, which do not count as clients.
pub const CONSOLE_CLIENT_ID: &str = "hubdeck-console";

/// Implemented by a sandbox in this process, and by the client of one in another. Calls block.
pub trait Control: Send + Sync {
    fn status(&self) -> Result<Status, ControlError>;
    fn set_plan(&self, space: &str, plan: Plan) -> Result<(), ControlError>;
    /// Asks the sandbox's owner to stop it.
    fn stop(&self) -> Result<(), ControlError>;
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ControlError {
    #[error("the sandbox does not answer: {0}")]
    Unreachable(String),
    #[error("{0}")]
    Refused(String),
}

/// The line that `serve --json` and `status --json` print.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Addresses {
    pub bootstrap: String,
    pub data_dir: PathBuf,
}

impl Addresses {
    pub fn port(&self) -> Option<u16> {
        self.bootstrap.rsplit(':').next()?.parse().ok()
    }
}

/// Another release may be reading or writing it, so a new field needs `#[serde(default)]`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub addresses: Addresses,
    /// Where this machine reaches the default space, whatever host is advertised to others.
    pub local_bootstrap: String,
    /// As they were asked for, so the port may be 0.
    pub settings: SandboxSettings,
    pub cluster_id: String,
    pub process_id: u32,
    pub spaces: Vec<SpaceStatus>,
    pub clients: Vec<Client>,
    /// Rises with every write, deletion and change of settings.
    pub changes: u64,
    /// Stored since the start.
    pub bytes_in: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SpaceStatus {
    pub name: String,
    pub plan: PlanRules,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Client {
    pub id: String,
    pub connections: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SetPlan {
    pub space: String,
    pub plan: Plan,
}

pub mod routes {
    pub const STATUS: &str = "/control/status";
    pub const PLAN: &str = "/control/plan";
    pub const STOP: &str = "/control/stop";
}
