//! A tagged field of ListOffsets that only the sandbox knows. It allows an answer that is off by up to so many
//! milliseconds, which spares the broker reading the records.

use kacrab_protocol::tagged::RawTaggedField;

/// Kafka numbers its own tags from 0.
const TAG: u32 = 0x4844;

pub fn field(tolerance_ms: i64) -> RawTaggedField {
    RawTaggedField { tag: TAG, data: tolerance_ms.to_be_bytes().to_vec().into() }
}

pub fn find(fields: &[RawTaggedField]) -> Option<i64> {
    let field = fields.iter().find(|field| field.tag == TAG)?;
    Some(i64::from_be_bytes(field.data[..].try_into().ok()?))
}
