//! The old and new values that History keeps, so that a change can be undone.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::common::acls::AclRecord;

use crate::client::kafka::Resource;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Undo {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub configs: Vec<ConfigRecord>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offsets: Option<OffsetsRecord>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub added_acls: Vec<AclRecord>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub removed_acls: Vec<AclRecord>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema_setting: Option<SchemaSettingRecord>,
    /// Where partitions lay before they were moved.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replicas: Vec<Assignment>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub quotas: Vec<QuotaRecord>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connector: Option<ConnectorRecord>,
    /// The steps of the change that cannot be undone, each completing "Started to".
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lasting: Vec<String>,
    /// Hubdeck made the change by itself, so it is not what a user means by the last change.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_automatic: bool,
}

impl Undo {
    /// A secret's old value was never known, so it cannot be put back.
    pub fn is_possible(&self) -> bool {
        self.configs.iter().any(|record| !record.is_secret) || !self.is_only_of_configs()
    }

    pub fn is_only_of_configs(&self) -> bool {
        self.offsets.is_none()
            && self.added_acls.is_empty()
            && self.removed_acls.is_empty()
            && self.schema_setting.is_none()
            && self.replicas.is_empty()
            && self.quotas.is_empty()
            && self.connector.is_none()
    }

    /// Only the parts that a file can change are taken.
    pub fn add(&mut self, other: Self) {
        self.configs.extend(other.configs);
        self.added_acls.extend(other.added_acls);
        self.removed_acls.extend(other.removed_acls);
        self.replicas.extend(other.replicas);
        self.quotas.extend(other.quotas);
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ConfigRecord {
    pub resource: Resource,
    pub name: String,
    /// In `before` and `after`, `None` means no override, unless the config is a secret.
    pub before: Option<String>,
    pub after: Option<String>,
    #[serde(default)]
    pub is_secret: bool,
    /// Tells the topic from a later topic of the same name. Old entries and old clusters have no id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topic_id: Option<uuid::Uuid>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OffsetsRecord {
    pub group: String,
    pub partitions: Vec<OffsetRecord>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OffsetRecord {
    pub topic: String,
    pub partition: i32,
    /// In `before` and `after`, `None` means no committed offset.
    pub before: Option<i64>,
    pub after: Option<i64>,
}

/// A schema registry's mode or compatibility level.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SchemaSettingRecord {
    /// `None` is the whole registry.
    pub subject: Option<String>,
    pub is_mode: bool,
    /// `None` means that the subject had no value of its own.
    pub before: Option<String>,
}

/// With the field names of `kafka-reassign-partitions`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assignment {
    pub topic: String,
    pub partition: i32,
    /// The preferred leader first.
    pub replicas: Vec<i32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct QuotaRecord {
    /// For each of its types, a name, or `None` for the default.
    pub entity: BTreeMap<String, Option<String>>,
    /// `None` means that the key had no value.
    pub before: BTreeMap<String, Option<f64>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ConnectorRecord {
    /// The worker's address, without any secret part.
    pub url: String,
    pub connector: String,
    pub before: ConnectorBefore,
}

/// What a change to a connector replaced. It holds no secret.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ConnectorBefore {
    Absent,
    /// Its whole config.
    Deleted(BTreeMap<String, String>),
    /// `None` means that the key was not set.
    Values(BTreeMap<String, Option<String>>),
    State(String),
    Offsets(serde_json::Value),
}
