//! The lock on connections that are marked as production.

use std::time::Duration;

use super::Console;
use crate::client::connection::Connection;

impl Console {
    /// The connection in view, if it is marked as production.
    pub fn production(&self) -> Option<&Connection> {
        self.connection(self.cluster_key).filter(|connection| connection.is_production)
    }

    /// The connection in view, if unlocking it allows changes. A read-only connection never does.
    pub fn unlockable(&self) -> Option<&Connection> {
        self.production().filter(|connection| !connection.is_read_only)
    }

    pub fn is_locked(&self) -> bool {
        self.production().is_some_and(|connection| self.unlocks.is_locked(connection))
    }

    /// `None` unless the connection in view is unlocked.
    pub fn unlocked_for(&self) -> Option<Duration> {
        self.unlocks.time_left(self.unlockable()?.id)
    }

    /// Whether the time ran out, as opposed to the user locking or editing the connection.
    pub fn has_unlock_expired(&self) -> bool {
        self.unlockable().is_some_and(|connection| self.unlocks.has_expired(connection.id))
    }

    pub fn unlock(&mut self, duration: Duration) {
        self.unlocks.unlock(self.cluster_key.id(), duration);
    }

    pub fn lock(&mut self) {
        self.unlocks.lock(self.cluster_key.id());
    }

    pub fn window_title(&self) -> String {
        let Some(connection) = self.production() else { return "Hubdeck".to_owned() };
        let state = if self.unlocked_for().is_some() { "production, unlocked" } else { "production" };
        format!("{} ({state}) – Hubdeck", connection.name)
    }
}
