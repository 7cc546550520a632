//! TCP and TLS, with each failure put into words.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::path::Path;
use std::time::{Duration, Instant};

use openssl::error::ErrorStack;
use openssl::ssl::{HandshakeError, SslConnector, SslMethod, SslStream};
use openssl::x509::store::X509StoreBuilder;
use openssl::x509::{X509, X509VerifyResult};

use crate::cluster::{ClusterError, Trouble};
use crate::connections::{Address, Connection};
use crate::limits::CA_FILE_BYTES_MAX;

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

pub fn open(
    address: &Address,
    connection: &Connection,
    deadline: Instant,
) -> Result<Box<dyn Stream>, ClusterError> {
    let connector =
        connection.protocol.uses_tls().then(|| connector(connection.ca_file.as_deref())).transpose()?;
    let socket = connect(address, deadline)?;
    let Some(connector) = connector else { return Ok(Box::new(socket)) };
    match connector.connect(&address.host, socket) {
        Ok(stream) => Ok(Box::new(stream)),
        Err(HandshakeError::Failure(stream)) if stream.ssl().verify_result() != X509VerifyResult::OK => {
            let reason = stream.ssl().verify_result().error_string();
            let fix = match reason.contains("mismatch") {
                true => "Use the host name that the certificate was made for.",
                false => "Choose the CA file that signed it.",
            };
            Err(ClusterError::new(
                Trouble::Login,
                format!("The certificate of {address} is not trusted: {reason}. {fix}"),
            ))
        }
        Err(_) => Err(ClusterError::unreachable(format!(
            "{address} accepted the connection but did not complete TLS. If that port is not encrypted, \
             choose PLAINTEXT or SASL_PLAINTEXT."
        ))),
    }
}

pub fn set_deadline(socket: &TcpStream, deadline: Instant) -> io::Result<()> {
    socket.set_read_timeout(Some(time_left(deadline)))?;
    socket.set_write_timeout(Some(time_left(deadline)))
}

/// Never zero, which a socket would refuse.
fn time_left(deadline: Instant) -> Duration {
    deadline.saturating_duration_since(Instant::now()).max(Duration::from_millis(1))
}

fn connect(address: &Address, deadline: Instant) -> Result<TcpStream, ClusterError> {
    let candidates: Vec<_> =
        (address.host.as_str(), address.port).to_socket_addrs().into_iter().flatten().collect();
    let mut message =
        format!("The name {} was not found. Check its spelling, and your network or VPN.", address.host);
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

fn connector(ca_file: Option<&Path>) -> Result<SslConnector, ClusterError> {
    let own_roots = ca_file.map(read_ca_file).transpose()?;
    let build = || -> Result<SslConnector, ErrorStack> {
        let mut builder = SslConnector::builder(SslMethod::tls_client())?;
        if let Some(certificates) = own_roots {
            let mut store = X509StoreBuilder::new()?;
            certificates.into_iter().try_for_each(|certificate| store.add_cert(certificate))?;
            builder.set_cert_store(store.build());
        } else if let Some(file) = openssl_probe::probe().cert_file {
            // A vendored OpenSSL does not know where this system keeps its roots.
            builder.set_ca_file(file)?;
        }
        Ok(builder.build())
    };
    build().map_err(|error| ClusterError::new(Trouble::Login, format!("TLS could not be set up: {error}")))
}

/// The certificates in a PEM or DER file, however an editor or mail program has saved it.
pub fn read_ca_file(path: &Path) -> Result<Vec<X509>, ClusterError> {
    let problem =
        |what: String| ClusterError::new(Trouble::Login, format!("The CA file {} {what}", path.display()));
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(CA_FILE_BYTES_MAX).read_to_end(&mut bytes))
        .map_err(|error| problem(format!("cannot be read ({}). Check its path.", error.kind())))?;
    if let Ok(certificate) = X509::from_der(&bytes) {
        return Ok(vec![certificate]);
    }
    // PEM is ASCII, so dropping all else undoes UTF-16, byte-order marks and odd spaces alike.
    let text: String =
        bytes.iter().filter(|byte| byte.is_ascii_graphic()).map(|byte| char::from(*byte)).collect();
    let parse = |(number, block): (usize, &str)| {
        let encoded =
            block.split_once("-----END").map(|(encoded, _)| encoded.replace("\\r", "").replace("\\n", ""));
        let der = encoded.and_then(|encoded| openssl::base64::decode_block(&encoded).ok());
        der.and_then(|der| X509::from_der(&der).ok())
            .ok_or_else(|| problem(format!("is damaged in certificate {number}. Get a fresh copy of it.")))
    };
    let certificates: Vec<X509> =
        text.split("-----BEGINCERTIFICATE-----").enumerate().skip(1).map(parse).collect::<Result<_, _>>()?;
    if certificates.is_empty() {
        return Err(problem("holds no certificate. It must be PEM or DER; export a Java trust store with keytool -exportcert -rfc.".to_owned()));
    }
    Ok(certificates)
}

#[cfg(test)]
mod tests {
    use openssl::asn1::Asn1Time;
    use openssl::hash::MessageDigest;
    use openssl::pkey::PKey;

    use super::*;

    fn certificate() -> X509 {
        let key = PKey::ec_gen("prime256v1").unwrap();
        let mut builder = X509::builder().unwrap();
        builder.set_pubkey(&key).unwrap();
        builder.set_not_before(&Asn1Time::days_from_now(0).unwrap()).unwrap();
        builder.set_not_after(&Asn1Time::days_from_now(1).unwrap()).unwrap();
        builder.sign(&key, MessageDigest::sha256()).unwrap();
        builder.build()
    }

    fn read(bytes: &[u8]) -> Result<Vec<X509>, ClusterError> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), bytes).unwrap();
        read_ca_file(file.path())
    }

    #[test]
    fn a_ca_file_reads_the_same_however_it_was_saved() {
        let certificate = certificate();
        let pem = String::from_utf8(certificate.to_pem().unwrap()).unwrap();
        let variants = [
            certificate.to_der().unwrap(),
            format!("\u{feff}{}", pem.replace('\n', "\r\n")).into_bytes(),
            format!("\u{feff}{pem}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            format!("subject=CN = test\n    {}", pem.replace('\n', "\n    ")).into_bytes(),
            pem.replace('\n', "\\n").into_bytes(),
        ];
        for (number, bytes) in variants.iter().enumerate() {
            assert_eq!(read(bytes).unwrap(), std::slice::from_ref(&certificate), "variant {number}");
        }
        assert_eq!(read(pem.repeat(2).as_bytes()).unwrap().len(), 2);
        assert!(read(&pem.as_bytes()[..100]).unwrap_err().message.contains("damaged in certificate 1"));
        assert!(read(b"\xfe\xed\xfe\xed").unwrap_err().message.contains("keytool"));
    }
}
