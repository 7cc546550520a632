//! What a request must pass before any route sees it.

use std::future::poll_fn;
use std::net::IpAddr;
use std::pin::Pin;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;

use super::Gateway;
use super::error::{ApiError, Dialect};
use crate::common::limits::MIB;
use crate::common::wire::ErrorCode;
use crate::server::broker::{Login, Refusal};

const HOW_TO_LOG_IN: &str = "Send an API key in X-Auth-Token, as a Bearer token, or by Basic authentication with \
                             the user token. `hubdeck key create` makes one.";

/// Refuses what a web page can send, and returns the Host.
pub fn check_sender(headers: &HeaderMap, host_names: &[String]) -> Result<Authority, ApiError> {
    // A page's image or link has no Origin. An address that the user typed has the site `none`.
    if headers.contains_key(header::ORIGIN)
        || headers.get("sec-fetch-site").is_some_and(|site| site != "none")
    {
        return Err(ApiError::new(403, "Web pages may not use the sandbox. Call it from a program."));
    }
    let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let host = host.filter(|host| !host.as_str().contains('@'));
    let host = host.ok_or_else(|| ApiError::new(400, "The request has no valid Host header."))?;
    // After DNS rebinding, a page's requests carry its own name. No one can rebind an address.
    let name = host.host().trim_matches(['[', ']']).trim_end_matches('.');
    let mut known = host_names.iter().map(String::as_str).chain(["localhost"]);
    if name.parse::<IpAddr>().is_ok() || known.any(|known| known.eq_ignore_ascii_case(name)) {
        return Ok(host);
    }
    let message = format!(
        "The sandbox does not accept the host name {name}. Use its IP address, or start it with --advertise {name}."
    );
    Err(ApiError::new(403, message))
}

impl Gateway {
    pub(super) fn identify(&self, headers: &HeaderMap, dialect: Dialect) -> Result<Login, ApiError> {
        match self.log_in(headers) {
            None if dialect == Dialect::Registry => Ok(self.broker.anonymous()),
            None => Err(ApiError::new(401, format!("Unauthorized. {HOW_TO_LOG_IN}"))),
            Some(login) => login.ok_or_else(|| {
                // Confluent's clients expect 401 for this, and Message Hub's 403.
                let code = if dialect == Dialect::Registry { 401 } else { 403 };
                ApiError::new(code, format!("Unauthorized: the key is unknown or revoked. {HOW_TO_LOG_IN}"))
            }),
        }
    }

    /// The restart and the rate limit, neither of which the registry has.
    pub(super) fn check_service(&self, login: &Login, dialect: Dialect) -> Result<(), ApiError> {
        if dialect == Dialect::Registry {
            return Ok(());
        }
        let (state, rules) = (self.spaces.state_of(&login.space), login.space.rules());
        if matches!(dialect, Dialect::Rest(_)) {
            state.check_running(&rules, self.broker.now_ms())?;
        }
        if let Some(key_id) = login.principal.key_id() {
            state.check_rate(&rules, key_id).inspect_err(|_| {
                let reason =
                    "A key sent more requests a second than the plan allows. Wait as Retry-After says.";
                let refusal = Refusal::new(ErrorCode::ThrottlingQuotaExceeded, reason);
                login.space.report_refusal("an HTTP request", &refusal, true, self.broker.now_ms());
            })?;
        }
        if self.broker.rest_fault(login) {
            Err(ApiError::too_many_requests(Duration::from_secs(1)))
        } else {
            Ok(())
        }
    }

    /// The outer `None` is a request with no credentials.
    fn log_in(&self, headers: &HeaderMap) -> Option<Option<Login>> {
        if let Some(key) = headers.get("x-auth-token") {
            return Some(key.to_str().ok().and_then(|key| self.broker.log_in(key)));
        }
        let authorization = headers.get(header::AUTHORIZATION)?.to_str().unwrap_or_default();
        let (scheme, credentials) = authorization.split_once(' ').unwrap_or_default();
        Some(match scheme.to_ascii_lowercase().as_str() {
            "bearer" => self.broker.log_in(credentials.trim()),
            "basic" => {
                let pair = BASE64_STANDARD.decode(credentials.trim()).unwrap_or_default();
                let pair = str::from_utf8(&pair).ok().and_then(|pair| pair.split_once(':'));
                pair.and_then(|(user, password)| self.broker.log_in_as(user, password))
            }
            _ => None,
        })
    }
}

/// Reads to the end even past the limit, keeping nothing then.
pub async fn read_body(mut body: Body, limit_bytes: usize, timeout: Duration) -> Result<Bytes, ApiError> {
    let (mut kept, mut size_bytes) = (Vec::new(), 0_usize);
    let reading = async {
        while let Some(frame) = poll_fn(|context| Pin::new(&mut body).poll_frame(context)).await {
            let data = frame?.into_data().unwrap_or_default();
            size_bytes = size_bytes.saturating_add(data.len());
            if size_bytes <= limit_bytes {
                kept.extend_from_slice(&data);
            }
        }
        Ok::<(), axum::Error>(())
    };
    match tokio::time::timeout(timeout, reading).await {
        _ if size_bytes > limit_bytes => {
            let message =
                format!("The body is larger than the {} MiB that this route accepts.", limit_bytes / MIB);
            Err(ApiError::new(413, message))
        }
        Ok(Ok(())) => Ok(kept.into()),
        Ok(Err(error)) => Err(ApiError::new(400, format!("The body could not be read: {error}."))),
        Err(_) => Err(ApiError::new(408, format!("The body did not arrive within {} s.", timeout.as_secs()))),
    }
}
