//! Certificates and keys from PEM, DER, PKCS12 and JKS, converted in memory. The kind of a file is
//! told from its bytes, since names and `ssl.keystore.type` are often wrong.

mod jks;

use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::provider::Provider;
use openssl::x509::X509;
use secrecy::zeroize::Zeroizing;

use super::access::Access;
use super::secrets::Secret;
use crate::client::error::{ClusterError, ErrorKind};
use crate::common::limits::CA_FILE_BYTES_MAX;

const WRONG_PASSWORD: &str = "does not open with this password. Check the store's password.";
const WRONG_KEY_PASSWORD: &str = "has a key that does not open with this password. Check the key's password.";

/// The certificate and key that the client presents in mutual TLS.
pub struct Identity {
    pub key: PKey<Private>,
    pub certificate: X509,
    pub issuers: Vec<X509>,
}

#[derive(Default)]
struct Contents {
    certificates: Vec<X509>,
    key: Option<PKey<Private>>,
}

#[derive(Clone, Copy)]
struct Passwords<'a> {
    store: &'a str,
    /// `None` leaves keys unread.
    key: Option<&'a str>,
}

impl Identity {
    pub fn chain_pem(&self) -> String {
        pem_of([&self.certificate].into_iter().chain(&self.issuers))
    }

    pub fn key_pem(&self) -> Zeroizing<String> {
        let pem = self.key.private_key_to_pem_pkcs8().unwrap_or_default();
        String::from_utf8(pem).unwrap_or_default().into()
    }
}

pub fn pem_of<'a>(certificates: impl IntoIterator<Item = &'a X509>) -> String {
    let encoded = certificates.into_iter().filter_map(|certificate| certificate.to_pem().ok());
    encoded.flatten().map(char::from).collect()
}

/// The certificates in the connection's CA file. Empty if it has none.
pub fn roots(access: &Access) -> Result<Vec<X509>, ClusterError> {
    let passwords = Passwords { store: access.secret(&Secret::TrustStorePassword), key: None };
    let connection = &access.connection;
    let found = load("CA file", connection.ca_file.as_deref(), &connection.tls.ca_pem, passwords)?;
    Ok(found.map(|found| found.certificates).unwrap_or_default())
}

/// What the keychain on macOS, the certificate store on Windows, or the CA bundle elsewhere trusts.
pub fn system_roots() -> Vec<X509> {
    let found = rustls_native_certs::load_native_certs();
    for error in &found.errors {
        tracing::debug!("Part of the system's trust store cannot be read: {error}");
    }
    found.certs.iter().filter_map(|der| X509::from_der(der).ok()).collect()
}

pub fn identity(access: &Access) -> Result<Option<Identity>, ClusterError> {
    let tls = &access.connection.tls;
    let [store, key] = [Secret::KeyStorePassword, Secret::KeyPassword].map(|secret| access.secret(&secret));
    let either = |first: &'_ str, second: &'_ str| {
        Zeroizing::new(if first.is_empty() { second } else { first }.to_owned())
    };
    let (store, key) = (either(store, key), either(key, store));
    let passwords = Passwords { store: &store, key: Some(&key) };
    let Some(mut found) = load("key store", tls.key_store.as_deref(), &tls.certificate_pem, passwords)?
    else {
        return Ok(None);
    };
    let key_file = load("key file", tls.key_file.as_deref(), access.secret(&Secret::Key), passwords)?;
    let problem = |message: &str| ClusterError::new(ErrorKind::Login, message);
    let key = (key_file.and_then(|key_file| key_file.key).or(found.key))
        .ok_or_else(|| problem("The client certificate has no private key. Choose the key file too."))?;
    let own = (found.certificates.iter())
        .position(|certificate| certificate.public_key().is_ok_and(|public| public.public_eq(&key)))
        .ok_or_else(|| {
            problem("The private key does not belong to the client certificate. Choose a matching pair.")
        })?;
    Ok(Some(Identity { certificate: found.certificates.remove(own), issuers: found.certificates, key }))
}

/// Loads the file if there is a path, and otherwise `inline`. `None` if there is neither.
fn load(
    role: &str,
    path: Option<&Path>,
    inline: &str,
    passwords: Passwords<'_>,
) -> Result<Option<Contents>, ClusterError> {
    let name = path.map_or_else(|| format!("imported {role}"), |path| format!("{role} {}", path.display()));
    let problem = |what: String| ClusterError::new(ErrorKind::Login, format!("The {name} {what}"));
    let mut bytes = Zeroizing::new(Vec::new());
    match path {
        None if inline.is_empty() => return Ok(None),
        None => bytes.extend(inline.as_bytes()),
        Some(path) => {
            std::fs::File::open(path)
                .and_then(|file| file.take(CA_FILE_BYTES_MAX).read_to_end(&mut bytes))
                .map_err(|error| problem(format!("cannot be read ({}). Check its path.", error.kind())))?;
        }
    }
    match parse(&bytes, passwords).map_err(problem)? {
        found if found.certificates.is_empty() && found.key.is_none() => {
            Err(problem("holds no certificate or key. It must be PEM, DER, PKCS12 or JKS.".to_owned()))
        }
        found => Ok(Some(found)),
    }
}

fn parse(bytes: &[u8], passwords: Passwords<'_>) -> Result<Contents, String> {
    if jks::is_jks(bytes) {
        return jks::parse(bytes, passwords);
    }
    if let Ok(certificate) = X509::from_der(bytes) {
        return Ok(Contents { certificates: vec![certificate], key: None });
    }
    if let Ok(store) = Pkcs12::from_der(bytes) {
        return parse_pkcs12(&store, passwords);
    }
    match PKey::private_key_from_der(bytes) {
        Ok(key) => Ok(Contents { certificates: Vec::new(), key: passwords.key.map(|_| key) }),
        Err(_) => parse_pem(bytes, passwords),
    }
}

fn parse_pkcs12(store: &Pkcs12, passwords: Passwords<'_>) -> Result<Contents, String> {
    // Java 8 and OpenSSL 1 encrypt certificates with RC2, which is now in OpenSSL's legacy provider.
    static OLD_CIPHERS: LazyLock<Option<Provider>> =
        LazyLock::new(|| Provider::try_load(None, "legacy", true).ok());
    LazyLock::force(&OLD_CIPHERS);
    // The library panics on a NUL.
    let parsed = store.parse2(&passwords.store.replace('\0', " ")).map_err(|_| WRONG_PASSWORD)?;
    let certificates = parsed.cert.into_iter().chain(parsed.ca.into_iter().flatten()).collect();
    Ok(Contents { certificates, key: passwords.key.and(parsed.pkey) })
}

/// Accepts PEM that an editor, a mail program or a properties file has reformatted.
fn parse_pem(bytes: &[u8], passwords: Passwords<'_>) -> Result<Contents, String> {
    // PEM is ASCII, so dropping all else undoes UTF-16, byte-order marks and odd spaces alike.
    let text: String =
        bytes.iter().filter(|byte| byte.is_ascii_graphic()).map(|byte| char::from(*byte)).collect();
    let text = Zeroizing::new(text.replace("\\r", "").replace("\\n", "").replace('\\', ""));
    let mut found = Contents::default();
    for block in text.split("-----BEGIN").skip(1) {
        let (label, rest) = block.split_once("-----").unwrap_or((block, ""));
        let body = rest.split_once("-----END").map(|(body, _)| body);
        let der = body.and_then(|body| openssl::base64::decode_block(body).ok()).map(Zeroizing::new);
        if label.ends_with("CERTIFICATE") {
            let number = found.certificates.len() + 1;
            let damaged = || format!("is damaged in certificate {number}. Get a fresh copy of it.");
            found.certificates.push(der.and_then(|der| X509::from_der(&der).ok()).ok_or_else(damaged)?);
        } else if let Some(password) = passwords.key.filter(|_| label.ends_with("PRIVATEKEY")) {
            let supply = |buffer: &mut [u8]| {
                let length = password.len().min(buffer.len());
                buffer[..length].copy_from_slice(&password.as_bytes()[..length]);
                Ok(length)
            };
            let key = match der {
                Some(der) if label.starts_with("ENCRYPTED") => {
                    PKey::private_key_from_pkcs8_callback(&der, supply)
                }
                Some(der) => PKey::private_key_from_der(&der),
                // The old kind of encryption has header lines, which need the file as it is.
                None => PKey::private_key_from_pem_callback(bytes, supply),
            };
            let problem = if block.contains("ENCRYPTED") {
                WRONG_KEY_PASSWORD
            } else {
                "has a damaged key. Get a fresh copy of it."
            };
            found.key = Some(key.map_err(|_| problem)?);
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use openssl::asn1::Asn1Time;
    use openssl::hash::MessageDigest;
    use openssl::symm::Cipher;

    use super::*;

    fn pair() -> (X509, PKey<Private>) {
        let key = PKey::ec_gen("prime256v1").unwrap();
        let mut builder = X509::builder().unwrap();
        builder.set_pubkey(&key).unwrap();
        builder.set_not_before(&Asn1Time::days_from_now(0).unwrap()).unwrap();
        builder.set_not_after(&Asn1Time::days_from_now(1).unwrap()).unwrap();
        builder.sign(&key, MessageDigest::sha256()).unwrap();
        (builder.build(), key)
    }

    fn read(bytes: &[u8], password: &str) -> Result<Contents, String> {
        parse(bytes, Passwords { store: password, key: Some(password) })
    }

    #[test]
    fn a_ca_file_reads_the_same_however_it_was_saved() {
        let (certificate, _) = pair();
        let pem = pem_of([&certificate]);
        let variants = [
            certificate.to_der().unwrap(),
            format!("\u{feff}{}", pem.replace('\n', "\r\n")).into_bytes(),
            format!("\u{feff}{pem}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            format!("subject=CN = test\n    {}", pem.replace('\n', "\n    ")).into_bytes(),
            pem.replace('\n', "\\n").into_bytes(),
            pem.replace('\n', " ").into_bytes(),
        ];
        for (number, bytes) in variants.iter().enumerate() {
            assert_eq!(
                read(bytes, "").unwrap().certificates,
                std::slice::from_ref(&certificate),
                "variant {number}"
            );
        }
        assert_eq!(read(pem.repeat(2).as_bytes(), "").unwrap().certificates.len(), 2);
        assert!(read(&pem.as_bytes()[..100], "").err().unwrap().contains("damaged in certificate 1"));
    }

    #[test]
    fn an_encrypted_key_opens_with_its_password_alone() {
        let (certificate, key) = pair();
        let cipher = Cipher::aes_128_cbc();
        let stores = [
            Pkcs12::builder().pkey(&key).cert(&certificate).build2("sécret").unwrap().to_der().unwrap(),
            key.private_key_to_pem_pkcs8_passphrase(cipher, "sécret".as_bytes()).unwrap(),
            key.ec_key().unwrap().private_key_to_pem_passphrase(cipher, "sécret".as_bytes()).unwrap(),
        ];
        for store in stores {
            assert!(read(&store, "sécret").unwrap().key.unwrap().public_eq(&key));
            assert!(read(&store, "wrong\0").err().unwrap().contains("password"));
        }
    }
}
