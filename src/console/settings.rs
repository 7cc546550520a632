//! What the window remembers.

use serde::{Deserialize, Serialize};

use super::{Console, Level};
use crate::control::SandboxSettings;
use crate::home::{Document, Home};

/// The content of `settings.json`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub theme: ThemeChoice,

    pub browser: super::browser::BrowserSettings,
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

impl Settings {
    pub(super) fn document(home: &Home) -> Document<Self> {
        Document::at(home.settings_file())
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
