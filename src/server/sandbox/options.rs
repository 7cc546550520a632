//! How a sandbox is to be started.

use std::net::IpAddr;
use std::path::PathBuf;

use super::SandboxError;
use crate::common::configs::{Plan, ValueType, broker_key, is_host_name};
use crate::common::control::SandboxSettings;
use crate::common::limits::BROKERS_MAX;

/// How a [`Sandbox`](super::Sandbox) is started.
///
/// The default is a temporary data folder and a free port on 127.0.0.1.
#[derive(Debug, Clone)]
pub struct SandboxOptions {
    pub(crate) data_dir: Option<PathBuf>,
    /// Where a sandbox with temporary data keeps its lock and run file, so that it can be found.
    pub(crate) ephemeral_run_dir: Option<PathBuf>,
    pub(crate) plan: Option<Plan>,
    pub(crate) case: Option<PathBuf>,
    pub(crate) settings: SandboxSettings,
}

impl Default for SandboxOptions {
    fn default() -> Self {
        let settings = SandboxSettings { port: 0, ..Default::default() };
        Self { data_dir: None, ephemeral_run_dir: None, plan: None, case: None, settings }
    }
}

impl SandboxOptions {
    /// Keeps the data in this folder, which is created if need be.
    pub fn data_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.data_dir = Some(dir.into());
        self
    }

    /// The plain Kafka port; 0 picks a free one.
    pub fn port(mut self, port: u16) -> Self {
        self.settings.port = port;
        self
    }

    /// How many brokers to simulate, from 1 to 9. They share one process and one stored copy.
    pub fn brokers(mut self, count: i32) -> Self {
        self.settings.brokers = count;
        self
    }

    /// The brokers get these racks in turn.
    pub fn racks(mut self, racks: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.settings.racks = racks.into_iter().map(Into::into).collect();
        self
    }

    /// The default space's plan, which its data folder remembers. In a new folder it is [`Plan::Open`].
    pub fn plan(mut self, plan: Plan) -> Self {
        self.plan = Some(plan);
        self
    }

    /// Sets a static broker config, such as `num.partitions`.
    pub fn set(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.configs.insert(key.into(), value.into());
        self
    }

    /// Creates the topics, configs and first records of this TOML file. Existing topics are left alone.
    pub fn topics_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.topics_file = Some(path.into());
        self
    }

    /// Opens a file that `hubdeck case save` has written: in the default space, or with a data folder in its own.
    pub fn case(mut self, path: impl Into<PathBuf>) -> Self {
        self.case = Some(path.into());
        self
    }

    pub(crate) fn with(self, settings: SandboxSettings) -> Self {
        Self { settings, ..self }
    }

    /// Checks that a start with these options would work, while a sandbox runs on the ports of `in_use`.
    pub(crate) fn check_start(self, mut in_use: Option<SandboxSettings>) -> Result<SandboxSettings, String> {
        let mut settings = self.checked().map_err(|error| error.to_string())?.settings;
        settings.topics_file.as_deref().map(crate::common::control::topics_file::read).transpose()?;
        let ours: Vec<u16> =
            in_use.iter_mut().flat_map(SandboxSettings::ports_mut).map(|port| *port).collect();
        let (bind, asked) =
            (settings.bind, Vec::from_iter(settings.ports_mut().map(|port| *port).filter(|port| *port != 0)));
        if let Some((_, port)) = asked.iter().enumerate().find(|(at, port)| asked[..*at].contains(port)) {
            return Err(format!("Port {port} is given to two listeners. Give each listener its own port."));
        }
        let addresses =
            [Some(bind), settings.tls_bind, settings.containers].into_iter().flatten().map(|ip| (ip, 0));
        for (ip, port) in
            addresses.chain(asked.into_iter().filter(|port| !ours.contains(port)).map(|port| (bind, port)))
        {
            std::net::TcpListener::bind((ip, port)).map_err(|error| {
                let place = if port == 0 { ip.to_string() } else { format!("port {port} of {ip}") };
                format!("Cannot listen on {place} ({}). Choose another address or port.", error.kind())
            })?;
        }
        Ok(settings)
    }

    /// Refuses what cannot work before anything is touched, and tidies the config values.
    pub(crate) fn checked(mut self) -> Result<Self, SandboxError> {
        let mut open = [Some(self.settings.bind), self.settings.containers].into_iter().flatten();
        if let Some(address) = open.find(|ip| !ip.is_loopback() && !self.settings.allow_open_access) {
            return Err(SandboxError::InvalidOptions(format!(
                "on {address} anyone who reaches this machine could read and delete every topic without a login; \
                 add --allow-open-access if that is intended, or use --tls-bind to open only the listeners that need a key"
            )));
        }
        let mut hosts =
            self.settings.advertise.iter().chain(self.settings.forwarded.iter().map(|one| &one.host));
        if let Some(host) = hosts.find(|host| !is_host_name(host) && host.parse::<IpAddr>().is_err()) {
            return Err(SandboxError::InvalidOptions(format!(
                "\"{host}\" cannot be advertised; give a host name or an IP address, without a port"
            )));
        }
        let settings = &mut self.settings;
        if !(1..=BROKERS_MAX).contains(&settings.brokers) {
            let message =
                format!("the sandbox can have 1 to {BROKERS_MAX} brokers, not {}", settings.brokers);
            return Err(SandboxError::InvalidOptions(message));
        }
        if settings.brokers > 1 && !settings.forwarded.is_empty() {
            return Err(SandboxError::InvalidOptions(
                "--listener leads to one broker, so leave out --brokers".to_owned(),
            ));
        }
        for rack in &mut settings.racks {
            *rack = rack.trim().to_owned();
            if !is_host_name(rack) {
                return Err(SandboxError::InvalidOptions(format!(
                    "\"{rack}\" cannot be the name of a rack; use letters, digits, '.', '_' and '-'"
                )));
            }
        }
        // Another process may take the sandbox over, from another folder.
        for path in
            [&mut settings.tls_cert, &mut settings.tls_key, &mut settings.tls_ca, &mut settings.topics_file]
                .into_iter()
                .flatten()
        {
            *path = std::path::absolute(&*path).unwrap_or_default();
        }
        super::certificates::Tls::check(settings)?;
        for (name, value) in &mut self.settings.configs {
            let key = broker_key(name).ok_or_else(|| {
                SandboxError::InvalidOptions(format!(
                    "the sandbox has no broker config {name}; its Broker page lists the configs that it has"
                ))
            })?;
            if key.kind.value_type() == ValueType::Password {
                return Err(SandboxError::InvalidOptions(format!(
                    "{name} holds a secret and has no effect in the sandbox; leave it out"
                )));
            }
            *value = key.normalize(value).map_err(SandboxError::InvalidOptions)?;
        }
        Ok(self)
    }
}
