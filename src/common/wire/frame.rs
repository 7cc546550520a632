//! Request and response headers. A frame's length prefix is the transport's business.

use std::any::Any;

use bytes::{BufMut, Bytes, BytesMut};
use kacrab_protocol::version::{request_header_version, response_header_version};

use super::messages::{ProduceRequestData, RequestHeaderData};
use super::{ApiKey, KafkaString, WireError};

#[derive(Debug, Clone)]
pub struct RequestHeader {
    pub key: ApiKey,
    pub version: i16,
    pub correlation_id: i32,
    pub client_id: KafkaString,
}

impl RequestHeader {
    /// Takes the header off the front of `frame`, leaving the body.
    pub fn decode(frame: &mut Bytes) -> Result<Self, WireError> {
        let Some(&[key_high, key_low, version_high, version_low]) = frame.first_chunk() else {
            return Err(WireError::Malformed("the frame is shorter than a header"));
        };
        let key = ApiKey::from_i16(i16::from_be_bytes([key_high, key_low]))
            .ok_or(WireError::Malformed("the request type is unknown"))?;
        let version = i16::from_be_bytes([version_high, version_low]);
        let header = RequestHeaderData::read(frame, request_header_version(key as i16, version))?;
        Ok(Self {
            key,
            version,
            correlation_id: header.correlation_id,
            client_id: header.client_id.unwrap_or_default(),
        })
    }

    pub fn encode_response_header(&self, out: &mut BytesMut) {
        out.put_i32(self.correlation_id);
        if response_header_version(self.key as i16, self.version) > 0 {
            out.put_u8(0);
        }
    }
}

/// The client's side of an exchange.
impl RequestHeader {
    /// The whole frame, length prefix included.
    pub fn encode_request(&self, body: &(impl super::Message + 'static)) -> Result<BytesMut, WireError> {
        let mut frame = BytesMut::zeroed(4);
        let header = RequestHeaderData {
            request_api_key: self.key as i16,
            request_api_version: self.version,
            correlation_id: self.correlation_id,
            client_id: Some(self.client_id.clone()),
            ..Default::default()
        };
        header.write(&mut frame, request_header_version(self.key as i16, self.version))?;
        // Growing would copy the records again.
        if let Some(produce) = (body as &dyn Any).downcast_ref::<ProduceRequestData>() {
            frame.reserve(produce.encoded_len(self.version)?);
        }
        body.encode(&mut frame, self.version)?;
        let length = (frame.len() - 4) as i32;
        frame[..4].copy_from_slice(&length.to_be_bytes());
        Ok(frame)
    }

    pub fn decode_response<M: super::Message>(&self, mut frame: Bytes) -> Result<M, WireError> {
        let header_version = response_header_version(self.key as i16, self.version);
        let header = super::messages::ResponseHeaderData::read(&mut frame, header_version)?;
        if header.correlation_id != self.correlation_id {
            return Err(WireError::Malformed("the response belongs to another request"));
        }
        M::decode(&mut frame, self.version)
    }
}
