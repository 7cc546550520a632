//! Kafka's bytes: frames, record batches, compression, and what older clients send in their place.

pub mod batch;
pub mod compression;
pub mod consumer_protocol;
pub mod fetch_reply;
pub mod frame;
pub mod marker;
mod message;
pub mod message_set;
pub mod names;
pub mod old_versions;
pub mod partitioner;
pub mod records;
pub mod tolerance;

pub use kacrab_protocol::generated::{self as messages, ApiKey, ErrorCode};
pub use kacrab_protocol::{KafkaString, KafkaUuid};
pub use message::{Message, Request};

/// Bytes that do not form the message they claim to be.
#[derive(Debug, thiserror::Error)]
pub enum WireError {
    #[error("{0}")]
    Codec(#[from] kacrab_protocol::ProtocolError),
    #[error("{0}")]
    Malformed(&'static str),
}

impl From<kacrab_protocol::string::StringError> for WireError {
    fn from(error: kacrab_protocol::string::StringError) -> Self {
        Self::Codec(error.into())
    }
}

impl From<kacrab_protocol::primitives::PrimitiveError> for WireError {
    fn from(error: kacrab_protocol::primitives::PrimitiveError) -> Self {
        Self::Codec(error.into())
    }
}

/// A protocol string, cut to the length that every request version can carry.
pub fn text(value: impl Into<String>) -> KafkaString {
    let mut value: String = value.into();
    value.truncate(value.floor_char_boundary(i16::MAX as usize));
    value.into()
}
