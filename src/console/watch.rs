//! Asking a cluster again and again, for as long as the answer is in view.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::Console;
use super::jobs::{Job, Jobs, Reporter};
use crate::cluster::{ClusterError, Trouble};
use crate::limits::WATCH_REST_FACTOR;

/// Ends when dropped.
pub(super) struct Watch {
    pokes: mpsc::Sender<()>,
    _job: Job,
}

impl Watch {
    /// Repeats `round` after `interval` or a poke. If it returns false, only a poke will do.
    pub fn start(
        jobs: &Jobs,
        interval: Duration,
        mut round: impl FnMut(&Reporter) -> bool + Send + 'static,
    ) -> Self {
        let (pokes, inbox) = mpsc::channel();
        let job = jobs.start(move |reporter| {
            loop {
                let started = Instant::now();
                let rest = if round(reporter) { rest_after(started, interval) } else { Duration::MAX };
                if inbox.recv_timeout(rest) == Err(RecvTimeoutError::Disconnected) {
                    return;
                }
                inbox.try_iter().for_each(drop);
            }
        });
        Self { pokes, _job: job }
    }

    /// Delivers what `fetch` gives whenever that has changed.
    pub fn of<T: Clone + PartialEq + Send + 'static>(
        jobs: &Jobs,
        interval: Duration,
        mut fetch: impl FnMut() -> Result<T, ClusterError> + Send + 'static,
        deliver: impl Fn(&mut Console, Result<T, ClusterError>) + Clone + Send + 'static,
    ) -> Self {
        let mut delivered = None;
        Self::start(jobs, interval, move |reporter| {
            let outcome = fetch();
            let goes_on = outcome.as_ref().err().is_none_or(may_pass);
            if delivered.as_ref() != Some(&outcome) {
                delivered = Some(outcome.clone());
                let deliver = deliver.clone();
                reporter.report(move |console| deliver(console, outcome));
            }
            goes_on
        })
    }

    pub fn poke(&self) {
        let _ = self.pokes.send(());
    }
}

/// A rejected login is not tried again unasked, since that can lock the account. Nor is a
/// forbidden request, which would fill the broker's log.
pub(super) fn may_pass(error: &ClusterError) -> bool {
    !matches!(error.trouble, Trouble::Login | Trouble::NotPermitted | Trouble::NotOffered)
}

/// Longer if the round was slow, so that a large or struggling cluster is asked less often.
pub(super) fn rest_after(started: Instant, interval: Duration) -> Duration {
    (started.elapsed() * WATCH_REST_FACTOR).clamp(interval, interval * 6)
}
