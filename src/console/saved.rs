//! Testing, saving and removing connections.

use secrecy::SecretString;
use uuid::Uuid;

use super::forms::ConnectionRequest;
use super::{ClusterKey, Console, Level, Page, Task, TaskState};
use crate::cluster::{Access, Cluster, ClusterError, Trouble};
use crate::configs::units::count_of;
use crate::connections::{Connection, KeyringError, SavedConnections};

impl Console {
    /// Why the password of the cluster in view is in memory only, if it is.
    pub fn keyring_trouble(&self) -> Option<&KeyringError> {
        self.unstored_passwords.get(&self.connection(self.cluster_key)?.id).map(|(_, reason)| reason)
    }

    /// Finds the password when it is called, which blocks if the keyring has to be asked.
    pub(super) fn unlocker(
        &self,
        connection: Connection,
        typed: Option<SecretString>,
    ) -> impl FnOnce() -> Result<Access, ClusterError> + Send + 'static {
        let known = typed
            .or_else(|| self.unstored_passwords.get(&connection.id).map(|(password, _)| password.clone()));
        let secrets = self.secrets.clone();
        move || {
            let missing = |reason: &str| {
                ClusterError::new(Trouble::NoPassword, format!("{reason}. Enter the password again."))
            };
            let password = match known {
                Some(password) => password,
                None if !connection.protocol.uses_sasl() => SecretString::default(),
                None => (secrets
                    .password(connection.id)
                    .map_err(|error| missing(&format!("{error}, so no password is stored")))?)
                .ok_or_else(|| missing("The keyring has no password for this cluster"))?,
            };
            Ok(Access { connection, password, cluster_id: None })
        }
    }

    pub(super) fn test_connection(&mut self, request: ConnectionRequest, task: Task) {
        task.set(TaskState::Working);
        let unlock = self.unlocker(request.connection, request.password);
        self.jobs.start_to_the_end(move |reporter| {
            let state = match unlock().and_then(|access| Cluster::new(access).check()) {
                Ok(listing) => TaskState::Done(format!(
                    "Connected to {} with {}",
                    count_of(listing.nodes.len(), "broker"),
                    count_of(listing.topics.len(), "topic")
                )),
                Err(error) => TaskState::Failed(error.message),
            };
            reporter.report(move |_| task.set(state));
        });
    }

    pub(super) fn save_connection(
        &mut self,
        ConnectionRequest { connection, password }: ConnectionRequest,
        task: Task,
    ) {
        task.set(TaskState::Working);
        let (document, secrets) = (SavedConnections::document(&self.home), self.secrets.clone());
        let (id, key) = (connection.id, ClusterKey::Saved(connection.id));
        let drops_login = !connection.protocol.uses_sasl()
            && self.connection(key).is_some_and(|old| old.protocol.uses_sasl());
        self.jobs.start_to_the_end(move |reporter| {
            let summary = format!("Saved {}", connection.name);
            let saved = match document.update(|saved| saved.put(connection)) {
                Ok(saved) => saved,
                Err(error) => {
                    return reporter.report(move |console| console.conclude(task, Err(error.to_string())));
                }
            };
            let stored = password
                .map(|password| secrets.set_password(id, &password).map_err(|reason| (password, reason)));
            let removed = drops_login.then(|| secrets.remove_password(id));
            reporter.report(move |console| {
                match stored {
                    Some(Err(unstored)) => drop(console.unstored_passwords.insert(id, unstored)),
                    None if !drops_login => {}
                    _ => drop(console.unstored_passwords.remove(&id)),
                }
                console.warn_of_leftover_password(removed);
                console.set_connections(saved);
                console.forget_cluster(key);
                if task.is_followed() {
                    console.go(key, Page::Topics);
                }
                console.conclude(task, Ok(summary));
            });
        });
    }

    pub(super) fn remove_connection(&mut self, id: Uuid, task: Task) {
        let key = ClusterKey::Saved(id);
        let Some(connection) = self.connection(key).cloned() else { return };
        task.set(TaskState::Working);
        let (document, secrets) = (SavedConnections::document(&self.home), self.secrets.clone());
        self.jobs.start_to_the_end(move |reporter| {
            let outcome = document.update(|saved| saved.remove(id));
            let removed =
                (outcome.is_ok() && connection.protocol.uses_sasl()).then(|| secrets.remove_password(id));
            reporter.report(move |console| {
                let outcome = outcome.map_err(|error| error.to_string()).map(|saved| {
                    console.set_connections(saved);
                    if console.unstored_passwords.remove(&id).is_none() {
                        console.warn_of_leftover_password(removed);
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

    fn warn_of_leftover_password(&mut self, removal: Option<Result<(), KeyringError>>) {
        if let Some(Err(error)) = removal {
            self.notify(
                Level::Warning,
                format!("{error}, so the password may still be in it, under the name hubdeck."),
            );
        }
    }
}
