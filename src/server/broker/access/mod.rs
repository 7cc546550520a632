//! What belongs to a space's clients: ACLs, SCRAM users, quotas, and subscriptions to client metrics.

mod acls;
mod quotas;
mod users;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Space;
use crate::common::configs::ConfigMap;
pub use acls::{Acls, Authorizer, Permission, Requester, ResourceKind};
pub use quotas::{CLIENT_ID, Entity, IP, Meters, Quota, QuotaKind, Quotas, USER};
pub use users::{Challenge, Credential, Mechanism};

pub const ACCESS_FILE: &str = "access.json";

/// The content of `access.json`. A change makes a new value.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Access {
    pub acls: Acls,
    /// By name.
    pub users: BTreeMap<String, BTreeMap<Mechanism, Credential>>,
    pub quotas: Quotas,
    /// By name. They are kept and described, and no metrics are collected.
    pub client_metrics: BTreeMap<String, ConfigMap>,
}

impl Space {
    pub fn has_acls(&self) -> bool {
        !self.access().acls.is_empty()
    }

    pub(super) fn access(&self) -> Arc<Access> {
        self.access.read().clone()
    }
}
