//! The sandbox's API keys on the console's side, where they live in the OS keyring.

use secrecy::{ExposeSecret, SecretString};

use super::{Reply, tell};
use crate::console::{Console, Task};
use crate::control::{Kit, NewKey, Order, Secret, SpaceStatus};

pub struct KeyInHand {
    pub kit: Kit,
    /// Why it can be shown only this once, if that is so.
    pub unstored_reason: Option<String>,
}

fn entry(user: &str) -> String {
    format!("sandbox-key/{user}")
}

impl Console {
    pub(super) fn create_key(&mut self, space: SpaceStatus, name: String, answer: Reply<KeyInHand>) {
        let (control, store) =
            (self.control(), Some(self.secrets.clone()).filter(|_| !self.is_sandbox_ephemeral()));
        self.jobs.start_to_the_end(move |reporter| {
            let created = control.and_then(|control| {
                let key = control.ask::<NewKey>(Order::CreateKey { space: space.name.clone(), name });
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
                    console.tools.fleeting_keys.insert(key.user.clone(), key.api_key.clone());
                }
                console.tools.supervisor.report_now();
                let unstored_reason = stored.and_then(Result::err).map(|error| error.to_string());
                answer.put(Ok(KeyInHand { kit: Kit::new(&addresses, &space, key), unstored_reason }));
            });
        });
    }

    pub(super) fn unlock_key(&mut self, space: SpaceStatus, user: String, answer: Reply<KeyInHand>) {
        const WAY_OUT: &str = "The sandbox keeps only a hash of it, so create another key.";
        let (known, store) = (self.tools.fleeting_keys.get(&user).cloned(), self.secrets.clone());
        self.inquire(answer, move |control| {
            let stored = || match store.get(&entry(&user)) {
                Ok(Some(key)) => Ok(Secret(key.expose_secret().to_owned())),
                Ok(None) => Err(format!(
                    "This key was made elsewhere, or shown only once, and is not in the keyring. {WAY_OUT}"
                )),
                Err(error) => Err(format!("{error}, so the key cannot be shown again. {WAY_OUT}")),
            };
            let (api_key, status) =
                (known.map_or_else(stored, Ok)?, control.status().map_err(|error| error.to_string())?);
            Ok(KeyInHand {
                kit: Kit::new(&status.addresses, &space, NewKey { user, api_key }),
                unstored_reason: None,
            })
        });
    }

    /// `order` ends the keys of `users`, which then leave the keyring too.
    pub(super) fn end_keys(&mut self, order: Order, users: Vec<String>, summary: String, task: Task) {
        let store = self.secrets.clone();
        self.order(task, move |control| {
            tell(control, order)?;
            // One that stays behind opens nothing any more.
            users.iter().for_each(|user| drop(store.remove(&entry(user))));
            Ok(summary)
        });
    }
}
