//! Connections from the files that people already have.
//!
//! Only known keys are taken, since some client settings load libraries or run commands. No
//! message repeats a value, which may be a secret.

#[cfg(test)]
mod context_tests;
mod contexts;
mod credentials;
mod event_hubs;
mod jaas;
#[cfg(test)]
mod login_tests;
mod logins;
mod mirror_maker;
mod names;
mod network;
#[cfg(test)]
mod profile_tests;
mod profiles;
mod properties;
mod registry;
#[cfg(test)]
mod registry_tests;
mod sections;
#[cfg(test)]
mod security_tests;
mod settings;
#[cfg(test)]
mod tests;
mod unknown;
mod windows_paths;
mod yaml;

use std::path::Path;

use encoding_rs::UTF_8;
use secrecy::ExposeSecret;
use secrecy::zeroize::Zeroizing;
use uuid::Uuid;

use super::Connection;
use super::secrets::{Secret, Secrets};
use crate::common::files::read_text_with_encoding;
use crate::common::limits::IMPORT_BYTES_MAX;
use names::Setting;
use profiles::Part;

#[derive(Debug, Default)]
pub struct Imported {
    /// It has a name only if it comes from kafkactl, rpk or MirrorMaker. If it comes from a `jaas.conf`, it has no brokers either.
    pub connection: Connection,
    pub secrets: Secrets,
    /// Whether the file itself names the protocol, which a `jaas.conf` does not.
    pub names_protocol: bool,
    /// The settings that were not imported.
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

    fn is_same_as(&self, other: &Self) -> bool {
        let values = [self, other].map(|imported| imported.secrets.values().map(ExposeSecret::expose_secret));
        let [own_values, other_values] = values;
        self.connection == other.connection && own_values.eq(other_values)
    }

    fn is_a_connection(&self) -> bool {
        let Connection { bootstrap, protocol, .. } = &self.connection;
        !bootstrap.is_empty() || protocol.uses_sasl() || protocol.uses_tls()
    }
}

#[derive(Debug)]
pub struct Profile {
    pub name: String,
    /// A mistake in one profile does not prevent importing the others.
    pub imported: Result<Imported, String>,
}

/// The connections that a file describes: at least one, and no two alike.
#[derive(Debug)]
pub struct Profiles {
    pub list: Vec<Profile>,
    /// The names of duplicate profiles, each with the index in `list` of the profile that it equals.
    aliases: Vec<(String, usize)>,
}

impl Profiles {
    fn only(imported: Imported) -> Self {
        Self {
            list: vec![Profile { name: "default".to_owned(), imported: Ok(imported) }],
            aliases: Vec::new(),
        }
    }

    fn of(parts: Vec<Part>, folder: Option<&Path>) -> Result<Self, String> {
        let (mut list, mut aliases) = (Vec::<Profile>::new(), Vec::new());
        let names_clusters = mirror_maker::clusters(&parts).is_some();
        for group in profiles::split(parts)? {
            let mut imported = settings::read(&group.settings, folder);
            if let Ok(imported) = &mut imported {
                if !imported.is_a_connection() {
                    continue;
                }
                let is_same =
                    |known: &Profile| known.imported.as_ref().is_ok_and(|known| known.is_same_as(imported));
                if let Some(place) = list.iter().position(is_same) {
                    aliases.push((group.name, place));
                    continue;
                }
                if names_clusters {
                    imported.connection.name = group.name.replace(char::is_control, " ");
                }
                if group.lacks_shared_login {
                    imported
                        .notes
                        .push("The file has a login for other brokers, which was not imported".into());
                }
            }
            list.push(Profile { name: group.name, imported });
        }
        match &list[..] {
            [] => Err("These settings have no brokers and no login. Import service credentials, client.properties, \
                       application.yml, jaas.conf, or the settings of librdkafka, kcat, kafkactl, rpk or MirrorMaker 2"
                .to_owned()),
            [Profile { imported: Err(problem), .. }] => Err(problem.clone()),
            _ => Ok(Self { list, aliases }),
        }
    }

    /// For the command line. A file with a single profile needs no name.
    pub fn choose(mut self, name: Option<&str>) -> Result<Imported, String> {
        let names = self.list.iter().map(|profile| format!("{} ({})", profile.name, profile.detail()));
        let names = Vec::from_iter(names).join(", ");
        let place = match name.map(|name| name.trim().to_lowercase()) {
            None if self.list.len() == 1 => 0,
            None => {
                return Err(format!(
                    "The file has {} profiles: {names}. Choose one with --profile",
                    self.list.len()
                ));
            }
            Some(name) => {
                let listed = self.list.iter().map(|profile| &profile.name).zip(0..);
                let mut known = listed.chain(self.aliases.iter().map(|(alias, place)| (alias, *place)));
                let found = known.find(|(known, _)| known.to_lowercase() == name);
                found
                    .ok_or_else(|| {
                        format!("The file has no profile {name} with Kafka settings. Choose from: {names}")
                    })?
                    .1
            }
        };
        self.list.swap_remove(place).imported
    }

    fn each_mut(&mut self) -> impl Iterator<Item = &mut Imported> {
        self.list.iter_mut().filter_map(|profile| profile.imported.as_mut().ok())
    }
}

impl Profile {
    /// The profile's first broker and security protocol, which tell it from the other profiles.
    pub fn detail(&self) -> String {
        let Ok(Imported { connection, .. }) = &self.imported else { return "has a mistake".to_owned() };
        let broker = connection.bootstrap.first().map_or("no brokers", String::as_str);
        format!("{broker}, {}", connection.protocol.name())
    }
}

pub fn import_file(path: &Path) -> Result<Profiles, String> {
    let (text, encoding) = read_text_with_encoding(path, IMPORT_BYTES_MAX)?;
    let text = Zeroizing::new(text);
    let folder = std::path::absolute(path).ok().and_then(|path| Some(path.parent()?.to_owned()));
    let is_yaml = path
        .extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("yml") || end.eq_ignore_ascii_case("yaml"));
    let mut profiles = import(&text, folder.as_deref(), is_yaml)
        .map_err(|problem| format!("{}: {problem}", path.display()))?;
    if encoding.output_encoding() != UTF_8 {
        let note = format!(
            "The file is not UTF-8, and was read as {}. If the login is rejected, save the file as UTF-8",
            encoding.name()
        );
        profiles.each_mut().for_each(|imported| imported.notes.push(note.clone()));
    }
    Ok(profiles)
}

/// Relative paths in the text are resolved against `folder`.
pub fn import_text(text: &str, folder: Option<&Path>) -> Result<Profiles, String> {
    import(text, folder, false)
}

fn import(text: &str, folder: Option<&Path>, is_yaml: bool) -> Result<Profiles, String> {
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
    let text = Zeroizing::new(text);
    let bare = without_lines(&text, &["#", "```", "// "]);
    let one_part = |settings| vec![Part { section: None, settings }];
    let mut profiles = if event_hubs::is_connection_string(&bare) {
        event_hubs::read(&bare)?
    } else if credentials::is_json(&bare) {
        credentials::read(&bare, folder)?
    } else if is_yaml || yaml::is_nested(&text) {
        let documents = yaml::documents(&without_lines(&text, &["```"]))?;
        match contexts::read(&documents.concat(), folder)? {
            Some(contexts) => contexts,
            None => Profiles::of(yaml::parts(documents)?, folder)?,
        }
    } else if jaas::is_file(&bare) {
        Profiles::of(one_part(vec![Setting::new(0, "sasl.jaas.config", &bare)]), folder)?
    } else if properties::is_kcat_line(&bare) {
        Profiles::of(one_part(properties::of_kcat_line(&bare)?), folder)?
    } else {
        Profiles::of(properties::parse_parts(&bare)?, folder)?
    };
    profiles.each_mut().for_each(|imported| imported.connection.id = Uuid::new_v4());
    Ok(profiles)
}

/// Blanks comments or a chat's code fences, so that the other lines keep their numbers.
fn without_lines(text: &str, marks: &[&str]) -> Zeroizing<String> {
    let mut lines: Vec<&str> = Vec::new();
    for line in text.lines() {
        let is_marked = marks.iter().any(|mark| line.trim_start().starts_with(mark));
        let is_continued = lines.last().is_some_and(|line| line.trim_end().ends_with('\\'));
        lines.push(if is_marked && !is_continued && !properties::is_separator(line) { "" } else { line });
    }
    Zeroizing::new(lines.join("\n"))
}
