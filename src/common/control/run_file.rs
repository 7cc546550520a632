//! How a running sandbox is found: a lock that it holds, and `run.json` beside it.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// No `Debug`: the token controls the sandbox.
#[derive(Clone, Serialize, Deserialize)]
pub struct RunFile {
    /// On loopback.
    pub control_port: u16,
    pub token: String,
    pub cluster_id: String,
    #[serde(default)]
    pub process_id: Option<u32>,
}

impl RunFile {
    /// Padded to one length, so that it covers whichever run file it is written over.
    fn to_text(&self) -> io::Result<String> {
        Ok(format!("{:<255}\n", serde_json::to_string(self)?))
    }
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

    /// The last run file, kept so that its disk space can be reused on a full disk. Its token has expired.
    fn spare_path(&self) -> PathBuf {
        self.0.join("run.spare")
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
        let text = run.to_text()?;
        let write_new = || -> io::Result<()> {
            let mut draft = tempfile::NamedTempFile::new_in(&self.0)?;
            draft.write_all(text.as_bytes())?;
            crate::common::files::put_in_place(draft, &self.run_path())?;
            let _ = fs::remove_file(self.spare_path());
            Ok(())
        };
        // Making room on a full disk takes a command, which must be able to find the sandbox.
        write_new().or_else(|error| self.write_over_spare(&text).map_err(|_| error))
    }

    fn write_over_spare(&self, text: &str) -> io::Result<()> {
        let mut spare = File::options().write(true).open(self.spare_path())?;
        #[cfg(unix)]
        spare.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        spare.write_all(text.as_bytes())?;
        fs::rename(self.spare_path(), self.run_path())
    }

    pub fn withdraw(&self) {
        // A run file that stays behind is harmless: it is ignored unless the lock is held.
        let _ = fs::rename(self.run_path(), self.spare_path()).or_else(|_| fs::remove_file(self.run_path()));
    }

    /// `None` unless a sandbox holds the lock: another program may have taken a killed sandbox's port.
    pub fn read(&self) -> Option<RunFile> {
        let run = serde_json::from_slice(&fs::read(self.run_path()).ok()?).ok()?;
        self.is_locked().then_some(run)
    }
}

#[test]
fn a_run_file_can_take_the_room_of_a_longer_one_from_the_last_run() {
    let dir = tempfile::tempdir().unwrap();
    let run_dir = RunDir(dir.path().to_owned());
    let run = |token: &str| RunFile {
        control_port: 1,
        token: token.into(),
        cluster_id: "c".into(),
        process_id: None,
    };
    run_dir.publish(&run("of a sandbox that was killed")).unwrap();
    let _lock = run_dir.lock().unwrap();
    assert!(run_dir.read().is_none());
    run_dir.write_over_spare(&run("new").to_text().unwrap()).unwrap();
    assert_eq!(run_dir.read().unwrap().token, "new");
}
