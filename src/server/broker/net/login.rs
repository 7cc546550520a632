//! SASL PLAIN. Until it succeeds, nothing but ApiVersions and the handshake is served.

use bytes::{Bytes, BytesMut};

use super::connection::Connection;
use super::transport::Transport;
use super::{CloseReason, Reply};
use crate::common::limits::LOGIN_FRAME_BYTES_MAX;
use crate::common::wire::frame::RequestHeader;
use crate::common::wire::messages::{
    SaslAuthenticateRequestData, SaslAuthenticateResponseData, SaslHandshakeRequestData,
    SaslHandshakeResponseData,
};
use crate::common::wire::{ApiKey, ErrorCode, Message, text};
use crate::server::broker::api::{Answer, api_versions};
use crate::server::broker::{Broker, Login};

const MECHANISM: &str = "PLAIN";
/// Kafka's words come first, since clients and users search for them.
const REJECTED: &str = "Authentication failed: Invalid username or password. The user is an API key's first 16 \
                        characters and the password its last 32, or the user is \"token\" and the password \
                        the whole key. A revoked key does not work.";

impl<S: Transport> Connection<S> {
    /// `None` if the client left first.
    pub(super) async fn log_in(&mut self, broker: &Broker) -> Result<Option<Login>, CloseReason> {
        let outcome = self.negotiate(broker).await;
        if matches!(outcome, Err(CloseReason::Login(_))) {
            let _ = self.flush().await;
        }
        outcome
    }

    async fn negotiate(&mut self, broker: &Broker) -> Result<Option<Login>, CloseReason> {
        let mut handshake_done = false;
        while let Some(mut frame) = self.next_frame(LOGIN_FRAME_BYTES_MAX).await? {
            let header = RequestHeader::decode(&mut frame)?;
            match (header.key, header.version) {
                (ApiKey::ApiVersions, _) if !handshake_done => {
                    self.note_library(&header, &frame);
                    self.send(api_versions::before_login(&header)?).await?;
                }
                (ApiKey::SaslHandshake, 0..=1) if !handshake_done => {
                    self.sasl_handshake(&header, frame).await?;
                    if header.version == 0 {
                        return self.take_bare_token(broker).await;
                    }
                    handshake_done = true;
                }
                (ApiKey::SaslAuthenticate, 0..=2) if handshake_done => {
                    return self.authenticate(broker, &header, frame).await.map(Some);
                }
                (key, _) => {
                    return Err(CloseReason::Login(format!(
                        "the client sent {key:?} before logging in; this port needs security.protocol=SASL_SSL and \
                         sasl.mechanism=PLAIN"
                    )));
                }
            }
        }
        Ok(None)
    }

    async fn sasl_handshake(&mut self, header: &RequestHeader, mut body: Bytes) -> Result<(), CloseReason> {
        let asked = SaslHandshakeRequestData::decode(&mut body, header.version)?.mechanism;
        let is_offered = asked.as_str() == MECHANISM;
        let code = if is_offered { ErrorCode::None } else { ErrorCode::UnsupportedSaslMechanism };
        let response = SaslHandshakeResponseData {
            error_code: code.code(),
            mechanisms: vec![text(MECHANISM)],
            ..Default::default()
        };
        self.send(response.into_reply(header)?).await?;
        let refusal = || {
            CloseReason::Login("the client asked for another SASL mechanism; set sasl.mechanism=PLAIN".into())
        };
        is_offered.then_some(()).ok_or_else(refusal)
    }

    /// After a version 0 handshake the token has no header, and a failure has no answer.
    async fn take_bare_token(&mut self, broker: &Broker) -> Result<Option<Login>, CloseReason> {
        let Some(token) = self.next_frame(LOGIN_FRAME_BYTES_MAX).await? else { return Ok(None) };
        let login = verify(broker, &token).ok_or_else(rejected)?;
        self.send(Some(Reply { bytes: BytesMut::new(), splices: Vec::new() })).await?;
        Ok(Some(login))
    }

    async fn authenticate(
        &mut self,
        broker: &Broker,
        header: &RequestHeader,
        mut body: Bytes,
    ) -> Result<Login, CloseReason> {
        let login =
            verify(broker, &SaslAuthenticateRequestData::decode(&mut body, header.version)?.auth_bytes);
        let mut response = SaslAuthenticateResponseData::default();
        if login.is_none() {
            response.error_code = ErrorCode::SaslAuthenticationFailed.code();
            response.error_message = Some(text(REJECTED));
        }
        self.send(response.into_reply(header)?).await?;
        login.ok_or_else(rejected)
    }
}

/// The credentials are not logged, since users put passwords in the wrong field.
fn rejected() -> CloseReason {
    CloseReason::Login(
        "the client's user and password match no key; the key may be mistyped or revoked".into(),
    )
}

fn verify(broker: &Broker, token: &[u8]) -> Option<Login> {
    let [acts_as, user, password] = *str::from_utf8(token).ok()?.split('\0').collect::<Vec<_>>() else {
        return None;
    };
    (acts_as.is_empty() || acts_as == user).then(|| broker.log_in_as(user, password))?
}
