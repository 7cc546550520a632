//! The records inside a batch, read without allocating.

use super::batch::{BatchError, BatchHeader};

#[derive(Debug, Clone, Copy)]
pub struct Record<'a> {
    pub offset: i64,
    pub timestamp: i64,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub headers: Headers<'a>,
    /// Key, value and headers, still encoded.
    content: &'a [u8],
}

/// Yields each name with its value.
#[derive(Debug, Clone, Copy, Default)]
pub struct Headers<'a>(&'a [u8]);

#[cfg(feature = "console")]
impl Headers<'_> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<'a> Iterator for Headers<'a> {
    type Item = (&'a [u8], Option<&'a [u8]>);

    fn next(&mut self) -> Option<Self::Item> {
        Some((take_field(&mut self.0)??, take_field(&mut self.0)?))
    }
}

/// Yields the records that the header counts, then an error if bytes are left over.
pub struct Records<'a> {
    header: BatchHeader,
    rest: &'a [u8],
    remaining: i32,
}

impl<'a> Records<'a> {
    pub fn new(header: &BatchHeader, unpacked: &'a [u8]) -> Self {
        Self { header: *header, rest: unpacked, remaining: header.record_count }
    }

    #[inline(always)]
    fn read(&mut self) -> Option<Record<'a>> {
        let mut fields = take_field(&mut self.rest)??;
        let _attributes = fields.split_off_first()?;
        let timestamp = self.header.base_timestamp.checked_add(take_varint(&mut fields)?)?;
        let offset = self.header.base_offset.checked_add(take_varint(&mut fields)?)?;
        let content = fields;
        let key = take_field(&mut fields)?;
        let value = take_field(&mut fields)?;
        let header_count = u32::try_from(take_varint(&mut fields)?).ok()?;
        let headers = Headers(fields);
        for _ in 0..header_count {
            take_field(&mut fields)??;
            take_field(&mut fields)?;
        }
        fields.is_empty().then_some(Record {
            offset,
            timestamp: if self.header.has_log_append_time() { self.header.max_timestamp } else { timestamp },
            key,
            value,
            headers,
            content,
        })
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>, BatchError>;

    // Inlined, a caller pays only for the fields that it looks at. Every produced record passes here.
    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.remaining <= 0 && self.rest.is_empty() {
            return None;
        }
        let record = if self.remaining > 0 { self.read() } else { None };
        match record {
            Some(_) => self.remaining -= 1,
            None => (self.remaining, self.rest) = (0, &[]),
        }
        Some(record.ok_or(BatchError::Record))
    }
}

#[inline(always)]
fn take_varint(bytes: &mut &[u8]) -> Option<i64> {
    let (zigzag, rest) = match **bytes {
        [low @ ..0x80, ref rest @ ..] => (u64::from(low), rest),
        [low, high @ ..0x80, ref rest @ ..] => (u64::from(low & 0x7f) | u64::from(high) << 7, rest),
        _ => split_long_varint(bytes)?,
    };
    *bytes = rest;
    Some((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}

fn split_long_varint(mut bytes: &[u8]) -> Option<(u64, &[u8])> {
    let mut zigzag = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        zigzag |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some((zigzag, bytes));
        }
    }
    None
}

/// A length and its bytes. The outer `None` is damage; the inner one is Kafka's null.
#[inline(always)]
fn take_field<'a>(bytes: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    match usize::try_from(take_varint(bytes)?) {
        Ok(length) => bytes.split_off(..length).map(Some),
        Err(_) => Some(None),
    }
}

fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

/// A signed number of varying length, as both records and Avro write it.
pub fn put_varint(out: &mut Vec<u8>, value: i64) {
    let mut zigzag = zigzag(value);
    while zigzag >= 0x80 {
        out.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    out.push(zigzag as u8);
}

fn varint_bytes(value: i64) -> usize {
    (zigzag(value) | 1).ilog2() as usize / 7 + 1
}

pub fn put_with_length(out: &mut Vec<u8>, bytes: &[u8]) {
    put_varint(out, bytes.len() as i64);
    out.extend_from_slice(bytes);
}

fn put_field(out: &mut Vec<u8>, field: Option<&[u8]>) {
    match field {
        Some(bytes) => put_with_length(out, bytes),
        None => put_varint(out, -1),
    }
}

fn field_bytes(field: Option<&[u8]>) -> usize {
    field.map_or(1, |bytes| varint_bytes(bytes.len() as i64) + bytes.len())
}

/// All that comes before a record's key. `content_bytes` is the size of the rest.
fn put_front(out: &mut Vec<u8>, offset_delta: i64, timestamp_delta: i64, content_bytes: usize) {
    put_varint(out, (1 + varint_bytes(timestamp_delta) + varint_bytes(offset_delta) + content_bytes) as i64);
    out.push(0);
    put_varint(out, timestamp_delta);
    put_varint(out, offset_delta);
}

/// Encodes a record that has no headers.
pub fn put_record(
    out: &mut Vec<u8>,
    offset_delta: i32,
    timestamp_delta: i64,
    key: Option<&[u8]>,
    value: Option<&[u8]>,
) {
    put_record_with_headers(out, offset_delta, timestamp_delta, key, value, std::iter::empty());
}

pub fn put_record_with_headers<'a>(
    out: &mut Vec<u8>,
    offset_delta: i32,
    timestamp_delta: i64,
    key: Option<&[u8]>,
    value: Option<&[u8]>,
    headers: impl ExactSizeIterator<Item = (&'a [u8], Option<&'a [u8]>)> + Clone,
) {
    let count = headers.len() as i64;
    let header_fields = headers.flat_map(|(name, value)| [Some(name), value]);
    let fields_bytes: usize = header_fields.clone().chain([key, value]).map(field_bytes).sum();
    put_front(out, offset_delta.into(), timestamp_delta, fields_bytes + varint_bytes(count));
    put_field(out, key);
    put_field(out, value);
    put_varint(out, count);
    header_fields.for_each(|field| put_field(out, field));
}

impl Record<'_> {
    /// Encodes this record, headers and all, for the batch that `header` describes.
    pub fn put(&self, out: &mut Vec<u8>, header: &BatchHeader) {
        let timestamp_delta = self.timestamp.saturating_sub(header.base_timestamp);
        put_front(out, self.offset - header.base_offset, timestamp_delta, self.content.len());
        out.extend_from_slice(self.content);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn header(record_count: i32) -> BatchHeader {
        let mut header = BatchHeader::default();
        (header.record_count, header.base_timestamp) = (record_count, 0);
        header
    }

    #[test]
    fn null_and_empty_differ_and_timestamp_deltas_are_64_bit() {
        let mut bytes = Vec::new();
        put_record(&mut bytes, 0, 1 << 40, None, Some(b""));
        let record = Records::new(&header(1), &bytes).next().unwrap().unwrap();
        assert_eq!((record.key, record.value, record.timestamp), (None, Some(&b""[..]), 1 << 40));
    }

    #[test]
    fn a_wrong_count_is_an_error_either_way() {
        let mut bytes = Vec::new();
        put_record(&mut bytes, 0, 0, None, None);
        put_record(&mut bytes, 1, 0, None, None);
        for (count, sound) in [(1, false), (2, true), (3, false)] {
            assert_eq!(Records::new(&header(count), &bytes).all(|record| record.is_ok()), sound);
        }
    }

    proptest! {
        #[test]
        fn a_varint_of_any_length_comes_back(bits: i64, shift in 0..64) {
            let mut bytes = Vec::new();
            put_varint(&mut bytes, bits >> shift);
            prop_assert_eq!(bytes.len(), varint_bytes(bits >> shift));
            prop_assert_eq!(take_varint(&mut &bytes[..bytes.len() - 1]), None);
            let mut rest = &bytes[..];
            prop_assert_eq!((take_varint(&mut rest), rest.len()), (Some(bits >> shift), 0));
        }

        #[test]
        fn arbitrary_bytes_end_the_iteration(bytes: Vec<u8>, count: i32) {
            prop_assert!(Records::new(&header(count), &bytes).count() <= bytes.len() + 1);
        }
    }
}
