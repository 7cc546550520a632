//! Bytes of a segment, which a fetch reply carries in place of a copy.

use std::io;
use std::sync::Arc;

use super::files::LazyFile;

#[derive(Clone)]
pub struct FileRange {
    pub(super) file: Arc<LazyFile>,
    pub(super) position: u64,
    pub size_bytes: usize,
}

impl FileRange {
    /// Fills `buffer` from the front of the range, which shrinks by as much.
    pub fn take_into(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        assert!(buffer.len() <= self.size_bytes);
        self.file.read_exact_at(buffer, self.position)?;
        self.position += buffer.len() as u64;
        self.size_bytes -= buffer.len();
        Ok(())
    }
}

#[cfg(target_os = "linux")]
impl FileRange {
    /// Sends as much from the front as the socket takes. False if this file cannot be sent so.
    pub fn send_to(&mut self, socket: impl std::os::fd::AsFd) -> io::Result<bool> {
        use rustix::io::Errno;
        let handle = self.file.handle(false)?;
        let Some(file) = handle.as_os_file() else { return Ok(false) };
        match rustix::fs::sendfile(socket, file, Some(&mut self.position), self.size_bytes) {
            Ok(0) | Err(Errno::INVAL | Errno::NOSYS) => return Ok(false),
            Err(Errno::INTR) => {}
            sent => self.size_bytes -= sent?,
        }
        Ok(true)
    }

    /// Going by its last byte, which the OS reads last.
    pub fn is_in_memory(&self) -> bool {
        use rustix::io::{Errno, ReadWriteFlags, preadv2};
        let (handle, last) = (self.file.handle(false), self.position + self.size_bytes as u64 - 1);
        let Some(file) = handle.as_ref().ok().and_then(|handle| handle.as_os_file()) else { return true };
        preadv2(file, &mut [io::IoSliceMut::new(&mut [0])], last, ReadWriteFlags::NOWAIT) != Err(Errno::AGAIN)
    }
}

impl crate::common::wire::fetch_reply::RecordSource for FileRange {
    fn size_bytes(&self) -> usize {
        self.size_bytes
    }
}
