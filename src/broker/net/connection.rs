//! One connection: requests are served one at a time, and answered in order.

use std::future::poll_fn;
use std::net::IpAddr;
use std::pin::pin;
use std::task::Poll;

use bytes::{Buf, Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};

use super::reply::Outbox;
use super::{Hangup, Reply, Session};
use crate::broker::api::dispatch;
use crate::limits::{CONTROL_FRAME_BYTES_MAX, FRAME_BYTES_MAX, KIB, MIB};
use crate::wire::ApiKey;
use crate::wire::frame::RequestHeader;

const READ_BYTES_MIN: usize = 4 * KIB;
/// The buffer grows by at most this much at a time, so that a frame's claimed size costs nothing.
const READ_BYTES_MAX: usize = MIB;

struct Connection<S> {
    stream: S,
    peer: IpAddr,
    inbox: BytesMut,
    outbox: Outbox,
}

pub async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    peer: IpAddr,
    session: &Session,
) -> Result<(), Hangup> {
    let mut connection = Connection { stream, peer, inbox: BytesMut::new(), outbox: Outbox::default() };
    let outcome = connection.serve(session).await;
    // Requests ahead of a bad one were carried out, so their answers are still owed.
    if !matches!(outcome, Err(Hangup::Transport(_))) {
        let _ = connection.outbox.flush(&mut connection.stream).await;
    }
    outcome
}

impl<S: AsyncRead + AsyncWrite + Unpin> Connection<S> {
    async fn serve(&mut self, session: &Session) -> Result<(), Hangup> {
        let mut presence = None;
        while let Some(mut frame) = self.next_frame().await? {
            let header = RequestHeader::decode(&mut frame)?;
            presence.get_or_insert_with(|| session.broker.clients.arrive(header.client_id.as_str()));
            if let Some(reply) = self.answer(dispatch(session, self.peer, &header, frame)).await? {
                self.outbox.push(reply, &mut self.stream).await?;
            }
        }
        Ok(())
    }

    /// Answers to requests that came together leave together, unless one of them has to wait.
    async fn answer(
        &mut self,
        handling: impl Future<Output = Result<Option<Reply>, Hangup>>,
    ) -> Result<Option<Reply>, Hangup> {
        let mut handling = pin!(handling);
        if let Poll::Ready(answer) = poll_fn(|context| Poll::Ready(handling.as_mut().poll(context))).await {
            return answer;
        }
        self.outbox.flush(&mut self.stream).await?;
        loop {
            // Reading on is how a client that has gone is noticed during a long poll.
            let may_read = self.inbox.len() < READ_BYTES_MAX;
            self.inbox.reserve(READ_BYTES_MIN);
            tokio::select! {
                biased;
                answer = &mut handling => return answer,
                read = self.stream.read_buf(&mut self.inbox), if may_read => {
                    if read? == 0 {
                        return Ok(None);
                    }
                }
            }
        }
    }

    async fn next_frame(&mut self) -> Result<Option<Bytes>, Hangup> {
        loop {
            let mut missing = 0;
            if let Some(size) = frame_size(&self.inbox)? {
                missing = (4 + size).saturating_sub(self.inbox.len());
                if missing == 0 {
                    self.inbox.advance(4);
                    return Ok(Some(self.inbox.split_to(size).freeze()));
                }
            }
            self.outbox.flush(&mut self.stream).await?;
            self.inbox.reserve(missing.min(READ_BYTES_MAX) + READ_BYTES_MIN);
            if self.inbox.is_empty() && self.inbox.capacity() > 4 * READ_BYTES_MAX {
                self.inbox = BytesMut::with_capacity(READ_BYTES_MIN);
            }
            if self.stream.read_buf(&mut self.inbox).await? == 0 {
                return Ok(None);
            }
        }
    }
}

/// The size that the frame at the front claims, once that has arrived.
fn frame_size(inbox: &[u8]) -> Result<Option<usize>, Hangup> {
    let Some((claimed, rest)) = inbox.split_first_chunk() else { return Ok(None) };
    let claimed = i32::from_be_bytes(*claimed);
    let limit = match rest.first_chunk().map(|key| i16::from_be_bytes(*key)) {
        Some(key) if key != ApiKey::Produce as i16 => CONTROL_FRAME_BYTES_MAX,
        _ => FRAME_BYTES_MAX,
    };
    match usize::try_from(claimed) {
        Ok(size) if size <= limit => Ok(Some(size)),
        _ => Err(Hangup::FrameSize(claimed.into())),
    }
}
