//! The HTTP client for a cluster's token endpoint, schema registry and Connect workers.

use openssl::ssl::SslVersion;
use openssl::x509::X509;

use super::direct::transport::{set_up_failure, tls_connector};
use super::route::TlsConnector;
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
        let own = self.security()?.custom_roots.clone();
        let adds_system_roots = adds_system_roots || own.is_empty();
        self.agent_trusting(own, adds_system_roots, url)
    }

    /// Like [`Self::http_agent`], but a CA that is given for the token endpoint is the only one.
    pub(super) fn token_endpoint_agent(&self, url: &str) -> Result<ureq::Agent, ClusterError> {
        match &self.security()?.token_endpoint_roots[..] {
            [] => self.http_agent(url, true),
            roots => self.agent_trusting(roots.to_vec(), false, url),
        }
    }

    fn agent_trusting(
        &self,
        own: Vec<X509>,
        adds_system_roots: bool,
        url: &str,
    ) -> Result<ureq::Agent, ClusterError> {
        let security = self.security()?;
        let tls = TlsConnector::new(move || {
            let system = if adds_system_roots { security.system_roots() } else { &[] };
            tls_connector(&own, system, security.identity.as_ref(), SslVersion::TLS1_2)
                .map_err(set_up_failure)
        });
        let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0);
        Ok(self.route.http_agent(if is_loopback_url(url) { config.proxy(None) } else { config }, tls))
    }
}

/// Some of ureq's errors repeat the URL, which may hold a secret.
pub fn describe_failure(error: &ureq::Error) -> String {
    match error {
        ureq::Error::BadUri(_) | ureq::Error::RequireHttpsOnly(_) => "the address is not valid".to_owned(),
        // The tunnel's own message, or that of TLS.
        ureq::Error::Other(error) => error.to_string().trim_end_matches('.').to_owned(),
        other => other.to_string(),
    }
}
