//! SASL PLAIN and SCRAM. Until a login succeeds, nothing but ApiVersions and the handshake is served.

use bytes::Bytes;
use tokio::time::timeout;

use super::connection::Connection;
use super::transport::Transport;
use super::{CloseReason, Reply, Session};
use crate::common::limits::{LOGIN_FRAME_BYTES_MAX, LOGIN_TIMEOUT};
use crate::common::wire::frame::RequestHeader;
use crate::common::wire::messages::{
    SaslAuthenticateRequestData, SaslAuthenticateResponseData, SaslHandshakeRequestData,
    SaslHandshakeResponseData,
};
use crate::common::wire::{ApiKey, ErrorCode, Message, text};
use crate::server::broker::access::{Challenge, Mechanism};
use crate::server::broker::api::{Answer, api_versions};
use crate::server::broker::{Broker, Login};

const PLAIN: &str = "PLAIN";
/// Kafka's words come first in both, since clients and users search for them.
const KEY_REJECTED: &str = "Authentication failed: Invalid username or password. The user is an API key's first 16 \
                            characters and the password its last 32, or the user is \"token\" and the password \
                            the whole key. A revoked key does not work.";
const USER_REJECTED: &str = "Authentication failed during authentication due to invalid credentials. The user needs \
                             a SCRAM credential for this mechanism. An API key works only with PLAIN.";

#[derive(Clone, Copy)]
pub(super) struct LoginTerms {
    /// `None` is PLAIN.
    scram: Option<Mechanism>,
    pub expires_ms: Option<i64>,
}

/// The server's side of one login.
struct Exchange<'a> {
    broker: &'a Broker,
    scram: Option<Mechanism>,
    challenge: Option<Challenge>,
    /// Who has logged in on this connection before.
    earlier: Option<&'a Session>,
}

impl Exchange<'_> {
    /// The answer to a message of the client, and the login if that was the last one. `None` rejects the client.
    fn step(&mut self, token: &[u8]) -> Option<(String, Option<Login>)> {
        let token = str::from_utf8(token).ok()?;
        let (login, answer) = match (self.scram, self.challenge.take()) {
            (None, _) => {
                let [acts_as, user, password] = *token.split('\0').collect::<Vec<_>>() else { return None };
                (
                    (acts_as.is_empty() || acts_as == user)
                        .then(|| self.broker.log_in_as(user, password))??,
                    String::new(),
                )
            }
            (Some(mechanism), None) => {
                return Some((
                    self.challenge.insert(self.broker.challenge(mechanism, token)?).message.clone(),
                    None,
                ));
            }
            (Some(_), Some(challenge)) => challenge.verify(token)?,
        };
        let is_same = |earlier: &Session| {
            (earlier.space.id, earlier.principal.name()) == (login.space.id, login.principal.name())
        };
        self.earlier.is_none_or(is_same).then_some((answer, Some(login)))
    }

    /// The credentials are not logged, since users put passwords in the wrong field.
    fn rejection(&self) -> CloseReason {
        CloseReason::Login(match self.scram {
            None => {
                "the client's user and password match no key; the key may be mistyped or revoked".to_owned()
            }
            Some(mechanism) => {
                format!("the client's user and password match no {} credential", mechanism.name())
            }
        })
    }
}

impl<S: Transport> Connection<S> {
    /// `None` if the client left first.
    pub(super) async fn log_in(&mut self, broker: &Broker) -> Result<Option<Login>, CloseReason> {
        let outcome = self.negotiate(broker).await;
        if matches!(outcome, Err(CloseReason::Login(_))) {
            let _ = self.flush().await;
        }
        outcome
    }

    /// Re-authentication (KIP-368), which may change neither the mechanism nor who is logged in.
    pub(super) async fn log_in_again(
        &mut self,
        session: &Session,
        terms: LoginTerms,
        header: RequestHeader,
        body: Bytes,
    ) -> Result<(), CloseReason> {
        let scram = self.sasl_handshake(&header, body).await?;
        if scram != terms.scram {
            return Err(CloseReason::Login(
                "the client logged in again with another SASL mechanism".to_owned(),
            ));
        }
        let exchange = Exchange { broker: &session.broker, scram, challenge: None, earlier: Some(session) };
        let outcome = timeout(LOGIN_TIMEOUT, self.authenticate(exchange, header.version)).await;
        outcome.map_err(|_| CloseReason::LoginExpired)?.map(drop)
    }

    async fn negotiate(&mut self, broker: &Broker) -> Result<Option<Login>, CloseReason> {
        while let Some(mut frame) = self.next_frame(LOGIN_FRAME_BYTES_MAX).await? {
            let header = RequestHeader::decode(&mut frame)?;
            match (header.key, header.version) {
                (ApiKey::ApiVersions, _) => {
                    self.note_library(&header, &frame);
                    self.send(api_versions::before_login(&header)?).await?;
                }
                (ApiKey::SaslHandshake, 0..=1) => {
                    let scram = self.sasl_handshake(&header, frame).await?;
                    return self
                        .authenticate(
                            Exchange { broker, scram, challenge: None, earlier: None },
                            header.version,
                        )
                        .await;
                }
                (key, _) => return Err(too_early(key)),
            }
        }
        Ok(None)
    }

    async fn sasl_handshake(
        &mut self,
        header: &RequestHeader,
        mut body: Bytes,
    ) -> Result<Option<Mechanism>, CloseReason> {
        let asked = SaslHandshakeRequestData::decode(&mut body, header.version)?.mechanism;
        let scram = Mechanism::ALL.into_iter().find(|mechanism| mechanism.name() == asked.as_str());
        let is_offered = scram.is_some() || asked.as_str() == PLAIN;
        let code = if is_offered { ErrorCode::None } else { ErrorCode::UnsupportedSaslMechanism };
        let response = SaslHandshakeResponseData {
            error_code: code.code(),
            mechanisms: [PLAIN].into_iter().chain(Mechanism::ALL.map(Mechanism::name)).map(text).collect(),
            ..Default::default()
        };
        self.send(response.into_reply(header)?).await?;
        let advice = "the client asked for another SASL mechanism; set sasl.mechanism=PLAIN for an API key, or \
                      SCRAM-SHA-256 or SCRAM-SHA-512 for a user";
        is_offered.then_some(scram).ok_or_else(|| CloseReason::Login(advice.to_owned()))
    }

    /// After a version 0 handshake the tokens have no header, and a failure has no answer.
    async fn authenticate(
        &mut self,
        mut exchange: Exchange<'_>,
        handshake_version: i16,
    ) -> Result<Option<Login>, CloseReason> {
        while let Some(mut frame) = self.next_frame(LOGIN_FRAME_BYTES_MAX).await? {
            let header = (handshake_version > 0).then(|| RequestHeader::decode(&mut frame)).transpose()?;
            let token = match &header {
                None => frame,
                Some(RequestHeader { key: ApiKey::SaslAuthenticate, version: version @ 0..=2, .. }) => {
                    SaslAuthenticateRequestData::decode(&mut frame, *version)?.auth_bytes
                }
                Some(other) => return Err(too_early(other.key)),
            };
            let mut response = SaslAuthenticateResponseData::default();
            let Some((answer, login)) = exchange.step(&token) else {
                response.error_code = ErrorCode::SaslAuthenticationFailed.code();
                response.error_message =
                    Some(text(if exchange.scram.is_some() { USER_REJECTED } else { KEY_REJECTED }));
                self.send(header.map_or(Ok(None), |header| response.into_reply(&header))?).await?;
                return Err(exchange.rejection());
            };
            if let Some(login) = login.as_ref().filter(|login| !login.principal.is_console()) {
                response.session_lifetime_ms = login.space.layers().get("connections.max.reauth.ms");
            }
            let lifetime_ms = Some(response.session_lifetime_ms).filter(|ms| *ms > 0);
            let reply = match header {
                Some(header) => response.with_auth_bytes(answer.into()).into_reply(&header)?,
                None => Some(Reply { bytes: answer.as_bytes().into(), splices: Vec::new() }),
            };
            self.send(reply).await?;
            if login.is_some() {
                let expires_ms = lifetime_ms.map(|ms| exchange.broker.now_ms().saturating_add(ms));
                self.login = Some(LoginTerms { scram: exchange.scram, expires_ms });
                return Ok(login);
            }
        }
        Ok(None)
    }
}

fn too_early(key: ApiKey) -> CloseReason {
    CloseReason::Login(format!(
        "the client sent {key:?} before logging in; this port needs security.protocol=SASL_SSL and \
         sasl.mechanism=PLAIN"
    ))
}
