//! Walks the batches of a segment file through a read-ahead buffer.

use std::io;
use std::sync::Arc;

use super::files::LazyFile;
use crate::common::limits::KIB;
use crate::common::wire::batch::{Batch, BatchError, BatchHeader, HEADER_BYTES};

/// Covers the gap between two index entries, at the default interval, in one read.
pub const LOOKUP_READ_AHEAD: usize = 5 * KIB;
pub const SCAN_READ_AHEAD: usize = 256 * KIB;

pub struct Cursor {
    file: Arc<LazyFile>,
    pub position: u64,
    end: u64,
    read_ahead: usize,
    buffer: Vec<u8>,
    buffer_position: u64,
}

impl Cursor {
    pub fn new(file: Arc<LazyFile>, position: u64, end: u64, read_ahead: usize) -> Self {
        Self { file, position, end, read_ahead, buffer: Vec::new(), buffer_position: position }
    }

    /// The header at the cursor, or `None` at the end. Damage is an `InvalidData` error.
    pub fn header(&mut self) -> io::Result<Option<BatchHeader>> {
        if self.position >= self.end {
            return Ok(None);
        }
        let header =
            BatchHeader::parse(self.peek(HEADER_BYTES)?).map_err(|error| suspect(&self.file, error))?;
        if header.size_bytes as u64 > self.end - self.position {
            return Err(suspect(&self.file, BatchError::Truncated));
        }
        Ok(Some(header))
    }

    /// The batch whose header was just read, with its checksum verified.
    pub fn batch(&mut self, header: &BatchHeader) -> io::Result<Batch<'_>> {
        let file = self.file.clone();
        Batch::parse(self.peek(header.size_bytes)?).map_err(|error| suspect(&file, error))
    }

    pub fn skip(&mut self, header: &BatchHeader) {
        self.position += header.size_bytes as u64;
    }

    /// Moves on to the next place at which a batch could start, or to the end.
    pub fn skip_damage(&mut self) -> io::Result<()> {
        self.position += 1;
        while self.position + HEADER_BYTES as u64 <= self.end {
            if BatchHeader::parse(self.peek(HEADER_BYTES)?).is_ok() {
                return Ok(());
            }
            self.position += 1;
        }
        self.position = self.end;
        Ok(())
    }

    /// The header that follows the one just read, unless the file ends or is damaged there.
    pub fn header_after(&self, header: &BatchHeader) -> io::Result<Option<BatchHeader>> {
        let (position, mut bytes) = (self.position + header.size_bytes as u64, [0; HEADER_BYTES]);
        if position + HEADER_BYTES as u64 > self.end {
            return Ok(None);
        }
        self.file.read_exact_at(&mut bytes, position)?;
        Ok(BatchHeader::parse(&bytes).ok())
    }

    pub fn damage(&self, cause: &str) -> io::Error {
        suspect(&self.file, cause)
    }

    fn peek(&mut self, wanted: usize) -> io::Result<&[u8]> {
        let available = self.end.saturating_sub(self.position);
        if wanted as u64 > available {
            return Err(suspect(&self.file, BatchError::Truncated));
        }
        if self.position + wanted as u64 > self.buffer_position + self.buffer.len() as u64 {
            self.buffer.resize(available.min(wanted.max(self.read_ahead) as u64) as usize, 0);
            self.buffer_position = self.position;
            self.file.read_exact_at(&mut self.buffer, self.position).inspect_err(|_| self.buffer.clear())?;
        }
        Ok(&self.buffer[(self.position - self.buffer_position) as usize..][..wanted])
    }
}

/// Marks the file for repair.
pub fn suspect(file: &LazyFile, error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> io::Error {
    file.set_suspect(true);
    damage(error)
}

pub fn is_damage(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::InvalidData
}

pub fn damage(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, error)
}
