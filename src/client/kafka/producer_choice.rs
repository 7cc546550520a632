//! Which producer sends records. librdkafka sends a single record, and [`Fallback`] lists when our own client sends.

use super::session::Session;
use crate::client::error::ClusterError;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProducerChoice {
    Librdkafka,
    /// Our own client sends the Produce requests.
    Direct(Fallback),
}

/// Why librdkafka cannot send. All but the last three hold for a whole connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fallback {
    /// librdkafka is built without Kerberos, for which it needs Cyrus SASL.
    Kerberos,
    /// The rdkafka crate cannot pass SASL extensions along with a token.
    SaslExtensions,
    /// The rdkafka crate connects only to the addresses that brokers advertise.
    AddressMap,
    /// librdkafka cannot use a SOCKS5 proxy.
    Tunnel,
    /// librdkafka has no setting that rules out TLS 1.2.
    Tls13Required,
    /// librdkafka trusts a certificate only if it has the root CA of its chain.
    CaFileWithoutRoot,
    /// The cluster or the topic does not allow idempotence, without which librdkafka's retries could
    /// duplicate records.
    IdempotenceRefused,
    /// A waiting record has a header name that is not text, or a timestamp that is not positive.
    UnsupportedRecord,
    /// librdkafka may send a batch behind one that is refused. It then starts a new epoch, and the broker
    /// stores each unconfirmed batch a second time.
    SeveralRecords,
}

impl Session {
    /// Decided on first use, and then the same for the life of the session.
    pub(super) fn producer_choice(&self) -> Result<ProducerChoice, ClusterError> {
        if let Some(choice) = self.producer_choice.get() {
            return Ok(*choice);
        }
        let choice = self.connection_fallback()?.map_or(ProducerChoice::Librdkafka, ProducerChoice::Direct);
        Ok(*self.producer_choice.get_or_init(|| choice))
    }

    fn connection_fallback(&self) -> Result<Option<Fallback>, ClusterError> {
        let connection = &self.access.connection;
        if connection.uses_kerberos() {
            return Ok(Some(Fallback::Kerberos));
        }
        if connection.uses_oauth() && !connection.oauth.extensions.is_empty() {
            return Ok(Some(Fallback::SaslExtensions));
        }
        if connection.tunnel.is_some() {
            return Ok(Some(Fallback::Tunnel));
        }
        if !connection.address_map.is_empty() {
            return Ok(Some(Fallback::AddressMap));
        }
        if !connection.protocol.uses_tls() {
            return Ok(None);
        }
        let security = self.security.get()?;
        if security.needs_tls_1_3 {
            return Ok(Some(Fallback::Tls13Required));
        }
        Ok(security.lacks_root_ca().then_some(Fallback::CaFileWithoutRoot))
    }
}

#[test]
fn librdkafka_sends_unless_the_connection_needs_what_it_lacks() {
    use crate::client::connection::{Access, Connection, Mechanism, Protocol};

    let choice_with = |edit: fn(&mut Connection)| {
        let mut access = Access::default();
        (access.connection.protocol, access.connection.mechanism) =
            (Protocol::SaslSsl, Mechanism::OAuthBearer);
        edit(&mut access.connection);
        Session::new(access.into()).producer_choice().unwrap()
    };
    assert_eq!(choice_with(|_| {}), ProducerChoice::Librdkafka);
    assert_eq!(
        choice_with(|connection| connection.oauth.extensions = [("a".into(), "b".into())].into()),
        ProducerChoice::Direct(Fallback::SaslExtensions)
    );
    assert_eq!(
        choice_with(|connection| connection.address_map = [("a:1".into(), "b:1".into())].into()),
        ProducerChoice::Direct(Fallback::AddressMap)
    );
    assert_eq!(
        choice_with(|connection| connection.tls.needs_tls_1_3 = true),
        ProducerChoice::Direct(Fallback::Tls13Required)
    );
}
