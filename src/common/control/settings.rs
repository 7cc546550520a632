//! The settings that a sandbox is started with, however it is started.

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Addresses;
use crate::common::configs::ConfigMap;

/// The name by which a container reaches its host.
pub const CONTAINER_HOST: &str = "host.docker.internal";

/// A port that is `None` takes its default, or a free one if `port` is 0.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SandboxSettings {
    pub port: u16,
    pub brokers: i32,
    /// The brokers get these racks in turn.
    pub racks: Vec<String>,
    pub tls_port: Option<u16>,
    pub http_port: Option<u16>,
    pub https_port: Option<u16>,
    pub registry_port: Option<u16>,
    pub containers_port: Option<u16>,
    pub bind: IpAddr,
    /// For the listeners that need both TLS and a key, in place of `bind`.
    pub tls_bind: Option<IpAddr>,
    /// Where the listener for containers binds, if there is to be one.
    pub containers: Option<IpAddr>,
    pub advertise: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub forwarded: Vec<Forwarded>,
    pub allow_open_access: bool,
    /// PEM files to use in place of the sandbox's own certificate. The CA is what clients are to trust.
    pub tls_cert: Option<PathBuf>,
    pub tls_key: Option<PathBuf>,
    pub tls_ca: Option<PathBuf>,
    pub topics_file: Option<PathBuf>,
    pub configs: ConfigMap,
}

/// A plaintext Kafka listener that clients reach at another address, such as through a container's published port.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Forwarded {
    pub port: u16,
    pub host: String,
    pub advertised_port: u16,
}

impl std::str::FromStr for Forwarded {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let port_in = |text: &str| text.trim().parse().ok().filter(|port| *port != 0);
        let parse = || {
            let (port, address) = text.split_once('=')?;
            let (host, advertised_port) = address.rsplit_once(':')?;
            let host = host.trim().trim_matches(['[', ']']).to_owned();
            Some(Self { port: port_in(port)?, host, advertised_port: port_in(advertised_port)? })
        };
        parse().ok_or("write it as PORT=HOST:PORT, such as 9092=localhost:19092")
    }
}

impl SandboxSettings {
    pub const TLS_PORT: u16 = 9093;
    pub const HTTP_PORT: u16 = 8082;
    pub const HTTPS_PORT: u16 = 8443;
    pub const REGISTRY_PORT: u16 = 8081;
    pub const CONTAINERS_PORT: u16 = 29092;
    /// Each further broker's ports lie this far above those of the broker before it.
    pub const PORT_STEP: u16 = 100;

    /// With each field that differs between `before` and `after`. The others may be one run's options.
    pub fn with_edits(&self, before: &Self, after: &Self) -> Self {
        let [mut edited, before, after] = [self, before, after].map(|settings| serde_json::json!(settings));
        for (name, value) in
            after.as_object().into_iter().flatten().filter(|(name, value)| before[name] != **value)
        {
            edited[name] = value.clone();
        }
        let mut edited: Self = serde_json::from_value(edited).unwrap_or_else(|_| self.clone());
        // An address is saved with the consent that it was checked with.
        edited.allow_open_access |= (edited.bind, edited.containers) != (self.bind, self.containers)
            && after["allow_open_access"] == true;
        edited
    }

    /// The ports that were set.
    pub fn ports_mut(&mut self) -> impl Iterator<Item = &mut u16> {
        let others = [
            &mut self.tls_port,
            &mut self.http_port,
            &mut self.https_port,
            &mut self.registry_port,
            &mut self.containers_port,
        ];
        [&mut self.port].into_iter().chain(others.into_iter().flatten())
    }

    /// With the ports that a running sandbox has, so that starting again moves no listener.
    pub fn pinned_to(self, addresses: &Addresses) -> Self {
        let port =
            |address: &Option<String>, asked| address.as_deref().and_then(Addresses::port_of).or(asked);
        Self {
            port: addresses.port().unwrap_or(self.port),
            tls_port: port(&addresses.sasl_bootstrap, self.tls_port),
            http_port: port(&addresses.http_url, self.http_port),
            https_port: port(&addresses.https_url, self.https_port),
            registry_port: port(&addresses.schema_registry_url, self.registry_port),
            containers_port: port(&addresses.containers_bootstrap, self.containers_port),
            ..self
        }
    }
}

impl Default for SandboxSettings {
    fn default() -> Self {
        Self {
            port: 9092,
            brokers: 1,
            racks: Vec::new(),
            tls_port: None,
            http_port: None,
            https_port: None,
            registry_port: None,
            containers_port: None,
            bind: Ipv4Addr::LOCALHOST.into(),
            tls_bind: None,
            containers: None,
            advertise: None,
            forwarded: Vec::new(),
            allow_open_access: false,
            tls_cert: None,
            tls_key: None,
            tls_ca: None,
            topics_file: None,
            configs: ConfigMap::new(),
        }
    }
}

#[test]
fn saving_one_setting_does_not_keep_the_options_of_this_run() {
    let running = SandboxSettings { port: 0, allow_open_access: true, ..Default::default() };
    let saved = SandboxSettings::default()
        .with_edits(&running, &SandboxSettings { tls_port: Some(1), ..running.clone() });
    assert_eq!(saved, SandboxSettings { tls_port: Some(1), ..Default::default() });
}
