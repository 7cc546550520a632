//! API keys, and who a login is. Only a key's user part and a hash of the whole are kept.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use tokio::sync::watch;

use super::{Broker, Refusal, Space};
use crate::common::control::{KeyStatus, NewKey, Secret, SpaceId};
use crate::common::limits::{KEY_NAME_CHARS_MAX, KEYS_MAX};
use crate::server::storage::Files;

const KEY_LENGTH: usize = 48;
const USER_LENGTH: usize = 16;
/// The user name with which the password is the whole key.
const TOKEN_USER: &str = "token";

/// An entry of `keys.json`.
#[derive(Serialize, Deserialize)]
struct KeyRecord {
    #[serde(flatten)]
    status: KeyStatus,
    space: SpaceId,
    /// A key is 285 random bits, so it needs neither salt nor stretching.
    sha256: String,
}

pub struct ApiKey {
    record: KeyRecord,
    is_revoked: watch::Sender<bool>,
}

#[derive(Clone)]
pub enum Principal {
    /// A client of a listener that needs no login.
    Anonymous,
    /// Hubdeck's own window or command, which no ACL, quota, rate limit or fault touches.
    Console,
    Key(Arc<ApiKey>),
    /// A SCRAM user.
    User(Arc<str>),
}

#[derive(Clone)]
pub struct Login {
    pub space: Arc<Space>,
    pub principal: Principal,
}

impl Principal {
    /// The key's user part, which is no secret.
    pub fn key_id(&self) -> Option<&str> {
        match self {
            Self::Key(key) => Some(&key.record.status.user),
            _ => None,
        }
    }

    /// As ACLs and quotas know it.
    pub fn name(&self) -> &str {
        match self {
            Self::Anonymous => "ANONYMOUS",
            Self::Console => "console",
            Self::Key(key) => &key.record.status.user,
            Self::User(name) => name,
        }
    }

    pub fn is_console(&self) -> bool {
        matches!(self, Self::Console)
    }

    pub(super) fn is_revoked(&self) -> bool {
        matches!(self, Self::Key(key) if *key.is_revoked.borrow())
    }

    pub(super) async fn revoked(&self) {
        match self {
            Self::Key(key) => {
                let _ = key.is_revoked.subscribe().wait_for(|is_revoked| *is_revoked).await;
            }
            _ => std::future::pending().await,
        }
    }
}

impl std::fmt::Display for Principal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "User:{}", self.name())
    }
}

pub struct Keys {
    path: PathBuf,
    all: RwLock<Vec<Arc<ApiKey>>>,
    pub console_password: Secret,
}

impl Keys {
    pub(super) fn open(files: &Files, path: PathBuf) -> io::Result<Self> {
        let records: Vec<KeyRecord> = files.read_json(&path)?.unwrap_or_default();
        let all = RwLock::new(records.into_iter().map(ApiKey::new).collect());
        Ok(Self { path, all, console_password: Secret(random_key()) })
    }

    pub fn of_space(&self, space: SpaceId) -> Vec<KeyStatus> {
        self.list(|other| other == space)
    }

    pub fn outside(&self, spaces: &[SpaceId]) -> Vec<KeyStatus> {
        self.list(|space| !spaces.contains(&space))
    }

    fn list(&self, is_of: impl Fn(SpaceId) -> bool) -> Vec<KeyStatus> {
        self.all
            .read()
            .iter()
            .filter(|key| is_of(key.record.space))
            .map(|key| key.record.status.clone())
            .collect()
    }

    fn store(&self, files: &Files, keys: &[Arc<ApiKey>]) -> io::Result<()> {
        files.write_json(&self.path, &keys.iter().map(|key| &key.record).collect::<Vec<_>>())
    }

    /// Returns how many keys were revoked.
    fn revoke(&self, files: &Files, matches: impl Fn(&KeyRecord) -> bool) -> io::Result<usize> {
        let mut all = self.all.write();
        let (revoked, kept): (Vec<_>, Vec<_>) = all.iter().cloned().partition(|key| matches(&key.record));
        if !revoked.is_empty() {
            self.store(files, &kept)?;
            *all = kept;
        }
        for key in &revoked {
            key.is_revoked.send_replace(true);
        }
        Ok(revoked.len())
    }

    pub(super) fn revoke_if(&self, files: &Files, is_of: impl Fn(SpaceId) -> bool) -> io::Result<()> {
        self.revoke(files, |record| is_of(record.space)).map(drop)
    }
}

impl ApiKey {
    fn new(record: KeyRecord) -> Arc<Self> {
        Arc::new(Self { record, is_revoked: watch::Sender::new(false) })
    }
}

impl Broker {
    pub fn create_key(&self, space: &Space, name: &str) -> Result<NewKey, Refusal> {
        let name = name.trim().to_owned();
        if name.chars().count() > KEY_NAME_CHARS_MAX || name.contains(char::is_control) {
            let message =
                format!("A key's name must be one line of at most {KEY_NAME_CHARS_MAX} characters.");
            return Err(Refusal::invalid_request(message));
        }
        let _turn = self.admin(space).take_turn()?;
        let mut all = self.keys.all.write();
        if all.len() >= KEYS_MAX {
            let message =
                format!("The sandbox holds at most {KEYS_MAX} keys. Revoke a key that is not in use.");
            return Err(Refusal::invalid_request(message));
        }
        if !name.is_empty()
            && all.iter().any(|key| key.record.space == space.id && key.record.status.name == name)
        {
            return Err(Refusal::invalid_request(format!(
                "This space has a key named {name}. Choose another name, or revoke the existing key."
            )));
        }
        let api_key = random_key();
        let user = api_key[..USER_LENGTH].to_owned();
        let status = KeyStatus { user: user.clone(), name, created_ms: self.now_ms() };
        let key = ApiKey::new(KeyRecord { status, space: space.id, sha256: hash(&api_key) });
        let next = [&all[..], &[key]].concat();
        self.keys.store(&self.files, &next)?;
        *all = next;
        Ok(NewKey { user, api_key: Secret(api_key) })
    }

    /// Also ends the key's connections.
    pub fn revoke_key(&self, user: &str) -> Result<(), Refusal> {
        match self.keys.revoke(&self.files, |record| record.status.user == user)? {
            0 => Err(Refusal::invalid_request("There is no such key. It may have been revoked already.")),
            _ => Ok(()),
        }
    }

    pub fn log_in(&self, api_key: &str) -> Option<Login> {
        let (user, given) = (api_key.get(..USER_LENGTH)?, hash(api_key));
        let key = self.keys.all.read().iter().find(|key| key.record.status.user == user).cloned()?;
        if !bool::from(key.record.sha256.as_bytes().ct_eq(given.as_bytes())) {
            return None;
        }
        Some(Login { space: self.space_with_id(key.record.space)?, principal: Principal::Key(key) })
    }

    /// As SASL PLAIN and HTTP Basic give them.
    pub fn log_in_as(&self, user: &str, password: &str) -> Option<Login> {
        if password.as_bytes().ct_eq(self.keys.console_password.0.as_bytes()).into() {
            return Some(Login { space: self.space(user)?, principal: Principal::Console });
        }
        match user {
            TOKEN_USER => self.log_in(password),
            _ if user.len() == USER_LENGTH => self.log_in(&format!("{user}{password}")),
            _ => None,
        }
    }

    /// For a listener that needs no login.
    pub fn anonymous(&self) -> Login {
        let space = self.space_with_id(SpaceId::DEFAULT).expect("the default space cannot be deleted");
        Login { space, principal: Principal::Anonymous }
    }
}

fn hash(api_key: &str) -> String {
    hex::encode(openssl::sha::sha256(api_key.as_bytes()))
}

fn random_key() -> String {
    // The first six bytes of such an id are straight from the system's generator.
    let bytes = std::iter::repeat_with(uuid::Uuid::new_v4).flat_map(|id| id.into_bytes().into_iter().take(6));
    bytes.map(|byte| byte & 0x7f).filter(u8::is_ascii_alphanumeric).take(KEY_LENGTH).map(char::from).collect()
}
