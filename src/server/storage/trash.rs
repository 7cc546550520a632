//! Removes folders on a thread of its own, since thousands of partitions can take the disk a minute.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Condvar, Mutex};

use super::files::Files;

#[derive(Default)]
pub(super) struct Trash {
    /// The first one is being removed. The thread runs for as long as there are any.
    dirs: Mutex<VecDeque<PathBuf>>,
    emptied: Condvar,
}

impl Files {
    /// Like [`Self::discard`], but returns at `deadline` if the removal is still going on. The folder's name
    /// must never be used again.
    pub fn discard_in_background(self: &Arc<Self>, dir: PathBuf, deadline: Instant) {
        let mut dirs = self.trash.dirs.lock();
        if dirs.is_empty() {
            let (files, thread) = (self.clone(), std::thread::Builder::new().name("hubdeck-trash".into()));
            if thread.spawn(move || files.empty_trash()).is_err() {
                return self.discard(&dir);
            }
        }
        dirs.push_back(dir);
        self.trash.emptied.wait_while_until(&mut dirs, |dirs| !dirs.is_empty(), deadline);
    }

    fn empty_trash(&self) {
        let mut dirs = self.trash.dirs.lock();
        while let Some(dir) = dirs.front().cloned() {
            parking_lot::MutexGuard::unlocked(&mut dirs, || self.discard(&dir));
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
