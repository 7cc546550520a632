//! Buffers that connections borrow only while they have bytes to hold, so that idle ones cost nothing.

use bytes::BytesMut;
use parking_lot::Mutex;

use crate::common::limits::{CONNECTION_BUFFER_BYTES, KIB, MIB, SPARE_BUFFERS_MAX};

pub static SMALL: Pool = Pool::new(CONNECTION_BUFFER_BYTES);
/// Clients keep a request within about a mebibyte unless they are told otherwise.
pub static LARGE: Pool = Pool::new(MIB + 16 * KIB);

pub struct Pool {
    size_bytes: usize,
    spare: Mutex<Vec<BytesMut>>,
}

impl Pool {
    const fn new(size_bytes: usize) -> Self {
        Self { size_bytes, spare: Mutex::new(Vec::new()) }
    }

    /// Gives `buffer` the pool's capacity, and keeps what it holds.
    pub fn supply(&self, buffer: &mut BytesMut) {
        if !buffer.try_reclaim(self.size_bytes.saturating_sub(buffer.len())) {
            let spare = self.spare.lock().pop();
            let mut roomy = spare.unwrap_or_else(|| BytesMut::with_capacity(self.size_bytes));
            roomy.extend_from_slice(buffer);
            *buffer = roomy;
        }
    }

    /// Leaves `buffer` empty, and without memory.
    pub fn release(&self, buffer: &mut BytesMut) {
        let mut buffer = std::mem::take(buffer);
        buffer.clear();
        if buffer.try_reclaim(self.size_bytes) && buffer.capacity() == self.size_bytes {
            let mut spare = self.spare.lock();
            if spare.len() < SPARE_BUFFERS_MAX {
                spare.push(buffer);
            }
        }
    }
}
