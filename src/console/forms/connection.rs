//! The form that adds or edits a cluster. Nothing here is `Debug`: it holds a password.

use std::path::PathBuf;

use secrecy::SecretString;
use secrecy::zeroize::Zeroizing;
use uuid::Uuid;

use crate::connections::{Connection, Mechanism, Protocol, parse_addresses};

#[derive(Default)]
pub struct ConnectionForm {
    id: Uuid,
    pub is_new: bool,
    /// A blank password field then means "keep it".
    pub has_stored_password: bool,
    pub name: String,
    pub bootstrap: String,
    pub protocol: Protocol,
    pub mechanism: Mechanism,
    pub username: String,
    pub password: Zeroizing<String>,
    pub ca_file: String,
}

pub struct ConnectionRequest {
    pub connection: Connection,
    /// `None` keeps the stored one.
    pub password: Option<SecretString>,
}

impl ConnectionForm {
    pub fn blank() -> Self {
        Self { id: Uuid::new_v4(), is_new: true, ..Default::default() }
    }

    pub fn editing(connection: &Connection) -> Self {
        Self {
            id: connection.id,
            is_new: false,
            has_stored_password: connection.protocol.uses_sasl(),
            name: connection.name.clone(),
            bootstrap: connection.bootstrap.join(", "),
            protocol: connection.protocol,
            mechanism: connection.mechanism,
            username: connection.username.clone(),
            password: Zeroizing::default(),
            ca_file: connection.ca_file.as_ref().map(|path| path.display().to_string()).unwrap_or_default(),
        }
    }

    /// Blank takes the first broker's host.
    pub fn checked_name(&self, saved: &[Connection]) -> Result<String, String> {
        let name = match self.name.trim() {
            "" => parse_addresses(&self.bootstrap)
                .map(|addresses| addresses[0].host.clone())
                .unwrap_or_default(),
            name => name.to_owned(),
        };
        let others = saved.iter().filter(|other| other.id != self.id).map(|other| other.name.as_str());
        match others.chain(["Sandbox"]).find(|taken| taken.to_lowercase() == name.to_lowercase()) {
            Some(taken) => Err(format!("There is already a cluster named {taken}")),
            None => Ok(name),
        }
    }

    pub fn checked_bootstrap(&self) -> Result<Vec<String>, String> {
        Ok(parse_addresses(&self.bootstrap)?.iter().map(ToString::to_string).collect())
    }

    pub fn checked_username(&self) -> Result<String, String> {
        match self.username.trim() {
            _ if !self.protocol.uses_sasl() => Ok(String::new()),
            "" => Err("A login needs a user name".to_owned()),
            name => Ok(name.to_owned()),
        }
    }

    pub fn checked_password(&self) -> Result<Option<SecretString>, String> {
        match self.password.as_str() {
            _ if !self.protocol.uses_sasl() => Ok(None),
            "" if self.has_stored_password => Ok(None),
            "" => Err("A login needs a password".to_owned()),
            password => Ok(Some(password.into())),
        }
    }

    /// Absolute, with the quotes and `~` that file managers and shells put in a path dealt with.
    fn ca_path(&self) -> Option<PathBuf> {
        let typed = self.ca_file.trim().trim_matches(['"', '\'']);
        let path = match typed.strip_prefix("~/").zip(std::env::home_dir()) {
            _ if typed.is_empty() || !self.protocol.uses_tls() => return None,
            Some((rest, home)) => home.join(rest),
            None => PathBuf::from(typed),
        };
        Some(std::path::absolute(&path).unwrap_or(path))
    }

    pub fn request(&self, saved: &[Connection]) -> Result<ConnectionRequest, String> {
        let connection = Connection {
            id: self.id,
            name: self.checked_name(saved)?,
            bootstrap: self.checked_bootstrap()?,
            protocol: self.protocol,
            mechanism: self.mechanism,
            username: self.checked_username()?,
            ca_file: self.ca_path(),
        };
        Ok(ConnectionRequest { connection, password: self.checked_password()? })
    }
}

#[test]
fn debug_output_never_shows_the_password() {
    let mut form = ConnectionForm::blank();
    (form.bootstrap, form.protocol, form.username) =
        ("a.test:9093".into(), Protocol::SaslSsl, "alice".into());
    form.password.push_str("hunter2");
    let ConnectionRequest { connection, password } = form.request(&[]).unwrap();
    let shown =
        format!("{:?}", crate::cluster::Access { connection, password: password.unwrap(), cluster_id: None });
    assert!(shown.contains("alice") && !shown.contains("hunter2"), "{shown}");
}
