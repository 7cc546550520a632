//! Hands out producer ids, none of them twice, even across a kill.

use std::io;
use std::ops::Range;
use std::path::PathBuf;

use parking_lot::Mutex;

use crate::server::storage::Files;

/// Ids are reserved on disk a block at a time; a restart skips the rest of the block.
const BLOCK: i64 = 1000;

pub struct ProducerIds {
    path: PathBuf,
    reserved: Mutex<Range<i64>>,
}

impl ProducerIds {
    pub fn open(files: &Files, path: PathBuf) -> io::Result<Self> {
        let next: i64 = files.read_json(&path)?.unwrap_or(0);
        Ok(Self { path, reserved: Mutex::new(next..next) })
    }

    pub fn next(&self, files: &Files) -> io::Result<i64> {
        let mut reserved = self.reserved.lock();
        if reserved.is_empty() {
            files.write_json(&self.path, &(reserved.end + BLOCK))?;
            reserved.end += BLOCK;
        }
        reserved.start += 1;
        Ok(reserved.start - 1)
    }
}
