//! Polling a cluster for as long as the data is in view.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::jobs::{Job, Jobs, Reporter};
use crate::client::error::{ClusterError, ErrorKind};
use crate::common::limits::WATCH_REST_FACTOR;

/// The watch stops when it is dropped.
pub(super) struct Watch {
    wakeups: mpsc::Sender<()>,
    _job: Job,
}

impl Watch {
    /// Repeats `round` after `interval` or a wake-up. If `round` returns false, only a wake-up repeats it.
    pub fn start(
        jobs: &Jobs,
        interval: Duration,
        mut round: impl FnMut(&Reporter) -> bool + Send + 'static,
    ) -> Self {
        let (wakeups, inbox) = mpsc::channel();
        let job = jobs.start(move |reporter| {
            loop {
                let started = Instant::now();
                let delay = if round(reporter) { delay_after(started, interval) } else { Duration::MAX };
                if inbox.recv_timeout(delay) == Err(RecvTimeoutError::Disconnected) {
                    return;
                }
                // One round serves all the wake-ups that are waiting.
                while inbox.try_recv().is_ok() {}
            }
        });
        Self { wakeups, _job: job }
    }

    pub fn wake(&self) {
        let _ = self.wakeups.send(());
    }
}

/// A rejected login is not retried automatically, because that can lock the account. Neither is a forbidden
/// request, which would fill the broker's log.
pub fn is_retriable(error: &ClusterError) -> bool {
    !matches!(error.kind, ErrorKind::Login | ErrorKind::NotPermitted | ErrorKind::NotOffered)
}

/// The delay is longer after a slow round, so that a large or overloaded cluster is polled less often.
pub fn delay_after(started: Instant, interval: Duration) -> Duration {
    (started.elapsed() * WATCH_REST_FACTOR).clamp(interval, interval * 6)
}
