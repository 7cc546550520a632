//! TCP and TLS connections, with an error message for each way in which they fail.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use openssl::error::ErrorStack;
use openssl::ssl::{self, HandshakeError, SslStream};
use openssl::x509::X509VerifyResult;
use openssl::x509::verify::X509CheckFlags;

use crate::client::connection::{Address, Peer, Security, tls_set_up_failure};
use crate::client::error::{ClusterError, ErrorKind};

// OpenSSL's codes, from err.h, sslerr.h and x509_vfy.h. The openssl crate does not name them.
const ERR_LIB_SSL: i32 = 20;
/// BAD_PROTOCOL_VERSION_NUMBER, UNSUPPORTED_PROTOCOL and the alert PROTOCOL_VERSION.
const VERSION_REASONS: &[i32] = &[116, 258, 1070];
/// The alerts HANDSHAKE_FAILURE, NO_CERTIFICATE, BAD_CERTIFICATE, UNSUPPORTED_CERTIFICATE, CERTIFICATE_REVOKED,
/// CERTIFICATE_EXPIRED, CERTIFICATE_UNKNOWN, UNKNOWN_CA, ACCESS_DENIED and CERTIFICATE_REQUIRED.
const CLIENT_CERTIFICATE_REASONS: &[i32] = &[1040, 1041, 1042, 1043, 1044, 1045, 1046, 1048, 1049, 1116];
const CERT_NOT_YET_VALID: i32 = 9;
const CERT_HAS_EXPIRED: i32 = 10;
const HOSTNAME_MISMATCH: i32 = 62;
const IP_ADDRESS_MISMATCH: i32 = 64;

pub trait Stream: Read + Write + Send {
    fn socket(&self) -> &TcpStream;
}

impl Stream for TcpStream {
    fn socket(&self) -> &TcpStream {
        self
    }
}

impl Stream for SslStream<TcpStream> {
    fn socket(&self) -> &TcpStream {
        self.get_ref()
    }
}

/// `address` is the one that the broker advertises. The certificate must name that address, even if the
/// address map sent the socket elsewhere.
pub fn encrypt(
    socket: TcpStream,
    address: &Address,
    security: &Security,
) -> Result<SslStream<TcpStream>, ClusterError> {
    let mut ssl = (security.connector(Peer::Broker)?.configure())
        .and_then(|config| config.verify_hostname(security.checks_host_name).into_ssl(&address.host))
        .map_err(tls_set_up_failure)?;
    // The openssl crate refuses a partial wildcard such as `kafka*.example.com`. Java and librdkafka accept it.
    ssl.param_mut().set_hostflags(X509CheckFlags::empty());
    match ssl.connect(socket) {
        Ok(stream) => Ok(stream),
        Err(HandshakeError::Failure(stream)) if stream.ssl().verify_result() != X509VerifyResult::OK => {
            Err(certificate_not_trusted(address, stream.ssl().verify_result()))
        }
        Err(HandshakeError::Failure(stream)) if has_reason(stream.error(), VERSION_REASONS) => {
            let fix = if security.needs_tls_1_3 {
                "TLS 1.3, which this connection requires. Turn it on in the broker, or allow TLS 1.2 in the connection's settings"
            } else {
                "TLS 1.2 or 1.3. Ask the cluster's admin to turn one of them on"
            };
            Err(ClusterError::new(ErrorKind::Login, format!("{address} does not offer {fix}.")))
        }
        Err(HandshakeError::Failure(stream)) if has_reason(stream.error(), CLIENT_CERTIFICATE_REASONS) => {
            Err(certificate_refused(address, security.identity.is_some()))
        }
        // Kafka 2.2 refuses a client certificate without an alert.
        Err(_) => Err(ClusterError::unreachable(format!(
            "{address} accepted the connection but did not complete TLS. If that port is not encrypted, \
             choose PLAINTEXT or SASL_PLAINTEXT. If it is, the broker may want a client certificate."
        ))),
    }
}

fn has_reason(error: &ssl::Error, reasons: &[i32]) -> bool {
    let errors = error.ssl_error().map(ErrorStack::errors).unwrap_or_default();
    errors.iter().any(|error| error.library_code() == ERR_LIB_SSL && reasons.contains(&error.reason_code()))
}

fn certificate_not_trusted(address: &Address, result: X509VerifyResult) -> ClusterError {
    let fix = match result.as_raw() {
        HOSTNAME_MISMATCH | IP_ADDRESS_MISMATCH => "Use the host name that the certificate was made for.",
        CERT_NOT_YET_VALID | CERT_HAS_EXPIRED => {
            "Check this computer's clock, or ask the cluster's admin to renew the certificate."
        }
        _ => "Choose the CA file that signed it.",
    };
    let reason = result.error_string();
    ClusterError::new(
        ErrorKind::Login,
        format!("The certificate of {address} is not trusted: {reason}. {fix}"),
    )
}

/// Under TLS 1.3, a broker rejects the client's certificate after the handshake, so the alert arrives
/// in place of the first response.
pub fn is_certificate_refusal(error: &io::Error) -> bool {
    let tls_error = error.get_ref().and_then(|inner| inner.downcast_ref::<ssl::Error>());
    tls_error.is_some_and(|error| has_reason(error, CLIENT_CERTIFICATE_REASONS))
}

pub fn certificate_refused(address: &Address, has_identity: bool) -> ClusterError {
    let problem = if has_identity {
        "refused the client certificate. Use a certificate from a CA that the cluster trusts, and check that it has not expired"
    } else {
        "asks for a client certificate. Choose a key store, or a certificate and its key"
    };
    ClusterError::new(ErrorKind::Login, format!("{address} {problem}."))
}

/// False if the other end has closed the socket, or has sent something unasked.
pub fn is_quiet(socket: &TcpStream) -> bool {
    socket.set_nonblocking(true).is_ok()
        && matches!(socket.peek(&mut [0]), Err(error) if error.kind() == io::ErrorKind::WouldBlock)
        && socket.set_nonblocking(false).is_ok()
}

pub fn set_deadline(socket: &TcpStream, deadline: Instant) -> io::Result<()> {
    socket.set_read_timeout(Some(time_left(deadline)))?;
    socket.set_write_timeout(Some(time_left(deadline)))
}

/// Never zero, which a socket would refuse.
pub fn time_left(deadline: Instant) -> Duration {
    deadline.saturating_duration_since(Instant::now()).max(Duration::from_millis(1))
}

pub fn resolve(address: &Address) -> Result<Vec<SocketAddr>, ClusterError> {
    let found: Vec<_> =
        (address.host.as_str(), address.port).to_socket_addrs().into_iter().flatten().collect();
    if found.is_empty() {
        return Err(ClusterError::unreachable(format!(
            "The name {} was not found. Check its spelling, and your network or VPN.",
            address.host
        )));
    }
    Ok(found)
}

pub fn connect(
    address: &Address,
    candidates: &[SocketAddr],
    deadline: Instant,
) -> Result<TcpStream, ClusterError> {
    let mut message = String::new();
    for (tried, candidate) in candidates.iter().enumerate() {
        let share = time_left(deadline) / (candidates.len() - tried) as u32;
        let connected = TcpStream::connect_timeout(candidate, share).and_then(|socket| {
            socket.set_nodelay(true)?;
            set_deadline(&socket, deadline)?;
            Ok(socket)
        });
        message = match connected {
            Ok(socket) => return Ok(socket),
            Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => {
                format!("Nothing is listening on {address}. Check the port, and that the broker is running.")
            }
            Err(error) => format!(
                "{address} cannot be reached ({}). Check the address, and your network or VPN.",
                error.kind()
            ),
        };
    }
    Err(ClusterError::unreachable(message))
}
