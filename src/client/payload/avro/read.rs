//! Decoding Avro data into JSON.

use std::io::Write;

use apache_avro::Schema;
use apache_avro::schema::{InnerDecimalSchema, UuidSchema};

use super::write::{branch_name, is_named};
use super::{AvroSchema, decimal};
use crate::client::payload::json::{Members, push_string, too_deep};
use crate::client::payload::readable::{Meaning, Readable};
use crate::common::limits::{JSON_DEPTH_MAX, decoded_bytes_max};
use crate::common::wire::records::put_with_length;

const CUT_SHORT: &str = "the message is cut short";

struct Reader<'a> {
    schema: &'a AvroSchema,
    rest: &'a [u8],
    out: Vec<u8>,
    out_bytes_max: usize,
    readable: Vec<Readable>,
}

impl AvroSchema {
    #[cfg(test)]
    pub fn decode(&self, bytes: &[u8]) -> Result<String, String> {
        self.read(bytes).map(|(json, _)| json)
    }

    /// The JSON, and where in it the times and Debezium's decimals are.
    pub fn read(&self, bytes: &[u8]) -> Result<(String, Vec<Readable>), String> {
        let mut with_length = Vec::new();
        if self.omits_length {
            put_with_length(&mut with_length, bytes);
        }
        let mut reader = Reader {
            schema: self,
            rest: if self.omits_length { &with_length } else { bytes },
            out: Vec::with_capacity(bytes.len() * 2),
            out_bytes_max: decoded_bytes_max(bytes.len()),
            readable: Vec::new(),
        };
        reader.value(&self.root, 0)?;
        match reader.rest.len() {
            0 => Ok((String::from_utf8(reader.out).map_err(|error| error.to_string())?, reader.readable)),
            left => Err(format!("{left} bytes are left over after the schema's last field")),
        }
    }
}

fn meaning_of(schema: &Schema) -> Option<Meaning> {
    Some(match schema {
        Schema::Date => Meaning::Date,
        Schema::TimeMillis => Meaning::TimeOfDay(1_000_000),
        Schema::TimeMicros => Meaning::TimeOfDay(1000),
        Schema::TimestampMillis => Meaning::Instant(1_000_000),
        Schema::TimestampMicros => Meaning::Instant(1000),
        Schema::TimestampNanos => Meaning::Instant(1),
        Schema::LocalTimestampMillis => Meaning::LocalTime(1_000_000),
        Schema::LocalTimestampMicros => Meaning::LocalTime(1000),
        Schema::LocalTimestampNanos => Meaning::LocalTime(1),
        Schema::Record(record)
            if record.name.name() == "VariableScaleDecimal" && record.fields.len() == 2 =>
        {
            Meaning::ScaledDecimal
        }
        _ => return None,
    })
}

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8], String> {
        Ok(self.rest.split_off(..length).ok_or(CUT_SHORT)?)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], String> {
        Ok(self.take(N)?.try_into().map_err(|_| CUT_SHORT)?)
    }

    fn long(&mut self) -> Result<i64, String> {
        let zigzag = prost::encoding::decode_varint(&mut self.rest).map_err(|_| CUT_SHORT)?;
        Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    fn bytes(&mut self) -> Result<&'a [u8], String> {
        let length = usize::try_from(self.long()?).map_err(|_| "a length is negative")?;
        self.take(length)
    }

    fn string(&mut self) -> Result<(), String> {
        let text = str::from_utf8(self.bytes()?).map_err(|_| "a string is not UTF-8")?;
        push_string(&mut self.out, text);
        Ok(())
    }

    fn pick<'s, T>(&mut self, options: &'s [T]) -> Result<&'s T, String> {
        let index = self.long()?;
        let picked = usize::try_from(index).ok().and_then(|at| options.get(at));
        picked.ok_or_else(|| format!("a union or enum has no choice number {index}"))
    }

    fn put(&mut self, text: impl std::fmt::Display) {
        let _ = write!(self.out, "{text}");
    }

    fn put_bytes(&mut self, bytes: &[u8]) {
        push_string(&mut self.out, &bytes.iter().copied().map(char::from).collect::<String>());
    }

    /// JSON has no word for what is not finite, so that becomes a string.
    fn put_float(&mut self, float: impl std::fmt::Debug + Into<f64> + Copy) {
        let quote = if float.into().is_finite() { "" } else { "\"" };
        self.put(format_args!("{quote}{float:?}{quote}"));
    }

    fn value(&mut self, schema: &'a Schema, depth: usize) -> Result<(), String> {
        if self.out.len() > self.out_bytes_max {
            return Err("the decoded message would be too large".to_owned());
        }
        let (schema, start) = (self.schema.resolve(schema)?, self.out.len());
        self.resolved(schema, depth)?;
        self.readable
            .extend(meaning_of(schema).map(|meaning| Readable { range: start..self.out.len(), meaning }));
        Ok(())
    }

    fn union(&mut self, variants: &'a [Schema], depth: usize) -> Result<(), String> {
        let variant = self.pick(variants)?;
        let before = (self.out.len(), self.readable.len());
        // A null that is the whole payload would look like a tombstone.
        let is_ambiguous =
            self.schema.is_ambiguous(variants, variant) || depth == 0 && matches!(variant, Schema::Null);
        if !is_ambiguous {
            self.value(variant, depth)?;
            if !self.reads_as_other_branch(variants, variant, before.0) {
                return Ok(());
            }
        }
        let opening = format!("{{{}:", serde_json::Value::from(branch_name(variant)));
        self.out.splice(before.0..before.0, opening.bytes());
        for Readable { range, .. } in &mut self.readable[before.1..] {
            *range = range.start + opening.len()..range.end + opening.len();
        }
        if is_ambiguous {
            self.value(variant, depth + 1)?;
        }
        self.out.push(b'}');
        Ok(())
    }

    /// Such as the float `"NaN"` beside a string, or a map whose only key is the name of a branch.
    fn reads_as_other_branch(&self, variants: &[Schema], variant: &Schema, start: usize) -> bool {
        let json = &self.out[start..];
        let names_branch = |name: &str| {
            variants.iter().any(|other| is_named(other, name) && self.schema.is_ambiguous(variants, other))
        };
        match (self.schema.shape(variant), json.first()) {
            (b'0', Some(b'"')) => variants.iter().any(|other| self.schema.shape(other) == b'"'),
            (b'{', _) if variants.len() > 2 => {
                (str::from_utf8(json).ok().and_then(|json| Members::parse(json).ok()))
                    .is_some_and(|members| matches!(&members.0[..], [(name, _)] if names_branch(name)))
            }
            _ => false,
        }
    }

    fn resolved(&mut self, schema: &'a Schema, depth: usize) -> Result<(), String> {
        match schema {
            Schema::Record(_) | Schema::Array(_) | Schema::Map(_) if depth >= JSON_DEPTH_MAX => {
                Err(too_deep())
            }
            Schema::Record(record) => {
                self.out.push(b'{');
                for (at, field) in record.fields.iter().enumerate() {
                    self.out.extend((at > 0).then_some(b','));
                    push_string(&mut self.out, &field.name);
                    self.out.push(b':');
                    self.value(&field.schema, depth + 1)?;
                }
                self.out.push(b'}');
                Ok(())
            }
            Schema::Array(array) => self.blocks(*b"[]", |reader| reader.value(&array.items, depth + 1)),
            Schema::Map(map) => self.blocks(*b"{}", |reader| {
                reader.string()?;
                reader.out.push(b':');
                reader.value(&map.types, depth + 1)
            }),
            Schema::Union(union) => self.union(union.variants(), depth),
            scalar => self.scalar(scalar),
        }
    }

    fn scalar(&mut self, schema: &Schema) -> Result<(), String> {
        match schema {
            Schema::Null => self.put("null"),
            Schema::Boolean => match self.array()? {
                [byte @ (0 | 1)] => self.put(byte == 1),
                _ => return Err("a boolean is neither 0 nor 1".to_owned()),
            },
            Schema::Float => self.array().map(|bytes| self.put_float(f32::from_le_bytes(bytes)))?,
            Schema::Double => self.array().map(|bytes| self.put_float(f64::from_le_bytes(bytes)))?,
            Schema::String | Schema::Uuid(UuidSchema::String) => self.string()?,
            Schema::Bytes | Schema::BigDecimal => self.bytes().map(|bytes| self.put_bytes(bytes))?,
            Schema::Fixed(fixed) | Schema::Duration(fixed) => {
                self.take(fixed.size).map(|bytes| self.put_bytes(bytes))?
            }
            Schema::Enum(symbols) => {
                self.pick(&symbols.symbols).map(|symbol| push_string(&mut self.out, symbol))?
            }
            Schema::Uuid(inner) => {
                let bytes = if let UuidSchema::Bytes = inner { self.bytes()? } else { self.take(16)? };
                let uuid = uuid::Uuid::from_slice(bytes).map_err(|_| "a UUID is not 16 bytes long")?;
                self.put(format_args!("\"{uuid}\""));
            }
            Schema::Decimal(number) => {
                let bytes = match &number.inner {
                    InnerDecimalSchema::Bytes => self.bytes()?,
                    InnerDecimalSchema::Fixed(fixed) => self.take(fixed.size)?,
                };
                self.put(decimal::to_digits(bytes, number.scale)?);
            }
            // Integers, dates and times.
            _ => self.long().map(|number| self.put(number))?,
        }
        Ok(())
    }

    fn blocks(
        &mut self,
        [open, close]: [u8; 2],
        item: impl Fn(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        self.out.push(open);
        let start = self.out.len();
        loop {
            let count = self.long()?;
            match count {
                0 => break,
                // The block's size in bytes follows.
                ..0 => {
                    self.long()?;
                }
                1.. => {}
            }
            for _ in 0..count.unsigned_abs() {
                self.out.extend((self.out.len() > start).then_some(b','));
                item(self)?;
            }
        }
        self.out.push(close);
        Ok(())
    }
}
