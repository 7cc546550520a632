//! Waiting out errors that pass, such as a leader or a controller that has just moved.

use std::time::{Duration, Instant};

use crate::limits::{RETRY_PAUSE_FIRST, RETRY_PAUSE_MAX};
use crate::wire::ErrorCode;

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

/// Errors that ask for a look at who leads the partition now, and for another try.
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
