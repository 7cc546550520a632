//! A connection's masking rules as they are stored, and the key for pseudonyms. `client::masking` applies them.

use std::sync::LazyLock;

use openssl::sha::sha256;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::secrets::{KeyringError, SecretStore};
use crate::client::error::{ClusterError, ErrorKind};
use crate::common::limits::PSEUDONYM_KEY_LETTERS_MIN;

/// One key serves all connections, so that copies from two clusters can be joined.
const KEYRING_ENTRY: &str = "pseudonym-key";
const VARIABLE: &str = "HUBDECK_PSEUDONYM_KEY";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MaskMethod {
    #[default]
    Pseudonymize,
    Redact,
}

impl MaskMethod {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pseudonymize => "pseudonymize",
            Self::Redact => "redact",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MaskRule {
    pub path: String,
    pub method: MaskMethod,
    /// Names with `*`, separated by commas. A name after `!` is left out. Blank means all topics.
    #[serde(default)]
    pub topics: String,
    /// How to decode the key or value, as `--value-format` spells it. Blank means that it is guessed.
    #[serde(default)]
    pub format: String,
}

impl MaskRule {
    pub fn new(path: &str, method: MaskMethod) -> Self {
        Self { path: path.to_owned(), method, ..Self::default() }
    }

    pub fn applies_to(&self, topic: &str) -> bool {
        fits_topic_patterns(&self.topics, topic)
    }

    /// Whether the rule was written for this very topic, so that it is wrong if it matches nothing there.
    pub fn names_topic(&self, topic: &str) -> bool {
        topic_patterns(&self.topics).any(|pattern| pattern == topic)
    }
}

pub fn topic_patterns(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ']).filter(|pattern| !pattern.is_empty())
}

/// `list` is written like [`MaskRule::topics`].
pub fn fits_topic_patterns(list: &str, topic: &str) -> bool {
    let mut excluded = topic_patterns(list).filter_map(|pattern| pattern.strip_prefix('!'));
    let mut included = topic_patterns(list).filter(|pattern| !pattern.starts_with('!')).peekable();
    (included.peek().is_none() || included.any(|pattern| fits(pattern, topic)))
        && !excluded.any(|pattern| fits(pattern, topic))
}

fn fits(pattern: &str, name: &str) -> bool {
    let Some((first, others)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let inner = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    let skip = |start: usize, piece: &str| Some(start + inner?[start..].find(piece)? + piece.len());
    middle.split('*').try_fold(0, skip).is_some()
}

/// Whoever has this key can test guesses against pseudonyms, so `Debug` leaves it out.
#[derive(Clone, PartialEq, Eq)]
pub struct PseudonymKey {
    bytes: [u8; 32],
    /// Why the key lasts only as long as this process.
    why_temporary: Option<String>,
}

impl std::fmt::Debug for PseudonymKey {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("PseudonymKey")
    }
}

fn new_secret() -> SecretString {
    format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple()).into()
}

impl PseudonymKey {
    pub fn from_secret(secret: &str) -> Self {
        Self { bytes: sha256(secret.as_bytes()), why_temporary: None }
    }

    /// `None` if no rule needs a key. Blocks if it has to read the keyring.
    pub fn for_rules(rules: &[MaskRule], store: &dyn SecretStore) -> Result<Option<Self>, ClusterError> {
        static TEMPORARY: LazyLock<SecretString> = LazyLock::new(new_secret);
        if rules.iter().all(|rule| rule.method == MaskMethod::Redact) {
            return Ok(None);
        }
        let given = std::env::var_os(VARIABLE).filter(|secret| !secret.is_empty());
        match given.as_deref().map(|secret| secret.to_string_lossy()) {
            Some(secret) if secret.chars().count() < PSEUDONYM_KEY_LETTERS_MIN => Err(ClusterError::new(
                ErrorKind::Refused,
                format!(
                    "{VARIABLE} is short enough to be guessed. Set it to at least {PSEUDONYM_KEY_LETTERS_MIN} random characters."
                ),
            )),
            Some(secret) => Ok(Some(Self::from_secret(&secret))),
            None => Ok(Some(Self::from_keyring(store).unwrap_or_else(|error| Self {
                why_temporary: Some(error.to_string()),
                ..Self::from_secret(TEMPORARY.expose_secret())
            }))),
        }
    }

    fn from_keyring(store: &dyn SecretStore) -> Result<Self, KeyringError> {
        /// Two jobs must not each create a key.
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock();
        if store.get(KEYRING_ENTRY)?.is_none() {
            store.set(KEYRING_ENTRY, &new_secret())?;
        }
        let stored = store.get(KEYRING_ENTRY)?;
        let secret = stored.ok_or_else(|| KeyringError("The keyring did not keep the key".to_owned()))?;
        Ok(Self::from_secret(secret.expose_secret()))
    }

    pub fn warning(&self) -> Option<String> {
        self.why_temporary.as_ref().map(|reason| {
            format!(
                "{reason}, so these pseudonyms will differ from those of any other run of Hubdeck. To keep them the same, set {VARIABLE} to a secret of your own."
            )
        })
    }

    /// A keyed hash. The outer input has a fixed length, so it cannot be extended.
    pub(in crate::client) fn hash(&self, purpose: &str, data: &[u8]) -> [u8; 32] {
        let inner = sha256(&[purpose.as_bytes(), &[0], data].concat());
        sha256([self.bytes, inner].as_flattened())
    }
}

#[test]
fn a_rule_applies_to_the_topics_that_its_patterns_name() {
    let cases = [
        ("", "orders", true),
        ("orders", "orders.DLT", false),
        ("orders*, users", "orders.DLT", true),
        ("a*b*c", "a-c-b-c", true),
        ("a*b*c", "ac", false),
        ("ab*bc", "abc", false),
        ("!logs*", "orders", true),
        ("*,!logs*", "logs-eu", false),
    ];
    for (topics, topic, expected) in cases {
        let rule = MaskRule { topics: topics.to_owned(), ..MaskRule::default() };
        assert_eq!(rule.applies_to(topic), expected, "{topics} on {topic}");
    }
}
