//! Client quotas.

use std::collections::BTreeMap;

use crate::client::change::{Change, Preview};
use crate::client::error::ClusterError;
use crate::client::history::{QuotaRecord, Undo};
use crate::client::kafka::{Cluster, Target, is_handover, retry_during_handover};
use crate::common::units::{format_exact_size, parse_size};
use crate::common::wire::messages::DescribeClientQuotasRequestData;
use crate::common::wire::messages::alter_client_quotas_request::*;
use crate::common::wire::text;

/// Kafka's key, and what a person would call it.
pub const QUOTA_KEYS: [(&str, &str); 5] = [
    ("producer_byte_rate", "Produce"),
    ("consumer_byte_rate", "Fetch"),
    ("request_percentage", "Request time"),
    ("controller_mutation_rate", "Partition changes"),
    ("connection_creation_rate", "New connections"),
];
/// What stands for every user, client id or address that has no quota of its own. Kafka's tools write it so too.
pub const DEFAULT_NAME: &str = "<default>";

/// For each of `user`, `client-id` and `ip` that it has, a name, or `None` for the default.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entity(pub BTreeMap<String, Option<String>>);

pub type Quotas = BTreeMap<Entity, BTreeMap<String, f64>>;

impl Entity {
    pub const TYPES: [&str; 3] = ["user", "client-id", "ip"];

    /// The names are for [`Self::TYPES`]. An empty one is left out.
    pub fn parse(names: [&str; 3]) -> Result<Self, String> {
        let [user, client_id, ip] = names.map(str::trim);
        if ip.is_empty() == (user.is_empty() && client_id.is_empty()) {
            return Err("A quota is for a user, a client id or both, or else for an IP address".to_owned());
        }
        let named = Self::TYPES.into_iter().zip([user, client_id, ip]).filter(|(_, name)| !name.is_empty());
        Ok(Self(
            named
                .map(|(kind, name)| (kind.to_owned(), (name != DEFAULT_NAME).then(|| name.to_owned())))
                .collect(),
        ))
    }

    /// Refuses names that would never match. A cluster can have such quotas, so they can still be read and removed.
    pub fn checked(self) -> Result<Self, String> {
        let names = self.names();
        if names[0].to_lowercase().starts_with("user:") || names.contains(&"*") {
            return Err(format!(
                "Give a name without User:, or {DEFAULT_NAME} for all that have no quota of their own"
            ));
        }
        Ok(self)
    }

    /// As [`Self::parse`] takes them.
    pub fn names(&self) -> [&str; 3] {
        Self::TYPES.map(|kind| self.0.get(kind).map_or("", |name| name.as_deref().unwrap_or(DEFAULT_NAME)))
    }
}

impl std::fmt::Display for Entity {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let named = ["user", "client id", "address"]
            .into_iter()
            .zip(self.names())
            .filter(|(_, name)| !name.is_empty());
        formatter
            .write_str(&Vec::from_iter(named.map(|(kind, name)| format!("the {kind} {name}"))).join(" with "))
    }
}

/// As [`parse_quota`] reads it.
pub fn format_quota(key: &str, value: f64) -> String {
    match key {
        _ if key.ends_with("byte_rate") => {
            let size = format_exact_size(value as i64);
            format!("{size}{}/s", if size.ends_with('B') { "" } else { " B" })
        }
        "request_percentage" => format!("{value}%"),
        _ => format!("{value}/s"),
    }
}

pub fn parse_quota(key: &str, typed: &str) -> Result<f64, String> {
    let typed = typed.trim().trim_end_matches(if key == "request_percentage" { "%" } else { "/s" }).trim();
    let value =
        if key.ends_with("byte_rate") { Some(parse_size(typed)? as f64) } else { typed.parse::<f64>().ok() };
    value.filter(|value| value.is_finite() && *value > 0.0).ok_or_else(|| "Enter a number above 0".to_owned())
}

impl Cluster {
    pub fn list_quotas(&self) -> Result<Quotas, ClusterError> {
        let response =
            self.direct.call(Target::AnyBroker, 0..=1, |_| DescribeClientQuotasRequestData::default())?;
        ClusterError::check(
            response.error_code,
            response.error_message.as_ref(),
            "the DescribeConfigs permission on the cluster",
        )?;
        let entries = response.entries.into_iter().flatten().map(|entry| {
            let entity = entry.entity.iter().map(|part| {
                (part.entity_type.to_string(), part.entity_name.as_ref().map(ToString::to_string))
            });
            (
                Entity(entity.collect()),
                entry.values.iter().map(|one| (one.key.to_string(), one.value)).collect(),
            )
        });
        Ok(entries.collect())
    }
}

pub struct SetQuota {
    entity: Entity,
    /// `None` removes the key.
    values: BTreeMap<String, Option<f64>>,
    before: BTreeMap<String, Option<f64>>,
}

impl SetQuota {
    pub fn new(entity: Entity, values: BTreeMap<String, Option<f64>>) -> Self {
        Self { entity, values, before: BTreeMap::new() }
    }

    pub fn removing_all(entity: Entity) -> Self {
        Self::new(entity, QUOTA_KEYS.iter().map(|(key, _)| (key.to_string(), None)).collect())
    }

    /// The present values of the keys that would change.
    fn present(&self, cluster: &Cluster) -> Result<BTreeMap<String, Option<f64>>, ClusterError> {
        let present = cluster.list_quotas()?.remove(&self.entity).unwrap_or_default();
        let values = self.values.keys().map(|key| (key.clone(), present.get(key).copied()));
        Ok(values.filter(|(key, value)| self.values[key] != *value).collect())
    }

    fn lines(&self, before: &BTreeMap<String, Option<f64>>) -> Vec<String> {
        let shown = |key: &str, value: Option<f64>| {
            value.map_or("no limit".to_owned(), |value| format_quota(key, value))
        };
        before
            .iter()
            .map(|(key, old)| format!("{key}: {} → {}", shown(key, *old), shown(key, self.values[key])))
            .collect()
    }

    fn alter(
        &self,
        cluster: &Cluster,
        keys: &BTreeMap<String, Option<f64>>,
        validate_only: bool,
    ) -> Result<(), ClusterError> {
        let entity = self.entity.0.iter().map(|(kind, name)| {
            EntityData::default().with_entity_type(text(kind)).with_entity_name(name.as_ref().map(text))
        });
        let operation = |key: &String| {
            OpData::default()
                .with_key(text(key))
                .with_value(self.values[key].unwrap_or(0.0))
                .with_remove(self.values[key].is_none())
        };
        let entry =
            EntryData::default().with_entity(entity.collect()).with_ops(keys.keys().map(operation).collect());
        let request = AlterClientQuotasRequestData::default()
            .with_entries(vec![entry])
            .with_validate_only(validate_only);
        let response = retry_during_handover(
            || cluster.direct.call(Target::AnyBroker, 0..=1, |_| request.clone()),
            |response| response.entries.iter().any(|entry| is_handover(entry.error_code)),
        )?;
        let result = response.entries.first().ok_or_else(ClusterError::unanswered)?;
        ClusterError::check(
            result.error_code,
            result.error_message.as_ref(),
            "the AlterConfigs permission on the cluster",
        )
    }
}

impl Change for SetQuota {
    fn describe(&self) -> String {
        format!("change the quota of {}", self.entity)
    }

    fn question(&self) -> Option<String> {
        Some("Change this quota?".to_owned())
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        let present = self.present(cluster)?;
        if present.is_empty() {
            return Ok(Preview::of_nothing(format!("Nothing changes for {}", self.entity)));
        }
        self.alter(cluster, &present, true)?;
        let is_for_all =
            self.entity.0.values().all(Option::is_none) && self.values.values().any(Option::is_some);
        Ok(Preview {
            details: self.lines(&present),
            warnings: Vec::from_iter(
                is_for_all
                    .then(|| "This applies at once to every client without a quota of its own.".to_owned()),
            ),
            ..Preview::new(format!("This changes the quota of {}. A limit applies per broker:", self.entity))
        })
    }

    fn prepare(&mut self, cluster: &Cluster) -> Result<(), ClusterError> {
        self.before = self.present(cluster)?;
        Ok(())
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        self.alter(cluster, &self.before, false)?;
        Ok(format!("Changed the quota of {}: {}", self.entity, self.lines(&self.before).join("; ")))
    }

    fn undo(&self) -> Undo {
        let record = QuotaRecord { entity: self.entity.0.clone(), before: self.before.clone() };
        Undo { quotas: Vec::from_iter((!self.before.is_empty()).then_some(record)), ..Undo::default() }
    }
}
