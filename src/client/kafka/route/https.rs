//! TLS for the HTTP client, by OpenSSL as for the brokers. The TLS of Windows takes only RSA client keys, and
//! it and that of macOS write the key to the disk.

use std::io::{Read, Write};
use std::sync::Arc;

use openssl::ssl::{HandshakeError, SslStream};
use openssl::x509::X509VerifyResult;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout, Transport, TransportAdapter,
};

use super::http::host_of;
use crate::client::connection::{Peer, SecurityCache};
use crate::client::error::ClusterError;

pub struct TlsConnector {
    pub security: Arc<SecurityCache>,
    pub peer: Peer,
}

impl std::fmt::Debug for TlsConnector {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.peer.fmt(out)
    }
}

/// The connection's own certificates are at fault, and not the server.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct SetUpFailure(pub ClusterError);

fn failure(reason: impl ToString) -> ureq::Error {
    ureq::Error::Other(reason.to_string().into())
}

impl<In: Transport> Connector<In> for TlsConnector {
    type Out = Either<In, TlsSocket>;

    fn connect(
        &self,
        details: &ConnectionDetails,
        plain: Option<In>,
    ) -> Result<Option<Self::Out>, ureq::Error> {
        let plain = match plain {
            Some(plain) if details.needs_tls() => plain,
            other => return Ok(other.map(Either::A)),
        };
        let mut adapter = TransportAdapter::new(Box::new(plain) as _, details.current_time.clone());
        adapter.set_timeout(details.timeout);
        let connector = (self.security.get().and_then(|security| security.connector(self.peer)))
            .map_err(|error| ureq::Error::Other(Box::new(SetUpFailure(error))))?;
        let stream = connector.connect(host_of(details.uri), adapter).map_err(|error| match error {
            HandshakeError::SetupFailure(error) => failure(error),
            HandshakeError::Failure(stream) | HandshakeError::WouldBlock(stream) => {
                match stream.ssl().verify_result() {
                    X509VerifyResult::OK => {
                        stream.into_error().into_io_error().map_or_else(failure, Into::into)
                    }
                    result => failure(format!("its certificate is not trusted: {}", result.error_string())),
                }
            }
        })?;
        let buffers =
            LazyBuffers::new(details.config.input_buffer_size(), details.config.output_buffer_size());
        Ok(Some(Either::B(TlsSocket { stream, buffers })))
    }
}

pub struct TlsSocket {
    stream: SslStream<TransportAdapter>,
    buffers: LazyBuffers,
}

impl std::fmt::Debug for TlsSocket {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("TlsSocket")
    }
}

impl Transport for TlsSocket {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        self.stream.get_mut().set_timeout(timeout);
        Ok(self.stream.write_all(&self.buffers.output()[..amount])?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        self.stream.get_mut().set_timeout(timeout);
        let amount = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(amount);
        Ok(amount > 0)
    }

    fn is_open(&mut self) -> bool {
        self.stream.get_mut().get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        true
    }
}
