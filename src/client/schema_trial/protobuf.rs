//! Whether one Protobuf message keeps its meaning when it is read with another schema.
//!
//! A parser does not fail on most changes of type. It drops the value or returns a wrong one, and both
//! count here as not being able to read the message.

use prost_reflect::{Cardinality, DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, Value};

use super::DAMAGED;
use crate::client::payload::ProtoSchema;
use crate::common::protobuf::encoding::Encoding;

pub fn try_reading(written: MessageDescriptor, bytes: &[u8], reader: &ProtoSchema) -> Result<(), String> {
    let name = written.full_name().to_owned();
    let read = reader.message_named(&name).ok_or_else(|| format!("The new schema has no message {name}."))?;
    check_message(&DynamicMessage::decode(written, bytes).map_err(|_| DAMAGED)?, &read)
}

fn type_name(field: &FieldDescriptor) -> String {
    let name = match field.kind() {
        Kind::Message(_) if field.is_map() => "a map".to_owned(),
        Kind::Message(message) => message.name().to_owned(),
        Kind::Enum(values) => values.name().to_owned(),
        scalar => format!("{scalar:?}"),
    };
    if field.is_list() { format!("repeated {name}") } else { name }
}

fn check_message(message: &DynamicMessage, read: &MessageDescriptor) -> Result<(), String> {
    let place = |field: &FieldDescriptor| format!("The field {}.{}", read.name(), field.name());
    let is_set = |field: &FieldDescriptor| message.has_field_by_number(field.number());
    if let Some(missing) =
        read.fields().find(|field| field.cardinality() == Cardinality::Required && !is_set(field))
    {
        return Err(format!("{} is missing, and the new schema requires it.", place(&missing)));
    }
    if let Some(oneof) = read.oneofs().find(|oneof| oneof.fields().filter(is_set).count() > 1) {
        return Err(format!(
            "Several fields of the oneof {}.{} are set, and only one would be kept.",
            read.name(),
            oneof.name()
        ));
    }
    for (written, value) in message.fields() {
        let Some(field) = read.get_field(written.number()) else {
            let Some(moved) = read.get_field_by_name(written.name()) else { continue };
            let (place, old, new) = (place(&moved), written.number(), moved.number());
            return Err(format!(
                "{place} was written as number {old}, but the new schema reads it from number {new}."
            ));
        };
        let mismatch = || {
            format!(
                "{} is {}, which cannot be read as {}.",
                place(&field),
                type_name(&written),
                type_name(&field)
            )
        };
        let values: Vec<&Value> = match value {
            Value::List(items) if field.is_list() || items.len() == 1 && !written.is_packed() => {
                items.iter().collect()
            }
            Value::Map(entries) if field.is_map() => entries.values().collect(),
            Value::List(_) | Value::Map(_) => return Err(mismatch()),
            single => vec![single],
        };
        let (from, to) = match (written.kind(), field.kind()) {
            (Kind::Message(from), Kind::Message(to)) if written.is_map() => {
                if Encoding::of(&from.map_entry_key_field()) != Encoding::of(&to.map_entry_key_field()) {
                    return Err(mismatch());
                }
                (from.map_entry_value_field(), to.map_entry_value_field())
            }
            _ => (written.clone(), field.clone()),
        };
        for value in values {
            match (value, &to.kind()) {
                (Value::Message(inner), Kind::Message(to)) => check_message(inner, to)?,
                // An embedded message can be read as its bytes.
                (Value::Message(_), Kind::Bytes) => {}
                (_, kind) if Encoding::of(&from) == Encoding::of(&to) && fits(value, kind) => {}
                _ => return Err(mismatch()),
            }
        }
    }
    Ok(())
}

/// Whether the value is within what the type can hold.
fn fits(value: &Value, kind: &Kind) -> bool {
    let number = match value {
        Value::Bytes(bytes) => return *kind != Kind::String || str::from_utf8(bytes).is_ok(),
        Value::I32(number) | Value::EnumNumber(number) => i128::from(*number),
        Value::I64(number) => i128::from(*number),
        Value::U32(number) => i128::from(*number),
        Value::U64(number) => i128::from(*number),
        _ => return true,
    };
    match kind {
        Kind::Bool => (0..=1).contains(&number),
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 | Kind::Enum(_) => i32::try_from(number).is_ok(),
        Kind::Uint32 | Kind::Fixed32 => u32::try_from(number).is_ok(),
        Kind::Uint64 | Kind::Fixed64 => number >= 0,
        _ => i64::try_from(number).is_ok(),
    }
}
