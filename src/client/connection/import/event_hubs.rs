//! Event Hubs connection strings: alone, in a shell variable, or in JSON such as the Azure CLI prints.

use std::sync::LazyLock;

use regex::Regex;

use super::names::Setting;
use super::{Profile, Profiles, settings};
use crate::client::connection::event_hubs::{
    CONNECTION_STRING_USER, ConnectionString, mentions_connection_string,
};
use crate::common::limits::IMPORT_PROFILES_MAX;

/// False for a Kafka client's settings, where the connection string is only the password.
pub fn is_connection_string(text: &str) -> bool {
    static KAFKA_SETTING: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?i)bootstrap[._-]?servers|broker[._]list|sasl[._]|LoginModule").ok());
    mentions_connection_string(text) && !KAFKA_SETTING.as_ref().is_some_and(|setting| setting.is_match(text))
}

/// One profile for each namespace or event hub. Of a primary and a secondary key, the first is taken.
pub fn read(text: &str) -> Result<Profiles, String> {
    static FIELDS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let name =
            "Endpoint|SharedAccess(KeyName|Key|Signature)|EntityPath|UseDevelopmentEmulator|TransportType";
        Regex::new(&format!(r#"(?i)(({name})=(SharedAccessSignature )?[^;"'“”\s]*(;[ \t]*)?)+"#)).ok()
    });
    let text = text.replace("\\/", "/");
    let found = FIELDS.iter().flat_map(|fields| fields.find_iter(&text)).map(|found| found.as_str().trim());
    let mut list = Vec::<Profile>::new();
    for whole in found.filter(|found| mentions_connection_string(found)).take(IMPORT_PROFILES_MAX) {
        let ConnectionString { broker, protocol, entity } = ConnectionString::parse(whole)?;
        let namespace = broker.split(['.', ':']).next().unwrap_or_default();
        let name = entity.as_ref().map_or(namespace.to_owned(), |entity| format!("{namespace}/{entity}"));
        if list.iter().any(|known| known.name == name) {
            continue;
        }
        let known = [
            ("bootstrap.servers", broker.as_str()),
            ("security.protocol", protocol.name()),
            ("sasl.username", CONNECTION_STRING_USER),
            ("sasl.password", whole),
        ];
        let mut imported = settings::read(&known.map(|(name, value)| Setting::new(0, name, value)), None)?;
        imported.notes.extend(
            entity.map(|entity| format!("This key gives access only to the event hub named {entity}")),
        );
        list.push(Profile { name, imported: Ok(imported) });
    }
    if list.is_empty() {
        return Err("The connection string is not whole. Copy it again".to_owned());
    }
    Ok(Profiles { list, aliases: Vec::new() })
}
