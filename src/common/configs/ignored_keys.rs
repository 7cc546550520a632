//! The broker configs that are accepted and have no effect: all that Kafka 4.2 lets one change at run time, and
//! those that set-ups for a single Kafka node have in common.

use super::broker_keys::at_start;
use super::topic_keys::LONG_MAX;
use super::{Key, Kind, ValueType};

const TEXT: Kind = Kind::Text(ValueType::String);
const LIST: Kind = Kind::Text(ValueType::List);
const CLASS: Kind = Kind::Text(ValueType::Class);
const PASSWORD: Kind = Kind::Text(ValueType::Password);

const JOURNAL: &str = "Has no effect in the sandbox, which keeps groups and transactions in a journal.";
const THREADS: &str = "Has no effect in the sandbox, which runs a few threads for all of its work.";
const CLEANER: &str =
    "Has no effect in the sandbox, whose compaction has one thread and a fixed amount of memory.";
const CONNECTIONS: &str = "Has no effect in the sandbox, which has one fixed limit on connections.";
const PLUG_INS: &str = "Has no effect in the sandbox, which loads no Java classes.";
const LISTENERS: &str = "Has no effect in the sandbox, whose listeners are set by its start-up options.";
const TIERED: &str = "Has no effect in the sandbox, which has no tiered storage.";
const SASL: &str =
    "Has no effect in the sandbox, where clients log in with an API key over PLAIN, or as a SCRAM user.";
const TLS: &str =
    "Has no effect in the sandbox. To give it your own certificate, use --tls-cert and --tls-key.";
const VERIFICATION: &str =
    "Has no effect in the sandbox, which always checks that a write belongs to an open transaction.";
const LOG_DIRS: &str = "Has no effect in the sandbox, where each broker has one log directory.";

const fn key(name: &'static str, kind: Kind, default: &'static str, help: &'static str) -> Key {
    Key::new(name, kind, default, &[], help)
}

const fn unset(name: &'static str, kind: Kind, help: &'static str) -> Key {
    Key { default: None, ..key(name, kind, "", help) }
}

pub(super) const IGNORED_KEYS: &[Key] = &[
    at_start("offsets.topic.replication.factor", Kind::int_from(1), "1", JOURNAL),
    at_start("transaction.state.log.replication.factor", Kind::int_from(1), "1", JOURNAL),
    at_start("transaction.state.log.min.isr", Kind::int_from(1), "1", JOURNAL),
    at_start("share.coordinator.state.topic.replication.factor", Kind::int_from(1), "1", JOURNAL),
    at_start("share.coordinator.state.topic.min.isr", Kind::int_from(1), "1", JOURNAL),
    at_start(
        "group.initial.rebalance.delay.ms",
        Kind::int_from(0),
        "0",
        "Has no effect in the sandbox, where a new group never waits.",
    ),
    at_start(
        "authorizer.class.name",
        TEXT,
        "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "Has no effect in the sandbox, which always applies ACLs as Kafka's StandardAuthorizer does.",
    ),
    key("background.threads", Kind::int_from(1), "10", THREADS),
    key("num.io.threads", Kind::int_from(1), "8", THREADS),
    key("num.network.threads", Kind::int_from(1), "3", THREADS),
    key("num.recovery.threads.per.data.dir", Kind::int_from(1), "2", THREADS),
    key("num.replica.fetchers", Kind::int_from(1), "1", THREADS),
    key("log.cleaner.backoff.ms", Kind::Long { min: 0 }, "15000", CLEANER),
    key("log.cleaner.dedupe.buffer.size", Kind::Long { min: 0 }, "134217728", CLEANER),
    key("log.cleaner.io.buffer.load.factor", Kind::Double, "0.9", CLEANER),
    key("log.cleaner.io.buffer.size", Kind::int_from(0), "524288", CLEANER),
    key("log.cleaner.io.max.bytes.per.second", Kind::Double, "1.7976931348623157E308", CLEANER),
    key("log.cleaner.threads", Kind::int_from(0), "1", CLEANER),
    key("max.connection.creation.rate", Kind::int_from(0), "2147483647", CONNECTIONS),
    key("max.connections", Kind::int_from(0), "2147483647", CONNECTIONS),
    key("max.connections.per.ip", Kind::int_from(0), "2147483647", CONNECTIONS),
    key("max.connections.per.ip.overrides", TEXT, "", CONNECTIONS),
    key("config.providers", LIST, "", PLUG_INS),
    key("metric.reporters", LIST, "org.apache.kafka.common.metrics.JmxReporter", PLUG_INS),
    key(
        "principal.builder.class",
        CLASS,
        "org.apache.kafka.common.security.authenticator.DefaultKafkaPrincipalBuilder",
        PLUG_INS,
    ),
    key(
        "listener.security.protocol.map",
        TEXT,
        "SASL_SSL:SASL_SSL,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT",
        LISTENERS,
    ),
    key("listeners", LIST, "PLAINTEXT://:9092", LISTENERS),
    key("remote.fetch.max.wait.ms", Kind::int_from(1), "500", TIERED),
    key("remote.list.offsets.request.timeout.ms", Kind::Long { min: 1 }, "30000", TIERED),
    key("remote.log.index.file.cache.total.size.bytes", Kind::Long { min: 1 }, "1073741824", TIERED),
    key("remote.log.manager.copier.thread.pool.size", Kind::int_from(1), "10", TIERED),
    key("remote.log.manager.copy.max.bytes.per.second", Kind::Long { min: 1 }, LONG_MAX, TIERED),
    key("remote.log.manager.expiration.thread.pool.size", Kind::int_from(1), "10", TIERED),
    key("remote.log.manager.fetch.max.bytes.per.second", Kind::Long { min: 1 }, LONG_MAX, TIERED),
    key("remote.log.manager.follower.thread.pool.size", Kind::int_from(1), "2", TIERED),
    key("remote.log.reader.threads", Kind::int_from(1), "10", TIERED),
    key("sasl.enabled.mechanisms", LIST, "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512", SASL),
    unset("sasl.jaas.config", PASSWORD, SASL),
    key("sasl.kerberos.kinit.cmd", TEXT, "/usr/bin/kinit", SASL),
    key("sasl.kerberos.min.time.before.relogin", Kind::Long { min: 0 }, "60000", SASL),
    key("sasl.kerberos.principal.to.local.rules", LIST, "DEFAULT", SASL),
    unset("sasl.kerberos.service.name", TEXT, SASL),
    key("sasl.kerberos.ticket.renew.jitter", Kind::Double, "0.05", SASL),
    key("sasl.kerberos.ticket.renew.window.factor", Kind::Double, "0.8", SASL),
    key("sasl.login.refresh.buffer.seconds", Kind::Short, "300", SASL),
    key("sasl.login.refresh.min.period.seconds", Kind::Short, "60", SASL),
    key("sasl.login.refresh.window.factor", Kind::Double, "0.8", SASL),
    key("sasl.login.refresh.window.jitter", Kind::Double, "0.05", SASL),
    key("sasl.mechanism.inter.broker.protocol", TEXT, "GSSAPI", SASL),
    key("ssl.cipher.suites", LIST, "", TLS),
    key("ssl.client.auth", Kind::OneOf(&["required", "requested", "none"]), "none", TLS),
    key("ssl.enabled.protocols", LIST, "TLSv1.2,TLSv1.3", TLS),
    key("ssl.endpoint.identification.algorithm", TEXT, "https", TLS),
    unset("ssl.engine.factory.class", CLASS, TLS),
    unset("ssl.key.password", PASSWORD, TLS),
    key("ssl.keymanager.algorithm", TEXT, "SunX509", TLS),
    unset("ssl.keystore.certificate.chain", PASSWORD, TLS),
    unset("ssl.keystore.key", PASSWORD, TLS),
    unset("ssl.keystore.location", TEXT, TLS),
    unset("ssl.keystore.password", PASSWORD, TLS),
    key("ssl.keystore.type", TEXT, "JKS", TLS),
    key("ssl.protocol", TEXT, "TLSv1.3", TLS),
    unset("ssl.provider", TEXT, TLS),
    unset("ssl.secure.random.implementation", TEXT, TLS),
    key("ssl.trustmanager.algorithm", TEXT, "PKIX", TLS),
    unset("ssl.truststore.certificates", PASSWORD, TLS),
    unset("ssl.truststore.location", TEXT, TLS),
    unset("ssl.truststore.password", PASSWORD, TLS),
    key("ssl.truststore.type", TEXT, "JKS", TLS),
    key("transaction.partition.verification.enable", Kind::Boolean, "true", VERIFICATION),
    key("replica.alter.log.dirs.io.max.bytes.per.second", Kind::Long { min: 0 }, LONG_MAX, LOG_DIRS),
];

const NO_METRICS: &str = "Has no effect in the sandbox, which collects no metrics from clients.";

/// The configs of a subscription to client metrics (KIP-714).
pub static CLIENT_METRICS_KEYS: &[Key] = &[
    key("interval.ms", Kind::Int { min: 100, max: 3_600_000 }, "300000", NO_METRICS),
    key("match", LIST, "", NO_METRICS),
    key("metrics", LIST, "", NO_METRICS),
];

/// Kafka takes the settings of listeners for one broker at a time, and not as a default for the cluster.
pub fn is_for_one_broker(name: &str) -> bool {
    ["listener", "sasl.", "ssl.", "principal."].iter().any(|prefix| name.starts_with(prefix))
}
