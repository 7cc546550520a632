//! One connection: requests are served one at a time, and answered in order.

use std::future::poll_fn;
use std::net::SocketAddr;
use std::pin::pin;
use std::task::Poll;

use bytes::Bytes;

use super::inbox::Inbox;
use super::login::LoginTerms;
use super::reply::Outbox;
use super::transport::Transport;
use super::{CloseReason, Reply, Session};
use crate::common::control::{self, CONSOLE_CLIENT_ID};
use crate::common::limits::FRAME_BYTES_MAX;
use crate::common::wire::frame::RequestHeader;
use crate::common::wire::messages::ApiVersionsRequestData;
use crate::common::wire::{ApiKey, Message};
use crate::server::broker::api::dispatch;

pub struct Connection<S> {
    stream: S,
    peer: SocketAddr,
    inbox: Inbox,
    outbox: Outbox,
    /// With its version, as ApiVersions gave them.
    library: Option<String>,
    /// `None` on a listener that needs no login.
    pub(super) login: Option<LoginTerms>,
}

impl<S: Transport> Connection<S> {
    pub fn new(stream: S, peer: SocketAddr) -> Self {
        Self { stream, peer, inbox: Inbox::default(), outbox: Outbox::default(), library: None, login: None }
    }

    pub async fn run(mut self, session: &Session) -> Result<(), CloseReason> {
        let outcome = tokio::select! {
            biased;
            () = session.ended() => Err(CloseReason::Ended),
            outcome = self.serve(session) => outcome,
        };
        // Requests ahead of a bad one were carried out, so their answers are still owed.
        if !matches!(outcome, Err(CloseReason::Transport(_) | CloseReason::Ended)) {
            let _ = self.flush().await;
        }
        outcome
    }

    async fn serve(&mut self, session: &Session) -> Result<(), CloseReason> {
        let mut registration = None;
        while let Some(mut frame) = self.next_frame(FRAME_BYTES_MAX).await? {
            let (size_bytes, header) = (frame.len(), RequestHeader::decode(&mut frame)?);
            let registration = registration.get_or_insert_with(|| {
                self.note_library(&header, &frame);
                let is_console =
                    session.principal.is_console() || header.client_id.as_str() == CONSOLE_CLIENT_ID;
                (!is_console).then(|| session.broker.clients.register(self.describe(session, &header)))
            });
            wait_while_hung(session).await;
            if let Some(terms) = self.login {
                if header.key == ApiKey::SaslHandshake {
                    Box::pin(self.log_in_again(session, terms, header, frame)).await?;
                    continue;
                }
                if terms.expires_ms.is_some_and(|expires_ms| session.broker.now_ms() > expires_ms) {
                    return Err(CloseReason::LoginExpired);
                }
            }
            // These only wait, perhaps for minutes. Any other is carried out even if its client has gone.
            let is_poll = matches!(
                header.key,
                ApiKey::Fetch | ApiKey::ShareFetch | ApiKey::JoinGroup | ApiKey::SyncGroup
            );
            let reply = self.answer(dispatch(session, self.peer.ip(), &header, frame), is_poll).await?;
            // It holds the request's memory, which a client that does not read must not keep.
            drop(header);
            wait_while_hung(session).await;
            if session.has_ended() {
                return Err(CloseReason::Ended);
            }
            if let Some(registration) = registration {
                registration.count(size_bytes, reply.as_ref().map_or(0, Reply::size_bytes));
            }
            self.send(reply).await?;
            // As in Kafka, the client learns of the wait at once, and is not listened to until it is over.
            if let Some(wait) = session.take_throttle() {
                let waiting = async {
                    tokio::time::sleep(wait).await;
                    Ok(None)
                };
                Box::pin(self.answer(waiting, true)).await?;
            }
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
            key: self.login.map(|_| session.principal.name().to_owned()),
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
        handling: impl Future<Output = Result<Option<Reply>, CloseReason>>,
        is_poll: bool,
    ) -> Result<Option<Reply>, CloseReason> {
        let mut handling = pin!(handling);
        if let Poll::Ready(answer) = poll_fn(|context| Poll::Ready(handling.as_mut().poll(context))).await {
            return answer;
        }
        let flushed = self.flush().await;
        if !is_poll {
            let answer = handling.await?;
            return Ok(flushed.map(|()| answer)?);
        }
        flushed?;
        loop {
            // Reading on is how a client that has gone is noticed during a long poll.
            tokio::select! {
                biased;
                answer = &mut handling => return answer,
                is_open = self.inbox.fill(&mut self.stream), if !self.inbox.is_full() => {
                    if !is_open? {
                        return Ok(None);
                    }
                }
            }
        }
    }

    /// `None` once the client has gone.
    pub(super) async fn next_frame(&mut self, bytes_max: usize) -> Result<Option<Bytes>, CloseReason> {
        loop {
            if let Some(frame) = self.inbox.take_frame(bytes_max)? {
                return Ok(Some(frame));
            }
            self.flush().await?;
            if self.inbox.is_full() {
                return self.inbox.take_large_frame(&mut self.stream, bytes_max).await;
            }
            if !self.inbox.fill(&mut self.stream).await? {
                return Ok(None);
            }
        }
    }
}

/// The console is answered even by a broker that hangs, so that the user can watch what the cluster does.
async fn wait_while_hung(session: &Session) {
    let nodes = &session.broker.nodes;
    if let Some(id) =
        session.node.filter(|id| nodes.conditions().hung.contains(*id) && !session.principal.is_console())
    {
        Box::pin(nodes.wait_while_hung(id)).await;
    }
}
