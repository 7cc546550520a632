//! MessagePack and CBOR as JSON. Members keep their order, binary data is base64, and a map key that is not a
//! string is its own JSON in quotes.

use std::fmt::Display;
use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;

use super::json::{push_string, too_deep};
use crate::common::limits::{JSON_DEPTH_MAX, decoded_bytes_max};

const CUT_SHORT: &str = "the message is cut short";
/// Ends a CBOR item whose length is not given.
const BREAK: u8 = 0xff;

struct Reader<'a> {
    rest: &'a [u8],
    out: Vec<u8>,
    out_bytes_max: usize,
    depth: usize,
    item: fn(&mut Self) -> Result<(), String>,
}

pub fn decode_message_pack(bytes: &[u8]) -> Result<String, String> {
    Reader::read(bytes, Reader::message_pack)
}

pub fn decode_cbor(bytes: &[u8]) -> Result<String, String> {
    Reader::read(bytes, Reader::cbor)
}

/// Whether it begins with a map whose first key is a string. Almost any bytes are some other valid item.
pub fn looks_like_message_pack(bytes: &[u8]) -> bool {
    matches!(bytes, [0x81..=0x8f, 0xa1..=0xbf | 0xd9, ..] | [0xde, _, _, 0xa1..=0xbf | 0xd9, ..])
}

/// As for MessagePack, or it begins with the tag that marks CBOR.
pub fn looks_like_cbor(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [0xa1..=0xb7 | 0xbf, 0x61..=0x78, ..]
            | [0xb8, _, 0x61..=0x78, ..]
            | [0xb9, _, _, 0x61..=0x78, ..]
            | [0xd9, 0xd9, 0xf7, ..]
    )
}

impl<'a> Reader<'a> {
    fn read(bytes: &'a [u8], item: fn(&mut Self) -> Result<(), String>) -> Result<String, String> {
        let out_bytes_max = decoded_bytes_max(bytes.len());
        let mut reader = Self { rest: bytes, out: Vec::new(), out_bytes_max, depth: 0, item };
        item(&mut reader)?;
        match reader.rest.len() {
            0 => String::from_utf8(reader.out).map_err(|error| error.to_string()),
            left => Err(format!("{left} bytes are left over after the first value")),
        }
    }

    fn take(&mut self, length: u64) -> Result<&'a [u8], String> {
        Ok(self.rest.split_off(..usize::try_from(length).map_err(|_| CUT_SHORT)?).ok_or(CUT_SHORT)?)
    }

    /// A big-endian number of `width` bytes.
    fn number(&mut self, width: u64) -> Result<u64, String> {
        Ok(self.take(width)?.iter().fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    fn put(&mut self, text: impl Display) {
        let _ = write!(self.out, "{text}");
    }

    fn put_float(&mut self, float: impl std::fmt::Debug + Into<f64> + Copy) {
        let quote = if float.into().is_finite() { "" } else { "\"" };
        self.put(format_args!("{quote}{float:?}{quote}"));
    }

    fn put_text(&mut self, bytes: &[u8]) {
        match str::from_utf8(bytes) {
            Ok(text) => push_string(&mut self.out, text),
            // MessagePack had one type for text and bytes until 2013.
            Err(_) => self.put_binary(bytes),
        }
    }

    fn put_binary(&mut self, bytes: &[u8]) {
        push_string(&mut self.out, &STANDARD.encode(bytes));
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Result<(), String>) -> Result<(), String> {
        self.depth += 1;
        if self.depth > JSON_DEPTH_MAX {
            return Err(too_deep());
        }
        read(self).map(|()| self.depth -= 1)
    }

    fn takes_break(&mut self) -> bool {
        self.rest.strip_prefix(&[BREAK]).map(|rest| self.rest = rest).is_some()
    }

    /// Without a `count`, the members end at a break.
    fn members(&mut self, [open, close]: [u8; 2], count: Option<u64>) -> Result<(), String> {
        self.nested(|reader| {
            reader.out.push(open);
            let mut done = 0;
            while count.map_or_else(|| !reader.takes_break(), |count| done < count) {
                reader.out.extend((done > 0).then_some(b','));
                if open == b'{' {
                    reader.key()?;
                }
                (reader.item)(reader)?;
                done += 1;
            }
            reader.out.push(close);
            Ok(())
        })
    }

    fn key(&mut self) -> Result<(), String> {
        let start = self.out.len();
        (self.item)(self)?;
        if self.out.get(start) != Some(&b'"') {
            let json = self.out.split_off(start);
            self.put_text(&json);
        }
        self.out.push(b':');
        // Each key within a key doubles its escapes.
        if self.out.len() > self.out_bytes_max {
            return Err("the decoded message would be too large".to_owned());
        }
        Ok(())
    }

    fn message_pack(&mut self) -> Result<(), String> {
        let marker = self.number(1)? as u8;
        let width = |first: u8| 1u64 << (marker - first);
        match marker {
            0x00..=0x7f | 0xe0..=0xff => self.put(marker as i8),
            0x80..=0x8f => self.members(*b"{}", Some((marker & 0x0f).into()))?,
            0x90..=0x9f => self.members(*b"[]", Some((marker & 0x0f).into()))?,
            0xa0..=0xbf => self.take((marker & 0x1f).into()).map(|text| self.put_text(text))?,
            0xc0 => self.put("null"),
            0xc1 => return Err("the byte c1 is not used in MessagePack".to_owned()),
            0xc2 | 0xc3 => self.put(marker == 0xc3),
            0xc4..=0xc6 => self
                .number(width(0xc4))
                .and_then(|length| self.take(length))
                .map(|bytes| self.put_binary(bytes))?,
            0xc7..=0xc9 => self.number(width(0xc7)).and_then(|length| self.extension(length))?,
            0xca => self.number(4).map(|bits| self.put_float(f32::from_bits(bits as u32)))?,
            0xcb => self.number(8).map(|bits| self.put_float(f64::from_bits(bits)))?,
            0xcc..=0xcf => self.number(width(0xcc)).map(|number| self.put(number))?,
            0xd0..=0xd3 => {
                let unused = 64 - 8 * width(0xd0);
                self.number(width(0xd0)).map(|bits| self.put((bits << unused) as i64 >> unused))?
            }
            0xd4..=0xd8 => self.extension(width(0xd4))?,
            0xd9..=0xdb => self
                .number(width(0xd9))
                .and_then(|length| self.take(length))
                .map(|text| self.put_text(text))?,
            0xdc | 0xdd => {
                self.number(2 * width(0xdc)).and_then(|count| self.members(*b"[]", Some(count)))?
            }
            0xde | 0xdf => {
                self.number(2 * width(0xde)).and_then(|count| self.members(*b"{}", Some(count)))?
            }
        }
        Ok(())
    }

    /// The only extension that MessagePack itself defines is the timestamp.
    fn extension(&mut self, length: u64) -> Result<(), String> {
        let (kind, bytes) = (self.number(1)? as i8, self.take(length)?);
        let bits = bytes.iter().take(12).fold(0u128, |bits, byte| bits << 8 | u128::from(*byte));
        let time = match (kind, length) {
            (-1, 4 | 8) => Some((bits & ((1 << 34) - 1), bits >> 34)),
            (-1, 12) => Some((bits, bits >> 64)),
            _ => None,
        };
        let time = time.and_then(|(seconds, nanoseconds)| {
            Timestamp::new(seconds as i64, nanoseconds.try_into().ok()?).ok()
        });
        self.nested(|reader| {
            match time {
                Some(time) => reader.put(format_args!("\"{time}\"")),
                None => {
                    reader.put(format_args!(r#"{{"extension":{kind},"value":"{}"}}"#, STANDARD.encode(bytes)))
                }
            }
            Ok(())
        })
    }

    /// The major type, the 5 bits after it, and the number that they give. No number means an open length.
    fn cbor_head(&mut self) -> Result<(u8, u8, Option<u64>), String> {
        let first = self.number(1)? as u8;
        let (major, minor) = (first >> 5, first & 0x1f);
        let argument = match minor {
            0..24 => Some(minor.into()),
            24..28 => Some(self.number(1 << (minor - 24))?),
            31 if (2..=5).contains(&major) => None,
            _ => return Err(format!("the byte {first:02x} does not begin a CBOR value")),
        };
        Ok((major, minor, argument))
    }

    fn cbor_string(&mut self, major: u8, length: Option<u64>) -> Result<Vec<u8>, String> {
        if let Some(length) = length {
            return self.take(length).map(Vec::from);
        }
        let mut bytes = Vec::new();
        while !self.takes_break() {
            match self.cbor_head()? {
                (kind, _, Some(length)) if kind == major => bytes.extend(self.take(length)?),
                _ => return Err("a string has a piece that is not a string".to_owned()),
            }
        }
        Ok(bytes)
    }

    fn cbor(&mut self) -> Result<(), String> {
        let (major, minor, length) = self.cbor_head()?;
        let number = length.unwrap_or_default();
        match (major, minor) {
            (0, _) => self.put(number),
            (1, _) => self.put(-1 - i128::from(number)),
            (2, _) => self.cbor_string(major, length).map(|bytes| self.put_binary(&bytes))?,
            (3, _) => self.cbor_string(major, length).map(|text| self.put_text(&text))?,
            (4, _) => self.members(*b"[]", length)?,
            (5, _) => self.members(*b"{}", length)?,
            (6, _) => self.nested(|reader| reader.cbor_tagged(number))?,
            (_, 20 | 21) => self.put(minor == 21),
            (_, 22 | 23) => self.put("null"),
            (_, 25) => self.put_float(half_float(number as u16)),
            (_, 26) => self.put_float(f32::from_bits(number as u32)),
            (_, 27) => self.put_float(f64::from_bits(number)),
            _ => self.put(number),
        }
        Ok(())
    }

    fn cbor_tagged(&mut self, tag: u64) -> Result<(), String> {
        match (tag, self.rest) {
            // A time as text or as a number, and the mark of CBOR itself.
            (0 | 1 | 55799, _) => self.cbor()?,
            (2 | 3, [0x40..=0x58, ..]) => {
                let (major, _, length) = self.cbor_head()?;
                // A negative number is stored as its complement.
                let mask = if tag == 3 { 0xff } else { 0 };
                let bytes = [0].into_iter().chain(self.cbor_string(major, length)?).map(|byte| byte ^ mask);
                self.put(super::avro::to_digits(&Vec::from_iter(bytes), 0)?);
            }
            (37, [0x50, ..]) => {
                let uuid = uuid::Uuid::from_slice(&self.take(17)?[1..]).map_err(|_| CUT_SHORT)?;
                self.put(format_args!("\"{uuid}\""));
            }
            _ => {
                self.put(format_args!(r#"{{"tag":{tag},"value":"#));
                self.cbor()?;
                self.out.push(b'}');
            }
        }
        Ok(())
    }
}

fn half_float(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 0x1f), f64::from(bits & 0x3ff));
    let size = match exponent {
        0 => fraction * 2f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (fraction + 1024.0) * 2f64.powi(exponent - 25),
    };
    if bits >> 15 == 1 { -size } else { size }
}
