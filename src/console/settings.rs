//! What the window remembers.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::{Console, Level};
use crate::configs::ConfigMap;
use crate::home::{Document, Home};
use crate::sandbox::{DEFAULT_PORT, SandboxOptions};

/// The content of `settings.json`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub theme: ThemeChoice,

    pub sandbox: SandboxSettings,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ThemeChoice {
    #[default]
    System,
    Light,
    Dark,
}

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
        Self::of(&SandboxOptions::default().port(DEFAULT_PORT))
    }
}

impl SandboxSettings {
    pub(super) fn of(options: &SandboxOptions) -> Self {
        let SandboxOptions { port, bind, advertise, allow_open_access, configs, .. } = options.clone();
        Self { port, bind, advertise, allow_open_access, configs }
    }

    pub(super) fn over(&self, base: SandboxOptions) -> SandboxOptions {
        let Self { port, bind, advertise, allow_open_access, configs } = self.clone();
        SandboxOptions { port, bind, advertise, allow_open_access, configs, ..base }
    }
}

impl Settings {
    pub(super) fn document(home: &Home) -> Document<Self> {
        Document::at(home.settings_dir.join("settings.json"))
    }
}

impl Console {
    /// Takes effect at once, and reaches the file in the background.
    pub(super) fn change_settings(&mut self, change: impl Fn(&mut Settings) + Send + 'static) {
        change(&mut self.settings);
        let document = Settings::document(&self.home);
        self.jobs.start_to_the_end(move |reporter| {
            if let Err(error) = document.update(change) {
                reporter.report(move |console| {
                    console.notify(Level::Error, format!("The setting was not saved: {error}"))
                });
            }
        });
    }
}
