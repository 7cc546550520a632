//! The control routes: on loopback only, and only for the holder of the run file's token.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use subtle::ConstantTimeEq;

use crate::common::control::{Control, ControlError, ControlRequest, Status, routes};

type Sandbox = State<Arc<dyn Control>>;

struct Guard {
    host: String,
    authorization: String,
}

pub fn control_router(control: Arc<dyn Control>, port: u16, token: &str) -> Router {
    let guard = Guard { host: format!("127.0.0.1:{port}"), authorization: format!("Bearer {token}") };
    Router::new()
        .route(routes::STATUS, get(status))
        .route(routes::REQUEST, post(call))
        .layer(middleware::from_fn_with_state(Arc::new(guard), admit))
        .with_state(control)
}

async fn admit(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let sent = |name: header::HeaderName| headers.get(name).map_or(&[][..], |value| value.as_bytes());
    // A web page's request has an Origin, or, after DNS rebinding, a foreign Host.
    if sent(header::HOST) != guard.host.as_bytes() || !sent(header::ORIGIN).is_empty() {
        return (StatusCode::FORBIDDEN, "web pages may not control the sandbox").into_response();
    }
    if !bool::from(sent(header::AUTHORIZATION).ct_eq(guard.authorization.as_bytes())) {
        return (StatusCode::UNAUTHORIZED, "this request needs the token in the sandbox's run.json")
            .into_response();
    }
    next.run(request).await
}

async fn status(State(sandbox): Sandbox) -> Result<Json<Status>, ControlError> {
    sandbox.status().map(Json)
}

async fn call(
    State(sandbox): Sandbox,
    Json(request): Json<ControlRequest>,
) -> Result<Json<serde_json::Value>, ControlError> {
    tokio::task::block_in_place(|| sandbox.call(request)).map(Json)
}

impl IntoResponse for ControlError {
    fn into_response(self) -> Response {
        (StatusCode::UNPROCESSABLE_ENTITY, self.to_string()).into_response()
    }
}
