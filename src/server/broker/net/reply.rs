//! Replies, and the buffer through which they reach the socket.

use std::io;

use bytes::BytesMut;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use super::buffers::SMALL;
use super::transport::Transport;
use crate::common::limits::{CONNECTION_BUFFER_BYTES, SEND_FILE_BYTES_MIN};
use crate::common::wire::frame::RequestHeader;
use crate::server::storage::FileRange;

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
pub struct Outbox {
    buffer: BytesMut,
    /// The transport may hold bytes that it has not sent.
    needs_flush: bool,
}

impl Outbox {
    /// Queues the reply, writing to `stream` whenever the buffer fills.
    pub async fn push(&mut self, reply: Reply, stream: &mut impl Transport) -> io::Result<()> {
        self.needs_flush = true;
        self.put(&(reply.size_bytes() as i32).to_be_bytes(), stream).await?;
        let mut copied = 0;
        for (position, mut range) in reply.splices {
            self.put(&reply.bytes[copied..position], stream).await?;
            copied = position;
            if let Some(socket) = stream.bare_socket().filter(|_| range.size_bytes >= SEND_FILE_BYTES_MIN) {
                send_file(&mut self.buffer, &mut range, socket).await?;
            }
            while range.size_bytes > 0 {
                let (room, start) = (self.make_room(stream).await?, self.buffer.len());
                self.buffer.resize(start + room.min(range.size_bytes), 0);
                range.take_into(&mut self.buffer[start..])?;
            }
        }
        self.put(&reply.bytes[copied..], stream).await
    }

    async fn put(&mut self, mut bytes: &[u8], stream: &mut impl Transport) -> io::Result<()> {
        while !bytes.is_empty() {
            let (now, later) = bytes.split_at(self.make_room(stream).await?.min(bytes.len()));
            self.buffer.extend_from_slice(now);
            bytes = later;
        }
        Ok(())
    }

    /// Returns how many bytes now fit.
    async fn make_room(&mut self, stream: &mut impl Transport) -> io::Result<usize> {
        if self.buffer.len() >= CONNECTION_BUFFER_BYTES {
            self.write_out(stream).await?;
        }
        SMALL.supply(&mut self.buffer);
        Ok(CONNECTION_BUFFER_BYTES - self.buffer.len())
    }

    async fn write_out(&mut self, stream: &mut impl Transport) -> io::Result<()> {
        stream.write_all(&self.buffer).await?;
        SMALL.release(&mut self.buffer);
        Ok(())
    }

    pub async fn flush(&mut self, stream: &mut impl Transport) -> io::Result<()> {
        if std::mem::take(&mut self.needs_flush) {
            self.write_out(stream).await?;
            stream.flush().await?;
        }
        Ok(())
    }
}

/// Sends `front`, then has the OS move the range by itself. What cannot be sent that way is left in them.
#[cfg(target_os = "linux")]
async fn send_file(front: &mut BytesMut, range: &mut FileRange, socket: &TcpStream) -> io::Result<()> {
    use bytes::Buf;
    use rustix::net::SendFlags;
    use tokio::io::Interest;

    while !front.is_empty() {
        // Held back for the records, or the client would be woken for the header alone.
        let send = || Ok(rustix::net::send(socket, front, SendFlags::MORE | SendFlags::NOSIGNAL)?);
        let sent = socket.async_io(Interest::WRITABLE, send).await?;
        front.advance(sent);
    }
    SMALL.release(front);
    let waits_for_disk = !range.is_in_memory();
    while range.size_bytes > 0 {
        let send = || {
            if waits_for_disk {
                tokio::task::block_in_place(|| range.send_to(socket))
            } else {
                range.send_to(socket)
            }
        };
        if !socket.async_io(Interest::WRITABLE, send).await? {
            break;
        }
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
async fn send_file(_: &mut BytesMut, _: &mut FileRange, _: &TcpStream) -> io::Result<()> {
    Ok(())
}
