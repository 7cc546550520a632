//! A Kafka client inside the broker's process. Its requests take the path that a socket's do, so
//! whatever is built on it meets the same rules, faults and traffic view.

use std::net::IpAddr;

use bytes::{Bytes, BytesMut};

use super::Refusal;
use super::api::dispatch;
use super::net::{CloseReason, Reply, Session};
use crate::common::wire::frame::RequestHeader;
use crate::common::wire::{ErrorCode, KafkaString, Request};

#[derive(Clone)]
pub struct LocalClient {
    pub session: Session,
    /// The address of the program on whose behalf it asks.
    pub peer: IpAddr,
    pub client_id: KafkaString,
}

impl LocalClient {
    /// Fails where a socket would have been closed.
    pub async fn call<R: Request>(&self, version: i16, request: &R) -> Result<R::Response, Refusal> {
        self.exchange(version, request).await.map_err(|reason| {
            Refusal::new(ErrorCode::NetworkException, format!("The broker dropped the request: {reason}."))
        })
    }

    async fn exchange<R: Request>(&self, version: i16, request: &R) -> Result<R::Response, CloseReason> {
        let header =
            RequestHeader { key: R::KEY, version, correlation_id: 0, client_id: self.client_id.clone() };
        let mut body = BytesMut::new();
        request.encode(&mut body, version)?;
        Ok(header.decode_response(self.answer(&header, body.freeze()).await?)?)
    }

    /// The response's frame, without its length.
    pub async fn answer(&self, header: &RequestHeader, body: Bytes) -> Result<Bytes, CloseReason> {
        let reply = dispatch(&self.session, self.peer, header, body).await?;
        if let Some(wait) = self.session.take_throttle() {
            tokio::time::sleep(wait).await;
        }
        Ok(flatten(reply.ok_or_else(|| std::io::Error::other("the request got no response"))?)?)
    }
}

/// Reads the reply's file ranges into their places.
fn flatten(reply: Reply) -> std::io::Result<Bytes> {
    if reply.splices.is_empty() {
        return Ok(reply.bytes.freeze());
    }
    let (mut frame, mut copied) = (Vec::new(), 0);
    for (position, mut range) in reply.splices {
        frame.extend_from_slice(&reply.bytes[copied..position]);
        copied = position;
        let start = frame.len();
        frame.resize(start + range.size_bytes, 0);
        range.take_into(&mut frame[start..])?;
    }
    frame.extend_from_slice(&reply.bytes[copied..]);
    Ok(frame.into())
}

impl Session {
    /// For a change to the space's folder that is no Kafka request. It takes its turn with snapshots,
    /// restores and the space's deletion, and is `None` once the space is gone.
    pub fn change_folder<T>(&self, change: impl FnOnce() -> T) -> Option<T> {
        let _turn = self.broker.admin.lock();
        (!self.space.is_closed()).then(change)
    }
}
