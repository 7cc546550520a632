//! The `KAFKA_*` variables that configure Apache Kafka's own image.

use std::collections::BTreeMap;

use crate::common::configs::{ValueType, broker_key};
use crate::common::control::{Forwarded, SandboxSettings};

/// Testcontainers waits for these words.
pub const READY_LINE: &str = "Transitioning from RECOVERY to RUNNING";

/// These place a node in a real cluster, or are worked into the listeners.
const NOT_CONFIGS: [&str; 9] = [
    "listener",
    "advertised.",
    "controller.",
    "inter.broker.",
    "node.id",
    "broker.id",
    "process.roles",
    "log.dir",
    "zookeeper.",
];

/// Returns a remark on each variable that has no effect.
pub fn apply(
    variables: impl Iterator<Item = (String, String)>,
    settings: &mut SandboxSettings,
) -> Result<Vec<String>, String> {
    let config = |(variable, value): (String, String)| {
        let name = variable
            .strip_prefix("KAFKA_")?
            .to_lowercase()
            .replace('_', ".")
            .replace("...", "-")
            .replace("..", "_");
        Some((name, (variable, value)))
    };
    let configs = BTreeMap::from_iter(variables.filter_map(config));
    let items = |name: &str| {
        let list = configs.get(name).map_or("", |(_, value)| value);
        Vec::from_iter(list.split(',').map(str::trim).filter(|item| !item.is_empty()))
    };
    let forwarded = listeners(&items)?;
    if let Some(first) = forwarded.first() {
        (settings.port, settings.forwarded) = (first.port, forwarded.clone());
    }
    let others = [
        (&mut settings.tls_port, SandboxSettings::TLS_PORT),
        (&mut settings.http_port, SandboxSettings::HTTP_PORT),
        (&mut settings.https_port, SandboxSettings::HTTPS_PORT),
        (&mut settings.registry_port, SandboxSettings::REGISTRY_PORT),
    ];
    for (port, _) in others.into_iter().filter(|(_, usual)| forwarded.iter().any(|one| one.port == *usual)) {
        *port = Some(0);
    }
    settings.advertise.get_or_insert("localhost".to_owned());
    let mut remarks = Vec::new();
    for (name, (variable, value)) in
        configs.iter().filter(|(name, _)| !NOT_CONFIGS.iter().any(|start| name.starts_with(start)))
    {
        if broker_key(name).is_some_and(|key| key.kind.value_type() != ValueType::Password) {
            settings.configs.insert(name.clone(), value.clone());
        } else {
            remarks.push(format!("{variable} has no effect in the sandbox"));
        }
    }
    Ok(remarks)
}

fn listeners<'a>(items: &impl Fn(&str) -> Vec<&'a str>) -> Result<Vec<Forwarded>, String> {
    let named = |list: &str, name: &str, joint: &str| {
        items(list)
            .into_iter()
            .filter_map(|item| item.split_once(joint))
            .find(|(own, _)| own.eq_ignore_ascii_case(name))
            .map(|(_, rest)| rest)
    };
    let bound = [items("listeners"), items("advertised.listeners")].into_iter().find(|list| !list.is_empty());
    let mut forwarded = Vec::new();
    for listener in bound.unwrap_or_default() {
        let malformed = || {
            format!(
                "the listener {listener} is not valid; write it like PLAINTEXT://localhost:9092, with a port above 0"
            )
        };
        let (name, address) = listener.split_once("://").ok_or_else(malformed)?;
        if items("controller.listener.names").iter().any(|controller| controller.eq_ignore_ascii_case(name)) {
            continue;
        }
        let protocol = named("listener.security.protocol.map", name, ":").unwrap_or(name).to_uppercase();
        // Serving it without a login would let in those whom it was meant to keep out.
        if protocol.contains("SSL") || protocol.contains("SASL") {
            return Err(format!(
                "the listener {name} asks for {protocol}, and the image takes only PLAINTEXT listeners; leave it out, and use port 9093 with a key for SASL_SSL"
            ));
        }
        let (_, port) = address.rsplit_once(':').ok_or_else(malformed)?;
        let told = named("advertised.listeners", name, "://").unwrap_or(address);
        let mut one: Forwarded = format!("{port}={told}").parse().map_err(|_| malformed())?;
        if ["", "0.0.0.0", "::"].contains(&one.host.as_str()) {
            one.host = "localhost".to_owned();
        }
        forwarded.push(one);
    }
    Ok(forwarded)
}
