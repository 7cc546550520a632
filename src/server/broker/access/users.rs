//! SCRAM users, and the server's half of RFC 5802.

use base64::prelude::*;
use openssl::hash::{MessageDigest, hash};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use crate::common::scram::{ScramKeys, hmac, mask};
use crate::common::wire::ErrorCode;
use crate::server::broker::groups::classic::Opaque;
use crate::server::broker::{Broker, Login, Principal, Refusal};

/// With the protocol's numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Mechanism {
    #[serde(rename = "SCRAM-SHA-256")]
    Sha256 = 1,
    #[serde(rename = "SCRAM-SHA-512")]
    Sha512 = 2,
}

impl Mechanism {
    pub const ALL: [Self; 2] = [Self::Sha256, Self::Sha512];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sha256 => "SCRAM-SHA-256",
            Self::Sha512 => "SCRAM-SHA-512",
        }
    }

    fn digest(self) -> MessageDigest {
        match self {
            Self::Sha256 => MessageDigest::sha256(),
            Self::Sha512 => MessageDigest::sha512(),
        }
    }
}

/// Enough to check a login, and not enough to log in.
#[derive(Clone, Serialize, Deserialize)]
pub struct Credential {
    pub iterations: i32,
    salt: Opaque,
    stored_key: Opaque,
    server_key: Opaque,
}

impl Credential {
    pub fn new(
        mechanism: Mechanism,
        iterations: i32,
        salt: &[u8],
        salted_password: &[u8],
    ) -> Result<Self, Refusal> {
        let unacceptable = |message: &str| Refusal::new(ErrorCode::UnacceptableCredential, message);
        if !(4096..=16_384).contains(&iterations) {
            return Err(unacceptable("The number of iterations must be 4096 to 16384."));
        }
        let keys = ScramKeys::new(mechanism.digest(), salted_password)
            .ok()
            .filter(|_| (1..=1024).contains(&salt.len()));
        let keys = keys
            .ok_or_else(|| unacceptable("A credential needs a password, and a salt of 1 to 1024 bytes."))?;
        let [salt, stored_key, server_key] = [salt, &keys.stored, &keys.server].map(Opaque::copy_of);
        Ok(Self { iterations, salt, stored_key, server_key })
    }
}

/// A login between the client's two messages.
pub struct Challenge {
    pub message: String,
    mechanism: Mechanism,
    credential: Credential,
    login: Login,
    nonce: String,
    client_first: String,
}

impl Broker {
    /// `None` if the message is malformed, or no space has the user.
    pub(in crate::server::broker) fn challenge(
        &self,
        mechanism: Mechanism,
        first_message: &str,
    ) -> Option<Challenge> {
        let [_binding, acts_as, client_first] = *first_message.splitn(3, ',').collect::<Vec<_>>() else {
            return None;
        };
        let mut fields = client_first.split(',');
        let (escaped, nonce) = (fields.next()?.strip_prefix("n=")?, fields.next()?.strip_prefix("r=")?);
        if !acts_as.is_empty() && acts_as.strip_prefix("a=") != Some(escaped) {
            return None;
        }
        let name = escaped.replace("=2C", ",").replace("=3D", "=");
        let (credential, space) = self
            .spaces()
            .into_iter()
            .find_map(|space| Some((space.access().users.get(&name)?.get(&mechanism)?.clone(), space)))?;
        let nonce = format!("{nonce}{}", uuid::Uuid::new_v4().simple());
        let message =
            format!("r={nonce},s={},i={}", BASE64_STANDARD.encode(&credential.salt.0), credential.iterations);
        let login = Login { space, principal: Principal::User(name.into()) };
        Some(Challenge {
            message,
            mechanism,
            credential,
            login,
            nonce,
            client_first: client_first.to_owned(),
        })
    }
}

impl Challenge {
    /// The login and the server's last message, if the client has proved that it knows the password.
    pub fn verify(self, final_message: &str) -> Option<(Login, String)> {
        let (without_proof, proof) = final_message.rsplit_once(",p=")?;
        // librdkafka before 2.6.1 repeats its own nonce in front of the whole, and Kafka accepts that.
        without_proof
            .split(',')
            .find_map(|field| field.strip_prefix("r="))
            .filter(|nonce| nonce.ends_with(&self.nonce))?;
        let (digest, Credential { stored_key, server_key, .. }) = (self.mechanism.digest(), &self.credential);
        let transcript = format!("{},{},{without_proof}", self.client_first, self.message);
        let client_key =
            mask(digest, &stored_key.0, &transcript, &BASE64_STANDARD.decode(proof).ok()?).ok()?;
        let signature = BASE64_STANDARD.encode(hmac(digest, &server_key.0, &transcript).ok()?);
        bool::from(hash(digest, &client_key).ok()?.ct_eq(&stored_key.0))
            .then(|| (self.login, format!("v={signature}")))
    }
}
