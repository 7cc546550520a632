//! Replies, and the buffer through which they reach the socket.

use std::io;

use bytes::{BufMut, BytesMut};
use tokio::io::{AsyncWrite, AsyncWriteExt};

use crate::limits::REPLY_BUFFER_BYTES;
use crate::storage::FileRange;
use crate::wire::frame::RequestHeader;

/// A response frame without its length. Records stay in their files until it is written.
pub struct Reply {
    pub bytes: BytesMut,
    /// File ranges, each with the position in `bytes` at which it belongs.
    pub splices: Vec<(usize, FileRange)>,
}

impl Reply {
    /// Starts the reply to a request.
    pub fn to(header: &RequestHeader) -> Self {
        let mut bytes = BytesMut::with_capacity(128);
        header.encode_response_header(&mut bytes);
        Self { bytes, splices: Vec::new() }
    }

    pub fn size_bytes(&self) -> usize {
        self.bytes.len() + self.splices.iter().map(|(_, range)| range.size_bytes).sum::<usize>()
    }
}

#[derive(Default)]
pub struct Outbox(Vec<u8>);

impl Outbox {
    /// Queues the reply, writing to `stream` whenever the buffer fills.
    pub async fn push(&mut self, reply: Reply, stream: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
        self.0.put_i32(reply.size_bytes() as i32);
        let mut copied = 0;
        for (position, mut range) in reply.splices {
            self.0.extend_from_slice(&reply.bytes[copied..position]);
            copied = position;
            while range.size_bytes > 0 {
                self.flush_if_full(stream).await?;
                let start = self.0.len();
                self.0.resize(REPLY_BUFFER_BYTES.min(start + range.size_bytes), 0);
                range.take_into(&mut self.0[start..])?;
            }
        }
        self.0.extend_from_slice(&reply.bytes[copied..]);
        self.flush_if_full(stream).await
    }

    async fn flush_if_full(&mut self, stream: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
        if self.0.len() >= REPLY_BUFFER_BYTES {
            self.flush(stream).await?;
        }
        Ok(())
    }

    pub async fn flush(&mut self, stream: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
        if !self.0.is_empty() {
            stream.write_all(&self.0).await?;
            self.0.clear();
            self.0.shrink_to(2 * REPLY_BUFFER_BYTES);
        }
        Ok(())
    }
}
