//! What Kafka has no request for: the sandbox's status, brokers, spaces, keys, snapshots, faults and traffic.

mod brokers;
pub mod case;
mod client;
mod client_config;
mod fault;
mod request;
mod run_file;
mod settings;
mod status;
pub mod topics_file;
mod traffic;
mod usage;

use serde::de::DeserializeOwned;

pub use brokers::{BrokerState, BrokerStatus, ROLL_PAUSE};
pub use client::ControlClient;
pub use client_config::{ClientConfig, Snippet, TRUST_STORE_FILE, read_certificates, trust_store};
pub use fault::{ActiveFault, Effect, Fault, parse_share};
pub use request::{ControlRequest, Loss, NewKey};
pub use run_file::{RunDir, RunFile};
pub use settings::{CONTAINER_HOST, Forwarded, SandboxSettings};
pub use status::{
    Addresses, Client, ConsoleLogin, KeyStatus, RefusalStatus, Secret, SnapshotStatus, SpaceId, SpaceStatus,
    Status,
};
pub use traffic::{Connection, Exchange, Problem, TrafficPage, Transfer};
pub use usage::{Mistake, Usage, Use};

/// The space that the plain Kafka port serves.
pub const DEFAULT_SPACE: &str = "default";

/// The space on the `message-hub` plan that a new data folder has beside the default one.
pub const MESSAGE_HUB_SPACE: &str = "message-hub";

/// The client id of the console's own connections, which do not count as clients.
pub const CONSOLE_CLIENT_ID: &str = "hubdeck-console";

/// The state before the last restore that changed anything. Earlier such snapshots have a number after this name.
pub const BEFORE_RESTORE: &str = "before-restore";

pub const RESTORE_EFFECTS: &str = "Spaces and topics that were created after the snapshot will be deleted. If the current state \
                                   differs, it is saved first as before-restore. Clients are disconnected, and reconnect \
    automatically.";

/// Implemented by a sandbox in this process, and by the client of one in another. Calls block.
pub trait Control: Send + Sync {
    fn status(&self) -> Result<Status, ControlError>;
    fn call(&self, request: ControlRequest) -> Result<serde_json::Value, ControlError>;
}

impl dyn Control {
    /// `T` is the type of the response, as the request's documentation gives it.
    pub fn query<T: DeserializeOwned>(&self, request: ControlRequest) -> Result<T, ControlError> {
        serde_json::from_value(self.call(request)?).map_err(|_| {
            ControlError::Refused(
                "the sandbox is run by a different version of Hubdeck; restart the sandbox with this version"
                    .into(),
            )
        })
    }

    pub fn execute(&self, request: ControlRequest) -> Result<(), ControlError> {
        self.call(request).map(drop)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ControlError {
    #[error("the sandbox does not answer: {0}")]
    Unreachable(String),
    #[error("{0}")]
    Refused(String),
}

/// The rule for the names of spaces and snapshots, which appear in commands and folder names.
pub fn check_name(kind: &str, name: &str) -> Result<(), String> {
    const LENGTH_MAX: usize = 64;
    let is_letter = |letter: char| letter.is_ascii_alphanumeric();
    match name {
        "" => Err(format!("A {kind} needs a name")),
        _ if !name.starts_with(is_letter) || !name.chars().all(|c| is_letter(c) || ".-_".contains(c)) => {
            Err(format!(
                "A {kind}'s name may contain only letters, digits, '.', '_' and '-', with no spaces, and must start with a letter or digit"
            ))
        }
        _ if name.len() > LENGTH_MAX => Err(format!("A {kind}'s name has at most {LENGTH_MAX} characters")),
        _ => Ok(()),
    }
}

pub mod routes {
    pub const STATUS: &str = "/control/status";
    pub const REQUEST: &str = "/control/order";
}
