//! Encoding JSON as Avro data.

use std::cell::Cell;

use apache_avro::Schema;
use apache_avro::schema::{InnerDecimalSchema, RecordSchema, UuidSchema};

use super::{AvroSchema, decimal};
use crate::client::payload::json::{Members, items};
use crate::common::avro_names::unescape;
use crate::common::limits::JSON_DEPTH_MAX;
use crate::common::wire::records::{put_varint, put_with_length};

struct Writer<'a> {
    schema: &'a AvroSchema,
    /// Trying each branch of unions within unions could otherwise go on for ever.
    steps_left: Cell<usize>,
}

/// Where in the JSON, and what is wrong there.
struct Mismatch(String, String);

impl Mismatch {
    fn within(self, step: impl std::fmt::Display) -> Self {
        Self(format!("{step}{}", self.0), self.1)
    }
}

fn mismatch(problem: impl Into<String>) -> Mismatch {
    Mismatch(String::new(), problem.into())
}

impl AvroSchema {
    /// `json` is valid and trimmed. A union may also be written as `{"type": value}`.
    pub fn encode(&self, json: &str, out: &mut Vec<u8>) -> Result<(), String> {
        let start = out.len();
        self.write(&self.root, json, out).map_err(|Mismatch(place, problem)| match place.as_str() {
            "" => format!("it {problem}"),
            place => format!("{place} {problem}"),
        })?;
        if self.omits_length {
            let last_of_length = out[start..].iter().position(|byte| *byte < 0x80).unwrap_or_default();
            out.drain(start..=start + last_of_length);
        }
        Ok(())
    }

    /// `part` is a type within this schema.
    pub(super) fn accepts(&self, part: &Schema, json: &str) -> bool {
        self.write(part, json, &mut Vec::new()).is_ok()
    }

    /// Encodes a value of a type within this schema.
    pub fn encode_part(&self, part: &Schema, json: &str, out: &mut Vec<u8>) -> Option<()> {
        self.write(part, json, out).ok()
    }

    fn write(&self, part: &Schema, json: &str, out: &mut Vec<u8>) -> Result<(), Mismatch> {
        Writer { schema: self, steps_left: Cell::new(100_000 + 16 * json.len()) }.value(part, json, out, 0)
    }
}

impl Writer<'_> {
    fn value(&self, schema: &Schema, json: &str, out: &mut Vec<u8>, depth: usize) -> Result<(), Mismatch> {
        let steps_left = self.steps_left.get().checked_sub(1).filter(|_| depth <= JSON_DEPTH_MAX);
        let too_deep = || mismatch(format!("nests more than {JSON_DEPTH_MAX} levels deep"));
        self.steps_left.set(steps_left.ok_or_else(too_deep)?);
        let members = || Members::parse(json).map_err(|_| mismatch("must be an object"));
        match self.schema.resolve(schema).map_err(mismatch)? {
            Schema::Record(record) => self.record(record, &members()?, out, depth)?,
            Schema::Union(union) => self.union(union.variants(), json, out, depth)?,
            Schema::Array(array) => {
                let items = items(json).ok_or_else(|| mismatch("must be an array"))?;
                put_varint(out, items.len() as i64);
                for (at, item) in items.iter().enumerate() {
                    self.value(&array.items, item, out, depth + 1)
                        .map_err(|mismatch| mismatch.within(format!("[{at}]")))?;
                }
                out.extend((!items.is_empty()).then_some(0));
            }
            Schema::Map(map) => {
                let Members(members) = members()?;
                put_varint(out, members.len() as i64);
                for (name, value) in &members {
                    put_with_length(out, name.as_bytes());
                    let written = self.value(&map.types, value.get(), out, depth + 1);
                    written.map_err(|mismatch| mismatch.within(format!(".{name}")))?;
                }
                out.extend((!members.is_empty()).then_some(0));
            }
            schema => {
                scalar(schema, json, out).ok_or_else(|| mismatch(format!("must be {}", describe(schema))))?
            }
        }
        Ok(())
    }

    fn record(
        &self,
        record: &RecordSchema,
        members: &Members<'_>,
        out: &mut Vec<u8>,
        depth: usize,
    ) -> Result<(), Mismatch> {
        if let Some((name, _)) = members.0.iter().find(|(name, _)| !record.lookup.contains_key(&**name)) {
            return Err(mismatch(format!("is not a field of {}", unescape(record.name.name())))
                .within(format!(".{name}")));
        }
        for field in &record.fields {
            let written = match (members.get(&field.name), &field.default) {
                (Some(json), _) => self.value(&field.schema, json, out, depth + 1),
                (None, Some(default)) => self.value(&field.schema, &default.to_string(), out, depth + 1),
                (None, None) => {
                    self.value(&field.schema, "null", out, depth + 1).map_err(|_| mismatch("is missing"))
                }
            };
            written.map_err(|mismatch| mismatch.within(format!(".{}", field.name)))?;
        }
        Ok(())
    }

    fn union(
        &self,
        variants: &[Schema],
        json: &str,
        out: &mut Vec<u8>,
        depth: usize,
    ) -> Result<(), Mismatch> {
        let (start, members) = (out.len(), Members::parse(json).ok());
        let wrapped = members.as_ref().and_then(|members| match &members.0[..] {
            [(name, value)] => {
                Some((variants.iter().position(|variant| is_named(variant, name))?, value.get()))
            }
            _ => None,
        });
        let mut deepest: Option<Mismatch> = None;
        let is_needed = |(at, _): &(usize, &str)| {
            self.schema.is_ambiguous(variants, &variants[*at])
                || depth == 0 && matches!(variants[*at], Schema::Null)
        };
        // Times and decimals may be written as strings, but a string branch is tried first.
        let mut plain: Vec<(usize, &str)> = (0..variants.len()).map(|at| (at, json)).collect();
        plain.sort_by_key(|(at, _)| !json.as_bytes().starts_with(&[self.schema.shape(&variants[*at])]));
        for (at, json) in wrapped.filter(is_needed).into_iter().chain(plain).chain(wrapped) {
            put_varint(out, at as i64);
            match self.value(&variants[at], json, out, depth) {
                Ok(()) => return Ok(()),
                Err(mismatch) if mismatch.0.len() > deepest.as_ref().map_or(0, |known| known.0.len()) => {
                    deepest = Some(mismatch)
                }
                Err(_) => {}
            }
            out.truncate(start);
        }
        Err(deepest.unwrap_or_else(|| {
            mismatch(format!("must be {}", variants.iter().map(describe).collect::<Vec<_>>().join(" or ")))
        }))
    }
}

fn scalar(schema: &Schema, json: &str, out: &mut Vec<u8>) -> Option<()> {
    let string = || serde_json::from_str::<String>(json).ok();
    let bytes = || string()?.chars().map(|letter| u8::try_from(letter).ok()).collect::<Option<Vec<u8>>>();
    // Only what JSON has no number for may come in quotes.
    let float =
        if matches!(json, "\"NaN\"" | "\"inf\"" | "\"-inf\"") { json.trim_matches('"') } else { json };
    let time = |per_second: i128| {
        let written = || string()?.parse::<jiff::Timestamp>().ok();
        json.parse()
            .ok()
            .or_else(|| i64::try_from(written()?.as_nanosecond() * per_second / 1_000_000_000).ok())
    };
    match schema {
        Schema::Null => (json == "null").then_some(())?,
        Schema::Boolean => out.push(json.parse::<bool>().ok()?.into()),
        Schema::Int | Schema::Date | Schema::TimeMillis => put_varint(out, json.parse::<i32>().ok()?.into()),
        Schema::TimestampMillis => put_varint(out, time(1000)?),
        Schema::TimestampMicros => put_varint(out, time(1_000_000)?),
        Schema::Float => out.extend(
            float
                .parse::<f32>()
                .ok()
                .filter(|float| float.is_finite() || json.starts_with('"'))?
                .to_le_bytes(),
        ),
        Schema::Double => out.extend(float.parse::<f64>().ok()?.to_le_bytes()),
        Schema::String | Schema::Uuid(UuidSchema::String) => put_with_length(out, string()?.as_bytes()),
        Schema::Bytes | Schema::BigDecimal => put_with_length(out, &bytes()?),
        Schema::Fixed(fixed) | Schema::Duration(fixed) => {
            out.extend(bytes().filter(|bytes| bytes.len() == fixed.size)?)
        }
        Schema::Enum(known) => {
            let symbol = string()?;
            put_varint(out, known.symbols.iter().position(|known| *known == symbol)? as i64);
        }
        Schema::Uuid(UuidSchema::Bytes) => {
            put_with_length(out, string()?.parse::<uuid::Uuid>().ok()?.as_bytes())
        }
        Schema::Uuid(_) => out.extend(string()?.parse::<uuid::Uuid>().ok()?.as_bytes()),
        Schema::Decimal(number) => {
            let bytes = decimal::from_digits(json.trim_matches('"'), number.precision.get(), number.scale)?;
            match &number.inner {
                InnerDecimalSchema::Bytes => put_with_length(out, &bytes),
                InnerDecimalSchema::Fixed(fixed) => {
                    let sign = if *bytes.first()? >= 0x80 { 0xff } else { 0 };
                    let padding = fixed.size.checked_sub(bytes.len()).filter(|padding| *padding < 1024)?;
                    out.extend(std::iter::repeat_n(sign, padding).chain(bytes));
                }
            }
        }
        _ => put_varint(out, json.parse().ok()?),
    }
    Some(())
}

/// As Avro's own JSON encoding names the branches of a union.
pub fn branch_name(schema: &Schema) -> String {
    if let Some(known) = schema.name() {
        return unescape(&known.fullname(None));
    }
    let name = match schema {
        Schema::Null => "null",
        Schema::Boolean => "boolean",
        Schema::Int | Schema::Date | Schema::TimeMillis => "int",
        Schema::Float => "float",
        Schema::Double => "double",
        Schema::String | Schema::Uuid(_) => "string",
        Schema::Bytes | Schema::BigDecimal | Schema::Decimal(_) => "bytes",
        Schema::Array(_) => "array",
        Schema::Map(_) => "map",
        _ => "long",
    };
    name.to_owned()
}

fn describe(schema: &Schema) -> String {
    match schema {
        Schema::Enum(known) => format!("one of {}", known.symbols.join(", ")),
        Schema::Fixed(fixed) | Schema::Duration(fixed) => format!("a string of {} bytes", fixed.size),
        Schema::Decimal(number) => {
            format!("a number of at most {} digits, {} of them decimals", number.precision, number.scale)
        }
        Schema::Record(RecordSchema { name, .. }) | Schema::Ref { name } => {
            format!("of the type {}", unescape(name.name()))
        }
        Schema::Null => "null".into(),
        Schema::Boolean => "true or false".into(),
        Schema::Int | Schema::Date | Schema::TimeMillis => "a whole number of 32 bits".into(),
        Schema::Float | Schema::Double => "a number".into(),
        Schema::String => "a string".into(),
        Schema::Bytes | Schema::BigDecimal => "a string of the characters \\u0000 to \\u00ff".into(),
        Schema::Uuid(_) => "a UUID".into(),
        Schema::Array(_) => "an array".into(),
        Schema::Map(_) => "an object".into(),
        _ => "a whole number of 64 bits".into(),
    }
}

pub(super) fn is_named(schema: &Schema, name: &str) -> bool {
    branch_name(schema) == name || schema.name().is_some_and(|known| unescape(known.name()) == name)
}
