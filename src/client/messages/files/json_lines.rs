//! Reading records from JSON, with one object for each.

use std::io::{self, BufRead, Read};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use serde_json::value::RawValue;

use super::dumps;
use super::entry::{
    Entry, NO_TIMESTAMP, NOT_UTF_8, Payload, TYPE_FIELDS, UNCOMMITTED, UNREADABLE, parse_partition,
    parse_timestamp,
};
use super::source::Source;
use crate::client::kafka::Header;
use crate::client::payload::Members;
use crate::common::limits::IMPORT_LINE_BYTES_MAX;
use crate::common::units::format_size;

const FIELDS: [&str; 14] = [
    "topic",
    "partition",
    "offset",
    "timestamp",
    "key",
    "key_base64",
    "key_error",
    "key_type",
    "value",
    "value_base64",
    "value_error",
    "value_type",
    "headers",
    "masked",
];

/// Hands over each object's line, how far into the file it is, and its record.
pub fn read<E: From<io::Error>>(
    file: &Source,
    is_exact: bool,
    mut take: impl FnMut(u64, u64, Result<Entry, String>) -> Result<(), E>,
) -> Result<(), E> {
    let (mut reader, mut bytes, mut done, mut next_line) = (file.reader()?, Vec::new(), 0, 1);
    loop {
        bytes.clear();
        let line = next_line;
        next_line += read_object((&mut reader).take(IMPORT_LINE_BYTES_MAX), &mut bytes)?;
        done += bytes.len() as u64;
        if bytes.is_empty() {
            return Ok(());
        }
        if bytes.len() as u64 == IMPORT_LINE_BYTES_MAX {
            return take(
                line,
                done,
                Err(format!("it is longer than {}", format_size(IMPORT_LINE_BYTES_MAX))),
            );
        }
        match str::from_utf8(trimmed(&bytes)).map(str::trim) {
            Ok("") => {}
            Ok(text) => match Members::parse(text) {
                Ok(members) => take(line, done, entry(&members, is_exact))?,
                Err(error) => take(line + error.line().saturating_sub(1) as u64, done, Err(explain(&error)))?,
            },
            Err(_) => take(line, done, binary_entry(trimmed(&bytes), is_exact))?,
        }
    }
}

/// Reads one line, or all the lines of an indented object as rpk and jq print it. Returns their number.
fn read_object(mut reader: impl BufRead, bytes: &mut Vec<u8>) -> io::Result<u64> {
    reader.read_until(b'\n', bytes)?;
    let mut lines = 1;
    let mut is_open = trimmed(bytes) == b"{";
    while is_open {
        let start = bytes.len();
        reader.read_until(b'\n', bytes)?;
        lines += 1;
        is_open = !matches!(bytes.get(start), None | Some(b'{' | b'}'));
    }
    Ok(lines)
}

/// Files that were joined keep their byte-order marks, and old Windows tools end a file with Ctrl+Z.
fn trimmed(bytes: &[u8]) -> &[u8] {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    bytes.strip_suffix(b"\x1a").unwrap_or(bytes).trim_ascii()
}

fn explain(error: &serde_json::Error) -> String {
    if error.is_data() {
        return "it is not a JSON object; write one message on each line".to_owned();
    }
    let problem = error.to_string();
    let problem = problem.split(" at line ").next().unwrap_or_default();
    format!("it is not valid JSON: {problem} at column {}", error.column())
}

/// Only kcat writes JSON that is not UTF-8.
fn binary_entry(bytes: &[u8], is_exact: bool) -> Result<Entry, String> {
    let characters: String = bytes.iter().copied().map(char::from).collect();
    let members = Members::parse(&characters).ok().filter(dumps::is_from_kcat).ok_or(NOT_UTF_8)?;
    dumps::kcat(&members, is_exact, true)
}

fn entry(members: &Members<'_>, is_exact: bool) -> Result<Entry, String> {
    if dumps::is_from_kcat(members) {
        return dumps::kcat(members, is_exact, false);
    }
    if dumps::is_from_rpk(members) {
        return dumps::rpk(members, is_exact);
    }
    if members.get("unreadable").is_some() {
        return Err(UNREADABLE.to_owned());
    }
    if members.get("transaction").is_some() {
        return Err(UNCOMMITTED.to_owned());
    }
    let value = decoded_payload(members, "value")?
        .ok_or(r#"it has no "value"; write a message as {"key": …, "value": …}"#)?;
    check_names(members, &FIELDS)?;
    let is_export = ["topic", "partition", "offset"].iter().all(|name| members.get(name).is_some());
    let [key_type, value_type] = TYPE_FIELDS.map(|name| {
        serde_json::from_str(members.get(name).unwrap_or("null"))
            .map_err(|_| format!("its {name} is not a string"))
    });
    let topic = || members.get("topic").and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    Ok(Entry {
        masked_from: (members.get("masked") == Some("true")).then(topic),
        types: [key_type?, value_type?],
        partition: exact_partition(members, is_exact)?,
        timestamp: exact_field(members, "timestamp", is_exact)
            .map(|json| if json == "null" { Ok(NO_TIMESTAMP) } else { parse_timestamp(json, is_export) })
            .transpose()?,
        key: decoded_payload(members, "key")?.unwrap_or(Payload::Null),
        value,
        is_value_blank: false,
        headers: members.get("headers").map(headers).transpose()?.unwrap_or_default(),
    })
}

pub fn check_names(members: &Members<'_>, known: &[&str]) -> Result<(), String> {
    for (at, (name, _)) in members.0.iter().enumerate() {
        if !known.contains(&&**name) {
            return Err(format!(
                "\"{name}\" is not a field of a message; the fields are key, value, headers, partition and timestamp"
            ));
        }
        if members.0[..at].iter().any(|(earlier, _)| earlier == name) {
            return Err(format!("it has \"{name}\" twice"));
        }
    }
    Ok(())
}

/// A field that only an exact import reads.
pub fn exact_field<'a>(members: &Members<'a>, name: &str, is_exact: bool) -> Option<&'a str> {
    members.get(name).filter(|_| is_exact).map(|json| json.trim_matches('"'))
}

pub fn exact_partition(members: &Members<'_>, is_exact: bool) -> Result<Option<i32>, String> {
    exact_field(members, "partition", is_exact)
        .filter(|json| *json != "null")
        .map(parse_partition)
        .transpose()
}

/// `None` if the field is there under neither of its names.
pub fn payload(members: &Members<'_>, name: &str) -> Result<Option<Payload>, String> {
    let string = |json: &str| {
        serde_json::from_str::<String>(json).map_err(|_| format!("its {name} is not a valid string"))
    };
    let base64 = members
        .0
        .iter()
        .find(|(known, _)| known.strip_suffix("_base64") == Some(name))
        .map(|(_, json)| json.get());
    Ok(Some(match (members.get(name), base64) {
        (None, None) => return Ok(None),
        (None | Some("null"), None | Some("null")) => Payload::Null,
        (None | Some("null"), Some(json)) => Payload::Bytes(from_base64(name, &string(json)?)?),
        (Some(json), None | Some("null")) if json.starts_with('"') => Payload::String(string(json)?),
        (Some(json), None | Some("null")) => Payload::Text(json.to_owned()),
        (Some(_), Some(_)) => return Err(format!("it has both {name} and {name}_base64")),
    }))
}

/// `browse --decode` adds an error beside a key or value that it could show only in part.
fn decoded_payload(members: &Members<'_>, name: &str) -> Result<Option<Payload>, String> {
    let reason =
        members.get(&format!("{name}_error")).and_then(|json| serde_json::from_str::<String>(json).ok());
    Ok(match (payload(members, name)?, reason) {
        (Some(Payload::Text(text) | Payload::String(text)), Some(reason)) => {
            Some(Payload::Incomplete { text, reason })
        }
        (Some(Payload::Null), Some(reason)) => Some(Payload::Incomplete { text: "null".to_owned(), reason }),
        (payload, _) => payload,
    })
}

pub fn from_base64(name: &str, text: &str) -> Result<Vec<u8>, String> {
    STANDARD_PAD_INDIFFERENT.decode(text.trim()).map_err(|_| format!("its {name}_base64 is not base64"))
}

/// A list of names and values, or for short an object.
pub fn headers(json: &str) -> Result<Vec<Header>, String> {
    const SHAPE: &str = r#"its headers are not like [{"name": …, "value": …}]"#;
    if let Ok(Members(members)) = Members::parse(json) {
        let header = |(name, value): (std::borrow::Cow<'_, str>, &RawValue)| {
            let value = payload(&Members(vec![("value".into(), value)]), "value")?;
            Ok(Header { name: name.as_bytes().to_vec(), value: value.and_then(Payload::into_bytes) })
        };
        return members.into_iter().map(header).collect();
    }
    let listed: Option<Vec<Members<'_>>> = serde_json::from_str(json).map_err(|_| SHAPE)?;
    let header = |members: Members<'_>| {
        let name = payload(&members, "name")?
            .or(payload(&members, "key")?)
            .and_then(Payload::into_bytes)
            .ok_or(SHAPE)?;
        Ok(Header { name, value: payload(&members, "value")?.ok_or(SHAPE)?.into_bytes() })
    };
    listed.into_iter().flatten().map(header).collect()
}
