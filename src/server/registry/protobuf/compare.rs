//! Whether one Protobuf schema reads what another wrote, with the verdicts of Confluent's registry.
//! Fields are paired by number, and messages by their name within the package. Enums never matter.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use prost_reflect::{FieldDescriptor, FileDescriptor, Kind, MessageDescriptor, OneofDescriptor, Syntax};
use prost_types::field_descriptor_proto::Label;

use super::print::type_name;
use crate::common::protobuf::encoding::Encoding;
use crate::server::registry::problems::{Problems, Sides};

pub fn problems(reader: &FileDescriptor, writer: &FileDescriptor, sides: Sides<'_>) -> Problems {
    let mut comparison = Comparison { sides, pending: VecDeque::new() };
    let mut problems = Problems::unless(reader.package_name() == writer.package_name(), || {
        let [read, written] = [reader, writer].map(FileDescriptor::package_name);
        format!("the package is '{read}' in {}, but '{written}' in {}", sides.reader, sides.writer)
    });
    problems.add(comparison.pair_up(reader.messages(), writer.messages()));
    let mut compared = HashSet::new();
    while let Some((read, written)) = comparison.pending.pop_front() {
        if compared.insert([&read, &written].map(|message| message.full_name().to_owned())) {
            problems.add(comparison.compare_messages(&read, &written));
        }
    }
    problems
}

struct Comparison<'a> {
    sides: Sides<'a>,
    /// The reader's message and the writer's, for each pair that is yet to be compared.
    pending: VecDeque<(MessageDescriptor, MessageDescriptor)>,
}

impl Comparison<'_> {
    /// A record may be of any message that the writer declares, so the reader needs them all.
    fn pair_up(
        &mut self,
        read: impl Iterator<Item = MessageDescriptor>,
        written: impl Iterator<Item = MessageDescriptor>,
    ) -> Problems {
        let mut read: HashMap<_, _> = read.map(|message| (message.name().to_owned(), message)).collect();
        let mut problems = Problems::default();
        for written in written {
            match read.remove(written.name()) {
                Some(read) => self.pending.push_back((read, written)),
                None => problems.add(Problems::one(format!(
                    "{} lacks the message {}",
                    self.sides.reader,
                    local_name(&written)
                ))),
            }
        }
        problems
    }

    fn compare_messages(&mut self, reader: &MessageDescriptor, writer: &MessageDescriptor) -> Problems {
        let Sides { reader: reader_name, writer: writer_name, .. } = self.sides;
        let is_kept = |oneof: &OneofDescriptor| {
            oneof.fields().any(|member| reader.get_field(member.number()).is_some())
        };
        let kept_oneofs: HashSet<_> =
            writer.oneofs().filter(is_kept).map(|oneof| oneof.name().to_owned()).collect();
        let mut problems = Problems::default();
        for written in writer.fields() {
            let verdict = match (reader.get_field(written.number()), declared_oneof(&written)) {
                (Some(read), _) => self.compare_fields(&read, &written),
                (None, Some(oneof)) => Problems::unless(!kept_oneofs.contains(oneof.name()), || {
                    format!(
                        "{reader_name} lacks the field, but keeps other fields of the oneof {}",
                        oneof.name()
                    )
                }),
                (None, None) => Problems::unless(!written.is_required(), || {
                    format!("{writer_name} requires the field, but {reader_name} lacks it")
                }),
            };
            problems.add(verdict.inside(written.name()));
        }
        for read in
            reader.fields().filter(|read| read.is_required() && writer.get_field(read.number()).is_none())
        {
            let reason = format!("{reader_name} requires the field, but {writer_name} lacks it");
            problems.add(Problems::one(reason).inside(read.name()));
        }
        problems.add(reader.oneofs().map(|oneof| self.check_oneof(&oneof, writer)).collect());
        let mut problems = problems.inside(local_name(writer));

        // Maps and groups are compared as fields.
        let groups = writer.fields().filter(FieldDescriptor::is_group);
        let groups: HashSet<_> =
            groups.filter_map(|field| Some(field.kind().as_message()?.name().to_owned())).collect();
        let declared =
            writer.child_messages().filter(|inner| !inner.is_map_entry() && !groups.contains(inner.name()));
        problems.add(self.pair_up(reader.child_messages(), declared));
        problems
    }

    /// The reader keeps only one field of a oneof, so the writer must not be able to set two of them.
    fn check_oneof(&self, oneof: &OneofDescriptor, writer: &MessageDescriptor) -> Problems {
        let mut independent = BTreeMap::new();
        for written in oneof.fields().filter_map(|read| writer.get_field(read.number())) {
            let owner =
                declared_oneof(&written).map_or(written.name().to_owned(), |own| own.name().to_owned());
            independent.entry(owner).or_insert(written);
        }
        let [first, second, ..] = &Vec::from_iter(independent.into_values())[..] else {
            return Problems::default();
        };
        let (Sides { reader, writer, .. }, other, oneof) = (self.sides, first.name(), oneof.name());
        Problems::one(format!(
            "{writer} can set both this field and {other}, but {reader} has them in the oneof {oneof}"
        ))
        .inside(second.name())
    }

    fn compare_fields(&mut self, reader: &FieldDescriptor, writer: &FieldDescriptor) -> Problems {
        let encoding = Encoding::of(writer);
        let mismatch = || {
            let renamed = if reader.name() == writer.name() {
                String::new()
            } else {
                format!(
                    " (number {} is the field '{}' in {})",
                    reader.number(),
                    reader.name(),
                    self.sides.reader
                )
            };
            Problems::one(format!("{} cannot be read as {}{renamed}", describe(writer), describe(reader)))
        };
        if Encoding::of(reader) != encoding {
            return mismatch();
        }
        match (reader.kind(), writer.kind()) {
            (Kind::Message(read), Kind::Message(written)) if encoding == Encoding::Map => {
                let parts =
                    [MessageDescriptor::map_entry_key_field, MessageDescriptor::map_entry_value_field];
                parts.into_iter().map(|part| self.compare_fields(&part(&read), &part(&written))).collect()
            }
            (Kind::Message(read), Kind::Message(written)) if local_name(&read) != local_name(&written) => {
                mismatch()
            }
            (Kind::Message(read), Kind::Message(written)) => {
                self.pending.push_back((read, written));
                Problems::default()
            }
            _ => match (declared_label(reader), declared_label(writer)) {
                (Some(read), Some(written)) if read != written && encoding.is_number() => {
                    let Sides { reader, writer, .. } = self.sides;
                    Problems::one(format!("the number is {read} in {reader}, but {written} in {writer}"))
                }
                _ => Problems::default(),
            },
        }
    }
}

/// Not the one that the compiler makes up for an `optional` field.
fn declared_oneof(field: &FieldDescriptor) -> Option<OneofDescriptor> {
    field.containing_oneof().filter(|oneof| !oneof.is_synthetic())
}

/// Confluent's registry compares labels only where both schemas spell one out.
fn declared_label(field: &FieldDescriptor) -> Option<&'static str> {
    let proto = field.field_descriptor_proto();
    let is_plain_proto2 = field.parent_file().syntax() == Syntax::Proto2 && proto.oneof_index.is_none();
    match proto.label() {
        Label::Repeated => Some("repeated"),
        Label::Required => Some("required"),
        Label::Optional => (proto.proto3_optional() || is_plain_proto2).then_some("optional"),
    }
}

fn local_name(message: &MessageDescriptor) -> &str {
    let name = message.full_name();
    name.strip_prefix(message.package_name()).unwrap_or(name).trim_start_matches('.')
}

fn describe(field: &FieldDescriptor) -> String {
    match field.kind() {
        Kind::Message(_) if field.is_map() => "a map".to_owned(),
        Kind::Message(group) if field.is_group() => format!("the group {}", local_name(&group)),
        Kind::Message(message) => format!("the message {}", local_name(&message)),
        Kind::Enum(values) => format!("the enum {}", values.name()),
        scalar => type_name(&scalar),
    }
}
