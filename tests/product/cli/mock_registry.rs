//! A registry that gives scripted answers, over HTTP or over mutual TLS.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;

use openssl::asn1::Asn1Time;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{SslAcceptor, SslMethod, SslVerifyMode};
use openssl::x509::extension::SubjectAlternativeName;
use openssl::x509::{X509, X509Name};
use serde_json::Value;

/// Gets the decoded path and query, and the headers in lower case. A string is sent as it is.
type Script = dyn Fn(&str, &str) -> (u16, Value) + Send + Sync;

pub struct MockRegistry {
    pub url: String,
    address: SocketAddr,
    script: Arc<Script>,
}

/// Signed by itself, and valid for 127.0.0.1.
pub fn certificate(name: &str) -> (X509, PKey<Private>) {
    let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
    let key = PKey::from_ec_key(EcKey::generate(&curve).unwrap()).unwrap();
    let (mut subject, mut builder) = (X509Name::builder().unwrap(), X509::builder().unwrap());
    subject.append_entry_by_text("CN", name).unwrap();
    let subject = subject.build();
    builder.set_version(2).unwrap();
    builder.set_subject_name(&subject).unwrap();
    builder.set_issuer_name(&subject).unwrap();
    builder.set_pubkey(&key).unwrap();
    builder.set_not_before(&Asn1Time::from_unix(0).unwrap()).unwrap();
    builder.set_not_after(&Asn1Time::days_from_now(1).unwrap()).unwrap();
    let hosts = SubjectAlternativeName::new().ip("127.0.0.1").build(&builder.x509v3_context(None, None));
    builder.append_extension(hosts.unwrap()).unwrap();
    builder.sign(&key, MessageDigest::sha256()).unwrap();
    (builder.build(), key)
}

fn answer(stream: impl Read + Write, script: &Script) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let head =
        Vec::from_iter((&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()));
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.read_exact(&mut vec![0; length.unwrap_or(0)]).ok()?;
    let target = percent_encoding::percent_decode_str(head.first()?.split(' ').nth(1)?).decode_utf8_lossy();
    let (status, body) = script(&target, &head[1..].join("\n").to_lowercase());
    let body = body.as_str().map_or_else(|| body.to_string(), str::to_owned);
    let reply =
        format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    reader.get_mut().write_all(reply.as_bytes()).ok()
}

impl MockRegistry {
    pub fn start(script: impl Fn(&str, &str) -> (u16, Value) + Send + Sync + 'static) -> Self {
        Self::serve(None, Arc::new(script))
    }

    /// Lets only `client` in.
    pub fn with_tls(
        (certificate, key): &(X509, PKey<Private>),
        client: &X509,
        script: impl Fn(&str, &str) -> (u16, Value) + Send + Sync + 'static,
    ) -> Self {
        let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server()).unwrap();
        acceptor.set_certificate(certificate).unwrap();
        acceptor.set_private_key(key).unwrap();
        acceptor.cert_store_mut().add_cert(client.clone()).unwrap();
        acceptor.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
        Self::serve(Some(acceptor.build()), Arc::new(script))
    }

    fn serve(acceptor: Option<SslAcceptor>, script: Arc<Script>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, while_alive) = (listener.local_addr().unwrap(), Arc::downgrade(&script));
        let url = format!("{}://{address}", if acceptor.is_some() { "https" } else { "http" });
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(script) = while_alive.upgrade() else { return };
                match &acceptor {
                    Some(acceptor) => {
                        acceptor.accept(client).ok().and_then(|client| answer(client, &*script))
                    }
                    None => answer(client, &*script),
                };
            }
        });
        Self { url, address, script }
    }
}

impl Drop for MockRegistry {
    fn drop(&mut self) {
        self.script = Arc::new(|_, _| (404, Value::Null));
        let _ = TcpStream::connect(self.address);
    }
}
