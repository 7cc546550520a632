//! A believable message for an Avro schema.

use apache_avro::Schema;
use apache_avro::schema::{DecimalSchema, Name, RecordSchema};

use super::AvroSchema;
use super::write::branch_name;
use crate::client::payload::sample::{DEPTH_MAX, Sample, VALUES_MAX, fraction_for, integer_for, text_for};

struct Sampler<'a> {
    schema: &'a AvroSchema,
    /// The records that contain the current value.
    parents: Vec<&'a Name>,
    values_left: usize,
}

impl AvroSchema {
    pub fn sample(&self) -> Option<Sample> {
        Sampler { schema: self, parents: Vec::new(), values_left: VALUES_MAX }.value(&self.root, "")
    }
}

impl<'a> Sampler<'a> {
    /// `None` for a record that contains itself, so that the nearest union, array or map leaves it out.
    fn value(&mut self, schema: &'a Schema, name: &str) -> Option<Sample> {
        self.values_left = self.values_left.saturating_sub(1);
        Some(match self.schema.resolve(schema).ok()? {
            Schema::Record(record) => self.record(record)?,
            Schema::Union(union) => self.union(union.variants(), name)?,
            Schema::Array(array) => Sample::Array(Vec::from_iter(self.value(&array.items, name))),
            Schema::Map(map) => Sample::Object(Vec::from_iter(
                self.value(&map.types, name).map(|value| ("key".into(), value)),
            )),
            Schema::Enum(known) => Sample::one_of(known.symbols.iter().map(|symbol| symbol.as_str().into()))?,
            Schema::Fixed(fixed) => Sample::quoted(&"0".repeat(fixed.size.min(1024))),
            // No months, one day and no milliseconds.
            Schema::Duration(_) => Sample::constant(&"\0\0\0\0\x01\0\0\0\0\0\0\0".into()),
            // The unscaled value 100, and the scale 2.
            Schema::BigDecimal => Sample::constant(&"\x02\x64\x04".into()),
            Schema::Decimal(number) => Sample::scalar(decimal(number)),
            Schema::Uuid(_) => Sample::quoted("{{uuid}}"),
            Schema::String => Sample::quoted(text_for(name)),
            Schema::Bytes => Sample::quoted("{{word}}"),
            Schema::Null => Sample::scalar("null"),
            Schema::Boolean => Sample::scalar("{{bool}}"),
            Schema::Int => Sample::scalar(integer_for(name, false)),
            Schema::Long => Sample::scalar(integer_for(name, true)),
            Schema::Float | Schema::Double => Sample::scalar(fraction_for(name)),
            Schema::Date => Sample::scalar("{{days}}"),
            Schema::TimeMillis => Sample::scalar("{{int 28800 64800}}000"),
            Schema::TimeMicros => Sample::scalar("{{int 28800 64800}}000000"),
            Schema::TimestampMillis | Schema::TimestampMicros => Sample::quoted("{{time}}"),
            Schema::LocalTimestampMillis => Sample::scalar("{{now}}"),
            Schema::LocalTimestampMicros => Sample::scalar("{{now}}000"),
            Schema::TimestampNanos | Schema::LocalTimestampNanos => Sample::scalar("{{now}}000000"),
            Schema::Ref { .. } => return None,
        })
    }

    fn record(&mut self, record: &'a RecordSchema) -> Option<Sample> {
        if self.parents.contains(&&record.name) || self.parents.len() > DEPTH_MAX || self.values_left == 0 {
            return None;
        }
        self.parents.push(&record.name);
        let fields = record.fields.iter();
        let members: Option<Vec<_>> =
            fields.map(|field| Some((field.name.clone(), self.value(&field.schema, &field.name)?))).collect();
        self.parents.pop();
        members.map(Sample::Object)
    }

    /// Null comes last, because it shows nothing of the field's shape.
    fn union(&mut self, variants: &'a [Schema], name: &str) -> Option<Sample> {
        let (nulls, others): (Vec<_>, Vec<_>) =
            variants.iter().partition(|variant| matches!(variant, Schema::Null));
        let needs_branch_name = others.len() > 1;
        others.into_iter().chain(nulls).find_map(|variant| {
            let value = self.value(variant, name)?;
            // A time is written as a string, which a string branch would take.
            let is_time = matches!(variant, Schema::TimestampMillis | Schema::TimestampMicros);
            if self.schema.is_ambiguous(variants, variant) || is_time && needs_branch_name {
                return Some(Sample::Object(vec![(branch_name(variant), value)]));
            }
            Some(value)
        })
    }
}

fn decimal(number: &DecimalSchema) -> &'static str {
    match (number.precision.get().saturating_sub(number.scale), number.scale) {
        (0, _) => "0.{{int 1 9}}",
        (3.., 2..) => "{{decimal 5 200}}",
        _ => "{{int 1 9}}",
    }
}
