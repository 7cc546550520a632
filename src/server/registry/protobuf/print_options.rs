//! Options and their values as `.proto` text.

use prost_reflect::{DynamicMessage, Kind, Value};
use prost_types::FieldDescriptorProto;
use prost_types::field_descriptor_proto::Type;

/// `name = value` for each option that is set, and for each item of a repeated one.
pub fn assignments(options: &DynamicMessage) -> Vec<String> {
    let set = values(options, |extension| format!("({extension})"));
    set.into_iter().map(|(name, value)| format!("{name} = {value}")).collect()
}

/// Also the two that a descriptor keeps outside its options.
pub fn field_options(field: &FieldDescriptorProto, options: &DynamicMessage) -> Vec<String> {
    let default = field.default_value.as_ref().map(|value| match field.r#type() {
        Type::String => format!("default = {}", quoted(value)),
        // A descriptor holds these escaped already.
        Type::Bytes => format!("default = \"{value}\""),
        _ => format!("default = {value}"),
    });
    let json_name = field
        .json_name
        .as_ref()
        .filter(|name| field.extendee.is_none() && **name != camel_case(field.name()));
    let json_name = json_name.map(|name| format!("json_name = {}", quoted(name)));
    default.into_iter().chain(json_name).chain(assignments(options)).collect()
}

pub fn bracketed(assignments: &[String]) -> String {
    if assignments.is_empty() { String::new() } else { format!(" [{}]", assignments.join(", ")) }
}

pub fn quoted(text: &str) -> String {
    Value::String(text.to_owned()).to_string()
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |joined, word| match word.split_at_checked(1) {
        Some((initial, rest)) => joined + &initial.to_ascii_uppercase() + rest,
        None => joined + word,
    })
}

fn values(message: &DynamicMessage, spell_extension: fn(&str) -> String) -> Vec<(String, String)> {
    let fields = message.fields().map(|(field, value)| (field.name().to_owned(), field.kind(), value));
    let extensions =
        message.extensions().map(|(field, value)| (spell_extension(field.full_name()), field.kind(), value));
    let items = |(name, kind, value): (String, Kind, &Value)| {
        literals(value, &kind).into_iter().map(move |literal| (name.clone(), literal))
    };
    fields.chain(extensions).flat_map(items).collect()
}

/// One for a single value, and one for each item of a list or map.
fn literals(value: &Value, kind: &Kind) -> Vec<String> {
    match (value, kind) {
        (Value::List(items), _) => items.iter().flat_map(|item| literals(item, kind)).collect(),
        (Value::Map(entries), Kind::Message(entry)) => {
            let kind = entry.map_entry_value_field().kind();
            let spell = |(key, value): (&prost_reflect::MapKey, &Value)| {
                format!("{{ key: {}, value: {} }}", Value::from(key.clone()), literals(value, &kind).concat())
            };
            let mut entries = Vec::from_iter(entries.iter().map(spell));
            entries.sort();
            entries
        }
        (Value::Message(message), _) => {
            let set = values(message, |extension| format!("[{extension}]"));
            let set = Vec::from_iter(set.iter().map(|(name, value)| format!("{name}: {value}")));
            vec![format!("{{ {} }}", set.join(", "))]
        }
        (Value::EnumNumber(number), Kind::Enum(names)) => {
            vec![names.get_value(*number).map_or(number.to_string(), |value| value.name().to_owned())]
        }
        _ => vec![value.to_string()],
    }
}
