//! A connection's TLS settings with their files loaded. Our own client, librdkafka and the HTTP client
//! all take their certificates from here.

use std::sync::OnceLock;

use openssl::error::ErrorStack;
use openssl::ssl::SslConnector;
use openssl::x509::{X509, X509VerifyResult};

use super::access::Access;
use super::stores::{self, Identity};
use crate::client::error::ClusterError;

pub struct Security {
    /// From the connection's CA file. Empty if the connection names none.
    pub custom_roots: Vec<X509>,
    /// If there are any, the token endpoint is checked against these alone.
    pub token_endpoint_roots: Vec<X509>,
    pub identity: Option<Identity>,
    /// Applies to brokers only. A registry's or a token endpoint's host name is always checked.
    pub checks_host_name: bool,
    /// Applies to brokers only.
    pub needs_tls_1_3: bool,
    /// Made for the first broker and shared, because making it takes as long as many handshakes.
    pub broker_connector: OnceLock<Result<SslConnector, ErrorStack>>,
    system_roots: OnceLock<Vec<X509>>,
}

impl Security {
    pub fn load(access: &Access) -> Result<Self, ClusterError> {
        let tls = &access.connection.tls;
        Ok(Self {
            custom_roots: stores::roots(access)?,
            token_endpoint_roots: stores::token_endpoint_roots(access)?,
            identity: stores::identity(access)?,
            checks_host_name: !tls.skips_host_check,
            needs_tls_1_3: tls.needs_tls_1_3,
            broker_connector: OnceLock::new(),
            system_roots: OnceLock::new(),
        })
    }

    /// Read on first use, because reading them is slow on macOS.
    pub fn system_roots(&self) -> &[X509] {
        self.system_roots.get_or_init(stores::system_roots)
    }

    /// A CA file replaces the system's certificates, as it does in Kafka's own clients.
    pub fn broker_roots(&self) -> &[X509] {
        if self.custom_roots.is_empty() { self.system_roots() } else { &self.custom_roots }
    }

    pub fn broker_roots_pem(&self) -> String {
        stores::pem_of(self.broker_roots())
    }

    /// Whether the CA file holds only intermediate certificates or the broker's own certificate.
    pub fn lacks_root_ca(&self) -> bool {
        let is_self_signed = |certificate: &X509| certificate.issued(certificate) == X509VerifyResult::OK;
        !self.custom_roots.is_empty() && !self.custom_roots.iter().any(is_self_signed)
    }
}
