//! How a running sandbox is found: a lock that it holds, and `run.json` beside it.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// No `Debug`: the token controls the sandbox.
#[derive(Serialize, Deserialize)]
pub struct RunFile {
    /// On loopback.
    pub control_port: u16,
    pub token: String,
    pub cluster_id: String,
}

#[derive(Debug, Clone)]
pub struct RunDir(pub PathBuf);

impl RunDir {
    fn lock_path(&self) -> PathBuf {
        self.0.join("lock")
    }

    fn run_path(&self) -> PathBuf {
        self.0.join("run.json")
    }

    /// The lock, held until the file is dropped or the process ends. `None` if another has it.
    pub fn lock(&self) -> io::Result<Option<File>> {
        fs::create_dir_all(&self.0)?;
        let file = File::options().create(true).truncate(false).write(true).open(self.lock_path())?;
        // `is_locked` takes the lock for a moment, which must not be mistaken for an owner.
        for _ in 0..10 {
            match file.try_lock() {
                Ok(()) => {
                    self.withdraw();
                    return Ok(Some(file));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Ok(None)
    }

    pub fn is_locked(&self) -> bool {
        File::open(self.lock_path())
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Writes the run file, readable by its owner alone.
    pub fn publish(&self, run: &RunFile) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(&self.0)?;
        io::Write::write_all(&mut draft, &serde_json::to_vec(run)?)?;
        draft.persist(self.run_path())?;
        Ok(())
    }

    pub fn withdraw(&self) {
        // One that stays behind is harmless: it is not believed without the lock.
        let _ = fs::remove_file(self.run_path());
    }

    /// `None` unless a sandbox holds the lock: a killed one's port may be anyone's by now.
    pub fn read(&self) -> Option<RunFile> {
        let run = serde_json::from_slice(&fs::read(self.run_path()).ok()?).ok()?;
        self.is_locked().then_some(run)
    }
}
