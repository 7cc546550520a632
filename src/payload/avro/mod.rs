//! Avro to JSON and back. The library parses the schema. The data is walked here, since the
//! library bounds neither depth nor growth, and would take numbers through floats.
//!
//! A union is written as its value alone, and bytes as a string of the characters 0 to 255.

mod decimal;
mod read;
#[cfg(test)]
mod tests;
mod write;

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

    pub fn example(&self) -> String {
        self.example_of(&self.root, 0)
    }

    fn example_of(&self, schema: &Schema, depth: usize) -> String {
        /// Ends the example of a type that holds itself.
        const DEPTH_MAX: usize = 4;
        let zeros = |size: usize| format!("\"{}\"", "0".repeat(size.min(1024)));
        match self.resolve(schema).unwrap_or(&Schema::Null) {
            Schema::Record(record) if depth <= DEPTH_MAX => {
                let fields = record.fields.iter().map(|field| {
                    let value = field.default.as_ref().map(ToString::to_string);
                    format!(
                        "\"{}\":{}",
                        field.name,
                        value.unwrap_or_else(|| self.example_of(&field.schema, depth + 1))
                    )
                });
                format!("{{{}}}", fields.collect::<Vec<_>>().join(","))
            }
            Schema::Union(union) => {
                union.variants().first().map_or("null".into(), |first| self.example_of(first, depth))
            }
            Schema::Array(array) if depth < DEPTH_MAX => {
                format!("[{}]", self.example_of(&array.items, depth + 1))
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
