//! Talks to any Kafka cluster, the sandbox included. Every call blocks.
//!
//! rdkafka sends records. Everything else goes over a direct connection.

mod access;
mod acls;
mod check;
mod configs;
mod direct;
mod error;
mod excess;
mod figures;
mod groups;
mod health;
mod http;
mod librdkafka;
mod listing;
mod load;
mod memory;
mod offsets;
pub mod records;
pub mod registry;
mod retry;
mod session;
mod stores;
mod topics;

use std::sync::Arc;

pub use access::Access;
pub use acls::Acl;
pub use check::{Outcome, Step};
pub use configs::{ConfigChange, Resource};
pub use error::{ClusterError, Trouble};
pub use excess::Excess;
pub use groups::{
    Depth, Group, GroupList, GroupType, Lag, ListedGroup, Loss, Member, Position, Reset, ResetPlan, ResetTo,
    Unread,
};
pub use health::Health;
pub use listing::{Cleanup, Figure, Listing, Node, Partition, Topic};
pub use load::{Disk, Disks, Ends};
pub use records::*;
pub use topics::NewTopic;

use session::Session;

pub struct Cluster {
    access: Arc<Access>,
    session: Arc<Session>,
    direct: direct::Pool,
    memory: memory::Memory,
}

impl Cluster {
    /// Connects on first use.
    pub fn new(access: Access) -> Self {
        let access = Arc::new(access);
        let session = Arc::new(Session::new(access.clone()));
        Self { direct: direct::Pool::new(session.clone()), session, access, memory: Default::default() }
    }

    /// Once it has been reached, if it has one.
    pub fn id(&self) -> Option<String> {
        self.session.acquaintance.lock().cluster_id.clone()
    }

    /// Lets what was forbidden be asked again.
    pub fn forget_answers(&self) {
        self.memory.clear();
    }

    pub fn access(&self) -> &Access {
        &self.access
    }

    /// The direct connection checks by itself. Whatever writes by another way calls this first.
    pub fn check_writable(&self) -> Result<(), ClusterError> {
        self.access.check_writable()
    }
}
