//! The HTTP client for a cluster's token endpoint, schema registry and Connect workers.

use super::route::{SetUpFailure, TlsConnector};
use super::session::Session;
use crate::client::connection::{Peer, is_loopback_url};
use crate::client::error::ClusterError;

impl Session {
    /// An agent for calls to `url`, by the connection's route. It presents the client certificate. It treats
    /// no status as an error, and follows no redirect, which could send a secret elsewhere.
    pub(in crate::client) fn http_agent(&self, url: &str, peer: Peer) -> Result<ureq::Agent, ClusterError> {
        // A missing file is reported even while the host is down.
        self.security.get()?;
        let tls = TlsConnector { security: self.security.clone(), peer };
        let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0);
        Ok(self.route.http_agent(if is_loopback_url(url) { config.proxy(None) } else { config }, tls))
    }

    /// The error for a call to `service` that got no answer. The next call reads the certificate files again.
    pub(in crate::client) fn http_failure(&self, service: &str, error: &ureq::Error) -> ClusterError {
        self.security.forget();
        // Some of ureq's errors repeat the URL, which may hold a secret.
        let cause = match error {
            ureq::Error::BadUri(_) | ureq::Error::RequireHttpsOnly(_) => {
                "the address is not valid".to_owned()
            }
            ureq::Error::Other(error) => match error.downcast_ref() {
                Some(SetUpFailure(error)) => return error.clone(),
                // The tunnel's own message, or that of TLS.
                None => error.to_string().trim_end_matches('.').to_owned(),
            },
            other => other.to_string(),
        };
        ClusterError::unreachable(format!("{service} did not answer ({cause}). Check its address."))
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use openssl::asn1::Asn1Time;
    use openssl::hash::MessageDigest;
    use openssl::pkey::{PKey, Private};
    use openssl::rsa::Rsa;
    use openssl::ssl::{SslAcceptor, SslMethod};
    use openssl::x509::X509;
    use openssl::x509::extension::SubjectAlternativeName;

    use super::*;
    use crate::client::connection::{Access, Connection};
    use crate::client::error::ErrorKind;

    fn certificate(key: &PKey<Private>) -> X509 {
        let mut builder = X509::builder().unwrap();
        builder.set_version(2).unwrap();
        builder.set_pubkey(key).unwrap();
        builder.set_not_before(&Asn1Time::from_unix(0).unwrap()).unwrap();
        builder.set_not_after(&Asn1Time::days_from_now(1).unwrap()).unwrap();
        let hosts = SubjectAlternativeName::new().ip("127.0.0.1").build(&builder.x509v3_context(None, None));
        builder.append_extension(hosts.unwrap()).unwrap();
        builder.sign(key, MessageDigest::sha256()).unwrap();
        builder.build()
    }

    fn pem_with_key(key: PKey<Private>) -> Vec<u8> {
        [certificate(&key).to_pem().unwrap(), key.private_key_to_pem_pkcs8().unwrap()].concat()
    }

    #[test]
    fn an_agent_says_what_is_wrong_with_its_certificate_files_and_reads_them_again() {
        let new_key = || PKey::ec_gen("prime256v1").unwrap();
        let (key, mut acceptor) =
            (new_key(), SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap());
        let trusted = certificate(&key);
        acceptor.set_certificate(&trusted).unwrap();
        acceptor.set_private_key(&key).unwrap();
        let (acceptor, listener) = (acceptor.build(), TcpListener::bind("127.0.0.1:0").unwrap());
        let url = format!("https://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten().take(3).flat_map(|socket| acceptor.accept(socket))
            {
                BufReader::new(&mut stream).lines().map_while(Result::ok).find(String::is_empty);
                stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").unwrap();
            }
        });

        let dir = tempfile::tempdir().unwrap();
        let [ca_file, key_store] = ["ca.pem", "me.pem"].map(|name| dir.path().join(name));
        std::fs::write(&ca_file, certificate(&new_key()).to_pem().unwrap()).unwrap();
        let weak_key = PKey::from_rsa(Rsa::generate(512).unwrap()).unwrap();
        std::fs::write(&key_store, pem_with_key(weak_key)).unwrap();
        let mut connection = Connection { ca_file: Some(ca_file.clone()), ..Default::default() };
        connection.tls.key_store = Some(key_store.clone());
        let session = Session::new(Access::new(connection, Default::default()).into());
        let agent = session.http_agent(&url, Peer::Service { adds_system_roots: false }).unwrap();
        let call = || agent.get(&url).call().map_err(|error| session.http_failure("It", &error));

        let weak = call().unwrap_err();
        assert!(
            weak.kind == ErrorKind::Login && weak.message.starts_with("TLS could not be set up"),
            "{weak}"
        );
        std::fs::write(&key_store, pem_with_key(new_key())).unwrap();
        assert!(call().unwrap_err().message.contains("its certificate is not trusted"));
        std::fs::write(&ca_file, trusted.to_pem().unwrap()).unwrap();
        assert_eq!(call().unwrap().status(), 204);
    }
}
