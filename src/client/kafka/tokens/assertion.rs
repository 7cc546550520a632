//! Signing the JWT with which a client proves to a token endpoint who it is (RFC 7523).

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use openssl::ecdsa::EcdsaSig;
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{Id, PKey, Private};
use openssl::sign::Signer;
use serde_json::{Map, Value};

use super::{failure, jwt};
use crate::client::connection::{Access, signing_key};
use crate::client::error::ClusterError;
use crate::common::files::read_text;
use crate::common::limits::TOKEN_BYTES_MAX;

/// These two are the defaults of Kafka's clients.
const LIFETIME_SECONDS: u32 = 300;
const CLOCK_SKEW_SECONDS: i64 = 60;

pub fn sign(access: &Access, endpoint: &str, now: i64) -> Result<String, ClusterError> {
    let (settings, client_id) = (&access.connection.oauth.assertion, access.connection.username.as_str());
    let key = signing_key(access)?;
    let curve = key.ec_key().ok().and_then(|key| key.group().curve_name());
    let algorithm = match (key.id(), curve) {
        (Id::RSA, _) => "RS256",
        (_, Some(Nid::X9_62_PRIME256V1)) => "ES256",
        _ => return Err(failure("The signing key must be an RSA key, or an EC key on the curve P-256.")),
    };
    let [mut header, mut claims] = read_template(&settings.template_file)?;
    header.entry("typ").or_insert("JWT".into());
    header.insert("alg".to_owned(), algorithm.into());
    let names = [
        ("iss", &settings.issuer, client_id),
        ("sub", &settings.subject, client_id),
        ("aud", &settings.audience, endpoint),
    ];
    for (name, given, default) in names {
        if !given.is_empty() {
            claims.insert(name.to_owned(), given.as_str().into());
        } else if !default.is_empty() {
            claims.entry(name).or_insert(default.into());
        }
    }
    let expiry = now + i64::from(settings.lifetime_seconds.unwrap_or(LIFETIME_SECONDS));
    for (name, time) in [("iat", now), ("nbf", now - CLOCK_SKEW_SECONDS), ("exp", expiry)] {
        claims.insert(name.to_owned(), time.into());
    }
    claims.insert("jti".to_owned(), uuid::Uuid::new_v4().to_string().into());
    let input = jwt::signing_input(&header.into(), &claims.into());
    let signature = signature(&key, &input)
        .map_err(|_| failure("The assertion cannot be signed with this key. Choose another key."))?;
    Ok(format!("{input}.{}", URL_SAFE_NO_PAD.encode(signature)))
}

/// Returns the header and the claims.
fn read_template(path: &str) -> Result<[Map<String, Value>; 2], ClusterError> {
    if path.is_empty() {
        return Ok(Default::default());
    }
    let text =
        read_text(Path::new(path), TOKEN_BYTES_MAX).map_err(|problem| failure(format!("{problem}.")))?;
    let template: Value = serde_json::from_str(&text).unwrap_or_default();
    match ["header", "payload"].map(|part| template[part].as_object().cloned()) {
        [None, None] => Err(failure(format!("{path} must be JSON with the objects header and payload."))),
        parts => Ok(parts.map(Option::unwrap_or_default)),
    }
}

fn signature(key: &PKey<Private>, input: &str) -> Result<Vec<u8>, ErrorStack> {
    let signature = Signer::new(MessageDigest::sha256(), key)?.sign_oneshot_to_vec(input.as_bytes())?;
    if key.id() == Id::RSA {
        return Ok(signature);
    }
    // OpenSSL writes the two numbers as DER, and a JWT has them side by side.
    let numbers = EcdsaSig::from_der(&signature)?;
    Ok([numbers.r().to_vec_padded(32)?, numbers.s().to_vec_padded(32)?].concat())
}
