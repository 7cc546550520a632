//! Checking, saving and removing connections.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use secrecy::ExposeSecret;
use uuid::Uuid;

use super::forms::ConnectionRequest;
use super::{ClusterKey, Console, Level, Page, Task, TaskState};
use crate::cluster::{Access, Cluster, ClusterError, Outcome, Step};
use crate::configs::units::count_of;
use crate::connections::{Connection, KeyringError, SavedConnections, Secret, SecretStore, Secrets};
use crate::home::Home;

/// The steps of a check, as they end.
pub type Steps = Arc<Mutex<Vec<Step>>>;

/// Blocks, as do the next two.
pub fn store_secrets(store: &dyn SecretStore, id: Uuid, secrets: &Secrets) -> Result<(), KeyringError> {
    secrets.iter().try_for_each(|(secret, value)| store.set(&secret.entry(id), value))
}

/// Tries every one, and returns a warning if some may be left.
pub fn remove_secrets(store: &dyn SecretStore, id: Uuid, secrets: &BTreeSet<Secret>) -> Option<String> {
    let failure = secrets.iter().filter_map(|secret| store.remove(&secret.entry(id)).err()).last()?;
    Some(format!("{failure}, so the password may still be in it, under the name hubdeck."))
}

/// Ends with a sentence for the whole check.
pub fn check_connection(
    access: Result<Access, ClusterError>,
    mut report: impl FnMut(Step),
) -> Result<String, ClusterError> {
    let access = access.inspect_err(|error| report(Step::new("Keyring", Outcome::Failed, error)))?;
    let listing = Cluster::new(access).check(report)?;
    Ok(format!(
        "Connected to {} with {}",
        count_of(listing.nodes.len(), "broker"),
        count_of(listing.topics.len(), "topic")
    ))
}

pub fn change_connections(
    home: &Home,
    change: impl FnOnce(&mut SavedConnections),
) -> Result<SavedConnections, String> {
    SavedConnections::document(home).update(change).map_err(|error| error.to_string())
}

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

impl Console {
    /// Says which secrets of the cluster in view are in memory only, and why.
    pub fn keyring_trouble(&self) -> Option<String> {
        let (secrets, reason) = self.unstored_secrets.get(&self.connection(self.cluster_key)?.id)?;
        let labels = Vec::from_iter(secrets.keys().map(Secret::label)).join(" and ");
        let verb = if secrets.len() == 1 { "is" } else { "are" };
        Some(format!("{reason}, so this cluster's {labels} {verb} kept in memory only, until Hubdeck exits."))
    }

    pub(super) fn move_secrets_to_keyring(&self) {
        let (home, store, known) = (self.home.clone(), self.secrets.clone(), self.connections.clone());
        if known.iter().all(|connection| connection.exposed_secrets().is_empty()) {
            return;
        }
        self.jobs.start_to_the_end(move |reporter| {
            let mut saved = SavedConnections { connections: known.clone() };
            let warnings = saved.move_secrets_to_keyring(&home, &*store);
            reporter.report(move |console| {
                // Clusters that are open stay open: their secrets are the same.
                if console.connections == known {
                    console.connections = saved.connections;
                }
                warnings.into_iter().for_each(|warning| console.notify(Level::Warning, warning));
            });
        });
    }

    /// Those that were typed, over those that no keyring would take.
    fn secrets_in_memory(&self, id: Uuid, typed: Secrets) -> Secrets {
        let unstored = self.unstored_secrets.get(&id).into_iter().flat_map(|(secrets, _)| secrets.clone());
        unstored.chain(typed).collect()
    }

    /// Finds the secrets when it is called, which blocks if the keyring has to be asked.
    pub(super) fn unlocker(
        &self,
        connection: Connection,
        typed: Secrets,
    ) -> impl FnOnce() -> Result<Access, ClusterError> + Send + 'static {
        let (known, store) = (self.secrets_in_memory(connection.id, typed), self.secrets.clone());
        move || Access::unlock(connection, known, &*store)
    }

    pub(super) fn test_connection(&mut self, request: ConnectionRequest, steps: Steps, task: Task) {
        task.set(TaskState::Working);
        let unlock = self.unlocker(request.connection, request.secrets);
        self.jobs.start_to_the_end(move |reporter| {
            let outcome = check_connection(unlock(), |step| {
                steps.lock().push(step);
                reporter.report(|_| {});
            });
            reporter.report(move |_| {
                task.set(outcome.map_or_else(|error| TaskState::Failed(error.message), TaskState::Done))
            });
        });
    }

    pub(super) fn save_connection(&mut self, mut request: ConnectionRequest, task: Task) {
        task.set(TaskState::Working);
        if let Some(old) = self.connection(ClusterKey::Saved(request.connection.id)) {
            keep_unmoved_secrets(&mut request, old);
        }
        let ConnectionRequest { connection, secrets } = request;
        let (home, store) = (self.home.clone(), self.secrets.clone());
        let (id, key, needed) =
            (connection.id, ClusterKey::Saved(connection.id), connection.secrets_needed());
        let obsolete = &self.connection(key).map(Connection::secrets_needed).unwrap_or_default() - &needed;
        // If a new secret then cannot be stored, the old one must not be left to go to a new host.
        let hosts = |known: &Connection| {
            (known.bootstrap.clone(), known.oauth.token_url.clone(), known.registry.clone())
        };
        let moved = self
            .connection(key)
            .filter(|old| hosts(old) != hosts(&connection) && !self.unstored_secrets.contains_key(&id));
        let superseded =
            &moved.map(Connection::secrets_needed).unwrap_or_default() & &secrets.keys().cloned().collect();
        let mut secrets = self.secrets_in_memory(id, secrets);
        secrets.retain(|secret, _| needed.contains(secret));
        self.jobs.start_to_the_end(move |reporter| {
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
                Err(problem) => return reporter.report(move |console| console.conclude(task, Err(problem))),
            };
            let (stored, leftover) =
                (store_secrets(&*store, id, &secrets), remove_secrets(&*store, id, &obsolete));
            // Any warning was given at the start.
            saved.move_secrets_to_keyring(&home, &*store);
            reporter.report(move |console| {
                match stored {
                    Ok(()) => drop(console.unstored_secrets.remove(&id)),
                    Err(reason) => drop(console.unstored_secrets.insert(id, (secrets, reason))),
                }
                leftover.into_iter().for_each(|warning| console.notify(Level::Warning, warning));
                console.set_connections(saved);
                console.forget_cluster(key);
                if task.is_followed() && console.cluster_key != key {
                    console.go(key, Page::Topics);
                }
                console.conclude(task, Ok(summary));
            });
        });
    }

    pub(super) fn remove_connection(&mut self, id: Uuid, task: Task) {
        let Some(connection) = self.connection(ClusterKey::Saved(id)).cloned() else { return };
        task.set(TaskState::Working);
        let (home, store) = (self.home.clone(), self.secrets.clone());
        self.jobs.start_to_the_end(move |reporter| {
            let outcome = change_connections(&home, |saved| saved.remove(id));
            let leftover =
                outcome.is_ok().then(|| remove_secrets(&*store, id, &connection.secrets_needed())).flatten();
            reporter.report(move |console| {
                let outcome = outcome.map(|saved| {
                    console.set_connections(saved);
                    if console.unstored_secrets.remove(&id).is_none() {
                        leftover.into_iter().for_each(|warning| console.notify(Level::Warning, warning));
                    }
                    format!("Removed {}", connection.name)
                });
                console.conclude(task, outcome);
            });
        });
    }

    pub(super) fn reload_connections(&mut self) {
        let (document, known) = (SavedConnections::document(&self.home), self.connections.clone());
        self.jobs.start_to_the_end(move |reporter| {
            // A file that cannot be read is reported at the start, and when it is next saved.
            if let Some(saved) = document.read().ok().filter(|saved| saved.connections != known) {
                reporter.report(move |console| {
                    if console.connections == known {
                        console.set_connections(saved)
                    }
                });
            }
        });
    }

    /// Lets go of each cluster that is no longer saved as it was.
    fn set_connections(&mut self, saved: SavedConnections) {
        for old in std::mem::replace(&mut self.connections, saved.connections) {
            if !self.connections.contains(&old) {
                self.forget_cluster(ClusterKey::Saved(old.id));
            }
        }
        if !self.cluster_key.is_sandbox() && self.connection(self.cluster_key).is_none() {
            self.go(ClusterKey::SANDBOX, Page::Topics);
        }
    }
}
