//! The Administration API: Message Hub's of 2017, and what Event Streams has added to it.

mod groups;
mod topics;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::call::{Call, pattern};
use super::error::ApiError;

const TOTAL_COUNT: &str = "x-total-count";

pub fn routes() -> Router {
    Router::new()
        .route("/alive", get(async || StatusCode::OK))
        .route("/admin/status", get(async || Json(json!({"status": "available"}))))
        .route("/admin/topics", get(topics::list).post(topics::create))
        .route("/admin/topics/{topic}", get(topics::describe).patch(topics::update).delete(topics::delete))
        .route("/admin/topics/{topic}/records", delete(topics::delete_records))
        .route("/admin/consumergroups", get(groups::list))
        .route(
            "/admin/consumergroups/{group}",
            get(groups::describe).patch(groups::reset).delete(groups::delete),
        )
        // The sandbox has no bridges to MQ or Object Storage, and can make none.
        .route("/admin/bridges", get(async || Json(json!([]))))
}

fn accepted() -> Response {
    (StatusCode::ACCEPTED, Json(json!({}))).into_response()
}

/// One page of names, and how many there are on all pages.
struct Page {
    names: Vec<String>,
    total: usize,
}

impl Page {
    /// The filter has `*` as its wildcard, or is a regular expression between slashes.
    fn of(names: impl IntoIterator<Item = String>, call: &Call, filter: &str) -> Result<Self, ApiError> {
        let filter = call.parameter(filter).unwrap_or("*");
        let expression = match filter.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
            Some(expression) => expression.to_owned(),
            None => format!("(?s){}", Vec::from_iter(filter.split('*').map(regex::escape)).join(".*")),
        };
        let filter = pattern(&expression, 400)?;
        let names = Vec::from_iter(names.into_iter().filter(|name| filter.is_match(name)));
        let number = |name| Ok::<_, ApiError>(call.number(name)?.map(std::num::NonZeroUsize::get));
        let (size, total) = (number("per_page")?.unwrap_or(usize::MAX), names.len());
        let skipped = (number("page")?.unwrap_or(1) - 1).saturating_mul(size);
        Ok(Self { names: names.into_iter().skip(skipped).take(size).collect(), total })
    }

    fn answer(&self, items: Value) -> Response {
        ([(TOTAL_COUNT, self.total.to_string())], Json(items)).into_response()
    }
}
