//! The sandbox's API keys on the console's side, where they live in the OS keyring.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use secrecy::{ExposeSecret, SecretString};

use super::KeysSection;
use crate::common::control::{ClientConfig, ControlRequest, NewKey, Secret, SpaceStatus};
use crate::window::console::{Console, Reply, Task, send_request};

pub struct UnlockedKey {
    pub client_config: ClientConfig,
    /// Why the key could not be stored, in which case it can be shown only once.
    pub unstored_reason: Option<String>,
}

fn entry(user: &str) -> String {
    format!("sandbox-key/{user}")
}

pub fn create_key(console: &Console, space: SpaceStatus, name: String, answer: Reply<UnlockedKey>) {
    let (control, store) =
        (console.control(), Some(console.secrets.clone()).filter(|_| !console.is_sandbox_ephemeral()));
    console.jobs.start_detached(move |reporter| {
        let created = control.and_then(|control| {
            let key = control.query::<NewKey>(ControlRequest::CreateKey { space: space.name.clone(), name });
            key.and_then(|key| Ok((key, control.status()?.addresses))).map_err(|error| error.to_string())
        });
        let (key, addresses) = match created {
            Ok(created) => created,
            Err(reason) => return reporter.report(move |_| answer.put(Err(reason))),
        };
        let stored =
            store.map(|store| store.set(&entry(&key.user), &SecretString::from(key.api_key.0.as_str())));
        reporter.report(move |console| {
            if stored.is_none() {
                console
                    .section::<KeysSection>()
                    .ephemeral_keys
                    .borrow_mut()
                    .insert(key.user.clone(), key.api_key.clone());
            }
            console.refresh_sandbox_status();
            let unstored_reason = stored.and_then(Result::err).map(|error| error.to_string());
            answer.put(Ok(UnlockedKey {
                client_config: ClientConfig::new(&addresses, &space, key),
                unstored_reason,
            }));
        });
    });
}

pub fn unlock_key(console: &Console, space: SpaceStatus, user: String, answer: Reply<UnlockedKey>) {
    const ADVICE: &str = "The sandbox stores only a hash of the key, so you need to create a new key.";
    let (known, store) = (
        console.section::<KeysSection>().ephemeral_keys.borrow().get(&user).cloned(),
        console.secrets.clone(),
    );
    console.query_sandbox(answer, move |control| {
        let stored = || match store.get(&entry(&user)) {
            Ok(Some(key)) => Ok(Secret(key.expose_secret().to_owned())),
            Ok(None) => Err(format!(
                "This key is not in the keyring, because it was created elsewhere or shown only once. {ADVICE}"
            )),
            Err(error) => Err(format!("{error}, so the key cannot be shown again. {ADVICE}")),
        };
        let (api_key, status) =
            (known.map_or_else(stored, Ok)?, control.status().map_err(|error| error.to_string())?);
        Ok(UnlockedKey {
            client_config: ClientConfig::new(&status.addresses, &space, NewKey { user, api_key }),
            unstored_reason: None,
        })
    });
}

/// Sends a request that revokes the keys of `users`, and then removes those keys from the keyring.
pub fn revoke_keys(
    console: &Console,
    request: ControlRequest,
    users: Vec<String>,
    summary: String,
    task: Task,
) {
    let store = console.secrets.clone();
    console.run_on_sandbox(task, move |control| {
        send_request(control, request)?;
        // A revoked key that stays in the keyring is harmless, so errors are ignored.
        for user in &users {
            let _ = store.remove(&entry(user));
        }
        Ok(summary)
    });
}

/// Writes a key's client settings into a folder.
pub fn save_client_settings(
    console: &Console,
    client_config: ClientConfig,
    dir: PathBuf,
    replaces: bool,
    has_conflict: Arc<AtomicBool>,
    task: Task,
) {
    console.run_on_sandbox(task, move |_| {
        let existing = ClientConfig::existing_files(&dir);
        if !replaces && !existing.is_empty() {
            has_conflict.store(true, Ordering::Relaxed);
            return Err(format!(
                "That folder already has {}. Choose another folder, or replace the files.",
                existing.join(", ")
            ));
        }
        client_config.save(&dir).map(|()| format!("Saved the settings in {}", dir.display()))
    });
}
