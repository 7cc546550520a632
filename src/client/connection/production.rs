//! Connections that are marked as production refuse changes until they are unlocked.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use uuid::Uuid;

use super::Connection;
use crate::client::error::{ClusterError, ErrorKind};

/// Which connections this process has unlocked. It is never saved, so unlocking a connection in the window
/// does not unlock it for a script.
#[derive(Debug, Default)]
pub struct Unlocks {
    /// By the wall clock, which also runs while the computer sleeps.
    ends: Mutex<HashMap<Uuid, SystemTime>>,
    running_changes: Mutex<Vec<Weak<Uuid>>>,
    is_for_window: bool,
}

/// While this is held, the change that it was given for may go on sending.
pub struct RunningChange {
    _connection: Arc<Uuid>,
}

impl Unlocks {
    pub fn for_window() -> Self {
        Self { is_for_window: true, ..Self::default() }
    }

    pub fn unlock(&self, connection: Uuid, duration: Duration) {
        self.ends.lock().insert(connection, SystemTime::now() + duration);
    }

    pub fn lock(&self, connection: Uuid) {
        self.ends.lock().remove(&connection);
    }

    /// `None` if the connection is locked.
    pub fn time_left(&self, connection: Uuid) -> Option<Duration> {
        self.ends
            .lock()
            .get(&connection)?
            .duration_since(SystemTime::now())
            .ok()
            .filter(|left| !left.is_zero())
    }

    pub fn has_expired(&self, connection: Uuid) -> bool {
        self.ends.lock().get(&connection).is_some_and(|end| *end <= SystemTime::now())
    }

    pub fn is_locked(&self, connection: &Connection) -> bool {
        connection.is_production && self.time_left(connection.id).is_none()
    }

    /// A change that starts in time runs to its end. Otherwise the lock could cut a long copy in two.
    pub(in crate::client) fn begin_change(
        &self,
        connection: &Connection,
    ) -> Result<RunningChange, ClusterError> {
        if self.is_locked(connection) {
            return Err(self.refusal(connection));
        }
        let (id, mut running) = (Arc::new(connection.id), self.running_changes.lock());
        running.retain(|change| change.strong_count() > 0);
        running.push(Arc::downgrade(&id));
        Ok(RunningChange { _connection: id })
    }

    pub(super) fn check_writable(&self, connection: &Connection) -> Result<(), ClusterError> {
        let is_changing =
            || self.running_changes.lock().iter().filter_map(Weak::upgrade).any(|id| *id == connection.id);
        if self.is_locked(connection) && !is_changing() { Err(self.refusal(connection)) } else { Ok(()) }
    }

    fn refusal(&self, connection: &Connection) -> ClusterError {
        let advice = if self.is_for_window { "Unlock it first" } else { "To go ahead, add --unlock" };
        let name = &connection.name;
        let message =
            format!("The connection {name} is marked as production, so nothing was changed. {advice}.");
        ClusterError::new(ErrorKind::ReadOnly, message)
    }
}

#[test]
fn the_lock_returns_when_the_time_is_up_and_lets_only_a_running_change_finish() {
    let production = |id| Connection { id: Uuid::from_u128(id), is_production: true, ..Default::default() };
    let (unlocks, orders, billing) = (Unlocks::default(), production(1), production(2));
    assert!(unlocks.begin_change(&orders).is_err() && unlocks.check_writable(&orders).is_err());
    unlocks.unlock(orders.id, Duration::from_secs(3600));
    let running = unlocks.begin_change(&orders).unwrap();
    assert!(unlocks.check_writable(&billing).is_err());
    unlocks.unlock(orders.id, Duration::ZERO);
    assert!(unlocks.check_writable(&orders).is_ok() && unlocks.begin_change(&orders).is_err());
    drop(running);
    assert!(unlocks.check_writable(&orders).is_err());
}
