//! Azure Event Hubs: its connection strings, and the names of its namespaces.

use super::address::parse_addresses;
use super::{Connection, Mechanism, Protocol};

/// With this user name, the password of a PLAIN login is a connection string.
pub const CONNECTION_STRING_USER: &str = "$ConnectionString";

const DOMAINS: [&str; 3] =
    [".servicebus.windows.net", ".servicebus.usgovcloudapi.net", ".servicebus.chinacloudapi.cn"];

/// What a connection string says besides its key.
pub struct ConnectionString {
    pub broker: String,
    pub protocol: Protocol,
    /// The only event hub that the key is for.
    pub entity: Option<String>,
}

impl ConnectionString {
    pub fn parse(text: &str) -> Result<Self, String> {
        let field = |name: &str| {
            let mut fields = text.split(';').filter_map(|field| field.split_once('='));
            let (_, value) = fields.find(|(own, _)| own.trim().eq_ignore_ascii_case(name))?;
            Some(value.trim()).filter(|value| !value.is_empty())
        };
        let endpoint = field("Endpoint").and_then(|endpoint| endpoint.split_once("://"));
        let host = endpoint.and_then(|(_, rest)| rest.split(['/', ':']).next()).unwrap_or_default();
        let is_emulator = field("UseDevelopmentEmulator").is_some_and(|is| is.eq_ignore_ascii_case("true"));
        let (port, protocol) =
            if is_emulator { (9092, Protocol::SaslPlaintext) } else { (9093, Protocol::SaslSsl) };
        let broker = format!("{host}:{port}");
        if !parse_addresses(&broker).is_ok_and(|found| found.len() == 1) {
            return Err(
                "The connection string has no Endpoint=sb://NAMESPACE. Copy the whole string again".into()
            );
        }
        if field("SharedAccessKeyName")
            .and(field("SharedAccessKey"))
            .or(field("SharedAccessSignature"))
            .is_none()
        {
            return Err("The connection string has no SharedAccessKeyName and SharedAccessKey. Copy the whole string again".into());
        }
        Ok(Self { broker, protocol, entity: field("EntityPath").map(str::to_owned) })
    }
}

/// Whether the text has a connection string in it, whole or not.
pub fn mentions_connection_string(text: &str) -> bool {
    text.to_lowercase().contains("endpoint=sb://")
}

/// The host that a token from the Azure CLI is for. With several hosts, one would be sent another's token.
pub fn azure_namespace(brokers: &str) -> Result<String, String> {
    let addresses = parse_addresses(brokers)?;
    match addresses.split_first() {
        Some((first, rest)) if rest.iter().all(|other| other.host == first.host) => Ok(first.host.clone()),
        _ => Err("Give one bootstrap server, as NAMESPACE.servicebus.windows.net:9093".to_owned()),
    }
}

impl Connection {
    pub fn uses_connection_string(&self) -> bool {
        self.protocol.uses_sasl()
            && self.mechanism == Mechanism::Plain
            && self.username == CONNECTION_STRING_USER
    }

    pub fn is_event_hubs(&self) -> bool {
        let host = azure_namespace(&self.bootstrap.join(",")).unwrap_or_default().to_lowercase();
        DOMAINS.iter().any(|domain| host.ends_with(domain))
    }
}
