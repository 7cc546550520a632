//! Keeps a wrong password from being sent more than once, since repeated failures can lock an account.

use std::time::Instant;

use parking_lot::Mutex;

use crate::client::error::{ClusterError, ErrorKind};
use crate::common::limits::ACCEPTED_LOGIN_KEPT;

/// Every use of one password passes through one gate.
#[derive(Default)]
pub struct LoginGate {
    /// Held while a password that may be wrong is on its way.
    turn: Mutex<()>,
    last: Mutex<Option<Result<Instant, ClusterError>>>,
    is_always_open: bool,
}

impl LoginGate {
    /// For a password whose failures cannot lock an account.
    pub fn always_open() -> Self {
        Self { is_always_open: true, ..Self::default() }
    }

    /// Runs `log_in`, whose [`ErrorKind::Login`] means that the password was rejected. Logins take turns
    /// unless one has just succeeded, and after a rejection they fail without being sent.
    pub fn attempt<T>(
        &self,
        deadline: Instant,
        log_in: impl FnOnce() -> Result<T, ClusterError>,
    ) -> Result<T, ClusterError> {
        if self.is_always_open {
            return log_in();
        }
        let mut turn = None;
        if !self.was_just_accepted()? {
            turn = self.turn.try_lock_until(deadline).filter(|_| Instant::now() < deadline);
            if self.was_just_accepted()? {
                turn = None;
            } else if turn.is_none() {
                return Err(ClusterError::unreachable("The login got no answer in time. Try again."));
            }
        }
        let outcome = log_in();
        match &outcome {
            Ok(_) => *self.last.lock() = Some(Ok(Instant::now())),
            Err(error) if error.kind == ErrorKind::Login => *self.last.lock() = Some(Err(error.clone())),
            Err(_) => {}
        }
        drop(turn);
        outcome
    }

    /// Whether the password was accepted a moment ago. Fails if it was rejected.
    pub fn was_just_accepted(&self) -> Result<bool, ClusterError> {
        let accepted_at = self.last.lock().clone().transpose()?;
        Ok(self.is_always_open || accepted_at.is_some_and(|when| when.elapsed() < ACCEPTED_LOGIN_KEPT))
    }

    /// Allows one more attempt, when the user asks for it.
    pub fn reset(&self) {
        *self.last.lock() = None;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::time::Duration;

    use super::*;

    /// How many of eight simultaneous logins are sent, if each one that is sent ends with `trouble`.
    fn logins_sent(gate: &LoginGate, kind: Option<ErrorKind>) -> usize {
        let (sent, deadline) = (AtomicUsize::new(0), Instant::now() + Duration::from_secs(60));
        let log_in = || {
            sent.fetch_add(1, Ordering::SeqCst);
            std::thread::yield_now();
            kind.map_or(Ok(()), |kind| Err(ClusterError::new(kind, "No.")))
        };
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope
                    .spawn(|| assert_eq!(gate.attempt(deadline, log_in).err().map(|error| error.kind), kind));
            }
        });
        sent.into_inner()
    }

    #[test]
    fn only_a_rejection_closes_the_gate_and_only_until_it_is_reset() {
        let gate = LoginGate::default();
        assert_eq!(logins_sent(&gate, Some(ErrorKind::Unreachable)), 8);
        assert_eq!(logins_sent(&gate, Some(ErrorKind::Login)), 1);
        assert_eq!(logins_sent(&gate, Some(ErrorKind::Login)), 0);
        gate.reset();
        assert_eq!(logins_sent(&gate, None), 8);
    }
}
