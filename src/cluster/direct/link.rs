//! One logged-in connection to one broker.

use std::io::{self, Read};
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::sasl;
use super::transport::{self, Stream};
use crate::cluster::session::Session;
use crate::cluster::{Access, ClusterError, Trouble};
use crate::connections::Address;
use crate::control::CONSOLE_CLIENT_ID;
use crate::limits::{FRAME_BYTES_MAX, MIB, REQUEST_TIMEOUT};
use crate::wire::frame::RequestHeader;
use crate::wire::messages::api_versions_response::ApiVersion;
use crate::wire::messages::{ApiVersionsRequestData, ApiVersionsResponseData, MetadataRequestData};
use crate::wire::{ApiKey, ErrorCode, KafkaString, Message, Request, text};

pub struct Link {
    pub address: Address,
    pub cluster_id: Option<String>,
    stream: Box<dyn Stream>,
    served: Vec<ApiVersion>,
    client_id: KafkaString,
    requests_sent: i32,
    /// Set while connecting, when all steps share one time limit.
    connect_deadline: Option<Instant>,
    login_expires: Option<Instant>,
}

/// The steps of connecting, in order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Name,
    Tcp,
    Tls,
    Login,
}

impl Link {
    /// `passed` hears of each stage as it is done.
    pub fn open(
        address: Address,
        session: &Session,
        deadline: Instant,
        mut passed: impl FnMut(Stage),
    ) -> Result<Self, ClusterError> {
        let link = Self::reach(address, session, deadline, &mut passed)?.log_in(session, deadline)?;
        passed(Stage::Login);
        Ok(link)
    }

    /// Every stage before the login.
    pub(super) fn reach(
        address: Address,
        session: &Session,
        deadline: Instant,
        mut passed: impl FnMut(Stage),
    ) -> Result<Self, ClusterError> {
        let access = &session.access;
        let protocol = access.connection.protocol;
        let route = access.route_to(&address);
        let candidates = transport::resolve(&route)?;
        passed(Stage::Name);
        let socket = transport::connect(&route, &candidates, deadline)?;
        passed(Stage::Tcp);
        let stream: Box<dyn Stream> = match protocol.uses_tls() {
            true => Box::new(transport::encrypt(&transport::connector(session)?, socket, &address, access)?),
            false => Box::new(socket),
        };
        let mut link = Self {
            address,
            cluster_id: None,
            stream,
            served: Vec::new(),
            client_id: text(
                access.connection.properties.get("client.id").map_or(CONSOLE_CLIENT_ID, String::as_str),
            ),
            requests_sent: 0,
            connect_deadline: Some(deadline),
            login_expires: None,
        };
        link.greet(access)?;
        passed(Stage::Tls);
        Ok(link)
    }

    pub(super) fn log_in(mut self, session: &Session, deadline: Instant) -> Result<Self, ClusterError> {
        if session.access.connection.protocol.uses_sasl() {
            let lifetime = sasl::log_in(&mut self, session, deadline)?;
            self.login_expires =
                lifetime.and_then(|lifetime: Duration| Instant::now().checked_add(lifetime / 2));
        }
        self.check_identity(session)?;
        self.connect_deadline = None;
        Ok(self)
    }

    fn greet(&mut self, access: &Access) -> Result<(), ClusterError> {
        let error = match self.ask_for_versions() {
            Ok(response) if response.error_code != 0 => {
                let message =
                    format!("{} speaks no version of Kafka's protocol that Hubdeck does.", self.address);
                return Err(ClusterError::new(Trouble::NotOffered, message));
            }
            Ok(response) => {
                self.served = response.api_keys;
                return Ok(());
            }
            Err(error) => error,
        };
        let hint = match access.connection.protocol.uses_tls() {
            true => "Check that it is a Kafka port, and whether it asks for a client certificate.",
            false => "If that port is encrypted, choose SSL or SASL_SSL.",
        };
        Err(transport::refused_certificate(&error.to_string(), &self.address, access).unwrap_or_else(|| {
            let (address, cause) = (&self.address, cause(&error));
            ClusterError::unreachable(format!("{address} did not answer as a Kafka broker ({cause}). {hint}"))
        }))
    }

    /// Starts with version 2, because Kafka has had it since 2.0 and MSK Serverless offers none lower.
    fn ask_for_versions(&mut self) -> io::Result<ApiVersionsResponseData> {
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

    fn check_identity(&mut self, session: &Session) -> Result<(), ClusterError> {
        let (access, is_first) = (&session.access, !session.acquaintance.lock().has_connected);
        let no_topics = |_| MetadataRequestData::default().with_topics(Some(Vec::new()));
        let metadata = self.call(1..=12, no_topics).map_err(|error| match error.trouble {
            // A broker that wants a login answers ApiVersions, and hangs up on anything else.
            Trouble::Unreachable if is_first && !access.connection.protocol.uses_sasl() => {
                let message = format!(
                    "{} hung up, as a broker does when it wants a login. Choose SASL_SSL or SASL_PLAINTEXT.",
                    self.address
                );
                ClusterError::new(Trouble::Login, message)
            }
            _ => error,
        })?;
        self.cluster_id = metadata.cluster_id.map(|id| id.to_string());
        if access.cluster_id.is_some() && access.cluster_id != self.cluster_id {
            return Err(ClusterError::unreachable(format!(
                "Another broker than the sandbox answers on {}.",
                self.address
            )));
        }
        let mut known = session.acquaintance.lock();
        if access.connection.bootstrap.contains(&self.address.to_string()) {
            (known.has_connected, known.cluster_id) = (true, self.cluster_id.clone());
        } else if known.has_connected && known.cluster_id != self.cluster_id {
            return Err(ClusterError::new(
                Trouble::Refused,
                format!("Another cluster answers on {}.", self.address),
            ));
        }
        Ok(())
    }

    /// False once the broker has hung up, or is about to because the login has run out.
    pub fn is_usable(&self) -> bool {
        let socket = self.stream.socket();
        let is_quiet = socket.set_nonblocking(true).is_ok()
            && matches!(socket.peek(&mut [0]), Err(error) if error.kind() == io::ErrorKind::WouldBlock);
        is_quiet
            && socket.set_nonblocking(false).is_ok()
            && self.login_expires.is_none_or(|expiry| Instant::now() < expiry)
    }

    pub fn call<R: Request>(
        &mut self,
        versions: RangeInclusive<i16>,
        build: impl FnOnce(i16) -> R,
    ) -> Result<R::Response, ClusterError> {
        let served = self.served.iter().find(|api| api.api_key == R::KEY as i16);
        let version = served.and_then(|api| {
            versions.rev().find(|version| (api.min_version..=api.max_version).contains(version))
        });
        let version = version.ok_or_else(|| {
            ClusterError::new(
                Trouble::NotOffered,
                format!(
                    "This cluster does not offer the {:?} request in a version that Hubdeck speaks.",
                    R::KEY
                ),
            )
        })?;
        self.exchange(version, &build(version)).map_err(|error| {
            ClusterError::unreachable(format!(
                "The connection to {} failed ({}). Try again.",
                self.address,
                cause(&error)
            ))
        })
    }

    fn exchange<R: Request>(&mut self, version: i16, request: &R) -> io::Result<R::Response> {
        let (header, frame) = self.send(version, request)?;
        decode(&header, frame)
    }

    /// Returns the request's header and the frame that answers it.
    fn send<R: Request>(&mut self, version: i16, request: &R) -> io::Result<(RequestHeader, Bytes)> {
        self.requests_sent = self.requests_sent.wrapping_add(1);
        let header = RequestHeader {
            key: R::KEY,
            version,
            correlation_id: self.requests_sent,
            client_id: self.client_id.clone(),
        };
        let deadline = self.connect_deadline.unwrap_or_else(|| Instant::now() + REQUEST_TIMEOUT);
        transport::set_deadline(self.stream.socket(), deadline)?;
        self.stream.write_all(&header.encode_request(request).map_err(io::Error::other)?)?;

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
        Ok((header, frame.into()))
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
            "it hung up".to_owned()
        }
        io::ErrorKind::InvalidData => "its answer is not Kafka's protocol".to_owned(),
        _ => error.to_string(),
    }
}
