//! What has been learnt about a cluster and need not be asked again.

use std::collections::HashMap;
use std::time::Instant;

use parking_lot::Mutex;

use super::{ClusterError, Trouble};
use crate::limits::{DENIAL_KEPT, TIMESTAMPS_KEPT_MAX};

/// A request that is repeated by itself, and would fill a broker's log with its denials.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Asked {
    LogDirs,
    AllGroups,
    OffsetsTopic,
    ConfigsOf(String),
    MessagesOf(String),
}

/// A topic's id and name, a partition and an offset.
pub type Spot = (uuid::Uuid, String, i32, i64);

#[derive(Default)]
pub struct Memory {
    denials: Mutex<HashMap<Asked, (Instant, ClusterError)>>,
    timestamps: Mutex<HashMap<Spot, i64>>,
}

impl Memory {
    /// Fails as it did before, if it was denied not long ago.
    pub fn allows(&self, asked: &Asked) -> Result<(), ClusterError> {
        let denials = self.denials.lock();
        denials
            .get(asked)
            .filter(|(when, _)| when.elapsed() < DENIAL_KEPT)
            .map_or(Ok(()), |(_, error)| Err(error.clone()))
    }

    pub fn note(&self, asked: Asked, error: &ClusterError) {
        if error.trouble == Trouble::NotPermitted {
            self.denials.lock().insert(asked, (Instant::now(), error.clone()));
        }
    }

    pub fn timestamp_at(&self, spot: &Spot) -> Option<i64> {
        self.timestamps.lock().get(spot).copied()
    }

    pub fn keep_timestamp(&self, spot: Spot, timestamp: i64) {
        let mut timestamps = self.timestamps.lock();
        if timestamps.len() >= TIMESTAMPS_KEPT_MAX {
            timestamps.clear();
        }
        timestamps.insert(spot, timestamp);
    }

    pub fn clear(&self) {
        self.denials.lock().clear();
        self.timestamps.lock().clear();
    }
}
