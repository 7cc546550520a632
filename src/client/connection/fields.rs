//! The smaller parts of a connection, as they are typed or imported.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::urls::public_url;

/// Makes a typed path absolute, after removing quotes and expanding `~`.
pub fn typed_path(text: &str, folder: Option<&Path>) -> Option<PathBuf> {
    let typed = text.trim().trim_matches(['"', '\'']);
    let path = match typed
        .strip_prefix('~')
        .and_then(|rest| rest.strip_prefix(std::path::is_separator))
        .zip(std::env::home_dir())
    {
        _ if typed.is_empty() => return None,
        Some((rest, home)) => home.join(rest.trim_start_matches(std::path::is_separator)),
        None => PathBuf::from(typed),
    };
    // Java resolves a path against the working folder, but a store is nearly always next to the settings
    // file.
    let beside = folder.map(|folder| folder.join(&path)).filter(|beside| beside.exists() || !path.exists());
    Some(beside.unwrap_or_else(|| std::path::absolute(&path).unwrap_or(path)))
}

/// `name=value` pairs between commas, within what RFC 7628 allows. A value may be a list itself, as Confluent
/// Cloud's identity pools are.
pub fn parse_extensions(text: &str) -> Result<BTreeMap<String, String>, String> {
    const PROBLEM: &str = "Write extensions as name=value, name=value; names may contain only letters";
    let mut pairs: Vec<(String, String)> = Vec::new();
    // librdkafka puts a backslash before a comma that is part of a value.
    for item in text.replace("\\,", ",").split(',').map(str::trim).filter(|item| !item.is_empty()) {
        match item.split_once('=') {
            Some((name, value)) => pairs.push((name.trim().to_owned(), value.trim().to_owned())),
            None => pairs.last_mut().ok_or(PROBLEM)?.1.extend([",", item]),
        }
    }
    let is_valid = |(name, value): &(String, String)| {
        !name.is_empty()
            && name != "auth"
            && name.bytes().all(|byte| byte.is_ascii_alphabetic())
            && value.bytes().all(|byte| (b' '..=b'~').contains(&byte))
    };
    if pairs.iter().all(is_valid) { Ok(pairs.into_iter().collect()) } else { Err(PROBLEM.to_owned()) }
}

/// Whether a setting of this name holds a secret. When in doubt, it does.
pub fn is_secret_property(name: &str) -> bool {
    [
        "password",
        "passphrase",
        "secret",
        "key.pem",
        "private.key",
        "jaas",
        "oauthbearer.config",
        "user.info",
        "assertion",
    ]
    .iter()
    .any(|word| name.contains(word))
}

/// Whether a librdkafka setting is a secret, a command, or a URL that may have a secret in it.
pub fn belongs_in_keyring(name: &str, value: &str) -> bool {
    is_secret_property(name) || name.ends_with(".cmd") || public_url(value) != value
}
