//! Finding the Kafka setting in a name such as `spring.kafka.consumer.ssl.trust-store-location`.

use std::collections::HashMap;
use std::sync::LazyLock;

pub const BROKERS: &str = "bootstrap.servers";
pub const REGISTRY_URL: &str = "schema.registry.url";
pub const REGISTRY_LOGIN: &str = "basic.auth.user.info";
pub const REGISTRY_TOKEN_URL: &str = "bearer.auth.issuer.endpoint.url";
pub const REGISTRY_STORES: &str = "schema.registry.ssl.";
pub const TOKEN_URL: &str = "sasl.oauthbearer.token.endpoint.url";
pub const PROTOCOL: &str = "security.protocol";
pub const HOST_CHECK: &str = "ssl.endpoint.identification.algorithm";
pub const TLS_VERSIONS: &str = "ssl.enabled.protocols";

/// Each setting that is imported, followed by its other names.
const KNOWN: &[&[&str]] = &[
    &[BROKERS, "metadata.broker.list", "kafka.brokers", "kafka.binder.brokers"],
    &[REGISTRY_URL],
    &[REGISTRY_LOGIN, "schema.registry.basic.auth.user.info"],
    &["basic.auth.credentials.source", "schema.registry.basic.auth.credentials.source"],
    &["bearer.auth.credentials.source", "schema.registry.bearer.auth.credentials.source"],
    &["bearer.auth.token", "schema.registry.bearer.auth.token"],
    &[REGISTRY_TOKEN_URL, "schema.registry.bearer.auth.issuer.endpoint.url"],
    &["bearer.auth.client.id", "schema.registry.bearer.auth.client.id"],
    &["bearer.auth.client.secret", "schema.registry.bearer.auth.client.secret"],
    &["bearer.auth.scope", "schema.registry.bearer.auth.scope"],
    &["bearer.auth.logical.cluster", "schema.registry.bearer.auth.logical.cluster"],
    &["bearer.auth.identity.pool.id", "schema.registry.bearer.auth.identity.pool.id"],
    &["schema.registry.ssl.truststore.location", "schema.registry.ssl.ca.location"],
    &["schema.registry.ssl.truststore.certificates", "schema.registry.ssl.ca.pem"],
    &["schema.registry.ssl.truststore.password"],
    &["schema.registry.ssl.keystore.location", "schema.registry.ssl.certificate.location"],
    &["schema.registry.ssl.keystore.certificate.chain", "schema.registry.ssl.certificate.pem"],
    &["schema.registry.ssl.keystore.key", "schema.registry.ssl.key.pem"],
    &["schema.registry.ssl.keystore.password"],
    &["schema.registry.ssl.key.location"],
    &["schema.registry.ssl.key.password"],
    &["schema.registry.ssl.endpoint.identification.algorithm"],
    &[PROTOCOL],
    &["sasl.mechanism", "sasl.mechanisms"],
    &["sasl.jaas.config"],
    &["jaas.login.module"],
    &[
        "sasl.username",
        "jaas.options.username",
        "jaas.options.client.id",
        "sasl.oauthbearer.client.id",
        "sasl.oauthbearer.client.credentials.client.id",
    ],
    &[
        "sasl.password",
        "jaas.options.password",
        "jaas.options.client.secret",
        "sasl.oauthbearer.client.secret",
        "sasl.oauthbearer.client.credentials.client.secret",
    ],
    &[TOKEN_URL],
    &["sasl.oauthbearer.scope", "jaas.options.scope"],
    &["sasl.oauthbearer.extensions"],
    &["sasl.oauthbearer.header.urlencode"],
    &["sasl.oauthbearer.grant.type"],
    &["sasl.oauthbearer.jwt.retriever.class"],
    &["sasl.oauthbearer.assertion.file"],
    &["sasl.oauthbearer.assertion.private.key.file"],
    &["sasl.oauthbearer.assertion.private.key.pem"],
    &["sasl.oauthbearer.assertion.private.key.passphrase"],
    &["sasl.oauthbearer.assertion.template.file", "sasl.oauthbearer.assertion.jwt.template.file"],
    &["sasl.oauthbearer.assertion.claim.iss"],
    &["sasl.oauthbearer.assertion.claim.sub"],
    &["sasl.oauthbearer.assertion.claim.aud"],
    &["sasl.oauthbearer.assertion.claim.exp.seconds"],
    &["sasl.oauthbearer.metadata.authentication.type"],
    &["sasl.oauthbearer.config"],
    &["enable.sasl.oauthbearer.unsecure.jwt"],
    &["https.ca.location"],
    &["https.ca.pem"],
    &["sasl.login.callback.handler.class"],
    &["sasl.client.callback.handler.class"],
    &["sasl.kerberos.service.name", "jaas.options.service.name"],
    &["sasl.kerberos.principal", "jaas.options.principal"],
    &["sasl.kerberos.keytab", "jaas.options.key.tab"],
    &["jaas.options.use.key.tab"],
    &["jaas.options.ticket.cache"],
    &["jaas.options.aws.region"],
    &["jaas.options.aws.profile.name"],
    &["jaas.options.aws.role.arn"],
    &["jaas.options.aws.role.session.name"],
    &["jaas.options.aws.role.external.id"],
    &["jaas.options.unsecured.login.string.claim.sub"],
    &["ssl.truststore.location", "ssl.ca.location"],
    &["ssl.truststore.certificates", "ssl.ca.pem"],
    &["ssl.truststore.password"],
    &["ssl.keystore.location", "ssl.certificate.location"],
    &["ssl.keystore.certificate.chain", "ssl.certificate.pem"],
    &["ssl.keystore.key", "ssl.key.pem"],
    &["ssl.keystore.password"],
    &["ssl.key.location"],
    &["ssl.key.password"],
    &[HOST_CHECK],
    &[TLS_VERSIONS],
];

/// How the names of security settings start.
pub const SECURITY_WORDS: [&str; 5] = ["security", "sasl", "ssl", "tls", "jaas"];

const FRAMEWORKS: [&str; 4] = ["spring", "quarkus", "micronaut", "camel"];

/// Words in front of a setting that only say where a framework keeps it.
const FILLERS: [&str; 9] =
    ["kafka", "properties", "configuration", "config", "cfg", "cloud", "stream", "binder", "component"];

/// The kinds of client that one application has.
const ROLES: [&str; 11] = [
    "consumer",
    "producer",
    "admin",
    "streams",
    "main",
    "restore",
    "global",
    "override",
    "key",
    "value",
    "converter",
];

/// No `Debug`: the value may be a secret.
#[derive(Clone)]
pub struct Setting {
    /// Zero where the source has no lines.
    pub line: usize,
    /// The whole name, in lower case and with dots.
    pub written: String,
    /// The usual name, if the setting is imported. Otherwise empty.
    pub name: &'static str,
    /// The cluster that the prefix names, such as MirrorMaker's `primary`.
    pub owner: String,
    /// The kind of client that the prefix names, such as `consumer`.
    pub role: String,
    /// The name without its prefix and without dots, if it is about security. Otherwise empty.
    pub security_name: String,
    /// Whether its prefix or its section shows that it is about a Kafka client's security.
    pub secures_kafka: bool,
    pub value: String,
}

impl Setting {
    pub fn new(line: usize, name: &str, value: &str) -> Self {
        let name = name.trim().to_lowercase();
        let words = name.split(['.', '_', '-', '[', ']', '"', '\'', '“', '”']);
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
        let security_at = words.iter().position(|word| is_security_word(word));
        let (prefix, known) = find_known(&words).unwrap_or((&words[..security_at.unwrap_or(0)], ""));
        let rest = words[prefix.len()..].concat();
        let security_name = if is_security_word(&rest) { rest } else { String::new() };
        // Spring Cloud Stream keeps what all its bindings share under `default`.
        let is_stream = prefix.starts_with(&["spring", "cloud", "stream"]);
        let is_filler = |word: &str| is_filler(word) || is_stream && word == "default";
        let (role, owner): (Vec<&str>, Vec<&str>) =
            prefix.iter().filter(|word| !is_filler(word)).partition(|word| ROLES.contains(*word));
        // Not `kafka.topics.security-events`, which names a topic.
        let starts_a_setting =
            !known.is_empty() || prefix.last().is_some_and(|word| is_filler(word) || ROLES.contains(word));
        let is_for_brokers =
            prefix.iter().any(|word| word.contains("kafka")) && !prefix.contains(&"registry");
        Self {
            line,
            written: words.join("."),
            name: known,
            owner: owner.join("."),
            role: role.join("."),
            secures_kafka: !security_name.is_empty() && starts_a_setting && is_for_brokers,
            security_name,
            value: value.to_owned(),
        }
    }

    /// A line under a heading such as `[ssl]`, which may leave that word out of its name.
    pub fn under(subject: &str, line: usize, name: &str, value: &str) -> Self {
        let own = Self::new(line, name, value);
        if own.is_known() || subject.is_empty() {
            return own;
        }
        let whole = Self::new(line, &format!("{subject}.{name}"), value);
        if whole.is_known() && whole.owner.is_empty() {
            return whole;
        }
        let has_subject = own.owner.is_empty() && !own.security_name.is_empty();
        let security_name = if has_subject { own.security_name.clone() } else { whole.security_name };
        Self { security_name, secures_kafka: true, owner: String::new(), ..own }
    }

    pub fn is_known(&self) -> bool {
        !self.name.is_empty()
    }

    /// The setting's name in messages to the user.
    pub fn label(&self) -> &str {
        let prefixes = ["spring.", "kafka.", "properties."];
        prefixes.iter().fold(self.written.as_str(), |name, prefix| name.strip_prefix(prefix).unwrap_or(name))
    }

    /// The name without the prefixes of frameworks and kinds of client.
    pub fn bare_name(&self) -> String {
        let words = self.written.split('.').skip_while(|word| is_filler(word) || ROLES.contains(word));
        Vec::from_iter(words).join(".")
    }

    pub fn has_framework_prefix(&self) -> bool {
        self.written.split('.').next().is_some_and(|word| FRAMEWORKS.contains(&word))
    }

    pub fn is_about_security(&self) -> bool {
        !self.security_name.is_empty()
    }

    /// Puts the setting's place in front of a problem with it.
    pub fn locate(&self, problem: &str) -> String {
        match self.line {
            0 => problem.to_owned(),
            line => format!("Line {line} ({}): {problem}", self.label()),
        }
    }

    /// Whether the value is a path, in which a backslash may be Windows' separator.
    pub fn is_path(&self) -> bool {
        ["location", ".file", "keytab", "ticket.cache"].iter().any(|end| self.name.ends_with(end))
    }

    /// Whether the setting is part of the registry's login or stores.
    pub fn is_for_registry(&self) -> bool {
        ["basic.auth.", "bearer.auth.", REGISTRY_STORES].iter().any(|start| self.name.starts_with(start))
    }

    /// Whether the setting would prove to a registry or its token endpoint who the client is.
    pub fn is_registry_login(&self) -> bool {
        self.is_for_registry() && !self.name.contains(".truststore.")
    }

    /// Whether the setting is part of the login to the brokers.
    pub fn is_login(&self) -> bool {
        ["sasl.jaas.config", "sasl.username", "sasl.password"].contains(&self.name)
            || ["ssl.key", "sasl.oauthbearer.assertion.", "jaas.options."]
                .iter()
                .any(|start| self.name.starts_with(start))
            || ["sasl.kerberos.principal", "sasl.kerberos.keytab"].contains(&self.name)
            || self.name == TOKEN_URL && self.value.to_lowercase().starts_with("file:")
    }
}

fn is_security_word(word: &str) -> bool {
    SECURITY_WORDS.iter().any(|start| word.starts_with(start))
}

fn is_filler(word: &str) -> bool {
    FRAMEWORKS.contains(&word) || FILLERS.contains(&word)
}

/// The longest known name that `words` end with, and the words before it. Where the words are split
/// does not matter, since Spring and .NET write `trust-store` and `BootstrapServers`.
fn find_known<'a>(words: &'a [&'a str]) -> Option<(&'a [&'a str], &'static str)> {
    const WORDS_MAX: usize = 8;
    static BY_LETTERS: LazyLock<HashMap<String, &str>> = LazyLock::new(|| {
        KNOWN.iter().flat_map(|names| names.iter().map(|name| (name.replace('.', ""), names[0]))).collect()
    });
    (words.len().saturating_sub(WORDS_MAX)..words.len())
        .find_map(|start| Some((&words[..start], *BY_LETTERS.get(&words[start..].concat())?)))
}
