//! Connecting to several addresses at once, and logging in to one of them.

use std::time::Instant;

use parking_lot::Mutex;

use super::link::Link;
use crate::client::connection::Address;
use crate::client::error::ClusterError;
use crate::client::kafka::session::Session;
use crate::common::limits::LOGIN_HEAD_START;

#[derive(Default)]
pub struct Race {
    /// The result of the last login.
    last: Mutex<Option<Result<(), ClusterError>>>,
}

impl Race {
    /// `None` if the login at another address has succeeded. The first broker to answer gets only a head
    /// start, because a broker can answer ApiVersions and then hang.
    pub fn enter(
        &self,
        address: Address,
        session: &Session,
        deadline: Instant,
    ) -> Option<Result<Link, ClusterError>> {
        let link = match Link::connect(address, session, deadline, |_| {}) {
            Ok(link) => link,
            Err(error) => return Some(Err(error)),
        };
        let last = self.last.try_lock_for(LOGIN_HEAD_START);
        match last.as_deref() {
            Some(Some(Ok(()))) => return None,
            // Otherwise each address would ask for a new token, which may need the user's approval.
            Some(Some(Err(error))) if session.was_token_rejected() => return Some(Err(error.clone())),
            _ => {}
        }
        let outcome = link.log_in(session, deadline);
        if let Some(mut last) = last {
            *last = Some(outcome.as_ref().map(drop).map_err(Clone::clone));
        }
        Some(outcome)
    }
}
