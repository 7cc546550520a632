//! Results from a cluster that need not be requested again.

use std::collections::HashMap;
use std::time::Instant;

use parking_lot::Mutex;

use crate::client::error::{ClusterError, ErrorKind};
use crate::common::limits::{DENIAL_KEPT, TIMESTAMPS_KEPT_MAX};

/// A request that Hubdeck repeats automatically, and that would fill a broker's log if it is denied each
/// time.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum PolledRequest {
    LogDirs,
    Moves,
    BrokerConfigs,
    AllGroups,
    OffsetsTopic,
    ConfigsOf(String),
    MessagesOf(String),
}

/// A topic's id and name, a partition and an offset.
pub type RecordLocation = (uuid::Uuid, String, i32, i64);

#[derive(Default)]
pub struct Cache {
    denials: Mutex<HashMap<PolledRequest, (Instant, ClusterError)>>,
    timestamps: Mutex<HashMap<RecordLocation, i64>>,
}

impl Cache {
    /// Returns the earlier error if the request was denied recently.
    pub fn check_not_denied(&self, request: &PolledRequest) -> Result<(), ClusterError> {
        let denials = self.denials.lock();
        denials
            .get(request)
            .filter(|(when, _)| when.elapsed() < DENIAL_KEPT)
            .map_or(Ok(()), |(_, error)| Err(error.clone()))
    }

    pub fn note_denial(&self, request: PolledRequest, error: &ClusterError) {
        if error.kind == ErrorKind::NotPermitted {
            self.denials.lock().insert(request, (Instant::now(), error.clone()));
        }
    }

    pub fn timestamp_at(&self, location: &RecordLocation) -> Option<i64> {
        self.timestamps.lock().get(location).copied()
    }

    pub fn keep_timestamp(&self, location: RecordLocation, timestamp: i64) {
        let mut timestamps = self.timestamps.lock();
        if timestamps.len() >= TIMESTAMPS_KEPT_MAX {
            timestamps.clear();
        }
        timestamps.insert(location, timestamp);
    }

    pub fn clear(&self) {
        self.denials.lock().clear();
        self.timestamps.lock().clear();
    }
}
