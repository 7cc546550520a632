//! Getting an OAUTHBEARER token from each of its sources. The session keeps and renews the tokens.

mod assertion;
pub mod aws;
mod azure;
mod command;
mod endpoint;
mod jwt;

use std::time::Instant;

use secrecy::SecretString;
use serde_json::{Value, json};

use super::session::Session;
use crate::client::connection::{Connection, TokenSource};
use crate::client::error::{ClusterError, ErrorKind};
use crate::common::limits::TOKEN_LIFETIME_DEFAULT_MS;

#[derive(Clone)]
pub struct Token {
    pub value: SecretString,
    pub expires_ms: i64,
    pub renew_at_ms: i64,
    /// A sentence for the connection check.
    pub origin: String,
}

impl Token {
    fn new(value: &str, now_ms: i64, lifetime_ms: i64, origin: impl Into<String>) -> Self {
        Self {
            value: value.into(),
            expires_ms: now_ms.saturating_add(lifetime_ms),
            // librdkafka asks again after four fifths, and must then get a new one.
            renew_at_ms: now_ms.saturating_add(lifetime_ms / 2),
            origin: origin.into(),
        }
    }
}

/// `has_worked` says that this source has given a token before.
pub fn fetch(session: &Session, now_ms: i64, has_worked: bool) -> Result<Token, ClusterError> {
    const ISSUED: &str = "A token was issued";
    let (access, connection) = (&session.access, &session.access.connection);
    let outcome = match connection.token_source().unwrap_or(connection.oauth.source) {
        TokenSource::ClientSecret | TokenSource::SigningKey | TokenSource::AssertionFile => {
            let deadline = Instant::now() + connection.timeouts.request();
            let answer = session.login.attempt(deadline, || endpoint::ask(session, now_ms))?;
            return read_token(&answer, now_ms, ISSUED);
        }
        TokenSource::TokenFile => jwt::read_file(&connection.oauth.file)
            .and_then(|token| read_token(&token, now_ms, "The token was read from its file")),
        TokenSource::Command => command::run_token_command(access.token_command())
            .and_then(|text| read_token(&text, now_ms, ISSUED)),
        TokenSource::Unsigned => Ok(unsigned_token(connection, now_ms)),
        TokenSource::Aws => aws::token(connection, now_ms),
        TokenSource::AzureCli => azure::token(connection, now_ms),
    };
    // A program that has worked fails while the network is down, and is worth another try.
    outcome.map_err(|error| if has_worked { ClusterError::unreachable(error.message) } else { error })
}

/// What to do when the brokers reject a token.
pub fn rejection_advice(connection: &Connection) -> &'static str {
    match connection.token_source() {
        Some(TokenSource::Aws) => {
            "Check the region and this computer's clock, and that the keys have the permission kafka-cluster:Connect."
        }
        Some(TokenSource::AzureCli) => {
            "Check the tenant, and that your account has an Azure Event Hubs Data role in the namespace."
        }
        Some(TokenSource::Unsigned) => "Only a development cluster accepts unsigned tokens.",
        _ => "Check its scope, audience and issuer, and the SASL extensions.",
    }
}

fn failure(message: impl Into<String>) -> ClusterError {
    ClusterError::new(ErrorKind::Login, message)
}

fn unsigned_token(connection: &Connection, now_ms: i64) -> Token {
    const LIFETIME_SECONDS: i64 = 3600;
    let (now, scope) = (now_ms / 1000, &connection.oauth.scope);
    let mut claims = json!({"sub": connection.username, "iat": now, "exp": now + LIFETIME_SECONDS});
    if !scope.is_empty() {
        claims["scope"] = scope.split_whitespace().collect();
    }
    let token = jwt::signing_input(&json!({"alg": "none"}), &claims) + ".";
    Token::new(&token, now_ms, LIFETIME_SECONDS * 1000, "An unsigned token was made")
}

/// Reads a bare token, or the JSON that a token endpoint or the Azure CLI returns.
fn read_token(answer: &str, now_ms: i64, origin: &str) -> Result<Token, ClusterError> {
    let json: Value = serde_json::from_str(answer).unwrap_or_default();
    let named =
        ["access_token", "accessToken", "token", "id_token"].iter().find_map(|name| json[name].as_str());
    let value = named.or(json.as_str()).unwrap_or(answer).trim();
    if value.is_empty() || value.starts_with('{') || !value.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(failure(
            "The response holds no token. It must be the token alone, or JSON with an access_token field.",
        ));
    }
    let seconds = |value: &Value| value.as_i64().or_else(|| value.as_str()?.parse().ok());
    let expiry = || seconds(&jwt::claims(value)?["exp"]);
    let lifetime_ms = (seconds(&json["expires_in"]).map(|lifetime| lifetime.saturating_mul(1000)))
        .or_else(|| {
            Some(expiry().or(seconds(&json["expires_on"]))?.saturating_mul(1000).saturating_sub(now_ms))
        })
        // If it looks expired already, the clock here may be wrong: the broker decides.
        .filter(|lifetime_ms| *lifetime_ms > 0)
        .unwrap_or(TOKEN_LIFETIME_DEFAULT_MS);
    Ok(Token::new(value, now_ms, lifetime_ms, origin))
}

#[test]
fn a_tokens_lifetime_comes_from_the_response_or_from_its_claims() {
    use secrecy::ExposeSecret;

    let jwt = jwt::signing_input(&json!({}), &json!({"exp": 100})) + ".";
    let cases = [
        (r#"{"access_token":"abc","expires_in":"60"}"#.to_owned(), "abc", 61_000),
        (r#"{"accessToken":"abc","expires_on":70}"#.to_owned(), "abc", 70_000),
        (format!("{jwt}\r\n"), jwt.as_str(), 100_000),
        ("opaque\n".to_owned(), "opaque", 1000 + TOKEN_LIFETIME_DEFAULT_MS),
    ];
    for (answer, value, expires_ms) in cases {
        let token = read_token(&answer, 1000, "").unwrap();
        assert_eq!((token.value.expose_secret(), token.expires_ms), (value, expires_ms));
    }
    for answer in ["", "{}", "Please log in first", "a\x01b=c"] {
        assert!(read_token(answer, 0, "").is_err(), "{answer}");
    }
}
