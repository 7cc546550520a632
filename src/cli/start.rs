//! The options that `hubdeck` and `hubdeck serve` share.

use std::net::IpAddr;
use std::path::PathBuf;

use crate::common::configs::Plan;
use crate::common::control::{Forwarded, SandboxSettings};
use crate::common::files::Home;
use crate::server::sandbox::SandboxOptions;

#[derive(Debug, Clone, Default, PartialEq, clap::Args)]
pub struct StartArgs {
    /// The plaintext Kafka port. With 0, every listener without a port option gets a free port [default: 9092]
    #[arg(long)]
    port: Option<u16>,
    /// How many brokers to simulate, up to 9. Each further broker's ports are 100 higher [default: 1]
    #[arg(long, value_name = "COUNT")]
    brokers: Option<i32>,
    /// Racks that the brokers get in turn, such as a,b,c
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    racks: Option<Vec<String>>,
    /// The Kafka port for SASL_SSL [default: 9093]
    #[arg(long, value_name = "PORT")]
    tls_port: Option<u16>,
    /// The port of the HTTP APIs without TLS, on loopback [default: 8082]
    #[arg(long, value_name = "PORT")]
    http_port: Option<u16>,
    /// The port of the HTTP APIs with TLS [default: 8443]
    #[arg(long, value_name = "PORT")]
    https_port: Option<u16>,
    /// The port of the schema registry [default: 8081]
    #[arg(long, value_name = "PORT")]
    registry_port: Option<u16>,
    /// Create the topics, configs and first records of this TOML file, leaving existing topics alone
    #[arg(long, value_name = "FILE")]
    topics: Option<PathBuf>,
    /// Open a file that `hubdeck case save` has written. It goes into a new space, or with --ephemeral into the default space
    #[arg(long, value_name = "FILE")]
    case: Option<PathBuf>,
    /// The default space's plan: open or message-hub. The choice is remembered, and a new sandbox starts with open
    #[arg(long, value_parser = parse_plan)]
    plan: Option<Plan>,
    /// Set a static broker config; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = parse_setting)]
    configs: Vec<(String, String)>,
    /// Keep the data in a temporary folder, and remove it on exit
    #[arg(long)]
    pub ephemeral: bool,
    /// The address to listen on [default: 127.0.0.1]
    #[arg(long, value_name = "ADDRESS")]
    bind: Option<IpAddr>,
    /// The host name that clients are told to connect to
    #[arg(long, value_name = "HOST")]
    advertise: Option<String>,
    /// Listen on PORT without a login, and tell its clients to connect to HOST:PORT, as behind a forwarded port. May be
    /// repeated
    #[arg(long = "listener", value_name = "PORT=HOST:PORT")]
    forwarded: Vec<Forwarded>,
    /// Allow a listener without login on an address other than loopback
    #[arg(long)]
    allow_open_access: bool,
    /// A separate address for the SASL_SSL and HTTPS listeners, which require an API key
    #[arg(long, value_name = "ADDRESS")]
    tls_bind: Option<IpAddr>,
    /// Add a listener that containers reach as host.docker.internal. It listens on loopback, or on this address
    /// (on Linux, give the bridge's address)
    #[arg(long, value_name = "ADDRESS", num_args = 0..=1, default_missing_value = "127.0.0.1")]
    containers: Option<IpAddr>,
    /// The plaintext Kafka port for containers [default: 29092]
    #[arg(long, value_name = "PORT")]
    containers_port: Option<u16>,
    /// Your own certificate and its chain, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, as PEM without a passphrase
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The CA that clients should trust [default: the certificate's file]
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_ca: Option<PathBuf>,
}

impl StartArgs {
    /// Applies the command-line options on top of `base`. An ephemeral sandbox ignores the saved settings, so
    /// that it is the same on every machine.
    pub fn over(&self, mut base: SandboxOptions, home: &Home) -> SandboxOptions {
        if self.ephemeral {
            base.settings = SandboxSettings::default();
        }
        base.data_dir = (!self.ephemeral).then(|| home.data_dir.clone());
        base.ephemeral_run_dir = Some(home.ephemeral_run_dir());
        (base.plan, base.case) = (self.plan, self.case.clone());
        let settings = &mut base.settings;
        settings.port = self.port.unwrap_or(settings.port);
        settings.brokers = self.brokers.unwrap_or(settings.brokers);
        settings.racks = self.racks.clone().unwrap_or(std::mem::take(&mut settings.racks));
        let ports = [
            (&mut settings.tls_port, self.tls_port),
            (&mut settings.http_port, self.http_port),
            (&mut settings.https_port, self.https_port),
            (&mut settings.registry_port, self.registry_port),
            (&mut settings.containers_port, self.containers_port),
        ];
        for (remembered, given) in ports {
            *remembered = given.or(remembered.filter(|_| self.port != Some(0)));
        }
        settings.tls_bind = self.tls_bind.or(settings.tls_bind);
        settings.containers = self.containers.or(settings.containers);
        settings.topics_file = self.topics.clone().or(settings.topics_file.take());
        if self.tls_cert.is_some() {
            (settings.tls_cert, settings.tls_key, settings.tls_ca) =
                (self.tls_cert.clone(), self.tls_key.clone(), self.tls_ca.clone());
        }
        settings.bind = self.bind.unwrap_or(settings.bind);
        settings.advertise = self.advertise.clone().or(settings.advertise.take());
        settings.forwarded.extend(self.forwarded.iter().cloned());
        settings.allow_open_access |= self.allow_open_access;
        settings.configs.extend(self.configs.iter().cloned());
        base
    }
}

pub fn parse_plan(text: &str) -> Result<Plan, String> {
    let mut plans = [Plan::MessageHub, Plan::Open].into_iter();
    plans.find(|plan| plan.to_string() == text).ok_or_else(|| "the plans are message-hub and open".to_owned())
}

pub fn parse_setting(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE, such as num.partitions=4")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}
