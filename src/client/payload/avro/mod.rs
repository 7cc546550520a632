//! Avro to JSON and back. The schema has the library's types. The data is walked here, since the
//! library bounds neither depth nor growth, and would take numbers through floats.
//!
//! A union is written as its value alone, or as `{"type": value}` where that would be ambiguous.
//! Bytes are a string of the characters 0 to 255.

mod decimal;
mod parse;
mod read;
mod sample;
#[cfg(test)]
mod tests;
mod write;

use std::collections::HashMap;

use apache_avro::Schema;
use apache_avro::schema::{InnerDecimalSchema, Name, UuidSchema};

pub use decimal::{scaled_decimal, to_digits};
pub use write::branch_name;

pub struct AvroSchema {
    root: Schema,
    named: HashMap<Name, Schema>,
    omits_length: bool,
}

impl AvroSchema {
    pub fn parse(text: &str, references: &[(String, String)]) -> Result<Self, String> {
        parse::parse(text, references).map_err(|problem| format!("the Avro schema is not valid: {problem}"))
    }

    /// If the whole schema is of the type `bytes`, Confluent's serializers write the bytes without their length.
    pub fn for_registry(self) -> Self {
        let omits_length = match &self.root {
            Schema::Bytes | Schema::BigDecimal | Schema::Uuid(UuidSchema::Bytes) => true,
            Schema::Decimal(decimal) => matches!(decimal.inner, InnerDecimalSchema::Bytes),
            _ => false,
        };
        Self { omits_length, ..self }
    }

    pub fn omits_length(&self) -> bool {
        self.omits_length
    }

    pub fn root(&self) -> &Schema {
        &self.root
    }

    pub fn resolve<'s>(&'s self, schema: &'s Schema) -> Result<&'s Schema, String> {
        match schema {
            Schema::Ref { name } => {
                self.named.get(name).ok_or_else(|| format!("the schema does not define {name}"))
            }
            _ => Ok(schema),
        }
    }

    /// Whether JSON alone would not tell this branch of a union from another.
    fn is_ambiguous(&self, variants: &[Schema], variant: &Schema) -> bool {
        variants.iter().filter(|other| self.shape(other) == self.shape(variant)).count() > 1
    }

    /// The character that JSON of this type begins with.
    fn shape(&self, schema: &Schema) -> u8 {
        match self.resolve(schema).unwrap_or(schema) {
            Schema::Null => b'n',
            Schema::Boolean => b't',
            Schema::Array(_) => b'[',
            Schema::Record(_) | Schema::Map(_) => b'{',
            Schema::String | Schema::Bytes | Schema::BigDecimal | Schema::Uuid(_) => b'"',
            Schema::Enum(_) | Schema::Fixed(_) | Schema::Duration(_) => b'"',
            _ => b'0',
        }
    }

    /// The full name of the schema's type, unless it has no name.
    pub fn name(&self) -> Option<String> {
        self.root.name().map(|name| crate::common::avro_names::unescape(&name.fullname(None)))
    }
}

fn collect_names(schema: &Schema, named: &mut HashMap<Name, Schema>) {
    let name = match schema {
        Schema::Record(record) => Some(&record.name),
        Schema::Enum(symbols) => Some(&symbols.name),
        Schema::Fixed(fixed) | Schema::Duration(fixed) | Schema::Uuid(UuidSchema::Fixed(fixed)) => {
            Some(&fixed.name)
        }
        Schema::Decimal(decimal) => match &decimal.inner {
            InnerDecimalSchema::Fixed(fixed) => Some(&fixed.name),
            InnerDecimalSchema::Bytes => None,
        },
        _ => None,
    };
    named.extend(name.map(|name| (name.clone(), schema.clone())));
    match schema {
        Schema::Record(record) => record.fields.iter().for_each(|field| collect_names(&field.schema, named)),
        Schema::Union(union) => union.variants().iter().for_each(|variant| collect_names(variant, named)),
        Schema::Array(array) => collect_names(&array.items, named),
        Schema::Map(map) => collect_names(&map.types, named),
        _ => {}
    }
}
