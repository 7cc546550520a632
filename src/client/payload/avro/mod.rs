//! Avro to JSON and back. The library parses the schema. The data is walked here, since the
//! library bounds neither depth nor growth, and would take numbers through floats.
//!
//! A union is written as its value alone, or as `{"type": value}` where that would be ambiguous.
//! Bytes are a string of the characters 0 to 255.

mod decimal;
mod read;
#[cfg(test)]
mod tests;
mod write;

use std::cell::Cell;
use std::collections::HashMap;

use apache_avro::Schema;
use apache_avro::schema::{InnerDecimalSchema, Name, UuidSchema};

pub struct AvroSchema {
    root: Schema,
    named: HashMap<Name, Schema>,
}

impl AvroSchema {
    pub fn parse(text: &str, references: &[(String, String)]) -> Result<Self, String> {
        let (root, referred) = Schema::parse_str_with_list(text, references.iter().map(|(_, text)| text))
            .map_err(|error| format!("the Avro schema is not valid: {error}"))?;
        let mut named = HashMap::new();
        referred.iter().chain([&root]).for_each(|schema| collect_names(schema, &mut named));
        Ok(Self { root, named })
    }

    fn resolve<'s>(&'s self, schema: &'s Schema) -> Result<&'s Schema, String> {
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

    pub fn example(&self) -> String {
        const VALUES_MAX: usize = 1000;
        self.example_of(&self.root, 0, &Cell::new(VALUES_MAX))
    }

    fn example_of(&self, schema: &Schema, depth: usize, values_left: &Cell<usize>) -> String {
        values_left.set(values_left.get().saturating_sub(1));
        /// Ends the example of a type that holds itself.
        const DEPTH_MAX: usize = 4;
        let zeros = |size: usize| format!("\"{}\"", "0".repeat(size.min(1024)));
        match self.resolve(schema).unwrap_or(&Schema::Null) {
            Schema::Record(record) if depth <= DEPTH_MAX && values_left.get() > 0 => {
                let fields = record.fields.iter().map(|field| {
                    let value = field.default.as_ref().map(ToString::to_string);
                    format!(
                        "\"{}\":{}",
                        field.name,
                        value.unwrap_or_else(|| self.example_of(&field.schema, depth + 1, values_left))
                    )
                });
                format!("{{{}}}", fields.collect::<Vec<_>>().join(","))
            }
            Schema::Union(union) => union
                .variants()
                .first()
                .map_or("null".into(), |first| self.example_of(first, depth, values_left)),
            Schema::Array(array) if depth < DEPTH_MAX => {
                format!("[{}]", self.example_of(&array.items, depth + 1, values_left))
            }
            Schema::Enum(symbols) => format!("\"{}\"", symbols.symbols.first().map_or("", String::as_str)),
            Schema::Fixed(fixed) | Schema::Duration(fixed) => zeros(fixed.size),
            Schema::Uuid(_) => format!("\"{}\"", uuid::Uuid::nil()),
            Schema::Null | Schema::Record(_) => "null".into(),
            Schema::Array(_) => "[]".into(),
            Schema::Map(_) => "{}".into(),
            Schema::Boolean => "false".into(),
            Schema::String | Schema::Bytes | Schema::BigDecimal => zeros(0),
            _ => "0".into(),
        }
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
