//! Checking, saving and removing connections.

use std::sync::Arc;

use parking_lot::Mutex;
use secrecy::ExposeSecret;
use uuid::Uuid;

use super::jobs::Jobs;
use super::notices::Level;
use super::page::Page;
use super::task::{Task, TaskState};
use super::watch::Watch;
use super::{ClusterKey, Console};
use crate::client::check::{Step, check_connection};
use crate::client::connection::{
    Access, Connection, ConnectionRequest, MaskRule, SavedConnections, Secret, Secrets, change_connections,
    remove_secrets, save_mask_rules, store_secrets,
};
use crate::client::error::ClusterError;
use crate::common::files::Home;
use crate::common::limits::CONNECTIONS_POLL_INTERVAL;

/// The steps of a connection check, added as each step finishes.
pub type CheckSteps = Arc<Mutex<Vec<Step>>>;

/// A secret that the file still holds, for lack of a keyring, stays there if it was not changed.
/// Otherwise an edit of the connection's colour would lose its token command.
fn keep_unmoved_secrets(request: &mut ConnectionRequest, old: &Connection) {
    for (secret, value) in old.exposed_secrets() {
        if request.secrets.get(&secret).is_some_and(|new| new.expose_secret() == value.expose_secret()) {
            request.secrets.remove(&secret);
            request.connection.expose(&secret, value.expose_secret());
        }
    }
}

/// Reloads the connections when a command or another window has changed them.
pub(super) fn watch_file(jobs: &Jobs, home: &Home) -> Watch {
    let (document, mut seen) = (SavedConnections::document(home), None);
    Watch::start(jobs, CONNECTIONS_POLL_INTERVAL, move |reporter| {
        let version = document.version();
        if std::mem::replace(&mut seen, version) != version {
            reporter.report(Console::reload_connections);
        }
        true
    })
}

impl Console {
    /// Says which secrets of the cluster in view are in memory only, and why.
    pub fn keyring_warning(&self) -> Option<String> {
        let (secrets, reason) = self.unstored_secrets.get(&self.connection(self.cluster_key)?.id)?;
        let labels = Vec::from_iter(secrets.keys().map(Secret::label)).join(" and ");
        let verb = if secrets.len() == 1 { "is" } else { "are" };
        Some(format!("{reason}, so this cluster's {labels} {verb} kept in memory only, until Hubdeck exits."))
    }

    pub fn move_secrets_to_keyring(&self) {
        let (home, store, known) = (self.home.clone(), self.secrets.clone(), self.connections.clone());
        if known.iter().all(|connection| connection.exposed_secrets().is_empty()) {
            return;
        }
        self.jobs.start_detached(move |reporter| {
            let mut saved = SavedConnections { connections: known.clone() };
            let warnings = saved.move_secrets_to_keyring(&home, &*store);
            reporter.report(move |console| {
                // Clusters that are open stay open: their secrets are the same.
                if console.connections == known {
                    console.connections = saved.connections;
                }
                for warning in warnings {
                    console.notify(Level::Warning, warning);
                }
            });
        });
    }

    /// The secrets that could not be stored in a keyring, overridden by those that the user typed.
    fn secrets_in_memory(&self, id: Uuid, typed: Secrets) -> Secrets {
        let unstored = self.unstored_secrets.get(&id).into_iter().flat_map(|(secrets, _)| secrets.clone());
        unstored.chain(typed).collect()
    }

    /// Returns a function that loads the secrets. That function blocks if it has to read the keyring.
    pub fn unlocker(
        &self,
        connection: Connection,
        typed: Secrets,
    ) -> impl FnOnce() -> Result<Access, ClusterError> + Send + 'static {
        let (known, store) = (self.secrets_in_memory(connection.id, typed), self.secrets.clone());
        let unlocks = self.unlocks.clone();
        move || Ok(Access { unlocks, ..Access::unlock(connection, known, &*store)? })
    }

    pub fn test_connection(&self, request: ConnectionRequest, steps: CheckSteps, task: Task) {
        task.set(TaskState::Working);
        let unlock = self.unlocker(request.connection, request.secrets);
        self.jobs.start_detached(move |reporter| {
            let outcome = check_connection(unlock(), |step| {
                steps.lock().push(step);
                reporter.report(|_| {});
            });
            reporter.report(move |_| {
                task.set(outcome.map_or_else(|error| TaskState::Failed(error.message), TaskState::Done))
            });
        });
    }

    pub fn save_connection(&mut self, mut request: ConnectionRequest, task: Task) {
        task.set(TaskState::Working);
        if let Some(old) = self.connection(ClusterKey::Saved(request.connection.id)) {
            keep_unmoved_secrets(&mut request, old);
            // Rules may have been saved since the form was opened.
            request.connection.masking.clone_from(&old.masking);
        }
        let ConnectionRequest { connection, secrets } = request;
        let (home, store) = (self.home.clone(), self.secrets.clone());
        let (id, key, needed) =
            (connection.id, ClusterKey::Saved(connection.id), connection.secrets_needed());
        let obsolete = &self.connection(key).map(Connection::secrets_needed).unwrap_or_default() - &needed;
        // Remove the old secret first. Otherwise, if storing the new secret fails, the old secret would be
        // sent to the new host.
        let hosts = |known: &Connection| {
            (
                known.bootstrap.clone(),
                known.oauth.token_url.clone(),
                known.registry.clone(),
                known.tunnel.clone(),
            )
        };
        let moved = self
            .connection(key)
            .filter(|old| hosts(old) != hosts(&connection) && !self.unstored_secrets.contains_key(&id));
        let superseded =
            &moved.map(Connection::secrets_needed).unwrap_or_default() & &secrets.keys().cloned().collect();
        let mut secrets = self.secrets_in_memory(id, secrets);
        secrets.retain(|secret, _| needed.contains(secret));
        self.running_saves += 1;
        self.jobs.start_detached(move |reporter| {
            let summary = format!("Saved {}", connection.name);
            let save = || {
                change_connections(&home, |_| {})?;
                let cleared = superseded.iter().try_for_each(|secret| store.remove(&secret.entry(id)));
                cleared.map_err(|error| {
                    format!("{error}, so the old password cannot be replaced. Nothing was saved.")
                })?;
                change_connections(&home, |saved| saved.put(connection))
            };
            let mut saved = match save() {
                Ok(saved) => saved,
                Err(problem) => {
                    return reporter.report(move |console| console.finish_saving(task, Err(problem)));
                }
            };
            let (stored, leftover) =
                (store_secrets(&*store, id, &secrets), remove_secrets(&*store, id, &obsolete));
            // Any warnings were already shown at start-up.
            saved.move_secrets_to_keyring(&home, &*store);
            reporter.report(move |console| {
                match stored {
                    Ok(()) => {
                        console.unstored_secrets.remove(&id);
                    }
                    Err(reason) => {
                        console.unstored_secrets.insert(id, (secrets, reason));
                    }
                }
                if let Some(warning) = leftover {
                    console.notify(Level::Warning, warning);
                }
                console.set_connections(saved);
                console.forget_cluster(key);
                if task.has_observer() && console.cluster_key != key {
                    console.go(key, Page::TOPICS);
                }
                console.finish_saving(task, Ok(summary));
            });
        });
    }

    fn finish_saving(&mut self, task: Task, outcome: Result<String, String>) {
        self.running_saves -= 1;
        self.finish_task(task, outcome);
        self.reload_connections();
    }

    /// The cluster is opened afresh, so that no message that was read under the old rules stays on screen.
    pub fn save_mask_rules(&self, connection: &Connection, rules: Vec<MaskRule>, task: Task) {
        task.set(TaskState::Working);
        let (home, id, summary) =
            (self.home.clone(), connection.id, format!("Saved the masking rules of {}", connection.name));
        self.jobs.start_detached(move |reporter| {
            let outcome = save_mask_rules(&home, id, |saved| *saved = rules);
            reporter.report(move |console| {
                let outcome = outcome.map(|saved| console.set_connections(saved));
                console.finish_task(task, outcome.map(|()| summary));
            });
        });
    }

    pub fn remove_connection(&mut self, id: Uuid, task: Task) {
        let Some(connection) = self.connection(ClusterKey::Saved(id)).cloned() else { return };
        task.set(TaskState::Working);
        let (home, store) = (self.home.clone(), self.secrets.clone());
        self.jobs.start_detached(move |reporter| {
            let outcome = change_connections(&home, |saved| saved.remove(id));
            let leftover =
                outcome.is_ok().then(|| remove_secrets(&*store, id, &connection.secrets_needed())).flatten();
            reporter.report(move |console| {
                let outcome = outcome.map(|saved| {
                    console.set_connections(saved);
                    if console.unstored_secrets.remove(&id).is_none()
                        && let Some(warning) = leftover
                    {
                        console.notify(Level::Warning, warning);
                    }
                    format!("Removed {}", connection.name)
                });
                console.finish_task(task, outcome);
            });
        });
    }

    pub fn reload_connections(&mut self) {
        let (document, known) = (SavedConnections::document(&self.home), self.connections.clone());
        self.jobs.start_detached(move |reporter| {
            // An unreadable file is reported at start-up, and again on the next save.
            if let Some(saved) = document.read().ok().filter(|saved| saved.connections != known) {
                reporter.report(move |console| {
                    if console.connections != known {
                        console.reload_connections();
                    } else if console.running_saves == 0 {
                        console.set_connections(saved);
                    }
                });
            }
        });
    }

    /// Closes each cluster whose connection was changed or removed.
    fn set_connections(&mut self, saved: SavedConnections) {
        for old in std::mem::replace(&mut self.connections, saved.connections) {
            if !self.connections.contains(&old) {
                self.unlocks.lock(old.id);
                self.forget_cluster(ClusterKey::Saved(old.id));
            }
        }
        if !self.cluster_key.is_sandbox() && self.connection(self.cluster_key).is_none() {
            self.go(ClusterKey::SANDBOX, Page::TOPICS);
        }
    }
}
