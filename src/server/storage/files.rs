//! Files that open on use and close when too many are open, and small files replaced atomically.

use std::collections::VecDeque;
use std::io::ErrorKind::{NotFound, UnexpectedEof};
use std::io::{self, IoSlice};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::disk::{Disk, DiskFile, Stat};
use super::draft::Draft;
use super::trash::Trash;
use crate::common::limits::{DAMAGE_NOTICES_MAX, OPEN_FILES_MAX};

/// Ends the names of a log's working files, which a start removes.
pub(super) const DRAFT_SUFFIX: &str = ".cleaned";

pub struct Files {
    pub disk: Arc<dyn Disk>,
    /// Oldest first.
    opened: Mutex<VecDeque<Weak<LazyFile>>>,
    notices: Mutex<Vec<String>>,
    pub(super) trash: Trash,
}

impl Files {
    pub fn new(disk: Arc<dyn Disk>) -> Arc<Self> {
        Arc::new(Self { disk, opened: Mutex::default(), notices: Mutex::default(), trash: Trash::default() })
    }

    /// Tells the user about damage that was found, and of what was done about it.
    pub fn report(&self, notice: String) {
        tracing::warn!("{notice}");
        self.keep_notice(notice);
    }

    /// For a notice that has been logged already.
    pub fn keep_notice(&self, notice: String) {
        let mut notices = self.notices.lock();
        if notices.len() < DAMAGE_NOTICES_MAX {
            notices.push(notice);
        }
    }

    pub fn notices(&self) -> Vec<String> {
        self.notices.lock().clone()
    }

    pub(super) fn lazy(self: &Arc<Self>, path: PathBuf) -> Arc<LazyFile> {
        Arc::new(LazyFile {
            path,
            files: self.clone(),
            handle: Mutex::new(Handle::Closed),
            is_suspect: false.into(),
        })
    }

    fn note_opened(&self, file: &Arc<LazyFile>) {
        let evicted = {
            let mut opened = self.opened.lock();
            opened.push_back(Arc::downgrade(file));
            (opened.len() > OPEN_FILES_MAX).then(|| opened.pop_front()).flatten()
        };
        if let Some(file) = evicted.and_then(|file| file.upgrade()) {
            file.close();
        }
    }

    pub fn read(&self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        found(self.read_whole(path))
    }

    pub fn read_whole(&self, path: &Path) -> io::Result<Vec<u8>> {
        let file = self.disk.open(path, false)?;
        let mut bytes = vec![0; file.size_bytes()? as usize];
        file.read_exact_at(&mut bytes, 0)?;
        Ok(bytes)
    }

    /// A folder that does not exist holds nothing.
    pub fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        Ok(found(self.disk.list(dir))?.unwrap_or_default())
    }

    /// Removes a folder that nothing points at any more. What stays is removed at the next start.
    pub fn discard(&self, dir: &Path) {
        if let Err(error) = self.remove_dir(dir) {
            tracing::warn!("{} could not be removed: {error}", dir.display());
        }
    }

    pub(super) fn remove_dir(&self, dir: &Path) -> io::Result<()> {
        let remove = || {
            // Windows may keep a folder for as long as a file in it is open.
            let opened = Vec::from_iter(self.opened.lock().iter().filter_map(Weak::upgrade));
            opened.iter().filter(|file| file.path.starts_with(dir)).for_each(|file| file.close());
            drop(opened);
            found(self.disk.remove_dir_all(dir)).map(drop)
        };
        // A sync that was under way may have written one more file meanwhile.
        remove().or_else(|_| remove())
    }

    /// Durable on return. A kill leaves the old content or the new, whole.
    pub fn replace(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let draft = path.with_added_extension("tmp");
        found(self.disk.remove_file(&draft))?;
        let file = self.disk.open(&draft, true)?;
        file.append(&mut [IoSlice::new(bytes)])?;
        file.sync()?;
        drop(file);
        self.disk.rename(&draft, path)?;
        self.sync_parent(path)
    }

    /// Durable on return.
    pub fn create_dir(&self, dir: &Path) -> io::Result<()> {
        self.disk.create_dir_all(dir)?;
        self.sync_parent(dir)
    }

    /// An unused name beside `path`, for bytes that are cut from it.
    pub(super) fn name_for_damage(&self, path: &Path) -> PathBuf {
        let mut names = (1..).map(|number| path.with_added_extension(format!("damaged-{number}")));
        names.find(|name| self.disk.stat(name).is_err()).unwrap_or_default()
    }

    /// Keeps the file's present content under such a name, durably.
    pub fn set_aside(&self, path: &Path) -> io::Result<PathBuf> {
        let (kept_in, mut draft) = (self.name_for_damage(path), Draft::new(self));
        draft.share(path, &kept_in)?;
        draft.sync()?;
        self.sync_parent(path).map(|()| kept_in)
    }

    pub fn sync_parent(&self, path: &Path) -> io::Result<()> {
        path.parent().map_or(Ok(()), |parent| self.disk.sync_dir(parent))
    }
}

/// Turns "not found" into `None`.
pub(super) fn found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == NotFound => Ok(None),
        other => other.map(Some),
    }
}

pub(super) struct LazyFile {
    pub path: PathBuf,
    files: Arc<Files>,
    handle: Mutex<Handle>,
    /// A read has met bytes that cannot be right.
    is_suspect: AtomicBool,
}

enum Handle {
    Closed,
    Open(Arc<dyn DiskFile>),
    /// The name is gone or reused, so this handle is the only way to the old bytes.
    Retired(Option<Arc<dyn DiskFile>>),
}

impl LazyFile {
    pub fn handle(self: &Arc<Self>, create: bool) -> io::Result<Arc<dyn DiskFile>> {
        let file = {
            let mut handle = self.handle.lock();
            match &*handle {
                // The disk may take writes again, and says why if it does not.
                Handle::Open(file) if create && file.is_read_only() => {}
                Handle::Open(file) | Handle::Retired(Some(file)) => return Ok(file.clone()),
                Handle::Retired(None) => return Err(NotFound.into()),
                Handle::Closed => {}
            }
            let file = self.files.disk.open(&self.path, create)?;
            *handle = Handle::Open(file.clone());
            file
        };
        self.files.note_opened(self);
        Ok(file)
    }

    pub fn read_exact_at(self: &Arc<Self>, buffer: &mut [u8], position: u64) -> io::Result<()> {
        let read = self.handle(false).and_then(|file| file.read_exact_at(buffer, position));
        if read.as_ref().is_err_and(|error| matches!(error.kind(), UnexpectedEof | NotFound)) {
            self.set_suspect(true);
        }
        read
    }

    pub fn is_suspect(&self) -> bool {
        self.is_suspect.load(Ordering::Relaxed)
    }

    pub fn set_suspect(&self, is_suspect: bool) {
        self.is_suspect.store(is_suspect, Ordering::Relaxed);
    }

    pub fn append(self: &Arc<Self>, parts: &mut [IoSlice<'_>]) -> io::Result<()> {
        self.handle(true)?.append(parts)
    }

    pub fn sync(self: &Arc<Self>) -> io::Result<()> {
        found(self.handle(false))?.map_or(Ok(()), |file| file.sync())
    }

    /// Zero for a file that does not exist yet.
    pub fn size_bytes(&self) -> io::Result<u64> {
        Ok(found(self.files.disk.stat(&self.path))?.map_or(0, |stat| stat.size_bytes))
    }

    /// Whether it has at least this size, and has not been changed in place after that time.
    pub fn is_unchanged_since(&self, size_bytes: u64, written_ms: i64) -> io::Result<bool> {
        let is_as_left = |stat: Stat| {
            stat.size_bytes > size_bytes || stat.size_bytes == size_bytes && stat.modified_ms <= written_ms
        };
        Ok(size_bytes == 0 || found(self.files.disk.stat(&self.path))?.is_some_and(is_as_left))
    }

    pub fn modified_ms(&self) -> io::Result<i64> {
        Ok(self.files.disk.stat(&self.path)?.modified_ms)
    }

    /// Leaves a file alone that is no longer than this, since its time of change counts.
    pub fn truncate(&self, size_bytes: u64) -> io::Result<()> {
        if self.size_bytes()? > size_bytes {
            self.files.disk.truncate(&self.path, size_bytes)?;
        }
        Ok(())
    }

    /// The next use opens whatever file has the name by then.
    pub fn close(&self) {
        let mut handle = self.handle.lock();
        if matches!(*handle, Handle::Open(_)) {
            *handle = Handle::Closed;
        }
    }

    /// Like [`Files::replace`]. Windows may refuse to replace a file that is open.
    pub fn replace(&self, bytes: &[u8]) -> io::Result<()> {
        self.close();
        self.files.replace(&self.path, bytes)
    }

    /// Lets replies that still point into this file finish after its name is gone.
    pub fn retire(self: &Arc<Self>) {
        let in_use = Arc::strong_count(self) > 1;
        let file = in_use.then(|| self.handle(false).ok()).flatten();
        *self.handle.lock() = Handle::Retired(file);
    }

    pub fn remove(self: &Arc<Self>) -> io::Result<()> {
        self.retire();
        let disk = &self.files.disk;
        if !matches!(*self.handle.lock(), Handle::Retired(Some(_))) {
            return found(disk.remove_file(&self.path)).map(drop);
        }
        // Windows may keep the name of an open file taken, and compaction is about to use that name again.
        let unused = self.path.with_file_name(format!("{}{DRAFT_SUFFIX}", uuid::Uuid::new_v4().simple()));
        found(disk.rename(&self.path, &unused).and_then(|()| disk.remove_file(&unused))).map(drop)
    }
}
