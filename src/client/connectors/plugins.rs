//! The plug-ins that a worker has, and what they say about a config.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::json;
use ureq::http::Method;

use super::config::{ConnectorConfig, SecretNames};
use super::{CLASS, ConnectClient, NAME};
use crate::client::error::{ClusterError, ErrorKind};
use crate::common::url::escape_path_segment;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Plugin {
    pub class: String,
    /// `source` or `sink`.
    #[serde(rename = "type", default)]
    pub kind: String,
    pub version: Option<String>,
}

/// One key of a plug-in's config.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ConfigField {
    pub name: String,
    #[serde(rename = "type")]
    pub value_type: String,
    pub required: bool,
    pub default_value: Option<String>,
    pub importance: String,
    pub documentation: Option<String>,
    pub group: Option<String>,
    pub choices: Vec<String>,
    /// What is wrong with the value that was validated.
    pub errors: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Validation {
    /// In the plug-in's order.
    pub fields: Vec<ConfigField>,
}

#[derive(Deserialize)]
struct Validated {
    configs: Vec<ValidatedField>,
}

#[derive(Deserialize)]
struct ValidatedField {
    definition: Option<ConfigField>,
    value: Option<ValidatedValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ValidatedValue {
    name: String,
    recommended_values: Vec<Option<String>>,
    errors: Vec<Option<String>>,
}

impl ConfigField {
    pub fn is_password(&self) -> bool {
        self.value_type == "PASSWORD"
    }
}

impl Validation {
    pub fn problems(&self) -> Vec<String> {
        self.fields
            .iter()
            .flat_map(|field| field.errors.iter().map(|error| format!("{}: {error}", field.name)))
            .collect()
    }
}

fn passwords_among(fields: &[ConfigField]) -> impl Iterator<Item = String> {
    fields.iter().filter(|field| field.is_password()).map(|field| field.name.clone())
}

impl ConnectClient {
    pub fn plugins(&self) -> Result<Vec<Plugin>, ClusterError> {
        let mut plugins: Vec<Plugin> = self.get("connector-plugins")?;
        plugins.sort_by(|a, b| a.class.cmp(&b.class));
        plugins.dedup_by(|a, b| a.class == b.class);
        Ok(plugins)
    }

    /// The keys that a new connector of this class can have.
    pub fn fields_of(&self, class: &str) -> Result<Validation, ClusterError> {
        // Workers before Kafka 3.7 refuse to validate a sink without topics.
        let config =
            [(CLASS, class), ("topics", "any")].map(|(name, value)| (name.to_owned(), value.to_owned()));
        let (mut validation, _) = self.validate_raw(&config.into())?;
        validation.fields.iter_mut().for_each(|field| field.errors.clear());
        Ok(validation)
    }

    /// A worker before Kafka 3.2, or one that has lost the plug-in, declares none. If the worker cannot say, any value
    /// may be a secret, apart from those that Connect itself defines.
    pub(super) fn secret_names(&self, config: &ConnectorConfig) -> SecretNames {
        let Some(class) = config.get(CLASS) else { return SecretNames::default() };
        let is_connects_own =
            |key: &str| [NAME, CLASS, "tasks.max", "topics"].contains(&key) || key.starts_with("errors.");
        SecretNames(
            match self
                .get::<Vec<ConfigField>>(&format!("connector-plugins/{}/config", escape_path_segment(class)))
            {
                Ok(fields) => passwords_among(&fields).collect(),
                Err(error) if error.kind == ErrorKind::Missing => BTreeSet::new(),
                Err(_) => config.keys().filter(|key| !is_connects_own(key)).cloned().collect(),
            },
        )
    }

    /// `config` has its real secrets. Nothing is changed.
    pub(super) fn validate_raw(
        &self,
        config: &ConnectorConfig,
    ) -> Result<(Validation, SecretNames), ClusterError> {
        let class = config.get(CLASS).ok_or_else(|| {
            ClusterError::refused(format!("The config needs {CLASS}, which names the plug-in."))
        })?;
        let mut secrets = self.secret_names(config);
        let path = format!("connector-plugins/{}/config/validate", escape_path_segment(class));
        let reply = self.call(Method::PUT, &path, Some(&json!(config))).map_err(|error| {
            match error.message.contains("Failed to find any class") {
                true => ClusterError::refused(format!("The worker has no plug-in {class}.")),
                false => ClusterError { is_unsettled: false, ..secrets.scrub_error(config, error) },
            }
        })?;
        let field = |ValidatedField { definition, value }| {
            let ValidatedValue { name, recommended_values, errors } = value.unwrap_or_default();
            let [choices, errors] =
                [recommended_values, errors].map(|texts| texts.into_iter().flatten().collect());
            ConfigField {
                choices,
                errors,
                ..definition.unwrap_or(ConfigField { name, ..ConfigField::default() })
            }
        };
        let mut fields = Vec::from_iter(self.parse::<Validated>(&reply)?.configs.into_iter().map(field));
        secrets.0.extend(passwords_among(&fields));
        fields
            .iter_mut()
            .flat_map(|field| &mut field.errors)
            .for_each(|error| *error = secrets.scrub(config, error));
        Ok((Validation { fields }, secrets))
    }
}
