//! Reading one record from a line of JSON.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use serde_json::value::RawValue;

use super::import::{Entry, Payload, parse_timestamp};
use crate::cluster::Header;
use crate::payload::Members;

const FIELDS: [&str; 11] = [
    "topic",
    "partition",
    "offset",
    "timestamp",
    "key",
    "key_base64",
    "key_error",
    "value",
    "value_base64",
    "value_error",
    "headers",
];

pub fn parse(line: &str, is_exact: bool) -> Result<Entry, String> {
    let members = Members::parse(line).map_err(|error| match error.is_data() {
        true => "it is not a JSON object; write one message on each line".to_owned(),
        false => {
            let problem = error.to_string();
            format!(
                "it is not valid JSON: {} at column {}",
                problem.split(" at line ").next().unwrap_or_default(),
                error.column()
            )
        }
    })?;
    if members.get("unreadable").is_some() {
        return Err(super::import::UNREADABLE.to_owned());
    }
    if members.get("transaction").is_some() {
        return Err(super::import::UNCOMMITTED.to_owned());
    }
    let value = payload(&members, "value")?
        .ok_or(r#"it has no "value"; write a message as {"key": …, "value": …}"#)?;
    for (at, (name, _)) in members.0.iter().enumerate() {
        if !FIELDS.contains(&&**name) {
            return Err(format!(
                "\"{name}\" is no field of a message; those are key, value, headers, partition and timestamp"
            ));
        }
        if members.0[..at].iter().any(|(earlier, _)| earlier == name) {
            return Err(format!("it has \"{name}\" twice"));
        }
    }
    let exact = |name: &str| members.get(name).filter(|_| is_exact).map(|json| json.trim_matches('"'));
    Ok(Entry {
        partition: exact("partition")
            .filter(|json| *json != "null")
            .map(super::import::parse_partition)
            .transpose()?,
        timestamp: exact("timestamp")
            .map(|json| if json == "null" { Ok(-1) } else { parse_timestamp(json) })
            .transpose()?,
        key: payload(&members, "key")?.unwrap_or(Payload::Null),
        value,
        headers: members.get("headers").map(headers).transpose()?.unwrap_or_default(),
    })
}

/// `None` if the field is there under neither of its names.
fn payload(members: &Members<'_>, name: &str) -> Result<Option<Payload>, String> {
    let string = |json: &str| {
        serde_json::from_str::<String>(json).map_err(|_| format!("its {name} is no valid string"))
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
        (Some(json), None | Some("null")) if json.starts_with('"') => Payload::Text(string(json)?),
        (Some(json), None | Some("null")) => Payload::Text(json.to_owned()),
        (Some(_), Some(_)) => return Err(format!("it has both {name} and {name}_base64")),
    }))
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
