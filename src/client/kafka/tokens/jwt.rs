//! The parts of a JSON Web Token.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use secrecy::zeroize::Zeroizing;
use serde_json::Value;

use super::failure;
use crate::client::error::ClusterError;
use crate::common::files::read_text;
use crate::common::limits::TOKEN_BYTES_MAX;

pub fn signing_input(header: &Value, claims: &Value) -> String {
    [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".")
}

/// Without checking the signature, which is the broker's job.
pub fn claims(token: &str) -> Option<Value> {
    let bytes = URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    serde_json::from_slice(&bytes).ok().filter(Value::is_object)
}

/// Refuses anything but a JWT, so that imported settings cannot have some other file sent to a server.
pub fn read_file(path: &str) -> Result<Zeroizing<String>, ClusterError> {
    let text =
        read_text(Path::new(path), TOKEN_BYTES_MAX).map_err(|problem| failure(format!("{problem}.")))?;
    let text = Zeroizing::new(text);
    let token = text.trim();
    let is_base64 = token.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.=".contains(&byte));
    if is_base64 && token.split('.').count() == 3 && claims(token).is_some() {
        Ok(token.to_owned().into())
    } else {
        Err(failure(format!("{path} must hold only a JWT, so it was not sent. Check the path.")))
    }
}
