//! Reading one record as `kcat -J` or `rpk topic consume` prints it.

use serde_json::value::RawValue;

use super::entry::{Entry, NO_TIMESTAMP, Payload, parse_timestamp};
use super::json_lines::{check_names, exact_field, exact_partition, headers, payload};
use crate::client::kafka::Header;
use crate::client::payload::Members;

const KCAT_FIELDS: [&str; 11] = [
    "topic",
    "partition",
    "offset",
    "tstype",
    "ts",
    "broker",
    "headers",
    "key",
    "key_schema_id",
    "payload",
    "value_schema_id",
];

const RPK_FIELDS: [&str; 7] = ["topic", "key", "value", "headers", "timestamp", "partition", "offset"];

pub fn is_from_kcat(members: &Members<'_>) -> bool {
    members.get("payload").is_some() && members.get("value").is_none()
}

/// rpk's fields have the same names as ours, so only their order tells its records apart.
pub fn is_from_rpk(members: &Members<'_>) -> bool {
    let names = || members.0.iter().map(|(name, _)| &**name);
    names().next() == Some("topic")
        && names().rev().take(3).eq(["offset", "partition", "timestamp"])
        && names().all(|name| name == "value_size" || RPK_FIELDS.contains(&name))
}

/// kcat puts binary data into its strings byte for byte. Such a line is parsed with each byte as
/// one character, and `is_binary` says that the characters must be turned back into bytes.
pub fn kcat(members: &Members<'_>, is_exact: bool, is_binary: bool) -> Result<Entry, String> {
    if let Some(part) = ["key", "payload"].iter().find(|part| members.get(&format!("{part}_error")).is_some())
    {
        return Err(format!("kcat could not decode its {part}, and left it out; dump the topic without -s"));
    }
    check_names(members, &KCAT_FIELDS)?;
    let data = |json: Option<&RawValue>| {
        let value =
            payload(&Members(json.map(|json| ("value".into(), json)).into_iter().collect()), "value")?;
        match value.unwrap_or(Payload::Null) {
            Payload::Text(text) | Payload::String(text) if is_binary => bytes_of(&text),
            other => Ok(other),
        }
    };
    let field = |name: &str| members.0.iter().find(|(known, _)| known == name).map(|(_, json)| *json);
    let header = |(name, value): (Payload, &RawValue)| {
        let name = name.into_bytes().ok_or("a header has no name")?;
        Ok::<_, String>(Header { name, value: data(Some(value))?.into_bytes() })
    };
    let mut pairs = Vec::new();
    let listed = members.get("headers").unwrap_or("null");
    if let Ok(Members(named)) = Members::parse(listed) {
        // Some versions print an object, with a value or a list of values for each name.
        for (name, json) in named {
            for value in serde_json::from_str(json.get()).unwrap_or_else(|_| vec![json]) {
                pairs.push((
                    if is_binary { bytes_of(&name)? } else { Payload::Text(name.to_string()) },
                    value,
                ));
            }
        }
    } else {
        const SHAPE: &str = r#"its headers are not like ["name", "value"], as kcat prints them"#;
        let items: Option<Vec<&RawValue>> = serde_json::from_str(listed).map_err(|_| SHAPE)?;
        for pair in items.unwrap_or_default().chunks(2) {
            match *pair {
                [name, value] if name.get().starts_with('"') => pairs.push((data(Some(name))?, value)),
                _ => return Err(SHAPE.to_owned()),
            }
        }
    }
    let is_whole = members.get("offset").is_some();
    let timestamp = exact_field(members, "ts", is_exact).map(|text| parse_timestamp(text, is_whole));
    Ok(Entry {
        types: [None, None],
        masked_from: None,
        partition: exact_partition(members, is_exact)?,
        timestamp: timestamp.transpose()?.or((is_exact && is_whole).then_some(NO_TIMESTAMP)),
        key: data(field("key"))?,
        value: data(field("payload"))?,
        is_value_blank: false,
        headers: pairs.into_iter().map(header).collect::<Result<_, _>>()?,
    })
}

fn bytes_of(characters: &str) -> Result<Payload, String> {
    let bytes: Result<Vec<u8>, _> = characters.chars().map(u8::try_from).collect();
    let bytes = bytes.map_err(|_| super::entry::NOT_UTF_8)?;
    Ok(String::from_utf8(bytes).map_or_else(|error| Payload::Bytes(error.into_bytes()), Payload::Text))
}

/// rpk leaves out a key that is null or empty, and a value that is null.
pub fn rpk(members: &Members<'_>, is_exact: bool) -> Result<Entry, String> {
    if members.get("value_size").is_some() {
        return Err("rpk left out its value; dump the topic without --meta-only".to_owned());
    }
    check_names(members, &RPK_FIELDS)?;
    if let Some((part, _)) = members.0.iter().find(|(_, json)| has_lost_bytes(json.get())) {
        return Err(format!(
            "rpk has replaced binary data in its {part} with \\ufffd, so the bytes are lost; export the topic with Hubdeck or kcat -J"
        ));
    }
    let value = payload(members, "value")?;
    let timestamp = exact_field(members, "timestamp", is_exact).map(|text| parse_timestamp(text, true));
    Ok(Entry {
        types: [None, None],
        masked_from: None,
        partition: exact_partition(members, is_exact)?,
        timestamp: timestamp.transpose()?,
        key: payload(members, "key")?.unwrap_or(Payload::Null),
        is_value_blank: value.is_none(),
        value: value.unwrap_or(Payload::Null),
        headers: members.get("headers").map(headers).transpose()?.unwrap_or_default(),
    })
}

/// Go writes this escape for each byte that is not UTF-8. A real U+FFFD is written unescaped.
fn has_lost_bytes(json: &str) -> bool {
    json.split("\\\\").any(|piece| piece.contains("\\ufffd"))
}
