//! Talks to any Kafka cluster, the sandbox included. Every call blocks.
//!
//! rdkafka sends records. Everything else goes over a direct connection.

mod cache;
mod certificates;
mod configs;
mod direct;
mod figures;
mod http;
mod kerberos;
mod librdkafka;
mod listing;
mod offsets;
mod outage;
mod producer_choice;
mod reassignments;
mod records;
mod retry;
mod route;
mod session;
mod tokens;

use std::sync::Arc;

pub use configs::{ConfigChange, MIN_IN_SYNC, Resource};
pub use direct::{Link, Stage, Target};
#[cfg(feature = "kerberos")]
pub use kerberos::serve_kerberos;

pub use cache::{PolledRequest, RecordLocation};
pub use listing::{Cleanup, Figure, Listing, Node, Partition, Topic};
pub use offsets::{EARLIEST, LATEST, Offsets};
pub use outage::check_brokers;
pub use records::{
    Arrival, Bounds, Checkpoint, Cursor, Gaps, Header, IsCancelled, Masked, NewRecord, Origin, Paging,
    Placement, Progress, Reading, Record, RecordFilter, RecordMask, RecordRef, Sender, Span, Start, Stops,
    TimeIndex, TopicRules, TransactionState, describe_stops,
};
pub use retry::{Retry, is_handover, needs_new_leader, retry_during_handover};
#[cfg(any(test, fuzzing))]
pub use route::read_proxy_reply;
pub use session::Session;
#[cfg(any(test, fuzzing))]
pub use tokens::aws::profiles::Profile as AwsProfile;

use crate::client::connection::{Access, Capabilities, RunningChange, Timeouts};
use crate::client::error::ClusterError;
use crate::client::trends::Trends;

pub struct Cluster {
    pub(in crate::client) access: Arc<Access>,
    pub(in crate::client) session: Arc<Session>,
    pub(in crate::client) direct: direct::Pool,
    pub(in crate::client) cache: cache::Cache,
    pub trends: Trends,
}

impl Cluster {
    /// Connects on first use.
    pub fn new(access: Access) -> Self {
        let access = Arc::new(access);
        let session = Arc::new(Session::new(access.clone()));
        Self {
            direct: direct::Pool::new(session.clone()),
            session,
            access,
            cache: Default::default(),
            trends: Trends::default(),
        }
    }

    /// The cluster id. `None` before the first connection, or if the cluster has no id.
    pub fn id(&self) -> Option<String> {
        self.session.known_cluster.lock().cluster_id.clone()
    }

    /// Lets requests that were denied be sent again.
    pub fn clear_cache(&self) {
        self.cache.clear();
    }

    /// The connection's name.
    pub fn name(&self) -> &str {
        &self.access.connection.name
    }

    pub fn capabilities(&self) -> Capabilities {
        self.access.capabilities
    }

    pub fn access(&self) -> &Access {
        &self.access
    }

    pub(in crate::client) fn timeouts(&self) -> Timeouts {
        self.access.connection.timeouts
    }

    /// Fails unless a new change may start. Hold the result until the change has ended.
    pub(in crate::client) fn begin_change(&self) -> Result<RunningChange, ClusterError> {
        self.check_writable()?;
        self.access.unlocks.begin_change(&self.access.connection)
    }

    /// Fails on a connection that is read-only or locked.
    pub fn check_writable(&self) -> Result<(), ClusterError> {
        self.access.check_writable()
    }
}
