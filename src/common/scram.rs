//! The keys and signatures of SCRAM (RFC 5802), which both the client and the server work out.

use openssl::error::ErrorStack;
use openssl::hash::{MessageDigest, hash};
use openssl::pkey::PKey;
use openssl::sign::Signer;

pub struct ScramKeys {
    #[cfg(any(test, feature = "console"))]
    pub client: Vec<u8>,
    /// The hash of the client key. A server keeps it and the server key, and neither gives away the password.
    pub stored: Vec<u8>,
    pub server: Vec<u8>,
}

impl ScramKeys {
    pub fn new(digest: MessageDigest, salted_password: &[u8]) -> Result<Self, ErrorStack> {
        let client = hmac(digest, salted_password, "Client Key")?;
        let stored = hash(digest, &client)?.to_vec();
        Ok(Self {
            #[cfg(any(test, feature = "console"))]
            client,
            stored,
            server: hmac(digest, salted_password, "Server Key")?,
        })
    }
}

pub fn hmac(digest: MessageDigest, key: &[u8], message: &str) -> Result<Vec<u8>, ErrorStack> {
    Signer::new(digest, &*PKey::hmac(key)?)?.sign_oneshot_to_vec(message.as_bytes())
}

/// Turns the client key into the client's proof, and the proof back into the key.
pub fn mask(
    digest: MessageDigest,
    stored_key: &[u8],
    transcript: &str,
    bytes: &[u8],
) -> Result<Vec<u8>, ErrorStack> {
    Ok(bytes
        .iter()
        .zip(hmac(digest, stored_key, transcript)?)
        .map(|(byte, signature)| byte ^ signature)
        .collect())
}
