//! The form for how the sandbox starts.

use std::net::IpAddr;
use std::path::PathBuf;

use crate::common::configs::ConfigMap;
use crate::common::control::SandboxSettings;
use crate::common::limits::BROKERS_MAX;
use crate::server::sandbox::SandboxOptions;

/// A blank field takes its default.
pub struct SandboxForm {
    pub brokers: String,
    /// With commas between them.
    pub racks: String,
    pub port: String,
    pub tls_port: String,
    pub http_port: String,
    pub https_port: String,
    pub registry_port: String,
    pub containers_port: String,
    pub bind: String,
    pub tls_bind: String,
    pub advertise: String,
    pub serves_containers: bool,
    pub containers: String,
    pub allow_open_access: bool,
    pub tls_cert: String,
    pub tls_key: String,
    pub tls_ca: String,
    pub topics_file: String,
    /// A `KEY=VALUE` on each line.
    pub configs: String,
}

fn shown(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn filled(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

impl SandboxForm {
    pub fn new(settings: &SandboxSettings) -> Self {
        let lines: Vec<String> =
            settings.configs.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let path = |path: &Option<PathBuf>| shown(path.as_ref().map(|path| path.display()));
        Self {
            brokers: settings.brokers.to_string(),
            racks: settings.racks.join(", "),
            port: settings.port.to_string(),
            tls_port: shown(settings.tls_port),
            http_port: shown(settings.http_port),
            https_port: shown(settings.https_port),
            registry_port: shown(settings.registry_port),
            containers_port: shown(settings.containers_port),
            bind: settings.bind.to_string(),
            tls_bind: shown(settings.tls_bind),
            advertise: shown(settings.advertise.as_ref()),
            serves_containers: settings.containers.is_some(),
            containers: settings.containers.unwrap_or(SandboxSettings::default().bind).to_string(),
            allow_open_access: settings.allow_open_access,
            tls_cert: path(&settings.tls_cert),
            tls_key: path(&settings.tls_key),
            tls_ca: path(&settings.tls_ca),
            topics_file: path(&settings.topics_file),
            configs: lines.join("\n"),
        }
    }

    pub fn checked_brokers(&self) -> Result<i32, String> {
        let count = filled(&self.brokers).map_or(Some(1), |text| text.parse().ok());
        count
            .filter(|count| (1..=BROKERS_MAX).contains(count))
            .ok_or_else(|| format!("Enter 1 to {BROKERS_MAX}"))
    }

    pub fn checked_racks(&self) -> Result<Vec<String>, String> {
        let racks = self.racks.split(',').filter_map(filled).map(str::to_owned).collect();
        checked(SandboxSettings { racks, ..Default::default() }).map(|settings| settings.racks)
    }

    pub fn checked_port(text: &str) -> Result<Option<u16>, String> {
        filled(text)
            .map(|text| text.parse().map_err(|_| "Enter 1 to 65535, or 0 for any free port".to_owned()))
            .transpose()
    }

    pub fn checked_address(text: &str) -> Result<Option<IpAddr>, String> {
        filled(text)
            .map(|text| text.parse().map_err(|_| "Enter an IP address, such as 127.0.0.1".to_owned()))
            .transpose()
    }

    /// For a listener that needs no login.
    pub fn checked_open_address(&self, text: &str) -> Result<IpAddr, String> {
        match Self::checked_address(text)?.unwrap_or(SandboxSettings::default().bind) {
            address if address.is_loopback() || self.allow_open_access => Ok(address),
            _ => Err("Other computers can reach this address. Allow that below".to_owned()),
        }
    }

    pub fn is_open_to_others(&self) -> bool {
        let mut open =
            [Some(&self.bind), self.serves_containers.then_some(&self.containers)].into_iter().flatten();
        open.any(|text| text.trim().parse::<IpAddr>().is_ok_and(|address| !address.is_loopback()))
    }

    pub fn checked_advertise(&self) -> Result<Option<String>, String> {
        let advertise = filled(&self.advertise).map(str::to_owned);
        checked(SandboxSettings { advertise, ..Default::default() }).map(|settings| settings.advertise)
    }

    pub fn checked_certificate(&self) -> Result<(), String> {
        match [&self.tls_cert, &self.tls_key, &self.tls_ca].map(|path| filled(path).is_some()) {
            [true, true, _] | [false, false, false] => Ok(()),
            _ => {
                Err("To use your own certificate, choose both the certificate and its private key".to_owned())
            }
        }
    }

    pub fn checked_configs(&self) -> Result<ConfigMap, String> {
        let mut configs = ConfigMap::new();
        for line in self.configs.lines().filter_map(filled) {
            let (name, value) =
                line.split_once('=').ok_or_else(|| format!("Write \"{line}\" as KEY=VALUE"))?;
            configs.insert(name.trim().to_owned(), value.to_owned());
        }
        checked(SandboxSettings { configs, ..Default::default() }).map(|settings| settings.configs)
    }

    /// The files are checked later, in a job, because that needs disk access.
    pub fn request(&self) -> Result<SandboxSettings, String> {
        self.checked_certificate()?;
        let path = |text: &str| crate::client::connection::typed_path(text, None);
        Ok(SandboxSettings {
            brokers: self.checked_brokers()?,
            racks: self.checked_racks()?,
            port: Self::checked_port(&self.port)?.unwrap_or(SandboxSettings::default().port),
            tls_port: Self::checked_port(&self.tls_port)?,
            http_port: Self::checked_port(&self.http_port)?,
            https_port: Self::checked_port(&self.https_port)?,
            registry_port: Self::checked_port(&self.registry_port)?,
            containers_port: Self::checked_port(&self.containers_port)?,
            bind: self.checked_open_address(&self.bind)?,
            tls_bind: Self::checked_address(&self.tls_bind)?,
            containers: self
                .serves_containers
                .then(|| self.checked_open_address(&self.containers))
                .transpose()?,
            advertise: self.checked_advertise()?,
            forwarded: Vec::new(),
            allow_open_access: self.allow_open_access && self.is_open_to_others(),
            tls_cert: path(&self.tls_cert),
            tls_key: path(&self.tls_key),
            tls_ca: path(&self.tls_ca),
            topics_file: path(&self.topics_file),
            configs: self.checked_configs()?,
        })
    }
}

fn checked(settings: SandboxSettings) -> Result<SandboxSettings, String> {
    let checked = SandboxOptions::default().with(settings).checked();
    checked.map(|options| options.settings).map_err(|error| error.to_string())
}
