//! Deleting the folder of a topic or a space. Windows cannot rename a folder that has open files, so a mark
//! beside the folder says that it is deleted. A thread of its own can do the removal, since thousands of
//! partitions can take the disk a minute.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Condvar, Mutex};

use super::files::{Files, found};

/// The mark has the folder's name with this extension. Format 1 gave that name to the folder itself.
pub const DELETED_EXTENSION: &str = "deleted";

#[derive(Default)]
pub(super) struct Trash {
    /// The first one is being removed. The thread runs for as long as there are any.
    dirs: Mutex<VecDeque<PathBuf>>,
    emptied: Condvar,
}

impl Files {
    /// The moment of the deletion, which is durable once the folder's parent is synced. The file `record` moves
    /// out of the folder and becomes the mark, so this works on a full disk too.
    pub fn mark_as_deleted(&self, dir: &Path, record: &str) -> io::Result<()> {
        let mark = dir.with_extension(DELETED_EXTENSION);
        match found(self.disk.rename(&dir.join(record), &mark))? {
            Some(()) => Ok(()),
            None => self.disk.open(&mark, true).map(drop),
        }
    }

    /// Removes the folder, and then its mark. What stays is removed at the next start.
    pub fn discard_marked(&self, dir: &Path) {
        let mark = dir.with_extension(DELETED_EXTENSION);
        let removed = (self.remove_dir(dir).and_then(|()| found(self.sync_parent(dir)))).and_then(|_| {
            self.disk.remove_dir_all(&mark).or_else(|_| found(self.disk.remove_file(&mark)).map(drop))
        });
        if let Err(error) = removed {
            tracing::warn!("{} could not be removed: {error}", dir.display());
        }
    }

    /// Like [`Self::discard_marked`], but returns at `deadline` if the removal is still going on. The folder's name
    /// must never be used again.
    pub fn discard_in_background(self: &Arc<Self>, dir: PathBuf, deadline: Instant) {
        let mut dirs = self.trash.dirs.lock();
        if dirs.is_empty() {
            let (files, thread) = (self.clone(), std::thread::Builder::new().name("hubdeck-trash".into()));
            if thread.spawn(move || files.empty_trash()).is_err() {
                return self.discard_marked(&dir);
            }
        }
        dirs.push_back(dir);
        self.trash.emptied.wait_while_until(&mut dirs, |dirs| !dirs.is_empty(), deadline);
    }

    fn empty_trash(&self) {
        let mut dirs = self.trash.dirs.lock();
        while let Some(dir) = dirs.front().cloned() {
            parking_lot::MutexGuard::unlocked(&mut dirs, || self.discard_marked(&dir));
            dirs.pop_front();
        }
        self.trash.emptied.notify_all();
    }
}

#[test]
fn folders_that_nobody_waited_for_are_removed_all_the_same() {
    let files = Files::new(super::memory_disk::MemoryDisk::new());
    let dirs = Vec::from_iter((0..100).map(|number| PathBuf::from(format!("/space/{number}"))));
    dirs.iter().for_each(|dir| files.create_dir(dir).unwrap());
    dirs[1..].iter().for_each(|dir| files.discard_in_background(dir.clone(), Instant::now()));
    files.discard_in_background(dirs[0].clone(), Instant::now() + std::time::Duration::from_secs(600));
    assert!(files.list("/space".as_ref()).unwrap().is_empty());
}
