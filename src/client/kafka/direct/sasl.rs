//! Logging in with PLAIN, SCRAM, OAUTHBEARER or GSSAPI.
//!
//! SCRAM is spelled out here because the libraries apply SASLprep to the password, and Kafka does not.

use std::time::{Duration, Instant};

use openssl::base64::{decode_block, encode_block};
use openssl::hash::MessageDigest;
use secrecy::ExposeSecret;

use super::link::Link;
use crate::client::connection::{Access, Mechanism};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::session::Session;
use crate::client::kafka::tokens::rejection_advice;
use crate::common::limits::SCRAM_ITERATIONS_MAX;
use crate::common::scram::{ScramKeys, hmac, mask};
use crate::common::wire::messages::{
    SaslAuthenticateRequestData, SaslAuthenticateResponseData, SaslHandshakeRequestData,
};
use crate::common::wire::{ErrorCode, KafkaString, text};

/// Returns how long the login lasts, if the broker limits that.
pub fn log_in(
    link: &mut Link,
    session: &Session,
    deadline: Instant,
) -> Result<Option<Duration>, ClusterError> {
    let mechanism = session.access.connection.mechanism;
    handshake(link, mechanism)?;
    let scram_digest = match mechanism {
        Mechanism::OAuthBearer => return send_token(link, session),
        Mechanism::Gssapi => return send_ticket(link, session, deadline),
        Mechanism::Plain => None,
        Mechanism::ScramSha256 => Some(MessageDigest::sha256()),
        Mechanism::ScramSha512 => Some(MessageDigest::sha512()),
    };
    session.login.attempt(deadline, || send_password(link, &session.access, scram_digest))
}

fn send_password(
    link: &mut Link,
    access: &Access,
    scram_digest: Option<MessageDigest>,
) -> Result<Option<Duration>, ClusterError> {
    let (mechanism, user) = (access.connection.mechanism, &access.connection.username);
    let password = access.password.expose_secret();
    let mut send = |token: String| -> Result<SaslAuthenticateResponseData, ClusterError> {
        let response =
            link.call(0..=2, |_| SaslAuthenticateRequestData::default().with_auth_bytes(token.into()))?;
        match response.error_code {
            0 => Ok(response),
            _ if access.connection.uses_connection_string() => Err(refusal(
                "Event Hubs rejected the connection string. Copy it again, in case its key has been regenerated.",
            )),
            // The broker's message is left out, because it could contain a secret.
            _ => Err(refusal(format!(
                "The cluster rejected the user name {user} or its password ({}). Check both.",
                mechanism.name()
            ))),
        }
    };
    let Some(digest) = scram_digest else { return Ok(lifetime(&send(format!("\0{user}\0{password}"))?)) };
    let scram = Scram::new(digest, user, uuid::Uuid::new_v4().simple().to_string());
    let challenge = send(format!("n,,{}", scram.first_message))?.auth_bytes;
    let (proof, expected) = scram
        .answer(&String::from_utf8_lossy(&challenge), password)
        .ok_or_else(|| refusal("The broker's SCRAM challenge is malformed. Check the mechanism."))?;
    let server_final = send(proof)?;
    if server_final.auth_bytes.split(|byte| *byte == b',').next() != Some(expected.as_bytes()) {
        return Err(refusal("The broker could not prove that it knows this password. Check its address."));
    }
    Ok(lifetime(&server_final))
}

/// The client's half of RFC 7628.
fn send_token(link: &mut Link, session: &Session) -> Result<Option<Duration>, ClusterError> {
    let extensions = session.access.connection.oauth.extensions.iter();
    let extensions: String = extensions.map(|(name, value)| format!("{name}={value}\x01")).collect();
    let first_message =
        format!("n,,\x01auth=Bearer {}\x01{extensions}\x01", session.token()?.value.expose_secret());
    let response =
        link.call(0..=2, |_| SaslAuthenticateRequestData::default().with_auth_bytes(first_message.into()))?;
    // Success is an empty answer; anything in it is the reason for a refusal.
    if response.error_code == 0 && response.auth_bytes.is_empty() {
        return Ok(lifetime(&response));
    }
    session.forget_token();
    let advice = rejection_advice(&session.access.connection);
    Err(refusal(format!("The cluster rejected the token (OAUTHBEARER). {advice}")))
}

fn send_ticket(
    link: &mut Link,
    session: &Session,
    deadline: Instant,
) -> Result<Option<Duration>, ClusterError> {
    let (host, mut lasts) = (link.address.host.clone(), None);
    session.log_in_with_kerberos(&host, deadline, |bytes| {
        let response = link.call(0..=2, |_| SaslAuthenticateRequestData::default().with_auth_bytes(bytes.into()))?;
        if response.error_code != 0 {
            return Err(refusal(format!(
                "{host} rejected the Kerberos ticket. Check the service name and this computer's clock, and that the cluster accepts your realm."
            )));
        }
        lasts = lifetime(&response);
        Ok(response.auth_bytes.to_vec())
    })?;
    Ok(lasts)
}

fn handshake(link: &mut Link, mechanism: Mechanism) -> Result<(), ClusterError> {
    let response =
        link.call(1..=1, |_| SaslHandshakeRequestData::default().with_mechanism(text(mechanism.name())))?;
    let offered: Vec<&str> = response.mechanisms.iter().map(KafkaString::as_str).collect();
    match ErrorCode::from(response.error_code) {
        ErrorCode::None => Ok(()),
        ErrorCode::UnsupportedSaslMechanism => Err(refusal(format!(
            "The cluster does not offer {}. Choose one of {}.",
            mechanism.name(),
            offered.join(", ")
        ))),
        _ => Err(refusal(format!("{} does not use a SASL login. Choose PLAINTEXT or SSL.", link.address))),
    }
}

fn refusal(message: impl Into<String>) -> ClusterError {
    ClusterError::new(ErrorKind::Login, message)
}

fn lifetime(response: &SaslAuthenticateResponseData) -> Option<Duration> {
    (response.session_lifetime_ms > 0).then(|| Duration::from_millis(response.session_lifetime_ms as u64))
}

/// The client's half of RFC 5802.
struct Scram {
    digest: MessageDigest,
    nonce: String,
    first_message: String,
}

impl Scram {
    fn new(digest: MessageDigest, user: &str, nonce: String) -> Self {
        let first_message = format!("n={},r={nonce}", user.replace('=', "=3D").replace(',', "=2C"));
        Self { digest, nonce, first_message }
    }

    /// The final message, and the signature that the server must answer it with.
    fn answer(&self, challenge: &str, password: &str) -> Option<(String, String)> {
        let field = |name: &str| challenge.split(',').find_map(|field| field.strip_prefix(name));
        let nonce = field("r=").filter(|nonce| nonce.starts_with(&self.nonce))?;
        let iterations =
            field("i=")?.parse().ok().filter(|count| (1..=SCRAM_ITERATIONS_MAX).contains(count))?;
        let mut salted = vec![0; self.digest.size()];
        let salt = decode_block(field("s=")?).ok()?;
        openssl::pkcs5::pbkdf2_hmac(password.as_bytes(), &salt, iterations, self.digest, &mut salted).ok()?;

        let without_proof = format!("c=biws,r={nonce}");
        let transcript = format!("{},{challenge},{without_proof}", self.first_message);
        let keys = ScramKeys::new(self.digest, &salted).ok()?;
        let proof = mask(self.digest, &keys.stored, &transcript, &keys.client).ok()?;
        let server_signature = hmac(self.digest, &keys.server, &transcript).ok()?;
        Some((
            format!("{without_proof},p={}", encode_block(&proof)),
            format!("v={}", encode_block(&server_signature)),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scram_matches_the_example_of_rfc_7677_and_refuses_a_foreign_nonce() {
        let scram = Scram::new(MessageDigest::sha256(), "user", "rOprNGfwEbeRWgbNEkqO".into());
        let challenge =
            "r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0,s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096";
        let (proof, expected) = scram.answer(challenge, "pencil").unwrap();
        assert!(proof.ends_with(",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ="));
        assert_eq!(expected, "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=");
        assert_eq!(scram.answer(&challenge.replace("rOpr", "xxxx"), "pencil"), None);
    }
}
