//! The data folder: its lock, its format version and the cluster id that it keeps.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{SandboxError, SandboxOptions};
use crate::broker::format::{FormatError, check_format, open_format};
use crate::control::RunDir;
use crate::storage::{Files, OsDisk};

pub struct DataFolder {
    pub path: PathBuf,
    pub cluster_id: String,
    /// Damage that was found while the folder was opened.
    pub notices: Vec<String>,
    pub run_dir: RunDir,
    pub disk: OsDisk,
    _temporary: Option<tempfile::TempDir>,
    /// Last, so that whoever waits for the lock finds everything else done.
    _lock: File,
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
        let disk = OsDisk { is_lasting: temporary.is_none() };
        let files = Files::new(Arc::new(disk));
        // Once before the lock too, since taking that writes to the folder.
        check_format(&files, &path).map_err(refused(&path))?;

        let shared_run_dir = options.ephemeral_run_dir.clone().filter(|_| temporary.is_some());
        let mut run_dir = RunDir(shared_run_dir.unwrap_or_else(|| path.clone()));
        let mut lock = run_dir.lock().map_err(unusable(&run_dir.0))?;
        if lock.is_none() && temporary.is_some() {
            // Any number of ephemeral sandboxes may run. Commands find the first by themselves.
            run_dir = RunDir(path.clone());
            lock = run_dir.lock().map_err(unusable(&path))?;
        }
        let lock = lock.ok_or_else(|| SandboxError::Locked { dir: path.clone() })?;

        let cluster_id = open_format(&files, &path).map_err(refused(&path))?;
        Ok(Self {
            path,
            cluster_id,
            notices: files.notices(),
            run_dir,
            disk,
            _temporary: temporary,
            _lock: lock,
        })
    }
}

impl Drop for DataFolder {
    fn drop(&mut self) {
        self.run_dir.withdraw();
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
