//! Where settings and sandbox data live.

mod busy;
mod document;
mod encoding;
mod text;

use std::path::PathBuf;

pub use busy::{put_in_place, retry_while_busy};
pub use document::Document;
pub use encoding::detect_encoding;
pub use text::{read_text, read_text_with_encoding, write_privately};

#[derive(Debug, Clone)]
pub struct Home {
    pub settings_dir: PathBuf,
    pub data_dir: PathBuf,
}

#[derive(Debug, thiserror::Error)]
#[error("this account has no home folder; set HUBDECK_HOME to a folder for Hubdeck's files")]
pub struct NoHome;

impl Home {
    /// Under `HUBDECK_HOME` if that is set, and otherwise in the platform's usual folders.
    pub fn locate() -> Result<Self, NoHome> {
        if let Some(dir) = std::env::var_os("HUBDECK_HOME").filter(|dir| !dir.is_empty()) {
            return Ok(Self::under(dir.into()));
        }
        let dirs = directories::ProjectDirs::from("", "", "Hubdeck").ok_or(NoHome)?;
        Ok(Self {
            settings_dir: dirs.config_dir().to_owned(),
            data_dir: dirs.data_local_dir().join("sandbox"),
        })
    }

    pub fn under(dir: PathBuf) -> Self {
        Self { data_dir: dir.join("sandbox"), settings_dir: dir }
    }

    pub fn settings_file(&self) -> PathBuf {
        self.settings_dir.join("settings.json")
    }

    /// Holds the lock and run file of an ephemeral sandbox, whose data lies in a temporary folder.
    pub fn ephemeral_run_dir(&self) -> PathBuf {
        self.settings_dir.join("ephemeral")
    }
}
