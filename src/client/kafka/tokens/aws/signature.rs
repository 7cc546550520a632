//! Signature Version 4, for the one request that MSK's token stands for.
//!
//! It is spelled out here because AWS's crate brings eleven others for these few lines.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::Timestamp;
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::sha::sha256;
use openssl::sign::Signer;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::ExposeSecret;
use secrecy::zeroize::Zeroizing;

use super::keys::Keys;

pub const LIFETIME_SECONDS: i64 = 900;

const ALGORITHM: &str = "AWS4-HMAC-SHA256";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn sign(keys: &Keys, region: &str, now: Timestamp) -> Result<String, ErrorStack> {
    let (host, time) = (format!("kafka.{region}.amazonaws.com"), now.strftime("%Y%m%dT%H%M%SZ").to_string());
    let scope = format!("{}/{region}/kafka-cluster/aws4_request", now.strftime("%Y%m%d"));
    let (credential, lifetime) = (format!("{}/{scope}", keys.id), LIFETIME_SECONDS.to_string());
    let mut query = vec![
        ("Action", "kafka-cluster:Connect"),
        ("X-Amz-Algorithm", ALGORITHM),
        ("X-Amz-Credential", &credential),
        ("X-Amz-Date", &time),
        ("X-Amz-Expires", &lifetime),
        ("X-Amz-SignedHeaders", "host"),
    ];
    query.extend(keys.session_token.as_ref().map(|token| ("X-Amz-Security-Token", token.expose_secret())));

    let mut sorted = query.clone();
    sorted.sort_unstable();
    let request = format!("GET\n/\n{}\nhost:{host}\n\nhost\n{}", encode(&sorted), hex::encode(sha256(b"")));
    let signed = format!("{ALGORITHM}\n{time}\n{scope}\n{}", hex::encode(sha256(request.as_bytes())));
    let secret = Zeroizing::new(format!("AWS4{}", keys.secret.expose_secret()).into_bytes());
    let signature =
        scope.split('/').chain([signed.as_str()]).try_fold(secret, |key, part| hmac(&key, part))?;

    let signature = hex::encode(&*signature);
    query.extend([
        ("X-Amz-Signature", signature.as_str()),
        ("User-Agent", concat!("hubdeck/", env!("CARGO_PKG_VERSION"))),
    ]);
    Ok(URL_SAFE_NO_PAD.encode(format!("https://{host}/?{}", encode(&query))))
}

fn encode(query: &[(&str, &str)]) -> String {
    let pairs = query.iter().map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, RESERVED)));
    Vec::from_iter(pairs).join("&")
}

fn hmac(key: &[u8], message: &str) -> Result<Zeroizing<Vec<u8>>, ErrorStack> {
    let key = PKey::hmac(key)?;
    Signer::new(MessageDigest::sha256(), &key)?.sign_oneshot_to_vec(message.as_bytes()).map(Zeroizing::new)
}
