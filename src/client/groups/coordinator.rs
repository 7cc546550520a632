//! Finding a group's coordinator, and asking again while it moves or loads its groups.

use std::time::Instant;

use super::DESCRIBE_PERMISSION;
use crate::client::connection::Address;
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::{Cluster, Retry, Target, is_handover};
use crate::common::limits::COORDINATOR_TIMEOUT;
use crate::common::wire::messages::FindCoordinatorRequestData;
use crate::common::wire::{ErrorCode, text};

/// Why a request to a coordinator failed.
#[derive(Debug, Clone)]
pub struct Failure {
    pub error: ClusterError,
    /// The coordinator is moving or loading, so the same request will succeed later.
    is_transient: bool,
}

impl From<ClusterError> for Failure {
    fn from(error: ClusterError) -> Self {
        Self { error, is_transient: false }
    }
}

/// Like [`ClusterError::check`], for an error code from a coordinator.
pub fn check(code: i16, permission: &str) -> Result<(), Failure> {
    let problem = match ErrorCode::from(code) {
        ErrorCode::NotCoordinator => "keeps moving between brokers",
        ErrorCode::CoordinatorNotAvailable => "is not available",
        ErrorCode::CoordinatorLoadInProgress => "is still loading its groups",
        _ => {
            let checked = ClusterError::check(code, None, permission);
            return checked.map_err(|error| Failure { error, is_transient: is_handover(code) });
        }
    };
    let message =
        format!("The group coordinator {problem}. Check that all brokers are running, and try again.");
    Err(Failure { error: ClusterError::new(ErrorKind::Refused, message), is_transient: true })
}

/// The attempts at one request, with growing pauses until a deadline.
pub struct Backoff {
    retry: Retry,
    started: Instant,
    is_first_attempt: bool,
}

impl Backoff {
    pub fn start() -> Self {
        Self { retry: Retry::for_up_to(COORDINATOR_TIMEOUT), started: Instant::now(), is_first_attempt: true }
    }

    pub fn allows_retry(&self, Failure { error, is_transient }: &Failure) -> bool {
        let elapsed = self.started.elapsed();
        // A broker that has shut down has handed its groups on, so one more look finds them.
        // A broker that let the request time out has used up the time.
        let may_have_moved = error.kind == ErrorKind::Unreachable
            && !error.is_unsettled
            && self.is_first_attempt
            && elapsed < COORDINATOR_TIMEOUT / 2;
        may_have_moved || *is_transient && elapsed < COORDINATOR_TIMEOUT
    }

    pub fn pause(&mut self) {
        self.retry.wait();
        self.is_first_attempt = false;
    }
}

pub fn retry<T>(mut attempt: impl FnMut() -> Result<T, Failure>) -> Result<T, ClusterError> {
    let mut backoff = Backoff::start();
    loop {
        match attempt() {
            Err(failure) if backoff.allows_retry(&failure) => backoff.pause(),
            outcome => return outcome.map_err(|failure| failure.error),
        }
    }
}

impl Cluster {
    /// Looks up the coordinator afresh for each attempt.
    pub(super) fn ask_coordinator<T>(
        &self,
        group: &str,
        mut attempt: impl FnMut(Target<'_>) -> Result<T, Failure>,
    ) -> Result<T, ClusterError> {
        retry(|| attempt(Target::Broker(&self.find_coordinator(group)?)))
    }

    pub(super) fn find_coordinator(&self, group: &str) -> Result<Address, Failure> {
        let request = |_| FindCoordinatorRequestData::default().with_key(text(group));
        let response = self.direct.call(Target::AnyBroker, 0..=3, request)?;
        check(response.error_code, DESCRIBE_PERMISSION)?;
        Ok(Address { host: response.host.to_string(), port: response.port as u16 })
    }
}
