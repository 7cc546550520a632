//! A connector's config, and which of its values are secrets.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::NAME;
use crate::client::connection::is_secret_property;
use crate::client::error::ClusterError;
use crate::common::files::read_text;
use crate::common::limits::CONNECTOR_FILE_BYTES_MAX;

pub type ConnectorConfig = BTreeMap<String, String>;

/// Stands for a secret. A value that is saved as this keeps its secret.
pub const MASK: &str = "********";

#[expect(clippy::expect_used, reason = "the patterns are constants")]
static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r"(?i)token$|credentials?($|[._-](json|file|content|value))|passwd|pwd|(^|[._-])(pass|pw|passcode|pin)$|authorization|keyfile|(http|request)[._-]headers?$|^headers$|(api|access|account|client|auth|private|shared|keystore)[._-]?key$|connection[._-]?string",
        // As in a database's URL or a JAAS entry.
        r#"(?i)(?:(?:password|passwd|\bpass|pwd|secret|private_key)"?\s*[=:]\s*|[?&;]\w*(?:token|key|sig|signature)=)["']?([^\s"';&,]+)|://[^/:@\s]*:(\S+)@|oracle:\w+:\w+/(\S+)@"#,
        // A config provider's placeholder says where a secret is kept.
        r"^\$\{[^{}]+\}$",
    ]
    .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
});

fn embedded_secrets(value: &str) -> impl Iterator<Item = &str> {
    let found = PATTERNS[1].captures_iter(value).filter_map(|found| found.iter().skip(1).flatten().next());
    found.map(|found| found.as_str()).filter(|secret| !PATTERNS[2].is_match(secret))
}

/// By its name and its value alone. A plug-in can declare further secrets.
pub fn is_secret(name: &str, value: &str) -> bool {
    SecretNames::default().hides(name, value)
}

/// Some Connect services hide secrets themselves, each in its own way.
pub(super) fn is_mask(value: &str) -> bool {
    value.len() > 2 && value.chars().all(|letter| "*•".contains(letter)) || value == "[hidden]"
}

/// The keys that a plug-in declares as passwords.
#[derive(Clone, Default)]
pub(super) struct SecretNames(pub BTreeSet<String>);

impl SecretNames {
    pub fn hides(&self, name: &str, value: &str) -> bool {
        let is_named_so =
            self.0.contains(name) || is_secret_property(&name.to_lowercase()) || PATTERNS[0].is_match(name);
        let is_switch = ["", "true", "false"].contains(&value);
        is_named_so && !is_switch && !PATTERNS[2].is_match(value)
            || embedded_secrets(value).next().is_some()
            || value.contains("PRIVATE KEY-----")
    }

    pub fn shown<'a>(&self, name: &str, value: &'a str) -> &'a str {
        if self.hides(name, value) { MASK } else { value }
    }

    pub fn masked(&self, config: &ConnectorConfig) -> ConnectorConfig {
        config.iter().map(|(name, value)| (name.clone(), self.shown(name, value).to_owned())).collect()
    }

    /// A trace or a refusal without the config's secrets.
    pub fn scrub(&self, config: &ConnectorConfig, text: &str) -> String {
        let values =
            config.iter().filter(|(name, value)| self.hides(name, value)).map(|(_, value)| value.as_str());
        let mut secrets =
            Vec::from_iter(values.flat_map(|value| [value].into_iter().chain(embedded_secrets(value))));
        // A config provider's secrets are not in the config, and show only by their shape.
        secrets.extend(embedded_secrets(text).filter(|secret| secret.len() > 3 && !secret.starts_with(MASK)));
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets.into_iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }

    pub fn scrub_error(&self, config: &ConnectorConfig, error: ClusterError) -> ClusterError {
        ClusterError { message: self.scrub(config, &error.message), ..error }
    }
}

/// Takes the config alone, or with its name around it, as Connect's REST API has it.
pub fn parse_config(text: &str) -> Result<ConnectorConfig, String> {
    let whole: Value = serde_json::from_str(text).map_err(|error| {
        format!(
            "This is not JSON ({error}). Write it like {{\"name\": \"orders\", \"connector.class\": \"…\"}}"
        )
    })?;
    let entries =
        whole["config"].as_object().or(whole.as_object()).ok_or("The config must be a JSON object")?;
    let mut config =
        ConnectorConfig::from_iter(whole[NAME].as_str().map(|name| (NAME.to_owned(), name.to_owned())));
    for (name, value) in entries {
        let text = match value {
            Value::Null => continue,
            Value::String(text) => text.clone(),
            Value::Bool(_) | Value::Number(_) => value.to_string(),
            _ => {
                return Err(format!(
                    "The value of {name} must be text. Write a list as one text, with commas"
                ));
            }
        };
        if config.insert(name.clone(), text.clone()).is_some_and(|outer| outer != text) {
            return Err("The connector has one name outside its config and another inside it".to_owned());
        }
    }
    Ok(config)
}

pub fn read_config(path: &Path) -> Result<ConnectorConfig, String> {
    parse_config(&read_text(path, CONNECTOR_FILE_BYTES_MAX)?)
        .map_err(|problem| format!("{}: {problem}", path.display()))
}

pub fn config_json(config: &ConnectorConfig) -> String {
    format!("{:#}", serde_json::json!(config))
}

#[test]
fn secrets_are_told_by_their_name_or_their_shape_and_leave_no_trace() {
    let secret = [
        ("connection.password", "hunter2"),
        ("aws.secret.access.key", "hunter2"),
        ("splunk.hec.token", "hunter2"),
        ("value.converter.basic.auth.user.info", "hunter2"),
        ("connection.url", "jdbc:postgresql://db/shop?user=u&password=hunter2"),
        ("connection.uri", "mongodb://u:hunter2@db/shop"),
        ("connection.url", "jdbc:oracle:thin:scott/hunter2@db:1521/shop"),
        ("declared", "hunter2"),
        ("consumer.override.ssl.keystore.key", "hunter2"),
        ("url", "https://shop.test/in?api_key=hunter2"),
    ];
    let names = SecretNames(["declared".to_owned()].into());
    for (name, value) in secret {
        let config = ConnectorConfig::from([(name.to_owned(), value.to_owned())]);
        assert_eq!(
            (names.shown(name, value), names.scrub(&config, "bad: hunter2").as_str()),
            (MASK, "bad: ********"),
            "{name}"
        );
    }
    let plain = [
        ("key.converter", "org.apache.kafka.connect.storage.StringConverter"),
        ("connection.url", "jdbc:postgresql://db:5432/shop?password=${file:/run/db:password}"),
        ("connection.password", "${vault:db:password}"),
        ("query", "SELECT * FROM a WHERE tenant_key = 1"),
        ("transforms.r.renames", "order_key:id"),
        ("transforms.h.header", "source"),
        ("basic.auth.credentials.source", "USER_INFO"),
    ];
    let provided = "No driver for jdbc:a://db?password=hunter2";
    assert_eq!(names.scrub(&ConnectorConfig::new(), provided), "No driver for jdbc:a://db?password=********");
    plain.into_iter().for_each(|(name, value)| assert_eq!(names.shown(name, value), value));
}

#[cfg(test)]
#[test]
fn a_short_word_for_a_password_is_a_secret_too() {
    let pairs =
        [("db.pass", "x"), ("db_pw", "x"), ("url", "db?pass=x"), ("bypass", "x"), ("pass.through", "x")];
    assert_eq!(pairs.map(|(name, value)| is_secret(name, value)), [true, true, true, false, false]);
}
