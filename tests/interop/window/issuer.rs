//! An OAuth token endpoint whose signature the brokers trust.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::http::{HeaderMap, StatusCode};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::sign::Signer;
use serde_json::json;

pub const CLIENT_SECRET: &str = "robot-secret-71";

/// What the endpoint says. The brokers are told an hour, so that a slow machine fails nothing.
pub const LIFETIME_SECONDS: u64 = 8;

pub struct Issuer {
    pub url: String,
    issued: Arc<AtomicUsize>,
    _runtime: tokio::runtime::Runtime,
}

/// For the user robot.
pub fn token(key_file: &str, audience: &str) -> String {
    let now = jiff::Timestamp::now().as_second();
    let parts = [
        json!({"alg": "RS256", "kid": "test"}),
        json!({"sub": "robot", "aud": audience, "iat": now, "exp": now + 3600}),
    ];
    let signed = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let key = PKey::private_key_from_pem(&std::fs::read(key_file).unwrap()).unwrap();
    let signature =
        Signer::new(MessageDigest::sha256(), &key).unwrap().sign_oneshot_to_vec(signed.as_bytes()).unwrap();
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature))
}

impl Issuer {
    /// A token's audience is the scope that was asked for.
    pub fn start(key_file: String) -> Self {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, issued) =
            (format!("http://{}/token", listener.local_addr().unwrap()), Arc::new(AtomicUsize::new(0)));
        let count = issued.clone();
        let answer = move |headers: HeaderMap, body: String| async move {
            let form: HashMap<_, _> = form_urlencoded::parse(body.as_bytes()).collect();
            if headers["authorization"]
                != format!("Basic {}", STANDARD.encode(format!("robot:{CLIENT_SECRET}")))
                || form["grant_type"] != "client_credentials"
            {
                return (StatusCode::UNAUTHORIZED, json!({"error": "invalid_client"}).to_string());
            }
            count.fetch_add(1, Ordering::SeqCst);
            (
                StatusCode::OK,
                json!({"access_token": token(&key_file, &form["scope"]), "expires_in": LIFETIME_SECONDS})
                    .to_string(),
            )
        };
        runtime.spawn(
            axum::serve(listener, axum::Router::new().route("/token", axum::routing::post(answer)))
                .into_future(),
        );
        Self { url, issued, _runtime: runtime }
    }

    pub fn issued(&self) -> usize {
        self.issued.load(Ordering::SeqCst)
    }
}
