//! A believable message for a Protobuf message type.

use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};

use super::ProtoSchema;
use crate::client::payload::sample::{DEPTH_MAX, Sample, VALUES_MAX, fraction_for, integer_for, text_for};

struct Sampler {
    /// The messages that contain the current value.
    parents: Vec<MessageDescriptor>,
    values_left: usize,
}

impl ProtoSchema {
    pub fn sample(&self, indexes: &[u8]) -> Option<Sample> {
        Sampler { parents: Vec::new(), values_left: VALUES_MAX }
            .message(&self.message_at(indexes).ok()?.0, "")
    }
}

impl Sampler {
    /// `None` leaves the field out.
    fn message(&mut self, message: &MessageDescriptor, name: &str) -> Option<Sample> {
        // These have a JSON form of their own.
        match message.full_name().strip_prefix("google.protobuf.") {
            Some("Timestamp") => return Some(Sample::quoted("{{time}}")),
            Some("Duration") => return Some(Sample::quoted("{{int 1 60}}s")),
            Some("Value" | "FieldMask") => return Some(Sample::quoted("{{word}}")),
            Some("Struct") => return Some(Sample::Object(vec![("key".into(), Sample::quoted("{{word}}"))])),
            Some("ListValue") => return Some(Sample::Array(vec![Sample::quoted("{{word}}")])),
            Some("Any") => return None,
            Some(wrapper) if wrapper.ends_with("Value") => {
                return self.value(message.get_field(1)?.kind(), name);
            }
            _ => {}
        }
        if self.parents.contains(message) || self.parents.len() > DEPTH_MAX || self.values_left == 0 {
            return None;
        }
        self.parents.push(message.clone());
        let (mut members, mut filled_oneofs) = (Vec::new(), Vec::new());
        for field in message.fields() {
            let oneof = field.containing_oneof();
            if oneof.as_ref().is_none_or(|oneof| !filled_oneofs.contains(oneof))
                && let Some(value) = self.field(&field)
            {
                members.push((field.name().to_owned(), value));
                filled_oneofs.extend(oneof);
            }
        }
        self.parents.pop();
        Some(Sample::Object(members))
    }

    fn field(&mut self, field: &FieldDescriptor) -> Option<Sample> {
        match field.kind() {
            Kind::Message(entry) if field.is_map() => {
                let key = match entry.map_entry_key_field().kind() {
                    Kind::String => "key",
                    Kind::Bool => "true",
                    _ => "1",
                };
                let value = self.value(entry.map_entry_value_field().kind(), field.name());
                Some(Sample::Object(Vec::from_iter(value.map(|value| (key.to_owned(), value)))))
            }
            kind if field.is_list() => Some(Sample::Array(Vec::from_iter(self.value(kind, field.name())))),
            kind => self.value(kind, field.name()),
        }
    }

    fn value(&mut self, kind: Kind, name: &str) -> Option<Sample> {
        self.values_left = self.values_left.saturating_sub(1);
        Some(match kind {
            Kind::Message(message) => self.message(&message, name)?,
            Kind::Enum(known) => {
                let is_meaningful =
                    |name: &String| !name.ends_with("UNSPECIFIED") && !name.ends_with("UNKNOWN");
                let names = known.values().map(|value| value.name().to_owned()).filter(is_meaningful);
                Sample::one_of(names.map(Into::into))?
            }
            Kind::String => Sample::quoted(text_for(name)),
            // Base64.
            Kind::Bytes => Sample::quoted("BNI="),
            Kind::Bool => Sample::scalar("{{bool}}"),
            Kind::Float | Kind::Double => Sample::scalar(fraction_for(name)),
            Kind::Int32 | Kind::Uint32 | Kind::Sint32 | Kind::Fixed32 | Kind::Sfixed32 => {
                Sample::scalar(integer_for(name, false))
            }
            Kind::Int64 | Kind::Uint64 | Kind::Sint64 | Kind::Fixed64 | Kind::Sfixed64 => {
                Sample::scalar(integer_for(name, true))
            }
        })
    }
}
