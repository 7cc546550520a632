//! Connecting to several addresses at once, and logging in to one of them.

use std::time::Instant;

use parking_lot::Mutex;

use super::Link;
use crate::cluster::ClusterError;
use crate::cluster::session::Session;
use crate::connections::Address;
use crate::limits::LOGIN_HEAD_START;

#[derive(Default)]
pub struct Race {
    has_winner: Mutex<bool>,
}

impl Race {
    /// `None` if another address has won. The first broker to answer gets a head start, but no
    /// more than that, because a broker can greet and then hang.
    pub fn enter(
        &self,
        address: Address,
        session: &Session,
        deadline: Instant,
    ) -> Option<Result<Link, ClusterError>> {
        let link = match Link::reach(address, session, deadline, |_| {}) {
            Ok(link) => link,
            Err(error) => return Some(Err(error)),
        };
        let has_winner = self.has_winner.try_lock_for(LOGIN_HEAD_START);
        if has_winner.as_deref() == Some(&true) {
            return None;
        }
        let outcome = link.log_in(session, deadline);
        if let Some(mut has_winner) = has_winner {
            *has_winner = outcome.is_ok();
        }
        Some(outcome)
    }
}
