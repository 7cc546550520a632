//! A connection's TLS settings with their files loaded. Our own client, librdkafka and the HTTP client
//! all take their certificates from here.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use openssl::error::ErrorStack;
use openssl::ssl::{SslConnector, SslMethod, SslVersion};
use openssl::x509::store::X509StoreBuilder;
use openssl::x509::verify::X509VerifyFlags;
use openssl::x509::{X509, X509VerifyResult};
use parking_lot::Mutex;

use super::access::Access;
use super::stores::{self, Identity};
use crate::client::error::{ClusterError, ErrorKind};

/// Whom a TLS connection goes to, which decides the certificates that are trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Peer {
    Broker,
    /// The connection's CAs are trusted, and the system's if there are none or `adds_system_roots` is set.
    Service {
        adds_system_roots: bool,
    },
    /// Like a service that adds the system's CAs, but a CA that is given for the token endpoint is the only one.
    TokenEndpoint,
}

/// Reads the files on first use, and again after a failure, since they may have been renewed.
pub struct SecurityCache {
    access: Arc<Access>,
    loaded: Mutex<Option<Arc<Security>>>,
}

impl SecurityCache {
    pub fn new(access: Arc<Access>) -> Self {
        Self { access, loaded: Mutex::default() }
    }

    pub fn get(&self) -> Result<Arc<Security>, ClusterError> {
        let mut loaded = self.loaded.lock();
        let security = loaded.clone().map_or_else(|| Security::load(&self.access).map(Arc::new), Ok)?;
        Ok(loaded.insert(security).clone())
    }

    pub fn forget(&self) {
        *self.loaded.lock() = None;
    }
}

pub struct Security {
    /// From the connection's CA file. Empty if the connection names none.
    pub custom_roots: Vec<X509>,
    /// If there are any, the token endpoint is checked against these alone.
    token_endpoint_roots: Vec<X509>,
    pub identity: Option<Identity>,
    /// Applies to brokers only. A registry's or a token endpoint's host name is always checked.
    pub checks_host_name: bool,
    /// Applies to brokers only.
    pub needs_tls_1_3: bool,
    /// Kept, because making one takes as long as many handshakes.
    connectors: Mutex<HashMap<Peer, Result<SslConnector, ErrorStack>>>,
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
            connectors: Mutex::default(),
            system_roots: OnceLock::new(),
        })
    }

    pub fn connector(&self, peer: Peer) -> Result<SslConnector, ClusterError> {
        let made = self.connectors.lock().entry(peer).or_insert_with(|| self.make_connector(peer)).clone();
        made.map_err(tls_set_up_failure)
    }

    fn make_connector(&self, peer: Peer) -> Result<SslConnector, ErrorStack> {
        let (own, adds_system_roots) = match peer {
            Peer::Broker => (&self.custom_roots, false),
            Peer::Service { adds_system_roots } => (&self.custom_roots, adds_system_roots),
            Peer::TokenEndpoint if self.token_endpoint_roots.is_empty() => (&self.custom_roots, true),
            Peer::TokenEndpoint => (&self.token_endpoint_roots, false),
        };
        let system = if adds_system_roots || own.is_empty() { self.system_roots() } else { &[] };
        let needs_tls_1_3 = peer == Peer::Broker && self.needs_tls_1_3;
        let mut builder = SslConnector::builder(SslMethod::tls_client())?;
        builder.set_min_proto_version(Some(if needs_tls_1_3 {
            SslVersion::TLS1_3
        } else {
            SslVersion::TLS1_2
        }))?;
        let mut store = X509StoreBuilder::new()?;
        for root in own.iter().chain(system) {
            store.add_cert(root.clone())?;
        }
        if !own.is_empty() {
            // Java trusts every certificate in its store: a root, an intermediate or the broker's own.
            store.set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
        }
        builder.set_cert_store(store.build());
        if let Some(identity) = &self.identity {
            builder.set_certificate(&identity.certificate)?;
            builder.set_private_key(&identity.key)?;
            for issuer in &identity.issuers {
                builder.add_extra_chain_cert(issuer.clone())?;
            }
        }
        Ok(builder.build())
    }

    /// Read on first use, because reading them is slow on macOS.
    fn system_roots(&self) -> &[X509] {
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

pub fn tls_set_up_failure(error: ErrorStack) -> ClusterError {
    let message = format!("TLS could not be set up ({error}). Check the connection's certificates and key.");
    ClusterError::new(ErrorKind::Login, message)
}
