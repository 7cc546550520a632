//! Retrying after temporary errors, such as a leader or a controller that has just moved.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use super::{Cluster, Target};
use crate::client::error::ClusterError;
use crate::common::limits::{REQUEST_TIMEOUT, RETRY_PAUSE_FIRST, RETRY_PAUSE_MAX};
use crate::common::wire::{ErrorCode, Request};

pub struct Retry {
    deadline: Instant,
    pause: Duration,
}

impl Retry {
    pub fn for_up_to(timeout: Duration) -> Self {
        Self { deadline: Instant::now() + timeout, pause: RETRY_PAUSE_FIRST }
    }

    /// Sleeps, a little longer each time. False once the time is up.
    pub fn wait(&mut self) -> bool {
        if Instant::now() >= self.deadline {
            return false;
        }
        std::thread::sleep(self.pause);
        self.pause = (self.pause * 2).min(RETRY_PAUSE_MAX);
        true
    }
}

/// Errors of a controller or a coordinator that has just moved, or is still taking over.
pub fn is_handover(code: i16) -> bool {
    use ErrorCode::*;
    matches!(
        ErrorCode::from(code),
        NotController | NotCoordinator | CoordinatorLoadInProgress | CoordinatorNotAvailable
    )
}

/// Repeats a request while `is_handover_response` holds for its response, and returns the last response.
pub fn retry_during_handover<T>(
    mut request: impl FnMut() -> Result<T, ClusterError>,
    is_handover_response: impl Fn(&T) -> bool,
) -> Result<T, ClusterError> {
    let mut retry = Retry::for_up_to(REQUEST_TIMEOUT);
    loop {
        let response = request()?;
        if !is_handover_response(&response) || !retry.wait() {
            return Ok(response);
        }
    }
}

/// Errors after which a client should refresh the partition's leader and retry.
pub fn needs_new_leader(code: ErrorCode) -> bool {
    use ErrorCode::*;
    matches!(
        code,
        NotLeaderOrFollower
            | LeaderNotAvailable
            | UnknownTopicOrPartition
            | FencedLeaderEpoch
            | UnknownLeaderEpoch
            | OffsetNotAvailable
            | ReplicaNotAvailable
            | KafkaStorageError
    )
}

impl Cluster {
    /// Asks again while the broker that was asked is no longer the controller.
    pub(in crate::client) fn ask_controller<R: Request>(
        &self,
        versions: RangeInclusive<i16>,
        build: impl Fn(i16) -> R,
        error_code: impl Fn(&R::Response) -> Option<i16>,
    ) -> Result<R::Response, ClusterError> {
        let mut retry = Retry::for_up_to(REQUEST_TIMEOUT);
        loop {
            let listing = self.list_brokers()?;
            let target = listing.address_of(listing.controller).map_or(Target::AnyBroker, Target::Broker);
            let response = self.direct.call(target, versions.clone(), &build)?;
            if error_code(&response) != Some(ErrorCode::NotController.code()) || !retry.wait() {
                return Ok(response);
            }
        }
    }
}
