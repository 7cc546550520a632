//! Protobuf with no schema: fields by number, and a guess at what each holds.

use std::io::Write;

use prost::encoding::decode_varint;

use crate::client::payload::json::push_string;
use crate::client::payload::preview::as_text;

/// Deeper messages are shown as bytes.
const DEPTH_MAX: usize = 32;

enum Value<'a> {
    Varint(u64),
    Fixed32(u32),
    Fixed64(u64),
    Bytes(&'a [u8]),
}

fn fields(mut bytes: &[u8]) -> Option<Vec<(u64, Value<'_>)>> {
    let mut fields = Vec::new();
    while !bytes.is_empty() {
        let tag = decode_varint(&mut bytes).ok().filter(|tag| (1..1 << 29).contains(&(tag >> 3)))?;
        let value = match tag & 7 {
            0 => Value::Varint(decode_varint(&mut bytes).ok()?),
            1 => Value::Fixed64(u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?)),
            2 => {
                let length = usize::try_from(decode_varint(&mut bytes).ok()?).ok()?;
                Value::Bytes(bytes.split_off(..length)?)
            }
            5 => Value::Fixed32(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?)),
            _ => return None,
        };
        fields.push((tag >> 3, value));
    }
    Some(fields)
}

/// Real messages have low field numbers, written in order. Few other bytes pass for that.
pub fn looks_like_message(bytes: &[u8]) -> bool {
    fields(bytes).is_some_and(|fields| {
        fields.first().is_some_and(|(first, _)| *first < 16) && fields.is_sorted_by_key(|(number, _)| *number)
    })
}

pub fn decode_raw(bytes: &[u8]) -> Result<String, String> {
    let mut out = Vec::new();
    put_message(fields(bytes).ok_or("it is not in Protobuf's wire format")?, &mut out, 0);
    String::from_utf8(out).map_err(|error| error.to_string())
}

fn put_message(mut fields: Vec<(u64, Value<'_>)>, out: &mut Vec<u8>, depth: usize) {
    fields.sort_by_key(|(number, _)| *number);
    out.push(b'{');
    for (at, repeats) in fields.chunk_by(|a, b| a.0 == b.0).enumerate() {
        let (comma, is_list) = (if at > 0 { "," } else { "" }, repeats.len() > 1);
        let _ = write!(out, "{comma}\"{}\":", repeats[0].0);
        out.extend(is_list.then_some(b'['));
        for (at, (_, value)) in repeats.iter().enumerate() {
            out.extend((at > 0).then_some(b','));
            put_value(value, out, depth);
        }
        out.extend(is_list.then_some(b']'));
    }
    out.push(b'}');
}

/// Fixed-width fields are floats if that makes them an everyday number.
fn put_value(value: &Value<'_>, out: &mut Vec<u8>, depth: usize) {
    let is_everyday = |float: f64| (1e-9..1e15).contains(&float.abs());
    let _ = match *value {
        Value::Varint(number) => write!(out, "{}", number as i64),
        Value::Fixed32(bits) if is_everyday(f32::from_bits(bits).into()) => {
            write!(out, "{:?}", f32::from_bits(bits))
        }
        Value::Fixed64(bits) if is_everyday(f64::from_bits(bits)) => {
            write!(out, "{:?}", f64::from_bits(bits))
        }
        Value::Fixed32(bits) => write!(out, "{bits}"),
        Value::Fixed64(bits) => write!(out, "{bits}"),
        Value::Bytes(bytes) => {
            // A message that begins with a long string in field 1 is also text that begins with a new line.
            let text = as_text(bytes);
            let may_be_message = depth < DEPTH_MAX && text.is_none_or(|text| text.starts_with('\n'));
            match (may_be_message.then(|| fields(bytes)).flatten(), text) {
                (Some(inner), _) => put_message(inner, out, depth + 1),
                (None, Some(text)) => push_string(out, text),
                (None, None) => push_string(out, &format!("0x{}", hex::encode(bytes))),
            }
            Ok(())
        }
    };
}
