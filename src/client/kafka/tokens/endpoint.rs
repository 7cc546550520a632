//! Asking a token endpoint, with a client secret (RFC 6749) or with an assertion (RFC 7523).

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use secrecy::ExposeSecret;

use super::{assertion, failure, jwt};
use crate::client::connection::{Access, Peer, Secret, TokenSource, public_url};
use crate::client::error::ClusterError;
use crate::client::kafka::session::Session;
use crate::common::limits::TOKEN_BYTES_MAX;

const CLIENT_CREDENTIALS: (&str, &str) = ("grant_type", "client_credentials");

/// Only these are shown, because the rest of a response could contain a secret.
const ERROR_CODES: [&str; 6] = [
    "invalid_client",
    "invalid_scope",
    "unauthorized_client",
    "invalid_grant",
    "invalid_request",
    "unsupported_grant_type",
];

/// Returns the body of the response.
pub fn ask(session: &Session, now_ms: i64) -> Result<String, ClusterError> {
    let access = &session.access;
    let (oauth, client_id) = (&access.connection.oauth, access.connection.username.as_str());
    let whole_url = access.whole_url(&oauth.token_url, &Secret::TokenUrl);
    let url = public_url(whole_url);
    let assertion = match oauth.source {
        TokenSource::SigningKey => Some(assertion::sign(access, whole_url, now_ms / 1000)?.into()),
        TokenSource::AssertionFile => Some(jwt::read_file(&oauth.file)?),
        _ => None,
    };
    let mut request = session
        .http_agent(whole_url, Peer::TokenEndpoint)?
        .post(whole_url)
        .header("Accept", "application/json");
    let mut form = match assertion.as_ref().map(|assertion| assertion.as_str()) {
        Some(assertion) if oauth.assertion.is_grant => {
            vec![("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"), ("assertion", assertion)]
        }
        Some(assertion) => vec![
            CLIENT_CREDENTIALS,
            ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"),
            ("client_assertion", assertion),
            ("client_id", client_id),
        ],
        None => {
            request = request.header("Authorization", basic_login(access));
            vec![CLIENT_CREDENTIALS]
        }
    };
    form.push(("scope", &oauth.scope));
    form.retain(|(_, value)| !value.is_empty());
    let unreachable = |error: ureq::Error| session.http_failure(&format!("The token endpoint {url}"), &error);
    let mut response = request.send_form(form).map_err(unreachable)?;
    let body =
        response.body_mut().with_config().limit(TOKEN_BYTES_MAX).read_to_string().map_err(unreachable)?;
    let code = ERROR_CODES.iter().find(|code| body.contains(*code));
    let code = code.map(|code| format!(", {code}")).unwrap_or_default();
    match response.status().as_u16() {
        200..300 => Ok(body),
        status @ (429 | 500..) => Err(ClusterError::unreachable(format!(
            "The token endpoint {url} is not working (HTTP {status}). Try again later."
        ))),
        status if assertion.is_some() => Err(failure(format!(
            "The token endpoint refused the assertion (HTTP {status}{code}). Check the grant, the key, the claims and the scope."
        ))),
        status => Err(failure(format!(
            "The token endpoint refused the client {client_id} (HTTP {status}{code}). Check its address, the client id, the secret and the scope."
        ))),
    }
}

fn basic_login(access: &Access) -> String {
    let encode = |text: &str| -> String {
        if access.connection.oauth.url_encodes_secret {
            form_urlencoded::byte_serialize(text.as_bytes()).collect()
        } else {
            text.to_owned()
        }
    };
    let login =
        format!("{}:{}", encode(&access.connection.username), encode(access.password.expose_secret()));
    format!("Basic {}", STANDARD.encode(login))
}
