//! Message formats 0 and 1, which clients before 0.11 write and read. Only format 2 is stored.

use std::borrow::Cow;

use bytes::{Buf, BufMut};
use crc_fast::CrcAlgorithm;

use super::batch::{Batch, BatchError, BatchHeader, MAGIC_AT, NO_TIMESTAMP};
use super::compression::{Codec, too_large};
use super::records::{Record, put_record};
use crate::common::limits::DECOMPRESSED_BYTES_MAX;

const CODEC_MASK: u8 = 0x07;
const LOG_APPEND_TIME: u8 = 0x08;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OldFormat {
    WithoutTimestamps = 0,
    WithTimestamps = 1,
}

pub fn is_message_set(bytes: &[u8]) -> bool {
    matches!(bytes.get(MAGIC_AT), Some(0 | 1))
}

struct OldMessage<'a> {
    magic: u8,
    codec: Codec,
    timestamp: i64,
    key: Option<&'a [u8]>,
    value: Option<&'a [u8]>,
}

/// The messages of a set as one batch, in the codec that they came in.
pub fn to_batch(mut set: &[u8]) -> Result<Batch<'static>, BatchError> {
    let (mut header, mut records, mut codec) = (BatchHeader::default(), Vec::new(), Codec::None);
    let mut add = |message: &OldMessage<'_>| {
        if header.record_count == 0 {
            header.base_timestamp = message.timestamp;
        }
        let delta = message.timestamp.checked_sub(header.base_timestamp).ok_or(BatchError::Record)?;
        put_record(&mut records, header.record_count, delta, message.key, message.value);
        header.max_timestamp = header.max_timestamp.max(message.timestamp);
        header.record_count += 1;
        // Each wrapper is within the limit, but a set can hold many.
        if records.len() > DECOMPRESSED_BYTES_MAX {
            return Err(BatchError::Compression(too_large(DECOMPRESSED_BYTES_MAX)));
        }
        Ok(())
    };
    while !set.is_empty() {
        let outer = take_message(&mut set)?;
        if outer.codec == Codec::None {
            add(&outer)?;
            continue;
        }
        codec = outer.codec;
        let mut packed = Cow::Borrowed(outer.value.ok_or(BatchError::Record)?);
        if (codec, outer.magic) == (Codec::Lz4, 0) {
            repair_lz4_header(packed.to_mut());
        }
        let mut inner_set = &codec.decompress(&packed)?[..];
        while !inner_set.is_empty() {
            let inner = take_message(&mut inner_set)?;
            if inner.codec != Codec::None || inner.magic != outer.magic {
                return Err(BatchError::Record);
            }
            add(&inner)?;
        }
    }
    header.last_offset_delta = header.record_count - 1;
    Ok(Batch::pack(header, codec, &records)?)
}

fn take_message<'a>(set: &mut &'a [u8]) -> Result<OldMessage<'a>, BatchError> {
    let _offset = set.try_get_i64().map_err(|_| BatchError::Truncated)?;
    let mut message = take_field(set).flatten().ok_or(BatchError::Truncated)?;
    if message.try_get_u32().ok() != Some(checksum(message)) {
        return Err(BatchError::Checksum);
    }
    let (&[magic, attributes], mut rest) = message.split_first_chunk().ok_or(BatchError::Record)?;
    let timestamp = match magic {
        0 => NO_TIMESTAMP,
        1 => rest.try_get_i64().map_err(|_| BatchError::Record)?,
        _ => return Err(BatchError::Record),
    };
    let codec = Codec::from_id((attributes & CODEC_MASK).into()).filter(|codec| *codec != Codec::Zstd);
    match (take_field(&mut rest), take_field(&mut rest), rest) {
        (Some(key), Some(value), []) => {
            Ok(OldMessage { magic, codec: codec.ok_or(BatchError::UnknownCodec)?, timestamp, key, value })
        }
        _ => Err(BatchError::Record),
    }
}

/// A length and its bytes. The outer `None` is damage; the inner one is Kafka's null.
fn take_field<'a>(bytes: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    match usize::try_from(bytes.try_get_i32().ok()?) {
        Ok(length) => bytes.split_off(..length).map(Some),
        Err(_) => Some(None),
    }
}

fn checksum(bytes: &[u8]) -> u32 {
    crc_fast::checksum(CrcAlgorithm::Crc32IsoHdlc, bytes) as u32
}

/// In format 0, Kafka took the frame descriptor's checksum over the magic number too (KIP-57).
fn repair_lz4_header(frame: &mut [u8]) {
    const DESCRIPTOR_AT: usize = 4;
    const HAS_CONTENT_SIZE: u8 = 0x08;
    let has_size = frame.get(DESCRIPTOR_AT).is_some_and(|flags| flags & HAS_CONTENT_SIZE != 0);
    let checksum_at = DESCRIPTOR_AT + if has_size { 10 } else { 2 };
    if checksum_at < frame.len() {
        frame[checksum_at] = (twox_hash::XxHash32::oneshot(0, &frame[DESCRIPTOR_AT..checksum_at]) >> 8) as u8;
    }
}

/// Appends a record of the batch `header` as an uncompressed message. Its headers are left out.
pub fn put_message(out: &mut Vec<u8>, format: OldFormat, header: &BatchHeader, record: &Record<'_>) {
    out.put_i64(record.offset);
    let length_at = out.len();
    out.put_bytes(0, 8);
    out.put_u8(format as u8);
    match format {
        OldFormat::WithoutTimestamps => out.put_u8(0),
        OldFormat::WithTimestamps => {
            out.put_u8(if header.has_log_append_time() { LOG_APPEND_TIME } else { 0 });
            out.put_i64(record.timestamp);
        }
    }
    for field in [record.key, record.value] {
        out.put_i32(field.map_or(-1, |bytes| bytes.len() as i32));
        out.put_slice(field.unwrap_or_default());
    }
    let (mut front, message) = out[length_at..].split_at_mut(8);
    front.put_i32(message.len() as i32 + 4);
    front.put_u32(checksum(message));
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::batch::samples;
    use super::super::records::Records;
    use super::*;

    fn set_of(format: OldFormat, batch: &Batch) -> Vec<u8> {
        let mut set = Vec::new();
        for record in Records::new(&batch.header, &batch.body) {
            put_message(&mut set, format, &batch.header, &record.unwrap());
        }
        set
    }

    #[test]
    fn records_survive_both_formats_and_only_format_1_keeps_their_time() {
        let batch = samples::batch(1000, &["a", "b"]);
        for (format, max_timestamp) in [(OldFormat::WithoutTimestamps, -1), (OldFormat::WithTimestamps, 1001)]
        {
            let back = to_batch(&set_of(format, &batch)).unwrap();
            assert_eq!(samples::values(&samples::bytes(&back)), [(0, "a".into()), (1, "b".into())]);
            assert_eq!(back.header.max_timestamp, max_timestamp);
        }
    }

    #[test]
    fn damage_anywhere_after_the_offset_is_noticed() {
        let set = set_of(OldFormat::WithTimestamps, &samples::batch(1000, &["a"]));
        for at in 8..set.len() {
            let mut damaged = set.clone();
            damaged[at] ^= 0x40;
            assert!(to_batch(&damaged).is_err() && to_batch(&set[..at]).is_err(), "byte {at}");
        }
    }

    proptest! {
        #[test]
        fn a_sound_checksum_over_any_bytes_gives_a_sound_batch_or_an_error(
            message in prop::collection::vec(prop_oneof![3 => 0u8..4, 1 => Just(255)], 0..30),
        ) {
            let length = (message.len() as u32 + 4).to_be_bytes();
            let set = [&[0; 8], &length[..], &checksum(&message).to_be_bytes(), &message].concat();
            if let Ok(batch) = to_batch(&set) {
                prop_assert!(Records::new(&batch.header, &batch.unpack().unwrap()).all(|record| record.is_ok()));
            }
        }
    }
}
