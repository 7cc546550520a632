//! How a sandbox is to be started.

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;

use super::SandboxError;
use crate::configs::{ConfigMap, Plan, broker_key};

/// How a [`Sandbox`](super::Sandbox) is started.
///
/// The default is a temporary data folder and a free port on 127.0.0.1.
#[derive(Debug, Clone)]
pub struct SandboxOptions {
    pub(crate) data_dir: Option<PathBuf>,
    /// Where a sandbox with temporary data keeps its lock and run file, so that it can be found.
    pub(crate) ephemeral_run_dir: Option<PathBuf>,
    pub(crate) port: u16,
    pub(crate) bind: IpAddr,
    pub(crate) advertise: Option<String>,
    pub(crate) allow_open_access: bool,
    pub(crate) plan: Option<Plan>,
    pub(crate) configs: ConfigMap,
}

impl Default for SandboxOptions {
    fn default() -> Self {
        Self {
            data_dir: None,
            ephemeral_run_dir: None,
            port: 0,
            bind: Ipv4Addr::LOCALHOST.into(),
            advertise: None,
            allow_open_access: false,
            plan: None,
            configs: ConfigMap::new(),
        }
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
        self.port = port;
        self
    }

    /// The default space's plan, which its data folder remembers.
    pub fn plan(mut self, plan: Plan) -> Self {
        self.plan = Some(plan);
        self
    }

    /// Sets a static broker config, such as `num.partitions`.
    pub fn set(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.configs.insert(key.into(), value.into());
        self
    }

    /// Refuses what cannot work before anything is touched, and tidies the config values.
    pub(crate) fn checked(mut self) -> Result<Self, SandboxError> {
        if !self.bind.is_loopback() && !self.allow_open_access {
            return Err(SandboxError::InvalidOptions(format!(
                "on {} anyone who reaches this machine could read and delete every topic without a login; \
                 add --allow-open-access if that is intended",
                self.bind
            )));
        }
        if let Some(host) = self.advertise.as_deref().filter(|host| !is_host(host)) {
            return Err(SandboxError::InvalidOptions(format!(
                "\"{host}\" cannot be advertised; give a host name or an IP address, without a port"
            )));
        }
        for (name, value) in &mut self.configs {
            let key = broker_key(name).ok_or_else(|| {
                SandboxError::InvalidOptions(format!(
                    "the sandbox has no broker config {name}; docs/sandbox.md lists those it has"
                ))
            })?;
            *value = key.normalize(value).map_err(SandboxError::InvalidOptions)?;
        }
        Ok(self)
    }

    /// The host that clients are told to connect to.
    pub(super) fn advertised_host(&self) -> String {
        match (&self.advertise, self.bind) {
            (Some(host), _) => host.clone(),
            (None, IpAddr::V4(Ipv4Addr::UNSPECIFIED)) => Ipv4Addr::LOCALHOST.to_string(),
            (None, bind) if bind.is_unspecified() => std::net::Ipv6Addr::LOCALHOST.to_string(),
            (None, bind) => bind.to_string(),
        }
    }
}

fn is_host(text: &str) -> bool {
    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
    text.parse::<IpAddr>().is_ok() || (1..=253).contains(&text.len()) && text.bytes().all(is_name_byte)
}
