//! The sandbox's TLS identity: a CA of its own that is kept, and a certificate made at each start.

use std::io;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use openssl::asn1::Asn1Time;
use openssl::bn::{BigNum, MsbOption};
use openssl::ec::{EcGroup, EcKey};
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{SslAcceptor, SslMethod, SslSessionCacheMode};
use openssl::x509::extension::{
    AuthorityKeyIdentifier, BasicConstraints, ExtendedKeyUsage, KeyUsage, SubjectAlternativeName,
    SubjectKeyIdentifier,
};
use openssl::x509::{X509, X509Builder, X509NameBuilder, X509Ref};

use super::SandboxError;
use super::folder::unusable;
use crate::common::control::{SandboxSettings, TRUST_STORE_FILE, read_certificates, trust_store};
use crate::common::files::write_privately;
use crate::common::limits::PEM_FILE_BYTES_MAX;
use crate::server::storage::{Files, OsDisk};

const CA_FILE: &str = "ca.pem";
/// The CA's key, then its certificate. In one file, so that a kill cannot leave one without the other.
const CA_KEY_FILE: &str = "ca-key.pem";
const CA_DAYS: i64 = 3650;
/// Apple's systems refuse a server certificate that lasts longer.
const SERVER_DAYS: i64 = 825;

pub struct Tls {
    pub acceptor: SslAcceptor,
    /// What clients are to trust.
    pub ca_file: PathBuf,
    /// Damage that was found, and what was done about it.
    pub notice: Option<String>,
}

struct Identity {
    key: PKey<Private>,
    /// Its own certificate first.
    chain: Vec<X509>,
}

impl Tls {
    /// `names` are the host names and addresses by which clients may connect.
    pub fn open(data_dir: &Path, settings: &SandboxSettings, names: &[String]) -> Result<Self, SandboxError> {
        let mut notice = None;
        let (server, ca_file) = match Identity::supplied(settings)? {
            Some(supplied) => supplied,
            None => {
                let ca = Identity::own_ca(data_dir, &mut notice).map_err(unusable(data_dir))?;
                (ca.issue(names).map_err(failed)?, data_dir.join(CA_FILE))
            }
        };
        let store = read_certificates(&ca_file).and_then(|trusted| trust_store(&trusted));
        store
            .and_then(|store| keep_current(&data_dir.join(TRUST_STORE_FILE), &store))
            .map_err(unusable(data_dir))?;
        Ok(Self { acceptor: server.acceptor().map_err(failed)?, ca_file, notice })
    }

    pub fn check(settings: &SandboxSettings) -> Result<(), SandboxError> {
        Identity::supplied(settings).map(drop)
    }
}

fn failed(error: ErrorStack) -> SandboxError {
    SandboxError::InvalidOptions(format!("TLS cannot be set up: {error}; check --tls-cert and --advertise"))
}

impl Identity {
    /// With the file that clients are to trust.
    fn supplied(settings: &SandboxSettings) -> Result<Option<(Self, PathBuf)>, SandboxError> {
        let refuse = SandboxError::InvalidOptions;
        let (cert_file, key_file) = match (&settings.tls_cert, &settings.tls_key, &settings.tls_ca) {
            (None, None, None) => return Ok(None),
            (Some(cert_file), Some(key_file), _) => (cert_file, key_file),
            _ => {
                return Err(refuse(
                    "a certificate of your own needs both --tls-cert and --tls-key".to_owned(),
                ));
            }
        };
        let certificates = |path: &Path| {
            let found = X509::stack_from_pem(&read_pem(path)?).ok().filter(|chain| !chain.is_empty());
            found.ok_or_else(|| refuse(format!("{} holds no certificate; give a PEM file", path.display())))
        };
        let chain = certificates(cert_file)?;
        // With no passphrase given, OpenSSL would ask for one on the terminal.
        let key = PKey::private_key_from_pem_passphrase(&read_pem(key_file)?, b"").map_err(|_| {
            refuse(format!(
                "{} holds no private key; give a PEM file that has no passphrase",
                key_file.display()
            ))
        })?;
        if !chain[0].public_key().is_ok_and(|public| public.public_eq(&key)) {
            let [key_file, cert_file] = [key_file, cert_file].map(|path| path.display());
            return Err(refuse(format!(
                "{key_file} is not the key of the first certificate in {cert_file}; give a key and a \
                 certificate that match"
            )));
        }
        let ca_file = settings.tls_ca.as_ref().unwrap_or(cert_file);
        certificates(ca_file)?;
        Ok(Some((Self { key, chain }, ca_file.clone())))
    }

    fn own_ca(data_dir: &Path, notice: &mut Option<String>) -> io::Result<Self> {
        let (key_file, ca_file) = (data_dir.join(CA_KEY_FILE), data_dir.join(CA_FILE));
        let files = Files::new(Arc::new(OsDisk { is_durable: true }));
        let stored = files.read(&key_file)?;
        if let Some(ca) = stored.as_ref().and_then(|pem| Self::sound_ca(pem, pem)) {
            return keep_current(&ca_file, &ca.chain[0].to_pem()?).map(|()| ca);
        }
        let repaired = stored.as_ref().and_then(|pem| Self::sound_ca(pem, &std::fs::read(&ca_file).ok()?));
        if stored.is_some() {
            let (name, kept_in) = (key_file.display(), files.set_aside(&key_file)?);
            let outcome = match repaired {
                Some(_) => format!("Its certificate was restored from {CA_FILE}. Nothing is lost."),
                None => format!("The sandbox has a new CA, so give your TLS clients the new {CA_FILE}."),
            };
            *notice =
                Some(format!("{name} was damaged, and was set aside as {}. {outcome}", kept_in.display()));
        }
        let ca = repaired.map_or_else(Self::new_ca, Ok)?;
        write_privately(&key_file, &[ca.key.private_key_to_pem_pkcs8()?, ca.chain[0].to_pem()?].concat())?;
        keep_current(&ca_file, &ca.chain[0].to_pem()?).map(|()| ca)
    }

    /// A damaged key or certificate usually still parses, but then the two no longer fit together.
    fn sound_ca(key_pem: &[u8], certificate_pem: &[u8]) -> Option<Self> {
        let key = PKey::private_key_from_pem_passphrase(key_pem, b"").ok()?;
        key.ec_key().and_then(|pair| pair.check_key()).ok()?;
        let certificate = X509::from_pem(certificate_pem).ok()?;
        certificate.verify(&key).ok()?.then(|| Self { key, chain: vec![certificate] })
    }

    fn new_ca() -> Result<Self, ErrorStack> {
        // Told apart by name, since a client may trust the CAs of several sandboxes.
        let name = format!("Hubdeck sandbox CA {}", &uuid::Uuid::new_v4().simple().to_string()[..8]);
        let (key, mut builder) = begin(&name, None, CA_DAYS)?;
        builder.append_extension(BasicConstraints::new().critical().ca().pathlen(0).build()?)?;
        builder.append_extension(KeyUsage::new().critical().key_cert_sign().crl_sign().build()?)?;
        builder.sign(&key, MessageDigest::sha256())?;
        Ok(Self { key, chain: vec![builder.build()] })
    }

    fn issue(&self, names: &[String]) -> Result<Self, ErrorStack> {
        let ca = &self.chain[0];
        let (key, mut builder) = begin("Hubdeck sandbox", Some(ca), SERVER_DAYS)?;
        let mut alternatives = SubjectAlternativeName::new();
        for name in names {
            if name.parse::<IpAddr>().is_ok() {
                alternatives.ip(name)
            } else {
                alternatives.dns(name)
            };
        }
        let context = builder.x509v3_context(Some(ca), None);
        let extensions = [
            BasicConstraints::new().critical().build()?,
            KeyUsage::new().critical().digital_signature().build()?,
            ExtendedKeyUsage::new().server_auth().build()?,
            AuthorityKeyIdentifier::new().keyid(true).build(&context)?,
            alternatives.build(&context)?,
        ];
        extensions.into_iter().try_for_each(|extension| builder.append_extension(extension))?;
        builder.sign(&self.key, MessageDigest::sha256())?;
        Ok(Self { key, chain: vec![builder.build()] })
    }

    /// TLS 1.2 and 1.3.
    fn acceptor(self) -> Result<SslAcceptor, ErrorStack> {
        let mut builder = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())?;
        builder.set_certificate(&self.chain[0])?;
        builder.set_private_key(&self.key)?;
        self.chain.into_iter().skip(1).try_for_each(|issuer| builder.add_extra_chain_cert(issuer))?;
        // Kafka clients connect seldom, so remembered sessions would only take memory.
        builder.set_session_cache_mode(SslSessionCacheMode::OFF);
        builder.set_num_tickets(0)?;
        builder.set_read_ahead(true);
        Ok(builder.build())
    }
}

/// A new key, and its certificate as far as every kind has it.
fn begin(
    name: &str,
    issuer: Option<&X509Ref>,
    days: i64,
) -> Result<(PKey<Private>, X509Builder), ErrorStack> {
    const DAY_SECONDS: i64 = 86_400;
    let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?;
    let key = PKey::from_ec_key(EcKey::generate(&curve)?)?;
    let mut subject = X509NameBuilder::new()?;
    subject.append_entry_by_nid(Nid::COMMONNAME, name)?;
    let (subject, mut serial) = (subject.build(), BigNum::new()?);
    serial.rand(127, MsbOption::ONE, false)?;
    // From yesterday, since a container's clock may lag.
    let from = jiff::Timestamp::now().as_second() - DAY_SECONDS;

    let mut builder = X509Builder::new()?;
    builder.set_version(2)?;
    builder.set_serial_number(&*serial.to_asn1_integer()?)?;
    builder.set_subject_name(&subject)?;
    builder.set_issuer_name(issuer.map_or(&subject, X509Ref::subject_name))?;
    builder.set_not_before(&*Asn1Time::from_unix(from as _)?)?;
    builder.set_not_after(&*Asn1Time::from_unix((from + days * DAY_SECONDS) as _)?)?;
    builder.set_pubkey(&key)?;
    builder.append_extension(SubjectKeyIdentifier::new().build(&builder.x509v3_context(issuer, None))?)?;
    Ok((key, builder))
}

fn read_pem(path: &Path) -> Result<Vec<u8>, SandboxError> {
    crate::common::files::read_text(path, PEM_FILE_BYTES_MAX)
        .map(String::into_bytes)
        .map_err(SandboxError::InvalidOptions)
}

/// For a file that each start can make again, and so need not wait for the disk.
fn keep_current(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if std::fs::read(path).is_ok_and(|stored| stored == bytes) { Ok(()) } else { std::fs::write(path, bytes) }
}

#[test]
fn a_flipped_bit_in_the_ca_is_noticed_or_changes_nothing() {
    let ca = Identity::new_ca().unwrap();
    let encoded =
        |ca: &Identity| [ca.key.private_key_to_pem_pkcs8().unwrap(), ca.chain[0].to_pem().unwrap()].concat();
    let sound = encoded(&ca);
    assert!(Identity::sound_ca(&sound, &sound).is_some());
    for at in 0..sound.len() {
        let mut pem = sound.clone();
        pem[at] ^= 1 << (at % 5);
        if let Some(read) = Identity::sound_ca(&pem, &pem) {
            assert_eq!(read.chain[0].to_pem().unwrap(), ca.chain[0].to_pem().unwrap(), "byte {at}");
            let server = read.issue(&["localhost".to_owned()]).unwrap();
            assert!(server.chain[0].verify(&ca.key).unwrap(), "byte {at}");
        }
    }
}
