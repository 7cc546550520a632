//! A descriptor as `.proto` text. Messages keep their order, since a record names its type by position.

use std::collections::{HashSet, VecDeque};
use std::ops::Range;

use prost_reflect::{
    DynamicMessage, EnumDescriptor, ExtensionDescriptor, FieldDescriptor, FileDescriptor, Kind,
    MessageDescriptor, ServiceDescriptor, Syntax,
};
use prost_types::FieldDescriptorProto;
use prost_types::field_descriptor_proto::{Label, Type};

use super::print_options::{assignments, bracketed, field_options, quoted};
use crate::common::limits::SCHEMA_DEPTH_MAX;

const FIELD_NUMBER_MAX: i64 = (1 << 29) - 1;

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    AsDeclared,
    /// Imports and reserved names by name. Fields, enum values and ranges by number.
    Sorted,
}

struct Printer {
    order: Order,
    text: String,
    depth: usize,
    syntax: Syntax,
    /// Each is printed once, even if a made-up descriptor has a group hold itself.
    groups: HashSet<String>,
}

/// A scope's messages that are yet to be printed.
struct Pending {
    messages: VecDeque<MessageDescriptor>,
    /// Those that a map or group field declares, and that have no statement of their own.
    implied: Vec<MessageDescriptor>,
}

pub fn file(file: &FileDescriptor, order: Order) -> String {
    let mut out =
        Printer { order, text: String::new(), depth: 0, syntax: file.syntax(), groups: HashSet::new() };
    out.line(if out.syntax == Syntax::Proto3 { "syntax = \"proto3\";" } else { "syntax = \"proto2\";" });
    if !file.package_name().is_empty() {
        out.line(&format!("package {};", file.package_name()));
    }
    let proto = file.file_descriptor_proto();
    for (name, at) in out.ordered(proto.dependency.iter().zip(0..)) {
        let public = if proto.public_dependency.contains(&at) { "public " } else { "" };
        out.line(&format!("import {public}{};", quoted(name)));
    }
    out.options(&file.options());
    let mut pending = Pending::new(file.messages(), std::iter::empty(), file.extensions());
    out.extensions(file.extensions(), &mut pending);
    out.messages_before(None, &mut pending);
    file.enums().for_each(|inner| out.enumeration(&inner));
    file.services().for_each(|service| out.service(&service));
    out.text
}

impl Pending {
    fn new(
        messages: impl Iterator<Item = MessageDescriptor>,
        fields: impl Iterator<Item = FieldDescriptor>,
        extensions: impl Iterator<Item = ExtensionDescriptor>,
    ) -> Self {
        let fields = fields.filter(|field| field.is_map() || field.is_group()).map(|field| field.kind());
        let extensions = extensions.filter(ExtensionDescriptor::is_group).map(|field| field.kind());
        let implied = fields.chain(extensions).filter_map(|kind| kind.as_message().cloned());
        Self { messages: messages.collect(), implied: implied.collect() }
    }
}

impl Printer {
    fn ordered<T: Ord>(&self, items: impl Iterator<Item = T>) -> Vec<T> {
        let mut items = Vec::from_iter(items);
        if self.order == Order::Sorted {
            items.sort();
        }
        items
    }

    fn line(&mut self, line: &str) {
        self.text += &format!("{}{line}\n", "  ".repeat(self.depth));
    }

    fn block(&mut self, head: &str, body: impl FnOnce(&mut Self)) {
        if self.depth == 0 {
            self.text.push('\n');
        }
        self.line(&format!("{head} {{"));
        self.depth += 1;
        body(self);
        self.depth -= 1;
        self.line("}");
    }

    fn options(&mut self, options: &DynamicMessage) {
        assignments(options).iter().for_each(|assignment| self.line(&format!("option {assignment};")));
    }

    /// Prints the messages ahead of the one that a field of this kind declares, or else all that are left.
    fn messages_before(&mut self, kind: Option<Kind>, pending: &mut Pending) {
        let count = match kind.as_ref().map(Kind::as_message) {
            None => pending.messages.len(),
            Some(Some(declared)) if pending.implied.contains(declared) => {
                pending.messages.iter().position(|message| message == declared).unwrap_or(0)
            }
            Some(_) => 0,
        };
        for message in pending.messages.drain(..count).filter(|message| !pending.implied.contains(message)) {
            self.block(&format!("message {}", message.name()), |out| out.message_body(&message));
        }
    }

    fn message_body(&mut self, message: &MessageDescriptor) {
        self.options(&message.options());
        let mut pending =
            Pending::new(message.child_messages(), message.fields(), message.child_extensions());
        let mut fields = Vec::from_iter(message.fields());
        fields.sort_by_key(|field| field.path().last().copied());
        let oneof = |field: &FieldDescriptor| field.containing_oneof().filter(|oneof| !oneof.is_synthetic());
        if self.order == Order::Sorted && can_sort_fields(message, &pending) {
            // A oneof stays together, at the place of its lowest number.
            fields.sort_by_cached_key(|field| {
                let lowest =
                    oneof(field).and_then(|oneof| oneof.fields().map(|member| member.number()).min());
                (lowest.unwrap_or(field.number()), field.number())
            });
        }
        for run in fields.chunk_by(|a, b| oneof(a).is_some() && oneof(a) == oneof(b)) {
            run.iter().for_each(|field| self.messages_before(Some(field.kind()), &mut pending));
            let print = |out: &mut Self| {
                run.iter().for_each(|field| {
                    out.field(field.field_descriptor_proto(), &field.kind(), &field.options())
                });
            };
            match oneof(&run[0]) {
                Some(oneof) => self.block(&format!("oneof {}", oneof.name()), |out| {
                    out.options(&oneof.options());
                    print(out);
                }),
                None => print(self),
            }
        }
        self.extensions(message.child_extensions(), &mut pending);
        self.messages_before(None, &mut pending);
        message.child_enums().for_each(|inner| self.enumeration(&inner));
        let inclusive = |range: Range<u32>| (i64::from(range.start), i64::from(range.end) - 1);
        self.ranges("extensions", message.extension_ranges().map(inclusive), FIELD_NUMBER_MAX);
        self.ranges("reserved", message.reserved_ranges().map(inclusive), FIELD_NUMBER_MAX);
        self.reserved_names(message.reserved_names());
    }

    fn field(&mut self, field: &FieldDescriptorProto, kind: &Kind, options: &DynamicMessage) {
        let label = match field.label() {
            Label::Repeated => "repeated ",
            Label::Required => "required ",
            Label::Optional if field.proto3_optional() => "optional ",
            Label::Optional if self.syntax == Syntax::Proto2 && field.oneof_index.is_none() => "optional ",
            Label::Optional => "",
        };
        let (name, tail) =
            (field.name(), format!("= {}{}", field.number(), bracketed(&field_options(field, options))));
        match kind {
            Kind::Message(group)
                if field.r#type() == Type::Group
                    && self.depth < SCHEMA_DEPTH_MAX
                    && self.groups.insert(group.full_name().to_owned()) =>
            {
                self.block(&format!("{label}group {} {tail}", group.name()), |out| out.message_body(group));
            }
            Kind::Message(entry) if entry.is_map_entry() => {
                let [key, value] = [entry.map_entry_key_field(), entry.map_entry_value_field()];
                self.line(&format!(
                    "map<{}, {}> {name} {tail};",
                    type_name(&key.kind()),
                    type_name(&value.kind())
                ));
            }
            _ => self.line(&format!("{label}{} {name} {tail};", type_name(kind))),
        }
    }

    fn extensions(&mut self, extensions: impl Iterator<Item = ExtensionDescriptor>, pending: &mut Pending) {
        for extension in extensions {
            self.messages_before(Some(extension.kind()), pending);
            self.block(&format!("extend .{}", extension.containing_message().full_name()), |out| {
                out.field(extension.field_descriptor_proto(), &extension.kind(), &extension.options());
            });
        }
    }

    fn enumeration(&mut self, enumeration: &EnumDescriptor) {
        self.block(&format!("enum {}", enumeration.name()), |out| {
            out.options(&enumeration.options());
            let mut values = Vec::from_iter(enumeration.values());
            values.sort_by_key(|value| value.path().last().copied());
            // The first value is the default, so it stays first.
            if let (Order::Sorted, [_, rest @ ..]) = (out.order, &mut values[..]) {
                rest.sort_by_key(|value| value.number());
            }
            for value in values {
                let options = bracketed(&assignments(&value.options()));
                out.line(&format!("{} = {}{options};", value.name(), value.number()));
            }
            let reserved =
                enumeration.reserved_ranges().map(|range| ((*range.start()).into(), (*range.end()).into()));
            out.ranges("reserved", reserved, i32::MAX.into());
            out.reserved_names(enumeration.reserved_names());
        });
    }

    fn reserved_names<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        self.ordered(names).into_iter().for_each(|name| self.line(&format!("reserved {};", quoted(name))));
    }

    fn ranges(&mut self, keyword: &str, ranges: impl Iterator<Item = (i64, i64)>, max: i64) {
        for (first, last) in self.ordered(ranges) {
            self.line(&match last {
                _ if last == first => format!("{keyword} {first};"),
                _ if last >= max => format!("{keyword} {first} to max;"),
                _ => format!("{keyword} {first} to {last};"),
            });
        }
    }

    fn service(&mut self, service: &ServiceDescriptor) {
        self.block(&format!("service {}", service.name()), |out| {
            out.options(&service.options());
            for method in service.methods() {
                let side = |is_stream, message: MessageDescriptor| {
                    format!("({}.{})", if is_stream { "stream " } else { "" }, message.full_name())
                };
                let input = side(method.is_client_streaming(), method.input());
                let output = side(method.is_server_streaming(), method.output());
                out.block(&format!("rpc {}{input} returns {output}", method.name()), |out| {
                    out.options(&method.options())
                });
            }
        });
    }
}

/// Maps and groups declare messages too, and sorting must not move a message that a record can name.
fn can_sort_fields(message: &MessageDescriptor, pending: &Pending) -> bool {
    let is_entry = Vec::from_iter(message.child_messages().map(|inner| inner.is_map_entry()));
    pending.implied.iter().all(MessageDescriptor::is_map_entry)
        && is_entry.chunk_by(|a, b| a == b).filter(|run| run[0]).count() <= 1
}

pub fn type_name(kind: &Kind) -> String {
    match kind {
        Kind::Message(message) => format!(".{}", message.full_name()),
        Kind::Enum(enumeration) => format!(".{}", enumeration.full_name()),
        scalar => format!("{scalar:?}").to_lowercase(),
    }
}
