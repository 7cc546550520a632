//! The compatibility level and the mode, of a subject or of the whole registry.

use serde::Serialize;
use serde_json::{Value, json};
use ureq::http::Method;

use super::subject::missing;
use super::{RegistryClient, split_context};
use crate::client::change::{Change, Preview};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::history::{SchemaSettingRecord, Undo};
use crate::client::kafka::Cluster;
use crate::common::url::escape_path_segment;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Setting {
    Level,
    Mode,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct SettingValue {
    pub value: String,
    /// The subject has no value of its own, so the registry's value applies.
    #[serde(rename = "inherited")]
    pub is_inherited: bool,
}

/// What registries call the value in their replies.
const VALUE_NAMES: [&str; 3] = ["compatibilityLevel", "compatibility", "mode"];

const LEVELS: [(&str, &str); 7] = [
    (
        "BACKWARD",
        "A new version must be able to read what the latest version wrote. Upgrade consumers first.",
    ),
    ("BACKWARD_TRANSITIVE", "A new version must be able to read what every earlier version wrote."),
    (
        "FORWARD",
        "The latest version must be able to read what a new version writes. Upgrade producers first.",
    ),
    ("FORWARD_TRANSITIVE", "Every earlier version must be able to read what a new version writes."),
    ("FULL", "A new version and the latest version must be able to read each other's messages."),
    (
        "FULL_TRANSITIVE",
        "A new version and every earlier version must be able to read each other's messages.",
    ),
    ("NONE", "New versions are not checked."),
];

const MODES: [(&str, &str); 3] = [
    ("READWRITE", "Schemas can be registered and deleted."),
    ("READONLY", "Schemas can be read, but not registered or deleted."),
    (
        "IMPORT",
        "Schemas are registered with the ids that they have in another registry, and are not checked.",
    ),
];

impl Setting {
    pub fn name(self) -> &'static str {
        match self {
            Self::Level => "compatibility level",
            Self::Mode => "mode",
        }
    }

    /// Each value, and what it means.
    pub fn choices(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Level => &LEVELS,
            Self::Mode => &MODES,
        }
    }

    pub fn meaning_of(self, value: &str) -> Option<&'static str> {
        self.choices().iter().find(|(known, _)| *known == value).map(|(_, meaning)| *meaning)
    }

    /// Takes any case, and hyphens for underscores.
    pub fn parse(self, text: &str) -> Result<String, String> {
        let value = text.to_uppercase().replace('-', "_");
        self.meaning_of(&value).map(|_| value).ok_or_else(|| {
            let choices = Vec::from_iter(self.choices().iter().map(|(value, _)| *value)).join(", ");
            format!("{text} is not a {}; choose one of {choices}", self.name())
        })
    }

    fn path(self, subject: Option<&str>) -> String {
        let root = if self == Self::Level { "config" } else { "mode" };
        subject.map_or(root.to_owned(), |subject| format!("{root}/{}", escape_path_segment(subject)))
    }

    fn not_offered(self) -> ClusterError {
        ClusterError::new(
            ErrorKind::NotOffered,
            format!("This schema registry has no {} to read or set.", self.name()),
        )
    }
}

impl RegistryClient {
    fn setting_at(&self, path: &str) -> Result<Option<String>, ClusterError> {
        let reply: Value = self.get(path)?.unwrap_or_default();
        Ok(VALUE_NAMES.iter().find_map(|name| reply[name].as_str()).map(str::to_owned))
    }

    /// What applies to a subject that has no value of its own: its context's value, or else the registry's.
    fn inherited_setting(&self, setting: Setting, subject: Option<&str>) -> Result<String, ClusterError> {
        let path = match split_context(subject.unwrap_or_default()) {
            ("", _) | (_, "") => setting.path(None),
            (context, _) => format!("{}?defaultToGlobal=true", setting.path(Some(context))),
        };
        self.setting_at(&path)?.ok_or_else(|| setting.not_offered())
    }

    /// The value that applies to the subject, or without a subject the registry's value.
    pub fn setting(&self, setting: Setting, subject: Option<&str>) -> Result<SettingValue, ClusterError> {
        Ok(match self.setting_at(&setting.path(subject))? {
            Some(value) => SettingValue { value, is_inherited: false },
            None => SettingValue { value: self.inherited_setting(setting, subject)?, is_inherited: true },
        })
    }

    /// The subject's mode, unless it is READWRITE or the registry does not tell.
    pub(super) fn unusual_mode(&self, subject: &str) -> Option<String> {
        Some(self.setting(Setting::Mode, Some(subject)).ok()?.value).filter(|mode| mode != "READWRITE")
    }

    /// A registry can only delete a subject's whole config, so its alias, rules and the like are put back.
    fn reset_setting(&self, path: &str) -> Result<Option<Value>, ClusterError> {
        let mut others: serde_json::Map<String, Value> = self.get(path)?.unwrap_or_default();
        others.retain(|name, value| !VALUE_NAMES.contains(&name.as_str()) && !value.is_null());
        let reply = self.write(Method::DELETE, path, None)?;
        if !others.is_empty() {
            let others = Value::Object(others);
            self.write(Method::PUT, path, Some(&others)).map_err(|error| {
                let message = format!(
                    "The level was reset, but these settings could not be put back: {others}. {error}"
                );
                ClusterError { message, ..error }.unsettled()
            })?;
        }
        Ok(reply)
    }
}

pub struct ChangeSetting {
    setting: Setting,
    /// `None` is the whole registry.
    subject: Option<String>,
    /// In `value` and `before`, `None` means that the subject follows the registry.
    value: Option<String>,
    before: Option<String>,
}

impl ChangeSetting {
    pub fn new(setting: Setting, subject: Option<String>, value: Option<String>) -> Self {
        Self { setting, subject, value, before: None }
    }

    pub fn undoing(record: &SchemaSettingRecord) -> Self {
        let setting = if record.is_mode { Setting::Mode } else { Setting::Level };
        Self::new(setting, record.subject.clone(), record.before.clone())
    }

    /// Such as "the mode of orders-value".
    fn target(&self) -> String {
        format!("the {} of {}", self.setting.name(), self.subject.as_deref().unwrap_or("the schema registry"))
    }

    fn new_value(&self) -> &str {
        self.value.as_deref().unwrap_or("the registry's default")
    }
}

impl Change for ChangeSetting {
    fn describe(&self) -> String {
        format!("set {} to {}", self.target(), self.new_value())
    }

    fn question(&self) -> Option<String> {
        Some(format!("Change {}?", self.target()))
    }

    fn preview(&self, cluster: &Cluster) -> Result<Preview, ClusterError> {
        let (registry, subject) = (cluster.require_registry()?, self.subject.as_deref());
        let now = registry.setting(self.setting, subject)?;
        if self.value.as_ref() == Some(&now.value).filter(|_| !now.is_inherited) {
            let target = crate::common::units::capitalized(&self.target());
            return Ok(Preview::of_nothing(format!("{target} is {} already.", self.new_value())));
        }
        let value = match &self.value {
            Some(value) => value.clone(),
            None => registry.inherited_setting(self.setting, subject)?,
        };
        let label = |value: &str, is_inherited: bool| {
            format!("{value}{}", if is_inherited { " (the registry's default)" } else { "" })
        };
        let risk = match value.as_str() {
            "NONE" => Some("The registry will accept schemas that break consumers."),
            "READONLY" => Some("Producers that register a new schema will fail."),
            "IMPORT" => Some(
                "Producers that register a new schema may fail. Imported schemas are not checked, and their ids may clash with existing ids.",
            ),
            _ => None,
        };
        let scope = subject.is_none().then(|| {
            format!("This applies to every subject that has no {} of its own.", self.setting.name())
        });
        // A registry takes settings for any name, so a typing error would go unnoticed.
        let unknown = match subject {
            Some(subject) if registry.all_versions(subject)?.0.is_empty() => {
                Some(missing(subject, None).message)
            }
            _ => None,
        };
        let (from, to) = (label(&now.value, now.is_inherited), label(&value, self.value.is_none()));
        let meaning = self.setting.meaning_of(&value).unwrap_or_default();
        Ok(Preview {
            warnings: risk.map(str::to_owned).into_iter().chain(scope).chain(unknown).collect(),
            ..Preview::new(format!("This changes {} from {from} to {to}. {meaning}", self.target()))
        })
    }

    fn prepare(&mut self, cluster: &Cluster) -> Result<(), ClusterError> {
        self.before = cluster.require_registry()?.setting_at(&self.setting.path(self.subject.as_deref()))?;
        Ok(())
    }

    fn send(&mut self, cluster: &Cluster) -> Result<String, ClusterError> {
        let (registry, path) = (cluster.require_registry()?, self.setting.path(self.subject.as_deref()));
        let name = if self.setting == Setting::Level { "compatibility" } else { "mode" };
        let reply = match &self.value {
            Some(value) => {
                // Without this, Confluent's registry removes soft-deleted schemas for good.
                let force = if value == "IMPORT" { "?force=true" } else { "" };
                registry.write(Method::PUT, &format!("{path}{force}"), Some(&json!({name: value})))?
            }
            None => registry.reset_setting(&path)?,
        };
        if reply.is_none() && self.value != self.before {
            return Err(self.setting.not_offered());
        }
        Ok(format!("Set {} to {}", self.target(), self.new_value()))
    }

    fn undo(&self) -> Undo {
        let is_mode = self.setting == Setting::Mode;
        let record =
            SchemaSettingRecord { subject: self.subject.clone(), is_mode, before: self.before.clone() };
        Undo { schema_setting: Some(record), ..Undo::default() }
    }
}
