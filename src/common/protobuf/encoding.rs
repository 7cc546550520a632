//! Which Protobuf types are alike on the wire.

use prost_reflect::{FieldDescriptor, Kind};

#[derive(PartialEq)]
pub enum Encoding {
    Varint,
    ZigZag,
    Fixed32,
    Fixed64,
    Float,
    Double,
    Bytes,
    Message,
    Group,
    Map,
}

impl Encoding {
    pub fn of(field: &FieldDescriptor) -> Self {
        match field.kind() {
            Kind::Int32 | Kind::Int64 | Kind::Uint32 | Kind::Uint64 | Kind::Bool | Kind::Enum(_) => {
                Self::Varint
            }
            Kind::Sint32 | Kind::Sint64 => Self::ZigZag,
            Kind::Fixed32 | Kind::Sfixed32 => Self::Fixed32,
            Kind::Fixed64 | Kind::Sfixed64 => Self::Fixed64,
            Kind::Float => Self::Float,
            Kind::Double => Self::Double,
            Kind::String | Kind::Bytes => Self::Bytes,
            Kind::Message(_) if field.is_map() => Self::Map,
            Kind::Message(_) if field.is_group() => Self::Group,
            Kind::Message(_) => Self::Message,
        }
    }

    pub fn is_number(&self) -> bool {
        !matches!(self, Self::Bytes | Self::Message | Self::Group | Self::Map)
    }
}
