//! The settings that a sandbox is started with, however it is started.

use std::net::{IpAddr, Ipv4Addr};

use serde::{Deserialize, Serialize};

use crate::configs::ConfigMap;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SandboxSettings {
    pub port: u16,
    pub bind: IpAddr,
    pub advertise: Option<String>,
    pub allow_open_access: bool,
    pub configs: ConfigMap,
}

impl Default for SandboxSettings {
    fn default() -> Self {
        Self {
            port: 9092,
            bind: Ipv4Addr::LOCALHOST.into(),
            advertise: None,
            allow_open_access: false,
            configs: ConfigMap::new(),
        }
    }
}
