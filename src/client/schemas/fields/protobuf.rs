//! The fields of every message in a `.proto` text. The text is only parsed, so its imports are not needed.

use prost_types::field_descriptor_proto::Label;
use prost_types::{DescriptorProto, EnumDescriptorProto, FieldDescriptorProto};

use super::{FieldList, SchemaField, child_path};
use crate::client::schemas::short_name;
use crate::common::limits::SCHEMA_STACK_BYTES;
use crate::common::protobuf::screening::check_text;

pub fn fields(text: &str) -> Result<Vec<SchemaField>, String> {
    check_text(text)?;
    let list = || {
        // The error's `Debug` is the one with the line number.
        let file = protox::file::File::from_source("schema", text).map_err(|error| format!("{error:?}"))?;
        let (file, mut fields) = (file.file_descriptor_proto(), FieldList::default());
        for message in &file.message_type {
            add_message(message, "", &Vec::from_iter(&file.enum_type), &mut fields);
        }
        Ok(fields.fields)
    };
    // The parser takes kilobytes of stack for each level of nesting.
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(SCHEMA_STACK_BYTES).spawn_scoped(scope, list);
        thread
            .map_err(|error| error.to_string())?
            .join()
            .unwrap_or_else(|_| Err("it is malformed".to_owned()))
    })
}

fn is_map_entry(message: &DescriptorProto) -> bool {
    message.options.as_ref().is_some_and(|options| options.map_entry())
}

fn single_type(field: &FieldDescriptorProto) -> String {
    match field.type_name() {
        "" => field.r#type().as_str_name().trim_start_matches("TYPE_").to_lowercase(),
        name => name.trim_start_matches('.').to_owned(),
    }
}

fn describe(field: &FieldDescriptorProto, message: &DescriptorProto) -> String {
    let is_entry =
        |nested: &&DescriptorProto| is_map_entry(nested) && nested.name() == short_name(field.type_name());
    match message.nested_type.iter().find(is_entry) {
        Some(entry) => format!("map<{}>", Vec::from_iter(entry.field.iter().map(single_type)).join(", ")),
        None if field.label() == Label::Repeated => format!("repeated {}", single_type(field)),
        None if field.proto3_optional() => format!("optional {}", single_type(field)),
        None => single_type(field),
    }
}

fn add_message(
    message: &DescriptorProto,
    parent: &str,
    outer_enums: &[&EnumDescriptorProto],
    fields: &mut FieldList,
) {
    let name = child_path(parent, message.name());
    let enums = Vec::from_iter(message.enum_type.iter().chain(outer_enums.iter().copied()));
    for field in &message.field {
        if fields.is_full() {
            return;
        }
        let values = enums.iter().find(|known| known.name() == short_name(field.type_name()));
        let oneof = field.oneof_index.filter(|_| !field.proto3_optional());
        let oneof = oneof.and_then(|index| message.oneof_decl.get(index as usize));
        fields.push(SchemaField {
            path: child_path(&name, field.name()),
            type_name: describe(field, message),
            is_required: field.label() == Label::Required,
            default: field.default_value.clone(),
            symbols: values
                .iter()
                .flat_map(|known| &known.value)
                .map(|value| value.name().to_owned())
                .collect(),
            constraints: Vec::from_iter(oneof.map(|oneof| format!("oneof {}", oneof.name()))),
            number: field.number,
            location: name.split('.').map(str::to_owned).chain([field.number().to_string()]).collect(),
            ..SchemaField::default()
        });
    }
    for nested in message.nested_type.iter().filter(|nested| !is_map_entry(nested)) {
        add_message(nested, &name, &enums, fields);
    }
}
