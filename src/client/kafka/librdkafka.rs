//! What every rdkafka client shares: its settings, its logging, and the translation of its errors.

use std::error::Error;
use std::sync::Arc;

use rdkafka::client::OAuthToken;
use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{BaseProducer, DeliveryResult, ProducerContext};
use rdkafka::{ClientConfig, ClientContext};
use secrecy::ExposeSecret;

use super::Cluster;
use super::session::Session;
use crate::client::connection::Secret;
use crate::client::error::{ClusterError, ErrorKind};
use crate::common::control::CONSOLE_CLIENT_ID;
use crate::common::limits::FRAME_BYTES_MAX;
use crate::common::parallel::{Threads, map_on_threads};

/// Supplies OAuth tokens when the client is polled. Failures reach the user as results, so librdkafka's log
/// is only for debugging.
#[derive(Clone)]
pub struct Context(Arc<Session>);

impl ClientContext for Context {
    const ENABLE_REFRESH_OAUTH_TOKEN: bool = true;

    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::trace!("librdkafka {facility}: {message}");
    }

    fn error(&self, error: KafkaError, reason: &str) {
        tracing::debug!("librdkafka: {error}: {reason}");
    }

    fn generate_oauth_token(&self, _: Option<&str>) -> Result<OAuthToken, Box<dyn Error>> {
        let token = self.0.token()?;
        Ok(OAuthToken {
            token: token.value.expose_secret().to_owned(),
            principal_name: CONSOLE_CLIENT_ID.to_owned(),
            lifetime_ms: token.expires_ms,
        })
    }
}

impl ProducerContext for Context {
    type DeliveryOpaque = ();

    fn delivery(&self, _: &DeliveryResult<'_>, (): ()) {}
}

impl Cluster {
    pub(super) fn context(&self) -> Context {
        Context(self.session.clone())
    }

    /// Fails if librdkafka does not accept the connection's own properties.
    pub(in crate::client) fn check_librdkafka_properties(&self) -> Result<(), ClusterError> {
        // With brokers, librdkafka would connect to them at once, past a tunnel or an address map.
        self.client::<_, BaseProducer<Context>>(self.context(), &[("bootstrap.servers", "")])?;
        Ok(())
    }

    /// librdkafka opens its own connections, and would not notice that an advertised address leads to
    /// another cluster.
    fn verify_broker_addresses(&self) -> Result<(), ClusterError> {
        let nodes = self.list_brokers()?.nodes;
        if self.session.known_cluster.lock().verified_brokers == nodes {
            return Ok(());
        }
        let mut failures = map_on_threads(&nodes, Threads::OnePerItem, |node| self.ping(node))
            .into_iter()
            .filter_map(Result::err);
        if let Some(other_cluster) = failures.find(|error| error.kind == ErrorKind::Refused) {
            return Err(other_cluster);
        }
        self.session.known_cluster.lock().verified_brokers = nodes;
        Ok(())
    }

    fn set_security(&self, config: &mut ClientConfig) -> Result<(), ClusterError> {
        let connection = &self.access.connection;
        config.set("bootstrap.servers", connection.bootstrap.join(","));
        config.set("security.protocol", connection.protocol.name());
        if connection.protocol.uses_sasl() {
            config.set("sasl.mechanism", connection.mechanism.name());
        }
        if connection.protocol.uses_sasl() && !connection.uses_oauth() {
            config.set("sasl.username", &connection.username);
            config.set("sasl.password", self.access.password.expose_secret());
        }
        if !connection.protocol.uses_tls() {
            return Ok(());
        }
        let security = self.session.security.get()?;
        config.set("ssl.ca.pem", security.broker_roots_pem());
        if let Some(identity) = &security.identity {
            config
                .set("ssl.certificate.pem", identity.chain_pem())
                .set("ssl.key.pem", identity.key_pem().as_str());
        }
        if !security.checks_host_name {
            config.set("ssl.endpoint.identification.algorithm", "none");
        }
        Ok(())
    }

    /// `settings` win over the connection's own.
    pub(super) fn client<C: ClientContext, T: FromClientConfigAndContext<C>>(
        &self,
        context: C,
        settings: &[(&str, &str)],
    ) -> Result<T, ClusterError> {
        self.verify_broker_addresses()?;
        // librdkafka would try a wrong password on every broker, again and again.
        self.direct.verify_password()?;
        let properties = &self.access.connection.properties;
        let mut config = ClientConfig::new();
        config
            .set("client.id", CONSOLE_CLIENT_ID)
            .set("enable.metrics.push", "false")
            .set("socket.nagle.disable", "true")
            .set("message.max.bytes", FRAME_BYTES_MAX.to_string())
            .set("socket.connection.setup.timeout.ms", self.timeouts().connect().as_millis().to_string());
        self.set_security(&mut config)?;
        for (name, value) in properties {
            config.set(name, value);
        }
        for (secret, value) in &self.access.secrets {
            if let Secret::Property(name) = secret {
                config.set(name, value.expose_secret());
            }
        }
        for (name, value) in settings {
            config.set(*name, *value);
        }
        config.set("allow.auto.create.topics", "false").set_log_level(RDKafkaLogLevel::Debug);
        config.create_with_context(context).map_err(|error| {
            // This variant also holds the refused value, which may be the password.
            let reason = match error {
                KafkaError::ClientConfig(_, _, name, _) => {
                    format!("the property {name} is unknown, or its value is not valid")
                }
                other => other.to_string(),
            };
            ClusterError::new(
                ErrorKind::Refused,
                format!("The Kafka client did not start: {reason}. Check the connection's settings."),
            )
        })
    }
}

/// `permission` is what the operation needs in an ACL.
pub fn explain(error: &KafkaError, permission: &str) -> ClusterError {
    match error.rdkafka_error_code() {
        Some(code) => explain_code(code, permission),
        None => ClusterError::new(ErrorKind::Refused, error.to_string()),
    }
}

fn explain_code(code: RDKafkaErrorCode, permission: &str) -> ClusterError {
    use RDKafkaErrorCode::*;
    let (kind, message) = match code {
        Authentication | SaslAuthenticationFailed => {
            (ErrorKind::Login, "The cluster rejected the login. Check the user name and password.")
        }
        UnknownTopic | UnknownPartition => {
            (ErrorKind::Missing, "The topic or partition does not exist any more.")
        }
        MessageTimedOut | OperationTimedOut | RequestTimedOut => (
            ErrorKind::Unreachable,
            "The cluster did not answer in time, so it may or may not have done this. Check whether it did before you try again.",
        ),
        BrokerTransportFailure | AllBrokersDown | Resolve => {
            (ErrorKind::Unreachable, "The connection to the cluster was lost.")
        }
        MessageSizeTooLarge => {
            (ErrorKind::Refused, "The message is larger than the topic's max.message.bytes allows.")
        }
        InvalidRecord => (
            ErrorKind::Refused,
            "The broker refused the message. In a compacted topic, every message needs a key.",
        ),
        // Codes above zero are the broker's own.
        _ => {
            let broker_code = i16::try_from(code as i32).ok().filter(|code| *code > 0);
            let error = broker_code.and_then(|code| ClusterError::check(code, None, permission).err());
            return error.unwrap_or_else(|| ClusterError::new(ErrorKind::Refused, code.to_string()));
        }
    };
    ClusterError { is_unsettled: kind == ErrorKind::Unreachable, ..ClusterError::new(kind, message) }
}
