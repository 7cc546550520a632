//! The REST API's media types, which name its version and the format of keys and values.

use axum::http::{HeaderMap, HeaderName, header};

use crate::server::gateway::error::{ApiError, JSON};

pub const BINARY_ONLY: &str = "Only the binary embedded format is supported, as on Message Hub: not Avro, JSON, \
                               Protobuf or JSON Schema. Use application/vnd.kafka.binary.v1+json or \
                               application/vnd.kafka.binary.v2+json, with keys and values in base64.";

const KAFKA: &str = "application/vnd.kafka";
const V1: &str = "application/vnd.kafka.v1+json";
const V2: &str = "application/vnd.kafka.v2+json";
/// All of them mean binary.
const BINARY: [&str; 6] = [
    V1,
    V2,
    JSON,
    "application/vnd.kafka+json",
    "application/vnd.kafka.binary.v1+json",
    "application/vnd.kafka.binary.v2+json",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Version {
    V1,
    V2,
}

impl Version {
    pub fn asked_in(headers: &HeaderMap) -> Self {
        let mut named = listed(headers, header::CONTENT_TYPE).chain(listed(headers, header::ACCEPT));
        if named.any(|name| name.ends_with(".v2+json")) { Self::V2 } else { Self::V1 }
    }
}

/// The first that the client accepts, or else its version's general one.
pub fn answer_type(headers: &HeaderMap) -> &'static str {
    let asked =
        listed(headers, header::ACCEPT).find_map(|name| BINARY.into_iter().find(|known| *known == name));
    asked.unwrap_or(if Version::asked_in(headers) == Version::V2 { V2 } else { V1 })
}

pub fn check_media_types(headers: &HeaderMap, has_body: bool) -> Result<(), ApiError> {
    let sent = listed(headers, header::CONTENT_TYPE).next();
    if let Some(sent) = sent.filter(|name| !is_binary(name) && name != "application/octet-stream")
        && (has_body || sent.starts_with(KAFKA))
    {
        return Err(ApiError::new(415, format!("The Content-Type {sent} is unsupported. {BINARY_ONLY}")));
    }
    let accepted = Vec::from_iter(listed(headers, header::ACCEPT));
    if !accepted.is_empty() && accepted.iter().all(|name| name.starts_with(KAFKA) && !is_binary(name)) {
        return Err(ApiError::new(40601, BINARY_ONLY));
    }
    Ok(())
}

fn is_binary(name: &str) -> bool {
    BINARY.contains(&name)
}

/// Without their parameters.
fn listed(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = String> {
    let entries = headers
        .get_all(name)
        .into_iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|list| list.split(','));
    let names = entries.map(|entry| entry.split(';').next().unwrap_or_default().trim().to_ascii_lowercase());
    names.filter(|name| !name.is_empty())
}
