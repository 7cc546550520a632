//! A JSON settings file that several windows may change. A file that cannot be read is never overwritten.

use std::fs::{self, File};
use std::io::{self, Write};
use std::marker::PhantomData;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Raise it, with a migration, when an earlier release would misread what is written.
const FORMAT: u32 = 2;

#[derive(Debug, thiserror::Error)]
pub enum DocumentError {
    #[error(
        "{} is damaged ({}). The file was not changed. Fix it or move it away.",
        .0.display(), .1
    )]
    Damaged(PathBuf, serde_json::Error),
    #[error(
        "{} was written by a newer Hubdeck (format {}). The file was not changed. Upgrade Hubdeck to use it.",
        .0.display(), .1
    )]
    Newer(PathBuf, u32),
    #[error(
        "{} cannot be used: {}. Check its folder's permissions and free space.",
        .0.display(), .1
    )]
    Io(PathBuf, io::Error),
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

#[derive(Debug, Clone)]
pub struct Document<T> {
    path: PathBuf,
    content: PhantomData<T>,
}

impl<T: Serialize + DeserializeOwned + Default> Document<T> {
    pub fn at(path: PathBuf) -> Self {
        Self { path, content: PhantomData }
    }

    pub fn read(&self) -> Result<T, DocumentError> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(T::default()),
            other => other.map_err(|error| DocumentError::Io(self.path.clone(), error))?,
        };
        // Some editors on Windows put a byte-order mark in front.
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let damaged = |error| DocumentError::Damaged(self.path.clone(), error);
        match serde_json::from_slice::<Versioned<()>>(bytes).map_err(damaged)?.format {
            ..=FORMAT => Ok(serde_json::from_slice::<Versioned<T>>(bytes).map_err(damaged)?.content),
            newer => Err(DocumentError::Newer(self.path.clone(), newer)),
        }
    }

    /// Changes whenever the file is written. `None` if there is no file.
    pub fn version(&self) -> Option<(SystemTime, u64)> {
        let metadata = fs::metadata(&self.path).ok()?;
        Some((metadata.modified().ok()?, metadata.len()))
    }

    /// Applies `change` to what the file holds now, so that another window's changes survive.
    pub fn update(&self, change: impl FnOnce(&mut T)) -> Result<T, DocumentError> {
        let failed = |error| DocumentError::Io(self.path.clone(), error);
        let _turn = self.lock().map_err(failed)?;
        let mut content = self.read()?;
        change(&mut content);
        self.write(&content).map_err(failed)?;
        Ok(content)
    }

    fn dir(&self) -> PathBuf {
        self.path.parent().map(PathBuf::from).unwrap_or_default()
    }

    fn lock(&self) -> io::Result<File> {
        fs::create_dir_all(self.dir())?;
        let file = File::options()
            .create(true)
            .truncate(false)
            .write(true)
            .open(self.dir().join("settings.lock"))?;
        file.lock()?;
        Ok(file)
    }

    fn write(&self, content: &T) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(self.dir())?;
        draft.write_all(&serde_json::to_vec_pretty(&Versioned { format: FORMAT, content })?)?;
        draft.as_file().sync_data()?;
        super::put_in_place(draft, &self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Default, Serialize, Deserialize)]
    struct Numbers {
        numbers: Vec<u32>,
    }

    #[test]
    fn writers_side_by_side_lose_nothing() {
        let dir = tempfile::tempdir().unwrap();
        let document = || Document::<Numbers>::at(dir.path().join("new/numbers.json"));
        std::thread::scope(|scope| {
            for number in 0..8 {
                scope.spawn(move || document().update(|content| content.numbers.push(number)).unwrap());
            }
        });
        assert_eq!(document().read().unwrap().numbers.len(), 8);
    }

    #[test]
    fn a_damaged_or_newer_file_is_reported_and_never_overwritten() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("numbers.json");
        for (content, word) in
            [("{\"format\": 1, \"numb", "damaged"), ("{\"format\": 3, \"other\": 1}", "newer")]
        {
            fs::write(&path, content).unwrap();
            let error = Document::<Numbers>::at(path.clone()).update(|_| {}).unwrap_err();
            assert!(error.to_string().contains(word), "{error}");
            assert_eq!(fs::read_to_string(&path).unwrap(), content);
        }
    }
}
