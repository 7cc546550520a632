//! The data folder: its lock, its format version and the cluster id that it keeps.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{SandboxError, SandboxOptions};
use crate::common::control::RunDir;
use crate::server::broker::format::{FormatError, check_format, open_format};
use crate::server::storage::{Files, OsDisk};

pub struct DataFolder {
    pub path: PathBuf,
    pub cluster_id: String,
    /// Damage that was found while the folder was opened.
    pub notices: Vec<String>,
    /// Where commands look for the sandbox: in its folder, and for an ephemeral one in the home folder too.
    pub run_dirs: Vec<RunDir>,
    pub disk: OsDisk,
    _temporary: Option<tempfile::TempDir>,
    /// Last, so that whoever waits for the lock finds everything else done.
    _locks: Vec<File>,
}

impl DataFolder {
    pub fn open(options: &SandboxOptions) -> Result<Self, SandboxError> {
        let (path, temporary) = match &options.data_dir {
            Some(dir) => (std::path::absolute(dir).map_err(unusable(dir))?, None),
            None => {
                let dir = tempfile::Builder::new()
                    .prefix("hubdeck-")
                    .tempdir()
                    .map_err(unusable(&std::env::temp_dir()))?;
                (dir.path().to_owned(), Some(dir))
            }
        };
        let disk = OsDisk { is_durable: temporary.is_none() };
        let files = Files::new(Arc::new(disk));
        // Once before the lock too, since taking that writes to the folder.
        check_format(&files, &path).map_err(refused(&path))?;

        let own = RunDir(path.clone());
        let lock = own.lock().map_err(unusable(&path))?;
        let mut locks = vec![lock.ok_or_else(|| SandboxError::Locked { dir: path.clone() })?];
        let mut run_dirs = vec![own];
        // Any number of ephemeral sandboxes may run. Commands find the first without --data-dir.
        if let Some(shared) = options.ephemeral_run_dir.clone().filter(|_| temporary.is_some()).map(RunDir)
            && let Some(lock) = shared.lock().map_err(unusable(&shared.0))?
        {
            locks.push(lock);
            run_dirs.push(shared);
        }

        let cluster_id = open_format(&files, &path).map_err(refused(&path))?;
        Ok(Self {
            path,
            cluster_id,
            notices: files.notices(),
            run_dirs,
            disk,
            _temporary: temporary,
            _locks: locks,
        })
    }
}

impl Drop for DataFolder {
    fn drop(&mut self) {
        self.run_dirs.iter().for_each(RunDir::withdraw);
    }
}

/// A second try at removing a temporary folder. Windows may keep the folder while its files are open, and
/// they stay open for as long as the service exists.
pub struct Leftovers(pub PathBuf);

impl Drop for Leftovers {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}

fn refused(dir: &Path) -> impl FnOnce(FormatError) -> SandboxError {
    move |error| match error {
        FormatError::Newer(format) => SandboxError::NewerFormat { dir: dir.to_owned(), format },
        FormatError::Disk(source) => unusable(dir)(source),
    }
}

pub fn unusable(dir: &Path) -> impl FnOnce(std::io::Error) -> SandboxError {
    move |source| SandboxError::DataFolder { dir: dir.to_owned(), source }
}
