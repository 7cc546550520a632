//! Ready settings for connecting an application with a key.

use std::io;
use std::path::{Path, PathBuf};

use bytes::BufMut;
use openssl::sha::sha1;
use openssl::x509::X509;
use serde_json::{Value, json};

use super::{Addresses, CONTAINER_HOST, NewKey, SpaceId, SpaceStatus};
use crate::common::files::{read_text, write_privately};
use crate::common::limits::PEM_FILE_BYTES_MAX;

pub const TRUST_STORE_FILE: &str = "truststore.jks";
/// The store holds nothing secret, but clients before Kafka 0.11 require a password.
const TRUST_STORE_PASSWORD: &str = "changeit";
const LOGIN_MODULE: &str = "org.apache.kafka.common.security.plain.PlainLoginModule";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Snippet {
    Credentials,
    Java,
    Jaas,
    Streams,
    SpringBoot,
    Librdkafka,
    Kcat,
    Compose,
}

impl Snippet {
    pub const ALL: [Self; 8] = {
        use Snippet::*;
        [Credentials, Java, Jaas, Streams, SpringBoot, Librdkafka, Kcat, Compose]
    };

    /// Its title, its file's name, and how it is used.
    pub fn about(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Credentials => (
                "Service credentials",
                "credentials.json",
                "In the format of Message Hub's service credentials.",
            ),
            Self::Java => {
                ("Java", "client.properties", "For clients from 0.10.2 on, and for Kafka's own tools.")
            }
            Self::Jaas => (
                "JAAS file",
                "jaas.conf",
                "Use this instead of the sasl.jaas.config line in client.properties.",
            ),
            Self::Streams => ("Kafka Streams", "streams.properties", "Its internal topics need no set-up."),
            Self::SpringBoot => ("Spring Boot", "application.properties", "For spring-kafka."),
            Self::Librdkafka => {
                ("librdkafka", "librdkafka.properties", "Also for Python, Go, .NET, Node.js and Rust.")
            }
            Self::Kcat => ("kcat", "kcat.conf", "Try it with kcat -F kcat.conf -L."),
            Self::Compose => ("Docker Compose", "compose.yaml", "For an application in a container."),
        }
    }
}

#[derive(Debug, Clone)]
pub struct ClientConfig {
    addresses: Addresses,
    space: SpaceId,
    key: NewKey,
    trust_store: PathBuf,
}

impl ClientConfig {
    pub fn new(addresses: &Addresses, space: &SpaceStatus, key: NewKey) -> Self {
        let trust_store = addresses.data_dir.join(TRUST_STORE_FILE);
        Self { addresses: addresses.clone(), space: space.id, key, trust_store }
    }

    pub fn password(&self) -> &str {
        self.key.api_key.0.get(self.key.user.len()..).unwrap_or_default()
    }

    pub fn credentials(&self) -> Value {
        let url = self.addresses.https_url.as_ref().or(self.addresses.http_url.as_ref());
        json!({
            "instance_id": self.space,
            "api_key": self.key.api_key,
            "user": self.key.user,
            "password": self.password(),
            "kafka_brokers_sasl": Vec::from_iter(self.addresses.sasl_bootstrap.iter().flat_map(|list| list.split(','))),
            "kafka_admin_url": url,
            "kafka_rest_url": url,
            "ca_file": self.addresses.ca_file,
        })
    }

    /// Why the snippet cannot work as the sandbox runs now, if that is so.
    pub fn disabled_reason(&self, snippet: Snippet) -> Option<&'static str> {
        match snippet {
            Snippet::Compose if self.addresses.containers_bootstrap.is_none() => Some(
                "The sandbox does not listen for containers. Start it with --containers, or turn that on \
                 in its settings.",
            ),
            Snippet::Compose if self.space == SpaceId::DEFAULT => None,
            _ if self.addresses.sasl_bootstrap.is_none() => Some(
                "SASL_SSL is off, because its port is in use. Choose another port with --tls-port, or in \
                 the sandbox's settings.",
            ),
            _ => None,
        }
    }

    pub fn text(&self, snippet: Snippet) -> String {
        let (user, password) = (&self.key.user, self.password());
        match snippet {
            Snippet::Credentials => format!("{:#}\n", self.credentials()),
            Snippet::Java => self.java("", ""),
            Snippet::Jaas => format!(
                "// java -Djava.security.auth.login.config=jaas.conf ...\n\
                 KafkaClient {{\n  {LOGIN_MODULE} required\n  serviceName=\"kafka\"\n  \
                 username=\"{user}\"\n  password=\"{password}\";\n}};\n"
            ),
            Snippet::Streams => {
                format!("application.id=my-application\nreplication.factor=3\n{}", self.java("", ""))
            }
            Snippet::SpringBoot => self.java("spring.kafka.", "spring.kafka.properties."),
            Snippet::Librdkafka | Snippet::Kcat => format!(
                "bootstrap.servers={}\nsecurity.protocol=SASL_SSL\nsasl.mechanisms=PLAIN\n\
                 sasl.username={user}\nsasl.password={password}\nssl.ca.location={}\n",
                self.bootstrap(),
                self.addresses.ca_file.display()
            ),
            Snippet::Compose => self.compose(),
        }
    }

    fn bootstrap(&self) -> &str {
        self.addresses.sasl_bootstrap.as_deref().unwrap_or_default()
    }

    /// Spring has a key of its own for the servers, and passes the rest on.
    fn java(&self, servers_prefix: &str, prefix: &str) -> String {
        let login = format!(
            "{LOGIN_MODULE} required username=\"{}\" password=\"{}\";",
            self.key.user,
            self.password()
        );
        let settings = [
            ("security.protocol", "SASL_SSL"),
            ("sasl.mechanism", "PLAIN"),
            ("sasl.jaas.config", &login),
            ("ssl.protocol", "TLSv1.2"),
            ("ssl.enabled.protocols", "TLSv1.2"),
            ("ssl.endpoint.identification.algorithm", "HTTPS"),
            ("ssl.truststore.location", &property_value(&self.trust_store.to_string_lossy())),
            ("ssl.truststore.password", TRUST_STORE_PASSWORD),
        ];
        let servers = if servers_prefix.is_empty() { "bootstrap.servers" } else { "bootstrap-servers" };
        let rest = settings.map(|(name, value)| format!("{prefix}{name}={value}\n")).concat();
        format!("{servers_prefix}{servers}={}\n{rest}", self.bootstrap())
    }

    fn compose(&self) -> String {
        let via_host = |address: &Option<String>| {
            let ports = address.as_deref()?.split(',').filter_map(Addresses::port_of);
            Some(Vec::from_iter(ports.map(|port| format!("{CONTAINER_HOST}:{port}"))).join(","))
        };
        let mut variables = Vec::new();
        let mut volumes = String::new();
        if self.space == SpaceId::DEFAULT {
            let usual = format!("{CONTAINER_HOST}:{}", super::SandboxSettings::CONTAINERS_PORT);
            variables.push((
                "KAFKA_BOOTSTRAP_SERVERS",
                via_host(&self.addresses.containers_bootstrap).unwrap_or(usual),
            ));
        } else {
            const MOUNTED_CA: &str = "/etc/hubdeck/ca.pem";
            variables.extend([
                ("KAFKA_BOOTSTRAP_SERVERS", via_host(&self.addresses.sasl_bootstrap).unwrap_or_default()),
                ("KAFKA_SECURITY_PROTOCOL", "SASL_SSL".to_owned()),
                ("KAFKA_SASL_MECHANISM", "PLAIN".to_owned()),
                ("KAFKA_SASL_USERNAME", self.key.user.clone()),
                ("KAFKA_SASL_PASSWORD", self.password().to_owned()),
                ("KAFKA_SSL_CA_LOCATION", MOUNTED_CA.to_owned()),
                // Without it, the registry would answer for the default space.
                ("SCHEMA_REGISTRY_BASIC_AUTH_USER_INFO", format!("{}:{}", self.key.user, self.password())),
            ]);
            let mount = format!("{}:{MOUNTED_CA}:ro", self.addresses.ca_file.display());
            volumes = format!("    volumes:\n      - {}\n", json!(mount));
        }
        variables.extend(
            via_host(&self.addresses.schema_registry_url)
                .map(|at| ("SCHEMA_REGISTRY_URL", format!("http://{at}"))),
        );
        let environment: String =
            variables.iter().map(|(name, value)| format!("      {name}: {}\n", json!(value))).collect();
        format!(
            "# Start the sandbox with --containers; on Linux, with --containers 172.17.0.1 --allow-open-access\n\
             services:\n  app:\n    image: my-application\n    extra_hosts:\n      - \"{CONTAINER_HOST}:host-gateway\"\n    \
             environment:\n{environment}{volumes}"
        )
    }

    /// The files that [`Self::save`] would replace.
    pub fn existing_files(dir: &Path) -> Vec<&'static str> {
        let names =
            Snippet::ALL.map(|snippet| snippet.about().1).into_iter().chain(["ca.pem", TRUST_STORE_FILE]);
        names.filter(|name| dir.join(name).exists()).collect()
    }

    /// Every snippet and the certificates, each readable by its owner alone. The settings point at
    /// the copies, so the folder outlives an ephemeral sandbox's own.
    pub fn save(&self, dir: &Path) -> Result<(), String> {
        let save = || {
            let dir = std::path::absolute(dir)?;
            std::fs::create_dir_all(&dir)?;
            let addresses = Addresses { ca_file: dir.join("ca.pem"), ..self.addresses.clone() };
            let copy = Self { addresses, trust_store: dir.join(TRUST_STORE_FILE), ..self.clone() };
            let certificates = read_certificates(&self.addresses.ca_file)?;
            let pem: Result<Vec<Vec<u8>>, _> = certificates.iter().map(|one| one.to_pem()).collect();
            write_privately(&copy.addresses.ca_file, &pem?.concat())?;
            write_privately(&copy.trust_store, &trust_store(&certificates)?)?;
            let write = |snippet: Snippet| {
                write_privately(&dir.join(snippet.about().1), copy.text(snippet).as_bytes())
            };
            Snippet::ALL.into_iter().try_for_each(write)
        };
        save().map_err(|error: io::Error| {
            format!("Cannot save in {}: {error}. Choose another folder.", dir.display())
        })
    }
}

pub fn read_certificates(path: &Path) -> io::Result<Vec<X509>> {
    Ok(X509::stack_from_pem(read_text(path, PEM_FILE_BYTES_MAX).map_err(io::Error::other)?.as_bytes())?)
}

/// As JKS version 2, which every Java from 7 on reads.
pub fn trust_store(certificates: &[X509]) -> io::Result<Vec<u8>> {
    const MAGIC: u32 = 0xfeed_feed;
    const VERSION: u32 = 2;
    const TRUSTED_CERTIFICATE: u32 = 2;
    let put_text = |store: &mut Vec<u8>, text: &str| {
        store.put_u16(text.len() as u16);
        store.put_slice(text.as_bytes());
    };
    let mut store = Vec::new();
    store.put_u32(MAGIC);
    store.put_u32(VERSION);
    store.put_u32(certificates.len() as u32);
    for (number, certificate) in certificates.iter().enumerate() {
        let der = certificate.to_der()?;
        store.put_u32(TRUSTED_CERTIFICATE);
        put_text(&mut store, &format!("hubdeck-{number}"));
        // The creation time is fixed, so that the same certificates always give the same file.
        store.put_u64(0);
        put_text(&mut store, "X.509");
        store.put_u32(der.len() as u32);
        store.put_slice(&der);
    }
    // Java's integrity check: a digest of the password in UTF-16, this fixed phrase and the content.
    let password = Vec::from_iter(TRUST_STORE_PASSWORD.encode_utf16().flat_map(u16::to_be_bytes));
    let digest = sha1(&[&password[..], b"Mighty Aphrodite", &store].concat());
    store.put_slice(&digest);
    Ok(store)
}

/// Java reads a properties file as Latin-1, and a backslash as an escape.
fn property_value(text: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(b'\\') => "\\\\".to_owned(),
        Ok(byte @ b' '..=b'~') => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    text.encode_utf16().map(escape).collect()
}

#[test]
fn a_windows_path_with_an_accent_survives_a_properties_file() {
    assert_eq!(property_value("C:\\Zoë\\t.jks"), "C:\\\\Zo\\u00eb\\\\t.jks");
}
