//! What every rdkafka client shares: its settings, its log, and its errors in our words.

use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{ClientConfig, ClientContext};
use secrecy::ExposeSecret;

use super::direct::read_ca_file;
use super::{Cluster, ClusterError, Trouble};
use crate::control::CONSOLE_CLIENT_ID;
use crate::limits::{CONNECT_TIMEOUT, FRAME_BYTES_MAX};

/// Failures reach the person as results, so librdkafka's running commentary is only for debugging.
pub struct Quiet;

impl ClientContext for Quiet {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!("librdkafka {facility}: {message}");
    }

    fn error(&self, error: KafkaError, reason: &str) {
        tracing::debug!("librdkafka: {error}: {reason}");
    }
}

impl ConsumerContext for Quiet {}

impl Cluster {
    pub(super) fn client<C: ClientContext, T: FromClientConfigAndContext<C>>(
        &self,
        context: C,
        settings: &[(&str, &str)],
    ) -> Result<T, ClusterError> {
        let connection = &self.access.connection;
        let mut config = ClientConfig::new();
        config
            .set("bootstrap.servers", connection.bootstrap.join(","))
            .set("client.id", CONSOLE_CLIENT_ID)
            .set("security.protocol", connection.protocol.name())
            .set("allow.auto.create.topics", "false")
            .set("enable.metrics.push", "false")
            .set("socket.nagle.disable", "true")
            .set("message.max.bytes", FRAME_BYTES_MAX.to_string())
            .set("socket.connection.setup.timeout.ms", CONNECT_TIMEOUT.as_millis().to_string());
        if connection.protocol.uses_sasl() {
            config
                .set("sasl.mechanism", connection.mechanism.name())
                .set("sasl.username", &connection.username)
                .set("sasl.password", self.access.password.expose_secret());
        }
        match &connection.ca_file {
            _ if !connection.protocol.uses_tls() => &mut config,
            Some(path) => {
                let pem: Vec<u8> = read_ca_file(path)?
                    .iter()
                    .flat_map(|certificate| certificate.to_pem())
                    .flatten()
                    .collect();
                config.set("ssl.ca.pem", String::from_utf8_lossy(&pem))
            }
            None => config.set("ssl.ca.location", "probe"),
        };
        for (name, value) in settings {
            config.set(*name, *value);
        }
        config.create_with_context(context).map_err(|error| {
            // This variant also holds the refused value, which may be the password.
            let reason = match error {
                KafkaError::ClientConfig(_, _, name, _) => format!("{name} has a value that it cannot take"),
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
    match (error, error.rdkafka_error_code()) {
        (&KafkaError::AdminOp(code), _) | (_, Some(code)) => explain_code(code, right),
        _ => ClusterError::new(Trouble::Refused, error.to_string()),
    }
}

pub fn explain_code(code: RDKafkaErrorCode, right: &str) -> ClusterError {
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
    ClusterError::new(trouble, message)
}
