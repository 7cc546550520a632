//! The contexts of kafkactl and the profiles of rpk. Each is translated to Java's settings.

use std::path::Path;

use super::names::{BROKERS, PROTOCOL, REGISTRY_LOGIN, REGISTRY_URL, Setting};
use super::network::{CONNECT_TIMEOUT, REQUEST_TIMEOUT};
use super::profiles::check_count;
use super::yaml::Leaf;
use super::{Imported, Profile, Profiles, settings};
use crate::client::connection::parse_addresses;

const REGISTRY: &str = "schema.registry.";

/// `None` if the YAML is neither tool's.
pub fn read(leaves: &[Leaf], folder: Option<&Path>) -> Result<Option<Profiles>, String> {
    let mut list = Vec::new();
    let mut add = |mut context: Context<'_>, translate: fn(&mut Context<'_>) -> Result<(), String>| {
        let name = context.name.clone();
        list.push(Profile { name, imported: translate(&mut context).and_then(|()| context.finish(folder)) });
        check_count(list.len())
    };
    for leaf in leaves {
        let path = leaf.path.to_lowercase();
        if let Some(name) = path.strip_prefix("contexts.").and_then(|rest| rest.strip_suffix(".brokers")) {
            let written =
                leaf.path.get("contexts.".len()..leaf.path.len() - ".brokers".len()).unwrap_or(name);
            add(Context::under(leaves, &format!("contexts.{name}."), written), kafkactl)?;
        } else if let Some(prefix) = path.strip_suffix("kafka_api.brokers") {
            // rpk.yaml has a list, `rpk profile print` has one profile, and redpanda.yaml has a section.
            if ["", "rpk."].contains(&prefix) || prefix.starts_with("profiles.") {
                let mut profile = Context::under(leaves, prefix, "default");
                if let Some(name) = profile.take("name") {
                    profile.name.clone_from(&name.value);
                }
                let globals = Context::under(leaves, "globals.", "");
                profile.unread.extend(globals.unread.into_iter().filter(|(key, _)| key == "dial_timeout"));
                add(profile, rpk)?;
            }
        }
    }
    match &list[..] {
        [] => Ok(None),
        [Profile { imported: Err(problem), .. }] => Err(problem.clone()),
        _ => Ok(Some(Profiles { list, aliases: Vec::new() })),
    }
}

fn kafkactl(context: &mut Context<'_>) -> Result<(), String> {
    let uses_tls = context.is_enabled("tls")?;
    let uses_sasl = context.is_enabled("sasl")?;
    context.set_brokers("brokers", uses_tls, uses_sasl);
    context.copy("requesttimeout", REQUEST_TIMEOUT);
    if uses_sasl {
        let mechanism = context.take("sasl.mechanism");
        let name = match mechanism
            .map_or("plaintext".to_owned(), |leaf| leaf.value.trim().to_lowercase())
            .as_str()
        {
            "plaintext" | "plain" => "PLAIN",
            "scram-sha256" | "scram-sha-256" => "SCRAM-SHA-256",
            "scram-sha512" | "scram-sha-512" => "SCRAM-SHA-512",
            "oauth" => "OAUTHBEARER",
            _ => {
                return Err(locate(
                    mechanism,
                    "The mechanism must be plaintext, scram-sha256, scram-sha512 or oauth",
                ));
            }
        };
        context.set(mechanism, "sasl.mechanism", name);
        context.copy("sasl.username", "sasl.username");
        context.copy("sasl.password", "sasl.password");
        context.take("sasl.version");
        kafkactl_token_provider(context);
    } else {
        context.skip("sasl");
    }
    let registry_uses_tls = context.is_enabled("schemaregistry.tls")?;
    for (block, prefix, is_on) in [("tls", "", uses_tls), ("schemaregistry.tls", REGISTRY, registry_uses_tls)]
    {
        if is_on {
            context.copy(&format!("{block}.certkeypassphrase"), &format!("{prefix}ssl.key.password"));
            context.copy_stores(block, prefix, ["ca", "cert", "certkey", "insecure"])?;
        } else {
            context.skip(block);
        }
    }
    if let Some(url) = context.take("schemaregistry.url").or_else(|| context.take("avro.schemaregistry")) {
        context.set_registry(url, &url.value, registry_uses_tls);
        let login = ["schemaregistry.username", "schemaregistry.password"].map(|key| context.take(key));
        context.set_registry_login(login);
    }
    if context.is_on("kubernetes.enabled")? {
        context.notes.push(
            "kafkactl reaches this cluster from a pod in Kubernetes. Hubdeck connects from this computer, so it may need a tunnel",
        );
    }
    context.refuse_unread(&["tls", "sasl", "schemaregistry.tls"])
}

/// Hubdeck has the logins of the plug-ins for AWS and Azure built in.
fn kafkactl_token_provider(context: &mut Context<'_>) {
    const OPTIONS: &str = "sasl.tokenprovider.options";
    let plugin = context.take("sasl.tokenprovider.plugin");
    match plugin.map(|leaf| leaf.value.trim()) {
        Some("aws") => {
            context.set(plugin, "sasl.login.callback.handler.class", "software.amazon.msk.auth.iam");
            for (own, name) in [
                ("region", "region"),
                ("profile", "profile.name"),
                ("role", "role.arn"),
                ("stssessionname", "role.session.name"),
            ] {
                context.copy(&format!("{OPTIONS}.{own}"), &format!("jaas.options.aws.{name}"));
            }
        }
        Some("azure") => context.set(plugin, "sasl.login.callback.handler.class", "azure"),
        Some(_) => context
            .notes
            .push("The token provider was not imported, because a file may not set a program to run"),
        None => {}
    }
    context.skip("sasl.tokenprovider");
}

fn rpk(context: &mut Context<'_>) -> Result<(), String> {
    // Even an empty `tls: {}` turns TLS on.
    let [uses_tls, uses_sasl, registry_uses_tls] =
        ["kafka_api.tls", "kafka_api.sasl", "schema_registry.tls"].map(|block| context.has_block(block));
    context.set_brokers("kafka_api.brokers", uses_tls, uses_sasl);
    context.copy("dial_timeout", CONNECT_TIMEOUT);
    context.take("from_cloud");
    for (block, prefix) in [("kafka_api.tls", ""), ("schema_registry.tls", REGISTRY)] {
        if context.take(&format!("{block}.enabled")).is_some_and(|leaf| is_true(leaf) != Ok(true)) {
            context.notes.push(
                "A tls block turns TLS on, even with `enabled: false`. Remove the block to turn TLS off",
            );
        }
        context.copy(&format!("{block}.truststore_file"), &format!("{prefix}ssl.ca.location"));
        context.copy_stores(block, prefix, ["ca_file", "cert_file", "key_file", "insecure_skip_verify"])?;
    }
    let mut login = ["kafka_api.sasl.user", "kafka_api.sasl.password"].map(|key| context.take(key));
    if uses_sasl {
        // Older releases call it `type`.
        let mechanism =
            context.take("kafka_api.sasl.mechanism").or_else(|| context.take("kafka_api.sasl.type"));
        let name = mechanism.map_or("SCRAM-SHA-256".to_owned(), |leaf| leaf.value.trim().to_uppercase());
        if ["OAUTHBEARER", "CLOUD-OIDC"].contains(&name.as_str()) {
            login = [None, None];
            context.notes.push("rpk's token was not imported, because Hubdeck could not renew it");
            context.set(mechanism, "sasl.mechanism", "OAUTHBEARER");
        } else {
            context.set(mechanism, "sasl.mechanism", &name);
        }
        for (leaf, name) in login.into_iter().zip(["sasl.username", "sasl.password"]) {
            leaf.into_iter().for_each(|leaf| context.set(Some(leaf), name, &leaf.value));
        }
    }
    if let Some(addresses) = context.take("schema_registry.addresses") {
        let first = addresses.value.split(',').next().unwrap_or_default().trim();
        let address = if first.contains("://") { first.to_owned() } else { with_port(first, 8081) };
        context.set_registry(addresses, &address, registry_uses_tls);
        // rpk logs in to the registry as it does to the brokers.
        context.set_registry_login(login);
    }
    context.refuse_unread(&["kafka_api."])
}

fn with_port(address: &str, port: u16) -> String {
    if parse_addresses(address).is_ok() { address.to_owned() } else { format!("{address}:{port}") }
}

fn locate(leaf: Option<&Leaf>, problem: &str) -> String {
    leaf.map_or(problem.to_owned(), |leaf| format!("Line {} ({}): {problem}", leaf.line, leaf.path))
}

/// Anything unclear is refused, because taking it for false could turn TLS off.
fn is_true(leaf: &Leaf) -> Result<bool, String> {
    match leaf.value.trim().to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err(locate(Some(leaf), "The value must be true or false")),
    }
}

/// One context or profile, while it is being translated.
struct Context<'a> {
    name: String,
    /// Each with its path inside the context, in lower case.
    unread: Vec<(String, &'a Leaf)>,
    settings: Vec<Setting>,
    notes: Vec<&'static str>,
}

impl<'a> Context<'a> {
    fn under(leaves: &'a [Leaf], prefix: &str, name: &str) -> Self {
        let given = leaves.iter().filter(|leaf| leaf.is_empty_mapping || !leaf.value.is_empty());
        let unread =
            given.filter_map(|leaf| Some((leaf.path.to_lowercase().strip_prefix(prefix)?.to_owned(), leaf)));
        Self { name: name.to_owned(), unread: unread.collect(), settings: Vec::new(), notes: Vec::new() }
    }

    fn take(&mut self, key: &str) -> Option<&'a Leaf> {
        let at = self.unread.iter().position(|(known, leaf)| known == key && !leaf.is_empty_mapping)?;
        Some(self.unread.remove(at).1)
    }

    fn is_on(&mut self, key: &str) -> Result<bool, String> {
        self.take(key).map_or(Ok(false), is_true)
    }

    /// A block must say whether it is enabled. Otherwise a misspelling would send a password without TLS.
    fn is_enabled(&mut self, block: &str) -> Result<bool, String> {
        if let Some(leaf) = self.take(&format!("{block}.enabled")) {
            return is_true(leaf);
        }
        match self.unread.iter().find(|(key, _)| key.starts_with(&format!("{block}."))) {
            Some((_, leaf)) => Err(locate(Some(leaf), "This block needs enabled: true or enabled: false")),
            None => Ok(false),
        }
    }

    fn has_block(&self, block: &str) -> bool {
        self.unread.iter().any(|(key, _)| key == block || key.starts_with(&format!("{block}.")))
    }

    /// Leaves out what a block holds.
    fn skip(&mut self, block: &str) {
        self.unread.retain(|(key, _)| !key.starts_with(&format!("{block}.")));
    }

    /// `source` is the line that a problem with the setting is blamed on.
    fn set(&mut self, source: Option<&Leaf>, name: &str, value: &str) {
        let mut setting = Setting::new(source.map_or(0, |leaf| leaf.line), name, value.trim());
        if let Some(leaf) = source.filter(|_| setting.is_known()) {
            setting.written.clone_from(&leaf.path);
        }
        self.settings.push(setting);
    }

    fn copy(&mut self, key: &str, name: &str) {
        let Some(leaf) = self.take(key) else { return };
        let homes = ["$HOME/", "${HOME}/"];
        let in_home = homes
            .iter()
            .find_map(|home| leaf.value.strip_prefix(home))
            .filter(|_| name.ends_with("location"));
        self.set(Some(leaf), name, &in_home.map_or(leaf.value.clone(), |path| format!("~/{path}")));
    }

    fn set_brokers(&mut self, key: &str, uses_tls: bool, uses_sasl: bool) {
        let protocol = match (uses_tls, uses_sasl) {
            (false, false) => "PLAINTEXT",
            (true, false) => "SSL",
            (false, true) => "SASL_PLAINTEXT",
            (true, true) => "SASL_SSL",
        };
        self.set(None, PROTOCOL, protocol);
        if let Some(leaf) = self.take(key) {
            let brokers = leaf.value.split([',', ' ']).filter(|broker| !broker.is_empty());
            self.set(
                Some(leaf),
                BROKERS,
                &Vec::from_iter(brokers.map(|broker| with_port(broker, 9092))).join(","),
            );
        }
    }

    fn copy_stores(
        &mut self,
        block: &str,
        prefix: &str,
        [ca, certificate, key, insecure]: [&str; 4],
    ) -> Result<(), String> {
        for (own, name) in [(ca, "ca"), (certificate, "certificate"), (key, "key")] {
            self.copy(&format!("{block}.{own}"), &format!("{prefix}ssl.{name}.location"));
        }
        if self.is_on(&format!("{block}.{insecure}"))? {
            self.notes.push("The file turns off certificate checks, but Hubdeck always checks certificates. You may need a CA file");
        }
        Ok(())
    }

    fn set_registry(&mut self, source: &Leaf, address: &str, uses_tls: bool) {
        let scheme = if uses_tls || address.ends_with(":443") { "https" } else { "http" };
        let url = if address.contains("://") { address.to_owned() } else { format!("{scheme}://{address}") };
        self.set(Some(source), REGISTRY_URL, &url);
    }

    fn set_registry_login(&mut self, [user, password]: [Option<&Leaf>; 2]) {
        if let Some(user) = user {
            let password = password.map_or("", |leaf| &leaf.value);
            self.set(Some(user), REGISTRY_LOGIN, &format!("{}:{password}", user.value));
        }
    }

    fn refuse_unread(&self, starts: &[&str]) -> Result<(), String> {
        let is_about_security = |key: &str| starts.iter().any(|start| key.starts_with(start));
        let Some((_, leaf)) =
            self.unread.iter().find(|(key, leaf)| is_about_security(key) && !leaf.is_empty_mapping)
        else {
            return Ok(());
        };
        Err(locate(
            Some(leaf),
            "Hubdeck does not understand this security setting, and the connection could be weaker without it. \
             Correct it, or remove it if it is not needed",
        ))
    }

    fn finish(mut self, folder: Option<&Path>) -> Result<Imported, String> {
        let mut imported = settings::read(&self.settings, folder)?;
        if self.name != "default" {
            imported.connection.name = self.name.replace(char::is_control, " ").trim().to_owned();
        }
        self.notes.dedup();
        imported.notes.extend(self.notes.into_iter().map(str::to_owned));
        for (key, _) in self.unread.iter().filter(|(_, leaf)| !leaf.is_empty_mapping) {
            let block = key.split('.').next().unwrap_or_default().to_owned();
            let label = if block.starts_with("schema") { key.clone() } else { block };
            if !imported.dropped.contains(&label) {
                imported.dropped.push(label);
            }
        }
        Ok(imported)
    }
}
