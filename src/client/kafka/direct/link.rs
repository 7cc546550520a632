//! One logged-in connection to one broker.

use std::any::Any;
use std::io::{self, Read};
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::sasl;
use super::transport::{self, Stream};
use crate::client::connection::{Access, Address};
use crate::client::error::{ClusterError, ErrorKind};
use crate::client::kafka::session::Session;
use crate::common::control::CONSOLE_CLIENT_ID;
use crate::common::limits::{FRAME_BYTES_MAX, MIB, PIPELINE_BYTES};
use crate::common::wire::frame::RequestHeader;
use crate::common::wire::messages::api_versions_response::ApiVersion;
use crate::common::wire::messages::{
    ApiVersionsRequestData, ApiVersionsResponseData, FetchRequestData, MetadataRequestData,
};
use crate::common::wire::{ApiKey, ErrorCode, KafkaString, Message, Request, text};

pub struct Link {
    pub address: Address,
    pub cluster_id: Option<String>,
    /// How long the broker took to answer the first request.
    pub round_trip: Duration,
    stream: Box<dyn Stream>,
    served: Vec<ApiVersion>,
    client_id: KafkaString,
    requests_sent: i32,
    request_timeout: Duration,
    /// Set while connecting, when all steps share one time limit.
    connect_deadline: Option<Instant>,
    login_expires: Option<Instant>,
}

/// The steps of connecting, in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Dns,
    Tcp,
    Tls,
    Login,
}

impl Link {
    /// `on_stage` is called after each stage succeeds.
    pub fn open(
        address: Address,
        session: &Session,
        deadline: Instant,
        mut on_stage: impl FnMut(Stage),
    ) -> Result<Self, ClusterError> {
        let link = Self::connect(address, session, deadline, &mut on_stage)?.log_in(session, deadline)?;
        on_stage(Stage::Login);
        Ok(link)
    }

    /// Runs every stage before the login.
    pub(super) fn connect(
        address: Address,
        session: &Session,
        deadline: Instant,
        mut on_stage: impl FnMut(Stage),
    ) -> Result<Self, ClusterError> {
        let access = &session.access;
        let protocol = access.connection.protocol;
        let socket = session.route.connect(&access.route_to(&address), deadline, || on_stage(Stage::Dns))?;
        on_stage(Stage::Tcp);
        let stream: Box<dyn Stream> = if protocol.uses_tls() {
            let stream = transport::encrypt(socket, &address, &*session.security.get()?)?;
            let chain = stream.ssl().verified_chain().into_iter().flatten();
            session.note_certificates(&address, chain.map(ToOwned::to_owned).collect());
            Box::new(stream)
        } else {
            Box::new(socket)
        };
        let mut link = Self {
            address,
            cluster_id: None,
            round_trip: Duration::ZERO,
            stream,
            served: Vec::new(),
            client_id: text(
                access.connection.properties.get("client.id").map_or(CONSOLE_CLIENT_ID, String::as_str),
            ),
            requests_sent: 0,
            request_timeout: access.connection.timeouts.request(),
            connect_deadline: Some(deadline),
            login_expires: None,
        };
        let asked = Instant::now();
        link.negotiate_versions(access)?;
        link.round_trip = asked.elapsed();
        on_stage(Stage::Tls);
        Ok(link)
    }

    pub(super) fn log_in(mut self, session: &Session, deadline: Instant) -> Result<Self, ClusterError> {
        if session.access.connection.protocol.uses_sasl() {
            let lifetime = sasl::log_in(&mut self, session, deadline)?;
            self.login_expires =
                lifetime.and_then(|lifetime: Duration| Instant::now().checked_add(lifetime / 2));
        }
        self.check_cluster_id(session)?;
        self.connect_deadline = None;
        Ok(self)
    }

    fn negotiate_versions(&mut self, access: &Access) -> Result<(), ClusterError> {
        let error = match self.request_api_versions() {
            Ok(response) if response.error_code != 0 => {
                let message = format!(
                    "{} supports no version of the Kafka protocol that Hubdeck can use.",
                    self.address
                );
                return Err(ClusterError::new(ErrorKind::NotOffered, message));
            }
            Ok(response) => {
                self.served = response.api_keys;
                return Ok(());
            }
            Err(error) => error,
        };
        let hint = if access.connection.protocol.uses_tls() {
            "Check that it is a Kafka port, and whether it asks for a client certificate."
        } else {
            "If that port is encrypted, choose SSL or SASL_SSL."
        };
        if transport::is_certificate_refusal(&error) {
            return Err(transport::certificate_refused(&self.address, access.connection.tls.has_identity()));
        }
        let (address, cause) = (&self.address, cause(&error));
        Err(ClusterError::unreachable(format!(
            "{address} did not answer as a Kafka broker ({cause}). {hint}"
        )))
    }

    /// Starts with version 2, because Kafka has had it since 2.0 and MSK Serverless offers none lower.
    fn request_api_versions(&mut self) -> io::Result<ApiVersionsResponseData> {
        const ERROR_CODE_AT: std::ops::Range<usize> = 4..6;
        let (header, frame) = self.send(2, &api_versions_request(2))?;
        if frame.get(ERROR_CODE_AT) != Some(&ErrorCode::UnsupportedVersion.code().to_be_bytes()[..]) {
            return decode(&header, frame);
        }
        // The refusal is written in version 0. Since Kafka 2.4 it lists the versions on offer.
        let refusal: ApiVersionsResponseData = decode(&RequestHeader { version: 0, ..header }, frame)?;
        let offered = refusal.api_keys.iter().find(|api| api.api_key == ApiKey::ApiVersions as i16);
        let version = offered.map_or(0, |api| api.max_version.clamp(0, 4));
        let (header, frame) = self.send(version, &api_versions_request(version))?;
        Ok(decode(&header, frame).unwrap_or(refusal))
    }

    fn check_cluster_id(&mut self, session: &Session) -> Result<(), ClusterError> {
        let (access, is_first) = (&session.access, !session.known_cluster.lock().has_connected);
        let no_topics = |_| MetadataRequestData::default().with_topics(Some(Vec::new()));
        let metadata = self.call(1..=12, no_topics).map_err(|error| match error.kind {
            // A broker that requires a login answers ApiVersions, and closes the connection on any other
            // request.
            ErrorKind::Unreachable if is_first && !access.connection.protocol.uses_sasl() => {
                let message = format!(
                    "{} closed the connection, which usually means that the broker requires a login. Choose SASL_SSL or SASL_PLAINTEXT.",
                    self.address
                );
                ClusterError::new(ErrorKind::Login, message)
            }
            _ => error,
        })?;
        self.cluster_id = metadata.cluster_id.map(|id| id.to_string());
        if access.cluster_id.is_some() && access.cluster_id != self.cluster_id {
            return Err(ClusterError::unreachable(format!(
                "The broker that answers on {} is not the sandbox.",
                self.address
            )));
        }
        let mut known = session.known_cluster.lock();
        if access.connection.bootstrap.contains(&self.address.to_string()) {
            (known.has_connected, known.cluster_id) = (true, self.cluster_id.clone());
        } else if known.has_connected && known.cluster_id != self.cluster_id {
            return Err(ClusterError::new(
                ErrorKind::Refused,
                format!("Another cluster answers on {}.", self.address),
            ));
        }
        Ok(())
    }

    /// False once the broker has closed the connection, or is about to because the login has expired.
    pub fn is_usable(&self) -> bool {
        transport::is_quiet(self.stream.socket())
            && self.login_expires.is_none_or(|expiry| Instant::now() < expiry)
    }

    pub fn call<R: Request>(
        &mut self,
        versions: RangeInclusive<i16>,
        build: impl FnOnce(i16) -> R,
    ) -> Result<R::Response, ClusterError> {
        let version = self.version_for::<R>(versions)?;
        self.exchange(version, &build(version)).map_err(|error| self.connection_failed(&error, "Try again."))
    }

    pub(super) fn connection_failed(&self, error: &io::Error, advice: &str) -> ClusterError {
        ClusterError::unreachable(format!(
            "The connection to {} failed ({}). {advice}",
            self.address,
            cause(error)
        ))
    }

    /// The highest of `versions` that the broker serves.
    pub fn version_for<R: Request>(&self, versions: RangeInclusive<i16>) -> Result<i16, ClusterError> {
        let served = self.served.iter().find(|api| api.api_key == R::KEY as i16);
        let version = served.and_then(|api| {
            versions.rev().find(|version| (api.min_version..=api.max_version).contains(version))
        });
        version.ok_or_else(|| {
            ClusterError::new(
                ErrorKind::NotOffered,
                format!(
                    "This cluster does not offer the {:?} request in a version that Hubdeck supports.",
                    R::KEY
                ),
            )
        })
    }

    pub(super) fn exchange<R: Request>(&mut self, version: i16, request: &R) -> io::Result<R::Response> {
        let (header, frame) = self.send(version, request)?;
        decode(&header, frame)
    }

    /// Sends requests without waiting for the answers to earlier ones, which a broker gives in order.
    pub(super) fn exchange_all<R: Request>(
        &mut self,
        version: i16,
        requests: &[R],
    ) -> io::Result<Vec<R::Response>> {
        let (mut responses, mut requests) = (Vec::new(), requests.iter().peekable());
        while requests.peek().is_some() {
            let (mut headers, mut frames) = (Vec::new(), Vec::new());
            while let Some(request) = requests.next_if(|_| frames.len() < PIPELINE_BYTES) {
                let header = self.next_header::<R>(version);
                frames.extend_from_slice(&header.encode_request(request).map_err(io::Error::other)?);
                headers.push(header);
            }
            self.write(&frames, Duration::ZERO)?;
            for header in headers {
                responses.push(decode(&header, self.read_frame()?)?);
            }
        }
        Ok(responses)
    }

    /// Returns the request's header and the frame that answers it.
    fn send<R: Request>(&mut self, version: i16, request: &R) -> io::Result<(RequestHeader, Bytes)> {
        let header = self.next_header::<R>(version);
        let fetch = (request as &dyn Any).downcast_ref::<FetchRequestData>();
        let wait = Duration::from_millis(fetch.map_or(0, |fetch| fetch.max_wait_ms.unsigned_abs().into()));
        self.write(&header.encode_request(request).map_err(io::Error::other)?, wait)?;
        Ok((header, self.read_frame()?))
    }

    fn next_header<R: Request>(&mut self, version: i16) -> RequestHeader {
        self.requests_sent = self.requests_sent.wrapping_add(1);
        RequestHeader {
            key: R::KEY,
            version,
            correlation_id: self.requests_sent,
            client_id: self.client_id.clone(),
        }
    }

    /// `wait` is how long the broker is asked to hold the answer back, which a short time-out must allow for.
    fn write(&mut self, frames: &[u8], wait: Duration) -> io::Result<()> {
        let timeout = self.request_timeout.max(wait + self.request_timeout / 3);
        let deadline = self.connect_deadline.unwrap_or_else(|| Instant::now() + timeout);
        transport::set_deadline(self.stream.socket(), deadline)?;
        self.stream.write_all(frames)
    }

    fn read_frame(&mut self) -> io::Result<Bytes> {
        let mut size = [0; 4];
        self.stream.read_exact(&mut size)?;
        let size = u64::from(u32::from_be_bytes(size));
        if size > FRAME_BYTES_MAX as u64 {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let mut frame = Vec::with_capacity((size as usize).min(16 * MIB));
        if (&mut self.stream).take(size).read_to_end(&mut frame)? as u64 != size {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(frame.into())
    }
}

fn decode<M: Message>(header: &RequestHeader, frame: Bytes) -> io::Result<M> {
    header.decode_response(frame).map_err(|_| io::ErrorKind::InvalidData.into())
}

/// From version 3 on, a broker refuses a client that does not name itself.
pub fn api_versions_request(version: i16) -> ApiVersionsRequestData {
    let request = ApiVersionsRequestData::default();
    if version < 3 {
        return request;
    }
    (request.with_client_software_name(text("hubdeck")))
        .with_client_software_version(text(env!("CARGO_PKG_VERSION")))
}

fn cause(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => "no answer in time".to_owned(),
        io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset | io::ErrorKind::BrokenPipe => {
            "it closed the connection".to_owned()
        }
        io::ErrorKind::InvalidData => "its response is not in the Kafka protocol".to_owned(),
        _ => error.to_string(),
    }
}
