//! A disk in memory, which can fill up, lose power, and stop at any step as a killed process does.
//! It also refuses what Windows refuses, so code that passes its tests needs no special case for Windows.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, IoSlice};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use super::disk::{Disk, DiskFile, Stat};
use super::windows_rules::{LINKS_MAX, OpenNames, denied};

pub struct MemoryDisk {
    files: Mutex<BTreeMap<PathBuf, Arc<Mutex<Content>>>>,
    dirs: Mutex<BTreeSet<PathBuf>>,
    /// Locked before `files` and `dirs`.
    open_names: Mutex<OpenNames>,
    room: Arc<AtomicUsize>,
    counts: Arc<Counts>,
    steps_left: AtomicUsize,
    /// The next file that is created, renamed or removed sets off a panic, as a bug would.
    pub will_panic: AtomicBool,
    pub is_read_only: Arc<AtomicBool>,
    clock: Arc<AtomicI64>,
    open_handles: Arc<()>,
    boots: AtomicUsize,
}

#[derive(Default)]
struct Counts {
    written_bytes: AtomicUsize,
    syncs: AtomicUsize,
}

#[derive(Default)]
struct Content {
    bytes: Vec<u8>,
    synced: usize,
    modified_ms: i64,
}

impl Content {
    /// Each change comes a millisecond after the one before.
    fn change(&mut self, clock: &AtomicI64) -> &mut Vec<u8> {
        self.modified_ms = clock.fetch_add(1, Relaxed);
        &mut self.bytes
    }
}

struct Handle {
    content: Arc<Mutex<Content>>,
    room: Arc<AtomicUsize>,
    counts: Arc<Counts>,
    clock: Arc<AtomicI64>,
    is_disk_read_only: Arc<AtomicBool>,
    was_opened_read_only: bool,
    _counted: Arc<()>,
    _name: Arc<()>,
}

impl MemoryDisk {
    pub fn new() -> Arc<Self> {
        let room = Arc::new(AtomicUsize::new(usize::MAX));
        Arc::new(Self {
            files: Mutex::default(),
            dirs: Mutex::default(),
            open_names: Mutex::default(),
            room,
            counts: Arc::default(),
            steps_left: usize::MAX.into(),
            will_panic: false.into(),
            is_read_only: Arc::default(),
            clock: Arc::new(1.into()),
            open_handles: Arc::default(),
            boots: 0.into(),
        })
    }

    /// Another disk with the same files, times and hard links.
    pub fn duplicate(&self) -> Arc<Self> {
        let (twin, mut copies) = (Self::new(), BTreeMap::new());
        for (path, content) in self.files.lock().iter() {
            let copy = || {
                let content = content.lock();
                Arc::new(Mutex::new(Content { bytes: content.bytes.clone(), ..*content }))
            };
            twin.files
                .lock()
                .insert(path.clone(), copies.entry(Arc::as_ptr(content)).or_insert_with(copy).clone());
        }
        twin.dirs.lock().clone_from(&self.dirs.lock());
        twin.clock.store(self.clock.load(Relaxed), Relaxed);
        twin.boots.store(self.boots.load(Relaxed), Relaxed);
        twin
    }

    /// A file with several names counts once.
    pub fn used_bytes(&self) -> usize {
        let files = self.files.lock();
        let sizes = files.values().map(|content| (Arc::as_ptr(content), content.lock().bytes.len()));
        BTreeMap::from_iter(sizes).values().sum()
    }

    /// Writes fail, part-way, once this many more bytes have been written.
    pub fn set_room(&self, bytes: usize) {
        self.room.store(bytes, Relaxed);
    }

    pub fn bytes_written_by(&self, work: impl FnOnce()) -> usize {
        let before = self.counts.written_bytes.load(Relaxed);
        work();
        self.counts.written_bytes.load(Relaxed) - before
    }

    /// Of files, so far.
    pub fn syncs(&self) -> usize {
        self.counts.syncs.load(Relaxed)
    }

    /// After this many more files have been created, renamed or removed, that fails.
    pub fn set_steps_left(&self, steps: usize) {
        self.steps_left.store(steps, Relaxed);
    }

    fn step(&self) -> io::Result<()> {
        assert!(!self.will_panic.swap(false, Relaxed), "a panic that the test asked for");
        check_writable(&self.is_read_only)?;
        let stepped = self.steps_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
        stepped.map(drop).map_err(|_| io::Error::other("the process is dead"))
    }

    /// For a new process. The files of the earlier one count as closed, even if the test still holds them.
    pub fn restarted(self: &Arc<Self>) -> Arc<Self> {
        *self.open_names.lock() = OpenNames::default();
        self.clone()
    }

    /// Each file keeps what was synced, and `keep` decides how much of the rest.
    pub fn lose_power(&self, mut keep: impl FnMut(usize) -> usize) {
        self.boots.fetch_add(1, Relaxed);
        for content in self.files.lock().values() {
            let mut content = content.lock();
            content.synced += keep(content.bytes.len() - content.synced);
            let kept = content.synced;
            content.bytes.truncate(kept);
        }
    }

    /// Like [`Self::lose_power`], but the disk has also stored later blocks without earlier ones.
    pub fn lose_power_unevenly(&self, random: &mut fastrand::Rng) {
        for content in self.files.lock().values() {
            let mut content = content.lock();
            let (synced, size) = (content.synced, content.bytes.len());
            let hole = random.usize(synced..=size);
            let hole = hole..if random.bool() { hole } else { random.usize(hole..=size) };
            content.bytes[hole].fill(0);
        }
        self.lose_power(|unsynced| if random.bool() { unsynced } else { random.usize(..=unsynced) });
    }

    /// As another program would.
    pub fn edit(&self, path: impl AsRef<Path>, change: impl FnOnce(&mut Vec<u8>)) {
        change(self.content(path.as_ref()).unwrap().lock().change(&self.clock));
    }

    /// As a failing disk would, which leaves the file's time alone.
    pub fn rot(&self, path: impl AsRef<Path>, change: impl FnOnce(&mut Vec<u8>)) {
        change(&mut self.content(path.as_ref()).unwrap().lock().bytes);
    }

    /// Every file whose name ends so, in order.
    pub fn find(&self, ending: &str) -> Vec<PathBuf> {
        self.files.lock().keys().filter(|path| path.to_str().unwrap().ends_with(ending)).cloned().collect()
    }

    pub fn open_handles(&self) -> usize {
        Arc::strong_count(&self.open_handles) - 1
    }

    fn content(&self, path: &Path) -> io::Result<Arc<Mutex<Content>>> {
        self.files.lock().get(path).cloned().ok_or_else(not_found)
    }
}

fn check_writable(is_read_only: &AtomicBool) -> io::Result<()> {
    if is_read_only.load(Relaxed) { Err(io::ErrorKind::ReadOnlyFilesystem.into()) } else { Ok(()) }
}

fn not_found() -> io::Error {
    io::ErrorKind::NotFound.into()
}

impl Disk for MemoryDisk {
    fn open(&self, path: &Path, create: bool) -> io::Result<Arc<dyn DiskFile>> {
        let mut open_names = self.open_names.lock();
        if create && self.dirs.lock().contains(path.parent().unwrap()) {
            self.step()?;
            if self.content(path).is_err() {
                open_names.check_closed(path)?;
            }
            self.files.lock().entry(path.into()).or_default();
        }
        let content = self.content(path)?;
        Ok(Arc::new(Handle {
            content,
            room: self.room.clone(),
            counts: self.counts.clone(),
            clock: self.clock.clone(),
            is_disk_read_only: self.is_read_only.clone(),
            was_opened_read_only: self.is_read_only.load(Relaxed),
            _counted: self.open_handles.clone(),
            _name: open_names.open(path),
        }))
    }

    fn stat(&self, path: &Path) -> io::Result<Stat> {
        let content = self.content(path)?;
        let content = content.lock();
        Ok(Stat { size_bytes: content.bytes.len() as u64, modified_ms: content.modified_ms })
    }

    fn truncate(&self, path: &Path, size_bytes: u64) -> io::Result<()> {
        check_writable(&self.is_read_only)?;
        let content = self.content(path)?;
        let mut content = content.lock();
        content.change(&self.clock).resize(size_bytes as usize, 0);
        content.synced = content.synced.min(size_bytes as usize);
        Ok(())
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        let (files, dirs) = (self.files.lock(), self.dirs.lock());
        let children = files.keys().chain(dirs.iter()).filter(|path| path.parent() == Some(dir));
        let names = children.map(|path| path.file_name().unwrap().to_str().unwrap().to_owned());
        dirs.contains(dir).then(|| names.collect()).ok_or_else(not_found)
    }

    fn create_dir_all(&self, dir: &Path) -> io::Result<()> {
        self.dirs.lock().extend(dir.ancestors().map(PathBuf::from));
        Ok(())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.step()?;
        let moved = |path: PathBuf| match path.strip_prefix(from) {
            Ok(rest) => to.join(rest).components().collect(),
            Err(_) => path,
        };
        let mut open_names = self.open_names.lock();
        let (mut files, mut dirs) = (self.files.lock(), self.dirs.lock());
        if !files.contains_key(from) && !dirs.contains(from) {
            return Err(not_found());
        }
        if dirs.contains(to) {
            return Err(denied(to, "is a folder"));
        }
        open_names.rename(from, to, dirs.contains(from))?;
        files.remove(to);
        *files =
            std::mem::take(&mut *files).into_iter().map(|(path, content)| (moved(path), content)).collect();
        *dirs = std::mem::take(&mut *dirs).into_iter().map(moved).collect();
        Ok(())
    }

    fn link(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.step()?;
        self.open_names.lock().check_closed(to)?;
        let content = self.content(from)?;
        // Its names, its handles and this copy each count once.
        if self.content(to).is_ok() || Arc::strong_count(&content) > LINKS_MAX {
            return Err(denied(to, "exists, or is one name too many"));
        }
        self.files.lock().insert(to.into(), content);
        Ok(())
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.step()?;
        let content = self.files.lock().remove(path).ok_or_else(not_found)?;
        let freed = content.lock().bytes.len();
        self.set_room(self.room.load(Relaxed).saturating_add(freed));
        Ok(())
    }

    fn remove_dir_all(&self, dir: &Path) -> io::Result<()> {
        self.step()?;
        let open_names = self.open_names.lock();
        if self.content(dir).is_ok() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        self.files.lock().retain(|path, _| !path.starts_with(dir));
        self.dirs.lock().retain(|path| !path.starts_with(dir) || open_names.check_closed(path).is_err());
        open_names.check_closed(dir)
    }

    fn sync_dir(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }

    fn boot_id(&self) -> String {
        self.boots.load(Relaxed).to_string()
    }
}

impl DiskFile for Handle {
    fn read_exact_at(&self, buffer: &mut [u8], position: u64) -> io::Result<()> {
        let content = self.content.lock();
        let bytes = content.bytes.get(position as usize..).and_then(|rest| rest.get(..buffer.len()));
        buffer.copy_from_slice(bytes.ok_or(io::ErrorKind::UnexpectedEof)?);
        Ok(())
    }

    fn append(&self, parts: &mut [IoSlice<'_>]) -> io::Result<()> {
        check_writable(&self.is_disk_read_only)?;
        if self.was_opened_read_only {
            return Err(io::Error::other("the file is not open for writing"));
        }
        for part in parts {
            let fitting = part.len().min(self.room.load(Relaxed));
            self.room.fetch_sub(fitting, Relaxed);
            self.counts.written_bytes.fetch_add(fitting, Relaxed);
            if fitting > 0 {
                self.content.lock().change(&self.clock).extend(&part[..fitting]);
            }
            if fitting < part.len() {
                return Err(io::ErrorKind::StorageFull.into());
            }
        }
        Ok(())
    }

    fn is_read_only(&self) -> bool {
        self.was_opened_read_only
    }

    fn size_bytes(&self) -> io::Result<u64> {
        Ok(self.content.lock().bytes.len() as u64)
    }

    fn sync(&self) -> io::Result<()> {
        let mut content = self.content.lock();
        content.synced = content.bytes.len();
        self.counts.syncs.fetch_add(1, Relaxed);
        Ok(())
    }
}
