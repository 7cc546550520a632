//! SASL PLAIN. Until it succeeds, nothing but ApiVersions and the handshake is served.

use bytes::{Bytes, BytesMut};

use super::connection::Connection;
use super::transport::Transport;
use super::{Hangup, Reply};
use crate::broker::api::{Answer, api_versions};
use crate::broker::{Broker, Login};
use crate::limits::LOGIN_FRAME_BYTES_MAX;
use crate::wire::frame::RequestHeader;
use crate::wire::messages::{
    SaslAuthenticateRequestData, SaslAuthenticateResponseData, SaslHandshakeRequestData,
    SaslHandshakeResponseData,
};
use crate::wire::{ApiKey, ErrorCode, Message, text};

const MECHANISM: &str = "PLAIN";
/// Kafka's words come first, since clients and people search for them.
const REJECTED: &str = "Authentication failed: Invalid username or password. The user is an API key's first 16 \
                        characters and the password its last 32, or the user is \"token\" and the password \
                        the whole key. A revoked key does not work.";

impl<S: Transport> Connection<S> {
    /// `None` if the client left first.
    pub(super) async fn log_in(&mut self, broker: &Broker) -> Result<Option<Login>, Hangup> {
        let outcome = self.negotiate(broker).await;
        if matches!(outcome, Err(Hangup::Login(_))) {
            let _ = self.flush().await;
        }
        outcome
    }

    async fn negotiate(&mut self, broker: &Broker) -> Result<Option<Login>, Hangup> {
        let mut has_shaken_hands = false;
        while let Some(mut frame) = self.next_frame(LOGIN_FRAME_BYTES_MAX).await? {
            let header = RequestHeader::decode(&mut frame)?;
            match (header.key, header.version) {
                (ApiKey::ApiVersions, _) if !has_shaken_hands => {
                    self.note_library(&header, &frame);
                    self.send(api_versions::before_login(&header)?).await?;
                }
                (ApiKey::SaslHandshake, 0..=1) if !has_shaken_hands => {
                    self.shake_hands(&header, frame).await?;
                    if header.version == 0 {
                        return self.take_bare_token(broker).await;
                    }
                    has_shaken_hands = true;
                }
                (ApiKey::SaslAuthenticate, 0..=2) if has_shaken_hands => {
                    return self.authenticate(broker, &header, frame).await.map(Some);
                }
                (key, _) => {
                    return Err(Hangup::Login(format!(
                        "it sent {key:?} before logging in; this port needs security.protocol=SASL_SSL and \
                         sasl.mechanism=PLAIN"
                    )));
                }
            }
        }
        Ok(None)
    }

    async fn shake_hands(&mut self, header: &RequestHeader, mut body: Bytes) -> Result<(), Hangup> {
        let asked = SaslHandshakeRequestData::decode(&mut body, header.version)?.mechanism;
        let is_offered = asked.as_str() == MECHANISM;
        let code = if is_offered { ErrorCode::None } else { ErrorCode::UnsupportedSaslMechanism };
        let response = SaslHandshakeResponseData {
            error_code: code.code(),
            mechanisms: vec![text(MECHANISM)],
            ..Default::default()
        };
        self.send(response.into_reply(header)?).await?;
        let refusal =
            || Hangup::Login("it asked for another SASL mechanism; set sasl.mechanism=PLAIN".into());
        is_offered.then_some(()).ok_or_else(refusal)
    }

    /// After a version 0 handshake the token has no header, and a failure has no answer.
    async fn take_bare_token(&mut self, broker: &Broker) -> Result<Option<Login>, Hangup> {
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
    ) -> Result<Login, Hangup> {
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

/// What was sent is not repeated: people put passwords in the wrong field.
fn rejected() -> Hangup {
    Hangup::Login("its user and password match no key; the key may be mistyped or revoked".into())
}

fn verify(broker: &Broker, token: &[u8]) -> Option<Login> {
    let [acts_as, user, password] = *str::from_utf8(token).ok()?.split('\0').collect::<Vec<_>>() else {
        return None;
    };
    (acts_as.is_empty() || acts_as == user).then(|| broker.log_in_as(user, password))?
}
