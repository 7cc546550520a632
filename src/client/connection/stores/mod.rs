//! Certificates and keys from PEM, DER, PKCS12 and JKS, converted in memory. The kind of a file is
//! told from its bytes, since names and `ssl.keystore.type` are often wrong.

mod jks;
mod pem;

use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use openssl::pkcs12::Pkcs12;
use openssl::pkey::{PKey, Private};
use openssl::provider::Provider;
use openssl::x509::X509;
use secrecy::zeroize::Zeroizing;

pub use pem::certificates_in;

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

pub fn token_endpoint_roots(access: &Access) -> Result<Vec<X509>, ClusterError> {
    let passwords = Passwords { store: access.secret(&Secret::TokenTrustStorePassword), key: None };
    let oauth = &access.connection.oauth;
    let found = load("token endpoint's CA file", given(&oauth.ca_file), &oauth.ca_pem, passwords)?;
    Ok(found.map(|found| found.certificates).unwrap_or_default())
}

/// The key that signs OAuth assertions.
pub fn signing_key(access: &Access) -> Result<PKey<Private>, ClusterError> {
    let password = access.secret(&Secret::SigningKeyPassword);
    let (path, inline) = (given(&access.connection.oauth.file), access.secret(&Secret::SigningKey));
    let found = load("signing key", path, inline, Passwords { store: password, key: Some(password) })?;
    found.and_then(|found| found.key).ok_or_else(|| {
        ClusterError::new(
            ErrorKind::Login,
            "The signing key's file holds no private key. Choose another file.",
        )
    })
}

fn given(path: &str) -> Option<&Path> {
    (!path.is_empty()).then(|| Path::new(path))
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
                .map_err(|error| problem(format!("cannot be read: {error}. Check its path.")))?;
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

/// Java 8 and OpenSSL 1 encrypt with RC2 and DES, which are now in OpenSSL's legacy provider.
fn allow_old_ciphers() {
    static OLD_CIPHERS: LazyLock<Option<Provider>> =
        LazyLock::new(|| Provider::try_load(None, "legacy", true).ok());
    LazyLock::force(&OLD_CIPHERS);
}

fn parse_pkcs12(store: &Pkcs12, passwords: Passwords<'_>) -> Result<Contents, String> {
    allow_old_ciphers();
    // The library panics on a NUL.
    let parsed = store.parse2(&passwords.store.replace('\0', " ")).map_err(|_| WRONG_PASSWORD)?;
    let certificates = parsed.cert.into_iter().chain(parsed.ca.into_iter().flatten()).collect();
    Ok(Contents { certificates, key: passwords.key.and(parsed.pkey) })
}

fn parse_pem(bytes: &[u8], passwords: Passwords<'_>) -> Result<Contents, String> {
    let mut found = Contents::default();
    for block in pem::blocks(bytes) {
        if block.is_certificate() {
            let number = found.certificates.len() + 1;
            let damaged = || format!("is damaged in certificate {number}. Get a fresh copy of it.");
            found.certificates.push(block.der.and_then(|der| X509::from_der(&der).ok()).ok_or_else(damaged)?);
        } else if let Some(password) = passwords.key.filter(|_| block.is_key()) {
            found.key = Some(parse_pem_key(&block, password)?);
        }
    }
    Ok(found)
}

fn parse_pem_key(block: &pem::Block, password: &str) -> Result<PKey<Private>, &'static str> {
    const DAMAGED: &str = "has a damaged key. Get a fresh copy of it.";
    let (der, pem) = block.der.as_ref().zip(block.to_pem()).ok_or(DAMAGED)?;
    let supply = |buffer: &mut [u8]| {
        let length = password.len().min(buffer.len());
        buffer[..length].copy_from_slice(&password.as_bytes()[..length]);
        Ok(length)
    };
    if block.cipher.is_some() {
        allow_old_ciphers();
        return PKey::private_key_from_pem_callback(pem.as_bytes(), supply).map_err(|_| WRONG_KEY_PASSWORD);
    }
    // Java does not look at the label to see whether a key is encrypted.
    let decrypted = PKey::private_key_from_der(der).or_else(|_| {
        allow_old_ciphers();
        PKey::private_key_from_pkcs8_callback(der, supply)
    });
    decrypted.map_err(|_| if block.is_encrypted() { WRONG_KEY_PASSWORD } else { DAMAGED })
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
            pem.replace('\n', "").into_bytes(),
            pem.replace("-----", "---").replace('=', "").into_bytes(),
            pem.replace("CERTIFICATE", "X509 CERTIFICATE").into_bytes(),
            pem.replacen('\n', "\nComment: from the-CA\n\n", 1).into_bytes(),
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
        let on_one_line =
            stores[1..].iter().map(|pem| String::from_utf8_lossy(pem).replace('\n', " ").into_bytes());
        for store in stores.iter().cloned().chain(on_one_line) {
            assert!(read(&store, "sécret").unwrap().key.unwrap().public_eq(&key));
            assert!(read(&store, "wrong\0").err().unwrap().contains("password"));
        }
    }
}
