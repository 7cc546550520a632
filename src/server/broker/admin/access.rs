//! Changing a space's ACLs, users, quotas and subscriptions to client metrics.

use super::alter::{Basis, apply};
use super::{AdminManager, Change};
use crate::common::configs::{CLIENT_METRICS_KEYS, Entry, Layers};
use crate::common::limits::ACCESS_ENTRIES_MAX;
use crate::common::wire::ErrorCode;
use crate::server::broker::Refusal;
use crate::server::broker::access::{ACCESS_FILE, Access, Credential, Mechanism};

impl AdminManager<'_> {
    /// Stores all that `change` does, or nothing.
    pub fn change_access<T>(&self, change: impl FnOnce(&mut Access) -> T) -> Result<T, Refusal> {
        let _turn = self.take_turn()?;
        self.change_access_in_turn(|access| Ok(change(access)))
    }

    fn change_access_in_turn<T>(
        &self,
        change: impl FnOnce(&mut Access) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let mut access = Access::clone(&self.space.access());
        let outcome = change(&mut access)?;
        let counts = [
            ("ACLs", access.acls.iter().count()),
            ("users", access.users.len()),
            ("quotas", access.quotas.0.len()),
            ("subscriptions to client metrics", access.client_metrics.len()),
        ];
        if let Some((kind, _)) = counts.iter().find(|(_, count)| *count > ACCESS_ENTRIES_MAX) {
            let message = format!("A space holds at most {ACCESS_ENTRIES_MAX} {kind}. Remove some first.");
            return Err(Refusal::new(ErrorCode::PolicyViolation, message));
        }
        if !self.validate_only {
            self.broker.files.write_json(&self.space.dir.join(ACCESS_FILE), &access)?;
            *self.space.access.write() = access.into();
            self.broker.activity.note_change();
        }
        Ok(outcome)
    }

    /// For use inside [`Self::change_access`]. A credential of `None` is deleted.
    pub fn set_credential(
        &self,
        access: &mut Access,
        (name, mechanism): (&str, Mechanism),
        credential: Option<Credential>,
    ) -> Result<(), Refusal> {
        let Some(credential) = credential else {
            let removed = access.users.get_mut(name).and_then(|credentials| credentials.remove(&mechanism));
            access.users.retain(|_, credentials| !credentials.is_empty());
            let missing = || {
                Refusal::new(ErrorCode::ResourceNotFound, "The user has no credential for this mechanism.")
            };
            return removed.map(drop).ok_or_else(missing);
        };
        let mut others = self.broker.spaces().into_iter().filter(|space| space.id != self.space.id);
        if others.any(|space| space.access().users.contains_key(name)) {
            let message = "Another space has a user of this name. A login finds its space by the user's name, so choose \
                           another name.";
            return Err(Refusal::new(ErrorCode::UnacceptableCredential, message));
        }
        access.users.entry(name.to_owned()).or_default().insert(mechanism, credential);
        Ok(())
    }

    pub(super) fn describe_client_metrics(&self, name: &str) -> Vec<Entry> {
        let overrides = self.space.access().client_metrics.get(name).cloned().unwrap_or_default();
        CLIENT_METRICS_KEYS.iter().map(|key| Layers::default().topic_entry(key, &overrides)).collect()
    }

    /// The caller has taken its turn.
    pub(super) fn alter_client_metrics(
        &self,
        name: &str,
        basis: Basis,
        changes: &[Change],
    ) -> Result<(), Refusal> {
        self.change_access_in_turn(|access| {
            let mut configs = basis(&access.client_metrics.remove(name).unwrap_or_default());
            for change in changes {
                let key = CLIENT_METRICS_KEYS.iter().find(|key| key.name == change.name);
                let key = key.ok_or_else(|| format!("Unknown client metrics configuration: {}", change.name));
                key.and_then(|key| apply(&mut configs, key, change)).map_err(Refusal::invalid_request)?;
            }
            access.client_metrics.extend((!configs.is_empty()).then(|| (name.to_owned(), configs)));
            Ok(())
        })
    }
}
