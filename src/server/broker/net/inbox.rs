//! Cutting what arrives into frames, within a bound on memory that holds over all connections.

use std::future::poll_fn;
use std::io;
use std::pin::pin;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use super::CloseReason;
use super::buffers::{LARGE, SMALL};
use crate::common::limits::{
    CONNECTION_BUFFER_BYTES, CONTROL_FRAME_BYTES_MAX, FRAME_BYTES_MAX, LARGE_FRAME_SHARE_BYTES,
    LARGE_FRAME_STALL, LARGE_FRAMES_BYTES,
};
use crate::common::wire::ApiKey;

const SIZE_BYTES: usize = 4;

/// A permit is a byte.
static LARGE_FRAMES: Semaphore = Semaphore::const_new(LARGE_FRAMES_BYTES);

#[derive(Default)]
pub struct Inbox(BytesMut);

impl Inbox {
    /// The frame at the front, if all of it is here.
    pub fn take_frame(&mut self, bytes_max: usize) -> Result<Option<Bytes>, CloseReason> {
        let is_here = |size: &usize| SIZE_BYTES + size <= self.0.len();
        let Some(size) = self.frame_size(bytes_max)?.filter(is_here) else { return Ok(None) };
        self.0.advance(SIZE_BYTES);
        Ok(Some(detach(self.0.split_to(size).freeze())))
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= CONNECTION_BUFFER_BYTES
    }

    /// Reads whatever has arrived, unless it is full. Returns false once the client has gone.
    pub async fn fill(&mut self, stream: &mut (impl AsyncRead + Unpin)) -> io::Result<bool> {
        let read = poll_fn(|context| {
            SMALL.supply(&mut self.0);
            let read = pin!(stream.read_buf(&mut self.0)).poll(context);
            if self.0.is_empty() {
                SMALL.release(&mut self.0);
            }
            read
        });
        Ok(read.await? > 0)
    }

    /// For a frame that has filled the buffer, so that a size that is merely claimed costs nothing.
    /// `None` if the client goes first.
    pub async fn take_large_frame(
        &mut self,
        stream: &mut (impl AsyncRead + Unpin),
        bytes_max: usize,
    ) -> Result<Option<Bytes>, CloseReason> {
        let Some(size) = self.frame_size(bytes_max)? else { return Ok(None) };
        let share = LARGE_FRAMES.acquire_many(size.min(LARGE_FRAME_SHARE_BYTES) as u32).await;
        let mut frame = LargeFrame { bytes: BytesMut::new(), _share: share.map_err(io::Error::other)? };
        LARGE.supply(&mut frame.bytes);
        frame.bytes.extend_from_slice(&self.0[SIZE_BYTES..]);
        SMALL.release(&mut self.0);
        while frame.bytes.len() < size {
            let missing = size - frame.bytes.len();
            if frame.bytes.len() == frame.bytes.capacity() {
                frame.bytes.reserve(missing.min(frame.bytes.len()));
            }
            let mut room = (&mut frame.bytes).limit(missing);
            if timeout(LARGE_FRAME_STALL, stream.read_buf(&mut room))
                .await
                .map_err(|_| CloseReason::Stalled)??
                == 0
            {
                return Ok(None);
            }
        }
        Ok(Some(detach(Bytes::from_owner(frame))))
    }

    /// The size that the frame at the front claims, once that has arrived.
    fn frame_size(&self, bytes_max: usize) -> Result<Option<usize>, CloseReason> {
        let Some((claimed, rest)) = self.0.split_first_chunk() else { return Ok(None) };
        let claimed = i32::from_be_bytes(*claimed);
        let limit =
            if may_be_produce(rest) { FRAME_BYTES_MAX } else { CONTROL_FRAME_BYTES_MAX }.min(bytes_max);
        match usize::try_from(claimed) {
            Ok(size) if size <= limit => Ok(Some(size)),
            _ => Err(CloseReason::FrameSize { claimed, limit }),
        }
    }
}

fn may_be_produce(frame: &[u8]) -> bool {
    frame.first_chunk().is_none_or(|key| i16::from_be_bytes(*key) == ApiKey::Produce as i16)
}

/// Records are written from where they arrived. Other requests may wait, or have parts that are kept,
/// and must not hold on to a whole buffer meanwhile.
fn detach(frame: Bytes) -> Bytes {
    if may_be_produce(&frame) { frame } else { Bytes::copy_from_slice(&frame) }
}

struct LargeFrame {
    bytes: BytesMut,
    _share: SemaphorePermit<'static>,
}

impl AsRef<[u8]> for LargeFrame {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for LargeFrame {
    fn drop(&mut self) {
        LARGE.release(&mut self.bytes);
    }
}
