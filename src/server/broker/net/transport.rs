//! What a connection runs over: a plain socket, or TLS.

use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use bytes::{Buf, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

use super::buffers::SMALL;
use crate::common::limits::CONNECTION_BUFFER_BYTES;

pub trait Transport: AsyncRead + AsyncWrite + Unpin {
    /// The socket, if a file's bytes may be sent to it as they are.
    fn bare_socket(&self) -> Option<&TcpStream>;
}

impl Transport for TcpStream {
    fn bare_socket(&self) -> Option<&TcpStream> {
        Some(self)
    }
}

impl Transport for SslStream<Batching> {
    fn bare_socket(&self) -> Option<&TcpStream> {
        None
    }
}

/// Buffers the socket under TLS, which would otherwise call the OS for each of its records of 16 KiB.
pub struct Batching {
    socket: TcpStream,
    incoming: BytesMut,
    outgoing: BytesMut,
}

impl Batching {
    pub fn new(socket: TcpStream) -> Self {
        Self { socket, incoming: BytesMut::new(), outgoing: BytesMut::new() }
    }

    fn poll_send(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.outgoing.is_empty() {
            match ready!(Pin::new(&mut self.socket).poll_write(context, &self.outgoing))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                sent => self.outgoing.advance(sent),
            }
        }
        SMALL.release(&mut self.outgoing);
        Poll::Ready(Ok(()))
    }
}

impl AsyncRead for Batching {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        out: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        // TLS writes by itself during a handshake, and goes on to read whether or not that has left.
        if !this.outgoing.is_empty() {
            let _ = this.poll_send(context)?;
        }
        let mut read = Poll::Ready(Ok(()));
        if this.incoming.is_empty() {
            SMALL.supply(&mut this.incoming);
            read = pin!(this.socket.read_buf(&mut this.incoming)).poll(context).map_ok(drop);
        }
        let given = this.incoming.len().min(out.remaining());
        out.put_slice(&this.incoming[..given]);
        this.incoming.advance(given);
        if this.incoming.is_empty() {
            SMALL.release(&mut this.incoming);
        }
        read
    }
}

impl AsyncWrite for Batching {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        if this.outgoing.len() >= CONNECTION_BUFFER_BYTES {
            ready!(this.poll_send(context))?;
        }
        SMALL.supply(&mut this.outgoing);
        let taken = bytes.len().min(CONNECTION_BUFFER_BYTES - this.outgoing.len());
        this.outgoing.extend_from_slice(&bytes[..taken]);
        Poll::Ready(Ok(taken))
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.get_mut().poll_send(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        ready!(this.poll_send(context))?;
        Pin::new(&mut this.socket).poll_shutdown(context)
    }
}
