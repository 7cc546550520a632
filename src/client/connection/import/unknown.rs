//! Settings that are not imported. Leaving one out must never make the connection less secure than the file
//! asks.

use std::collections::HashSet;

use super::names::{SECURITY_WORDS, Setting};
use crate::client::connection::Protocol;

/// Hubdeck detects these by itself. The names have no dots, here and in the next list.
const IMPLIED: &[&str] = &[
    "sslprotocol",
    "sslkeystoretype",
    "ssltruststoretype",
    "schemaregistrysslkeystoretype",
    "schemaregistryssltruststoretype",
    "sasloauthbearermethod",
    "sasloauthbearerassertionalgorithm",
    "sasloauthbearerassertionclaimjtiinclude",
    "jaasoptionsuseticketcache",
    "jaasoptionsstorekey",
    "jaasoptionsdonotprompt",
    "jaasoptionsrenewtgt",
    "jaasoptionsrefreshkrb5config",
    "jaasoptionsdebug",
    "jaasenabled",
    "jaascontrolflag",
];

/// Prefixes of security settings that choose a client's libraries, tune its logins, or apply only to
/// brokers. None of them makes a connection stricter.
const HARMLESS: [&str; 16] = [
    "enablesslcertificateverification",
    "enablesasloauthbearer",
    "saslkerberos",
    "sasllogin",
    "saslclientcallback",
    "sasloauthbearer",
    "saslenabledmechanisms",
    "sslengine",
    "sslprovider",
    "sslkeymanager",
    "ssltrustmanager",
    "sslsecurerandom",
    "sslclientauth",
    "sslcacertificatestores",
    "securityproviders",
    "securityinterbroker",
];

/// Lists the unknown settings for the user. Fails on a setting that may ask for more security than
/// `protocol` gives.
pub fn list(settings: &[Setting], protocol: Protocol) -> Result<Vec<String>, String> {
    // In an application's own file, a name such as `security.jwt.secret` is not about Kafka.
    let is_application = settings.iter().any(Setting::has_framework_prefix);
    let (mut labels, mut seen) = (Vec::new(), HashSet::new());
    for setting in settings.iter().filter(|setting| !setting.is_known()) {
        let letters = if setting.secures_kafka {
            setting.security_name.clone()
        } else {
            setting.bare_name().replace('.', "")
        };
        let is_already_on = letters == "sslenabled" && protocol.uses_tls()
            || letters == "saslenabled" && protocol.uses_sasl();
        if is_already_on || IMPLIED.contains(&letters.as_str()) && !asks_for_more(setting, protocol, false) {
            continue;
        }
        let is_about_kafka = !is_application || setting.secures_kafka || setting.written.contains("kafka");
        let is_harmless = HARMLESS.iter().any(|start| letters.starts_with(start))
            || ["", "false"].contains(&setting.value.to_lowercase().as_str());
        let is_security = is_about_kafka && SECURITY_WORDS.iter().any(|word| letters.starts_with(word));
        let label = label_of(setting);
        if !is_harmless && (is_security || asks_for_more(setting, protocol, is_about_kafka)) {
            let place = match setting.line {
                0 => label,
                line if label.starts_with("line ") => format!("Line {line}"),
                line => format!("Line {line} ({label})"),
            };
            return Err(format!(
                "{place}: Hubdeck does not understand this security setting, and the connection could be \
                 weaker without it. Correct it, or remove it if it is not needed"
            ));
        }
        if seen.insert(label.clone()) {
            labels.push(label);
        }
    }
    Ok(labels)
}

/// Finds `securty.protocol=SASL_SSL` and `use.tls=true` by their values.
fn asks_for_more(setting: &Setting, protocol: Protocol, is_about_kafka: bool) -> bool {
    let named = Protocol::named(&setting.value).filter(|named| is_about_kafka || named.uses_sasl());
    let is_on = is_about_kafka && ["true", "yes", "on"].contains(&setting.value.to_lowercase().as_str());
    let turns_on = |feature: &str| is_on && setting.written.split('.').any(|word| word.ends_with(feature));
    let wants_tls = named.is_some_and(Protocol::uses_tls) || turns_on("ssl") || turns_on("tls");
    let wants_sasl = named.is_some_and(Protocol::uses_sasl) || turns_on("sasl");
    wants_tls && !protocol.uses_tls() || wants_sasl && !protocol.uses_sasl()
}

/// A stray line may be a password, so only its number is given.
fn label_of(setting: &Setting) -> String {
    let name = setting.label();
    let looks_like_a_name = setting.written.contains('.') && !setting.value.is_empty() && name.len() < 80
        || ["acks", "retries", "debug"].contains(&name);
    if looks_like_a_name || setting.line == 0 { name.to_owned() } else { format!("line {}", setting.line) }
}
