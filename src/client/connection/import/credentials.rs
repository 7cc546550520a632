//! Service credentials of IBM Message Hub and Event Streams, also when nested in other JSON.

use std::path::Path;

use serde_json::{Map, Value};

use super::names::Setting;
use super::profiles::Part;
use super::{Profiles, settings};
use crate::common::configs::PlanLimits;

const BROKER_FIELDS: [&str; 2] = ["kafka_brokers_sasl", "bootstrap_endpoints"];

/// Message Hub's key is the user name and the password, joined.
const USER_LETTERS: usize = 16;
const KEY_LETTERS: usize = 48;

/// Removes a shell's `VCAP_SERVICES=` from around the JSON.
fn bare(text: &str) -> &str {
    match text.split_once(['=', ':']) {
        Some((name, rest)) if name.trim().trim_start_matches("export ") == "VCAP_SERVICES" => {
            rest.trim().trim_matches('\'')
        }
        _ => text,
    }
}

pub fn is_json(text: &str) -> bool {
    let text = bare(text).trim_start();
    text.starts_with('{') || text.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('{'))
}

pub fn read(text: &str, folder: Option<&Path>) -> Result<Profiles, String> {
    let json: Value = serde_json::from_str(bare(text)).map_err(|error| {
        format!(
            "Line {}: the JSON is not valid at column {}. Copy the whole text again",
            error.line(),
            error.column()
        )
    })?;
    let mut found = Vec::new();
    collect(&json, &mut found);
    let Some(credentials) = found.first() else {
        // librdkafka's bindings take their settings as one object, and .NET nests it.
        let mut settings = Vec::new();
        flatten("", &json, &mut settings);
        return Profiles::of(vec![Part { section: None, settings }], folder);
    };
    let field = |names: &[&str]| {
        let named = |name: &&str| credentials.iter().find(|(key, _)| key.trim().eq_ignore_ascii_case(name));
        names.iter().filter_map(named).map(|(_, value)| text_of(value)).find(|text| !text.is_empty())
    };
    let key = field(&["api_key", "apikey"]);
    let (user, password) = match (field(&["user", "username"]), field(&["password"]), key) {
        (Some(user), Some(password), _) => (user, password),
        (None, _, Some(key))
            if key.len() == KEY_LETTERS && key.bytes().all(|byte| byte.is_ascii_alphanumeric()) =>
        {
            (key[..USER_LETTERS].to_owned(), key[USER_LETTERS..].to_owned())
        }
        (Some(user), None, Some(key)) if user != "token" && key.starts_with(&user) => {
            (user.clone(), key[user.len()..].to_owned())
        }
        (_, _, Some(key)) | (None, Some(key), None) => ("token".to_owned(), key),
        (_, None, None) => return Err("The credentials have neither api_key nor password".to_owned()),
    };
    let known = [
        ("bootstrap.servers", field(&BROKER_FIELDS).unwrap_or_default()),
        ("security.protocol", "SASL_SSL".to_owned()),
        ("sasl.mechanism", "PLAIN".to_owned()),
        ("sasl.username", user),
        ("sasl.password", password),
        ("ssl.ca.location", field(&["ca_file"]).unwrap_or_default()),
    ];
    let mut imported = settings::read(&known.map(|(name, value)| Setting::new(0, name, &value)), folder)?;
    imported.connection.quota = Some(PlanLimits::MESSAGE_HUB);
    if found.iter().any(|other| other != credentials) {
        imported
            .notes
            .push(format!("There are {} sets of credentials here. The first set was imported", found.len()));
    }
    Ok(Profiles::only(imported))
}

fn flatten(name: &str, value: &Value, settings: &mut Vec<Setting>) {
    // Each member repeats its parent's name, so long names could make a small file take a lot of memory.
    const NAME_BYTES_MAX: usize = 200;
    match value {
        Value::Object(members) if name.len() < NAME_BYTES_MAX => {
            members.iter().for_each(|(key, inner)| flatten(&format!("{name}.{key}"), inner, settings))
        }
        _ => settings.push(Setting::new(0, name, &text_of(value))),
    }
}

fn collect<'a>(value: &'a Value, found: &mut Vec<&'a Map<String, Value>>) {
    let names_brokers = |key: &String| BROKER_FIELDS.iter().any(|name| key.trim().eq_ignore_ascii_case(name));
    match value {
        Value::Object(object) if object.keys().any(names_brokers) => found.push(object),
        Value::Object(object) => object.values().for_each(|inner| collect(inner, found)),
        Value::Array(items) => items.iter().for_each(|inner| collect(inner, found)),
        _ => {}
    }
}

fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().to_owned(),
        Value::Array(items) => items.iter().map(text_of).collect::<Vec<String>>().join(","),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
