//! What every rdkafka client shares: its settings, its log, and its errors in our words.

use std::error::Error;
use std::sync::Arc;

use openssl::x509::X509VerifyResult;
use rdkafka::client::OAuthToken;
use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{DeliveryResult, ProducerContext};
use rdkafka::{ClientConfig, ClientContext};
use secrecy::ExposeSecret;

use super::listing::on_each;
use super::session::Session;
use super::{Cluster, ClusterError, Trouble, stores};
use crate::connections::Secret;
use crate::control::CONSOLE_CLIENT_ID;
use crate::limits::{CONNECT_TIMEOUT, FRAME_BYTES_MAX};

/// Serves a client its tokens whenever it is polled. Failures reach the person as results, so
/// librdkafka's running commentary is only for debugging.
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

    /// rdkafka cannot send SASL extensions, go to another address than the advertised one, trust a
    /// certificate without its root, or rule out TLS 1.2.
    pub(super) fn suits_librdkafka(&self) -> bool {
        let connection = &self.access.connection;
        let trusted = stores::roots(&self.access).unwrap_or_default();
        let has_root = trusted.is_empty() || trusted.iter().any(|ca| ca.issued(ca) == X509VerifyResult::OK);
        has_root
            && !connection.tls.needs_tls_1_3
            && connection.address_map.is_empty()
            && (!connection.uses_oauth() || connection.oauth.extensions.is_empty())
    }

    /// librdkafka dials by itself, and would not notice that an advertised address is another cluster's.
    fn vet_brokers(&self) -> Result<(), ClusterError> {
        let nodes = self.list_brokers()?.nodes;
        if self.session.acquaintance.lock().vetted_brokers == nodes {
            return Ok(());
        }
        let mut failures = on_each(&nodes, |node| self.greet(node)).into_iter().filter_map(Result::err);
        if let Some(stranger) = failures.find(|error| error.trouble == Trouble::Refused) {
            return Err(stranger);
        }
        self.session.acquaintance.lock().vetted_brokers = nodes;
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
        match stores::roots(&self.access)? {
            roots if roots.is_empty() => {
                config.set("ssl.ca.pem", stores::pem_of(self.session.system_roots()))
            }
            roots => config.set("ssl.ca.pem", stores::pem_of(&roots)),
        };
        if let Some(identity) = stores::identity(&self.access)? {
            config
                .set("ssl.certificate.pem", identity.chain_pem())
                .set("ssl.key.pem", identity.key_pem().as_str());
        }
        if connection.tls.skips_host_check {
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
        self.vet_brokers()?;
        // librdkafka would try a wrong password on every broker, again and again.
        self.direct.prove_password()?;
        let properties = &self.access.connection.properties;
        let mut config = ClientConfig::new();
        config
            .set("client.id", CONSOLE_CLIENT_ID)
            .set("enable.metrics.push", "false")
            .set("socket.nagle.disable", "true")
            .set("message.max.bytes", FRAME_BYTES_MAX.to_string())
            .set("socket.connection.setup.timeout.ms", CONNECT_TIMEOUT.as_millis().to_string());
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
                    format!("it does not know {name}, or cannot take its value")
                }
                other => other.to_string(),
            };
            ClusterError::new(
                Trouble::Refused,
                format!("The Kafka client did not start: {reason}. Check the connection's settings."),
            )
        })
    }
}

/// `right` is what the operation needs in an ACL.
pub fn explain(error: &KafkaError, right: &str) -> ClusterError {
    match error.rdkafka_error_code() {
        Some(code) => explain_code(code, right),
        None => ClusterError::new(Trouble::Refused, error.to_string()),
    }
}

fn explain_code(code: RDKafkaErrorCode, right: &str) -> ClusterError {
    use RDKafkaErrorCode::*;
    let (trouble, message) = match code {
        Authentication | SaslAuthenticationFailed => {
            (Trouble::Login, "The cluster rejected the login. Check the user name and password.")
        }
        UnknownTopic | UnknownPartition => {
            (Trouble::Missing, "The topic or partition does not exist any more.")
        }
        MessageTimedOut | OperationTimedOut | RequestTimedOut => (
            Trouble::Unreachable,
            "The cluster did not answer in time, so it may or may not have done this. Look before you try again.",
        ),
        BrokerTransportFailure | AllBrokersDown | Resolve => {
            (Trouble::Unreachable, "The connection to the cluster was lost.")
        }
        MessageSizeTooLarge => {
            (Trouble::Refused, "The message is larger than the topic's max.message.bytes allows.")
        }
        InvalidRecord => {
            (Trouble::Refused, "The broker refused the message. A compacted topic needs a key on each one.")
        }
        // Codes above zero are the broker's own.
        _ => match i16::try_from(code as i32)
            .map(|code| (code > 0).then(|| ClusterError::check(code, None, right)))
        {
            Ok(Some(Err(error))) => return error,
            _ => return ClusterError::new(Trouble::Refused, code.to_string()),
        },
    };
    ClusterError { is_unsettled: trouble == Trouble::Unreachable, ..ClusterError::new(trouble, message) }
}
