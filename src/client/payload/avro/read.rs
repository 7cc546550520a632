//! Decoding Avro data into JSON.

use std::io::Write;

use apache_avro::Schema;
use apache_avro::schema::{InnerDecimalSchema, UuidSchema};

use super::{AvroSchema, decimal};
use crate::client::payload::json::{push_string, too_deep};
use crate::common::limits::{JSON_DEPTH_MAX, decoded_bytes_max};

const CUT_SHORT: &str = "the message is cut short";

struct Reader<'a> {
    schema: &'a AvroSchema,
    rest: &'a [u8],
    out: Vec<u8>,
    out_bytes_max: usize,
}

impl AvroSchema {
    pub fn decode(&self, bytes: &[u8]) -> Result<String, String> {
        let out = Vec::with_capacity(bytes.len() * 2);
        let mut reader =
            Reader { schema: self, rest: bytes, out, out_bytes_max: decoded_bytes_max(bytes.len()) };
        reader.value(&self.root, 0)?;
        match reader.rest.len() {
            0 => String::from_utf8(reader.out).map_err(|error| error.to_string()),
            left => Err(format!("{left} bytes are left over after the schema's last field")),
        }
    }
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
        match self.schema.resolve(schema)? {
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
            Schema::Union(union) => {
                let variant = self.pick(union.variants())?;
                if !self.schema.is_ambiguous(union.variants(), variant) {
                    return self.value(variant, depth);
                }
                self.put(format_args!("{{\"{}\":", super::write::branch_name(variant)));
                self.value(variant, depth + 1).map(|()| self.out.push(b'}'))
            }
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
