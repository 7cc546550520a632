//! Masking a Protobuf message. Paths follow its JSON form.

use std::collections::HashMap;

use prost::Message;
use prost_reflect::{DynamicMessage, Kind, MapKey, MessageDescriptor, ReflectMessage, Value};

use super::replacer::Replacer;
use super::walk::{Child, Place, Problem, Walk};
use crate::client::payload::unpack_any;

pub fn mask(
    walk: &mut Walk<'_>,
    place: &Place,
    descriptor: MessageDescriptor,
    body: &[u8],
) -> Result<Vec<u8>, Problem> {
    let mut message = DynamicMessage::decode(descriptor, body).map_err(|_| "it does not fit its schema")?;
    mask_message(walk, place, &mut message)?;
    Ok(message.encode_to_vec())
}

fn mask_message(walk: &mut Walk<'_>, place: &Place, message: &mut DynamicMessage) -> Result<(), Problem> {
    if place.is_idle() {
        return Ok(());
    }
    if message.take_unknown_fields().count() > 0 && walk.replacer(place).is_none() {
        return Err("it has fields that its schema lacks".to_owned());
    }
    let descriptor = message.descriptor();
    let built_in = descriptor.full_name().strip_prefix("google.protobuf.");
    match built_in {
        Some("Any") => return mask_any(walk, place, message),
        Some("Timestamp") => {
            if let Some(replacer) = walk.replacer(place) {
                let seconds =
                    message.get_field_by_number(1).and_then(|seconds| seconds.as_i64()).unwrap_or(0);
                message.set_field_by_number(
                    1,
                    Value::I64(replacer.or_zero(|pseudonyms| pseudonyms.instant(seconds, 1))),
                );
                if matches!(replacer, Replacer::Redact) {
                    message.clear_field_by_number(2);
                }
            }
            return Ok(());
        }
        _ => {}
    }
    // The JSON form of `Struct`, `Value` and the wrappers has no names for their fields.
    let is_transparent = built_in.is_some_and(|name| name == "Struct" || name.ends_with("Value"));
    for field in descriptor.fields() {
        let inner = if is_transparent {
            place.clone()
        } else {
            walk.enter(place, Child::Field(&[field.name(), field.json_name()]))?
        };
        if inner.is_idle() || !message.has_field(&field) {
            continue;
        }
        match message.get_field_mut(&field) {
            Value::Map(entries) => mask_map(walk, &inner, &field.kind(), entries, is_transparent)?,
            value => mask_value(walk, &inner, &field.kind(), value)?,
        }
    }
    message.extensions_mut().try_for_each(|(field, value)| {
        let inner = walk.enter(place, Child::Field(&[field.name(), field.json_name()]))?;
        mask_value(walk, &inner, &field.kind(), value)
    })
}

fn mask_any(walk: &mut Walk<'_>, place: &Place, any: &mut DynamicMessage) -> Result<(), Problem> {
    let Some(mut packed) = unpack_any(any) else {
        if any.has_field_by_number(2) && walk.replacer(place).is_none() {
            return Err("it holds an Any whose type its schema does not import".to_owned());
        }
        any.clear_field_by_number(2);
        return Ok(());
    };
    // The JSON form puts a built-in type under "value".
    let is_built_in = packed.descriptor().package_name() == "google.protobuf";
    let inner = if is_built_in { walk.enter_optional(place, &["value"])? } else { place.clone() }.deeper();
    mask_message(walk, &inner, &mut packed)?;
    any.set_field_by_number(2, Value::Bytes(packed.encode_to_vec().into()));
    Ok(())
}

/// A map's keys are data too, unless they are the field names of a `Struct`. A redacted map is empty.
fn mask_map(
    walk: &mut Walk<'_>,
    place: &Place,
    kind: &Kind,
    entries: &mut HashMap<MapKey, Value>,
    is_struct: bool,
) -> Result<(), Problem> {
    let kind = kind.as_message().map_or(kind.clone(), |entry| entry.map_entry_value_field().kind());
    let names = walk.names_in(place);
    for (key, mut value) in std::mem::take(entries) {
        let mut key = Value::from(key);
        let name =
            key.as_str().map_or_else(|| integer_of(&key).unwrap_or_default().to_string(), str::to_owned);
        let inner = walk.enter(place, Child::Field(&[&name]))?;
        mask_value(walk, &inner, &kind, &mut value)?;
        if names.is_covered() && (!is_struct || super::json::is_data(&name)) {
            if matches!(walk.replacer(&names), Some(Replacer::Redact)) {
                continue;
            }
            mask_value(walk, &names, &Kind::String, &mut key)?;
        }
        entries.extend(key.into_map_key().map(|key| (key, value)));
    }
    Ok(())
}

fn integer_of(value: &Value) -> Option<i128> {
    match *value {
        Value::I32(number) => Some(number.into()),
        Value::I64(number) => Some(number.into()),
        Value::U32(number) => Some(number.into()),
        Value::U64(number) => Some(number.into()),
        _ => None,
    }
}

fn mask_value(walk: &mut Walk<'_>, place: &Place, kind: &Kind, value: &mut Value) -> Result<(), Problem> {
    match value {
        Value::Message(message) => mask_message(walk, place, message)?,
        Value::List(items) => {
            for (at, item) in items.iter_mut().enumerate() {
                let inner = walk.enter(place, Child::Item(at))?;
                mask_value(walk, &inner, kind, item)?;
            }
        }
        Value::String(text) => {
            if let Some(masked) = walk.string(place, text)? {
                *text = masked;
            }
        }
        Value::Bytes(bytes) => {
            if let Some(masked) = walk.bytes(place, bytes)? {
                *bytes = masked.into();
            }
        }
        scalar => {
            if let Some(replacer) = walk.replacer(place) {
                replace_scalar(scalar, kind, replacer);
            }
        }
    }
    Ok(())
}

fn replace_scalar(value: &mut Value, kind: &Kind, replacer: Replacer<'_>) {
    match value {
        Value::Bool(flag) => *flag = false,
        Value::I32(number) => *number = replacer.integer(*number) as i32,
        Value::I64(number) => *number = replacer.integer(*number) as i64,
        Value::U32(number) => *number = replacer.integer(*number) as u32,
        Value::U64(number) => *number = replacer.integer(*number) as u64,
        Value::F32(number) => *number = replacer.float(*number),
        Value::F64(number) => *number = replacer.float(*number),
        Value::EnumNumber(number) => {
            let Some(known) = kind.as_enum() else { return };
            // The default is not written, so it stays, and no other value may become it.
            let default = known.default_value().number();
            let mut others =
                Vec::from_iter(known.values().map(|value| value.number()).filter(|other| *other != default));
            others.dedup();
            let index = others.iter().position(|other| other == number);
            let index = index.filter(|_| others.len() > 2 && !matches!(replacer, Replacer::Redact));
            *number = index.map_or(default, |index| others[replacer.choice(index, others.len())]);
        }
        Value::String(_) | Value::Bytes(_) | Value::Message(_) | Value::List(_) | Value::Map(_) => {}
    }
}
