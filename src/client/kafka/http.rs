//! The HTTP client for a cluster's token endpoint and schema registry.

use openssl::x509::X509;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig, TlsProvider};

use super::session::Session;

use crate::client::connection::is_loopback_url;
use crate::client::error::ClusterError;

impl Session {
    /// An agent for calls to `url`, by the connection's route. It trusts the connection's CAs, and the
    /// system's if there are none or `adds_system_roots` is set. It presents the client certificate. It treats
    /// no status as an error, and follows no redirect, which could send a secret elsewhere.
    pub(in crate::client) fn http_agent(
        &self,
        url: &str,
        adds_system_roots: bool,
    ) -> Result<ureq::Agent, ClusterError> {
        let security = self.security()?;
        let roots = if security.custom_roots.is_empty() {
            RootCerts::PlatformVerifier
        } else {
            let system = if adds_system_roots { security.system_roots() } else { &[] };
            RootCerts::new_with_certs(&for_ureq(security.custom_roots.iter().chain(system)))
        };
        self.agent_trusting(roots, url)
    }

    /// Like [`Self::http_agent`], but a CA that is given for the token endpoint is the only one.
    pub(super) fn token_endpoint_agent(&self, url: &str) -> Result<ureq::Agent, ClusterError> {
        match &self.security()?.token_endpoint_roots[..] {
            [] => self.http_agent(url, true),
            roots => self.agent_trusting(RootCerts::new_with_certs(&for_ureq(roots)), url),
        }
    }

    fn agent_trusting(&self, roots: RootCerts, url: &str) -> Result<ureq::Agent, ClusterError> {
        let security = self.security()?;
        let identity = security.identity.as_ref().and_then(|identity| {
            let key = PrivateKey::from_pem(identity.key_pem().as_bytes()).ok()?;
            Some(ClientCert::new_with_certs(
                &for_ureq([&identity.certificate].into_iter().chain(&identity.issuers)),
                key,
            ))
        });
        let tls =
            TlsConfig::builder().provider(TlsProvider::NativeTls).root_certs(roots).client_cert(identity);
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            .max_redirects(0);
        Ok(self.route.http_agent(if is_loopback_url(url) { config.proxy(None) } else { config }))
    }
}

/// Some of ureq's errors repeat the URL, which may hold a secret.
pub fn describe_failure(error: &ureq::Error) -> String {
    match error {
        ureq::Error::BadUri(_) | ureq::Error::RequireHttpsOnly(_) => "the address is not valid".to_owned(),
        // The tunnel's own message.
        ureq::Error::Other(error) => error.to_string().trim_end_matches('.').to_owned(),
        other => other.to_string(),
    }
}

fn for_ureq<'a>(certificates: impl IntoIterator<Item = &'a X509>) -> Vec<Certificate<'static>> {
    let encoded = certificates.into_iter().filter_map(|certificate| certificate.to_der().ok());
    encoded.map(|der| Certificate::from_der(&der).to_owned()).collect()
}
