//! The file layer, behind traits so that tests can put a failing disk in its place.

use std::fs::{self, File, OpenOptions};
use std::io::{self, IoSlice, Write};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use crate::common::files::retry_while_busy;

pub trait Disk: Send + Sync {
    /// For reading and appending.
    fn open(&self, path: &Path, create: bool) -> io::Result<Arc<dyn DiskFile>>;
    fn stat(&self, path: &Path) -> io::Result<Stat>;
    fn truncate(&self, path: &Path, size_bytes: u64) -> io::Result<()>;
    /// The names in a folder, in no particular order.
    fn list(&self, dir: &Path) -> io::Result<Vec<String>>;
    fn create_dir_all(&self, dir: &Path) -> io::Result<()>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Gives the file a second name.
    fn link(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove_file(&self, path: &Path) -> io::Result<()>;
    fn remove_dir_all(&self, dir: &Path) -> io::Result<()>;
    /// Makes the folder's new, renamed and removed names durable.
    fn sync_dir(&self, dir: &Path) -> io::Result<()>;
    /// As long as this stays the same, nothing that was written has been lost, synced or not.
    fn boot_id(&self) -> String;
}

pub trait DiskFile: Send + Sync {
    fn read_exact_at(&self, buffer: &mut [u8], position: u64) -> io::Result<()>;
    /// A failure may leave some of the bytes written.
    fn append(&self, parts: &mut [IoSlice<'_>]) -> io::Result<()>;
    fn sync(&self) -> io::Result<()>;
    fn size_bytes(&self) -> io::Result<u64>;
    /// It was opened while the disk took no writes.
    fn is_read_only(&self) -> bool {
        false
    }
    /// For calls that the OS has to make on the file itself.
    #[cfg(target_os = "linux")]
    fn as_os_file(&self) -> Option<&File> {
        None
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Stat {
    pub size_bytes: u64,
    pub modified_ms: i64,
}

#[derive(Clone, Copy)]
pub struct OsDisk {
    /// False for data that is removed on exit, which has no need to wait for the disk.
    pub is_durable: bool,
}

struct OsFile {
    file: File,
    is_durable: bool,
    is_read_only: bool,
}

impl Disk for OsDisk {
    fn open(&self, path: &Path, create: bool) -> io::Result<Arc<dyn DiskFile>> {
        use io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
        let (file, is_read_only) = match OpenOptions::new().read(true).append(true).create(create).open(path)
        {
            // Reads go on from a disk that takes no more writes.
            Err(error) if !create && matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem) => {
                (File::open(path)?, true)
            }
            opened => (opened?, false),
        };
        Ok(Arc::new(OsFile { file, is_durable: self.is_durable, is_read_only }))
    }

    fn stat(&self, path: &Path) -> io::Result<Stat> {
        let metadata = fs::metadata(path)?;
        Ok(Stat {
            size_bytes: metadata.len(),
            modified_ms: crate::common::clock::epoch_ms(metadata.modified()?),
        })
    }

    fn truncate(&self, path: &Path, size_bytes: u64) -> io::Result<()> {
        OpenOptions::new().write(true).open(path)?.set_len(size_bytes)
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        // Systems differ in the error that they give for a file.
        let entries = fs::read_dir(dir)
            .map_err(|error| if dir.is_file() { io::ErrorKind::NotADirectory.into() } else { error });
        entries?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    fn create_dir_all(&self, dir: &Path) -> io::Result<()> {
        fs::create_dir_all(dir)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        retry_while_busy(|| fs::rename(from, to))
    }

    fn link(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::hard_link(from, to)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        retry_while_busy(|| fs::remove_file(path))
    }

    fn remove_dir_all(&self, dir: &Path) -> io::Result<()> {
        fs::remove_dir_all(dir)
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        // Windows cannot open a folder as a file, and journals names by itself.
        if cfg!(unix) && self.is_durable { File::open(dir)?.sync_all() } else { Ok(()) }
    }

    fn boot_id(&self) -> String {
        // Where the OS does not tell, each process counts as a boot of its own.
        static ID: LazyLock<String> = LazyLock::new(|| {
            let told = fs::read_to_string("/proc/sys/kernel/random/boot_id");
            told.map_or_else(|_| uuid::Uuid::new_v4().to_string(), |id| id.trim().to_owned())
        });
        ID.clone()
    }
}

impl DiskFile for OsFile {
    #[cfg(unix)]
    fn read_exact_at(&self, buffer: &mut [u8], position: u64) -> io::Result<()> {
        std::os::unix::fs::FileExt::read_exact_at(&self.file, buffer, position)
    }

    #[cfg(windows)]
    fn read_exact_at(&self, buffer: &mut [u8], position: u64) -> io::Result<()> {
        let mut filled = 0;
        while filled < buffer.len() {
            let at = position + filled as u64;
            match std::os::windows::fs::FileExt::seek_read(&self.file, &mut buffer[filled..], at)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                read => filled += read,
            }
        }
        Ok(())
    }

    fn append(&self, mut parts: &mut [IoSlice<'_>]) -> io::Result<()> {
        let mut file = &self.file;
        IoSlice::advance_slices(&mut parts, 0);
        while !parts.is_empty() {
            match file.write_vectored(parts) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => IoSlice::advance_slices(&mut parts, written),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        // Windows refuses to sync a file that is open only for reading.
        let can_sync = cfg!(unix) || !self.is_read_only;
        if self.is_durable && can_sync { self.file.sync_data() } else { Ok(()) }
    }

    fn size_bytes(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    #[cfg(target_os = "linux")]
    fn as_os_file(&self) -> Option<&File> {
        Some(&self.file)
    }
}
