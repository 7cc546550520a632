//! Failures, and how each of the three APIs words them.

use std::time::Duration;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::rest::Version;
use crate::common::configs::{RETENTION_MS, Setting};
use crate::common::limits::KIB;
use crate::common::wire::ErrorCode;
use crate::server::broker::Refusal;
use crate::server::registry::RegistryError;

pub const JSON: &str = "application/json";

/// IBM's Node client takes this for success, so no other failure may have it.
const TOPIC_EXISTS_IN_2017: u32 = 42201;
const BAD_RETENTION_IN_2017: u32 = 42212;

#[derive(Debug, Clone)]
pub struct ApiError {
    code: Code,
    message: String,
    summary: Option<&'static str>,
    retry_after: Option<Duration>,
}

#[derive(Debug, Clone, Copy)]
enum Code {
    /// An HTTP status, or one with two more digits.
    Own(u32),
    Kafka(ErrorCode),
    /// Kafka's `PolicyViolation`, for which the API of 2017 has a code of its own.
    BadRetention,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Admin,
    Rest(Version),
    Registry,
}

impl ApiError {
    pub fn new(code: u32, message: impl Into<String>) -> Self {
        Self { code: Code::Own(code), message: message.into(), summary: None, retry_after: None }
    }

    pub fn too_many_requests(wait: Duration) -> Self {
        Self::new(429, "Too Many Requests").retry_after(wait)
    }

    pub fn retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }

    /// For a message that may quote what was sent. The traffic view shows `summary` in its place.
    pub fn with_summary(self, summary: &'static str) -> Self {
        Self { summary: Some(summary), ..self }
    }

    /// For the traffic view: short, and without the details of a bad body.
    pub fn summary(&self) -> &str {
        let message = self.summary.unwrap_or(&self.message);
        &message[..message.floor_char_boundary(KIB)]
    }

    /// Today's Administration API puts Kafka's error code behind the status.
    fn admin_code(&self) -> u32 {
        let kafka = match self.code {
            Code::Own(code) => return code,
            Code::Kafka(code) => code,
            Code::BadRetention => ErrorCode::PolicyViolation,
        };
        let status = match kafka {
            ErrorCode::UnknownTopicOrPartition | ErrorCode::GroupIdNotFound => 404,
            _ if is_forbidden(kafka) => 403,
            ErrorCode::UnknownServerError => 500,
            _ if kafka.is_retriable() => 503,
            _ => 422,
        };
        status * 100 + u32::try_from(kafka.code()).ok().filter(|code| (2..100).contains(code)).unwrap_or(0)
    }

    fn code_in_2017(&self) -> u32 {
        match self.code {
            Code::Kafka(ErrorCode::TopicAlreadyExists) => TOPIC_EXISTS_IN_2017,
            Code::BadRetention => BAD_RETENTION_IN_2017,
            _ => self.admin_code(),
        }
    }

    fn rest_code(&self) -> u32 {
        match self.code {
            Code::Own(code) => code,
            Code::Kafka(ErrorCode::UnknownTopicOrPartition | ErrorCode::UnknownTopicId) => 40401,
            Code::BadRetention
            | Code::Kafka(
                ErrorCode::InvalidTopicException
                | ErrorCode::PolicyViolation
                | ErrorCode::OffsetOutOfRange
                | ErrorCode::OffsetMetadataTooLarge,
            ) => 422,
            Code::Kafka(code) => rest_kafka_code(code),
        }
    }
}

pub fn rest_kafka_code(code: ErrorCode) -> u32 {
    match code {
        _ if is_forbidden(code) => 40301,
        _ if code.is_retriable() => 50003,
        _ => 50002,
    }
}

fn is_forbidden(code: ErrorCode) -> bool {
    use ErrorCode::*;
    matches!(code, ClusterAuthorizationFailed | TopicAuthorizationFailed | GroupAuthorizationFailed)
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        let code = match (refusal.code, refusal.setting) {
            (ErrorCode::PolicyViolation, Some(Setting::Config(name))) if name == RETENTION_MS => {
                Code::BadRetention
            }
            (code, _) => Code::Kafka(code),
        };
        Self { code, message: refusal.message, summary: None, retry_after: None }
    }
}

impl From<RegistryError> for ApiError {
    fn from(error: RegistryError) -> Self {
        Self::new(error.code(), error.to_string())
    }
}

/// A route does not know its API's wording, so the error travels on to [`Dialect::finish`].
impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (axum::Extension(self), ()).into_response()
    }
}

impl Dialect {
    /// Gives every failure this API's JSON, the router's own included. `asked` is the method and path.
    pub async fn finish(
        self,
        routed: Result<Response, ApiError>,
        asked: &str,
    ) -> (Response, Option<ApiError>) {
        let mut response = routed.unwrap_or_else(IntoResponse::into_response);
        let failure = match (response.extensions_mut().remove(), response.status().as_u16()) {
            (Some(error), _) => Some(error),
            (None, code @ (404 | 405)) => {
                Some(ApiError::new(code.into(), format!("There is no route {asked}.")))
            }
            (None, code @ 400..) => {
                let text = axum::body::to_bytes(std::mem::take(response.body_mut()), 64 * KIB).await;
                let error = ApiError::new(code.into(), String::from_utf8_lossy(&text.unwrap_or_default()));
                Some(error.with_summary(response.status().canonical_reason().unwrap_or_default()))
            }
            (None, _) => None,
        };
        if let Some(error) = &failure {
            self.write_error(error, &mut response);
        }
        (response, failure)
    }

    fn write_error(self, error: &ApiError, response: &mut Response) {
        let code = if self == Self::Admin { error.admin_code() } else { error.rest_code() };
        let status = u16::try_from(if code > 999 { code / 100 } else { code }).map(StatusCode::from_u16);
        let status = status.ok().and_then(Result::ok).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut body = json!({"error_code": code, "message": error.message});
        // Clients of 2017 and of today share the routes, so both find their spelling.
        if self == Self::Admin {
            body["errorCode"] = error.code_in_2017().into();
            body["errorMessage"] = Value::from(error.message.as_str());
        }
        *response.status_mut() = status;
        *response.body_mut() = body.to_string().into();
        let headers = response.headers_mut();
        headers.remove(header::CONTENT_LENGTH);
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(JSON));
        if let Some(wait) = error.retry_after {
            headers.insert(header::RETRY_AFTER, (wait.as_secs_f64().ceil() as u64).max(1).into());
        }
        if status == StatusCode::UNAUTHORIZED {
            // Not Basic, for which a browser would ask for the key and then remember it.
            headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
    }
}
