//! TCP and TLS, with each failure put into words.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use openssl::error::ErrorStack;
use openssl::ssl::{HandshakeError, SslConnector, SslMethod, SslStream, SslVersion};
use openssl::x509::X509VerifyResult;
use openssl::x509::store::X509StoreBuilder;
use openssl::x509::verify::X509VerifyFlags;

use crate::cluster::session::Session;
use crate::cluster::{Access, ClusterError, Trouble, stores};
use crate::connections::Address;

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

/// `address` is the broker's own, which its certificate names, wherever the socket leads.
pub fn encrypt(
    connector: &SslConnector,
    socket: TcpStream,
    address: &Address,
    access: &Access,
) -> Result<SslStream<TcpStream>, ClusterError> {
    let session =
        connector.configure().map_err(|error| ClusterError::new(Trouble::Login, error.to_string()))?;
    match session.verify_hostname(!access.connection.tls.skips_host_check).connect(&address.host, socket) {
        Ok(stream) => Ok(stream),
        Err(HandshakeError::Failure(stream)) if stream.ssl().verify_result() != X509VerifyResult::OK => {
            let reason = stream.ssl().verify_result().error_string();
            let fix = match () {
                () if reason.contains("mismatch") => "Use the host name that the certificate was made for.",
                () if reason.contains("expired") || reason.contains("not yet valid") => {
                    "Check this computer's clock, or ask the cluster's admin to renew it."
                }
                () => "Choose the CA file that signed it.",
            };
            Err(ClusterError::new(
                Trouble::Login,
                format!("The certificate of {address} is not trusted: {reason}. {fix}"),
            ))
        }
        Err(error) if error.to_string().contains("protocol version") => {
            let fix = match access.connection.tls.needs_tls_1_3 {
                true => {
                    "TLS 1.3, which this connection requires. Turn it on in the broker, or allow TLS 1.2 in the connection's settings"
                }
                false => "TLS 1.2 or 1.3. Ask the cluster's admin to turn one of them on",
            };
            Err(ClusterError::new(Trouble::Login, format!("{address} does not offer {fix}.")))
        }
        Err(error) => Err(refused_certificate(&error.to_string(), address, access).unwrap_or_else(|| {
            ClusterError::unreachable(format!(
                "{address} accepted the connection but did not complete TLS. If that port is not encrypted, \
                 choose PLAINTEXT or SASL_PLAINTEXT."
            ))
        })),
    }
}

/// Recognises the TLS alerts with which a broker turns a client away. Under TLS 1.3 they arrive
/// after the handshake, in place of the first answer.
pub fn refused_certificate(failure: &str, address: &Address, access: &Access) -> Option<ClusterError> {
    let alerts = ["certificate", "unknown ca", "alert handshake failure", "access denied"];
    (failure.contains("alert") && alerts.iter().any(|alert| failure.contains(alert))).then(|| {
        let message = match stores::has_identity(access) {
            true => format!("{address} refused the client certificate. Use one from a CA that the cluster trusts, and check that it has not expired."),
            false => format!("{address} asks for a client certificate. Choose a key store, or a certificate and its key."),
        };
        ClusterError::new(Trouble::Login, message)
    })
}

pub fn set_deadline(socket: &TcpStream, deadline: Instant) -> io::Result<()> {
    socket.set_read_timeout(Some(time_left(deadline)))?;
    socket.set_write_timeout(Some(time_left(deadline)))
}

/// Never zero, which a socket would refuse.
fn time_left(deadline: Instant) -> Duration {
    deadline.saturating_duration_since(Instant::now()).max(Duration::from_millis(1))
}

pub fn resolve(address: &Address) -> Result<Vec<SocketAddr>, ClusterError> {
    let found: Vec<_> =
        (address.host.as_str(), address.port).to_socket_addrs().into_iter().flatten().collect();
    match found.is_empty() {
        true => Err(ClusterError::unreachable(format!(
            "The name {} was not found. Check its spelling, and your network or VPN.",
            address.host
        ))),
        false => Ok(found),
    }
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

pub fn connector(session: &Session) -> Result<SslConnector, ClusterError> {
    let access = &session.access;
    let (own_roots, identity) = (stores::roots(access)?, stores::identity(access)?);
    let build = || -> Result<SslConnector, ErrorStack> {
        let mut builder = SslConnector::builder(SslMethod::tls_client())?;
        let needs_tls_1_3 = access.connection.tls.needs_tls_1_3;
        builder.set_min_proto_version(Some(if needs_tls_1_3 {
            SslVersion::TLS1_3
        } else {
            SslVersion::TLS1_2
        }))?;
        let mut store = X509StoreBuilder::new()?;
        if own_roots.is_empty() {
            session.system_roots().iter().try_for_each(|root| store.add_cert(root.clone()))?;
        } else {
            own_roots.into_iter().try_for_each(|certificate| store.add_cert(certificate))?;
            // Java trusts whatever its store holds, be it a root, an intermediate or the broker's own.
            store.set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
        }
        builder.set_cert_store(store.build());
        if let Some(identity) = identity {
            builder.set_certificate(&identity.certificate)?;
            builder.set_private_key(&identity.key)?;
            identity.issuers.into_iter().try_for_each(|issuer| builder.add_extra_chain_cert(issuer))?;
        }
        Ok(builder.build())
    };
    build().map_err(|error| ClusterError::new(Trouble::Login, format!("TLS could not be set up: {error}")))
}
