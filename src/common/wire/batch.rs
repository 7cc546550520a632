//! Record batches in format 2, read in place.

use std::borrow::Cow;
use std::io;

use bytes::{Buf, BufMut};

use super::compression::Codec;

pub const HEADER_BYTES: usize = 61;
pub const NO_TIMESTAMP: i64 = -1;
pub const NO_PRODUCER: i64 = -1;

/// The base offset and the length field, which the length does not count.
pub const PREFIX_BYTES: usize = 12;
pub(super) const MAGIC_AT: usize = 16;
const MAGIC: i8 = 2;
/// The checksum covers everything from here on, so offset and epoch can be set without it.
const CHECKED_FROM: usize = 21;

const CODEC_MASK: i16 = 0x07;
const LOG_APPEND_TIME: i16 = 0x08;
const TRANSACTIONAL: i16 = 0x10;
const CONTROL: i16 = 0x20;
const DELETE_HORIZON: i16 = 0x40;

#[derive(Debug, thiserror::Error)]
pub enum BatchError {
    #[error("the record batch is cut short")]
    Truncated,
    #[error("the record batch has format {0}, but format 2 is required")]
    Format(i8),
    #[error("the record batch fails its checksum")]
    Checksum,
    #[error("the record batch names an unknown compression codec")]
    UnknownCodec,
    #[error("the record batch cannot be decompressed: {0}")]
    Compression(#[from] io::Error),
    #[error("a record in the batch is malformed")]
    Record,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct BatchHeader {
    pub base_offset: i64,
    /// The whole batch, header included.
    pub size_bytes: usize,
    pub leader_epoch: i32,
    pub crc: u32,
    attributes: i16,
    pub last_offset_delta: i32,
    pub base_timestamp: i64,
    pub max_timestamp: i64,
    pub producer_id: i64,
    pub producer_epoch: i16,
    pub base_sequence: i32,
    pub record_count: i32,
}

impl Default for BatchHeader {
    fn default() -> Self {
        Self {
            base_offset: 0,
            size_bytes: HEADER_BYTES,
            leader_epoch: -1,
            crc: 0,
            attributes: 0,
            last_offset_delta: 0,
            base_timestamp: NO_TIMESTAMP,
            max_timestamp: NO_TIMESTAMP,
            producer_id: NO_PRODUCER,
            producer_epoch: -1,
            base_sequence: -1,
            record_count: 0,
        }
    }
}

impl BatchHeader {
    pub fn parse(bytes: &[u8]) -> Result<Self, BatchError> {
        let magic = *bytes.get(MAGIC_AT).ok_or(BatchError::Truncated)? as i8;
        if magic != MAGIC {
            return Err(BatchError::Format(magic));
        }
        let mut bytes = bytes.get(..HEADER_BYTES).ok_or(BatchError::Truncated)?;
        let base_offset = bytes.get_i64();
        let size_bytes = usize::try_from(bytes.get_i32()).unwrap_or(0) + PREFIX_BYTES;
        if size_bytes < HEADER_BYTES {
            return Err(BatchError::Truncated);
        }
        let leader_epoch = bytes.get_i32();
        bytes.advance(1);
        Ok(Self {
            base_offset,
            size_bytes,
            leader_epoch,
            crc: bytes.get_u32(),
            attributes: bytes.get_i16(),
            last_offset_delta: bytes.get_i32(),
            base_timestamp: bytes.get_i64(),
            max_timestamp: bytes.get_i64(),
            producer_id: bytes.get_i64(),
            producer_epoch: bytes.get_i16(),
            base_sequence: bytes.get_i32(),
            record_count: bytes.get_i32(),
        })
    }

    pub fn encode(&self) -> [u8; HEADER_BYTES] {
        let mut encoded = [0; HEADER_BYTES];
        let mut out = &mut encoded[..];
        out.put_i64(self.base_offset);
        out.put_i32((self.size_bytes - PREFIX_BYTES) as i32);
        out.put_i32(self.leader_epoch);
        out.put_i8(MAGIC);
        out.put_u32(self.crc);
        out.put_i16(self.attributes);
        out.put_i32(self.last_offset_delta);
        out.put_i64(self.base_timestamp);
        out.put_i64(self.max_timestamp);
        out.put_i64(self.producer_id);
        out.put_i16(self.producer_epoch);
        out.put_i32(self.base_sequence);
        out.put_i32(self.record_count);
        encoded
    }

    pub fn last_offset(&self) -> i64 {
        self.base_offset.saturating_add(self.last_offset_delta.into())
    }

    /// Sequences wrap to zero after `i32::MAX`.
    pub fn last_sequence(&self) -> i32 {
        self.base_sequence.wrapping_add(self.last_offset_delta) & i32::MAX
    }

    pub fn codec(&self) -> Result<Codec, BatchError> {
        Codec::from_id(self.attributes & CODEC_MASK).ok_or(BatchError::UnknownCodec)
    }

    pub fn has_log_append_time(&self) -> bool {
        self.attributes & LOG_APPEND_TIME != 0
    }

    pub fn set_log_append_time(&mut self, enabled: bool) {
        self.attributes &= !LOG_APPEND_TIME;
        if enabled {
            self.attributes |= LOG_APPEND_TIME;
        }
    }

    pub fn is_transactional(&self) -> bool {
        self.attributes & TRANSACTIONAL != 0
    }

    pub fn is_control(&self) -> bool {
        self.attributes & CONTROL != 0
    }

    pub(super) fn set_control(&mut self) {
        self.attributes |= CONTROL | TRANSACTIONAL;
    }

    /// When compaction may drop this batch's tombstones or marker, once it has set that.
    pub fn delete_horizon_ms(&self) -> Option<i64> {
        (self.attributes & DELETE_HORIZON != 0).then_some(self.base_timestamp)
    }

    /// The horizon takes the base timestamp's place, so the records must be encoded after this.
    pub fn set_delete_horizon(&mut self, horizon_ms: Option<i64>) {
        self.attributes &= !DELETE_HORIZON;
        if let Some(horizon_ms) = horizon_ms {
            self.attributes |= DELETE_HORIZON;
            self.base_timestamp = horizon_ms;
        }
    }
}

/// Gives `bytes` the length and format of one whole batch, so that its checksum can tell whether it is one.
pub fn reframe(bytes: &mut [u8]) {
    let length = (bytes.len() - PREFIX_BYTES) as u32;
    bytes[PREFIX_BYTES - 4..PREFIX_BYTES].copy_from_slice(&length.to_be_bytes());
    bytes[MAGIC_AT] = MAGIC as u8;
}

/// Like [`Batch::pack`], for `bytes` that have room for the header before their records. It copies only to compress.
#[cfg(feature = "console")]
pub fn seal_in_place(header: BatchHeader, codec: Codec, bytes: &mut Vec<u8>) -> io::Result<()> {
    let records = &bytes[HEADER_BYTES..];
    if codec != Codec::None {
        let batch = Batch::pack(header, codec, records)?;
        *bytes = [&batch.header.encode()[..], &batch.body].concat();
        return Ok(());
    }
    let mut batch = Batch { header, body: Cow::Borrowed(records) };
    batch.seal();
    let header = batch.header.encode();
    bytes[..HEADER_BYTES].copy_from_slice(&header);
    Ok(())
}

/// A header and the records behind it, which stay compressed and, if possible, borrowed.
#[derive(Debug, Clone)]
pub struct Batch<'a> {
    pub header: BatchHeader,
    pub body: Cow<'a, [u8]>,
}

impl<'a> Batch<'a> {
    /// The first batch in `bytes`, with its checksum verified.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, BatchError> {
        let header = BatchHeader::parse(bytes)?;
        let whole = bytes.get(..header.size_bytes).ok_or(BatchError::Truncated)?;
        if crc_fast::crc32_iscsi(&whole[CHECKED_FROM..]) != header.crc {
            return Err(BatchError::Checksum);
        }
        Ok(Self { header, body: Cow::Borrowed(&whole[HEADER_BYTES..]) })
    }

    /// A sealed batch around `records`, which are encoded but not compressed.
    pub fn pack(mut header: BatchHeader, codec: Codec, records: &[u8]) -> io::Result<Batch<'static>> {
        header.attributes = header.attributes & !CODEC_MASK | codec as i16;
        let mut batch = Batch { header, body: Cow::Owned(codec.compress(records)?) };
        batch.seal();
        Ok(batch)
    }

    /// Brings size and checksum up to date after a change.
    pub fn seal(&mut self) {
        self.header.size_bytes = HEADER_BYTES + self.body.len();
        let mut digest = crc_fast::Digest::new(crc_fast::CrcAlgorithm::Crc32Iscsi);
        digest.update(&self.header.encode()[CHECKED_FROM..]);
        digest.update(&self.body);
        self.header.crc = digest.finalize() as u32;
    }

    /// The encoded records, for [`super::records::Records`].
    pub fn unpack(&self) -> Result<Cow<'_, [u8]>, BatchError> {
        Ok(self.header.codec()?.decompress(&self.body)?)
    }
}

#[cfg(test)]
pub mod samples {
    use super::super::records::put_record;
    use super::*;

    /// One keyed record per value, a millisecond apart.
    pub fn batch(first_timestamp: i64, values: &[&str]) -> Batch<'static> {
        let mut records = Vec::new();
        for (delta, value) in values.iter().enumerate() {
            put_record(&mut records, delta as i32, delta as i64, Some(b"key"), Some(value.as_bytes()));
        }
        let header = BatchHeader {
            last_offset_delta: values.len() as i32 - 1,
            base_timestamp: first_timestamp,
            max_timestamp: first_timestamp + values.len() as i64 - 1,
            record_count: values.len() as i32,
            ..Default::default()
        };
        Batch::pack(header, Codec::None, &records).unwrap()
    }

    pub fn from_producer(mut batch: Batch<'static>, id: i64, epoch: i16, sequence: i32) -> Batch<'static> {
        batch.header.producer_id = id;
        batch.header.producer_epoch = epoch;
        batch.header.base_sequence = sequence;
        batch.seal();
        batch
    }

    pub fn in_transaction(mut batch: Batch<'static>, id: i64, epoch: i16, sequence: i32) -> Batch<'static> {
        batch.header.attributes |= TRANSACTIONAL;
        from_producer(batch, id, epoch, sequence)
    }

    /// Keys with their values, where `None` is a tombstone.
    pub fn keyed(timestamp: i64, codec: Codec, pairs: &[(&str, Option<&str>)]) -> Batch<'static> {
        let mut records = Vec::new();
        for (delta, (key, value)) in (0..).zip(pairs) {
            put_record(&mut records, delta, 0, Some(key.as_bytes()), value.map(str::as_bytes));
        }
        let header =
            BatchHeader { max_timestamp: timestamp, ..batch(timestamp, &vec![""; pairs.len()]).header };
        Batch::pack(header, codec, &records).unwrap()
    }

    pub fn bytes(batch: &Batch) -> Vec<u8> {
        [&batch.header.encode()[..], &batch.body].concat()
    }

    /// Offset and value of every record in the whole batches of `bytes`.
    pub fn values(mut bytes: &[u8]) -> Vec<(i64, String)> {
        let mut found = Vec::new();
        while let Ok(batch) = Batch::parse(bytes) {
            let plain = batch.unpack().unwrap();
            for record in super::super::records::Records::new(&batch.header, &plain) {
                let record = record.unwrap();
                found
                    .push((record.offset, String::from_utf8_lossy(record.value.unwrap_or(b"<null>")).into()));
            }
            bytes = &bytes[batch.header.size_bytes..];
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offset_and_epoch_lie_outside_the_checksum() {
        let mut batch = samples::batch(1000, &["a", "b"]);
        batch.header.base_offset = 40;
        batch.header.leader_epoch = 3;
        assert_eq!(samples::values(&samples::bytes(&batch)), [(40, "a".into()), (41, "b".into())]);
    }

    #[test]
    fn any_other_damaged_byte_is_noticed() {
        let bytes = samples::bytes(&samples::batch(1000, &["a", "b"]));
        for at in (8..PREFIX_BYTES).chain(MAGIC_AT..bytes.len()) {
            let mut damaged = bytes.clone();
            damaged[at] ^= 0x40;
            assert!(Batch::parse(&damaged).is_err(), "byte {at}");
        }
    }

    #[test]
    fn sequences_wrap_to_zero() {
        let header = BatchHeader { base_sequence: i32::MAX, last_offset_delta: 2, ..Default::default() };
        assert_eq!(header.last_sequence(), 1);
    }
}
