//! One connection: requests are served one at a time, and answered in order.

use std::future::poll_fn;
use std::net::SocketAddr;
use std::pin::pin;
use std::task::Poll;

use bytes::{Buf, Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};

use super::reply::Outbox;
use super::{Hangup, Principal, Reply, Session};
use crate::broker::api::dispatch;
use crate::control::{self, CONSOLE_CLIENT_ID};
use crate::limits::{CONTROL_FRAME_BYTES_MAX, FRAME_BYTES_MAX, KIB, MIB};
use crate::wire::frame::RequestHeader;
use crate::wire::messages::ApiVersionsRequestData;
use crate::wire::{ApiKey, Message};

const READ_BYTES_MIN: usize = 4 * KIB;
/// The buffer grows by at most this much at a time, so that a frame's claimed size costs nothing.
const READ_BYTES_MAX: usize = MIB;

pub struct Connection<S> {
    stream: S,
    peer: SocketAddr,
    inbox: BytesMut,
    outbox: Outbox,
    /// With its version, as ApiVersions gave them.
    library: Option<String>,
}

impl<S: AsyncRead + AsyncWrite + Unpin> Connection<S> {
    pub fn new(stream: S, peer: SocketAddr) -> Self {
        Self { stream, peer, inbox: BytesMut::new(), outbox: Outbox::default(), library: None }
    }

    pub async fn run(mut self, session: &Session) -> Result<(), Hangup> {
        let outcome = tokio::select! {
            biased;
            () = session.ended() => Err(Hangup::Ended),
            outcome = self.serve(session) => outcome,
        };
        // Requests ahead of a bad one were carried out, so their answers are still owed.
        if !matches!(outcome, Err(Hangup::Transport(_) | Hangup::Ended)) {
            let _ = self.flush().await;
        }
        outcome
    }

    async fn serve(&mut self, session: &Session) -> Result<(), Hangup> {
        let mut presence = None;
        while let Some(mut frame) = self.next_frame(FRAME_BYTES_MAX).await? {
            let (size_bytes, header) = (frame.len(), RequestHeader::decode(&mut frame)?);
            let presence = presence.get_or_insert_with(|| {
                self.note_library(&header, &frame);
                let is_console = matches!(session.principal, Principal::Console)
                    || header.client_id.as_str() == CONSOLE_CLIENT_ID;
                (!is_console).then(|| session.broker.clients.arrive(self.describe(session, &header)))
            });
            let reply = self.answer(dispatch(session, self.peer.ip(), &header, frame)).await?;
            if session.has_ended() {
                return Err(Hangup::Ended);
            }
            presence
                .iter()
                .for_each(|presence| presence.count(size_bytes, reply.as_ref().map_or(0, Reply::size_bytes)));
            self.send(reply).await?;
        }
        Ok(())
    }

    pub(super) fn note_library(&mut self, header: &RequestHeader, body: &Bytes) {
        if header.key == ApiKey::ApiVersions
            && let Ok(said) = ApiVersionsRequestData::decode(&mut body.clone(), header.version)
            && !said.client_software_name.is_empty()
        {
            self.library = Some(format!("{} {}", said.client_software_name, said.client_software_version));
        }
    }

    fn describe(&mut self, session: &Session, header: &RequestHeader) -> control::Connection {
        control::Connection {
            client_id: header.client_id.to_string(),
            library: self.library.take(),
            space: session.space.name.clone(),
            key: session.principal.key_id().map(str::to_owned),
            address: self.peer.to_string(),
            ..Default::default()
        }
    }

    /// It leaves with the next flush, at the latest before the next read.
    pub(super) async fn send(&mut self, reply: Option<Reply>) -> std::io::Result<()> {
        match reply {
            Some(reply) => self.outbox.push(reply, &mut self.stream).await,
            None => Ok(()),
        }
    }

    pub(super) async fn flush(&mut self) -> std::io::Result<()> {
        self.outbox.flush(&mut self.stream).await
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

    pub(super) async fn next_frame(&mut self, bytes_max: usize) -> Result<Option<Bytes>, Hangup> {
        loop {
            let mut missing = 0;
            if let Some(size) = frame_size(&self.inbox, bytes_max)? {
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
fn frame_size(inbox: &[u8], bytes_max: usize) -> Result<Option<usize>, Hangup> {
    let Some((claimed, rest)) = inbox.split_first_chunk() else { return Ok(None) };
    let claimed = i32::from_be_bytes(*claimed);
    let limit = match rest.first_chunk().map(|key| i16::from_be_bytes(*key)) {
        Some(key) if key != ApiKey::Produce as i16 => CONTROL_FRAME_BYTES_MAX,
        _ => FRAME_BYTES_MAX,
    };
    match usize::try_from(claimed) {
        Ok(size) if size <= limit.min(bytes_max) => Ok(Some(size)),
        _ => Err(Hangup::FrameSize(claimed.into())),
    }
}
