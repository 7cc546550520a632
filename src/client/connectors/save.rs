//! Creating a connector, and changing its config.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use ureq::http::Method;

use super::config::{ConnectorConfig, SecretNames, is_mask};
use super::rest::path_of;
use super::{ConnectClient, MASK, NAME, Validation};
use crate::client::change::{Change, Preview};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::history::{ConnectorBefore, Undo};
use crate::client::kafka::Cluster;

/// No `Debug`: the configs have their real secrets.
pub struct SaveConnector {
    connect: ConnectClient,
    name: String,
    /// `None` for a new connector.
    before: Option<ConnectorConfig>,
    after: ConnectorConfig,
    secrets: SecretNames,
    pub validation: Validation,
}

impl SaveConnector {
    pub fn creating(connect: ConnectClient, config: ConnectorConfig) -> Result<Self, ClusterError> {
        let name = config.get(NAME).map(|name| name.trim().to_owned()).filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| ClusterError::refused("The connector needs a name."))?;
        match connect.raw_config(&name) {
            Ok(_) => Err(ClusterError::refused(format!(
                "There is already a connector named {name}. Choose another name, or update that one."
            ))),
            Err(error) if error.kind == ErrorKind::Missing => Self::validated(connect, name, None, config),
            Err(error) => Err(error),
        }
    }

    /// Keys that `values` does not name stay as they are now. `None` removes a key.
    pub fn updating(
        connect: ConnectClient,
        name: &str,
        values: &BTreeMap<String, Option<String>>,
    ) -> Result<Self, ClusterError> {
        let before = connect.raw_config(name)?;
        let mut after = before.clone();
        after.retain(|key, _| !values.contains_key(key));
        after.extend(values.iter().filter_map(|(key, value)| Some((key.clone(), value.clone()?))));
        Self::validated(connect, name.to_owned(), Some(before), after)
    }

    pub fn replacing(
        connect: ConnectClient,
        name: &str,
        config: ConnectorConfig,
    ) -> Result<Self, ClusterError> {
        let before = connect.raw_config(name)?;
        Self::validated(connect, name.to_owned(), Some(before), config)
    }

    fn validated(
        connect: ConnectClient,
        name: String,
        before: Option<ConnectorConfig>,
        mut after: ConnectorConfig,
    ) -> Result<Self, ClusterError> {
        if let Some(other) = after.insert(NAME.to_owned(), name.clone()).filter(|other| other.trim() != name)
        {
            return Err(ClusterError::refused(format!(
                "The config names the connector {other}, not {name}. A connector cannot be renamed."
            )));
        }
        let declared =
            before.iter().chain([&after]).flat_map(|config| connect.secret_names(config).0).collect();
        let declared = SecretNames(declared);
        // Under any other key, stars are a value of their own, as in the MaskField transform.
        let was_hidden = |key: &str| {
            before.as_ref().and_then(|before| before.get(key)).is_some_and(|old| declared.hides(key, old))
        };
        let is_masked = |key: &str, value: &str| {
            (was_hidden(key) || declared.hides(key, value) || value == MASK && before.is_none())
                && (is_mask(value) || value.contains(MASK))
        };
        for (key, value) in after.iter_mut().filter(|(key, value)| is_masked(key, value)) {
            let stored = before
                .as_ref()
                .and_then(|before| before.get(key))
                .filter(|stored| !is_mask(stored) && (is_mask(value) || *stored == value));
            let unknown = || {
                ClusterError::refused(format!(
                    "{key} is only a row of stars, and the connector has no secret to keep there. Enter the real value."
                ))
            };
            value.clone_from(stored.ok_or_else(unknown)?);
        }
        let (validation, mut secrets) = connect.validate_raw(&after)?;
        secrets.0.extend(declared.0);
        Ok(Self { connect, name, before, after, secrets, validation })
    }

    /// Each key that changes, with its old and its new value.
    fn differences(&self) -> impl Iterator<Item = (&String, Option<&String>, Option<&String>)> {
        let keys = BTreeSet::from_iter(self.after.keys().chain(self.before.iter().flat_map(BTreeMap::keys)));
        let values = keys
            .into_iter()
            .map(|key| (key, self.before.as_ref().and_then(|before| before.get(key)), self.after.get(key)));
        values.filter(|(_, old, new)| old != new)
    }

    fn hides(&self, key: &str, value: Option<&String>) -> bool {
        value.is_some_and(|value| self.secrets.hides(key, value))
    }
}

impl Change for SaveConnector {
    fn describe(&self) -> String {
        format!("{} the connector {}", if self.before.is_some() { "update" } else { "create" }, self.name)
    }

    fn question(&self) -> Option<String> {
        Some("Save this connector?".to_owned())
    }

    fn preview(&self, _: &Cluster) -> Result<Preview, ClusterError> {
        let (name, problems) = (&self.name, self.validation.problems());
        if !problems.is_empty() {
            return Err(ClusterError::refused(format!(
                "Connect does not accept this config. {}",
                problems.join(" ")
            )));
        }
        let shown = |key: &str, value: Option<&String>| {
            value.map_or("not set", |value| self.secrets.shown(key, value)).to_owned()
        };
        let line = |(key, old, new): (&String, Option<&String>, Option<&String>)| match self.before {
            None => format!("{key}={}", shown(key, new)),
            Some(_) if self.hides(key, old) && self.hides(key, new) => format!("{key}: a new secret"),
            Some(_) => format!("{key}: {} → {}", shown(key, old), shown(key, new)),
        };
        let details = Vec::from_iter(self.differences().map(line));
        let summary = match self.before {
            _ if details.is_empty() => {
                return Ok(Preview::of_nothing(format!("Nothing changes in the config of {name}")));
            }
            Some(_) => format!("This changes the config of {name}, and Connect restarts its tasks:"),
            None => format!("This creates the connector {name} at {}, and starts it:", self.connect.url()),
        };
        let lost = Vec::from_iter(
            self.differences().filter(|(key, old, _)| self.hides(key, *old)).map(|(key, ..)| key.as_str()),
        );
        let warning = (!lost.is_empty())
            .then(|| format!("History keeps no secret, so an undo cannot put back {}.", lost.join(", ")));
        Ok(Preview { details, warnings: Vec::from_iter(warning), ..Preview::new(summary) })
    }

    fn prepare(&mut self, _: &Cluster) -> Result<(), ClusterError> {
        match &self.before {
            Some(before) if *before != self.connect.raw_config(&self.name)? => {
                Err(ClusterError::refused(format!(
                    "Someone else has just changed {}, so nothing was saved. Review it again.",
                    self.name
                )))
            }
            _ => Ok(()),
        }
    }

    fn send(&mut self, _: &Cluster) -> Result<String, ClusterError> {
        let (sent, done) = match self.before {
            Some(_) => (
                self.connect.call(Method::PUT, &path_of(&self.name, "/config"), Some(&json!(self.after))),
                "Updated",
            ),
            None => (
                self.connect.call(
                    Method::POST,
                    "connectors",
                    Some(&json!({"name": self.name, "config": self.after})),
                ),
                "Created",
            ),
        };
        sent.map_err(|error| self.secrets.scrub_error(&self.after, error))?;
        let keys = Vec::from_iter(self.differences().map(|(key, ..)| key.as_str()));
        let particulars = self.before.as_ref().map(|_| format!(": {}", keys.join(", ")));
        Ok(format!("{done} the connector {}{}", self.name, particulars.unwrap_or_default()))
    }

    fn undo(&self) -> Undo {
        let known = self.differences().filter(|(key, old, _)| !self.hides(key, *old));
        let values = BTreeMap::from_iter(known.map(|(key, old, _)| (key.clone(), old.cloned())));
        let before = match self.before {
            Some(_) => (!values.is_empty()).then_some(ConnectorBefore::Values(values)),
            None => Some(ConnectorBefore::Absent),
        };
        self.connect.undo_of(&self.name, before)
    }
}
