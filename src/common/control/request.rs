//! The requests that control a sandbox, and their responses.

use serde::{Deserialize, Serialize};

use super::{BrokerState, Fault, Secret};
use crate::common::configs::PlanRules;

/// Spaces are given by name. A request returns nothing unless its documentation says so.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "order", rename_all = "kebab-case")]
pub enum ControlRequest {
    /// Asks the sandbox's owner to stop it.
    Stop,
    SetBrokerState {
        id: i32,
        state: BrokerState,
    },
    CreateSpace {
        name: String,
        plan: PlanRules,
    },
    SetPlan {
        space: String,
        plan: PlanRules,
    },
    DeleteSpace {
        name: String,
    },
    /// Answers a [`NewKey`].
    CreateKey {
        space: String,
        name: String,
    },
    RevokeKey {
        user: String,
    },
    /// `None` is every space.
    RestartRest {
        space: Option<String>,
    },
    /// Whether a start with this file would succeed.
    CheckTopicsFile {
        path: std::path::PathBuf,
    },
    SaveSnapshot {
        name: String,
        replace: bool,
    },
    RestoreSnapshot {
        name: String,
    },
    DeleteSnapshot {
        name: String,
    },
    /// Answers a [`Loss`] for each topic that loses anything. `None` is every space.
    FastForward {
        space: Option<String>,
        ms: i64,
        is_preview: bool,
    },
    /// Answers the fault's id.
    AddFault {
        fault: Fault,
    },
    /// `None` is all of them.
    ClearFaults {
        id: Option<u32>,
    },
    /// Lets a fault apply again, from its start.
    ArmFault {
        id: u32,
    },
    /// Answers the name of the space that has the case.
    OpenCase {
        path: std::path::PathBuf,
    },
    /// Answers a [`Usage`](super::Usage).
    Usage,
    /// Starts the map, the mistakes and the learning of ACLs anew.
    ForgetUsage,
    /// Answers a [`TrafficPage`](super::TrafficPage), and keeps requests recorded for a few seconds more.
    Traffic {
        after: u64,
    },
}

/// The only time that the sandbox gives a key out.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NewKey {
    pub user: String,
    pub api_key: Secret,
}

/// What a fast-forward deletes from one topic.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
    pub space: String,
    pub topic: String,
    /// By retention.
    pub expired: u64,
    /// By compaction: older values of a key.
    pub superseded: u64,
    pub tombstones: u64,
    pub kept: u64,
}

impl Loss {
    pub fn total(&self) -> u64 {
        self.expired + self.superseded + self.tombstones
    }
}
