//! Talks to any Kafka cluster, the sandbox included. Every call blocks.
//!
//! rdkafka reads, writes and deletes. What it cannot ask, or whose answer it cuts down to an error
//! code, goes over a direct connection.

mod configs;
mod direct;
mod error;
mod figures;
mod librdkafka;
mod listing;
mod pager;
mod reader;
mod sender;
mod topics;

use std::sync::Arc;

use secrecy::SecretString;

pub use configs::{ConfigChange, Resource};
pub use error::{ClusterError, Trouble};
pub use listing::{Cleanup, Listing, Partition, Topic};
pub use pager::{Cursor, Page, Start};
pub use reader::{Header, Record};
pub use sender::NewRecord;
pub use topics::NewTopic;

use crate::connections::Connection;

/// All that it takes to reach a cluster. `Debug` leaves the password out.
#[derive(Debug, Clone, Default)]
pub struct Access {
    pub connection: Connection,
    pub password: SecretString,
    /// If set, any other cluster that answers at the address is refused.
    pub cluster_id: Option<String>,
}

pub struct Cluster {
    access: Arc<Access>,
    direct: direct::Pool,
}

impl Cluster {
    /// Connects on first use.
    pub fn new(access: Access) -> Self {
        let access = Arc::new(access);
        Self { direct: direct::Pool::new(access.clone()), access }
    }
}
