//! What Windows forbids while a file is open. The test disk enforces it on every system.
//!
//! These are the rules of exFAT and of network drives. NTFS has had looser ones since Windows 10, except
//! for renaming a folder.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

/// NTFS gives a file no more names than this.
pub const LINKS_MAX: usize = 1024;

/// The names by which files are open. A name that is removed stays taken until its file is closed.
#[derive(Default)]
pub struct OpenNames(BTreeMap<PathBuf, Weak<()>>);

impl OpenNames {
    /// The name is open until the result is dropped.
    pub fn open(&mut self, path: &Path) -> Arc<()> {
        let token = self.0.get(path).and_then(Weak::upgrade).unwrap_or_default();
        self.0.insert(path.into(), Arc::downgrade(&token));
        token
    }

    /// The open names that are `path` or lie below it.
    pub fn under(&self, path: &Path) -> impl Iterator<Item = &PathBuf> {
        let below = self.0.range(path.to_owned()..).take_while(move |(name, _)| name.starts_with(path));
        below.filter(|(_, token)| token.strong_count() > 0).map(|(name, _)| name)
    }

    pub fn check_closed(&self, path: &Path) -> io::Result<()> {
        self.under(path).next().map_or(Ok(()), |open| Err(denied(open, "is open")))
    }

    /// An open file can be renamed, but it cannot be replaced, and its folder cannot be renamed.
    pub fn rename(&mut self, from: &Path, to: &Path, is_dir: bool) -> io::Result<()> {
        self.check_closed(to)?;
        if is_dir {
            self.check_closed(from)?;
        }
        if let Some(token) = self.0.remove(from) {
            self.0.insert(to.into(), token);
        }
        Ok(())
    }
}

pub fn denied(path: &Path, reason: &str) -> io::Error {
    io::Error::new(
        io::ErrorKind::PermissionDenied,
        format!("Windows denies this: {} {reason}", path.display()),
    )
}

#[test]
fn the_test_disk_refuses_what_windows_refuses() {
    use super::disk::Disk;
    let (disk, path) = (super::memory_disk::MemoryDisk::new(), Path::new::<str>);
    ["/a", "/other"].iter().for_each(|dir| disk.create_dir_all(path(dir)).unwrap());
    disk.open(path("/a/closed"), true).unwrap();
    let file = disk.open(path("/a/first"), true).unwrap();
    disk.rename(path("/a/first"), path("/a/open")).unwrap();
    disk.rename(path("/a"), path("/b")).unwrap_err();
    disk.rename(path("/a/closed"), path("/a/open")).unwrap_err();
    disk.link(path("/a/open"), path("/a/closed")).unwrap_err();
    let links =
        (0..2000).take_while(|n| disk.link(path("/a/closed"), &path("/other").join(n.to_string())).is_ok());
    assert_eq!(links.count(), 1023);
    disk.remove_file(path("/a/open")).unwrap();
    assert!(disk.open(path("/a/open"), true).is_err());
    disk.remove_dir_all(path("/a")).unwrap_err();
    drop(file);
    disk.rename(path("/a"), path("/other")).unwrap_err();
    disk.rename(path("/a"), path("/b")).unwrap();
}
