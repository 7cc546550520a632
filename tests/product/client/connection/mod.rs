//! Importing, checking and logging in, and where a connection's secrets are kept.

mod checks;
#[cfg(unix)]
mod clouds;
mod connect;
mod far_end;
mod keyring;
mod login_broker;
mod logins;
mod network;
mod production;
mod profiles;
mod web_server;

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use hubdeck::window::{KeyringError, SecretStore};
use secrecy::{ExposeSecret, SecretString};

use crate::support::process::{Finished, hubdeck, run};
use crate::support::window::Window;

/// Runs without access to a keyring, so that the developer's is never touched.
fn command(home: &Path, line: &str) -> Command {
    let mut command = hubdeck(home);
    command.current_dir(home).args(line.split(' '));
    command.env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}/no-bus", home.display()));
    command
}

fn run_command(home: &Path, line: &str) -> Finished {
    run(&mut command(home, line), "")
}

#[derive(Default)]
struct Keyring {
    entries: Mutex<HashMap<String, String>>,
    is_locked: AtomicBool,
}

impl Keyring {
    fn open(&self) -> Result<std::sync::MutexGuard<'_, HashMap<String, String>>, KeyringError> {
        if self.is_locked.load(Ordering::SeqCst) {
            return Err(KeyringError("The keyring is locked".into()));
        }
        Ok(self.entries.lock().unwrap())
    }

    fn values(&self) -> Vec<String> {
        let mut values = Vec::from_iter(self.entries.lock().unwrap().values().cloned());
        values.sort();
        values
    }
}

impl SecretStore for Keyring {
    fn get(&self, name: &str) -> Result<Option<SecretString>, KeyringError> {
        Ok(self.open()?.get(name).map(|value| value.as_str().into()))
    }

    fn set(&self, name: &str, secret: &SecretString) -> Result<(), KeyringError> {
        self.open()?.insert(name.to_owned(), secret.expose_secret().to_owned());
        Ok(())
    }

    fn remove(&self, name: &str) -> Result<(), KeyringError> {
        self.open()?.remove(name);
        Ok(())
    }
}

fn open_window(home: &Path, keyring: &Arc<Keyring>) -> Window {
    Window::open_with(home, keyring.clone(), |options| options.port(0))
}
