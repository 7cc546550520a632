//! The form for the sandbox's settings.

use std::net::IpAddr;

use crate::configs::{ConfigMap, Plan};
use crate::console::SandboxSettings;
use crate::sandbox::SandboxOptions;

pub struct SandboxForm {
    /// `None` while the sandbox is not running, when its plan is unknown.
    pub plan: Option<Plan>,
    pub port: String,
    pub bind: String,
    pub advertise: String,
    pub allow_open_access: bool,
    /// A `KEY=VALUE` on each line.
    pub configs: String,
}

impl SandboxForm {
    pub fn new(settings: &SandboxSettings, plan: Option<Plan>) -> Self {
        let lines: Vec<String> =
            settings.configs.iter().map(|(name, value)| format!("{name}={value}")).collect();
        Self {
            plan,
            port: settings.port.to_string(),
            bind: settings.bind.to_string(),
            advertise: settings.advertise.clone().unwrap_or_default(),
            allow_open_access: settings.allow_open_access,
            configs: lines.join("\n"),
        }
    }

    pub fn checked_port(&self) -> Result<u16, String> {
        self.port.trim().parse().map_err(|_| "A port is 1 to 65535, or 0 for any free one".to_owned())
    }

    pub fn is_open_to_others(&self) -> bool {
        self.bind.trim().parse::<IpAddr>().is_ok_and(|address| !address.is_loopback())
    }

    pub fn checked_bind(&self) -> Result<IpAddr, String> {
        match self.bind.trim().parse() {
            Ok(_) if self.is_open_to_others() && !self.allow_open_access => {
                Err("Other machines can reach this address; allow that below".to_owned())
            }
            parsed => parsed.map_err(|_| "Give an IP address, such as 127.0.0.1".to_owned()),
        }
    }

    pub fn checked_advertise(&self) -> Result<Option<String>, String> {
        let advertise = Some(self.advertise.trim().to_owned()).filter(|host| !host.is_empty());
        checked(SandboxSettings { advertise, ..Default::default() }).map(|settings| settings.advertise)
    }

    pub fn checked_configs(&self) -> Result<ConfigMap, String> {
        let mut configs = ConfigMap::new();
        for line in self.configs.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (name, value) =
                line.split_once('=').ok_or_else(|| format!("Write \"{line}\" as KEY=VALUE"))?;
            configs.insert(name.trim().to_owned(), value.to_owned());
        }
        checked(SandboxSettings { configs, ..Default::default() }).map(|settings| settings.configs)
    }

    pub fn request(&self) -> Result<SandboxSettings, String> {
        Ok(SandboxSettings {
            port: self.checked_port()?,
            bind: self.checked_bind()?,
            advertise: self.checked_advertise()?,
            allow_open_access: self.allow_open_access && self.is_open_to_others(),
            configs: self.checked_configs()?,
            ..Default::default()
        })
    }
}

fn checked(settings: SandboxSettings) -> Result<SandboxSettings, String> {
    let checked = SandboxOptions::default().with(settings).checked();
    checked.map(|options| options.settings).map_err(|error| error.to_string())
}
