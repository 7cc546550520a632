//! An admitted request, as a route sees it.

use std::net::IpAddr;
use std::str::FromStr;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use bytes::Bytes;
use serde::Deserialize;

use super::Gateway;
use super::error::{ApiError, Dialect};
use super::kafka::Kafka;
use super::spaces::SpaceState;
use crate::common::url::escape_path_segment;
use crate::server::broker::Login;
use crate::server::registry::json_error_reason;

#[derive(Clone)]
pub struct Call {
    pub kafka: Kafka,
    pub space: Arc<SpaceState>,
    pub dialect: Dialect,
    /// Confluent's clients say so from 8.0 on. Some older ones fail on a field that they do not know.
    pub takes_unknown_fields: bool,
    /// The scheme and the Host that the client used.
    base_url: String,
    query: Vec<(String, String)>,
    body: Bytes,
}

impl Call {
    pub fn new(
        gateway: &Gateway,
        (login, peer): (Login, IpAddr),
        (dialect, base_url): (Dialect, String),
        (head, body): (&Parts, Bytes),
    ) -> Self {
        let client_id = if dialect == Dialect::Admin { "administration-api" } else { "rest-api" };
        Self {
            space: gateway.spaces.state_of(&login.space),
            kafka: Kafka::new(gateway.broker.clone(), login, peer, client_id),
            dialect,
            takes_unknown_fields: ["confluent-accept-unknown-properties", "confluent-client-version"]
                .iter()
                .any(|name| head.headers.contains_key(*name)),
            base_url,
            query: form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes())
                .into_owned()
                .collect(),
            body,
        }
    }

    /// An empty body counts as `{}`.
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, ApiError> {
        // Windows PowerShell puts a byte-order mark in front of a file's content.
        let body = self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.body).trim_ascii();
        serde_json::from_slice(if body.is_empty() { b"{}" } else { body }).map_err(|error| {
            if error.is_data() {
                ApiError::new(422, format!("The body is not valid for this route: {error}."))
                    .with_summary("The body is not valid for this route")
            } else {
                ApiError::new(400, format!("The body {}.", json_error_reason(&error)))
                    .with_summary("The body cannot be read as JSON")
            }
        })
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        let found = self.query.iter().find(|(key, value)| key == name && !value.is_empty());
        found.map(|(_, value)| value.as_str())
    }

    /// In any case, since Python writes `True`.
    pub fn flag(&self, name: &str) -> bool {
        self.parameter(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>, ApiError> {
        let parse = |value: &str| {
            value.parse().map_err(|_| {
                ApiError::new(400, format!("{name} cannot be '{value}'. Give a whole number in its range."))
            })
        };
        self.parameter(name).map(parse).transpose()
    }

    /// The absolute address of the route with these path segments.
    pub fn url(&self, segments: &[&str]) -> String {
        let path = Vec::from_iter(segments.iter().map(|segment| escape_path_segment(segment))).join("/");
        format!("{}/{path}", self.base_url)
    }
}

impl<S: Sync> FromRequestParts<S> for Call {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        parts.extensions.remove().ok_or_else(|| ApiError::new(500, "The request was not admitted."))
    }
}

/// A client's regular expression. `code` is the route's for bad input.
pub fn pattern(text: &str, code: u32) -> Result<regex::Regex, ApiError> {
    crate::server::broker::pattern::compile(text).map_err(|refusal| {
        ApiError::new(code, refusal.message).with_summary("The regular expression is not valid")
    })
}
