//! Connections from the files that people already have.
//!
//! Only known keys are taken, since some client settings load libraries or run commands. No
//! message repeats a value, which may be a secret.

mod credentials;
mod jaas;
mod properties;
mod settings;

use std::path::Path;

use secrecy::zeroize::Zeroizing;
use uuid::Uuid;

use super::{Connection, Secret, Secrets};
use crate::home::read_text;
use crate::limits::IMPORT_BYTES_MAX;

#[derive(Debug, Default)]
pub struct Imported {
    /// Without a name, and from a `jaas.conf` without brokers.
    pub connection: Connection,
    pub secrets: Secrets,
    /// Each setting that was not taken.
    pub dropped: Vec<String>,
    /// What had to be assumed, or is left to do.
    pub notes: Vec<String>,
}

impl Imported {
    fn keep(&mut self, secret: Secret, value: &str) {
        if value.is_empty() {
            return;
        }
        if secret != Secret::Password {
            self.connection.secrets.insert(secret.clone());
        }
        self.secrets.insert(secret, value.into());
    }
}

pub fn import_file(path: &Path) -> Result<Imported, String> {
    let text = Zeroizing::new(read_text(path, IMPORT_BYTES_MAX)?);
    let folder = std::path::absolute(path).ok().and_then(|path| Some(path.parent()?.to_owned()));
    import_text(&text, folder.as_deref()).map_err(|problem| format!("{}: {problem}", path.display()))
}

/// `folder` is where the text's relative paths start.
pub fn import_text(text: &str, folder: Option<&Path>) -> Result<Imported, String> {
    if text.len() as u64 > IMPORT_BYTES_MAX {
        return Err("This is too long to be a client's settings".to_owned());
    }
    if text.contains('\0') {
        return Err("This is not a text file. Save it as UTF-8; a key or trust store goes in the connection's own field".to_owned());
    }
    // Word processors and web pages put these in.
    let text = text
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace(['\u{feff}', '\u{200b}'], "")
        .replace('\u{a0}', " ");
    // Comments and a chat's code fences, blanked so that the lines keep their numbers.
    let is_remark = |line: &str| ["#", "```", "// "].iter().any(|mark| line.trim_start().starts_with(mark));
    let is_continued = |lines: &[&str]| lines.last().is_some_and(|line| line.trim_end().ends_with('\\'));
    let (text, mut lines) = (Zeroizing::new(text), Vec::new());
    text.lines()
        .for_each(|line| lines.push(if is_remark(line) && !is_continued(&lines) { "" } else { line }));
    let text = Zeroizing::new(lines.join("\n"));
    let mut imported = match () {
        () if credentials::is_json(&text) => credentials::read(&text, folder)?,
        () if jaas::is_file(&text) => {
            settings::read(&[properties::Setting::new(0, "sasl.jaas.config", &text)], folder)?
        }
        () if properties::is_kcat_line(&text) => settings::read(&properties::of_kcat_line(&text)?, folder)?,
        () => settings::read(&properties::parse(&text)?, folder)?,
    };
    if imported.connection.bootstrap.is_empty()
        && !imported.connection.protocol.uses_sasl()
        && !imported.connection.protocol.uses_tls()
    {
        return Err("It names no brokers and no login. Give service credentials, client.properties, jaas.conf, or librdkafka or kcat settings".to_owned());
    }
    imported.connection.id = Uuid::new_v4();
    Ok(imported)
}

#[cfg(test)]
mod tests;
