//! A listener's connections, and each request's way from the socket to its route and back.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, Uri, header};
use axum::response::Response;
use hyper::server::conn::http1;
use hyper::service::{Service as _, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use openssl::ssl::SslAcceptor;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_io_timeout::TimeoutWriter;

use super::admission::{check_sender, read_body};
use super::call::Call;
use super::error::{ApiError, Dialect, JSON};

use super::{Gateway, admin, rest, schemas};
use crate::common::limits::{
    HTTP_BODY_BYTES_MAX, HTTP_CONNECTIONS_MAX, HTTP_HEAD_BYTES_MAX, REST_PRODUCE_BYTES_MAX,
};
use crate::common::logging::log_rarely;
use crate::server::broker::net::{Descriptor, accept, tls_handshake};
use crate::server::broker::{Login, Principal};

const FULL: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nConnection: close\r\n\
    Content-Type: application/json\r\n\r\n{\"error_code\":503,\"message\":\"Too many open connections.\"}";

type Failure = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Copy, PartialEq)]
pub enum Service {
    Apis,
    Registry,
}

pub struct Server {
    gateway: Arc<Gateway>,
    service: Service,
    tls: Option<SslAcceptor>,
    /// Built by the first request, which keeps it out of the sandbox's start.
    routes: OnceLock<Router>,
}

impl Server {
    pub fn new(gateway: Arc<Gateway>, service: Service, tls: Option<SslAcceptor>) -> Arc<Self> {
        Arc::new(Self { gateway, service, tls, routes: OnceLock::new() })
    }

    pub async fn serve(self: Arc<Self>, listener: TcpListener) {
        let permits = Arc::new(Semaphore::new(HTTP_CONNECTIONS_MAX));
        let acquire_permit = || -> Result<_, Failure> {
            let permit = permits.clone().try_acquire_owned();
            let permit =
                permit.map_err(|_| format!("{HTTP_CONNECTIONS_MAX} HTTP connections are open already"))?;
            Ok((permit, Descriptor::for_client()?))
        };
        loop {
            let (stream, peer) = accept(&listener).await;
            let permit = match acquire_permit() {
                Ok(permit) => permit,
                Err(reason) => {
                    log_rarely!(warn, "refused {peer}: {reason}");
                    if self.tls.is_none() {
                        let _ = socket2::SockRef::from(&stream).send(FULL);
                    }
                    continue;
                }
            };
            let server = self.clone();
            tokio::spawn(async move {
                if let Err(error) = server.connect(stream, peer.ip()).await {
                    tracing::debug!("the HTTP connection from {peer} ended: {error}");
                }
                drop(permit);
            });
        }
    }

    async fn connect(self: Arc<Self>, stream: TcpStream, peer: IpAddr) -> Result<(), Failure> {
        let Some(tls) = &self.tls else { return self.serve_http(stream, peer).await };
        let stream = timeout(self.gateway.timeout, tls_handshake(tls, stream)).await??;
        self.serve_http(stream, peer).await
    }

    pub(super) async fn serve_http(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        peer: IpAddr,
    ) -> Result<(), Failure> {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(self.gateway.timeout);
        http.max_buf_size(HTTP_HEAD_BYTES_MAX).title_case_headers(true);
        // A client that stops reading must not keep its connection and its response in memory.
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(self.gateway.timeout));
        let answer = service_fn(move |request: hyper::Request<hyper::body::Incoming>| {
            let server = self.clone();
            async move { Ok::<_, Infallible>(server.answer(request.map(Body::new), peer).await) }
        });
        Ok(http.serve_connection(TokioIo::new(Box::pin(stream)), answer).await?)
    }

    async fn answer(&self, mut request: Request, peer: IpAddr) -> Response {
        drop_trailing_slash(request.uri_mut());
        let dialect = match (self.service, request.uri().path()) {
            (Service::Registry, _) => Dialect::Registry,
            (Service::Apis, path) if path.starts_with("/admin/") || path == "/alive" => Dialect::Admin,
            (Service::Apis, _) => Dialect::Rest(rest::Version::asked_in(request.headers())),
        };
        let asked = format!("{} {}", request.method(), request.uri().path());
        if dialect == Dialect::Registry {
            schemas::move_context_to_query(request.uri_mut());
        }
        let json_type = match dialect {
            Dialect::Admin => JSON,
            Dialect::Rest(_) => rest::answer_type(request.headers()),
            Dialect::Registry => "application/vnd.schemaregistry.v1+json",
        };
        let login = self.gateway.identify(request.headers(), dialect);
        let routed = self.route(request, (login.clone(), peer), dialect).await;
        let (mut response, failure) = dialect.finish(routed, &asked).await;
        // Finding nothing is routine for a registry's clients, which ask before they register.
        let is_routine = dialect == Dialect::Registry && response.status() == StatusCode::NOT_FOUND;
        if let Some(failure) = failure.filter(|_| !is_routine) {
            self.note_refusal((login.ok(), peer), &asked, response.status(), &failure);
        }
        if let Some(content_type) =
            response.headers_mut().get_mut(header::CONTENT_TYPE).filter(|sent| **sent == JSON)
        {
            *content_type = HeaderValue::from_static(json_type);
        }
        tracing::debug!("{asked} from {peer}: {}", response.status());
        response
    }

    fn note_refusal(
        &self,
        (login, peer): (Option<Login>, IpAddr),
        asked: &str,
        status: StatusCode,
        failure: &ApiError,
    ) {
        let (space, key_id) = match &login {
            Some(Login { principal: Principal::Console, .. }) => return,
            Some(Login { space, principal }) => (space.name.as_str(), principal.key_id()),
            None => ("", None),
        };
        let client = key_id.map_or_else(|| peer.to_string(), str::to_owned);
        self.gateway.broker.note_http_refusal(
            &client,
            space,
            asked.to_owned(),
            status.as_u16(),
            failure.summary(),
        );
    }

    async fn route(
        &self,
        request: Request,
        (login, peer): (Result<Login, ApiError>, IpAddr),
        dialect: Dialect,
    ) -> Result<Response, ApiError> {
        let (gateway, (head, body)) = (&self.gateway, request.into_parts());
        let admitted = check_sender(&head.headers, &gateway.host_names).and_then(|host| {
            let login = login?;
            gateway.check_service(&login, dialect).map(|()| (host, login))
        });
        // A refused request's body is read and dropped: a client that is cut off while it sends
        // would see a broken connection in place of the reason.
        let limit_bytes = if admitted.is_err() {
            0
        } else if head.uri.path().starts_with("/topics/") {
            REST_PRODUCE_BYTES_MAX
        } else {
            HTTP_BODY_BYTES_MAX
        };
        let body = read_body(body, limit_bytes, gateway.timeout).await;
        let ((host, login), body) = (admitted?, body?);
        if matches!(dialect, Dialect::Rest(_)) {
            rest::check_media_types(&head.headers, !body.is_empty())?;
        }
        let base_url = format!("{}://{host}", if self.tls.is_some() { "https" } else { "http" });
        let call = Call::new(gateway, (login, peer), (dialect, base_url), (&head, body));
        let session = call.kafka.session().clone();
        let mut request = Request::from_parts(head, Body::empty());
        request.extensions_mut().insert(call);
        let routes = self.routes.get_or_init(|| match self.service {
            Service::Apis => admin::routes().merge(rest::routes()),
            Service::Registry => schemas::routes(),
        });
        // The key may have been revoked while the body arrived.
        if !session.has_ended() {
            tokio::select! {
                // The end of a session also makes a route fail, with a reason that is beside the point.
                Ok(response) = TowerToHyperService::new(routes.clone()).call(request) => {
                    if response.extensions().get::<ApiError>().is_none() || !session.has_ended() {
                        return Ok(response);
                    }
                }
                () = session.ended() => {}
            }
        }
        Err(if session.space.is_closed() {
            ApiError::new(503, "The space was restored or deleted during the request.")
                .retry_after(Duration::ZERO)
        } else {
            ApiError::new(403, "The key was revoked during the request.")
        })
    }
}

/// IBM's own samples ask for `/admin/topics/`.
fn drop_trailing_slash(uri: &mut Uri) {
    if let Some(path) = uri.path().strip_suffix('/').filter(|path| !path.is_empty())
        && let Ok(trimmed) = format!("{path}?{}", uri.query().unwrap_or_default()).parse()
    {
        *uri = trimmed;
    }
}
